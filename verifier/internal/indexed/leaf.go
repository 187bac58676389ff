package indexed

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/series"
	"warpproof/verifier/internal/term"
)

func (p *prover) inputLike(source term.Source) *Tensor {
	return memo.Get(p.inputs, source.Name, func() *Tensor { return Input(source) })
}

// A leaf is an element of an input, which is a variable for the judge.
type leaf struct {
	tensor *Tensor
	index  *poly.Int
}

// leafAt returns one variable for all the indices that are equal here.
func (c *setting) leafAt(t *Tensor, index *poly.Int) term.Term {
	owner, same := c.ownerOf(c.variablesOf(index)), (*poly.Int)(nil)
	if slices.Contains(owner.leaves, leaf{t, index}) {
		same = index
	}
	for around := owner; around != nil && same == nil; around = around.parent {
		for _, l := range around.leaves {
			if same == nil && l.tensor == t && owner.implies(l.index.EQ(index)) {
				same = l.index
			}
		}
	}
	if same == nil {
		same, owner.leaves = index, append(owner.leaves, leaf{t, index})
	}
	return memo.Get(c.variablesAt, leaf{t, same}, func() term.Term {
		c.counts[t]++
		return c.terms.Element(c.terms.Tensor(t.source), affine.Linear{At: c.counts[t]})
	})
}

// unified returns two terms with one variable for all the leaves that are equal here, though they are not further up.
func (c *setting) unified(x, y term.Term) (_, _ term.Term) {
	var distinct []leaf
	same := map[term.Term]term.Term{}
	for around := c; around != nil; around = around.parent {
		for _, l := range around.leaves {
			first, ok := lists.Find(distinct, func(other leaf) bool {
				return other.tensor == l.tensor && c.implies(other.index.EQ(l.index))
			})
			if ok {
				same[c.variablesAt[l]] = c.variablesAt[first]
			} else {
				distinct = append(distinct, l)
			}
		}
	}
	u := series.Substitution{Terms: c.terms, Replace: func(x term.Term) (term.Term, bool) {
		other, ok := same[x]
		return other, ok
	}}
	return u.Of(x), u.Of(y)
}
