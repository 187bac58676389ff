package poly

import "math/big"

const leastReciprocalBits = 16

// byReciprocal returns x / d as a plain quotient if it is a compiler's division by a constant, and else nil. That
// multiplies by a little more than 2^n over the constant, and shifts by n (Granlund and Montgomery, 1994).
func (x *Int) byReciprocal(d *big.Int) *Int {
	p := x.pool
	if d.BitLen() != int(d.TrailingZeroBits())+1 {
		return nil
	}
	// The high half of the product comes first, and a signed one may have the dividend added to it.
	for _, t := range x.Terms {
		if len(t.Factors) != 1 || t.Coefficient.Cmp(one) != 0 {
			continue
		}
		if a := t.Factors[0]; a.Kind == Quotient && a.Args[1].IsConst() && a.Args[1].Low.BitLen() > leastReciprocalBits {
			x, d = x.Sub(a.Value).Mul(a.Args[1]).Add(a.Args[0]), new(big.Int).Mul(d, a.Args[1].Low)
			break
		}
	}
	if d.BitLen() <= leastReciprocalBits || x.IsConst() {
		return nil
	}
	factor := new(big.Int).GCD(nil, nil, x.Content(), x.Constant())
	if factor.BitLen() < leastReciprocalBits/2 {
		return nil
	}
	dividend := x.shrink(factor)
	divisor, rest := new(big.Int).DivMod(d, factor, new(big.Int))
	excess := new(big.Int).Sub(factor, rest) // of factor * (divisor + 1) over d
	largest := greatest(dividend.High, new(big.Int).Neg(dividend.Low))
	if rest.Sign() == 0 || excess.Mul(excess, largest).Cmp(d) >= 0 {
		return nil
	}
	return dividend.Sub(dividend.LT(p.Zero).Indicator()).Div(p.Big(divisor).Plus(1))
}
