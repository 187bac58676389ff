package affine

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestALoopClosesWithRoundsInWhichAllThatWasKeptHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(least, most int64) int64 { return rapid.Int64Range(least, most).Draw(t, "number") }
		r := NewRegion(NewBox(draw(1, 9), draw(1, 5)))
		most, least := draw(1, 40), draw(1, 3)
		round := r.Open(most, 1)
		var kept []Linear
		for range draw(0, 3) {
			x := Linear{At: draw(-60, 60)}.Plus(round, draw(-4, 4))
			for axis := range r.Axes {
				x.Shift[axis] = 12 * draw(-2, 2) // every gain of the round divides it, so no axis is split
			}
			r.KeepSign(x)
			kept = append(kept, x)
		}
		count := r.Close(least)
		if count.At < least {
			return
		}
		eachStep(r.Box, func(steps []int64) {
			rounds := count.At + count.Shift.At(steps)
			if rounds < least || rounds > most {
				t.Fatalf("%d rounds at %v", rounds, steps)
			}
			for _, x := range kept {
				if last := x.At + x.Shift.At(steps) + x.Shift[RoundAxis(0)]*(rounds-1); last >= 0 != (x.At >= 0) {
					t.Fatalf("%v is %d in the last of %d rounds at %v", x, last, rounds, steps)
				}
			}
		})
	})
}

func TestGridsHaveEachPointAsOftenAsTheListDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		point := rapid.Map(rapid.SliceOfN(rapid.Int64Range(0, 5), 2, 2), func(p []int64) Point { return p })
		points := rapid.SliceOfN(point, 1, 30).Draw(t, "points")
		var got []Point
		for _, g := range Grids(points) {
			var counts []int64
			for _, side := range g.Sides {
				counts = append(counts, side.Count)
			}
			eachDigits(counts, func(digits []int64) {
				got = append(got, Point{indexAt(g.Lattice(0), digits), indexAt(g.Lattice(1), digits)})
			})
		}
		if !slices.EqualFunc(slices.SortedFunc(slices.Values(got), slices.Compare), points, slices.Equal) {
			t.Fatalf("got %v for %v", got, points)
		}
	})
}
