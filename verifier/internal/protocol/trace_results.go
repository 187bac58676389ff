package protocol

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/runner"
)

// giveResults hands what a call returned to the tensors that take it. If it is the last event, it need not be copied.
func (p *player) giveResults(e *tracer.Event, isLast bool) {
	if len(e.Names) > 0 && len(e.Names) != len(e.Args) {
		refuse("it returns %d values, not %d", len(e.Args), len(e.Names))
	}
	for i, name := range e.Names {
		to := p.named[name]
		result := p.resultOf(p.value(e.Args[i]), to.kind)
		p.requireWithin(p.state, result)
		p.require(p.state, p.fitsIn(result, to), Unmodelled, "the result may not fit %s", name)
		if isLast {
			p.returned[name] = result
			continue
		}
		into := (&tensor{to.array, to.kind, result.dims}).whole()
		if len(e.Names) > 1 && result.array.input != nil && slices.Contains(e.Names, result.array.input.Name) && result.array != to.array {
			refuse("a result is a view of a tensor that takes another, which is not modelled for all sizes")
		}
		store := &library{name: "copy_", args: []value{into, result}, outs: []*view{into}}
		p.admitLibrary(p.state, store)
		p.callLibrary(p.state, store.name, store.outs, store.args...)
	}
}

// resultOf puts a number in a tensor of its own.
func (p *player) resultOf(returned value, kind shapes.Type) *view {
	switch x := returned.(type) {
	case *view:
		return x
	case item:
		return x.view
	}
	a := p.newArray(array{name: "the result", space: ir.Global, size: p.Const(kind.Bytes()), element: kind.Bytes(), align: tensorAlignment})
	if _, isReal := returned.(*realNumber); isReal != kind.IsFloat() {
		refuse("the result may not fit its tensor")
	}
	result := (&tensor{a, kind, nil}).whole()
	p.fill(p.state, result, returned)
	return result
}

// fitsIn returns when a tensor can take a result. A flat one stands for any shape of its size.
func (w *walker) fitsIn(result *view, to *tensor) *poly.Cond {
	isFlat := func(dims []*poly.Int) bool {
		return len(slices.DeleteFunc(slices.Clone(dims), func(x *poly.Int) bool { return x == w.One })) <= 1
	}
	hasShape := w.Bool(isFlat(result.dims) || isFlat(to.dims)).Or(w.sameShape(result.dims, to.dims))
	return hasShape.And(w.count(result.dims).EQ(w.count(to.dims))).And(w.Bool(runner.CanHold(to.kind, result.kind)))
}

// A match is where two programs leave one tensor of a question. They agree on it if fits holds, and then the views, which
// have one shape, hold the same values.
type match struct {
	name        string
	left, right *view // both nil if it is not known where one of them is
	// fits is where the two have one shape, and one type and device if both are returned.
	fits *poly.Cond
}

// matchesOf takes the names that arrange compares: the outputs, returned or declared, and the inputs, which either program
// may change. It leaves out an input that neither does.
func matchesOf(first, second *protocol, names []string) (matches []match) {
	pool, written := first.family.Pool, map[*array]bool{}
	for _, p := range []*protocol{first, second} {
		p.visit(func(n node, _ scope) {
			for _, a := range writtenBy(n) {
				written[a] = true
			}
		})
	}
	for _, name := range names {
		m := match{name, first.final(name), second.final(name), pool.True}
		if m.left == nil || m.right == nil {
			matches = append(matches, match{name: name, fits: pool.True})
			continue
		}
		isReturned := [2]bool{first.returns(name), second.returns(name)}
		switch {
		case isReturned[0] && isReturned[1]:
			isAlike := m.left.kind == m.right.kind && m.left.array.isOnHost == m.right.array.isOnHost
			m.fits = sameDims(pool, m.left.dims, m.right.dims).And(pool.Bool(isAlike))
		case isReturned[0]: // the walk claims that a result fits the tensor that takes it
			m.right = (&tensor{m.right.array, m.right.kind, m.left.dims}).whole()
		case isReturned[1]:
			m.left = (&tensor{m.left.array, m.left.kind, m.right.dims}).whole()
		case !m.left.array.input.Output && !written[m.left.array] && !written[m.right.array]:
			continue
		}
		matches = append(matches, m)
	}
	return matches
}

// returns reports whether a tensor of the question took the result of a call, and is not the one that was declared.
func (p *protocol) returns(name string) bool {
	declared := p.tensors[name].input
	return p.results[name] != nil || declared == nil || declared.Name != name
}
