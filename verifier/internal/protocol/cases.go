package protocol

import (
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

// To count a node, its conditions are first brought to comparisons in which a thread's index only adds a number.

const maxValueCases = 8

// A valueCase is what an expression is under a condition.
type valueCase struct {
	when  *poly.Cond
	value *poly.Int
}

func readsData(x *poly.Int) bool {
	return slices.ContainsFunc(poly.Atoms(x), func(a *poly.Atom) bool { return a.Kind == poly.Function })
}

// indices is that a block and a thread exist. Unlike the domain, it does not say that the launch is valid.
func (l *launch) indices() *poly.Cond {
	exist := l.shared.Pool().True
	for i := range 3 {
		exist = exist.And(l.blockIdx[i].LT(l.grid[i])).And(l.threadIdx[i].LT(l.block[i]))
	}
	return exist
}

// termsOf returns the sum of those terms of x that are wanted.
func termsOf(x *poly.Int, wanted func(*poly.Int) bool) *poly.Int {
	return x.Pool().Sum(lists.Filter(x.Terms, func(t poly.Term) bool { return wanted(x.Pool().Sum(t)) })...)
}

// tripCount takes apart a quotient such as (N - 1 - i) / stride with i below the stride, which is how compilers count the
// rounds of a loop that they unroll. All threads have one of two values, by the remainder of the size.
func (c *counter) tripCount(l *launch, a *poly.Atom) []valueCase {
	if a.Kind != poly.Quotient || !a.Has(poly.Lane) || !isOfSizes(a.Args[1]) || readsData(a.Value) {
		return nil
	}
	size, stride := termsOf(a.Args[0], isOfSizes), a.Args[1]
	index := size.Sub(a.Args[0])
	if size.IsConst() || !c.neverCheaply(l.indices().And(index.Within(c.Zero, stride.Plus(-1)).Not())) {
		return nil
	}
	rounds, rest := size.DivMod(stride)
	return []valueCase{{rest.GE(index), rounds}, {rest.LT(index), rounds.Plus(-1)}}
}

// casesOfAtom returns nil for an atom that has no cases, or whose cases would not help.
func (c *counter) casesOfAtom(l *launch, a *poly.Atom) []valueCase {
	var test *poly.Cond
	switch {
	case isOfSizes(a.Value) || l.isOfThread(a.Value) || readsData(a.Value):
		return nil
	case a.Kind == poly.Choice:
		test = a.Test
	case a.Kind == poly.Minimum:
		test = a.Args[1].GE(a.Args[0])
	case a.Kind == poly.Maximum:
		test = a.Args[0].GE(a.Args[1])
	default:
		return c.tripCount(l, a)
	}
	return []valueCase{{test, a.Args[0]}, {test.Not(), a.Args[1]}}
}

// casesOf takes the choices and trip counts out of x, the innermost first, as long as there are few.
func (c *counter) casesOf(l *launch, x *poly.Int) (cases []valueCase) {
	for pending := []valueCase{{c.True, x}}; len(pending) > 0; pending = pending[1:] {
		whole, isSplit := pending[0], false
		for _, a := range slices.Backward(poly.Atoms(whole.value)) {
			parts := c.casesOfAtom(l, a)
			for _, part := range parts {
				if when := whole.when.And(part.when); !c.neverCheaply(when.And(l.indices())) {
					pending = append(pending, valueCase{when, poly.Values{a: part.value}.Substitution().Int(whole.value)})
				}
			}
			isSplit = parts != nil
			if isSplit {
				break
			}
		}
		if !isSplit {
			cases = append(cases, whole)
		}
		if len(cases)+len(pending) > maxValueCases {
			return []valueCase{{c.True, x}}
		}
	}
	return cases
}

// tripCountsIn lists those that some conditions compare.
func (c *counter) tripCountsIn(l *launch, conditions []*poly.Cond) (all []*poly.Atom) {
	for _, condition := range conditions {
		for _, each := range condition.Comparisons() {
			for _, a := range poly.Atoms(each.Side) {
				if !slices.Contains(all, a) && c.tripCount(l, a) != nil {
					all = append(all, a)
				}
			}
		}
	}
	return all
}

// separate rewrites a condition by cases. A comparison of an index with its end becomes one of a trip count where it can,
// since lanes are then told apart by one comparison, and not by several that the count would take to be unrelated.
func (c *counter) separate(l *launch, condition *poly.Cond, tripCounts []*poly.Atom) *poly.Cond {
	return condition.MapComparisons(func(each poly.Comparison) *poly.Cond {
		for _, a := range tripCounts {
			if each.IsEqual {
				break
			} else if rounds := exactQuotient(each.Side.Sub(a.Args[0]), a.Args[1]); rounds != nil {
				return c.separate(l, a.Value.Add(rounds).GE(c.Zero), nil)
			} else if rounds := exactQuotient(each.Side.Plus(1).Add(a.Args[0]), a.Args[1]); rounds != nil {
				return c.separate(l, a.Value.LT(rounds), nil)
			}
		}
		cases := c.casesOf(l, each.Side)
		if len(cases) == 1 && cases[0].value == each.Side {
			return each.Cond()
		}
		either := c.False
		for _, option := range cases {
			holds := option.when.And(poly.Comparison{Side: option.value, IsEqual: each.IsEqual}.Cond())
			either = either.Or(c.separate(l, holds, tripCounts))
		}
		return either
	})
}

// exactQuotient divides polynomials, and returns nil if something is left.
func exactQuotient(x, divisor *poly.Int) *poly.Int {
	p, leading := x.Pool(), divisor.Terms[0]
	quotient := p.Zero
	for x != p.Zero {
		coefficient, rest := new(big.Int).QuoRem(x.Terms[0].Coefficient, leading.Coefficient, new(big.Int))
		part := p.Sum(poly.Term{Coefficient: coefficient, Factors: x.Terms[0].Factors})
		for _, a := range leading.Factors {
			part, _ = part.Split(a)
		}
		if rest.Sign() != 0 || part == p.Zero {
			return nil
		}
		quotient, x = quotient.Add(part), x.Sub(part.Mul(divisor))
	}
	return quotient
}

// prune drops each comparison that makes no difference to a condition.
func (c *counter) prune(l *launch, condition *poly.Cond) *poly.Cond {
	original, exist := condition, l.indices()
	if known := c.pruned[[2]*poly.Cond{original, exist}]; known != nil {
		return known
	}
	for before := c.False; condition != before; {
		before = condition
		for _, dropped := range condition.Comparisons() {
			for _, value := range []*poly.Cond{c.True, c.False} {
				without := condition.MapComparisons(func(each poly.Comparison) *poly.Cond {
					if each == dropped {
						return value
					}
					return each.Cond()
				})
				if !readsData(dropped.Side) && c.neverCheaply(exist.And(without.Xor(condition))) {
					condition = without
					break
				}
			}
		}
	}
	c.pruned[[2]*poly.Cond{original, exist}] = condition
	return condition
}
