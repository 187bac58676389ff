package summary

import (
	"slices"

	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/memo"
)

// A read of a signal teaches only what all the states that take its edge do, and a state only what the changes that it
// cannot do without have sent.

// lesson returns what a slot learns from any state that takes an edge.
func (s *summary) lesson(e *edge, index int) causality.Message {
	sl := &e.from.slots[index]
	if sl.signal.lock != nil {
		return e.section.markers()
	}
	var least []*state
	for _, b := range e.shares {
		for _, st := range b[index] {
			if !slices.ContainsFunc(least, st.includes) {
				least = append(slices.DeleteFunc(least, func(other *state) bool { return other.includes(st) }), st)
			}
		}
	}
	reader := e.from.actor
	if !s.HasCrossed() {
		reader = nil
	}
	lesson := causality.AllTold
	for _, st := range least {
		if sl.ticket != nil {
			st = s.after(st, sl.ticket)
		}
		lesson = lesson.Intersect(s.message(st, reader))
	}
	return lesson
}

// includes reports whether st has all the changes of another state of its phase.
func (st *state) includes(other *state) bool {
	for i := 0; i < len(st.counts) && st.phase == other.phase; i++ {
		if st.counts[i] < other.counts[i] {
			return false
		}
	}
	return st.phase == other.phase
}

// message returns what a state tells a reader, which is nil if that need not be told apart from other actors.
func (s *summary) message(st *state, reader *actor) causality.Message {
	if st.sweep != s.sweep {
		st.sweep, st.former, st.messages = s.sweep, st.messages, map[*actor]causality.Message{}
	}
	return memo.Get(st.messages, reader, func() causality.Message {
		m, former := s.compose(st, reader), st.former[reader]
		if m.Covers(former) && former.Covers(m) { // so that its readers see at once that nothing has changed
			return former
		}
		return m
	})
}

func (s *summary) compose(st *state, reader *actor) (m causality.Message) {
	fewer := s.before(st)
	switch {
	case st.isStores && st.index > 0:
		m = causality.AllTold
		for _, c := range st.changes {
			m = m.Intersect(s.sentBy(c, reader))
		}
	case fewer != nil:
		m = s.message(fewer, reader)
		for i, c := range st.changes {
			if st.needs(i) && !fewer.needs(i) {
				m = m.Union(s.sentBy(c, reader))
			}
		}
		return m
	}
	if st.continues() {
		m = m.Union(s.message(s.whole(st.signal.phases[st.index-1]), reader))
	}
	return m
}

// needs reports whether a state cannot come about without one change of its phase.
func (st *state) needs(change int) bool {
	for group, count := range st.counts {
		if count > st.spare[change][group] {
			return true
		}
	}
	return false
}

func (s *summary) sentBy(c *joint.Change, reader *actor) causality.Message {
	m := causality.AllTold
	for _, copied := range s.copies[c] {
		if reader != nil && copied.span.Actor == reader.index {
			m = m.Intersect(copied.message)
		} else {
			m = m.Intersect(copied.message.Abroad())
		}
	}
	return m
}

// countSpares reports whether any has grown. At first every change is taken to need all that came before it in the history.
func (s *summary) countSpares(isFirst bool) (hasGrown bool) {
	for _, g := range s.signals {
		for _, p := range g.phases {
			if p.isStores || g.lock != nil || s.queue != nil && p == s.queue.phase {
				continue
			}
			if isFirst {
				p.spare = make([][]int32, len(p.changes))
			}
			for i, c := range p.changes {
				spare := s.sparesOf(p, c, isFirst)
				for group := range p.spare[i] {
					hasGrown = hasGrown || spare[group] > p.spare[i][group]
					spare[group] = max(spare[group], p.spare[i][group])
				}
				p.spare[i] = spare
			}
		}
	}
	return hasGrown
}

func (s *summary) sparesOf(p *phase, c *joint.Change, isFirst bool) []int32 {
	spare, own := make([]int32, len(p.groups)), s.copies[c]
	isFree := func(later *copyOfChange) bool {
		return slices.ContainsFunc(own, func(earlier *copyOfChange) bool {
			return !later.span.Follows(later.thread%32, earlier.span.ID, earlier.thread%32)
		})
	}
	for i, group := range p.groups {
		for _, other := range group {
			if other.Time < c.Time || other != c && !isFirst && slices.ContainsFunc(s.copies[other], isFree) {
				spare[i]++
			}
		}
	}
	return spare
}
