package tests

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"warpproof/internal/toolchain"
	"warpproof/notebook"
)

// after runs a case and then more commands, in a folder of its own, and returns all that it prints.
func after(t *testing.T, name, commands string) (printed, folder string) {
	text, err := os.ReadFile("cases/" + name + ".wp")
	if err != nil {
		t.Fatal(err)
	}
	return runInFolder(t, string(text)+commands)
}

// runInFolder runs a script in a folder of its own.
func runInFolder(t *testing.T, script string) (printed, folder string) {
	folder = t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "case.wp"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	notebook.Runner{Stdout: &out, Stderr: &out}.Run(t.Context(), filepath.Join(folder, "case.wp"))
	return out.String(), folder
}

func TestExplanations(t *testing.T) {
	for _, c := range []struct{ name, commands, want string }{
		{"equiv/matmul-tiled", "", "C[i,j] = Σ{k=0..32} A[i,k]·B[k,j]"},
		{"equiv/scan-blelloch-three-launches", "", "y[i] = Σ{j=0..i} x[j]"},
		{"equiv/conv2d-shared-halo", "", "Σ{n=0..2} Σ{m=0..2} Σ{l=0..2} w[i,n,m,l]·x[n,j+m−1,k+l−1]"},
		{"equiv/softmax-online-exp2", "", "α = max{k=0..69} x[i,k]"},
		{"equiv/sum-u32-warp-reduce", "", "out[0] = Σ{j=0..332} x[j]"},
		{"equiv/cross-entropy-fused", "", "logits[i,target[i]]"},
		{"equiv/matmul-stale-tile-in-k-tail", "", "A[0,24]·B[24,0]"},
		{"equiv/scan-carry-not-accumulated", "", "Σ{j=32..64} x[j]"},
		{"equiv/matmul-tiled", "%proof C[1, 2]", "opt: C[1,2] = Σ{k=0..32} A[1,k]·B[k,2]"},
		{"real/gemm-ragged", "", "C[i,j] = Σ{k=0..98} A[i,k]·B[k,j]"},
		{"real/conv-flat-index", "", "Σ{m=0..2} w[j,p,n,m]·x[i,p,k+n−1,l+m−1]"},
		{"real/chosen-blocks-of-a-long-product", "", "(6 blocks in 4 classes, 768 elements"},
		{"real/chosen-blocks-of-a-long-product", "%proof C[16, 0]", "Each chosen block of ref and opt ran"},
		{"real/chosen-blocks-of-a-long-product", "%proof C[0, 0]", "the chosen blocks do not write C[0,0]"},
		{"equiv/matmul-tiled", "%proof C[1]", "and so no element [1]"},
		{"equiv/matmul-tiled", "%proof D[1]", "D is no tensor that was compared"},
		{"equiv/matmul-tiled", "%proof C[", "name an element"},
		{"equiv/matmul-tiled", "%proof save case.wp", "must end in .smt2 or .v"},
		{"equiv/matmul-tiled", "%proof save p", "must end in .smt2 or .v"},
		{"equiv/scan-carry-not-accumulated", "%proof", "there is no proof yet"},
		{"equiv/softmax-online-exp2", "%proof save p.smt2", "nothing was saved, because the proof needs 1.442695 read as log2(e)"},
		{"identities/logaddexp", "%proof save p.smt2", "nothing was saved, because the proof needs laws of exp"},
		{"identities/logaddexp", "%proof save p.smt2", "give a name that ends in .v"},
	} {
		if printed, _ := after(t, c.name, c.commands); !strings.Contains(printed, c.want) {
			t.Errorf("%s %s: want %q in\n%s", c.name, c.commands, c.want, printed)
		}
	}
}

func TestASeparateZ3ConfirmsASavedProof(t *testing.T) {
	z3, err := toolchain.Z3()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"equiv/gemm-register-tiled-alpha-beta", "equiv/half2-fma-relu-odd-length", "identities/quantize"} {
		printed, folder := after(t, name, "%proof save p.smt2")
		answer, err := exec.CommandContext(t.Context(), z3.Path, filepath.Join(folder, "p.smt2")).Output()
		if err != nil || string(answer) != "unsat\n" {
			t.Errorf("%s: Z3 says %q (%v) after\n%s", name, answer, err, printed)
		}
	}
}

func TestAProofTellsOnlyItsOwnSteps(t *testing.T) {
	const copies = `%%cuda copy
__global__ void k(const float* x, float* y) { y[0] = x[1]; }
%launch copy k<<<1, 1>>>(x, y)
%equiv copy copy
`
	steps := []string{
		"launches no kernel", "Each chosen block", "This shows", "no algebra", "same normal form", "Multiplied out",
		"groups of terms", "each case", "Z3 found", "only one side makes", "infinite or NaN",
	}
	for _, c := range []struct {
		name, commands string
		taken          []string
	}{
		{"equiv/matmul-tiled", "", []string{"same normal form"}},
		{"equiv/matmul-tiled", "%equiv ref ref --blocks 0\n", []string{"Each chosen block", "same normal form"}},
		{"equiv/softmax-online-exp2", "", []string{"same normal form", "only one side makes"}},
		{"identities/angle-sum", "", []string{"Multiplied out", "only one side makes"}},
		{"identities/huber", "", []string{"groups of terms"}},
		{"identities/guarded-log", "", []string{"same normal form", "infinite or NaN"}},
		{"identities/elu", "", []string{"each case"}},
		{"identities/quantize", "", []string{"Z3 found"}},
		{"triton/autotune-all-configs-right", "", []string{"This shows", "same normal form"}},
		{"torch/gelu-erf", "", []string{"launches no kernel", "same normal form"}},
		{"identities/softplus", copies, []string{"no algebra"}},
	} {
		printed, _ := after(t, c.name, c.commands+"%proof")
		_, proof, _ := strings.Cut(printed, "\nWhy ")
		for _, step := range steps {
			if strings.Contains(proof, step) != slices.Contains(c.taken, step) {
				t.Errorf("%s %s: wrong about %q in\n%s", c.name, c.commands, step, proof)
			}
		}
	}
}

func TestASavedQueryHasAKeyToItsVariables(t *testing.T) {
	printed, folder := after(t, "equiv/matmul-tiled", "%proof save p.smt2 C[1,2]")
	query, err := os.ReadFile(filepath.Join(folder, "p.smt2"))
	if err != nil {
		t.Fatal(err, printed)
	}
	elements := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^; (t\d+) is (\w\[.*\])$`).FindAllStringSubmatch(string(query), -1) {
		elements[m[1]] = m[2]
	}
	if declared := strings.Count(string(query), "(declare-const"); len(elements) != declared || declared != 66 {
		t.Fatalf("the key has %d of %d variables", len(elements), declared)
	}
	// By the key, each product that the query forms must be one of row 1 and column 2.
	products := regexp.MustCompile(`\(\* (t\d+) (t\d+)\)`).FindAllStringSubmatch(string(query), -1)
	want := map[string]bool{}
	for k := range 33 {
		want[fmt.Sprintf("A[1,%d] B[%[1]d,2]", k)] = true
	}
	got := map[string]bool{}
	for _, m := range products {
		got[min(elements[m[1]], elements[m[2]])+" "+max(elements[m[1]], elements[m[2]])] = true
	}
	if !maps.Equal(got, want) {
		t.Errorf("the products are %v", got)
	}
}
