package joint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	write := &Access{Manner: Manner{Kind: race.Write}, Span: store.span, Site: store.Site, Thread: int16(store.By.Index), Time: store.Time - 1}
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

// A journal has what a block did to signal, which explains why that did not order two accesses.
type journal struct {
	receipts       []receipt
	flushes        []flush
	nearFence      loader.Site // the last of a block's scope
	hasOnlyArrived bool
}

// A receipt is a strong read that saw so many changes of a cell.
type receipt struct {
	site    loader.Site
	how     ir.Access
	cell    *Cell
	changes int
	// fence is the widest scope of the block's fences since then, and fenceSite where that is.
	fence     ir.Scope
	fenceSite loader.Site
}

func (j *journal) noteFence(site loader.Site, op *ir.Fence) {
	if op.Scope < ir.DeviceScope {
		j.nearFence = site
	}
	for i := len(j.receipts) - 1; i >= 0 && j.receipts[i].fence < op.Scope && op.Order != ir.Release; i-- {
		j.receipts[i].fence, j.receipts[i].fenceSite = op.Scope, site
	}
}

// signalBetween returns a signal that the block of an access sent after it, and that this block has received.
func (b *resident) signalBetween(a *Access) (*Change, *receipt) {
	for i, r := range slices.Backward(b.journal.receipts) {
		for _, c := range slices.Backward(r.cell.Changes[:r.changes]) {
			if c.By.Block == a.Block && c.sending != nil && c.Site != a.Site && (c.Time > a.Time || c.By.Index != int(a.Thread)) {
				return c, &b.journal.receipts[i]
			}
		}
	}
	return nil, nil
}

// explain says what keeps a signal from ordering two accesses.
func (b *resident) explain(f *fault.Fault, earlier, later *Access) {
	isNear := earlier.Actor == later.Actor
	if earlier.Strong != 0 && earlier.Strong == later.Strong {
		f.Problem = "and the scope of one leaves out the other's block"
		f.Advice, f.Unfenced = "Give both the scope of the GPU.", &fault.Unfenced{}
		for _, a := range [...]*Access{earlier, later} {
			if !a.IsWide {
				f.Unfenced.Narrow = append(f.Unfenced.Narrow, a.Site)
			}
		}
		return
	}
	sent, received := b.signalBetween(earlier)
	if sent == nil {
		f.Advice = "Finish the first before a signal is sent, and start the second after that is received. Each side needs a fence."
		return
	}
	var lacks []string
	f.Unfenced = &fault.Unfenced{}
	lack := func(site loader.Site, format string) {
		lacks = append(lacks, fmt.Sprintf(format, b.Image.Position(site)))
		f.Events = append(f.Events, fault.Event{Site: site})
	}
	switch m, id, lane := sent.sending.Message(), earlier.ID, earlier.Lane(); {
	case m.Wide.Has(id, lane) || m.Flushed.Has(id, lane) || isNear && m.Near.Has(id, lane):
	case m.Near.Has(id, lane):
		site := cmp.Or(b.journals[earlier.Block].nearFence, sent.Site)
		f.Unfenced.Narrow = append(f.Unfenced.Narrow, site)
		lack(site, "the release on %s is only for its own block")
	case sent.sending.Behind().Has(id, lane):
		f.Unfenced.Release = sent.Site
		lack(sent.Site, "no fence lies between the first and the signal on %s")
	default:
		f.Unfenced.Release = sent.Site
		lack(sent.Site, "no barrier makes the signal on %s wait for the first")
	}
	scope, site := received.fence, received.fenceSite
	if order := received.how.Order; (order == ir.Acquire || order >= ir.AcquireRelease) && received.how.Scope > scope {
		scope, site = received.how.Scope, received.site
	}
	switch {
	case scope == 0:
		f.Unfenced.Acquire = received.site
		lack(received.site, "no fence lies between the read of the signal on %s and the second")
	case scope < ir.DeviceScope && !isNear:
		f.Unfenced.Narrow = append(f.Unfenced.Narrow, site)
		lack(site, "the acquire on %s is only for its own block")
	case lacks == nil:
		lack(received.site, "the second need not wait for the read of the signal on %s and its fence")
	}
	f.Problem = "and " + strings.Join(lacks, ", and ")
	f.Advice = "Before a signal, put __syncthreads() and then __threadfence(). After the wait for it, put the same two in reverse order."
	if b.Triton {
		f.Advice = `Leave the atomics their default sem="acq_rel" and scope="gpu", and put tl.debug_barrier() before the one that signals.`
	}
}
