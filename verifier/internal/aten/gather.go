package aten

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
)

var _ = define(map[string]operation{
	"gather":       {4, gather},
	"index_select": {3, indexSelect},
	"embedding":    {5, func(c *call) []result { return c.subscripted([]Value{c.tensor(1)}, false) }},
	"index":        {2, subscript}, "_unsafe_index": {2, subscript},
})

// coordinate returns an element of a tensor of indices.
func (c *call) coordinate(indices *Tensor, index []*poly.Int) *poly.Int {
	if indices.Type != shapes.I64 && indices.Type != shapes.I32 {
		c.unusual()
	}
	x := c.integers.Of(indices.At(index), true)
	if x == nil {
		refuse("an index given to %s is not made only of the sizes and of inputs that have a range", c.name)
	}
	return x
}

// gather takes (self, dim, index).
func gather(c *call) []result {
	t, indices := c.tensor(0), c.tensor(2)
	axis := c.axis(1, len(t.Dims))
	if len(indices.Dims) != len(t.Dims) {
		c.unusual()
	}
	return one(t.Type, func(index []*poly.Int) *indexed.Expr {
		return t.At(replaced(index, axis, c.coordinate(indices, index)))
	})
}

// indexSelect takes (self, dim, index).
func indexSelect(c *call) []result {
	return c.subscripted(append(make([]Value, c.axis(1, len(c.tensor(0).Dims))), c.flattened(c.tensor(2))), false)
}

func subscript(c *call) []result { return c.subscripted(as[[]Value](c, c.arg(1)), true) }

// subscripted selects as self[indices] does, where nil stands for a whole axis. The indices are broadcast together, and
// their shape replaces their axes if those are adjacent, or else comes first. If they wrap, a negative one counts from the end.
func (c *call) subscripted(indices []Value, wraps bool) []result {
	t, axes := c.tensor(0), []int(nil)
	for axis, v := range indices {
		if v != nil {
			axes = append(axes, axis)
		}
	}
	if len(axes) == 0 {
		c.unusual()
	}
	start := axes[0]
	if axes[len(axes)-1]-start != len(axes)-1 {
		start = 0
	}
	end := start + len(c.out.Dims) - len(t.Dims) + len(axes)
	return one(t.Type, func(index []*poly.Int) *indexed.Expr {
		own := slices.Concat(index[:start], index[end:])
		for _, axis := range axes {
			x := c.coordinate(as[*Tensor](c, indices[axis]).broadcast(c.out.Dims[start:end]), index[start:end])
			if wraps {
				x = x.LT(c.Zero).Pick(x.Add(t.Dims[axis]), x)
			}
			own = inserted(own, axis, x)
		}
		return t.At(own)
	})
}
