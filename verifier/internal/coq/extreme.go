package coq

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/term"
)

// A nest is a tree of maxima, or of minima, down to its members.
type nest struct {
	op      term.Op
	inner   []*node // the newest first
	members []*node
}

// shown returns the node that stands for one in a nest.
func (p *prover) shown(n *node) *node {
	for p.meaningOf(n) != nil && n.op != term.Call {
		n = p.meaningOf(n).node
	}
	return n
}

func (p *prover) nestOf(root *node) nest {
	t, seen := nest{op: root.op}, map[*node]bool{}
	for pending := []*node{root}; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if seen[n] {
			continue
		}
		seen[n] = true
		switch own := p.shown(n); {
		case own.kind != operation || own.op != t.op:
			t.members = append(t.members, n)
		case own != n:
			t.inner, pending = append(t.inner, n), append(pending, p.meaningOf(n).node)
		default:
			t.inner, pending = append(t.inner, n), append(pending, n.args...)
		}
	}
	slices.SortStableFunc(t.inner, func(a, b *node) int { return b.id - a.id })
	return t
}

// extremeForm is the set of the members of a nest. A large one is the first node that had them all, and is opened only to meet another.
func (p *prover) extremeForm(n *node) *form {
	const mostWrittenOut = 3
	p.preludes["extremes"] = true
	t, members := p.nestOf(n), map[string]poly{}
	if p.has(talliesExtremes) || slices.ContainsFunc(t.members, func(member *node) bool { return p.extremeOf(member) == n.op }) {
		return p.longExtremeForm(n)
	}
	for _, member := range p.polysOf(t.members) {
		members[member.spell(byOrder)] = member
	}
	keys := slices.Sorted(maps.Keys(members))
	operands := lists.Map(keys, func(key string) poly { return members[key] })
	format, tree, result := "%s", fmt.Sprintf("(Member %d)", len(keys)-1), operands[0]
	for i := len(keys) - 2; i >= 0 && len(keys) <= mostWrittenOut; i-- {
		format, tree = prefixes[n.op]+" %s ("+format+")", fmt.Sprintf("(Both (Member %d) %s)", i, tree)
	}
	var first *node
	if len(keys) > mostWrittenOut {
		a := p.nodeAtom(n, prefixes[n.op]+fingerprint(keys))
		if a.node == n {
			return &form{poly: a.to(1)}
		}
		result, first = a.to(1), a.node
	} else if len(keys) > 1 {
		result = p.intern(atom{format: format, operands: operands, source: n, isPivot: true}).to(1)
	}
	return &form{poly: result, script: func() string {
		all := t
		if first != nil {
			other := p.nestOf(first)
			all.inner, all.members = slices.Concat(t.inner, other.inner), slices.Concat(t.members, other.members)
			tree = p.treeOf(first, keys)
			slices.SortStableFunc(all.inner, func(a, b *node) int { return b.id - a.id })
		}
		values := strings.Join(lists.Map(operands, p.operandText), "; ")
		last := fmt.Sprintf("exact (same_%s [%s] %s %s eq_refl)", prefixes[n.op], values, p.treeOf(n, keys), tree)
		return p.openingNest(all.inner) + p.opening().rewrite(all.members...).then(last)
	}}
}

// openingNest returns the tactics that show the members of some nests.
func (p *prover) openingNest(inner []*node) (script string) {
	var names []string
	done := map[*node]bool{}
	for _, n := range inner {
		if m := p.meaningOf(n); m == nil {
			p.text(n)
			lists.AddOnce(&names, n.name)
		} else if !done[n] {
			script, names, done[n] = script+unfolding(names...)+"rewrite "+m.lemma()+"; ", nil, true
		}
	}
	return script + unfolding(names...)
}

func (p *prover) treeOf(n *node, keys []string) string {
	const longest = 1 << 18
	var text strings.Builder
	var write func(x *node)
	write = func(x *node) {
		own := p.shown(x)
		if own.kind != operation || own.op != n.op {
			place, _ := slices.BinarySearch(keys, p.formOf(x).spell(byOrder))
			fmt.Fprintf(&text, "(Member %d)", place)
			return
		} else if text.Len() > longest {
			refuse("an extreme %s has too many members", p.describe(n))
		}
		text.WriteString("(Both ")
		write(own.args[0])
		write(own.args[1])
		text.WriteString(")")
	}
	write(n)
	return text.String()
}

// extremeMeaning takes a selection as the extreme that it is, and drops a constant that is huge enough to lose.
func (p *prover) extremeMeaning(n *node) (_ *node, script func() string) {
	if n.kind != operation {
		return nil, nil
	}
	if cond := n.args[0]; n.op == term.Select && (cond.op == term.Less || cond.op == term.AtMost) {
		op := term.Min
		if n.args[1] == cond.args[1] && n.args[2] == cond.args[0] {
			op = term.Max
		} else if !slices.Equal(n.args[1:], cond.args) {
			return nil, nil
		}
		p.preludes["extremes"] = true
		return p.compute(n, op, cond.args...), func() string {
			return fill("exact (%s_%s %s %s)", []any{prefixes[cond.op], prefixes[op], cond.args[0], cond.args[1]})
		}
	}
	for i := 0; i < 2 && p.has(dropsSentinels) && (n.op == term.Max || n.op == term.Min); i++ {
		sentinel, other := n.args[i], n.args[1-i]
		condition, size := sentinel.String()+" <= %s", -sentinel.literal.Value
		if n.op == term.Min {
			condition, size = "%s <= "+sentinel.String(), -size
		}
		hasRival := slices.ContainsFunc(other.huge, func(constant *node) bool { return constant != sentinel })
		if sentinel.kind == number && size >= term.LeastMask && !hasRival {
			return other, func() string {
				return fmt.Sprintf("exact (%s_%s _ _ %s)", prefixes[n.op], [...]string{"right", "left"}[i], p.assume(other, n, condition))
			}
		}
	}
	return nil, nil
}
