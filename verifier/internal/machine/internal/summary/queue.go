package summary

import (
	"cmp"
	"slices"
	"sort"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/limits"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A queue is a counter whose every ticket leads to other work. If all who take one are in the same state, and are
// not told who they are afterwards, it does not matter who gets which. So what follows each ticket, up to the next, is a
// job: an actor of its own, which is ordered after no other job.
type queue struct {
	*phase
	jobs    []*actor
	entries []*entry
	takers  map[joint.Thread][]*actor // by the first thread of a crew, its jobs in the history
}

// A crew is the threads that work on one job.
type crew uint8

const (
	oneLane crew = iota
	oneWarp
	wholeBlock
)

func (c crew) size() int { return [...]int{1, 32, limits.MaxThreads}[c] }

// An entry is a state in which a crew takes a ticket. There may be a few, as when a compiler has peeled the first round.
type entry struct {
	digest joint.Digest
	point  simt.Point
	held   snapshot
	route  []*edge // that leads a block there
	thread int     // that takes the ticket
}

// considerQueue is for a new edge. If that tells many of a counter's tickets apart, they are likely those of a queue.
func (s *summary) considerQueue(e *edge) {
	const mostParts, mostEdges = 3, 64
	n := e.from
	if n.request == nil || n.slots[0].ticket == nil || n.slots[0].signal.lock != nil {
		return
	} else if len(n.edges) == mostEdges {
		panic(unproved(n.site, "what a thread does with this ticket depends on which thread it is"))
	}
	sl := &n.slots[0]
	p := sl.signal.phaseOf[sl.ticket]
	if s.isQueueOff || len(s.queued) > 0 || !p.hasPlaces() || sl.ticket.IsShared() {
		return
	}
	ways := map[joint.Digest]bool{}
	for place := 0; place < len(p.changes) && len(ways) <= mostParts; place++ {
		var way joint.Digest
		value := s.stateOf(p, []int32{int32(place)}).value
		for _, c := range e.constraints {
			if symbols := s.anatomyOf(c.term); len(symbols) == 1 && symbols[0] == sl.symbol {
				way = way.With(s.evaluate(c.term, func(term.Term) term.Term { return value }))
			}
		}
		ways[way] = true
	}
	if len(ways) > mostParts {
		for _, c := range p.changes {
			s.queued[c.Site] = true
		}
		panic(errCorrected)
	}
}

// abandonQueue has the next attempt try each ticket with each taker instead.
func (s *summary) abandonQueue() {
	s.turnQueueOff()
	panic(errCorrected)
}

func (g *guesses) turnQueueOff() {
	g.isQueueOff = true
	clear(g.queued)
	clear(g.vague)
}

func (s *summary) widenCrew(to crew) {
	if s.crew < to {
		s.crew = to
		clear(s.vague)
		panic(errCorrected)
	}
}

// castActors makes one for each block and each job, and gives them their changes.
func (s *summary) castActors() {
	add := func(block int64, ticket *joint.Change) *actor {
		a := &actor{index: len(s.actors), block: block, ticket: ticket, nodes: map[joint.Digest]*node{}}
		a.start, s.actors = &node{actor: a}, append(s.actors, a)
		return a
	}
	for block := range s.Blocks() {
		add(block, nil)
	}
	tickets := lists.Filter(s.Changes, func(c *joint.Change) bool { return c.IsHeeded && s.queued[c.Site] })
	if tickets != nil {
		s.queue = &queue{phase: s.signalAt(tickets[0].Datum).phaseOf[tickets[0]], takers: map[joint.Thread][]*actor{}}
		if !slices.Equal(tickets, s.queue.changes) {
			s.abandonQueue()
		}
	}
	for _, ticket := range tickets {
		job, crew := add(ticket.By.Block, ticket), s.crewOf(ticket.By)
		s.queue.jobs, s.queue.takers[crew] = append(s.queue.jobs, job), append(s.queue.takers[crew], job)
	}
	for _, c := range s.Changes {
		a := s.ownerOf(c)
		a.changes = append(a.changes, c)
		if c.IsHeeded && !c.Replaces() {
			a.tickets = append(a.tickets, c)
		}
	}
}

func (s *summary) crewOf(t joint.Thread) joint.Thread {
	return joint.Thread{Block: t.Block, Index: t.Index &^ (s.crew.size() - 1)}
}

// actorAt returns the one that a thread worked for at some time of the history.
func (s *summary) actorAt(t joint.Thread, time int32) *actor {
	if s.queue != nil {
		jobs := s.queue.takers[s.crewOf(t)]
		if i := sort.Search(len(jobs), func(i int) bool { return jobs[i].ticket.Time > time }); i > 0 {
			return jobs[i-1]
		}
	}
	return s.actors[t.Block]
}

func (s *summary) ownerOf(c *joint.Change) *actor { return s.actorAt(c.By, c.Time) }

func (q *queue) placeOf(job *actor) int { return job.index - q.jobs[0].index }

// endOf returns the time at which the job after one starts.
func (q *queue) endOf(job *actor) int32 {
	if next := q.placeOf(job) + 1; next < len(q.jobs) {
		return q.jobs[next].ticket.Time
	}
	return never
}

// startJob serves the thread of the edge's entry.
func (p *probe) startJob() {
	thread := p.edge.entry.thread
	w := p.core.Memory().Warps[thread/32]
	path, _ := lists.Find(w.Paths, func(path *simt.Path) bool { return path.Mask>>(thread%32)&1 != 0 })
	p.served, p.taker, p.cuts = w.Split(path, 1<<(thread%32)), thread, newCuts()
	p.served.Resume()
	for warp := range p.WarpsOfRank() {
		p.cuts.see(warp, p.actor.ticket.Time)
	}
}

// takeWork is the atomic that starts a job.
func (p *probe) takeWork(w *memory.Warp, d memory.Datum, effect memory.Effect, a *race.Access) term.Term {
	ticket := p.actor.ticket
	if d != ticket.Datum || effect != ticket.Effect {
		p.abandonQueue()
	}
	p.perform(w, ticket, a)
	p.record(step{takesWork: true, thread: a.Thread})
	p.spanning.Close(w.Index)
	return p.ValueAt(d, ticket.Time-1)
}

// earlierTickets returns what a job learns from its ticket: only that those before it have been taken.
func (s *summary) earlierTickets(job *actor) causality.Message {
	if place := s.queue.placeOf(job); place > 0 {
		previous := s.queue.jobs[place-1]
		job.earlier = previous.earlier.Union(s.sentBy(previous.ticket, nil).Writes)
	}
	return causality.Message{Writes: job.earlier}
}

// staysAnonymous is for a read of a special register, and reports whether it has answered that. A job may be any block's.
func (p *probe) staysAnonymous(w *memory.Warp, op *ir.ReadSpecial) bool {
	switch r := op.Register; {
	case p.actor.ticket == nil:
	case r == ir.BlockIndex || r == ir.ClusterIndex:
		p.hasHiddenBlock = true
		for lane := range alu.Each(w.Mask) {
			w.SetLane(op.To, lane, loader.Arbitrary(w.Site()))
		}
		return true
	case r == ir.ThreadIndex:
		p.widenCrew(wholeBlock)
	case r >= ir.Lane && r <= ir.LanesFrom:
		p.widenCrew(oneWarp)
	}
	return false
}

// checkCrew is for any other instruction that has an effect.
func (p *probe) checkCrew(w *memory.Warp, in *ir.Instruction) {
	if p.actor.ticket == nil {
		return
	}
	at, isAccess := in.Op.(ir.Accessor)
	_, isBarrier := in.Op.(*ir.Barrier)
	switch isShared := isAccess && w.TouchesShared(at.Where()); {
	case in.Effects&ir.Signals != 0 || isShared && p.isCrossed(w, at.Where()):
		p.abandonQueue()
	case isShared || isBarrier:
		p.widenCrew(wholeBlock)
	case in.Effects&ir.Waits != 0:
		p.widenCrew(oneWarp)
	}
}

func (p *probe) isCrossed(w *memory.Warp, at *ir.Access) bool {
	_, isJoint := w.DatumOf(at, alu.FirstLane(w.Mask))
	return isJoint
}

// joinQueue is for an edge that has no request at its end. It lists the entries that its crews are in.
func (p *probe) joinQueue() {
	warps := p.core.Memory().Warps
	if _, worker := p.waiting(toTakeWork); worker == nil {
		return
	}
	for _, w := range warps {
		takers := uint32(0)
		if w.HasCopies() {
			p.abandonQueue()
		}
		for _, path := range w.Paths {
			if path.Awaits == toTakeWork {
				takers |= path.Mask
			} else {
				p.widenCrew(oneWarp)
			}
		}
		if takers == 0 && len(w.Paths) > 0 {
			p.widenCrew(wholeBlock)
		}
		for lane := range alu.Each(takers) {
			if p.actor.ticket == nil || p.crewOf(joint.Thread{Index: w.Thread(lane)}) == p.crewOf(joint.Thread{Index: p.taker}) {
				p.enter(w, lane, takers)
			}
		}
	}
}

func (p *probe) enter(w *memory.Warp, lane int, takers uint32) {
	const maxEntries = 8
	path, _ := lists.Find(w.Paths, func(path *simt.Path) bool { return path.Mask>>lane&1 != 0 })
	e := &entry{point: path.Point(), thread: w.Thread(lane), route: slices.Clone(p.path)}
	warps := []*memory.Warp{w}
	p.edge.arrivals++
	next := p.queue.jobs[0].ticket.Time // its ticket is no earlier, and waits for it as a write of its own would
	if p.actor.ticket != nil {
		next = min(p.queue.endOf(p.actor), never-1)
	}
	p.edge.firstWrites[1] = min(p.edge.firstWrites[1], next)
	switch p.crew {
	case oneLane:
		e.digest = joint.StateOfLanes(w.Warp, path, 1<<lane)
	case oneWarp:
		e.digest = joint.StateOfWarp(w.Warp)
	default:
		e.digest, warps = joint.StateOf(p.core).Plus(p.activity.ofShared), p.core.Memory().Warps
	}
	if p.crew == wholeBlock && p.edge.arrivals > 1 || p.crew == oneWarp && takers&(takers-1) != 0 {
		p.abandonQueue()
	}
	if slices.ContainsFunc(p.queue.entries, func(known *entry) bool { return known.digest == e.digest }) {
		return
	} else if len(p.queue.entries) == maxEntries {
		p.abandonQueue()
	}
	e.held = p.snap(warps, p.crew == wholeBlock, func(thread int) bool { return p.crew != oneLane || thread == e.thread }, p.crew.size())
	w.Inspect(path)
	for _, known := range p.queue.entries {
		if known.point == e.point {
			p.blurDifferences(known.held, e.held, w.Site(), true)
		}
	}
	p.queue.entries = append(p.queue.entries, e)
}

// checkQueue requires that there are as many tickets as jobs, whichever way each actor goes.
func (s *summary) checkQueue() {
	if s.queue == nil {
		return
	}
	total := 0
	for _, a := range s.actors {
		var first *edge
		for _, k := range a.knots {
			for _, e := range k.exits {
				if e.to == nil {
					first = cmp.Or(first, e)
				}
				if e.to == nil && e.arrivals != first.arrivals {
					s.abandonQueue()
				}
			}
		}
		if first != nil {
			total += first.arrivals
		}
	}
	if total != len(s.queue.jobs) {
		s.abandonQueue()
	}
}
