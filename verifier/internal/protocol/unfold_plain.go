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
	yes, no := u.given(test, u.plainly.Int(a.Args[0])), u.given(test.Not(), u.plainly.Int(a.Args[1]))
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
func (u *unfolder) given(holds *poly.Cond, x *poly.Int) *poly.Int {
	return poly.Replacing(func(a *poly.Atom) *poly.Int {
		if a.Kind == poly.Minimum || a.Kind == poly.Maximum {
			for _, arg := range a.Args {
				if u.solver.refutesLinearly(holds.And(a.Value.EQ(arg).Not())) {
					return arg
				}
			}
		}
		return a.Value
	}).Int(x)
}
