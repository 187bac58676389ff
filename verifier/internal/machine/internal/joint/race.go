package joint

import (
	"warpproof/internal/finding"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

func areHarmless(a, b *Manner, inOneBlock bool) bool {
	return AreStrong(a, b, inOneBlock) || Commute(a, b, inOneBlock)
}

// check reports the races of an access to a datum, in which a write stores a value.
func (b *resident) check(w *memory.Warp, d memory.Datum, value term.Term, a Access) {
	a.Time = b.Time()
	first, end := d.Units()
	for unit := first; unit < end; unit++ {
		c, by := b.Cell(d.Array, unit), Thread{b.block, int(a.Thread)}
		c.IsContended = c.IsContended || c.visitor.Block >= 0 && c.visitor != by
		c.visitor, c.isRead = by, c.isRead || a.Kind == race.Read
		if a.Kind == race.Write {
			a.Value = d.Piece(b.Terms, value, unit)
		}
		ordered := 0
		c.rivals.Meet(&a, areHarmless, func(earlier *Access) {
			if earlier.Actor == a.Actor && !c.IsCrossed || a.Follows(earlier) {
				ordered++
			} else {
				b.report(w, c, earlier, &a)
			}
		})
		c.forgetBefore(&a, ordered)
	}
}

// forgetBefore keeps only a plain write that follows so many accesses, if those are all. What races with one of them does with it.
func (c *Cell) forgetBefore(a *Access, ordered int) {
	const worthForgetting = 8
	if ordered < worthForgetting || a.Kind != race.Write || a.Strong != 0 || a.Guard != term.True || a.Copier != NoCopier {
		return
	}
	for _, group := range c.rivals {
		ordered -= len(group)
	}
	if ordered == -1 {
		c.rivals = Rivals{{*a}}
	}
}

// Race returns the fault of two accesses to a cell, in words that fit any.
func (g *Grid) Race(c *Cell, earlier, later *Access, when term.Term) fault.Fault {
	f := fault.Fault{Kind: finding.Race, When: when, Element: c.Datum().Element(), Problem: "and nothing orders them"}
	for _, a := range [...]*Access{earlier, later} {
		f.Events = append(f.Events, g.Event(a.Block, int(a.Thread), a.Site, memory.Verb(a.Kind)+" "+c.Datum().String()))
	}
	return f
}

func (b *resident) report(w *memory.Warp, c *Cell, earlier, later *Access) {
	when := c.When(w.Block, earlier, later)
	key := fault.Key{Sites: [2]loader.Site{earlier.Site, later.Site}, When: when}
	switch {
	case when == term.False || b.seen[key]:
		return
	case earlier.IsSwap && later.Kind == race.Read && later.Strong == 0, later.IsSwap && earlier.Kind == race.Read && earlier.Strong == 0:
		w.DoubtRetry()
		return
	case earlier.Copier != NoCopier || later.Copier == BulkCopier:
		w.Doubt("an asynchronous copy uses " + c.Datum().String() + ", which another block uses too, and their order is not modelled")
		return
	}
	f := b.Race(c, earlier, later, when)
	if when == term.True {
		b.explain(&f, earlier, later)
	}
	if b.Effects&ir.Signals != 0 || w.HasOnlyArrived || b.journals[earlier.Block].hasOnlyArrived {
		f.Standing = fault.PossiblyMeant // those barriers may have passed a signal on
	}
	b.seen[key], b.Faults = true, append(b.Faults, f)
	w.Outcome.Failed = w.Outcome.Failed || b.Log.EndsRun(f)
}

// noteUnordered is for a volatile load that meets a store. That is no data race, so it is a finding only if another run shows an effect.
func (b *resident) noteUnordered(w *memory.Warp, c *Cell, read *Access) {
	store := c.Changes[len(c.Changes)-1]
	if w.Mode != term.Concrete || HowOf(w).Order != ir.Volatile || store.Kind != race.Write {
		return
	}
	write := &Access{Span: store.span, Site: store.Site, Thread: int16(store.By.Index), Time: store.Time - 1}
	write.Kind = race.Write
	key := fault.Key{Sites: [2]loader.Site{write.Site, read.Site}, Standing: fault.IfResultsVary}
	isInWarp := store.By.Block == b.block && store.By.Index/32 == w.Index
	if !isInWarp && store.sending.HasReached(&read.Standpoint, read.Lane()) {
		key.Standing = fault.IfStale
	} else if !isInWarp && b.IsFenced() {
		return
	}
	if !b.seen[key] {
		f := b.Race(c, write, read, term.True)
		f.Standing = key.Standing
		b.explain(&f, write, read)
		b.seen[key], b.Faults = true, append(b.Faults, f)
	}
}
