package coq

import (
	"math/big"
	"slices"

	"warpproof/internal/lists"
)

// Facts are what a case knows of the signs of some polys. Each monomial counts as a variable of its own, as it does for the tactic lra.
type facts struct {
	positive []poly
	zeros    []zero
}

// A zero is a node that is 0, with its form, and the product that is taken out of every other form by that.
type zero struct {
	node  *node
	form  poly
	pivot product
}

// pivotOf prefers an atom by itself that is in no other product, since all that is made of it then loses it too. Otherwise it takes
// a product of the most atoms.
func pivotOf(x poly) product {
	products := x.ordered()
	isAlone := func(own product) bool {
		a := product{one(), own.monomial}.poly().lone()
		return a != nil && x.minus(own.poly()).lacks(a)
	}
	if own, ok := lists.Find(products, isAlone); ok {
		return own
	}
	return slices.MaxFunc(products, func(a, b product) int { return len(a.monomial) - len(b.monomial) })
}

// multipleIn returns how many times the form of a zero must be taken from a poly to clear its pivot, or nil for none.
func (z zero) multipleIn(x poly) *big.Rat {
	if own, ok := x[z.pivot.key()]; ok {
		return new(big.Rat).Quo(own.coefficient, z.pivot.coefficient)
	}
	return nil
}

func (f facts) reduced(x poly) poly {
	for _, z := range f.zeros {
		if multiple := z.multipleIn(x); multiple != nil {
			x = x.minus(z.form.scaled(multiple))
		}
	}
	return x
}

// signOf reports false if a poly may have either sign. It may then be 0 too, since what the facts allow is convex.
func (f facts) signOf(x poly) (sign int, isKnown bool) {
	x, known := f.reduced(x), lists.Map(f.positive, f.reduced)
	mayRise, mayFall := canAllBePositive(append(slices.Clip(known), x)), canAllBePositive(append(slices.Clip(known), poly{}.minus(x)))
	switch {
	case mayRise && !mayFall:
		return 1, true
	case mayFall && !mayRise:
		return -1, true
	}
	return 0, !mayRise
}

// canAllBePositive is Fourier-Motzkin elimination.
func canAllBePositive(all []poly) bool {
	var open []poly
	for _, x := range all {
		if value, isNumber := x.number(); !isNumber {
			open = append(open, x)
		} else if value.Sign() <= 0 {
			return false
		}
	}
	if len(open) == 0 {
		return true
	}
	variable := pivotOf(open[0]).key()
	var rising, falling, rest []poly
	for _, x := range open {
		switch own, ok := x[variable]; {
		case !ok:
			rest = append(rest, x)
		case own.coefficient.Sign() > 0:
			rising = append(rising, x.scaled(new(big.Rat).Inv(own.coefficient)))
		default:
			falling = append(falling, x.scaled(new(big.Rat).Neg(new(big.Rat).Inv(own.coefficient))))
		}
	}
	for _, x := range rising {
		rest = append(rest, lists.Map(falling, x.plus)...)
	}
	return canAllBePositive(rest)
}
