package aten

import (
	"fmt"
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
)

var _ = define(func() map[string]operation {
	ops := map[string]operation{}
	for axes := 1; axes <= 3; axes++ {
		for format, op := range map[string]operation{
			"max_pool%dd":              {6, func(c *call) []result { return c.maxPool(c.poolSlides(axes, true)) }},
			"max_pool%dd_with_indices": {6, func(c *call) []result { return c.maxPool(c.poolSlides(axes, true)) }},
			"adaptive_max_pool%dd":     {2, func(c *call) []result { return c.maxPool(c.adaptiveSlides(axes)) }},
			"avg_pool%dd": {7, func(c *call) []result {
				return c.averagePool(c.poolSlides(axes, false), c.constant(5, 1) != 0)
			}},
			"adaptive_avg_pool%dd":  {2, func(c *call) []result { return c.averagePool(c.adaptiveSlides(axes), false) }},
			"_adaptive_avg_pool%dd": {2, func(c *call) []result { return c.averagePool(c.adaptiveSlides(axes), false) }},
		} {
			ops[fmt.Sprintf(format, axes)] = op
		}
	}
	return ops
}())

// A window is what one output reads along one axis of the input, which has a size.
type window struct {
	size, start, step, taps *poly.Int
	padding                 *poly.Int
	mayOverhang             bool
}

// A slide gives the window of each output.
type slide func(output *poly.Int) window

// tap returns where one falls, and when that is in the input.
func (w window) tap(k *poly.Int) (at *poly.Int, isInside *poly.Cond) {
	at = w.start.Add(k.Mul(w.step))
	p := at.Pool()
	return at, p.Bool(!w.mayOverhang).Or(at.Within(p.Zero, w.size.Plus(-1)))
}

// spatial returns the last dimensions of the first argument.
func (c *call) spatial(axes int) []*poly.Int {
	dims := c.tensor(0).Dims
	if axes < 1 || len(dims) != axes+1 && len(dims) != axes+2 {
		c.unusual()
	}
	return dims[len(dims)-axes:]
}

// poolSlides reads (self, kernel, stride, padding, [dilation,] ceil_mode).
func (c *call) poolSlides(axes int, dilates bool) (slides []slide) {
	kernel := c.perAxis(1, axes)
	stride, padding := c.perAxis(2, axes, kernel...), c.perAxis(3, axes, c.Zero)
	dilation, ceilAt := slices.Repeat([]*poly.Int{c.One}, axes), 4
	if dilates {
		dilation, ceilAt = c.perAxis(4, axes, c.One), 5
	}
	for axis, size := range c.spatial(axes) {
		mayOverhang := c.flag(ceilAt) || padding[axis] != c.Zero
		slides = append(slides, func(output *poly.Int) window {
			return window{size, output.Mul(stride[axis]).Sub(padding[axis]), dilation[axis], kernel[axis], padding[axis], mayOverhang}
		})
	}
	return slides
}

// adaptiveSlides reads (self, output_size).
func (c *call) adaptiveSlides(axes int) (slides []slide) {
	outputs := c.perAxis(1, axes)
	for axis, size := range c.spatial(axes) {
		slides = append(slides, func(output *poly.Int) window {
			start, end := output.Mul(size).Div(outputs[axis]), output.Plus(1).Mul(size).Add(outputs[axis]).Plus(-1).Div(outputs[axis])
			return window{size, start, c.One, end.Sub(start), c.Zero, false}
		})
	}
	return slides
}

// pool gives each output a value from its windows and the elements in them.
func (c *call) pool(slides []slide, value func(arithmetic, []window, row) *indexed.Expr) []result {
	m := c.in(c.floats(0).Type)
	input := c.converted(c.floats(0), m.kind)
	split := len(input.Dims) - len(slides)
	return one(m.kind, func(index []*poly.Int) *indexed.Expr {
		windows, taps := make([]window, len(slides)), make([]*poly.Int, len(slides))
		for axis, s := range slides {
			windows[axis] = s(index[split+axis])
			taps[axis] = windows[axis].taps
		}
		source := func(point []*poly.Int) ([]*poly.Int, *poly.Cond) {
			own, exists := slices.Clone(index), c.True
			for axis, w := range windows {
				at, isInside := w.tap(point[axis])
				own[split+axis], exists = at, exists.And(isInside)
			}
			return own, exists
		}
		return value(m, windows, gathered(input, taps, source))
	})
}

// gathered returns the row of the elements of t that source gives, for those points at which it has one.
func gathered(t *Tensor, dims []*poly.Int, source func(point []*poly.Int) ([]*poly.Int, *poly.Cond)) row {
	return row{dims, func(point []*poly.Int) *indexed.Expr {
		index, _ := source(point)
		return t.At(index)
	}, func(point []*poly.Int) *poly.Cond {
		_, exists := source(point)
		return exists
	}}
}

func (c *call) maxPool(slides []slide) []result {
	return c.pool(slides, func(m arithmetic, _ []window, r row) *indexed.Expr { return m.greatest(r) })
}

func (c *call) averagePool(slides []slide, countsPadding bool) []result {
	return c.pool(slides, func(m arithmetic, windows []window, r row) *indexed.Expr {
		divisor := c.One
		for _, w := range windows {
			switch {
			case !w.mayOverhang:
				divisor = divisor.Mul(w.taps)
			case countsPadding:
				divisor = divisor.Mul(w.taps.Min(w.size.Add(w.padding).Sub(w.start)))
			default:
				divisor = divisor.Mul(w.start.Add(w.taps).Min(w.size).Sub(w.start.Max(c.Zero)))
			}
		}
		if c.arg(6) != nil {
			divisor = c.integer(6, 0)
		}
		return m.div(m.sum(r), m.whole(divisor))
	})
}
