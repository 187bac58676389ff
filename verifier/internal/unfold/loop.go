package unfold

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A loop is a stretch of rounds, with the data that it carries. It is a machine.Loop.
type loop struct {
	*Sheet
	depth   int
	count   affine.Linear
	carried map[term.Term]term.Term // by the value at its start
	finals  map[term.Term]term.Term
}

// A cell is a value that each round of a loop makes from the last. One symbol stands for it at the
// start of a round, and another for it after the last.
type cell struct {
	*loop
	number      int
	t           term.Type
	start, next term.Term
	hasNext     bool

	contents         // of both, and of the cells that they have, apart from its own loop
	reads    []*cell // those of its own loop that next has, or nil until they are needed
}

func (s *Sheet) Open(depth int) machine.Loop { return s.open(depth) }

func (s *Sheet) open(depth int) *loop {
	return &loop{Sheet: s, depth: depth, carried: map[term.Term]term.Term{}, finals: map[term.Term]term.Term{}}
}

func (l *loop) newCell(t term.Type, start term.Term) *cell {
	c := &cell{loop: l, number: len(l.cells), t: t, start: start}
	l.cells, l.own = append(l.cells, c), append(l.own, c)
	return c
}

func (c *cell) state() term.Term { return c.Symbol(c.t, 2*c.number, term.Wild(c.t)) }
func (c *cell) final() term.Term { return c.Symbol(c.t, 2*c.number+1, term.Wild(c.t)) }

func (k *Book) cellOf(symbol term.Term) (c *cell, isFinal bool) {
	return k.cells[k.NumberOf(symbol)/2], k.NumberOf(symbol)%2 == 1
}

func (c *cell) include(m summary) (hasGrown bool) {
	known := c.contents
	c.contents = c.with(m.without(c.depth))
	return c.contents != known
}

// Carry leaves what a pipeline holds as it is, since the next round has the same with its elements moved on.
// Places that hold one value share a cell, as a row's maximum does in each of its threads.
func (l *loop) Carry(start term.Term) term.Term {
	return memo.Get(l.carried, start, func() term.Term {
		if l.isInTransit(start, 3) {
			return start
		}
		return l.newCell(l.TypeOf(start), start).state()
	})
}

// isInTransit reports whether x is a few steps from elements, all of which follow the rounds.
func (l *loop) isInTransit(x term.Term, steps int) bool {
	switch v := l.View(x); {
	case l.Flags(x)&term.Variable == 0:
		return true
	case v.Op == term.Input:
		a, _ := l.leaf(x, &v)
		return a.shift[affine.RoundAxis(l.depth)] != 0
	case steps == 0 || v.Arity() == 0 || v.Op == term.Load || combinerOf(&v) != term.Operation{}:
		return false
	default:
		return !slices.ContainsFunc(v.Args[:v.Arity()], func(arg term.Term) bool { return !l.isInTransit(arg, steps-1) })
	}
}

// moved returns what is in transit, so many rounds later. If that is after the loop, it has no more to do with the rounds.
func (l *loop) moved(x term.Term, rounds affine.Linear, isAfter bool) term.Term {
	v := l.View(x)
	switch {
	case l.Flags(x)&term.Variable == 0:
		return x
	case v.Op != term.Input:
		return l.Again(&v, func(arg term.Term) term.Term { return l.moved(arg, rounds, isAfter) }, nil)
	}
	a, at := l.leaf(x, &v)
	axis := affine.RoundAxis(l.depth)
	index := affine.Linear{At: at, Shift: a.shift}.Plus(rounds, a.shift[axis])
	if isAfter {
		index.Shift[axis] = 0
	}
	return l.element(a.version, index, a.slot)
}

func (l *loop) ownCell(x term.Term) *cell {
	if l.Op(x) != term.Symbol || l.row(x) != nil {
		return nil
	}
	c, _ := l.cellOf(x)
	return c
}

func (l *loop) Follows(carried, next term.Term) bool {
	c := l.ownCell(carried)
	switch {
	case c == nil:
		return l.moved(carried, affine.Linear{At: 1}, false) == next
	case c.hasNext:
		return c.next == next
	}
	c.next, c.hasNext = next, true
	// Only a constant has no type of its own.
	return !next.IsUntracked() && (l.TypeOf(next) == c.t || l.TypeOf(next) == 0)
}

func (l *loop) Close(count affine.Linear) { l.count = count }

func (l *loop) Final(carried term.Term) term.Term {
	return memo.Get(l.finals, carried, func() term.Term {
		if c := l.ownCell(carried); c != nil {
			return c.final()
		}
		return l.moved(carried, l.count, true)
	})
}

// readsOf returns the cells of c's loop that its next value is made from.
func (c *cell) readsOf() []*cell {
	if c.reads != nil {
		return c.reads
	}
	c.reads = []*cell{}
	seen := map[term.Term]bool{}
	for pending := []term.Term{c.next}; len(pending) > 0; {
		x := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if c.summaryOf(x).states>>c.depth&1 == 0 || seen[x] {
			continue
		}
		seen[x] = true
		if other := c.ownCell(x); other == nil {
			v := c.View(x)
			pending = append(append(pending, v.Args[:v.Arity()]...), c.row(x)...)
		} else if other.loop == c.loop {
			c.reads = append(c.reads, other)
		} else {
			pending = append(pending, other.start, other.next)
		}
	}
	return c.reads
}

// dependsOn reports whether c is made from an earlier value of a cell.
func (c *cell) dependsOn(other *cell) bool {
	reached := slices.Clone(c.readsOf())
	for done := 0; done < len(reached) && !slices.Contains(reached, other); done++ {
		lists.AddOnce(&reached, reached[done].readsOf()...)
	}
	return slices.Contains(reached, other)
}

func (c *cell) accumulates() bool { return c.dependsOn(c) }
