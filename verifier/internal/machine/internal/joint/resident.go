package joint

import (
	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A resident is a block that has started and not ended. It is that block's memory.Joint.
type resident struct {
	*Run
	Core
	block             int64
	flow              *causality.Flow
	spanning          Spans
	journal           *journal
	readings          map[Digest]int     // how often each strong access has found the same
	grants            map[*simt.Path]int // how many of those a path may make without waiting
	hasSent, isPaused bool
	stale             map[staleRead]bool
}

type staleRead struct {
	cell   *Cell
	thread int
}

func newResident(r *Run, block int64) *resident {
	b := &resident{
		Run: r, Core: r.NewCore(), block: block, flow: causality.NewFlow(r.WarpsOfRank(), causality.Set{}), journal: &journal{},
		readings: map[Digest]int{}, grants: map[*simt.Path]int{}, stale: map[staleRead]bool{},
	}
	r.journals[block] = b.journal
	b.spanning.Open = func(warp int) *Span {
		id := NumberSpan(&r.spans)
		return &Span{b.flow.Enter(warp, id), id, int(block), block}
	}
	return b
}

func (b *resident) Before(w *memory.Warp) bool {
	switch op := w.Step.Op.(type) {
	case *ir.Fence:
		b.flow.Fence(w.Index, w.Mask&^w.Guarded, op)
		b.spanning.Close(w.Index)
		b.journal.noteFence(w.Site(), op)
		if op.Order == ir.Sequential {
			b.journal.flushes, b.flushed = append(b.journal.flushes, flush{b.Time(), b.flushed}), b.flushed+1
		}
	case *ir.Load, *ir.Store, *ir.Atomic:
		at := HowOf(w)
		return at.Order != ir.Weak && b.putOff(w, at)
	}
	return false
}

func (b *resident) Meet(lanes []uint32) {
	b.flow.Meet(lanes)
	b.spanning.CloseAll(lanes)
	b.journal.hasOnlyArrived = b.Memory().HasOnlyArrived
}

func (b *resident) Read(w *memory.Warp, d memory.Datum, a *race.Access) term.Term {
	access, cell := NewAccess(w, a, b.spanning.Of(w.Index)), b.FirstCell(d)
	b.check(w, d, 0, access)
	if len(cell.Changes) > 0 {
		w.CheckUnchanged(d)
	}
	if a.Strong == 0 {
		return b.ValueAt(d, b.Time())
	}
	if seen := b.seenBefore(cell, &access); seen < len(cell.Changes) {
		b.Polled[d.Array] = true
		b.noteUnordered(w, cell, &access)
		if key := (staleRead{cell, a.Thread}); b.Order.IsStale && HowOf(w).Order == ir.Volatile && !b.stale[key] {
			b.stale[key] = true
			return b.ValueAt(d, cell.Changes[seen].Time-1)
		}
	}
	b.notePoll(cell, a)
	b.observe(w, cell, a)
	return b.ValueAt(d, b.Time())
}

// seenBefore returns how many changes of a cell a strong read cannot miss.
func (b *resident) seenBefore(c *Cell, a *Access) int {
	for i := len(c.Changes) - 1; i >= 0; i-- {
		change := c.Changes[i]
		if !b.Order.IsStale && i < len(c.Changes)-1 { // only whether it may miss one matters
			return i + 1
		}
		isNear := change.By.Block == b.block && (!c.IsCrossed || change.By.Index == int(a.Thread))
		if change.sending == nil || isNear || change.sending.Precedes(&a.Standpoint, a.Lane()) || b.Order.IsStale && b.isFlushed(change) {
			return i + 1
		}
	}
	return 0
}

// A flush is a fence.sc. Those have a total order, which here is that of the run.
type flush struct {
	time   int32
	number int
}

// isFlushed reports whether a change may be followed by a flush that precedes one of this block's.
func (b *resident) isFlushed(c *Change) bool {
	next, ok := lists.Find(b.journals[c.By.Block].flushes, func(f flush) bool { return f.time >= c.Time })
	own := b.journal.flushes
	return ok && own != nil && next.number <= own[len(own)-1].number
}

func (b *resident) Write(w *memory.Warp, d memory.Datum, value term.Term, a *race.Access) {
	b.change(w, &Change{Datum: d, Effect: memory.Storing(value, d.Size), After: value}, a)
}

func (b *resident) Update(w *memory.Warp, d memory.Datum, effect memory.Effect, a *race.Access) term.Term {
	old, cell := b.ValueAt(d, b.Time()), b.FirstCell(d)
	c := &Change{Datum: d, Effect: effect, IsHeeded: b.Heeds(a.Site) || effect.Compares()}
	c.After = effect.Apply(b.Terms, fault.Stamp(b.Terms, old, a.Site, d.Origin()))
	if _, isKnown := b.Terms.Concrete(old); b.Heeds(a.Site) && (!isKnown && !old.IsPoison() || a.Guard != term.True) {
		const what = "what this atomic returns matters, and it depends on data as well as on the order"
		if effect.Compares() {
			w.Refuse(what + ". " + simt.RetryAdvice)
		}
		w.Refuse(what)
	}
	if effect.OnlyReads() || c.IsHeeded && effect.Replaces() && c.After == old && !old.IsUntracked() {
		read := *a
		read.Kind = race.Read
		b.check(w, d, 0, NewAccess(w, &read, b.spanning.Of(w.Index)))
		c = nil
	}
	if b.Heeds(a.Site) {
		b.Polled[d.Array] = true
		b.notePoll(cell, a)
	}
	if op, ok := w.Step.Op.(*ir.Atomic); ok && !op.IsReduction && (b.IsFenced() || b.Heeds(a.Site)) {
		b.observe(w, cell, a)
	}
	if c != nil {
		b.change(w, c, a)
	}
	return old
}

func (b *resident) change(w *memory.Warp, c *Change, a *race.Access) {
	var span *Span
	if a.Strong == 0 || a.By != nil {
		span = b.spanning.Of(w.Index)
	} else {
		span, b.hasSent = b.spanning.ForStrongWrite(a.Thread), true
		c.sending = new(b.flow.Send(a.Thread, span.ID, c.Address(), HowOf(w)))
	}
	access := NewAccess(w, a, span)
	c.By, c.Site, c.Kind, c.Guard, c.span, c.isWide = Thread{b.block, a.Thread}, a.Site, a.Kind, a.Guard, span, access.IsWide
	b.check(w, c.Datum, c.After, access)
	b.add(c)
}

// A mail is what the last change of a cell tells whoever observes it. An atomic passes on what it has read.
type mail struct {
	changes int // that it has taken in
	causality.Message
	near map[int64]causality.Set // by block
}

func (c *Cell) updateMail() *mail {
	if c.mail == nil {
		c.mail = &mail{near: map[int64]causality.Set{}}
	}
	m := c.mail
	for _, change := range c.Changes[m.changes:] {
		if change.Kind != race.Atomic || change.Guard != term.True {
			m.Message = causality.Message{}
			clear(m.near)
		}
		if change.sending != nil && change.Guard == term.True {
			own := change.sending.Message()
			own.Behind = change.sending.Behind()
			m.Message, m.near[change.By.Block] = m.Union(own.Abroad()), m.near[change.By.Block].Union(own.Near)
		}
	}
	m.changes = len(c.Changes)
	return m
}

func (b *resident) notePoll(c *Cell, a *race.Access) {
	poll := Poll{Thread{b.block, a.Thread}, a.Site, len(c.Changes), b.Time()}
	if last := len(c.Polls) - 1; last < 0 || poll != (Poll{c.Polls[last].By, c.Polls[last].Site, c.Polls[last].Changes, poll.Time}) {
		c.Polls = append(c.Polls, poll)
	}
}

// observe is a strong read of the last change of a cell.
func (b *resident) observe(w *memory.Warp, c *Cell, a *race.Access) {
	if len(c.Changes) == 0 || a.Guard != term.True {
		return
	}
	if last := c.Changes[len(c.Changes)-1]; last.By.Block != b.block && (!last.isWide || HowOf(w).Scope < ir.DeviceScope) {
		return // the two are not morally strong
	}
	m := c.updateMail()
	message := m.Message
	message.Near = m.near[b.block]
	if b.flow.Receive(a.Thread, c.Datum().Address(), message, HowOf(w)) {
		b.spanning.Close(w.Index)
		b.journal.receipts = append(b.journal.receipts, receipt{site: a.Site, how: *HowOf(w), cell: c, changes: len(c.Changes)})
	}
}
