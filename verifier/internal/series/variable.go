package series

import (
	"fmt"
	"math"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// reachOf bounds x on ordinary inputs, if it is a float.
func (s *Terms) reachOf(x term.Term, t term.Type) term.Interval {
	if !t.IsFloat() {
		return term.Interval{}
	}
	return s.Ordinary(x, t)
}

// variable returns, for a name, a term of fresh inputs that can have every value which some flags allow.
func (s *Terms) variable(name any, t term.Type, flags term.Flags, bounds term.Interval) term.Term {
	type named struct{ name any }
	x := memo.Get(s.symbols, any(named{name}), func() term.Term {
		if !t.IsFloat() {
			return s.fresh(t, 0, false)
		}
		reach := max(-bounds.Low, bounds.High)
		switch {
		case flags&term.Irregular != 0: // a quotient can be infinite or NaN
			return s.Binary(term.Div, term.F64, s.fresh(term.F64, reach, true), s.fresh(term.F64, reach, true))
		case flags&(term.MayBeNegative|term.MayBeZero) == 0:
			return s.Apply(term.Exp.Of(term.F64), s.fresh(term.F64, max(math.Log(bounds.High), -math.Log(bounds.Low)), true), 0, 0)
		}
		return s.fresh(term.F64, reach, flags&term.MayBeNegative != 0)
	})
	if t.IsFloat() && t != term.F64 {
		return s.Apply(term.Convert.Between(term.F64, t), x, 0, 0)
	}
	return x
}

// standIn begins the names of the tensors of fresh elements, as no input's can.
const standIn = "Σ"

// fresh returns an element that no term has yet.
func (s *Terms) fresh(t term.Type, reach float64, isSigned bool) term.Term {
	// Those whose reaches are alike share a tensor, since an arena has room for only so many.
	const coarseness = 4
	exponent := 1024
	if reach < math.MaxFloat64 {
		_, exponent = math.Frexp(max(reach, 1))
		exponent = (exponent/coarseness + 1) * coarseness
	}
	source := term.Source{Name: fmt.Sprint(standIn, t, exponent, isSigned), Type: t, Len: 1 << pageBits}.Unbounded()
	source.Reach = min(math.Ldexp(1, exponent), math.MaxFloat64)
	if !isSigned {
		source.Low = 0
	}
	s.variables++
	return s.Element(s.Tensor(&source), affine.Linear{At: s.variables})
}
