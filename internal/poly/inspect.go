package poly

import (
	"math/big"
	"slices"
	"strings"
)

// ID orders the expressions of a pool by age.
func (x *Int) ID() int { return x.id }

// Root returns the first comparison of a condition that is not constant, `side == 0` or `side >= 0`, and what follows each answer.
func (c *Cond) Root() (side *Int, isEqual bool, yes, no *Cond) {
	return c.literal.x, c.literal.isEqual, c.yes, c.no
}

// Test is the comparison that Root describes.
func (x *Int) Test(isEqual bool) *Cond { return x.sign(isEqual) }

// With returns the atom with other arguments, and another test if it is a Choice.
func (a *Atom) With(args []*Int, test *Cond) *Int {
	other := *a
	other.Args, other.Test = args, test
	return Replacing(func(a *Atom) *Int { return a.Value }).rebuild(&other)
}

// Product returns a term with no coefficient.
func (p *Pool) Product(factors ...*Atom) *Int {
	factors = slices.Clone(factors)
	slices.SortFunc(factors, func(f, g *Atom) int { return f.id - g.id })
	return p.Sum(Term{one, factors})
}

// Degree returns how many factors the longest term has.
func (x *Int) Degree() int {
	if len(x.Terms) == 0 {
		return 0
	}
	return len(x.Terms[0].Factors)
}

// Primitive returns the c and p of x = c·p, where the coefficients of p have no common divisor. x must not be zero.
func (x *Int) Primitive() (c, p *Int) {
	g := new(big.Int).GCD(nil, nil, x.Content(), x.Constant())
	return x.pool.Big(g), x.shrink(g)
}

// LongDivision returns a q and r of x = y·q + r in which no term of r is a multiple of the first term of y, which is not zero.
func (x *Int) LongDivision(y *Int) (q, r *Int) {
	const maxSteps = 64
	p, lead := x.pool, y.Terms[0]
	q, r = p.Zero, x
	for range maxSteps {
		var found *Int
		for i := 0; i < len(r.Terms) && found == nil; i++ {
			found = p.divideTerm(r.Terms[i], lead)
		}
		if found == nil {
			break
		}
		q, r = q.Add(found), r.Sub(found.Mul(y))
	}
	return q, r
}

// divideTerm returns nil unless t is a multiple of by.
func (p *Pool) divideTerm(t, by Term) *Int {
	coefficient, remainder := new(big.Int).QuoRem(t.Coefficient, by.Coefficient, new(big.Int))
	factors := slices.Clone(t.Factors)
	for _, f := range by.Factors {
		i := slices.Index(factors, f)
		if i < 0 {
			return nil
		}
		factors = slices.Delete(factors, i, i+1)
	}
	if remainder.Sign() != 0 {
		return nil
	} else if len(factors) == 0 {
		factors = nil
	}
	return p.Sum(Term{coefficient, factors})
}

// IsElement reports whether an atom is that of a tensor of integers, which is the same function in every program.
func (a *Atom) IsElement() bool { return a.Kind == Function && strings.HasSuffix(a.Name, "[]") }

// Recomposed returns x with u in place of each y·(u / y) + u % y, as where a flat index is taken apart and put together again.
func (x *Int) Recomposed() *Int {
	for _, t := range x.Terms {
		for _, a := range t.Factors {
			if a.Kind != Remainder || a.Args[1].Low.Sign() <= 0 {
				continue
			}
			u, y := a.Args[0], a.Args[1]
			quotients := []*Int{u.Div(y)}
			if inner := u.Atom(); inner != nil && inner.Kind == Quotient && inner.Args[1].Low.Sign() > 0 {
				quotients = append(quotients, inner.Args[0].Div(inner.Args[1].Mul(y)))
			}
			weight, rest := x.Split(a)
			for _, q := range quotients {
				whole := weight.Mul(y).Mul(q)
				if others := rest.Sub(whole); len(others.Terms) == len(rest.Terms)-len(whole.Terms) && !q.IsConst() {
					return others.Add(weight.Mul(u)).Recomposed()
				}
			}
		}
	}
	return x
}
