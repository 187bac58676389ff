package protocol

import (
	"math/big"
	"slices"

	"warpproof/internal/poly"
)

func shortest(forms ...*poly.Int) *poly.Int {
	return slices.MinFunc(forms, func(x, y *poly.Int) int { return len(x.Expression()) - len(y.Expression()) })
}

// shorten returns the same function of the sizes, in the shortest form that it finds.
func (c *counter) shorten(x *poly.Int) *poly.Int {
	x = withoutNeedlessRemainders(x)
	forms := []*poly.Int{x}
	for _, a := range poly.Atoms(x) {
		if byCases := c.byRemainder(x, a); byCases != nil {
			forms = append(forms, byCases)
		}
	}
	return shortest(forms...)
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

// byRemainder writes x by cases on a remainder such as rounds % 4, which unrolling leaves. It is nil for any other atom.
func (c *counter) byRemainder(x *poly.Int, a *poly.Atom) *poly.Int {
	const maxUnrolling = 8
	if a.Kind != poly.Remainder || a.Args[0].Atom() == nil || a.Args[0].Low.Sign() < 0 || !a.Args[1].IsConst() {
		return nil
	}
	rounds, unrolling := a.Args[0].Atom(), a.Args[1].Low.Int64()
	if unrolling > maxUnrolling {
		return nil
	}
	var cases []*poly.Int
	whole := rounds.Value.Div(a.Args[1])
	for rest := range unrolling {
		// A variable has an interval of its own, which decides more than the quotient's.
		least := c.Big(rounds.Low).Plus(unrolling - 1 - rest).Div(a.Args[1]).Low
		v := c.Variable("whole", least, new(big.Int).Set(whole.High), 0)
		inCase := poly.Values{rounds: v.Value.Times(unrolling).Plus(rest)}
		// The rounds may be a quotient, which a further division has merged with.
		for _, other := range poly.Atoms(x) {
			for offset := int64(0); offset < unrolling && other.Kind == poly.Quotient; offset++ {
				if rounds.Value.Plus(offset).Div(a.Args[1]) == other.Value {
					inCase[other] = v.Value.Plus((rest + offset) / unrolling)
				}
			}
		}
		cases = append(cases, withoutNeedlessRemainders(poly.Values{v: whole}.Substitution().Int(inCase.Substitution().Int(x))))
	}
	return byCases(a.Value, 0, cases)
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
		if c.neverQuickly(isSafe.Not()) {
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
