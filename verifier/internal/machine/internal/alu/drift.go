package alu

import (
	"math/big"

	"warpproof/verifier/internal/affine"
)

// A Drift says how an integer differs, modulo its width, in the other blocks or threads of a class.
// It is immutable, and nil if there is no difference. Only package drift gives it a meaning.
type Drift struct {
	Axes affine.Shift // of the class's box
	// Block and Thread are multiples of how blockIdx and threadIdx differ. They stay apart from Axes
	// until they are needed, because only their usual sum is a shift.
	Block, Thread [3]int64

	// Vague marks the bits that may differ in some other way, along the Axes that are not 0.
	Vague uint64
	// Whole is set on both words of local memory that hold the halves of a 64-bit integer.
	Whole *Drift
	// IsOpaque is set if the gains only say along which axes it may differ, as for the high one of those words.
	IsOpaque bool
	// Product is set if the gains are not those of the integer, but of the dividend that it is computed from.
	Product *Product
}

// IsShift reports whether the gains say all that there is to say.
func (d *Drift) IsShift() bool { return d.Vague == 0 && !d.IsOpaque && d.Product == nil }

// A Product is the floor of n·Factor / 2^Dropped, for a dividend n from 0 to Most. It is immutable.
type Product struct {
	Dividend [32]uint64 // in each lane of the unit that runs
	Most     uint64
	Factor   *big.Int
	Dropped  uint
	Gap      *Product // if set, n·Factor gives way to n less this product
}

// Drifts lists those of a register. It is immutable, and no lane is in it twice.
type Drifts struct {
	lanes uint32
	drift *Drift
	next  *Drifts
}

// DriftOf returns the drift of the first of some lanes, and which of them have the same.
func (r *Register) DriftOf(lanes uint32) (*Drift, uint32) {
	first := lanes & -lanes
	for list := r.Drifts; list != nil; list = list.next {
		if list.lanes&first != 0 {
			return list.drift, lanes & list.lanes
		}
		lanes &^= list.lanes
	}
	return nil, lanes
}

// SetDrift gives some lanes a drift.
func (r *Register) SetDrift(lanes uint32, d *Drift) {
	if old := r.Drifts; old != nil && old.drift == d && lanes&^old.lanes == 0 || old == nil && d == nil {
		return
	}
	var list *Drifts
	for old := r.Drifts; old != nil; old = old.next {
		if old.drift == d {
			lanes |= old.lanes
		} else if old.lanes&^lanes != 0 {
			list = &Drifts{old.lanes &^ lanes, old.drift, list}
		}
	}
	if d != nil {
		list = &Drifts{lanes, d, list}
	}
	r.Drifts = list
}

// CopyDrifts is the part of a copy that Copy and CopyLanes leave out.
func CopyDrifts(to, from *Register, lanes uint32) {
	for lanes != 0 && to.Drifts != from.Drifts {
		d, alike := from.DriftOf(lanes)
		to.SetDrift(alike, d)
		lanes &^= alike
	}
}
