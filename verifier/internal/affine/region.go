// Package affine has the integer geometry behind a proof at real sizes.
//
// A Box is many blocks, threads or elements, and its origin stands for them all. An integer that is
// computed for the origin has a Shift, which says what it is for every other point. Wherever a point
// would be treated in another way than the origin, a Region cuts it off, to have its own turn later.
// Nothing here is a guess that goes unchecked: a poor choice only makes more boxes.
package affine

import (
	"errors"
	"math/bits"
	"slices"

	"warpproof/verifier/internal/term"
)

// A Box has at most MaxAxes, and loops over it nest at most MaxDepth deep.
const MaxAxes, MaxDepth = 12, 8

// Far is beyond every index. Distances are clamped to it, so that their sums cannot overflow.
const Far = 1 << 57

// An Axis moves one coordinate by a Step, fewer than Count times.
type Axis struct {
	Coordinate  int
	Step, Count int64
}

// A Box is the points that some axes reach from an origin. No two ways lead to one point.
type Box struct {
	Origin [3]int64
	Axes   []Axis
}

// NewBox returns all the points below some sizes.
func NewBox(sizes ...int64) (b Box) {
	for coordinate, size := range sizes {
		if size > 1 {
			b.Axes = append(b.Axes, Axis{coordinate, 1, size})
		}
	}
	return b
}

func (b Box) Len() int64 {
	n := int64(1)
	for _, a := range b.Axes {
		n = product(n, a.Count)
	}
	return n
}

// At returns the point that is so many steps along each axis.
func (b Box) At(steps []int64) [3]int64 {
	for i, a := range b.Axes {
		b.Origin[a.Coordinate] += steps[i] * a.Step
	}
	return b.Origin
}

// Find is the inverse of At.
func (b Box) Find(point [3]int64) (steps []int64, isMember bool) {
	steps, digits := make([]int64, len(b.Axes)), make([]int64, len(b.Axes))
	for coordinate, at := range point {
		if !NewFinder(Lattice{b.Origin[coordinate], b.Dims(b.ShiftOf(coordinate))}).Find(at, digits) {
			return nil, false
		}
		for i, digit := range digits {
			steps[i] += digit
		}
	}
	return steps, true
}

// A Shift is what an integer gains with one step along each axis of a Box, and then with one round of each open loop.
type Shift [MaxAxes + MaxDepth]int64

// Plus returns s + factor·t.
func (s Shift) Plus(t Shift, factor int64) Shift {
	for i := range s {
		s[i] += t[i] * factor
	}
	return s
}

func (s Shift) Times(factor int64) Shift { return Shift{}.Plus(s, factor) }

// At returns the gain after so many steps along each axis.
func (s Shift) At(steps []int64) (gain int64) {
	for i, n := range steps {
		gain += s[i] * n
	}
	return gain
}

// ShiftOf returns that of a coordinate.
func (b Box) ShiftOf(coordinate int) (s Shift) {
	for i, a := range b.Axes {
		if a.Coordinate == coordinate {
			s[i] = a.Step
		}
	}
	return s
}

// Trim drops the axes of s along which b has no room, so that equal shifts are equal arrays.
func (b Box) Trim(s Shift) (trimmed Shift) {
	for i, a := range b.Axes {
		if a.Count > 1 {
			trimmed[i] = s[i]
		}
	}
	return trimmed
}

// Reach returns how far a shift goes down and up over the box. Either is exact unless it is above Far.
func (b Box) Reach(s Shift) (down, up int64) {
	for i, a := range b.Axes {
		down, up = widened(down, up, s[i], a.Count)
	}
	return down, up
}

// widened adds one more axis to a reach. The least gain is its own negation, so it counts both ways.
func widened(down, up, gain, count int64) (_, _ int64) {
	if gain < 0 {
		down += Distance(gain, count-1)
	}
	if gain > 0 || gain == -gain {
		up += Distance(gain, count-1)
	}
	return min(down, 2*Far), min(up, 2*Far)
}

// Distance returns |gain|·steps, or twice Far if that is less.
func Distance(gain, steps int64) int64 {
	if gain < 0 {
		gain = -gain
	}
	return product(gain, steps)
}

func product(x, y int64) int64 {
	if high, low := bits.Mul64(uint64(x), uint64(y)); high == 0 && low < 2*Far {
		return int64(low)
	}
	return 2 * Far
}

// Dims returns the dimensions of the values that a shift takes, one for each axis.
func (b Box) Dims(s Shift) []Dim {
	dims, s := make([]Dim, len(b.Axes)), b.Trim(s)
	for i, a := range b.Axes {
		dims[i] = Dim{s[i], a.Count}
	}
	return dims
}

// A Region is a Box that shrinks towards its origin. It and the Rest always make up the box that it began as.
type Region struct {
	Box
	Rest  []Box
	loops []loop // the open ones, from the outermost in
}

// NewRegion begins with the whole of a box.
func NewRegion(b Box) *Region {
	b.Axes = slices.DeleteFunc(slices.Clone(b.Axes), func(a Axis) bool { return a.Count == 1 })
	return &Region{Box: b}
}

// ErrSplit is the panic of a Region that has split an axis in two. Every Shift so far is out of date.
var ErrSplit = errors.New("an axis was split")

// cut leaves an axis with its first so many points.
func (r *Region) cut(axis int, count int64) {
	a := r.Axes[axis]
	if count < a.Count {
		rest := Box{r.Origin, slices.Clone(r.Axes)}
		rest.Origin[a.Coordinate] += count * a.Step
		rest.Axes[axis].Count -= count
		r.Rest, r.Axes[axis].Count = append(r.Rest, rest), count
	}
}

// Keep shrinks r until a shift goes down and up by no more than two distances.
func (r *Region) Keep(s Shift, down, up int64) {
	r.keepBelow(s, min(up, Far))
	r.keepBelow(s.Times(-1), min(down, Far))
}

// keepBelow cuts the steepest axes first, since they are the high digits of an index.
func (r *Region) keepBelow(s Shift, limit int64) {
	if _, up := r.Reach(s); len(r.loops) > 0 && up > limit {
		r.limitRounds(s, limit)
	}
	rises := func(i int) bool { return r.Axes[i].Count > 1 && (s[i] > 0 || s[i] == -s[i] && s[i] != 0) }
	for {
		steepest, reach := -1, int64(0)
		for i, a := range r.Axes {
			if rises(i) {
				reach += Distance(s[i], a.Count-1)
				if steepest < 0 || Distance(s[i], 1) > Distance(s[steepest], 1) {
					steepest = i
				}
			}
		}
		if reach <= limit {
			return
		}
		others := reach - Distance(s[steepest], r.Axes[steepest].Count-1)
		r.cut(steepest, max(limit-others, 0)/Distance(s[steepest], 1)+1)
	}
}

// Pin shrinks r until a shift is zero.
func (r *Region) Pin(s Shift) { r.Keep(s, 0, 0) }

// Divide returns the shift of floor(x/d), for integers x that have the shift s and whose remainders
// at the origin are from least to most. It splits an axis that passes through whole periods of them.
func (r *Region) Divide(s Shift, d, least, most int64) (quotient Shift) {
	var remainder Shift
	for i, a := range r.Axes {
		quotient[i], remainder[i] = s[i]/d, s[i]%d
		if remainder[i] == 0 || a.Count == 1 {
			continue
		}
		if period := d / term.GCD(remainder[i], d); a.Count/2 >= period && len(r.Axes) < MaxAxes {
			r.split(i, period)
		}
	}
	for depth, l := range r.loops {
		i := RoundAxis(depth)
		quotient[i], remainder[i] = s[i]/d, s[i]%d
		if period := d / term.GCD(remainder[i], d); remainder[i] != 0 && period <= min(l.most/2, l.longestPeriod) {
			panic(Period{depth, period})
		}
	}
	r.Keep(remainder, least, d-1-most)
	return quotient
}

func (r *Region) split(axis int, period int64) {
	r.cut(axis, r.Axes[axis].Count/period*period)
	a := r.Axes[axis]
	r.Axes[axis].Count = period
	r.Axes = append(r.Axes, Axis{a.Coordinate, a.Step * period, a.Count / period})
	panic(ErrSplit)
}

// Avoid shrinks r until an index never lies in a lattice. At the origin, it must not.
func (r *Region) Avoid(index Linear, l Lattice) {
	dims, axes := r.Dims(index.Shift), len(r.Axes)
	for depth, open := range r.loops {
		dims = append(dims, Dim{index.Shift[RoundAxis(depth)], open.most})
	}
	meets := func() bool {
		_, found := Meet(Lattice{index.At, dims}, l)
		return found
	}
	for meets() {
		steepest, steepness := 0, int64(0)
		for i, d := range dims {
			if d.Count > 1 && Distance(d.Stride, 1) > steepness {
				steepest, steepness = i, Distance(d.Stride, 1)
			}
		}
		clear, blocked := int64(1), dims[steepest].Count
		for blocked-clear > 1 {
			dims[steepest].Count = (clear + blocked) / 2
			if meets() {
				blocked = dims[steepest].Count
			} else {
				clear = dims[steepest].Count
			}
		}
		dims[steepest].Count = clear
		if steepest < axes {
			r.cut(steepest, clear)
		} else {
			r.loops[steepest-axes].most = clear
		}
	}
}
