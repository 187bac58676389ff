package protocol

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A kernel unfolds one launch. Where threads cooperate, each of a block is unfolded alone, so that shuffles, fragments
// and swizzles are plain numbers. Otherwise one stands for all. The block and the rounds are variables in both.
type kernel struct {
	*unfolder
	launch   *launch
	before   *memory
	threads  []*thread
	scopes   map[node]scope
	accesses []*access
	written  []*array // in global memory

	histories map[*array]*history
	cells     map[threadAccess][]written
	neighbour twin
	isOrdered *bool
	products  map[productKey]*product
}

type threadAccess struct {
	*thread
	*access
}

func (m *memory) kernel(l *launch) *kernel {
	k := &kernel{
		unfolder: m.unfolder, launch: l, before: m, scopes: map[node]scope{}, neighbour: twin{poly.Renaming(poly.Thread), true},
		histories: map[*array]*history{}, cells: map[threadAccess][]written{}, products: map[productKey]*product{},
	}
	cooperates := false
	scope{guard: m.True}.visit([]node{l}, func(n node, s scope) {
		k.scopes[n] = s
		switch n := n.(type) {
		case *wait:
			cooperates = cooperates || n.mask != 0
		case *access:
			k.accesses = append(k.accesses, n)
			cooperates = cooperates || n.verb != reads && shufflesLanes(n.offset)
			if n.verb != reads && n.array.space != ir.Shared {
				lists.AddOnce(&k.written, n.array)
			}
		}
	})
	if !l.hasFixedBlock() || !cooperates && !slices.ContainsFunc(k.accesses, k.readsTable) {
		k.threads = []*thread{k.newThread(anyThread, nil)}
		return k
	}
	for number := range l.threads.Len {
		index := poly.Values{}
		for _, v := range variablesAmong(l.threadIdx) {
			index[v] = m.Const(l.threads.Int(v.Value)[number])
		}
		k.threads = append(k.threads, k.newThread(number, index))
	}
	return k
}

// shufflesLanes reports whether an offset takes the index of the thread apart.
func shufflesLanes(offset *poly.Int) bool {
	return slices.ContainsFunc(poly.Atoms(offset), func(a *poly.Atom) bool {
		return a.Kind != poly.Variable && a.Has(poly.Lane) && !slices.ContainsFunc(poly.Atoms(a.Value), func(v *poly.Atom) bool {
			return v.Kind == poly.Variable && !v.Has(poly.Lane)
		})
	})
}

// A written is one value that a thread stores.
type written struct {
	offset *poly.Int
	size   int64
	value  lazy
}

// valueBytes returns the size of each value that an access writes or reads.
func (a *access) valueBytes() int64 {
	if a.collective != nil {
		if op, ok := a.collective.op.(*ir.MoveMatrix); ok {
			return op.Size
		}
		return halfBytes
	} else if a.values != nil && len(*a.values) > 0 {
		return a.size / int64(len(*a.values))
	}
	return min(a.size, maxCellBytes)
}

// cellsOf returns what a thread stores with an access, if it does. Their offsets are nil if they depend on data.
func (t *thread) cellsOf(a *access) []written {
	return memo.Get(t.cells, threadAccess{t, a}, func() (cells []written) {
		switch size := a.valueBytes(); {
		case !t.isExact(a.offset) || a.collective != nil && t.number == anyThread:
			return []written{{}}
		case a.collective != nil:
			return t.storedTogether(a)
		case a.values == nil || len(*a.values) == 0 || a.verb == updates && a.update.Op == term.Const:
			return []written{{}}
		default:
			for i, x := range *a.values {
				value := func() *indexed.Expr { return t.value(x, int(8*size)) }
				cells = append(cells, written{t.own.Int(a.offset).Plus(int64(i) * size), size, value})
			}
			return cells
		}
	})
}

// guardOf returns when a thread stores the cells of an access.
func (k *kernel) guardOf(a *access) *poly.Cond {
	if a.collective != nil {
		if _, isWhole := a.collective.op.(*ir.MoveMatrix); isWhole {
			return k.scopes[a.collective.wait].guard
		}
	}
	return k.scopes[a].guard
}

// final returns what the launch leaves in an array.
func (k *kernel) final(a *array) *indexed.Tensor {
	older := k.before.contents(a)
	writes := lists.Filter(k.accesses, func(w *access) bool { return w.array == a && w.verb != reads })
	return k.layer(&indexed.Layer{
		Type: older.Type, Blocks: variablesAmong(k.launch.blockIdx),
		Older: func(index *poly.Int) *indexed.Expr { return k.Element(older, index) },
	}, writes, 0)
}

// layer returns a tensor of some writes, which are in so many loops whose counters are its parameters.
func (k *kernel) layer(l *indexed.Layer, writes []*access, depth int) *indexed.Tensor {
	first, unit := writes[0], int64(l.Type.Width()/8)
	l.Tangled = k.gap(first.position, "it was not found which thread is the last to write each element of %s", first.array.name)
	lost := func(why indexed.Gap) *indexed.Tensor {
		return indexed.Defined(l.Type, func(*poly.Int) *indexed.Expr { return k.Missing(l.Type, why) })
	}
	if !k.runsInOrder() {
		return lost(k.disorder())
	}
	l.Domain = k.threads[0].own.Cond(k.launch.domain)
	for _, a := range writes {
		cells := k.threads[0].cellsOf(a)
		if len(cells) > 0 && (cells[0].offset == nil || cells[0].size < unit || a.verb == updates && cells[0].size != unit) {
			return lost(k.gap(a.position, "this %s is at a place that depends on data, or is of part of an element", a.verb))
		}
		w, repeating := indexed.Write{Update: a.update}, []*loop(nil)
		for _, around := range k.scopes[a].loops[depth:] {
			if k.onlyRepeats(around, a.array) {
				repeating = append(repeating, around)
			} else {
				w.Rounds = append(w.Rounds, around.counter)
			}
		}
		if k.threads[0].number == anyThread {
			w.Threads = variablesAmong(k.launch.threadIdx)
		}
		var stores []*indexed.Expr
		w.Stores = func() []*indexed.Expr {
			if stores == nil {
				stores = slices.Concat(lists.Map(k.threads, func(t *thread) []*indexed.Expr { return t.stores(a, unit, repeating) })...)
			}
			return stores
		}
		l.Writes = append(l.Writes, w)
	}
	return indexed.Layered(l)
}

// onlyRepeats reports whether each round of a loop stores to the same places of an array, so that only the last one counts.
func (k *kernel) onlyRepeats(l *loop, a *array) bool {
	repeats := k.isExact(l.last)
	scope{guard: k.True}.visit(l.body, func(n node, s scope) {
		switch n := n.(type) {
		case *wait:
			repeats = repeats && !l.last.Has(poly.Lane)
		case *access:
			if n.array == a && n.verb != reads {
				repeats = repeats && n.verb == writes && n.collective == nil &&
					!slices.Contains(poly.Atoms(n.offset, s.guard.Indicator()), l.counter)
			}
		}
	})
	return repeats
}

// stores returns those that an access makes of whole elements, in the last round of some loops.
func (t *thread) stores(a *access, unit int64, repeating []*loop) (stores []*indexed.Expr) {
	guard, bits := t.guardOf(a), int(8*unit)
	possibly := guard.Weaken(t.hasData)
	for _, c := range t.cellsOf(a) {
		for at := int64(0); at < c.size; at += unit {
			stored := t.choose(possibly, 1, func() *indexed.Expr {
				return t.Store(c.offset.Plus(at).Div(t.Const(unit)), t.choose(guard.Under(possibly), bits,
					func() *indexed.Expr { return t.Slice(c.value(), uint(8*at), uint(bits)) },
					func() *indexed.Expr { return t.Kept(term.Type(bits)) }))
			}, t.NoStore)
			for _, l := range slices.Backward(repeating) {
				stored = t.Substitute(stored, poly.Values{l.counter: t.own.Int(l.last)})
			}
			if stored != t.NoStore() {
				stores = append(stores, stored)
			}
		}
	}
	return stores
}

func (k *kernel) disorder() indexed.Gap {
	return k.gap(k.launch.position, "the order in which the threads of %s write is not followed for all sizes", k.launch.name)
}

// runsInOrder reports whether a block may run in lock step: each instruction of each round in all threads, and then the next.
// With no race, any other schedule leaves the same values.
func (k *kernel) runsInOrder() bool {
	if k.isOrdered == nil {
		k.isOrdered = new(!k.launch.hasNamedBarriers && (!k.launch.waitsDiverge || !k.mayOvertake()) && !k.mixesUpdates())
	}
	return *k.isOrdered
}

// mixesUpdates reports whether atomics of two kinds may meet. They do not race, and yet their order matters.
func (k *kernel) mixesUpdates() bool {
	atomics := lists.Filter(k.accesses, func(a *access) bool { return a.verb == updates })
	other := twin{poly.Renaming(poly.Thread | poly.Block), false}
	for i, a := range atomics {
		for _, b := range atomics[:i] {
			if a.array == b.array && a.update != b.update && !k.solver.refutes(k.overlap(a, b, other)) {
				return true
			}
		}
	}
	return false
}

// mayOvertake reports whether a wait may put an access before one that comes earlier in the program.
func (k *kernel) mayOvertake() bool {
	other := k.neighbour
	for i, a := range k.accesses {
		for j, b := range k.accesses {
			if a.array != b.array || a.verb == reads && b.verb == reads {
				continue
			}
			waitsLonger := other.Int(b.barriers).LT(a.barriers).
				Or(a.barriers.EQ(other.Int(b.barriers)).And(other.Int(b.syncwarps).LT(a.syncwarps)).And(other.sharesWarp(k.launch)))
			first, second := k.scopes[a], k.scopes[b]
			isEarlier, isSameRound := k.False, k.True
			for n := 0; n < min(len(first.loops), len(second.loops)) && first.loops[n] == second.loops[n]; n++ {
				round := first.loops[n].counter.Value
				isEarlier = isEarlier.Or(isSameRound.And(round.LT(other.Int(round))))
				isSameRound = isSameRound.And(round.EQ(other.Int(round)))
			}
			overtakes := waitsLonger.And(isEarlier.Or(isSameRound.And(k.Bool(i <= j))))
			if overtakes != k.False && !k.solver.refutes(overtakes.And(k.overlap(a, b, other))) {
				return true
			}
		}
	}
	return false
}

// overlap returns when an access shares a byte with that of another thread of its block, or of itself in another round.
func (k *kernel) overlap(a, b *access, other twin) *poly.Cond {
	gap := a.offset.Sub(other.Int(b.offset))
	meet := gap.Within(k.Const(1-a.size), k.Const(b.size-1))
	if a.size == b.size { // both are aligned
		meet = gap.EQ(k.Zero)
	}
	return k.plainly.Cond(meet.And(k.scopes[a].within()).And(other.Cond(k.scopes[b].within())))
}
