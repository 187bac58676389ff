package simt

import (
	"fmt"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// Record notes a fault of the running block between two Sites. It calls describe only for a new one.
func (b *Block) Record(f fault.Fault, first, second loader.Site, describe func(*fault.Fault)) {
	f.When = b.Terms.And(b.Assumed, f.When)
	if f.When == term.False {
		return
	}
	key := b.Launch.Log.Key(&f, first, second)
	if b.seen[key] {
		return
	}
	b.seen[key], b.Outcome.Faults = true, append(b.Outcome.Faults, f)
	added := &b.Outcome.Faults[len(b.Outcome.Faults)-1]
	if !b.Launch.Host {
		added.Blocks = lists.Map([]int64{b.BlockIndex, b.BlockIndex + 1, b.Launch.Blocks() - 1}, b.Launch.firstBlockOf)
	}
	describe(added)
	b.Outcome.Failed = b.Outcome.Failed || b.Launch.Log.EndsRun(f)
	if len(b.Outcome.Faults) > fault.MaxFaults {
		panic(fault.TooManySuspicions)
	}
}

// Fault records a fault of one lane at the running instruction. describe returns what the lane does.
func (w *Warp) Fault(kind finding.Kind, lane int, when term.Term, describe func(*fault.Fault) (action string)) {
	w.Record(fault.Fault{Kind: kind, When: w.blameChoices(lane, w.And(w.Guard(lane), when))}, w.Site(), 0, func(f *fault.Fault) {
		f.Events = []fault.Event{w.Event(lane, describe(f))}
	})
}

// Saying describes a fault in fixed words.
func Saying(action, problem, advice string) func(*fault.Fault) string {
	return func(f *fault.Fault) string {
		f.Problem, f.Advice = problem, advice
		return action
	}
}

// Event returns what a lane does at the running instruction.
func (w *Warp) Event(lane int, action string) fault.Event {
	return w.Launch.Event(w.BlockIndex, w.Thread(lane), w.Site(), action)
}

// Fail reports that the active lanes stop the program, and removes them.
func (w *Warp) Fail(action, problem string) {
	for lane := range alu.Each(w.Mask) {
		w.Fault(finding.Assert, lane, term.True, Saying(action, problem, ""))
	}
	w.drop(w.Mask)
}

// StopAt records a fault of a lane that happens for all inputs, and ends the block.
func (w *Warp) StopAt(kind finding.Kind, lane int, action, problem, advice string) {
	w.Fault(kind, lane, term.True, Saying(action, problem, advice))
	w.Abort()
}

// Abort ends the block after a fault.
func (b *Block) Abort() {
	b.Outcome.Failed = true
	panic(ErrFailed)
}

// Refuse stops the run with no verdict.
func (w *Warp) Refuse(format string, args ...any) {
	panic(&fault.Unsupported{Site: w.Site(), What: fmt.Sprintf(format, args...)})
}

// Doubt rules out a proof, but lets the block run on, since it may yet show a fault.
func (w *Warp) Doubt(reason string) {
	if w.Outcome.Doubt == nil {
		w.Outcome.Doubt = &fault.Unsupported{Site: w.Site(), What: reason}
	}
}

// Use is told of a value that matters.
func (b *Block) Use(value term.Term) {
	if b.Launch.OnPoison != nil && b.Terms.Flags(value)&term.Poisoned != 0 {
		panic(b.Launch.OnPoison)
	}
}

// Landed reports that value reaches something that matters, if it can be unwritten, and
// returns what it is otherwise.
func (w *Warp) Landed(lane int, value term.Term, action string) term.Term {
	if w.Flags(value)&term.Poisoned == 0 {
		return value
	}
	w.Use(value)
	w.reportUnwritten(lane, w.Site(), action, w.FindPoison(value), w.And(w.Guard(lane), w.Unwritten(value)))
	return w.Written(value)
}

func (w *Warp) reportUnwritten(lane int, site loader.Site, action string, source, when term.Term) {
	w.Record(fault.Fault{Kind: finding.Uninitialized, When: when}, site, fault.ReadAt(source), func(f *fault.Fault) {
		w.Launch.Log.DescribeUnwritten(f, source, w.Launch.Event(w.BlockIndex, w.Thread(lane), site, action))
	})
}

// Known returns a lane's bits, where an instruction cannot take a value from data.
func (w *Warp) Known(v ir.Value, lane int, what string) uint64 {
	r := w.Reg(v)
	if !r.IsSymbolic(lane) {
		return r.At(lane)
	}
	bits, ok := w.Concrete(w.Landed(lane, term.Term(r.At(lane)), "uses a value as "+what))
	if !ok {
		w.Heed(term.Term(r.At(lane)))
		w.Refuse("%s depends on data", what)
	}
	return bits
}
