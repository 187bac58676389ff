package summary

import (
	"slices"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/joint"
)

// Here each span learns what precedes it in every run.
// Every message starts as AllTold and shrinks until all are consistent. By induction on a run, whatever is consistent is true.

// A step is what an edge does that orders accesses. One of its first six fields is set.
type step struct {
	enters    *span
	meeting   []uint32
	fence     *ir.Fence
	sends     *copyOfChange
	receives  *slot
	takesWork bool

	thread int
	how    *ir.Access
	warp   int
	lanes  uint32
	slot   int
}

// A copyOfChange is one edge's making of a change of a signal.
type copyOfChange struct {
	*joint.Change
	span    *span
	thread  int
	message causality.Message
}

// propagate brings all that the spans know up to date.
func (s *summary) propagate() {
	s.copies = map[*joint.Change][]*copyOfChange{}
	for _, a := range s.actors {
		a.tie()
		for _, k := range a.knots {
			k.flow = nil
		}
	}
	for e := range s.possibleEdges {
		for _, c := range e.copies {
			c.message, s.copies[c.Change] = causality.AllTold, append(s.copies[c.Change], c)
		}
	}
	users := s.tokenUsers()
	s.countSpares(true)
	for hasShrunk := true; hasShrunk; {
		s.sweep++
		hasShrunk = false
		queued := causality.Everything // what all know that come to the queue
		for _, a := range s.actors {
			if err := s.Context.Err(); err != nil {
				panic(err)
			}
			hasShrunk = s.follow(a, users, &queued) || hasShrunk
		}
		hasShrunk = s.countSpares(false) || hasShrunk
	}
}

// tokensOf returns what an edge surely uses up: the one place in a phase that its ticket has, or the change that it makes
// of the state that it found.
func tokensOf(e *edge) []any {
	if e.from.request == nil || !e.from.isAtomic {
		return nil
	} else if c := e.keys[0].change; c != nil {
		return []any{c}
	}
	if states := e.shares[0][0]; e.from.slots[0].ticket != nil && len(e.shares) == 1 && len(states) == 1 && len(states[0].groups) == 1 {
		return []any{states[0]}
	}
	return nil
}

// tokenUsers returns, for each token, the spans that come only after it is used.
func (s *summary) tokenUsers() map[any]causality.Set {
	users := map[any]causality.Set{}
	use := func(tokens []any, spans causality.Set) {
		for _, token := range tokens {
			users[token] = users[token].Union(spans)
		}
	}
	for _, a := range s.actors {
		isReached := map[*knot]bool{}
		for _, k := range a.knots {
			use(k.tokens, k.own)
			for _, e := range k.exits {
				e.tokens = slices.Concat(k.tokens, tokensOf(e))
				use(e.tokens, spanSet(e.spans))
				if e.to == nil {
					continue
				}
				next := e.to.knot
				if !isReached[next] {
					next.tokens, isReached[next] = slices.Clone(e.tokens), true
				}
				next.tokens = slices.DeleteFunc(next.tokens, func(token any) bool { return !slices.Contains(e.tokens, token) })
			}
		}
	}
	return users
}

// follow takes one actor through its graph, and reports whether a message has shrunk. Jobs come after all other actors.
func (s *summary) follow(a *actor, users map[any]causality.Set, queued *causality.Set) (hasShrunk bool) {
	for _, k := range a.knots {
		isNew := func(e *edge) bool { return e.changedIn == s.sweep }
		isChanged := k.flow == nil || a.ticket != nil || slices.ContainsFunc(k.entrances, isNew)
		if isChanged {
			k.enter(s.flowInto(k, a, *queued))
		}
		for _, e := range k.exits {
			if s.relearn(e) || isChanged {
				e.flow, e.changedIn = k.flow.Clone(), s.sweep
				e.flow.Absent = e.flow.Absent.Union(k.future.Without(k.own).Without(e.future()))
				for _, token := range tokensOf(e) {
					e.flow.Absent = e.flow.Absent.Union(users[token].Without(a.spans))
				}
				hasShrunk = s.replay(e) || hasShrunk
			}
			if e.arrivals > 0 && a.ticket == nil {
				*queued = queued.Intersect(e.flow.Common())
			}
		}
	}
	return hasShrunk
}

func (s *summary) flowInto(k *knot, a *actor, queued causality.Set) *causality.Flow {
	if k.entrances == nil && a.ticket != nil {
		return causality.NewFlow(s.WarpsOfRank(), queued)
	} else if k.entrances == nil {
		return causality.NewFlow(s.WarpsOfRank(), causality.Set{})
	}
	flow := k.entrances[0].flow.Clone()
	for _, e := range k.entrances[1:] {
		flow.Merge(e.flow)
	}
	return flow
}

// relearn brings an edge's lessons up to date, and reports whether any has changed.
func (s *summary) relearn(e *edge) bool {
	known := e.lessons
	e.lessons = make([]causality.Message, len(e.choice))
	for i := range e.lessons {
		e.lessons[i] = s.lesson(e, i)
	}
	return !slices.EqualFunc(known, e.lessons, func(a, b causality.Message) bool { return a.Covers(b) && b.Covers(a) })
}

// enter takes a flow through a knot. Going round only teaches more, so that is left out.
func (k *knot) enter(flow *causality.Flow) {
	k.flow = flow
	var spans []*span
	for _, n := range k.nodes {
		if n.span != nil {
			spans = append(spans, n.span)
		}
	}
	for _, e := range k.inner {
		spans = append(spans, e.spans...)
	}
	for _, sp := range spans {
		sp.Standpoint = flow.Standpoint(sp.warp)
	}
	for _, sp := range spans {
		flow.Enter(sp.warp, sp.ID)
	}
}

func (s *summary) replay(e *edge) (hasShrunk bool) {
	flow, sent := e.flow, map[*copyOfChange]causality.Message{}
	for _, st := range e.steps {
		switch {
		case st.enters != nil:
			st.enters.Standpoint = flow.Enter(st.enters.warp, st.enters.ID)
		case st.meeting != nil:
			flow.Meet(st.meeting)
		case st.fence != nil:
			flow.Fence(st.warp, st.lanes, st.fence)
		case st.sends != nil:
			sent[st.sends] = new(flow.Send(st.sends.thread, st.sends.span.ID, st.sends.Address(), st.how)).Message()
		case st.takesWork:
			flow.Receive(st.thread, s.queue.signal.Address(), s.earlierTickets(e.from.actor), &ir.Access{})
		default:
			flow.Receive(st.receives.thread, st.receives.signal.Address(), e.lessons[st.slot], e.from.how)
		}
	}
	for _, c := range e.copies {
		if !sent[c].Covers(c.message) {
			c.message, hasShrunk = c.message.Intersect(sent[c]), true
		}
	}
	return hasShrunk
}
