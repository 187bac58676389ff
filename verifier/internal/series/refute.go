package series

import (
	"slices"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A Place is an element of an input.
type Place struct {
	Tensor string
	Index  int64
}

// Suspects returns a few elements that kept the last goal with Totals from being proved, such as those that a sum drops.
func (s *Terms) Suspects() []Place { return s.suspects }

func (s *Terms) noteSuspects() {
	const most = 6
	s.suspects = nil
	if s.doubter == nil {
		return
	}
	s.Walk(func(x term.Term, v *term.View) bool {
		tensor, index, ok := s.IndexOf(x)
		if ok && tensor.isInput && len(s.suspects) < most && s.doubter.Bits(&s.Sources()[v.Aux], int64(x.Offset())) != 0 {
			s.suspects = append(s.suspects, Place{tensor.Name(), index.At})
		}
		return true
	}, s.doubt.Left, s.doubt.Right)
}

// Refute returns values on which two terms surely differ over the real numbers, or nil. It needs Totals that can be written out.
func (s *Terms) Refute(g witness.Goal, strict bool) *witness.Candidate {
	if g.Left == g.Right || g.Left.IsUntracked() || g.Right.IsUntracked() {
		return nil
	}
	r := s.newResolution(byTerms, 0, true)
	g = r.resolve(g)
	if r.hasNamed {
		return nil
	}
	search := witness.NewSearch(s.ctx, s.Arena, g, strict)
	found := search.Quick(nil)
	if len(found) == 0 {
		found = search.Awkward()
	}
	return append(slices.Clip(found), nil)[0]
}

// differsWhenUniform is a quick test that spares most hopeless proofs. If all the elements of each tensor are equal, so
// are the terms of a Total, and that is a product.
func (s *Terms) differsWhenUniform(g witness.Goal) (differs bool) {
	_ = term.Catch(func() { // what cannot be evaluated is left to the proof
		g.Left, g.Right = s.uniform(g.Left), s.uniform(g.Right)
		differs = len(witness.NewSearch(s.ctx, s.Arena, g, false).Quick(nil)) > 0
	})
	return differs
}

const noUniformValue term.Limit = "a product of many terms is no multiple of one"

func (s *Terms) uniform(x term.Term) term.Term {
	if s.Flags(x)&term.Variable == 0 {
		return x
	}
	return memo.Nested(s.uniforms, x.Shape(), &s.depth, func() term.Term {
		v := s.View(x)
		total, isTotal := s.TotalOf(x)
		tensor, _, isElement := s.IndexOf(x)
		switch {
		case isElement:
			return s.Element(tensor, affine.Linear{})
		case isTotal && total.Op == term.Add:
			return s.Binary(term.Mul, v.Type, s.uniform(total.Body), s.Whole(v.Type, total.Count.At))
		case isTotal && (total.Op == term.Mul || total.Op == term.Xor):
			panic(noUniformValue)
		case isTotal:
			return s.uniform(total.Body)
		case v.Op == term.Run:
			each := s.Binary(term.Mul, v.Type, s.uniform(v.Args[0]), s.uniform(v.Args[1]))
			return s.MulAdd(v.Type, each, s.Whole(v.Type, int64(v.Count)), s.uniform(v.Args[2]))
		case v.Arity() == 0:
			return x
		}
		return s.Again(&v, s.uniform, nil)
	})
}
