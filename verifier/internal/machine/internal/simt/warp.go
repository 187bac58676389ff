package simt

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// A Warp is 32 threads. Lanes that branch apart become separate paths, which run in turn
// and rejoin where the branch's arms meet. Nothing relies on lockstep: a path that must
// wait lets the others run.
type Warp struct {
	alu.Unit
	*Block
	Index             int // in the cluster
	Rank, IndexInRank int
	Paths             []*Path
	Path              *Path        // the running one
	Step              *loader.Step // that it is at

	Locals [][]alu.Register // words of local memory, by array
	stack  [][]alu.Register // by depth of call

	// Within a branch on data, a lane in Guarded runs only for inputs that satisfy its guard.
	Guarded uint32
	guards  [32]term.Term
	Arm     *Arm

	Offers        [32]term.Term   // of each lane, to a collective
	threadIndex   [3]alu.Register // by axis
	vigil         vigil
	volatileLoads int
	interpreter   Interpreter
}

// An Interpreter executes the instructions of one warp.
type Interpreter interface {
	// Advance executes the running path, up to a Step that EndsRun.
	Advance()
	// Complete gives the active lanes the results of a collective, once those in present have arrived.
	Complete(op ir.Collective, present uint32)
	// Rejoin is called when both arms of a branch on data have run.
	Rejoin(first, second *Arm)
}

func NewWarp(b *Block, index int, interpreter Interpreter) *Warp {
	w := &Warp{Block: b, Index: index, interpreter: interpreter}
	w.Unit = alu.Unit{Builder: b.Terms, Undefined: func() term.Term { return loader.Arbitrary(w.Site()) }}
	return w
}

// A Path is some lanes at one point of the program.
type Path struct {
	Frame   *Frame
	PC      int32
	Mask    uint32
	State   State
	Members uint32 // of the collective that it waits at
	Awaits  any    // what it is Blocked on
	join    *join
}

// A State says what a Path waits for.
type State uint8

// The states. A path that waits at an instruction has it at PC-1.
const (
	Runnable State = iota
	atJoin
	AtCollective
	AtBarrier
	Blocked // until Block.Wake
	yielded // to the other threads, for one turn
	ended
)

// A join is where lanes that branched apart wait for each other.
type join struct {
	Frame  *Frame
	PC     int32
	lanes  uint32
	parent *join
	closes bool // it ends an arm of a branch on data, and no path goes past it
}

func (w *Warp) Thread(lane int) int { return w.Index*32 + lane }

// Guard returns the condition on the inputs under which a lane runs.
func (w *Warp) Guard(lane int) term.Term {
	if w.Guarded>>lane&1 == 0 {
		return term.True
	}
	return w.guards[lane]
}

// Provided does some work of one instruction as if a lane ran only where a condition holds too.
func (w *Warp) Provided(lane int, cond term.Term, work func()) {
	guarded, guard := w.Guarded, w.guards[lane]
	if cond != term.True {
		w.guards[lane], w.Guarded = w.And(w.Guard(lane), cond), guarded|1<<lane
	}
	work()
	w.Guarded, w.guards[lane] = guarded, guard
}

func (w *Warp) Site() loader.Site {
	f := w.Path.Frame
	return loader.Within(f.Base, w.Step.Site, f.Caller)
}

func (w *Warp) Launched() uint32 {
	return alu.AllLanes >> max(0, (w.IndexInRank+1)*32-w.Launch.Threads())
}

func (w *Warp) start() {
	w.Live = w.Launched()
	if chosen := w.Launch.Chosen[w.BlockIndex]; chosen != nil {
		w.Live &= chosen[w.Index]
	}
	if w.Live == 0 {
		w.Paths = nil
		return
	}
	w.Guarded, w.Arm, w.vigil, w.volatileLoads = 0, nil, vigil{}, 0
	p := &Path{Frame: w.root, Mask: w.Live}
	w.Paths = append(w.Paths[:0], p)
	w.enter(p)
	parameters := w.Locals[ParameterArray(0)]
	for i, arg := range w.Launch.Args {
		first := w.root.Function.Parameters[i].Offset / 4
		for j, word := range arg {
			parameters[first+int64(j)].SetUniform(w.Raw(word))
		}
	}
	w.separateLanes()
}

func (w *Warp) resume(p *Path) {
	w.Path, w.Mask = p, p.Mask
	w.Registers, w.Constants = w.stack[p.Frame.Depth], p.Frame.Function.Constants
}

// Inspect makes p, which waits, the running path, at the instruction that it waits at.
func (w *Warp) Inspect(p *Path) *loader.Step {
	w.resume(p)
	w.Step = &p.Frame.Function.Steps[p.PC-1]
	return w.Step
}

// Proceed executes until every path has ended or waits for another warp.
func (w *Warp) Proceed() {
	for {
		if i := slices.IndexFunc(w.Paths, func(p *Path) bool { return p.State == Runnable }); i >= 0 {
			w.runPath(w.Paths[i])
			w.Paths = slices.DeleteFunc(w.Paths, func(p *Path) bool { return p.State == ended })
			continue
		}
		if len(w.Paths) == 0 || len(w.Paths) == 1 && w.Paths[0].State == AtBarrier {
			return
		}
		if !w.completeJoins() && !w.completeCollectives() && !w.abandonJoin() {
			return
		}
	}
}

func (w *Warp) runPath(p *Path) {
	for p.State == Runnable {
		if j := p.join; j != nil && j.PC == p.PC && j.Frame == p.Frame {
			p.State = atJoin
			return
		}
		w.resume(p)
		w.interpreter.Advance()
	}
}

// Suspend makes some lanes of the running path wait at its instruction, as a path of their own.
func (w *Warp) Suspend(lanes uint32, state State) *Path {
	p := w.Path
	w.Mask &^= lanes
	if lanes != p.Mask {
		p.Mask &^= lanes
		p = &Path{Frame: p.Frame, PC: p.PC, Mask: lanes, join: p.join}
		w.Paths = append(w.Paths, p)
	}
	p.State = state
	return p
}

// Await blocks some lanes of the running path until something wakes them.
func (w *Warp) Await(lanes uint32, on any) { w.Suspend(lanes, Blocked).Awaits = on }

// completeJoins merges the paths at a join that all of its lanes have reached.
func (w *Warp) completeJoins() bool {
	var remaining uint32
	for _, p := range w.Paths {
		remaining |= p.Mask
	}
	for _, p := range w.Paths {
		if p.State == atJoin && !p.join.closes && p.join.lanes&remaining&^w.arrived(p.join) == 0 {
			w.passJoin(p)
			return true
		}
	}
	return false
}

func (w *Warp) arrived(j *join) (lanes uint32) {
	for _, p := range w.Paths {
		if p.State == atJoin && p.join == j {
			lanes |= p.Mask
		}
	}
	return lanes
}

// abandonJoin lets lanes go on alone when the ones that they wait for are waiting too.
func (w *Warp) abandonJoin() bool {
	p, found := lists.Find(w.Paths, func(p *Path) bool { return p.State == atJoin && !p.join.closes })
	if found {
		w.passJoin(p)
	}
	return found
}

func (w *Warp) passJoin(p *Path) {
	j := p.join
	p.Mask = w.arrived(j)
	j.lanes &^= p.Mask
	p.State, p.join = Runnable, j.parent
	w.Paths = slices.DeleteFunc(w.Paths, func(q *Path) bool { return q.State == atJoin && q.join == j })
}

// drop removes lanes from the running path. Outside a branch on data, they have exited.
func (w *Warp) drop(lanes uint32) {
	if w.Arm == nil {
		w.Live &^= lanes
	}
	w.Path.Mask &^= lanes
	w.Mask = w.Path.Mask
	if w.Mask == 0 {
		w.Path.State = ended
	}
}
