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

func derive(t *testing.T, text, launch string, spec *shapes.Spec) (*sweep.Sweep, []tally) {
	t.Helper()
	source := cudaparse.Source{Name: "k", Language: cudaparse.CUDA, Text: text}
	s := sweep.New(question.New(question.Options{}, question.Program{Source: source, Launch: orPanic(shapes.ParseLaunch(launch))}))
	return s, orPanic(talliesOf(t.Context(), s, s.Question.Subjects[0], spec))
}

// With -v and -soak this is also the benchmark of formulas: it logs each, and by how much it was most above a count.
func TestFormulasOfUsualKernelsAreCloseToTheCounts(t *testing.T) {
	paths := orPanic(filepath.Glob("testdata/cost/*.cu"))
	if *soak > 1 {
		paths = append(paths, orPanic(filepath.Glob("testdata/cost/slow/*.cu"))...)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".cu"), func(t *testing.T) {
			t.Parallel()
			text := string(orPanic(os.ReadFile(path)))
			header := func(name string) string {
				return regexp.MustCompile("// " + name + ": (.*)").FindStringSubmatch(text)[1]
			}
			spec, start := orPanic(shapes.Parse(header("shapes"))), time.Now()
			s, tallies := derive(t, text, header("launch"), spec)
			if !s.IsClean() {
				t.Fatal(s.Reason)
			}
			t.Logf("derived in %.1f s", time.Since(start).Seconds())
			worst := map[string]float64{}
			for _, instance := range scatteredSizes(spec, 15**soak) {
				sample, err := countBeside(t.Context(), s, instance, tallies)
				if err != nil || !s.IsClean() {
					t.Fatal(err, s.Reason)
				}
				for name, count := range sample.Counts {
					worst[name] = max(worst[name], float64(max(sample.Bounds[name], 1))/float64(max(count, 1)))
				}
			}
			for _, f := range describeFormulas(tallies[:1]) {
				t.Logf("%s, exact: %v, seen at %.2f times the count: %s", f.Metric, f.Exact, worst[f.Metric], f.Formula)
				if !f.Exact && (f.Factor != 2 || !strings.Contains(header("within 2"), f.Metric)) {
					t.Errorf("%s has a factor of %d", f.Metric, f.Factor)
				}
			}
		})
	}
}

// matrixKernel returns a safe kernel over a matrix, with guards on both edges.
func (g generator) matrixKernel() (source, launch string) {
	width, height := g.any("8", "16", "32", "24", "64"), g.any("1", "2", "4", "3")
	read := func() string {
		return g.any("r * C + c", "c * R + r", "c", "r", "r * C + C - 1 - c", "r * C + c / 2",
			"r * C + min(c + 1, C - 1)", "c * R + R - 1 - r")
	}
	loop := func(name, first, end string, steps ...string) string {
		return fmt.Sprintf("\n#pragma unroll %s\nfor (int %s = %s; %[2]s < %[4]s; %[2]s += %[5]s)",
			g.any("1", "2", "4"), name, first, end, g.any(steps...))
	}
	body := ""
	for range 1 + g.IntN(2) {
		body += g.any("if (r < R && c < C)", "if (r < R && c + 3 < C && c > 1)", "if (r < R && c < C && (tx < 5 || ty == 1))",
			"if (r < R && (c == C - 1 || c == 0))", "if (r < R)"+loop("c", "tx", "C", "W", "W * H", "blockDim.x"),
			"if (c < C)"+loop("r", g.any("0", "ty"), "R", "1", "H"), "if (r < R)"+loop("c", "blockIdx.x * W + tx", "C", "gridDim.x * W"))
		body += fmt.Sprintf(" v += x[%s] * s[%s];\n", read(), g.any("tx", "tx * 2", "tx * 4 + ty", "ty * 32", "0"))
	}
	source = fmt.Sprintf(`#define W %s
#define H %s
__global__ void k(const float* x, float* y, int R, int C) {
  __shared__ %s s[256];
  int tx = threadIdx.x, ty = threadIdx.y, r = blockIdx.y * H + ty, c = blockIdx.x * W + tx;
  for (int j = ty * W + tx; j < 256; j += W * H) s[j] = j;
  __syncthreads();
  float v = 0;
  %s
  if (r < R && c < C) y[r * C + c] = v;
}`, width, height, g.any("float", "double", "short"), body)
	return source, fmt.Sprintf("k<<<dim3(cdiv(C,%s), cdiv(R,%s)), dim3(%[1]s,%[2]s)>>>(x, y, R, C)", width, height)
}

func TestNoCountBeliesAFormulaOfAGeneratedMatrixKernel(t *testing.T) {
	spec, tight, count := orPanic(shapes.Parse("R=1..2000 C=1..2000 x:f32[R,C] -> y:f32[R,C]")), 0, 0
	for seed := range 6 * *soak {
		text, launch := newGenerator(seed).matrixKernel()
		s, tallies := derive(t, text, launch, spec)
		for _, instance := range scatteredSizes(spec, 40) {
			if sizes := instance.Sizes(); sizes["R"]*sizes["C"] > 4000 {
				continue
			}
			if _, err := countBeside(t.Context(), s, instance, tallies); err != nil || !s.IsClean() {
				t.Fatalf("%v %s, for %s of\n%s", err, s.Reason, launch, text)
			}
		}
		for _, f := range describeFormulas(tallies[:1]) {
			count++
			if f.Exact || f.Factor == 2 {
				tight++
			}
		}
	}
	fmt.Printf("of %d formulas, %d are exact or within a factor of 2\n", count, tight)
	if tight < count*2/3 {
		t.Error("too few are close for this test to mean much")
	}
}
