package forall

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
)

var soak = flag.Int("soak", 1, "run this many times as many generated kernels")

// A generator writes kernels that are right but for an occasional slip.
type generator struct{ *rand.Rand }

func newGenerator(seed int) generator { return generator{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (g generator) any(options ...string) string { return options[g.IntN(len(options))] }

// mostly returns the first option, or now and then one of the others.
func (g generator) mostly(right string, slips ...string) string {
	if g.IntN(12) > 0 {
		return right
	}
	return g.any(slips...)
}

func (g generator) barrier() string {
	return g.mostly("__syncthreads();", "", "__syncwarp();",
		"if (t < 40) __syncthreads(); else __syncthreads();", "if (i < N) __syncthreads();")
}

func (g generator) bound() string { return g.mostly("< N", "<= N", "< N + 3", "!= N", "< (N | 1)") }

// phase returns some statements, which own y[i] and leave s free.
func (g generator) phase() string {
	switch g.IntN(21) {
	case 0:
		return fmt.Sprintf("if (i %s) y[%s] = v + x[%s];",
			g.bound(), g.mostly("i", "i / 2", "t", "i ^ 1", "(unsigned char)i", "(signed char)i"),
			g.any("i", "N - 1 - i", "i / 3", "(i * 7) % N", "min(i + 1, N - 1)", "max(i - 2, 0)"))
	case 1:
		return fmt.Sprintf("for (int j = i; j %s; j += %s) y[j] += x[j];",
			g.mostly("< N", "<= N"), g.mostly("gridDim.x * blockDim.x", "blockDim.x", "gridDim.x * blockDim.x - 1"))
	case 2:
		return fmt.Sprintf("s[t] = v; %s for (int o = B / 2; o > 0; o >>= 1) { if (t %s o) s[t] += s[t + o]; %s } v = s[0]; %s",
			g.barrier(), g.mostly("<", "<="), g.barrier(), g.barrier())
	case 3:
		return fmt.Sprintf("for (int k = 0; k < N; k += B) { s[t] = k + t %s ? x[k + t] : 0.f; %s "+
			"for (int j = 0; j < %s; j++) v += s[%s]; %s }",
			g.bound(), g.barrier(), g.any("4", "min(B, N - k)", "t % 5"),
			g.any("j", "(t + j) % B", "(2 * t + j) % B", "B - 1 - j"), g.barrier())
	case 4:
		return fmt.Sprintf("s[%s] = v; %s v += s[%s]; %s",
			g.mostly("t", "t / 2", "t + B + 1"), g.barrier(),
			g.any("t ^ 16", "B - 1 - t", "(t * 8) % B", "(t & 7) * 4 + (t >> 5)", "t ^ (t >> 3)"), g.barrier())
	case 5:
		return fmt.Sprintf("s[t] = v; %s v += s[t ^ %s]; %s", g.mostly("__syncwarp();", ""), g.mostly("3", "32"), g.barrier())
	case 6:
		return fmt.Sprintf("%s v += __shfl_down_sync(~0u, v, 1); %s",
			g.mostly("", "if (t % 32 < 20)", "if (i < N)", "if (t < 32)"), g.barrier())
	case 7:
		return fmt.Sprintf("{ int p = 0; for (int k = 0; k < N / 16; k++) { s[p * B + t] = v; %s "+
			"v += s[p * B + (t + 1) %% B]; p %s; } } %s",
			g.barrier(), g.mostly("^= 1", "= 1", "+= 1"), g.barrier())
	case 8:
		return fmt.Sprintf("if (4 * i + %s < N) v += ((const float4*)(x + %s))[i].y;", g.mostly("3", "2", "0"), g.mostly("0", "2"))
	case 9:
		return fmt.Sprintf("for (int j = %s; j %s; j -= %s) { if (x[j] > 5) %s; v += x[j]; }",
			g.mostly("N - 1 - t", "N - t"), g.mostly(">= 0", ">= -1"), g.any("1", "7", "t + 1"), g.any("break", "continue", "v = 0"))
	case 10:
		return fmt.Sprintf("if (%s) atomicAdd(%s, v);",
			g.any("t == 0", "i % 3 == 0 || i > N", "v > 0", "t < 9 && N > 50"), g.mostly("z", "y", "z + blockIdx.x"))
	case 11:
		return fmt.Sprintf("{ const float* p = x + t; for (const float* end = x + %s; p < end; p += B) v += *p; }", g.mostly("N", "N + 1"))
	case 12, 13:
		return g.pipeline()
	case 14:
		return g.swizzle()
	case 15:
		return g.namedBarriers()
	case 16, 17:
		return g.leftovers()
	case 18:
		return fmt.Sprintf("for (int o = 16; o > %s; o >>= 1) v += __shfl_%s_sync(~0u, v, o); s[t / 32] = v; %s v = s[%s]; %s",
			g.mostly("0", "1"), g.mostly("xor", "down"), g.barrier(), g.mostly("0", "2"), g.barrier())
	case 19:
		return fmt.Sprintf("if (t / %s * 8 + 7 < N) v += __shfl_down_sync(0xffu << (t & 24), v, 3, %s); %s",
			g.mostly("8", "4"), g.mostly("8", "32"), g.barrier())
	}
	return fmt.Sprintf("{ float own[4] = {}; "+
		"for (int j = 0; j < %s; j++) own[(j + t) %% 4] += x[(unsigned)(i - j) %s ? i - j : 0]; v += own[N %% 4]; }",
		g.any("3", "N / 20"), g.bound())
}

// rarely returns a condition that holds at one size.
func (g generator) rarely() string { return fmt.Sprintf("N == %d", 1+g.IntN(140)) }

// pipeline keeps copies some rounds ahead of their use.
func (g generator) pipeline() string {
	stages := 2 + g.IntN(3)
	commit, first := `asm volatile("cp.async.commit_group;" ::: "memory");`, fmt.Sprint(stages-1)
	fetch := func(tile, stage string) string {
		return fmt.Sprintf(`asm volatile("cp.async.ca.shared.global [%%0], [%%1], 4, %%2;" :: "r"((unsigned)__cvta_generic_to_shared(`+
			`p + (%s) * B + t)), "l"(x + (%s) * 16 + t), "r"((%[2]s) * 16 + t %s ? 4 : 0) : "memory");`, stage, tile, g.bound())
	}
	wait := func(pending int) string {
		return fmt.Sprintf(`asm volatile("cp.async.wait_group %d;" ::: "memory");`, pending)
	}
	next := fetch("k + "+first, fmt.Sprintf("(stage + %s) %% %d", g.mostly(first, "0", "1"), stages))
	return fmt.Sprintf("{ __shared__ float p[4 * B]; for (int k = 0; k < %s; k++) { %s %s } int stage = 0; "+
		"for (int k = 0; k < N / 16; k++) { %s %s %s %s v += p[stage * B + %s]; %s } %s %s }",
		g.mostly(first, fmt.Sprint(stages-2)), fetch("k", "k"), commit,
		g.mostly(wait(stages-2), wait(stages-1), "if (k != 5) "+wait(stages-2), "if (t < 30) "+wait(stages-2)), g.barrier(),
		g.any(next, "if (k + "+first+" < N / 16) "+next), g.mostly(commit, "if (k < 4) "+commit), g.any("t", "B - 1 - t", "t ^ 5"),
		g.any(fmt.Sprintf("stage = (stage + 1) %% %d;", stages), fmt.Sprintf("if (++stage == %d) stage = 0;", stages)),
		g.mostly(wait(0), ""), g.barrier())
}

func (g generator) swizzle() string {
	place := func() string {
		return g.any("t ^ (t >> 3 & 7)", "t ^ (t << 2 & 24)", "(t & 3) << 3 | t >> 2 & 7 | t & 32", "__brev(t) >> 27 | t & 32", "t * 5 % B")
	}
	return fmt.Sprintf("s[%s] = v; %s v += s[(%s) %s]; %s",
		g.mostly(place(), "t | t >> 3", g.rarely()+" ? t & 62 : t"), g.barrier(), place(), g.mostly("^ 9", "+ 1", "| B"), g.barrier())
}

// namedBarriers hands values from the first warp to the last, or within each.
func (g generator) namedBarriers() string {
	at := func(verb, number, count string) string {
		return fmt.Sprintf(`asm volatile("bar.%s %%0, %%1;" :: "r"(%s), "r"(%s) : "memory");`, verb, number, count)
	}
	if g.IntN(2) == 0 {
		return fmt.Sprintf("s[t] = v; %s v += s[t ^ %s]; %s",
			at(g.mostly("sync", "arrive"), "5 + t / 32", "32"), g.mostly("7", "32"), g.barrier())
	}
	return fmt.Sprintf("for (int k = 0; B > 32 && k < N / 16; k++) if (t < 32) { if (k > %s) %s s[t] = v; %s } "+
		"else { %s v += s[t - 32]; if (k + %s < N / 16) %s %s } %s",
		g.mostly("0", "1"), at("sync", "2", "64"), at("arrive", "1", "64"), at(g.mostly("sync", "arrive"), "1", g.mostly("64", "96")),
		g.mostly("1", "0", "2"), at("arrive", "2", "64"), g.mostly("", "v += s[0];"), g.barrier())
}

// leftovers leaves some values unwritten, and mostly keeps them from the result.
func (g generator) leftovers() string {
	written := g.any("t < N", "t % 3 > 0", "i < N", "!("+g.rarely()+" && t == 9)")
	read := g.mostly(written, "t <= N", "t != 3", "N > 100")
	switch g.IntN(4) {
	case 0:
		return fmt.Sprintf("{ float u; if (%s) u = x[0]; for (int k = 0; k < N / 20; k++) u = u * 2 + 1; if (%s) v += u; }", written, read)
	case 1:
		return fmt.Sprintf("{ float a = 0, b = 0, u; if (%s) u = x[0]; for (int k = 0; k < N / 20; k++) { a = b; b = u; } "+
			"if (%s) v += a; }", written, read)
	case 2:
		return fmt.Sprintf("{ float own[5]; for (int j = 0; j < %s; j++) own[j] = v; v += own[N %% %s]; }",
			g.mostly("4", "N % 5"), g.mostly("4", "5"))
	}
	return fmt.Sprintf("{ __shared__ float q[B]; if (%s) q[B - 1 - t] = v; %s float u = q[B - 1 - t]; %s if (%s) v += u; %s }",
		written, g.barrier(), g.mostly("", "u = __shfl_xor_sync(~0u, u, 1);"), read, g.barrier())
}

// kernel returns the source and the launch of a kernel for generatedShapes.
func (g generator) kernel() (source, launch string) {
	block, lines := g.any("32", "64", "64"), []string{}
	for range 1 + g.IntN(3) {
		lines = append(lines, g.phase())
	}
	source = fmt.Sprintf(`#define B %s
__global__ void k(const float* x, float* y, float* z, int N) {
  __shared__ float s[2 * B];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  float v = i < N ? x[i] : 0.f;
  %s
  if (i < N) y[i] += v;
}`, block, strings.Join(lines, "\n  "))
	return source, fmt.Sprintf("k<<<%s, %s>>>(x, y, z, N)",
		g.mostly(g.any("cdiv(N,"+block+")", "min(cdiv(N,"+block+"),2)", "N/"+block+"+1"), "N/"+block), block)
}

const generatedShapes = "N=1..140 x:f32[N] y:f32[N] z:f32[1]"
