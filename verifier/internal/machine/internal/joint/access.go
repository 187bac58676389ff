package joint

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A Span is a causality.Span with what its warp knows.
type Span struct {
	causality.Standpoint
	ID    causality.Span
	Actor int // which is the block, unless work from a queue stands apart from the block that does it
	Block int64
}

// NumberSpan returns the next of so many IDs.
func NumberSpan(count *int) causality.Span {
	if *count == causality.MaxSpans {
		panic(term.Limit("blocks that signal each other synchronize more than a million times"))
	}
	*count++
	return causality.Span(*count - 1)
}

// Spans divides the accesses of each warp of a block into spans.
type Spans struct {
	Open  func(warp int) *Span
	warps [32]struct {
		*Span
		writers uint32 // the lanes that have made its strong write, if it is one
	}
}

// Of returns the span for an ordinary access or a read.
func (s *Spans) Of(warp int) *Span {
	if w := &s.warps[warp]; w.Span == nil || w.writers != 0 {
		w.Span, w.writers = s.Open(warp), 0
	}
	return s.warps[warp].Span
}

// ForStrongWrite returns a span in which a thread has no other access, since whoever observes the write learns of just that.
func (s *Spans) ForStrongWrite(thread int) *Span {
	w, lane := &s.warps[thread/32], uint32(1)<<(thread%32)
	if w.Span == nil || w.writers == 0 || w.writers&lane != 0 {
		w.Span, w.writers = s.Open(thread/32), 0
	}
	w.writers |= lane
	return w.Span
}

// Close ends the span of a warp whose knowledge changes.
func (s *Spans) Close(warp int) { s.warps[warp].Span = nil }

// CloseAll is Close for each warp that has a lane at a barrier.
func (s *Spans) CloseAll(lanes []uint32) {
	for warp, members := range lanes {
		if members != 0 {
			s.Close(warp)
		}
	}
}

// A Manner is what decides whether two accesses to a cell need an order.
type Manner struct {
	Kind   race.Kind
	Strong uint8 // as in race.Access
	IsWide bool  // its scope is at least the GPU
	IsSwap bool  // it is an atomicCAS
	// Value is what a write stores in the cell. Atomics share one only if they commute.
	Value term.Term
	Role  any // for the use of whoever checks them
}

// An Access is one thread's use of a cell.
type Access struct {
	Manner
	*Span
	Guard  term.Term
	Site   loader.Site
	Time   int32
	Number int32 // for the use of whoever checks it
	Thread int16
	Copier Copier
}

// A Copier is what makes an access for a thread, at some time after the instruction.
type Copier uint8

const (
	NoCopier Copier = iota
	ThreadCopier
	BulkCopier
)

// HowOf returns the order and the scope of the running instruction's access.
func HowOf(w *memory.Warp) *ir.Access {
	if op, ok := w.Step.Op.(ir.Accessor); ok {
		return op.Where()
	}
	return &ir.Access{}
}

// NewAccess describes what the running instruction does, to a cell that is yet to be named.
func NewAccess(w *memory.Warp, a *race.Access, span *Span) Access {
	access := Access{
		Manner: Manner{Kind: a.Kind, Strong: a.Strong, IsWide: HowOf(w).Scope >= ir.DeviceScope},
		Span:   span, Guard: a.Guard, Site: a.Site, Thread: int16(a.Thread),
	}
	if op, ok := w.Step.Op.(*ir.Atomic); ok {
		access.IsSwap = op.IsRetried || op.Update == ir.ComparesAndSwaps
	}
	if a.Kind == race.Atomic {
		access.Value = a.Value
	}
	if a.By != nil {
		access.Copier, access.IsWide = BulkCopier, a.Strong != 0
		if a.By.Engine == race.Copier {
			access.Copier = ThreadCopier
		}
	}
	return access
}

func (a *Access) Lane() int { return int(a.Thread % 32) }

// Follows reports whether a comes after another access, if that happens at all. No signal is known to wait for a copy,
// and none is known to reach TMA.
func (a *Access) Follows(earlier *Access) bool {
	return a.Span.Follows(a.Lane(), earlier.ID, earlier.Lane()) && earlier.Copier == NoCopier && a.Copier != BulkCopier
}

// AreStrong reports whether two accesses are "morally strong": they never race, though nothing need order them.
func AreStrong(a, b *Manner, inOneBlock bool) bool {
	return a.Strong != 0 && a.Strong == b.Strong && (inOneBlock || a.IsWide && b.IsWide)
}

// Commute reports whether the order of two accesses can show neither in memory nor to a plain read.
func Commute(a, b *Manner, inOneBlock bool) bool {
	switch {
	case a.Kind != b.Kind:
		return false
	case a.Kind == race.Read:
		return true
	}
	return a.Value == b.Value && !a.Value.IsUntracked() && (a.Kind == race.Write || AreStrong(a, b, inOneBlock))
}

// Rivals are the accesses to a cell so far, in groups of one Manner, so that a thousand that commute cost one test.
type Rivals [][]Access

// Meet calls visit with each earlier access unless the two are excused, and then adds the new one.
func (r *Rivals) Meet(a *Access, areExcused func(a, b *Manner, inOneBlock bool) bool, visit func(earlier *Access)) {
	own := -1
	for i, group := range *r {
		manner := &group[0].Manner
		if *manner == a.Manner {
			own = i
		}
		if areExcused(manner, &a.Manner, false) {
			continue
		}
		excusesNear := areExcused(manner, &a.Manner, true)
		for j := range group {
			if !excusesNear || group[j].Actor != a.Actor {
				visit(&group[j])
			}
		}
	}
	if own < 0 {
		*r = append(*r, []Access{*a})
	} else {
		(*r)[own] = append((*r)[own], *a)
	}
}

// When returns the condition on the inputs under which two unordered accesses to a cell race.
func (c *Cell) When(k *memory.Block, a, b *Access) term.Term {
	when := k.And(a.Guard, b.Guard)
	if a.Kind == race.Write && b.Kind == race.Write {
		when = k.And(when, k.Differ(c.Shift, a.Value, b.Value))
	}
	return when
}
