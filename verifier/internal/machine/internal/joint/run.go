// Package joint runs all the blocks of a launch together, in one order, with the memory that they share. That is
// exact for this order: it finds the races and deadlocks that the order has, and leaves the values that it gives.
// Package summary then decides whether the run speaks for every other order.
package joint

import (
	"errors"
	"slices"

	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// A Run is one execution of a Grid.
type Run struct {
	*Grid
	*History
	Started []int64 // the blocks, in order
	// IsSerial is set if no block started before the one before it had ended.
	IsSerial bool
	// HasFailed is set if a fault ended it.
	HasFailed bool

	residents      []*resident
	paused         []*resident // see simt.Order
	spans, flushed int
	seen           map[fault.Key]bool
	journals       map[int64]*journal // by block
}

// Execute runs a grid. Its faults go to the launch, as do the values that it leaves.
func Execute(g *Grid) (*Run, error) {
	r := &Run{Grid: g, History: newHistory(g.Terms), IsSerial: true, seen: map[fault.Key]bool{}, journals: map[int64]*journal{}}
	err := term.Catch(r.schedule)
	for _, b := range r.residents {
		r.retire(b)
	}
	if errors.Is(err, simt.ErrFailed) {
		r.HasFailed, err = true, nil
	}
	r.leave(g.Launch)
	for _, c := range r.Cells {
		c.rivals, c.mail = nil, nil
	}
	return r, Plainly(err)
}

// Plainly gives a reason for an error that asks for a block to run again, which one of a joint launch cannot.
func Plainly(err error) error {
	if !simt.IsRestart(err) {
		return err
	}
	open, _ := errors.AsType[simt.Undecided](err)
	return &fault.Unsupported{Site: open.Site, What: "threads signal each other, and data decide whether they wait here"}
}

// schedule runs each block until it must wait. Those that wait try again once no other can start.
func (r *Run) schedule() {
	for len(r.residents) > 0 || int64(len(r.Started)) < r.Blocks() {
		switch {
		case r.hasRoom():
			r.start()
		case !r.takeTurns() && !r.endPause():
			r.insist()
		}
	}
}

// endPause lets the block go on that paused last, and reports whether there is one.
func (r *Run) endPause() bool {
	last := len(r.paused) - 1
	if last < 0 {
		return false
	}
	b := r.paused[last]
	r.paused, b.isPaused = r.paused[:last], false
	return true
}

// hasRoom reports whether there is another block, and the GPU may start it.
func (r *Run) hasRoom() bool {
	const fitOnAnyGPU = 8
	if isLeft := int64(len(r.Started)) < r.Blocks(); !isLeft || len(r.residents) < fitOnAnyGPU {
		return isLeft
	}
	_, atMost := r.Residency()
	return int64(len(r.residents)) < atMost
}

func (r *Run) start() {
	block := (int64(len(r.Started)) + r.Order.Rotation) % r.Blocks()
	if r.Order.IsBackwards || r.Schedule == simt.LowLanesFirst {
		block = r.Blocks() - 1 - block
	}
	b := newResident(r, block)
	r.IsSerial = r.IsSerial && len(r.residents) == 0
	r.Started, r.residents = append(r.Started, block), append(r.residents, b)
	b.Start(block, b)
	r.proceed(b)
}

// takeTurns runs each block that can go on, and reports whether any could.
func (r *Run) takeTurns() (hasMoved bool) {
	for _, b := range slices.Clone(r.residents) {
		if b.wake(0) {
			r.proceed(b)
			hasMoved = true
		}
	}
	return hasMoved
}

func (r *Run) proceed(b *resident) {
	hasEnded := b.Proceed()
	for !hasEnded && r.Schedule != simt.InStep && b.wake(0) {
		hasEnded = b.Proceed()
	}
	if !hasEnded && !b.waitsForMemory() {
		b.Deadlock()
		panic(simt.ErrFailed)
	}
	switch outcome := b.Threads().Outcome; {
	case outcome.Failed:
		panic(simt.ErrFailed)
	case hasEnded && outcome.Doubt != nil:
		panic(outcome.Doubt)
	case hasEnded:
		r.residents = slices.DeleteFunc(r.residents, func(other *resident) bool { return other == b })
		r.retire(b)
	}
	if len(r.Faults) > fault.MaxFaults {
		panic(fault.TooManySuspicions)
	}
}

func (r *Run) retire(b *resident) {
	r.Faults = append(r.Faults, b.Threads().Outcome.Faults...)
	b.Release()
}

// insist is for when every block reads what it has read before. It lets them go on until one changes memory or ends.
// If each comes back to a state that it has been in, none ever will.
func (r *Run) insist() {
	const singleRounds, longRound, mostReads = 32, 256, 1 << 20
	time, count := r.Time(), len(r.residents)
	states, looping := map[Digest]bool{}, map[*resident]bool{}
	for round, reads := 0, 0; len(looping) < count; round++ {
		for _, b := range r.residents {
			if looping[b] {
				continue
			}
			grant := 1 + (longRound-1)*term.Truth(round >= singleRounds)
			b.wake(grant)
			r.proceed(b)
			if r.Time() != time || len(r.residents) != count {
				return
			}
			state := StateOf(b).With(uint64(b.block))
			if states[state] {
				looping[b] = true
			}
			states[state], reads = true, reads+grant
			if reads > mostReads {
				b.refuseEndlessWait()
			}
		}
	}
	r.residents[0].Deadlock()
	panic(simt.ErrFailed)
}
