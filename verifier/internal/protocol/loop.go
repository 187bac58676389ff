package protocol

import (
	"cmp"
	"math/big"
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

const (
	maxUnrolled      = 66      // rounds: enough to halve any integer to nothing
	maxUnrolledAlone = 1 << 10 // of a loop that only sets private memory
	maxRoundBits     = 62
)

// loop walks all the rounds of a cycle: as one round with a counter if it can, and else one by one.
func (w *walker) loop(f *frame, c *ir.Loop, entry *state) (exits []edge) {
	exits, unrolled := w.summarise(f, c, entry)
	if unrolled == 0 {
		return exits
	}
	for s, n := entry, int64(0); s != nil; n++ {
		if n == unrolled {
			w.require(s, w.False, Unmodelled, "the number of rounds of this loop has no evident bound")
			break
		}
		var leaving []edge
		s, leaving = w.round(f, c, s)
		for _, e := range leaving {
			exits = w.join(exits, e)
		}
	}
	return exits
}

// summarise returns the states that leave a loop or else, if it is to be unrolled, the most rounds to follow.
func (w *walker) summarise(f *frame, c *ir.Loop, entry *state) (exits []edge, unrolled int64) {
	wasLossy := w.isLossy
	defer func() { w.isLossy = wasLossy || unrolled == 0 && w.isLossy }()
	n := newInduction(w, entry, func(s *state) (back *state) {
		w.record(func() { back, _ = w.round(f, c, s.fork(w.True)) })
		return back
	})
	if n.sample(1) == nil {
		return nil, maxUnrolled
	}
	at := w.positionOf(f.Code[c.Head.End-1].Statement.Source)
	l := &loop{place: place{entry.guard, at}}
	marks := poly.Thread
	if w.launch == nil {
		marks = poly.Run
	}
	var bound *poly.Int
	var isExact bool
	var start, back *state
	for rounds, isProved := w.Power(maxRoundBits).Low, false; !isProved; {
		n.counter = w.Variable(string(rune('i'+len(w.counters))), new(big.Int), rounds, marks)
		outer := w.innermost
		w.counters, w.innermost, w.isLossy = append(w.counters, n.counter.Value), n, false
		start = n.start()
		l.body = w.record(func() { back, exits = w.round(f, c, start.fork(w.True)) })
		w.counters, w.innermost = w.counters[:len(w.counters)-1], outer
		if back == nil {
			return nil, maxUnrolled
		}
		w.reshape(back, entry)
		isProved = n.weaken(start, back) && !n.solve(start, back)
		if !isProved {
			continue
		}
		bound, isExact, l.repeats = n.bound(back.guard)
		if bound == nil {
			return nil, maxUnrolled
		}
		// A narrower counter lets intervals decide more.
		if bound.High.Cmp(rounds) < 0 && rounds.BitLen() > maxRoundBits {
			rounds, isProved = new(big.Int).Add(bound.High, big.NewInt(1)), false
		}
	}
	w.isLossy = w.isLossy || n.losesIndex()
	if last, isFixed := bound.Int64(); w.isLossy && isFixed && last < maxUnrolledAlone && isAlone(l.body) {
		return nil, max(last+1, maxUnrolled)
	}
	if w.isLossy && bound.High.Cmp(big.NewInt(maxUnrolled)) < 0 || len(exits) == 0 {
		return nil, maxUnrolled
	}
	if w.keepsValues() && isBetterUnrolled(l.body, bound) {
		return nil, maxUnrolled
	}
	w.at = at
	n.defineCarried(start, back, exits)
	n.claimBound(l.repeats, bound)
	return n.finish(l, bound, isExact, exits), 0
}

// isAlone reports whether some nodes concern no other thread.
func isAlone(body []node) bool {
	return !slices.ContainsFunc(body, func(n node) bool {
		switch n.(type) {
		case *claim, *work:
			return false
		}
		return true
	})
}

// bound returns the first round that cannot repeat, or nil, and whether all before it do.
func (n *induction) bound(repeats *poly.Cond) (bound *poly.Int, isExact bool, _ *poly.Cond) {
	conjuncts, rest := repeats.Conjuncts()
	enters, inexact := n.True, 0
	if n.varies(rest.Indicator()) {
		inexact++
	} else {
		enters = rest
	}
	var byEquality *poly.Int
	for _, c := range conjuncts {
		step, start := c.Side.Split(n.counter)
		switch {
		case !n.varies(c.Side):
			enters = enters.And(c.Cond)
		case n.varies(step) || n.varies(start):
			inexact++
		case c.Relation == poly.NonNegative && step.Low.Sign() < 0:
			own := start.Sub(step).Div(step.Times(-1)).Max(n.Zero)
			bound = cmp.Or(bound, own)
			bound = bound.Min(own)
		case c.Relation == poly.NonNegative:
			enters = enters.And(start.GE(n.Zero))
		case c.Relation == poly.Unequal && step.IsConst() && byEquality == nil:
			inexact, byEquality = inexact+1, start.Times(-int64(step.Low.Sign())).Div(step.Abs()).Max(n.Zero)
		default:
			inexact++
		}
	}
	if bound == nil && byEquality != nil {
		bound, inexact = byEquality, inexact-1
	}
	if bound == nil {
		return nil, false, repeats
	}
	return enters.Pick(bound, n.Zero), inexact == 0, repeats
}

func (n *induction) at(k *poly.Int) *poly.Substitution {
	return poly.Values{n.counter: k}.Substitution()
}

// claimBound claims what bound took for granted: that a step is positive, or meets its end exactly.
func (n *induction) claimBound(repeats *poly.Cond, bound *poly.Int) {
	holds := n.Big(n.counter.High).GE(bound)
	conjuncts, _ := repeats.Conjuncts()
	for _, c := range conjuncts {
		step, _ := c.Side.Split(n.counter)
		if c.Relation == poly.Unequal && step.IsConst() && step != n.Zero {
			holds = holds.And(n.at(bound).Cond(repeats).Not())
		} else if c.Relation == poly.NonNegative && step.Low.Sign() < 0 && !n.varies(step) {
			holds = holds.And(step.LT(n.Zero))
		}
	}
	n.require(n.entry, n.at(n.Zero).Cond(repeats).Implies(holds), Unmodelled, "this loop may never end")
}

// finish adds the loop to the protocol, and returns the states of its last round.
func (n *induction) finish(l *loop, bound *poly.Int, isExact bool, exits []edge) (after []edge) {
	k := n.counter.Value
	if n.keepsValues() && !bound.Has(poly.Run) {
		bound = n.solver.given(n.entry.guard, bound)
	}
	l.counter, l.last = n.counter, bound
	l.reached = k.EQ(n.Zero).Or(n.at(n.Zero).Cond(l.repeats).And(n.at(k.Plus(-1)).Cond(l.repeats)))
	conjuncts, _ := l.repeats.Conjuncts()
	if !isExact {
		l.last = n.unknownWithin(n.Zero, bound, l.repeats.Marks&poly.Lane|poly.Block)
	}
	if !isExact || slices.ContainsFunc(conjuncts, func(c poly.Conjunct) bool { return c.Relation == poly.Unequal }) {
		l.reached = l.reached.And(l.last.GE(k))
	}
	if isExact && n.keepsValues() {
		l.reached = l.last.GE(k)
	}
	n.nodes = append(n.nodes, l)
	atLast, rest := n.at(l.last), n.entry.guard
	for i, e := range exits {
		s := e.substitute(atLast)
		s.guard = rest.And(s.guard)
		if i == len(exits)-1 {
			s.guard = rest
		}
		rest = rest.And(s.guard.Not())
		if s.guard != n.False {
			after = append(after, edge{e.to, s})
		}
	}
	return after
}
