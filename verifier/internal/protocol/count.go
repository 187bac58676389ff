package protocol

import (
	"context"
	"math/big"
	"math/bits"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/cost"
	"warpproof/verifier/internal/lattice"
)

// Metrics are those that have formulas.
var Metrics = []cost.Metric{cost.Sectors, cost.BankConflicts, cost.DivergentBranches, cost.Instructions}

// A Formula bounds a count from above, at every size of a family.
type Formula struct {
	Value *poly.Int
	// Factor is 1 if it is exact. Otherwise it is at most this many times the count, or nothing is known and this is 0.
	Factor int
}

// A Tally is the formulas of a subject, or the lead that stands in their way.
type Tally struct {
	Family   *shapes.Family
	Formulas map[cost.Metric]Formula
	Open     *Lead
	// Tiles has guesses at what the sizes must be multiples of for the formulas to be exact, the boldest first.
	Tiles []map[string]int64
}

// A counter finds what each node costs a block in one round, as a function of the block and the round, and sums that.
type counter struct {
	*checker
	*poly.Pool
	axes      *lattice.Space
	warps     map[*launch]*warps // by the launch of a width
	widths    map[*launch][]width
	sums      map[cost.Metric]*sum
	undecided int // quick queries so far

	pruned   map[[2]*poly.Cond]*poly.Cond
	prices   map[pattern]price
	longRows map[*poly.Int]*poly.Int
}

func Count(ctx context.Context, subject Subject) (tally Tally, err error) {
	err = withChecker(ctx, subject.Family, func(checker *checker) {
		p := subject.Family.Pool
		c := &counter{
			checker: checker, Pool: p,
			widths: map[*launch][]width{}, warps: map[*launch]*warps{}, sums: map[cost.Metric]*sum{},
			pruned: map[[2]*poly.Cond]*poly.Cond{}, prices: map[pattern]price{},
			longRows: map[*poly.Int]*poly.Int{},
		}
		c.axes = &lattice.Space{Pool: p, Never: c.neverCheaply}
		if c.refutes(c.True) {
			panic(Limit("no sizes fit"))
		}
		c.settle(subject)
		c.checkClaims(Unmodelled, finding.BadLaunch, finding.Assert)
		for _, e := range eventsOf[*access](c.protocol) {
			c.checkAlignment(event[*access]{e.node.whole(), e.scope})
		}
		tally.Open = c.Open
		if c.Open == nil {
			tally = Tally{c.family, c.formulas(), nil, c.tiles()}
		}
	})
	return tally, err
}

// neverCheaply is neverQuickly, until Z3 has run out of time so often that it is not worth asking.
func (c *counter) neverCheaply(condition *poly.Cond) bool {
	const maxUndecided = 20
	if _, isKnown := c.known[condition]; !isKnown && c.undecided >= maxUndecided {
		return condition == c.False
	}
	never := c.neverQuickly(condition)
	if _, isKnown := c.known[condition]; !isKnown {
		c.undecided++
	}
	return never
}

func (c *counter) formulas() map[cost.Metric]Formula {
	c.findWarps()
	for _, metric := range Metrics {
		c.sums[metric] = &sum{slack: 1}
	}
	c.protocol.visit(c.count)
	formulas := map[cost.Metric]Formula{}
	for _, metric := range Metrics {
		formulas[metric] = c.formula(c.sums[metric])
	}
	return formulas
}

func (c *counter) findWarps() {
	for _, e := range eventsOf[*launch](c.protocol) {
		c.widths[e.node] = c.widthsOf(e.node)
		f, g := c.flowOf(e.node), c.gridOf(e.node, e.scope)
		for _, each := range c.widths[e.node] {
			c.warps[each.launch] = newWarps(c.axes, each.launch, g, f)
		}
	}
}

// A flow says how the lanes of a launch's warps keep together.
type flow uint8

const (
	neverParts flow = iota
	rejoins         // at the postdominator of each branch
	scatters        // lanes that have parted may be sent on alone, to let the others finish waiting
)

func (c *counter) flowOf(l *launch) flow {
	parts := slices.ContainsFunc(eventsOf[*work](c.protocol), func(e event[*work]) bool {
		return e.launch == l && e.node.taken != nil && c.splits(e.scope, e.node.taken, e.guard)
	})
	waitsApart := func(e event[*wait]) bool {
		return e.launch == l &&
			(parts && e.node.copies > 1 || c.splits(e.scope, e.guard, c.True) && (!e.node.isPartial() || !c.refutes(strays(e))))
	}
	switch {
	case slices.ContainsFunc(eventsOf[*wait](c.protocol), waitsApart):
		return scatters
	case parts:
		return rejoins
	}
	return neverParts
}

// copiesAt returns how many times a warp may run some code in one round, given how many paths lead there.
func (c *counter) copiesAt(s scope, paths int64) int64 {
	switch c.warps[s.launch].flow {
	case scatters:
		return scattered
	case neverParts:
		return 1
	default:
		return paths
	}
}

// splits reports whether two lanes of a warp may both be somewhere in one round, and a test tell them apart.
func (c *counter) splits(s scope, test, where *poly.Cond) bool {
	other, both := twin{poly.Renaming(poly.Lane), true}, where.And(s.launch.domain)
	return test.Has(poly.Lane) && !c.refutes(both.And(test).And(other.Cond(both.And(test.Not()))).And(other.sharesWarp(s.launch)))
}

func lanesIn(lanes uint32) int64 { return int64(bits.OnesCount32(lanes)) }

// eachLane is the price of lanes that may each go alone.
func eachLane(_ int, lanes []uint32) span { return span{0, lanesIn(lanes[0])} }

func (c *counter) countWork(n *work, s scope) {
	instructions, branches, copies := c.sums[cost.Instructions], c.sums[cost.DivergentBranches], c.copiesAt(s, n.copies)
	if copies == scattered {
		instructions.add(c.costOf(s, eachLane, c.True), n.instructions)
		if n.taken != nil && n.taken.Has(poly.Thread) {
			branches.add(c.costOf(s, eachLane, c.True), 1)
		}
		return
	}
	passes := func(_ int, lanes []uint32) span {
		return span{min(lanesIn(lanes[0]), 1), min(lanesIn(lanes[0]), copies)}
	}
	instructions.add(c.costOf(s, passes, c.True), n.instructions)
	partings := func(_ int, lanes []uint32) span {
		most := min(lanesIn(lanes[0]), lanesIn(lanes[1]), copies)
		if copies > 1 {
			return span{0, most}
		}
		return span{most, most}
	}
	if n.taken != nil && c.splits(s, n.taken, s.guard) {
		branches.add(c.costOf(s, partings, n.taken, n.taken.Not()), 1)
	}
}

// At evaluates a formula, if the sizes are of its family.
func (t Tally) At(metric cost.Metric, sizes map[string]int64) (count int64, ok bool) {
	values, p := poly.Values{}, t.Family.Pool
	for _, v := range t.Family.Variables {
		values[v] = p.Const(sizes[v.Name] / v.Unit)
		if values[v].Low.Cmp(v.Low) < 0 || values[v].Low.Cmp(v.High) > 0 {
			return 0, false
		}
	}
	for name, size := range t.Family.Sizes {
		if evaluate(size, values).Low.Cmp(big.NewInt(sizes[name])) != 0 {
			return 0, false
		}
	}
	if values.Substitution().Cond(t.Family.Domain) == p.False {
		return 0, false
	}
	return evaluate(t.Formulas[metric].Value, values).Int64()
}
