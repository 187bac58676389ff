package aten

import (
	"context"
	"errors"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

// A formula is the term that tensorop makes of some stand-ins, which may be any values at all.
type formula struct {
	*Library
	standIns []term.Term
	kind     shapes.Type
	value    term.Term
}

func (f *formula) standIn(kind shapes.Type) tensorop.Scalar {
	t := tensorop.TypeOf(kind)
	f.symbols++
	x := f.scratch.Builder.Symbol(t, f.symbols, term.Wild(t))
	f.standIns = append(f.standIns, x)
	return tensorop.Scalar{Term: x, Type: kind}
}

// learn sets the value, and refuses what tensorop does.
func (f *formula) learn(compute func() term.Term) *formula {
	err := term.Catch(func() { f.value = compute() })
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		panic(err)
	} else if err != nil {
		refuse("%v", err)
	}
	return f
}

// of returns the value with an expression in place of each stand-in.
func (f *formula) of(operands ...*indexed.Expr) *indexed.Expr {
	terms, done := f.scratch.Builder, map[term.Term]*indexed.Expr{}
	var translate func(term.Term, term.Type) *indexed.Expr
	translate = func(x term.Term, t term.Type) *indexed.Expr {
		if bits, ok := terms.Constant(x); ok {
			return f.Bits(t, bits)
		} else if i := slices.Index(f.standIns, x); i >= 0 {
			return operands[i]
		}
		return memo.Get(done, x, func() *indexed.Expr {
			v := terms.View(x)
			if v.Op == term.Unknown || v.Op == term.Run {
				refuse("a value that the operands do not determine is not modelled for all sizes")
			}
			args := make([]*indexed.Expr, v.Arity())
			for i := range args {
				args[i] = translate(v.Args[i], v.ArgType(i))
			}
			return f.integers.Fold(f.Apply(v.Operation, args...))
		})
	}
	return translate(f.value, tensorop.TypeOf(f.kind))
}

func (l *Library) convert(x *indexed.Expr, from, to shapes.Type) *indexed.Expr {
	if from == to {
		return x
	}
	terms, f := l.scratch.Builder, &formula{Library: l, kind: to}
	if bits, ok := x.Constant(); ok { // which is rounded
		return f.learn(func() term.Term { return tensorop.Convert(terms, terms.Bits(bits), from, to) }).of()
	}
	return memo.Get(l.conversions, [2]shapes.Type{from, to}, func() *formula {
		return f.learn(func() term.Term { return tensorop.Convert(terms, f.standIn(from).Term, from, to) })
	}).of(x)
}

// converted returns t in another type. It is nil if t is.
func (l *Library) converted(t *Tensor, to shapes.Type) *Tensor {
	if t == nil {
		return nil
	}
	return &Tensor{to, t.Dims, func(index []*poly.Int) *indexed.Expr { return l.convert(t.At(index), t.Type, to) }}
}

// pointwise returns what an operation of tensorop makes of each element of its arguments, in a type and a shape.
func (c *call) pointwise(name string, kind shapes.Type, dims []*poly.Int, args ...Value) *Tensor {
	var operands []element
	f := &formula{Library: c.Library, kind: kind}
	f.learn(func() term.Term {
		return c.scratch.ApplyToSingles(name, kind, lists.Map(args, func(arg Value) tensorop.Value {
			switch arg := arg.(type) {
			case nil, string:
				return arg
			case *Tensor:
				operands = append(operands, arg.broadcast(dims).At)
				return c.scratch.Single(f.standIn(arg.Type), len(arg.Dims) > 0)
			}
			n := c.asNumber(arg)
			if bits, ok := n.Value.Constant(); ok {
				return tensorop.Scalar{Term: c.scratch.Builder.Bits(bits), Type: n.Type}
			}
			operands = append(operands, func([]*poly.Int) *indexed.Expr { return n.Value })
			return f.standIn(n.Type)
		})...)
	})
	return &Tensor{kind, dims, func(index []*poly.Int) *indexed.Expr {
		return f.of(lists.Map(operands, func(at element) *indexed.Expr { return at(index) })...)
	}}
}

// compute is pointwise for values of one arithmetic.
func (m arithmetic) compute(name string, x *indexed.Expr, more ...Value) *indexed.Expr {
	operand := &Tensor{m.kind, nil, func([]*poly.Int) *indexed.Expr { return x }}
	return m.call.pointwise(name, m.kind, nil, append([]Value{operand}, more...)...).At(nil)
}

// RealPower returns x to the power y, in f64.
func (l *Library) RealPower(x, y *indexed.Expr) *indexed.Expr {
	return (&call{Library: l, name: "pow"}).in(shapes.F64).power(x, y)
}
