package memory

// Blocks that signal each other run jointly: they share the memory that the launch writes, and a Joint keeps it.
// So does it keep any shared array through which the threads of one block signal, or hand something over.

import (
	"errors"

	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A Joint serves one block's accesses to the Arrays of a joint launch.
type Joint interface {
	// Before is told of each instruction, and reports whether it has put that off or stood in for it.
	Before(w *Warp) bool
	Read(w *Warp, at Datum, access *race.Access) term.Term
	Write(w *Warp, at Datum, value term.Term, access *race.Access)
	// Update returns what an atomic finds.
	Update(w *Warp, at Datum, effect Effect, access *race.Access) term.Term
	// Meet is told of a barrier, with the lanes of each warp that pass it.
	Meet(lanes []uint32)
}

// ErrSignals ends an attempt whose blocks run apart, when they turn out to need a joint one.
var ErrSignals = errors.New("the threads signal each other")

// jointGuesses are the Guesses of a joint launch.
type jointGuesses struct {
	heeded   map[loader.Site]bool // the atomics whose results matter
	unsteady map[loader.Site]bool // the writes whose values depend on the order
	// crossed has the arrays, by origin, in which signals may order two threads of one block. The race detector cannot tell.
	crossed map[int]bool
}

// ExpectSignals has an attempt end with ErrSignals, unless it is one in which they do not matter.
func (l *Launch) ExpectSignals() {
	l.OnSignal = func(loader.Site) { panic(ErrSignals) }
}

// Join makes an attempt a joint one.
func (l *Launch) Join() {
	if l.heeded == nil {
		l.jointGuesses = jointGuesses{map[loader.Site]bool{}, map[loader.Site]bool{}, map[int]bool{}}
	}
	l.IsJoint, l.arrays = true, map[arrayKey]*Array{}
	l.OnSignal = func(site loader.Site) {
		if !l.heeded[site] {
			panic(retry{func(l *Launch) { l.heeded[site] = true }})
		}
	}
}

// Heeds reports whether the result of an atomic matters.
func (l *Launch) Heeds(site loader.Site) bool { return l.heeded[site] }

func (l *Launch) IsUnsteady(site loader.Site) bool { return l.unsteady[site] }

func (l *Launch) HasUnsteady() bool { return len(l.unsteady) > 0 }

// HasCrossed reports whether any Array IsCrossed.
func (l *Launch) HasCrossed() bool { return len(l.crossed) > 0 }

// Unsettle restarts the launch, with arbitrary values in place of what some Sites write. It returns if they have those.
func (l *Launch) Unsettle(sites ...loader.Site) {
	known := len(l.unsteady)
	for _, site := range sites {
		l.unsteady[site] = true
	}
	if len(l.unsteady) > known {
		panic(retry{func(*Launch) {}})
	}
}

// A Writer is the thread that last wrote a unit.
type Writer struct {
	Block  int64
	Thread int
	Site   loader.Site
	Kind   race.Kind
}

// Leave makes a unit hold a value when the launch ends.
func (l *Launch) Leave(a *Array, unit int64, value term.Term, by Writer) {
	b, who := a.place.buffer, blockAccessor{uint32(by.Block), accessorOf(&race.Access{Site: by.Site, Thread: by.Thread})}
	l.ledger.set(b, unit, value)
	l.ledger.page(b, unit>>pageBits).accessors(by.Kind)[unit&pageMask] = who
	b.Accumulated = b.Accumulated || by.Kind == race.Atomic
	if l.heap.Builder.Flags(value)&term.Poisoned != 0 {
		b.notePoison(unit, l.ledger.event(who, ""))
	}
}

// NoteUse says that what a unit held before the launch may matter.
func (l *Launch) NoteUse(a *Array, unit int64) {
	l.ledger.page(a.place.buffer, unit>>pageBits).certain[race.Read] |= 1 << (unit & pageMask)
}

// needsJoint ends an attempt whose blocks run apart, if there can be a joint one.
func (l *Launch) needsJoint() {
	if l.OnSignal != nil {
		l.OnSignal(0)
	}
}
