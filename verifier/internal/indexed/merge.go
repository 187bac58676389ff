package indexed

import (
	"slices"

	"warpproof/verifier/internal/term"
)

// Lanes merge the sums of an online softmax in a tree, and at each level weigh them by exp(m - m') for a greater
// maximum m'. Along a path those weights make one, from a lane's own maximum to the last, and then all lanes are alike.

// A weighing is a value times exp(scale·(from - to)), or exp2 of that.
type weighing struct {
	value, from, to *Expr
	power           term.Operation
	scale           *Expr // or nil
}

const ofMerge = 1 // marks what merged has provided

func weighingOf(e *Expr) (w weighing, ok bool) {
	for i := 0; i < len(e.args) && e.is(term.Mul); i++ {
		weight := e.args[i]
		if weight.kind == provided && weight.number == ofMerge { // the next level provides as much
			weight = weight.args[0].args[0]
		}
		if !weight.is(term.Call) || term.Function(weight.op.Aux) > term.Exp10 {
			continue
		}
		w = weighing{value: e.args[1-i], power: weight.op}
		gap := weight.args[0]
		if gap.is(term.Mul) && gap.args[1].kind == constant {
			gap, w.scale = gap.args[0], gap.args[1]
		}
		isOfAnotherType := func(x *Expr) bool { return x.Type() != e.Type() }
		if gap.is(term.Sub) && !slices.ContainsFunc([]*Expr{weight, weight.args[0], gap}, isOfAnotherType) {
			w.from, w.to = gap.args[0], gap.args[1]
			return w, true
		}
	}
	return w, false
}

// merged returns the parts of a sum that one part is, if it weighs sums that were weighed before.
func (b *Builder) merged(part *Expr, op term.Operation) []*Expr {
	outer, ok := weighingOf(part)
	if !ok || part.Type() != op.Type || outer.value.kind != apply || !b.isWithin(outer.from, outer.to) {
		return []*Expr{part}
	}
	var parts []*Expr
	for _, inner := range b.partsOf(outer.value, op) {
		w, ok := weighingOf(inner)
		if !ok || w.to != outer.from || w.power != outer.power || w.scale != outer.scale ||
			!b.isFinal(w.from) || !b.isWithin(w.from, w.to) {
			return []*Expr{part}
		}
		t := op.Type
		gap := b.Apply(term.Sub.Of(t), w.from, outer.to)
		if w.scale != nil {
			gap = b.Apply(term.Mul.Of(t), gap, w.scale)
		}
		// The maxima between two finite ones are finite too.
		weight := b.providedThat(outer.to, outer.to, t, b.Apply(w.power, gap))
		weight = b.intern(Expr{kind: provided, op: weight.op, number: ofMerge, args: []*Expr{weight, w.from, w.from}})
		parts = append(parts, b.Apply(term.Mul.Of(t), w.value, weight))
	}
	return parts
}

// isFinal reports whether e is a lane's own maximum, and not one that may still be -inf as a loop starts.
func (b *Builder) isFinal(e *Expr) bool { return b.chainOf(e).Op == term.Max && !e.isCurrent() }

// isWithin reports whether a maximum is taken of all that another is.
func (b *Builder) isWithin(lesser, greater *Expr) bool {
	op := b.chainOf(greater)
	if op.Op != term.Max {
		return false
	}
	all := b.partsOf(greater, op)
	return !slices.ContainsFunc(b.partsOf(lesser, op), func(part *Expr) bool { return !slices.Contains(all, part) })
}
