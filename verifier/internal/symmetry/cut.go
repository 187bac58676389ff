package symmetry

import (
	"fmt"
	"slices"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/unfold"
)

// A cut is a tensor that both programs compute on the way, and that is proved equal in them. It is
// then taken as an input, so that a row of a product, say, is as cheap for the next layer as any other row.

// isHeavy reports whether one element of a step's result may come from many.
func (st *step) isHeavy() bool {
	const plainCell = 8
	return st.launch != nil || st.cells != nil && st.cells.Work > plainCell
}

// stages returns the layers of floats that write all of their buffers, between a program's first heavy step and its last.
// Another would save nothing.
func (s *survey) stages() (all []*layer) {
	first := slices.IndexFunc(s.steps, (*step).isHeavy)
	for i := first; i >= 0 && slices.ContainsFunc(s.steps[i+1:], (*step).isHeavy); i++ {
		for _, l := range s.steps[i].layers {
			if l.isTotal && l.buffer.Type.IsFloat() {
				all = append(all, l)
			}
		}
	}
	return all
}

// findCuts pairs the stages of the two programs in their order.
func (p *prover) findCuts() {
	const maxTries = 64
	p.cuts = map[*layer]*term.Source{}
	lefts, tries := p.definers[0].survey.stages(), 0
	for _, right := range p.definers[1].survey.stages() {
		for i, left := range lefts {
			if left.buffer.Type != right.buffer.Type || left.buffer.Size != right.buffer.Size || tries == maxTries {
				continue
			}
			tries++
			versions := [2]*unfold.Version{p.definers[0].versions[left], p.definers[1].versions[right]}
			if source := p.inputFor(versions, lengthOf(left.buffer)); source != nil {
				source.Name = fmt.Sprintf("t%d", len(p.cuts)/2+1)
				for p.definers[0].Tensors[source.Name] != nil {
					source.Name += "_"
				}
				p.cuts[left], p.cuts[right] = source, source
				versions[0].Cut = withoutRange(*source)
				versions[1].Cut = versions[0].Cut
				lefts = slices.Delete(slices.Clone(lefts), i, i+1)
				break
			}
		}
	}
}

// withoutRange is for proofs. The range of a cut bounds rounded values, and after an underflow the real ones are far from those.
func withoutRange(cut term.Source) *term.Source {
	free := term.Source{Name: cut.Name, Type: cut.Type, Len: cut.Len, Reach: cut.Reach}.Unbounded()
	if cut.Low == 0 {
		free.Low = 0
	}
	return &free
}

// inputFor returns one that can have every value of two versions, if it proves them equal, and plainly finite numbers
// that are never -0, as those of an input are.
func (p *prover) inputFor(versions [2]*unfold.Version, length int64) *term.Source {
	const irregular = term.Irregular | term.MayBeMinusZero | term.Poisoned
	const data = term.Variable | term.MayBeFraction // the rounding of a constant or of a whole number is not forgiven
	const mostBoxes, mostSteps = 4096, 1 << 17
	if versions[0] == nil || versions[1] == nil {
		return nil
	}
	t, boxes := versions[0].Type, 0
	var bounds term.Interval
	var flags term.Flags
	for b := range p.boxes(versions, affine.NewBox(length), effort{isHurried: true, usesCuts: true, steps: mostSteps}) {
		boxes++
		if !b.isProved || boxes > mostBoxes {
			return nil
		}
		for _, x := range b.values {
			x = p.terms.AsFloat(t, x)
			if own := p.terms.FlagsAs(x, t); own&irregular != 0 || own&data != data {
				return nil
			}
			bounds, flags = bounds.Union(p.terms.Ordinary(x, t)), flags|p.terms.Flags(x)
		}
	}
	if bounds.NaN || bounds.HasInfinity() || t == term.F16 {
		return nil
	}
	source := term.Source{Type: t, Len: length, Reach: max(bounds.High, -bounds.Low)}.Unbounded()
	if !bounds.Undeclared { // so that a search for overflow tries its ends
		end := max(2*source.Reach, 1)
		source.Low, source.High, source.Ranged = max(source.Low, -end), min(source.High, end), true
	}
	if flags&term.MayBeNegative == 0 {
		source.Low = 0
	}
	return &source
}
