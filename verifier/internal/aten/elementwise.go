package aten

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/tensorop"
)

var _ = define(map[string]operation{
	"outer": {2, func(c *call) []result { return c.elementwise("mul", c.tensor(0).unsqueeze(1, c.One), c.tensor(1)) }},
	"prelu": {2, prelu},

	"copy":     {3, func(c *call) []result { return c.copy(1) }},
	"clone":    {1, func(c *call) []result { return c.copy(0) }},
	"_to_copy": {6, func(c *call) []result { return c.copy(0) }},

	"scalar_tensor": {1, func(c *call) []result { return c.fill(c.arg(0)) }},
	"fill":          {2, func(c *call) []result { return c.fill(c.arg(1)) }},
	"full":          {2, func(c *call) []result { return c.fill(c.arg(1)) }},
	"full_like":     {2, func(c *call) []result { return c.fill(c.arg(1)) }},
	"new_full":      {3, func(c *call) []result { return c.fill(c.arg(2)) }},
	"zero":          {1, zeros}, "zeros": {1, zeros}, "zeros_like": {1, zeros}, "new_zeros": {2, zeros},
	"ones": {1, ones}, "ones_like": {1, ones}, "new_ones": {2, ones},
	"arange": {3, arange},
	"eye": {2, func(c *call) []result {
		m := c.in(c.out.Type)
		return one(m.kind, func(index []*poly.Int) *indexed.Expr { return c.When(index[0].EQ(index[1]), m.number(1), m.number(0)) })
	}},
})

func (c *call) elementwise(name string, args ...Value) []result {
	c.requirePlainSizes(name, args)
	return one(c.out.Type, c.pointwise(name, c.out.Type, c.out.Dims, args...).At)
}

// requirePlainSizes refuses a number of the sizes that tensorop, to which it is a constant, would treat in a way of its own.
func (c *call) requirePlainSizes(name string, args []Value) {
	hasFloats := slices.ContainsFunc(args, func(arg Value) bool {
		t, ok := arg.(*Tensor)
		return ok && t.Type.IsFloat()
	})
	for i, arg := range args {
		switch x := arg.(type) {
		case Number:
			if _, isConstant := x.Value.Constant(); name == "pow" && i == 1 && !isConstant && !x.IsData {
				c.unusual() // it may be a root
			}
		case *poly.Int:
			if !hasFloats && !x.IsConst() { // each of its values must fit the type of the integers
				c.pointwise(name, c.out.Type, c.out.Dims, slices.Replace(slices.Clone(args), i, i+1, Value(c.Big(x.Low)))...)
				c.pointwise(name, c.out.Type, c.out.Dims, slices.Replace(slices.Clone(args), i, i+1, Value(c.Big(x.High)))...)
			}
		}
	}
}

// prelu has one slope, or one for each channel.
func prelu(c *call) []result {
	x, slopes := c.floats(0), c.floats(1)
	for len(slopes.Dims) > 0 && len(slopes.Dims) < len(x.Dims)-1 {
		slopes = slopes.unsqueeze(1, c.One)
	}
	return c.elementwise("prelu", x, slopes)
}

func (c *call) copy(from int) []result {
	return one(c.tensor(from).Type, c.tensor(from).broadcast(c.out.Dims).At)
}

func (c *call) fill(v Value) []result {
	n := c.asNumber(v)
	return one(n.Type, func([]*poly.Int) *indexed.Expr { return n.Value })
}

func zeros(c *call) []result { return c.fill(c.Zero) }

func ones(c *call) []result { return c.fill(c.One) }

// arange is arange([start,] end[, step]).
func arange(c *call) []result {
	if len(c.args) == 1 {
		c.args = []Value{nil, c.args[0]}
	}
	m := c.in(c.out.Type)
	if m.t.IsFloat() {
		start, step := c.scalar(m, 0, 0), c.scalar(m, 2, 1)
		return one(m.kind, func(index []*poly.Int) *indexed.Expr { return m.add(start, m.mul(m.whole(index[0]), step)) })
	} else if m.kind == shapes.Bool {
		c.unusual()
	}
	start, step := c.integer(0, 0), c.integer(2, 1)
	return one(m.kind, func(index []*poly.Int) *indexed.Expr {
		return c.wholeBits(tensorop.TypeOf(m.kind), start.Add(index[0].Mul(step)))
	})
}
