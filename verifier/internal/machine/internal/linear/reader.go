package linear

import (
	"context"
	"math"
	"math/bits"

	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A Reader turns terms into forms.
type Reader struct {
	// Choices, if set, says what a Drawn symbol stands for. One of them must apply wherever the symbol matters.
	Choices func(symbol term.Term) []Choice

	ctx       context.Context
	terms     *term.Builder
	work      int
	atomCount int
	always    *Atom        // 1
	touched   []*selection // for plainRange
	open      term.Term    // see leaveOpen

	identities   map[term.Term]int
	structures   map[structure]int
	atoms        map[atomKey]*Atom
	remainders   map[remainderKey]*Atom
	bitCounts    map[[2]int64]*Atom // by identity and upper bound
	equations    map[equation]*Atom
	conjunctions map[[2]literal]*Atom
	literals     map[term.Term]literal
	values       map[valueKey]Form
	selections   map[term.Term]Form
	possibleBits map[term.Term]uint64
}

type atomKey struct {
	identity int
	isSigned bool
}

type remainderKey struct {
	atomKey
	divisor int64
}

type valueKey struct {
	term.Term
	isSigned bool
}

func NewReader(ctx context.Context, terms *term.Builder) *Reader {
	r := &Reader{
		ctx: ctx, terms: terms, identities: map[term.Term]int{}, structures: map[structure]int{}, atoms: map[atomKey]*Atom{},
		remainders: map[remainderKey]*Atom{}, equations: map[equation]*Atom{}, conjunctions: map[[2]literal]*Atom{},
		literals: map[term.Term]literal{}, values: map[valueKey]Form{}, selections: map[term.Term]Form{},
		possibleBits: map[term.Term]uint64{}, bitCounts: map[[2]int64]*Atom{},
	}
	r.always = r.NewAtom(1, 1, nil)
	return r
}

// NewAtom returns an integer of which only a range is known.
func (r *Reader) NewAtom(low, high int64, owner any) *Atom {
	r.atomCount++
	return &Atom{Owner: owner, id: r.atomCount, low: low, high: high}
}

func (r *Reader) spend(work int) {
	const pollBits, most = 16, 1 << 29
	before := r.work
	r.work += work + 1
	if r.work > most {
		panic(tooLarge)
	} else if before>>pollBits != r.work>>pollBits && r.ctx.Err() != nil {
		panic(r.ctx.Err())
	}
}

// isTracked reports whether x has one value wherever it occurs.
func (r *Reader) isTracked(x term.Term) bool {
	return !x.IsUntracked() && r.terms.Flags(x)&term.Poisoned == 0
}

func (r *Reader) isDrawn(x term.Term) bool { return r.terms.Flags(x)&term.Drawn != 0 }

// A structure is the root of a term over the identities of its parts.
type structure struct {
	term.Operation
	parts [5]int
	leaf  uint64
}

// identify gives one number to the terms of one structure, which differ if two builders made them.
func (r *Reader) identify(x term.Term) int {
	return memo.Get(r.identities, x, func() int {
		r.spend(8)
		v := r.terms.View(x)
		s := structure{Operation: v.Operation, leaf: uint64(v.Count)}
		if bits, ok := r.terms.Constant(x); ok {
			s.leaf = bits
		} else if v.Arity() == 0 {
			s.leaf = uint64(x)
		}
		for i := range v.Arity() {
			s.parts[i] = r.identify(v.Args[i])
		}
		if v.Op == term.Run {
			p, q := v.Factors(1)
			s.parts[3], s.parts[4] = r.identify(p), r.identify(q)
		}
		return memo.Get(r.structures, s, func() int { return len(r.structures) + 1 })
	})
}

// Signed returns the value of x, where the facts hold.
func (r *Reader) Signed(x term.Term, t term.Type, f Facts) Form { return r.value(x, t, true, &f) }

// value reads x as a signed or an unsigned number. With nil for facts, the result is remembered.
func (r *Reader) value(x term.Term, t term.Type, isSigned bool, f *Facts) Form {
	if f != nil && (r.isDrawn(x) || len(f.ranges) > 0) {
		return r.unwrap(x, t, isSigned, f)
	} else if r.terms.TypeOf(x) == 0 || !r.isTracked(x) {
		return r.unwrap(x, t, isSigned, nil)
	}
	return memo.Get(r.values, valueKey{x, isSigned}, func() Form { return r.unwrap(x, t, isSigned, nil) })
}

// unwrap moves a form that is congruent to x into the range of its type, if all of it moves alike.
func (r *Reader) unwrap(x term.Term, t term.Type, isSigned bool, f *Facts) Form {
	form := r.congruent(x, t, f)
	if low, high := r.Range(form, orNone(f)); -Far < low && high < Far {
		if t == term.B64 && (isSigned || low >= 0) {
			return form
		} else if t < 60 {
			first := -int64(term.Truth(isSigned)) << (t - 1)
			if turns := (low - first) >> t; turns == (high-first)>>t {
				return form.Offset(-turns << t)
			}
		}
	}
	return r.whole(x, t, isSigned).Form()
}

func orNone(f *Facts) Facts {
	if f == nil {
		return Facts{}
	}
	return *f
}

func (r *Reader) congruent(x term.Term, t term.Type, f *Facts) Form {
	var s tally
	r.add(&s, 1, x, t, f)
	return s.form(t)
}

// whole returns the atom that is all of x.
func (r *Reader) whole(x term.Term, t term.Type, isSigned bool) *Atom {
	create := func() *Atom {
		span := r.spanOf(x, t, isSigned)
		if !span.IsBounded() {
			return r.NewAtom(math.MinInt64, math.MaxInt64, nil)
		}
		a := r.NewAtom(span.Low, span.High, nil)
		if r.isTracked(x) && !r.isDrawn(x) {
			a.spell = func(to term.Type) term.Term { return r.resize(x, t, to, isSigned) }
		}
		return a
	}
	if r.terms.TypeOf(x) == 0 || !r.isTracked(x) {
		return create()
	}
	return memo.Get(r.atoms, atomKey{r.identify(x), isSigned}, create)
}

func (r *Reader) spanOf(x term.Term, t term.Type, isSigned bool) term.Span {
	if isSigned {
		return r.terms.SignedSpan(x, t)
	}
	return r.terms.Span(x, t)
}

func (r *Reader) resize(x term.Term, from, to term.Type, isSigned bool) term.Term {
	switch {
	case from >= to:
		return r.terms.Slice(x, from.Width(), 0, to.Width())
	case isSigned:
		return r.terms.Apply(term.SignExtend.Between(from, to), x, 0, 0)
	}
	return r.terms.Join(x, from.Width(), 0, (to - from).Width())
}

// add adds a multiple of something that is congruent to x in its type.
func (r *Reader) add(s *tally, times int64, x term.Term, t term.Type, f *Facts) {
	r.spend(2)
	if bits, ok := r.terms.Concrete(x); ok {
		s.constant += times * t.Signed(bits)
	} else if t == term.Pred {
		s.add(times, r.Count(x))
	} else if !r.isTracked(x) || r.terms.TypeOf(x) != t || !r.addParts(s, times, x, f) {
		signed, unsigned := r.spanOf(x, t, true), r.spanOf(x, t, false)
		s.add(times, r.whole(x, t, signed.High-signed.Low <= unsigned.High-unsigned.Low).Form())
	}
}

// addParts is add for a term that can be taken apart, and reports whether x is one.
func (r *Reader) addParts(s *tally, times int64, x term.Term, f *Facts) bool {
	v := r.terms.View(x)
	t, first, second := v.Type, v.Args[0], v.Args[1]
	constant, isConstant := r.terms.Concrete(second)
	switch op := v.Op; {
	case op == term.Symbol:
		a := r.atomOfSymbol(x, f)
		if a != nil {
			s.add(times, a.Form())
		}
		return a != nil
	case op == term.Add, (op == term.Or || op == term.Xor) && r.bitsOf(first, t)&r.bitsOf(second, t) == 0:
		r.add(s, times, first, t, f)
		r.add(s, times, second, t, f)
	case op == term.Sub:
		r.add(s, times, first, t, f)
		r.add(s, -times, second, t, f)
	case op == term.Neg:
		r.add(s, -times, first, t, f)
	case op == term.Xor && isConstant && constant == t.Mask():
		s.constant -= times
		r.add(s, -times, first, t, f)
	case op == term.Mul && isConstant:
		r.add(s, times*t.Signed(constant), first, t, f)
	case op == term.Shl && isConstant && constant < uint64(t):
		r.add(s, times<<constant, first, t, f)
	case op == term.Run || op == term.MulAdd:
		r.addProducts(s, times, &v, f)
	case op == term.SignExtend:
		s.add(times, r.value(first, v.From, true, f))
	case op == term.Concat:
		s.add(times, r.value(first, v.From, false, f))
		r.add(s, times<<v.From, second, t-v.From, f)
	case op == term.Extract && v.Aux == 0:
		r.add(s, times, first, v.From, f)
	case op == term.Select:
		return r.addSelection(s, times, x, f)
	case r.isDrawn(x):
		return false
	case op == term.LeadZeros || op == term.PopCount:
		s.add(times, r.bitCount(x, &v, f).Form())
	default:
		return r.addDivision(s, times, x, f)
	}
	return true
}

// bitCount returns the atom for a count of bits. That of the first lane to vote is below the width, if one has.
func (r *Reader) bitCount(x term.Term, v *term.View, f *Facts) *Atom {
	most := int64(v.From) - int64(term.Truth(v.Op == term.LeadZeros && f != nil && r.hasBitSet(v.Args[0], f)))
	return memo.Get(r.bitCounts, [2]int64{int64(r.identify(x)), most}, func() *Atom {
		a := r.NewAtom(0, most, nil)
		a.spell = func(t term.Type) term.Term {
			return r.resize(r.terms.Binary(term.MinU, v.Type, x, term.Term(most)), v.Type, t, false)
		}
		return a
	})
}

func (r *Reader) addProducts(s *tally, times int64, v *term.View, f *Facts) {
	r.add(s, times, v.Args[2], v.Type, f)
	for i := range max(1, v.Count) {
		p, q := v.Factors(i)
		if q != 1 {
			p = r.terms.Binary(term.Mul, v.Type, p, q)
		}
		r.add(s, times, p, v.Type, f)
	}
}

// addSelection takes apart one that the facts decide, or whose arms are a constant apart.
func (r *Reader) addSelection(s *tally, times int64, x term.Term, f *Facts) bool {
	v := r.terms.View(x)
	holds, known := r.recall(v.Args[0], new(orNone(f)))
	if !known && f != nil && r.deniesVote(v.Args[0], f) {
		holds, known = false, true
	} else if !known && f != nil && r.isDrawn(x) {
		open := r.open
		holds, known = r.decide(v.Args[0], f)
		r.open = open
		if !known {
			r.leaveOpen(v.Args[0])
			return false
		}
	}
	if known {
		r.add(s, times, v.Args[2-term.Truth(holds)], v.Type, f)
	} else if v.Args[1].IsInline() && v.Args[2] == 0 {
		s.add(times*v.Type.Signed(uint64(v.Args[1])), r.Count(v.Args[0]))
	} else {
		s.add(times, memo.Get(r.selections, x, func() Form { return r.selection(x, &v) }))
	}
	return true
}

func (r *Reader) selection(x term.Term, v *term.View) Form {
	otherwise := r.congruent(v.Args[2], v.Type, nil)
	var gain, all tally
	r.add(&gain, 1, v.Args[1], v.Type, nil)
	gain.add(-1, otherwise)
	if step := gain.form(v.Type); step.Len() == 0 {
		all.add(1, otherwise)
		all.add(step.constant, r.Count(v.Args[0]))
		return all.form(v.Type)
	}
	return r.whole(x, v.Type, true).Form()
}

// Where returns the form that is another where a condition holds, and 0 elsewhere. The facts are those of the condition.
func (r *Reader) Where(cond term.Term, form Form, f Facts) Form {
	l := r.literalOf(cond)
	switch {
	case form.Len() == 0:
		return l.form().Times(form.constant)
	case l.Atom == r.always:
		return form.Times(l.form().constant)
	}
	low, high := r.Range(form, f)
	if low == -Far || high == Far {
		panic(tooLarge)
	}
	a := r.NewAtom(min(low, 0), max(high, 0), nil)
	a.vanishWith(l)
	if _, ok := r.spell(form, term.B32); ok && r.isTracked(cond) && !r.isDrawn(cond) {
		a.spell = func(t term.Type) term.Term {
			x, _ := r.spell(form, t)
			return r.terms.Select(t, cond, x, 0)
		}
	}
	return a.Form()
}

// bitsOf returns the bits of x that may be ones.
func (r *Reader) bitsOf(x term.Term, t term.Type) uint64 {
	if bits, ok := r.terms.Concrete(x); ok {
		return bits
	} else if r.terms.TypeOf(x) != t {
		return t.Mask()
	}
	return memo.Get(r.possibleBits, x, func() uint64 {
		v := r.terms.View(x)
		of := func(i int) uint64 { return r.bitsOf(v.Args[i], v.ArgType(i)) }
		zeros := func(i int) int { return bits.TrailingZeros64(of(i)) }
		switch constant, isConstant := r.terms.Concrete(v.Args[1]); {
		case v.Op == term.Or:
			return of(0) | of(1)
		case v.Op == term.And:
			return of(0) & of(1)
		case v.Op == term.Select:
			return of(1) | of(2)
		case v.Op == term.Concat:
			return of(0) | of(1)<<v.From
		case v.Op == term.Shl && isConstant:
			return of(0) << constant & t.Mask()
		case v.Op == term.Mul:
			return t.Mask() << (zeros(0) + zeros(1)) & t.Mask()
		case v.Op == term.Add:
			return t.Mask() << min(zeros(0), zeros(1)) & t.Mask()
		case v.Op == term.SignExtend:
			return t.Mask() << zeros(0) & t.Mask()
		}
		return t.Mask()
	})
}
