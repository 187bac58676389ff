package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"warpproof/internal/lists"
)

// certifiedScript returns what a script prints and writes when it then saves its certificate.
func certifiedScript(t *testing.T, script string) (printed, text string) {
	t.Helper()
	printed, folder := runInFolder(t, script+"%proof save p.v\n")
	written, _ := os.ReadFile(filepath.Join(folder, "p.v")) // a refusal writes none
	return printed, string(written)
}

// certifiedPair does that for two kernels that each have one statement.
func certifiedPair(t *testing.T, shapes, name, first, second string) (printed, text string) {
	t.Helper()
	const program = `%%%%cuda %[1]s
__global__ void k(const float* x, float* y) { int i = threadIdx.x; float v = x[i], u = x[0]; %[2]s }
%%launch %[1]s k<<<1,4>>>(x, y)
`
	return certifiedScript(t, "%shapes "+shapes+" -> y:f32[4]\n"+fmt.Sprintf(program, name, first)+fmt.Sprintf(program, "opt", second)+
		"%equiv "+name+" opt\n")
}

func conditionsIn(text string) []string {
	found := regexp.MustCompile(`Hypothesis condition\d+ : (.*)\. `).FindAllStringSubmatch(text, -1)
	return lists.Map(found, func(match []string) string { return regexp.MustCompile(`_\d+`).ReplaceAllString(match[1], "") })
}

func TestCertificatesAssumeOnlyWhatTheyNeed(t *testing.T) {
	for _, c := range []struct {
		name, first, second string
		conditions          []string
	}{
		{"a kink", "v > 0 ? v : u * v", "fmaxf(v, 0) + u * fminf(v, 0)", nil},
		{"cases", "v * fminf(fmaxf(v + 3, 0), 6) / 6", "v <= -3 ? 0 : v >= 3 ? v : v * (v + 3) / 6", nil},
		{"cases within functions", "log1pf(expf(v))", "fmaxf(v, 0) + log1pf(expf(-fabsf(v)))", nil},
		{"a magnitude of a choice", "fabsf(v > 1 ? u : v)", "v > 1 ? fmaxf(u, -u) : v < 0 ? -v : v", nil},
		{"the sign of an exponent", "v > 0 ? v : expm1f(v)", "fmaxf(v, 0) + fminf(0, expm1f(v))", nil},
		{"a guard that suffices", "u != 0 ? (v * u + u * u) / u : 0", "u != 0 ? v + u : 0", nil},
		{"the exponential of a logarithm", "expf(2 * log1pf(expf(v)))", "(1 + expf(v)) * (1 + expf(v))", nil},
		{"a quotient that stays", "v / u", "v * (1 / u)", nil},
		{"a quotient that cancels", "(v * u * u + v) / (u * u + 1)", "v", []string{"ref <> 0"}},
		{
			"a condition for each arm", "v > 1 ? logf(u * expf(v)) : logf(-u * expf(v))", "v + (v > 1 ? logf(u) : logf(-u))",
			[]string{"1 < (x' 2) -> 0 < ref", "1 = (x' 2) -> 0 < ref", "1 > (x' 2) -> 0 < ref"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			printed, text := certifiedPair(t, "x:f32[4]", "ref", "y[i] = "+c.first+";", "y[i] = "+c.second+";")
			if got := conditionsIn(text); !strings.Contains(printed, "coqc accepted it") || !slices.Equal(got, c.conditions) {
				t.Errorf("got the conditions %q and\n%s", got, printed)
			}
		})
	}
}

// certifiedRows is for one thread against one warp, which each leave r for a long row.
func certifiedRows(t *testing.T, first, second string) (printed, text string) {
	t.Helper()
	const program = `%%%%cuda %s
#define EACH for (int c = threadIdx.x; c < C; c += blockDim.x)
#define ALL(op) for (int d = 16; d; d /= 2) { float other = __shfl_xor_sync(~0u, r, d); r = op; }
__global__ void k(const float* x, float* y, int C) { x += blockIdx.x * C; float r = 0; %s; if (threadIdx.x == 0) y[blockIdx.x] = r; }
%%launch %[1]s k<<<R,%[3]d>>>(x, y, C)
`
	return certifiedScript(t, "%shapes R=512 C=8192 x:f32[R,C] -> y:f32[R]\n"+fmt.Sprintf(program, "ref", first, 1)+
		fmt.Sprintf(program, "opt", second, 32)+"%equiv ref opt\n")
}

func TestCertificatesOfLongRows(t *testing.T) {
	for _, c := range []struct{ name, first, second, want string }{
		{"a maximum", "EACH r = fmaxf(r, fabsf(x[c]))", "EACH r = fmaxf(r, fabsf(x[c])); ALL(fmaxf(r, other))", "coqc accepted it"},
		{"a minimum", "EACH r = fminf(r, x[c])", "EACH r = fminf(x[C - 1 - c], r); ALL(fminf(r, other))", "coqc accepted it"},
		{"sigmoids", "EACH r += tanhf(x[c])", "EACH r += 1 - 2 / (expf(2 * x[c]) + 1); ALL(r + other)", "coqc accepted it"},
		{"kinks", "EACH r += x[c] > 0 ? x[c] * x[c] : 0", "EACH r += fmaxf(x[c], 0) * x[c]; ALL(r + other)", "coqc accepted it"},
		{"a product", "r = 1; EACH r *= x[c]", "r = 1; EACH r *= x[c]; ALL(r * other)", "because the long loop at line 3 of "},
	} {
		t.Run(c.name, func(t *testing.T) {
			if printed, text := certifiedRows(t, c.first, c.second); !strings.Contains(printed, c.want) || len(conditionsIn(text)) > 0 {
				t.Errorf("want %q and no conditions, got %q and\n%s", c.want, conditionsIn(text), printed)
			}
		})
	}
}

func TestCertificatesThatWouldSayNothingAreRefused(t *testing.T) {
	const masked = "volatile float s = v > 0 ? v : -INFINITY; y[i] = s == -INFINITY ? 7.f : v;"
	printed, text := certifiedPair(t, "x:f32[4]", "ref", masked, masked)
	if text != "" || !strings.Contains(printed, "cannot be certified, because a value in ref may be infinite") {
		t.Errorf("a hidden infinity: got\n%s", printed)
	}
	printed, text = certifiedRows(t, "EACH r += (x[c] * x[c] * x[c] + x[c]) / (x[c] * x[c] + 1)", "EACH r += x[c]; ALL(r + other)")
	if text != "" || !strings.Contains(printed, "or a condition in each round") {
		t.Errorf("a condition in each round: got\n%s", printed)
	}
}

func TestCertificatesAssumeOnlyOfFactorsThatAProgramTakes(t *testing.T) {
	printed, text := certifiedPair(t, "x:f32[4]=0.5..2", "ref", "y[i] = logf(v * v * u);", "y[i] = logf(v * v) + logf(u);")
	if got := conditionsIn(text); !strings.Contains(printed, "coqc accepted it") || !slices.Equal(got, []string{"0 < ref", "0 < (x' 0)"}) {
		t.Errorf("got the conditions %q and\n%s", got, printed)
	}
}

func TestCertificatesAssumeNothingOfRivalSentinels(t *testing.T) {
	printed, text := certifiedPair(t, "x:f32[4]", "ref",
		"volatile float m = fminf(v, -2e38f); y[i] = fmaxf(fmaxf(m, -1e30f), -3.4028235e38f) + u;",
		"volatile float m = fminf(v, -2e38f); y[i] = fmaxf(m, -1e30f) + u;")
	if !strings.Contains(printed, "coqc accepted it") || len(conditionsIn(text)) > 0 {
		t.Errorf("got the conditions %q and\n%s", conditionsIn(text), printed)
	}
}

func TestCertificatesNameTheStructureOfAnInput(t *testing.T) {
	printed, text := certifiedPair(t, "x:f32[4,4] symmetric", "ref", "y[i] = x[4*i + 1];", "y[i] = x[4 + i];")
	if !strings.Contains(text, "x is declared symmetric") {
		t.Errorf("got\n%s\n%s", printed, text)
	}
}

func TestCertificatesTakeAnyNameOfAProgram(t *testing.T) {
	for _, name := range []string{"ln", "pow", "auxiliary"} {
		printed, _ := certifiedPair(t, "x:f32[4]", name, "y[i] = expf(log1pf(expf(v))) + logf(expf(u));", "y[i] = 1 + expf(v) + u;")
		if !strings.Contains(printed, "coqc accepted it") {
			t.Errorf("%s: got\n%s", name, printed)
		}
	}
}
