package protocol

import (
	"cmp"
	"context"
	"math/big"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/cost"
	"warpproof/verifier/internal/ir"
)

// Metrics are those that have formulas.
var Metrics = []cost.Metric{cost.Sectors, cost.BankConflicts, cost.DivergentBranches, cost.Instructions}

// A Formula bounds a count from above, at every size of a family.
type Formula struct {
	Value   *poly.Int
	IsExact bool
}

// A Tally is the formulas of a subject, or the lead that stands in their way.
type Tally struct {
	Family   *shapes.Family
	Formulas map[cost.Metric]Formula
	Open     *Lead
	// Tiles has guesses at what the sizes must be multiples of for the formulas to be exact, the boldest first.
	Tiles []map[string]int64
}

// A counter multiplies, for each node, what it costs a block at worst by how often it may happen.
type counter struct {
	*checker
	*poly.Pool
	inexact map[cost.Metric]bool
	// sums has what one block costs, by launch, and lump what does not grow with the grid.
	sums  map[*launch]map[cost.Metric]*poly.Int
	lump  *poly.Int
	warps map[*launch]*warps
}

func Count(ctx context.Context, subject Subject) (tally Tally, err error) {
	err = withChecker(ctx, subject.Family, func(checker *checker) {
		c := &counter{checker: checker, Pool: subject.Family.Pool, inexact: map[cost.Metric]bool{},
			sums: map[*launch]map[cost.Metric]*poly.Int{}, lump: subject.Family.Pool.Zero, warps: map[*launch]*warps{}}
		if c.refutes(c.True) {
			panic(Limit("no sizes fit"))
		}
		c.settle(subject)
		if slices.ContainsFunc(eventsOf[*wait](c.protocol), func(e event[*wait]) bool { return e.node.isAligned }) {
			panic(Limit("the cost of tensor cores is not modelled for all sizes"))
		}
		c.checkClaims(Unmodelled, finding.BadLaunch, finding.Assert)
		for _, e := range eventsOf[*access](c.protocol) {
			c.checkAlignment(e)
		}
		tally.Open = c.Open
		if c.Open == nil {
			tally = Tally{c.family, c.formulas(), nil, c.tiles()}
		}
	})
	return tally, err
}

func (c *counter) formulas() map[cost.Metric]Formula {
	for _, e := range eventsOf[*launch](c.protocol) {
		c.sums[e.node], c.warps[e.node] = map[cost.Metric]*poly.Int{}, newWarps(e.node)
	}
	for _, e := range eventsOf[*wait](c.protocol) {
		// Lanes that have parted may be sent on alone, to let the others finish waiting.
		if e.node.copies > 1 || c.splits(e.scope, e.guard, c.True) && (!e.node.isPartial() || !c.refutes(strays(e))) {
			c.warps[e.launch].isScattered = true
		}
	}
	c.protocol.visit(func(n node, s scope) {
		switch n := n.(type) {
		case *access:
			c.countAccess(n, s)
		case *work:
			c.countWork(n, s)
		}
	})
	formulas := map[cost.Metric]Formula{}
	for _, metric := range Metrics {
		total := c.Zero
		for _, e := range eventsOf[*launch](c.protocol) {
			blocks := e.upper(volume(e.node.grid))
			sum := cmp.Or(c.sums[e.node][metric], c.Zero)
			c.inexact[metric] = c.inexact[metric] || sum != c.Zero && blocks != volume(e.node.grid)
			total = total.Add(c.simplify(blocks).Mul(c.simplify(sum)))
		}
		if metric == cost.DivergentBranches {
			total = total.Add(c.simplify(c.lump))
		}
		formulas[metric] = Formula{total, !c.inexact[metric]}
	}
	return formulas
}

// A frequency says how often a block comes to a node: at most times, and then with at most some lanes.
type frequency struct {
	times   *poly.Int
	lanes   *poly.Cond // on the thread's index alone
	isExact bool
}

func isOfSizes(x *poly.Int) bool { return !x.Has(poly.Run | poly.Block | poly.Thread) }

func (c *counter) frequency(s scope) frequency {
	if c.refutes(s.within()) {
		return frequency{c.Zero, c.False, true}
	}
	sizes := s.guard.Weaken(func(x *poly.Int) bool { return !isOfSizes(x) })
	f := frequency{times: sizes.Indicator(), lanes: s.guard.Weaken(func(x *poly.Int) bool { return !s.launch.isOfThread(x) })}
	counted := sizes.And(f.lanes).And(s.launch.domain)
	for _, l := range s.loops {
		rounds := s.upper(l.last)
		if s.guard.Implies(l.repeats) != c.True {
			rounds = rounds.Plus(1)
		}
		f.times, counted = f.times.Mul(rounds), counted.And(l.counter.Value.LT(rounds))
	}
	f.isExact = c.refutes(counted.And(s.guard.Not()))
	return f
}

func (c *counter) add(metric cost.Metric, s scope, f frequency, each amount) {
	if each.count != c.Zero && f.times != c.Zero {
		c.sums[s.launch][metric] = cmp.Or(c.sums[s.launch][metric], c.Zero).Add(f.times.Mul(each.count))
		c.inexact[metric] = c.inexact[metric] || !f.isExact || !each.isExact
	}
}

func (c *counter) countAccess(a *access, s scope) {
	f, w := c.frequency(s), c.warps[s.launch]
	switch a.array.space {
	case ir.Shared:
		c.add(cost.BankConflicts, s, f, w.traffic(s, f.lanes, a))
	case ir.Global:
		c.add(cost.Sectors, s, f, w.traffic(s, f.lanes, a))
	}
}

func (c *counter) countWork(n *work, s scope) {
	f, w := c.frequency(s), c.warps[s.launch]
	passes := w.passes(s, f.lanes, n.copies)
	c.add(cost.Instructions, s, f, amount{passes.count.Times(n.instructions), passes.isExact})
	switch isScattered := w.isScattered || n.copies == scattered; {
	case n.taken == nil || !n.taken.Has(poly.Thread) || f.times == c.Zero:
	case isScattered:
		c.add(cost.DivergentBranches, s, f, amount{count: passes.count})
	case !c.splits(s, n.taken, s.guard):
	case s.launch.isOfThread(n.taken.Indicator()) && w.lanes != nil && n.copies == 1:
		c.add(cost.DivergentBranches, s, f, w.split(f.lanes, n.taken))
	case c.splitsOnce(s, n.taken, poly.Thread|poly.Block) && !s.hasHostLoop():
		c.lump, c.inexact[cost.DivergentBranches] = c.lump.Plus(n.copies), true
	case c.splitsOnce(s, n.taken, poly.Thread) && !s.hasHostLoop():
		c.add(cost.DivergentBranches, s, frequency{times: c.One}, amount{count: c.Const(n.copies)})
	default:
		c.add(cost.DivergentBranches, s, f, amount{count: passes.count})
	}
}

func (s scope) hasHostLoop() bool { return len(s.loops) > 0 && !s.loops[0].counter.Has(poly.Thread) }

// parting is when two lanes of a warp are both somewhere in one round, and a test tells them apart.
func parting(l *launch, test, where *poly.Cond) *poly.Cond {
	other, both := twin{poly.Renaming(poly.Lane), true}, where.And(l.domain)
	return both.And(test).And(other.Cond(both.And(test.Not()))).And(other.sharesWarp(l))
}

func (c *counter) splits(s scope, test, where *poly.Cond) bool {
	return test.Has(poly.Lane) && !c.refutes(parting(s.launch, test, where))
}

// splitsOnce reports whether a branch parts only one warp in one round, as far as variables with the marks go.
func (c *counter) splitsOnce(s scope, test *poly.Cond, marks poly.Mark) bool {
	parts, again := parting(s.launch, test, s.guard), twin{Substitution: poly.Renaming(marks)}
	differs := again.sharesWarp(s.launch).Not().Or(again.differsIn(s.launch.blockIdx))
	for _, l := range s.loops {
		differs = differs.Or(l.counter.Value.EQ(again.Int(l.counter.Value)).Not())
	}
	return c.neverQuickly(parts.And(again.Cond(parts)).And(differs))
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
	return evaluate(t.Formulas[metric].Value, values).Int64()
}
