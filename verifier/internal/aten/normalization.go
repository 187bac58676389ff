package aten

import (
	"math"
	"slices"
	"strings"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/term"
)

var _ = define(map[string]operation{
	"layer_norm": {6, layerNorm}, "native_layer_norm": {5, layerNorm},
	"rms_norm":          {4, rmsNorm},
	"group_norm":        {6, func(c *call) []result { return c.groupNorm(c.integer(1, 1), 2, 4) }},
	"native_group_norm": {8, func(c *call) []result { return c.groupNorm(c.integer(6, 1), 1, 7) }},
	"instance_norm":     {9, instanceNorm},
	"batch_norm":        {9, batchNorm}, "native_batch_norm": {8, batchNorm},
	"_native_batch_norm_legit_no_training": {7, func(c *call) []result {
		c.args = slices.Insert(c.args, min(5, len(c.args)), Value(false))
		return batchNorm(c)
	}},
})

const defaultEpsilon = 1e-5

// A normalizer brings rows to mean 0 and variance 1, then scales and shifts them by channel.
type normalizer struct {
	arithmetic
	input, weight, bias *Tensor // the last two may be nil
	epsilon             *indexed.Expr
	// moments takes the coordinates that a row has in the saved statistics.
	moments func(key []*poly.Int) (mean, variance *indexed.Expr)
}

func (c *call) normalizer(epsilonAt int, weight, bias *Tensor) *normalizer {
	m := c.in(c.floats(0).Type)
	return &normalizer{
		arithmetic: m, epsilon: c.scalar(m, epsilonAt, defaultEpsilon),
		input: c.converted(c.floats(0), m.kind), weight: c.converted(weight, m.kind), bias: c.converted(bias, m.kind),
	}
}

func (m arithmetic) momentsOf(r row) (mean, variance *indexed.Expr) {
	mean = m.mean(r)
	return mean, m.div(m.squares(r, mean), m.whole(m.count(r.dims)))
}

func (n *normalizer) statistics(key []*poly.Int) (mean, scale *indexed.Expr) {
	mean, variance := n.moments(key)
	return mean, n.function(term.Rsqrt, n.add(variance, n.epsilon))
}

// results returns the normalized input, the means and the scales. locate says which row and which channel an element is in.
func (n *normalizer) results(locate func(index []*poly.Int) (key, channel []*poly.Int)) []result {
	normalized := func(index []*poly.Int) *indexed.Expr {
		key, channel := locate(index)
		mean, scale := n.statistics(key)
		x, bias := n.mul(n.sub(n.input.At(index), mean), scale), n.number(0)
		if n.weight != nil {
			x = n.mul(x, n.weight.At(channel))
		}
		if n.bias != nil {
			bias = n.bias.At(channel)
		}
		return n.add(x, bias)
	}
	return []result{{n.kind, normalized}, {n.kind, func(key []*poly.Int) *indexed.Expr {
		mean, _ := n.statistics(key)
		return mean
	}}, {n.kind, func(key []*poly.Int) *indexed.Expr {
		_, scale := n.statistics(key)
		return scale
	}}}
}

// overLastAxes normalizes over as many axes as the second argument has sizes.
func (n *normalizer) overLastAxes(moments func(row) (mean, variance *indexed.Expr)) []result {
	rank := len(n.input.Dims)
	split := rank - len(n.list(1))
	n.moments = func(key []*poly.Int) (_, _ *indexed.Expr) {
		return moments(rowAlong(n.input, axesFrom(split, rank), key))
	}
	return n.results(func(index []*poly.Int) (key, channel []*poly.Int) { return index, index[split:] })
}

// layerNorm takes (input, shape, weight, bias, eps).
func layerNorm(c *call) []result {
	n := c.normalizer(4, c.optional(2), c.optional(3))
	return n.overLastAxes(n.momentsOf)
}

// rmsNorm takes (input, shape, weight, eps).
func rmsNorm(c *call) []result {
	n := c.normalizer(3, c.optional(2), nil)
	if c.arg(3) == nil {
		n.epsilon = n.number(math.Ldexp(1, 1-n.t.Precision()))
	}
	return n.overLastAxes(func(r row) (mean, variance *indexed.Expr) {
		return n.number(0), n.div(n.squares(r, n.number(0)), n.whole(n.count(r.dims)))
	})[:1]
}

// perChannel returns an optional argument as a vector.
func (c *call) perChannel(i int) *Tensor { return c.flattened(c.optional(i)) }

func (c *call) groupNorm(groups *poly.Int, weightAt, epsilonAt int) []result {
	n := c.normalizer(epsilonAt, c.perChannel(weightAt), c.perChannel(weightAt+1))
	members := n.input.size(1).Div(groups)
	n.moments = func(key []*poly.Int) (_, _ *indexed.Expr) {
		return n.momentsOf(row{dims: inserted(n.input.Dims[2:], 0, members), at: func(point []*poly.Int) *indexed.Expr {
			return n.input.At(inserted(point[1:], 0, key[0], key[1].Mul(members).Add(point[0])))
		}})
	}
	return n.results(func(index []*poly.Int) (key, channel []*poly.Int) {
		return []*poly.Int{index[0], index[1].Div(members)}, index[1:2]
	})
}

// instanceNorm takes the arguments of batchNorm.
func instanceNorm(c *call) []result {
	if !c.flag(5) {
		return batchNorm(c)
	} else if c.arg(3) != nil || c.arg(4) != nil {
		c.unusual()
	}
	return c.groupNorm(c.tensor(0).size(1), 1, 7)
}

// batchNorm takes (input, weight, bias, running_mean, running_var, training, momentum, eps). In training, the new
// running moments follow its own results.
func batchNorm(c *call) []result {
	n := c.normalizer(7, c.perChannel(1), c.perChannel(2))
	means, variances, rank := c.converted(c.optional(3), n.kind), c.converted(c.optional(4), n.kind), len(n.input.Dims)
	tracks := means != nil || variances != nil || !c.flag(5)
	if tracks && (means == nil || variances == nil || len(means.Dims) != 1 || len(variances.Dims) != 1) {
		c.unusual()
	}
	channel := func(key []*poly.Int) row {
		return rowAlong(n.input, append([]int{0}, axesFrom(2, rank)...), slices.Repeat(key, rank))
	}
	n.moments = func(key []*poly.Int) (_, _ *indexed.Expr) {
		if c.flag(5) {
			return n.momentsOf(channel(key))
		}
		return means.At(key), variances.At(key)
	}
	results := n.results(func(index []*poly.Int) (_, _ []*poly.Int) { return index[1:2], index[1:2] })
	if !strings.Contains(c.name, "native_") {
		results = results[:1]
	}
	blend := func(old *Tensor, fresh func(row) *indexed.Expr) result {
		return result{n.kind, func(key []*poly.Int) *indexed.Expr {
			return n.add(old.At(key), n.mul(n.sub(fresh(channel(key)), old.At(key)), c.scalar(n.arithmetic, 6, 0)))
		}}
	}
	if tracks && c.flag(5) {
		unbiased := func(r row) *indexed.Expr { return n.div(n.squares(r, n.mean(r)), n.whole(c.count(r.dims).Plus(-1))) }
		results = append(results, blend(means, n.mean), blend(variances, unbiased))
	}
	return results
}
