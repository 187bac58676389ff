package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/linear"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/slots"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// launchTickets are the tickets of the committed blocks, and all else that they did to the buffers that those lead to.
type launchTickets struct {
	given, draws atomic.Int64 // by any block so far

	runs     int
	site     loader.Site // of an atomic that gave one
	counters []*slots.Counter
	global   map[cell][]*counter
	cells    []cell        // the keys of global, in order
	sizes    map[int]int64 // as in blockTickets, for global memory
	stores   []*slots.Store
	touches  map[*Buffer][]touch
}

// A touch is an ordinary access to a unit.
type touch struct {
	unit    int64
	kind    race.Kind
	by      blockAccessor
	guard   term.Term
	run     int
	isEarly bool // a barrier lies between it and the run's stores at tickets
}

func (l *Launch) commitTickets(r *Accesses) {
	all, own := &l.tickets, r.ownTickets()
	if all.runs == 0 {
		all.global, all.sizes, all.touches = map[cell][]*counter{}, map[int]int64{}, map[*Buffer][]touch{}
	}
	all.runs, all.site = all.runs+1, cmp.Or(all.site, own.site)
	for origin, size := range own.sizes {
		noteSize(all.sizes, origin, size)
	}
	for _, c := range own.counters {
		if c.IsShared {
			c.IsSpoiled = c.IsSpoiled || own.sizes[c.origin] == 0
			all.counters = append(all.counters, &c.Counter)
			continue
		}
		if all.global[c.cell] == nil {
			all.cells = append(all.cells, c.cell)
		}
		c.run, all.global[c.cell] = all.runs, append(all.global[c.cell], c)
	}
	for _, s := range own.stores {
		s.Run, all.stores = all.runs, append(all.stores, s)
	}
	l.noteTouches(r)
}

func (l *Launch) noteTouches(r *Accesses) {
	accesses, pages := lists.Filter(r.updates, func(u update) bool { return l.slotted[u.buffer] }), map[unitOf]*blockPage{}
	for _, p := range r.pages {
		if l.slotted[p.buffer] {
			accesses, pages[unitOf{p.buffer, p.index}] = p.appendCertain(accesses), p
		}
	}
	for _, u := range accesses {
		epoch, stores := r.tickets.firstEpochs[u.buffer]
		page := pages[unitOf{u.buffer, u.unit >> pageBits}]
		isEarly := stores && l.Effects&ir.Transfers == 0 && page.cells[u.unit&pageMask].Precedes(epoch)
		t := touch{u.unit, u.kind, blockAccessor{uint32(r.block), u.who}, u.guard, l.tickets.runs, isEarly}
		l.tickets.touches[u.buffer] = append(l.tickets.touches[u.buffer], t)
	}
}

// allCounters makes one of those that several blocks have on one cell.
func (all *launchTickets) allCounters() []*slots.Counter {
	counters := all.counters
	for _, at := range all.cells {
		parts := all.global[at]
		if first := parts[0]; first.run != parts[len(parts)-1].run {
			for _, c := range parts[1:] {
				first.Draws, first.IsSpoiled = append(first.Draws, c.Draws...), first.IsSpoiled || c.IsSpoiled || !c.isPristine
			}
			first.IsSpoiled, parts = first.IsSpoiled || !first.isPristine, parts[:1]
		}
		for _, c := range parts {
			c.IsSpoiled = c.IsSpoiled || all.sizes[at.origin] == 0
			counters = append(counters, &c.Counter)
		}
	}
	return counters
}

// EndTickets precedes End, and the use of the launch's Faults. It checks the stores at tickets if every block has run, and
// leaves no ticket in a fault or in memory. It isPartial if it skipped a block.
func (l *Launch) EndTickets(isPartial bool) error {
	if !l.takesTickets {
		return nil
	}
	defer l.forgetTickets()
	if len(l.tickets.stores) == 0 || l.Stopped.Load() {
		return nil
	}
	site := l.tickets.stores[0].Owner.(ticketStore).by.who.site()
	if isPartial {
		return &fault.Unsupported{Site: site, What: "this address depends on the atomics of the blocks that were skipped"}
	}
	err := term.Catch(func() {
		r := linear.NewReader(l.Context, l.heap.Builder)
		regions, suspicions := slots.Prove(r, l.heap.Builder, l.tickets.allCounters(), l.tickets.stores)
		l.Faults = slices.DeleteFunc(l.Faults, func(f fault.Fault) bool { return r.Refutes(f.When) })
		for _, s := range suspicions {
			l.suspect(s)
		}
		l.fillRegions(r, regions)
	})
	if limit, ok := errors.AsType[term.Limit](err); ok {
		const what = "these stores go where the order of atomics says, and were not shown to be safe: %s"
		return &fault.Unsupported{Site: site, What: fmt.Sprintf(what, limit)}
	}
	return err
}

func (l *Launch) suspect(s slots.Suspicion, others ...fault.Event) {
	events := lists.Map(s.Stores, func(s *slots.Store) fault.Event {
		owner := s.Owner.(ticketStore)
		return l.ledger.event(owner.by, "writes "+owner.buffer.Name+" at an index from an atomic")
	})
	if s.When == term.True { // some order may still spare it
		s.When = loader.Arbitrary(events[0].Site)
	}
	l.Faults = append(l.Faults, fault.Fault{Kind: s.Kind, When: s.When, Events: append(events, others...)})
}

// fillRegions checks the ordinary accesses that may meet a region, and makes its contents arbitrary.
func (l *Launch) fillRegions(r *linear.Reader, regions []slots.Region) {
	terms := l.heap.Builder
	written := map[unitOf]term.Term{} // where a unit that may have been unwritten is surely no longer so
	var unwritten []poisoner
	for _, region := range regions {
		owner := region.Store.Owner.(ticketStore)
		b, arbitrary := owner.buffer, loader.Arbitrary(owner.by.who.site())
		low, high := max(0, region.Low-region.Store.Address), min(b.Size, region.High-region.Store.Address)
		if low >= high {
			continue
		}
		covers := l.coverage(r, region)
		l.checkTouches(region, low, high, covers)
		l.ledger.buffers[b.region].written = true
		if l.trace != nil {
			l.trace(b, low, high-low, true)
		}
		for unit := low >> b.shift; unit<<b.shift < high; unit++ {
			at := unitOf{b, unit}
			if terms.Flags(l.ledger.current(terms, b, unit))&term.Poisoned == 0 {
				l.ledger.set(b, unit, arbitrary)
				continue
			}
			when, isListed := written[at]
			if !isListed {
				unwritten = append(unwritten, poisoner{b, unit, owner.by.who})
			}
			if region.IsFull {
				written[at] = terms.Or(when, covers(unit))
			} else {
				written[at] = arbitrary
			}
		}
	}
	for _, u := range unwritten {
		old, when := l.ledger.current(terms, u.buffer, u.unit), written[unitOf{u.buffer, u.unit}]
		l.ledger.set(u.buffer, u.unit, terms.ArbitraryWhere(8<<u.buffer.shift, when, uint32(u.who.site()), old))
	}
}

// coverage returns a function that says when a unit meets a region.
func (l *Launch) coverage(r *linear.Reader, region slots.Region) func(unit int64) term.Term {
	terms, b := l.heap.Builder, region.Store.Owner.(ticketStore).buffer
	ends := sync.OnceValues(func() (term.Term, term.Term) { return r.Term(region.Start), r.Term(region.End) })
	return func(unit int64) term.Term {
		start, end := ends()
		first := b.Address() + uint64(unit<<b.shift)
		isReached := terms.Compare(term.LessS, term.B64, start, terms.Bits(first+1<<b.shift))
		return terms.And(isReached, terms.Compare(term.LessS, term.B64, terms.Bits(first), end))
	}
}

func (l *Launch) checkTouches(region slots.Region, low, high int64, covers func(unit int64) term.Term) {
	b := region.Store.Owner.(ticketStore).buffer
	for _, t := range l.tickets.touches[b] {
		isOrdered := t.isEarly && region.IsOfOneRun && t.run == region.Store.Run
		if isOrdered || (t.unit+1)<<b.shift <= low || t.unit<<b.shift >= high {
			continue
		}
		s := slots.Suspicion{Kind: finding.Race, When: l.heap.Builder.And(t.guard, covers(t.unit)), Stores: []*slots.Store{region.Store}}
		l.suspect(s, l.ledger.event(t.by, verbs[t.kind]+" "+b.placeOf(t.unit<<b.shift).String()))
		if len(l.Faults) > fault.MaxFaults {
			panic(fault.TooManySuspicions)
		}
	}
}

// forgetTickets makes all that depends on a ticket arbitrary.
func (l *Launch) forgetTickets() {
	terms := l.heap.Builder
	for i := range l.Faults {
		if f := &l.Faults[i]; terms.Flags(f.When)&term.Drawn != 0 {
			f.When = withoutTickets(terms, f.When)
			if f.When == term.True {
				f.When = loader.Arbitrary(f.Events[0].Site)
			}
		}
	}
	for region := range l.ledger.buffers {
		for _, sum := range l.ledger.buffers[region].pages.all() {
			if sum.result == nil {
				continue
			}
			for i := range alu.Each(sum.result.written) {
				if value := &sum.result.values[i]; terms.Flags(*value)&term.Drawn != 0 {
					*value = l.forget(*value, 8<<l.heap.buffers[region].shift)
				}
			}
		}
	}
}

// withoutTickets returns the part of a conjunction that has none.
func withoutTickets(terms *term.Builder, cond term.Term) term.Term {
	if terms.Flags(cond)&term.Drawn == 0 {
		return cond
	} else if v := terms.View(cond); v.Op == term.And {
		return terms.And(withoutTickets(terms, v.Args[0]), withoutTickets(terms, v.Args[1]))
	}
	return term.True
}

// forget keeps of a unit's content only where it is unwritten.
func (l *Launch) forget(content term.Term, t term.Type) term.Term {
	terms, site := l.heap.Builder, l.tickets.site
	value, blank := fault.Split(terms, content)
	if terms.Flags(value)&term.Poisoned != 0 {
		return fault.Stamp(terms, terms.FindPoison(value), site, fault.FromVariable)
	} else if terms.Flags(blank)&term.Drawn != 0 {
		blank = loader.Arbitrary(site)
	}
	return terms.ArbitraryWhere(t, terms.Not(blank), uint32(site), fault.Blank)
}

// withinRegion returns an arbitrary value for what a read finds, if its guard keeps it to where stores at tickets have surely been.
func (w *Warp) withinRegion(guard, content term.Term) term.Term {
	if w.Flags(content)&term.Poisoned == 0 {
		return content
	}
	v := w.View(content)
	if v.Op != term.Select || !v.Args[1].IsArbitrary() {
		return content
	}
	if w.regions == nil {
		w.regions = linear.NewReader(w.launch.Context, w.Builder)
	}
	if w.regions.Implies(guard, v.Args[0]) {
		return v.Args[1]
	}
	return content
}
