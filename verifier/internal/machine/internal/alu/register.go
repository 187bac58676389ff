// Package alu holds the registers of a warp, and computes on all its lanes at once.
package alu

import (
	"iter"
	"math/bits"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

const AllLanes = ^uint32(0)

// Each yields the lanes of a mask, in ascending order.
func Each(mask uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; mask != 0 && yield(FirstLane(mask)); mask &= mask - 1 {
		}
	}
}

func FirstLane(mask uint32) int { return bits.TrailingZeros32(mask) & 31 }

// A Register has a value for each lane of a warp: raw bits, or a Term that is not a
// constant. While every lane has the same value only the first is kept, so loop counters
// and base addresses are computed once.
type Register struct {
	Spread   uint32  // 31, or 0 while the lanes agree
	Symbolic uint32  // the lanes that hold a Term
	Drifts   *Drifts // nil unless the block stands for a class
	Values   [32]uint64
}

func Uniform(bits uint64) Register { return Register{Values: [32]uint64{bits}} }

func (r *Register) At(lane int) uint64 { return r.Values[uint32(lane)&r.Spread&31] }

func (r *Register) View() term.Lanes { return term.Lanes{Values: &r.Values, Spread: r.Spread} }

func (r *Register) IsSymbolic(lane int) bool { return r.Symbolic>>(lane&31)&1 != 0 }

func (r *Register) SetUniform(value uint64, symbolic bool) {
	r.Spread, r.Symbolic, r.Values[0] = 0, 0, value
	if symbolic {
		r.Symbolic = AllLanes
	}
}

// Expand gives each lane its own copy, so that they can be written apart.
func (r *Register) Expand() *Register {
	if r.Spread == 0 {
		r.Spread = 31
		value := r.Values[0]
		for i := range r.Values {
			r.Values[i] = value
		}
	}
	return r
}

// Set needs a register whose lanes are apart.
func (r *Register) Set(lane int, value uint64, symbolic bool) {
	r.Values[lane&31] = value
	r.Symbolic &^= 1 << (lane & 31)
	if symbolic {
		r.Symbolic |= 1 << (lane & 31)
	}
}

// A Unit computes for one warp.
type Unit struct {
	*term.Builder
	Live, Mask           uint32     // the lanes that have not exited, and those of them that are running
	Registers, Constants []Register // of the running function
	// Undefined returns the result of the running instruction, where the ISA gives it none.
	Undefined func() term.Term
	Narrowed  ir.Narrowing

	scratch Register
}

func (u *Unit) Reg(v ir.Value) *Register {
	if v < 0 {
		return &u.Constants[^v]
	}
	return &u.Registers[v]
}

func (u *Unit) Lane(v ir.Value, lane int) term.Term { return u.Term(u.Reg(v), lane) }

func (u *Unit) SetLane(v ir.Value, lane int, t term.Term) { u.SetTerm(u.Reg(v), lane, t) }

func (u *Unit) Term(r *Register, lane int) term.Term {
	value := r.At(lane)
	if value > term.MaxInline && !r.IsSymbolic(lane) {
		return u.Bits(value)
	}
	return term.Term(value)
}

// Raw returns a term as a register holds it.
func (u *Unit) Raw(t term.Term) (value uint64, symbolic bool) {
	if bits, ok := u.Constant(t); ok {
		return bits, false
	}
	return uint64(t), true
}

func (u *Unit) SetTerm(r *Register, lane int, t term.Term) {
	value, symbolic := u.Raw(t)
	if u.Live == 1<<lane {
		r.SetUniform(value, symbolic)
	} else {
		r.Expand().Set(lane, value, symbolic)
	}
}

// Broadcast gives every active lane one value.
func (u *Unit) Broadcast(r *Register, value uint64, symbolic bool) {
	if u.Mask == u.Live {
		r.SetUniform(value, symbolic)
		return
	}
	if r.Spread == 0 && r.Values[0] == value && r.IsSymbolic(0) == symbolic {
		return
	}
	r.Expand()
	for lane := range Each(u.Mask) {
		r.Set(lane, value, symbolic)
	}
}

// Destination returns a register in which to compute all 32 lanes of a result for d.
func (u *Unit) Destination(d *Register) *Register {
	if u.Mask == u.Live {
		return d
	}
	return &u.scratch
}

// Deliver completes what destination began.
func (u *Unit) Deliver(d, result *Register, symbolic uint32) {
	result.Spread, result.Symbolic = 31, symbolic
	if result != d {
		CopyLanes(d, result, u.Mask)
	}
}

func (u *Unit) Copy(to, from *Register) {
	switch {
	case from.Spread == 0:
		u.Broadcast(to, from.Values[0], from.Symbolic != 0)
	case u.Mask == u.Live:
		to.Spread, to.Symbolic, to.Values = from.Spread, from.Symbolic, from.Values
	default:
		CopyLanes(to, from, u.Mask)
	}
}

func CopyLanes(to, from *Register, lanes uint32) {
	to.Expand()
	for lane := range Each(lanes) {
		lane := lane & 31
		to.Values[lane] = from.At(lane)
	}
	to.Symbolic = to.Symbolic&^lanes | from.Symbolic&lanes
}

func (u *Unit) BroadcastTerm(to ir.Value, t term.Term) {
	value, symbolic := u.Raw(t)
	u.Broadcast(u.Reg(to), value, symbolic)
}

// Generate gives each active lane the bits that depend on its number.
func (u *Unit) Generate(to ir.Value, bits func(lane int) uint64) {
	result := u.Destination(u.Reg(to))
	for lane := range result.Values {
		result.Values[lane] = bits(lane)
	}
	u.Deliver(u.Reg(to), result, 0)
}
