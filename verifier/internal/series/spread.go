package series

import (
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// An addend is a factor that is the same in every round, and always a number, times a summand that is taken in each round of some loops.
type addend struct {
	factor, summand term.Term
	loops           []loop
}

type loop struct {
	depth int
	count affine.Linear
}

// A spreader takes the body of one Total apart.
type spreader struct {
	*Terms
	op            term.Op
	t             term.Type // of every addend. No part of the body is wider
	multipliesOut bool
	separated     map[term.Term][2]term.Term
	left          int // how many more addends it may make
}

const (
	maxAddends                = 1 << 19
	tooManyAddends term.Limit = "a sum has too many different terms"
)

// spread returns the addends of a Total, and their type.
func (s *Terms) spread(total Total, multipliesOut bool) ([]addend, term.Type) {
	p := &spreader{Terms: s, op: total.Op, t: total.Type, multipliesOut: multipliesOut, left: maxAddends}
	p.separated = map[term.Term][2]term.Term{}
	if p.t.IsFloat() {
		p.t = s.widestIn(total.Body, wider(p.t, term.F32))
	}
	return p.total(total, 0), p.t
}

func wider(a, b term.Type) term.Type {
	if a.IsFloat() && b.IsFloat() && b.Width() > a.Width() {
		return b
	}
	return a
}

func (s *Terms) widestIn(x term.Term, t term.Type) term.Type {
	s.WalkShapes(func(v *term.View) bool {
		t = wider(t, v.Type)
		return t != term.F64
	}, x)
	return t
}

func (p *spreader) moves(x term.Term) bool { return p.ScopeOf(x)&InLoops != 0 }

// lift returns x, of the type from, in that of the addends.
func (p *spreader) lift(x term.Term, from term.Type) term.Term {
	if from == p.t {
		return x
	}
	return p.Apply(term.Convert.Between(from, p.t), x, 0, 0)
}

func (p *spreader) times(x, y term.Term) term.Term { return p.Binary(term.Mul, p.t, x, y) }

func (p *spreader) total(total Total, bound Scope) []addend {
	list := p.addends(nil, total.Body, total.Type, bound|1<<total.Depth)
	for i := range list {
		list[i].loops = append([]loop{{total.Depth, total.Count}}, list[i].loops...)
	}
	return list
}

// addends appends those of x, in which some loops are bound.
func (p *spreader) addends(list []addend, x term.Term, t term.Type, bound Scope) []addend {
	p.left--
	if p.left < 0 {
		panic(tooManyAddends)
	}
	v := p.View(x)
	total, isTotal := p.TotalOf(x)
	switch isSum := p.op == term.Add; {
	case !p.moves(x) || v.Type != t:
	case isTotal && total.Op == p.op && bound>>total.Depth&1 == 0:
		return append(list, p.total(total, bound)...)
	case v.Op == term.Convert && wider(p.t, v.From) == p.t:
		return p.addends(list, v.Args[0], v.From, bound)
	case v.IsBlurred():
		return p.addends(list, v.Args[0], t, bound)
	case v.Op == p.op:
		return p.addends(p.addends(list, v.Args[0], t, bound), v.Args[1], t, bound)
	case isSum && v.Op == term.Sub:
		return p.scaled(p.addends(list, v.Args[0], t, bound), p.minusOne(), v.Args[1], t, bound)
	case isSum && v.Op == term.Neg:
		return p.scaled(list, p.minusOne(), v.Args[0], t, bound)
	case isSum && v.Op == term.Mul:
		return p.product(list, v.Args[0], v.Args[1], t, bound)
	case isSum && (v.Op == term.MulAdd || v.Op == term.Run):
		list = p.addends(list, v.Args[2], t, bound)
		for i := range max(1, v.Count) {
			x, y := v.Factors(i)
			list = p.product(list, x, y, t, bound)
		}
		return list
	case isSum && v.Op == term.Div:
		if reciprocal, ok := p.reciprocal(v.Args[1], t); ok {
			return p.scaled(list, reciprocal, v.Args[0], t, bound)
		}
	}
	if p.op != term.Add {
		return append(list, addend{factor: p.One(p.t), summand: p.lift(x, t)})
	}
	factor, summand := p.factor(x, t)
	return append(list, addend{factor: factor, summand: summand})
}

func (p *spreader) minusOne() term.Term {
	if p.t.IsFloat() {
		return p.Number(p.t, -1)
	}
	return p.Bits(p.t.Mask())
}

func (p *spreader) isFactor(x term.Term, t term.Type) bool { return !p.moves(x) && p.IsRegular(x, t) }

func (p *spreader) reciprocal(x term.Term, t term.Type) (term.Term, bool) {
	if !p.isFactor(x, t) {
		return 0, false
	}
	r := p.Binary(term.Div, p.t, p.One(p.t), p.lift(x, t))
	return r, p.IsRegular(r, p.t)
}

func (p *spreader) scaled(list []addend, factor, x term.Term, t term.Type, bound Scope) []addend {
	first := len(list)
	list = p.addends(list, x, t, bound)
	for i := first; i < len(list); i++ {
		list[i].factor = p.times(list[i].factor, factor)
	}
	return list
}

func (p *spreader) product(list []addend, x, y term.Term, t term.Type, bound Scope) []addend {
	const mostMultipliedOut = 16
	switch {
	case p.isFactor(x, t):
		return p.scaled(list, p.lift(x, t), y, t, bound)
	case p.isFactor(y, t):
		return p.scaled(list, p.lift(y, t), x, t, bound)
	case p.multipliesOut && p.IsRegular(x, t) && p.IsRegular(y, t):
		const all = InLoops // so that no Total is opened
		xs, ys := p.addends(nil, x, t, all), p.addends(nil, y, t, all)
		if len(xs)*len(ys) > mostMultipliedOut {
			break
		}
		for _, a := range xs {
			for _, b := range ys {
				list = append(list, addend{factor: p.times(a.factor, b.factor), summand: p.times(a.summand, b.summand)})
			}
		}
		return list
	}
	f, m := p.factor(x, t)
	g, n := p.factor(y, t)
	return append(list, addend{factor: p.times(f, g), summand: p.times(m, n)})
}

// factor writes x as a product of what is the same in every round and the rest.
func (p *spreader) factor(x term.Term, t term.Type) (fixed, moving term.Term) {
	one, v := p.One(p.t), p.View(x)
	switch {
	case p.isFactor(x, t):
		return p.lift(x, t), one
	case !p.moves(x) || v.Type != t:
	case v.Op == term.Convert && wider(p.t, v.From) == p.t:
		return p.factor(v.Args[0], v.From)
	case v.Op == term.Neg:
		fixed, moving = p.factor(v.Args[0], t)
		return p.times(fixed, p.minusOne()), moving
	case v.Op == term.Mul:
		f, m := p.factor(v.Args[0], t)
		g, n := p.factor(v.Args[1], t)
		return p.times(f, g), p.times(m, n)
	case v.Op == term.Div:
		if reciprocal, ok := p.reciprocal(v.Args[1], t); ok {
			fixed, moving = p.factor(v.Args[0], t)
			return p.times(fixed, reciprocal), moving
		}
	case v.Op == term.Call && term.Function(v.Aux) <= term.Exp10 && p.IsRegular(v.Args[0], t):
		if parts := p.separate(v.Args[0], t); parts[0] != 0 {
			return p.lift(p.Apply(v.Operation, parts[0], 0, 0), t), p.lift(p.Apply(v.Operation, parts[1], 0, 0), t)
		}
	}
	return one, p.lift(x, t)
}

// separate writes a regular x as a sum of what is the same in every round and the rest.
func (p *spreader) separate(x term.Term, t term.Type) [2]term.Term {
	if !p.moves(x) {
		return [2]term.Term{x, 0}
	}
	return memo.Get(p.separated, x, func() (parts [2]term.Term) {
		v := p.View(x)
		var a, b [2]term.Term
		op := v.Operation
		switch {
		case v.Type != t:
		case v.Op == term.Add || v.Op == term.Sub:
			a, b = p.separate(v.Args[0], t), p.separate(v.Args[1], t)
		case v.Op == term.MulAdd:
			a, b, op = p.separate(p.Binary(term.Mul, t, v.Args[0], v.Args[1]), t), p.separate(v.Args[2], t), term.Add.Of(t)
		case v.Op == term.Neg || v.Op == term.Convert:
			a = p.separate(v.Args[0], v.From)
		case (v.Op == term.Mul || v.Op == term.Div) && !p.moves(v.Args[1]):
			a = p.separate(v.Args[0], t)
			if a[0] != 0 {
				b = [2]term.Term{v.Args[1], v.Args[1]}
			}
		case v.Op == term.Mul && !p.moves(v.Args[0]):
			a = p.separate(v.Args[1], t)
			if a[0] != 0 {
				b = [2]term.Term{v.Args[0], v.Args[0]}
			}
		}
		if a[0] == 0 && b[0] == 0 || v.Op == term.Convert && p.Rounds(op, a[0]) {
			return [2]term.Term{0, x}
		}
		return [2]term.Term{p.Apply(op, a[0], b[0], 0), p.Apply(op, a[1], b[1], 0)}
	})
}

// IsNothing reports whether a regular x is plainly a zero.
func (s *Terms) IsNothing(x term.Term, t term.Type) bool {
	if bits, ok := s.Constant(x); ok {
		return bits == 0 || t.IsFloat() && t.Float(bits) == 0
	}
	switch v := s.View(x); v.Op {
	case term.Mul:
		return s.IsNothing(v.Args[0], v.From) || s.IsNothing(v.Args[1], v.From)
	case term.Div, term.Convert, term.Neg:
		return s.IsNothing(v.Args[0], v.From)
	}
	return false
}
