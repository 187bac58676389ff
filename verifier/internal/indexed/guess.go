package indexed

import (
	"cmp"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

// A guesser finds the thread, block and round that reach an index, by reading the index as digits of a mixed radix.
// It may be wrong, so its values only count once they are put back and checked.
type guesser struct {
	*Builder
	unknowns []*poly.Atom
	values   poly.Values
	pending  []*poly.Int // what should be zero, the last first
	start    *poly.Int   // the index that they reach, or zero
}

// guess returns values for some variables, from 0 up, that should make each gap zero and meet a condition.
// The loose ones are those that nothing determines, and are as low as they may be.
func (b *Builder) guess(variables []*poly.Atom, gaps []*poly.Int, within *poly.Cond) (values poly.Values, loose []*poly.Atom) {
	return b.guessFrom(b.Zero, variables, gaps, within)
}

// guessFrom is guess for the gap between an index that some variables reach and a given one.
func (b *Builder) guessFrom(
	reached *poly.Int, variables []*poly.Atom, gaps []*poly.Int, within *poly.Cond,
) (values poly.Values, loose []*poly.Atom) {
	g := &guesser{Builder: b, unknowns: slices.Clone(variables), values: poly.Values{}, start: reached}
	for _, v := range variables {
		if v.High.Sign() == 0 {
			g.set(v, b.Zero)
		}
	}
	gaps = slices.Clone(gaps)
	slices.SortStableFunc(gaps, func(x, y *poly.Int) int { return g.difficulty(x) - g.difficulty(y) })
	conjuncts, _ := within.Conjuncts()
	for _, c := range conjuncts {
		if c.Relation == poly.Equal {
			gaps = append(gaps, c.Side)
		}
	}
	const maxSteps = 64
	slices.Reverse(gaps)
	g.pending = gaps
	for steps := 0; len(g.pending) > 0 && steps < maxSteps; steps++ {
		gap := g.values.Substitution().Int(g.pending[len(g.pending)-1])
		g.pending = g.pending[:len(g.pending)-1]
		g.step(gap)
	}
	values = poly.Values{}
	for _, v := range variables {
		values[v] = cmp.Or(g.values[v], leastAllowed(v, conjuncts))
	}
	return values, lists.Filter(variables, func(v *poly.Atom) bool { return g.values[v] == nil })
}

// leastAllowed returns the first value of a variable that no test rules out by name, as those for the first rounds of a pipeline do.
func leastAllowed(v *poly.Atom, conjuncts []poly.Conjunct) *poly.Int {
	least := v.Value.Pool().Zero
	for slices.ContainsFunc(conjuncts, func(c poly.Conjunct) bool { return c.Relation == poly.Unequal && c.Side == v.Value.Sub(least) }) {
		least = least.Plus(1)
	}
	return least
}

func (g *guesser) set(v *poly.Atom, x *poly.Int) {
	g.values[v] = x
	g.unknowns = slices.DeleteFunc(g.unknowns, func(u *poly.Atom) bool { return u == v })
}

func (g *guesser) isOpen(a *poly.Atom) bool { return meet(g.variablesOf(a.Value), g.unknowns) }

// A digit is an unknown, or an atom that has some, with its coefficient.
type digit struct {
	atom   *poly.Atom
	weight *poly.Int
}

// digits returns those of a gap from the highest down, and what they should add up to. It returns none if two are multiplied.
func (g *guesser) digits(gap *poly.Int) (digits []digit, target *poly.Int) {
	target = g.Zero
	for _, t := range gap.Terms {
		open := lists.Filter(t.Factors, g.isOpen)
		switch {
		case len(open) == 0:
			target = target.Sub(g.Sum(t))
		case len(open) > 1:
			return nil, nil
		case !slices.ContainsFunc(digits, func(d digit) bool { return d.atom == open[0] }):
			weight, _ := gap.Split(open[0])
			digits = append(digits, digit{open[0], weight})
		}
	}
	slices.SortStableFunc(digits, func(d, e digit) int {
		return cmp.Or(e.weight.Degree()-d.weight.Degree(), e.weight.Terms[0].Coefficient.CmpAbs(d.weight.Terms[0].Coefficient))
	})
	return digits, target
}

func (d digit) isHidden() bool { return isCompound(d.atom) }

func (d digit) sign() int64 { return int64(d.weight.Terms[0].Coefficient.Sign()) }

func (g *guesser) difficulty(gap *poly.Int) (n int) {
	const hidden, impossible = 16, 1 << 10
	digits, _ := g.digits(gap)
	for _, d := range digits {
		n += 1 + 4*d.weight.Degree()
		if d.isHidden() {
			n += hidden
		}
	}
	return cmp.Or(n, impossible)
}

// step settles one unknown of a gap, or names the digits that it hides, and leaves the rest pending.
func (g *guesser) step(gap *poly.Int) {
	digits, target := g.digits(gap)
	if digits == nil {
		return
	}
	top, hidden := digits[0], lists.Filter(digits, digit.isHidden)
	switch {
	case hidden == nil || !top.isHidden() && top.weight.Degree() > hidden[0].weight.Degree():
		gap = g.takeHighest(gap, digits, target)
	case g.takeLowest(digits, target):
	case !top.isHidden() && slices.Contains(g.variablesOf(hidden[0].atom.Value), top.atom) && !g.isRemainderOf(top, hidden[0]):
		gap = g.takeHighest(gap, digits, target)
	default:
		g.reveal(gap, slices.MaxFunc(hidden, func(d, e digit) int { return d.atom.Value.Complexity() - e.atom.Value.Complexity() }).atom)
		return
	}
	g.pending = append(g.pending, gap)
}

// isRemainderOf reports whether two digits look like x - y·(x/y).
func (g *guesser) isRemainderOf(d, quotient digit) bool {
	return quotient.atom.Kind == poly.Quotient && d.sign() != quotient.sign()
}

// takeHighest settles the highest digit, and returns what is left of the gap.
func (g *guesser) takeHighest(gap *poly.Int, digits []digit, target *poly.Int) *poly.Int {
	top := digits[0]
	weight, target := top.weight.Times(top.sign()), target.Times(top.sign())
	for _, d := range digits[1:] {
		if d.sign() != top.sign() && d.weight.Degree() == weight.Degree() { // it counts down from its end
			target = target.Sub(d.weight.Times(top.sign()).Mul(g.Big(d.atom.High)))
		}
	}
	if weight.IsConst() {
		g.set(top.atom, target.Div(weight))
		return gap
	}
	// The lower digits may start some way into a row, which the target has had taken off.
	start := g.Zero
	for _, t := range g.start.Times(top.sign()).Terms {
		isWithin := !slices.ContainsFunc(t.Factors, func(a *poly.Atom) bool { return !slices.Contains(weight.Terms[0].Factors, a) })
		if isWithin && t.Coefficient.Sign() > 0 {
			start = start.Add(g.Sum(t))
		}
	}
	stride := strideIn(target, weight)
	for _, d := range digits[1:] {
		if d.weight.Degree() == weight.Degree() {
			stride = strideIn(d.weight.Mul(d.atom.Value), stride)
		}
	}
	_, start = start.LongDivision(stride)
	rows, content := target.Add(start).Div(stride), exactQuotient(weight, stride)
	if !slices.ContainsFunc(target.Terms, func(t poly.Term) bool { return len(t.Factors) > weight.Degree() }) {
		g.set(top.atom, target.Add(start).Div(weight)) // a flat index
		return gap
	}
	g.set(top.atom, rows.Div(content))
	if len(digits) > 1 && digits[1].weight.Degree() < weight.Degree() { // the rows that are left over are no part of a column
		return gap.Add(rows.Sub(g.values[top.atom].Mul(content)).Mul(stride).Times(top.sign()))
	}
	return gap
}

func exactQuotient(x, y *poly.Int) *poly.Int {
	q, _ := x.LongDivision(y)
	return q
}

// takeLowest settles the lowest digit if all the others are multiples of its radix.
func (g *guesser) takeLowest(digits []digit, target *poly.Int) bool {
	low, radix := digits[len(digits)-1], new(big.Int)
	for _, d := range digits[:len(digits)-1] {
		content, _ := d.weight.Primitive()
		radix.GCD(nil, nil, radix, content.Low)
	}
	weight := low.weight.Times(low.sign())
	if low.isHidden() || !weight.IsConst() || new(big.Int).Mul(weight.Low, low.atom.High).Cmp(radix) >= 0 {
		return false
	}
	target = target.Times(low.sign())
	g.set(low.atom, target.Sub(target.Div(g.Big(radix)).Mul(g.Big(radix))).Div(weight))
	return true
}

// reveal makes unknowns of a quotient and its remainder. What they divide is found once they are.
func (g *guesser) reveal(gap *poly.Int, a *poly.Atom) {
	if a.Kind != poly.Quotient && a.Kind != poly.Remainder {
		return
	}
	x, y := a.Args[0], a.Args[1]
	q, r := g.Index("quotient", x.Div(y).Plus(1)), g.Index("remainder", y)
	whole := q.Value.Mul(y).Add(r.Value)
	named := poly.Replacing(func(other *poly.Atom) *poly.Int {
		if other.Kind == poly.Quotient && slices.Equal(other.Args, a.Args) {
			return q.Value
		} else if other.Kind == poly.Remainder && slices.Equal(other.Args, a.Args) {
			return r.Value
		}
		return nil
	})
	gap, g.pending = named.Int(gap), lists.Map(g.pending, named.Int)
	for _, v := range g.unknowns {
		if weight, rest := x.Split(v); weight == g.One {
			direct, others := gap.Split(v)
			gap = others.Add(direct.Mul(whole.Sub(rest)))
			break
		}
	}
	definition := x.Sub(whole)
	for _, v := range []*poly.Atom{q, r} {
		if slices.ContainsFunc(append(g.pending, gap), func(x *poly.Int) bool { return slices.Contains(g.variablesOf(x), v) }) {
			g.unknowns = append(g.unknowns, v)
		} else {
			definition = poly.Values{v: g.Zero}.Substitution().Int(definition)
		}
	}
	g.pending = slices.Concat([]*poly.Int{definition}, g.pending, []*poly.Int{gap})
}
