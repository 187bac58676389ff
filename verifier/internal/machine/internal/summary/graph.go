package summary

import (
	"slices"

	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
)

// An actor is a block, or a job from the queue, with its graph.
type actor struct {
	index   int
	block   int64           // that runs it
	ticket  *joint.Change   // that starts it, if it is a job
	changes []*joint.Change // its own in the history
	tickets []*joint.Change // those of them whose results matter
	byCell  map[*joint.Cell][]*joint.Change
	earlier causality.Set // see earlierTickets
	start   *node         // which has no request
	nodes   map[joint.Digest]*node
	mayWant bool // some node may want another edge

	// These have only the edges that can be taken.
	knots   []*knot // each before those that it leads to
	isStale bool    // those are out of date
	spans   causality.Set
}

// A node is a state in which no thread can go on until a request is served.
type node struct {
	*request
	actor  *actor
	digest joint.Digest
	span   *span // of the read
	edges  []*edge
	// windows has what each slot may find, and wanted some choices from those that no edge is for.
	windows   [][]*state
	revisions int // of the windows
	wanted    [][]*state
	isSplit   bool // its edges have their shares of the windows
	carries   bool // those rest on the shares of earlier edges
	entrances []*edge
	knot      *knot
	// Rounds that come back to a request with no write count here, since some never repeat a state.
	idleRounds int
	before     snapshot
}

// An edge is what a block does from one node to the next.
type edge struct {
	from, to    *node  // which is nil at the end
	entry       *entry // of a job's first edge
	choice      []*state
	keys        []key // by slot. Another choice with those and the constraints goes the same way
	constraints []constraint

	steps    []step
	spans    []*span
	accesses []access
	copies   []*copyOfChange
	tally    joint.Digest // of its writes
	// firstWrites has the times of its earliest write before any barrier, and of that after one.
	firstWrites [2]int32
	hasBarrier  bool
	section     *section
	arrivals    int // at the queue, where it ends

	faults   []fault.Fault
	unsteady []loader.Site
	trouble  error

	shares [][][]*state // the boxes of choices that take it
	// tokens are the unique things that a run which takes it has used up.
	tokens []any

	lessons   []causality.Message // by slot
	flow      *causality.Flow     // at its end
	changedIn int                 // the sweep in which that last changed
}

func (e *edge) isPossible() bool { return e.from.request == nil || e.shares != nil }

// A span has the accesses of one warp between two steps.
type span struct {
	joint.Span
	edge *edge // or nil for that of a node
	warp int
}

func (s *summary) newSpan(a *actor, e *edge, warp int) *span {
	added := &span{joint.Span{ID: s.newMarker(), Actor: a.index, Block: a.block}, e, warp}
	s.spans[added.ID] = added
	return added
}

// newMarker returns the number of a span that has no accesses.
func (s *summary) newMarker() causality.Span {
	s.spans = append(s.spans, nil)
	return joint.NumberSpan(new(len(s.spans) - 1))
}

// A knot is nodes that lead to each other, as those of a wait do, or one node that is on no cycle.
type knot struct {
	nodes            []*node
	inner            []*edge
	entrances, exits []*edge
	flow             *causality.Flow // on leaving it
	own              causality.Set   // the spans of its nodes and inner edges
	future           causality.Set   // those, and all that can follow
	tokens           []any           // that every path to it has used up
}

// possibleEdges yields those that some run may take.
func (s *summary) possibleEdges(yield func(*edge) bool) {
	for _, a := range s.actors {
		for _, k := range a.knots {
			for _, e := range slices.Concat(k.inner, k.exits) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// knotsOf returns the strongly connected components of the nodes that a root leads to, by Tarjan's algorithm. Each comes
// before those that it leads to.
func knotsOf(root *node, isFollowed func(*edge) bool) (knots [][]*node) {
	const done = 1 << 30
	var stack []*node
	low := map[*node]int{}
	var visit func(*node)
	visit = func(n *node) {
		depth, number := len(stack), len(low)+1
		stack, low[n] = append(stack, n), number
		for _, e := range n.edges {
			if e.to != nil && isFollowed(e) {
				if low[e.to] == 0 {
					visit(e.to)
				}
				low[n] = min(low[n], low[e.to])
			}
		}
		if low[n] == number {
			knots, stack = append(knots, slices.Clone(stack[depth:])), stack[:depth]
			for _, member := range knots[len(knots)-1] {
				low[member] = done
			}
		}
	}
	visit(root)
	slices.Reverse(knots)
	return knots
}

func spanSet(spans []*span) causality.Set {
	ids := make([]causality.Span, len(spans))
	for i, s := range spans {
		ids[i] = s.ID
	}
	return causality.SetOf(ids...)
}

// tie brings an actor's knots up to date.
func (a *actor) tie() {
	if !a.isStale {
		return
	}
	a.knots, a.isStale = nil, false
	for _, n := range a.nodes {
		n.knot = nil
	}
	for _, nodes := range knotsOf(a.start, (*edge).isPossible) {
		k := &knot{nodes: nodes}
		a.knots = append(a.knots, k)
		for _, n := range nodes {
			n.knot = k
		}
	}
	for _, k := range slices.Backward(a.knots) {
		k.sortEdges()
	}
	a.spans = a.knots[0].future
}

func (k *knot) sortEdges() {
	var own []*span
	for _, n := range k.nodes {
		if n.span != nil {
			own = append(own, n.span)
		}
		for _, e := range n.edges {
			switch {
			case !e.isPossible():
			case e.to != nil && e.to.knot == k:
				k.inner, own = append(k.inner, e), append(own, e.spans...)
			default:
				k.exits, k.future = append(k.exits, e), k.future.Union(e.future())
				if e.to != nil {
					e.to.knot.entrances = append(e.to.knot.entrances, e)
				}
			}
		}
	}
	k.own = spanSet(own)
	k.future = k.future.Union(k.own)
}

// future returns the spans of an exit, and all that can follow it.
func (e *edge) future() causality.Set {
	if e.to == nil {
		return spanSet(e.spans)
	}
	return spanSet(e.spans).Union(e.to.knot.future)
}
