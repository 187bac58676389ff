package affine

import (
	"cmp"
	"iter"
	"slices"

	"warpproof/verifier/internal/term"
)

// A Dim adds a Stride fewer than Count times. How many times is its digit.
type Dim struct{ Stride, Count int64 }

// A Lattice is the indices that some dimensions reach from an offset, as in a strided tensor. It may reach one twice.
type Lattice struct {
	Offset int64
	Dims   []Dim
}

// Len counts an index as often as it is reached.
func (l Lattice) Len() int64 {
	n := int64(1)
	for _, d := range l.Dims {
		n = product(n, d.Count)
	}
	return n
}

// Bounds returns the least index and the greatest.
func (l Lattice) Bounds() (least, most int64) {
	least, most = l.Offset, l.Offset
	for _, d := range l.Dims {
		least, most = least+min(d.Stride, 0)*(d.Count-1), most+max(d.Stride, 0)*(d.Count-1)
	}
	return least, most
}

// A place is a dimension with a positive stride, among others in falling order.
type place struct {
	Dim
	dim          int   // of the lattice
	reach, grain int64 // of the places after it: their greatest sum, and the gcd of their strides
}

// A Finder knows which digits of a lattice lead to an index.
type Finder struct {
	Lattice
	least  int64
	places []place
}

func NewFinder(l Lattice) *Finder {
	f := &Finder{Lattice: l}
	f.least, _ = l.Bounds()
	for i, d := range l.Dims {
		if d.Stride != 0 && d.Count > 1 {
			f.places = append(f.places, place{Dim: Dim{max(d.Stride, -d.Stride), d.Count}, dim: i})
		}
	}
	slices.SortStableFunc(f.places, func(a, b place) int { return cmp.Compare(b.Stride, a.Stride) })
	for i := len(f.places) - 2; i >= 0; i-- {
		next := f.places[i+1]
		f.places[i].reach, f.places[i].grain = next.reach+next.Stride*(next.Count-1), term.GCD(next.grain, next.Stride)
	}
	return f
}

// ErrTangled is the panic of a search among strides that interleave in too many ways.
const ErrTangled = term.Limit("the strides of its accesses interleave in too many ways")

// Find sets the digits that lead to an index, if there are any. Those of a stride of 0 are 0.
func (f *Finder) Find(index int64, digits []int64) bool {
	clear(digits)
	tries := 1 << 20
	if !search(f.places, index-f.least, digits, &tries, nil) {
		return false
	}
	f.unflip(digits)
	return true
}

// FindAll yields each set of digits that Find might.
func (f *Finder) FindAll(index int64) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		digits, tries := make([]int64, len(f.Dims)), 1<<20
		search(f.places, index-f.least, digits, &tries, func() bool { return !yield(f.unflip(slices.Clone(digits))) })
	}
}

func (f *Finder) unflip(digits []int64) []int64 {
	for _, p := range f.places {
		digits[p.dim] = f.flipped(p, digits[p.dim])
	}
	return digits
}

// flipped converts between the digit of a place and that of its dimension.
func (f *Finder) flipped(p place, digit int64) int64 {
	if f.Dims[p.dim].Stride < 0 {
		return p.Count - 1 - digit
	}
	return digit
}

// search goes on after a solution for which isEnough, if there is one, says no.
func search(places []place, sum int64, digits []int64, tries *int, isEnough func() bool) bool {
	if len(places) == 0 || sum < 0 {
		return sum == 0 && (isEnough == nil || isEnough())
	}
	p := places[0]
	if sum%term.GCD(p.Stride, p.grain) != 0 {
		return false
	}
	for digit := min(sum/p.Stride, p.Count-1); digit >= 0 && sum-digit*p.Stride <= p.reach; digit-- {
		*tries--
		if *tries < 0 {
			panic(ErrTangled)
		}
		digits[p.dim] = digit
		if search(places[1:], sum-digit*p.Stride, digits, tries, isEnough) {
			return true
		}
	}
	return false
}

// Decompose is Find for an index that has a shift. Given its digits at the origin of a region, it returns their
// shifts, and what those leave unexplained. It shrinks the region until every digit stays within its count.
func (f *Finder) Decompose(r *Region, digits []int64, s Shift) (shifts []Shift, rest Shift) {
	shifts = make([]Shift, len(f.Dims))
	var below int64
	for _, p := range f.places {
		below += p.Stride * f.flipped(p, digits[p.dim])
	}
	for _, p := range f.places {
		digit := f.flipped(p, digits[p.dim])
		below -= p.Stride * digit
		if below >= p.Stride || r.Trim(s) == (Shift{}) {
			continue
		}
		q := r.Divide(s, p.Stride, below, below)
		r.Keep(q, digit, p.Count-1-digit)
		s, shifts[p.dim] = s.Plus(q, -p.Stride), q.Times(f.Dims[p.dim].Stride/p.Stride)
	}
	return shifts, s
}

// Meet returns an index that both lattices have, if there is one.
func Meet(a, b Lattice) (index int64, found bool) {
	aLeast, aMost := a.Bounds()
	bLeast, bMost := b.Bounds()
	if aMost < bLeast || bMost < aLeast {
		return 0, false
	}
	// aLeast + (a's digits) = bMost - (b's digits), in which dimensions of one stride count as one.
	own, joined := NewFinder(a).places, []Dim{}
	for _, p := range own {
		joined = append(joined, p.Dim)
	}
	for _, p := range NewFinder(b).places {
		if i := slices.IndexFunc(joined, func(d Dim) bool { return d.Stride == p.Stride }); i >= 0 {
			joined[i].Count += p.Count - 1
		} else {
			joined = append(joined, p.Dim)
		}
	}
	digits := make([]int64, len(joined))
	if !NewFinder(Lattice{aLeast, joined}).Find(bMost, digits) {
		return 0, false
	}
	index = aLeast
	for i, p := range own {
		index += p.Stride * min(digits[i], p.Count-1)
	}
	return index, true
}

// Repeat returns two sets of digits that lead to one index, or nil if there are none.
func (f *Finder) Repeat() (first, second []int64) {
	first, second = make([]int64, len(f.Dims)), make([]int64, len(f.Dims))
	if i := slices.IndexFunc(f.Dims, func(d Dim) bool { return d.Stride == 0 && d.Count > 1 }); i >= 0 {
		second[i] = 1
		return first, second
	}
	// The differences of the two sets sum to 0. The first that is not 0 is taken to be positive.
	for top, p := range f.places {
		if p.Stride > p.reach {
			continue
		}
		differences := Lattice{p.Stride - p.reach, []Dim{{p.Stride, p.Count - 1}}}
		for _, lower := range f.places[top+1:] {
			differences.Dims = append(differences.Dims, Dim{lower.Stride, 2*lower.Count - 1})
		}
		digits := make([]int64, len(differences.Dims))
		if !NewFinder(differences).Find(0, digits) {
			continue
		}
		for i, q := range f.places[top:] {
			difference := digits[i] - (q.Count - 1)
			if i == 0 {
				difference = digits[0] + 1
			}
			first[q.dim], second[q.dim] = f.flipped(q, max(difference, 0)), f.flipped(q, max(-difference, 0))
		}
		return first, second
	}
	return nil, nil
}

// Gap returns the least index below size that none of some lattices has, or -1. They must lie
// below size, and no index may be reached twice.
func Gap(lattices []Lattice, size int64) int64 {
	countBelow := func(limit int64) (n int64) {
		for _, l := range lattices {
			f, tries := NewFinder(l), 1<<20
			n += sumsBelow(f.places, limit-f.least, &tries)
		}
		return n
	}
	if countBelow(size) == size {
		return -1
	}
	full, short := int64(0), size
	for short-full > 1 {
		if middle := (full + short) / 2; countBelow(middle) == middle {
			full = middle
		} else {
			short = middle
		}
	}
	return full
}

func sumsBelow(places []place, limit int64, tries *int) (n int64) {
	if len(places) == 0 || limit <= 0 {
		return min(max(limit, 0), 1)
	}
	p := places[0]
	whole := min(max(limit-p.reach+p.Stride-1, 0)/p.Stride, p.Count) // the digits with which every sum is below
	n = whole
	for _, lower := range places[1:] {
		n *= lower.Count
	}
	for digit := whole; digit < p.Count && digit*p.Stride < limit; digit++ {
		*tries--
		if *tries < 0 {
			panic(ErrTangled)
		}
		n += sumsBelow(places[1:], limit-digit*p.Stride, tries)
	}
	return n
}
