package protocol

import (
	"cmp"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

func shortest(forms ...*poly.Int) *poly.Int {
	return slices.MinFunc(forms, func(x, y *poly.Int) int { return len(x.Expression()) - len(y.Expression()) })
}

// shorten returns the same function of the sizes, in the shortest form that it finds.
func (c *counter) shorten(x *poly.Int) *poly.Int {
	x = withoutNeedlessRemainders(x)
	for _, size := range c.family.Variables {
		x = shortest(x, c.byPeriod(x, size))
	}
	return x
}

// withoutNeedlessRemainders writes each remainder with its quotient, wherever more than that cancels.
func withoutNeedlessRemainders(x *poly.Int) *poly.Int {
	var inner *poly.Substitution
	inner = poly.Replacing(func(a *poly.Atom) *poly.Int {
		if a.Kind != poly.Quotient {
			return nil
		}
		quotient := inner.Int(a.Args[0]).Div(a.Args[1])
		return shortest(quotient, expandRemainders(quotient, nil))
	})
	x = inner.Int(x)
	x = shortest(x, expandRemainders(x, nil))
	for _, a := range poly.Atoms(x) {
		if a.Kind == poly.Remainder {
			x = shortest(x, expandRemainders(x, a))
		}
	}
	return x
}

// expandRemainders expands only one, unless that is nil.
func expandRemainders(x *poly.Int, only *poly.Atom) *poly.Int {
	var expand *poly.Substitution
	expand = poly.Replacing(func(a *poly.Atom) *poly.Int {
		if a.Kind != poly.Remainder || a.Args[1].Low.Sign() <= 0 || only != nil && a != only {
			return nil
		}
		whole, divisor := expand.Int(a.Args[0]), expand.Int(a.Args[1])
		return whole.Sub(whole.Div(divisor).Mul(divisor))
	})
	return expand.Int(x)
}

// byPeriod shortens the function of one size that stands beside each product of other factors.
func (c *counter) byPeriod(x *poly.Int, size *poly.Atom) *poly.Int {
	isOfOthers := func(a *poly.Atom) bool {
		return slices.ContainsFunc(poly.Atoms(a.Value), func(v *poly.Atom) bool { return v.Kind == poly.Variable && v != size })
	}
	var products []*poly.Int
	beside := map[*poly.Int]*poly.Int{}
	for _, t := range x.Terms {
		product := c.Sum(poly.Term{Coefficient: c.One.Low, Factors: lists.Filter(t.Factors, isOfOthers)})
		if beside[product] == nil {
			products, beside[product] = append(products, product), c.Zero
		}
		own := poly.Term{Coefficient: t.Coefficient, Factors: slices.DeleteFunc(slices.Clone(t.Factors), isOfOthers)}
		beside[product] = beside[product].Add(c.Sum(own))
	}
	result := c.Zero
	for _, product := range products {
		own := beside[product]
		if len(poly.Atoms(own)) > 2 {
			own = shortest(own, withoutNeedlessRemainders(cmp.Or(c.axes.ByPeriod(own, size), own)))
		}
		result = result.Add(product.Mul(own))
	}
	return result
}

// byCases is cases[0] where x is first, and so on. The last is for all greater values too.
// What all have in common stays outside.
func byCases(x *poly.Int, first int64, cases []*poly.Int) *poly.Int {
	p := x.Pool()
	for _, t := range slices.Concat(cases[0].Terms, cases[len(cases)-1].Terms) {
		for _, factor := range t.Factors {
			var inside []*poly.Int
			for _, each := range cases {
				if q, r := each.Split(factor); r == p.Zero {
					inside = append(inside, q)
				}
			}
			if len(inside) == len(cases) {
				return factor.Value.Mul(byCases(x, first, inside))
			}
		}
	}
	result := cases[0]
	for i := 1; i < len(cases); i++ {
		if cases[i] != cases[i-1] {
			result = x.GE(p.Const(first+int64(i))).Pick(cases[i], result)
		}
	}
	return result
}

// forC returns x with no division of a number that may be negative, which C would round the other way.
func (c *counter) forC(x *poly.Int) *poly.Int {
	var rewrite *poly.Substitution
	rewrite = poly.Replacing(func(a *poly.Atom) *poly.Int {
		if a.Kind != poly.Quotient && a.Kind != poly.Remainder {
			return nil
		}
		isSafe := a.Args[0].GE(c.Zero).And(a.Args[1].GE(c.One))
		if c.neverCheaply(isSafe.Not()) {
			return nil
		}
		whole, divisor := rewrite.Int(a.Args[0]), rewrite.Int(a.Args[1])
		positive := divisor.Max(c.One)
		quotient := whole.Max(c.Zero).Div(positive).Sub(positive.Sub(whole).Plus(-1).Max(c.Zero).Div(positive))
		if a.Kind == poly.Remainder {
			return whole.Sub(quotient.Mul(positive)).Mul(divisor.GE(c.One).Indicator())
		}
		return quotient.Mul(divisor.GE(c.One).Indicator())
	})
	return rewrite.Int(x)
}
