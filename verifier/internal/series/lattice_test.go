package series

import (
	"maps"
	"testing"

	"pgregory.net/rapid"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
)

func placeAt(index int64) place { return append(place{index}, make(place, portWidth-1)...) }

// count adds the indices that a lattice has at a point of a box with one axis.
func count(all map[int64]int64, index int64, sides []side, point, times int64) {
	if len(sides) == 0 {
		all[index] += times
		return
	}
	for i := range sides[0].count.At + sides[0].count.Shift[0]*point {
		count(all, index+i*sides[0].step[0], sides[1:], point, times)
	}
}

func TestTheDifferenceOfLatticesHoldsAtEveryPoint(t *testing.T) {
	var found int
	rapid.Check(t, func(t *rapid.T) {
		sides := rapid.Custom(func(t *rapid.T) side {
			s := side{placeAt(rapid.SampledFrom([]int64{1, 1, 2, 3, 4, -1, -2}).Draw(t, "step")), affine.Linear{}}
			s.count.At = rapid.Int64Range(1, 4).Draw(t, "count")
			s.count.Shift[0] = rapid.SampledFrom([]int64{0, 0, 0, 1, 2}).Draw(t, "gain")
			return s
		})
		lattices := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) lattice {
			l := lattice{placeAt(rapid.Int64Range(0, 6).Draw(t, "first")), rapid.SliceOfN(sides, 0, 3).Draw(t, "sides")}
			for i := 1; i < len(l.sides); i++ {
				l.sides[i].count.Shift = affine.Shift{}
			}
			return l
		}), 1, 3)
		some, others := lattices.Draw(t, "some"), lattices.Draw(t, "others")
		terms, ok := difference(lists.Map(some, lattice.normalised), lists.Map(others, lattice.normalised), 1000)
		if !ok {
			return
		}
		found++
		for point := range int64(4) {
			left := map[int64]int64{}
			for sign, side := range map[int64][]lattice{1: some, -1: others} {
				for _, l := range side {
					count(left, l.first[0], l.sides, point, sign)
				}
			}
			for _, x := range terms {
				left[x.at[0]+x.at[1]*point] -= x.times
			}
			maps.DeleteFunc(left, func(_, times int64) bool { return times == 0 })
			if len(left) > 0 {
				t.Fatalf("%v leaves %v at %d", terms, left, point)
			}
		}
	})
	if found == 0 {
		t.Error("no difference was finite")
	}
}
