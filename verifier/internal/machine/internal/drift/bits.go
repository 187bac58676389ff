package drift

import (
	"math/bits"
	"slices"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/term"
)

// combineBits is for and, or and xor, all of which follow from the and.
func (t *Tracker) combineBits(op *ir.Compute, x, y operand, lanes uint32) (*alu.Drift, uint32) {
	x.drift, y.drift = reduced(x.drift, x.width), reduced(y.drift, y.width)
	if x.drift == nil {
		x, y = y, x
	}
	var common *alu.Drift
	switch {
	case x.drift == nil || t.liesBelow(x, y, lanes) || t.liesBelow(y, x, lanes):
	case op.Op == term.Or && op.Type >= term.B32 && t.unreadBits(op.To) > 0:
		return t.vague(t.unreadBits(op.To), lanes, x, y), lanes
	default:
		var mask uint64
		mask, lanes = t.constant(y, lanes)
		y.drift, common = nil, t.masked(x, mask&x.width.Mask(), lanes)
	}
	switch sum := plus(x.drift, y.drift, 1); op.Op {
	case term.Or:
		return plus(sum, common, -1), lanes
	case term.Xor:
		return plus(sum, common, -2), lanes
	}
	return common, lanes
}

// liesBelow reports whether the drifts of two operands are in different bits. Then the low one keeps
// within bits that are zero in the high one, or does not drift at all.
func (t *Tracker) liesBelow(low, high operand, lanes uint32) bool {
	var used uint64
	if d := high.drift; d != nil {
		trimmed := t.region.Trim(d.Axes)
		for _, gain := range slices.Concat(trimmed[:], d.Block[:], d.Thread[:]) {
			used |= uint64(gain)
		}
	}
	for lane := range alu.Each(lanes) {
		if low.drift != nil {
			used |= high.At(lane)
		}
	}
	least, most := bounds(lanes, low.Spread, low.At)
	down, up := t.reach(low.drift)
	return max(down, up) <= affine.Far && most <= affine.Far && uint64(down) <= least && most+uint64(up) < used&-used
}

// masked returns the drift of x & mask, which is a sum over the mask's runs of ones.
func (t *Tracker) masked(x operand, mask uint64, lanes uint32) (sum *alu.Drift) {
	for mask != 0 {
		low := uint64(bits.TrailingZeros64(mask))
		end := low + uint64(bits.TrailingZeros64(^(mask >> low)))
		sum = plus(sum, t.dropBits(x, x.drift, low, lanes), 1<<low)
		if end < uint64(x.width) {
			sum = plus(sum, t.dropBits(x, x.drift, end, lanes), -1<<end)
		}
		mask &^= 1<<end - 1
	}
	return sum
}
