package memory

import (
	"iter"
	"math/bits"
	"slices"

	"warpproof/internal/ptx"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A sharedArray is a __shared__ variable of the running block, in units like a Buffer's.
type sharedArray struct {
	declared    *ptx.Variable
	index, rank int
	size        int64
	start       uint64 // its address
	shift       uint
	values      []term.Term
	shadow      *race.Array
	transfers   []race.TransferCell // by unit, if the launch has any
	isInCluster bool
	version     int // grows when it is written
	unset       term.Term
	owner       uint32 // the worker's count of blocks when it was last cleared
}

// sharedArray returns array i of one block of the cluster, or nil if there is none.
func (k *Block) sharedArray(i, rank int) *sharedArray {
	slot := (i+1)*k.ranks + rank // tensor memory comes first
	if i < 0 || (slot >= len(k.shared) || k.shared[slot] == nil) && !k.addSharedArray(i, rank) {
		return nil
	}
	return k.own(k.shared[slot])
}

// own clears an array if an earlier block has used it.
func (k *Block) own(s *sharedArray) *sharedArray {
	if s.owner != k.blocksRun {
		s.owner, s.version = k.blocksRun, s.version+1
		for j := range s.values {
			s.values[j] = s.unset
		}
		clear(s.transfers)
	}
	return s
}

// keptAlignment is the largest that any instruction asks of a shared or constant address.
const keptAlignment = 1024

// absent is the offset of an array that only other kernels have.
const absent = -1

func (g *Guesses) hasSharedArray(i int) bool {
	return i < len(g.sharedOffsets) && g.sharedOffsets[i] != absent
}

// sharedOffsets returns where a kernel's arrays lie, by index. The unoptimised build keeps
// arrays that a real one drops, so its layout says nothing, and each of its arrays is aligned for anything.
func (h *Heap) sharedOffsets(kernel *ptx.Function) (offsets []int64) {
	layout, end := h.Image.SharedLayout(kernel), int64(0)
	for _, v := range layout.Variables {
		if i, ok := h.Image.SharedNumber(v); ok {
			offsets = append(offsets, slices.Repeat([]int64{absent}, max(0, i+1-len(offsets)))...)
			offsets[i] = layout.Offsets[v]
			if kernel.IsUnoptimized() {
				offsets[i], end = end, end+(v.Size+keptAlignment-1)&-keptAlignment
			}
		}
	}
	return offsets
}

func (k *Block) addSharedArray(i, rank int) bool {
	v := k.heap.Image.SharedVariable(i)
	if v == nil {
		return false
	}
	size, align := v.Size, v.Align
	if v.Extern {
		size, align = k.launch.SharedBytes, 4
	}
	shift, ok := k.heap.sharedShift[i]
	if !ok {
		shift = min(2, uint(bits.TrailingZeros64(uint64(align))))
	}
	k.add((i+1)*k.ranks+rank, &sharedArray{
		declared: v, index: i, rank: rank, size: size, start: k.launch.sharedStart(i, rank), shift: shift,
		unset: fault.Poison(0, fault.FromShared+i),
	})
	return true
}

func (k *Block) add(slot int, s *sharedArray) {
	units := s.size>>s.shift + 1
	s.values, s.shadow, s.owner = make([]term.Term, units), race.NewArray(int(units)), k.blocksRun-1
	s.isInCluster = k.ranks > 1
	if k.hasTransfers {
		s.transfers = make([]race.TransferCell, units)
	}
	for len(k.shared) <= slot {
		k.shared = append(k.shared, nil)
	}
	k.shared[slot] = s
}

// touchShared checks an access to a unit for races.
func (k *Block) touchShared(s *sharedArray, unit int64, access *race.Access) {
	if access.Kind != race.Read {
		s.version++
	}
	if access.By != nil {
		k.Races.Carry(k.Races.CellForTransfer(s.shadow, unit, access.Kind), &s.transfers[unit], access, race.AsyncShared)
		return
	}
	if s.transfers != nil {
		k.Races.Cross(&s.transfers[unit], access)
	}
	if cell := k.Races.Cell(s.shadow, unit, access.Kind); access.Kind != race.Read || !k.Races.Saturated(cell) {
		k.Races.Record(cell, access)
	}
}

// content returns a unit as a Site reads it.
func (s *sharedArray) content(unit int64, site loader.Site) term.Term {
	if value := s.values[unit]; value != s.unset {
		return value
	}
	return fault.Poison(site, int(s.unset.Site()))
}

// narrowShared restarts the launch with narrower units, so that neighbours that write parts
// of one word do not seem to race.
func narrowShared(s *sharedArray, shift uint) {
	panic(retry{func(l *Launch) { l.heap.sharedShift[s.index] = shift }})
}

// SharedValues yields the units of each shared array of the running block, by a number that is the same in every block.
// Its caller may change them.
func (k *Block) SharedValues() iter.Seq2[int, []term.Term] {
	return func(yield func(int, []term.Term) bool) {
		for i, s := range k.shared {
			if s != nil && s.owner == k.blocksRun && !yield(i, s.values) {
				return
			}
		}
	}
}
