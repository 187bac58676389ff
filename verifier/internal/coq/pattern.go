package coq

import (
	"cmp"
	"fmt"
	"slices"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
)

// A pattern is a monomial whose indices all count from cursors, which are its ports. The terms of a long sum are one pattern at
// many places.
type pattern struct {
	monomial
	key   string
	ports []*input
}

// A match is a pattern at one place.
type match struct {
	*pattern
	first binding
}

func (m monomial) leaves() (all []place) {
	for _, factor := range m {
		lists.AddOnce(&all, factor.leaves()...)
	}
	slices.SortStableFunc(all, func(a, b place) int { return cmp.Or(cmp.Compare(a.inputName(), b.inputName()), a.at.compare(b.at)) })
	return all
}

func (p place) inputName() string {
	if p.input == nil {
		return ""
	}
	return p.identifier
}

// patternOf gives a port to each element of a plain product. Within functions, the elements of an input that move together have one.
func (p *prover) patternOf(m monomial) (found match, ok bool) {
	isPlain := !slices.ContainsFunc(m, func(factor power) bool { return factor.place == nil })
	var starts []place
	portOf := func(at place) int {
		return slices.IndexFunc(starts, func(s place) bool {
			return s == at || !isPlain && s.input == at.input && s.motion() == at.motion()
		})
	}
	for _, at := range m.leaves() {
		if portOf(at) < 0 {
			starts = append(starts, at)
		}
	}
	if len(starts) == 0 || len(starts) > mostCursors {
		return match{}, false
	}
	abstractor := &mover{prover: p, done: map[*atom]*atom{}, leaf: func(at place) index {
		return index{at: at.at.minus(starts[portOf(at)].at), cursor: firstCursor << portOf(at)}
	}}
	general := abstractor.movedProduct(product{one(), m}).monomial
	ports := lists.Map(starts, func(s place) *input { return s.input })
	return match{&pattern{general, general.order(), ports}, lists.Map(starts, func(s place) index { return s.index })}, true
}

func (p *prover) learn(own *pattern) {
	if !slices.ContainsFunc(p.patterns, func(other *pattern) bool { return other.key == own.key }) {
		p.patterns, p.hasGrown = append(p.patterns, own), true
	}
}

// A finding is a match in a monomial, with what is left of that.
type finding struct {
	match
	rest monomial
}

// find returns the places at which a pattern divides a monomial.
func (p *prover) find(known *pattern, m monomial) []finding {
	const mostCandidates, mostTries = 4, 256
	isLike := func(a, b power) bool {
		return a.skeleton == b.skeleton && a.exponent*b.exponent >= b.exponent*b.exponent
	}
	alike := lists.Filter(m, func(a power) bool {
		return slices.ContainsFunc(known.monomial, func(b power) bool { return isLike(a, b) })
	})
	hasNoneLike := func(b power) bool { return !slices.ContainsFunc(m, func(a power) bool { return isLike(a, b) }) }
	if slices.ContainsFunc(known.monomial, hasNoneLike) {
		return nil
	}
	return memo.Get(p.findings, [2]any{known, m.key()}, func() (found []finding) {
		leaves := alike.leaves()
		candidates := lists.Map(known.ports, func(port *input) []place {
			return lists.Filter(leaves, func(at place) bool { return at.input == port })
		})
		tries, counts := int64(1), []int64{}
		for _, own := range candidates {
			counts = append(counts, int64(min(len(own), mostCandidates)))
			tries *= counts[len(counts)-1]
		}
		for try := range min(tries, mostTries) {
			var first binding
			for port, choice := range indices.Unravel(try, counts) {
				first = append(first, candidates[port][choice].index)
			}
			moved := p.moverBy(first).movedProduct(product{one(), known.monomial})
			rest := product{one(), m}.times(moved.inverse()).monomial
			isMissing := func(a power) bool { return m.exponentOf(a.atom)*a.exponent < a.exponent*a.exponent }
			isFound := func(f finding) bool { return f.rest.key() == rest.key() }
			if !slices.ContainsFunc(moved.monomial, isMissing) && !slices.ContainsFunc(found, isFound) {
				found = append(found, finding{match{known, first}, rest})
			}
		}
		return found
	})
}

// functionOf returns a pattern as a function of a place.
func (p *prover) functionOf(own *pattern) (name, text string) {
	open := own.params() &^ cursors
	name = memo.Get(p.written, any([2]string{own.key, "term"}), func() string {
		var ports params
		var arguments string
		for i := range own.ports {
			ports, arguments = ports|firstCursor<<i, arguments+fmt.Sprintf(" (p %d%%nat)", i)
		}
		return p.define("term", open, fmt.Sprintf("fun p : place => (fun%s => %s)%s", ports.binders(), own.spell(p.atomText), arguments))
	})
	return name, applied(name, open)
}
