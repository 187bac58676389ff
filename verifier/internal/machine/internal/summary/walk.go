package summary

import (
	"slices"

	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/term"
)

// A block cannot be put back into a state, so each walk runs it from its start, and adds what edges it can on its way.

// walk reports false if the actor's graph has all the edges that its windows need.
func (s *summary) walk(a *actor) bool {
	first := s.firstEdge(a)
	if first == nil {
		return false
	}
	p := s.newProbe()
	defer s.core.Release()
	if first.entry != nil {
		for _, e := range first.entry.route {
			p.take(e)
		}
	}
	for e := first; e != nil; e = p.nextEdge(e.to) {
		p.take(e)
	}
	return true
}

// firstEdge returns one that is new, or that leads to a node which wants one, or nil.
func (s *summary) firstEdge(a *actor) *edge {
	if a.ticket == nil && len(a.start.edges) == 0 {
		return s.newEdge(a.start, nil)
	}
	if a.ticket != nil && len(a.start.edges) < len(s.queue.entries) {
		e := s.newEdge(a.start, nil)
		e.entry = s.queue.entries[len(a.start.edges)]
		return e
	}
	if !a.mayWant {
		return nil
	}
	s.refresh(a)
	route := routeToWanted(a.start)
	if route == nil {
		a.mayWant = false
		return nil
	}
	return route[0]
}

// refresh splits the windows of the nodes that have changed, and of those that rest on earlier ones, until all agree.
func (s *summary) refresh(a *actor) {
	for hasChanged := true; hasChanged; {
		hasChanged = false
		seen := map[*node]bool{}
		for pending := []*node{a.start}; len(pending) > 0; pending = pending[1:] {
			n := pending[0]
			if n.request != nil && (!n.isSplit || n.carries) {
				hasChanged = s.split(n) || hasChanged
			}
			for _, e := range n.edges {
				if e.to != nil && e.isPossible() && !seen[e.to] {
					seen[e.to], pending = true, append(pending, e.to)
				}
			}
		}
	}
}

// routeToWanted returns the shortest path to another node that wants an edge, or nil.
func routeToWanted(from *node) (route []*edge) {
	cameBy := map[*node]*edge{from: nil}
	for pending := []*node{from}; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if n != from && len(n.wanted) > 0 {
			for ; n != from; n = cameBy[n].from {
				route = append(route, cameBy[n])
			}
			slices.Reverse(route)
			return route
		}
		for _, e := range n.edges {
			if _, isSeen := cameBy[e.to]; e.to != nil && !isSeen && e.isPossible() {
				cameBy[e.to], pending = e, append(pending, e.to)
			}
		}
	}
	return nil
}

func (s *summary) newEdge(from *node, choice []*state) *edge {
	s.edges++
	if from.request != nil && (s.edges > s.budget || s.takes > takesOfEdge*s.budget) {
		panic(unproved(from.site, "there are too many ways for them to go on from this read"))
	}
	return &edge{from: from, choice: choice, firstWrites: [2]int32{never, never}}
}

// nextEdge returns the one that the probe is to take from the node that it has come to, or nil.
func (p *probe) nextEdge(n *node) *edge {
	if n == nil {
		return nil
	}
	if !n.isSplit {
		p.split(n)
	}
	if len(n.wanted) > 0 {
		p.route, n.isSplit = nil, false
		return p.newEdge(n, n.wanted[0])
	}
	if len(p.route) == 0 {
		p.route = routeToWanted(n)
	}
	if len(p.route) == 0 {
		return nil
	}
	e := p.route[0]
	p.route = p.route[1:]
	return e
}

// take runs an edge, and records it if it is new.
func (p *probe) take(e *edge) {
	p.takes++
	p.edge, p.actor, p.isRecording = e, e.from.actor, !slices.Contains(e.from.edges, e)
	if !p.isRecording {
		p.run()
		if e.to != nil && p.stateDigest() != e.to.digest {
			panic(unproved(e.to.site, "what a block does before this read was not the same when it ran again"))
		}
		p.path = append(p.path, e)
		return
	}
	err := joint.Plainly(term.Catch(p.run))
	p.collectFaults()
	if err != nil && p.isRestart(err) {
		panic(err)
	} else if e.trouble == nil && err != nil {
		e.trouble = err
	}
	p.considerQueue(e)
	p.path, e.from.edges, p.actor.isStale, p.actor.mayWant = append(p.path, e), append(e.from.edges, e), true, true
	switch {
	case e.trouble != nil:
	case p.request != nil:
		e.to = p.arrive()
		e.to.entrances, e.to.isSplit = append(e.to.entrances, e), e.to.isSplit && !e.to.carries
	default:
		p.joinQueue()
	}
	if e.from.request != nil {
		p.split(e.from)
	}
}

// arrive returns the node of the state that the probe is in.
func (p *probe) arrive() *node {
	a, from, digest := p.actor, p.edge.from, p.stateDigest()
	if n := a.nodes[digest]; n != nil {
		return n
	}
	n := &node{request: p.request, actor: a, digest: digest, span: p.newSpan(a, nil, p.request.warp)}
	a.nodes[digest] = n
	if from.request != nil && from.asksFor(n.request) && p.edge.tally == (joint.Digest{}) {
		n.idleRounds = from.idleRounds + 1
		p.suspectCounters(from, n)
	}
	p.guessWindows(n, from)
	return n
}
