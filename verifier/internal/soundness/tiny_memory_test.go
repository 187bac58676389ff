package soundness

// This file is the PTX memory model (chapter 8 of the ISA) as a machine, with views and a history of writes.
// A strong load may return any write that is not older than one its thread knows of.
// Coherence order and Fence-SC order are those of the schedule, and no load sees a write that comes later in it. So every run is one
// that the model allows, but load buffering is missed.

import (
	"math/bits"
	"slices"
)

// A fact is that a thread's step has accessed a cell, or, with no step, that a cell has had so many writes.
type fact struct {
	step                  *tinyStep
	thread, cell, version int
}

var anyWideWriter = fact{step: &tinyStep{order: "relaxed", scope: "sys"}, thread: -1}

// A view is a set of facts, by their numbers. It does the job of a vector clock, but does not grow while a thread spins.
type view [2]uint64

const mostFacts = 64 * len(view{})

func (v view) with(w view) view    { return view{v[0] | w[0], v[1] | w[1]} }
func (v view) without(w view) view { return view{v[0] &^ w[0], v[1] &^ w[1]} }
func (v view) has(w view) bool     { return w.without(v) == view{} }

func (v view) members(yield func(int) bool) {
	for i, word := range v {
		for ; word != 0; word &= word - 1 {
			if !yield(64*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// A scopedView is what passes within a block, and what passes between blocks too.
type scopedView struct{ narrow, wide view }

func (v scopedView) with(w scopedView) scopedView {
	return scopedView{v.narrow.with(w.narrow), v.wide.with(w.wide)}
}

func (v scopedView) seenBy(s *tinyStep) view {
	if s.isWide() {
		return v.narrow.with(v.wide)
	}
	return v.narrow
}

func (v view) releasedBy(s *tinyStep) scopedView {
	if s.isWide() {
		return scopedView{v, v}
	}
	return scopedView{narrow: v}
}

// Patterns are the halves of release and acquire patterns (8.8) that a thread has begun, on one cell or, for fences, on any.
type patterns struct{ released, read scopedView }

// Releases are what has been released, by each block to itself and by any to all.
type releases struct {
	narrow [mostBlocks]view
	wide   view
}

func (r *releases) to(block int) scopedView { return scopedView{r.narrow[block], r.wide} }

func (r *releases) add(block int, v scopedView) {
	r.narrow[block], r.wide = r.narrow[block].with(v.narrow), r.wide.with(v.wide)
}

// A message is a write that can still be read.
type message struct {
	value    tinyValue
	writer   fact
	observed view // it and the writes that precede it in observation order (8.9.2)
	releases releases
}

// A tinyCell is one element. States share its slices, so they are copied before a change.
type tinyCell struct {
	messages []message
	patterns []patterns // by thread, if any access of its array acquires or releases
	accesses view
}

func (c *tinyCell) latest() message { return c.messages[len(c.messages)-1] }

func (e *explorer) viewOf(f fact) (v view) {
	n, ok := e.numbers[f]
	if !ok {
		n = len(e.facts)
		e.numbers[f], e.facts = n, append(e.facts, f)
	}
	if n >= mostFacts {
		e.isCutShort = true
		return v
	}
	v[n/64] = 1 << (n % 64)
	return v
}

func (e *explorer) areMorallyStrong(a, b fact) bool {
	if a.step == nil || b.step == nil {
		return false
	}
	return a.thread == b.thread ||
		a.step.isStrong() && b.step.isStrong() && (a.thread/e.threads == b.thread/e.threads || a.step.isWide() && b.step.isWide())
}

func (e *explorer) fence(state *tinyState, thread int, s *tinyStep) {
	me, block := &state.threads[thread], thread/e.threads
	if s.acquires() {
		me.known = me.known.with(me.fences.read.seenBy(s))
	}
	if s.order == "sc" { // it synchronizes with each morally strong one before it (8.9.4)
		me.known = me.known.with(state.fences.to(block).seenBy(s))
		state.fences.add(block, me.known.releasedBy(s))
	}
	if s.releases() {
		me.fences.released = me.fences.released.with(me.known.releasedBy(s))
	}
}

// oldestVisible is the first of a cell's messages that a load may return.
func (e *explorer) oldestVisible(state *tinyState, thread, cell int) int {
	version := len(state.cells[cell].messages) - 1
	for version > 0 && !state.threads[thread].known.has(e.viewOf(fact{cell: cell, version: version})) {
		version--
	}
	return version
}

// access carries out a load, a store or an atomic, and returns the old value. It reads the message that is age before the latest.
func (e *explorer) access(state *tinyState, a fact, operands []tinyValue, age int) tinyValue {
	cell, use := &state.cells[a.cell], e.uses[a.step.array]
	version := len(cell.messages) - 1 - age
	old := cell.messages[version]
	own := &patterns{}
	if use.hasOrders {
		cell.patterns = slices.Clone(cell.patterns)
		own = &cell.patterns[a.thread]
	}
	if a.step.verb != "st" {
		e.learnVersion(state, a, version)
		e.read(&state.threads[a.thread], a, old, own)
	}
	value := old.value
	if a.step.verb != "ld" {
		value = a.step.updated(old.value, operands)
	}
	var self view
	if use.mayRace {
		self = e.checkRaces(state, a, value == old.value)
	}
	if a.step.verb != "ld" {
		e.write(state, a, message{value: value, writer: a, observed: self}, own)
	}
	return old.value
}

func (e *explorer) learnVersion(state *tinyState, a fact, version int) {
	me := &state.threads[a.thread]
	for ; version > 0; version-- {
		me.known = me.known.with(e.viewOf(fact{cell: a.cell, version: version}))
	}
}

func (e *explorer) read(me *tinyThread, a fact, m message, own *patterns) {
	if !a.step.isStrong() {
		return
	}
	if e.areMorallyStrong(a, m.writer) {
		me.known = me.known.with(m.observed) // 8.9.5: an observed write precedes all that follows the read
		if a.step.verb != "red" {            // 8.11.1
			offered := m.releases.to(a.thread / e.threads)
			own.read, me.fences.read = own.read.with(offered), me.fences.read.with(offered)
		}
	}
	if a.step.acquires() {
		me.known = me.known.with(own.read.seenBy(a.step))
	}
}

func (e *explorer) write(state *tinyState, a fact, m message, own *patterns) {
	me, cell := &state.threads[a.thread], &state.cells[a.cell]
	old, kept := cell.latest(), cell.messages
	switch isAtomic := a.step.verb != "st"; {
	case !e.uses[a.step.array].hasStrongLoads: // any other read sees the latest write, or races
		kept = nil
	case isAtomic && m.value == old.value: // a failed attempt at a lock must not lengthen the history
		kept = kept[:len(kept)-1]
	}
	e.learnVersion(state, a, len(kept))
	if a.step.verb != "st" && e.areMorallyStrong(a, old.writer) {
		m.observed, m.releases = m.observed.with(old.observed), old.releases
	}
	if a.step.releases() {
		own.released = own.released.with(me.known.releasedBy(a.step))
	}
	if a.step.isStrong() {
		m.releases.add(a.thread/e.threads, own.released.with(me.fences.released))
	}
	if !e.uses[a.step.array].mayRace { // all its writers are alike, and fewer states differ
		m.writer = anyWideWriter
	}
	cell.messages = append(slices.Clip(kept), m)
}

// checkRaces compares an access with those that its thread does not know of (8.7.1), and then makes it a fact.
func (e *explorer) checkRaces(state *tinyState, a fact, keepsValue bool) view {
	me, cell := &state.threads[a.thread], &state.cells[a.cell]
	for n := range cell.accesses.without(me.known).members {
		switch other := e.facts[n]; {
		case a.step.verb == "ld" && other.step.verb == "ld" || e.areMorallyStrong(a, other):
		case a.step.verb == "st" && other.step.verb == "st" && keepsValue:
			e.doubt = "stores of one value race" // which the verifier allows
		default:
			e.fail("race", a.step.line+" and "+other.step.line)
		}
	}
	self := e.viewOf(a)
	if cell.accesses.has(self) { // a loop has come round, and the others knew only of the earlier access
		state.forget(self, a.cell)
	}
	me.known, cell.accesses = me.known.with(self), cell.accesses.with(self)
	return self
}

// forget removes facts from every view. The patterns of the cell that is being accessed are this state's own already.
func (state *tinyState) forget(facts view, accessed int) {
	drop := func(views ...*view) {
		for _, v := range views {
			*v = v.without(facts)
		}
	}
	dropPatterns := func(p *patterns) { drop(&p.read.narrow, &p.read.wide, &p.released.narrow, &p.released.wide) }
	dropReleases := func(r *releases) {
		for block := range r.narrow {
			drop(&r.narrow[block], &r.wide)
		}
	}
	dropReleases(&state.fences)
	for i := range state.threads {
		drop(&state.threads[i].known)
		dropPatterns(&state.threads[i].fences)
	}
	for i := range state.cells {
		cell := &state.cells[i]
		cell.messages = slices.Clone(cell.messages)
		if i != accessed {
			cell.patterns = slices.Clone(cell.patterns)
		}
		for j := range cell.messages {
			drop(&cell.messages[j].observed)
			dropReleases(&cell.messages[j].releases)
		}
		for j := range cell.patterns {
			dropPatterns(&cell.patterns[j])
		}
	}
}
