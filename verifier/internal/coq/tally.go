package coq

import (
	"fmt"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// The members of an extreme over loops and threads cannot be listed. Its tally counts those that are beyond a bar, and is a sum like
// any other. Two extremes are equal if, at every bar, the tally of one is 0 when that of the other is.

// These are operations that only a tally has. They give 1 if a member is above the bar, or below it, and else 0.
const (
	exceeds = term.Symbol + 1 + iota
	undercuts
)

// extremeOf returns Max or Min if a node is one, a loop of one or an instance of one, and else Const.
func (p *prover) extremeOf(n *node) term.Op {
	switch own := p.shown(n.definition()); {
	case own.kind == loop && len(own.args) == 2:
		return p.extremeOf(own.args[1])
	case own.kind == operation && (own.op == term.Max || own.op == term.Min):
		return own.op
	}
	return term.Const
}

// A tally is a node, with the lemma that it is the tally of another.
type tally struct {
	*node
	lemma func() string
}

func (p *prover) beyond(member *node, op term.Op) *node {
	return p.compute(member, map[term.Op]term.Op{term.Max: exceeds, term.Min: undercuts}[op], member, p.variable(bar))
}

func (p *prover) tallyOf(n *node, op term.Op) tally {
	return memo.Nested(p.tallies, tallyKey{n, op}, &p.depth, func() tally {
		own, script := p.tallyNode(n, op)
		own.isFactor = true
		return tally{own, func() string {
			return memo.Get(p.written, any(tallyKey{n, op}), func() string {
				statement := fmt.Sprintf("tallies %t %s (fun bar => %s)", op == term.Max, p.text(n), p.text(own))
				name := p.newName("tally")
				p.lemma(name, n.params, statement, script())
				return name
			})
		}}
	})
}

type tallyKey struct {
	*node
	op term.Op
}

func (p *prover) tallyNode(n *node, op term.Op) (_ *node, script func() string) {
	proofOf := func(arg *node) string { return applied(p.tallyOf(arg, op).lemma(), arg.params) }
	switch m := p.meaningOf(n); {
	case p.extremeOf(n) != op:
		return p.beyond(n, op), func() string { return fmt.Sprintf("exact (tallies_one %t %s)", op == term.Max, n) }
	case m != nil:
		return p.tallyOf(m.node, op).node, func() string { return fmt.Sprintf("rewrite %s; exact %s", m.lemma(), proofOf(m.node)) }
	case n.kind == instance:
		general := p.tallyOf(n.shape, op)
		return p.instance(general.node, n.cursors), func() string { return "exact " + n.cursors.applied(general.lemma(), n.shape.params) }
	case n.kind == operation:
		sum := p.compute(n, term.Add, p.tallyOf(n.args[0], op).node, p.tallyOf(n.args[1], op).node)
		return sum, func() string {
			return fmt.Sprintf("exact (tallies_%s _ _ _ _ %s %s)", prefixes[op], proofOf(n.args[0]), proofOf(n.args[1]))
		}
	}
	sofar, own := p.variable(state.at(n.level)), (round | state).at(n.level)
	added := p.compute(n, term.Sub, p.tallyOf(n.args[1], op).node, p.beyond(sofar, op))
	added.isFactor = true
	step := p.compute(n, term.Add, sofar, added)
	sum := p.auxiliary(node{kind: loop, args: []*node{p.tallyOf(n.args[0], op).node, step}, level: n.level, rounds: n.rounds, side: n.side})
	sum.params, sum.line = n.params|bar, n.line
	return sum, func() string {
		if p.formOf(added).params()&state.at(n.level) != 0 {
			refuse("a round of the loop %s takes its own extreme more than once", p.describe(n))
		}
		p.lemmaOf(added)
		law := fmt.Sprintf("tallies_rounds _ %s _ _ (fun%s bar => %s) _ %s _ _",
			stepText(n.args[1], n.level, state), own.binders(), p.text(added), proofOf(n.args[0]))
		return fmt.Sprintf("refine (%s); [intros %s; exact (tallies_more _ _ _ %s %s) | intros; rewrite !%s; reflexivity]",
			law, own.names(), sofar, proofOf(n.args[1]), p.nameFor(added, "is"))
	}
}

func (p *prover) isTallied(n *node) bool {
	return p.has(talliesExtremes) && n.params == 0 && p.extremeOf(n) != term.Const
}

// longExtremeForm is an atom that only the node is equal to, or else the first extreme that had its tally.
func (p *prover) longExtremeForm(n *node) *form {
	p.useful |= talliesExtremes
	if !p.isTallied(n) {
		return p.opaque(n)
	}
	op := p.extremeOf(n)
	members := p.formOf(p.tallyOf(n, op).node).atoms()
	a := p.nodeAtom(n, prefixes[op]+fingerprint(lists.Map(members, byOrder)))
	if a.node == n {
		return &form{poly: a.to(1)}
	}
	return &form{poly: a.to(1), script: func() string {
		p.preludes["tallies"], p.preludes["loops"] = true, true
		own, other := p.tallyOf(n, op), p.tallyOf(a.node, op)
		signs := lists.Map(members, func(member *atom) string {
			return fmt.Sprintf("assert (0 <= %s) by not_negative; ", p.atomText(member))
		})
		return fmt.Sprintf("refine (same_tally _ _ _ _ _ %s %s _); intro bar; %s", own.lemma(), other.lemma(),
			p.opening().rewrite(own.node, other.node).then(strings.Join(signs, "")+"split; lra"))
	}}
}
