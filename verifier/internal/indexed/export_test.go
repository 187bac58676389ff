package indexed

import (
	"maps"
	"math"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// Compute returns the bits that the hardware gives e where its variables have some values, unless a part is a Gap.
func (b *Builder) Compute(e *Expr, values poly.Values) (bits uint64, gap *Gap) {
	defer func() {
		if r := recover(); r != nil {
			why, ok := r.(Gap)
			if !ok {
				panic(r)
			}
			gap = &why
		}
	}()
	return b.computation(values).of(e), nil
}

type computation struct {
	*Builder
	values poly.Values
	at     *poly.Substitution
	done   map[*Expr]uint64
}

func (b *Builder) computation(values poly.Values) *computation {
	return &computation{b, values, values.Substitution(), map[*Expr]uint64{}}
}

func (c *computation) of(e *Expr) uint64 {
	if _, ok := c.done[e]; !ok {
		c.done[e] = c.root(e)
	}
	return c.done[e]
}

func (c *computation) root(e *Expr) uint64 {
	var args [3]uint64
	switch e.kind {
	case constant:
		return e.number
	case integer:
		return LowBits(c.at.Int(e.ints[0])) & e.Type().Mask()
	case element:
		return c.of(e.ref.(*Tensor).define(c.at.Int(e.ints[0])))
	case choice:
		return c.of(e.args[1-term.Truth(c.at.Cond(e.test()) == c.True)])
	case total, over:
		return c.combine(e)
	case apply:
		for i, arg := range e.args {
			args[i] = c.of(arg)
		}
		bits, _ := term.Fold(e.op, args[0], args[1], args[2])
		return bits
	}
	panic(e.ref)
}

func (c *computation) combine(e *Expr) uint64 {
	bits := c.identity(e.op).number
	add := func(part uint64) {
		if isExtreme(e.op) && e.Type().IsFloat() && math.IsNaN(e.Type().Float(part)) {
			panic(Gap{Reason: "an extreme is taken of NaN"})
		}
		bits, _ = term.Fold(e.op, bits, part, 0)
	}
	if e.kind == total {
		for _, part := range e.args {
			add(c.of(part))
		}
		return bits
	}
	for i := range c.at.Int(e.ints[0]).Low.Int64() {
		inner := maps.Clone(c.values)
		inner[c.boundAt(e.number)] = c.Const(i)
		add(c.computation(inner).of(e.args[0]))
	}
	return bits
}
