package summary

import (
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// bitsOf is what all the values of a term have in common.
type bitsOf struct{ known, bits uint64 }

func exactly(bits uint64) bitsOf { return bitsOf{^uint64(0), bits} }

func (a bitsOf) or(b bitsOf) bitsOf {
	known := a.known & b.known &^ (a.bits ^ b.bits)
	return bitsOf{known, a.bits & known}
}

// A valuation finds the bits of terms that are the same throughout a box.
type valuation struct {
	*splitter
	box   box
	known map[term.Term]bitsOf
	open  *doubt // the first part of one slot that is not
}

func (v *valuation) of(t term.Term) bitsOf {
	return memo.Get(v.known, t, func() (result bitsOf) {
		slots := v.slotsIn(t)
		switch len(slots) {
		case 0:
			return v.at(t, 0)
		case 1:
			i := v.slotOf(slots[0])
			at := v.tabulate(t)
			first, varies := at(v.box[i][0].value), false
			result = first
			for _, st := range v.box[i][1:] {
				next := at(st.value)
				result, varies = result.or(next), varies || next != first
			}
			if varies && v.open == nil {
				v.open = &doubt{slot: i, term: t}
			}
			return result
		}
		view := v.View(t)
		return combine(&view, v.of(view.Args[0]), v.of(view.Args[1]), v.of(view.Args[2]))
	})
}

// tabulate is at for one term. Blocks mostly have the same terms and know the same of their earlier reads, so they share a table.
func (s *splitter) tabulate(t term.Term) func(value term.Term) bitsOf {
	name := joint.Digest{}.With(uint64(t))
	s.Walk(func(part term.Term, _ *term.View) bool {
		slots := s.slotsIn(part)
		if len(slots) == 0 {
			earlier := s.at(part, 0)
			name = name.With(uint64(part), earlier.known, earlier.bits)
		}
		return len(slots) > 0
	}, t)
	table := memo.Get(s.symbols.tables, name, func() map[term.Term]bitsOf { return map[term.Term]bitsOf{} })
	return func(value term.Term) bitsOf { return memo.Get(table, value, func() bitsOf { return s.at(t, value) }) }
}

// at returns the bits of a term that has the symbol of at most one slot, for a value of that.
func (s *splitter) at(t, value term.Term) bitsOf {
	if bits, ok := s.Constant(t); ok {
		return exactly(bits)
	} else if result, ok := s.earlier[t]; ok {
		return result
	}
	symbols := s.anatomyOf(t)
	if len(symbols) > 1 {
		view := s.View(t)
		return combine(&view, s.at(view.Args[0], value), s.at(view.Args[1], value), s.at(view.Args[2], value))
	} else if s.slotOf(symbols[0]) >= 0 {
		return exactly(s.evaluate(t, func(term.Term) term.Term { return value }))
	}
	var result bitsOf
	for i, earlier := range s.valuesOf(symbols[0]) {
		one := exactly(s.evaluate(t, func(term.Term) term.Term { return earlier }))
		if i == 0 {
			result = one
		}
		result = result.or(one)
	}
	s.earlier[t] = result
	return result
}

// combine knows enough to see that one lane can decide a vote.
func combine(v *term.View, a, b, c bitsOf) bitsOf {
	if a.known&b.known&c.known == ^uint64(0) {
		bits, _ := term.Fold(v.Operation, a.bits, b.bits, c.bits)
		return exactly(bits)
	}
	var result bitsOf
	switch v.Op {
	case term.And:
		result = bitsOf{a.known&b.known | a.known&^a.bits | b.known&^b.bits, a.bits & b.bits}
	case term.Or:
		result = bitsOf{a.known&b.known | a.bits | b.bits, a.bits | b.bits}
	case term.Xor:
		result = bitsOf{a.known & b.known, a.bits ^ b.bits}
	case term.Extract:
		result = bitsOf{a.known >> v.Aux, a.bits >> v.Aux}
	case term.Equal:
		result.known = uint64(term.Truth((a.bits^b.bits)&a.known&b.known != 0))
	case term.LessS, term.LessU:
		sign := uint64(term.Truth(v.Op == term.LessS)) << (v.From.Width() - 1)
		least := func(x bitsOf) uint64 { return (x.bits ^ sign) & x.known & v.From.Mask() }
		most := func(x bitsOf) uint64 { return (x.bits ^ sign | ^x.known) & v.From.Mask() }
		if most(a) < least(b) || least(a) >= most(b) {
			result = exactly(uint64(term.Truth(most(a) < least(b))))
		}
	case term.Select:
		result = b.or(c)
		if a.known&1 != 0 {
			result = [...]bitsOf{c, b}[a.bits&1]
		}
	}
	mask := v.Type.Mask()
	return bitsOf{result.known | ^mask, result.bits & result.known & mask}
}
