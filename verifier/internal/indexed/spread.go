package indexed

import (
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// A scope is the totals and the guards around a part of a total.
type scope struct {
	variables []*poly.Atom
	counts    []*poly.Int
	guard     *poly.Cond
}

func (s scope) domain() *poly.Cond {
	domain := s.guard
	for i, v := range s.variables {
		domain = domain.And(v.Value.LT(s.counts[i]))
	}
	return domain
}

func (s scope) given(c *poly.Cond) scope { return scope{s.variables, s.counts, s.guard.And(c)} }

// An addend is a value that a total takes at each point of a scope. It is a factor that is the same at all of them, times a summand.
type addend struct {
	scope
	whole           value
	factor, summand *Expr // nil if the whole is the same at all
	inner           *Expr // a sum that the whole is a multiple of, if it has one
	multiple        *Expr
}

// A spreader takes one total apart.
type spreader struct {
	*setting
	op      term.Operation
	t       term.Type // of every addend
	addends []*addend
	left    int64 // how many more values it may write out
	steps   int

	hasZero, mayBeMinusZero bool // it surely adds +0; and it may add -0
	isLong                  bool // it may add one value more often than an f32 can count
}

const (
	maxWrittenOut = 64
	maxAddends    = 400
)

// spread finds the addends of a multiple of e. The multiple is finite, or nil.
func (s *spreader) spread(in scope, e, multiple *Expr) {
	s.steps++
	switch {
	case s.steps > 64*maxAddends || len(s.addends) > maxAddends:
		s.fail("a sum has too many terms that are not alike")
	case in.guard == s.False:
	case e.kind == total && e.op.Op == s.op.Op && s.takes(e):
		for _, part := range e.args {
			s.spread(in, s.lifted(part, e.Type()), multiple)
		}
	case e.kind == over && e.op.Op == s.op.Op && s.takes(e):
		s.spreadRounds(in, e, multiple)
	case e.kind == choice:
		test := s.simplifyCond(e.test())
		s.spread(in.given(test), e.args[0], multiple)
		s.spread(in.given(test.Not()), e.args[1], multiple)
	case s.isLift(e) && (e.args[0].kind == choice || s.chainOf(e.args[0]) == s.op.Op.Of(e.op.From) && e.args[0].kind != apply):
		s.spreadLifted(in, e.args[0], e.op.From, multiple)
	case s.unmasked(e) != e:
		s.spread(in, s.unmasked(e), multiple)
	default:
		s.spreadValue(in, e, multiple)
	}
}

// All that spread is given has the type of the addends, so a narrower part is inside a conversion.

func (s *spreader) takes(e *Expr) bool { return e.Type() == s.t }

func (s *spreader) isLift(e *Expr) bool {
	return e.is(term.Convert) && e.op == term.Convert.Between(e.op.From, s.t)
}

func (s *spreader) lifted(e *Expr, from term.Type) *Expr {
	if !from.IsFloat() {
		return e
	}
	return s.Convert(e, from, s.t)
}

// spreadLifted moves a conversion into a choice or a total.
func (s *spreader) spreadLifted(in scope, e *Expr, from term.Type, multiple *Expr) {
	args := lists.Map(e.args, func(arg *Expr) *Expr { return s.lifted(arg, from) })
	switch e.kind {
	case choice:
		s.spread(in, s.Choose(e.ints[0], e.number == 1, args[0], args[1]), multiple)
	case total:
		s.spread(in, s.Total(s.op.Op.Of(s.t), args...), multiple)
	default:
		s.spread(in, s.over(s.op.Op.Of(s.t), e.number, e.ints[0], args[0]), multiple)
	}
}

// unmasked takes a choice of a constant out of a product. As a guard it costs no case further up, as the border of an image would.
func (s *spreader) unmasked(e *Expr) *Expr {
	if !e.is(term.Mul) && !e.is(term.Convert) {
		return e
	}
	for i, arg := range e.args {
		arg = s.unmasked(arg)
		if arg.kind == choice && slices.ContainsFunc(arg.args, isMask) {
			with := func(x *Expr) *Expr { return s.Apply(e.op, slices.Replace(slices.Clone(e.args), i, i+1, x)...) }
			return s.Choose(arg.ints[0], arg.number == 1, with(arg.args[0]), with(arg.args[1]))
		}
	}
	return e
}

func isMask(e *Expr) bool {
	return e.kind == constant || (e.is(term.Convert) || e.is(term.Mul)) && slices.ContainsFunc(e.args, isMask)
}

func (s *spreader) spreadRounds(in scope, e, multiple *Expr) {
	count := s.simplify(e.ints[0])
	most := s.Big(count.High).Min(s.Big(e.ints[0].High))
	if n, ok := most.Int64(); ok && (n <= 1 || n <= s.left) {
		s.left -= max(n-1, 0)
		for i := range n {
			s.spread(in.given(s.Const(i).LT(count)), s.bodyAt(e, s.Const(i)), multiple)
		}
		return
	}
	v := s.variableAt(s.depth+len(in.variables), most)
	s.spread(scope{append(slices.Clip(in.variables), v), append(slices.Clip(in.counts), count), in.guard}, s.bodyAt(e, v.Value), multiple)
}

// isShort reports whether writing out a total leaves only plain terms, with few cases.
func isShort(e *Expr) bool {
	if e.kind == over && !e.ints[0].IsConst() && e.ints[0].High.Cmp(big.NewInt(leastRolled)) > 0 {
		return false
	}
	isSpread := e.kind == over || e.kind == total || e.kind == choice || e.is(term.Convert)
	return !isSpread || !slices.ContainsFunc(e.args, func(part *Expr) bool { return !isShort(part) })
}

func (s *spreader) spreadValue(in scope, e, multiple *Expr) {
	var nested []func()
	domain := in.domain()
	s.cases(in.variables, domain, func(c *setting, assumed *poly.Cond) {
		here := in.given(assumed.Under(domain))
		var found []*addend
		var more []func()
		// An element of an earlier launch may be a total itself.
		from, inside := s.t, e
		if s.isLift(e) {
			from, inside = e.op.From, e.args[0]
		}
		if h := c.head(inside); h != inside && (h.kind == total || h.kind == over) && h.op == s.op.Op.Of(from) {
			nested = append(nested, func() { s.spread(here, s.lifted(h, from), multiple) })
			return
		}
		whole := c.evaluate(e).expr
		if multiple != nil {
			whole = s.times(multiple, whole)
		}
		for _, part := range s.summands(c, c.evaluate(whole).expr, s.t) {
			switch a := s.addendOf(c, here, part); {
			case a == nil:
			case a.inner != nil && a.summand != nil:
				more = append(more, func() { s.spread(a.scope, a.inner, a.multiple) })
			default:
				found = append(found, a)
			}
		}
		s.addends, nested = append(s.addends, found...), append(nested, more...)
	})
	for _, f := range nested {
		f()
	}
}

// summands returns the values that one with no choices combines at its root, in the type of the addends.
func (s *spreader) summands(c *setting, e *Expr, t term.Type) (all []*Expr) {
	const mostMultipliedOut = 16
	switch {
	case e.Type() != t: // its bits are read as another type
	case e.is(term.Convert) && s.isPlainConversion(c, e):
		return s.summands(c, e.args[0], e.op.From)
	case e.kind == apply && !e.is(term.Select) && s.chainOf(e) == s.op.Op.Of(t):
		for _, operand := range s.operands(e) {
			all = append(all, s.summands(c, operand, t)...)
		}
		return all
	case s.manner != byPolynomials || s.op.Op != term.Add || !c.terms.IsRegular(c.evaluate(e).term, t):
	case e.is(term.Neg):
		return lists.Map(s.summands(c, e.args[0], t), func(x *Expr) *Expr { return s.negate(s.t, x) })
	case e.is(term.Mul):
		xs, ys := s.summands(c, e.args[0], t), s.summands(c, e.args[1], t)
		for i := 0; i < len(xs)*len(ys) && len(xs)*len(ys) <= mostMultipliedOut; i++ {
			all = append(all, s.times(xs[i/len(ys)], ys[i%len(ys)]))
		}
		if all != nil {
			return all
		}
	}
	return []*Expr{s.lifted(e, t)}
}

// isPlainConversion reports whether one leaves the same real number, as all do but those of constants and counts.
func (s *spreader) isPlainConversion(c *setting, e *Expr) bool {
	const ofData = term.Variable | term.MayBeFraction
	x := c.evaluate(e.args[0]).term
	return !e.op.Rounds() || c.terms.Flags(x)&ofData == ofData && !e.Type().Format().NoInfinity
}

// addendOf returns nil for a value that makes no difference.
func (s *spreader) addendOf(c *setting, in scope, e *Expr) *addend {
	a := &addend{scope: in, whole: c.evaluate(e)}
	x, flags := a.whole.term, c.terms.FlagsAs(a.whole.term, s.t)
	s.mayBeMinusZero = s.mayBeMinusZero || flags&term.MayBeMinusZero != 0
	switch {
	case x.IsUntracked() || flags&term.Poisoned != 0:
		c.fail("a value that nothing wrote may be part of a sum")
	case isExtreme(s.op) && flags&term.MayBeNaN != 0:
		c.fail("an extreme is taken of values that may be NaN")
	case s.op.Op == term.Add && s.isZero(c, x):
		s.hasZero = s.hasZero || x == 0 && len(in.variables) == 0 && s.implies(in.guard)
		return nil
	case a.whole.expr == s.identity(s.op.Op.Of(s.t)):
		return nil
	}
	if a.whole.expr.kind == total && a.whole.expr.op.Op == s.op.Op || s.op.Op != term.Add {
		s.separateWhole(c, a)
	} else {
		s.separate(c, a)
	}
	return a
}

func (s *spreader) isZero(c *setting, x term.Term) bool {
	if c.terms.IsRegular(x, s.t) && c.terms.IsNothing(x, s.t) {
		return true
	}
	// A mask may be a large constant that is read as infinite.
	return c.terms.Flags(x)&(term.Huge|term.Infinite) != 0 && c.areEqual(x, 0, s.t, true)
}
