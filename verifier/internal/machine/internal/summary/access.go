package summary

import (
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A probe's read of data gives what the history has at about that point, and its write must be one of the history. Both
// are only guesses until checkConflicts has passed.

func (p *probe) Read(w *memory.Warp, d memory.Datum, a *race.Access) term.Term {
	if value, sl, _ := p.answer(w, d, a); sl != nil {
		w.CheckUnchanged(d)
		return value
	}
	access := joint.NewAccess(w, a, nil)
	if a.Strong != 0 && w.Mask&-w.Mask == 1<<(a.Thread%32) {
		p.noteRepeat(w, d)
	}
	return d.Gather(p.Builder, func(unit int64) term.Term {
		cell := p.Cell(d.Array, unit)
		if len(cell.Changes) == 0 {
			return cell.Values[0]
		}
		access.Span = p.spanning.Of(w.Index)
		if p.protects(cell) {
			w.CheckUnchanged(d)
			p.noteProtected(cell, access)
			return p.protectedValue(cell)
		}
		changes := cell.ChangesBy(p.cuts.timeFor(w.Index, cell))
		access.Time = 1
		if changes > 0 {
			access.Time += 2 * cell.Changes[changes-1].Time
			w.CheckUnchanged(d)
		}
		p.noteCell(cell, access)
		return cell.Values[changes]
	})
}

// noteRepeat stops a wait for what was taken for data.
func (p *probe) noteRepeat(w *memory.Warp, d memory.Datum) {
	const mostRepeats = 1 << 14
	if p.lastRead != d {
		p.lastRead, p.repeats = d, 0
	}
	p.repeats++
	if p.repeats == mostRepeats && !p.polled[d.Array] {
		correct(p.polled, d.Array)
	} else if p.repeats == mostRepeats {
		panic(unproved(w.Site(), "in some orders this keeps reading %v", d))
	}
}

func (p *probe) Write(w *memory.Warp, d memory.Datum, value term.Term, a *race.Access) {
	value = p.resolve(value)
	p.change(w, &joint.Change{Datum: d, Effect: memory.Storing(value, d.Size), After: value}, a)
}

func (p *probe) Update(w *memory.Warp, d memory.Datum, effect memory.Effect, a *race.Access) term.Term {
	if p.isServing && p.edge.entry != nil {
		return p.takeWork(w, d, effect, a)
	}
	value, sl, st := p.answer(w, d, a)
	switch {
	case sl != nil && sl.signal.lock != nil:
		p.tryLock(w, sl, st, a)
	case sl != nil && sl.mayReplace:
		p.replace(w, sl, st, a)
	case sl != nil:
	case effect.OnlyReads():
		read := *a
		read.Kind = race.Read
		return p.Read(w, d, &read)
	default:
		c := &joint.Change{Datum: d, Effect: effect}
		if p.section != nil {
			value = p.heldValue(d)
		}
		c.After = effect.Apply(p.Builder, value)
		p.change(w, c, a)
	}
	return value
}

// replace is for an exchange whose result matters, which is a read, and then perhaps the next change of the history.
func (p *probe) replace(w *memory.Warp, sl *slot, st *state, a *race.Access) {
	c := p.keyOf(sl, st).change
	if c == nil {
		return
	}
	if !c.IsHeeded || !c.Replaces() || c.After != sl.effect.Apply(p.Builder, st.value) {
		panic(unproved(w.Site(), "what this leaves in %v depends on their order", sl.signal.Datum))
	}
	p.perform(w, c, a)
}

func (p *probe) change(w *memory.Warp, c *joint.Change, a *race.Access) {
	c.Site, c.Kind, c.Guard = a.Site, a.Kind, a.Guard
	switch cell := p.FirstCell(c.Datum); {
	case p.protects(cell):
		p.writeProtected(w, c, a)
	case p.section != nil && cell == p.section.lock.cell:
		p.unlock(w, c, a)
	default:
		p.perform(w, p.find(c, a.Thread), a)
	}
}

// perform makes a change of the history, and returns the copy of it if that is a signal's.
func (p *probe) perform(w *memory.Warp, c *joint.Change, a *race.Access) *copyOfChange {
	p.cuts.write(c, a.Thread, p.ownerOf(c) == p.actor, p.FirstCell(c.Datum))
	isSent := a.Strong != 0 && a.By == nil && p.polled[c.Array]
	var in *joint.Span
	if isSent {
		in = p.spanning.ForStrongWrite(a.Thread)
	} else {
		in = p.spanning.Of(w.Index)
	}
	if !p.isRecording {
		return nil
	}
	e, access := p.edge, joint.NewAccess(w, a, in)
	access.Time = 2 * c.Time
	if c.IsHeeded && c.Replaces() { // it has a phase to itself
		access.Value = term.Arbitrary(0)
	}
	if l := p.locks.byCell[p.FirstCell(c.Datum)]; l != nil && c.Time >= l.takes[0].Time {
		access.Role = locking{l}
	} else if p.IsUnsteady(a.Site) && c.Replaces() && c.Kind == race.Atomic {
		access.Role = unsteady{}
	}
	p.note(c.Datum, c.After, access)
	first := &e.firstWrites[term.Truth(e.hasBarrier)]
	e.tally, *first = e.tally.Plus(digestOf(c)), min(*first, c.Time)
	if !p.polled[c.Array] {
		return nil
	}
	copied := &copyOfChange{Change: c, span: p.spans[in.ID], thread: a.Thread}
	e.copies = append(e.copies, copied)
	if isSent {
		p.record(step{sends: copied, how: joint.HowOf(w)})
	}
	return copied
}

// note records an access to a datum, in which a write stores a value.
func (p *probe) note(d memory.Datum, value term.Term, a joint.Access) {
	for unit, end := d.Units(); unit < end && p.isRecording; unit++ {
		if a.Kind == race.Write {
			a.Value = d.Piece(p.Builder, value, unit)
		}
		p.noteCell(p.Cell(d.Array, unit), a)
	}
}

func (p *probe) noteCell(c *joint.Cell, a joint.Access) {
	if p.isRecording {
		p.edge.accesses = append(p.edge.accesses, access{a, c})
	}
}

func (p *probe) record(s step) {
	if p.isRecording {
		p.edge.steps = append(p.edge.steps, s)
	}
}
