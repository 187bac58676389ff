package simt

import (
	"errors"
	"fmt"
	"maps"

	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// A Block runs the blocks that one goroutine takes, one after another, and reuses its memory between them.
type Block struct {
	Terms      *term.Builder
	Launch     *Launch
	BlockIndex int64
	Warps      []*Warp
	Outcome    Outcome
	IsWoken    bool             // Wake has let a path go on
	Pin        func(*alu.Drift) // narrows the class that the block stands for until a drift is zero
	// A block that reaches a barrier under a branch on data is run once for each way that the
	// branch can go. Assumed is the conjunction of the decisions.
	Assumed   term.Term
	decisions map[term.Term]bool

	root            *Frame
	unheeded        map[loader.Site]bool // see Unheeded
	seen            map[fault.Key]bool
	steps, nextPoll int64                 // of the block
	frames          int                   // made in this launch
	census          *term.Census          // made when first needed
	divisions       []*division           // by depth of branches on data
	decisive        map[*loader.Step]bool // of the block: see decisiveBranch
}

// An Outcome is how one run of a block went.
type Outcome struct {
	Faults       []fault.Fault
	Failed       bool
	Instructions int64
	Doubt        *fault.Unsupported // it ran to the end, but another schedule might not
	polls        int                // since it failed
}

func NewBlock(terms *term.Builder) *Block {
	return &Block{Terms: terms, Assumed: term.True, decisive: map[*loader.Step]bool{}}
}

// Enlist readies b for a launch, with as many warps as that needs.
func (b *Block) Enlist(l *Launch, warps []*Warp) {
	b.Launch, b.Warps, b.root, b.frames, b.seen = l, warps, new(l.Root), 0, map[fault.Key]bool{}
	b.unheeded = map[loader.Site]bool{}
	b.root.children = map[callSite]*Frame{}
	for _, w := range warps {
		w.numberThreads()
	}
}

// Execute starts the threads of a block, and calls schedule to run them. It returns what stopped
// them, unless that was a fault.
func (b *Block) Execute(index int64, schedule func()) error {
	b.BlockIndex, b.Outcome, b.steps, b.nextPoll = index, Outcome{}, 0, stepsBetweenPolls
	err := term.Catch(func() {
		b.checkCancelled()
		for _, w := range b.Warps {
			w.start()
		}
		schedule()
	})
	if b.Outcome.Failed && errors.Is(err, ErrFailed) {
		err = nil
	}
	if err == nil && b.Outcome.Doubt != nil {
		return b.Outcome.Doubt
	}
	return err
}

// An Undecided asks for the block to be run with a condition true and with it false.
type Undecided struct {
	cond term.Term
	Site loader.Site
}

func (Undecided) Error() string { return "a barrier depends on data" }

// IsRestart reports whether Explore runs a block again after an error.
func IsRestart(err error) bool {
	return errors.As(err, &Undecided{}) || errors.As(err, &decisiveBranch{})
}

const maxVariants = 64

// Explore calls execute, which calls Execute, once for each way that the data can decide the block's barriers.
func (b *Block) Explore(execute func() error) error {
	type variant struct {
		decisions map[term.Term]bool
		assumed   term.Term
	}
	clear(b.decisive)
	pending := []variant{{nil, term.True}}
	for runs := 0; len(pending) > 0; runs++ {
		next := pending[len(pending)-1]
		b.decisions, b.Assumed, pending = next.decisions, next.assumed, pending[:len(pending)-1]
		err := execute()
		if decisive, ok := errors.AsType[decisiveBranch](err); ok {
			b.decisive[decisive.branch], pending = true, append(pending, next)
		}
		open, isOpen := errors.AsType[Undecided](err)
		if !isOpen {
			continue
		}
		if runs > 2*maxVariants || open.cond.IsUntracked() || b.Terms.Flags(open.cond)&term.Drawn != 0 {
			return &fault.Unsupported{Site: open.Site, What: "whether threads reach this barrier depends on data in too many ways"}
		}
		for i, cond := range []term.Term{b.Terms.Not(open.cond), open.cond} {
			decisions := map[term.Term]bool{open.cond: i == 1}
			maps.Copy(decisions, b.decisions)
			pending = append(pending, variant{decisions, b.Terms.And(b.Assumed, cond)})
		}
	}
	return nil
}

// A step is a branch or a call, by one warp or by host code. Every loop takes steps, so that is
// where a block is stopped.
const (
	stepsBetweenPolls = 1 << 12
	// These count as several, since they take as long.
	hostCallSteps   = 64
	dataBranchSteps = 32
)

// A Runaway is the error of a block that has taken Config.MaxSteps.
type Runaway struct {
	Site  loader.Site
	Steps int64
}

func (r *Runaway) Error() string { return fmt.Sprintf("a block still runs after %d steps", r.Steps) }

// ErrFailed is the panic that ends a block after a fault.
var ErrFailed = errors.New("the block has a fault")

var errStopped = errors.New("another block stopped the launch")

// checkCancelled stops the block if its work is no longer wanted.
func (b *Block) checkCancelled() {
	if err := b.Launch.Context.Err(); err != nil {
		panic(err)
	}
	if b.Launch.Stopped.Load() {
		panic(errStopped)
	}
}

// TickHostCall counts a call that host code makes of a library.
func (w *Warp) TickHostCall() { w.steps += hostCallSteps }

// TickEngine counts an instruction for TMA or a tensor core. Those take long, so few run after a fault.
func (b *Block) TickEngine() {
	if b.Outcome.Failed {
		b.steps += stepsBetweenPolls / 4
	}
}

func (w *Warp) Tick() {
	w.steps++
	if w.steps >= w.nextPoll {
		w.checkProgress()
	}
}

func (w *Warp) checkProgress() {
	w.nextPoll = w.steps + stepsBetweenPolls
	w.checkCancelled()
	// After a fault a block runs on to show related ones, but its loops may now be endless.
	if w.Outcome.Failed {
		w.Outcome.polls++
		if w.Outcome.polls > 64 {
			panic(ErrFailed)
		}
	} else if limit := w.Launch.MaxSteps; limit > 0 && w.steps > limit {
		panic(&Runaway{Site: w.Site(), Steps: limit})
	}
}

// ForgetFaults has the block record each fault again, however often it has had it.
func (b *Block) ForgetFaults() {
	clear(b.seen)
	b.Outcome.Faults = nil
}

// WarpsOf returns those of one block of the cluster.
func (b *Block) WarpsOf(rank int) []*Warp {
	count := b.Launch.WarpsOfRank()
	return b.Warps[rank*count:][:count]
}

// Wake has each path that is Blocked on something try its instruction again.
func (b *Block) Wake(on any) {
	for _, w := range b.Warps {
		for _, p := range w.Paths {
			if p.State == Blocked && p.Awaits == on {
				p.Resume()
				b.IsWoken = true
			}
		}
	}
}
