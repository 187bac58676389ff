package forall

import (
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
	"warpproof/verifier/internal/protocol"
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

// printedValue evaluates a formula as a reader would, with C's division.
func printedValue(expression string, sizes map[string]int64) int64 {
	text := ""
	for name, size := range sizes {
		text += fmt.Sprintf("%s=%d ", name, size)
	}
	return orPanic(orPanic(shapes.Parse(text + "value=(" + expression + ")")).First()).Sizes()["value"]
}

// With -v this is also the benchmark of formulas: it logs each, and by how much it was most above a count.
func TestFormulasOfUsualKernelsAreCloseToTheCounts(t *testing.T) {
	for _, path := range orPanic(filepath.Glob("testdata/cost/*.cu")) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".cu"), func(t *testing.T) {
			t.Parallel()
			text := string(orPanic(os.ReadFile(path)))
			header := func(name string) string { return regexp.MustCompile("// " + name + ": (.*)").FindStringSubmatch(text)[1] }
			source := cudaparse.Source{Name: "k", Language: cudaparse.CUDA, Text: text}
			q := question.New(question.Options{}, question.Program{Source: source, Launch: orPanic(shapes.ParseLaunch(header("launch")))})
			s, spec, start := sweep.New(q), orPanic(shapes.Parse(header("shapes"))), time.Now()
			tallies := orPanic(talliesOf(t.Context(), s, q.Subjects[0], spec))
			if !s.IsClean() {
				t.Fatal(s.Reason)
			}
			t.Logf("derived in %.1f s", time.Since(start).Seconds())
			formulas, worst := describeFormulas(tallies), map[string]float64{}
			for _, instance := range scatteredSizes(spec, 30**soak) {
				sample, err := compareCounts(s, orPanic(measure.At(t.Context(), s, instance))["k"], tallies)
				if err != nil {
					t.Fatal(err)
				}
				for name, count := range sample.Counts {
					worst[name] = max(worst[name], float64(max(sample.Bounds[name], 1))/float64(max(count, 1)))
				}
				for i, f := range formulas {
					value, applies := tallies[i/len(protocol.Metrics)].At(protocol.Metrics[i%len(protocol.Metrics)], sample.Sizes)
					if applies && printedValue(f.Formula, sample.Sizes) != value {
						t.Errorf("%s is not %d at %v", f.Formula, value, sample.Sizes)
					}
				}
			}
			for i, f := range formulas {
				t.Logf("%s [%s] x%d, seen %.2f: %s", f.Metric, f.Given, tallies[i/4].Formulas[protocol.Metrics[i%4]].Factor, worst[f.Metric], f.Formula)
			}
		})
	}
}
