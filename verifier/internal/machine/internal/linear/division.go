package linear

import (
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A count is padded to a multiple of d as (n + d - 1) / d * d. A multiple of a quotient is read as the
// dividend less a remainder, so that the padded count is seen to be at least n and below n + d.

// A division rounds down. Its term is factor*quotient + remainders*remainder.
type division struct {
	dividend           term.Term
	typ                term.Type
	isSigned           bool
	divisor            int64
	factor, remainders int64
}

// divisionOf returns what x is, if it is a division by a constant.
func (r *Reader) divisionOf(x term.Term) (d division, ok bool) {
	const largest = 1 << 32
	v := r.terms.View(x)
	constant, isConstant := r.terms.Concrete(v.Args[1])
	d = division{dividend: v.Args[0], typ: v.From, divisor: v.From.Signed(constant), factor: 1}
	switch mask := d.divisor; {
	case !isConstant || v.From.IsFloat():
		return d, false
	case v.Op == term.Extract:
		d.divisor = 1 << v.Aux
	case v.Op == term.ShrU || v.Op == term.ShrS:
		d.divisor, d.isSigned = 1<<constant, v.Op == term.ShrS
	case v.Op == term.And && mask < 0 && -mask&(-mask-1) == 0:
		d.divisor, d.factor, d.isSigned = -mask, -mask, true
	case v.Op == term.And && mask > 0 && mask&(mask+1) == 0:
		d.divisor, d.factor, d.remainders, d.isSigned = mask+1, 0, 1, true
	case v.Op == term.And && mask > 0 && (mask|(mask-1)+1)&(mask|(mask-1)) == 0: // the optimiser drops high bits that it knows
		low, high := r.Range(r.value(d.dividend, d.typ, true, nil), Facts{})
		d.divisor, d.factor, d.isSigned = mask&-mask, mask&-mask, true
		if low < 0 || high > mask|(mask-1) {
			return d, false
		}
	case v.Op == term.DivU || v.Op == term.RemU || v.Op == term.DivS || v.Op == term.RemS:
		d.isSigned = v.Op == term.DivS || v.Op == term.RemS
		if v.Op == term.RemU || v.Op == term.RemS {
			d.factor, d.remainders = 0, 1
		}
		if !r.Shows(r.value(d.dividend, d.typ, d.isSigned, nil), Facts{}) {
			return d, false
		}
	default:
		return d, false
	}
	return d, 0 < d.divisor && d.divisor <= largest
}

// addDivision is addParts for a quotient or a remainder.
func (r *Reader) addDivision(s *tally, times int64, x term.Term, f *Facts) bool {
	d, ok := r.divisionOf(x)
	if !ok {
		return false
	}
	dividend := r.value(d.dividend, d.typ, d.isSigned, nil)
	if dividend.Len() == 1 && f != nil { // facts may bound a lane or an index, and a long sum is not worth reading again
		narrower := r.value(d.dividend, d.typ, d.isSigned, f)
		if r.Shows(narrower, *f) && r.Shows(Constant(d.divisor-1).Minus(narrower), *f) {
			s.add(times*d.remainders, narrower)
			return true
		}
	}
	low, high := r.Range(dividend, Facts{})
	quotients, remainders := times*d.factor, times*d.remainders
	switch least := floorDiv(low, d.divisor); {
	case low == -Far || high == Far:
		return false
	case least == floorDiv(high, d.divisor):
		s.constant += least * (quotients - remainders*d.divisor)
		s.add(remainders, dividend)
	case quotients%d.divisor == 0:
		s.add(quotients/d.divisor, dividend)
		s.add(remainders-quotients/d.divisor, r.remainderOf(d, low < 0).Form())
	default:
		return false
	}
	return true
}

func (r *Reader) remainderOf(d division, mayBeNegative bool) *Atom {
	return memo.Get(r.remainders, remainderKey{atomKey{r.identify(d.dividend), d.isSigned}, d.divisor}, func() *Atom {
		a := r.NewAtom(0, d.divisor-1, nil)
		if !mayBeNegative && uint64(d.divisor) <= d.typ.Mask() {
			a.spell = func(t term.Type) term.Term {
				return r.resize(r.terms.Binary(term.RemU, d.typ, d.dividend, term.Term(d.divisor)), d.typ, t, false)
			}
		}
		return a
	})
}
