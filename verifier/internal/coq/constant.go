package coq

import (
	"fmt"
	"math/big"

	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/reading"
)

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
