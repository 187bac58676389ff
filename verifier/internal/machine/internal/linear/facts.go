package linear

import (
	"math"
	"slices"

	"warpproof/verifier/internal/term"
)

// Facts are what some conditions say about atoms. The zero value knows nothing.
type Facts struct {
	AreImpossible bool

	ranges    []narrowing // the last of an atom counts
	relations []Form      // none is negative
	chosen    []chosenAtom
	drawn     []claim // the comparisons that say more once it is chosen what their symbols stand for
}

type narrowing struct {
	atom      *Atom
	low, high int64
}

// A claim is that a predicate has a value.
type claim struct {
	term.Term
	holds bool
}

func (f *Facts) rangeOf(a *Atom) (low, high int64) {
	for i := len(f.ranges) - 1; i >= 0; i-- {
		if n := &f.ranges[i]; n.atom == a {
			return n.low, n.high
		}
	}
	if s := a.selection; s != nil && s.indicator == a && len(f.ranges) > 0 {
		if low, high := f.rangeOf(s.selector); low == s.value && high == s.value {
			return 1, 1
		}
	}
	return a.low, a.high
}

func (f *Facts) narrow(a *Atom, low, high int64) {
	least, most := f.rangeOf(a)
	if low > least || high < most {
		f.ranges = append(slices.Clip(f.ranges), narrowing{a, max(low, least), min(high, most)})
		f.AreImpossible = f.AreImpossible || max(low, least) > min(high, most)
	}
}

// exclude takes a value off an end of its atom's range.
func (f *Facts) exclude(e equation) {
	if low, high := f.rangeOf(e.selector); e.value == low {
		f.narrow(e.selector, low+1, high)
	} else if e.value == high {
		f.narrow(e.selector, low, high-1)
	}
}

// Excludes reports whether two sets of facts leave some atom no value.
func (f Facts) Excludes(other Facts) bool {
	return slices.ContainsFunc(f.ranges, func(n narrowing) bool {
		low, high := other.rangeOf(n.atom)
		return high < n.low || n.high < low
	})
}

// substitute puts in the atoms that the facts leave one value.
func (f *Facts) substitute(form Form) Form {
	for _, n := range f.ranges {
		if n.low != n.high || n.atom.Owner != nil {
			continue
		}
		if i := slices.IndexFunc(form.addends, func(a addend) bool { return a.Atom == n.atom }); i >= 0 {
			form = form.Plus(-form.addends[i].times, n.atom.Form().Offset(-n.low))
		}
	}
	return form
}

// Assume returns the facts with one more condition.
func (r *Reader) Assume(f Facts, cond term.Term) Facts {
	r.assume(&f, claim{cond, true})
	return f
}

func (r *Reader) assume(f *Facts, c claim) {
	if opposite, ok := r.terms.Negated(c.Term); ok {
		c = claim{opposite, !c.holds}
	}
	l, v := r.literalOf(c.Term), r.terms.View(c.Term)
	value := int64(term.Truth(c.holds != l.isNegated))
	f.narrow(l.Atom, value, value)
	switch {
	case f.AreImpossible || !r.isTracked(c.Term):
	case v.Op == term.And && c.holds, v.Op == term.Or && !c.holds:
		r.assume(f, claim{v.Args[0], c.holds})
		r.assume(f, claim{v.Args[1], c.holds})
	case l.selection != nil && v.Op == term.Equal && c.holds:
		f.narrow(l.selection.selector, l.selection.value, l.selection.value)
		r.relate(f, c) // other facts may give its sides other atoms
	case l.selection != nil && v.Op == term.Equal:
		f.exclude(l.selection.equation)
		r.relate(f, c)
	case isComparison(&v) && r.isDrawn(c.Term):
		f.drawn = append(slices.Clip(f.drawn), c)
	case isComparison(&v):
		r.relate(f, c)
	default:
		holds, known := r.decide(c.Term, f)
		f.AreImpossible = known && holds != c.holds
	}
}

func isComparison(v *term.View) bool {
	return v.Op == term.Equal || v.Op == term.LessS || v.Op == term.LessU
}

// relate adds what a comparison says.
func (r *Reader) relate(f *Facts, c claim) {
	v := r.terms.View(c.Term)
	if c.holds && r.deniesVote(c.Term, f) {
		f.AreImpossible = true
		return
	}
	isSigned := v.Op != term.LessU
	if !isSigned { // what is below a signed number that is not negative is such a number too
		lesser, greater := v.Args[term.Truth(!c.holds)], v.Args[term.Truth(c.holds)]
		isSigned = r.Shows(r.value(greater, v.From, true, f), *f)
		if isSigned {
			r.require(f, r.value(lesser, v.From, true, f))
		}
	}
	gap := r.value(v.Args[1], v.From, isSigned, f).Minus(r.value(v.Args[0], v.From, isSigned, f))
	switch {
	case v.Op != term.Equal && c.holds:
		r.require(f, gap.Offset(-1))
	case v.Op != term.Equal:
		r.require(f, gap.Times(-1))
	case c.holds:
		r.require(f, gap)
		r.require(f, gap.Times(-1))
	case r.Shows(gap, *f):
		r.require(f, gap.Offset(-1))
	case r.Shows(gap.Times(-1), *f):
		r.require(f, gap.Times(-1).Offset(-1))
	}
}

// require adds that a form is not negative.
func (r *Reader) require(f *Facts, form Form) {
	switch low, high := r.Range(form, *f); {
	case high < 0:
		f.AreImpossible = true
	case low >= 0:
	case form.Len() != 1:
		f.relations = append(slices.Clip(f.relations), form)
	case form.addends[0].times > 0:
		f.narrow(form.addends[0].Atom, -floorDiv(form.constant, form.addends[0].times), math.MaxInt64)
	default:
		f.narrow(form.addends[0].Atom, math.MinInt64, floorDiv(form.constant, -form.addends[0].times))
	}
}

func floorDiv(x, positive int64) int64 { return x/positive - int64(term.Truth(x%positive < 0)) }

// Shows reports whether a form is surely not negative.
func (r *Reader) Shows(form Form, f Facts) bool {
	low, _ := r.Range(form, f)
	return low >= 0
}

// Range bounds a form, with the help of one relation at a time.
func (r *Reader) Range(form Form, f Facts) (low, high int64) {
	low, high = r.plainRange(form, &f)
	for _, relation := range f.relations {
		if times := cancelling(form, relation); times > 0 {
			least, _ := r.plainRange(form.Plus(-times, relation), &f)
			low = max(low, least)
		} else if times < 0 {
			_, most := r.plainRange(form.Plus(-times, relation), &f)
			high = min(high, most)
		}
	}
	return low, high
}

// cancelling returns the multiple of g that takes the widest atom that they share out of f, or 0.
func cancelling(f, g Form) (times int64) {
	widest, rest := -1.0, f.addends
	for _, a := range g.addends {
		for len(rest) > 0 && rest[0].id < a.id {
			rest = rest[1:]
		}
		if width := float64(a.high) - float64(a.low); len(rest) > 0 && rest[0].Atom == a.Atom && width > widest {
			widest, times = width, rest[0].times/a.times
		}
	}
	return times
}

// plainRange counts, of the atoms with one selector, only those of one of its values.
func (r *Reader) plainRange(form Form, f *Facts) (low, high int64) {
	r.spend(form.Len())
	low, high = form.constant, form.constant
	magnitude, touched := math.Abs(float64(form.constant)), r.touched[:0]
	for _, a := range form.addends {
		least, most := f.rangeOf(a.Atom)
		magnitude += math.Abs(float64(a.times)) * max(math.Abs(float64(least)), math.Abs(float64(most)))
		least, most = min(a.times*least, a.times*most), max(a.times*least, a.times*most)
		if a.selection == nil || least > 0 || most < 0 {
			low, high = low+least, high+most
			continue
		}
		// The range of a selector is the widest of its selections' so far.
		own, all := &a.selection.subtotal, &a.selection.selector.subtotal
		own.low, own.high = own.low+least, own.high+most
		low, high = low+min(0, own.low-all.low), high+max(0, own.high-all.high)
		all.low, all.high, touched = min(all.low, own.low), max(all.high, own.high), append(touched, a.selection)
	}
	for _, s := range touched {
		s.subtotal, s.selector.subtotal = subtotal{}, subtotal{}
	}
	r.touched = touched
	if magnitude >= Far/2 {
		return -Far, Far
	}
	return low, high
}
