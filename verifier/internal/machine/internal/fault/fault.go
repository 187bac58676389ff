// Package fault describes what goes wrong in a run, and keeps one of each story.
package fault

import (
	"context"

	"warpproof/internal/finding"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// A Fault is something that goes wrong for the inputs that satisfy When. Only a fault
// whose When is term.True is fully described. The others are suspicions, which a replay
// describes if it confirms them.
type Fault struct {
	Kind    finding.Kind
	When    term.Term
	Events  []Event
	Problem string // completes a sentence about the events: "but x has 10 elements"
	Advice  string
	// ForgivesRounding marks two stores that need only agree as real numbers.
	ForgivesRounding bool
	Standing         Standing
	Overrun          *Overrun  // set for an access outside an array
	Unfenced         *Unfenced // or nil
	// WantsBarrier marks a race within a block that a barrier in the right place may remove.
	WantsBarrier bool
	// IsAsynchronous marks a race with a transfer or with the exit of a block, which the optimiser cannot have caused.
	IsAsynchronous bool
	// Blocks has the block at fault, the next one, and the last of the grid, which is the one most
	// likely to be cut short. It is nil unless one block of a kernel has the fault.
	Blocks []int64

	Element Element // that the events name, or nil
}

// An Element is a byte of some array.
type Element interface {
	IsUnnamed() bool
	// Rename returns a fault about the element, with that named by its array's declared type.
	Rename(context.Context, Fault) Fault
}

// IsUnnamed reports whether f is about a local array of which the build keeps no name.
func (f Fault) IsUnnamed() bool { return f.Element != nil && f.Element.IsUnnamed() }

// WithMembers returns f with its element named by the array's declared type, as in "p[3].y". That may
// take another build, so a run only knows the size of each access.
func (f Fault) WithMembers(ctx context.Context) Fault {
	if f.Element == nil {
		return f
	}
	return f.Element.Rename(ctx, f)
}

// A Standing says what makes a Fault a finding. Whichever it is, the fault stands in the way of a proof.
type Standing uint8

const (
	Definite      Standing = iota // a replay that shows it
	IfResultsVary                 // also another Schedule that leaves other results
	IfStale                       // also a run with stale loads that leaves other results
	PossiblyMeant                 // nothing
)

// An Overrun has the numbers that a bounds check would compare, in elements of the array.
type Overrun struct {
	Array                string
	Index, Length, Width int64
	Arguments            []int64 // of the launch; -1 for one that is no size
}

// An Unfenced is a signal through memory that would order the two accesses of a race, if it were fenced.
type Unfenced struct {
	// Release is the strong store or the atomic that sends it, and Acquire the load or the atomic that
	// receives it. Each is 0 if its side is in order.
	Release, Acquire loader.Site
	Narrow           []loader.Site // the fences and atomics whose scope is too small
}

type Event struct {
	Site          loader.Site
	Kernel        string
	Block, Thread [3]int
	Action        string // "reads x[10]"
	During        string // "iteration 2 of the loop on line 4", if that tells it from another event
	Host          bool
}

// An Unsupported is something that the machine does not model.
type Unsupported struct {
	Site loader.Site // 0 if there is none
	What string
}

func (u *Unsupported) Error() string { return u.What }
