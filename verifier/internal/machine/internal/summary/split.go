package summary

import (
	"slices"

	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/term"
)

// A box is a set of choices: some states for each slot of a request. A node's windows are divided into boxes, until
// each goes the way of one edge, or of none so far.
type box = [][]*state

func areEqualBoxes(a, b box) bool { return slices.EqualFunc(a, b, slices.Equal) }

// A key is what an edge does not leave to its constraints.
type key struct {
	value  term.Term     // unless it is a symbol's
	change *joint.Change // that an exchange makes of it
	mode   int
}

func (s *summary) keyOf(sl *slot, st *state) key {
	k := key{mode: st.mode}
	if !sl.signal.isSymbolic {
		k.value = st.value
	}
	if sl.mayReplace && st.phase != nil && sl.effect.Apply(s.Builder, st.value) != st.value {
		k.change = &noChange
		if next := st.index + 1; next < len(sl.signal.phases) && st == s.whole(st.phase) {
			k.change = sl.signal.phases[next].changes[0]
		}
	}
	return k
}

// noChange stands for one that the history does not have at that point.
var noChange joint.Change

// A splitter divides the windows of one node.
type splitter struct {
	*summary
	node    *node
	boxes   int
	earlier map[term.Term]bitsOf // of the terms of one symbol from an earlier read
}

// split gives each edge of a node its shares, and lists a choice from each box that has no edge. It reports whether a share has changed.
func (s *summary) split(n *node) (hasChanged bool) {
	if err := s.Context.Err(); err != nil {
		panic(err)
	}
	n.isSplit, n.wanted, n.actor.isStale = true, nil, true
	former := make([][]box, len(n.edges))
	for i, e := range n.edges {
		former[i], e.shares = e.shares, nil
	}
	if n.windows != nil {
		(&splitter{summary: s, node: n, earlier: map[term.Term]bitsOf{}}).divide(n.windows)
	}
	for i, e := range n.edges {
		hasChanged = hasChanged || !slices.EqualFunc(former[i], e.shares, areEqualBoxes)
	}
	return hasChanged
}

// A doubt is something that is not the same throughout a box: the key of a slot, or else a term of its symbol.
type doubt struct {
	slot    int
	term    term.Term
	isAlone bool // no other slot has a part in the constraint
}

func (s *splitter) divide(b box) {
	const maxBoxes = 1 << 17
	n := s.node
	s.boxes++
	if s.boxes > maxBoxes {
		panic(unproved(n.site, "this read may find too many combinations of values"))
	}
	var open *doubt
	for _, e := range n.edges {
		if holds, d := s.test(e, b); holds {
			e.shares = append(e.shares, b)
			return
		} else if open == nil {
			open = d
		}
	}
	if open == nil {
		choice := make([]*state, len(b))
		for i, states := range b {
			choice[i] = states[0]
		}
		n.wanted = append(n.wanted, choice)
		return
	}
	s.preferSerial(b, open)
	for _, part := range s.partition(b[open.slot], open) {
		smaller := slices.Clone(b)
		smaller[open.slot] = part
		s.divide(smaller)
	}
}

// preferSerial is for lanes that each branch on their own value. Together they would have an edge for every subset.
func (s *splitter) preferSerial(b box, d *doubt) {
	n := s.node
	for i, states := range b {
		if d.isAlone && len(states) > 1 && n.slots[i].thread != n.slots[d.slot].thread {
			correct(s.serial, n.site)
		}
	}
}

func (s *splitter) partition(states []*state, d *doubt) (parts [][]*state) {
	type outcome struct {
		key
		bitsOf
	}
	numbers, at := map[outcome]int{}, s.tabulate(d.term)
	for _, st := range states {
		var k outcome
		if d.term == 0 {
			k.key = s.keyOf(&s.node.slots[d.slot], st)
		} else {
			k.bitsOf = at(st.value)
		}
		if _, ok := numbers[k]; !ok {
			numbers[k], parts = len(parts), append(parts, nil)
		}
		parts[numbers[k]] = append(parts[numbers[k]], st)
	}
	return parts
}

// test reports whether all of a box goes the way of an edge. If only some of it may, it says what to divide it by.
func (s *splitter) test(e *edge, b box) (holds bool, open *doubt) {
	for i, states := range b {
		sl := &s.node.slots[i]
		hasKey := func(st *state) bool { return s.keyOf(sl, st) == e.keys[i] }
		if !slices.ContainsFunc(states, hasKey) {
			return false, nil
		} else if open == nil && slices.ContainsFunc(states, func(st *state) bool { return !hasKey(st) }) {
			open = &doubt{slot: i, isAlone: true}
		}
	}
	var stale term.Term
	for _, c := range e.constraints {
		v := valuation{splitter: s, box: b, known: map[term.Term]bitsOf{}}
		switch result := v.of(c.term); {
		case (result.bits^c.value)&result.known != 0:
			return false, nil
		case result.known == ^uint64(0) || open != nil:
		case v.open != nil:
			open = v.open
			open.isAlone = len(s.slotsIn(c.term)) == 1
		default:
			stale = c.term
		}
	}
	if open == nil && stale != 0 { // it matters which of several values an earlier read found
		s.pin(stale)
	}
	return open == nil, open
}

// pin has the earlier reads that a term rests on resolved where their edges end.
func (s *splitter) pin(t term.Term) {
	for _, symbol := range s.anatomyOf(t) {
		if site := s.symbols.names[symbol].site; s.slotOf(symbol) < 0 && !s.pinned[site] {
			correct(s.pinned, site)
		}
	}
	panic(unproved(s.node.site, "what follows this read depends on earlier ones in a way that is not followed"))
}

func (s *splitter) slotOf(symbol term.Term) int {
	return slices.IndexFunc(s.node.slots, func(sl slot) bool { return sl.symbol == symbol })
}

func (s *splitter) slotsIn(t term.Term) anatomy {
	return slices.DeleteFunc(slices.Clone(s.anatomyOf(t)), func(symbol term.Term) bool { return s.slotOf(symbol) < 0 })
}

// valuesOf returns all that an earlier read may have found, on the paths to the node.
func (s *splitter) valuesOf(symbol term.Term) []term.Term {
	values, seen := []term.Term{}, map[*node]bool{s.node: true}
	for pending := []*node{s.node}; len(pending) > 0; pending = pending[1:] {
		for _, e := range pending[0].entrances {
			i := -1
			if e.from.request != nil {
				i = slices.IndexFunc(e.from.slots, func(sl slot) bool { return sl.symbol == symbol })
			}
			for _, b := range e.shares {
				for j := 0; i >= 0 && j < len(b[i]); j++ {
					values = append(values, b[i][j].value)
				}
			}
			if i < 0 && e.isPossible() && !seen[e.from] {
				seen[e.from], pending = true, append(pending, e.from)
			}
		}
	}
	s.node.carries = true
	return values
}
