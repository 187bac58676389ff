package summary

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/memo"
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
		known := memo.Get(rivals, a.cell, func() *joint.Rivals { return new(joint.Rivals) })
		known.Meet(&a.Access, joint.Commute, func(earlier *joint.Access) {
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
		return a.Role == protected{e.section.lock} &&
			(!a.Span.Follows(a.Lane(), mark, 0) || !released.Has(a.ID, a.Lane()) || a.Copier != joint.NoCopier)
	})
}
