package aten

import (
	"math"
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/term"
)

var _ = define(map[string]operation{
	"sum":       {3, reduction(arithmetic.sum)},
	"prod":      {3, reduction(arithmetic.product)},
	"mean":      {3, reduction(arithmetic.mean)},
	"amax":      {3, reduction(arithmetic.greatest)},
	"amin":      {3, reduction(arithmetic.least)},
	"logsumexp": {3, reduction(arithmetic.logSumExp)},
	"max":       {3, extreme("maximum", arithmetic.greatest)},
	"min":       {3, extreme("minimum", arithmetic.least)},
	"any":       {3, quantifier(term.MaxU, 0)},
	"all":       {3, quantifier(term.MinU, 1)},
	"var":       {4, variance}, "var_mean": {4, variance},
	"std": {4, deviation}, "std_mean": {4, deviation},
	"norm": {4, norm}, "linalg_vector_norm": {4, norm},

	"softmax": {2, along(arithmetic.softmax)}, "_softmax": {3, along(arithmetic.softmax)},
	"log_softmax": {2, along(arithmetic.logSoftmax)}, "_log_softmax": {3, along(arithmetic.logSoftmax)},
	"_safe_softmax": {2, along(func(m arithmetic, r row, i *poly.Int) *indexed.Expr {
		return m.ifInfinite(m.greatest(r), -1, m.number(0), m.softmax(r, i))
	})},
	"cumsum":  {2, along(func(m arithmetic, r row, i *poly.Int) *indexed.Expr { return m.total(term.Add, r.through(i)) })},
	"cumprod": {2, along(func(m arithmetic, r row, i *poly.Int) *indexed.Expr { return m.product(r.through(i)) })},
})

// rowAlong returns the elements of t whose coordinates are those of an index, except on some axes, which are in order.
func rowAlong(t *Tensor, axes []int, index []*poly.Int) (r row) {
	for _, axis := range axes {
		r.dims = append(r.dims, t.Dims[axis])
	}
	r.at = func(point []*poly.Int) *indexed.Expr {
		own := slices.Clone(index)
		for i, axis := range axes {
			own[axis] = point[i]
		}
		return t.At(own)
	}
	return r
}

// axesFrom returns those from one on, among so many.
func axesFrom(first, rank int) (axes []int) {
	for axis := first; axis < rank; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

// collapse gives each element of a result the value of its row of a tensor. An argument lists the axes of a row.
func (c *call) collapse(m arithmetic, from *Tensor, axesAt int, value func(row) *indexed.Expr) result {
	rank := len(from.Dims)
	axes := slices.Sorted(slices.Values(c.axes(axesAt, rank)))
	if len(axes) == 0 || rank == 0 {
		axes = axesFrom(0, rank)
	}
	from = c.converted(from, m.kind)
	return result{m.kind, func(index []*poly.Int) *indexed.Expr {
		for i := 0; len(index) < rank; i++ { // unless they were kept
			index = inserted(index, axes[i], c.Zero)
		}
		return value(rowAlong(from, axes, index))
	}}
}

// reduction returns an operation of (self, dims, keepdim), which computes in the type of its result.
func reduction(value func(arithmetic, row) *indexed.Expr) func(*call) []result {
	return func(c *call) []result {
		m := c.in(c.out.Type)
		return []result{c.collapse(m, c.tensor(0), 1, func(r row) *indexed.Expr { return value(m, r) })}
	}
}

// extreme is max or min of all the elements, of two tensors, or along a dimension.
func extreme(pairwise string, value func(arithmetic, row) *indexed.Expr) func(*call) []result {
	return func(c *call) []result {
		if _, ok := c.arg(1).(*Tensor); ok {
			return c.elementwise(pairwise, c.args...)
		}
		return reduction(value)(c)
	}
}

// quantifier takes an extreme of zeros and ones.
func quantifier(op term.Op, ofNone float64) func(*call) []result {
	return func(c *call) []result {
		if list, ok := c.arg(1).([]Value); ok && len(list) == 0 {
			c.unusual()
		}
		m := c.in(shapes.U8)
		truths := c.pointwise("ne", shapes.Bool, c.tensor(0).Dims, c.tensor(0), false)
		truths.Type = m.kind
		return one(c.out.Type, c.collapse(m, truths, 1, func(r row) *indexed.Expr { return m.total(op, r, m.number(ofNone)) }).at)
	}
}

// variance takes (self, unbiased) or (self, dims, correction, keepdim), and gives the mean too.
func variance(c *call) []result {
	if isUnbiased, ok := c.arg(1).(bool); ok {
		c.args = []Value{c.arg(0), nil, isUnbiased}
	}
	from, correction := c.floats(0), c.constant(2, 1)
	if correction != math.Trunc(correction) || math.Abs(correction) > math.MaxInt32 {
		c.unusual()
	}
	m := c.in(from.Type)
	return []result{c.collapse(m, from, 1, func(r row) *indexed.Expr {
		return m.div(m.squares(r, m.mean(r)), m.whole(c.count(r.dims).Plus(-int64(correction)).Max(c.Zero)))
	}), c.collapse(m, from, 1, m.mean)}
}

func deviation(c *call) []result {
	results := variance(c)
	m, square := c.in(results[0].kind), results[0].at
	results[0].at = func(index []*poly.Int) *indexed.Expr { return m.function(term.Sqrt, square(index)) }
	return results
}

// norm is norm(self, p, dims, keepdim).
func norm(c *call) []result {
	m, p := c.in(c.out.Type), c.constant(1, 2)
	return []result{c.collapse(m, c.floats(0), 2, func(r row) *indexed.Expr {
		magnitudes := r.mapped(func(x *indexed.Expr) *indexed.Expr { return m.Apply(term.Abs.Of(m.t), x) })
		switch p {
		case 2:
			return m.function(term.Sqrt, m.squares(r, m.number(0)))
		case 0:
			return m.sum(r.mapped(func(x *indexed.Expr) *indexed.Expr { return m.compute("ne", x, false) }))
		case math.Inf(1):
			return m.greatest(magnitudes)
		case math.Inf(-1):
			return m.least(magnitudes)
		}
		powers := magnitudes.mapped(func(x *indexed.Expr) *indexed.Expr { return m.power(x, m.number(p)) })
		return m.compute("pow", m.sum(powers), Number{Type: m.kind, Value: m.reciprocal(p)})
	})}
}

// reciprocal is a constant if that is exact.
func (m arithmetic) reciprocal(x float64) *indexed.Expr {
	if term.SignificantBits(x) == 1 {
		return m.number(1 / x)
	}
	return m.div(m.number(1), m.number(x))
}

func (m arithmetic) logSumExp(r row) *indexed.Expr {
	top := m.greatest(r)
	finite := m.add(top, m.function(term.Log, m.sum(m.exponentials(r, top))))
	return m.When(m.count(r.dims).EQ(m.Zero), m.number(math.Inf(-1)), m.ifInfinite(top, -1, top, m.ifInfinite(top, 1, top, finite)))
}

// along returns an operation of (self, dim) that gives each element a value from its row and its place in that.
func along(value func(m arithmetic, r row, i *poly.Int) *indexed.Expr) func(*call) []result {
	return func(c *call) []result {
		m := c.in(c.out.Type)
		from := c.converted(c.tensor(0), m.kind)
		if len(from.Dims) == 0 {
			from = from.unsqueeze(0, c.One)
		}
		axis := c.axis(1, len(from.Dims))
		return one(m.kind, func(index []*poly.Int) *indexed.Expr {
			if len(index) == 0 {
				index = []*poly.Int{c.Zero}
			}
			return value(m, rowAlong(from, []int{axis}, index), index[axis])
		})
	}
}

// through returns the values of a row of one axis up to a place.
func (r row) through(i *poly.Int) row { return row{dims: []*poly.Int{i.Plus(1)}, at: r.at} }

func (m arithmetic) softmax(r row, i *poly.Int) *indexed.Expr {
	weights := m.exponentials(r, m.greatest(r))
	return m.div(weights.at([]*poly.Int{i}), m.sum(weights))
}

func (m arithmetic) logSoftmax(r row, i *poly.Int) *indexed.Expr {
	top := m.greatest(r)
	return m.sub(m.sub(r.at([]*poly.Int{i}), top), m.function(term.Log, m.sum(m.exponentials(r, top))))
}
