package coq

import (
	"fmt"
	"slices"

	"warpproof/verifier/internal/memo"
)

// A sigmoid or a tanh is a quotient of polynomials in one exponential, whose divisor is positive. Its numerator is reduced by the
// divisor at once, so that its many spellings have one form.

// variableOf returns the exponential if an atom is the inverse of a positive polynomial in one, with the degree of that.
func variableOf(inverse *atom) (variable *atom, degree int) {
	if inverse.format != inverseFormat || !inverse.operands[0].isPositive() || len(inverse.operands[0].atoms()) != 1 {
		return nil, 0
	}
	variable = inverse.operands[0].atoms()[0]
	for _, own := range inverse.operands[0] {
		degree = max(degree, own.exponentOf(variable))
	}
	return variable, degree
}

// isPositive reports whether a poly is plainly so, as the tactic positive shows it.
func (p poly) isPositive() bool {
	for _, own := range p {
		if own.coefficient.Sign() < 0 || slices.ContainsFunc(own.monomial, func(factor power) bool { return !factor.isExponential }) {
			return false
		}
	}
	return len(p) > 0
}

// reducedBy returns a poly less some multiple of inverse·divisor - 1, such that each power of the exponential beside the inverse is from 0
// to below the degree.
func reducedBy(x poly, inverse *atom) (rest, multiple poly) {
	variable, degree := variableOf(inverse)
	rest, multiple = x, poly{}
	for variable != nil {
		products, divisor := rest.ordered(), inverse.operands[0]
		i := slices.IndexFunc(products, func(own product) bool {
			return own.exponentOf(inverse) > 0 && (own.exponentOf(variable) < 0 || own.exponentOf(variable) >= degree)
		})
		if i < 0 {
			break
		}
		end := divisor[""]
		if products[i].exponentOf(variable) > 0 {
			end = divisor[monomial{{variable, degree}}.key()]
		}
		step := products[i].times(end.inverse()).poly().times(inverse.to(-1))
		rest, multiple = rest.minus(step.times(inverse.to(1).times(divisor).minus(constant(one())))), multiple.plus(step)
	}
	return rest, multiple
}

// reduced returns a form with each such quotient reduced.
func (p *prover) reduced(n *node, raw *form) *form {
	for _, a := range raw.atoms() {
		if rest, multiple := reducedBy(raw.poly, a); len(multiple) > 0 {
			return p.reduced(n, &form{poly: rest, script: func() string {
				last := p.openingRaw(n, raw).then(p.algebra())
				return fmt.Sprintf("refine (by_inverse _ _ %s _ %s _); %s", p.polyText(multiple), p.cancelling(a), last)
			}})
		}
	}
	return raw
}

// cancelling returns the lemma that an inverse times its positive divisor is 1.
func (p *prover) cancelling(inverse *atom) string {
	return memo.Get(p.written, any([2]any{inverse, "cancels"}), func() string {
		divisor := inverse.operands[0]
		script := fmt.Sprintf("apply (Rinv_l %s), not_eq_sym, Rlt_not_eq; %spositive",
			p.operandText(divisor), unfolding(p.operandName(divisor)))
		return p.lemma(p.newName("cancels"), inverse.params, fmt.Sprintf("%s * %s = 1", p.atomText(inverse), p.polyText(divisor)), script)
	})
}
