package summary

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A probe is one run of a block by itself, and that block's memory.Joint. A read of data gives what the history has
// at about that point, and a write must be one of the history. Both are only guesses until checkConflicts has passed.
type probe struct {
	*summary
	actor       *actor
	edge        *edge
	isRecording bool
	path, route []*edge // behind it, and ahead
	spanning    joint.Spans

	request   *request   // that it has come to, or nil
	served    *simt.Path // until that runs
	isServing bool       // the running instruction is the request's
	serving   [32]uint32 // by warp, the lanes that are being served one at a time

	values, resolved map[term.Term]term.Term // of symbols, and of the terms that this edge has resolved
	cuts             cuts
	section          *section // of the lock that it holds, or nil
	activity         activity
	lastRead         memory.Datum // by a strong load that is taken for data
	repeats          int
	taker            int // the thread that took the ticket of its job
}

func (s *summary) newProbe() *probe {
	s.core = s.NewCore()
	p := &probe{summary: s, values: map[term.Term]term.Term{}, cuts: newCuts()}
	p.spanning.Open = func(warp int) *joint.Span {
		if !p.isRecording {
			return &joint.Span{}
		}
		opened := s.newSpan(p.actor, p.edge, warp)
		p.edge.spans = append(p.edge.spans, opened)
		p.record(step{enters: opened})
		return &opened.Span
	}
	return p
}

// run takes the probe along its edge.
func (p *probe) run() {
	e := p.edge
	p.spanning, p.resolved = joint.Spans{Open: p.spanning.Open}, map[term.Term]term.Term{}
	p.isServing = false
	switch {
	case e.entry != nil:
		p.startJob()
	case e.from.request == nil:
		p.core.Start(p.actor.block, p)
	default:
		p.request = e.from.request
		p.serve(p.request)
	}
	p.core.Threads().ForgetFaults()
	p.request = nil
	hasEnded := p.settle()
	if doubt := p.core.Threads().Outcome.Doubt; doubt != nil {
		panic(doubt)
	}
	if p.core.Threads().Outcome.Failed {
		return
	}
	if !hasEnded {
		p.request = p.nextRequest(p.tidy())
	}
	if p.request == nil && p.section != nil {
		panic(unproved(p.section.take.Site, "in some orders this lock is not released"))
	}
	if _, worker := p.waiting(toTakeWork); !hasEnded && p.request == nil && worker == nil {
		p.core.Deadlock()
	}
}

// collectFaults keeps the faults of an edge that depend on the inputs. Any other is trouble, since only the run of a
// whole order can show it.
func (p *probe) collectFaults() {
	for _, f := range p.core.Threads().Outcome.Faults {
		f.When = p.resolve(f.When)
		if p.Flags(f.When)&hasPlaceholder != 0 {
			f.When = term.Arbitrary(0)
		}
		switch {
		case f.When == term.True && p.edge.trouble == nil:
			p.edge.trouble = unproved(f.Events[0].Site, "in some orders this may give a finding of the kind %s", f.Kind)
		case f.When != term.False:
			p.edge.faults = append(p.edge.faults, f)
		}
	}
}

func (p *probe) Before(w *memory.Warp) bool {
	p.isServing = w.Path == p.served
	if p.isServing {
		p.served = nil
		return false
	}
	switch op := w.Step.Op.(type) {
	case *ir.Compute, *ir.Move, *ir.Jump:
		return false
	case *ir.Fence:
		p.record(step{fence: op, warp: w.Index, lanes: w.Mask &^ w.Guarded})
		p.spanning.Close(w.Index)
		return false
	case *ir.ReadSpecial:
		p.checkAnonymous(op)
		return false
	}
	in := &w.Path.Frame.Function.Code[w.Path.PC-1]
	p.resolveOperands(w, in)
	at, isAccess := in.Op.(ir.Accessor)
	if isAccess && w.IsPrivate(at.Where()) || in.Effects&^(ir.Jumps|ir.Calls|ir.Stops|ir.Checks) == 0 {
		return false
	}
	switch in.Op.(type) {
	case *ir.Load, *ir.Atomic:
		if at.Where().Order != ir.Weak && p.asks(w, at.Where()) {
			return true
		}
	}
	if w.Mask&^p.serving[w.Index] == 0 && w.Arm == nil {
		w.Await(w.Mask, forItsWarp)
		return true
	}
	if p.section != nil && in.Effects&ir.Waits != 0 {
		p.section.waits = true
	}
	if op, ok := in.Op.(*ir.Barrier); ok && op.OnlyArrives && p.isRecording { // it is in no Meet, but others wait for it
		p.edge.hasBarrier = true
	}
	p.checkCrew(w, in)
	p.activity.add(w, in)
	return false
}

// resolveOperands leaves symbols only in what an instruction merely moves.
func (p *probe) resolveOperands(w *memory.Warp, in *ir.Instruction) {
	uses := in.Uses
	switch op := in.Op.(type) {
	case *ir.Store:
		uses = uses[:1]
	case *ir.Barrier:
		uses = []ir.Value{op.Number, op.Count}
	case *ir.Shuffle:
		uses = []ir.Value{op.Members, op.Selector, op.Bounds}
	case *ir.Ballot, *ir.Reduce:
		uses = uses[:1]
	case *ir.Branch:
		p.checkForModes(w, op)
	}
	for _, v := range uses {
		if r := w.Reg(v); r.Symbolic&w.Mask != 0 {
			p.resolveLanes(w, r, w.Mask)
		}
	}
}

func (p *probe) Meet(lanes []uint32) {
	p.record(step{meeting: lanes})
	p.spanning.CloseAll(lanes)
	warps := p.cuts.meet(lanes)
	if p.isRecording && warps > 1 {
		p.edge.hasBarrier = true
	}
	if warps == len(lanes) && lanes[0] == ^uint32(0) {
		p.activity.passBarrier()
	}
}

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
