package indexed

import (
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

// simplify returns an integer that equals x here.
func (c *setting) simplify(x *poly.Int) *poly.Int { return c.simplifier.Int(x) }

func (c *setting) simplifyCond(cond *poly.Cond) *poly.Cond { return c.simplifier.Cond(cond) }

func (c *setting) simplifyAtom(a *poly.Atom) *poly.Int {
	variables := c.variablesOf(a.Value)
	switch owner := c.ownerOf(variables); {
	case a.Low.Cmp(a.High) == 0:
		return c.Big(a.Low)
	case a.Kind == poly.Variable || meet(variables, c.bound) && a.Kind != poly.Quotient && a.Kind != poly.Remainder:
		return nil
	case owner != c:
		return owner.simplify(a.Value)
	}
	args := lists.Map(a.Args, c.simplify)
	if a.Kind == poly.Quotient || a.Kind == poly.Remainder {
		q := c.quotient(args[0], args[1])
		if q == nil || a.Kind == poly.Quotient {
			return q
		}
		return args[0].Sub(q.Mul(args[1]))
	} else if !isChoice(a) {
		return nil
	}
	if test := c.simplifyCond(testOf(a)); c.implies(test) {
		return args[0]
	} else if c.refutes(test, false) {
		return args[1]
	}
	return nil
}

// quotient returns x / y with no division by a size, as for row * N + column, or nil.
func (c *setting) quotient(x, y *poly.Int) *poly.Int {
	if y.IsConst() || meet(c.variablesOf(y), c.bound) {
		return nil
	}
	stride := strideIn(x, y)
	content := exactQuotient(y, stride)
	q, r := x.LongDivision(stride)
	if meet(c.variablesOf(r), c.bound) {
		return nil
	}
	for _, carry := range []int64{0, -1, 1} {
		if c.implies(r.Sub(stride.Times(carry)).Within(c.Zero, stride.Plus(-1))) {
			return q.Plus(carry).Div(content)
		}
	}
	return nil
}

// strideIn returns the largest part of a divisor that the terms of x which have its sizes are multiples of.
func strideIn(x, divisor *poly.Int) *poly.Int {
	content, stride := divisor.Primitive()
	q, _ := x.LongDivision(stride)
	moving := x.Pool().Sum(lists.Filter(q.Terms, func(t poly.Term) bool { return t.Factors != nil })...)
	return stride.Mul(x.Pool().Big(new(big.Int).GCD(nil, nil, content.Low, moving.Content())))
}

// exact is simplify, with a case for each arm of a choice in x.
func (c *setting) exact(x *poly.Int) *poly.Int {
	x = c.simplify(x)
	for _, t := range x.Terms {
		if i := slices.IndexFunc(t.Factors, isChoice); i >= 0 {
			a := t.Factors[i]
			weight, rest := x.Split(a)
			if c.decide(testOf(a)) {
				return c.exact(rest.Add(weight.Mul(a.Args[0])))
			}
			return c.exact(rest.Add(weight.Mul(a.Args[1])))
		}
	}
	return x
}

func isChoice(a *poly.Atom) bool {
	return a.Kind == poly.Choice || a.Kind == poly.Minimum || a.Kind == poly.Maximum
}

// testOf returns when a choice is its first argument.
func testOf(a *poly.Atom) *poly.Cond {
	switch a.Kind {
	case poly.Minimum:
		return a.Args[1].GE(a.Args[0])
	case poly.Maximum:
		return a.Args[0].GE(a.Args[1])
	}
	return a.Test
}
