package coq

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/reading"
	"warpproof/verifier/internal/term"
)

//go:embed prelude/*.v
var preludes embed.FS

func prelude(name string) string {
	text, _ := preludes.ReadFile("prelude/" + name + ".v")
	return string(text)
}

// inComment keeps users' text from ending a comment, or from opening a string or another comment within it.
var inComment = strings.NewReplacer("(*)", "( * )", "(*", "( *", "*)", "* )", `"`, "''")

func plainText(text string) string {
	return inComment.Replace(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text))
}

func comment(text string) string { return "(* " + plainText(text) + " *)" }

// paragraphs returns a comment with lines of a readable length.
func paragraphs(texts ...string) string {
	const width = 110
	var lines []string
	for _, text := range texts {
		line := "  "
		for word := range strings.FieldsSeq(plainText(text)) {
			if len(line)+len(word) > width {
				lines, line = append(lines, line), "  "
			}
			line += " " + word
		}
		lines = append(lines, line, "")
	}
	return "(*" + strings.Join(lines[:len(lines)-1], "\n")[2:] + " *)\n"
}

func subscript(amounts []amount) string {
	if len(amounts) == 0 {
		return ""
	}
	return "[" + strings.Join(lists.Map(amounts, amount.String), ",") + "]"
}

func (s *subject) elementName() string { return s.Tensor + subscript(s.index) }

func (s *subject) describeSizes() []string {
	sizes := strings.Join(lists.Map(slices.Sorted(maps.Keys(s.sizes)), func(name string) string {
		return name + "=" + s.sizes[name].String()
	}), ", ")
	switch {
	case len(s.sizes) == 0:
		return []string{"The theorem is about this one element."}
	case s.stretch == nil:
		return []string{"The theorem is about this one element, at " + sizes + ", and at no other size."}
	}
	at := s.stretch.executedAt()
	executed := lists.Map(slices.Compact(append([]int64{0}, at[:]...)), func(n int64) string { return fmt.Sprint("n=", n) })
	return []string{
		"The theorem is about the formulas of this one element, with " + sizes + ", for every whole n from 0 up. So it holds " +
			"however many rounds the loops take.",
		"The definitions are the formulas that were executed at " + strings.Join(executed, ", ") + ". This file does not show that a " +
			"program takes the same steps at another n. warpproof's verdict for every size does not rest on that.",
	}
}

func (g *graph) header(claims []claim) string {
	texts := slices.Concat([]string{
		fmt.Sprintf("A certificate that %s and %s leave the same value in %s, over the real numbers. warpproof wrote it. "+
			"coqc checks it, with nothing but Coq's standard library.", g.Programs[0], g.Programs[1], g.elementName()),
	}, g.describeSizes(), g.About, []string{
		"To know what is proved, read the definitions of the two programs, the hypotheses, and the theorem at the end. " +
			"Each definition is an operation as it was executed, with its line of the source if that is known. " +
			"Conversions between float formats are left out, since rounding is not modelled. The definitions stand for the programs only " +
			"at inputs for which no operation gives NaN or a new infinity, since a test for those is taken to be false. " +
			"Operations on an infinite constant are carried out, so max(-inf, x) is x. A definition that takes indices i0, i1 and so on " +
			"is an operation that many threads or rounds execute, each on its own elements.",
		"What is still trusted: that the compiler's PTX is the program; that warpproof executes PTX and library operations rightly, " +
			"so that these are the formulas; and its checks of indices and races, by which one order of the threads stands for all.",
	})
	if len(claims) > 1 {
		texts = append(texts, "The element depends on integer inputs, so there is a theorem for each of their values. "+
			"Each assumes only the hypotheses that its proof uses, which the command Check shows. Those of two may contradict each other.")
	}
	return paragraphs(texts...)
}

func (p *prover) file(claims []claim, scripts []string) string {
	var file strings.Builder
	fmt.Fprintf(&file, "%s\n%s\n", p.header(claims), prelude("words"))
	fmt.Fprintln(&file, comment("Laws that the proof uses. The programs follow them, in the section Certificate."))
	file.WriteString(prelude("algebra"))
	for _, name := range []string{"extremes", "loops", "tallies"} {
		if p.preludes[name] {
			file.WriteString("\n" + prelude(name))
		}
	}
	fmt.Fprintf(&file, "\nSection Certificate.\n\n%s%s", p.declarations(), p.formulas())
	if p.hypotheses.Len() > 0 {
		const heading = "The hypotheses: readings of constants, and conditions under which an operation is defined."
		fmt.Fprintf(&file, "\n%s\n%s", comment(heading), &p.hypotheses)
	}
	fmt.Fprintf(&file, "\n%s\n%s", comment("The proof, which only Coq need read."), &p.proof)
	for i, c := range claims {
		name := "equal"
		if c.given != "" {
			name = fmt.Sprintf("equal%d", i+1)
			fmt.Fprintf(&file, "\n%s", comment("Where "+c.given+"."))
		}
		fmt.Fprintf(&file, "\nTheorem %s : %s = %s.\nProof.\n  %s\nQed.\n", name, c.sides[0], c.sides[1], strings.TrimSpace(scripts[i]))
	}
	file.WriteString("\nEnd Certificate.\n")
	return file.String()
}

func (p *prover) declarations() string {
	var text strings.Builder
	fmt.Fprintln(&text, comment("The inputs. A tensor is a function of the row-major index."))
	for _, in := range p.inputs {
		fmt.Fprintf(&text, "Variable %s : %s. %s\n", in.identifier, map[bool]string{true: "R", false: "Z -> R"}[in.isScalar],
			comment(in.name+":"+subscript(p.dims[in.name])))
	}
	if p.stretch != nil {
		fmt.Fprintf(&text, "Variable n : Z.\nHypothesis natural : (0 <= n)%%Z.\nDefinition size := IZR %s. %s\n", p.sizes[p.stretch.name],
			comment(p.stretch.name))
	}
	var functions []string
	for _, n := range p.used {
		switch {
		case n.kind == operation && n.op == term.Call && standardFunctions[n.f] == "":
			lists.AddOnce(&functions, fmt.Sprintf("Variable %s : %sR. %s\n", functionName(n.f), strings.Repeat("R -> ", len(n.args)),
				comment("the theorem holds for any function in the place of "+n.f.String())))
		case n.kind == varying:
			values := strings.Join(lists.Map(n.values[:], reading.Shortest), ", ")
			fmt.Fprintf(&text, "Variable %s : R. %s\n", n.name, comment("in the executions, "+values))
		case n.kind == number && p.isRead[n]:
			fmt.Fprintf(&text, "Variable %s : R. %s\n", n.name,
				comment(reading.Shortest(n.literal.Value)+", which a hypothesis gives a value"))
		case n.kind == number:
			fmt.Fprintf(&text, "Definition %s := %s. %s\n", n.name, n.body(), comment(reading.Shortest(n.literal.Value)))
		}
	}
	return text.String() + strings.Join(functions, "")
}

func (p *prover) formulas() string {
	var text strings.Builder
	side, line := -1, Line{}
	for _, n := range p.used {
		if n.kind == number || n.kind == varying {
			continue
		} else if n.side != side {
			side, line = n.side, Line{}
			fmt.Fprintf(&text, "\n%s\n", comment("What "+p.Programs[side]+" computes."))
		}
		if n.line.Number != 0 && n.line != line {
			fmt.Fprintln(&text, comment(fmt.Sprintf("line %d: %s", n.line.Number, strings.TrimSpace(n.line.Text))))
		} else if n.line.Number == 0 && line.Number != 0 {
			fmt.Fprintln(&text, comment("line not known"))
		}
		line = n.line
		fmt.Fprintf(&text, "Definition %s%s := %s.\n", n.name, n.params.binders(), n.body())
	}
	return text.String()
}
