package indexed

import (
	"cmp"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

func (c *setting) evaluateTotal(e *Expr) (v value) {
	if e.isNothing() {
		return c.evaluate(c.identity(e.op))
	}
	e = c.rewrite(e, c.simplify, nil)
	if owner := c.ownerOf(c.freeIn(e)); owner != c {
		// It may be defined only under the guards that are known here.
		failed := attempt(func() { v = owner.evaluate(e) })
		if failed == nil {
			return v
		}
		owner.values[evaluation{e, c.manner}] = value{failed: failed}
	}
	if e.kind != total && e.kind != over {
		return c.evaluate(e)
	}
	c.NarrowsSums = c.NarrowsSums || e.op.Op == term.Add && hasNarrowRange(e.Type())
	s := &spreader{setting: c, op: e.op, t: e.Type()}
	if c.manner == byTerms && isShort(e) {
		s.left = maxWrittenOut
	}
	if s.t.IsFloat() {
		s.t = term.F64
	}
	s.spread(scope{guard: c.True}, s.lifted(e, e.Type()), nil)
	v = s.combine()
	if v.isOfSizes && s.isLong && e.Type() != term.F64 {
		c.fail("a count in a float may be too large to go on growing")
	}
	c.values[evaluation{v.expr, c.manner}] = v // it is the same, spelt in another way
	return c.evaluate(c.Convert(v.expr, s.t, e.Type()))
}

// A gathering sorts the addends of a total into sets.
type gathering struct {
	*spreader
	sets    []*set
	singles []*addend // that are in no set
	spelt   []*Expr   // all the addends
	byName  map[*set][]*Expr
}

func (s *spreader) combine() value {
	g := &gathering{spreader: s, byName: map[*set][]*Expr{}}
	for len(s.addends) > 0 || slices.ContainsFunc(g.singles, hasInner) {
		addends := s.addends
		s.addends = nil
		for _, a := range addends {
			if a.summand != nil {
				g.place(a)
			} else {
				g.singles = append(g.singles, a)
			}
		}
		g.singles = slices.DeleteFunc(g.singles, g.absorb)
		for _, a := range lists.Filter(g.singles, hasInner) {
			s.spread(a.scope, a.inner, a.multiple)
		}
		g.singles = slices.DeleteFunc(g.singles, hasInner)
	}
	var parts []value
	for _, one := range g.sets {
		one.name = s.Total(s.op.Op.Of(s.t), sorted(g.byName[one])...)
		x := s.variableOf(one)
		if s.op.Op == term.Add {
			x = s.terms.Binary(term.Mul, s.t, one.factor.term, x)
		}
		parts = append(parts, value{
			term: x, isOfSizes: one.isOfSizes && (one.factor.isOfSizes || one.factor.expr.kind == constant),
			isCount: !one.hasFraction && !s.hasFraction(one.factor) && (one.hidesWhole || one.factor.hidesWhole()),
		})
	}
	return g.finish(append(parts, g.counted()...))
}

func hasInner(a *addend) bool { return a.inner != nil }

func sorted(parts []*Expr) []*Expr {
	return slices.SortedFunc(slices.Values(parts), func(x, y *Expr) int { return compareForms(x, y) })
}

// spell returns a value at each point of an addend's scope, as a part of a total.
func (g *gathering) spell(a *addend, e *Expr) *Expr {
	op, guard := g.op.Op.Of(g.t), a.guard
	// A pattern with this total in it must not have the guards that only say where that is taken.
	for _, side := range sidesOf(guard) {
		for _, test := range []*poly.Cond{side.Test(false), side.Test(true)} {
			if meet(g.variablesOf(side), a.variables) || guard.Under(test) == guard.Under(test.Not()) {
				continue
			} else if g.implies(test) {
				guard = guard.Under(test)
			} else if g.refutes(test, false) {
				guard = guard.Under(test.Not())
			}
		}
	}
	e = g.When(guard, e, g.Nothing(op))
	for i, v := range slices.Backward(a.variables) {
		e = g.Over(op, v, a.counts[i], e)
	}
	return e
}

// place puts an addend that moves into the set of its pattern and its factor.
func (g *gathering) place(a *addend) {
	factor := g.evaluate(a.factor)
	if !g.terms.IsRegular(factor.term, g.t) {
		g.fail("a factor of a sum may not be finite")
	}
	var of *pattern
	var position []*poly.Int
	if g.matches() {
		of, position = g.match(a, g.t)
	}
	one, ok := lists.Find(g.sets, func(one *set) bool {
		// A term that comes again, as x·m does in (x - m)², makes another set, which may then be the same as the first.
		repeats := of != nil && slices.ContainsFunc(one.members, func(m *member) bool {
			return slices.Equal(m.position, position) && m.domain == a.domain()
		})
		return (of == nil || one.pattern == of && !repeats) &&
			(one.factor.term == factor.term || g.areEqual(one.factor.term, factor.term, g.t, true))
	})
	if !ok {
		one = &set{pattern: of, t: g.t, op: g.op.Op, factor: factor, in: g.setting, isOfSizes: true}
		g.sets = append(g.sets, one)
	}
	g.join(one, a, a.summand, position)
}

// matches reports whether the sets of this total are compared with others. The maximum of a softmax cancels, and need not be.
func (g *gathering) matches() bool { return g.manner != bySums || !isExtreme(g.op) }

func (g *gathering) join(one *set, a *addend, summand *Expr, position []*poly.Int) {
	g.cases(a.variables, a.domain(), func(c *setting, _ *poly.Cond) {
		v := c.evaluate(summand)
		if g.t.IsFloat() {
			bounds := g.terms.Ordinary(v.term, g.t)
			if len(one.members) > 0 || one.flags != 0 {
				bounds = bounds.Union(one.bounds)
			}
			one.bounds = bounds
		}
		one.flags |= g.terms.FlagsAs(v.term, g.t) | term.Variable
		one.isOfSizes = one.isOfSizes && (v.isOfSizes || v.expr.kind == constant)
		one.hasFraction, one.hidesWhole = one.hasFraction || g.hasFraction(v), one.hidesWhole || v.hidesWhole()
	})
	one.members = append(one.members, &member{a.variables, a.domain(), position})
	g.byName[one] = append(g.byName[one], g.spell(a, summand))
	whole := summand
	if one.factor.expr != g.times() {
		whole = g.times(one.factor.expr, summand)
	}
	g.spelt = append(g.spelt, g.spell(a, whole))
}

// absorb puts an addend that does not move into a set, if it is one more of its terms.
func (g *gathering) absorb(a *addend) bool {
	if !g.matches() && len(g.sets) > 0 && a.inner == nil && a.whole.expr.kind != constant {
		g.join(g.sets[0], a, a.whole.expr, nil)
		return true
	}
	for _, one := range g.sets {
		if one.pattern == nil {
			continue
		}
		multiply := func(e *Expr) *Expr {
			if one.factor.expr == g.times() {
				return e
			}
			return g.times(one.factor.expr, e)
		}
		if at := g.locate(a, a.whole.expr, one.pattern, g.leavesOf(a.whole.expr, one.pattern.body, one.factor.expr), multiply); at != nil {
			g.join(one, a, g.instance(one.pattern, at), at)
			return true
		}
	}
	return false
}

// counted returns the values of the addends that are in no set, each as often as it is taken.
func (g *gathering) counted() (parts []value) {
	var values []*Expr
	addends := map[*Expr][]*addend{}
	for _, a := range g.singles {
		e := a.whole.expr
		if len(a.variables) > 0 { // the rounds of an unrolled loop and of its remainder make one count
			same, _ := lists.Find(values, func(other *Expr) bool {
				return g.areEqual(g.evaluate(other).term, g.evaluate(e).term, g.t, true)
			})
			e = cmp.Or(same, e)
		}
		lists.AddOnce(&values, e)
		addends[e] = append(addends[e], a)
	}
	for _, e := range values {
		if isIdempotent(g.op.Op) {
			if g.isTaken(addends[e]) {
				parts, g.spelt = append(parts, g.evaluate(e)), append(g.spelt, e)
			}
			continue
		}
		count := g.Zero
		for _, a := range addends[e] {
			count = count.Add(g.countOf(a))
		}
		if !slices.ContainsFunc(addends[e], func(a *addend) bool { return len(a.variables) > 0 }) || count.High.Cmp(g.One.High) <= 0 {
			count = g.exact(count)
		}
		parts = append(parts, g.repeated(e, g.simplify(count))...)
	}
	return parts
}

func (g *gathering) isTaken(addends []*addend) bool {
	members := lists.Map(addends, func(a *addend) *member { return &member{variables: a.variables, domain: a.domain()} })
	if g.decide(g.inhabited(members)) {
		return true
	} else if slices.ContainsFunc(members, func(m *member) bool { return !g.refutes(m.domain, true) }) {
		g.fail("an extreme may be taken of no values")
	}
	return false
}

// countOf returns how many points an addend's scope has.
func (g *gathering) countOf(a *addend) *poly.Int {
	point, loose := g.guess(a.variables, nil, a.domain())
	count, at := g.One, poly.Values{}
	for i, v := range a.variables {
		if !slices.Contains(loose, v) {
			at[v] = point[v]
		} else {
			count = count.Mul(a.counts[i].Max(g.Zero))
		}
	}
	sub, holds, isOther := at.Substitution(), g.reaches(a.variables, at, a.guard), g.False
	for i, v := range a.variables {
		if at[v] != nil {
			holds, isOther = holds.And(at[v].LT(sub.Int(a.counts[i]))), isOther.Or(v.Value.EQ(at[v]).Not())
		}
	}
	count = holds.Pick(sub.Int(count), g.Zero)
	if meet(g.variablesOf(count), a.variables) || !g.refutes(a.domain().And(isOther), true) {
		g.fail("a sum takes one value as often as a guard holds, and that count was not found")
	}
	return count
}

// repeated returns the parts that are so many of a value.
func (g *gathering) repeated(e *Expr, count *poly.Int) []value {
	if n, ok := count.Int64(); ok && n <= leastRolled {
		g.spelt = append(g.spelt, slices.Repeat([]*Expr{e}, int(n))...)
		if n == 0 {
			return nil
		}
		v := g.evaluate(e)
		return slices.Repeat([]value{v}, int(n))
	}
	times := g.Integer(g.t, count)
	if g.t.IsFloat() {
		times, g.isLong = g.Whole(count), g.isLong || !g.implies(g.Power(term.F32.Precision()).GE(count))
	}
	if g.op.Op != term.Add || !g.terms.IsRegular(g.evaluate(e).term, g.t) {
		g.fail("a total takes one value many times")
	}
	g.spelt, g.mayBeMinusZero = append(g.spelt, g.times(e, times)), true
	return []value{g.evaluate(g.times(e, times))}
}

// Whole returns a count as an f64.
func (b *Builder) Whole(count *poly.Int) *Expr {
	return b.Apply(term.FromInt.Between(term.B64, term.F64), b.Integer(term.B64, count))
}

// finish combines the parts. Taking factors out and leaving zeros out may have changed the sign of a zero.
func (g *gathering) finish(parts []value) value {
	op, t, terms := g.op.Op.Of(g.t), g.t, g.terms
	v := value{term: terms.Bits(g.identity(op).number), isOfSizes: len(parts) > 0, isCount: g.hideWhole(parts...)}
	for i, part := range parts {
		if i == 0 {
			v.term = part.term
		} else {
			v.term = terms.Binary(op.Op, g.t, v.term, part.term)
		}
		v.isOfSizes = v.isOfSizes && (part.isOfSizes || terms.Flags(part.term)&term.Variable == 0)
	}
	v.isOfSizes = v.isOfSizes && terms.Flags(v.term)&term.Variable != 0
	switch {
	case !t.IsFloat():
	case v.isOfSizes && op.Op == term.Add && g.mayVanish(parts, v.term):
		g.fail("something depends on how a sum of floats that are computed from the sizes is rounded")
	case op.Op != term.Add:
		v.term = terms.Blurred(t, v.term)
	case g.hasZero || !g.mayBeMinusZero:
		v.term, g.spelt = terms.Binary(term.Add, t, 0, v.term), append(g.spelt, g.Bits(g.t, 0))
	default:
		v.term, g.spelt = g.withAnySign(v.term, t), append(g.spelt, g.identity(op))
	}
	v.expr = g.Total(op, sorted(g.spelt)...)
	return v
}

// withAnySign returns a value on whose sign no proof will rest where it is zero.
func (p *prover) withAnySign(x term.Term, t term.Type) term.Term {
	negate := func(x term.Term) term.Term { return p.terms.Apply(term.Neg.Of(t), x, 0, 0) }
	switch flags := p.terms.FlagsAs(x, t); {
	case flags&term.MayBeZero == 0:
		return x
	case flags&term.Variable == 0:
		return p.terms.Binary(term.Add, t, x, p.terms.Binary(term.Mul, t, 0, p.terms.Placeholder(-1, t, term.MayBeNegative)))
	case flags&term.MayBeMinusZero == 0:
		x = negate(p.terms.Binary(term.Add, t, 0, negate(x)))
	}
	return p.terms.Blurred(t, x)
}
