package aten

import (
	"math"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/term"
)

var _ = define(map[string]operation{"scaled_dot_product_attention": {8, attention}})

// attention takes (query, key, value, mask, dropout, is_causal, scale, enable_gqa).
func attention(c *call) []result {
	m, isCausal := c.in(c.floats(0).Type), c.flag(5)
	q, k, v := c.floats(0), c.floats(1), c.converted(c.floats(2), m.kind)
	if c.constant(4, 0) != 0 || min(len(q.Dims), len(k.Dims), len(v.Dims)) < 2 || isCausal && c.arg(3) != nil {
		c.unusual()
	}
	if c.flag(7) {
		k, v = repeatHeads(k, q.size(-3)), repeatHeads(v, q.size(-3))
	}
	last, keys := len(c.out.Dims)-1, k.size(-2)
	scores := m.scores(q, k, replaced(c.out.Dims, last, keys))
	v = stackOf(v, c.out.Dims[:last-1])
	return one(m.kind, func(index []*poly.Int) *indexed.Expr {
		r := rowAlong(scores, []int{last}, index)
		if isCausal {
			r.guard = func(key []*poly.Int) *poly.Cond { return index[last-1].GE(key[0]) }
		}
		top := m.greatest(r)
		weights := m.exponentials(r, top)
		weighted := row{r.dims, func(key []*poly.Int) *indexed.Expr {
			return m.mul(weights.at(key), v.At(replaced(index, last-1, key[0])))
		}, r.guard}
		// A row that is all masked gives zeros.
		return c.When(keys.EQ(c.Zero), m.number(0), m.ifInfinite(top, -1, m.number(0), m.div(m.sum(weighted), m.sum(weights))))
	})
}

// scores returns those of attention, scaled and masked, in their shape.
func (m arithmetic) scores(q, k *Tensor, dims []*poly.Int) *Tensor {
	scale, product := m.function(term.Rsqrt, m.whole(q.size(-1))), m.multiply(q, k.transposed(), dims)
	if m.arg(6) != nil {
		scale = m.scalar(m, 6, 0)
	}
	scores := &Tensor{m.kind, dims, func(index []*poly.Int) *indexed.Expr { return m.mul(product(index), scale) }}
	switch {
	case m.arg(3) == nil:
		return scores
	case m.tensor(3).Type == shapes.Bool:
		return m.pointwise("where", m.kind, dims, m.tensor(3), scores, Number{Type: m.kind, Value: m.number(math.Inf(-1))})
	}
	return m.pointwise("add", m.kind, dims, scores, m.converted(m.floats(3), m.kind))
}

// repeatHeads repeats each head of grouped keys or values for the queries that share it.
func repeatHeads(t *Tensor, heads *poly.Int) *Tensor {
	axis := axisOf(-3, len(t.Dims))
	sharing := heads.Div(t.Dims[axis])
	return &Tensor{t.Type, replaced(t.Dims, axis, heads), func(index []*poly.Int) *indexed.Expr {
		return t.At(replaced(index, axis, index[axis].Div(sharing)))
	}}
}
