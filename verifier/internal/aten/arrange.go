package aten

import (
	"cmp"
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/tensorop"
)

var _ = define(func() map[string]operation {
	ops := map[string]operation{
		"cat":               {2, func(c *call) []result { return c.concatenate(c.tensors(0)) }},
		"stack":             {2, stack},
		"flip":              {2, flip},
		"roll":              {3, roll},
		"repeat":            {2, repeat},
		"repeat_interleave": {3, repeatEach},
		"tril":              {2, func(c *call) []result { return c.triangle(-1) }},
		"triu":              {2, func(c *call) []result { return c.triangle(1) }},
		"diag":              {2, diag},
		"diag_embed":        {4, func(c *call) []result { return c.embedDiagonal(c.constant(2, -2), c.constant(3, -1)) }},
		"constant_pad_nd":   {3, func(c *call) []result { return c.pad("constant", 2) }},
		"pad":               {4, func(c *call) []result { return c.pad(as[string](c, cmp.Or(c.arg(2), Value("constant"))), 3) }},
	}
	for axes := 1; axes <= 3; axes++ {
		ops[fmt.Sprintf("reflection_pad%dd", axes)] = operation{2, func(c *call) []result { return c.pad("reflect", 2) }}
		ops[fmt.Sprintf("replication_pad%dd", axes)] = operation{2, func(c *call) []result { return c.pad("replicate", 2) }}
	}
	return ops
}())

func (c *call) tensors(i int) []*Tensor {
	return lists.Map(as[[]Value](c, c.arg(i)), func(v Value) *Tensor { return as[*Tensor](c, v) })
}

func (c *call) concatenate(parts []*Tensor) []result {
	// An empty vector may be joined to a tensor of any shape.
	parts = lists.Filter(parts, func(part *Tensor) bool { return len(part.Dims) == len(c.out.Dims) })
	axis := c.axis(1, len(c.out.Dims))
	return one(c.out.Type, func(index []*poly.Int) (e *indexed.Expr) {
		start := c.Zero
		for _, part := range parts {
			own := c.converted(part, c.out.Type).At(replaced(index, axis, index[axis].Sub(start)))
			e, start = c.When(index[axis].GE(start), own, cmp.Or(e, own)), start.Add(part.Dims[axis])
		}
		return e
	})
}

func stack(c *call) []result {
	axis := c.axis(1, len(c.out.Dims))
	return c.concatenate(lists.Map(c.tensors(0), func(part *Tensor) *Tensor { return part.unsqueeze(axis, c.One) }))
}

// rearranged gives each element that of t whose coordinates source gives.
func rearranged(t *Tensor, source func(axis int, i *poly.Int) *poly.Int) []result {
	return one(t.Type, func(index []*poly.Int) *indexed.Expr {
		own := slices.Clone(index)
		for axis, i := range index {
			own[axis] = source(axis, i)
		}
		return t.At(own)
	})
}

func flip(c *call) []result {
	t := c.tensor(0)
	axes := c.axes(1, len(t.Dims))
	return rearranged(t, func(axis int, i *poly.Int) *poly.Int {
		if slices.Contains(axes, axis) {
			return t.Dims[axis].Plus(-1).Sub(i)
		}
		return i
	})
}

// roll takes (self, shifts, dims).
func roll(c *call) []result {
	t, shifts := c.tensor(0), c.list(1)
	axes := c.axes(2, len(t.Dims))
	if len(axes) == 0 && len(t.Dims) == 1 {
		axes = []int{0}
	}
	if len(shifts) != len(axes) {
		c.unusual()
	}
	return rearranged(t, func(axis int, i *poly.Int) *poly.Int {
		for k, shift := range shifts {
			if axes[k] == axis {
				i = i.Sub(shift).Mod(t.Dims[axis])
			}
		}
		return i
	})
}

func repeat(c *call) []result {
	t := c.tensor(0)
	for len(t.Dims) < len(c.out.Dims) {
		t = t.unsqueeze(0, c.One)
	}
	return rearranged(t, func(axis int, i *poly.Int) *poly.Int {
		if t.Dims[axis] == c.out.Dims[axis] {
			return i
		}
		return i.Mod(t.Dims[axis])
	})
}

// repeatEach takes (self, count, dim). With no dimension, self is flattened.
func repeatEach(c *call) []result {
	t, times := c.tensor(0), as[*poly.Int](c, c.arg(1))
	if c.arg(2) == nil {
		t = c.flattened(t)
	}
	axis := c.axis(2, len(t.Dims))
	return one(t.Type, func(index []*poly.Int) *indexed.Expr { return t.At(replaced(index, axis, index[axis].Div(times))) })
}

// paddings gives, by mode, the coordinate that stands for one that may be outside its axis.
var paddings = map[string]func(i, size *poly.Int) *poly.Int{
	"constant":  func(i, _ *poly.Int) *poly.Int { return i },
	"replicate": func(i, size *poly.Int) *poly.Int { return i.Max(i.Pool().Zero).Min(size.Plus(-1)) },
	"reflect":   func(i, size *poly.Int) *poly.Int { return i.Abs().Min(size.Plus(-1).Times(2).Sub(i)) },
	"circular":  (*poly.Int).Mod,
}

// pad takes (self, amounts), which lists what to add before and after each axis, the last axis first.
func (c *call) pad(mode string, valueAt int) []result {
	t, amounts, source := c.tensor(0), c.list(1), paddings[mode]
	if source == nil || len(amounts) > 2*len(t.Dims) {
		c.unusual()
	}
	m := c.in(t.Type)
	fill := c.convert(c.scalar(m, valueAt, 0), m.kind, t.Type)
	return one(t.Type, func(index []*poly.Int) *indexed.Expr {
		own, isInside := slices.Clone(index), c.True
		for i := range len(amounts) / 2 {
			axis := len(own) - 1 - i
			own[axis] = source(index[axis].Sub(amounts[2*i]), t.Dims[axis])
			isInside = isInside.And(own[axis].Within(c.Zero, t.Dims[axis].Plus(-1)))
		}
		return c.When(isInside.Or(c.Bool(mode != "constant")), t.At(own), fill)
	})
}

func (c *call) zeroLike(t *Tensor) *indexed.Expr { return c.Bits(tensorop.TypeOf(t.Type), 0) }

// triangle keeps a diagonal and what lies above it, if side is 1, or below it, if it is -1.
func (c *call) triangle(side int64) []result {
	t, diagonal := c.tensor(0), c.integer(1, 0)
	return one(t.Type, func(index []*poly.Int) *indexed.Expr {
		last := len(index) - 1
		return c.When(index[last].Sub(index[last-1]).Sub(diagonal).Times(side).GE(c.Zero), t.At(index), c.zeroLike(t))
	})
}

// embedDiagonal takes (self, offset), and makes self's last axis a diagonal of two new ones.
func (c *call) embedDiagonal(first, second float64) []result {
	t, offset := c.tensor(0), c.integer(1, 0)
	i, j := axisOf(int64(first), len(c.out.Dims)), axisOf(int64(second), len(c.out.Dims))
	return one(t.Type, func(index []*poly.Int) *indexed.Expr {
		own := append(without(without(index, max(i, j)), min(i, j)), index[i].Add(offset.Min(c.Zero)))
		return c.When(index[j].Sub(index[i]).EQ(offset), t.At(own), c.zeroLike(t))
	})
}

func diag(c *call) []result {
	t, offset := c.tensor(0), c.integer(1, 0)
	if len(t.Dims) == 1 {
		return c.embedDiagonal(0, 1)
	}
	return one(t.Type, func(index []*poly.Int) *indexed.Expr {
		return t.At([]*poly.Int{index[0].Sub(offset.Min(c.Zero)), index[0].Add(offset.Max(c.Zero))})
	})
}
