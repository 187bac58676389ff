package protocol

import (
	"cmp"
	"math/big"
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

const (
	maxUnrolled  = 66 // rounds: enough to halve any integer to nothing
	maxRoundBits = 62
)

// loop walks all the rounds of a cycle: as one round with a counter if it can, and else one by one.
func (w *walker) loop(f *frame, c *ir.Loop, entry *state) (exits []edge) {
	if exits, ok := w.summarise(f, c, entry); ok {
		return exits
	}
	for s, n := entry, 0; s != nil; n++ {
		if n == maxUnrolled {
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

// A trend is a guess at how a location changes from round to round. Each is weaker than the last.
type trend uint8

const (
	affine      trend = iota // by the same step
	alternating              // between two values
	settled                  // in the first round only
	uniform                  // in any way, but alike in all the threads of a block
	arbitrary
)

// An induction proves the trends of a loop: they hold in the first round, and each round keeps them.
type induction struct {
	*walker
	entry, second *state
	trends        map[location]trend
	counter       *poly.Atom
	isLossy       bool
}

func (w *walker) summarise(f *frame, c *ir.Loop, entry *state) (exits []edge, ok bool) {
	wasLossy := w.isLossy
	defer func() { w.isLossy = wasLossy || ok && w.isLossy }()
	n := &induction{walker: w, entry: entry, trends: map[location]trend{}}
	w.record(func() { n.second, _ = w.round(f, c, entry.fork(w.True)) })
	if n.second == nil {
		return nil, false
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
		w.counters, w.isLossy = append(w.counters, n.counter.Value), false
		start = n.start()
		l.body = w.record(func() { back, exits = w.round(f, c, start.fork(w.True)) })
		w.counters = w.counters[:len(w.counters)-1]
		if back == nil {
			return nil, false
		}
		isProved = n.weaken(back)
		if !isProved {
			continue
		}
		bound, isExact, l.repeats = n.bound(back.guard)
		if bound == nil {
			return nil, false
		}
		// A narrower counter lets intervals decide more.
		if bound.High.Cmp(rounds) < 0 && rounds.BitLen() > maxRoundBits {
			rounds, isProved = new(big.Int).Add(bound.High, big.NewInt(1)), false
		}
	}
	if (n.isLossy || w.isLossy) && bound.High.Cmp(big.NewInt(maxUnrolled)) < 0 || len(exits) == 0 {
		return nil, false
	}
	if w.keepsValues() {
		if isBetterUnrolled(l.body, bound) {
			return nil, false
		}
		n.defineCarried(start, back, exits)
	}
	w.at, w.isLossy = at, w.isLossy || n.isLossy
	n.claimBound(l.repeats, bound)
	return n.finish(l, bound, isExact, exits), true
}

// guess returns what a location holds in round k, if its trend says.
func (n *induction) guess(l location, k *poly.Int) *poly.Int {
	first, second := n.entry.cells[l], n.second.cells[l]
	if second.x == nil || second.bits != first.bits {
		return nil
	}
	step := n.reduce(second.x.Sub(first.x), first.bits)
	switch n.trends[l] {
	case affine:
		return first.x.Add(step.Mul(k))
	case alternating:
		return k.Mod(n.Const(2)).EQ(n.Zero).Pick(first.x, second.x)
	case settled:
		return k.EQ(n.Zero).Pick(first.x, second.x)
	}
	return nil
}

// start returns the state in which a round starts, by the trends.
func (n *induction) start() *state {
	s := n.entry.fork(n.True)
	for _, l := range locations(s.cells) {
		c, next := s.cells[l], n.second.cells[l]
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
func (n *induction) weaken(back *state) (allKept bool) {
	allKept = true
	for _, l := range locations(n.entry.cells) {
		got, first := back.cells[l], n.entry.cells[l]
		isKept := n.trends[l] == arbitrary
		if got.x != nil && got.bits == first.bits && !isKept {
			isKept = !got.x.Has(poly.Lane)
			if n.trends[l] < uniform {
				isKept = n.agree(got.x, n.guess(l, n.counter.Value.Plus(1)), first.bits, n.trends[l])
			}
		}
		if !isKept {
			n.trends[l], allKept = n.trends[l]+1, false
			second := n.second.cells[l].x
			n.isLossy = n.isLossy || n.trends[l] == uniform && second != nil && !second.Has(poly.Opaque)
		}
	}
	return allKept
}

// agree reports whether x and y have the same low bits in every round.
func (n *induction) agree(x, y *poly.Int, bits int, t trend) bool {
	gap, k := x.Sub(y), n.counter
	cases := []*poly.Int{k.Value}
	switch t {
	case alternating:
		cases = []*poly.Int{k.Value.Times(2), k.Value.Times(2).Plus(1)}
	case settled:
		cases = []*poly.Int{n.Zero, k.Value.Plus(1)}
	}
	return !slices.ContainsFunc(cases, func(round *poly.Int) bool {
		return n.reduce(poly.Values{k: round}.Substitution().Int(gap), bits) != n.Zero
	})
}

// bound returns the first round that cannot repeat, or nil, and whether all before it do.
func (n *induction) bound(repeats *poly.Cond) (bound *poly.Int, isExact bool, _ *poly.Cond) {
	conjuncts, rest := repeats.Conjuncts()
	varies := func(x *poly.Int) bool { return slices.Contains(poly.Atoms(x), n.counter) }
	enters, inexact := n.True, 0
	if varies(rest.Indicator()) {
		inexact++
	} else {
		enters = rest
	}
	var byEquality *poly.Int
	for _, c := range conjuncts {
		step, start := c.Side.Split(n.counter)
		switch {
		case !varies(c.Side):
			enters = enters.And(c.Cond)
		case varies(step) || varies(start):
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
		} else if c.Relation == poly.NonNegative && step.Low.Sign() < 0 && !slices.Contains(poly.Atoms(step), n.counter) {
			holds = holds.And(step.LT(n.Zero))
		}
	}
	n.require(n.entry, n.at(n.Zero).Cond(repeats).Implies(holds), Unmodelled, "this loop may never end")
}

// finish adds the loop to the protocol, and returns the states of its last round.
func (n *induction) finish(l *loop, bound *poly.Int, isExact bool, exits []edge) (after []edge) {
	k := n.counter.Value
	l.counter, l.last = n.counter, bound
	l.reached = k.EQ(n.Zero).Or(n.at(n.Zero).Cond(l.repeats).And(n.at(k.Plus(-1)).Cond(l.repeats)))
	conjuncts, _ := l.repeats.Conjuncts()
	if !isExact {
		l.last = n.unknownWithin(n.Zero, bound, l.repeats.Marks&poly.Lane|poly.Block)
	}
	if !isExact || slices.ContainsFunc(conjuncts, func(c poly.Conjunct) bool { return c.Relation == poly.Unequal }) {
		l.reached = l.reached.And(l.last.GE(k))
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
