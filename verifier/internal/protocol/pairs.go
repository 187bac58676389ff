package protocol

import (
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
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

func (c *checker) checkAccesses(speculates bool) {
	type key struct {
		access
		guard  *poly.Cond
		launch *launch
	}
	var distinct []event[*access]
	seen := map[key]bool{}
	for _, e := range eventsOf[*access](c.protocol) {
		a, k := e.node, key{*e.node, e.guard, e.launch}
		k.place, k.copies, k.values, k.collective = (place{}), 0, nil, nil
		if seen[k] {
			continue
		}
		seen[k], distinct = true, append(distinct, e)
		c.ruleOut(e.within().And(a.array.contains(a.offset, a.size).Not()), a.lead(finding.OutOfBounds, "out of bounds"), e.blocks()...)
		c.checkAlignment(e)
	}
	for _, t := range []twin{{poly.Renaming(poly.Thread), true}, {poly.Renaming(poly.Thread | poly.Block), false}} {
		for i, first := range distinct {
			for _, second := range distinct[i:] {
				if first.launch == second.launch && first.node.mayConflict(second.node, t, speculates) && !c.isDone() {
					c.checkRace(first, second, t)
				}
			}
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

func (a *access) mayConflict(b *access, t twin, speculates bool) bool {
	if speculates && a.array.declared != nil && (a.verb == reads || b.verb == reads) && !a.isVolatile && !b.isVolatile {
		return false
	}
	if a.size == b.size && (a.isVolatile && b.verb == updates || b.isVolatile && a.verb == updates) {
		return false
	}
	return a.array == b.array && (a.verb != b.verb || a.verb == writes) && (t.isNeighbour || a.array.space != ir.Shared)
}

func (c *checker) checkRace(first, second event[*access], t twin) {
	a, b, l, p := first.node, second.node, first.launch, c.family.Pool
	gap := a.offset.Sub(t.Int(b.offset))
	race := gap.Within(p.Const(1-a.size), p.Const(b.size-1))
	if a.size == b.size { // both are aligned, which is claimed apart
		race = gap.EQ(p.Zero)
	}
	if t.isNeighbour {
		isOrdered := a.syncwarps.EQ(t.Int(b.syncwarps)).Not().And(t.sharesWarp(l))
		mayBeTwo := t.differsIn(l.threadIdx).Or(p.Bool(a != b && (a.isForOthers || b.isForOthers)))
		race = race.And(a.barriers.EQ(t.Int(b.barriers))).And(mayBeTwo).And(isOrdered.Not())
	} else {
		race = race.And(t.differsIn(l.blockIdx))
	}
	if race == p.False {
		return
	}
	race = race.And(first.within()).And(t.Cond(second.within()))
	if a.verb == writes && b.verb == writes && a.size == b.size && !c.refutes(race) {
		race = race.And(a.value.EQ(t.Int(b.value)).Not())
	}
	block := first.blocks()[0]
	c.ruleOut(race, func() Lead {
		return leadAt(a.place, finding.Race, "the %s of %s may race with the %s of %s at %s",
			a.verb, a.element(), b.verb, b.element(), b.position)
	}, block, t.Int(block))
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
	divergent := map[*launch]bool{}
	for _, e := range waits {
		divergent[e.launch] = divergent[e.launch] || e.guard.Has(poly.Lane)
	}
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
			if !divergent[first.launch] || first.launch != second.launch || b.isPartial() || b.isAligned || a.operation == b.operation {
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
	isNamed := p.False
	for i := range int64(warpSize) {
		isNamed = isNamed.Or(p.Bool(w.mask>>i&1 == 1).And(lane.EQ(p.Const(i))))
	}
	comes := other.Cond(e.guard).And(w.barriers.EQ(other.Int(w.barriers))).And(w.meetings.EQ(other.Int(w.meetings)))
	isMissing := other.Cond(e.launch.domain.And(isNamed)).And(other.sharesWarp(e.launch)).And(comes.Not())
	return e.within().And(isNamed.Not().Or(isMissing))
}
