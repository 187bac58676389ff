package protocol

import (
	"fmt"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

// The instructions of tensor cores give values that may be anything, so no layout of a fragment matters here.

// converge waits at an instruction that all 32 lanes must execute together, and with some operands alike.
func (o operation) converge(uniform ...*poly.Int) *wait {
	name := o.in.Source.Opcode
	w := o.wait(name, fmt.Sprintf("%s %p", o.frame.stack, o.in), fullMask)
	w.isAligned, w.uniform = true, uniform
	isWhole := volume(o.launch.block).Mod(o.Const(warpSize)).EQ(o.Zero)
	o.require(o.state, isWhole, Unmodelled, "this %s may be in a warp of fewer than 32 lanes", name)
	return w
}

// touchPiece has the lanes that meet a condition each read or write some bytes of a matrix, and returns those accesses.
func (o operation) touchPiece(when *poly.Cond, address *poly.Int, in ir.Space, size int64, v verb) []*access {
	earlier, there := len(o.nodes), *o.state
	there.guard = there.guard.And(when)
	targets := o.reach(&there, address, in, size, v)
	for _, t := range targets {
		isReachable := t.array.space == ir.Global || t.array.space == ir.Shared
		o.require(&state{guard: there.guard.And(t.when)}, o.Bool(isReachable), Unmodelled, "this matrix is in %s memory", t.array.space)
		o.note(&there, t, v, size, o.anything(64), len(targets))
	}
	return o.accessesSince(earlier)
}

// moveRows is ldmatrix or stmatrix. Each of the first lanes names a row, whose elements belong to other lanes.
func (o operation) moveRows(at *ir.Access, matrices int, v verb) {
	const rows, rowBytes = 8, 16
	o.converge()
	_, lane := o.launch.warpAndLane()
	for _, a := range o.touchPiece(lane.LT(o.Const(int64(rows*matrices))), o.address(at), at.Space, rowBytes, v) {
		a.isForOthers = true
		o.require(&state{guard: a.guard}, o.Bool(a.array.space == ir.Shared), Unmodelled, "this matrix is not in shared memory")
	}
}

// moveMatrix is a wmma load or store. It waits for every lane before and after, so any lane may stand for any piece.
func (o operation) moveMatrix(op *ir.MoveMatrix) {
	const rowAlignment, startAlignment = 16, 32
	address, stride := o.address(&op.Access), o.wrap(o.value(op.Stride, 32), signed(32))
	o.converge(o.reduce(address, 64), stride)
	runs, length := op.Extent()
	rowBytes, apart := int64(length)*op.Size, stride.Times(op.Size)
	isProper := stride.GE(o.Const(int64(length))).And(apart.Mod(o.Const(rowAlignment)).EQ(o.Zero))
	o.require(o.state, isProper, Unmodelled, "the stride of this matrix may be shorter than a row, or no multiple of 16 bytes")
	v := reads
	if op.Stores {
		v = writes
	}
	_, lane := o.launch.warpAndLane()
	size := min(rowBytes, rowAlignment)
	pieces := int64(runs) * rowBytes / size
	alignment := max(rowAlignment, min(int64(len(op.Elements))*op.Size, startAlignment))
	o.state.count(location{o.clocks, syncwarps}, 1)
	for first := int64(0); first < pieces; first += warpSize {
		piece := lane.Plus(first)
		row, within := piece.DivMod(o.Const(rowBytes / size))
		for _, a := range o.touchPiece(piece.LT(o.Const(pieces)), address.Add(row.Mul(apart)).Add(within.Times(size)), op.Space, size, v) {
			if a.array.space == ir.Shared { // which serves a matrix column by column
				column, down := piece.DivMod(o.Const(int64(runs)))
				a.served.shift = down.Sub(row).Mul(apart).Add(column.Sub(within).Times(size))
			}
			atStart := &state{guard: a.guard.And(piece.EQ(o.Zero))}
			o.require(atStart, a.array.aligns(a.offset, alignment), Unmodelled,
				"this matrix may not start at a multiple of %d bytes", alignment)
		}
	}
	o.state.count(location{o.clocks, syncwarps}, 1)
}
