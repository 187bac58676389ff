package coq

import (
	"fmt"
	"math/big"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A prover works out normal forms, and writes a lemma or a definition when something first needs it.
type prover struct {
	*graph
	approach
	*theorem

	forms    map[*node]*form
	meanings map[*node]*meaning
	atoms    map[string]*atom
	roots    []*atom // of constants
	tallies  map[tallyKey]tally
	depth    term.Depth

	units    map[string]*big.Rat // by an exponent, the multiple of it whose exponential is an atom
	patterns []*pattern
	findings map[[2]any][]finding
	hasGrown bool // a unit or a pattern was learnt that earlier forms may lack

	proof       strings.Builder
	written     map[any]string // the name of each thing that has been
	names       int
	isUnguarded map[int]bool // by id, the nodes that count whichever way each selection goes

	// These are of the prover of one case.
	suffix    string          // of each name that it makes
	originals map[*node]*node // of the copies that it compares
	needs     []need
}

func newProver(g *graph, a approach, t *theorem) *prover {
	return &prover{
		graph: g, approach: a, theorem: t,
		forms: map[*node]*form{}, meanings: map[*node]*meaning{}, tallies: map[tallyKey]tally{},
		atoms: map[string]*atom{}, units: map[string]*big.Rat{}, findings: map[[2]any][]finding{},
		written: map[any]string{}, isUnguarded: map[int]bool{},
	}
}

// startAgain forgets the forms, and keeps what was learnt from them.
func (p *prover) startAgain() {
	clear(p.forms)
	p.hasGrown, p.depth = false, 0
	for _, a := range p.atoms {
		if !a.isConstant {
			a.nonzero, a.positive, a.degree = nil, nil, 0
		}
	}
}

func (p *prover) newName(stem string) string {
	p.names++
	return fmt.Sprintf("%s%d%s", stem, p.names, p.suffix)
}

// nameFor returns that of a lemma about a node, such as the one that says what it is.
func (p *prover) nameFor(n *node, what string) string { return n.name + "_" + what + p.suffix }

func (p *prover) define(stem string, open params, body string) string {
	name := p.newName(stem)
	fmt.Fprintf(&p.proof, "Definition %s%s := %s.\n", name, open.binders(), body)
	return name
}

// lemma writes one, and returns it with its parameters as arguments.
func (p *prover) lemma(name string, open params, statement, script string) string {
	fmt.Fprintf(&p.proof, "Lemma %s%s : %s.\nProof. %s. Qed.\n", name, open.binders(), statement, script)
	return applied(name, open)
}

// algebra is the tactic that closes an equation of two polys.
func (p *prover) algebra() string {
	if len(p.roots) == 0 {
		return "algebra"
	}
	return fmt.Sprintf("(field [%s]; nonzero)", strings.Join(lists.Map(p.roots, func(a *atom) string { return a.relation() }), " "))
}

// auxiliary returns a node that only the proof has.
func (p *prover) auxiliary(n node) *node {
	for _, arg := range n.args {
		n.params |= arg.params
	}
	n.params |= n.poly.params()
	n.name, n.uses, n.isAuxiliary = p.newName("auxiliary"), 2, true
	return &n
}

func (p *prover) compute(near *node, op term.Op, args ...*node) *node {
	return p.auxiliary(node{kind: operation, op: op, f: term.Exp, args: args, side: near.side, line: near.line, id: near.id})
}

// text is a node as it is written, once it is defined.
func (p *prover) text(n *node) string {
	if n.kind == instance {
		p.text(n.shape)
	} else if n.isAuxiliary && !n.isWritten {
		n.isWritten = true
		for _, arg := range n.args {
			p.text(arg)
		}
		body := p.polyText(n.poly)
		if n.kind != polynomial {
			body = n.body()
		}
		fmt.Fprintf(&p.proof, "Definition %s%s := %s.\n", n.name, n.params.binders(), body)
	}
	return n.String()
}

// A form is the normal form of a node.
type form struct {
	poly
	// script proves that the node is that. It is nil if the two are written alike.
	script     func() string
	isUnfolded bool // a proof may open its definition and go on
	lemma      string
}

func (p *prover) formOf(n *node) *form {
	return memo.Nested(p.forms, n, &p.depth, func() *form {
		f := p.reduced(n, p.rawForm(n))
		p.checkTime()
		p.work += len(f.poly) + 1
		if p.work > 4*mostWork {
			refuse("its formulas are too long when they are multiplied out, %s", p.describe(n))
		}
		const longSum = 12
		if (n.isFactor || len(f.poly) >= longSum) && len(f.poly) > 1 && (len(p.patterns) > 0 || p.isShared) {
			f = p.regrouped(n, f)
		}
		return f
	})
}

// lemmaOf returns the lemma that a node is its form, or "" if none is needed.
func (p *prover) lemmaOf(n *node) string {
	f := p.formOf(n)
	if f.lemma == "" && f.script != nil {
		if script := f.script(); f.lemma == "" {
			name := p.nameFor(n, "is")
			if n.kind == instance {
				name = p.newName(n.shape.name + "_at")
			}
			f.lemma = p.lemma(name, n.params, p.text(n)+" = "+p.polyText(f.poly), script)
		}
	}
	return f.lemma
}

// An opening is the steps that turn the nodes in a goal into polys.
type opening struct {
	*prover
	unfolded, lemmas []string
}

// open takes a node of a goal. One that is used once is opened in place, so that a long sum has no lemma for each step.
func (o *opening) open(n *node) *opening {
	if f := o.formOf(n); f.isUnfolded && (n.uses == 1 || n.kind == number) {
		return o.unfold(n)
	}
	return o.rewrite(n)
}

func (o *opening) unfold(n *node) *opening {
	o.text(n)
	lists.AddOnce(&o.unfolded, n.name)
	for _, arg := range n.args {
		o.open(arg)
	}
	return o
}

// rewrite puts the very text of its form in the place of each of some nodes.
func (o *opening) rewrite(nodes ...*node) *opening {
	for _, n := range nodes {
		if lemma := o.lemmaOf(n); lemma != "" {
			lists.AddOnce(&o.lemmas, lemma)
		}
	}
	return o
}

func (o *opening) then(tactic string) string {
	if len(o.lemmas) > 0 {
		tactic = "rewrite " + strings.Join(o.lemmas, ", ") + "; " + tactic
	}
	return unfolding(o.unfolded...) + tactic
}

func unfolding(names ...string) string {
	names = lists.Filter(names, func(name string) bool { return name != "" })
	if len(names) == 0 {
		return ""
	}
	return "cbv beta iota delta [" + strings.Join(names, " ") + "]; "
}

func (p *prover) opening(unfolded ...string) *opening { return &opening{prover: p, unfolded: unfolded} }

// openingRaw returns the steps that turn a node into a form that is not its last.
func (p *prover) openingRaw(n *node, raw *form) *opening {
	text := p.polyText(raw.poly)
	if raw.isUnfolded {
		return p.opening().unfold(n)
	} else if raw.script == nil {
		return p.opening()
	}
	return &opening{prover: p, lemmas: []string{p.lemma(p.newName("at_first"), n.params, p.text(n)+" = "+text, raw.script())}}
}

func (p *prover) rawForm(n *node) *form {
	if m := p.meaningOf(n); m != nil {
		return &form{poly: p.formOf(m.node).poly, script: func() string {
			return fmt.Sprintf("rewrite %s; %s", m.lemma(), p.opening().rewrite(m.node).then("reflexivity"))
		}}
	}
	switch n.kind {
	case number:
		return p.constantForm(n)
	case element:
		return &form{poly: p.elementAtom(n.place).to(1)}
	case variable:
		return p.opaque(n)
	case polynomial:
		return &form{poly: n.poly, script: func() string { return "reflexivity" }}
	case instance:
		if p.isTallied(n) {
			return p.longExtremeForm(n)
		}
		return p.instanceForm(n)
	case varying:
		return p.varyingForm(n)
	case loop:
		return p.loopForm(n)
	}
	if optionsFor(n)&findsKinks != 0 {
		if f := p.kinkForm(n); f != nil {
			return f
		}
	}
	switch n.op {
	case term.Max, term.Min:
		return p.extremeForm(n)
	case term.Select:
		return p.choiceForm(n)
	case term.Call:
		return p.callForm(n)
	case term.Abs, exceeds, undercuts:
		return p.congruentForm(n)
	case term.Div:
		if divisor := n.args[1]; divisor.name != "" || divisor.kind != number || divisor.is(0) {
			return p.quotientForm(n)
		}
	}
	return &form{poly: p.ringPoly(n), isUnfolded: true, script: func() string { return p.opening().unfold(n).then(p.algebra()) }}
}

func (p *prover) ringPoly(n *node) poly {
	args := lists.Map(n.args, func(arg *node) poly { return p.formOf(arg).poly })
	switch n.op {
	case term.Add:
		return args[0].plus(args[1])
	case term.Sub:
		return args[0].minus(args[1])
	case term.Neg:
		return poly{}.minus(args[0])
	case term.Mul:
		return args[0].times(args[1])
	case term.Div:
		return args[0].scaled(new(big.Rat).Inv(n.args[1].value()))
	}
	products := poly{}
	for i := 1; i < len(args); i += 2 {
		for _, own := range args[i].times(args[i+1]) {
			products.add(own)
		}
	}
	return args[0].plus(products)
}
