package simt

import "warpproof/verifier/internal/machine/internal/loader"

// A Schedule is an order in which to run threads. A proof needs only the Usual one. The others
// show that a result depends on the order of volatile accesses.
type Schedule uint8

const (
	Usual          Schedule = iota // blocks and warps in turn, each as far as it can go, and lanes together
	LowLanesFirst                  // one lane at a time, with the last block and the last warp first
	HighLanesFirst                 // one lane at a time
	InStep                         // warps take turns at every volatile load
)

var OtherSchedules = [...]Schedule{LowLanesFirst, HighLanesFirst, InStep}

// An Order is what a Schedule leaves open for blocks that signal each other.
type Order struct {
	// IsFixed asks for a run that speaks only for this order. Any other speaks for all, or has no verdict.
	IsFixed     bool
	IsBackwards bool  // the last block starts first
	Rotation    int64 // so many of the first blocks start after the others
	Pauses      bool  // after a strong write, a block lets the others go as far as they can
	IsStale     bool  // a volatile load sees the oldest value that it may, the first time
}

// Turn returns which of so many warps or blocks runs at a rank.
func (s Schedule) Turn(rank, count int64) int64 {
	if s == LowLanesFirst {
		return count - 1 - rank
	}
	return rank
}

// EndYields readies the paths that let others run, and reports whether there were any.
func (w *Warp) EndYields() (found bool) {
	for _, p := range w.Paths {
		if p.State == yielded {
			p.State, found = Runnable, true
		}
	}
	return found
}

// separateLanes gives each lane of a warp that has just started a path of its own, if the schedule asks.
func (w *Warp) separateLanes() {
	s := w.Launch.Schedule
	if s != LowLanesFirst && s != HighLanesFirst {
		return
	}
	w.Paths = w.Paths[:0]
	for lane := range 32 {
		if s == HighLanesFirst {
			lane = 31 - lane
		}
		if w.Live>>lane&1 != 0 {
			w.Paths = append(w.Paths, &Path{Frame: w.root, Mask: 1 << lane})
		}
	}
}

// A vigil is a warp's run of volatile loads by one instruction at one address.
type vigil struct {
	step    *loader.Step
	address uint64
	loads   int
}

const (
	loadsBetweenYields = 1 << 10
	maxVigil           = 1 << 15
	manyVolatileLoads  = 1 << 17 // as in a wait that reads several places in turn
)

// Poll is told of a volatile load, and lets other threads run if this one seems to be waiting for them.
func (w *Warp) Poll(address uint64) {
	if w.vigil.step != w.Step || w.vigil.address != address {
		w.vigil = vigil{step: w.Step, address: address}
	}
	w.vigil.loads++
	w.volatileLoads++
	if (w.vigil.loads == loadsBetweenYields || w.volatileLoads == manyVolatileLoads) && w.Launch.OnSignal != nil {
		w.Launch.OnSignal(0)
	}
	if w.vigil.loads == maxVigil {
		w.Refuse("a thread seems to wait for another through a volatile variable, and that is not modelled. " +
			"Use a barrier, or split the work into two launches")
	}
	if w.Arm == nil && (w.Launch.Schedule == InStep || w.vigil.loads%loadsBetweenYields == 0) {
		w.Path.State = yielded
	}
}
