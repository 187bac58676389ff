package soundness

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"warpproof/cudaparse"
	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/runner"
	"warpproof/verifier/internal/symmetry"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

// agreeByClasses asks a question again with one block of each class, and fails if that contradicts the run of all.
func agreeByClasses(t *testing.T, about string, spec *shapes.Spec, a, b verifier.Program, full *verifier.Report, outcomes *tally) {
	classes, err := verifier.Equiv(symmetry.Alone(t.Context()), spec, a, b, verifier.Options{Timeout: 10 * time.Second})
	if err != nil {
		t.Fatal(about, err)
	}
	outcomes.add(string(classes.Verdict)+" by classes", 1)
	// An overflow is sought and not proved absent, and a sample has fewer elements in which to find one.
	mayMiss := strings.HasPrefix(full.Reason, "The programs are equal over the real") ||
		strings.HasPrefix(classes.Reason, "The programs are equal over the real")
	if classes.Verdict == verifier.Unknown {
		t.Log(about, classes.Reason)
	} else if full.Verdict != verifier.Unknown && classes.Verdict != full.Verdict && !mayMiss {
		t.Errorf("%s\nis %s in full (%v), and %s by classes (%v)", about, full.Verdict, full.Findings, classes.Verdict, classes.Findings)
	}
}

// indexExpression returns integer arithmetic on where a thread is.
func indexExpression(r random, depth int) string {
	if depth == 0 {
		return pick(r, "i", "i", "bx", "by", "tx", "n", fmt.Sprint(r.IntN(40)-4), fmt.Sprintf("(int)%du", 1<<r.IntN(32)))
	}
	x, y := indexExpression(r, depth-1), indexExpression(r, r.IntN(depth))
	small := fmt.Sprint(pick(r, 1, 2, 3, 4, 5, 7, 8, 12, 16, 31, 32, 64))
	format := pick(r, "X + Y", "X + Y", "X - Y", "X * K", "X * Y", "X / n", "X % n", "X / K", "X % K", "(unsigned)X / K", "(unsigned)X % n",
		"X & K", "X & ~K", "X | K", "X ^ K", "X | Y", "X & Y", "X ^ Y", "X << (K & 31)", "X >> (K & 31)", "(unsigned)X >> (K & 31)",
		"min(X, Y)", "max(X, Y)", "min((unsigned)X, (unsigned)Y)", "X < Y ? X : Y + 1", "X == Y ? K : X", "(unsigned)X < (unsigned)Y",
		"(X | Y) >= 0 ? X : K", "abs(X)", "(short)X", "(unsigned char)X", "(long long)X * 0x10000001LL >> 28",
		"(long long)X / (long long)n", "through(X)", "kept[X & 1] + Y", "(unsigned long long)X / K", "(long long)X % K",
		"__mulhi(X, 0x55555556 + K) >> (K & 3)", "__umulhi(X, 0x24924925 * K) + Y", "(unsigned)X * (0x5555555ULL * K) >> 32")
	return "(int)(" + strings.NewReplacer("X", "("+x+")", "Y", "("+y+")", "K", small).Replace(format) + ")"
}

const indexKernel = `
__device__ __noinline__ long long through(long long x) { return x + 3; }
__global__ void k(const float* x, float* y, int n) {
  const int bx = blockIdx.x, by = blockIdx.y, tx = threadIdx.x, i = (by * gridDim.x + bx) * blockDim.x + tx;
  int kept[2] = {bx, i};
  int at = %s;
  if (x[0] > 0) at += %s;
  const int chosen = x[1] > 0 ? at : %s;
  if (%s > 5) y[i] = x[at & 1023] + chosen;
  else y[i] = x[(unsigned)(%s) %% 1024];
}`

// A checker divides each launch into classes, and compares every unit with what its class says of it.
type checker struct {
	*testing.T
	*runner.Run
	outcomes *tally
}

func (checker) Define(*tensorop.Definition)                {}
func (checker) Touch(*tensorop.Tensor, bool, machine.Site) {}

func (c checker) Launch(l machine.Launch) error {
	for _, byThread := range []bool{true, false} {
		for pending := []affine.Box{l.Units(byThread)}; len(pending) > 0; {
			region := affine.NewRegion(pending[0])
			first, err := c.Follow(l, machine.Class{Region: region, ByThread: byThread})
			if err != nil {
				return err
			}
			counts := lists.Map(region.Axes, func(a affine.Axis) int64 { return a.Count })
			for i := range region.Len() {
				steps := indices.Unravel(i, counts)
				own, err := c.Follow(l, machine.Class{Region: affine.NewRegion(affine.Box{Origin: region.At(steps)}), ByThread: byThread})
				if err != nil || own.Instructions != first.Instructions || len(own.Faults) != len(first.Faults) ||
					!reflect.DeepEqual(accessesOf(own, nil), accessesOf(first, steps)) {
					c.Errorf("%v is not like %v in its class: %v", region.At(steps), region.Origin, err)
					return err
				}
			}
			c.outcomes.add("classes", 1)
			c.outcomes.add("units", int(region.Len()))
			pending = append(pending[1:], region.Rest...)
		}
	}
	return nil
}

// accessesOf lists those of the unit that is so many steps from the first of a class.
func accessesOf(c *machine.Conduct, steps []int64) map[string]bool {
	all := map[string]bool{}
	for _, f := range c.Footprints {
		for kind, elements := range []affine.Set{f.Reads, f.Writes, f.Certain, f.Atomics} {
			for i := range elements.All() {
				all[fmt.Sprint(f.Buffer.Name, kind, " ", i+f.Shift.At(steps))] = true
			}
		}
	}
	return all
}

func TestEveryUnitDoesWhatItsClassSays(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, r random, outcomes *tally) {
		index := func() string { return indexExpression(r, 1+r.IntN(3)) }
		choice := pick(r, "0", "0", "0", index())
		source := fmt.Sprintf(indexKernel, index(), choice, pick(r, "0", "at", index()), index(), index())
		source = strings.Replace(source, pick(r, " + chosen", " + chosen", " + chosen", "none"), "", 1)
		width, height, threads := 1+r.IntN(14), 1+r.IntN(3), pick(r, 1, 4, 6, 16, 40)
		p := programOf(t, cudaparse.CUDA, source, fmt.Sprintf("k<<<dim3(%d,%d), %d>>>(x, y, %d)", width, height, threads, 1+r.IntN(20)))
		_, instance := specOf(t, fmt.Sprintf("x:f32[1024] -> y:f32[%d]", width*height*threads-r.IntN(2)+1))
		for _, unoptimized := range []bool{false, true} {
			job, err := prepare(t.Context(), p, instance, unoptimized)
			if err != nil {
				t.Fatal(source, err)
			}
			job.Mode, job.NewDelegate = term.Symbolic, func(run *runner.Run) tensorop.Delegate { return checker{t, run, outcomes} }
			if _, err := runner.Execute(t.Context(), runner.NewInputs(instance), job); err != nil || t.Failed() {
				t.Fatal(source, p.Launch, unoptimized, err)
			}
		}
	}, "classes", "units")
}

// Each kernel is right if every SLIP is 0.
var gridKernels = []struct{ shapes, reference, source, launch string }{
	{
		"R=70 C=45 x:f32[R,C] b:f32[C] -> y:f32[C,R]", "return torch.relu(x + b).t().contiguous()",
		`__global__ void k(const float* x, const float* b, float* y, int R, int C) {
		  int i = blockIdx.x * blockDim.x + threadIdx.x, round = 0;
		  if (i >= R * C + SLIP) return;
		  int c = i % C, r = i / C;
		  y[c * R + r + SLIP] = fmaxf(x[i + SLIP] + b[c + SLIP], SLIP);
		}`, "k<<<cdiv(R*C, 64), 64>>>(x, b, y, R, C)",
	},
	{
		"M=40 N=29 K=21 A:f32[M,K] B:f32[K,N] -> y:f32[M,N]", "return A @ B",
		`__global__ void k(const float* A, const float* B, float* y, int M, int N, int K) {
		  __shared__ float a[8][8], b[8][8];
		  int tx = threadIdx.x % 8, ty = threadIdx.x / 8, round = 0, tiles = (N + 7) / 8;
		  int r = blockIdx.x / tiles * 8 + ty, c = blockIdx.x % tiles * 8 + tx;
		  float s = 0;
		  for (; round * 8 < K; round++) {
		    a[ty][tx] = r < M && round * 8 + tx < K + SLIP ? A[r * K + round * 8 + tx + SLIP] : 0.f;
		    b[ty][tx] = c < N && round * 8 + ty < K ? B[(round * 8 + ty) * N + c + SLIP] : 0.f;
		    __syncthreads();
		    for (int j = SLIP; j < 8; j++) s += a[ty][j] * b[j][tx];
		    __syncthreads();
		  }
		  round = 0;
		  if (r < M + SLIP && c < N - SLIP) y[r * N + c + SLIP] = s;
		}`, "k<<<cdiv(M,8)*cdiv(N,8), 64>>>(A, B, y, M, N, K)",
	},
	{
		"R=23 C=100 x:f32[R,C] -> y:f32[R,C]", "return x - x.sum(1, keepdim=True)",
		`__global__ void sums(const float* x, float* t, int C) {
		  float s = 0;
		  int round = 0;
		  for (; round * 64 + threadIdx.x < C - SLIP; round++) s += x[blockIdx.x * C + round * 64 + threadIdx.x + SLIP];
		  for (int d = 16; d > 0; d /= 2) s += __shfl_down_sync(~0u, s, d);
		  round = 0;
		  if (threadIdx.x % 32 == 0) atomicAdd(t + blockIdx.x + SLIP, s);
		}
		__global__ void k(const float* x, const float* t, float* y, int n, int C) {
		  int i = blockIdx.x * blockDim.x + threadIdx.x, round = 0;
		  if (i < n - SLIP) y[i] = x[i] - t[i / C + SLIP];
		}`, "t:f32[R]=0; sums<<<R, 64>>>(x, t, C); k<<<cdiv(R*C, 64), 64>>>(x, t, y, R*C, C)",
	},
	{
		"H=21 W=19 x:f32[1,2,H,W] w:f32[3,2,3,3] -> y:f32[1,3,11,10]", "return torch.nn.functional.conv2d(x, w, None, 2, 1)",
		`__global__ void k(const float* x, const float* w, float* y, int H, int W, int P, int Q) {
		  int i = blockIdx.x * blockDim.x + threadIdx.x, q = i % Q, p = i / Q % P, o = i / (P * Q);
		  float s = 0;
		  for (int round = 0; round < 18 && o < 3; round++) {
		    int r = 2 * p + round / 3 % 3 - 1, c = 2 * q + round % 3 - 1;
		    if (r >= SLIP && r < H && c >= 0 && c < W - SLIP) s += x[(round / 9 * H + r) * W + c + SLIP] * w[o * 18 + round + SLIP];
		  }
		  if (o < 3) y[i] = s;
		}`, "k<<<cdiv(330, 64), 64>>>(x, w, y, H, W, 11, 10)",
	},
}

var slipHole = regexp.MustCompile(`SLIP`)

// A slip that touches one block, one round or one lane is what sampling would miss.
func TestClassesFindASlipInOneBlockRoundOrLane(t *testing.T) {
	eachSeed(t, 32, func(t *testing.T, r random, outcomes *tally) {
		k := gridKernels[r.seed%len(gridKernels)]
		block, round := fmt.Sprint("blockIdx.x == ", r.IntN(23)), fmt.Sprint("round == ", r.IntN(3))
		lane := fmt.Sprint("threadIdx.x == ", r.IntN(64))
		where := pick(r, block, round, lane, block+" && "+lane, block+" && "+round+" && "+lane)
		slip := fmt.Sprintf("(%s ? %d : 0)", where, pick(r, 1, 1, -1, 8))
		chosen := r.IntN(len(slipHole.FindAllString(k.source, -1)) + 1)
		source := slipHole.ReplaceAllStringFunc(k.source, func(string) string {
			chosen--
			return map[bool]string{true: slip, false: "0"}[chosen == 0]
		})
		spec, instance := specOf(t, k.shapes)
		inputs := lists.Map(instance.Tensors[:len(instance.Tensors)-1], func(t shapes.Tensor) string { return t.Name })
		call := "f(" + strings.Join(inputs, ", ") + ")"
		reference := programOf(t, cudaparse.Python, "import torch\ndef "+call+":\n    "+k.reference+"\n", "y = "+call)
		reference.Source.Name = "ref"
		kernel := programOf(t, cudaparse.CUDA, source, k.launch)
		full, err := verifier.Equiv(t.Context(), spec, reference, kernel, verifier.Options{})
		if err != nil {
			t.Fatal(source, err)
		}
		agreeByClasses(t, source, spec, reference, kernel, full, outcomes)
	}, "equivalent by classes", "different by classes", "unsafe by classes")
}

// A tensor that both programs compute on the way becomes an input, which must be able to go wrong as it can.
func TestACutHidesNoDifference(t *testing.T) {
	const products = "M=2 K=16 x:f32[M,K] w:f32[K,K] v:f32[K,K]"
	for _, c := range []struct {
		name, shapes, reference, answer string
		want                            verifier.Verdict
	}{
		{"a product is regrouped after it", products, "(x @ w).relu() @ v * 2", "(x @ w).relu() @ (v + v)", verifier.Equivalent},
		{"the next layer differs", products, "(x @ w).relu() @ v", "(x @ w).abs() @ v", verifier.Different},
		{
			"a count is rounded", "x:f32[2,257] w:f32[257,4] v:f32[4,4]", "(x * torch.ones_like(x).sum(1, True)) @ w @ v",
			"(x * torch.ones_like(x).sum(1, True).bfloat16().float()) @ w @ v", verifier.Different,
		},
		{
			"a half overflows before it", "x:f32[2,16]=0..100 w:f32[16,16]=0..100 v:f32[16,16]=-1..1", "(x @ w).relu() @ v",
			"(x.half() @ w.half()).float().relu() @ v", verifier.Different,
		},
		{
			"an exponential overflows after it", "x:f32[2,16]=0..9 w:f32[16,4]=0..9 v:f32[1]", "(x @ w).logsumexp(1)",
			"(x @ w).exp().sum(1).log()", verifier.Different,
		},
		{"it may be NaN", products, "(x @ w).log().nan_to_num(1.0) @ v", "(x @ w).log().nan_to_num(2.0) @ v", verifier.Different},
		{"it may reach a mask", products, "(x @ w).clamp(min=-1e5) @ v", "(x @ w).clone() @ v", verifier.Different},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			program := func(name, body string) verifier.Program {
				text := "import torch\ndef f(x, w, v):\n    return " + body + "\n"
				return verifier.Program{Source: cudaparse.Source{Name: name, Language: cudaparse.Python, Text: text}}
			}
			spec, _ := specOf(t, c.shapes)
			ref, opt := program("ref", c.reference), program("opt", c.answer)
			r, err := verifier.Equiv(symmetry.Alone(t.Context()), spec, ref, opt, verifier.Options{})
			if err != nil || r.Verdict != c.want {
				t.Fatalf("got %+v and %v, want %s", r, err, c.want)
			}
		})
	}
}
