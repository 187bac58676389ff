package protocol

import (
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

// A barrier with a count is followed if the same warps always use it, and are just as many as that count. The nth arrivals of all
// then make its nth generation, unless a warp comes again before the last is complete, which is ruled out as a race is
// (Sharma, Bauer and Aiken, PLDI 2015).

const namedBarriers = 16

// A namedClock counts a thread's arrivals at one barrier, and at least how many of those generations it has seen complete.
type namedClock struct{ arrived, passed *poly.Int }

// An arrival is what a wait does at a barrier with a count.
type arrival struct {
	number      *poly.Int
	count       int64
	onlyArrives bool
}

func (w *walker) namedCells(number int64) (arrived, passed location) {
	return location{w.clocks, clockCount + 2*number}, location{w.clocks, clockCount + 2*number + 1}
}

func (o operation) arrive(op *ir.Barrier, number *poly.Int) {
	count, isFixed := o.wrap(o.value(op.Count, 32), unsigned(32)).Int64()
	if !isFixed || count == 0 || count%warpSize != 0 || op.Reduces != 0 || o.launch == nil || !o.launch.hasFixedBlock() {
		refuse("a barrier with a count is modelled for all sizes only with constant counts of whole warps, and no reduction")
	} else if o.now(o.state).named[0].arrived == nil {
		o.countsArrivals = true
		o.refuse() // the next walk has clocks for it
	}
	o.converge(number).arrival, o.launch.hasNamedBarriers = &arrival{number, count, op.OnlyArrives}, true
	for i := range int64(namedBarriers) {
		isThis := number.EQ(o.Const(i))
		if isThis == o.False {
			continue
		}
		arrived, passed := o.namedCells(i)
		arrivals := o.state.cells[arrived].x.Add(isThis.Indicator())
		o.state.cells[arrived] = cell{x: arrivals}
		if !op.OnlyArrives { // it forgets the others that the number may be, so that a loop need not carry them
			o.state.cells[passed] = cell{x: isThis.Pick(arrivals, o.Zero)}
		}
	}
}

// noteUsers finds the threads that may arrive at each barrier.
func (l *launch) noteUsers() {
	p := l.shared.Pool()
	l.users = [namedBarriers]*poly.Cond(slices.Repeat([]*poly.Cond{p.False}, namedBarriers))
	scope{guard: p.True}.visit(l.body, func(n node, s scope) {
		for i := range l.users {
			if w, ok := n.(*wait); ok && w.arrival != nil {
				l.users[i] = l.users[i].Or(l.threadsWith(s.guard.And(w.arrival.number.EQ(p.Const(int64(i))))))
			}
		}
	})
}

// signals is when a thread arrives at some barrier after the time x, in a generation that another has seen complete by y.
// by leads from the launch's own thread to the first of them.
func (l *launch) signals(x, y clock, by func(*poly.Cond) *poly.Cond) *poly.Cond {
	signals := l.shared.Pool().False
	for i := 0; i < namedBarriers && l.hasNamedBarriers; i++ {
		signals = signals.Or(by(l.users[i]).And(x.named[i].arrived.LT(y.named[i].passed)))
	}
	return signals
}

func itself(c *poly.Cond) *poly.Cond { return c }

// A stop is a wait at one barrier. Its number is namedBarriers for those of the whole block.
type stop struct {
	event[*wait]
	number int
}

func (s stop) happens() *poly.Cond {
	if s.number == namedBarriers {
		return s.within()
	}
	return s.within().And(s.node.arrival.number.EQ(s.launch.shared.Pool().Const(int64(s.number))))
}

func (s stop) waits() bool { return s.node.arrival == nil || !s.node.arrival.onlyArrives }

// arrivals returns how often a thread has come to the stop's barrier by some time.
func (s stop) arrivals(at clock) *poly.Int {
	if s.number == namedBarriers {
		return at.barriers
	}
	return at.named[s.number].arrived
}

func (s stop) users() *poly.Cond {
	if s.number == namedBarriers {
		return s.launch.domain
	}
	return s.launch.users[s.number].And(s.launch.domain)
}

func (s stop) lead(kind finding.Kind, format string) func() Lead {
	return func() Lead { return leadAt(s.node.place, kind, format, s.number) }
}

func (c *checker) checkNamedBarriers() {
	waits := eventsOf[*wait](c.protocol)
	for _, l := range eventsOf[*launch](c.protocol) {
		var stops []stop
		for _, e := range waits {
			for i := 0; i <= namedBarriers && e.launch == l.node && l.node.hasNamedBarriers; i++ {
				if i == namedBarriers && e.node.mask == 0 || i < namedBarriers && e.node.arrival != nil {
					stops = append(stops, stop{e, i})
				}
			}
		}
		stops = lists.Filter(stops, func(s stop) bool { return s.happens() != c.family.Pool.False })
		for _, s := range lists.Filter(stops, func(s stop) bool { return s.number < namedBarriers }) {
			c.checkGenerations(s, stops)
		}
		budget := maxCycleSteps
		for _, s := range lists.Filter(stops, stop.waits) {
			c.checkCycles([]stop{s}, s.happens(), twin{}, stops, &budget)
		}
	}
}

// checkGenerations rules out that an arrival is counted with any but the same arrival of each other user.
func (c *checker) checkGenerations(s stop, stops []stop) {
	p, l, other := c.family.Pool, s.launch, twin{poly.Renaming(poly.Thread), true}
	var users int64
	for _, uses := range l.threads.Cond(l.users[s.number]) {
		users += uses
	}
	if count := s.node.arrival.count; users < count {
		c.ruleOut(s.happens(), s.lead(finding.Deadlock, "too few threads may come to barrier %d"), s.blocks()...)
	} else if users > count || l.uncounted[s.number] {
		c.ruleOut(s.happens(), s.lead(Unmodelled, "which warps meet at barrier %d may depend on the schedule"), s.blocks()...)
	}
	own := s.node.named[s.number]
	needed := own.arrived.Add(p.Bool(s.waits()).Indicator())
	isShort := other.Cond(s.users()).And(other.Int(s.arrivals(l.end)).LT(needed))
	c.ruleOut(s.happens().And(isShort), s.lead(finding.Deadlock, "some threads may come to barrier %d too seldom"), s.blocks()...)
	// A thread that always waits cannot come too early.
	alike, mayHurry := lists.Filter(stops, func(t stop) bool { return t.number == s.number }), p.False
	for _, t := range alike {
		mayHurry = mayHurry.Or(l.threadsWith(t.happens()).And(p.Bool(!t.waits())))
	}
	for _, earlier := range alike {
		then := earlier.node.substitute(other.Substitution)
		isOpen := s.arrivals(then).Within(own.passed, own.arrived.Plus(-1)).And(other.sharesWarp(l).Not())
		isOver := then.barriers.LT(s.node.barriers).Or(l.signals(then, s.node.clock, other.Cond))
		c.ruleOut(s.happens().And(mayHurry).And(other.Cond(earlier.happens())).And(isOpen).And(isOver.Not()),
			s.lead(Unmodelled, "a warp may come to barrier %d again before the others have come"), s.blocks()...)
	}
}

const maxCycleSteps = 2000

// checkCycles looks for threads of which each waits for the next, and the last for the first. No barrier is twice in a shortest
// such cycle. It extends a path, whose last thread is a twin of the first unless that is empty.
func (c *checker) checkCycles(path []stop, holds *poly.Cond, last twin, stops []stop, budget *int) {
	first, end := path[0], path[len(path)-1]
	generation := end.arrivals(end.node.clock)
	if last.Substitution != nil {
		generation = last.Int(generation)
		closes := end.users().And(generation.GE(end.arrivals(first.node.clock)))
		c.ruleOut(holds.And(closes), func() Lead {
			return leadAt(first.node.place, finding.Deadlock, "one thread may wait at this barrier while another waits at that of %s",
				end.node.position)
		}, first.blocks()...)
	}
	for _, next := range stops {
		isTaken := slices.ContainsFunc(path, func(s stop) bool { return s.number == next.number })
		if isTaken || next.number < first.number || !next.waits() || c.isDone() {
			continue
		}
		*budget--
		if *budget < 0 {
			panic(Limit("its barriers may wait for each other in too many ways"))
		}
		t := twin{poly.Renaming(poly.Thread), true}
		isAwaited := t.Cond(next.happens().And(end.users())).And(generation.GE(t.Int(end.arrivals(next.node.clock))))
		if longer := holds.And(isAwaited); !c.refutes(longer) {
			c.checkCycles(append(slices.Clip(path), next), longer, t, stops, budget)
		}
	}
}
