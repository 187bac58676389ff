package protocol

import (
	"math/big"
	"slices"

	"warpproof/internal/poly"
)

// A trend is a guess at how a location changes from round to round.
type trend uint8

const (
	affine    trend = iota // by the same step
	periodic               // through a few values in turn, or to one, from the second round on
	delayed                // to what the round before has computed without it
	stepped                // by a step that is only taken in a range of rounds
	uniform                // in any way, but alike in all the threads of a block
	arbitrary              // in any way
)

const maxPeriod = 12

// A formula gives a value for each round.
type formula func(k *poly.Int) *poly.Int

// An induction proves the trends of a loop: they hold in the first round, and each round keeps them.
type induction struct {
	*walker
	entry   *state
	samples []*state // at the start of the first rounds; the last is nil if there are no more
	advance func(*state) *state
	counter *poly.Atom
	period  int64 // a multiple of that of every periodic trend

	trends   map[location]trend
	formulas map[location]formula // of the periodic, delayed and stepped
	steps    map[location]formula // of the stepped
	// isFailed is set for an integer that is not affine, and isTried once a formula for it was derived from a round.
	isFailed, isTried map[location]bool
}

func newInduction(w *walker, entry *state, advance func(*state) *state) *induction {
	return &induction{
		walker: w, entry: entry, samples: []*state{entry}, advance: advance, period: 1, trends: map[location]trend{},
		formulas: map[location]formula{}, steps: map[location]formula{}, isFailed: map[location]bool{}, isTried: map[location]bool{},
	}
}

// sample returns the state in which a round starts, or nil.
func (n *induction) sample(round int) *state {
	for len(n.samples) <= round {
		last := n.samples[len(n.samples)-1]
		if last == nil {
			return nil
		}
		next := n.advance(last)
		if next != nil {
			n.reshape(next, n.entry)
		}
		n.samples = append(n.samples, next)
	}
	return n.samples[round]
}

func (n *induction) varies(x *poly.Int) bool { return slices.Contains(poly.Atoms(x), n.counter) }

// guess returns what a location holds in round k, if its trend says.
func (n *induction) guess(l location, k *poly.Int) *poly.Int {
	first, second := n.entry.cells[l], n.sample(1).cells[l]
	switch {
	case n.trends[l] >= uniform || second.x == nil || second.bits != first.bits:
		return nil
	case n.trends[l] != affine:
		return n.formulas[l](k)
	case first == second:
		return first.x
	}
	return first.x.Add(n.reduce(second.x.Sub(first.x), first.bits).Mul(k))
}

// start returns the state in which a round starts, by the trends.
func (n *induction) start() *state {
	s := n.entry.fork(n.True)
	for _, l := range locations(s.cells) {
		c, next := s.cells[l], n.sample(1).cells[l]
		isComputed := next.x != nil && isData(next.x) && (n.keepsValues() || next.x.Atom() != nil && next.x.Atom().Kind == poly.Function)
		if n.trends[l] < uniform && (next.x == nil || next != c && isComputed) {
			n.trends[l] = uniform
		}
		x := n.guess(l, n.counter.Value)
		switch {
		case x != nil:
		case n.trends[l] < arbitrary && !c.x.Has(poly.Lane):
			n.trends[l], x = uniform, n.unknown(c.bits, poly.Block)
		default:
			n.trends[l], x = arbitrary, n.anything(c.bits)
		}
		s.cells[l] = cell{n.reduce(x, c.bits), c.bits}
	}
	return s
}

// weaken reports whether a round keeps every trend, and weakens those that it does not.
func (n *induction) weaken(start, back *state) (allKept bool) {
	allKept = true
	for _, l := range locations(n.entry.cells) {
		if n.isKept(l, start.cells[l], back.cells[l]) {
			continue
		}
		allKept, n.isFailed[l] = false, n.isFailed[l] || n.trends[l] == affine
		switch {
		case n.trends[l] == affine && n.findPeriod(l, back.cells[l].x):
			n.trends[l] = periodic
		case n.trends[l] < uniform:
			n.trends[l] = uniform
		default:
			n.trends[l] = arbitrary
		}
	}
	return allKept
}

func (n *induction) isKept(l location, start, got cell) bool {
	switch t := n.trends[l]; {
	case t == arbitrary:
		return true
	case got.x == nil || got.bits != start.bits:
		return false
	case t == uniform:
		return !got.x.Has(poly.Lane)
	case t == stepped:
		return n.isAlwaysZero(got.x.Sub(start.x).Sub(n.steps[l](n.counter.Value)), got.bits)
	}
	return n.isAlwaysZero(got.x.Sub(n.guess(l, n.counter.Value.Plus(1))), got.bits)
}

// isAlwaysZero reports whether the low bits of x are 0 in the first round, and at each place in the period after it.
func (n *induction) isAlwaysZero(x *poly.Int, bits int) bool {
	if x == n.Zero {
		return true
	}
	for place := range n.period + 1 {
		round := n.counter.Value.Times(n.period * min(place, 1)).Plus(place)
		gap := n.reduce(n.at(round).Int(x), bits)
		values := n.threads().Int(gap)
		if gap != n.Zero && (values == nil || slices.Min(values) != 0 || slices.Max(values) != 0) {
			return false
		}
	}
	return true
}

// findPeriod guesses a periodic formula from the first rounds. got is what a round made of the affine guess.
func (n *induction) findPeriod(l location, got *poly.Int) bool {
	values, longest := []*poly.Int{n.entry.cells[l].x, n.sample(1).cells[l].x}, 2
	if got == nil {
		return false
	} else if slices.ContainsFunc(poly.Atoms(got), func(a *poly.Atom) bool { return a.Kind != poly.Variable && n.varies(a.Value) }) {
		longest = maxPeriod
	}
	// Data are not worth more rounds, so they are guessed to stay.
	for !isData(values[1]) {
		next := n.sample(len(values))
		if next == nil || next.cells[l].x == nil || len(values) > longest+1 || isData(next.cells[l].x) {
			return false
		} else if next.cells[l].x == values[1] {
			break
		}
		values = append(values, next.cells[l].x)
	}
	period := int64(len(values) - 1)
	period *= n.period / new(big.Int).GCD(nil, nil, big.NewInt(period), big.NewInt(n.period)).Int64()
	if period > 2*maxPeriod {
		return false
	}
	n.period, n.formulas[l] = period, func(k *poly.Int) *poly.Int { return n.cycle(values, k) }
	return true
}

// cycle returns the value in round k of what starts with the first of some values, and then goes round the others.
func (w *walker) cycle(values []*poly.Int, k *poly.Int) *poly.Int {
	period := len(values) - 1
	in := func(round int) *poly.Int { return values[(round+period-1)%period+1] }
	x := in(0)
	for round := 1; round < period; round++ {
		x = k.Mod(w.Const(int64(period))).EQ(w.Const(int64(round))).Pick(in(round), x)
	}
	// The stage of a pipeline mostly counts up, from somewhere.
	for first := range period {
		step, isEven := in(first+1).Sub(in(first)), true
		for i := range period {
			isEven = isEven && in(first+i) == in(first).Add(step.Times(int64(i)))
		}
		if isEven && step.Low.Sign() > 0 && !step.Has(poly.Address|poly.Lane) {
			x = in(first).Add(step.Mul(k.Plus(int64(-first)).Mod(w.Const(int64(period)))))
		}
	}
	if values[0] == in(0) {
		return x
	}
	return k.EQ(w.Zero).Pick(values[0], x)
}

// simplify returns a plain formula for a choice that only the place in the period decides. n may be nil.
func (n *induction) simplify(x *poly.Int) *poly.Int {
	isOther := func(a *poly.Atom) bool { return a.Kind == poly.Function || a.Kind == poly.Variable && a != n.counter }
	if n == nil || n.period == 1 || x.Has(poly.Run|poly.Block|poly.Lane) || slices.ContainsFunc(poly.Atoms(x), isOther) {
		return x
	}
	var values []*poly.Int
	for round := range n.period + 1 {
		values = append(values, n.at(n.Const(round)).Int(x))
	}
	if plain := n.cycle(values, n.counter.Value); n.isAlwaysZero(x.Sub(plain), 0) {
		return plain
	}
	return x
}

// solve derives formulas from a round that started with unknowns, and reports whether it found any.
func (n *induction) solve(start, back *state) (found bool) {
	isKnown := func(x *poly.Int) bool {
		return !isData(x) && !slices.ContainsFunc(poly.Atoms(x), func(a *poly.Atom) bool { return a.Kind == poly.Function })
	}
	for _, l := range locations(start.cells) {
		first, got := n.entry.cells[l], back.cells[l]
		if n.trends[l] < uniform || !n.isFailed[l] || n.isTried[l] || got.x == nil || got.bits != first.bits || isData(first.x) {
			continue
		}
		if step := got.x.Sub(start.cells[l].x); isKnown(got.x) {
			earlier := n.formulaOf(got.x)
			n.trends[l] = delayed
			n.formulas[l] = func(k *poly.Int) *poly.Int { return k.EQ(n.Zero).Pick(first.x, earlier(k.Plus(-1))) }
		} else if isKnown(step) && n.sumBefore(step) != nil {
			n.trends[l], n.formulas[l], n.steps[l] = stepped, n.formulaOf(first.x.Add(n.sumBefore(step))), n.formulaOf(step)
		} else {
			continue
		}
		n.isTried[l], found = true, true
	}
	return found
}

// formulaOf outlasts the counter, of which each attempt has its own.
func (n *induction) formulaOf(x *poly.Int) formula {
	counter := n.counter
	return func(k *poly.Int) *poly.Int { return poly.Values{counter: k}.Substitution().Int(x) }
}

// sumBefore returns the sum of x over the earlier rounds, or nil.
func (n *induction) sumBefore(x *poly.Int) *poly.Int {
	sum := n.Zero
	for _, t := range x.Terms {
		each, when := n.Big(t.Coefficient), n.True
		for _, a := range t.Factors {
			switch {
			case a.Kind == poly.Choice && a.Value == a.Test.Indicator():
				when = when.And(a.Test)
			case n.varies(a.Value):
				return nil
			default:
				each = each.Mul(a.Value)
			}
		}
		count := n.countBefore(when)
		if count == nil {
			return nil
		}
		sum = sum.Add(each.Mul(count))
	}
	return sum
}

// countBefore returns in how many of the earlier rounds a condition holds, or nil.
func (n *induction) countBefore(c *poly.Cond) *poly.Int {
	conjuncts, always := c.Conjuncts()
	first, end := n.Zero, n.counter.Value
	for _, conjunct := range conjuncts {
		switch step, start := conjunct.Side.Split(n.counter); {
		case conjunct.Relation != poly.NonNegative || !step.IsConst() || step == n.Zero || n.varies(start):
			always = always.And(conjunct.Cond)
		case step.Low.Sign() < 0:
			end = end.Min(start.Div(step.Times(-1)).Plus(1))
		default:
			first = first.Max(start.Div(step).Times(-1))
		}
	}
	// What else the condition says may depend on the place in a period.
	for period := int64(1); period <= maxPeriod; period++ {
		count, length := n.Zero, n.Const(period)
		for place := int64(0); place < period && count != nil; place++ {
			before := func(k *poly.Int) *poly.Int { return k.Plus(period - 1 - place).Div(length) }
			holds := n.at(n.counter.Value.Times(period).Plus(place)).Cond(always)
			count = count.Add(holds.Pick(before(end).Sub(before(first)).Max(n.Zero), n.Zero))
			if n.varies(holds.Indicator()) {
				count = nil
			}
		}
		if count != nil {
			return count
		}
	}
	return nil
}

// losesIndex reports whether some integer that is no data has no formula.
func (n *induction) losesIndex() bool {
	for l, isFailed := range n.isFailed {
		if second := n.sample(1).cells[l].x; isFailed && n.trends[l] >= uniform && second != nil && !isData(second) {
			return true
		}
	}
	return false
}
