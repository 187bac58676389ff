package poly

import (
	"fmt"
	"math/big"
	"slices"
)

type Kind uint8

// The kinds of Atom, with their printed forms.
const (
	Variable  Kind = iota // N
	Quotient              // a / b, rounded down, and 0 unless b > 0
	Remainder             // a % b, likewise
	Choice                // c ? a : b
	Minimum               // min(a, b)
	Maximum               // max(a, b)
	Function              // f(...), of which only the last two arguments say anything: they bound it
	Table                 // table[a], where a is never past its constant entries
)

// An Atom is a factor of a Term.
type Atom struct {
	Kind      Kind
	Name      string
	Args      []*Int
	Test      *Cond
	Low, High *big.Int
	Traits
	// Unit is above 1 for a variable that stands for a size divided by it.
	Unit    int64
	Value   *Int // the atom alone
	entries []uint64
	id      int
}

type atomKey struct {
	kind Kind
	name string
	test *Cond
	args string
}

func (p *Pool) finish(a *Atom) *Atom {
	a.id = p.next()
	a.Value = p.Sum(Term{one, []*Atom{a}})
	return a
}

// Variable returns a new variable that lies in an interval.
func (p *Pool) Variable(name string, low, high *big.Int, marks Mark) *Atom {
	return p.finish(&Atom{Name: name, Low: low, High: greatest(low, high), Traits: Traits{Marks: marks}})
}

func (p *Pool) intern(a Atom) *Int {
	if a.Low.Cmp(a.High) == 0 {
		return p.Big(a.Low)
	}
	key := atomKey{kind: a.Kind, name: a.Name, test: a.Test}
	for _, arg := range a.Args {
		key.args += fmt.Sprint(arg.id, " ")
		a.inherit(arg.Traits)
	}
	if a.Test != nil {
		marks := a.Marks
		a.inherit(a.Test.Traits)
		a.Marks = marks | a.Test.Marks&^(Opaque|Address)
	}
	a.depth++
	if p.atoms[key] == nil {
		p.atoms[key] = p.finish(&a)
	}
	return p.atoms[key].Value
}

// Apply returns an unknown function of some arguments, which lies from low to high. Its marks say
// whether it is Opaque.
func (p *Pool) Apply(name string, low, high *Int, marks Mark, args ...*Int) *Int {
	return p.intern(Atom{Kind: Function, Name: name, Args: append(slices.Clone(args), low, high),
		Low: low.Low, High: greatest(low.Low, high.High), Traits: Traits{Marks: marks}})
}

// Atom returns the atom that x is, or nil.
func (x *Int) Atom() *Atom {
	if len(x.Terms) == 1 && len(x.Terms[0].Factors) == 1 && x.Terms[0].Factors[0].Value == x {
		return x.Terms[0].Factors[0]
	}
	return nil
}

// multiples returns the q and r of x = d·q + r in which no term of r is a multiple of d.
func (x *Int) multiples(d *big.Int) (q, r *Int) {
	var whole, rest []Term
	for _, t := range x.Terms {
		quotient, remainder := new(big.Int).DivMod(t.Coefficient, d, new(big.Int))
		if remainder.Sign() == 0 || t.Factors == nil {
			whole, rest = append(whole, Term{quotient, t.Factors}), append(rest, Term{remainder, t.Factors})
		} else {
			rest = append(rest, t)
		}
	}
	return x.pool.Sum(whole...), x.pool.Sum(rest...)
}

// DivMod returns the quotient, rounded down, and the remainder. Both are 0 unless y is positive.
func (x *Int) DivMod(y *Int) (q, r *Int) {
	p, zero := x.pool, new(big.Int)
	switch {
	case y.High.Sign() <= 0:
		return p.Zero, p.Zero
	case !y.IsConst():
		high := greatest(new(big.Int).Div(x.High, greatest(y.Low, one)), zero)
		return p.intern(Atom{Kind: Quotient, Args: []*Int{x, y}, Low: least(x.Low, zero), High: high}),
			p.intern(Atom{Kind: Remainder, Args: []*Int{x, y}, Low: zero, High: new(big.Int).Sub(y.High, one)})
	}
	d := y.Low
	if low := new(big.Int).Div(x.Low, d); low.Cmp(new(big.Int).Div(x.High, d)) == 0 {
		return p.Big(low), x.Sub(y.Mul(p.Big(low)))
	}
	if q := x.byReciprocal(d); q != nil {
		return q, x.Sub(q.Mul(y))
	}
	if a := x.Atom(); a != nil && a.Kind == Quotient && a.Args[1].IsConst() {
		return a.Args[0].Div(a.Args[1].Mul(y)),
			p.intern(Atom{Kind: Remainder, Args: []*Int{x, y}, Low: zero, High: new(big.Int).Sub(d, one)})
	}
	whole, rest := x.multiples(d)
	if whole != p.Zero {
		q, r = rest.DivMod(y)
		return whole.Add(q), r
	}
	if g := new(big.Int).GCD(nil, nil, x.Content(), d); g.Cmp(one) > 0 {
		q, r = x.shrink(g).DivMod(y.shrink(g))
		return q, r.Mul(p.Big(g)).Add(p.Big(new(big.Int).Mod(x.Constant(), g)))
	}
	return p.intern(Atom{Kind: Quotient, Args: []*Int{x, y}, Low: new(big.Int).Div(x.Low, d), High: new(big.Int).Div(x.High, d)}),
		p.intern(Atom{Kind: Remainder, Args: []*Int{x, y}, Low: zero, High: new(big.Int).Sub(d, one)})
}

func (x *Int) Div(y *Int) *Int {
	q, _ := x.DivMod(y)
	return q
}

func (x *Int) Mod(y *Int) *Int {
	_, r := x.DivMod(y)
	return r
}

func (x *Int) Abs() *Int { return x.GE(x.pool.Zero).Pick(x, x.Times(-1)) }

// Quo divides as C does, rounding towards zero.
func (x *Int) Quo(y *Int) *Int {
	q, zero := x.Abs().Div(y.Abs()), x.pool.Zero
	return x.GE(zero).Xor(y.GE(zero)).Pick(q.Times(-1), q)
}

func (x *Int) Min(y *Int) *Int {
	if c := y.GE(x); c.IsConst() {
		return c.Pick(x, y)
	} else if x.GE(y) == x.pool.True {
		return y
	}
	return x.pool.intern(Atom{Kind: Minimum, Args: []*Int{x, y}, Low: least(x.Low, y.Low), High: least(x.High, y.High)})
}

func (x *Int) Max(y *Int) *Int {
	if smaller := x.Min(y); smaller == x || smaller == y {
		return x.Add(y).Sub(smaller)
	}
	return x.pool.intern(Atom{Kind: Maximum, Args: []*Int{x, y}, Low: greatest(x.Low, y.Low), High: greatest(x.High, y.High)})
}

// Indicator is 1 where c holds, and 0 elsewhere.
func (c *Cond) Indicator() *Int { return c.Pick(c.pool.One, c.pool.Zero) }

func (x *Int) isBit() bool { return x.Low.Sign() >= 0 && x.High.Cmp(one) <= 0 }

func (c *Cond) Pick(x, y *Int) *Int {
	p := c.pool
	switch {
	case c == p.True || x == y:
		return x
	case c == p.False:
		return y
	case x == p.One && y == p.Zero:
		return p.intern(Atom{Kind: Choice, Test: c, Args: []*Int{x, y}, Low: y.Low, High: x.Low})
	case x.isBit() && y.isBit():
		return c.Choose(x.GE(p.One), y.GE(p.One)).Indicator()
	}
	if gap := x.Sub(y); gap.IsConst() {
		return y.Add(c.Indicator().Mul(gap))
	}
	// What both have stays outside, so that a pointer keeps its array.
	common := p.Sum(slices.DeleteFunc(slices.Clone(x.Terms), func(t Term) bool {
		return !slices.ContainsFunc(y.Terms, func(u Term) bool {
			return slices.Equal(t.Factors, u.Factors) && t.Coefficient.Cmp(u.Coefficient) == 0
		})
	})...)
	x, y = x.Sub(common), y.Sub(common)
	g := new(big.Int).GCD(nil, nil, new(big.Int).GCD(nil, nil, x.Content(), x.Constant()),
		new(big.Int).GCD(nil, nil, y.Content(), y.Constant()))
	if x.Has(Address) || y.Has(Address) {
		g = one
	}
	x, y = x.shrink(g), y.shrink(g)
	if x.isBit() && y.isBit() {
		return common.Add(p.Big(g).Mul(c.Pick(x, y)))
	}
	choice := Atom{Kind: Choice, Test: c, Args: []*Int{x, y}, Low: least(x.Low, y.Low), High: greatest(x.High, y.High)}
	return common.Add(p.Big(g).Mul(p.intern(choice)))
}

// definition is a condition that fixes the atom's value, or says all that is known of it.
func (a *Atom) definition() *Cond {
	x := a.Value
	p, test := x.pool, a.Test
	switch a.Kind {
	case Variable:
		return p.True
	case Function:
		return x.Within(a.Args[len(a.Args)-2], a.Args[len(a.Args)-1])
	case Quotient:
		return a.Args[1].GE(p.One).Choose(a.Args[0].Sub(x.Mul(a.Args[1])).Within(p.Zero, a.Args[1].Plus(-1)), x.EQ(p.Zero))
	case Remainder:
		return a.Args[1].GE(p.One).Choose(x.EQ(a.Args[0].Sub(a.Args[0].Div(a.Args[1]).Mul(a.Args[1]))), x.EQ(p.Zero))
	case Table:
		return x.EQ(a.spelt())
	case Minimum:
		test = a.Args[1].GE(a.Args[0])
	case Maximum:
		test = a.Args[0].GE(a.Args[1])
	}
	return test.Choose(p.compare(x.Sub(a.Args[0]), true), p.compare(x.Sub(a.Args[1]), true))
}
