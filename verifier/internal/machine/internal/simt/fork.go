package simt

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// A branch on data runs both arms, each up to where they meet. Registers and local memory
// are put back in between and merged with selects afterwards. Shared and global memory,
// which other threads see, are written under the lane's guard.

// An Arm is one side of a branch on data, while it runs.
type Arm struct {
	outer    *Arm
	Branch   *loader.Step
	depth    int
	cond     term.Term // of one of its lanes
	site     loader.Site
	division *division
	unsure   uint32 // the lanes that an unwritten value may have sent here, or into an outer arm
	Frame    *Frame
	// before holds the local words that it wrote, as they were. Callees' words die with them.
	before map[localWord]*alu.Register
	order  []localWord
}

type localWord struct{ array, word int }

const (
	maxForkDepth   = 4096
	maxTicketDepth = 64 // of a branch on a ticket
)

// nextDivision returns an empty division for a branch in the running arm. There is one for each depth.
func (w *Warp) nextDivision() *division {
	depth := 0
	if w.Arm != nil {
		depth = w.Arm.depth + 1
	}
	if depth == len(w.divisions) {
		w.divisions = append(w.divisions, new(division))
	}
	d := w.divisions[depth]
	d.open, d.unwritten = 0, 0
	return d
}

// fork runs the branch for lanes that jump, that do not, and that are open.
func (w *Warp) fork(op *ir.Branch, taken uint32, d *division) {
	in, open := w.Step, d.open
	p, f := w.Path, w.Path.Frame.Function
	arms := f.ArmsOf(p.PC - 1)
	copyOf := func(r ir.Value) alu.Register { return w.Registers[r] }
	saved := lists.Map(arms.Saved, copyOf)

	first, jumped := w.runArm(in, op.Target, taken|open, d, &d.jumps)
	results := lists.Map(arms.Merged, copyOf)
	for i, r := range arms.Saved {
		restore(&w.Registers[r], &saved[i], open)
	}
	words := make(map[localWord]*alu.Register, len(first.order))
	for _, at := range first.order {
		word := &w.Locals[at.array][at.word]
		words[at] = new(*word)
		restore(word, first.before[at], open)
	}

	second, fell := w.runArm(in, p.PC, p.Mask&^taken, d, &d.falls)
	w.interpreter.Rejoin(first, second)

	merge := func(t term.Type, into, ifTaken *alu.Register) {
		w.mergeDrifts(into, ifTaken, open&jumped, fell)
		for lane := range alu.Each(open & jumped) {
			value := w.Term(ifTaken, lane)
			if fell>>lane&1 != 0 {
				value = w.Select(t, d.conditions[lane], value, w.Term(into, lane))
			}
			w.SetTerm(into, lane, value)
		}
	}
	for i, r := range arms.Merged {
		merge(f.Widths[r], &w.Registers[r], &results[i])
	}
	for _, at := range first.order {
		merge(term.B32, &w.Locals[at.array][at.word], words[at])
	}
	for _, at := range second.order {
		if words[at] == nil {
			merge(term.B32, &w.Locals[at.array][at.word], second.before[at])
		}
	}
	p.PC = in.Join
	w.drop(p.Mask &^ (jumped | fell))
}

func restore(to, saved *alu.Register, lanes uint32) {
	alu.CopyLanes(to, saved, lanes)
	alu.CopyDrifts(to, saved, lanes)
}

// mergeDrifts comes before the merge of the values. A value that the data choose cannot drift.
func (w *Warp) mergeDrifts(into, ifTaken *alu.Register, lanes, fell uint32) {
	if into.Drifts == nil && ifTaken.Drifts == nil {
		return
	}
	alu.CopyDrifts(into, ifTaken, lanes&^fell)
	for lane := range alu.Each(lanes & fell) {
		first, _ := ifTaken.DriftOf(1 << lane)
		second, _ := into.DriftOf(1 << lane)
		if w.Term(into, lane) != w.Term(ifTaken, lane) || first != second && (first == nil || second == nil || *first != *second) {
			w.Pin(first)
			w.Pin(second)
			into.SetDrift(1<<lane, nil)
		}
	}
}

// IsOpen reports whether the data decide if a lane runs this arm or the other.
func (a *Arm) IsOpen(lane int) bool { return a.division.open>>lane&1 != 0 }

// runArm runs lanes from pc to the branch's join, and returns those that get there.
func (w *Warp) runArm(in *loader.Step, pc int32, lanes uint32, d *division, conds *[32]term.Term) (*Arm, uint32) {
	p, open := w.Path, d.open
	a := &Arm{outer: w.Arm, Branch: in, cond: conds[alu.FirstLane(open)], site: w.Site(), division: d, unsure: d.unwritten, Frame: p.Frame}
	if pc == in.Join {
		return a, lanes
	}
	if a.outer != nil {
		a.unsure |= a.outer.unsure & lanes
		a.depth = a.outer.depth + 1
		if a.depth >= maxTicketDepth && w.Flags(a.cond)&term.Drawn != 0 {
			w.Refuse("when this loop ends depends on the order of atomics")
		} else if a.depth == maxForkDepth {
			w.Refuse("only the data decide when this loop ends")
		}
	}
	paths, guarded, guards := w.Paths, w.Guarded, w.guards
	for lane := range alu.Each(open) {
		w.guards[lane] = w.And(w.Guard(lane), conds[lane])
	}
	end := &join{Frame: p.Frame, PC: in.Join, lanes: lanes, closes: true}
	w.Arm, w.Guarded = a, guarded|open
	w.Paths = []*Path{{Frame: p.Frame, PC: pc, Mask: lanes, join: end}}
	w.Proceed()
	if i := slices.IndexFunc(w.Paths, func(q *Path) bool { return q.State != atJoin }); i >= 0 {
		w.Inspect(w.Paths[i])
		w.DependsOnData()
	}
	arrived := w.arrived(end)
	w.Arm, w.Paths, w.Guarded, w.guards = a.outer, paths, guarded, guards
	w.resume(p)
	w.Step = in
	if a.outer != nil {
		for _, at := range a.order {
			a.outer.save(at, a.before[at])
		}
	}
	return a, arrived
}

// DependsOnData restarts the block with the outermost open branch decided each way, for an
// instruction that needs to know which threads reach it.
func (w *Warp) DependsOnData() {
	w.RequireNoSignal()
	w.RequireWrittenChoices()
	a := w.Arm
	for a.outer != nil {
		a = a.outer
	}
	panic(Undecided{a.cond, w.Site()})
}

func (a *Arm) save(at localWord, word *alu.Register) {
	if at.array > ParameterArray(a.Frame.Depth) || a.before[at] != nil {
		return
	}
	if a.before == nil {
		a.before = map[localWord]*alu.Register{}
	}
	a.before[at], a.order = new(*word), append(a.order, at)
}

// LocalForWriting returns a word of local memory that is about to change.
func (w *Warp) LocalForWriting(array int, word int64) *alu.Register {
	r := &w.Locals[array][word]
	if w.Arm != nil {
		w.Arm.save(localWord{array, int(word)}, r)
	}
	return r
}
