package summary

import (
	"cmp"
	"slices"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/memo"
)

// Suppose that some run stops short, and take the first change of the history that it lacks. Whoever is to make that one
// is in a wait, with all earlier changes made. So it is enough that no wait goes round once its signal has every change
// from before the next write of the waiting warp. That is its deadline.

// checkProgress requires that every wait ends, and that the blocks which it is for can start.
func (s *summary) checkProgress() (proof Proof) {
	waiters, first := map[*actor]bool{}, (*knot)(nil)
	for _, a := range s.actors {
		if k := s.endlessWait(a, never); k != nil {
			panic(unproved(k.nodes[0].site, "in some orders this wait may miss its signal"))
		}
		for _, k := range a.knots {
			if s.waitsForOthers(a, k) {
				waiters[a], first = true, cmp.Or(first, k)
			}
		}
	}
	if len(waiters) == 0 || s.waitOnlyForStarted(waiters) {
		return proof
	}
	// If more fit than can be waiting, each of the rest gets its turn.
	proof.Residents = min(int64(len(waiters))+1, s.Blocks())
	if surely, _ := s.Residency(); surely < proof.Residents {
		const what = "this waits for blocks that need not have started: %s may hold only %d of the %d"
		panic(unproved(first.nodes[0].site, what, s.GPU, surely, s.Blocks()))
	}
	return proof
}

// waitsForOthers reports whether a knot is a wait for a change by another actor. Whoever holds a lock has started.
func (s *summary) waitsForOthers(a *actor, k *knot) bool {
	return slices.ContainsFunc(k.inner, func(e *edge) bool {
		return slices.ContainsFunc(e.from.slots, func(sl slot) bool {
			return sl.signal.lock == nil && slices.ContainsFunc(sl.signal.cell.Changes, func(c *joint.Change) bool {
				return slices.ContainsFunc(s.copies[c], func(c *copyOfChange) bool { return c.span.Actor != a.index })
			})
		})
	})
}

// waitOnlyForStarted reports whether all who wait are jobs, and need only the jobs with earlier tickets.
func (s *summary) waitOnlyForStarted(waiters map[*actor]bool) bool {
	if s.queue == nil || !s.IsSerial || s.crew != wholeBlock {
		return false
	}
	for _, a := range s.actors {
		if a.ticket == nil && (waiters[a] || a.changes != nil) || waiters[a] && s.endlessWait(a, s.queue.endOf(a)) != nil {
			return false
		}
	}
	return true
}

// endlessWait returns a knot that an actor may never leave, if changes from a time on may never come, or nil.
func (s *summary) endlessWait(a *actor, horizon int32) *knot {
	d := deadlines{s.Effects&ir.Signals != 0, map[deadlineKey]int32{}}
	for _, k := range a.knots {
		late := map[*edge]bool{}
		for _, e := range k.inner {
			late[e] = s.isTakenAt(e, min(horizon, d.of(k, e.from.warp)))
		}
		for _, e := range k.inner {
			if late[e] && leadsTo(e.to, e.from, late) {
				return k
			}
		}
	}
	return nil
}

func leadsTo(from, to *node, isFollowed map[*edge]bool) bool {
	return slices.Contains(slices.Concat(knotsOf(from, func(e *edge) bool { return isFollowed[e] })...), to)
}

// isTakenAt reports whether an edge may be taken once all the changes before a time have been made.
func (s *summary) isTakenAt(e *edge, time int32) bool {
	n := e.from
	needed := make([]*state, len(n.slots))
	for i, sl := range n.slots {
		if sl.signal.lock == nil {
			needed[i] = s.within(s.stateAfter(sl.signal, sl.signal.cell.ChangesBy(time-1), nil), n.windows[i])
		}
	}
	return slices.ContainsFunc(e.shares, func(b box) bool {
		for i, states := range b {
			isLate := func(st *state) bool {
				return st.mode >= 0 && (needed[i] == nil || st.index > needed[i].index || st.includes(needed[i]))
			}
			if !slices.ContainsFunc(states, isLate) {
				return false
			}
		}
		return true
	})
}

// within returns a state without the changes that no state of a window has.
func (s *summary) within(st *state, window []*state) *state {
	last := slices.MaxFunc(window, func(a, b *state) int { return a.index - b.index }).phase
	if st.index < last.index {
		return st
	}
	counts := make([]int32, len(last.groups))
	for _, other := range window {
		for i := 0; other.phase == last && i < len(other.counts); i++ {
			counts[i] = max(counts[i], other.counts[i])
		}
	}
	for i := 0; st.phase == last && i < len(st.counts); i++ {
		counts[i] = min(counts[i], st.counts[i])
	}
	return s.stateOf(last, counts)
}

// deadlines has the time of the first write that must wait for a warp at a knot.
type deadlines struct {
	hasHiddenWaits bool // warps may wait for each other at mbarriers
	known          map[deadlineKey]int32
}

type deadlineKey struct {
	knot *knot
	warp int // or -1 for all
}

func (d deadlines) of(k *knot, warp int) int32 {
	if d.hasHiddenWaits || slices.ContainsFunc(k.inner, func(e *edge) bool { return e.hasBarrier }) {
		warp = -1
	}
	return memo.Get(d.known, deadlineKey{k, warp}, func() int32 {
		deadline := int32(never)
		for _, e := range k.exits {
			next := warp
			deadline = min(deadline, e.firstWrites[1])
			if warp < 0 || e.from.warp == warp {
				deadline = min(deadline, e.firstWrites[0])
			}
			if e.hasBarrier {
				next = -1
			}
			if e.to != nil {
				deadline = min(deadline, d.of(e.to.knot, next))
			}
		}
		return deadline
	})
}

// checkRelease requires that a section does not wait for a thread which may itself be in a wait. The probe has served
// that one first, but it may really come later, and be waiting for whoever needs the lock.
func (s *summary) checkRelease(e *edge) {
	take := e.from
	for _, k := range take.actor.knots {
		for _, n := range k.nodes {
			if !e.section.waits || k.inner == nil || !k.future.Has(take.span.ID, 0) {
				break
			}
			for _, sl := range n.slots {
				if holder := take.slots[0].thread; sl.thread != holder && !take.span.Follows(holder%32, n.span.ID, sl.thread%32) {
					panic(unproved(take.site, "this lock is held at a barrier, which another thread may not reach while it waits"))
				}
			}
		}
	}
}
