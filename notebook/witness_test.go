package notebook

import (
	"os/exec"
	"path/filepath"
	"testing"

	"warpproof/internal/toolchain"
	"warpproof/verifier"
)

func TestSavedWitnessLoadsInNumPy(t *testing.T) {
	s := newSession(t.TempDir())
	mustRun(t, s, `%shapes x:bf16[2,3] n:i8[2] alpha:f32 -> y:f32[2,3]
%%cuda ref
__global__ void k(float* y) { y[threadIdx.x] = 0; }
%launch ref k<<<1, 6>>>(y)
%%cuda opt
__global__ void k(float* y) { y[threadIdx.x] = threadIdx.x == 4; }
%launch opt k<<<1, 6>>>(y)
%equiv ref opt --optimized-only`)
	order := verifier.Order{Program: "opt", Kernel: "k", Launch: 2, Blocks: [][3]int{{1, 2, 0}, {0, 0, 3}}, Count: 2, Stale: true}
	s.witness.report.Witness.Orders = []verifier.Order{order}
	mustRun(t, s, "%witness save w.npz")
	python, err := toolchain.Python()
	if err != nil {
		t.Fatal(err)
	}
	const script = "import numpy, sys\nw = numpy.load(sys.argv[1])\nfor k, v in w.items(): " +
		"print(k, v.dtype, v.shape)\nprint((w['opt.y'] - w['ref.y']).tolist(), w['opt.launch-2.blocks'].tolist())"
	got, err := exec.Command(python.Path, "-c", script, filepath.Join(s.dir, "w.npz")).CombinedOutput()
	want := `x float32 (2, 3)
n int8 (2,)
alpha float32 ()
ref.y float32 (2, 3)
opt.y float32 (2, 3)
opt.launch-2.blocks int32 (2, 3)
opt.launch-2.count int64 ()
opt.launch-2.stale bool ()
[[0.0, 0.0, 0.0], [0.0, 1.0, 0.0]] [[1, 2, 0], [0, 0, 3]]
`
	if err != nil || string(got) != want {
		t.Errorf("%v, and NumPy printed\n%s", err, got)
	}
}

func TestWitnessOfACompactionHasItsOrder(t *testing.T) {
	s := newSession(t.TempDir())
	mustRun(t, s, `%shapes x:f32[8] -> y:f32[8] n:i32[1]=0
%%cuda ref
__global__ void k(const float* x, float* y, int* n) {
  for (int i = 0; i < 8; i++)
    if (x[i] > 0) y[(*n)++] = x[i];
}
%launch ref k<<<1, 1>>>(x, y, n)
%%cuda opt
__global__ void k(const float* x, float* y, int* n) {
  if (x[blockIdx.x] > 0) y[atomicAdd(n, 1)] = x[blockIdx.x];
}
%launch opt k<<<8, 1>>>(x, y, n)
%equiv ref opt`)
	r := s.witness.report
	if r.Verdict != verifier.Different || len(r.Witness.Orders) != 1 || len(r.Witness.Orders[0].Blocks) != 8 {
		t.Errorf("got %v with the orders %+v, want a difference with an order of 8 blocks", r.Verdict, r.Witness.Orders)
	}
}
