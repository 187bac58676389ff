package protocol

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/memo"
)

// A history is the writes of a launch to one array, in the loops that they are in.
type history struct {
	*kernel
	array   *array
	root    *stretch
	writes  []*access
	moments map[*access]moment // of the reads

	turns    map[*loop]*poly.Atom
	periods  map[*loop]int64
	phases   map[*access]*loop // whose rounds move the access
	isTabled map[*access]bool  // each thread has its own fixed places, in each phase
	tables   map[tableKey]table
	found    map[search]*indexed.Expr
	carried  map[search]*indexed.Recurrence
	versions map[versionKey]*indexed.Tensor
	seen     map[*access]moment
	passable map[*access]int
}

// A stretch is the body of a loop, or of the launch.
type stretch struct {
	loop  *loop
	start moment // where that is
	steps []step
}

// A step is a write, or a loop that has some.
type step struct {
	write *access
	inner *stretch
}

// A moment is after so many steps of a stretch.
type moment struct {
	*stretch
	after int
}

func (k *kernel) historyOf(a *array) *history {
	return memo.Get(k.histories, a, func() *history {
		h := &history{
			kernel: k, array: a, moments: map[*access]moment{},
			turns: map[*loop]*poly.Atom{}, periods: map[*loop]int64{}, phases: map[*access]*loop{},
			isTabled: map[*access]bool{}, tables: map[tableKey]table{}, found: map[search]*indexed.Expr{},
			carried: map[search]*indexed.Recurrence{}, versions: map[versionKey]*indexed.Tensor{}, seen: map[*access]moment{},
			passable: map[*access]int{},
		}
		h.root = h.record(&stretch{}, k.launch.body)
		h.writes = h.root.end().writes()
		return h
	})
}

func (h *history) record(s *stretch, body []node) *stretch {
	for _, n := range body {
		switch n := n.(type) {
		case *loop:
			if inner := h.record(&stretch{loop: n, start: moment{s, len(s.steps)}}, n.body); inner.steps != nil {
				s.steps = append(s.steps, step{inner: inner})
			}
		case *access:
			if n.array == h.array {
				h.moments[n] = moment{s, len(s.steps)}
				h.findPhase(n)
			}
			if n.array == h.array && n.verb != reads {
				s.steps = append(s.steps, step{write: n})
			}
		}
	}
	return s
}

// writes returns those before a moment in its own stretch, with those of the loops there.
func (m moment) writes() (all []*access) {
	for _, s := range m.steps[:m.after] {
		if s.inner != nil {
			all = append(all, s.inner.end().writes()...)
		} else {
			all = append(all, s.write)
		}
	}
	return all
}

func (s *stretch) end() moment { return moment{s, len(s.steps)} }

func (s *stretch) counters() []*poly.Atom {
	if s.loop == nil {
		return nil
	}
	return append(s.start.counters(), s.loop.counter)
}

// fetch returns some bytes that an access of this thread reads.
func (t *thread) fetch(by *access, offset *poly.Int, size int64) *indexed.Expr {
	if by == nil || !t.isExact(offset) {
		return t.unknown(int(8*size), t.launch.position, "an index that is computed from data")
	}
	return t.fetchAt(by, t.own.Int(offset), size)
}

func (t *thread) fetchAt(by *access, offset *poly.Int, size int64) *indexed.Expr {
	h, bits := t.historyOf(by.array), int(8*size)
	switch {
	case h.writes == nil && by.array.space != ir.Shared:
		return t.read(t.before.contents(by.array), offset, size)
	case by.isVolatile && slices.ContainsFunc(h.writes, func(w *access) bool { return w.verb == updates }):
		return t.unknown(bits, by.position, "a value that other threads may be updating")
	case !t.runsInOrder():
		return t.Missing(bitsType(size), t.disorder())
	case t.number != anyThread && t.readsTable(by):
		return h.lookBack(by, offset, size)
	}
	at := memo.Get(h.seen, by, func() moment { return h.lastSeen(by, h.moments[by]) })
	if at == (moment{h.root, 0}) {
		return t.read(t.before.contents(by.array), offset, size)
	}
	return t.read(h.version(at, h.passes(by, at.stretch)), offset, size, indexed.Values(h.parameters(at.stretch))...)
}

// Where the places are not fixed, the array at a moment is a tensor like that of a whole launch.

type versionKey struct {
	moment
	passes int
}

func (h *history) parameters(s *stretch) []*poly.Atom {
	return append(variablesAmong(h.launch.blockIdx), s.counters()...)
}

// mayBeSeen reports whether a read may share a byte with one of some writes, in the same round of the loops around
// a stretch. For earlier rounds, those are rounds of its own loop before that of the read.
func (h *history) mayBeSeen(read *access, writes []*access, in *stretch, inEarlierRounds bool) bool {
	if len(writes) == 0 {
		return false
	}
	other, when := h.neighbour, h.True
	for _, k := range in.counters() {
		if inEarlierRounds && k == in.loop.counter {
			when = when.And(other.Int(k.Value).LT(k.Value))
		} else {
			when = when.And(other.Int(k.Value).EQ(k.Value))
		}
	}
	for some := range slices.Chunk(writes, 8) { // a diagram of many would be large
		overlaps := h.False
		for _, w := range some {
			overlaps = overlaps.Or(h.overlap(read, w, other))
		}
		if !h.solver.refutesLinearly(when.And(overlaps)) {
			return true
		}
	}
	return false
}

// lastSeen goes back from a moment past the writes that a read cannot see. Unrolled reads then have one moment, and one shape.
func (h *history) lastSeen(read *access, at moment) moment {
	for ; at.after > 0; at.after-- {
		if h.mayBeSeen(read, moment{&stretch{steps: at.steps[at.after-1:]}, 1}.writes(), at.stretch, false) {
			return at
		}
	}
	if at.loop == nil || h.mayBeSeen(read, at.end().writes(), at.stretch, true) {
		return at
	}
	return h.lastSeen(read, at.start)
}

// passes returns how many loops, from a stretch outwards, have written none of the bytes of a read in an earlier round.
func (h *history) passes(read *access, s *stretch) int {
	return memo.Get(h.passable, read, func() (count int) {
		for ; s.loop != nil && !h.mayBeSeen(read, s.end().writes(), s, true); s = s.start.stretch {
			count++
		}
		return count
	})
}

// version returns what the block's view of the array is at a moment, apart from the earlier rounds of so many loops.
func (h *history) version(at moment, passes int) *indexed.Tensor {
	return memo.Get(h.versions, versionKey{at, passes}, func() *indexed.Tensor {
		start := h.before.contents(h.array)
		l := &indexed.Layer{Type: start.Type, Parameters: h.parameters(at.stretch)}
		l.Older = func(index *poly.Int) *indexed.Expr {
			switch {
			case at.loop == nil:
				return h.Element(start, index)
			case passes == 0:
				why := h.gap(at.loop.position, "what an earlier round of this loop left in %s is not followed", h.array.name)
				return h.Missing(l.Type, why)
			}
			arguments := append([]*poly.Int{index}, indexed.Values(h.parameters(at.start.stretch))...)
			return h.Element(h.version(at.start, passes-1), arguments...)
		}
		if writes := at.writes(); writes != nil {
			return h.layer(l, writes, len(at.counters()))
		}
		return indexed.Layered(l)
	})
}

func loopsOf(offset *poly.Int, loops []*loop) []*loop {
	atoms := poly.Atoms(offset)
	return lists.Filter(loops, func(l *loop) bool { return slices.Contains(atoms, l.counter) })
}
