package coq

import (
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// An atom is a value that polynomials take as a variable.
type atom struct {
	id    int
	order string // tells it from any other, in every prover
	// skeleton is the same for atoms that differ only in their indices.
	skeleton string
	params   params
	source   *node // one that it came from, or nil

	// It is an element, a total, a node, or else a format with a %s for each operand.
	place    *place
	total    *total
	node     *node
	format   string
	operands []poly
	text     string

	isExponential, isDivisor bool
	isConstant               bool // it is known not to be 0, whatever the inputs are
	isPivot                  bool // it is an extreme or the value of a loop, or has one in it

	// nonzero returns a script that proves it not to be 0. It is nil until that is known.
	nonzero func() string
	// positive returns a proof that the operand of a logarithm is. It is nil for a constant.
	positive func() string
	// Its power of some degree equals a poly, by the lemma that relation returns.
	degree   int
	equals   poly
	relation func() string
	square   *big.Rat // if it is the root of a constant
}

func (p *prover) intern(a atom) *atom {
	const longestOrder = 512
	if a.format != "" {
		a.order = "(" + fill(a.format, lists.Map(a.operands, func(x poly) string { return x.spell(byOrder) })) + ")"
	}
	if len(a.order) > longestOrder {
		a.order = a.order[:longestOrder/2] + fingerprint(a.order)
	}
	return memo.Get(p.atoms, a.order, func() *atom {
		if a.format != "" {
			a.skeleton = "(" + fill(a.format, lists.Map(a.operands, skeletonOf)) + ")"
		}
		for _, operand := range a.operands {
			a.params |= operand.params()
			a.isPivot = a.isPivot || slices.ContainsFunc(operand.atoms(), func(inner *atom) bool { return inner.isPivot })
		}
		a.id = len(p.atoms) + 1
		return &a
	})
}

func skeletonOf(x poly) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lists.Map(x.atoms(), func(a *atom) string { return a.skeleton })))), " ")
}

func (p *prover) elementAtom(at place) *atom {
	const positive = 1 << 60 // so that the digits are in order
	order := fmt.Sprintf("%s[%s %x %x %x]", at.identifier, at.motion(), at.at[2]+positive*2, at.at[1]+positive*2, at.at[0]+positive*2)
	return p.intern(atom{order: order, skeleton: at.identifier, place: &at, params: at.params()})
}

func fingerprint(x any) string { return fmt.Sprintf("{%x}", sha256.Sum224(fmt.Append(nil, x))) }

// opaque takes a node as an atom, which only that very node is equal to.
func (p *prover) opaque(n *node) *form {
	return &form{poly: p.nodeAtom(n, "<"+n.String()+">").to(1)}
}

func (p *prover) nodeAtom(n *node, order string) *atom {
	return p.intern(atom{order: order, skeleton: n.definition().String(), node: n, source: n.definition(), params: n.params, isPivot: true})
}

func (p *prover) atomText(a *atom) string {
	switch {
	case a.text != "":
	case a.place != nil:
		a.text = a.place.String()
	case a.node != nil:
		a.text = p.text(a.node)
	case a.total != nil:
		a.text = p.totalText(a.total)
	case a.isDivisor:
		a.text = applied(p.define("divisor", a.params, p.polyText(a.operands[0])), a.params)
	default:
		a.text = "(" + fill(a.format, lists.Map(a.operands, p.operandText)) + ")"
	}
	return a.text
}

// polyText also writes what Coq needs to divide by its atoms.
func (p *prover) polyText(x poly) string {
	for _, a := range x.atoms() {
		for _, own := range x {
			if own.exponentOf(a) < 0 {
				p.declareNonzero(a)
				break
			}
		}
	}
	return x.spell(p.atomText)
}

func (p *prover) declareNonzero(a *atom) {
	if a.isExponential {
		return
	}
	memo.Get(p.written, any(a), func() string {
		name := p.newName("nonzero")
		p.lemma(name, a.params, p.atomText(a)+" <> 0", a.nonzero())
		fmt.Fprintf(&p.proof, "#[local] Hint Resolve %s : nonzero.\n", name)
		return name
	})
}

// operandName returns that of the definition of a poly, or "" if it is short enough to need none.
func (p *prover) operandName(x poly) string {
	isNested := slices.ContainsFunc(x.atoms(), func(a *atom) bool { return len(a.operands) > 0 && !a.isConstant })
	if len(x) < 2 && !isNested || x.lone() != nil {
		return ""
	}
	return memo.Get(p.written, any(x.spell(byOrder)), func() string { return p.define("operand", x.params(), p.polyText(x)) })
}

func (p *prover) operandText(x poly) string {
	if name := p.operandName(x); name != "" {
		return applied(name, x.params())
	}
	return p.polyText(x)
}

func (p *prover) polysOf(nodes []*node) []poly {
	return lists.Map(nodes, func(n *node) poly { return p.formOf(n).poly })
}

// congruentForm is an operation on the normal forms of its arguments.
func (p *prover) congruentForm(n *node) *form {
	a := p.intern(atom{format: n.format(), operands: p.polysOf(n.args), source: n})
	return &form{poly: a.to(1), script: func() string { return p.opening(n.name).rewrite(n.args...).then("reflexivity") }}
}

// choiceForm has the floats that its condition compares as operands too.
func (p *prover) choiceForm(n *node) *form {
	const mostCompared = 64
	names, operands := []string{n.name}, []*node(nil)
	var condition func(c *node) string
	condition = func(c *node) string {
		lists.AddOnce(&names, c.name)
		if len(operands) > mostCompared {
			refuse("a condition %s has more than %d comparisons", p.describe(n), mostCompared/2)
		} else if c.op == term.And || c.op == term.Or || c.op == term.Xor {
			return "(" + fill(c.format(), lists.Map(c.args, condition)) + ")"
		}
		operands = append(operands, c.args...)
		return "(" + c.format() + ")"
	}
	format := strings.Replace(n.format(), "%s", condition(n.args[0]), 1)
	operands = append(operands, n.args[1:]...)
	a := p.intern(atom{format: format, operands: p.polysOf(operands), source: n})
	return &form{poly: a.to(1), script: func() string { return p.opening(names...).rewrite(operands...).then("reflexivity") }}
}

// A meaning is another node that one is equal to, by a lemma.
type meaning struct {
	*node
	lemma func() string
}

// meaningOf returns nil unless a node is better taken as another.
func (p *prover) meaningOf(n *node) *meaning {
	return memo.Get(p.meanings, n, func() *meaning {
		other, script := p.hyperbolicMeaning(n)
		if other == nil {
			other, script = p.productMeaning(n)
		}
		if other == nil {
			other, script = p.extremeMeaning(n)
		}
		if other == nil {
			return nil
		}
		m := &meaning{node: other}
		m.lemma = func() string {
			return memo.Get(p.written, any(m), func() string {
				return p.lemma(p.nameFor(n, "means"), n.params, p.text(n)+" = "+p.text(other), script())
			})
		}
		return m
	})
}
