package coq

import (
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

func (p *prover) callForm(n *node) *form {
	switch x, isNumber := p.formOf(n.args[0]).number(); {
	case n.f == term.Exp:
		return p.exponentialForm(n)
	case n.f == term.Log && isNumber && x.Cmp(one()) > 0:
		p.logarithmOf(x)
	case n.f == term.Log:
		return p.logarithmForm(n)
	case n.f == term.Sqrt && isNumber && x.Sign() > 0:
		factor, rest := squarePart(x)
		return &form{poly: p.rootOf(rest).scaled(factor), script: func() string {
			last := map[bool]string{true: "rewrite R_sqrt.sqrt_1; "}[rest.Cmp(one()) == 0] + p.algebra()
			return fmt.Sprintf("%srefine (eq_trans (root_of_square _ %s %s _ _ _) _); [lra | lra | %s | %s]",
				unfolding(n.name), rational(factor), rational(rest), p.opening().open(n.args[0]).then(p.algebra()), last)
		}}
	}
	f := p.congruentForm(n)
	if a := f.lone(); n.f == term.Sqrt && a.degree == 0 {
		a.degree, a.equals = 2, a.operands[0]
		a.relation = func() string {
			return fmt.Sprintf("(pow2_sqrt %s %s)", p.operandText(a.equals), p.assumeOfForm(n, isNotNegative))
		}
	}
	return f
}

// assumeOfForm returns a proof that the form of the argument of a function meets a condition.
func (p *prover) assumeOfForm(call *node, condition string) string {
	proof := p.assume(call.args[0], call, condition)
	if lemma := p.lemmaOf(call.args[0]); lemma != "" {
		return fmt.Sprintf("(eq_ind _ (fun x => %s) %s _ %s)", fmt.Sprintf(condition, "x"), proof, lemma)
	}
	return proof
}

// hyperbolicMeaning follows the definitions in Coq's library.
func (p *prover) hyperbolicMeaning(n *node) (_ *node, script func() string) {
	if !p.has(opensFunctions) || n.kind != operation || n.op != term.Call || n.f < term.Sinh || n.f > term.Tanh {
		return nil, nil
	}
	rising, falling := p.compute(n, term.Call, n.args[0]), p.compute(n, term.Call, p.compute(n, term.Neg, n.args[0]))
	halves := lists.Map([]term.Op{term.Sub, term.Add}, func(op term.Op) *node {
		return p.compute(n, term.Div, p.compute(n, op, rising, falling), p.number(2, term.F64))
	})
	return append(halves, p.compute(n, term.Div, halves...))[n.f-term.Sinh], func() string { return "reflexivity" }
}

func (n *node) isCallOfProduct() bool {
	isCall := n.kind == operation && n.op == term.Call && (n.f == term.Log || n.f == term.Sqrt)
	return isCall && n.args[0].kind == operation && (n.args[0].op == term.Mul || n.args[0].op == term.Div)
}

// hasFactorsOf reports whether a program surely takes a function of each factor of a product. Only then is it no loss to assume that
// the function is defined there.
func (p *prover) hasFactorsOf(whole *node, f term.Function) bool {
	return !slices.ContainsFunc(whole.args, func(factor *node) bool {
		isCall := func(n *node) bool {
			return n.kind == operation && n.op == term.Call && n.f == f && p.isUnguarded[n.id] && n.args[0].isSpeltAs(factor)
		}
		isProduct := factor.kind == operation && (factor.op == term.Mul || factor.op == term.Div)
		isSafe := factor.kind == number && factor.literal.Value > 0 || isProduct && p.hasFactorsOf(factor, f)
		return !isSafe && !slices.ContainsFunc(p.used, isCall)
	})
}

// isSpeltAs reports whether two nodes are the same operations on the same elements, in whichever programs and lines.
func (n *node) isSpeltAs(other *node) bool {
	done := map[[2]*node]bool{}
	var same func(a, b *node) bool
	same = func(a, b *node) bool {
		return a == b || memo.Get(done, [2]*node{a, b}, func() bool {
			return a.kind == operation && b.kind == operation && a.op == b.op && a.f == b.f && slices.EqualFunc(a.args, b.args, same)
		})
	}
	return same(n, other)
}

// productMeaning takes a logarithm or a root of each factor.
func (p *prover) productMeaning(n *node) (_ *node, script func() string) {
	if !p.has(splitsProducts) || !n.isCallOfProduct() {
		return nil, nil
	}
	inner := n.args[0]
	if n.f == term.Sqrt && inner.op == term.Mul && inner.args[0] == inner.args[1] {
		return p.compute(n, term.Abs, inner.args[0]), func() string { return "apply sqrt_Rsqr_abs" }
	}
	if !p.hasFactorsOf(inner, n.f) {
		return nil, nil
	}
	op, conditions := inner.op, [2]string{isNotNegative, isNotNegative}
	if n.f == term.Log {
		op, conditions = map[term.Op]term.Op{term.Mul: term.Add, term.Div: term.Sub}[op], [2]string{isPositive, isPositive}
	} else if op == term.Div {
		conditions[1] = isPositive
	}
	each := lists.Map(inner.args, func(factor *node) *node {
		own := p.compute(n, term.Call, factor)
		own.f = n.f
		return own
	})
	return p.compute(n, op, each...), func() string {
		law := functionName(n.f) + map[term.Op]string{term.Mul: "_mult", term.Div: "_div"}[inner.op]
		return fmt.Sprintf("exact (%s %s %s %s %s)", law, inner.args[0], inner.args[1],
			p.assume(inner.args[0], n, conditions[0]), p.assume(inner.args[1], n, conditions[1]))
	}
}
