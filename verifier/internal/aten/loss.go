package aten

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

var _ = define(map[string]operation{
	"mse_loss": {3, distance}, "l1_loss": {3, distance}, "smooth_l1_loss": {4, distance}, "huber_loss": {4, distance},
	"nll_loss_forward": {5, negativeLogLikelihood}, "nll_loss2d_forward": {5, negativeLogLikelihood},
})

// distance is a loss of (self, target, reduction[, parameter]) that is a function of their difference.
func distance(c *call) []result {
	x, y, m := c.tensor(0), c.tensor(1), c.in(c.out.Type)
	losses := c.pointwise(c.name, m.kind, commonShape(x.Dims, y.Dims), x, y, c.Const(tensorop.NoReduction), c.arg(3))
	switch all := (row{dims: losses.Dims, at: losses.At}); c.constant(2, tensorop.MeanReduction) {
	case tensorop.MeanReduction:
		return one(m.kind, func([]*poly.Int) *indexed.Expr { return m.mean(all) })
	case tensorop.SumReduction:
		return one(m.kind, func([]*poly.Int) *indexed.Expr { return m.sum(all) })
	}
	return one(m.kind, losses.At)
}

// commonShape returns the one that two are broadcast to.
func commonShape(a, b []*poly.Int) []*poly.Int {
	if len(a) < len(b) {
		a, b = b, a
	}
	dims := slices.Clone(a)
	for i, size := range b {
		own := &dims[len(a)-len(b)+i]
		*own = size.EQ(size.Pool().One).Pick(*own, size)
	}
	return dims
}

// negativeLogLikelihood takes (self, target, weight, reduction, ignore_index), and also gives the total weight.
func negativeLogLikelihood(c *call) []result {
	m := c.in(c.floats(0).Type)
	from, target, classWeights := c.converted(c.floats(0), m.kind), c.tensor(1), c.converted(c.optional(2), m.kind)
	classAxis, ignored := min(1, len(from.Dims)-1), c.integer(4, -100)
	samples := without(from.Dims, axisOf(int64(classAxis), len(from.Dims)))
	if len(target.Dims) != len(samples) {
		c.unusual()
	}
	counts := func(sample []*poly.Int) *poly.Cond { return c.coordinate(target, sample).EQ(ignored).Not() }
	weights := row{samples, func(sample []*poly.Int) *indexed.Expr {
		if classWeights == nil {
			return m.number(1)
		}
		return classWeights.At([]*poly.Int{c.coordinate(target, sample)})
	}, counts}
	losses := row{samples, func(sample []*poly.Int) *indexed.Expr {
		return m.Apply(term.Neg.Of(m.t), m.mul(from.At(inserted(sample, classAxis, c.coordinate(target, sample))), weights.at(sample)))
	}, counts}
	totalWeight := result{m.kind, func([]*poly.Int) *indexed.Expr { return m.sum(weights) }}
	switch reduction := c.constant(3, tensorop.MeanReduction); {
	case reduction == tensorop.MeanReduction:
		return []result{{m.kind, func([]*poly.Int) *indexed.Expr { return m.div(m.sum(losses), m.sum(weights)) }}, totalWeight}
	case reduction == tensorop.SumReduction || len(samples) == 0:
		return []result{{m.kind, func([]*poly.Int) *indexed.Expr { return m.sum(losses) }}, totalWeight}
	}
	each := func(sample []*poly.Int) *indexed.Expr { return c.When(counts(sample), losses.at(sample), m.number(0)) }
	return append(one(m.kind, each), zeros(c)...)
}
