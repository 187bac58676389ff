package symmetry

import (
	"maps"
	"math"
	"slices"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/series"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/unfold"
	"warpproof/verifier/internal/witness"
)

// An element that depends on a billion others cannot be computed term by term. But if each input has one value
// nearly everywhere, its sums are a few products, and it can be evaluated exactly at the sizes that were asked about.

// A background has the values of the inputs, which take them in turn. An infinity is the end of a declared range,
// or else 1, as in the search for overflow.
type background []float64

const separatingSteps = 1 << 18

var (
	plainBackgrounds = []background{{0}, {1}, {1, 3, 2}, {-2, 0.5, -1}}
	largeBackgrounds = []background{{math.Inf(1)}, {math.Inf(-1)}, {math.Inf(1), math.Inf(-1)}}
)

// separate reports whether the programs differ in the first element of a box, where all the inputs have a
// background but for some places. A constant that overflows its format is infinite, so that counts too.
func (p *prover) separate(b box, backgrounds []background, free []series.Place, strict bool) bool {
	versions, t := p.versionsOf(b.tensor), p.definers[0].Tensors[b.tensor].Buffer.Type
	return slices.ContainsFunc(backgrounds, func(values background) (differs bool) {
		input := func(u *unfold.Unfolder, input *term.Source, index affine.Linear) term.Term {
			if slices.Contains(free, series.Place{Tensor: input.Name, Index: index.At}) {
				u.Region.Pin(index.Shift)
				return u.Terms.Element(u.Tensor(input), affine.Linear{At: index.At})
			}
			for _, place := range free {
				if place.Tensor == input.Name {
					u.Region.Avoid(index, affine.Lattice{Offset: place.Index})
				}
			}
			var a witness.Assignment
			value := values[input.ID%len(values)]
			if math.IsInf(value, 0) && !input.Ranged {
				value = math.Copysign(1, value)
			}
			a.SetNumber(input, 0, value)
			return u.Bits(a.Bits(input, 0))
		}
		region := affine.NewRegion(affine.Box{Origin: b.Origin})
		terms, stop := p.unfold(region, versions, effort{steps: separatingSteps, input: input})
		if stop == nil {
			stop = inProgram(0, func() {
				differs = slices.ContainsFunc(p.goalsOf(terms, t), func(g witness.Goal) bool { return p.terms.Refute(g, strict) != nil })
			})
		}
		return differs && stop == nil
	})
}

// suspects returns the places that the last proof stumbled on, and the two ends of each input.
func (p *prover) suspects() []series.Place {
	places := slices.Clone(p.terms.Suspects())
	for _, name := range slices.Sorted(maps.Keys(p.definers[0].Tensors)) {
		if t := p.definers[0].Tensors[name]; t.Len() > 0 {
			places = append(places, series.Place{Tensor: t.Name}, series.Place{Tensor: t.Name, Index: t.Len() - 1})
		}
	}
	return places
}
