package coq

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/reading"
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

// squarePart writes a positive number as factor²·rest, where rest is a whole number with no small square in it.
func squarePart(x *big.Rat) (factor, rest *big.Rat) {
	const largestTried = 1 << 12
	root, left := big.NewInt(1), new(big.Int).Mul(x.Num(), x.Denom())
	for i := int64(2); i <= largestTried; i++ {
		for square := big.NewInt(i * i); new(big.Int).Rem(left, square).Sign() == 0; {
			left.Quo(left, square)
			root.Mul(root, big.NewInt(i))
		}
	}
	return new(big.Rat).SetFrac(root, x.Denom()), new(big.Rat).SetInt(left)
}

func (p *prover) rootOf(whole *big.Rat) poly {
	if whole.Cmp(one()) == 0 {
		return constant(whole)
	}
	a := p.intern(atom{format: "sqrt %s", operands: []poly{constant(whole)}})
	if a.square == nil {
		a.square, a.isConstant, p.roots = whole, true, append(p.roots, a)
		a.nonzero = func() string { return "apply root_nonzero; lra" }
		a.relation = func() string {
			return memo.Get(p.written, any(whole), func() string {
				statement := fmt.Sprintf("%[1]s * %[1]s = %s", p.atomText(a), rational(whole))
				return p.lemma(p.newName("square"), 0, statement, "apply sqrt_sqrt; lra")
			})
		}
	}
	return a.to(1)
}

func (p *prover) logarithmOf(aboveOne *big.Rat) *atom {
	a := p.intern(atom{format: "ln %s", operands: []poly{constant(aboveOne)}})
	a.isConstant, a.nonzero = true, func() string { return "apply ln_nonzero; lra" }
	return a
}

// constantForm makes a constant that is read as another number a variable, with that as a hypothesis.
func (p *prover) constantForm(n *node) *form {
	m, isRead := reading.NewTable(p.readings).Find(n.literal.Value, n.literal.Type)
	switch {
	case n.name == "":
		return &form{poly: constant(n.value())}
	case !isRead:
		return &form{poly: constant(n.value()), isUnfolded: true, script: func() string { return "reflexivity" }}
	}
	factor, rest := squarePart(m.Root)
	value := p.rootOf(rest).scaled(factor).scaled(m.Ratio)
	if m.Logs != 0 {
		value = value.times(p.logarithmOf(big.NewRat(2, 1)).to(m.Logs))
	}
	if m.Pis != 0 {
		root := p.intern(atom{format: "sqrt PI"})
		root.isConstant, root.nonzero = true, func() string { return "apply root_nonzero, PI_RGT_0" }
		value = value.times(root.to(m.Pis))
	}
	return p.readAs(n, value, "a reading of "+reading.Shortest(n.literal.Value))
}

// readAs gives a constant its value by a hypothesis.
func (p *prover) readAs(n *node, value poly, reason string) *form {
	name := n.name + "_is"
	if !p.isRead[n] {
		p.isRead[n] = true
		fmt.Fprintf(&p.hypotheses, "Hypothesis %s : %s = %s. %s\n", name, n.name, p.polyText(value), comment(reason))
	}
	return &form{poly: value, lemma: name}
}

// exponentialForm is a product of powers of atoms, one for each part of the exponent.
func (p *prover) exponentialForm(n *node) *form {
	const greatestPower = 16
	parts := map[string]poly{}
	for key, own := range p.formOf(n.args[0]).poly {
		isApart := p.has(splitsFinely) || slices.ContainsFunc(own.monomial, func(factor power) bool { return factor.isPivot || factor.positive != nil })
		if !isApart {
			key = "the rest"
		}
		memo.Get(parts, key, func() poly { return poly{} }).add(own)
	}
	result := constant(one())
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		leading := parts[key].ordered()[0].coefficient
		base := parts[key].scaled(new(big.Rat).Inv(leading))
		unit := p.unitOf(base, leading)
		multiple := new(big.Rat).Quo(leading, unit)
		if size, _ := multiple.Float64(); math.Abs(size) > greatestPower {
			unit, multiple = new(big.Rat).Abs(leading), big.NewRat(int64(leading.Sign()), 1)
		}
		a := p.intern(atom{format: "exp %s", operands: []poly{base.scaled(unit)}, source: n, isExponential: true})
		if logarithm := a.operands[0].lone(); logarithm != nil && logarithm.positive != nil {
			a.degree, a.equals = 1, logarithm.operands[0]
			a.relation = func() string {
				return fmt.Sprintf("(eq_trans (pow_1 _) (exp_ln %s %s))", p.operandText(a.equals), logarithm.positive())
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
	splitting := func(law string) (start string) {
		list, _ := p.exponents(exponentials)
		factors := p.opening().open(n.args[0]).then(unfolding("powers") + p.algebra())
		return fmt.Sprintf("(%s %s %s %s %s ltac:(%s))", law, list, n.args[0], p.polyText(rest), p.assume(n.args[0], n, isPositive), factors)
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
		return fmt.Sprintf("%srefine (eq_trans %s _); %s", unfolding(n.name), splitting(law), last+unfolding(append(names, "exponent")...)+p.algebra())
	}}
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

// productMeaning takes a logarithm or a root of each factor.
func (p *prover) productMeaning(n *node) (_ *node, script func() string) {
	if !p.has(splitsProducts) || !n.isCallOfProduct() {
		return nil, nil
	}
	inner := n.args[0]
	if n.f == term.Sqrt && inner.op == term.Mul && inner.args[0] == inner.args[1] {
		return p.compute(n, term.Abs, inner.args[0]), func() string { return "apply sqrt_Rsqr_abs" }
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
