package verifier

import (
	"fmt"
	"testing"
	"time"
)

func TestAFailureSaysAtWhichSizesAKernelIsSafe(t *testing.T) {
	const rows = "R=1..50000 C=1..50000 x:f32[R,C] -> y:f32[R,C]"
	const scale = "__global__ void k(const float* x, float* y, int C) { int c = blockIdx.y * 32 + threadIdx.x; "
	for name, c := range map[string]struct {
		body string
		want Condition
	}{
		"no tail": {
			"long i = (long)blockIdx.x * C + c; y[i] = x[i];",
			Condition{Expression: "C % 32 == 0", Assertion: "assert(C % 32 == 0);"},
		},
		"an int for an offset": {
			"int i = blockIdx.x * C + c; if (c < C) y[i] = x[i];",
			Condition{Expression: "R * C < (1 << 31)", Assertion: "assert(1LL * R * C < (1LL << 31));"},
		},
		"both": {
			"int i = blockIdx.x * C + c; y[i] = x[i];",
			Condition{Expression: "C % 32 == 0 && R * C < (1 << 31)", Assertion: "assert(C % 32 == 0 && 1LL * R * C < (1LL << 31));"},
		},
		"a race at any size":         {body: "y[0] = c;"},
		"whole tiles read unwritten": {body: "long i = (long)blockIdx.x * C + c; y[i] += x[i];"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := programOf(t, "k", scale+c.body+" }", "k<<<dim3(R, cdiv(C, 32)), 32>>>(x, y, C)")
			r, err := Check(t.Context(), specOf(t, rows), p, Options{ForAll: true, Timeout: time.Hour})
			if err != nil || r.Verdict != Unsafe {
				t.Fatalf("got %+v, %v", r, err)
			}
			if got := r.Condition; (got == nil) != (c.want == Condition{}) || got != nil && *got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestAConditionUnderWhichTwoProgramsAgree(t *testing.T) {
	const sum = "__global__ void k(const float* x, float* y, int C) { int r = %s; float s = 0; " +
		"for (int c = 0; c < %s; c++) s += x[r * C + c]; y[r] = s; }"
	for name, c := range map[string]struct{ row, count, launch, want string }{
		"whole tiles":       {"blockIdx.x", "C / 8 * 8", "R, 1", "C % 8 == 0"},
		"a limit on a size": {"blockIdx.x", "min(C, 1000)", "R, 1", "C <= 1000"},
		"two limits":        {"threadIdx.x", "min(C, 1000)", "1, R", "R <= 1024 && C <= 1000"},
		"wrong at any size": {"blockIdx.x", "C - 1", "R, 1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ref := programOf(t, "ref", fmt.Sprintf(sum, "blockIdx.x", "C"), "k<<<R, 1>>>(x, y, C)")
			opt := programOf(t, "opt", fmt.Sprintf(sum, c.row, c.count), "k<<<"+c.launch+">>>(x, y, C)")
			spec := specOf(t, "R=1..4096 C=1..4096 x:f32[R,C] -> y:f32[R]")
			r, err := Equiv(t.Context(), spec, ref, opt, Options{ForAll: true, Timeout: time.Hour})
			if err != nil || r.Verdict != Different && r.Verdict != Unsafe {
				t.Fatalf("got %+v, %v", r, err)
			}
			if got := r.Condition; (got == nil) != (c.want == "") || got != nil && got.Expression != c.want {
				t.Errorf("got %+v, want %q", got, c.want)
			}
		})
	}
}
