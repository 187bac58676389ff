package drift

import (
	"math"
	"math/bits"
	"slices"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/term"
)

// The compiler ors two indices to test both signs at once, or that both are below a power of two, and the operands of a 64-bit
// division to see whether a shorter one will do. No shift describes the low bits of such a value, but nothing reads them.

const mostUnread = 31

// unreadBits guesses how many of a register's low bits are not used. A wrong guess pins the value.
func (t *Tracker) unreadBits(r ir.Value) int {
	f := t.warp.Path.Frame.Function
	key := register{f.Function, r}
	if unread, ok := t.unread[key]; ok {
		return unread
	}
	t.unread[key] = 0 // while its users are asked
	unread := mostUnread
	for _, in := range f.Code {
		if !slices.Contains(in.Uses, r) {
			continue
		}
		op, isCompute := in.Op.(*ir.Compute)
		if !isCompute {
			return 0
		}
		left, _ := f.Constant(op.Args[0])
		right, isConstant := f.Constant(op.Args[1])
		switch {
		case op.Op == term.LessS:
		case op.Op == term.Or:
			unread = min(unread, t.unreadBits(op.To))
		case op.Op == term.ShrU:
			unread = min(unread, int(right%64))
		case (op.Op == term.And || op.Op == term.LessU) && isConstant:
			unread = min(unread, bits.TrailingZeros64(right))
		case op.Op == term.LessU:
			unread = min(unread, bits.TrailingZeros64(left+1))
		default:
			return 0
		}
	}
	t.unread[key] = unread
	return unread
}

type register struct {
	function *ir.Function
	number   ir.Value
}

// vague returns the drift of a value whose bits differ at most where those of some operands do.
// It keeps the bits of each that are read.
func (t *Tracker) vague(unread int, lanes uint32, operands ...operand) *alu.Drift {
	low := uint64(1)<<unread - 1
	result := alu.Drift{Vague: low}
	for _, x := range operands {
		if x.drift != nil && x.drift.Vague == 0 {
			x.drift = reduced(x.drift, x.width)
			least, most := bounds(lanes, x.Spread, func(lane int) uint64 { return x.At(lane) & low })
			t.keep(x.drift, least, low-most)
		}
		if x.drift == nil {
			continue
		}
		result.Vague |= x.drift.Vague
		for axis, gain := range t.shiftOf(x.drift) {
			result.Axes[axis] |= int64(term.Truth(gain != 0))
		}
	}
	return &result
}

// applyToVague is apply for an operation that may do without the vague bits of its operands.
func (t *Tracker) applyToVague(op *ir.Compute, x, y operand, lanes uint32) (result *alu.Drift, ok bool) {
	isVague := func(x operand) bool { return x.drift != nil && x.drift.Vague != 0 }
	isOpaque := func(x operand) bool { return x.drift != nil && (x.drift.IsOpaque || x.drift.Product != nil) }
	switch {
	case !isVague(x) && !isVague(y), isOpaque(x), isOpaque(y):
		return nil, false
	case op.Op == term.Or && op.Type >= term.B32:
		return t.vague(max(t.unreadBits(op.To), 1), lanes, x, y), true
	case x.drift != nil && y.drift != nil, op.From < term.B32:
		return nil, false
	}
	// Each of these is monotonic in the vague bits, so it is enough that their two extremes agree.
	ok = op.Op == term.LessS || op.Op == term.LessU || op.Op == term.And || op.Op == term.ShrU && isVague(x)
	for lane := range alu.Each(lanes) {
		var results [2]uint64
		for i, fill := range [...]uint64{0, math.MaxUint64} {
			filled := func(x operand) uint64 {
				if !isVague(x) {
					return x.At(lane)
				}
				return x.At(lane)&^x.drift.Vague | fill&x.drift.Vague
			}
			results[i], _ = term.Fold(op.Operation, filled(x), filled(y), 0)
		}
		ok = ok && results[0] == results[1]
	}
	return nil, ok
}
