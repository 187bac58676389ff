package joint

import (
	"fmt"
	"iter"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/barrier"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
)

// No loop is recognised as a wait. Lanes that keep reading what has not changed let the others run.

// A wait is what some lanes are Blocked on. With no cells, they only give up one turn.
type wait struct {
	run     *Run
	site    loader.Site
	datum   memory.Datum
	cells   []*Cell
	changes int // of those, in all
}

const (
	repeatsBeforeWaiting = 2
	// repeatsOfAWait is for shared memory, of which the run does not know when it changes.
	repeatsOfAWait = 1 << 12
)

func countChanges(cells []*Cell) (count int) {
	for _, c := range cells {
		count += len(c.Changes)
	}
	return count
}

// putOff reports whether the running lanes must let others go before a strong access.
func (b *resident) putOff(w *memory.Warp, at *ir.Access) bool {
	if b.grants[w.Path] > 0 {
		b.grants[w.Path]--
		return false
	}
	_, isStore := w.Step.Op.(*ir.Store)
	_, isAtomic := w.Step.Op.(*ir.Atomic)
	v, reading := &wait{run: b.Run, site: w.Site()}, Digest{}.With(uint64(w.Site()), uint64(w.Index), uint64(w.Mask))
	for lane := range alu.Each(w.Mask) {
		if d, ok := w.DatumOf(at, lane); ok {
			v.datum, v.cells = d, append(v.cells, b.FirstCell(d))
			reading = reading.With(d.Address())
		}
	}
	if v.cells == nil {
		reading = reading.WithLanes(w.Reg(at.Base), w.Mask)
		b.readings[reading]++
		if b.readings[reading] == repeatsOfAWait {
			w.CrossShared(at)
		}
		return false
	}
	v.changes = countChanges(v.cells)
	reading = reading.With(uint64(v.changes))
	b.readings[reading]++
	if isStore || b.readings[reading] <= repeatsBeforeWaiting {
		// The rest of the block catches up before a ticket is taken, so that what it does belongs to the one before.
		if b.hasSent && b.Order.Pauses && w.Arm == nil {
			b.hasSent, b.isPaused, b.paused = false, true, append(b.paused, b)
		} else if w.Arm != nil || b.Schedule != simt.InStep && (!isAtomic || !b.Heeds(w.Site())) {
			return false
		}
		v.cells, v.changes = nil, 0
	}
	w.Await(w.Mask, v)
	return true
}

func (b *resident) waits() iter.Seq2[*simt.Path, *wait] {
	return func(yield func(*simt.Path, *wait) bool) {
		warps := b.Threads().Warps
		for i := range warps {
			for _, p := range warps[b.Schedule.Turn(int64(i), int64(len(warps)))].Paths {
				if v, ok := p.Awaits.(*wait); ok && p.State == simt.Blocked && !yield(p, v) {
					return
				}
			}
		}
	}
}

// wake resumes the paths that have reason to read again, and grants each of the rest so many reads. It reports whether
// it resumed any.
func (b *resident) wake(grant int) (hasWoken bool) {
	if b.isPaused {
		return false
	}
	clear(b.grants)
	for p, v := range b.waits() {
		if v.cells == nil || countChanges(v.cells) != v.changes || grant > 0 {
			p.Resume()
			b.grants[p], hasWoken = max(1, grant), true
		}
	}
	return hasWoken
}

func (b *resident) waitsForMemory() bool {
	for range b.waits() {
		return true
	}
	return false
}

func (b *resident) refuseEndlessWait() {
	for _, v := range b.waits() {
		panic(&fault.Unsupported{Site: v.site, What: "a thread keeps reading " + v.datum.String() + ", which no other will change"})
	}
}

func (v *wait) Explain() barrier.Blockage {
	r := v.run
	b := barrier.Blockage{
		Action: "waits for " + v.datum.String() + " to change", Weight: 1,
		Problem: "but every thread that could change it waits too, or has ended",
		Advice:  "Release a lock on every path, and check the value that a wait expects against those that are stored.",
	}
	if int64(len(r.Started)) < r.Blocks() && !v.datum.IsShared() && !r.hasOwner(v.cells[0]) {
		b.Problem = fmt.Sprintf("but %s holds only %d of the %d blocks, and all of those wait, so no other can start",
			r.GPU, len(r.residents), r.Blocks())
		b.Advice = "A GPU may start blocks in any order. Launch no more than it holds, or let each block take its number from " +
			"an atomic counter and wait only for lower numbers."
	}
	return b
}

// hasOwner reports whether a cell seems to be a lock that some block took and kept.
func (r *Run) hasOwner(c *Cell) bool {
	return len(c.Changes) > 0 && c.Changes[len(c.Changes)-1].IsHeeded && c.Changes[len(c.Changes)-1].Replaces()
}
