package aten

import (
	"math"
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

// An arithmetic computes in one type.
type arithmetic struct {
	*call
	kind shapes.Type
	t    term.Type
}

// in returns the arithmetic for results of a type.
func (c *call) in(kind shapes.Type) arithmetic {
	if kind.IsCode() || kind.IsFloat() && kind.Bytes() == 1 {
		refuse("%s is not modelled for %s", c.name, kind)
	}
	kind = tensorop.Working(kind)
	return arithmetic{c, kind, tensorop.TypeOf(kind)}
}

func (m arithmetic) number(x float64) *indexed.Expr { return m.Number(m.t, x) }

// whole returns a count as a float.
func (m arithmetic) whole(count *poly.Int) *indexed.Expr {
	if n, ok := count.Int64(); ok {
		return m.number(float64(n))
	}
	return m.Convert(m.Whole(count), term.F64, m.t)
}

func (m arithmetic) add(x, y *indexed.Expr) *indexed.Expr { return m.Apply(term.Add.Of(m.t), x, y) }

func (m arithmetic) sub(x, y *indexed.Expr) *indexed.Expr { return m.Apply(term.Sub.Of(m.t), x, y) }

func (m arithmetic) mul(x, y *indexed.Expr) *indexed.Expr {
	if y == m.number(1) {
		return x
	}
	return m.Apply(term.Mul.Of(m.t), x, y)
}

func (m arithmetic) div(x, y *indexed.Expr) *indexed.Expr { return m.Apply(term.Div.Of(m.t), x, y) }

func (m arithmetic) function(f term.Function, x *indexed.Expr) *indexed.Expr {
	return m.Apply(f.Of(m.t), x)
}

func (m arithmetic) power(x, y *indexed.Expr) *indexed.Expr {
	return m.compute("pow", x, Number{Type: m.kind, Value: y})
}

// ifInfinite returns yes where x is the infinity of a sign, and no elsewhere.
func (m arithmetic) ifInfinite(x *indexed.Expr, sign int, yes, no *indexed.Expr) *indexed.Expr {
	return m.Apply(m.selection(), m.Apply(term.Same.Between(m.t, term.Pred), x, m.number(math.Inf(sign))), yes, no)
}

func (m arithmetic) selection() term.Operation { return term.Select.Between(term.Pred, m.t) }

// A row is the values that one total combines: one at each point of a box, or at those where a guard holds.
type row struct {
	dims  []*poly.Int
	at    element
	guard func(point []*poly.Int) *poly.Cond // or nil
}

func (r row) mapped(f func(*indexed.Expr) *indexed.Expr) row {
	return row{r.dims, func(point []*poly.Int) *indexed.Expr { return f(r.at(point)) }, r.guard}
}

// over combines the values of a row whose first coordinates are given.
func (m arithmetic) over(op term.Op, r row, point ...*poly.Int) *indexed.Expr {
	nothing := m.Nothing(op.Of(m.t))
	if len(point) == len(r.dims) && r.guard != nil {
		return m.When(r.guard(point), m.Tidy(r.at(point)), nothing)
	} else if len(point) == len(r.dims) {
		return m.Tidy(r.at(point))
	}
	count := r.dims[len(point)]
	if count.High.Sign() <= 0 {
		return nothing
	} else if count == m.One {
		return m.over(op, r, append(slices.Clip(point), m.Zero)...)
	}
	v := m.Index("along", count)
	return m.Over(op.Of(m.t), v, count, m.over(op, r, append(slices.Clip(point), v.Value)...))
}

func (m arithmetic) total(op term.Op, r row, more ...*indexed.Expr) *indexed.Expr {
	if m.kind == shapes.Bool {
		refuse("%s is not modelled for all sizes in bool", m.name)
	}
	return m.Total(op.Of(m.t), append(more, m.over(op, r))...)
}

func (m arithmetic) sum(r row) *indexed.Expr { return m.total(term.Add, r, m.number(0)) }

func (m arithmetic) product(r row) *indexed.Expr { return m.total(term.Mul, r) }

// greatest need not pass a NaN on, since no proof uses an extreme of values that may be one.
func (m arithmetic) greatest(r row) *indexed.Expr {
	return m.extreme(r, term.Max, term.MaxS, term.MaxU)
}

func (m arithmetic) least(r row) *indexed.Expr { return m.extreme(r, term.Min, term.MinS, term.MinU) }

func (m arithmetic) extreme(r row, ofFloats, ofSigned, ofUnsigned term.Op) *indexed.Expr {
	if m.t.IsFloat() {
		return m.total(ofFloats, r)
	} else if m.kind.IsSigned() {
		return m.total(ofSigned, r)
	}
	return m.total(ofUnsigned, r)
}

// mean takes a row with no guard.
func (m arithmetic) mean(r row) *indexed.Expr { return m.div(m.sum(r), m.whole(m.count(r.dims))) }

// squares returns the sum of the squared distances from a centre.
func (m arithmetic) squares(r row, centre *indexed.Expr) *indexed.Expr {
	return m.sum(r.mapped(func(x *indexed.Expr) *indexed.Expr {
		if centre != m.number(0) {
			x = m.sub(x, centre)
		}
		return m.mul(x, x)
	}))
}

// exponentials returns exp(x - top) for each x of a row.
func (m arithmetic) exponentials(r row, top *indexed.Expr) row {
	return r.mapped(func(x *indexed.Expr) *indexed.Expr { return m.function(term.Exp, m.sub(x, top)) })
}
