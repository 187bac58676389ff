package coq

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// The machine runs some loops round by round, such as one that the compiler has unrolled or one that stores. Their sums and extremes are
// chains of like operations. A chain is rolled into a loop again if each of its rounds is the first with every index moved on.

// A link is an operation of a chain. Its argument at one position is the value so far, and nil here.
type link struct {
	op   term.Op
	side int
	line Line
	args []*node
}

type roller struct {
	*graph
	uses  map[*node]int
	done  map[*node]*node
	depth term.Depth
}

// Rolled returns the same operations in the same order, with their long chains as loops. The error is an Obstacle.
func (f *Formulas) Rolled() (rolled *Formulas, err error) {
	r := &roller{graph: newGraph(f.ctx, f.subject), uses: map[*node]int{}, done: map[*node]*node{}}
	for _, n := range slices.Concat(layersOf(f.claims)...) {
		for _, arg := range n.args {
			r.uses[arg]++
		}
	}
	err = catch(func() {
		rolled = &Formulas{r.graph, lists.Map(f.claims, func(c claim) claim {
			return claim{[2]*node{r.roll(c.sides[0]), r.roll(c.sides[1])}, c.given}
		})}
	})
	return rolled, err
}

func (r *roller) roll(n *node) *node {
	return memo.Nested(r.done, n, &r.depth, func() *node {
		if n.kind != operation || !slices.Contains([]term.Op{term.Add, term.MulAdd, term.Max, term.Min}, n.op) {
			return r.withArgs(n, lists.Map(n.args, r.roll))
		}
		value, links := r.chainOf(n)
		for len(links) > 0 {
			rolled, count := r.loopOf(value, links)
			if count == 0 {
				rolled, count = r.follow(value, links[0]), 1
			}
			value, links = rolled, links[count:]
		}
		return value
	})
}

// chainOf goes back from a node through operations like it whose values nothing else uses.
func (r *roller) chainOf(top *node) (start *node, links []link) {
	isInner := func(n *node) bool {
		return n.kind == operation && n.op == top.op && n.line == top.line && r.uses[n] == 1
	}
	n := top
	for ; n == top || isInner(n); n = start {
		carried := term.Truth(n.op != term.MulAdd && !isInner(n.args[0]) && isInner(n.args[1]))
		start = n.args[carried]
		if n.op != term.MulAdd {
			args := make([]*node, 2)
			args[1-carried] = r.roll(n.args[1-carried])
			links = append(links, link{n.op, n.side, n.line, args})
		}
		for i := len(n.args) - 2; i > 0 && n.op == term.MulAdd; i -= 2 {
			links = append(links, link{n.op, n.side, n.line, []*node{nil, r.roll(n.args[i]), r.roll(n.args[i+1])}})
		}
	}
	slices.Reverse(links)
	return r.roll(start), links
}

func (r *roller) follow(value *node, l link) *node {
	args := slices.Clone(l.args)
	args[slices.Index(args, nil)] = value
	return r.intern(node{kind: operation, op: l.op, side: l.side, line: l.line, args: args})
}

// loopOf returns the loop that takes the most links from the first on, and how many those are.
func (r *roller) loopOf(start *node, links []link) (best *node, taken int) {
	const longestRound, fewestRounds = 8, 8
	for period := 1; period <= longestRound && period*fewestRounds <= len(links) && taken < len(links); period++ {
		for level := range mostLevels {
			g := &generaliser{r.graph, level, map[[2]*node]*node{}}
			steps, ok := g.linksOf(links[:period], links[period:2*period])
			if !ok || start.params&loopParams.at(level) != 0 {
				continue
			}
			rounds := 2
			for (rounds+1)*period <= len(links) && g.areRound(steps, links[rounds*period:], int64(rounds)) {
				rounds++
			}
			if rounds >= fewestRounds && rounds*period > taken+period {
				step := r.variable(state.at(level))
				for _, l := range steps {
					step = r.follow(step, l)
				}
				n := node{kind: loop, args: []*node{start, step}, level: level, rounds: amount{int64(rounds)}}
				n.side, n.line = step.side, step.line
				best, taken = r.intern(n), rounds*period
			}
			break
		}
	}
	return best, taken
}

// A generaliser makes one node of those of two rounds, with the round at some level as a variable.
type generaliser struct {
	*graph
	level int
	done  map[[2]*node]*node
}

func (g *generaliser) linksOf(first, second []link) (steps []link, ok bool) {
	for i, l := range first {
		l.args = slices.Clone(l.args)
		for j, arg := range l.args {
			other := second[i].args[j]
			if arg != nil && other != nil {
				l.args[j] = g.general(arg, other)
			}
			if (arg != nil || other != nil) && (l.args[j] == nil || other == nil) {
				return nil, false
			}
		}
		steps = append(steps, l)
	}
	return steps, true
}

// general returns nil if the two differ in more than indices, or already have a use for the level.
func (g *generaliser) general(a, b *node) *node {
	return memo.Get(g.done, [2]*node{a, b}, func() *node {
		switch {
		case (a.params|b.params)&loopParams.at(g.level) != 0:
			return nil
		case a == b:
			return a
		case !a.isLike(b) || a.kind == loop && a.level == g.level:
			return nil
		case a.kind == element:
			at := a.place
			at.gains[g.level] = b.place.at.minus(at.at)
			return g.element(at)
		}
		var args []*node
		for i, arg := range a.args {
			args = append(args, g.general(arg, b.args[i]))
			if args[i] == nil {
				return nil
			}
		}
		return g.withArgs(a, args)
	})
}

// isLike reports whether two nodes differ only in their arguments, or as elements, in the constant of the index.
func (n *node) isLike(other *node) bool {
	a, b := *n, *other
	a.args, a.place.at, b.args, b.place.at = nil, amount{}, nil, amount{}
	if a.kind != variable {
		a.params, b.params = 0, 0
	}
	return len(n.args) == len(other.args) && a.key() == b.key()
}

// areRound reports whether some links start with what the steps are in a round.
func (g *generaliser) areRound(steps, links []link, number int64) bool {
	done := map[[2]*node]bool{}
	var is func(step, actual *node) bool
	is = func(step, actual *node) bool {
		if step == nil || actual == nil || step.params&round.at(g.level) == 0 {
			return step == actual
		}
		return memo.Get(done, [2]*node{step, actual}, func() bool {
			if step.kind != element {
				return step.isLike(actual) && slices.EqualFunc(step.args, actual.args, is)
			}
			at := step.place
			at.at[0], at.gains[g.level] = at.at[0]+number*at.gains[g.level][0], amount{}
			return actual.kind == element && actual.place == at
		})
	}
	return slices.EqualFunc(steps, links[:len(steps)], func(step, actual link) bool { return slices.EqualFunc(step.args, actual.args, is) })
}
