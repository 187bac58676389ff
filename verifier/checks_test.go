package verifier

import (
	"slices"
	"strings"
	"testing"

	"warpproof/internal/finding"
	"warpproof/shapes"
	"warpproof/verifier/internal/machine"
)

func specOf(t *testing.T, declarations string) *shapes.Spec {
	t.Helper()
	spec, err := shapes.Parse(declarations)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestChecksAreOnlyThoseThatTheAnalysesReturn(t *testing.T) {
	usual := machine.Checks
	defer func() { machine.Checks = usual }()
	machine.Checks = []finding.Kind{finding.Race, "novel"}
	p := kernelOf(t, "p", doubling)
	if r := answer(t, Safe, "N=32,33"+vectorPair, p); !slices.Equal(r.Checks, []string{"race", "novel"}) {
		t.Errorf("runs rule out %v", r.Checks)
	}
	// The protocol knows nothing of the new kind, so its proof does not rule that out.
	r, err := Check(t.Context(), specOf(t, "N=1..1000000"+vectorPair), p, Options{ForAll: true})
	if err != nil || slices.Contains(r.Checks, "novel") || !slices.Contains(r.Checks, "deadlock") {
		t.Fatalf("got %+v, %v", r, err)
	}
	if r := answer(t, Unsafe, "N=33"+vectorPair, kernelOf(t, "p", "y[i] = x[i];")); r.Checks != nil {
		t.Errorf("a failure rules out %v", r.Checks)
	}
}

func TestProtocolShowsLoopsConditionsAndBarriers(t *testing.T) {
	p := programOf(t, "k", `__global__ void k(const float* x, float* y, int N) {
  __shared__ float s[32];
  for (int j = 0; j < N; j += 32) {
    s[threadIdx.x] = x[j];
    __syncthreads();
    if (threadIdx.x == 0) y[0] += s[31];
    __syncthreads();
  }
}`, "k<<<1, 32>>>(x, y, N)")
	r, err := Check(t.Context(), specOf(t, "N=1..1000000 x:f32[N] y:f32[1]"), p, Options{ForAll: true, ShowProtocol: true})
	if err != nil || r.Coverage != AllSizes || !slices.Contains(r.Checks, "uninitialized") {
		t.Fatalf("got %+v, %v", r, err)
	}
	for _, want := range []string{
		"k<<<1, 32>>>", "for i in 0..cdiv(N, 32)", "read x[32*i]", "write s[threadIdx.x]", "barrier", "threadIdx.x == 0", "write y[0]",
	} {
		if !strings.Contains(r.Protocol, want) {
			t.Errorf("want %q in\n%s", want, r.Protocol)
		}
	}
}
