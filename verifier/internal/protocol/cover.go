package protocol

import (
	"cmp"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

// A coverage shows that bytes are written before they are read. It guesses who writes each byte, and the solver checks that.
type coverage struct {
	*solver
	order   map[node]int
	bundles map[*access]*bundle
	writes  map[*array][]*sweep
	gaps    map[any]*poly.Cond
}

// A sweep is the bytes that some accesses reach as their variables take all the values that its guard allows.
type sweep struct {
	scope
	clock
	array      *array
	offset     *poly.Int
	size       int64
	order      int
	variables  []*poly.Atom // of its own: not the blocks and the rounds
	isOfThread bool         // they are the thread's indices
}

func newCoverage(c *checker, bundles []*bundle) *coverage {
	v := &coverage{c.solver, c.protocol.order(), map[*access]*bundle{}, map[*array][]*sweep{}, map[any]*poly.Cond{}}
	for _, b := range bundles {
		for _, m := range b.members {
			for _, a := range append(m.repeats, m.node) {
				v.bundles[a] = b
			}
		}
		if a := b.node.array; b.node.verb == writes && a.startsUnwritten() {
			v.writes[a] = append(v.writes[a], b.sweeps()...)
		}
	}
	c.protocol.visit(func(n node, s scope) {
		var outs []*view
		if op, ok := n.(*library); ok {
			outs = op.outs
		} else if op, ok := n.(*overwrite); ok && op.view != nil {
			outs = []*view{op.view}
		}
		for _, out := range outs {
			v.writes[out.array] = append(v.writes[out.array], out.sweep(s, v.order[n]))
		}
	})
	return v
}

// sweep takes a view whose elements lie side by side, in whatever order, as one row.
func (v *view) sweep(s scope, order int) *sweep {
	p, size := v.offset.Pool(), v.kind.Bytes()
	dims, strides := v.dims, v.strides
	if count, isDense := v.denseCount(); isDense {
		dims, strides = []*poly.Int{count}, []*poly.Int{p.One}
	}
	result := &sweep{scope: s, array: v.array, offset: v.offset.Times(size), size: size, order: order}
	for i, d := range dims {
		index := p.Variable("index", new(big.Int), d.Plus(-1).High, poly.Thread)
		result.offset, result.guard = result.offset.Add(index.Value.Mul(strides[i]).Times(size)), result.guard.And(index.Value.LT(d))
		result.variables = append(result.variables, index)
	}
	return result
}

func (v *view) denseCount() (count *poly.Int, isDense bool) {
	p := v.offset.Pool()
	count, isTaken := p.One, lists.Map(v.dims, func(d *poly.Int) bool { return d == p.One })
	for range v.dims {
		for i, stride := range v.strides {
			if !isTaken[i] && stride == count {
				count, isTaken[i] = count.Mul(v.dims[i]), true
			}
		}
	}
	return count, !slices.Contains(isTaken, false)
}

func (m *member) sweep() *sweep {
	a := m.node
	return &sweep{scope{m.within(), m.launch, m.loops}, a.clock, a.array, a.offset, a.size, m.order, variablesOf(m.launch.threadIdx), true}
}

// sweeps returns some that reach no more than a bundle does.
func (b *bundle) sweeps() (all []*sweep) {
	isExact := !slices.ContainsFunc(b.members, func(m *member) bool { return !m.isExact }) && !b.namesThread() &&
		(!b.launch.hasNamedBarriers || b.node.array.space != ir.Shared) // those order only some threads
	if whole := b.lattice(b.members); isExact && whole != nil {
		whole.order = b.members[len(b.members)-1].order
		return []*sweep{whole}
	}
	for _, m := range b.members {
		if own := b.lattice([]*member{m}); isExact && own != nil {
			all = append(all, own)
		} else {
			all = append(all, m.sweep())
		}
	}
	return all
}

// namesThread reports whether anything of a bundle depends on the thread but through its coordinates.
func (b *bundle) namesThread() bool {
	atoms := poly.Atoms(b.general.offset, b.general.guard.Indicator(), b.node.barriers, b.node.syncwarps)
	return slices.ContainsFunc(atoms, func(a *poly.Atom) bool { return slices.Contains(b.launch.threadIdx[:], a.Value) })
}

// lattice returns a sweep with just the coordinates of some members, if those are all the sums of a few runs of even steps.
func (b *bundle) lattice(members []*member) *sweep {
	p, l := b.node.offset.Pool(), b.launch
	result := &sweep{clock: b.node.clock, array: b.node.array, size: b.node.size, order: members[0].order}
	var places []int // in the product of the coordinates' values
	values, count := poly.Values{}, 1
	for i, c := range b.members[0].coordinates {
		var taken []int64
		for _, m := range members {
			taken = append(taken, m.taken(c.stride)...)
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(taken)))
		x, variables := latticeOf(p, distinct)
		if x == nil || count*len(distinct) > len(taken) {
			return nil
		}
		places = append(places, make([]int, len(taken)-len(places))...)
		for j, v := range taken {
			at, _ := slices.BinarySearch(distinct, v)
			places[j] += count * at
		}
		values[b.standIns[i]], result.variables, count = x, append(result.variables, variables...), count*len(distinct)
	}
	isIdle := !slices.ContainsFunc(members, func(m *member) bool { return len(m.spots) > 0 })
	if isIdle || places != nil && len(slices.Compact(slices.Sorted(slices.Values(places)))) < count {
		return nil
	}
	by, blocks := values.Substitution(), l.domain.Weaken(func(x *poly.Int) bool { return x.Has(poly.Lane) })
	result.offset, result.scope = by.Int(b.general.offset), scope{by.Cond(b.general.guard).And(blocks), l, b.loops}
	return result
}

// latticeOf returns a sum of multiples of new variables that takes just some values, which are in order, or else nil.
func latticeOf(p *poly.Pool, values []int64) (x *poly.Int, variables []*poly.Atom) {
	if len(values) == 0 {
		return nil, nil
	}
	for x = p.Const(values[0]); len(values) > 1; {
		step, run := values[1]-values[0], 2
		for run < len(values) && values[run]-values[run-1] == step {
			run++
		}
		var starts []int64
		for chunk := range slices.Chunk(values, run) {
			for i := range run {
				if i >= len(chunk) || chunk[i] != chunk[0]+int64(i)*step {
					return nil, nil
				}
			}
			starts = append(starts, chunk[0])
		}
		v := p.Variable("digit", new(big.Int), big.NewInt(int64(run-1)), poly.Thread|poly.Lane)
		x, variables, values = x.Add(v.Value.Times(step)), append(variables, v), starts
	}
	return x, variables
}

// misses returns when an access may read a byte that nothing has written.
func (v *coverage) misses(a *access) *poly.Cond {
	p, b := v.family.Pool, v.bundles[a]
	switch {
	case !a.array.startsUnwritten() || a.verb == writes:
		return p.False
	case b == nil:
		return p.True
	}
	if v.gaps[b] == nil {
		all := b.lattice(b.members)
		if all == nil {
			all = &sweep{b.scope, b.node.clock, a.array, b.node.offset, a.size, b.members[0].order, nil, false}
		}
		all.guard = all.within()
		v.gaps[b] = v.gap(all)
	}
	m, _ := lists.Find(b.members, func(m *member) bool { return m.has(a) })
	if v.gaps[b] == p.False {
		return p.False
	} else if v.gaps[m] == nil {
		v.gaps[m] = v.gap(m.sweep())
	}
	return v.gaps[m]
}

// missesIn returns when a view has an element that nothing has written by some place in the host's code.
func (v *coverage) missesIn(elements *view, s scope, order int) *poly.Cond {
	if !elements.array.startsUnwritten() {
		return v.family.Pool.False
	}
	// Its rows are the better guess at how a kernel went through it, so it is only taken as one if that fails.
	byRows := &sweep{scope: s, array: elements.array, offset: elements.offset, size: elements.kind.Bytes(), order: order}
	for i, d := range elements.dims {
		index := v.family.Pool.Variable("index", new(big.Int), d.Plus(-1).High, poly.Thread).Value
		byRows.offset, byRows.guard = byRows.offset.Add(index.Mul(elements.strides[i])), byRows.guard.And(index.LT(d))
	}
	byRows.offset = byRows.offset.Times(byRows.size)
	return v.gap(byRows, elements.sweep(s, order))
}

// gap returns when a read may miss, or else False. It takes a few forms of one read.
func (v *coverage) gap(forms ...*sweep) (gap *poly.Cond) {
	p, a := v.family.Pool, forms[0].array
	// Accesses are aligned, so a write has all of a piece if it has its first byte.
	piece := forms[0].size
	for _, w := range v.writes[a] {
		piece = gcd(piece, w.size)
	}
	within := p.Variable("piece", new(big.Int), big.NewInt(forms[0].size/piece-1), poly.Run)
	var plainest *poly.Cond
	for _, read := range forms {
		at := read.offset
		if within.High.Sign() > 0 {
			at = at.Add(within.Value.Times(piece))
		}
		happens := read.guard.And(a.contains(at, piece))
		byAll := happens
		for _, way := range guesses {
			misses := happens
			for _, w := range v.writes[a] {
				misses = misses.And(w.covers(read, at, way).Not())
			}
			if v.refutesLinearly(misses) {
				return p.False
			}
			byAll, plainest = byAll.And(misses), cmp.Or(plainest, misses)
		}
		gap = cmp.Or(gap, byAll)
	}
	if v.refutesLinearly(gap) || v.refutes(plainest) {
		return p.False
	}
	return gap
}

// covers returns when the access that a guess picks among those of w writes a byte before a read.
func (w *sweep) covers(read *sweep, at *poly.Int, way guess) *poly.Cond {
	p, isOneLaunch := at.Pool(), w.launch != nil && w.launch == read.launch
	loops := w.loops[min(w.array.loops, len(w.loops)):]
	hasRound := slices.ContainsFunc(loops, func(l *loop) bool { return slices.Contains(read.loops, l) })
	if w.order >= read.order && !hasRound && !isOneLaunch {
		return p.False
	}
	s := &solution{Pool: p, guess: way, values: poly.Values{}, unknowns: slices.Clone(w.variables)}
	if w.launch != nil && w.array.space != ir.Shared {
		s.unknowns = append(s.unknowns, variablesOf(w.launch.blockIdx)...)
	}
	for _, l := range loops {
		s.unknowns, s.counters = append(s.unknowns, l.counter), append(s.counters, l.counter)
	}
	if isOneLaunch {
		s.shared = slices.Concat(variablesOf(w.launch.blockIdx), variablesOf(w.launch.threadIdx))
	}
	for _, l := range read.loops {
		s.shared = append(s.shared, l.counter)
	}
	s.find(w.offset, at, w.guard)
	by, isProper := s.substitution()
	covers := isProper.And(by.Cond(w.guard)).And(at.Sub(by.Int(w.offset)).Within(p.Zero, p.Const(w.size-1)))
	return covers.And(w.precedes(read, by))
}

// precedes returns when a write comes before a read of the same byte. Since there is no race, what seems to come first does.
func (w *sweep) precedes(read *sweep, by *poly.Substitution) *poly.Cond {
	p := w.offset.Pool()
	precedes := p.Bool(w.order < read.order)
	byRounds := func(ofKernel bool) {
		for _, l := range slices.Backward(w.loops) {
			if k := l.counter.Value; slices.Contains(read.loops, l) && k.Has(poly.Thread) == ofKernel {
				precedes = by.Int(k).EQ(k).Choose(precedes, by.Int(k).LT(k))
			}
		}
	}
	if w.launch != nil && w.launch == read.launch {
		byRounds(true)
		then, writer := w.substitute(by), twin{by, true}
		if w.launch.hasNamedBarriers { // those may order two threads against the order of the code
			precedes = precedes.And(writer.differsIn(w.launch.threadIdx).Not())
			precedes = precedes.Or(then.syncwarps.LT(read.syncwarps).And(writer.sharesWarp(w.launch)))
			precedes = precedes.Or(w.launch.signals(then, read.clock, by.Cond))
			precedes = precedes.And(p.Bool(w.isOfThread))
		} else {
			precedes = then.syncwarps.EQ(read.syncwarps).Choose(precedes, then.syncwarps.LT(read.syncwarps))
		}
		precedes = then.barriers.EQ(read.barriers).Choose(precedes, then.barriers.LT(read.barriers))
		for _, index := range w.launch.blockIdx {
			precedes = precedes.And(by.Int(index).EQ(index))
		}
	}
	byRounds(false)
	return precedes
}
