package coq

import (
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
)

// However the two programs divide the terms of a sum among rounds, threads and single terms, they are gathered into one total.

// A total is the sum of a pattern at the places of some grids, which count from a first place.
type total struct {
	*pattern
	first []index
	grids []grid
}

func (t *total) params() params {
	all := t.pattern.params() &^ cursors
	for _, i := range t.first {
		all |= i.params()
	}
	return all
}

// family is the same for totals that can be added up.
func (t *total) family() string { return t.key + fmt.Sprint(lists.Map(t.first, index.motion)) }

func (t *total) absoluteGrids() []grid { return movedGrids(t.grids, offsetOf(t.first)) }

// totalOver returns one of the family of t, at some places that count from index 0.
func (t *total) totalOver(grids []grid) *total {
	grids = coalesced(grids)
	first, least := slices.Clone(t.first), grids[0].from
	for i := range first {
		first[i].at = least[i]
	}
	return &total{t.pattern, first, movedGrids(grids, make(offset, len(least)).minus(least))}
}

// order is the same for the same places, in whichever grids they are.
func (t *total) order() string {
	return "total" + fingerprint([]string{t.family(), signatureOf(t.absoluteGrids())})
}

func (p *prover) totalAtom(t *total, source *node) *atom {
	p.preludes["loops"] = true
	skeleton := "total" + fingerprint(t.key)
	return p.intern(atom{order: t.order(), skeleton: skeleton, total: t, source: source, params: t.params(), isPivot: true})
}

func placeText(first []index) string { return listText(first, index.String) + "%Z" }

func (p *prover) placesText(grids []grid) string {
	text := balanced("(And %s %s)", lists.Map(grids, grid.String))
	return memo.Get(p.written, any(text), func() string { return p.define("places", 0, text+"%Z") })
}

func (p *prover) totalText(t *total) string { return p.totalAt(t, p.placesText(t.grids)) }

func (p *prover) totalAt(t *total, places string) string {
	_, function := p.functionOf(t.pattern)
	return fmt.Sprintf("(total %s %s %s %s)", p.nText(), function, places, placeText(t.first))
}

// A piece is one term or one total, as it is written.
type piece struct {
	*total
	text      string
	places    string   // or "" for one term
	renamings []string // the lemmas that give the atoms of its text their own texts
}

func (x piece) option() string {
	if x.places == "" {
		return "None"
	}
	return "(Some " + x.places + ")"
}

func (p *prover) pieceOfTotal(t *total) piece {
	return piece{t, p.totalText(t), p.placesText(t.grids), nil}
}

// A summand is what may become a piece: the atom of a total, or else a match.
type summand struct {
	whole *atom
	match
}

func (s summand) total() *total {
	if s.whole != nil {
		return s.whole.total
	}
	return &total{s.pattern, s.first, []grid{{from: make(offset, len(s.first))}}}
}

func (p *prover) pieceOf(s summand) piece {
	if s.whole != nil {
		return p.pieceOfTotal(s.whole.total)
	}
	m := p.moverBy(s.first)
	return piece{s.total(), "(" + s.spell(m.movedText) + ")", "", m.renamings(product{one(), s.monomial}.poly().atoms())}
}

// balanced joins some texts in pairs. Coq takes a long chain in time that grows with its square.
func balanced(format string, texts []string) string {
	if half := len(texts) / 2; half > 0 {
		return fmt.Sprintf(format, balanced(format, texts[:half]), balanced(format, texts[half:]))
	}
	return texts[0]
}

// gathering writes the lemma that some pieces add up to the atom of a total.
func (p *prover) gathering(pieces []piece, whole *atom) (sum, lemma string) {
	const mostSteps = 10
	t, grids := whole.total, slices.Clone(whole.total.grids)
	for _, x := range pieces {
		grids = append(grids, x.grids...)
	}
	steps := stepsOf(grids)
	if len(steps) > mostSteps {
		refuse("the terms of a sum %s lie along more than %d different steps", p.describe(whole.source), mostSteps)
	}
	tree := balanced("(Pair %s %s)", lists.Map(pieces, func(x piece) string {
		return fmt.Sprintf("(Piece %s %s)", offsetOf(x.first).minus(offsetOf(t.first)), x.option())
	}))
	name, function := p.functionOf(t.pattern)
	sum = balanced("(%s + %s)", lists.Map(pieces, func(x piece) string { return x.text }))
	script := fmt.Sprintf("refine (regroup %s %s %s %s%%Z %s %s%%Z _ _ _); [vm_cast_no_check (eq_refl true) | open_pieces; %salike]",
		p.nWithProof(), function, placeText(t.first), tree, p.placesText(t.grids), listText(steps, offset.String), unfolding(name))
	return sum, memo.Get(p.written, any([2]string{sum, "gathered"}), func() string {
		return p.lemma(p.newName("gathered"), whole.params, sum+" = "+p.atomText(whole), script)
	})
}

// renaming returns the lemma that a piece is the atom of its places.
func (p *prover) renaming(x piece, whole *atom) string {
	_, lemma := p.gathering([]piece{x}, whole)
	return lemma
}
