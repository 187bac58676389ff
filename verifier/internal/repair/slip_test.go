package repair

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine"
)

func draftOf(text string, isPython bool) *draft {
	return &draft{source: parse(text, isPython), isPython: isPython}
}

// candidatesOf returns the text after each slip is undone.
func candidatesOf(d *draft) (texts []string) {
	for _, s := range d.slips(parse("", false)) {
		texts = append(texts, s.apply(d.text))
	}
	return texts
}

var cellPattern = regexp.MustCompile(`(?ms)^%%(cuda|torch|triton) [^\n]*\n(.*?)^%[%a-z]`)

// The parsers must take any text, so each program is also cut off at an arbitrary place.
func TestEditsOfEveryProgramAreWellFormed(t *testing.T) {
	paths, err := filepath.Glob("../../../tests/cases/[eht]*/*.wp")
	if err != nil || len(paths) == 0 {
		t.Fatal("no cases", err)
	}
	for n, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range cellPattern.FindAllStringSubmatch(strings.ReplaceAll(string(script), "\n%%", "\n%end\n%%"), -1) {
			for _, text := range []string{cell[2], cell[2][:len(cell[2])*(n%7+3)/10]} {
				for _, e := range everyEdit(draftOf(text, cell[1] != "cuda")) {
					isBroken := func(r replacement) bool { return r.start < 0 || r.start > r.end || r.end > len(text) }
					if e.summary == "" || slices.ContainsFunc(e.replacements, isBroken) {
						t.Errorf("%s has the edit %+v", path, e)
					}
				}
			}
		}
	}
}

func everyEdit(d *draft) (edits []edit) {
	for _, st := range d.python {
		for _, index := range []int64{-1 << 30, 100} {
			f := &fault{Fault: Fault{Kind: finding.OutOfBounds, Overrun: &machine.Overrun{Index: index, Length: 100}}}
			f.first, f.second = st, st
			edits = append(edits, d.remedies(f)...)
			d.faults = []*fault{f}
		}
	}
	for _, st := range d.statements {
		edits = append(edits, d.remedies(&fault{Fault: Fault{Kind: finding.Misaligned}, first: st, second: st})...)
	}
	for _, st := range lists.Filter(d.code, func(st *statement) bool { return st.parent != nil }) {
		edits = append(edits, d.signalEdits(&fault{first: st, second: st, signal: &signal{st, st, []*statement{st}}})...)
	}
	weights := d.suspicion()
	for _, s := range d.slips(d.source) {
		if s.statement == nil || weights[s.statement] > 0 {
			edits = append(edits, s.edit)
		}
	}
	return edits
}

func TestPythonThatReachesTheSystemIsNotEdited(t *testing.T) {
	const cleaner = "def clean(old, new):\n    n = len(old) - 1\n    os.remove(old[n])\n"
	const poser = "def get_inputs():\n    return [torch.randn(4, 8)]\n"
	texts := candidatesOf(draftOf("import os\n"+cleaner+poser+"def f(x):\n    return x + 1\n", true))
	if !slices.ContainsFunc(texts, func(text string) bool { return strings.HasSuffix(text, "return x - 1\n") }) {
		t.Error("f is not edited")
	}
	for _, text := range texts {
		if !strings.Contains(text, cleaner+poser) {
			t.Errorf("a candidate is\n%s", text)
		}
	}
}

func TestChecksAreNotDropped(t *testing.T) {
	for _, text := range candidatesOf(draftOf("void f(int n, int m) { TORCH_CHECK(n > 0 && m > 0); n = m; }", false)) {
		if check, _, _ := strings.Cut(text, ";"); strings.Count(check, ",") != 1 || !strings.Contains(check, "TORCH_CHECK(") ||
			!strings.Contains(check, "&&") && !strings.Contains(check, "||") {
			t.Errorf("a candidate is %s", text)
		}
	}
}

func TestTreesGroupAsTheLanguagesDo(t *testing.T) {
	var spell func(n *node) string
	spell = func(n *node) string {
		if n.kind == leaf {
			return strings.Join(strings.Fields(n.tokens.at(0)+" "+n.tokens.at(1)+" "+n.tokens.at(2)), " ")
		}
		parts := []string{n.operator.Text}
		for _, operand := range n.operands {
			parts = append(parts, spell(operand))
		}
		return "<" + strings.Join(parts, " ") + ">"
	}
	for _, c := range []struct {
		text     string
		isPython bool
		want     string
	}{
		{"a -= b - c - d * -e", false, "<-= a <- <- b c> <* d <- e>>>>"},
		{"float* p = (float*)&s[i >> 1]", false, "<= float * p <( <& <[ s <>> i 1>>>>>"},
		{"k<4><<<n / 2, t.x>>>(y)", false, "<( <{ <{ k 4> </ n 2> <x t>> y>"},
		{"v = i<n && j>m ? a : b", false, "<= v <? <&& << i n> <> j m>> <: a b>>>"},
		{"a, b = i < n & m, f(k=n // 2)", true, "<= <, a b> <, << i <& n m>> <( f <= k <// n 2>>>>>"},
	} {
		st := &statement{tokens: lex(c.text, c.isPython), function: &function{isPython: c.isPython}}
		if got := spell(st.tree()); got != c.want {
			t.Errorf("%s gives %s, want %s", c.text, got, c.want)
		}
	}
}
