package forall

import (
	"fmt"
	"slices"
	"strings"
)

// A pair is a plain kernel and a tuned one, of the sizes R and C.
type pair struct {
	tensors           string
	sources, launches [2]string
	slip              string   // what the tuned one has in place of the right text, if anything
	rows, columns     []string // the sizes to run at, among them any at which alone the slip bites
}

const (
	pairRanges = "R=1..3000 C=1..3000"
	signature  = "__global__ void k(const float* x, const float* w, float* y, int R, int C)"
)

// A pairer writes a pair with a slip at one of the places that may have one, or at none.
type pairer struct {
	generator
	pair
	places, chosen int
}

// newPair returns the right pair for a seed, or a mutant of that.
func newPair(seed int, isMutant bool) pair {
	families := []func(*pairer){
		(*pairer).elementwise, (*pairer).reduction, (*pairer).transpose, (*pairer).product, (*pairer).softmax, (*pairer).scatter,
	}
	write := func(chosen int) *pairer {
		p := &pairer{generator: newGenerator(seed), chosen: chosen}
		p.rows, p.columns = []string{"1", fmt.Sprint(17 + p.IntN(24))}, []string{"1", "64", fmt.Sprint(65 + p.IntN(80))}
		families[seed%len(families)](p)
		return p
	}
	right := write(-1)
	if isMutant {
		return write(right.IntN(right.places)).pair
	}
	return right.pair
}

// or returns the right text unless this is the chosen place. In a slip, RARE is a condition that holds at one size or from one on.
func (p *pairer) or(right string, slips ...string) string {
	slip, size, relation := p.any(slips...), fmt.Sprint(70+p.IntN(130)), p.any("==", "==", ">=")
	p.places++
	if p.places-1 != p.chosen {
		return right
	}
	p.slip = strings.ReplaceAll(slip, "RARE", "(C "+relation+" "+size+")")
	if !slices.Contains(p.columns, size) {
		p.columns = append(p.columns, size)
	}
	if p.slip == "" {
		p.slip = " "
	}
	return p.slip
}

// set gives one side its kernel. In the body, each $ is the next of some texts.
func (p *pairer) set(side int, configuration, body string, texts ...string) {
	for _, text := range texts {
		body = strings.Replace(body, "$", text, 1)
	}
	p.sources[side] = signature + " {\n  int t = threadIdx.x, b = blockIdx.x;\n  " + body + "\n}"
	p.launches[side] = "k<<<" + configuration + ">>>(x, w, y, R, C)"
}

func (p *pairer) elementwise() {
	formula := p.any("A * B + 1", "fmaxf(A, 0.f) - B", "A > B ? A : 2 * B", "expf(A) * B", "A / C + B")
	of := func(a, b string) string { return strings.NewReplacer("A", a, "B", b).Replace(formula) }
	p.tensors = "x:f32[C] w:f32[C] y:f32[C]"
	p.set(0, "cdiv(C, 64), 64", "int i = b * 64 + t; if (i < C) y[i] = $;", of("x[i]", "w[i]"))
	p.set(1, p.or("cdiv(C, 128)", "min(cdiv(C, 128), 1)", "cdiv(max(C - 1, 1), 128)")+", 32", `int i = 4 * (b * 32 + t);
  if (i + 3 < C) {
    float4 u = *(const float4*)(x + i), v = *(const float4*)(w + $);
    *(float4*)(y + i) = make_float4($, $, $, $);
  } else for (int j = $; j < $; j++) y[j] = $;
  $`,
		p.or("i", "(RARE ? 0 : i)", "(b == 1 && t == 3 ? 0 : i)", "(i & 127)"),
		of("u.x", "v.x"), of("u.y", "v.y"), of("u.z", p.or("v.z", "(RARE ? v.w : v.z)")), of("u.w", "v.w"),
		p.or("i", "i + RARE", "i + (C % 4 == 3)"), p.or("C", "C - RARE", "min(C, i + 2)"), of("x[j]", "w[j]"),
		p.or("", "if (RARE && i == 8) y[9] = y[8];", "if (RARE && i == 8 && x[0] > 0) y[9] = 0;"))
}

func (p *pairer) reduction() {
	start, combine := "0.f", "A + B"
	if p.IntN(3) == 0 {
		start, combine = "-INFINITY", "fmaxf(A, B)"
	}
	of := func(a, b string) string { return strings.NewReplacer("A", a, "B", b).Replace(combine) }
	each, last := p.any("x[b * C + j]", "x[b * C + j] * w[j]", "fabsf(x[b * C + j])"), p.any("v", "v / C", "v * w[0]")
	p.tensors = "x:f32[R,C] w:f32[C] -> y:f32[R]"
	p.set(0, "R, 1", "float v = $; for (int j = 0; j < C; j++) v = $; y[b] = $;", start, of("v", each), last)
	body := `__shared__ float s[64];
  float v = $;
  for (int j = $; j < $; j += $) $ v = $;
  `
	texts := []string{
		p.or(start, "RARE ? 1.f : "+start, "RARE && t == 40 ? x[b * C] : "+start), p.or("t", "t + RARE", "RARE ? t / 2 : t"),
		p.or("C", "C - RARE", "min(C, 128)"), p.or("64", "(RARE ? 32 : 64)", "(RARE ? 65 : 64)"),
		p.or("", "if (j != 77)", "if (b != 9 || j != 3)"), of("v", each),
	}
	if p.IntN(2) == 0 {
		body += `s[t] = v; __syncthreads();
  for (int o = 32; o > 0; o >>= 1) { if (t < o $) s[t] = $; __syncthreads(); }
  v = s[$];`
		texts = append(texts, p.or("", "&& !(RARE && t == 5)"), of("s[t]", "s[t + o]"), p.or("0", "RARE"))
	} else {
		body += `for (int o = 16; o > 0; o >>= 1) { float u = __shfl_$_sync(~0u, v, o); $ v = $; }
  if (t % 32 == 0) s[t / 32] = v;
  __syncthreads();
  v = $;`
		texts = append(texts, p.any("xor", "down"), p.or("", "if (o > 1 || !RARE)"), of("v", "u"), of("s[0]", p.or("s[1]", "s[!RARE]")))
	}
	p.set(1, "R, 64", body+"\n  if (t == 0) y[b] = $;", append(texts, last)...)
}

func (p *pairer) transpose() {
	p.tensors = "x:f32[R,C] w:f32[1] -> y:f32[C,R]"
	p.set(0, "dim3(R, cdiv(C, 32)), 32", "int c = blockIdx.y * 32 + t; if (c < C) y[c * R + b] = x[b * C + c];")
	p.set(1, "dim3(cdiv(C, 8), cdiv(R, 8)), dim3(8, 8)", `__shared__ float s[8][$];
  int u = threadIdx.y, r = blockIdx.y * 8, c = b * 8;
  s[u][t] = r + u < R && c + t < $ ? x[(r + u) * C + $] : 0.f;
  __syncthreads();
  if (c + u < C && r + t < R) y[(c + u) * R + r + t] = $;`,
		p.any("8", "9"), p.or("C", "C - RARE", "min(C, 130)"), p.or("c + t", "(b == 7 ? t : c + t)", "(RARE ? c : c + t)"),
		p.or("s[t][u]", "RARE ? s[u][t] : s[t][u]", "b == 6 && blockIdx.y == 1 ? s[t][0] : s[t][u]", "s[t][u] + (RARE && t == u)"))
}

func (p *pairer) product() {
	p.tensors = "x:f32[R,C] w:f32[C,R] -> y:f32[R,R]"
	p.set(0, "dim3(R, R), 1", "int c = blockIdx.y; float v = 0; for (int k = 0; k < C; k++) v += x[b*C + k] * w[k*R + c]; y[b*R + c] = v;")
	p.set(1, "dim3(cdiv(R, 4), cdiv(R, 4)), dim3(4, 4)", `__shared__ float p[4][4], q[4][4];
  int u = threadIdx.y, r = blockIdx.y * 4 + u, c = b * 4 + t;
  float v = $;
  for (int k = $; k < $; k += 4) {
    $ p[u][t] = r < R && k + t < C ? x[r * C + k + t] : $;
    q[u][t] = c < R && k + u < C ? w[(k + u) * R + c] : $;
    __syncthreads();
    $
    for (int j = 0; j < 4; j++) v += p[u][j] * q[$][t];
    __syncthreads();
  }
  if (r < R && c < R) y[r * R + c] = v;`,
		p.or("0", "RARE"), p.or("0", "4 * RARE", "b == 3 ? 4 : 0"), p.or("C", "C - 4 * RARE", "min(C, 128)"),
		p.or("", "if (k != 36)", "if (k == 0 || !RARE)"), p.any("0.f", "0.f", "1.f"), p.or("0.f", "1.f * RARE"),
		p.or("", "if (k == 48) v = 0;", "if (RARE && k == 4) v *= 2;"), p.or("j", "RARE ? 3 - j : j"))
}

// softmax weighs w by the softmax of each row, in one pass.
func (p *pairer) softmax() {
	p.tensors = "x:f32[R,C] w:f32[C] -> y:f32[R]"
	p.set(0, "R, 1", `float m = -INFINITY, l = 0, a = 0;
  for (int j = 0; j < C; j++) m = fmaxf(m, x[b * C + j]);
  for (int j = 0; j < C; j++) { float e = expf(x[b * C + j] - m); l += e; a += e * w[j]; }
  y[b] = a / l;`)
	p.set(1, "cdiv(R, 32), 32", `int r = b * 32 + t;
  if (r >= R) return;
  float m = -INFINITY, l = $, a = 0;
  #pragma unroll 1
  for (int j = 0; j < $; j++) {
    float v = x[r * C + j], n = fmaxf(m, v), f = expf(m - n), e = expf(v - $);
    l = l * $ + e;
    a = $;
    $ m = n;
  }
  y[r] = a / l;`,
		p.any("0", "1"), p.or("C", "C - RARE"), p.or("n", "(RARE && j > 0 ? m : n)"),
		p.or("f", "(j == 50 ? 1.f : f)", "(RARE ? f * f : f)"),
		p.or("a * f + e * w[j]", "RARE ? (a + e * w[j]) * f : a * f + e * w[j]", "a * (RARE ? 1.f : f) + e * w[j]"),
		p.or("", "if (j != 40)", "if (j == 0 || !RARE)"))
}

// scatter has many threads write each element: with atomics, or with a store that data may skip.
func (p *pairer) scatter() {
	p.tensors = "x:f32[R,C] w:f32[C] y:f32[C]"
	if p.IntN(2) == 0 {
		p.set(0, "C, 1", "if (x[b] > 0) y[b] = w[b];")
		p.set(1, "dim3(cdiv(C, 32), R), 32", "int c = b * 32 + t, r = blockIdx.y; if (c < C && $ && x[r * C + c] > $) y[c] = w[c];",
			p.or("r == 0", "r <= RARE", "(r == 0 || RARE)", "(r == 0 || r == 11)"), p.or("0", "RARE"))
		return
	}
	p.set(0, "C, 1", "float v = y[b]; for (int r = 0; r < R; r++) v += x[r * C + b]; y[b] = v;")
	p.set(1, "dim3(cdiv(C, 32), R), 32", "int c = b * 32 + t, r = blockIdx.y; if (c < C $) atomicAdd(y + $, x[r * C + c]); $",
		p.or("", "&& r != 11", "&& !(RARE && r == R - 1)"), p.or("c", "(RARE ? c / 2 : c)", "(c & 127)"),
		p.or("", "if (RARE && c == 5) atomicAdd(y + c, x[r * C + c]);", "if (RARE && c == 5) atomicMax((int*)y + c, 0);"))
}
