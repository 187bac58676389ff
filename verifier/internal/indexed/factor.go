package indexed

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/term"
)

// A product is some finite factors, in the type of the addends.
type product struct {
	*spreader
	in    *setting
	a     *addend
	fixed []*Expr
	moved []*Expr
}

func (s *spreader) times(factors ...*Expr) *Expr {
	if len(factors) == 0 {
		return s.Number(s.t, 1)
	} else if len(factors) == 1 {
		return factors[0]
	}
	return s.Apply(term.Mul.Of(s.t), s.times(factors[:len(factors)-1]...), factors[len(factors)-1])
}

func (a *addend) moves(b *Builder, e *Expr) bool { return meet(b.freeIn(e), a.variables) }

// innerTotal returns the total by the same operation that e is, or nil.
func (s *spreader) innerTotal(e *Expr) *Expr {
	inside := e
	if s.isLift(e) {
		inside = e.args[0]
	}
	if inside.kind == total && inside.op.Op == s.op.Op {
		return e
	}
	return nil
}

// separateWhole takes no factor out of an addend.
func (s *spreader) separateWhole(_ *setting, a *addend) {
	a.inner = s.innerTotal(a.whole.expr)
	if a.inner != nil || a.moves(s.Builder, a.whole.expr) {
		a.factor, a.summand = s.times(), a.whole.expr
	}
}

// separate takes out of a term of a sum what is the same in all its rounds.
func (s *spreader) separate(c *setting, a *addend) {
	if s.innerTotal(a.whole.expr) != nil || !c.terms.IsRegular(a.whole.term, s.t) {
		s.separateWhole(c, a)
		return
	}
	p := &product{spreader: s, in: c, a: a}
	p.add(a.whole.expr, s.t)
	factors := p.moved
	if factors == nil {
		factors = p.fixed
	}
	if sums := lists.Filter(factors, func(e *Expr) bool { return s.innerTotal(e) != nil }); len(sums) == 1 {
		others := slices.Concat(p.fixed, p.moved)
		i := slices.Index(others, sums[0])
		a.inner, a.multiple = sums[0], s.times(slices.Delete(others, i, i+1)...)
	}
	if p.moved != nil {
		a.factor, a.summand = s.times(p.fixed...), s.times(p.moved...)
	}
	if p.moved != nil && a.inner == nil {
		p.cancelExtremes()
	}
}

// cancelExtremes leaves out a running maximum that a summand does not depend on after all.
func (p *product) cancelExtremes() {
	a := p.a
	plain := p.rewrite(a.summand, nil, func(e *Expr) *Expr {
		if e.kind != total {
			return nil
		} else if isExtreme(e.op) && a.moves(p.Builder, e) {
			return p.Bits(e.Type(), 0)
		}
		return e
	})
	if plain == a.summand {
		return
	}
	if v := p.in.evaluate(plain); p.areEqual(v.term, p.in.evaluate(a.summand).term, p.t, true) && p.terms.IsRegular(v.term, p.t) {
		a.summand = v.expr
	}
}

func (p *product) isRegular(e *Expr, t term.Type) bool {
	return p.terms.IsRegular(p.in.evaluate(e).term, t)
}

func (p *product) areRegular(e *Expr) bool {
	return !slices.ContainsFunc(e.args, func(arg *Expr) bool { return !p.isRegular(arg, e.op.From) })
}

// add takes the factors of a finite value.
func (p *product) add(e *Expr, t term.Type) {
	switch {
	case e.kind != apply || e.Type() != t || !p.areRegular(e):
	case e.is(term.Convert) && p.isPlainConversion(p.in, e):
		p.add(e.args[0], e.op.From)
		return
	case e.is(term.Mul):
		p.add(e.args[0], t)
		p.add(e.args[1], t)
		return
	case e.is(term.Neg):
		p.fixed = append(p.fixed, p.Number(p.t, -1))
		p.add(e.args[0], t)
		return
	case e.is(term.Div) && t.IsFloat():
		if reciprocal := p.Apply(term.Div.Of(p.t), p.times(), p.lifted(e.args[1], t)); p.isRegular(reciprocal, p.t) {
			p.add(e.args[0], t)
			p.put(reciprocal)
			return
		}
	case e.is(term.Call) && term.Function(e.op.Aux) <= term.Exp10 && p.a.moves(p.Builder, e):
		if fixed, moved := p.apart(e.args[0], t); fixed != nil {
			power := term.Function(e.op.Aux).Of(p.t)
			p.put(p.Apply(power, fixed))
			p.put(p.Apply(power, moved))
			return
		}
	}
	p.put(p.lifted(e, t))
}

func (p *product) put(factor *Expr) {
	if p.a.moves(p.Builder, factor) {
		p.moved = append(p.moved, factor)
	} else {
		p.fixed = append(p.fixed, factor)
	}
}

// apart writes a finite value as a sum of what is the same in all rounds and the rest. Either may be nil.
func (p *product) apart(e *Expr, t term.Type) (fixed, moved *Expr) {
	if !p.a.moves(p.Builder, e) {
		return p.lifted(e, t), nil
	}
	parts := []*Expr(nil)
	switch {
	case e.Type() != t:
	case e.kind == total && e.op.Op == term.Add:
		// What a sum has apart from its rounds may be fixed, as a bias or a maximum is.
		rounds := lists.Filter(e.args, func(part *Expr) bool { return part.kind == choice || p.a.moves(p.Builder, part) })
		if len(rounds) < len(e.args) {
			parts = append(lists.Filter(e.args, func(part *Expr) bool { return !slices.Contains(rounds, part) }), p.Total(e.op, rounds...))
		}
	case e.kind != apply || !p.areRegular(e):
	case e.is(term.Convert) && p.isPlainConversion(p.in, e):
		return p.apart(e.args[0], e.op.From)
	case p.chainOf(e).Op == term.Add && !e.is(term.Select):
		parts = p.operands(e)
	case e.is(term.Neg):
		return p.scaled(e.args[0], t, func(x *Expr) *Expr { return p.negate(p.t, x) })
	case (e.is(term.Mul) || e.is(term.Div)) && !p.a.moves(p.Builder, e.args[1]):
		return p.scaled(e.args[0], t, func(x *Expr) *Expr { return p.Apply(e.op.Op.Of(p.t), x, p.lifted(e.args[1], t)) })
	case e.is(term.Mul) && !p.a.moves(p.Builder, e.args[0]):
		return p.scaled(e.args[1], t, func(x *Expr) *Expr { return p.times(p.lifted(e.args[0], t), x) })
	}
	if parts == nil {
		return nil, p.lifted(e, t)
	}
	for _, part := range parts {
		x, y := p.apart(part, t)
		fixed, moved = p.plus(fixed, x), p.plus(moved, y)
	}
	return fixed, moved
}

func (p *product) scaled(e *Expr, t term.Type, scale func(*Expr) *Expr) (fixed, moved *Expr) {
	fixed, moved = p.apart(e, t)
	if fixed != nil {
		fixed = scale(fixed)
	}
	return fixed, scale(moved)
}

func (p *product) plus(x, y *Expr) *Expr {
	if x == nil || x == p.Bits(p.t, 0) && y != nil {
		return y
	} else if y == nil {
		return x
	}
	return p.Apply(term.Add.Of(p.t), x, y)
}
