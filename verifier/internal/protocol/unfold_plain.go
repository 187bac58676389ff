package protocol

import "warpproof/internal/poly"

// The walk merges a loop that was skipped with one that ran, and so gives the index after it as `n % 4 == 0 ? 0 : n % 4`
// or worse. Every later query is quicker without such choices.

// plain returns an integer that always equals a choice, with fewer choices if Z3 shows that they change nothing.
func (u *unfolder) plain(a *poly.Atom) *poly.Int {
	if a.Kind != poly.Choice || a.Value.Has(poly.Run) || a.Args[0].IsConst() && a.Args[1].IsConst() {
		return nil
	}
	test := u.plainly.Cond(a.Test)
	yes, no := u.solver.given(test, u.plainly.Int(a.Args[0])), u.solver.given(test.Not(), u.plainly.Int(a.Args[1]))
	differ := yes.EQ(no).Not()
	switch {
	case !no.IsConst() && u.solver.refutesLinearly(test.And(differ)):
		return no
	case !yes.IsConst() && u.solver.refutesLinearly(test.Not().And(differ)):
		return yes
	}
	return test.Pick(yes, no)
}

// given returns x without the minima and maxima that a condition decides.
func (s *solver) given(holds *poly.Cond, x *poly.Int) *poly.Int {
	return poly.Replacing(func(a *poly.Atom) *poly.Int {
		if a.Kind == poly.Minimum || a.Kind == poly.Maximum {
			for _, arg := range a.Args {
				if s.refutesLinearly(holds.And(a.Value.EQ(arg).Not())) {
					return arg
				}
			}
		}
		return a.Value
	}).Int(x)
}

// unwrapped returns a comparison of what may be a negative number read as unsigned, by its sign. It is nil for any other.
func unwrapped(side *poly.Int, isEqual bool) *poly.Cond {
	const widest = 16 // of a remainder that a program takes itself
	for _, t := range side.Terms {
		if len(t.Factors) != 1 || t.Factors[0].Kind != poly.Remainder {
			continue
		}
		p, x, modulus := side.Pool(), t.Factors[0].Args[0], t.Factors[0].Args[1]
		if modulus.IsConst() && x.Low.Cmp(p.Power(modulus.Low.BitLen()-2).Low) > 0 { // its constant was made positive
			x = x.Sub(modulus)
		}
		if modulus.IsConst() && modulus.Low.BitLen() > widest && x.Within(modulus.Times(-1), modulus.Plus(-1)) == p.True {
			weight, rest := side.Split(t.Factors[0])
			return x.GE(p.Zero).Choose(rest.Add(weight.Mul(x)).Test(isEqual), rest.Add(weight.Mul(x.Add(modulus))).Test(isEqual))
		}
	}
	return nil
}
