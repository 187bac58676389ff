package coq

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/term"
)

// At real sizes, hundreds of threads and rounds do the same on different elements. Operations that differ only in their indices
// become one definition, which takes cursors, and each of them is an instance of that.

// A shaped node is a definition, with where each of its cursors is.
type shaped struct {
	shape *node
	ports []place
}

// A class is what the nodes of one shape have in common.
type class struct {
	nodeKey
	ownGains string // of a loop, what each port of its round gains
}

// adopt returns some claims with their nodes in g. Unless it shares, each node has a definition of its own.
func (g *graph) adopt(claims []claim, shares bool) []claim {
	done := map[*node]shaped{}
	for _, layer := range layersOf(claims) {
		var order []class
		members := map[class][]*node{}
		for _, n := range layer {
			if n.kind == element && !n.place.isScalar {
				done[n] = shaped{g.element(place{n.place.input, index{cursor: firstCursor}}), []place{n.place}}
			} else if !shares || len(n.args) == 0 {
				g.shapeAll([]*node{n}, done)
			} else if c := classOf(n, done); members[c] == nil {
				order, members[c] = append(order, c), []*node{n}
			} else {
				members[c] = append(members[c], n)
			}
		}
		for _, c := range order {
			g.shapeAll(members[c], done)
		}
	}
	return lists.Map(claims, func(c claim) claim {
		for side, n := range c.sides {
			c.sides[side] = g.instance(done[n].shape, lists.Map(done[n].ports, func(p place) index { return p.index }))
		}
		return c
	})
}

// layersOf returns the nodes of some claims, each in a later layer than its arguments.
func layersOf(claims []claim) (layers [][]*node) {
	var all []*node
	heights := map[*node]int{}
	reach := func(nodes []*node) {
		for _, n := range nodes {
			if _, isSeen := heights[n]; !isSeen {
				heights[n], all = 0, append(all, n)
			}
		}
	}
	for _, c := range claims {
		reach(c.sides[:])
	}
	for done := 0; done != len(all); done++ { // it grows meanwhile
		reach(all[done].args)
	}
	slices.SortFunc(all, func(a, b *node) int { return a.id - b.id })
	for _, n := range all {
		for _, arg := range n.args {
			heights[n] = max(heights[n], heights[arg]+1)
		}
		if heights[n] == len(layers) {
			layers = append(layers, nil)
		}
		layers[heights[n]] = append(layers[heights[n]], n)
	}
	return layers
}

func classOf(n *node, done map[*node]shaped) class {
	general := *n
	general.args, general.params = lists.Map(n.args, func(arg *node) *node { return done[arg].shape }), 0
	c := class{nodeKey: general.key()}
	for i, arg := range n.args {
		for _, port := range done[arg].ports {
			if n.isStep(i) {
				c.ownGains += port.gains[n.level].String() + " "
			}
		}
	}
	return c
}

// A column is where each node of a class reads, at one port of one argument.
type column []place

// follows reports whether a column is another one plus a constant.
func (c column) follows(other column) bool {
	gap := c[0].at.minus(other[0].at)
	return slices.EqualFunc(c, other, func(a, b place) bool {
		b.at = b.at.plus(gap)
		return a == b
	})
}

// shapeAll gives the nodes of a class one definition, unless that would take too many cursors.
func (g *graph) shapeAll(members []*node, done map[*node]shaped) {
	first := members[0]
	var ports []column
	bindings := make([]binding, len(first.args))
	for i, arg := range first.args {
		for k, at := range done[arg].ports {
			c, own := column(lists.Map(members, func(n *node) place { return done[n.args[i]].ports[k] })), index{}
			if !slices.ContainsFunc(c, func(other place) bool { return other != at }) {
				bindings[i] = append(bindings[i], at.index)
				continue
			}
			for j := 0; j < len(c) && first.isStep(i); j++ { // the loop's own round stays within its definition
				own.gains[first.level], c[j].gains[first.level] = at.gains[first.level], amount{}
			}
			number := slices.IndexFunc(ports, c.follows)
			if number < 0 && len(ports) == mostCursors {
				for _, n := range members {
					g.shapeAll([]*node{n}, done)
				}
				return
			} else if number < 0 {
				number, ports = len(ports), append(ports, c)
			}
			own.cursor, own.at = firstCursor<<number, c[0].at.minus(ports[number][0].at)
			bindings[i] = append(bindings[i], own)
		}
	}
	var args []*node
	for i, arg := range first.args {
		args = append(args, g.instance(done[arg].shape, bindings[i]))
	}
	made := g.withArgs(first, args)
	for j, n := range members {
		done[n] = shaped{made, lists.Map(ports, func(c column) place { return c[j] })}
	}
}

// instance returns a node with its cursors at some indices.
func (g *graph) instance(n *node, b binding) *node {
	own := make(binding, mostCursors)
	isMoved, rest := false, n.params&^cursors
	for _, cursor := range (n.params & cursors).each() {
		at := b.of(index{cursor: cursor})
		own[cursor.cursorNumber()], isMoved, rest = at, isMoved || at != index{cursor: cursor}, rest|at.params()
	}
	switch {
	case !isMoved:
		return n
	case n.kind == element:
		return g.element(place{n.place.input, b.of(n.place.index)})
	case n.kind == instance:
		return g.instance(n.shape, lists.Map(n.cursors, b.of))
	case n.isTruth(): // a selection needs to see what its condition compares
		return g.withArgs(n, lists.Map(n.args, func(arg *node) *node { return g.instance(arg, b) }))
	}
	return g.intern(node{kind: instance, shape: n, cursors: own, params: rest, huge: n.huge, side: n.side, line: n.line})
}

func (n *node) isTruth() bool {
	return n.kind == operation && slices.Contains([]term.Op{term.Less, term.AtMost, term.Same, term.And, term.Or, term.Xor}, n.op)
}
