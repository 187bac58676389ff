package protocol

import (
	"fmt"
	"math/big"
	"math/bits"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

// An operation is an instruction being walked.
type operation struct {
	*walker
	frame *frame
	state *state
	call  *ir.Call // if it is one
}

func (o operation) execute(in *ir.Instruction) {
	switch op := in.Op.(type) {
	case *ir.Jump, *ir.Branch, *ir.Fence: // a fence does nothing to a program that has no race
	case *ir.Move:
		o.assign(op.To, o.width(op.To), o.value(op.From, o.width(op.To)))
	case *ir.Compute:
		o.compute(op)
	case *ir.Arbitrary, *ir.ActiveMask, *ir.NthOne, *ir.NumberOnly:
		to := in.Sets[0]
		o.assign(to, o.width(to), o.mix(o.width(to), lists.Map(in.Uses, o.whole)...))
	case *ir.ReadSpecial:
		o.assign(op.To, 32, o.special(op))
	case *ir.AddressOf:
		o.addressOf(op)
	case *ir.FunctionAddress:
		o.assign(op.To, 64, o.functionAddress(op.Function))
	case *ir.ConvertAddress:
		o.convertAddress(op)
	case *ir.InSpace:
		o.testSpace(op)
	case *ir.Load:
		o.load(op)
	case *ir.Store:
		o.store(op)
	case *ir.CheckAtomic:
		for _, a := range o.atomic(&op.Access) {
			a.values = new([]*poly.Int) // its halves follow
		}
	case *ir.Atomic:
		o.requireWritten(o.state, &use{values: lists.Map(in.Uses, o.whole)})
		o.update(op)
		o.clobber(in.Sets...)
	case *ir.CopyAsync:
		o.copyAsync(op)
	case *ir.CommitCopies:
		o.commitCopies(op)
	case *ir.AwaitCopies:
		o.awaitCopies(op)
	case *ir.Barrier:
		o.barrier(op)
	case *ir.SyncWarp:
		if o.meet("syncwarp", op.Meets()) {
			o.state.count(location{o.clocks, syncwarps}, 1)
			o.publishCopies(awaitedByWarp)
		}
	case *ir.Shuffle, *ir.Reduce, *ir.Ballot, *ir.Match:
		o.meet(o.in.Source.Opcode, op.(ir.Collective).Meets())
		o.clobber(in.Sets...)
	case *ir.WatchFragment:
	case *ir.MatrixProduct, *ir.Transpose:
		o.converge()
		o.clobber(in.Sets...)
	case *ir.LoadMatrices:
		o.moveRows(&op.Access, len(op.To), reads)
		o.clobber(in.Sets...)
	case *ir.StoreMatrices:
		o.moveRows(&op.Access, len(op.From), writes)
	case *ir.MoveMatrix:
		o.moveMatrix(op)
		o.clobber(in.Sets...)
	case *ir.Call:
		o.call = op
		o.makeCall()
	default:
		o.refuse()
	}
}

func (o operation) refuse() { refuse("%s is not modelled for all sizes", o.in.Name()) }

// width returns the bits of a register that outlives its statement, and else the most that any has.
func (o operation) width(r ir.Value) int {
	if r >= 0 && int(r) < len(o.frame.Widths) {
		return int(o.frame.Widths[r])
	}
	return 64
}

// value returns an integer whose low bits are those of an operand.
func (o operation) value(v ir.Value, bits int) *poly.Int {
	if constant, ok := o.frame.Constant(v); ok {
		return o.reduce(o.Big(new(big.Int).SetUint64(constant)), bits)
	}
	l := location{o.frame.registers, int64(v)}
	if o.state.cells[l].x == nil {
		o.assign(v, o.width(v), o.unwritten(o.width(v)))
	}
	return o.state.cells[l].x
}

func (o operation) whole(v ir.Value) *poly.Int { return o.value(v, o.width(v)) }

// test reads a predicate.
func (o operation) test(p ir.Value) *poly.Cond { return o.wrap(o.value(p, 1), unsigned(1)).GE(o.One) }

func (o operation) assign(to ir.Value, bits int, x *poly.Int) {
	o.state.cells[location{o.frame.registers, int64(to)}] = o.bounded(x, bits)
}

func (o operation) clobber(results ...ir.Value) {
	for _, r := range results {
		if r >= 0 {
			o.assign(r, o.width(r), o.anything(o.width(r)))
		}
	}
}

func (o operation) special(op *ir.ReadSpecial) *poly.Int {
	l := o.launch
	if l == nil {
		refuse("host code reads a register of the GPU")
	}
	switch op.Register {
	case ir.ThreadIndex:
		return l.threadIdx[op.Axis]
	case ir.BlockSize:
		return l.block[op.Axis]
	case ir.BlockIndex:
		return l.blockIdx[op.Axis]
	case ir.GridSize:
		return l.grid[op.Axis]
	case ir.DynamicSharedBytes:
		return l.shared
	case ir.WorkspaceHigh, ir.WorkspaceLow:
		if !o.frame.Source.IsUnoptimized() { // that build also reads them in a this_grid() that only counts threads
			refuse("a cooperative launch is not modelled for all sizes")
		}
	case ir.Lane:
		_, lane := l.warpAndLane()
		return lane
	}
	return o.anything(32)
}

func (o operation) wait(name, operation string, mask uint32) *wait {
	if o.launch == nil {
		refuse("host code waits for other threads")
	}
	w := &wait{place: o.place(o.state), clock: o.now(o.state), operation: operation, name: name, mask: mask, copies: o.copies}
	o.nodes = append(o.nodes, w)
	return w
}

func (o operation) barrier(op *ir.Barrier) {
	number := o.fit(o.state, o.value(op.Number, 32), unsigned(32))
	o.require(o.state, number.LT(o.Const(namedBarriers)), Unmodelled, "the number of this barrier may be above 15")
	if op.IsCounted {
		o.arrive(op, number)
		return
	}
	fixed, isFixed := number.Int64()
	if !isFixed || fixed >= namedBarriers {
		refuse("a barrier with no count needs a constant number")
	}
	o.wait("barrier", fmt.Sprintf("%s %p %d", o.frame.stack, op, fixed), 0)
	o.launch.uncounted[fixed] = true
	if op.Reduces != 0 {
		o.requireWritten(o.state, &use{values: []*poly.Int{o.whole(op.Vote)}})
		// All the threads that pass one barrier get one result.
		bits, args := 1, slices.Concat([]*poly.Int{o.now(o.state).barriers}, o.launch.blockIdx[:], o.counters[:o.hostLoops])
		if op.Reduces == term.PopCount {
			bits = 32
		}
		o.assign(op.Tally, bits, o.function(fmt.Sprintf("%p %s", o.launch, o.in.Name()), bits, args...))
	}
	o.state.count(location{o.clocks, barriers}, 1)
	o.publishCopies(awaitedByWarp, awaitedByBlock)
}

// meet waits for the members of a collective, and reports whether those are all the lanes.
func (o operation) meet(name string, m *ir.Meeting) (isFull bool) {
	members := o.wrap(o.value(m.Members, 32), unsigned(32))
	mask, isFixed := members.Int64()
	if !isFixed || mask == 0 {
		tile := o.tileOf(name, members)
		o.wait(name, m.Kind, laneZero).tile = tile
		return false
	}
	o.wait(name, m.Kind, uint32(mask))
	if mask == fullMask {
		o.state.count(location{o.clocks, meetings}, 1)
	}
	return mask == fullMask
}

// tileOf returns the first lane of a mask, which must be one of those that divide each warp into groups.
func (o operation) tileOf(name string, mask *poly.Int) *poly.Int {
	masks := o.threads().Int(mask)
	if masks == nil || !o.launch.hasFixedBlock() {
		refuse("the mask of %s does not follow from the thread's index", name)
	}
	firsts := make([]int64, len(masks))
	for thread, own := range masks {
		start := thread &^ (warpSize - 1)
		for lane, other := range masks[start:min(start+warpSize, len(masks))] {
			if own>>lane&1 == 1 != (other == own) {
				refuse("the lanes that the mask of %s names may have other masks", name)
			}
		}
		firsts[thread] = int64(bits.TrailingZeros64(uint64(own)))
	}
	tile, _ := o.threads().Fit(firsts)
	return tile
}
