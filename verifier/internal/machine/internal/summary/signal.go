package summary

import (
	"encoding/binary"
	"slices"

	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A signal is a datum that threads read while others may be changing it.
type signal struct {
	memory.Datum
	cell    *joint.Cell
	phases  []*phase // the first has no changes. A lock has none
	phaseOf map[*joint.Change]*phase
	polls   map[*actor][]joint.Poll
	lock    *lock // or nil
	// isSymbolic is set if a read gives a Symbol, so that one edge serves all the values that the block does not tell apart.
	isSymbolic bool
}

// A phase is a run of changes that commute. Every execution has the phases of a signal in order, since any other
// two changes conflict.
type phase struct {
	signal  *signal
	index   int
	base    term.Term // the value that it starts from
	changes []*joint.Change
	// groups divides those by their effects. Stores are one group, and one of them does as much as all.
	groups                [][]*joint.Change
	isStores, isAllHeeded bool
	states                map[string]*state
	// spare has for each change and each group how many of that can happen without the change.
	spare [][]int32
}

// A state is what a signal holds after so many changes of each group of a phase.
type state struct {
	*phase // nil for that of a lock
	counts []int32
	value  term.Term
	time   int32 // when the history first has as many changes
	mode   int   // of a lock that is free, or -1 if it is held

	sweep            int
	messages, former map[*actor]causality.Message // see summary.message
}

const maxStates = 1 << 16

func (s *summary) signalAt(d memory.Datum) *signal {
	cell := s.FirstCell(d)
	g := memo.Get(s.signals, cell, func() *signal { return s.newSignal(d, cell) })
	if g.Datum != d {
		panic(unproved(0, "%v is read in several sizes", d))
	}
	return g
}

func (s *summary) newSignal(d memory.Datum, cell *joint.Cell) *signal {
	g := &signal{Datum: d, cell: cell, phaseOf: map[*joint.Change]*phase{}, lock: s.locks.byCell[cell], isSymbolic: true}
	for unit, end := d.Units(); unit < end; unit++ {
		for _, c := range s.Cell(d.Array, unit).Changes {
			if c.Datum != d {
				panic(unproved(c.Site, "%v is read and written in different sizes", d))
			} else if s.IsUnsteady(c.Site) && c.After.IsArbitrary() {
				panic(unproved(c.Site, "what this writes to %v depends on their order", d))
			} else if c.Guard != term.True {
				panic(unproved(c.Site, "data decide whether this changes %v", d))
			}
		}
	}
	g.add(s.ValueAt(d, 0)).isStores = true
	for i, c := range cell.Changes {
		if i == 0 || !s.commute(cell.Changes[i-1], c) {
			g.add(s.ValueAt(d, c.Time-1)).isStores = c.Replaces()
		}
		g.phases[len(g.phases)-1].include(c)
		_, isConstant := s.Constant(c.Operand())
		g.isSymbolic = g.isSymbolic && isConstant && !c.Type.IsFloat()
	}
	_, isConstant := s.Constant(g.phases[0].base)
	g.isSymbolic = g.isSymbolic && isConstant && (g.lock == nil || len(g.lock.held) > 1)
	return g
}

// commute reports whether two changes of one datum belong to one phase.
func (s *summary) commute(a, b *joint.Change) bool {
	if a.Replaces() || b.Replaces() {
		return a.Replaces() && b.Replaces() && !a.IsHeeded && !b.IsHeeded && a.After == b.After && !a.After.IsUntracked()
	}
	class := a.Class(s.Builder)
	return class == b.Class(s.Builder) && !class.IsUntracked()
}

func (g *signal) add(base term.Term) *phase {
	p := &phase{signal: g, index: len(g.phases), base: base, states: map[string]*state{}}
	g.phases = append(g.phases, p)
	return p
}

func (p *phase) include(c *joint.Change) {
	p.isAllHeeded = c.IsHeeded && (p.isAllHeeded || p.changes == nil)
	p.changes, p.signal.phaseOf[c] = append(p.changes, c), p
	if i := p.groupOf(c); i >= 0 {
		p.groups[i] = append(p.groups[i], c)
	} else {
		p.groups = append(p.groups, []*joint.Change{c})
	}
}

func (p *phase) groupOf(c *joint.Change) int {
	return slices.IndexFunc(p.groups, func(group []*joint.Change) bool { return p.isStores || group[0].Operand() == c.Operand() })
}

// continues reports whether whoever observes the phase observes the one before too, as through an atomic.
func (p *phase) continues() bool {
	return p.index > 0 && (!p.isStores || len(p.changes) == 1 && p.changes[0].Kind == race.Atomic)
}

// whole returns the state after all of a phase.
func (s *summary) whole(p *phase) *state {
	counts := make([]int32, len(p.groups))
	for i, group := range p.groups {
		counts[i] = int32(len(group))
	}
	return s.stateOf(p, counts)
}

func (s *summary) stateOf(p *phase, counts []int32) *state {
	if p.isStores {
		counts = nil
	}
	name := make([]byte, 0, 16)
	for _, count := range counts {
		name = binary.AppendUvarint(name, uint64(count))
	}
	if known := p.states[string(name)]; known != nil {
		return known
	}
	return memo.Get(p.states, string(name), func() *state {
		st := &state{phase: p, counts: slices.Clone(counts), value: p.base}
		if p.isStores && p.index > 0 {
			st.value, st.time = p.changes[0].After, p.changes[0].Time
			return st
		}
		group := slices.IndexFunc(counts, func(count int32) bool { return count > 0 })
		if group < 0 {
			if p.index > 0 {
				st.time = p.changes[0].Time - 1
			}
			return st
		}
		total := int32(0)
		for _, count := range counts {
			total += count
		}
		st.value, st.time = p.groups[group][0].Apply(s.Builder, s.before(st).value), p.changes[total-1].Time
		return st
	})
}

// before returns a state with one change less of the first group that has any, or nil.
func (s *summary) before(st *state) *state {
	group := slices.IndexFunc(st.counts, func(count int32) bool { return count > 0 })
	if group < 0 {
		return nil
	}
	counts := slices.Clone(st.counts)
	counts[group]--
	return s.stateOf(st.phase, counts)
}

// after returns the state that one more change leads to.
func (s *summary) after(st *state, c *joint.Change) *state {
	counts := slices.Clone(st.counts)
	counts[st.groupOf(c)]++
	return s.stateOf(st.phase, counts)
}

// stateAfter returns the state of the history after so many changes of a signal, in the phase of the last or in a given one.
func (s *summary) stateAfter(g *signal, changes int, p *phase) *state {
	if p == nil && changes == 0 {
		return s.whole(g.phases[0])
	} else if p == nil {
		p = g.phaseOf[g.cell.Changes[changes-1]]
	}
	counts := make([]int32, len(p.groups))
	for _, c := range p.changes {
		if changes > 0 && c.Time <= g.cell.Changes[changes-1].Time {
			counts[p.groupOf(c)]++
		}
	}
	return s.stateOf(p, counts)
}

// between returns the states of a phase that have from least to most changes of each group.
func (s *summary) between(p *phase, least, most []int32) (states []*state) {
	for counts := slices.Clone(least); ; {
		if len(states) == maxStates {
			panic(unproved(p.changes[0].Site, "%v may have too many values", p.signal.Datum))
		}
		states = append(states, s.stateOf(p, counts))
		group := 0
		for ; group < len(counts) && counts[group] >= most[group]; group++ {
			counts[group] = least[group]
		}
		if group == len(counts) {
			return states
		}
		counts[group]++
	}
}
