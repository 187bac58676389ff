package protocol

import (
	"math"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/lattice"
)

// A part is what some nodes cost, as a function of the blocks and rounds over which it is to be summed.
type part struct {
	ranges []lattice.Range
	cost   lattice.Steps
	slack  float64
}

// A sum is the cost of nodes, with those that have the same ranges added up.
type sum struct {
	parts  []part
	slack  float64 // the greatest of any node
	bySize []*sumBySize
}

// A sumBySize has a sum for each of the least values of a size. The last is for all greater values too.
type sumBySize struct {
	size *poly.Atom
	sums []sum
}

func (s *sum) add(p part, times int64) {
	if times == 0 || len(p.cost) == 0 {
		return
	}
	i := slices.IndexFunc(s.parts, func(other part) bool { return slices.Equal(other.ranges, p.ranges) })
	if i < 0 {
		i, s.parts = len(s.parts), append(s.parts, part{ranges: p.ranges, cost: lattice.Steps{}})
	}
	s.parts[i].cost.Add(p.cost, times)
	s.slack = max(s.slack, p.slack)
}

// addBySize adds a node that has a part for each of the least values of a size.
func (s *sum) addBySize(size *poly.Atom, parts []part) {
	i := slices.IndexFunc(s.bySize, func(other *sumBySize) bool { return other.size == size && len(other.sums) == len(parts) })
	if i < 0 {
		i, s.bySize = len(s.bySize), append(s.bySize, &sumBySize{size, make([]sum, len(parts))})
	}
	for j, p := range parts {
		s.bySize[i].sums[j].add(p, 1)
		s.slack = max(s.slack, p.slack)
	}
}

func (c *counter) formula(s *sum) Formula {
	total := c.shorten(c.total(s))
	for _, by := range s.bySize {
		total = total.Add(c.totalBySize(by))
	}
	f := Formula{Value: c.forC(total)}
	if !math.IsInf(s.slack, 1) {
		f.Factor = int(math.Ceil(s.slack))
	}
	return f
}

func (c *counter) total(s *sum) *poly.Int {
	total := c.Zero
	for _, p := range s.parts {
		own := c.axes.Total(p.cost, p.ranges)
		if own == nil {
			panic(Limit("its loops are too irregular to sum"))
		}
		total = total.Add(own)
	}
	return total
}

func (c *counter) totalBySize(by *sumBySize) *poly.Int {
	cases, least := make([]*poly.Int, len(by.sums)), by.size.Low.Int64()
	for i := range cases {
		total := c.total(&by.sums[i])
		if i < len(cases)-1 {
			total = poly.Values{by.size: c.Const(least + int64(i))}.Substitution().Int(total)
		}
		cases[i] = c.shorten(total)
	}
	return byCases(by.size.Value, least, cases)
}

// costOf returns the cost of a node. Its price is asked for the lanes that come to it and meet each of the tests.
// Where a comparison stands in the way, more lanes are taken to come, so the result is still a bound.
func (c *counter) costOf(s scope, p price, tests ...*poly.Cond) part {
	w := c.warps[s.launch]
	if c.refutes(s.within()) {
		return part{}
	}
	ranges, isExact := c.rangesOf(s), isOfSizes(volume(s.launch.grid))
	if w.threads == nil {
		threads := c.axes.NewRange(s.upper(volume(s.launch.block)))
		return part{append(c.boxOf(s, ranges), threads), lattice.Constant(1), math.Inf(1)}
	}
	exact := c.conditionsOf(s, tests)
	for _, isForgotten := range []func(*poly.Int) bool{
		func(*poly.Int) bool { return false },
		s.hasCounter,
		func(x *poly.Int) bool { return !isOfSizes(x) && !s.launch.isOfThread(x) },
		func(*poly.Int) bool { return true },
	} {
		result := part{ranges: ranges}
		conditions := lists.Map(exact, func(condition *poly.Cond) *poly.Cond {
			return condition.Weaken(func(x *poly.Int) bool { return isForgotten(x) || w.read(poly.Comparison{Side: x}) == nil })
		})
		result.cost, result.slack = w.cost(conditions, p)
		if !isExact || !slices.Equal(conditions, exact) {
			result.ranges, result.slack = c.boxOf(s, ranges), math.Inf(1)
		}
		if result.cost != nil && c.axes.CanSum(result.cost, result.ranges) {
			return result
		}
	}
	panic(Limit("its loops are too irregular to sum"))
}

func (s scope) hasCounter(x *poly.Int) bool {
	atoms := poly.Atoms(x)
	return slices.ContainsFunc(s.loops, func(l *loop) bool { return slices.Contains(atoms, l.counter) })
}

// conditionsOf returns when a thread comes to a node and meets each test, in as few comparisons as it can.
func (c *counter) conditionsOf(s scope, tests []*poly.Cond) []*poly.Cond {
	l := s.launch
	comes := c.prune(l, s.guard)
	tripCounts := c.tripCountsIn(l, append([]*poly.Cond{s.guard}, tests...))
	return lists.Map(tests, func(test *poly.Cond) *poly.Cond {
		return c.warps[l].unflatten.Cond(c.prune(l, c.separate(l, comes.And(test), tripCounts))).And(c.warps[l].exists)
	})
}

// rangesOf returns the blocks, and all the values that the counters may have: it is the guard that ends a loop.
func (c *counter) rangesOf(s scope) []lattice.Range {
	ranges := slices.Clone(c.warps[s.launch].blocks)
	for _, l := range s.loops {
		ranges = append(ranges, lattice.Range{Variable: l.counter, Count: c.Big(l.counter.High).Plus(1)})
	}
	return ranges
}

// boxOf ends the ranges of counters where their loops end at the latest.
func (c *counter) boxOf(s scope, ranges []lattice.Range) []lattice.Range {
	box := slices.Clone(ranges)
	for i, l := range s.loops {
		rounds := s.upper(l.last)
		if s.guard.Implies(l.repeats) != c.True {
			rounds = rounds.Plus(1)
		}
		box[len(box)-len(s.loops)+i].Count = rounds
	}
	return box
}
