package protocol

import (
	"math"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/lattice"
	"warpproof/verifier/internal/limits"
)

// A span is the least and the most that something costs.
type span struct{ least, most int64 }

// slack is by what factor the most may be too much, and infinite if nothing limits that.
func (s span) slack() float64 {
	if s.least == s.most {
		return 1
	}
	return float64(s.most) / float64(s.least)
}

// A price gives the cost of a node to a warp, from its first thread and its lanes that meet each of some conditions.
type price func(first int, lanes []uint32) span

// warps looks at each thread of a launch's block in turn.
type warps struct {
	*lattice.Space
	grid
	launch   *launch
	threads  []*poly.Substitution // by linear index; nil if the sizes decide which are in a warp
	exists   *poly.Cond           // which of them a block has
	readings map[poly.Comparison]*reading
	flow     flow
}

func newWarps(space *lattice.Space, l *launch, g grid, f flow) *warps {
	w := &warps{Space: space, grid: g, flow: f, launch: l, readings: map[poly.Comparison]*reading{}}
	if !volume(l.block).IsConst() && volume(l.block) != l.block[0] {
		return w
	}
	w.exists = l.threadIdx[0].LT(l.block[0])
	if whole, rest := l.block[0].DivMod(w.Const(warpSize)); w.Never(rest.GE(w.One)) {
		w.exists = l.threadIdx[0].LT(whole.Times(warpSize)) // on which the lanes of a warp agree
	}
	block := l.block
	block[0] = w.Big(block[0].High).Min(w.Const(limits.MaxThreads))
	for t := range min(volume(block).Low.Int64(), limits.MaxThreads) {
		values, rest := poly.Values{}, w.Const(t)
		for i, index := range l.threadIdx {
			q, r := rest.DivMod(block[i])
			rest = q
			if index != w.Zero {
				values[index.Atom()] = r
			}
		}
		w.threads = append(w.threads, values.Substitution())
	}
	return w
}

// isOfThread reports whether the index of a thread decides x.
func (l *launch) isOfThread(x *poly.Int) bool {
	return !slices.ContainsFunc(poly.Atoms(x), func(a *poly.Atom) bool {
		return a.Kind == poly.Function || a.Kind == poly.Variable && !slices.Contains(l.threadIdx[:], a.Value)
	})
}

// A reading says, for each thread, where on an axis a comparison holds. With no axis it is read at 0.
type reading struct {
	axis  lattice.Axis
	holds []interval
}

// An interval has its start and not its end.
type interval struct{ start, end int64 }

var everywhere = interval{math.MinInt64, math.MaxInt64}

// read returns nil unless a thread's index only adds a number to the side.
func (w *warps) read(c poly.Comparison) *reading {
	if known, ok := w.readings[c]; ok {
		return known
	}
	w.readings[c] = nil
	own := termsOf(c.Side, w.launch.isOfThread)
	common, r := c.Side.Sub(own), &reading{}
	if common.Has(poly.Lane) || readsData(common) || own.Low.BitLen() > maxRoundBits || own.High.BitLen() > maxRoundBits {
		return nil
	}
	scale := big.NewInt(1)
	if common != w.Zero {
		r.axis, scale = w.Axis(common)
	}
	if !scale.IsInt64() {
		return nil
	}
	for _, thread := range w.threads {
		r.holds = append(r.holds, solve(scale.Int64(), thread.Int(own).Low.Int64(), c.IsEqual))
	}
	w.readings[c] = r
	return r
}

// solve returns the x for which scale·x + offset is zero, or else is not negative.
func solve(scale, offset int64, isEqual bool) interval {
	size := max(scale, -scale)
	rest := (offset%size + size) % size
	steps := (offset - rest) / size
	holds := interval{-steps, everywhere.end}
	if scale < 0 {
		holds = interval{everywhere.start, steps + 1}
	}
	switch {
	case isEqual && rest != 0:
		return interval{everywhere.end, everywhere.end}
	case isEqual:
		return interval{-offset / scale, -offset/scale + 1}
	}
	return holds
}

// maxCells limits the ways in which the comparisons of one node may come out for one warp.
const maxCells = 20000

// A survey prices one node wherever its comparisons come out differently.
type survey struct {
	*warps
	conditions []*poly.Cond
	price      price
	slack      float64

	first, cells int // of the warp in hand
	at           map[lattice.Axis]int64
	edges        map[lattice.Axis][]int64 // where some lane's comparison changes, ascending
}

// cost returns the most that a block spends on a node, or nil if it has too many cases. All comparisons must have readings.
func (w *warps) cost(conditions []*poly.Cond, p price) (total lattice.Steps, slack float64) {
	s := &survey{warps: w, conditions: conditions, price: p, slack: 1, at: map[lattice.Axis]int64{}}
	var comparisons []poly.Comparison
	for _, condition := range conditions {
		comparisons = append(comparisons, condition.Comparisons()...)
	}
	total = lattice.Steps{}
	for ; s.first < len(w.threads); s.first += warpSize {
		s.cells, s.edges = 0, map[lattice.Axis][]int64{}
		for _, c := range comparisons {
			r := w.read(c)
			for _, holds := range s.ofWarp(r) {
				s.edges[r.axis] = append(s.edges[r.axis], holds.start, holds.end)
			}
		}
		for axis, edges := range s.edges {
			slices.Sort(edges)
			s.edges[axis] = lists.Filter(slices.Compact(edges), func(at int64) bool { return everywhere.start < at && at < everywhere.end })
		}
		cost := s.expand()
		if cost == nil {
			return nil, 0
		}
		total.Add(cost, 1)
	}
	return total, s.slack
}

func (s *survey) ofWarp(r *reading) []interval {
	return r.holds[s.first:min(s.first+warpSize, len(r.holds))]
}

// expand returns the warp's cost as a function of the axes that have no value yet.
func (s *survey) expand() lattice.Steps {
	lanes, all := make([]uint32, len(s.conditions)), uint32(1<<min(warpSize, len(s.threads)-s.first)-1)
	for i, condition := range s.conditions {
		var open lattice.Axis
		lanes[i], open = s.lanesWith(condition, all)
		if open != 0 {
			return s.expandAlong(open)
		}
	}
	s.cells++
	cost := s.price(s.first, lanes)
	s.slack = max(s.slack, cost.slack())
	return lattice.Constant(cost.most)
}

func (s *survey) expandAlong(axis lattice.Axis) lattice.Steps {
	if len(s.at) == lattice.MaxAxes || s.cells > maxCells {
		return nil
	}
	defer delete(s.at, axis)
	s.at[axis] = everywhere.start
	below, total := s.expand(), lattice.Steps{}
	total.Add(below, 1)
	for _, edge := range s.edges[axis] {
		if below != nil {
			s.at[axis] = edge
			above := s.expand()
			total.AddJump(axis, edge, below, above)
			below = above
		}
	}
	if below == nil {
		return nil
	}
	return total
}

// lanesWith returns those among some lanes that meet a condition, or else an axis that must have a value first.
func (s *survey) lanesWith(condition *poly.Cond, among uint32) (lanes uint32, open lattice.Axis) {
	if among == 0 || condition == s.False {
		return 0, 0
	} else if condition == s.True {
		return among, 0
	}
	side, isEqual, yes, no := condition.Root()
	r := s.read(poly.Comparison{Side: side, IsEqual: isEqual})
	at, hasValue := s.at[r.axis]
	if r.axis != 0 && !hasValue {
		return 0, r.axis
	}
	for lane, holds := range s.ofWarp(r) {
		if holds.start <= at && at < holds.end {
			lanes |= 1 << lane
		}
	}
	with, open := s.lanesWith(yes, among&lanes)
	if open != 0 {
		return 0, open
	}
	without, open := s.lanesWith(no, among&^lanes)
	return with | without, open
}
