package aten

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
)

// An element gives the value at some coordinates, which it must not change.
type element = func(index []*poly.Int) *indexed.Expr

// A Tensor has a tidy expression for each of its elements. Outside its shape that means nothing.
type Tensor struct {
	Type shapes.Type
	Dims []*poly.Int
	At   element
}

// size returns that of a dimension, which counts from the end if it is negative.
func (t *Tensor) size(dim int) *poly.Int { return t.Dims[axisOf(int64(dim), len(t.Dims))] }

func axisOf(dim int64, rank int) int {
	if n := int64(rank); dim < -n || dim >= n {
		refuse("there is no dimension %d in a tensor that has %d", dim, rank)
	}
	return (int(dim) + rank) % rank
}

// broadcast returns t in a shape that it expands to.
func (t *Tensor) broadcast(dims []*poly.Int) *Tensor {
	skipped := len(dims) - len(t.Dims)
	if skipped < 0 {
		refuse("an operand has more dimensions than its result")
	}
	return &Tensor{t.Type, dims, func(index []*poly.Int) *indexed.Expr {
		own := slices.Clone(index[skipped:])
		for axis, size := range t.Dims {
			if p := size.Pool(); size == p.One || size != dims[skipped+axis] {
				own[axis] = size.EQ(p.One).Pick(p.Zero, own[axis])
			}
		}
		return t.At(own)
	}}
}

func (t *Tensor) unsqueeze(axis int, one *poly.Int) *Tensor {
	return &Tensor{t.Type, inserted(t.Dims, axis, one), func(index []*poly.Int) *indexed.Expr { return t.At(without(index, axis)) }}
}

// transposed swaps the last two axes.
func (t *Tensor) transposed() *Tensor {
	swap := func(list []*poly.Int) []*poly.Int {
		last := len(list) - 1
		return inserted(list[:last], last-1, list[last])
	}
	return &Tensor{t.Type, swap(t.Dims), func(index []*poly.Int) *indexed.Expr { return t.At(swap(index)) }}
}

// Coordinates returns those of the element that has a row-major rank in a shape.
func Coordinates(rank *poly.Int, dims []*poly.Int) []*poly.Int {
	index := make([]*poly.Int, len(dims))
	for axis := len(dims) - 1; axis > 0; axis-- {
		rank, index[axis] = rank.DivMod(dims[axis])
	}
	if len(dims) > 0 {
		index[0] = rank
	}
	return index
}

// flattened returns t as a vector. It is nil if t is.
func (l *Library) flattened(t *Tensor) *Tensor {
	if t == nil {
		return nil
	}
	at := func(index []*poly.Int) *indexed.Expr { return t.At(Coordinates(index[0], t.Dims)) }
	return &Tensor{t.Type, []*poly.Int{l.count(t.Dims)}, at}
}

func (l *Library) count(dims []*poly.Int) *poly.Int {
	count := l.One
	for _, size := range dims {
		count = count.Mul(size)
	}
	return count
}

// These three leave their argument as it is.

func inserted(list []*poly.Int, at int, items ...*poly.Int) []*poly.Int {
	return slices.Concat(list[:at], items, list[at:])
}

func without(list []*poly.Int, at int) []*poly.Int { return slices.Concat(list[:at], list[at+1:]) }

func replaced(list []*poly.Int, at int, items ...*poly.Int) []*poly.Int {
	return slices.Concat(list[:at], items, list[at+1:])
}
