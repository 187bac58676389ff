package aten

import (
	"fmt"
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
)

var _ = define(func() map[string]operation {
	ops := map[string]operation{"convolution": {9, func(c *call) []result { return c.convolve(c.flag(6), 5, 8) }}}
	for axes := 1; axes <= 3; axes++ {
		ops[fmt.Sprintf("conv%dd", axes)] = operation{7, func(c *call) []result { return c.convolve(false, 5, 6) }}
		ops[fmt.Sprintf("conv_transpose%dd", axes)] = operation{8, func(c *call) []result { return c.convolve(true, 7, 6) }}
	}
	return ops
}())

// sources returns, for an element of the kernel, the spatial coordinates of the input that an output reads, and when there is one.
func (c *call) sources(isTransposed bool, dilationAt int) func(output, k []*poly.Int) ([]*poly.Int, *poly.Cond) {
	kernel := c.tensor(1).Dims[2:]
	axes, sizes := len(kernel), c.spatial(len(kernel))
	stride, dilation, padding := c.perAxis(3, axes, c.One), c.perAxis(dilationAt, axes, c.One), slices.Repeat([]*poly.Int{c.Zero}, axes)
	named, isNamed := c.arg(4).(string)
	if !isNamed {
		padding = c.perAxis(4, axes, c.Zero)
	}
	for axis := 0; axis < axes && named == "same"; axis++ {
		padding[axis] = kernel[axis].Plus(-1).Mul(dilation[axis]).Div(c.Const(2))
	}
	return func(output, k []*poly.Int) ([]*poly.Int, *poly.Cond) {
		index, exists := make([]*poly.Int, axes), c.True
		for axis, size := range sizes {
			shift := k[axis].Mul(dilation[axis]).Sub(padding[axis])
			at, rest := output[axis].Mul(stride[axis]).Add(shift), c.Zero
			if isTransposed { // its inputs lie a stride apart
				at, rest = output[axis].Sub(shift).DivMod(stride[axis])
			}
			if isTransposed || named == "same" || padding[axis] != c.Zero {
				exists = exists.And(rest.EQ(c.Zero)).And(at.Within(c.Zero, size.Plus(-1)))
			}
			index[axis] = at
		}
		return index, exists
	}
}

// convolve takes (input, weight, bias, stride, padding), and its other arguments at these positions.
func (c *call) convolve(isTransposed bool, dilationAt, groupsAt int) []result {
	m, groups := c.in(c.floats(0).Type), c.integer(groupsAt, 1)
	input, weight, bias := c.converted(c.floats(0), m.kind), c.converted(c.floats(1), m.kind), c.converted(c.optional(2), m.kind)
	// Each group has so many channels on each side.
	outs, ins := weight.size(0).Div(groups), weight.size(1)
	if isTransposed {
		outs, ins = ins, outs
	}
	sources, channelAxis := c.sources(isTransposed, dilationAt), len(input.Dims)-len(weight.Dims)+1
	return one(m.kind, func(index []*poly.Int) *indexed.Expr {
		channel, output := index[channelAxis], index[channelAxis+1:]
		group, own := c.Zero, channel
		if groups != c.One {
			group, own = channel.DivMod(outs)
		}
		sum := m.sum(row{inserted(weight.Dims[2:], 0, ins), func(point []*poly.Int) *indexed.Expr {
			from, tap := group.Mul(ins).Add(point[0]), inserted(point, 0, channel)
			if isTransposed {
				tap = inserted(point[1:], 0, from, own)
			}
			at, _ := sources(output, point[1:])
			return m.mul(input.At(slices.Concat(index[:channelAxis], []*poly.Int{from}, at)), weight.At(tap))
		}, func(point []*poly.Int) *poly.Cond {
			_, exists := sources(output, point[1:])
			return exists
		}})
		if bias == nil {
			return sum
		}
		return m.add(sum, bias.At([]*poly.Int{channel}))
	})
}
