package coq

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A divisor is written as a product of atoms, of which one may be a sum with no common factor. So the sums of a softmax are one
// atom whatever maximum they subtract.

func (p *prover) quotientForm(n *node) *form {
	divisor, invert := n.args[1], p.keptInverse
	if len(p.formOf(divisor).poly) == 0 {
		return p.undefinedForm(n, "a division %s is by 0")
	} else if p.has(cancels) {
		invert = p.cancellingInverse
	}
	inverse, script := invert(divisor, n)
	return &form{poly: p.formOf(n.args[0]).times(inverse), script: func() string {
		lemma := memo.Get(p.written, any([2]any{divisor, "inverse"}), func() string {
			return p.lemma(p.newName("inverse"), divisor.params, fmt.Sprintf("/ %s = %s", p.text(divisor), p.polyText(inverse)), script())
		})
		rest := p.opening().open(n.args[0]).then(p.algebra())
		return fmt.Sprintf("refine (eq_trans (f_equal (Rmult %s) %s) _); %s", p.text(n.args[0]), lemma, rest)
	}}
}

// factored writes a poly as a product, times a sum with no common factor unless it is just that product.
func factored(x poly) (factors product, sum poly) {
	if len(x) == 1 {
		return x.ordered()[0], nil
	}
	factors = product{one(), x.content()}
	factors.coefficient = x.times(factors.inverse().poly()).ordered()[0].coefficient
	return factors, x.times(factors.inverse().poly())
}

const inverseFormat = "inverse %s"

// keptInverse makes an atom of the inverse of each factor that may be 0. That needs no hypothesis, and cancels with nothing.
func (p *prover) keptInverse(divisor, user *node) (_ poly, script func() string) {
	factors, sum := factored(p.formOf(divisor).poly)
	known, others := factors.split(func(a *atom) bool { return a.isExponential || a.isConstant })
	var kept []poly
	for _, factor := range others {
		kept = append(kept, slices.Repeat([]poly{factor.to(1)}, factor.exponent)...)
	}
	if sum != nil {
		kept = append(kept, sum)
	}
	scale := product{factors.coefficient, known}
	inverse := scale.inverse().poly()
	for _, x := range kept {
		if a := x.lone(); a != nil && a.format == inverseFormat {
			inverse = inverse.times(a.operands[0])
		} else {
			inverse = inverse.times(p.intern(atom{format: inverseFormat, operands: []poly{x}, source: user}).to(1))
		}
	}
	return inverse, func() string {
		names := []string{"fold_right", "map"}
		for _, x := range kept {
			if a := x.lone(); a != nil && a.format == inverseFormat {
				x = a.operands[0]
			}
			lists.AddOnce(&names, p.operandName(x))
		}
		return fmt.Sprintf("refine (eq_trans (inverse_splits _ %s %s %s _ _) _); [%s | %s | %srewrite ?inverse_twice; %[5]s]",
			p.polyText(scale.poly()), p.polyText(scale.inverse().poly()), listText(kept, p.operandText),
			p.opening().open(divisor).then(unfolding(names...)+p.algebra()), p.algebra(), unfolding(names...))
	}
}

// cancellingInverse has negative powers of the factors, none of which may then be 0.
func (p *prover) cancellingInverse(divisor, user *node) (_ poly, script func() string) {
	factors := p.factorsOf(divisor, user)
	return factors.inverse().poly(), func() string {
		for _, factor := range factors.monomial {
			p.declareNonzero(factor.atom)
		}
		return "apply inverse_is; " + p.rewritingAsFactors(divisor, factors) + p.algebra()
	}
}

// factorsOf writes a divisor as one product, and says why each of its atoms is not 0.
func (p *prover) factorsOf(divisor, user *node) product {
	factors, sum := factored(p.formOf(divisor).poly)
	if sum != nil {
		factors = factors.times(product{one(), monomial{{p.divisorOf(sum, user), 1}}})
	}
	for _, factor := range factors.monomial {
		if a := factor.atom; a.nonzero == nil && !a.isExponential {
			a.nonzero = func() string {
				return fmt.Sprintf("intro zero; apply %s; %srewrite zero; ring", p.assume(divisor, user, isNotZero),
					p.rewritingAsFactors(divisor, factors))
			}
		}
	}
	return factors
}

func (p *prover) divisorOf(sum poly, user *node) *atom {
	a := p.intern(atom{format: "%s", operands: []poly{sum}, source: user, isDivisor: true})
	a.degree, a.equals = 1, sum
	a.relation = func() string { return fmt.Sprintf("(Rfunctions.pow_1 %s)", p.atomText(a)) }
	if sum.isPositive() {
		a.nonzero = func() string { return unfolding(p.nameOf(a)) + "apply not_eq_sym, Rlt_not_eq; positive" }
	}
	return a
}

func (p *prover) nameOf(divisor *atom) string {
	return strings.Fields(strings.TrimPrefix(p.atomText(divisor), "("))[0]
}

// rewritingAsFactors returns the tactic that puts a product in the place of a divisor.
func (p *prover) rewritingAsFactors(divisor *node, factors product) string {
	var lemma string
	if x := p.formOf(divisor).poly; len(x) == 1 {
		lemma = p.lemmaOf(divisor)
	} else {
		lemma = memo.Get(p.written, any([2]any{divisor, "factors"}), func() string {
			sum := factors.monomial[slices.IndexFunc(factors.monomial, func(f power) bool { return f.isDivisor && x.lacks(f.atom) })]
			script := p.opening().open(divisor).then(unfolding(p.nameOf(sum.atom)) + p.algebra())
			return p.lemma(p.newName("factors"), divisor.params, p.text(divisor)+" = "+p.polyText(factors.poly()), script)
		})
	}
	if lemma == "" {
		return ""
	}
	return "rewrite " + lemma + "; "
}

func (p poly) lacks(a *atom) bool { return !slices.Contains(p.atoms(), a) }

// An elimination is one step from a difference towards 0: it is a multiple of the rest, or the rest but for the relation of an atom.
type elimination struct {
	rest, factor poly
	atom         *atom
}

// eliminate clears divisors and squared roots, the newest first, until the two sides of a claim cancel.
func (p *prover) eliminate(c claim) (steps []elimination) {
	difference := p.formOf(c.sides[0]).minus(p.formOf(c.sides[1]).poly)
	for left, done := difference, map[*atom]bool{}; len(left) > 0; {
		atoms := slices.DeleteFunc(left.atoms(), func(a *atom) bool { return a.degree == 0 || done[a] })
		if len(atoms) == 0 {
			p.refuseUnequal(c, difference)
		}
		a := atoms[len(atoms)-1]
		done[a] = true
		if least := left.content().exponentOf(a); least != 0 {
			left = left.times(a.to(-least))
			steps = append(steps, elimination{rest: left, factor: a.to(least)})
		}
		step := elimination{poly{}, poly{}, a}
		for _, own := range left {
			// With u the power that the relation is about, u^k - v^k is (u - v) times the sum of each u^i·v^(k-1-i).
			reduced := own.poly()
			for range own.exponentOf(a) / a.degree {
				reduced = reduced.times(a.to(-a.degree))
				step.factor, reduced = step.factor.plus(reduced), reduced.times(a.equals)
			}
			step.rest = step.rest.plus(reduced)
		}
		if len(step.factor) > 0 {
			left, steps = step.rest, append(steps, step)
		}
	}
	return steps
}

// refuseUnequal names an operation of one program that has no counterpart in the other.
func (p *prover) refuseUnequal(c claim, difference poly) {
	for _, a := range slices.Backward(difference.atoms()) {
		if !p.formOf(c.sides[0]).lacks(a) && !p.formOf(c.sides[1]).lacks(a) || a.source == nil {
			continue
		}
		for a.source.kind != loop && len(a.operands) > 0 { // an opaque part within it is the likelier cause
			inner := slices.DeleteFunc(a.operands[0].atoms(), func(inner *atom) bool { return inner.node == nil })
			if len(inner) == 0 {
				break
			}
			a = inner[0]
		}
		refuse("%s %s has no counterpart by the laws of sums, quotients, exp, log, roots and maxima. The proof of it needs more, "+
			"such as a solver, or cases or a condition in each round of a loop", noun(a.source), p.describe(a.source))
	}
	refuse("the two formulas are not equal as polynomials. The proof needs more, such as cases, a solver or the structure of an input")
}

func noun(n *node) string {
	switch {
	case n.kind == loop:
		return "the long loop"
	case n.op == term.Call:
		return "the " + n.f.String()
	}
	return "the " + cmp.Or(map[term.Op]string{
		term.Div: "division", term.Select: "selection", term.Abs: "magnitude", term.Max: "maximum", term.Min: "minimum",
	}[n.op], "sum")
}

// conclusion returns the script of a claim's theorem.
func (p *prover) conclusion(c claim) string {
	steps := p.eliminate(c)
	if len(steps) == 0 {
		return p.opening().rewrite(c.sides[:]...).then("reflexivity.")
	}
	script := []string{p.opening().rewrite(c.sides[:]...).then("apply Rminus_diag_uniq")}
	for _, s := range steps {
		rest, factor := p.polyText(s.rest), p.polyText(s.factor)
		if s.atom == nil {
			script = append(script, fmt.Sprintf("refine (by_multiple _ %s %s _ _); [%s |]", rest, factor, p.algebra()))
			continue
		}
		script = append(script, fmt.Sprintf("refine (by_equation _ %s %s (%s ^ %d) %s %s _ _); [%s |]", rest, factor,
			p.atomText(s.atom), s.atom.degree, p.polyText(s.atom.equals), s.atom.relation(), p.algebra()))
	}
	return strings.Join(append(script, "reflexivity."), ".\n  ")
}
