package protocol

import (
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

func (a *access) mayConflict(b *access, t twin, speculates bool) bool {
	if speculates && a.array.declared != nil && (a.verb == reads || b.verb == reads) && !a.isVolatile && !b.isVolatile {
		return false
	}
	if a.size == b.size && (a.isVolatile && b.verb == updates || b.isVolatile && a.verb == updates) {
		return false
	}
	return a.array == b.array && (a.verb != b.verb || a.verb == writes) && (t.isNeighbour || a.array.space != ir.Shared)
}

// A pair is an access of one thread, and an access of its twin.
type pair struct {
	*poly.Pool
	twin
	first, second event[*access]
}

// A kinship says how close the two threads of a pair are.
type kinship struct {
	sameThread, sameWarp *poly.Cond
	order                int // within a round: below 0 if the first access comes first, and 0 if they are one
}

// meets is when both accesses happen, and have a byte in common.
func (p pair) meets() *poly.Cond {
	a, b := p.first.node, p.second.node
	gap := a.offset.Sub(p.Int(b.offset))
	overlaps := gap.Within(p.Const(1-a.size), p.Const(b.size-1))
	if a.size == b.size { // both are aligned, which is claimed apart
		overlaps = gap.EQ(p.Zero)
	}
	if overlaps == p.False {
		return overlaps
	}
	return overlaps.And(p.first.within()).And(p.Cond(p.second.within()))
}

// rounds returns when the first access is in an earlier round of the loops around both, and when in the same.
func (p pair) rounds() (earlier, same *poly.Cond) {
	earlier, same = p.False, p.True
	for _, l := range p.first.loops {
		if k := l.counter.Value; slices.Contains(p.second.loops, l) {
			earlier, same = earlier.Or(same.And(k.LT(p.Int(k)))), same.And(k.EQ(p.Int(k)))
		}
	}
	return earlier, same
}

// unordered is when neither access is over before the other starts.
func (p pair) unordered(k kinship) *poly.Cond {
	a, b, l := p.first.node, p.second.node, p.first.launch
	switch {
	case !p.isNeighbour:
		return p.differsIn(l.blockIdx)
	case a.isForOthers || b.isForOthers:
		k.sameThread = k.sameThread.And(p.Bool(k.order == 0))
	}
	own, others := a.clock, b.substitute(p.Substitution)
	isSignalled := l.signals(own, others, itself).And(p.Bool(!a.isAsync)).Or(l.signals(others, own, p.Cond).And(p.Bool(!b.isAsync)))
	if !a.isAsync && !b.isAsync {
		isSynced := own.syncwarps.EQ(others.syncwarps).Not().And(k.sameWarp)
		return own.barriers.EQ(others.barriers).And(k.sameThread.Or(isSynced).Or(isSignalled).Not())
	}
	swap := poly.Values{}
	for _, v := range variablesOf(l.threadIdx) {
		swap[v], swap[p.Int(v.Value).Atom()] = p.Int(v.Value), v.Value
	}
	together, otherThread := p.True, swap.Substitution()
	for _, comes := range l.optionalBarriers {
		together = together.And(comes.Xor(otherThread.Cond(comes)).Not())
	}
	// precedes is when an access at the time x is over by the time y.
	precedes := func(isAsync bool, x, y clock, isEarlier *poly.Cond) *poly.Cond {
		if !isAsync {
			isSynced := x.barriers.EQ(y.barriers).And(x.syncwarps.LT(y.syncwarps)).And(k.sameWarp)
			return x.barriers.LT(y.barriers).Or(isSynced).Or(k.sameThread.And(isEarlier))
		}
		// What the copying thread had awaited at the last wait before y is only known if it has passed the same ones.
		known := y.substitute(otherThread)
		byBlock := x.commits.LT(known.awaitedByBlock).And(together)
		if l.optionalBarriers != nil && y.awaitedByBlock.Has(poly.Lane) {
			byBlock = p.False
		}
		byWarp := x.commits.LT(known.awaitedByWarp).And(p.Bool(!l.waitsDiverge)).And(k.sameWarp)
		return byBlock.Or(byWarp).Or(k.sameThread.And(x.commits.LT(y.awaited)))
	}
	earlier, same := p.rounds()
	isFirst, isSecond := earlier.Or(same.And(p.Bool(k.order <= 0))), earlier.Or(same.And(p.Bool(k.order < 0))).Not()
	isOne := k.sameThread.And(same).And(p.Bool(k.order == 0))
	return precedes(a.isAsync, own, others, isFirst).Or(precedes(b.isAsync, others, own, isSecond)).Or(isOne).Or(isSignalled).Not()
}

// checkRaces looks at the threads of two bundles one by one if it can, and else asks the solver about each pair of members.
func (c *checker) checkRaces(first, second *bundle, t twin) {
	p := pair{c.family.Pool, t, first.event, second.event}
	unordered := p.unordered(kinship{p.False, p.False, 1})
	if unordered == p.False {
		return
	}
	meets, isShifted := p.meets(), first.isShiftedFrom(second, t)
	if !t.isNeighbour {
		isShifted = p.True
	}
	isInStep := c.refutesLinearly(meets.And(unordered).And(isShifted))
	if isInStep && isShifted == p.True {
		return
	}
	for i, a := range first.members {
		for j, b := range second.members {
			if (first != second || i <= j) && !c.isDone() && (!isInStep || !c.areApart(p, meets, a, b)) {
				c.checkRace(t, a, b)
			}
		}
	}
}

// areApart reports whether two members cannot race, given that their bundles meet only at equal coordinates.
func (c *checker) areApart(p pair, meets *poly.Cond, a, b *member) bool {
	var occurs, clashes [3]bool // by how close the threads are
	var values [2][]class
	_, sameRound := p.rounds()
	warps := p.first.launch.warps()
	for x, y := range a.overlaps(b) {
		closeness := 0
		if x == y {
			closeness = 2
		} else if warps != nil && warps[x] == warps[y] {
			closeness = 1
		}
		if values[0] == nil && x != y && a.node.mayAgree(b.node) && slices.Equal(a.loops, b.loops) {
			values = c.classify(a.event, b.event)
		}
		occurs[closeness], clashes[closeness] = true, clashes[closeness] || values[0] == nil || values[0][x] != values[1][y]
	}
	for closeness := range occurs {
		if !occurs[closeness] {
			continue
		}
		race := p.unordered(kinship{p.Bool(closeness > 1), p.Bool(closeness > 0), a.order - b.order})
		if !c.refutesLinearly(race.And(meets).And(p.Bool(clashes[closeness]).Or(sameRound.Not()))) {
			return false
		}
	}
	return true
}

// mayAgree reports whether two accesses do not race if their values are equal.
func (a *access) mayAgree(b *access) bool {
	return a.verb == writes && b.verb == writes && a.size == b.size && !a.isAsync && !b.isAsync
}

func (c *checker) checkRace(t twin, first, second *member) {
	l := first.launch
	mayBeIdle := func(m *member) bool {
		return l.isTriton && m.node.verb == reads && m.node.array.space == ir.Global && !m.node.isAsync
	}
	if mayBeIdle(second) {
		first, second = second, first
	}
	p, a, b := pair{c.family.Pool, t, first.event, second.event}, first.node, second.node
	race := p.unordered(kinship{p.differsIn(l.threadIdx).Not(), p.sharesWarp(l), first.order - second.order})
	if race == p.False {
		return
	}
	race = race.And(p.meets())
	if a.mayAgree(b) && !c.refutes(race) {
		race = race.And(a.value.EQ(p.Int(b.value)).Not())
	}
	block := p.first.blocks()[0]
	pursue := func() {
		c.ruleOut(race, func() Lead {
			return leadAt(a.place, finding.Race, "the %s of %s may race with the %s of %s at %s",
				a.verb, a.element(), b.verb, b.element(), b.position)
		}, block, p.Int(block))
	}
	if mayBeIdle(first) && !c.refutes(race) {
		c.idleReads = append(c.idleReads, idleRead{first, race, pursue})
	} else {
		pursue()
	}
}

// Triton repeats a load in the threads that have no element of their own. An idleRead races, but may be one of those.
type idleRead struct {
	*member
	races  *poly.Cond
	pursue func()
}

// checkIdleReads pursues the races of reads, unless nothing depends on what those find when they race.
func (c *checker) checkIdleReads() {
	if c.idleReads == nil {
		return
	}
	t := newTaint(c, func(a *access) *poly.Cond {
		races := c.family.Pool.False
		for _, r := range c.idleReads {
			if r.has(a) {
				races = races.Or(r.races)
			}
		}
		return races
	})
	isUsed := false
	c.protocol.visit(func(n node, s scope) { isUsed = isUsed || !c.refutes(t.ofNode(n, s)) })
	for i := 0; isUsed && i < len(c.idleReads); i++ {
		c.idleReads[i].pursue()
	}
}
