package drift

import (
	"errors"
	"slices"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/term"
)

// The rounds of a grid-stride loop are not alike if each decodes its index. But a thread that comes round holds just
// what the thread a whole grid further on would enter the loop with, if there were one. So the grid is taken to go on,
// and each of its threads runs one round. That needs threads which do nothing before the loop, and carry no data.

// Laps is a grid that goes on along x.
type Laps struct {
	// Threads below this end when they come round, and those of one more grid run to their ends.
	Handovers int64

	loop  *ir.Loop
	entry *entry // of the first thread that was followed
}

// An entry is what a thread holds as it enters the loop.
type entry struct {
	at       [3]int64
	readings []reading
	widths   []term.Type
}

// ErrHandedOver is the panic of a thread that has come round. ErrNoLaps is that of a launch which cannot be taken so.
var (
	ErrHandedOver = errors.New("the next round is another thread's")
	ErrNoLaps     = errors.New("the kernel is not one grid-stride loop")
)

// followLap is called at the head of a loop, and reports whether that is the one whose rounds are threads.
func (t *Tracker) followLap(loop *ir.Loop, hasComeRound bool) bool {
	l := t.laps
	switch {
	case l == nil || t.hasEntered && (loop != l.loop || t.region.Origin[0] >= l.Handovers):
		return false
	case t.warp.Path.Frame.Parent != nil || l.loop != nil && loop != l.loop || t.hasEntered != hasComeRound || len(t.rounds.trials) > 0,
		!t.hasEntered && len(t.phase.own) > 0:
		panic(ErrNoLaps)
	}
	p := t.picture(&habit{})
	if p == nil {
		panic(ErrNoLaps)
	}
	now := &entry{at: t.region.Origin}
	// The words of a pair are those that were one at the entry.
	if !t.hasEntered {
		t.entered = t.counters(p)
	}
	for _, x := range t.entered {
		now.readings, now.widths = append(now.readings, x.in(p, alu.FirstLane(t.warp.Mask))), append(now.widths, x.Width)
	}
	if hasComeRound {
		now.at[0] += t.lap
	} else if l.entry == nil {
		l.loop, l.entry = loop, now
	}
	t.hasEntered = true
	if !t.isEntry(now, hasComeRound) {
		panic(ErrNoLaps)
	} else if hasComeRound {
		panic(ErrHandedOver)
	}
	return true
}

// isEntry reports whether a thread holds what the first did, as that follows from blockIdx and threadIdx. A thread that
// has come round may have set more, since the next will find those unwritten, which is a fault if it uses them.
func (t *Tracker) isEntry(now *entry, hasComeRound bool) bool {
	first := t.laps.entry
	if !slices.Equal(first.widths, now.widths) {
		return false
	}
	for i, a := range first.readings {
		b, width := now.readings[i], now.widths[i]
		if a.isSymbolic && term.Term(a.raw).IsPoison() && a.rawHigh == 0 && (hasComeRound || b.raw == a.raw) {
			continue
		} else if a.isSymbolic || b.isSymbolic {
			if a != b || a.drift != nil {
				return false
			}
			continue
		}
		d := reduced(a.drift, width)
		if !a.isRegular || !b.isRegular || reduced(plus(a.drift, b.drift, -1), width) != nil || d != nil && d.Axes != (affine.Shift{}) {
			return false
		}
		want := a.value
		for axis, size := range t.block {
			if d != nil {
				blocks, threads := now.at[axis]/size-first.at[axis]/size, now.at[axis]%size-first.at[axis]%size
				want += uint64(d.Block[axis]*blocks + d.Thread[axis]*threads)
			}
		}
		if (want^b.value)&width.Mask() != 0 {
			return false
		}
	}
	return true
}

// EndLap takes the error with which a thread ended, and returns the one that counts.
func (t *Tracker) EndLap(err error, hasFailed bool) error {
	switch {
	case errors.Is(err, ErrHandedOver):
		return nil
	case t.laps != nil && err == nil && !hasFailed &&
		(t.region.Origin[0] < t.laps.Handovers || !t.hasEntered && t.region.Origin[0] >= t.lap):
		return ErrNoLaps
	}
	return err
}
