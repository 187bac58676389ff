// Package aten defines the results of PyTorch's operations at every size, as expressions of package indexed.
//
// Each definition has the values that package tensorop computes at one size, and takes its arguments. It takes for granted
// that the operation raises no error, and that the caller knows the shape of each result. What is not modelled is indexed.Missing.
package aten

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/tensorop"
)

// A Value is an argument: a *Tensor, a Number, a *poly.Int, a bool, a string, a []Value, or nil for None.
type Value any

// A Number is a scalar that is not a whole number of the sizes.
type Number struct {
	Type   shapes.Type
	Value  *indexed.Expr
	IsData bool // it is an item of a tensor
}

// A Library makes definitions with one Builder.
type Library struct {
	*indexed.Builder
	scratch     *tensorop.Engine
	symbols     int // in the scratch arena
	conversions map[[2]shapes.Type]*formula
	integers    *indexed.Integers
}

func New(ctx context.Context, b *indexed.Builder) *Library {
	return &Library{Builder: b, scratch: tensorop.NewScratch(ctx), conversions: map[[2]shapes.Type]*formula{}, integers: b.NewIntegers()}
}

// An operation takes at most arity arguments. It returns its first results, in any type, and any other is not modelled.
type operation struct {
	arity  int
	define func(*call) []result
}

// A result is a Tensor whose shape the caller has.
type result struct {
	kind shapes.Type
	at   element
}

func one(kind shapes.Type, at element) []result { return []result{{kind, at}} }

var operations = map[string]operation{}

func define(more map[string]operation) bool {
	maps.Copy(operations, more)
	return true
}

// A refusal is the panic that says what is not modelled.
type refusal string

func refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// attempt returns why f refused, or nothing.
func attempt(f func()) (reason refusal) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			reason = r
		default:
			panic(r)
		}
	}()
	f()
	return ""
}

// Define gives each of the outs of an operation its elements. They come with a type and a shape.
// A value that is missing has the position and the side of the gap.
func (l *Library) Define(name string, outs []*Tensor, args []Value, gap indexed.Gap) {
	var results []result
	c := &call{Library: l, name: name, args: args, out: outs[0]}
	refused := attempt(func() { results = c.run() })
	for i, out := range outs {
		out.At = func(index []*poly.Int) (e *indexed.Expr) {
			reason := refused
			if reason == "" && i >= len(results) {
				reason = refusal(fmt.Sprintf("result %d of %s is not modelled for all sizes", i+1, name))
			} else if reason == "" {
				reason = attempt(func() { e = l.Tidy(l.convert(results[i].at(index), results[i].kind, out.Type)) })
			}
			if reason != "" {
				return l.Missing(tensorop.TypeOf(out.Type), indexed.Gap{Reason: string(reason), At: gap.At, Side: gap.Side})
			}
			return e
		}
	}
}

func (c *call) run() []result {
	if !strings.HasSuffix(c.name, "__") {
		c.name = strings.TrimSuffix(c.name, "_") // the caller tells the old contents from the new
	}
	for len(c.args) > 0 && c.args[len(c.args)-1] == nil {
		c.args = c.args[:len(c.args)-1]
	}
	if tensorop.IsElementwise(c.name) {
		return c.elementwise(c.name, c.args...)
	}
	op, ok := operations[c.name]
	if !ok {
		refuse("the values of %s are not modelled for all sizes", c.name)
	} else if len(c.args) > op.arity {
		c.unusual()
	}
	return op.define(c)
}
