package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"warpproof/internal/toolchain"
)

// certified returns the certificate of a case, which coqc has accepted.
func certified(t *testing.T, name string) string {
	t.Helper()
	printed, folder := after(t, name, "\n%proof save p.v")
	text, err := os.ReadFile(filepath.Join(folder, "p.v"))
	if err != nil || !strings.Contains(printed, "coqc accepted it") {
		t.Fatalf("got %v and\n%s", err, printed)
	}
	return string(text)
}

func runCoqc(t *testing.T, text string) (printed string, isAccepted bool) {
	t.Helper()
	coqc, err := toolchain.Coqc()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), coqc.Path, "p.v")
	command.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(command.Dir, "p.v"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := command.CombinedOutput()
	return string(output), err == nil
}

func TestCertificatesStateWhatWasExecuted(t *testing.T) {
	for _, c := range []struct{ name, want string }{
		{"equiv/softmax-online-exp2", ":= Rmax "},
		{"equiv/attention-causal-vs-flash", ":= exp "},
		{"equiv/rmsnorm-rsqrt-float4", ":= sqrt "},
		{"equiv/cross-entropy-fused", "Theorem equal2 "},
		{"equiv/gelu-tanh-vs-sigmoid-form", "(* a reading of 1.442695 *)"},
		{"equiv/layernorm-welford", ":= sqrt "},
		{"real/naive-against-tiled", "_step (r0 : Z) (m0 : R) : "},
		{"real/flash-attention-causal", ":= rounds_beside "},
		{"real/mse-of-a-billion", "_rounds : "},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, section, _ := strings.Cut(certified(t, c.name), "\nSection Certificate.")
			if !strings.Contains(section, c.want) || !strings.Contains(section, "(* line ") {
				t.Errorf("want %q and the lines of the source in\n%s", c.want, section)
			}
		})
	}
}

func TestCertificatesRestOnTheStandardLibraryAlone(t *testing.T) {
	printed, isAccepted := runCoqc(t, certified(t, "forall/equal-online-softmax")+"Print Assumptions equal.\n")
	_, axioms, _ := strings.Cut(printed, "Axioms:")
	standard := regexp.MustCompile(`^(ClassicalDedekindReals|FunctionalExtensionality|Classical_Prop)\.|^functional_extensionality_dep$`)
	names := regexp.MustCompile(`(?m)^\S+`).FindAllString(axioms, -1)
	if !isAccepted || len(names) == 0 {
		t.Fatalf("got\n%s", printed)
	}
	for _, name := range names {
		if !standard.MatchString(name) {
			t.Errorf("the theorem assumes %s", name)
		}
	}
}

func TestCertificatesWithAChangedCoefficientAreRejected(t *testing.T) {
	text := certified(t, "equiv/gelu-tanh-vs-sigmoid-form")
	changed := regexp.MustCompile(`(Definition opt_\d+ := opt_\d+ \* )\(-2\)`).ReplaceAllString(text, "$1(-3)")
	if changed == text {
		t.Fatalf("no coefficient to change in\n%s", text)
	}
	if printed, isAccepted := runCoqc(t, changed); isAccepted || strings.Contains(printed, "Syntax error") {
		t.Errorf("want a proof that fails, got %q", printed)
	}
}

func TestCertificatesForEverySizeHoldForEveryCountOfRounds(t *testing.T) {
	text := certified(t, "forall/equal-double-buffered-product")
	forEveryN := regexp.MustCompile(`\(n : Z\),\s+\(0 <= n\)%Z ->\s+ref_\d+ A' B' n = opt`)
	if printed, _ := runCoqc(t, text+"Check equal.\n"); !forEveryN.MatchString(printed) {
		t.Errorf("got\n%s", printed)
	}
	oneMore := regexp.MustCompile(`(Definition opt_\d+ := rounds .*\(Z.to_nat) (n|\(.*n.*\))\)\.`).ReplaceAllString(text, "$1 ($2 + 1)).")
	if printed, isAccepted := runCoqc(t, oneMore); isAccepted || strings.Contains(printed, "Syntax error") {
		t.Errorf("with one more round, want a proof that fails, got %q", printed)
	}
}

func TestCertificatesAreRefusedWithTheStep(t *testing.T) {
	printed, folder := after(t, "equiv/sum-u32-warp-reduce", "\n%proof save p.v")
	if !strings.Contains(printed, "cannot be certified, because out[0] is an integer") || len(filesIn(t, folder)) != 1 {
		t.Errorf("got %q and\n%s", filesIn(t, folder), printed)
	}
}
