package summary

import (
	"cmp"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A lock is a signal that the history shows to be taken by an exchange, and given back by the same block, again and again.
// Its sections may come in any order, so within one the cells that it protects hold symbols.
//
// Some of those cells steer the code, as "has anyone stored yet?" does. Their values are the lock's mode, and each
// section is run in every mode that the history has.
type lock struct {
	cell         *joint.Cell
	takes, gives []*joint.Change
	free, held   []*state // the first by mode
	cells        []*joint.Cell
	numbers      map[*joint.Cell]int // of those
	steering     []*joint.Cell
	modes        [][]term.Term // the values of those
	modeOrder    []int         // of each take in the history
}

type locks struct {
	all          []*lock
	byCell       map[*joint.Cell]*lock
	protecting   map[*joint.Cell]*lock
	isProtected  map[*joint.Change]bool // it is of such a cell, and within a section
	placeholders map[placeholder]term.Term
	meanings     map[term.Term]placeholder
	variables    map[*joint.Cell]variable
}

// hasPlaceholder is the flag of a term that has one. No joint launch has the other use for it.
const hasPlaceholder = term.Drawn

// A placeholder is what a cell held when a lock was taken.
type placeholder struct {
	cell *joint.Cell
	take *joint.Change
}

// A section is what an edge does while it holds a lock.
type section struct {
	lock    *lock
	take    *joint.Change
	mode    int
	values  map[*joint.Cell]term.Term // that it has stored
	sites   []loader.Site             // of those stores
	waits   bool                      // for other threads of its block
	crossed []access                  // those that the race detector does not see
	give    *copyOfChange
	// marks are spans with no access, which its take hears of as near, wide and flushed.
	marks [3]causality.Span
}

func (s *summary) findLocks() {
	s.locks = locks{
		byCell: map[*joint.Cell]*lock{}, protecting: map[*joint.Cell]*lock{}, isProtected: map[*joint.Change]bool{},
		placeholders: map[placeholder]term.Term{}, meanings: map[term.Term]placeholder{}, variables: map[*joint.Cell]variable{},
	}
	for _, cell := range s.Cells {
		if l := s.asLock(cell); l != nil {
			s.locks.all, s.locks.byCell[cell] = append(s.locks.all, l), l
		}
	}
	for _, l := range s.locks.all {
		s.findProtected(l)
		s.findModes(l)
	}
}

func (s *summary) asLock(cell *joint.Cell) *lock {
	first := slices.IndexFunc(cell.Changes, func(c *joint.Change) bool { return c.IsHeeded })
	if first < 0 || len(cell.Changes)-first < 4 || (len(cell.Changes)-first)%2 != 0 || s.FirstCell(cell.Changes[first].Datum) != cell {
		return nil
	}
	l, free := &lock{cell: cell, numbers: map[*joint.Cell]int{}}, s.ValueAt(cell.Changes[first].Datum, cell.Changes[first].Time-1)
	for pair := range slices.Chunk(cell.Changes[first:], 2) {
		take, give := pair[0], pair[1]
		if !take.IsHeeded || !take.Replaces() || give.After != free || take.By.Block != give.By.Block || !give.Replaces() {
			return nil
		}
		l.takes, l.gives = append(l.takes, take), append(l.gives, give)
		if !slices.ContainsFunc(l.held, func(st *state) bool { return st.value == take.After }) {
			l.held = append(l.held, &state{value: take.After, mode: -1, time: cell.Changes[first].Time - 1})
		}
	}
	return l
}

func (s *summary) findProtected(l *lock) {
	for i, take := range l.takes {
		for _, c := range s.Changes[take.Time : l.gives[i].Time-1] {
			if c.By.Block != take.By.Block || !s.FirstCell(c.Datum).IsContended || s.locks.byCell[s.FirstCell(c.Datum)] != nil {
				continue
			}
			s.locks.isProtected[c] = true
			for unit, end := c.Units(); unit < end; unit++ {
				cell := s.Cell(c.Array, unit)
				if other := s.locks.protecting[cell]; other == nil {
					s.locks.protecting[cell], l.numbers[cell], l.cells = l, len(l.cells), append(l.cells, cell)
				} else if other != l {
					panic(unproved(c.Site, "this writes %v under two locks", c.Datum))
				}
			}
		}
	}
}

func (s *summary) findModes(l *lock) {
	const maxModes = 64
	l.steering = lists.Filter(l.cells, func(c *joint.Cell) bool { return s.hasModes[c.Array] && s.isAlwaysConstant(c) })
	for _, take := range l.takes {
		values := lists.Map(l.steering, func(c *joint.Cell) term.Term { return c.Values[c.ChangesBy(take.Time)] })
		mode := slices.IndexFunc(l.modes, func(known []term.Term) bool { return slices.Equal(known, values) })
		if mode < 0 {
			mode, l.modes = len(l.modes), append(l.modes, values)
			l.free = append(l.free, &state{value: l.gives[0].After, mode: mode, time: l.held[0].time})
		}
		l.modeOrder = append(l.modeOrder, mode)
	}
	if len(l.modes) > maxModes {
		panic(unproved(l.takes[0].Site, "what is done under this lock depends on how many have held it"))
	}
}

func (s *summary) isAlwaysConstant(c *joint.Cell) bool {
	return !slices.ContainsFunc(c.Values, func(value term.Term) bool { return s.Op(value) != term.Const })
}

// window has a held state first, so that one walk finds both the wait and its end.
func (l *lock) window(isAtomic bool) []*state {
	if isAtomic {
		return slices.Concat(l.held, l.free)
	}
	return slices.Concat(l.held, l.free[:1])
}

// tryLock is an atomic on a lock that the probe does not hold.
func (p *probe) tryLock(w *memory.Warp, sl *slot, st *state, a *race.Access) {
	l, after := sl.signal.lock, sl.effect.Apply(p.Builder, st.value)
	if after == st.value && sl.ticket == nil {
		return
	}
	take := p.nextOwn(p.changesBy(p.actor, l.cell), a.Thread, func(c *joint.Change) bool { return c.After == after && c.IsHeeded })
	if st.mode < 0 || take == nil || sl.ticket != nil {
		panic(unproved(w.Site(), "this does not use %v as the lock that it seems to be", sl.signal.Datum))
	}
	p.section = &section{lock: l, take: take, mode: st.mode, values: map[*joint.Cell]term.Term{}}
	for i, c := range l.steering {
		p.section.values[c] = l.modes[st.mode][i]
	}
	if p.isRecording {
		p.section.marks = [...]causality.Span{p.newMarker(), p.newMarker(), p.newMarker()}
		p.edge.section = p.section
	}
	p.perform(w, take, a)
}

func (p *probe) unlock(w *memory.Warp, c *joint.Change, a *race.Access) {
	held := p.section
	give := held.lock.gives[slices.Index(held.lock.takes, held.take)]
	if c.After != give.After || c.Guard != term.True || c.Datum != give.Datum {
		panic(unproved(w.Site(), "this does not use %v as the lock that it seems to be", c.Datum))
	}
	held.give, p.section = p.perform(w, give, a), nil
}

// markers returns what the take of a section hears. Any other read of a lock hears nothing.
func (c *section) markers() causality.Message {
	if c == nil {
		return causality.Message{}
	}
	return causality.Message{
		Near: causality.SetOf(c.marks[0]), Wide: causality.SetOf(c.marks[:2]...), Flushed: causality.SetOf(c.marks[2]),
	}
}

func (p *probe) protects(c *joint.Cell) bool {
	return p.section != nil && p.locks.protecting[c] == p.section.lock
}

// heldValue returns what an atomic finds while a lock is held.
func (p *probe) heldValue(d memory.Datum) term.Term {
	switch cell := p.FirstCell(d); {
	case cell == p.section.lock.cell:
		return p.section.take.After
	case p.protects(cell):
		return d.Gather(p.Builder, func(unit int64) term.Term { return p.protectedValue(p.Cell(d.Array, unit)) })
	}
	return 0
}

func (p *probe) protectedValue(c *joint.Cell) term.Term {
	if value, ok := p.section.values[c]; ok {
		return value
	}
	return cmp.Or(p.unwrittenAt(c, p.section), p.heldAt(c, p.section.take))
}

// variableOf returns the type of what a cell is part of, and the first cell of that.
func (s *summary) variableOf(c *joint.Cell) (term.Type, *joint.Cell) {
	v := memo.Get(s.locks.variables, c, func() (v variable) {
		v.t, v.first = s.guessVariable(c)
		return v
	})
	return v.t, v.first
}

type variable struct {
	t     term.Type
	first *joint.Cell
}

func (s *summary) guessVariable(c *joint.Cell) (term.Type, *joint.Cell) {
	for _, change := range c.Changes {
		if change.Size == 8 && c.Shift == 2 && s.TypeOf(change.After) == term.F64 {
			return term.F64, s.FirstCell(change.Datum)
		}
	}
	for _, value := range c.Values {
		if t := s.TypeOf(value); t.IsFloat() && t.Width() == 8<<c.Shift {
			return t, c
		}
	}
	return term.Type(8 << c.Shift), c
}

// heldAt returns the symbol for what a cell holds at a take.
func (s *summary) heldAt(c *joint.Cell, take *joint.Change) term.Term {
	t, first := s.variableOf(c)
	symbol := memo.Get(s.locks.placeholders, placeholder{first, take}, func() term.Term {
		symbol := s.newSymbol(t, hasPlaceholder|term.Wild(t))
		s.locks.meanings[symbol] = placeholder{first, take}
		return symbol
	})
	return s.Slice(symbol, t.Width(), uint(c.Unit-first.Unit)*8<<c.Shift, 8<<c.Shift)
}

func (p *probe) writeProtected(w *memory.Warp, c *joint.Change, a *race.Access) {
	if a.Kind == race.Atomic && p.Heeds(a.Site) {
		panic(unproved(w.Site(), "this takes a ticket while a lock is held"))
	}
	access := joint.NewAccess(w, a, p.spanning.Of(w.Index))
	for unit, end := c.Units(); unit < end; unit++ {
		cell := p.Cell(c.Array, unit)
		if !p.protects(cell) {
			panic(unproved(w.Site(), "this writes more than its lock protects"))
		}
		p.noteProtected(cell, access)
		p.section.values[cell] = p.Overwrite(term.Type(8<<c.Shift), a.Guard, c.Piece(p.Builder, c.After, unit), p.protectedValue(cell))
	}
	if p.isRecording && !slices.Contains(p.section.lock.steering, p.FirstCell(c.Datum)) {
		lists.AddOnce(&p.section.sites, a.Site)
	}
}

// noteProtected records an access twice: as it is for the rest of its section, and as any write for the rest of the launch.
func (p *probe) noteProtected(c *joint.Cell, a joint.Access) {
	if c.IsCrossed && p.isRecording {
		if a.Kind == race.Write {
			a.Value = term.Arbitrary(0)
		}
		p.section.crossed = append(p.section.crossed, access{a, c})
	}
	a.Kind, a.Strong, a.Value, a.Guard = min(a.Kind, race.Write), 0, term.Arbitrary(0), term.True
	a.Role, a.Time = protected{p.section.lock}, 2*p.section.take.Time
	p.noteCell(c, a)
}

// checkForModes is for a branch. One on a protected cell that only ever holds constants makes that a part of the mode.
func (p *probe) checkForModes(w *memory.Warp, op *ir.Branch) {
	for lane := range alu.Each(w.Reg(op.If).Symbolic & w.Mask) {
		if cond := w.Lane(op.If, lane); p.Flags(cond)&hasPlaceholder != 0 {
			p.eachSymbol(cond, hasPlaceholder, func(symbol term.Term) {
				if c := p.locks.meanings[symbol].cell; p.isAlwaysConstant(c) && !p.hasModes[c.Array] {
					correct(p.hasModes, c.Array)
				}
			})
		}
	}
}

// checkLocks requires that each lock orders its sections, and that their order does not matter.
func (s *summary) checkLocks() {
	sections := map[*lock][]*edge{}
	for e := range s.possibleEdges {
		if e.section != nil {
			s.checkWithin(e.section)
			s.checkRelease(e)
			sections[e.section.lock] = append(sections[e.section.lock], e)
		}
	}
	algebra := s.newCommuter()
	defer algebra.close()
	for _, l := range s.locks.all {
		isNear := !slices.ContainsFunc(sections[l], func(e *edge) bool { return e.from.actor != sections[l][0].from.actor })
		ways := []int{1, 2, 0}[:2+term.Truth(isNear)]
		if !slices.ContainsFunc(ways, func(way int) bool {
			return !slices.ContainsFunc(sections[l], func(e *edge) bool { return !e.isEnclosed(way) })
		}) {
			panic(unproved(l.takes[0].Site, "this lock may not order all that is done under it"))
		}
		algebra.check(l, lists.Map(sections[l], func(e *edge) *section { return e.section }))
	}
}

// checkWithin requires an order between the accesses of one section, and that it leaves nothing unwritten which a later one
// may find. Any section may be the first.
func (s *summary) checkWithin(c *section) {
	rivals := map[*joint.Cell]*joint.Rivals{}
	for _, a := range c.crossed {
		memo.Get(rivals, a.cell, func() *joint.Rivals { return new(joint.Rivals) }).Meet(&a.Access, joint.Commute, func(earlier *joint.Access) {
			if !a.Follows(earlier) {
				panic(unproved(a.Site, "nothing was found that orders the threads that use %v under this lock", a.cell.Datum()))
			}
		})
	}
	for _, cell := range c.lock.cells {
		value, isStored := c.values[cell]
		if !isStored {
			value = s.unwrittenAt(cell, c)
		}
		if s.Flags(value)&term.Poisoned != 0 {
			panic(unproved(c.take.Site, "in some orders %v may be unwritten under this lock", cell.Datum()))
		}
	}
}

// unwrittenAt returns what a cell may hold at the start of a section, if that may be unwritten, and otherwise 0.
func (s *summary) unwrittenAt(cell *joint.Cell, c *section) term.Term {
	first := cell.Values[cell.ChangesBy(c.lock.takes[0].Time)]
	if c.mode == c.lock.modeOrder[0] && s.Flags(first)&term.Poisoned != 0 {
		return first
	}
	return 0
}

// isEnclosed reports whether a section acquires before its accesses and releases after them, as near, wide or flushed.
func (e *edge) isEnclosed(way int) bool {
	m, mark := e.section.give.message, e.section.marks[way]
	released := [...]causality.Set{m.Near, m.Wide, m.Flushed}[way]
	return released.Has(mark, 0) && !slices.ContainsFunc(e.accesses, func(a access) bool {
		return a.Role == protected{e.section.lock} && (!a.Span.Follows(a.Lane(), mark, 0) || !released.Has(a.ID, a.Lane()) || a.Copier != joint.NoCopier)
	})
}
