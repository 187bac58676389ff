package coq

import (
	"fmt"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/term"
)

// A loop gets two lemmas. Its step adds some parts to its value, perhaps under a weight. By induction, it then leaves their totals.

// A part is what a round adds: a factor that is the same in every round, times a summand that moves, if there is one.
type part struct {
	factor product
	summand
	step offset
	all  *total // over this loop too, or nil if nothing moves
	atom *atom
}

func (p *prover) loopForm(n *node) *form {
	start, step := n.args[0], n.args[1]
	own, isRescaled := state.at(n.level), len(n.args) > 2
	if isRescaled {
		own = rescaled.at(n.level)
	}
	if p.extremeOf(step) != term.Const {
		return p.longExtremeForm(n)
	}
	sofar := p.formOf(p.variable(own)).lone()
	scale, added := poly{}, poly{}
	for _, x := range p.formOf(step).poly {
		if x.exponentOf(sofar) == 1 {
			scale.add(x.times(product{one(), monomial{{sofar, -1}}}))
		} else {
			added.add(x)
		}
	}
	w := p.weightOf(n, scale)
	if w != nil {
		added = added.times(p.formOf(w.after).ordered()[0].inverse().poly())
	}
	if w == nil && (isRescaled || len(scale.minus(constant(one()))) > 0) || added.params()&(state|rescaled).at(n.level) != 0 {
		return p.opaque(n)
	}

	p.preludes["loops"] = true
	parts := lists.Map(added.ordered(), func(x product) part { return p.partOf(x, n) })
	result := p.formOf(start).poly
	if w != nil {
		result = result.times(p.formOf(w.first).ordered()[0].inverse().poly())
	}
	for _, x := range parts {
		times := p.amountPoly(n.rounds)
		if x.all != nil {
			times = x.atom.to(1)
		}
		result = result.plus(x.factor.poly().times(times))
	}
	if w != nil {
		result = result.times(p.formOf(w.last).poly)
	}
	return &form{poly: result, script: func() string { return p.induction(n, parts, w) }}
}

// A weight is exp(rate·m), for the value m beside a rescaled sum: before and after a round, and before and after them all.
type weight struct{ rate, before, after, first, last *node }

// weightOf returns one such that a round scales its sum by after/before, or nil.
func (p *prover) weightOf(n *node, scale poly) *weight {
	if len(n.args) == 2 || len(scale) != 1 {
		return nil
	}
	beside := p.variable(state.at(n.level))
	value, rate := p.formOf(beside).lone(), poly{}
	for _, factor := range scale.ordered()[0].monomial {
		if factor.isExponential && !factor.operands[0].lacks(value) {
			rate = rate.minus(factor.operands[0].times(value.to(-1)).scaled(big.NewRat(int64(factor.exponent), 1)))
		}
	}
	if rate.params()&loopParams.at(n.level) != 0 {
		return nil
	}
	w := &weight{rate: p.auxiliary(node{kind: polynomial, poly: rate})}
	at := func(m *node) *node { return p.compute(n, term.Call, p.compute(n, term.Mul, w.rate, m)) }
	w.before, w.after, w.first, w.last = at(beside), at(n.args[3]), at(n.args[2]), at(n.args[4])
	if len(scale.times(p.formOf(w.before).poly).minus(p.formOf(w.after).poly)) > 0 {
		return nil
	}
	return w
}

// summandOf returns a monomial as one, and learns its pattern if that is new.
func (p *prover) summandOf(m monomial) (s summand, ok bool) {
	if len(m) == 1 && m[0].total != nil && m[0].exponent == 1 {
		return summand{whole: m[0].atom}, true
	}
	for _, known := range p.patterns {
		if f, ok := lists.Find(p.find(known, m), func(f finding) bool { return len(f.rest) == 0 }); ok {
			return summand{match: f.match}, true
		}
	}
	found, ok := p.patternOf(m)
	if ok {
		p.learn(found.pattern)
	}
	return summand{match: found}, ok
}

func (p *prover) partOf(x product, n *node) part {
	r := round.at(n.level)
	moving, steady := x.split(func(a *atom) bool { return a.params&r != 0 })
	own := part{factor: product{x.coefficient, steady}}
	if len(moving) == 0 {
		return own
	}
	var ok bool
	if own.summand, ok = p.summandOf(moving); ok {
		own.step = lists.Map(own.total().first, func(i index) amount { return i.gains[n.level] })
	}
	if !ok || own.total().pattern.params()&r != 0 || !own.step.moves() {
		refuse("what a round of the loop %s adds is not one formula at places that move by a fixed step", p.describe(n))
	}
	t := own.total()
	own.all = &total{pattern: t.pattern, first: slices.Clone(t.first)}
	for i := range t.first {
		own.all.first[i].gains[n.level] = amount{}
	}
	each := side{own.step, n.rounds}
	own.all.grids = lists.Map(t.grids, func(g grid) grid { return grid{g.from, append(slices.Clip(g.sides), each)} })
	joined := lists.Map(t.absoluteGrids(), func(g grid) grid { return g.along(each) })
	own.atom = p.totalAtom(own.all.totalOver(joined), n)
	return own
}

func sumText(terms []string) string {
	sum := "0"
	for _, term := range slices.Backward(terms) {
		sum = fmt.Sprintf("(%s + %s)", term, sum)
	}
	return sum
}

// An account is some parts as the proof writes them.
type account struct {
	parts, inRound, inAll []string
	functions             []string
	ofRound, ofAll        []string // the lemmas that give each atom its own text
}

func (p *prover) accountOf(n *node, parts []part) (a account) {
	for _, x := range parts {
		factor := p.polyText(x.factor.poly())
		if x.all == nil {
			a.parts, a.inRound = append(a.parts, "Steady "+factor), append(a.inRound, factor)
			a.inAll = append(a.inAll, fmt.Sprintf("%s * IZR %s", factor, n.rounds))
			lists.AddOnce(&a.ofAll, p.amountLemmas(n.rounds)...)
			continue
		}
		own := p.pieceOf(x.summand)
		name, function := p.functionOf(own.pattern)
		lists.AddOnce(&a.functions, name)
		lists.AddOnce(&a.ofRound, own.renamings...)
		a.parts = append(a.parts, fmt.Sprintf("Part %s %s %s %s %s%%Z", factor, function, own.option(), placeText(x.all.first), x.step))
		places := fmt.Sprintf("(%s Here)%%Z", side{x.step, n.rounds})
		if own.places != "" {
			places = fmt.Sprintf("(%s %s)%%Z", side{x.step, n.rounds}, own.places)
		}
		all := piece{total: x.all, text: p.totalAt(x.all, places), places: places}
		a.inRound, a.inAll = append(a.inRound, factor+" * "+own.text), append(a.inAll, factor+" * "+all.text)
		lists.AddOnce(&a.ofAll, "?"+p.renaming(all, x.atom))
	}
	return a
}

// induction writes the lemmas of a loop, and returns the script that gives its form.
func (p *prover) induction(n *node, parts []part, w *weight) string {
	start, step, a := n.args[0], n.args[1], p.accountOf(n, parts)
	values := state.at(n.level)
	inRound, inAll := values.name()+" + "+sumText(a.inRound), p.text(start)+" + "+sumText(a.inAll)
	list := fmt.Sprintf("%s %s%%Z eq_refl", listText(a.parts, func(s string) string { return s }), n.rounds.coefficients())
	law, premises := fmt.Sprintf("added_parts %s _ _ _ %s _ _", p.nWithProof(), list), "open_pieces; alike"
	ofRound, ofAll := p.opening().open(step), p.opening().open(start)
	if w != nil {
		values |= rescaled.at(n.level)
		inRound = fmt.Sprintf("%s * (%s * / %s + %s)", p.text(w.after), rescaled.at(n.level).name(), p.text(w.before), sumText(a.inRound))
		inAll = fmt.Sprintf("%s * (%s * / %s + %s)", p.text(w.last), start, p.text(w.first), sumText(a.inAll))
		law = fmt.Sprintf("rescaled_parts %s _ _ _ _ _ %s %s %s _ _ _", p.nWithProof(), p.text(w.rate), n.args[4], list)
		premises += " | " + unfolding(n.args[4].definition().name) + "alike"
		for _, own := range []*node{w.before, w.after, w.first, w.last} {
			a.functions = append(a.functions, own.name, own.args[0].name)
		}
		ofRound.rewrite(w.after, w.before)
		ofAll.rewrite(w.last, w.first)
	}
	ofRound.lemmas, ofAll.lemmas = append(ofRound.lemmas, a.ofRound...), append(ofAll.lemmas, a.ofAll...)
	p.text(n)
	script, own := ofRound.then(p.algebra()), round.at(n.level)|values
	fmt.Fprintln(&p.proof, comment("One round of the loop "+p.describe(n)+", and then all of them, by induction."))
	oneRound := p.lemma(p.nameFor(n, "step"), n.params|own, step.String()+" = "+inRound, script)
	same := "open_pieces; " + unfolding(a.functions...) + "alike"
	script = fmt.Sprintf("%srefine (eq_trans (%s) _); [%s | intros %s; refine (eq_trans %s _); %s | %s]", unfolding(n.name), law, premises,
		own.names(), oneRound, same, same)
	return fmt.Sprintf("rewrite %s; %s", p.lemma(p.nameFor(n, "rounds"), n.params, n.String()+" = "+inAll, script), ofAll.then(p.algebra()))
}
