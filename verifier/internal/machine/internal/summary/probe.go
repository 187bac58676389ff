package summary

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// A probe is one run of a block by itself, and that block's memory.Joint.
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
		return p.staysAnonymous(w, op)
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
