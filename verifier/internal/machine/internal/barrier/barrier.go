// Package barrier synchronises the warps of a block: __syncthreads, counted barriers, mbarriers and the barrier of a cluster.
package barrier

import (
	"fmt"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A Set is the barriers of the running block, or of the blocks of its cluster.
type Set struct {
	core      *simt.Block
	memory    *memory.Block
	ranks     []rank
	parked    [simt.MaxWarps]bool  // the warps that have arrived at a counted barrier
	mbarriers map[uint64]*mbarrier // by address
	cluster   clusterBarrier
}

// A rank is what each block of a cluster has to itself.
type rank struct {
	counted [16]countedBarrier
	pool    registerPool
	pairing pairing
}

// A countedBarrier is the state of one of a block's sixteen.
type countedBarrier struct {
	reduces         term.Op
	arrived, needed int
	clock, previous *race.Clock
	waiting         []*simt.Warp
}

func NewSet(core *simt.Block, view *memory.Block) *Set {
	return &Set{core: core, memory: view, mbarriers: map[uint64]*mbarrier{}}
}

func (s *Set) Reset() {
	s.ranks = append(s.ranks[:0], make([]rank, s.core.Launch.Ranks())...)
	s.parked, s.cluster = [simt.MaxWarps]bool{}, clusterBarrier{}
	clear(s.mbarriers)
}

// Wait stops the running path at a barrier. Its lanes must agree on which, since a warp arrives as one.
func (s *Set) Wait(w *simt.Warp, op *ir.Barrier) {
	first, lanes := naming(w, op, alu.FirstLane(w.Mask)), w.Mask
	if op.Number < 0 && op.Count < 0 { // they are constants
		lanes &= -lanes
	}
	for lane := range alu.Each(lanes) {
		if first[0] >= uint64(len(s.ranks[0].counted)) || naming(w, op, lane) != first {
			w.Refuse("the lanes of a warp must name the same barrier, with a number below 16, and the same count")
		}
	}
	w.Path.State = simt.AtBarrier
}

func naming(w *simt.Warp, op *ir.Barrier, lane int) [2]uint64 {
	return [2]uint64{w.Known(op.Number, lane, "a barrier's number"), w.Known(op.Count, lane, "a barrier's count")}
}

// A waitPoint is what two paths must share to meet at a barrier.
type waitPoint struct {
	frame      *simt.Frame
	pc         int32
	id, needed uint64
	ir.BarrierKind
}

func waitPointOf(w *simt.Warp, p *simt.Path) (waitPoint, bool) {
	if p.State != simt.AtBarrier {
		return waitPoint{}, false
	}
	op := w.Inspect(p).Op.(*ir.Barrier)
	named := naming(w, op, alu.FirstLane(p.Mask))
	point := waitPoint{id: named[0], needed: named[1], BarrierKind: op.BarrierKind}
	if op.IsAligned {
		point.frame, point.pc = p.Frame, p.PC
	}
	return point, true
}

// commonWaitPoint returns the barrier at which all live threads of the warps wait.
func commonWaitPoint(warps ...*simt.Warp) (common waitPoint, ok bool) {
	for _, w := range warps {
		for _, p := range w.Paths {
			point, waits := waitPointOf(w, p)
			if !waits || ok && point != common {
				return common, false
			}
			common, ok = point, true
		}
	}
	return common, ok
}

// Pass lets each block go on if all of it waits at one barrier, and reports whether any does.
func (s *Set) Pass() (hasPassed bool) {
	races := &s.memory.Races
	for i := range s.ranks {
		warps := s.core.WarpsOf(i)
		point, ok := commonWaitPoint(warps...)
		if !ok || point.IsCounted {
			continue
		}
		if len(s.ranks) == 1 {
			races.Barrier()
		} else {
			all := &race.Clock{}
			for _, w := range warps {
				races.Arrive(all, w.Index, alu.AllLanes)
			}
			for _, w := range warps {
				races.Depart(all, w.Index, alu.AllLanes)
			}
		}
		s.meet(warps)
		s.release(warps, point.Reduces)
		hasPassed = true
	}
	return hasPassed
}

// meet tells a joint launch of the warps that pass a barrier.
func (s *Set) meet(warps []*simt.Warp) {
	if s.memory.Joint == nil {
		return
	}
	lanes := make([]uint32, len(s.core.Warps))
	for _, w := range warps {
		lanes[w.Index] = alu.AllLanes
	}
	s.memory.Joint.Meet(lanes)
}

// release lets the warps go on, with the reduction of their predicates if there is one.
func (s *Set) release(warps []*simt.Warp, reduces term.Op) {
	var result term.Term
	if reduces != 0 {
		result = tally(warps, reduces)
	}
	for _, w := range warps {
		s.parked[w.Index] = false
		for _, p := range w.Paths {
			p.State = simt.Runnable
			if reduces != 0 {
				w.BroadcastTerm(w.Inspect(p).Op.(*ir.Barrier).Tally, result)
			}
		}
	}
}

func tally(warps []*simt.Warp, reduces term.Op) term.Term {
	result := term.Term(term.Truth(reduces == term.And))
	for _, w := range warps {
		for _, p := range w.Paths {
			votes := w.Inspect(p).Op.(*ir.Barrier).Vote
			for lane := range alu.Each(p.Mask) {
				if vote := w.Lane(votes, lane); reduces == term.PopCount {
					result = w.Binary(term.Add, term.B32, result, w.Join(vote, 1, 0, 31))
				} else {
					result = w.Binary(reduces, term.Pred, result, vote)
				}
			}
		}
	}
	return result
}

// CountIn counts a warp in at a counted barrier if all of it is there, and reports whether it is.
func (s *Set) CountIn(w *simt.Warp) bool {
	point, ok := commonWaitPoint(w)
	if !ok || !point.IsCounted || s.parked[w.Index] {
		return false
	}
	if point.needed%32 != 0 || point.needed == 0 {
		w.Refuse("a barrier needs a number below 16 and a count that is a multiple of 32")
	}
	b, races := &s.ranks[w.Rank].counted[point.id], &s.memory.Races
	if b.arrived == 0 {
		b.needed, b.clock, b.reduces = int(point.needed), &race.Clock{}, point.Reduces
	} else if b.reduces != point.Reduces {
		w.Refuse("warps meet at barrier %d with different reductions, which PTX leaves undefined", point.id)
	}
	// One schedule speaks for all only if every schedule groups the arrivals alike (Sharma,
	// Bauer and Aiken, "Verification of Producer-Consumer Synchronization in GPU Programs").
	if b.needed != int(point.needed) || b.previous != nil && !races.Follows(w.Thread(alu.FirstLane(w.Live)), b.previous) {
		w.Doubt(fmt.Sprintf("which warps meet at barrier %d depends on the schedule", point.id))
	}
	races.Arrive(b.clock, w.Index, alu.AllLanes)
	b.arrived += 32
	if point.OnlyArrives {
		s.memory.HasOnlyArrived = true
		s.release([]*simt.Warp{w}, 0)
	} else {
		s.parked[w.Index], b.waiting = true, append(b.waiting, w)
	}
	if b.arrived >= b.needed {
		for _, waiter := range b.waiting {
			races.Depart(b.clock, waiter.Index, alu.AllLanes)
		}
		s.meet(b.waiting)
		s.release(b.waiting, point.Reduces)
		*b = countedBarrier{previous: b.clock}
	}
	return true
}
