package summary

import (
	"cmp"
	"slices"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/barrier"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// Lanes that are about to read a signal wait until nothing else in their block can go on. The lowest thread is then served,
// whether or not its signal has been sent by then. With no race, what each thread does depends only on what it reads, so
// this order stands for all.

// A request is some lanes at a read of signals.
type request struct {
	warp     int
	lanes    uint32
	site     loader.Site
	how      *ir.Access
	isAtomic bool
	slots    []slot
}

// A slot is one element that one lane reads.
type slot struct {
	thread     int
	signal     *signal
	symbol     term.Term // or 0
	effect     memory.Effect
	ticket     *joint.Change // that it makes whatever it finds, or nil
	mayReplace bool          // what it finds decides whether it makes one
}

// asksFor reports whether two requests are by the same threads for the same signals.
func (r *request) asksFor(other *request) bool {
	return slices.EqualFunc(r.slots, other.slots, func(a, b slot) bool { return a.thread == b.thread && a.signal == b.signal })
}

// What a path is Blocked on.
type reason uint8

const (
	toBeServed reason = iota
	toTakeWork        // from the queue
	// forItsWarp holds back a lane that was served alone, so that its warp comes together again.
	forItsWarp
)

func (reason) Explain() barrier.Blockage { return barrier.Blockage{Action: "waits for a signal"} }

// readsSignal reports whether a lane of the running instruction does.
func (p *probe) readsSignal(w *memory.Warp, at *ir.Access, lane int) bool {
	d, ok := w.DatumOf(at, lane)
	if !ok {
		return false
	}
	cell := p.FirstCell(d)
	if held := p.section; held != nil && (cell == held.lock.cell || p.locks.protecting[cell] == held.lock) {
		return false
	}
	if op, isAtomic := w.Step.Op.(*ir.Atomic); isAtomic {
		return p.Heeds(w.Site()) || op.Update == ir.ComparesAndSwaps
	}
	return p.polled[d.Array] && p.isEverChanged(d)
}

func (s *summary) isEverChanged(d memory.Datum) bool {
	for unit, end := d.Units(); unit < end; unit++ {
		if len(s.Cell(d.Array, unit).Changes) > 0 {
			return true
		}
	}
	return false
}

// asks reports whether the running lanes must wait to be served.
func (p *probe) asks(w *memory.Warp, at *ir.Access) bool {
	for lane := range alu.Each(w.Mask) {
		if !p.readsSignal(w, at, lane) {
			continue
		}
		if w.Arm != nil {
			panic(unproved(w.Site(), "data decide whether this reads a signal"))
		}
		if _, isAtomic := w.Step.Op.(*ir.Atomic); isAtomic && p.queued[w.Site()] {
			w.Await(w.Mask, toTakeWork)
		} else {
			w.Await(w.Mask, toBeServed)
		}
		return true
	}
	return false
}

// waiting returns the path of the lowest thread that is Blocked for a reason, or nil.
func (p *probe) waiting(why reason) (*memory.Warp, *simt.Path) {
	for _, w := range p.core.Memory().Warps {
		if lowest := lowestOf(w, why); lowest != nil {
			return w, lowest
		}
	}
	return nil, nil
}

func lowestOf(w *memory.Warp, why reason) (lowest *simt.Path) {
	for _, path := range w.Paths {
		if path.State == simt.Blocked && path.Awaits == why && (lowest == nil || path.Mask&-path.Mask < lowest.Mask&-lowest.Mask) {
			lowest = path
		}
	}
	return lowest
}

// settle runs the block until only requests are left, and reports whether it has ended.
func (p *probe) settle() bool {
	for {
		hasEnded, hasResumed := p.core.Proceed(), false
		for _, w := range p.core.Memory().Warps {
			w.Regroup()
			if p.isHeldBack(w) {
				continue
			}
			p.serving[w.Index] = 0
			for path := lowestOf(w, forItsWarp); path != nil; path = lowestOf(w, forItsWarp) {
				path.Resume()
				hasResumed = true
			}
		}
		if !hasResumed {
			return hasEnded
		}
	}
}

// isHeldBack reports whether some of the lanes that a warp is being served for, one at a time, still ask.
func (p *probe) isHeldBack(w *memory.Warp) bool {
	return slices.ContainsFunc(w.Paths, func(path *simt.Path) bool {
		return path.Awaits == toBeServed && path.Mask&p.serving[w.Index] != 0
	})
}

// nextRequest returns that of the lowest thread, or nil.
func (p *probe) nextRequest(live map[term.Term]bool) *request {
	w, path := p.waiting(toBeServed)
	if path == nil {
		return nil
	}
	op := w.Inspect(path).Op
	r := &request{warp: w.Index, lanes: path.Mask, site: w.Site(), how: joint.HowOf(w)}
	if p.section != nil {
		panic(unproved(r.site, "this reads a signal while a lock is held"))
	}
	atomic, isAtomic := op.(*ir.Atomic)
	elements := 1
	r.isAtomic = isAtomic
	if !isAtomic {
		elements = len(op.(*ir.Load).To)
	}
	if isAtomic || p.serial[r.site] {
		r.lanes &= -r.lanes
	}
	for lane := range alu.Each(r.lanes) {
		d, _ := w.DatumOf(r.how, lane)
		for i := 0; i < elements && p.readsSignal(w, r.how, lane); i++ {
			sl := slot{thread: w.Thread(lane), signal: p.signalAt(d)}
			if isAtomic {
				p.describeAtomic(w, atomic, &sl)
			}
			if sl.signal.isSymbolic {
				sl.symbol = p.unusedSymbol(symbolName{site: r.site, thread: sl.thread, element: i, t: term.Type(d.Size * 8)}, live)
			}
			r.slots, d.Offset = append(r.slots, sl), d.Offset+d.Size
		}
	}
	return r
}

func (p *probe) unusedSymbol(name symbolName, live map[term.Term]bool) term.Term {
	for live[p.symbolFor(name)] {
		name.generation++
	}
	return p.symbolFor(name)
}

func (p *probe) describeAtomic(w *memory.Warp, op *ir.Atomic, sl *slot) {
	sl.effect = w.EffectOf(op, sl.thread%32)
	switch {
	case sl.effect.OnlyReads():
	case sl.effect.Replaces():
		sl.mayReplace = true
	default:
		wanted := &joint.Change{
			Datum: sl.signal.Datum, Effect: sl.effect, Kind: race.Atomic, Guard: term.True, Site: w.Site(), IsHeeded: true,
		}
		sl.ticket = p.find(wanted, sl.thread)
		if sl.ticket.Operand() != sl.effect.Operand() {
			panic(unproved(w.Site(), "what this does to %v depends on their order", sl.signal.Datum))
		}
	}
}

// serve lets the lanes of a request read what the edge has chosen.
func (p *probe) serve(r *request) {
	w := p.core.Memory().Warps[r.warp]
	path := lowestOf(w, toBeServed)
	if p.serial[r.site] && !r.isAtomic {
		p.serving[r.warp] |= path.Mask
	}
	p.served = w.Split(path, r.lanes)
	p.served.Resume()
	for i, sl := range r.slots {
		if p.isRecording {
			p.edge.keys = append(p.edge.keys, p.keyOf(&sl, p.edge.choice[i]))
		}
		if sl.symbol != 0 {
			p.values[sl.symbol] = p.edge.choice[i].value
		}
	}
}

// answer returns what a slot reads, if the running instruction is the one that is being served.
func (p *probe) answer(w *memory.Warp, d memory.Datum, a *race.Access) (value term.Term, sl *slot, st *state) {
	n := p.edge.from
	if !p.isServing || n.request == nil {
		return 0, nil, nil
	}
	i := slices.IndexFunc(n.slots, func(sl slot) bool { return sl.thread == a.Thread && sl.signal.Datum == d })
	if i < 0 {
		return 0, nil, nil
	}
	sl, st = &n.slots[i], p.edge.choice[i]
	p.cuts.see(w.Index, st.time)
	if sl.ticket != nil && st.phase != nil {
		p.cuts.see(w.Index, p.after(st, sl.ticket).time)
	}
	read := joint.NewAccess(w, a, &n.span.Span)
	read.Kind, read.Value, read.Role, read.Time = race.Read, 0, observation{}, 2*st.time+1
	if l := sl.signal.lock; l != nil { // its window has nothing from before the first take
		read.Role = locking{l}
	}
	if sl.ticket == nil && (!sl.mayReplace || sl.effect.Apply(p.Builder, st.value) == st.value) { // or else its write stands for it
		p.note(d, 0, read)
	}
	if sl.ticket != nil {
		p.perform(w, sl.ticket, a)
	}
	p.record(step{receives: sl, slot: i})
	p.spanning.Close(w.Index)
	return cmp.Or(sl.symbol, st.value), sl, st
}
