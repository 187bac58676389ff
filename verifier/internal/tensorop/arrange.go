package tensorop

import (
	"cmp"
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/term"
)

var _ = define(func() map[string]operation {
	ops := map[string]operation{
		"cat":               {2, func(c *call) *Tensor { return c.concatenate(c.tensors(0)) }},
		"stack":             {2, stack},
		"flip":              {2, flip},
		"roll":              {3, roll},
		"repeat":            {2, repeat},
		"repeat_interleave": {3, repeatEach},
		"diag":              {2, diag},
		"diag_embed":        {4, func(c *call) *Tensor { return c.embedDiagonal(c.integerOr(2, -2), c.integerOr(3, -1)) }},
		"constant_pad_nd":   {3, func(c *call) *Tensor { return c.pad("constant", 2) }},
		"pad":               {4, func(c *call) *Tensor { return c.pad(cmp.Or(c.text(2), "constant"), 3) }},
	}
	for axes := 1; axes <= 3; axes++ {
		ops[fmt.Sprintf("reflection_pad%dd", axes)] = operation{2, func(c *call) *Tensor { return c.pad("reflect", 2) }}
		ops[fmt.Sprintf("replication_pad%dd", axes)] = operation{2, func(c *call) *Tensor { return c.pad("replicate", 2) }}
	}
	return ops
}())

var _ = define(updating(map[string]operation{
	"tril": {2, func(c *call) *Tensor { return c.triangle(-1) }},
	"triu": {2, func(c *call) *Tensor { return c.triangle(1) }},
}))

func (c *call) concatenate(all []*Tensor) *Tensor {
	t := all[0].Type
	for _, part := range all {
		t = promote(t, part.Type)
	}
	// An empty vector may be joined to a tensor of any shape.
	parts := lists.Filter(all, func(part *Tensor) bool { return !slices.Equal(part.Dims, []int64{0}) })
	if len(parts) == 0 {
		parts = all
	}
	dims := slices.Clone(parts[0].Dims)
	axis := Axis(c.integerOr(1, 0), len(dims))
	for _, part := range parts[1:] {
		if len(part.Dims) != len(dims) || !slices.Equal(part.without(axis).Dims, parts[0].without(axis).Dims) {
			refuse("%s and %s cannot be joined along dimension %d", parts[0], part, axis)
		}
		dims[axis] += part.Dims[axis]
	}
	if len(dims) > 3 {
		c.needRowMajor(parts...)
	}
	result, start := c.result(t, dims, nil), int64(0)
	c.Launches++
	for _, part := range parts {
		c.Copy(result.slice(int64(axis), start, start+part.Dims[axis], 1), part)
		start += part.Dims[axis]
	}
	return result
}

func stack(c *call) *Tensor {
	parts := c.tensors(0)
	for i, part := range parts {
		parts[i] = part.unsqueeze(Axis(c.integerOr(1, 0), len(part.Dims)+1))
	}
	return c.concatenate(parts)
}

// rearrange gives each element of a result that of t whose coordinates source gives, or else
// fill if one of them is outside t.
func (c *call) rearrange(result, t *Tensor, fill term.Term, source func(axis int, i int64) int64) *Tensor {
	d := Definition{Result: result, Operands: []*Tensor{t}, Outer: len(result.Dims)}
	for axis, size := range result.Dims {
		var s *Slide
		for i := int64(0); i < size && s == nil; i++ {
			if source(axis, i) != i || size != t.Dims[axis] {
				s = c.slide(geometry{input: t.Dims[axis], kernel: 1}, size, func(output, _ int64) int64 { return source(axis, output) })
			}
		}
		d.Slides = append(d.Slides, s)
	}
	return c.define(d, func(part *Definition, _ []int64) {
		t, result := part.Operands[0], part.Result
		c.willRead(t)
		steps := rowMajor(result.Dims)
		c.generate(result, t.Type, func(rank int64) term.Term {
			index := t.Offset
			for axis, size := range result.Dims {
				i := rank / steps[axis] % size
				if s := part.Slides[axis]; s != nil && len(s.windows[i].taps) == 0 {
					return fill
				} else if s != nil {
					i = s.windows[i].taps[0].input
				}
				index += i * t.Strides[axis]
			}
			return c.fetch(t, index, t.Type)
		})
	})
}

func flip(c *call) *Tensor {
	t := c.tensor(0)
	marked, some := c.axes(1, t), len(c.integers(1)) > 0
	return c.rearrange(c.result(t.Type, t.Dims, stridesLike(t)), t, 0, func(axis int, i int64) int64 {
		if some && marked[axis] {
			return t.Dims[axis] - 1 - i
		}
		return i
	})
}

func wrap(i, size int64) int64 { return (i%size + size) % size }

// roll takes (self, shifts, dims).
func roll(c *call) *Tensor {
	t, shifts, dims := c.tensor(0), c.integers(1), c.integers(2)
	c.needRowMajor(t)
	if len(dims) == 0 && len(t.Dims) == 1 {
		dims = []int64{0}
	}
	if len(shifts) != len(dims) {
		c.unusual()
	}
	byAxis := make([]int64, len(t.Dims))
	for i, dim := range dims {
		byAxis[Axis(dim, len(t.Dims))] += shifts[i]
	}
	return c.rearrange(c.result(t.Type, t.Dims, nil), t, 0, func(axis int, i int64) int64 { return wrap(i-byAxis[axis], t.Dims[axis]) })
}

func repeat(c *call) *Tensor {
	t, dims := c.tensor(0), c.integers(1)
	if len(dims) < len(t.Dims) {
		refuse("repeat needs a count for each dimension of %s", t)
	}
	for len(t.Dims) < len(dims) {
		t = t.unsqueeze(0)
	}
	for axis, size := range t.Dims {
		dims[axis] *= size
	}
	return c.rearrange(c.result(t.Type, dims, nil), t, 0, func(axis int, i int64) int64 { return i % t.Dims[axis] })
}

// repeatEach takes (self, count, dim). With no dimension, self is flattened.
func repeatEach(c *call) *Tensor {
	t, times := c.tensor(0), c.integer(1)
	if c.arg(2) == nil {
		t = c.Reshape(t, []int64{t.Len()})
	}
	repeated, dims := Axis(c.integerOr(2, 0), len(t.Dims)), slices.Clone(t.Dims)
	dims[repeated] *= times
	return c.rearrange(c.result(t.Type, dims, nil), t, 0, func(axis int, i int64) int64 {
		if axis == repeated {
			return i / times
		}
		return i
	})
}

// paddings gives, by mode, the coordinate that stands for one that may be outside its axis.
var paddings = map[string]func(i, size int64) int64{
	"constant":  func(i, _ int64) int64 { return i },
	"replicate": func(i, size int64) int64 { return min(max(i, 0), size-1) },
	"reflect":   func(i, size int64) int64 { return min(max(i, -i), 2*(size-1)-i) },
	"circular":  wrap,
}

// pad takes (self, amounts), which lists what to add before and after each axis, the last axis first.
func (c *call) pad(mode string, valueAt int) *Tensor {
	t, amounts, source := c.tensor(0), c.integers(1), paddings[mode]
	if source == nil || len(amounts)%2 != 0 || len(amounts) > 2*len(t.Dims) {
		refuse("%s cannot be padded by %s in the mode %q", t, dimsText(amounts), mode)
	}
	c.needRowMajor(t)
	dims, before := slices.Clone(t.Dims), make([]int64, len(t.Dims))
	for i, amount := range amounts {
		axis := len(dims) - 1 - i/2
		switch size := t.Dims[axis]; {
		case mode == "reflect" && amount >= size, mode == "circular" && amount > size, mode != "constant" && size == 0:
			refuse("a dimension of size %d cannot be padded by %d in the mode %q", size, amount, mode)
		case mode != "constant" && amount < 0:
			c.unusual()
		}
		dims[axis], before[axis] = dims[axis]+amount, amounts[i&^1]
	}
	m := c.in(t.Type)
	fill := Convert(c.Builder, c.scalarOr(m, valueAt, 0), m.kind, t.Type)
	return c.rearrange(c.result(t.Type, dims, nil), t, fill, func(axis int, i int64) int64 { return source(i-before[axis], t.Dims[axis]) })
}

// triangle keeps a diagonal and what lies above it, if side is 1, or below it, if it is -1.
func (c *call) triangle(side int64) *Tensor {
	t := c.tensor(0)
	return c.keepTriangle(c.result(t.Type, t.Dims, nil), t, c.integerOr(1, 0), side, 0)
}

func (c *call) keepTriangle(result, t *Tensor, diagonal, side int64, fill term.Term) *Tensor {
	diagonal = min(max(diagonal, -t.size(-2)), t.size(-1))
	d := Definition{Result: result, Operands: []*Tensor{t}, Outer: len(t.Dims), Diagonals: []int64{diagonal + max(-side, 0)}}
	return c.define(d, func(part *Definition, corner []int64) {
		rows, columns, next := part.Result.size(-2), part.Result.size(-1), c.reader(part.Operands[0], t.Type)
		past := corner[len(corner)-1] - corner[len(corner)-2] - diagonal
		c.generate(part.Result, t.Type, func(i int64) term.Term {
			if x := next(); (past+i%columns-i/columns%rows)*side >= 0 {
				return x
			}
			return fill
		})
	})
}

// embedDiagonal takes (self, offset), and makes self's last axis a diagonal of two new ones.
func (c *call) embedDiagonal(first, second int64) *Tensor {
	t, offset := c.tensor(0), c.integerOr(1, 0)
	last := Axis(-1, len(t.Dims))
	i, j, size := Axis(first, last+2), Axis(second, last+2), t.Dims[last]+max(offset, -offset)
	if i == j {
		refuse("a diagonal needs two different dimensions")
	}
	result := c.fill(c.result(t.Type, slices.Insert(slices.Insert(t.without(last).Dims, min(i, j), size), max(i, j), size), nil), zero)
	c.Copy(result.diagonal(offset, first, second), t)
	return result
}

func diag(c *call) *Tensor {
	switch t := c.tensor(0); len(t.Dims) {
	case 1:
		return c.embedDiagonal(0, 1)
	case 2:
		from := t.diagonal(c.integerOr(1, 0), 0, 1)
		return c.Copy(c.result(t.Type, from.Dims, nil), from)
	}
	refuse("diag needs a vector or a matrix, not %s", c.tensor(0))
	return nil
}
