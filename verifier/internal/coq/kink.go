package coq

import (
	"fmt"
	"math/big"
	"slices"

	"warpproof/verifier/internal/term"
)

// A choice between two values that meet where it switches is a polynomial in max(d, 0). In that form a leaky ReLU is the same however it
// is written, even within a long sum, where no cases can be taken.

// A choice is one value where a poly is positive, and another where it is negative.
type choice struct {
	switching, first, second poly
	law                      string // that says so, with its arguments
	operands                 []*node
}

func (p *prover) choiceOf(n *node) (c choice, ok bool) {
	c.operands, c.law = n.args, prefixes[n.op]
	if condition := n.args[0]; n.op == term.Select {
		if condition.op != term.Less && condition.op != term.AtMost {
			return c, false
		}
		c.operands, c.law = slices.Concat(condition.args, n.args[1:]), prefixes[condition.op]
	}
	c.law += "_chooses"
	for _, operand := range c.operands {
		c.law += " " + p.text(operand)
	}
	switch x := p.polysOf(c.operands); n.op {
	case term.Abs:
		c.switching, c.first, c.second = x[0], x[0], poly{}.minus(x[0])
	case term.Max:
		c.switching, c.first, c.second = x[0].minus(x[1]), x[0], x[1]
	case term.Min:
		c.switching, c.first, c.second = x[1].minus(x[0]), x[0], x[1]
	default:
		c.switching, c.first, c.second = x[1].minus(x[0]), x[2], x[3]
	}
	_, isNumber := c.switching.number()
	return c, !isNumber
}

// kinkForm returns nil unless a node is such a choice. One extreme of many is not, since its order would matter.
func (p *prover) kinkForm(n *node) *form {
	isNested := func(arg *node) bool { return p.extremeOf(arg) == n.op }
	if !p.has(findsKinks) || slices.ContainsFunc(n.args, isNested) {
		return nil
	}
	c, ok := p.choiceOf(n)
	if !ok {
		return nil
	}
	lead := c.switching.ordered()[len(c.switching)-1].coefficient
	argument := c.switching.scaled(new(big.Rat).Inv(lead))
	slope, ok := c.first.minus(c.second).over(argument)
	if !ok {
		return nil
	}
	ramp := slope.times(p.intern(atom{format: "Rmax %s 0", operands: []poly{argument}, source: n, isPivot: true}).to(1))
	law, result := "rising_kink", c.second.plus(ramp)
	if lead.Sign() < 0 {
		law, result = "falling_kink", c.first.minus(ramp)
	}
	return &form{poly: result, script: func() string {
		p.preludes["extremes"] = true
		opened := p.opening(p.operandName(argument)).rewrite(c.operands...)
		for i := range opened.lemmas {
			opened.lemmas[i] = "?" + opened.lemmas[i]
		}
		return fmt.Sprintf("refine (eq_trans (%s _ _ _ _ %s %s %s (%s) _ _ _) _); [lra | %[6]s | %[6]s | %[6]s]", law, rational(lead),
			p.polyText(slope), p.operandText(argument), c.law, opened.then(p.algebra()))
	}}
}
