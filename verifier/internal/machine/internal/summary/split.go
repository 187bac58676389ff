package summary

import (
	"slices"

	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A box is a set of choices: some states for each slot of a request. A node's windows are divided into boxes, until
// each goes the way of one edge, or of none so far.
type box = [][]*state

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

// split gives each edge of a node its shares, and lists a choice from each box that has no edge.
func (s *summary) split(n *node) {
	n.isSplit, n.wanted, n.actor.isStale = true, nil, true
	for _, e := range n.edges {
		e.shares = nil
	}
	if n.windows != nil {
		(&splitter{summary: s, node: n, earlier: map[term.Term]bitsOf{}}).divide(n.windows)
	}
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
	numbers := map[key]int{}
	for _, st := range states {
		var k key
		if d.term == 0 {
			k = s.keyOf(&s.node.slots[d.slot], st)
		} else {
			k.value = term.Term(s.evaluate(d.term, func(term.Term) term.Term { return st.value }))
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
			stale = v.stale
		}
	}
	if open == nil && stale != 0 { // it matters which of several values an earlier read found
		s.pin(stale)
	}
	return open == nil, open
}

func (s *splitter) pin(symbol term.Term) {
	site := s.symbols.names[symbol].site
	if s.pinned[site] {
		panic(unproved(site, "what this read finds matters in a way that is not followed"))
	}
	correct(s.pinned, site)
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

// bitsOf is what all the values of a term have in common.
type bitsOf struct{ known, bits uint64 }

func exactly(bits uint64) bitsOf { return bitsOf{^uint64(0), bits} }

func (a bitsOf) or(b bitsOf) bitsOf {
	known := a.known & b.known &^ (a.bits ^ b.bits)
	return bitsOf{known, a.bits & known}
}

// A valuation finds the bits of terms that are the same throughout a box.
type valuation struct {
	*splitter
	box   box
	known map[term.Term]bitsOf
	open  *doubt    // the first part of one slot that is not
	stale term.Term // a symbol of an earlier read in such a part
}

func (v *valuation) of(t term.Term) bitsOf {
	if bits, ok := v.Constant(t); ok {
		return exactly(bits)
	}
	result, ok := v.known[t]
	if !ok {
		if symbols := v.anatomyOf(t); len(symbols) == 1 {
			result = v.ofOne(t, symbols[0])
		} else {
			view := v.View(t)
			result = combine(&view, v.of(view.Args[0]), v.of(view.Args[1]), v.of(view.Args[2]))
		}
		v.known[t] = result
	}
	return result
}

func (v *valuation) ofOne(t, symbol term.Term) bitsOf {
	over := func(count int, value func(int) term.Term) (result bitsOf) {
		for i := range count {
			one := exactly(v.evaluate(t, func(term.Term) term.Term { return value(i) }))
			if i == 0 {
				result = one
			}
			result = result.or(one)
		}
		return result
	}
	if i := v.slotOf(symbol); i >= 0 {
		result := over(len(v.box[i]), func(j int) term.Term { return v.box[i][j].value })
		if result.known != ^uint64(0) && v.open == nil {
			v.open = &doubt{slot: i, term: t}
		}
		return result
	}
	result := memo.Get(v.earlier, t, func() bitsOf {
		values := v.valuesOf(symbol)
		return over(len(values), func(j int) term.Term { return values[j] })
	})
	if result.known != ^uint64(0) {
		v.stale = symbol
	}
	return result
}

// combine knows enough to see that one lane can decide a vote.
func combine(v *term.View, a, b, c bitsOf) bitsOf {
	if a.known&b.known&c.known == ^uint64(0) {
		bits, _ := term.Fold(v.Operation, a.bits, b.bits, c.bits)
		return exactly(bits)
	}
	var result bitsOf
	switch v.Op {
	case term.And:
		result = bitsOf{a.known&b.known | a.known&^a.bits | b.known&^b.bits, a.bits & b.bits}
	case term.Or:
		result = bitsOf{a.known&b.known | a.bits | b.bits, a.bits | b.bits}
	case term.Xor:
		result = bitsOf{a.known & b.known, a.bits ^ b.bits}
	case term.Extract:
		result = bitsOf{a.known >> v.Aux, a.bits >> v.Aux}
	case term.Equal:
		result.known = uint64(term.Truth((a.bits^b.bits)&a.known&b.known != 0))
	case term.LessS, term.LessU:
		sign := uint64(term.Truth(v.Op == term.LessS)) << (v.From.Width() - 1)
		least := func(x bitsOf) uint64 { return (x.bits ^ sign) & x.known & v.From.Mask() }
		most := func(x bitsOf) uint64 { return (x.bits ^ sign | ^x.known) & v.From.Mask() }
		if most(a) < least(b) || least(a) >= most(b) {
			result = exactly(uint64(term.Truth(most(a) < least(b))))
		}
	case term.Select:
		result = b.or(c)
		if a.known&1 != 0 {
			result = [...]bitsOf{c, b}[a.bits&1]
		}
	}
	mask := v.Type.Mask()
	return bitsOf{result.known | ^mask, result.bits & result.known & mask}
}
