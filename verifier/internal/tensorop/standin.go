package tensorop

import (
	"context"
	"slices"

	"warpproof/internal/ptx"
	"warpproof/shapes"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/term"
)

// Package aten learns the formula of an operation by carrying it out on one stand-in for each operand.

// NewScratch returns an Engine with a memory and an arena of its own, whose terms are to be built again elsewhere.
func NewScratch(ctx context.Context) *Engine {
	device := machine.NewDevice(ctx, machine.NewImage(&ptx.Module{}), machine.Config{Arena: term.NewArena(), Mode: term.Symbolic})
	device.Builder.IsProvisional = true
	return &Engine{Device: device, OneMemory: true, Site: 1}
}

// Single returns a tensor of one element. Whether it has a dimension matters to the type of a result.
func (e *Engine) Single(s Scalar, hasDimension bool) *Tensor {
	return e.fill(e.allocate(s.Type, slices.Repeat([]int64{1}, term.Truth(hasDimension)), nil, false), s)
}

// ApplyToSingles returns the one element that an operation makes of tensors that have one each, converted to a type.
func (e *Engine) ApplyToSingles(name string, to shapes.Type, args ...Value) term.Term {
	var dims []int64
	for _, t := range tensorsIn(args) {
		dims = broadcast(dims, t.Dims)
	}
	out := e.allocate(to, dims, nil, false)
	e.ApplyInto(name, []*Tensor{out}, args...)
	return e.Item(out).Term
}

// IsElementwise reports whether each element of an operation's result is a formula of that of its operands, once they are broadcast.
func IsElementwise(name string) bool { return name == "where" || elementwise[name].run != nil }
