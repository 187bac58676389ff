package summary

import (
	"slices"

	"warpproof/verifier/internal/machine/internal/joint"
)

// A window is the states that a read of a signal may find: those that have every change which must come before
// the read, and none that must come after it.

// openWindows gives each node its windows, and reports whether any has changed.
func (s *summary) openWindows() (hasChanged bool) {
	const freeRevisions = 8
	for _, a := range s.actors {
		for _, k := range a.knots {
			for _, n := range k.nodes {
				if n.request == nil {
					continue
				}
				windows := make([][]*state, len(n.slots))
				for i := range n.slots {
					windows[i] = s.window(n, &n.slots[i])
					if n.revisions > freeRevisions { // from then on they only grow, so that the search ends
						windows[i] = merged(n.windows[i], windows[i])
					}
				}
				if !areEqualBoxes(windows, n.windows) {
					n.windows, n.isSplit, a.mayWant, hasChanged = windows, false, true, true
					n.revisions++
				}
			}
		}
	}
	return hasChanged
}

func merged(known, more []*state) []*state {
	if known == nil || slices.Equal(known, more) {
		return more
	}
	has := make(map[*state]bool, len(known))
	for _, st := range known {
		has[st] = true
	}
	return append(slices.Clip(known), slices.DeleteFunc(more, func(st *state) bool { return has[st] })...)
}

func (s *summary) precedes(c *joint.Change, n *node, thread int) bool {
	copies := s.copies[c]
	return copies != nil && !slices.ContainsFunc(copies, func(c *copyOfChange) bool {
		return !n.span.Follows(thread%32, c.span.ID, c.thread%32)
	})
}

func (s *summary) follows(c *joint.Change, n *node, thread int) bool {
	copies := s.copies[c]
	return copies != nil && !slices.ContainsFunc(copies, func(c *copyOfChange) bool {
		return !c.span.Follows(c.thread%32, n.span.ID, thread%32)
	})
}

// bounds returns how many changes of each group must come before a read, and how many can.
func (s *summary) bounds(p *phase, n *node, sl *slot) (least, most []int32) {
	least, most = make([]int32, len(p.groups)), make([]int32, len(p.groups))
	for i, group := range p.groups {
		for _, c := range group {
			switch {
			case c == sl.ticket || s.follows(c, n, sl.thread):
			case s.precedes(c, n, sl.thread):
				least[i]++
				most[i]++
			default:
				most[i]++
			}
		}
	}
	return least, most
}

func (s *summary) window(n *node, sl *slot) (states []*state) {
	g := sl.signal
	if g.lock != nil {
		return g.lock.window(n.isAtomic)
	}
	if sl.ticket != nil {
		p := g.phaseOf[sl.ticket]
		least, most := s.bounds(p, n, sl)
		return s.between(p, least, most)
	}
	isPositive := func(count int32) bool { return count > 0 }
	states = []*state{s.whole(g.phases[0])}
	for _, p := range g.phases[1:] {
		least, most := s.bounds(p, n, sl)
		hasBegun := slices.ContainsFunc(least, isPositive)
		if hasBegun {
			states = states[:0]
		}
		switch {
		case !p.isStores && hasBegun:
			states = append(states, s.between(p, least, most)...)
		case !p.isStores:
			states = append(states, s.between(p, least, most)[1:]...) // the first is the end of the phase before
		case most[0] > 0:
			states = append(states, s.whole(p))
		}
		if !slices.EqualFunc(most, p.groups, func(count int32, group []*joint.Change) bool { return int(count) == len(group) }) {
			break
		}
	}
	return states
}

// guessWindows gives a new node something to start from: what its threads saw in the history or, of a signal that has
// few states, all of those.
func (p *probe) guessWindows(n *node, previous *node) {
	const fewStates = 4
	if n.idleRounds > 0 && n.slots[0].ticket == nil {
		n.windows = previous.windows
		return
	}
	for i := range n.slots {
		sl := &n.slots[i]
		g := sl.signal
		var window []*state
		switch seen := p.recall(sl); {
		case g.lock != nil:
			window = g.lock.window(n.isAtomic)
		case seen != nil:
			window = []*state{seen}
		case len(g.cell.Changes) < fewStates && sl.ticket == nil:
			for changes := range len(g.cell.Changes) + 1 {
				window = merged(window, []*state{p.stateAfter(g, changes, nil)})
			}
		default:
			n.windows = nil
			return
		}
		n.windows = append(n.windows, window)
	}
}

// recall returns what a slot's read found in the history, the last time before its thread went on to write, or nil.
func (p *probe) recall(sl *slot) *state {
	g := sl.signal
	if sl.ticket != nil {
		if p.ownerOf(sl.ticket) != p.actor {
			return nil
		}
		return p.stateAfter(g, g.cell.ChangesBy(sl.ticket.Time-1), g.phaseOf[sl.ticket])
	}
	if g.lock != nil {
		return nil
	}
	until, changes := p.nextOwnWrite(sl.thread), -1
	for _, poll := range p.pollsOf(g, p.actor) {
		isOwn := poll.By.Index == sl.thread || p.actor.ticket != nil
		if isOwn && poll.Time < until {
			changes = poll.Changes
		}
	}
	if changes < 0 {
		return nil
	}
	return p.stateAfter(g, changes, nil)
}

// pollsOf returns the reads of a signal by an actor.
func (s *summary) pollsOf(g *signal, a *actor) []joint.Poll {
	if g.polls == nil {
		g.polls = map[*actor][]joint.Poll{}
		for _, poll := range g.cell.Polls {
			owner := s.actorAt(poll.By, poll.Time)
			g.polls[owner] = append(g.polls[owner], poll)
		}
	}
	return g.polls[a]
}
