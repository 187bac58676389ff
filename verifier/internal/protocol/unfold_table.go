package protocol

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// In shared memory a thread mostly has fixed places, or a few that it takes in turn, one for each stage of a pipeline.
// A read then finds its value by looking back through tables of who writes each byte.

// readsTable reports whether an access is such a read.
func (k *kernel) readsTable(a *access) bool {
	if a.verb != reads || a.array.space != ir.Shared {
		return false
	}
	h := k.historyOf(a.array)
	return h.isTabled[a] && !slices.ContainsFunc(h.writes, func(w *access) bool { return !h.isTabled[w] })
}

// findPhase notes whether the offset of an access repeats with the rounds of a loop, and depends on nothing else but the thread.
func (h *history) findPhase(a *access) {
	isFixed := func(offset *poly.Int) bool { return h.launch.threads.Int(offset) != nil }
	loops := loopsOf(a.offset, h.scopes[a].loops)
	if len(loops) != 1 {
		h.isTabled[a] = isFixed(a.offset)
		return
	}
	for period := int64(1); period <= maxPeriod && !h.isTabled[a]; period++ {
		repeats := period%max(h.periods[loops[0]], 1) == 0
		for phase := int64(0); phase < period && repeats; phase++ {
			repeats = isFixed(h.inPhase(a.offset, loops[0], period, phase))
		}
		if repeats {
			h.isTabled[a], h.phases[a], h.periods[loops[0]] = true, loops[0], period
		}
	}
}

// inPhase returns an offset in any round that leaves a remainder.
func (h *history) inPhase(offset *poly.Int, l *loop, period, phase int64) *poly.Int {
	turn := memo.Get(h.turns, l, func() *poly.Atom { return h.Index("turn", h.Big(l.counter.High).Plus(2)) })
	return poly.Values{l.counter: turn.Value.Times(period).Plus(phase)}.Substitution().Int(offset)
}

type tableKey struct {
	*access
	phase int64
}

// A table has the writers of each byte.
type table map[int64][]*writer

type writer struct {
	*thread
	written
	at int64
}

// tableOf returns nil if some place of a write is not known.
func (h *history) tableOf(a *access, phase int64) table {
	l := h.phases[a]
	if l == nil {
		phase = 0
	}
	return memo.Get(h.tables, tableKey{a, phase}, func() table {
		made := table{}
		for _, t := range h.threads {
			if t.own.Cond(h.guardOf(a).Weaken(t.hasData)) == h.False {
				continue
			}
			for _, c := range t.cellsOf(a) {
				if c.offset != nil && l != nil {
					c.offset = h.inPhase(c.offset, l, h.periods[l], phase)
				}
				if c.offset == nil || !c.offset.IsConst() {
					return nil
				}
				w := &writer{t, c, c.offset.Low.Int64()}
				for at := w.at; at < w.at+c.size; at++ {
					made[at] = append(made[at], w)
				}
			}
		}
		return made
	})
}

// A search is for what some bytes hold at a moment.
type search struct {
	moment
	at, size int64
	known    *poly.Cond // of the whole block, when the value matters
	// If the places repeat with the rounds of a loop, then the search is in one phase of those, so many rounds
	// before the read. That is in a given round, or else in one so late that the search need not leave the loop.
	staged            *loop
	phase, lag, round int64
}

const lateRound = -1

func bitsType(bytes int64) term.Type { return term.Type(8 * bytes) }

// common returns what a condition of one thread says of all.
func common(c *poly.Cond) *poly.Cond {
	return c.Weaken(func(x *poly.Int) bool { return x.Has(poly.Lane) })
}

func (h *history) lookBack(read *access, offset *poly.Int, size int64) *indexed.Expr {
	s := search{moment: h.moments[read], size: size, known: common(h.scopes[read].guard)}
	for _, l := range h.scopes[read].loops {
		if h.periods[l] > 1 && (h.phases[read] == nil || h.phases[read] == l) {
			s.staged = l
		}
	}
	in := func(phase, round int64) *indexed.Expr {
		own, place := s, offset
		if l := h.phases[read]; l != nil {
			place = h.inPhase(offset, l, h.periods[l], phase)
		}
		if !place.IsConst() {
			return h.unknownPlace(s)
		}
		own.at, own.phase, own.round = place.Low.Int64(), phase, round
		return h.find(own)
	}
	if s.staged == nil {
		return in(0, lateRound)
	}
	k, period := s.staged.counter.Value, h.periods[s.staged]
	e := in(0, lateRound)
	for phase := int64(1); phase < period; phase++ {
		e = h.Choose(k.Mod(h.Const(period)).Plus(-phase), true, in(phase, lateRound), e)
	}
	late := e
	for round := period - 1; round >= 0; round-- {
		if early := in(round, round); early != late {
			e = h.Choose(k.Plus(-round), true, early, e)
		}
	}
	return e
}

func (h *history) unknownPlace(s search) *indexed.Expr {
	at := h.launch.position
	if s.loop != nil {
		at = s.loop.position
	}
	return h.Missing(bitsType(s.size), h.gap(at, "it was not found which write a read of %s sees", h.array.name))
}

func (h *history) find(s search) *indexed.Expr {
	if e, ok := h.found[s]; ok {
		return e
	}
	h.found[s] = h.unknownPlace(s) // if it comes back to itself
	for at := s; ; at.after-- {
		if e := h.findAt(at); e != nil {
			h.found[s] = e
			return e
		}
	}
}

// findAt returns nil if the step before the moment does not touch the bytes.
func (h *history) findAt(s search) *indexed.Expr {
	if s.after == 0 {
		return h.atStart(s)
	}
	earlier := s
	earlier.after--
	last := s.steps[s.after-1]
	if last.inner != nil {
		return h.afterLoop(earlier, last.inner)
	}
	a := last.write
	writers := h.tableOf(a, s.phase)
	if writers == nil || h.phases[a] != nil && h.periods[h.phases[a]] > 1 && h.phases[a] != s.staged {
		return h.unknownPlace(s)
	}
	for at := s.at + 1; at < s.at+s.size; at++ {
		if !slices.Equal(writers[at], writers[s.at]) {
			low, high := s, s
			low.size, high.size, high.at = s.size/2, s.size/2, s.at+s.size/2
			return h.Join(h.find(low), h.find(high))
		}
	}
	if writers[s.at] == nil {
		return nil
	}
	return h.writtenBy(a, writers[s.at], earlier)
}

// writtenBy returns what some threads leave in the bytes of a search, which is for the moment before they write.
func (h *history) writtenBy(a *access, writers []*writer, s search) *indexed.Expr {
	if len(writers) == 0 {
		return h.find(s)
	}
	w, bits := writers[0], int(8*s.size)
	guard := h.guardOf(a).Under(s.known)
	value := func() *indexed.Expr { return h.Slice(w.written.value(), uint(8*(s.at-w.at)), uint(bits)) }
	others := func() *indexed.Expr { return h.writtenBy(a, writers[1:], s) }
	if a.verb != updates {
		return w.choose(guard, bits, value, others)
	} else if w.size != s.size || !indexed.Combines(a.update.Op) {
		return h.unknownPlace(s)
	}
	older := others()
	return w.choose(guard, bits, func() *indexed.Expr { return h.Apply(a.update, older, value()) }, func() *indexed.Expr { return older })
}

// touches reports whether a loop may write the bytes of a search, in any phase.
func (h *history) touches(in *stretch, s search) bool {
	return slices.ContainsFunc(in.end().writes(), func(a *access) bool {
		for phase := range max(h.periods[h.phases[a]], 1) {
			writers := h.tableOf(a, phase)
			for at := s.at; at < s.at+s.size; at++ {
				if writers == nil || writers[at] != nil {
					return true
				}
			}
		}
		return false
	})
}

func (h *history) atStart(s search) *indexed.Expr {
	if s.loop == nil {
		return h.read(h.before.contents(h.array), h.Const(s.at), s.size)
	}
	l, outside := s.loop, s
	outside.moment, outside.known = s.start, common(h.scopes[l].guard)
	if l == s.staged {
		outside.staged, outside.phase, outside.lag, outside.round = nil, 0, 0, lateRound
	}
	switch period := h.periods[l]; {
	case !h.touches(s.stretch, s) || l == s.staged && s.lag == s.round:
		return h.find(outside)
	case period <= 1:
		return h.Carried(h.recurrenceOf(s.stretch, outside), indexed.Values(s.counters()))
	case l != s.staged || s.lag == period:
		return h.unknownPlace(s)
	default:
		s.moment, s.phase, s.lag = s.end(), (s.phase+period-1)%period, s.lag+1
		s.known = common(h.scopes[l].guard.And(l.reached).And(l.repeats))
		return h.Substitute(h.find(s), poly.Values{l.counter: l.counter.Value.Plus(-1)})
	}
}

// recurrenceOf returns what the bytes of a search hold as each round of a loop starts. The search is for the moment before that loop.
func (h *history) recurrenceOf(in *stretch, before search) *indexed.Recurrence {
	before.known = common(h.scopes[in.loop].guard)
	after := before
	after.moment, after.known = in.end(), common(h.scopes[in.loop].guard.And(in.loop.reached))
	return memo.Get(h.carried, after, func() *indexed.Recurrence {
		return &indexed.Recurrence{
			Counters: in.counters(), Type: bitsType(before.size), Unsolved: h.unsolved(in.loop.position),
			Entry: func() *indexed.Expr { return h.find(before) }, Next: func() *indexed.Expr { return h.find(after) },
		}
	})
}

// afterLoop returns what a loop leaves in the bytes of a search for the moment before it, or nil if it does not touch them.
func (h *history) afterLoop(before search, in *stretch) *indexed.Expr {
	l := in.loop
	if !h.touches(in, before) {
		return nil
	} else if h.periods[l] > 1 || l.guard.Has(poly.Lane) || l.last.Has(poly.Lane) || !h.isExact(l.last) {
		return h.unknownPlace(before)
	}
	return h.threads[0].choose(l.guard.Under(before.known), int(8*before.size), func() *indexed.Expr {
		return h.Carried(h.recurrenceOf(in, before), append(indexed.Values(before.counters()), l.last.Plus(1)))
	}, func() *indexed.Expr { return h.find(before) })
}
