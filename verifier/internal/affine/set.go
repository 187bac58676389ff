package affine

import (
	"iter"
	"maps"
	"math/bits"
	"slices"

	"warpproof/internal/lists"
)

// A Set is some indices, as a bit for each in words of 64.
type Set map[int64]uint64

// Add adds so many neighbours.
func (s Set) Add(first, count int64) {
	for end := first + count; first < end; first = first&^63 + 64 {
		s[first>>6] |= ^uint64(0) >> (64 - min(end-first, 64)) << (first & 63)
	}
}

// AddLattice adds the indices of a lattice, each moved by an offset.
func (s Set) AddLattice(l Lattice, offset int64) {
	f := NewFinder(l)
	s.addPlaces(f.least+offset, f.places)
}

func (s Set) addPlaces(first int64, places []place) {
	switch {
	case len(places) == 0:
		s.Add(first, 1)
	case places[0].Stride == 1 && len(places) == 1:
		s.Add(first, places[0].Count)
	default:
		for i := range places[0].Count {
			s.addPlaces(first+i*places[0].Stride, places[1:])
		}
	}
}

func (s Set) AddSet(t Set) {
	for word, mask := range t {
		s[word] |= mask
	}
}

func (s Set) Has(index int64) bool { return s[index>>6]>>(index&63)&1 != 0 }

func (s Set) Len() (n int64) {
	for _, mask := range s {
		n += int64(bits.OnesCount64(mask))
	}
	return n
}

// Meets reports whether both have some index.
func (s Set) Meets(t Set) bool {
	if len(t) < len(s) {
		s, t = t, s
	}
	for word, mask := range s {
		if t[word]&mask != 0 {
			return true
		}
	}
	return false
}

// Without returns the indices of s that t lacks.
func (s Set) Without(t Set) Set {
	rest := Set{}
	for word, mask := range s {
		if mask&^t[word] != 0 {
			rest[word] = mask &^ t[word]
		}
	}
	return rest
}

// All yields the indices in ascending order.
func (s Set) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, word := range slices.Sorted(maps.Keys(s)) {
			for mask := s[word]; mask != 0; mask &= mask - 1 {
				if !yield(word<<6 + int64(bits.TrailingZeros64(mask))) {
					return
				}
			}
		}
	}
}

// Runs yields the first index and the length of each stretch of neighbours, in ascending order.
func (s Set) Runs() iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		var first, count int64
		for _, word := range slices.Sorted(maps.Keys(s)) {
			for mask := s[word]; mask != 0; {
				low := bits.TrailingZeros64(mask)
				length := bits.TrailingZeros64(^(mask >> low))
				if start := word<<6 + int64(low); start != first+count {
					if count > 0 && !yield(first, count) {
						return
					}
					first, count = start, 0
				}
				count, mask = count+int64(length), mask&^(1<<(low+length)-1)
			}
		}
		if count > 0 {
			yield(first, count)
		}
	}
}

// Lattices returns a few that have each index once between them.
func (s Set) Lattices() []Lattice {
	var runs []Grid
	neighbour := Point{1}
	for first, count := range s.Runs() {
		runs = append(runs, Grid{Point{first}, []Side{{neighbour, count}}})
	}
	return lists.Map(stackAll(runs), func(g Grid) Lattice { return g.Lattice(0) })
}
