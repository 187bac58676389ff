package coq

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"warpproof/verifier/internal/memo"
)

// exponentialForm is a product of powers of atoms, one for each part of the exponent.
func (p *prover) exponentialForm(n *node) *form {
	const greatestPower = 16
	parts := map[string]poly{}
	for key, own := range p.formOf(n.args[0]).poly {
		isApart := func(factor power) bool { return factor.isPivot || factor.positive != nil }
		if !p.has(splitsFinely) && !slices.ContainsFunc(own.monomial, isApart) {
			key = "the rest"
		}
		memo.Get(parts, key, func() poly { return poly{} }).add(own)
	}
	result := constant(one())
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		leading := parts[key].ordered()[0].coefficient
		base := parts[key].scaled(new(big.Rat).Inv(leading))
		if logarithm := base.lone(); logarithm != nil && logarithm.positive != nil && leading.IsInt() {
			p.unitOf(base, one()) // so that its exponential is a power of the operand
		}
		unit := p.unitOf(base, leading)
		multiple := new(big.Rat).Quo(leading, unit)
		if size, _ := multiple.Float64(); math.Abs(size) > greatestPower {
			unit, multiple = new(big.Rat).Abs(leading), big.NewRat(int64(leading.Sign()), 1)
		}
		a := p.intern(atom{format: "exp %s", operands: []poly{base.scaled(unit)}, source: n, isExponential: true})
		if logarithm := a.operands[0].lone(); logarithm != nil && logarithm.positive != nil {
			a.degree, a.equals = 1, logarithm.operands[0]
			a.relation = func() string {
				return fmt.Sprintf("(eq_trans (Rfunctions.pow_1 _) (exp_ln %s %s))", p.operandText(a.equals), logarithm.positive())
			}
		}
		result = result.times(a.to(int(multiple.Num().Int64())))
	}
	return &form{poly: result, script: func() string {
		list, names := p.exponents(result.ordered()[0].monomial)
		sum := p.opening().open(n.args[0]).then(unfolding(append(names, "exponent")...) + p.algebra())
		return fmt.Sprintf("%srefine (eq_trans (exp_splits %s _ _) _); [%s | %s%s]",
			unfolding(n.name), list, sum, unfolding("powers"), p.algebra())
	}}
}

// unitOf returns the greatest number that divides every multiple of an exponent that has been seen.
func (p *prover) unitOf(base poly, multiple *big.Rat) *big.Rat {
	exponent := base.spell(byOrder)
	if p.isShared { // one atom may be met with any indices
		exponent = skeletonOf(base)
	}
	unit, isKnown := p.units[exponent]
	if !isKnown {
		unit = new(big.Rat)
	}
	a, b := new(big.Int).Mul(unit.Num(), multiple.Denom()), new(big.Int).Mul(multiple.Num(), unit.Denom())
	common := new(big.Rat).SetFrac(new(big.Int).GCD(nil, nil, a, b), new(big.Int).Mul(unit.Denom(), multiple.Denom()))
	p.units[exponent], p.hasGrown = common, p.hasGrown || isKnown && common.Cmp(unit) != 0
	return common
}

// exponents writes a product of exponentials as the list that the prelude takes. It also returns the definitions in that.
func (p *prover) exponents(m monomial) (list string, names []string) {
	var terms []string
	for _, factor := range m {
		if name := p.operandName(factor.operands[0]); name != "" {
			names = append(names, name)
		}
		text := fmt.Sprintf("(%t, %s)", factor.exponent > 0, p.operandText(factor.operands[0]))
		terms = append(terms, slices.Repeat([]string{text}, max(factor.exponent, -factor.exponent))...)
	}
	return "[" + strings.Join(terms, "; ") + "]", names
}

// logarithmForm takes the exponentials out of a logarithm, and turns that of an inverse round.
func (p *prover) logarithmForm(n *node) *form {
	x := p.formOf(n.args[0]).poly
	if len(x) == 0 {
		return p.undefinedForm(n, "a logarithm %s is of 0")
	}
	exponentials, _ := x.content().split(func(a *atom) bool { return a.isExponential })
	rest, result := x.times(product{one(), exponentials}.inverse().poly()), poly{}
	for _, factor := range exponentials {
		result = result.plus(factor.operands[0].scaled(big.NewRat(int64(factor.exponent), 1)))
	}
	law, sign, operand := "ln_splits", one(), rest
	if len(rest) == 1 {
		if a := rest.ordered()[0].inverse().poly().lone(); a != nil && a.isDivisor {
			law, sign, operand, rest = "ln_splits_inverse", big.NewRat(-1, 1), a.operands[0], a.to(1)
		}
	}
	isOne := len(operand.minus(constant(one()))) == 0
	if len(exponentials) == 0 && sign.Sign() > 0 && !isOne {
		f := p.congruentForm(n)
		f.lone().positive = func() string { return p.assumeOfForm(n, isPositive) }
		return f
	}
	logarithm := p.intern(atom{format: "ln %s", operands: []poly{operand}, source: n})
	splitting := func(law string) (proof string) {
		list, _ := p.exponents(exponentials)
		factors := p.opening().open(n.args[0]).then(unfolding("powers") + p.algebra())
		defined := p.assume(n.args[0], n, isPositive)
		return fmt.Sprintf("(%s %s %s %s %s ltac:(%s))", law, list, n.args[0], p.polyText(rest), defined, factors)
	}
	if sign.Sign() > 0 && !isOne {
		logarithm.positive = func() string { return splitting("positive_rest") }
	}
	if !isOne {
		result = result.plus(logarithm.to(1).scaled(sign))
	}
	return &form{poly: result, script: func() string {
		_, names := p.exponents(exponentials)
		text := p.polyText(rest)
		last := fmt.Sprintf("change (ln %s) with %s; ", text, p.atomText(logarithm))
		if isOne {
			last = "rewrite Rpower.ln_1; "
		}
		last += unfolding(append(names, "exponent")...) + p.algebra()
		return fmt.Sprintf("%srefine (eq_trans %s _); %s", unfolding(n.name), splitting(law), last)
	}}
}
