// Package lattice sums a piecewise constant function over a box of integer points, and gives a formula in the sizes.
//
// The function is a sum of products of steps, such as 3·[N - 256·b >= 33]. That form is closed under addition, so
// the costs of all warps and instructions are added before any is summed. Steps at even distances then fold into
// one more variable, and variables that count as the digits of one number merge, which is what keeps formulas short.
//
// It cannot sum over a triangle, or over a variable that is inside a quotient or a remainder.
package lattice

import (
	"cmp"
	"maps"
	"slices"
)

// An Axis is a number that a Space gave to an expression, from 1.
type Axis int

// A step is 1 where its axis is at least from, and 0 below. Once folded, it is the sum of such steps along its runs.
type step struct {
	axis Axis
	from int64
	runs [2]run
}

// A run is some evenly spaced places, or nothing.
type run struct{ stride, count int32 }

func compareRuns(a, b run) int {
	return cmp.Or(cmp.Compare(a.stride, b.stride), cmp.Compare(a.count, b.count))
}

// MaxAxes is the most steps in one product.
const MaxAxes = 8

// A product has its steps by descending axis, and then empty ones.
type product [MaxAxes]step

func (p *product) steps() []step {
	if end := slices.Index(p[:], step{}); end >= 0 {
		return p[:end]
	}
	return p[:]
}

func compareProducts(p, q product) int {
	return slices.CompareFunc(p[:], q[:], func(a, b step) int {
		return cmp.Or(cmp.Compare(a.axis, b.axis), cmp.Compare(a.from, b.from), slices.CompareFunc(a.runs[:], b.runs[:], compareRuns))
	})
}

// Steps is a function, as the coefficient of each product.
type Steps map[product]int64

func Constant(n int64) Steps {
	s := Steps{}
	s.add(product{}, n)
	return s
}

func (s Steps) add(p product, n int64) {
	s[p] += n
	if s[p] == 0 {
		delete(s, p)
	}
}

// Add adds a multiple of another function.
func (s Steps) Add(other Steps, times int64) {
	for p, n := range other {
		s.add(p, n*times)
	}
}

// AddJump makes s change from one function to another where an axis reaches a value.
// Neither may depend on that axis, or on as many as MaxAxes.
func (s Steps) AddJump(axis Axis, at int64, below, above Steps) {
	for sign, side := range map[int64]Steps{-1: below, 1: above} {
		for p, n := range side {
			i := slices.IndexFunc(p[:], func(other step) bool { return other.axis < axis })
			copy(p[i+1:], p[i:])
			p[i] = step{axis: axis, from: at}
			s.add(p, sign*n)
		}
	}
}

func (s Steps) products() []product { return slices.SortedFunc(maps.Keys(s), compareProducts) }
