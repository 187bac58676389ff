package poly

import (
	"cmp"
	"math/big"
)

// A literal is x == 0 or x >= 0, with coefficients that have no common divisor and start positive.
type literal struct {
	literalKey
	rank int
}

type literalKey struct {
	x       *Int
	isEqual bool
}

// A Cond is true, false, or a choice of two others by a literal that is newer than all of theirs.
type Cond struct {
	literal *literal
	yes, no *Cond
	Traits
	pool *Pool
	id   int
}

func (c *Cond) IsConst() bool { return c.literal == nil }

func (p *Pool) node(l *literal, yes, no *Cond) *Cond {
	if yes == no {
		return yes
	}
	key := [3]int{l.rank, yes.id, no.id}
	if p.nodes[key] == nil {
		c := &Cond{literal: l, yes: yes, no: no, Traits: l.x.Traits, pool: p, id: p.next()}
		c.inherit(yes.Traits)
		c.inherit(no.Traits)
		p.nodes[key] = c
	}
	return p.nodes[key]
}

func (p *Pool) Bool(holds bool) *Cond {
	if holds {
		return p.True
	}
	return p.False
}

func (x *Int) GE(y *Int) *Cond { return x.Sub(y).sign(false) }

func (x *Int) LT(y *Int) *Cond { return x.GE(y).Not() }

func (x *Int) EQ(y *Int) *Cond { return x.Sub(y).sign(true) }

func (x *Int) Within(low, high *Int) *Cond { return x.GE(low).And(high.GE(x)) }

// sign compares x with zero, and looks into an indicator that stands alone.
func (x *Int) sign(isEqual bool) *Cond {
	if !x.IsConst() && len(x.Terms[0].Factors) == 1 {
		if a := x.Terms[0].Factors[0]; a.Kind == Choice && a.Args[0].IsConst() && a.Args[1].IsConst() {
			if q, r := x.Split(a); r.IsConst() {
				return a.Test.Choose(q.Mul(a.Args[0]).Add(r).sign(isEqual), q.Mul(a.Args[1]).Add(r).sign(isEqual))
			}
		}
	}
	return x.pool.compare(x, isEqual)
}

func (p *Pool) compare(x *Int, isEqual bool) *Cond {
	low, high := x.Low.Sign(), x.High.Sign()
	switch {
	case high < 0 || isEqual && low > 0:
		return p.False
	case low >= 0 && (!isEqual || high == 0):
		return p.True
	}
	g := x.Content()
	if isEqual && new(big.Int).Mod(x.Constant(), g).Sign() != 0 {
		return p.False
	}
	x = x.shrink(g)
	if x.Terms[0].Coefficient.Sign() < 0 {
		if isEqual {
			return p.compare(x.Times(-1), true)
		}
		return p.compare(x.Times(-1).Plus(-1), false).Not()
	}
	key := literalKey{x, isEqual}
	if p.literals[key] == nil {
		p.literals[key] = &literal{key, p.next()}
	}
	return p.node(p.literals[key], p.True, p.False)
}

func (c *Cond) rank() int {
	if c.IsConst() {
		return 0
	}
	return c.literal.rank
}

// given returns c with its first literal decided, if that is l.
func (c *Cond) given(l *literal, holds bool) *Cond {
	switch {
	case c.literal != l:
		return c
	case holds:
		return c.yes
	}
	return c.no
}

func (c *Cond) Choose(a, b *Cond) *Cond {
	p := c.pool
	switch {
	case c == p.True || a == b:
		return a
	case c == p.False:
		return b
	case a == p.True && b == p.False:
		return c
	}
	key := [3]*Cond{c, a, b}
	if known := p.choices[key]; known != nil {
		return known
	}
	first := c
	for _, other := range key {
		if other.rank() > first.rank() {
			first = other
		}
	}
	l := first.literal
	result := p.node(l, c.given(l, true).Choose(a.given(l, true), b.given(l, true)),
		c.given(l, false).Choose(a.given(l, false), b.given(l, false)))
	p.choices[key] = result
	return result
}

func (c *Cond) Not() *Cond { return c.Choose(c.pool.False, c.pool.True) }

func (c *Cond) And(d *Cond) *Cond { return c.Choose(d, c.pool.False) }

func (c *Cond) Or(d *Cond) *Cond { return c.Choose(c.pool.True, d) }

func (c *Cond) Xor(d *Cond) *Cond { return c.Choose(d.Not(), d) }

func (c *Cond) Implies(d *Cond) *Cond { return c.Choose(d, c.pool.True) }

// Under returns a condition that agrees with c wherever care holds, and is usually simpler. It is
// the restrict of Coudert and Madre.
func (c *Cond) Under(care *Cond) *Cond {
	p, memo := c.pool, map[[2]*Cond]*Cond{}
	var restrict func(c, care *Cond) *Cond
	restrict = func(c, care *Cond) (result *Cond) {
		if c.IsConst() || care.IsConst() {
			return c
		}
		if known := memo[[2]*Cond{c, care}]; known != nil {
			return known
		}
		switch l := c.literal; {
		case care.rank() > c.rank():
			result = restrict(c, care.yes.Or(care.no))
		case care.given(l, true) == p.False:
			result = restrict(c.no, care.no)
		case care.given(l, false) == p.False:
			result = restrict(c.yes, care.yes)
		default:
			result = p.node(l, restrict(c.yes, care.given(l, true)), restrict(c.no, care.given(l, false)))
		}
		memo[[2]*Cond{c, care}] = result
		return result
	}
	return restrict(c, care)
}

// Weaken returns what c implies without the comparisons whose sides are to be forgotten.
func (c *Cond) Weaken(forget func(*Int) bool) *Cond {
	return c.Rewrite(func(side *Int, isEqual bool) *Cond {
		if forget(side) {
			return nil
		}
		return c.pool.compare(side, isEqual)
	})
}

type Relation uint8

const (
	NonNegative Relation = iota
	Equal
	Unequal
)

// A Conjunct is one comparison that a condition implies.
type Conjunct struct {
	Side     *Int
	Relation Relation
	Cond     *Cond
}

// Conjuncts returns the comparisons that c implies, oldest first, and what else it says.
func (c *Cond) Conjuncts() (all []Conjunct, rest *Cond) {
	p := c.pool
	for rest = c; !c.IsConst(); c = c.yes.Or(c.no) {
		l := c.literal
		conjunct := Conjunct{l.x, NonNegative, p.node(l, p.True, p.False)}
		switch {
		case c.no == p.False && l.isEqual:
			conjunct.Relation = Equal
		case c.no == p.False:
		case c.yes != p.False:
			continue
		case l.isEqual:
			conjunct = Conjunct{l.x, Unequal, conjunct.Cond.Not()}
		default:
			conjunct = Conjunct{l.x.Times(-1).Plus(-1), NonNegative, conjunct.Cond.Not()}
		}
		all, rest = append([]Conjunct{conjunct}, all...), rest.Under(conjunct.Cond)
	}
	return all, rest
}

// Rewrite puts other conditions in place of c's tests. Where replace returns nil, it gives what c implies without that test.
func (c *Cond) Rewrite(replace func(side *Int, isEqual bool) *Cond) *Cond {
	memo := map[*Cond]*Cond{}
	var rewrite func(*Cond) *Cond
	rewrite = func(c *Cond) *Cond {
		if c.IsConst() || memo[c] != nil {
			return cmp.Or(memo[c], c)
		}
		side, isEqual, yes, no := c.Root()
		if other := replace(side, isEqual); other != nil {
			memo[c] = other.Choose(rewrite(yes), rewrite(no))
		} else {
			memo[c] = rewrite(yes).Or(rewrite(no))
		}
		return memo[c]
	}
	return rewrite(c)
}
