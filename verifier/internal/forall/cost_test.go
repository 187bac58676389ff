package forall

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"warpproof/cudaparse"
	"warpproof/shapes"
	"warpproof/verifier/internal/measure"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/sweep"
)

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// scatteredSizes returns the least sizes, and then random ones of every magnitude up to many tiles.
func scatteredSizes(spec *shapes.Spec, count int) (instances []shapes.Instance) {
	family, random := orPanic(spec.Families(nil))[0], rand.New(rand.NewPCG(1, 2))
	for i := range count {
		sizes := ""
		for _, v := range family.Variables {
			bits := random.IntN([]int{13, 10, 7}[len(family.Variables)-1]) + 1
			sizes += fmt.Sprintf("%s=%d ", v.Name, (v.Low.Int64()+random.Int64N(1<<bits)/v.Unit*int64(min(i, 1)))*v.Unit)
		}
		instances = append(instances, orPanic(orPanic(spec.Override(sizes)).First()))
	}
	return instances
}

// countBeside runs some sizes, and fails if a formula belies what it says of itself, or reads otherwise in print.
func countBeside(ctx context.Context, s *sweep.Sweep, instance shapes.Instance, tallies []tally) (measure.CostSample, error) {
	costs, err := measure.At(ctx, s, instance)
	if costs == nil {
		return measure.CostSample{}, err
	}
	sizes := ""
	for name, size := range instance.Sizes() {
		sizes += fmt.Sprintf("%s=%d ", name, size)
	}
	for _, t := range tallies {
		for metric, f := range t.Formulas {
			value, applies := t.At(metric, instance.Sizes())
			text := f.Value.Expression()
			if applies && orPanic(orPanic(shapes.Parse(sizes + "value=(" + text + ")")).First()).Sizes()["value"] != value {
				return measure.CostSample{}, fmt.Errorf("%s is not %d at %s", text, value, sizes)
			}
		}
	}
	return compareCounts(s, costs["k"], tallies)
}

// With -v this is also the benchmark of formulas: it logs each, and by how much it was most above a count.
func TestFormulasOfUsualKernelsAreCloseToTheCounts(t *testing.T) {
	for _, path := range orPanic(filepath.Glob("testdata/cost/*.cu")) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".cu"), func(t *testing.T) {
			text := string(orPanic(os.ReadFile(path)))
			header := func(name string) string {
				return regexp.MustCompile("// " + name + ": (.*)").FindStringSubmatch(text)[1]
			}
			source := cudaparse.Source{Name: "k", Language: cudaparse.CUDA, Text: text}
			q := question.New(question.Options{}, question.Program{Source: source, Launch: orPanic(shapes.ParseLaunch(header("launch")))})
			s, spec, start := sweep.New(q), orPanic(shapes.Parse(header("shapes"))), time.Now()
			tallies := orPanic(talliesOf(t.Context(), s, q.Subjects[0], spec))
			if !s.IsClean() {
				t.Fatal(s.Reason)
			}
			t.Logf("derived in %.1f s", time.Since(start).Seconds())
			worst := map[string]float64{}
			for _, instance := range scatteredSizes(spec, 60**soak) {
				sample, err := countBeside(t.Context(), s, instance, tallies)
				if err != nil || !s.IsClean() {
					t.Fatal(err, s.Reason)
				}
				for name, count := range sample.Counts {
					worst[name] = max(worst[name], float64(max(sample.Bounds[name], 1))/float64(max(count, 1)))
				}
			}
			for _, f := range describeFormulas(tallies[:1]) {
				t.Logf("%s, factor %d, seen %.2f: %s", f.Metric, f.Factor, worst[f.Metric], f.Formula)
				if !f.Exact && (f.Factor != 2 || !strings.Contains(header("within 2"), f.Metric)) {
					t.Errorf("%s has a factor of %d", f.Metric, f.Factor)
				}
			}
		})
	}
}
