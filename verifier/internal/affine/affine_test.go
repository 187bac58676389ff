package affine

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// eachDigits visits all the digits of some counts.
func eachDigits(counts []int64, visit func([]int64)) {
	digits := make([]int64, len(counts))
	for {
		visit(digits)
		i := 0
		for ; i < len(digits) && digits[i] == counts[i]-1; i++ {
			digits[i] = 0
		}
		if i == len(digits) {
			return
		}
		digits[i]++
	}
}

func eachStep(b Box, visit func([]int64)) {
	var counts []int64
	for _, a := range b.Axes {
		counts = append(counts, a.Count)
	}
	eachDigits(counts, visit)
}

func indexAt(l Lattice, digits []int64) int64 {
	index := l.Offset
	for i, d := range l.Dims {
		index += d.Stride * digits[i]
	}
	return index
}

func multiplicities(l Lattice) map[int64]int {
	var counts []int64
	for _, d := range l.Dims {
		counts = append(counts, d.Count)
	}
	reached := map[int64]int{}
	eachDigits(counts, func(digits []int64) { reached[indexAt(l, digits)]++ })
	return reached
}

func anyLattice(t *rapid.T) Lattice {
	dim := rapid.Custom(func(t *rapid.T) Dim {
		return Dim{rapid.Int64Range(-12, 30).Draw(t, "stride"), rapid.Int64Range(1, 5).Draw(t, "count")}
	})
	return Lattice{rapid.Int64Range(0, 40).Draw(t, "offset"), rapid.SliceOfN(dim, 0, 4).Draw(t, "dims")}
}

// cover calls narrow on regions until they have all of a box, and checks that each point is in one.
func cover(t *rapid.T, whole Box, narrow func(*Region) (check func(steps []int64))) {
	seen := map[[3]int64]int{}
	for pending := []Box{whole}; len(pending) > 0; {
		r := NewRegion(pending[0])
		var check func([]int64)
		for check == nil {
			func() {
				defer func() {
					if p := recover(); p != nil && !errors.Is(p.(error), ErrSplit) {
						panic(p)
					}
				}()
				check = narrow(r)
			}()
		}
		eachStep(r.Box, func(steps []int64) {
			seen[r.At(steps)]++
			check(steps)
		})
		pending = append(pending[1:], r.Rest...)
	}
	if int64(len(seen)) != whole.Len() || slices.Max(slices.Collect(maps.Values(seen))) != 1 {
		t.Fatalf("the regions have %d points of %d, or one twice", len(seen), whole.Len())
	}
}

// A linear is an integer function of a box's points.
type linear struct{ x, y, constant int64 }

func anyLinear(t *rapid.T) (Box, linear) {
	number := rapid.Int64Range(-9, 20)
	box := NewBox(rapid.Int64Range(1, 60).Draw(t, "width"), rapid.Int64Range(1, 9).Draw(t, "height"))
	return box, linear{number.Draw(t, "x"), number.Draw(t, "y"), number.Draw(t, "constant")}
}

func (f linear) at(p [3]int64) int64 { return f.x*p[0] + f.y*p[1] + f.constant }
func (f linear) shift(b Box) Shift   { return b.ShiftOf(0).Times(f.x).Plus(b.ShiftOf(1), f.y) }

func TestAQuotientHoldsAtEveryPointOfItsRegion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box, f := anyLinear(t)
		d := rapid.Int64Range(1, 13).Draw(t, "divisor")
		remainder := func(x int64) int64 { return (x%d + d) % d }
		floor := func(x int64) int64 { return (x - remainder(x)) / d }
		cover(t, box, func(r *Region) func([]int64) {
			x := f.at(r.Origin)
			q := r.Divide(f.shift(r.Box), d, remainder(x), remainder(x))
			return func(steps []int64) {
				if got, want := floor(x)+q.At(steps), floor(f.at(r.At(steps))); got != want {
					t.Fatalf("at %v: got %d, want %d", r.At(steps), got, want)
				}
			}
		})
	})
}

func TestARegionIsAllInsideALatticeOrAllOutside(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box, f := anyLinear(t)
		l := anyLattice(t)
		finder, members := NewFinder(l), multiplicities(l)
		cover(t, box, func(r *Region) func([]int64) {
			digits, index := make([]int64, len(l.Dims)), f.at(r.Origin)
			if !finder.Find(index, digits) {
				r.Avoid(Linear{index, f.shift(r.Box)}, l)
				return func(steps []int64) {
					if members[f.at(r.At(steps))] > 0 {
						t.Fatalf("%v is in the lattice", r.At(steps))
					}
				}
			}
			shifts, rest := finder.Decompose(r, digits, f.shift(r.Box))
			r.Pin(rest)
			return func(steps []int64) {
				moved := slices.Clone(digits)
				for i := range moved {
					moved[i] += shifts[i].At(steps)
					if moved[i] < 0 || moved[i] >= l.Dims[i].Count {
						t.Fatalf("digit %d is %d", i, moved[i])
					}
				}
				if got, want := indexAt(l, moved), f.at(r.At(steps)); got != want {
					t.Fatalf("the digits lead to %d, not %d", got, want)
				}
			}
		})
	})
}

func TestMeetAndRepeatAgreeWithCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := anyLattice(t), anyLattice(t)
		inA, inB := multiplicities(a), multiplicities(b)
		meets := slices.ContainsFunc(slices.Collect(maps.Keys(inA)), func(i int64) bool { return inB[i] > 0 })
		if index, found := Meet(a, b); found != meets || found && inA[index]*inB[index] == 0 {
			t.Fatalf("Meet gives %d and %v", index, found)
		}
		first, second := NewFinder(a).Repeat()
		if repeats := int64(len(inA)) < a.Len(); repeats != (first != nil) {
			t.Fatalf("Repeat gives %v", first)
		}
		if first != nil && (slices.Equal(first, second) || indexAt(a, first) != indexAt(a, second)) {
			t.Fatalf("%v and %v are no repeat", first, second)
		}
	})
}

func TestTheLatticesOfASetHaveEachIndexOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, size := Set{}, int64(1000)
		s.Add(0, rapid.Int64Range(0, size).Draw(t, "prefix"))
		for range 3 {
			s.AddLattice(anyLattice(t), 200)
		}
		lattices, back, total := s.Lattices(), Set{}, int64(0)
		for _, l := range lattices {
			back.AddLattice(l, 0)
			total += l.Len()
		}
		if !maps.Equal(back, s) || total != s.Len() {
			t.Fatalf("%v have %d indices, and the set %d", lattices, total, s.Len())
		}
		want := int64(0)
		for s.Has(want) {
			want++
		}
		if got := Gap(lattices, size); got != want && (got != -1 || want != size) {
			t.Fatalf("the gap is at %d, not %d", want, got)
		}
	})
}

func TestAHugeShiftIsCutAndDoesNotWrap(t *testing.T) {
	for _, gain := range []int64{1 << 62, -1 << 63, 1<<63 - 1} {
		r := NewRegion(NewBox(1 << 40))
		r.Keep(Shift{gain}, 1<<62, 1<<62)
		if r.Len() != 1 {
			t.Errorf("a gain of %d leaves %d points", gain, r.Len())
		}
	}
}
