package linear

import (
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A literal is an atom that is 1 where a condition holds and 0 elsewhere, or the reverse.
type literal struct {
	*Atom
	isNegated bool
}

func (l literal) not() literal { return literal{l.Atom, !l.isNegated} }

func (l literal) form() Form {
	switch {
	case l.low == l.high:
		return Constant(l.low ^ int64(term.Truth(l.isNegated)))
	case l.isNegated:
		return Constant(1).Minus(l.Form())
	}
	return l.Form()
}

// An equation says that an atom has a value, however a program spells that.
type equation struct {
	selector *Atom
	value    int64
}

// Count returns the form that is 1 where a condition holds, and 0 elsewhere.
func (r *Reader) Count(cond term.Term) Form { return r.literalOf(cond).form() }

func (r *Reader) literalOf(cond term.Term) literal {
	if bits, ok := r.terms.Concrete(cond); ok {
		return literal{r.always, bits == 0}
	} else if !r.isTracked(cond) {
		return literal{Atom: r.NewAtom(0, 1, nil)}
	}
	return memo.Get(r.literals, cond, func() literal {
		v := r.terms.View(cond)
		if opposite, ok := r.terms.Negated(cond); ok {
			return r.literalOf(opposite).not()
		} else if v.Op == term.And {
			return r.conjunction(cond, r.literalOf(v.Args[0]), r.literalOf(v.Args[1]))
		} else if v.Op == term.Or {
			return r.conjunction(r.terms.Not(cond), r.literalOf(v.Args[0]).not(), r.literalOf(v.Args[1]).not()).not()
		} else if isComparison(&v) && !r.isDrawn(cond) {
			if l, ok := r.comparison(cond, &v); ok {
				return l
			}
		}
		return literal{Atom: memo.Get(r.atoms, atomKey{r.identify(cond), false}, func() *Atom { return r.indicator(cond) })}
	})
}

func (r *Reader) indicator(cond term.Term) *Atom {
	a := r.NewAtom(0, 1, nil)
	if !r.isDrawn(cond) {
		a.spell = func(t term.Type) term.Term { return r.terms.Select(t, cond, 1, 0) }
	}
	return a
}

func (r *Reader) conjunction(cond term.Term, p, q literal) literal {
	if p.id > q.id {
		p, q = q, p
	}
	switch {
	case p == q, p == literal{Atom: r.always}:
		return q
	case p.Atom == r.always:
		return p
	}
	return literal{Atom: memo.Get(r.conjunctions, [2]literal{p, q}, func() *Atom {
		a := r.indicator(cond)
		a.vanishWith(p)
		a.vanishWith(q)
		return a
	})}
}

// vanishWith notes that an atom is zero unless a literal holds.
func (a *Atom) vanishWith(l literal) {
	if !l.isNegated && l.selection != nil {
		a.selection = l.selection
	}
}

// comparison returns the literal of one that ranges settle, or that is an equation.
func (r *Reader) comparison(cond term.Term, v *term.View) (literal, bool) {
	gap := r.gapOf(v, nil)
	if holds, known := r.compare(v.Op, gap, Facts{}); known {
		return literal{r.always, !holds}, true
	} else if v.Op != term.Equal || gap.Len() != 1 {
		return literal{}, false
	}
	only := gap.addends[0]
	if gap.constant%only.times != 0 {
		return literal{r.always, true}, true
	}
	e := equation{only.Atom, -gap.constant / only.times}
	return literal{Atom: memo.Get(r.equations, e, func() *Atom {
		a := r.indicator(cond)
		a.selection = &selection{equation: e, indicator: a}
		return a
	})}, true
}

// gapOf returns the second argument of a comparison less the first.
func (r *Reader) gapOf(v *term.View, f *Facts) Form {
	isSigned := v.Op != term.LessU
	return r.value(v.Args[1], v.From, isSigned, f).Minus(r.value(v.Args[0], v.From, isSigned, f))
}

func (r *Reader) compare(op term.Op, gap Form, f Facts) (holds, known bool) {
	low, high := r.Range(gap, f)
	if op == term.Equal {
		return low == 0 && high == 0, low > 0 || high < 0 || low == high
	}
	return low > 0, low > 0 || high <= 0
}

// Implies reports whether a condition surely holds where another does.
func (r *Reader) Implies(guard, cond term.Term) bool {
	f := r.Assume(Facts{}, guard)
	holds, known := r.decide(cond, &f)
	return f.AreImpossible || holds && known
}

// Refutes reports whether a condition never holds.
func (r *Reader) Refutes(cond term.Term) bool {
	const mostSplits = 256
	return r.refutes(cond, Facts{}, new(mostSplits))
}

func (r *Reader) refutes(cond term.Term, f Facts, splits *int) bool {
	r.assume(&f, claim{cond, true})
	r.relateDrawn(&f)
	if !f.AreImpossible { // what came late in a conjunction may rule out what came early
		r.assume(&f, claim{cond, true})
	}
	*splits--
	if f.AreImpossible || *splits < 0 || !r.isTracked(cond) {
		return f.AreImpossible
	}
	switch v := r.terms.View(cond); v.Op {
	case term.And:
		return r.refutes(v.Args[1], f, splits) || r.refutes(v.Args[0], f, splits)
	case term.Or:
		return r.refutes(v.Args[1], f, splits) && r.refutes(v.Args[0], f, splits)
	case term.Select:
		return r.refutes(v.Args[1], r.Assume(f, v.Args[0]), splits) && r.refutes(v.Args[2], r.Assume(f, r.terms.Not(v.Args[0])), splits)
	}
	return false
}

// decide looks at the parts of a condition, whatever the facts say of the whole.
func (r *Reader) decide(cond term.Term, f *Facts) (holds, known bool) {
	r.spend(1)
	v := r.terms.View(cond)
	if opposite, ok := r.terms.Negated(cond); ok {
		holds, known = r.settle(opposite, f)
		return !holds, known
	}
	switch {
	case !r.isTracked(cond):
	case v.Op == term.And || v.Op == term.Or:
		decisive := v.Op == term.Or
		q, knowsQ := r.settle(v.Args[1], f)
		if knowsQ && q == decisive {
			return decisive, true
		}
		p, knowsP := r.settle(v.Args[0], f)
		return p, knowsP && (p == decisive || knowsQ)
	case r.deniesVote(cond, f):
		return false, true
	case isComparison(&v):
		return r.compare(v.Op, r.gapOf(&v, f), *f)
	}
	return false, false
}

// settle returns the value of a condition, if the facts show it.
func (r *Reader) settle(cond term.Term, f *Facts) (holds, known bool) {
	holds, known = r.recall(cond, f)
	if known {
		return holds, true
	}
	return r.decide(cond, f)
}

// recall is the part of settle that takes no arithmetic.
func (r *Reader) recall(cond term.Term, f *Facts) (holds, known bool) {
	l := r.literalOf(cond)
	if low, high := f.rangeOf(l.Atom); low == high {
		return (low != 0) != l.isNegated, true
	} else if s := l.selection; s != nil {
		low, high = f.rangeOf(s.selector)
		return l.isNegated, s.value < low || high < s.value
	}
	return false, false
}

// deniesVote reports whether a condition is that a ballot is empty, which the facts show it is not.
func (r *Reader) deniesVote(cond term.Term, f *Facts) bool {
	v := r.terms.View(cond)
	return v.Op == term.Equal && v.Args[1] == 0 && r.hasBitSet(v.Args[0], f)
}

// hasBitSet reports whether x is a ballot in which some lane is known to have voted.
func (r *Reader) hasBitSet(x term.Term, f *Facts) bool {
	r.spend(1)
	switch v := r.terms.View(x); v.Op {
	case term.Reverse:
		return r.hasBitSet(v.Args[0], f)
	case term.Or:
		return r.hasBitSet(v.Args[1], f) || r.hasBitSet(v.Args[0], f)
	case term.Select:
		holds, known := r.recall(v.Args[0], f)
		return known && r.hasBitSet(v.Args[2-term.Truth(holds)], f)
	}
	bits, ok := r.terms.Concrete(x)
	return ok && bits != 0
}
