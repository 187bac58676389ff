package aten

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
)

var _ = define(map[string]operation{
	"matmul": {2, matmul}, "mm": {2, matmul}, "bmm": {2, matmul}, "mv": {2, matmul}, "dot": {2, matmul},
	"addmm": {5, addProduct}, "baddbmm": {5, addProduct}, "addmv": {5, addProduct},
	"linear": {3, linear},
	"_int_mm": {2, func(c *call) []result {
		return one(shapes.I32, c.in(shapes.I32).multiply(c.tensor(0), c.tensor(1), c.out.Dims))
	}},
})

// stackOf returns a stack of matrices, broadcast to a batch.
func stackOf(t *Tensor, batch []*poly.Int) *Tensor {
	return t.broadcast(slices.Concat(batch, t.Dims[len(t.Dims)-2:]))
}

// multiply follows matmul's rules for vectors and batches. It is given the shape of the product.
func (m arithmetic) multiply(x, y *Tensor, dims []*poly.Int) element {
	widened := func(axis int, x, y *Tensor) element {
		at := m.multiply(x, y, inserted(dims, axis, m.One))
		return func(index []*poly.Int) *indexed.Expr { return at(inserted(index, axis, m.Zero)) }
	}
	switch {
	case len(x.Dims) == 0 || len(y.Dims) == 0:
		m.unusual()
	case len(y.Dims) == 1:
		return widened(len(dims), x, y.unsqueeze(1, m.One))
	case len(x.Dims) == 1:
		return widened(len(dims)-1, x.unsqueeze(0, m.One), y)
	}
	last := len(dims) - 1
	x, y = stackOf(m.converted(x, m.kind), dims[:last-1]), stackOf(m.converted(y, m.kind), dims[:last-1])
	return func(index []*poly.Int) *indexed.Expr {
		return m.sum(row{dims: x.Dims[last:], at: func(k []*poly.Int) *indexed.Expr {
			return m.mul(x.At(replaced(index, last, k[0])), y.At(replaced(index, last-1, k[0])))
		}})
	}
}

func matmul(c *call) []result {
	m := c.in(c.floats(0).Type)
	return one(m.kind, m.multiply(c.floats(0), c.floats(1), c.out.Dims))
}

// addProduct takes (addend, x, y, beta, alpha).
func addProduct(c *call) []result {
	m := c.in(c.floats(1).Type)
	product := m.scaled(4, m.multiply(c.floats(1), c.floats(2), c.out.Dims))
	addend := m.scaled(3, c.converted(c.floats(0), m.kind).broadcast(c.out.Dims).At)
	return one(m.kind, func(index []*poly.Int) *indexed.Expr { return m.add(product(index), addend(index)) })
}

// scaled multiplies by an argument. If that is the constant 0, the elements are not read.
func (m arithmetic) scaled(factorAt int, at element) element {
	factor := m.scalar(m, factorAt, 1)
	if n, _ := m.arg(factorAt).(Number); !n.IsData && m.t.Round(m.constant(factorAt, 1)) == 0 {
		return func([]*poly.Int) *indexed.Expr { return m.number(0) }
	}
	return func(index []*poly.Int) *indexed.Expr { return m.mul(at(index), factor) }
}

// linear is linear(input, weight, bias).
func linear(c *call) []result {
	m, weight := c.in(c.floats(0).Type), c.floats(1)
	if len(weight.Dims) > 1 {
		weight = weight.transposed()
	}
	product := m.multiply(c.floats(0), weight, c.out.Dims)
	if c.arg(2) == nil {
		return one(m.kind, product)
	}
	bias := c.converted(c.floats(2), m.kind).broadcast(c.out.Dims)
	return one(m.kind, func(index []*poly.Int) *indexed.Expr { return m.add(product(index), bias.At(index)) })
}
