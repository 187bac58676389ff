package linear

import (
	"slices"

	"warpproof/verifier/internal/term"
)

// A Choice is an atom that a symbol is congruent to, where a condition holds.
type Choice struct {
	When term.Term
	Atom *Atom
}

type chosenAtom struct {
	symbol term.Term
	atom   *Atom
}

// A Case is the signed value of a term where a condition holds.
type Case struct {
	When  term.Term
	Facts Facts
	Value Form
}

// Cases splits a 64-bit term by the selections that lead to its symbols, and by their choices. It leaves out the
// cases that a guard evidently rules out.
func (r *Reader) Cases(x, guard term.Term, visit func(Case)) {
	r.split(x, guard, r.Assume(Facts{}, guard), visit)
}

func (r *Reader) split(x, when term.Term, f Facts, visit func(Case)) {
	if f.AreImpossible {
		return
	}
	r.open = 0
	value := r.value(x, term.B64, true, &f)
	switch open := r.open; {
	case open == 0:
		if len(f.drawn) > 0 {
			r.relateDrawn(&f)
			value = r.value(x, term.B64, true, &f)
		}
		if !f.AreImpossible {
			visit(Case{when, f, f.substitute(value)})
		}
	case r.terms.Op(open) == term.Symbol:
		for _, c := range r.Choices(open) {
			narrower := r.Assume(f, c.When)
			narrower.chosen = append(slices.Clip(f.chosen), chosenAtom{open, c.Atom})
			r.split(x, r.terms.And(when, c.When), narrower, visit)
		}
	default:
		for _, cond := range [...]term.Term{open, r.terms.Not(open)} {
			r.split(x, r.terms.And(when, cond), r.Assume(f, cond), visit)
		}
	}
}

func (r *Reader) relateDrawn(f *Facts) {
	for i := 0; i < len(f.drawn) && !f.AreImpossible; i++ {
		r.relate(f, f.drawn[i])
	}
}

// atomOfSymbol returns nil, and leaves the symbol open, if it has yet to be chosen.
func (r *Reader) atomOfSymbol(x term.Term, f *Facts) *Atom {
	if r.Choices == nil || f == nil {
		return nil
	}
	for _, c := range f.chosen {
		if c.symbol == x {
			return c.atom
		}
	}
	if choices := r.Choices(x); len(choices) == 1 && choices[0].When == term.True {
		return choices[0].Atom
	} else if len(choices) > 0 {
		r.leaveOpen(x)
	}
	return nil
}

// leaveOpen notes a symbol or a condition that Cases must split by.
func (r *Reader) leaveOpen(x term.Term) {
	if r.open == 0 {
		r.open = x
	}
}
