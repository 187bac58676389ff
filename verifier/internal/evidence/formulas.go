// Package evidence adds to a verdict what a person needs to follow it. None of it is part of a proof. Each
// part is bounded by a count of work and not by the clock, so a report is the same on every machine.
package evidence

import (
	"context"
	"slices"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/algebra"
	"warpproof/verifier/internal/compare"
	"warpproof/verifier/internal/formula"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/symmetry"
	"warpproof/verifier/internal/term"
)

// ExplainDifference adds to a witness how its two values differ, which lines made them, and where else they do.
func ExplainDifference(ctx context.Context, sides pass.Pair, w *report.Witness, r *compare.Refutation) {
	if r.Excess != nil {
		w.Mismatch = mismatch(sides, w, r.Excess)
	}
	// The witness stands without these.
	_ = term.Catch(func() { w.Causes = causes(ctx, sides, w, r.Assignment) })
	_ = term.Catch(func() { w.Spread = spread(ctx, sides, w) })
}

// formulaBudget keeps a formula to a small share of a question's time.
const formulaBudget = 400_000

func dimsOf(sides pass.Pair) map[string][]int64 {
	dims := map[string][]int64{}
	for _, t := range sides[0].Inputs.Tensors {
		dims[t.Name] = t.Dims
	}
	for _, source := range sides.Arena().Sources() {
		if _, isDeclared := dims[source.Name]; !isDeclared { // it is a cut
			dims[source.Name] = []int64{source.Len}
		}
	}
	return dims
}

// subject returns an element, as one side leaves it.
func subject(sides pass.Pair, side int, name string, at []int64) formula.Subject {
	run := sides[side].Run
	t := run.Tensors[name]
	return formula.Subject{Name: name, Dims: t.Dims, At: at, Type: t.Buffer.Type, Value: func(index []int64) (term.Term, bool) {
		i := indices.Ravel(index, t.Dims)
		value, blank := run.Result(t, i)
		return value, blank != term.True && (!sides.IsPartial() && !run.IsDelegated || t.Buffer.IsWritten(i))
	}}
}

// typicalElement returns a compared element of a tensor, away from its edges if possible.
func typicalElement(sides pass.Pair, name string) (at []int64, ok bool) {
	left, right := sides[0].Run.Tensors[name], sides[1].Run.Tensors[name]
	isCompared := func(i int64) bool { return left.Buffer.IsWritten(i) && right.Buffer.IsWritten(i) }
	at = make([]int64, len(left.Dims))
	if run := sides[0].Run; run.IsDelegated && run.Sample == nil { // it is a survey
		return lists.Map(left.Dims, func(size int64) int64 { return min(size/2, 5) }), symmetry.Writes(sides[0], name)
	}
	if !left.Buffer.IsTouched() || !right.Buffer.IsTouched() {
		return nil, false
	}
	for _, nearest := range []int64{1 << 40, 5} {
		for axis, size := range left.Dims {
			at[axis] = min(size/2, nearest)
		}
		if isCompared(indices.Ravel(at, left.Dims)) {
			return at, true
		}
	}
	// The first element of a sample may be a special case, as under a causal mask, so the middle one is taken.
	var candidates []int64
	for i := range left.Buffer.Written() {
		if isCompared(i) {
			candidates = append(candidates, i)
			if !sides[0].Run.IsDelegated {
				break
			}
		}
	}
	if candidates == nil {
		return nil, false
	}
	return indices.Unravel(candidates[len(candidates)/2], left.Dims), true
}

// Formulas returns the shorter side's formula for each tensor that was proved equal.
func Formulas(sides pass.Pair) (formulas []formula.Formula) {
	const maxFormulas = 4
	w := formula.NewWriter(sides.Arena(), dimsOf(sides))
	for _, name := range sides.Compared() {
		at, ok := typicalElement(sides, name)
		if !ok || len(formulas) == maxFormulas {
			continue
		}
		best := w.Write(subject(sides, 0, name, at), true, formulaBudget)
		if best == nil || !best.IsShort() {
			other := w.Write(subject(sides, 1, name, at), true, formulaBudget/4)
			if best == nil || other != nil && other.IsShorterThan(best) {
				best = other
			}
		}
		if best != nil {
			formulas = append(formulas, *best)
		}
	}
	return formulas
}

// mismatch says how the two sides of a refuted element differ, or returns nil.
func mismatch(sides pass.Pair, at *report.Witness, excess *compare.Excess) *report.Mismatch {
	w, m := formula.NewWriter(sides.Arena(), dimsOf(sides)), &report.Mismatch{}
	all := slices.Concat(excess.Products[:]...)
	if len(all) > 0 && !slices.ContainsFunc(all, func(p algebra.Product) bool { return !p.Whole }) {
		for side, list := range excess.Products {
			for _, product := range list {
				m.Only[side] = append(m.Only[side], w.Product(product.Coefficient, product.Inputs))
			}
		}
		m.Count = excess.Count
		if len(all) == m.Count[0]+m.Count[1] {
			return m
		}
	}
	for side := range sides {
		if f := w.Write(subject(sides, side, at.Tensor, at.Index), false, formulaBudget); f != nil {
			m.Formulas = append(m.Formulas, *f)
		}
	}
	if len(m.Formulas) < len(sides) {
		m.Formulas = nil
		if m.Count == [2]int{} {
			return nil
		}
	}
	return m
}
