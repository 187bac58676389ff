package protocol

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"warpproof/cudaparse"
	"warpproof/internal/finding"
	"warpproof/shapes"
	"warpproof/verifier/internal/cost"
	"warpproof/verifier/internal/runner"
)

const usualLaunch = "k<<<cdiv(N,64), 64>>>(x, y, N)"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func subjectOf(t *testing.T, body, launch string, unoptimized bool) Subject {
	t.Helper()
	text := "__global__ void k(const float* x, float* y, int n) {\n" +
		"__shared__ float s[64]; int t = threadIdx.x, i = blockIdx.x * 64 + t;\n" + body + "\n}"
	s := Subject{Family: must(must(shapes.Parse("N=1..1000000 x:f32[N] -> y:f32[N]=0")).Families(nil))[0]}
	s.Launch, s.Sample = must(shapes.ParseLaunch(launch)), must(s.Family.Member(nil))
	s.Steps = must(s.Launch.Bind(s.Sample))
	source := cudaparse.Source{Name: "k", Language: cudaparse.CUDA, Text: text}
	s.Build = must(runner.Compile(t.Context(), source, s.Steps, runner.Variant{Unoptimized: unoptimized}))
	return s
}

func TestEachFaultIsALeadAndItsTwinIsProved(t *testing.T) {
	const exchange = "s[t] = i < n ? x[i] : 0; %s if (i < n) y[i] = s[63 - t];"
	for _, c := range []struct {
		kind                 finding.Kind
		right, wrong, launch string
	}{
		{kind: finding.OutOfBounds, right: "if (i < n) y[i] = x[i];", wrong: "if (i <= n) y[i] = 0;"},
		{kind: finding.Race, right: strings.Replace(exchange, "%s", "__syncthreads();", 1), wrong: strings.Replace(exchange, "%s", "", 1)},
		{kind: finding.Race, right: "if (i < n) atomicAdd(y, x[i]);", wrong: "if (i < n) y[0] += x[i];"},
		{kind: finding.Deadlock, right: "__syncthreads();", wrong: "if (t < 32) __syncthreads(); else __syncthreads();"},
		{kind: finding.Assert, right: "assert(n > 0);", wrong: "assert(n != 777);"},
		{kind: finding.Misaligned, right: "if (i < n / 2) ((float2*)y)[i] = {};", wrong: "if (i < n / 2 - 1) ((double*)(y + 1))[i] = 0;"},
		{kind: finding.BadLaunch, launch: "k<<<dim3(1, N), 64>>>(x, y, N)"},
		{kind: finding.Uninitialized, right: "s[t] = 0; if (i < n) y[i] = s[t];", wrong: "if (n != 777) s[t] = 0; if (i < n) y[i] = s[t];"},
		{kind: Unmodelled, right: `if (n < 0) asm("pmevent 1;");`, wrong: `if (n == 777) asm("pmevent 1;");`},
		{ // a guard on one instruction
			kind:  finding.OutOfBounds,
			right: `asm volatile("{ .reg .pred p; setp.lt.s32 p, %0, %1; @p st.f32 [%2], 0f00000000; }" :: "r"(i), "r"(n), "l"(y + i));`,
			wrong: `asm volatile("{ .reg .pred p; setp.lt.s32 p, %0, %1; @!p st.f32 [%2], 0f00000000; }" :: "r"(i), "r"(n), "l"(y + i));`,
		},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			t.Parallel()
			proved := must(Check(t.Context(), subjectOf(t, c.right, usualLaunch, true), nil))
			if proved.Open != nil || !slices.Contains(proved.Checked, finding.Uninitialized) {
				t.Errorf("%s: got %+v, %+v", c.right, proved, proved.Open)
			}
			lead := must(Check(t.Context(), subjectOf(t, c.wrong, cmp.Or(c.launch, usualLaunch), true), nil)).Open
			if lead == nil || lead.Kind != c.kind {
				t.Errorf("%s: got %+v", c.wrong, lead)
			}
		})
	}
}

func TestALeadHasTheSmallestSizes(t *testing.T) {
	subject := subjectOf(t, "if (i < n && i >= 5000) y[i + 1] = 0;", usualLaunch, true)
	result := must(Check(t.Context(), subject, func(Lead) bool { return true }))
	if lead := result.Shown; lead == nil || lead.Instance.Sizes()["N"] != 5001 || !slices.Equal(lead.Blocks, []int64{5000 / 64}) {
		t.Errorf("got %+v", lead)
	}
}

func TestAnIndexThatWrapsIsNotTakenAsExact(t *testing.T) {
	result := must(Check(t.Context(), subjectOf(t, "if (i < n) y[i * 4096 / 4096] = 0;", usualLaunch, true), nil))
	if result.Open == nil || result.Open.Kind != finding.OutOfBounds {
		t.Errorf("got %+v, %+v", result, result.Open)
	}
}

func TestFormulasCountSectors(t *testing.T) {
	tally := must(Count(t.Context(), subjectOf(t, "if (i < n) y[i] = x[i];", usualLaunch, false)))
	if got, ok := tally.At(cost.Sectors, map[string]int64{"N": 6400}); !ok || got != 2*6400*4/cost.SectorBytes {
		t.Errorf("got %d from %v", got, tally.Formulas[cost.Sectors].Value)
	}
}
