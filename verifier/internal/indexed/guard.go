package indexed

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// Guard is Choose, spelt in one way however a compiler has ordered and scaled the tests, so that all threads have one shape.
func (b *Builder) Guard(side *poly.Int, isEqual bool, yes, no *Expr) *Expr {
	// A size that is a multiple of 16 lets some copies of a test be divided through, so all are.
	hasUnit := slices.ContainsFunc(side.Terms, func(t poly.Term) bool { return len(t.Factors) == 1 && t.Factors[0].Unit > 1 })
	if hasUnit && !isEqual {
		side = side.Div(b.Big(side.Content()))
	}
	e := b.Choose(side, isEqual, yes, no)
	if e == yes || e == no {
		return e
	}
	for outer, inner := range e.args {
		otherwise := e.args[1-outer]
		if at := slices.Index(inner.args, otherwise); inner.kind == choice && at >= 0 && compareTests(inner.ints[0], side) < 0 {
			arms := []*Expr{otherwise, otherwise}
			arms[outer] = inner.args[1-at]
			return b.onSide(inner, 1-at, b.Guard(side, isEqual, arms[0], arms[1]), otherwise)
		}
	}
	return e
}

// compareTests orders them by their variables alone.
func compareTests(x, y *poly.Int) int {
	variable := func(x *poly.Int) []poly.Term { return x.Terms[:len(x.Terms)-term.Truth(x.Constant().Sign() != 0)] }
	return slices.CompareFunc(variable(x), variable(y), func(t, u poly.Term) int {
		return slices.CompareFunc(t.Factors, u.Factors, func(f, g *poly.Atom) int { return f.Value.ID() - g.Value.ID() })
	})
}
