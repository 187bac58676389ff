package protocol

import (
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
)

// An event is a node of a kernel, with all that is around it.
type event[N node] struct {
	node N
	scope
}

func eventsOf[N node](p *protocol) (events []event[N]) {
	p.visit(func(n node, s scope) {
		if n, ok := n.(N); ok {
			events = append(events, event[N]{n, s})
		}
	})
	return events
}

// A twin is a second thread, of the same block or of another.
type twin struct {
	*poly.Substitution
	isNeighbour bool // in the same block
}

func (t twin) differsIn(indices [3]*poly.Int) *poly.Cond {
	differs := indices[0].Pool().False
	for _, index := range indices {
		differs = differs.Or(index.EQ(t.Int(index)).Not())
	}
	return differs
}

func (t twin) sharesWarp(l *launch) *poly.Cond {
	warp, _ := l.warpAndLane()
	return warp.EQ(t.Int(warp))
}

func (c *checker) checkAccesses(bundles []*bundle, speculates bool) {
	for _, o := range bundles {
		c.checkPlaces(o)
	}
	for _, t := range []twin{{poly.Renaming(poly.Thread), true}, {poly.Renaming(poly.Thread | poly.Block), false}} {
		for i, first := range bundles {
			for _, second := range bundles[i:] {
				if first.launch == second.launch && first.node.mayConflict(second.node, t, speculates) && !c.isDone() {
					c.checkRaces(first, second, t)
				}
			}
		}
	}
}

// checkPlaces rules out accesses that are out of bounds or misaligned.
func (c *checker) checkPlaces(o *bundle) {
	isInside := c.refutesLinearly(o.within().And(o.node.array.contains(o.node.offset, o.node.size).Not()))
	isAligned := c.refutesLinearly(o.within().And(o.node.array.aligns(o.node.offset, o.node.size).Not()))
	for _, m := range o.members {
		if a := m.node; !isInside {
			c.ruleOut(m.within().And(a.array.contains(a.offset, a.size).Not()), a.lead(finding.OutOfBounds, "out of bounds"), m.blocks()...)
		}
		if !isAligned {
			c.checkAlignment(m.event)
		}
	}
}

func (c *checker) checkAlignment(e event[*access]) {
	a := e.node
	c.ruleOut(e.within().And(a.array.aligns(a.offset, a.size).Not()), a.lead(finding.Misaligned, "misaligned"), e.blocks()...)
}

func (a *access) lead(kind finding.Kind, problem string) func() Lead {
	return func() Lead { return leadAt(a.place, kind, "the %s of %s may be %s", a.verb, a.element(), problem) }
}

// checkReadOnly looks for a load through the read-only cache of what its block may have stored before.
func (c *checker) checkReadOnly() {
	accesses, neighbour := eventsOf[*access](c.protocol), twin{poly.Renaming(poly.Thread), true}
	for i, load := range accesses {
		for j := 0; j < len(accesses) && load.node.isReadOnly; j++ {
			a, store := load.node, accesses[j]
			inBoth := func(l *loop) bool { return l.counter.Has(poly.Thread) && slices.Contains(store.loops, l) }
			mayBeEarlier := j < i || slices.ContainsFunc(load.loops, inBoth)
			if b := store.node; b.verb != reads && a.array == b.array && load.launch == store.launch && mayBeEarlier {
				p := c.family.Pool
				overlaps := a.offset.Sub(neighbour.Int(b.offset)).Within(p.Const(1-a.size), p.Const(b.size-1))
				c.ruleOut(overlaps.And(load.within()).And(neighbour.Cond(store.within())),
					a.lead(Unmodelled, "stale, since it goes through the read-only cache"), load.blocks()...)
			}
		}
	}
}

// checkWaits looks for two threads that wait for each other at different places.
func (c *checker) checkWaits() {
	waits, neighbour := eventsOf[*wait](c.protocol), twin{poly.Renaming(poly.Thread), true}
	for i, first := range waits {
		if first.node.isAligned {
			c.checkUniform(first)
		}
		if first.node.isPartial() || first.node.isAligned {
			c.ruleOut(strays(first), func() Lead {
				return leadAt(first.node.place, finding.Deadlock, "the lanes that come to this %s may not be those of its mask",
					first.node.name)
			}, first.blocks()...)
			continue
		}
		for _, second := range waits[:i] {
			a, b := first.node, second.node
			if !first.launch.waitsDiverge || first.launch != second.launch || b.isPartial() || b.isAligned || a.operation == b.operation {
				continue
			}
			stuck := a.barriers.EQ(neighbour.Int(b.barriers)).And(neighbour.differsIn(first.launch.threadIdx))
			if a.mask != 0 || b.mask != 0 {
				stuck = stuck.And(neighbour.sharesWarp(first.launch)).And(a.meetings.EQ(neighbour.Int(b.meetings)))
			}
			c.ruleOut(stuck.And(first.within()).And(neighbour.Cond(second.within())), func() Lead {
				return leadAt(a.place, finding.Deadlock, "one thread may wait at this %s while another waits at the %s of %s",
					a.name, b.name, b.position)
			}, first.blocks()...)
		}
	}
}

func (w *wait) isPartial() bool { return w.mask != 0 && w.mask != fullMask }

func (c *checker) checkUniform(e event[*wait]) {
	other, differs := twin{poly.Renaming(poly.Lane), true}, c.family.Pool.False
	for _, x := range e.node.uniform {
		differs = differs.Or(x.EQ(other.Int(x)).Not())
	}
	c.ruleOut(differs.And(e.within()).And(other.Cond(e.within())).And(other.sharesWarp(e.launch)), func() Lead {
		return leadAt(e.node.place, Unmodelled, "the lanes of a warp may give this %s different addresses or strides", e.node.name)
	}, e.blocks()...)
}

// strays is when the lanes that come to an instruction in one round are not just those of its mask.
func strays(e event[*wait]) *poly.Cond {
	w, other, p := e.node, twin{poly.Renaming(poly.Lane), true}, e.launch.shared.Pool()
	_, lane := e.launch.warpAndLane()
	isNamed, isOtherNamed := p.True, p.True
	if w.tile != nil {
		isOtherNamed = w.tile.EQ(other.Int(w.tile))
	} else if w.isPartial() {
		isNamed = p.False
		for i := range int64(warpSize) {
			isNamed = isNamed.Or(p.Bool(w.mask>>i&1 == 1).And(lane.EQ(p.Const(i))))
		}
		isOtherNamed = other.Cond(isNamed)
	}
	comes := other.Cond(e.guard).And(w.barriers.EQ(other.Int(w.barriers))).And(w.meetings.EQ(other.Int(w.meetings)))
	isMissing := comes.Under(e.guard).Not().And(other.Cond(e.launch.domain)).And(isOtherNamed).And(other.sharesWarp(e.launch))
	return e.within().And(isNamed.Not().Or(isMissing))
}
