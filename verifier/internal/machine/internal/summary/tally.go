package summary

import (
	"slices"

	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
)

// Every run must make each change of the history once. So every path from a node must make the same ones, but for a
// part that goes with a token, such as the last ticket: whoever gets that plays the part, and exactly one does.

func digestOf(c *joint.Change) joint.Digest { return joint.Digest{}.With(uint64(c.Time)) }

type tally struct {
	*summary
	parts map[any]joint.Digest // by token
}

func (s *summary) checkTally() {
	t := tally{s, map[any]joint.Digest{}}
	var total joint.Digest
	for _, a := range s.actors {
		rest := map[*knot]joint.Digest{}
		for _, k := range slices.Backward(a.knots) {
			rest[k] = t.from(k, rest)
		}
		total = total.Plus(rest[a.knots[0]])
	}
	for token, part := range t.parts {
		total = total.Plus(part)
		if c, ok := token.(*joint.Change); ok && part != (joint.Digest{}) && !s.isSurelyMade(c) {
			panic(unproved(c.Site, "in some orders none may make this change of %v", c.Datum))
		}
	}
	for _, c := range s.Changes {
		if !s.locks.isProtected[c] {
			total = total.Minus(digestOf(c))
		}
	}
	if total != (joint.Digest{}) {
		panic(unproved(0, "which writes they make depends on their order"))
	}
}

// partTokens returns the tokens of which a run that takes an edge uses one. A nil stands for none.
func partTokens(e *edge) (tokens []any) {
	switch n := e.from; {
	case n.request == nil || !n.isAtomic:
	case e.keys[0].change != nil:
		return []any{e.keys[0].change}
	case n.slots[0].ticket != nil && e.shares[0][0][0].hasPlaces():
		for _, b := range e.shares {
			for _, st := range b[0] {
				tokens = append(tokens, st)
			}
		}
		return tokens
	}
	return []any{nil}
}

// hasPlaces reports whether each state of a phase but its last is found by exactly one read.
func (p *phase) hasPlaces() bool { return len(p.groups) == 1 && p.isAllHeeded }

// from returns the writes that follow a knot, without the parts of tokens.
func (t *tally) from(k *knot, rest map[*knot]joint.Digest) joint.Digest {
	site := k.nodes[0].siteOrZero()
	if k.exits == nil {
		panic(unproved(site, "in some orders this wait may never end"))
	}
	if slices.ContainsFunc(k.inner, func(e *edge) bool { return e.firstWrites != [2]int32{never, never} }) {
		panic(unproved(site, "how often a loop with this read writes depends on their order"))
	}
	type way struct {
		writes joint.Digest
		token  any
	}
	var ways []way
	for _, e := range k.exits {
		writes := e.tally
		if e.to != nil {
			writes = writes.Plus(rest[e.to.knot])
		}
		for _, token := range partTokens(e) {
			ways = append(ways, way{writes, token})
		}
	}
	known := ways[max(0, slices.IndexFunc(ways, func(w way) bool {
		_, hasPart := t.parts[w.token]
		return hasPart || w.token == nil
	}))]
	common := known.writes.Minus(t.parts[known.token])
	for _, w := range ways {
		part, isKnown := t.parts[w.token]
		if !isKnown && w.token != nil {
			t.parts[w.token] = w.writes.Minus(common)
		} else if w.writes != common.Plus(part) {
			panic(unproved(site, "which writes follow this read depends on their order"))
		}
	}
	return common
}

func (n *node) siteOrZero() loader.Site {
	if n.request == nil {
		return 0
	}
	return n.site
}

// isSurelyMade reports whether the actor that made an exchange in the history tries it on every path, at a point
// where only another's having made it can keep it from that.
func (s *summary) isSurelyMade(c *joint.Change) bool {
	tries := func(n *node) bool {
		return slices.ContainsFunc(n.edges, func(e *edge) bool { return e.isPossible() && n.request != nil && e.keys[0].change == c }) &&
			!slices.ContainsFunc(n.windows[0], func(st *state) bool { return st.time < c.Time && s.keyOf(&n.slots[0], st).change != c })
	}
	for _, nodes := range knotsOf(s.ownerOf(c).start, func(e *edge) bool { return e.isPossible() && !tries(e.from) }) {
		for _, n := range nodes {
			if !tries(n) && slices.ContainsFunc(n.edges, func(e *edge) bool { return e.isPossible() && e.to == nil }) {
				return false
			}
		}
	}
	return true
}
