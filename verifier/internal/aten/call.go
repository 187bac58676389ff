package aten

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/term"
)

// A call reads the arguments of one operation.
type call struct {
	*Library
	name string
	args []Value
	out  *Tensor // the first
}

func (c *call) unusual() { refuse("%s is not modelled for all sizes with these arguments", c.name) }

func (c *call) arg(i int) Value {
	if i >= len(c.args) {
		return nil
	}
	return c.args[i]
}

// as returns a value that is modelled only if it is a T.
func as[T any](c *call, v Value) T {
	if _, ok := v.(T); !ok {
		c.unusual()
	}
	return v.(T)
}

func (c *call) tensor(i int) *Tensor { return as[*Tensor](c, c.arg(i)) }

func (c *call) floats(i int) *Tensor {
	t := c.tensor(i)
	if !t.Type.IsFloat() {
		c.unusual()
	}
	return t
}

// optional returns a tensor of floats, or nil for None.
func (c *call) optional(i int) *Tensor {
	if c.arg(i) == nil {
		return nil
	}
	return c.floats(i)
}

func (c *call) asNumber(v Value) Number {
	switch v := v.(type) {
	case bool:
		return Number{Type: shapes.Bool, Value: c.Bits(term.B8, uint64(term.Truth(v)))}
	case *poly.Int:
		return Number{Type: shapes.I64, Value: c.wholeBits(term.B64, v)}
	case *Tensor:
		if len(v.Dims) == 0 {
			return Number{v.Type, v.At(nil), true}
		}
	}
	return as[Number](c, v)
}

// wholeBits returns the low bits of x, as a constant if it is one.
func (l *Library) wholeBits(t term.Type, x *poly.Int) *indexed.Expr {
	if x.IsConst() {
		return l.Bits(t, indexed.LowBits(x))
	}
	return l.Integer(t, x)
}

// scalar returns a number in the type of an arithmetic.
func (c *call) scalar(m arithmetic, i int, otherwise float64) *indexed.Expr {
	if c.arg(i) == nil {
		return m.number(otherwise)
	}
	n := c.asNumber(c.arg(i))
	return c.convert(n.Value, n.Type, m.kind)
}

// constant returns a number that is the same at all sizes.
func (c *call) constant(i int, otherwise float64) float64 {
	bits, ok := c.scalar(c.in(shapes.F64), i, otherwise).Constant()
	if !ok {
		refuse("argument %d of %s is not a constant, which is not modelled for all sizes", i+1, c.name)
	}
	return term.F64.Float(bits)
}

func (c *call) flag(i int) bool { return c.constant(i, 0) != 0 }

func (c *call) axis(i, rank int) int { return axisOf(int64(c.constant(i, 0)), rank) }

func (c *call) integer(i int, otherwise int64) *poly.Int {
	if c.arg(i) == nil {
		return c.Const(otherwise)
	}
	return as[*poly.Int](c, c.arg(i))
}

// list reads None as an empty list, and an integer as a list of one.
func (c *call) list(i int) []*poly.Int {
	items, ok := c.arg(i).([]Value)
	if !ok && c.arg(i) != nil {
		items = []Value{c.arg(i)}
	}
	return lists.Map(items, func(v Value) *poly.Int { return as[*poly.Int](c, v) })
}

// axes returns those that an argument lists, in its order.
func (c *call) axes(i, rank int) []int {
	return lists.Map(c.list(i), func(x *poly.Int) int {
		dim, ok := x.Int64()
		if !ok {
			c.unusual()
		}
		return axisOf(dim, max(rank, 1))
	})
}

// perAxis returns an argument that has a number for each axis, or one for them all.
func (c *call) perAxis(i, axes int, otherwise ...*poly.Int) []*poly.Int {
	list := c.list(i)
	if len(list) == 0 {
		list = otherwise
	}
	if len(list) == 1 {
		return slices.Repeat(list, axes)
	} else if len(list) != axes {
		c.unusual()
	}
	return list
}
