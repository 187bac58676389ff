package simt

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/term"
)

func (w *Warp) Jump(op *ir.Jump) {
	w.Tick()
	w.Path.PC = op.Target
}

// Branch jumps in the lanes whose condition says so.
func (w *Warp) Branch(op *ir.Branch) {
	w.Tick()
	cond, p, negated := w.Reg(op.If), w.Path, uint64(term.Truth(op.IsNegated))
	if cond.Spread|cond.Symbolic == 0 {
		if cond.Values[0] != negated {
			p.PC = op.Target
		}
		return
	}
	var taken uint32
	for lane := range 32 {
		taken |= uint32((cond.At(lane)^negated)&1) << lane
	}
	if cond.Symbolic&w.Mask != 0 {
		w.steps += dataBranchSteps
		taken = w.branchOnData(op, taken&^cond.Symbolic)
		if p.State != Runnable || w.Mask == 0 {
			return
		}
	}
	w.diverge(op, taken&w.Mask)
}

// diverge sends some lanes of the running path to the branch's target.
func (w *Warp) diverge(op *ir.Branch, taken uint32) {
	p := w.Path
	if taken == 0 || taken == p.Mask {
		if taken != 0 {
			p.PC = op.Target
		}
		return
	}
	// Lanes that leave the kernel have nothing to wait for.
	leaves := p.Frame.Parent == nil && int(w.Step.Join) == len(p.Frame.Function.Steps)-1
	if j := p.join; !leaves && (j == nil || j.PC != w.Step.Join || j.Frame != p.Frame) {
		p.join = &join{Frame: p.Frame, PC: w.Step.Join, lanes: p.Mask, parent: j}
	}
	w.Paths = append(w.Paths, &Path{Frame: p.Frame, PC: op.Target, Mask: taken, join: p.join})
	p.Mask &^= taken
}

// branchOnData settles what conditions it can, and returns the lanes that jump. If any is
// left open it runs both arms, and leaves no lane active.
func (w *Warp) branchOnData(op *ir.Branch, taken uint32) uint32 {
	d := w.nextDivision()
	r := w.Reg(op.If)
	for lane := range alu.Each(r.Symbolic & w.Mask) {
		cond := term.Term(r.At(lane))
		if op.IsNegated {
			cond = w.Not(cond)
		}
		if w.mayDefer(lane, cond) {
			w.openUnwritten(d, lane, cond)
			continue
		}
		isLost := w.Unwritten(cond) == term.True
		cond = w.Landed(lane, cond, "branches")
		if isLost { // every input that brings the lane here has that fault
			w.drop(1 << lane)
			continue
		}
		holds, known := w.Settle(w.Guard(lane), cond)
		if !known {
			w.Heed(cond)
			if cond.IsArbitrary() && w.checkOrderOfAtomics() {
				w.drop(1 << lane)
				continue
			}
			d.jumps[lane], d.falls[lane], d.conditions[lane] = cond, w.Not(cond), cond
			d.open |= 1 << lane
		} else if holds {
			taken |= 1 << lane
		}
	}
	if d.open != 0 {
		w.fork(op, taken&w.Mask, d)
		w.Mask = 0
	}
	return taken
}

// Settle returns whether cond holds for all inputs under a guard, if that is evident.
func (w *Warp) Settle(guard, cond term.Term) (holds, known bool) {
	if bits, ok := w.Concrete(cond); ok {
		return bits != 0, true
	}
	holds, known = w.Implies(guard, cond)
	if known {
		return holds, true
	}
	if len(w.decisions) > 0 {
		holds, known = w.decisions[cond]
		if known {
			return holds, true
		}
		holds, known = w.decisions[w.Not(cond)]
		if known {
			return !holds, true
		}
	}
	holds, known = w.Decide(cond)
	if known || guard == term.True {
		return holds, known
	}
	if w.census == nil {
		w.census = term.NewCensus(w.Arena)
	}
	return w.census.Decide(guard, cond)
}

// SignalsThroughMemory is why a kernel whose threads wait for each other gets no verdict while its blocks run apart.
const SignalsThroughMemory = "threads signal each other through atomics and fences, which is decided only where all the blocks " +
	"of a launch run, and none is in a cluster"

// checkOrderOfAtomics is called before a branch on what an atomic returned. A loop of them, which retries
// until it wins, has no last round. It reports whether the lane has been round such a loop already, and
// need not be followed further.
func (w *Warp) checkOrderOfAtomics() (repeats bool) {
	for a := w.Arm; a != nil && !repeats; a = a.outer {
		repeats = a.Branch == w.Step && a.Frame == w.Path.Frame && a.cond.IsArbitrary()
	}
	if repeats && w.Launch.IsFenced() {
		w.Refuse(SignalsThroughMemory)
	} else if repeats && (!w.Launch.Unoptimized || !w.Launch.Swaps()) {
		w.Refuse("when this loop ends depends on the order of atomics. " + RetryAdvice)
	}
	return repeats
}

// RetryAdvice says which loops of atomics have a verdict.
const RetryAdvice = "An atomicCAS loop is modelled if it only takes a float sum, product, minimum or maximum"

// RequireNoSignal is for an access that other threads can see, or a wait. With a fence, a branch on what an atomic
// returned can order accesses that would otherwise race, so nothing within its arms can be judged.
func (w *Warp) RequireNoSignal() {
	for a := w.Arm; a != nil && w.Launch.IsFenced() && !w.Launch.IsJoint; a = a.outer {
		if a.isArbitrary() {
			panic(&fault.Unsupported{Site: a.site, What: SignalsThroughMemory})
		}
	}
}

func (a *Arm) isArbitrary() bool {
	for lane := range alu.Each(a.division.open) {
		if a.division.conditions[lane].IsArbitrary() {
			return true
		}
	}
	return false
}
