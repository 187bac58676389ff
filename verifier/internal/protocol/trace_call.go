package protocol

import (
	"context"
	"fmt"
	"math/big"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/term"
)

// callExtension walks a call from Python to C++, and claims that it returns what Python went on with.
func (p *player) callExtension(e *tracer.Event) {
	if p.build.MayMissState(p.trace, e) {
		refuse("a top-level line that was skipped may set a variable of the extension")
	}
	p.hostSide = hostSide{pending: map[*array]pendingLaunch{}, isFromPython: true}
	for i, v := range e.Args {
		p.arguments = append(p.arguments, p.hostArgument(p.value(v), fmt.Sprintf("argument %d of %s", i+1, e.Name)))
	}
	callee := p.build.Called(e)
	p.lines = p.image.SourceMap(callee)
	p.state = p.run(p.newFrame(callee, nil), p.state)
	if p.state == nil || p.isRehearsal {
		return
	}
	p.state.guard = p.True
	if len(p.results) != len(e.Results) {
		refuse("what %s returns depends on the way through it", e.Name)
	}
	for i, result := range p.results {
		expected := e.Results[i]
		if result == nil || expected == nil || expected.Tensor == nil {
			refuse("%s returns something other than tensors, which is not modelled for all sizes", e.Name)
		}
		if index := expected.Tensor.Storage; p.storages[index] == nil && p.trace.Storages[index].Result {
			p.storages[index] = result.array
		}
		v := p.view(expected.Tensor)
		isSame := p.Bool(v.array == result.array && v.kind == result.kind).And(sameDims(p.Pool, v.dims, result.dims))
		p.require(p.state, isSame.And(p.isWhole(v)), Unmodelled, "%s may return a tensor of another shape", e.Name)
	}
}

// isWhole returns when a view is all of its array, in row-major order.
func (w *walker) isWhole(v *view) *poly.Cond {
	holds := v.offset.EQ(w.Zero).And(w.count(v.dims).Times(v.kind.Bytes()).EQ(v.array.size))
	for i, stride := range (&tensor{v.array, v.kind, v.dims}).whole().strides {
		holds = holds.And(v.strides[i].EQ(stride))
	}
	return holds
}

func (p *player) hostArgument(given value, text string) argument {
	a := argument{Arg: shapes.Arg{Kind: shapes.NumberArg, Text: text}}
	switch x := given.(type) {
	case nil:
		a.Kind = shapes.NoneArg
	case bool:
		return p.hostArgument(p.Bool(x).Indicator(), text)
	case *poly.Int:
		a.value, a.isFixed = x, x.IsConst()
		a.Number.Real, _ = x.Low.Float64()
	case *realNumber:
		a.real = x
	case item:
		scalar := p.declaredScalar(x)
		if p.isRehearsal {
			scalar = &tensor{x.array, x.kind, nil}
		} else if scalar == nil {
			refuse("%s is computed from data, which is not modelled for all sizes", text)
		}
		a.Kind, a.tensor = shapes.ScalarArg, scalar
	case *view:
		isPlain := p.isWhole(x).And(p.Bool(!x.array.isOnHost && x.kind.Bytes() == x.array.element))
		p.require(p.state, isPlain, Unmodelled, "%s may be a view or on the CPU, which is not modelled for all sizes", text)
		a.Kind, a.tensor, a.value = shapes.TensorArg, &tensor{x.array, x.kind, x.dims}, p.Zero
	default:
		refuse("%s is a list or a string, which is not modelled for all sizes", text)
	}
	return a
}

// admitFromPython claims that pybind11 converts an argument to the number or the tensor that C++ asks for.
func (o operation) admitFromPython(a argument, to term.Type, wantsTensor bool) {
	switch isNumber := a.Kind == shapes.NumberArg || a.Kind == shapes.ScalarArg; {
	case !o.isFromPython:
	case wantsTensor:
		o.require(o.state, o.Bool(a.Kind != shapes.NoneArg), finding.Assert, "%s may be None for a Tensor", a.Text)
	case !isNumber || a.isReal() && !to.IsFloat():
		refuse("%s is not the number that C++ asks for", a.Text)
	}
}

// ResultShapes returns the dimensions of each tensor that C++ returns, for the one call that a subject's trace has. Python
// needs them to go on. They are only a guess, which is right at the sample, and the walk of the whole trace claims them.
func ResultShapes(ctx context.Context, subject Subject) (all [][]tracer.Formula, err error) {
	err = term.Catch(func() {
		s := newScript(ctx, subject, &refinements{written: map[any]bool{}}, nil)
		p := s.newPlayer(subject)
		p.isRehearsal = true
		if !s.attempt(s.state, func() { p.callExtension(&subject.Trace.Events[0]) }) || s.state == nil {
			panic(Limit(firstRefusal(s.nodes)))
		}
		model := poly.Values{}
		for _, v := range subject.Family.Variables {
			model[v] = s.Const(subject.Sample.Sizes()[v.Name] / v.Unit)
		}
		for _, result := range s.results {
			if result == nil {
				panic(Limit("C++ returns something other than tensors"))
			}
			all = append(all, lists.Map(result.dims, func(x *poly.Int) tracer.Formula { return formulaOf(x, model) }))
		}
	})
	return all, err
}

func firstRefusal(nodes []node) string {
	for _, n := range nodes {
		if c, ok := n.(*claim); ok && c.kind == Unmodelled && c.holds == c.holds.And(c.holds.Not()) {
			return c.what
		}
	}
	return "C++ may never return"
}

// formulaOf spells an expression for Python. It takes a choice, or anything else that Python lacks, as it is in a model.
func formulaOf(x *poly.Int, model poly.Values) tracer.Formula {
	constant := func(n *big.Int) tracer.Formula { return tracer.Formula{"constant", n} }
	operators := map[poly.Kind]string{poly.Quotient: "floordiv", poly.Remainder: "mod", poly.Minimum: "min", poly.Maximum: "max"}
	atom := func(a *poly.Atom) tracer.Formula {
		switch {
		case model[a] != nil:
			return tracer.Formula{"floordiv", tracer.Formula{"size", a.Name}, constant(big.NewInt(a.Unit))}
		case operators[a.Kind] != "":
			return tracer.Formula{operators[a.Kind], formulaOf(a.Args[0], model), formulaOf(a.Args[1], model)}
		case a.Kind == poly.Choice:
			return formulaOf(a.Args[1-evaluate(a.Test.Indicator(), model).Low.Int64()], model)
		}
		return constant(evaluate(a.Value, model).Low)
	}
	sum := constant(new(big.Int))
	for _, t := range x.Terms {
		product := constant(t.Coefficient)
		for _, factor := range t.Factors {
			product = tracer.Formula{"mul", product, atom(factor)}
		}
		sum = tracer.Formula{"add", sum, product}
	}
	return sum
}
