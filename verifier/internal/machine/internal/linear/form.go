// Package linear reads integer terms as sums of bounded parts, and compares those. It settles what counting
// settles, such as that one prefix sum is below the next, at sizes that are far beyond a solver.
//
// Its forms are true integers. A term that may wrap, or that it cannot take apart, is one part. When a question
// takes too long it panics with a term.Limit.
package linear

import (
	"cmp"
	"math"
	"slices"

	"warpproof/verifier/internal/term"
)

// Far is the end of a range that says nothing.
const Far = 1 << 61

const tooLarge term.Limit = "the sums that its indices are made of are too large"

// An Atom is an integer that is not taken apart.
type Atom struct {
	Owner any // of one from NewAtom

	id        int
	low, high int64
	selection *selection // without which it is zero, or nil
	subtotal  subtotal
	spell     func(t term.Type) term.Term // nil if no term has its value
}

// A selection says that an atom has a value.
type selection struct {
	equation
	indicator *Atom // which is 1 just where it holds
	subtotal  subtotal
}

// A subtotal is zero except while plainRange runs.
type subtotal struct{ low, high int64 }

type addend struct {
	*Atom
	times int64
}

// A Form is a constant plus multiples of atoms. It never changes.
type Form struct {
	constant int64
	addends  []addend // by id
}

func Constant(n int64) Form { return Form{constant: n} }

func (a *Atom) Form() Form { return Form{addends: []addend{{a, 1}}} }

// Len returns the number of its atoms.
func (f Form) Len() int { return len(f.addends) }

func (f Form) IsZero() bool { return f.constant == 0 && len(f.addends) == 0 }

// Atoms yields each with its coefficient.
func (f Form) Atoms(yield func(*Atom, int64) bool) {
	for _, a := range f.addends {
		if !yield(a.Atom, a.times) {
			return
		}
	}
}

func (f Form) Has(atom *Atom) bool {
	return slices.ContainsFunc(f.addends, func(a addend) bool { return a.Atom == atom })
}

// IsMultipleOf reports whether its constant and all its coefficients are.
func (f Form) IsMultipleOf(n int64) bool {
	return f.constant%n == 0 && !slices.ContainsFunc(f.addends, func(a addend) bool { return a.times%n != 0 })
}

// Plus returns f + times*g.
func (f Form) Plus(times int64, g Form) Form {
	sum, rest := make([]addend, 0, len(f.addends)+len(g.addends)), f.addends
	for _, a := range g.addends {
		for len(rest) > 0 && rest[0].id < a.id {
			sum, rest = append(sum, rest[0]), rest[1:]
		}
		var own int64
		if len(rest) > 0 && rest[0].Atom == a.Atom {
			own, rest = rest[0].times, rest[1:]
		}
		a.times = mulAdd(times, a.times, own)
		if a.times != 0 {
			sum = append(sum, a)
		}
	}
	return Form{mulAdd(times, g.constant, f.constant), append(sum, rest...)}
}

func (f Form) Minus(g Form) Form { return f.Plus(-1, g) }

func (f Form) Offset(n int64) Form { return Form{mulAdd(1, n, f.constant), f.addends} }

func (f Form) Times(n int64) Form { return Form{}.Plus(n, f) }

func mulAdd(x, y, z int64) int64 {
	if math.Abs(float64(x)*float64(y))+math.Abs(float64(z)) >= 2*Far {
		panic(tooLarge)
	}
	return x*y + z
}

// Sum adds up any number of forms at the cost of one sort.
func Sum(forms []Form) Form {
	var all tally
	var magnitude float64
	for _, f := range forms {
		all.add(1, f)
		magnitude += math.Abs(float64(f.constant))
		for _, a := range f.addends {
			magnitude += math.Abs(float64(a.times))
		}
	}
	if magnitude >= Far {
		panic(tooLarge)
	}
	return all.form(term.B64)
}

// A tally is a form under construction, whose arithmetic wraps.
type tally Form

func (s *tally) add(times int64, f Form) {
	s.constant += times * f.constant
	for _, a := range f.addends {
		s.addends = append(s.addends, addend{a.Atom, times * a.times})
	}
}

// form returns the one with the least coefficients that is congruent to s in a type.
func (s *tally) form(t term.Type) Form {
	slices.SortFunc(s.addends, func(a, b addend) int { return cmp.Compare(a.id, b.id) })
	merged := s.addends[:0]
	for _, a := range s.addends {
		if last := len(merged) - 1; last >= 0 && merged[last].Atom == a.Atom {
			a.times, merged = a.times+merged[last].times, merged[:last]
		}
		a.times = t.Signed(uint64(a.times))
		if a.times != 0 {
			merged = append(merged, a)
		}
	}
	return Form{t.Signed(uint64(s.constant)), merged}
}

// spell returns a term of a type that is congruent to f, if each atom has one.
func (r *Reader) spell(f Form, t term.Type) (term.Term, bool) {
	var sum term.Term
	for _, a := range f.addends {
		if a.spell == nil {
			return 0, false
		}
		sum = r.terms.Binary(term.Add, t, sum, r.terms.Binary(term.Mul, t, a.spell(t), r.terms.Whole(t, a.times)))
	}
	return r.terms.Binary(term.Add, t, sum, r.terms.Whole(t, f.constant)), true
}

// Term returns f in 64 bits, or an arbitrary value if it has no term.
func (r *Reader) Term(f Form) term.Term {
	if low, high := r.Range(f, Facts{}); -Far < low && high < Far {
		if x, ok := r.spell(f, term.B64); ok {
			return x
		}
	}
	return term.Arbitrary(0)
}

// MayBeNegative returns a condition that holds at least where f is.
func (r *Reader) MayBeNegative(f Form) term.Term {
	low, high := r.Range(f, Facts{})
	t := term.B64
	switch {
	case low >= 0:
		return term.False
	case high < 0 || low == -Far || high == Far:
		return term.True
	case math.MinInt32 <= low && high <= math.MaxInt32:
		t = term.B32 // which a solver prefers
	}
	if x, ok := r.spell(f, t); ok {
		return r.terms.Compare(term.LessS, t, x, 0)
	}
	return term.True
}
