package protocol

import (
	"cmp"
	"maps"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

// A taint finds when a value may come from a variable that nothing set, a lane that is absent or a read that misses.
// Its conditions have variables of their own that stand for any value, so two of them must never be joined by and.
type taint struct {
	*poly.Pool
	*solver
	sources sources
	scopes  map[node]scope
	misses  func(*access) *poly.Cond
	known   map[any]*poly.Cond
	// open has the counters of the loops whose carried values count as sound, since they are being looked into.
	open  []*poly.Int
	inner map[*poly.Int]*taint // with one more of those
}

func newTaint(c *checker, misses func(*access) *poly.Cond) *taint {
	t := taint{Pool: c.family.Pool, solver: c.solver, sources: c.protocol.sources, scopes: map[node]scope{}, misses: misses}
	c.protocol.visit(func(n node, s scope) { t.scopes[n] = s })
	return t.opening(nil)
}

func (t taint) opening(counters []*poly.Int) *taint {
	t.open, t.known, t.inner = counters, map[any]*poly.Cond{}, map[*poly.Int]*taint{}
	return &t
}

// ofNode returns when a node, or whether it happens, depends on such a value.
func (t *taint) ofNode(n node, s scope) *poly.Cond {
	var values []*poly.Int
	fault := t.False
	switch n := n.(type) {
	case *work:
		return fault
	case *claim:
		if n.use == nil {
			return fault
		}
		values = n.use.values
	case *access:
		values = n.inputs()
		if n.verb == updates {
			fault = t.misses(n)
		}
	case *wait:
		values = n.uniform
	case *loop:
		fault = s.within().And(n.reached).And(t.condition(n.repeats))
	case *launch:
		values = slices.Concat(n.grid[:], n.block[:], []*poly.Int{n.shared})
	}
	decides := t.condition(s.guard)
	if s.launch != nil {
		decides = decides.And(s.launch.domain)
	}
	return fault.Or(decides).Or(s.within().And(t.any(values)))
}

// inputs returns all that an access depends on but its guard.
func (a *access) inputs() []*poly.Int {
	switch {
	case a.collective != nil:
		return append(a.collective.inputs(), a.offset)
	case a.values != nil:
		return append(slices.Clip(*a.values), a.offset)
	}
	return []*poly.Int{a.offset}
}

func (c *collective) inputs() []*poly.Int {
	return lists.Map(slices.Sorted(maps.Keys(c.operands)), func(v ir.Value) *poly.Int { return c.operands[v] })
}

func (t *taint) remember(key any, compute func() *poly.Cond) *poly.Cond {
	if t.known[key] == nil {
		t.known[key] = compute()
	}
	return t.known[key]
}

func (t *taint) any(values []*poly.Int) *poly.Cond {
	when := t.False
	for _, x := range values {
		for _, term := range x.Terms {
			for _, a := range term.Factors {
				when = when.Or(t.remember(a, func() *poly.Cond { return t.atom(a) }))
			}
		}
	}
	return when
}

func (t *taint) integer(x *poly.Int) *poly.Cond { return t.any([]*poly.Int{x}) }

func (t *taint) condition(c *poly.Cond) *poly.Cond {
	if c.IsConst() {
		return t.False
	}
	return t.remember(c, func() *poly.Cond {
		side, isEqual, yes, no := c.Root()
		if own := t.integer(side); own != t.False {
			return own.And(yes.Xor(no)).Or(t.condition(yes)).Or(t.condition(no))
		}
		return side.Test(isEqual).Choose(t.condition(yes), t.condition(no))
	})
}

func (t *taint) atom(a *poly.Atom) *poly.Cond {
	if a.Kind == poly.Choice {
		return t.condition(a.Test).Or(a.Test.Choose(t.integer(a.Args[0]), t.integer(a.Args[1])))
	}
	when := t.any(a.Args)
	if d, ok := t.sources[a.Name].(*definition); ok && a.Kind == poly.Function {
		when = when.Or(d.at(a).Cond(t.remember(d, func() *poly.Cond { return t.defined(d) })))
	}
	return when
}

func (t *taint) defined(d *definition) *poly.Cond {
	switch meaning := d.meaning.(type) {
	case *poly.Int:
		return t.integer(meaning)
	case *mixed:
		return meaning.isUnwritten.Or(t.any(meaning.values)).Or(t.condition(meaning.isUnwritten))
	case *fetched:
		if meaning.by == nil { // the host reads only variables
			return t.False
		}
		return t.misses(meaning.by)
	case *carried:
		return t.carried(d, meaning)
	case *gathered:
		if op, ok := meaning.op.(*ir.Shuffle); ok {
			return t.shuffled(meaning, op)
		}
		return t.remember(meaning.collective, func() *poly.Cond { return t.gathered(meaning.collective) })
	}
	return t.True
}

// gathered takes every result of a collective to depend on all that any lane brings or reads.
func (t *taint) gathered(c *collective) *poly.Cond {
	own := t.any(c.inputs())
	for _, a := range c.accesses {
		own = own.Or(t.misses(a))
	}
	return t.inAnyLane(c.wait, own)
}

// inAnyLane returns when a condition holds for some lane that comes to a wait.
func (t *taint) inAnyLane(w *wait, holds *poly.Cond) *poly.Cond {
	s, other := t.scopes[w], twin{poly.Renaming(poly.Lane), true}
	if holds == t.False || s.launch == nil {
		return t.Bool(holds != t.False)
	}
	return other.Cond(holds.And(s.within())).And(other.sharesWarp(s.launch))
}

// shuffled is when the lane that a shuffle reads does not take part, or offers such a value.
func (t *taint) shuffled(g *gathered, op *ir.Shuffle) *poly.Cond {
	w, s := g.wait, t.scopes[g.wait]
	when, l := t.any([]*poly.Int{g.operands[op.Selector], g.operands[op.Bounds]}), s.launch
	if l == nil {
		return t.True
	} else if g.result != op.To {
		return when
	}
	offered, isWhole := t.integer(g.operands[op.Offer]), volume(l.block).Mod(t.Const(warpSize)).EQ(t.Zero)
	fails := func(other *poly.Substitution) *poly.Cond {
		comes := other.Cond(s.guard).And(w.meetings.EQ(other.Int(w.meetings))).And(w.barriers.EQ(other.Int(w.barriers)))
		return comes.Under(s.guard).Not()
	}
	other := twin{poly.Renaming(poly.Lane), true}
	isAbsent := fails(other.Substitution).And(other.Cond(l.domain)).And(other.sharesWarp(l)).And(s.within())
	if t.refutes(isAbsent) {
		isAbsent = t.False
	}
	if isAbsent == t.False && offered == t.False && isWhole == t.True && !w.isPartial() {
		return when
	}
	sources := l.shuffled(g.collective, poly.Values{}.Substitution())
	if sources == nil {
		return when.Or(isAbsent).Or(t.inAnyLane(w, offered)).Or(isWhole.Not()).Or(t.Bool(w.isPartial() && !l.staysInMask(g.collective)))
	}
	isOutside, source := make([]int64, len(sources)), poly.Values{}
	for thread, from := range sources {
		if from >= len(sources) || !l.names(w, thread, from) {
			isOutside[thread], sources[thread] = 1, thread
		}
	}
	for _, v := range variablesOf(l.threadIdx) {
		own := l.threads.Int(v.Value)
		source[v], _ = l.threads.Fit(lists.Map(sources, func(from int) int64 { return own[from] }))
	}
	outside, _ := l.threads.Fit(isOutside)
	by := source.Substitution()
	return when.Or(l.tabulated(outside.GE(t.One).Or(fails(by)).Or(by.Cond(offered))))
}

// tabulated keeps a condition on the thread alone from growing with each shuffle.
func (l *launch) tabulated(c *poly.Cond) *poly.Cond {
	if holds := l.threads.Cond(c); holds != nil {
		x, _ := l.threads.Fit(holds)
		return x.GE(x.Pool().One)
	}
	return c
}

// names reports whether the mask that a thread has at a wait has another thread of its warp.
func (l *launch) names(w *wait, thread, other int) bool {
	if w.tile == nil {
		return w.mask>>(other%warpSize)&1 == 1
	}
	tiles := l.threads.Int(w.tile)
	return tiles[thread] == tiles[other]
}

// staysInMask reports whether a shuffle's width keeps each lane among those of its mask, whichever it selects.
func (l *launch) staysInMask(c *collective) bool {
	op := c.op.(*ir.Shuffle)
	bounds := l.threads.Int(c.operands[op.Bounds])
	for thread := range bounds {
		for selector := range warpSize {
			from, isInRange := op.Mode.Source(thread%warpSize, selector, int(bounds[thread]))
			from += thread &^ (warpSize - 1)
			if isInRange && (from >= len(bounds) || !l.names(c.wait, thread, from)) {
				return false
			}
		}
	}
	return bounds != nil && l.hasFixedBlock()
}

// carried is when a loop starts with such a value, or makes one in an earlier round, in any location that may flow to this one.
func (t *taint) carried(d *definition, c *carried) *poly.Cond {
	k := d.counters[len(d.counters)-1]
	if slices.Contains(t.open, k) {
		return t.False
	}
	if t.inner[k] == nil {
		// What a loop within this one left in an earlier round is another matter than what it carries now.
		around := lists.Filter(t.open, func(counter *poly.Int) bool { return slices.Contains(d.counters, counter) })
		t.inner[k] = t.opening(append(around, k))
	}
	own := func(c *carried) (atEntry, inRound *poly.Cond) {
		if c.next == nil {
			return t.integer(c.entry), t.True
		}
		return t.integer(c.entry), t.inner[k].integer(c.next)
	}
	atEntry, inRound := own(c)
	when := atEntry.And(k.EQ(t.Zero))
	for _, other := range t.flowsInto(c, k) {
		atEntry, more := own(other)
		when, inRound = when.Or(atEntry), inRound.Or(more)
	}
	if inRound == t.False {
		return when
	}
	earlier := t.Variable("earlier", k.Low, k.High, poly.Run).Value
	return when.Or(poly.Values{k.Atom(): earlier}.Substitution().Cond(inRound).And(earlier.LT(k)))
}

// flowsInto returns the values that a loop carries which may have a part in what a round leaves in one of them.
func (t *taint) flowsInto(to *carried, counter *poly.Int) (all []*carried) {
	seen := map[*definition]bool{}
	for pending := []*poly.Int{cmp.Or(to.next, t.Zero)}; len(pending) > 0; {
		atoms := poly.Atoms(pending...)
		pending = nil
		for _, a := range atoms {
			d, ok := t.sources[a.Name].(*definition)
			if !ok || seen[d] || !slices.Contains(d.counters, counter) {
				continue
			}
			seen[d] = true
			switch meaning := d.meaning.(type) {
			case *poly.Int:
				pending = append(pending, meaning)
			case *mixed:
				pending = append(append(pending, meaning.isUnwritten.Indicator()), meaning.values...)
			case *gathered:
				pending = append(pending, meaning.inputs()...)
			case *carried:
				pending = append(pending, meaning.entry, cmp.Or(meaning.next, t.Zero))
				if d.counters[len(d.counters)-1] == counter {
					all = append(all, meaning)
				}
			}
		}
	}
	return all
}
