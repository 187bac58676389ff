package unfold

import (
	"errors"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/series"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

var errNoInvariant = errors.New("the sum is not rescaled as was guessed")

// A rescaling is a sum that each round multiplies by w(after)/w(before), for a weight w of some other cells.
// An online softmax does so with w = exp(-maximum). The sum is then w times a plain one, whatever those cells hold.
type rescaling struct {
	*Unfolder
	outer         *frame
	sum           *cell
	partners      []*cell
	plain         term.Term   // the placeholder for the plain sum
	before, after []term.Term // those for the partners
	weight        term.Term   // in the second of those, or 0 until the first round is seen
}

func (u *Unfolder) rescaled(outer *frame, c *cell, partners []*cell, start term.Term, rounds affine.Linear) (value term.Term, ok bool) {
	r := &rescaling{Unfolder: u, outer: outer, sum: c, partners: partners}
	valuesAt := func(rounds affine.Linear) []term.Term {
		return lists.Map(partners, func(p *cell) term.Term { return u.value(u.roundFrame(outer, c.loop, rounds), p.state()) })
	}
	if !c.t.IsFloat() || !u.IsRegular(start, c.t) || slices.ContainsFunc(partners, func(p *cell) bool { return p.dependsOn(c) }) {
		return 0, false
	}
	const anyNumber = term.MayBeNegative | term.MayBeZero | term.MayBeMinusZero | term.MayBeFraction
	first, depth, nested, site := valuesAt(affine.Linear{}), u.Region.Depth(), u.nested, u.site
	placeholder := func(t term.Type, flags term.Flags) term.Term {
		u.nested++
		return u.Placeholder(u.nested-1, t, flags)
	}
	defer func() { u.nested, u.site = nested, site }()
	r.plain = placeholder(c.t, anyNumber)
	for i, p := range partners {
		flags := anyNumber
		if !p.t.IsFloat() || !u.IsRegular(first[i], p.t) {
			return 0, false
		} else if u.FlagsAs(first[i], p.t)&(term.MayBeNegative|term.MayBeZero) == 0 {
			flags = term.MayBeFraction
		}
		r.before, r.after = append(r.before, placeholder(p.t, flags)), append(r.after, placeholder(p.t, flags))
	}
	err := term.Catch(func() {
		sum := u.iterate(u.neutral(term.Add.Of(c.t)), c.t, rounds, r.step)
		sum = u.Binary(term.Add, c.t, u.Binary(term.Div, c.t, start, r.weightAt(first)), sum)
		value = u.Blurred(c.t, u.Binary(term.Mul, c.t, r.weightAt(valuesAt(rounds)), sum))
	})
	if errors.Is(err, errNoInvariant) {
		u.Region.Abandon(depth)
		return 0, false
	} else if err != nil {
		panic(err)
	}
	u.HasRescaled = true
	return value, true
}

func (r *rescaling) weightAt(partners []term.Term) term.Term {
	return r.replaced(r.weight, func(x term.Term) (term.Term, bool) {
		i := slices.Index(r.after, x)
		return partners[max(i, 0)], i >= 0
	})
}

// replaced returns x with other terms in place of some that have a placeholder.
func (r *rescaling) replaced(x term.Term, replace func(term.Term) (term.Term, bool)) term.Term {
	s := series.Substitution{Terms: r.Terms, KeepsRuns: true, Replace: func(x term.Term) (term.Term, bool) {
		if y, ok := replace(x); ok {
			return y, true
		}
		return x, r.ScopeOf(x)&series.HasPlaceholder == 0
	}}
	return s.Of(x)
}

// step guesses the weight, and what a round adds to the plain sum. Only the last check counts.
func (r *rescaling) step(sofar term.Term, round affine.Linear) term.Term {
	c, t := r.sum, r.sum.t
	cells := map[*cell]term.Term{c: r.plain}
	for i, p := range r.partners {
		cells[p] = r.before[i]
	}
	actual, named := r.supposing(r.outer, c.loop, round, cells), r.supposing(r.outer, c.loop, round, cells)
	fixed := map[term.Term]term.Term{} // what the guess puts in place of each partner, and of the maxima that go into it
	for i, p := range r.partners {
		next, own := r.value(actual, p.next), r.Flags(r.before[i])
		const signs = term.MayBeNegative | term.MayBeZero
		if !r.IsRegular(next, p.t) || r.FlagsAs(next, p.t)&signs&^own != 0 {
			panic(errNoInvariant)
		}
		base := r.Number(p.t, float64(term.Truth(own&signs == 0)))
		named.values[p.next], fixed[r.before[i]], fixed[r.after[i]] = r.after[i], base, base
		r.fixMaxima(next, base, fixed)
	}
	next := r.value(named, c.next)
	scale, rest, isLinear := r.newPeeler(r.plain, t).linear(next, t)
	if !isLinear || !r.IsRegular(next, t) {
		panic(errNoInvariant)
	}
	fix := func(x term.Term, keepsAfter bool) term.Term {
		s := series.Substitution{Terms: r.Terms, KeepsRuns: !keepsAfter, Replace: func(x term.Term) (term.Term, bool) {
			if y, ok := fixed[x]; ok && (!keepsAfter || !slices.Contains(r.after, x)) {
				return y, true
			} else if v := r.View(x); v.Op == term.Max && !v.IsBlurred() && r.ScopeOf(x)&series.HasPlaceholder != 0 {
				return 0, true // a maximum on the way
			}
			return 0, keepsAfter && r.View(x).Arity() == 0 && r.ScopeOf(x)&series.HasPlaceholder == 0 && !r.isScalar(x)
		}}
		return s.Of(x)
	}
	if r.weight == 0 {
		r.weight = fix(scale, true)
	}
	added := fix(rest, false)
	weighted := r.replaced(next, func(x term.Term) (term.Term, bool) {
		return r.Binary(term.Mul, t, r.weightAt(r.before), r.plain), x == r.plain
	})
	wanted := r.Binary(term.Mul, t, r.weight, r.Binary(term.Add, t, r.plain, added))
	if r.FlagsAs(r.weight, t)&term.MayBeZero != 0 || !r.IsRegular(wanted, t) || r.hasOwnPlaceholder(added) ||
		!r.isWeight(r.weight) || !r.AreIdentical(witness.Goal{Left: weighted, Right: wanted, Type: t}, true) {
		panic(errNoInvariant)
	}
	return r.Binary(term.Add, t, sofar, added)
}

func (r *rescaling) isScalar(x term.Term) bool {
	return r.Op(x) == term.Input && r.Flags(x)&term.Anchored == 0
}

func (r *rescaling) hasOwnPlaceholder(x term.Term) bool {
	return slices.ContainsFunc(slices.Concat(r.before, r.after, []term.Term{r.plain}), func(p term.Term) bool {
		return r.newPeeler(p, 0).has(x)
	})
}

// isWeight reports whether x is the same function of the partners in every round.
func (r *rescaling) isWeight(x term.Term) bool {
	return r.ScopeOf(x)&(series.InLoops|series.HasTotal) == 0 && r.Flags(x)&term.Anchored == 0 &&
		r.ScopeOf(r.weightAt(slices.Repeat([]term.Term{r.One(r.sum.t)}, len(r.after))))&series.HasPlaceholder == 0
}

func (r *rescaling) fixMaxima(x, base term.Term, fixed map[term.Term]term.Term) {
	if total, ok := r.TotalOf(x); ok && total.Op == term.Max {
		fixed[x] = base
	} else if _, isFixed := fixed[x]; !isFixed && r.Op(x) == term.Max {
		fixed[x] = base
		v := r.View(x)
		r.fixMaxima(v.Args[0], base, fixed)
		r.fixMaxima(v.Args[1], base, fixed)
	}
}
