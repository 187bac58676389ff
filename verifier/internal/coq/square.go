package coq

import (
	"maps"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
)

// When two variances are merged, the result has the square of the sum of both parts, multiplied out. Its mixed products show that.

// summandsOf returns each way to take an atom as one.
func (p *prover) summandsOf(a *atom) (all []summand) {
	if a.total != nil {
		return []summand{{whole: a}}
	}
	for _, known := range p.patterns {
		for _, f := range p.find(known, monomial{{a, 1}}) {
			all = append(all, summand{match: f.match})
		}
	}
	return all
}

// squaresIn returns the groups whose square a poly has: each two of their members are in a product, always with the same factor.
func (p *prover) squaresIn(n *node, x poly) (chosen []*group) {
	groups, pairs := map[string]*group{}, map[string]int{}
	for _, own := range x.ordered() {
		mixed, rest := own.split(func(a *atom) bool { return own.exponentOf(a) == 1 && len(p.summandsOf(a)) > 0 })
		if len(mixed) != 2 {
			continue
		}
		both := lists.Map(mixed, func(factor power) member {
			return member{product{one(), monomial{factor}}, p.summandsOf(factor.atom)[0]}
		})
		if family := both[0].total().family(); family == both[1].total().family() {
			factor := product{new(big.Rat).Quo(own.coefficient, big.NewRat(2, 1)), rest}
			key := factor.spell(byOrder) + family
			g := memo.Get(groups, key, func() *group { return &group{key: key, factor: factor, exponent: 2} })
			for _, m := range both {
				if !slices.ContainsFunc(g.members, func(other member) bool { return other.product.key() == m.product.key() }) {
					g.members = append(g.members, m)
				}
			}
			pairs[key]++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		g := groups[key]
		if count := len(g.members); pairs[key] == count*(count-1)/2 && g.hasSquaresOfTotals(x) && p.gathers(g, n) {
			chosen = append(chosen, g)
		}
	}
	return chosen
}

// hasSquaresOfTotals reports whether a poly has the square of each total of a group with the group's factor. A whole sum times one
// of its own terms does not.
func (g *group) hasSquaresOfTotals(x poly) bool {
	return !slices.ContainsFunc(g.members, func(m member) bool {
		square := m.product.times(m.product).times(g.factor)
		own, isThere := x[square.key()]
		return m.whole != nil && (!isThere || own.coefficient.Cmp(square.coefficient) != 0)
	})
}
