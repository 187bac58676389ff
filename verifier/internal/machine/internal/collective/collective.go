// Package collective gives the results of the instructions that the lanes of a warp execute
// together: shuffles, votes and the products of tensor cores.
package collective

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/term"
)

type Warp struct {
	*memory.Warp
	// Scrambles gives wmma fragments another of the layouts that the ISA allows.
	Scrambles bool
	// Opened is the first wmma instruction whose fragment's elements the warp read or set, or 0.
	Opened    loader.Site
	fragments map[uint64]struct{} // the fingerprints of those that wmma has given it

	// Warpgroup is what the warp shares with three others.
	Warpgroup *Warpgroup
	products  products
	columns   columnWork
}

func (w *Warp) Reset() {
	w.Opened = 0
	clear(w.fragments)
	w.products, w.columns, *w.Warpgroup = products{}, columnWork{}, Warpgroup{}
}

// Complete gives the active lanes their results, once those in present have arrived.
func (w *Warp) Complete(op ir.Collective, present uint32) {
	if w.Launch.Effects&ir.Signals != 0 && present == w.Live && w.Guarded == 0 {
		w.Races.Meet(w.Index)
	}
	switch op := op.(type) {
	case *ir.Converge:
	case *ir.Elect:
		w.BroadcastTerm(op.To, term.Term(alu.FirstLane(present)))
	case *ir.SyncWarp:
		w.RequireCertainty()
		w.Races.Sync(w.Index, uint32(w.Known(op.Members, alu.FirstLane(w.Mask), "the mask of "+op.Name)))
	case *ir.Shuffle:
		w.shuffle(op, present)
	case *ir.Reduce:
		result := w.Offers[alu.FirstLane(present)]
		for lane := range alu.Each(present & (present - 1)) {
			result = w.Apply(op.Operation, result, w.Offers[lane], 0)
		}
		w.BroadcastTerm(op.To, result)
	case *ir.Ballot:
		w.BroadcastTerm(op.To, w.laneBits(present, func(lane int) term.Term { return w.Offers[lane] }))
	case *ir.Match:
		for lane := range alu.Each(w.Mask) {
			isSame := func(other int) term.Term { return w.Compare(term.Equal, op.Type, w.Offers[lane], w.Offers[other]) }
			w.SetLane(op.To, lane, w.laneBits(present, isSame))
		}
	case *ir.Transpose:
		w.transpose(op)
	case *ir.MatrixProduct:
		w.multiply(op)
	case *ir.MoveMatrix:
		w.MoveMatrix(op, w.scrambled(&op.Matrix))
	case *ir.LoadMatrices:
		w.LoadMatrices(op)
	case *ir.StoreMatrices:
		w.StoreMatrices(op)
	default:
		w.handOver(op)
	}
}

// handOver is Complete for an instruction that works with TMA or an asynchronous tensor core.
func (w *Warp) handOver(op ir.Collective) {
	if w.Arm != nil {
		w.DependsOnData()
	}
	switch op := op.(type) {
	case *ir.CopyMap:
		w.CopyMap(op)
	case *ir.FenceProducts:
		w.fenceProducts()
	case *ir.WarpgroupProduct:
		w.startProduct(op)
	case *ir.CommitProducts:
		w.commitProducts()
	case *ir.AllocateColumns:
		w.AllocateColumns(op)
	case *ir.FreeColumns:
		w.FreeColumns(op)
	case *ir.StopAllocating:
		w.StopAllocating()
	case *ir.MoveColumns:
		w.moveColumns(op)
	case *ir.AwaitColumns:
		w.awaitColumns(op)
	default:
		w.Refuse("%s is not modelled", op.Meets().Name)
	}
}

func (w *Warp) shuffle(op *ir.Shuffle, present uint32) {
	for lane := range alu.Each(w.Mask) {
		bounds := int(w.Known(op.Bounds, lane, "a shuffle's width"))
		value, inRange := w.forEachSelector(op.Selector, lane, func(selector int) (term.Term, term.Term) {
			switch from, inRange := op.Mode.Source(lane, selector, bounds); {
			case !inRange:
				return w.Offers[lane], term.False
			case present>>from&1 == 0:
				return fault.Poison(w.Site(), fault.FromLane), term.True
			default:
				return w.Offers[from], term.True
			}
		})
		w.SetLane(op.To, lane, value)
		if op.InRange != ir.Zero {
			w.SetLane(op.InRange, lane, inRange)
		}
	}
}

// forEachSelector returns what read gives for the low five bits of an operand. If they depend
// on data, it selects among the results for all that they can be.
func (w *Warp) forEachSelector(o ir.Value, lane int, read func(b int) (value, inRange term.Term)) (value, inRange term.Term) {
	selector := w.Landed(lane, w.Lane(o, lane), "chooses the lane of a shuffle")
	if b, ok := w.Concrete(selector); ok {
		return read(int(b & 31))
	}
	span := w.Span(selector, term.B32)
	if span.High > 31 {
		selector, span = w.Binary(term.And, term.B32, selector, 31), term.Span{High: 31}
	}
	value, inRange = read(int(span.High))
	for b := span.High - 1; b >= span.Low; b-- {
		chosen := w.Compare(term.Equal, term.B32, selector, term.Term(b))
		x, p := read(int(b))
		value, inRange = w.Select(term.B32, chosen, x, value), w.Select(term.Pred, chosen, p, inRange)
	}
	return value, inRange
}

// laneBits returns the word that has a predicate for each lane in present.
func (w *Warp) laneBits(present uint32, predicate func(lane int) term.Term) term.Term {
	var word term.Term
	for lane := range alu.Each(present) {
		word = w.Binary(term.Or, term.B32, word, w.Select(term.B32, predicate(lane), 1<<lane, 0))
	}
	return word
}

// ActiveMask gives the lanes that took the same branches. A GPU may run those apart, so only
// a whole warp is taken to be together.
func (w *Warp) ActiveMask(op *ir.ActiveMask) {
	if w.Mask != w.Launched() || w.Guarded&w.Mask != 0 {
		w.Doubt("__activemask is called by part of a warp, whose lanes need not arrive together. " +
			"Take the mask from __ballot_sync before the branch")
	}
	w.BroadcastTerm(op.To, w.laneBits(w.Mask, w.Guard))
}
