package coq

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
)

// A group is the products of a poly that have one factor beside one pattern.
type group struct {
	key      string
	factor   product
	members  []member
	whole    *atom
	exponent int // of the sum of the members, which is 2 for a square
}

type member struct {
	product product // of the poly, or in a square, the summand itself
	summand
}

// learnFromSum takes a product of elements, and of functions of them, as a pattern if a sum has many like it, though no loop does.
func (p *prover) learnFromSum(x poly) {
	const fewestAlike = 8
	if len(x) < fewestAlike {
		return
	}
	counts, uses := map[string]int{}, map[*atom]int{}
	for _, own := range x {
		for _, factor := range own.monomial {
			uses[factor.atom]++
		}
	}
	for _, own := range x.ordered() {
		elements, rest := own.split(func(a *atom) bool { return !a.isPivot && len(a.leaves()) > 0 })
		isMixed := len(elements) > 1 && !slices.ContainsFunc(elements, func(factor power) bool { return uses[factor.atom] == 1 })
		if isMixed || slices.ContainsFunc(elements, func(factor power) bool { return factor.exponent < 0 }) {
			continue // a product of two sums has mixed terms, and is no sum of one pattern
		}
		if found, ok := p.patternOf(elements); ok {
			key := product{own.coefficient, rest}.spell(byOrder) + found.key
			counts[key]++
			if counts[key] == fewestAlike {
				p.learn(found.pattern)
			}
		}
	}
}

// candidatesIn returns each group that the products of a poly could form, the largest first.
func (p *prover) candidatesIn(x poly) []*group {
	groups := map[string]*group{}
	for _, own := range x.ordered() {
		offer := func(s summand, rest monomial) {
			factor := product{own.coefficient, rest}
			key := factor.spell(byOrder) + s.total().family()
			g := memo.Get(groups, key, func() *group { return &group{key: key, factor: factor, exponent: 1} })
			g.members = append(g.members, member{own, s})
		}
		for _, factor := range own.monomial {
			if factor.total != nil && factor.exponent > 0 {
				offer(summand{whole: factor.atom}, own.times(product{one(), monomial{{factor.atom, -1}}}).monomial)
			}
		}
		for _, known := range p.patterns {
			for _, f := range p.find(known, own.monomial) {
				offer(summand{match: f.match}, f.rest)
			}
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(len(b.members)-len(a.members), len(a.factor.monomial)-len(b.factor.monomial), cmp.Compare(a.key, b.key))
	})
}

func (g *group) sum() *total {
	var grids []grid
	for _, m := range g.members {
		grids = append(grids, m.total().absoluteGrids()...)
	}
	return g.members[0].total().totalOver(grids)
}

// gathers gives a group its total, if it is large enough.
func (p *prover) gathers(g *group, n *node) bool {
	const fewestSingles = 4
	hasTotal := slices.ContainsFunc(g.members, func(m member) bool { return m.whole != nil })
	if len(g.members) >= fewestSingles || len(g.members) > 1 && hasTotal {
		g.whole = p.totalAtom(g.sum(), n)
	}
	return g.whole != nil
}

// spreadOut returns what a group stands for in its poly.
func (g *group) spreadOut() poly {
	sum := poly{}
	for _, m := range g.members {
		sum.add(m.product)
	}
	if g.exponent == 2 {
		return sum.times(sum).times(g.factor.poly())
	}
	return sum
}

// groupsIn returns some, and what is left of a poly without them.
func (p *prover) groupsIn(n *node, x poly) (chosen []*group, rest poly) {
	if p.isShared {
		p.learnFromSum(x)
	}
	chosen, rest = p.squaresIn(n, x), maps.Clone(x)
	for _, g := range chosen {
		rest = rest.minus(g.spreadOut())
	}
	for _, g := range p.candidatesIn(rest) {
		g.members = lists.Filter(g.members, func(m member) bool { return rest[m.product.key()].coefficient != nil })
		if p.gathers(g, n) {
			chosen, rest = append(chosen, g), rest.minus(g.spreadOut())
		}
	}
	return chosen, rest
}

// regrouped returns a form with each group as one total.
func (p *prover) regrouped(n *node, raw *form) *form {
	groups, rest := p.groupsIn(n, raw.poly)
	if len(groups) == 0 {
		return raw
	}
	result := rest
	for _, g := range groups {
		result = result.plus(g.factor.poly().times(g.whole.to(g.exponent)))
	}
	return &form{poly: result, script: func() string {
		grouped, congruence := p.polyText(rest), "eq_refl"
		var renamings []string
		for _, g := range groups {
			pieces := lists.Map(g.members, func(m member) piece { return p.pieceOf(m.summand) })
			for _, x := range pieces {
				lists.AddOnce(&renamings, x.renamings...)
			}
			sum, gathered := p.gathering(pieces, g.whole)
			if g.exponent == 2 {
				sum, gathered = sum+" ^ 2", fmt.Sprintf("(f_equal (fun sum => sum ^ 2) %s)", gathered)
			}
			factor := p.polyText(g.factor.poly())
			grouped = fmt.Sprintf("(%s * %s + %s)", factor, sum, grouped)
			congruence = fmt.Sprintf("(f_equal2 Rplus (f_equal (Rmult %s) %s) %s)", factor, gathered, congruence)
		}
		first := p.openingRaw(n, raw)
		first.lemmas = append(first.lemmas, renamings...)
		return strings.Join([]string{
			"transitivity " + grouped, fmt.Sprintf("[%s | refine (eq_trans %s _)", first.then(p.algebra()), congruence), p.algebra() + "]",
		}, "; ")
	}}
}
