package summary

import (
	"cmp"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// Here a probe takes a lock, works on the cells that it protects, and gives it back.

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
