package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/machine/internal/summary"
	"warpproof/verifier/internal/term"
)

// A Start is the order in which the blocks of a joint launch started.
type Start struct {
	Kernel string
	Launch int
	Blocks [][3]int
}

// runWhole runs the blocks of a launch apart, unless what they read of each other's signals turns out to matter. Then they
// run jointly. If that gives no verdict, they run apart after all, with arbitrary values for those reads.
func (d *Device) runWhole(config Launch) *launch {
	mayJoin := countOf(d.ChosenBlocks(config)) == config.Units(false).Len() && config.Ranks() == 1
	apart := d.attempt(config, func(l *launch) {
		if mayJoin {
			l.ExpectSignals()
		}
		l.runChosenBlocks()
	})
	if !errors.Is(apart.err, memory.ErrSignals) {
		d.DependsOnOrder = d.DependsOnOrder || apart.IsDisordered.Load()
		return apart
	}
	d.DependsOnOrder = true
	residency := sync.OnceValues(func() (int64, int64) { return d.residency(config) })
	jointly := d.attempt(config, func(l *launch) { l.runJointly(residency) })
	if jointly.err == nil || d.Context.Err() != nil || d.Mode == term.Concrete || jointly.hasSureFault() {
		return jointly
	}
	apart = d.attempt(config, (*launch).runChosenBlocks)
	if apart.err != nil || apart.hasSureFault() {
		return jointly
	}
	return apart
}

func (l *launch) hasSureFault() bool {
	return slices.ContainsFunc(l.Faults, func(f Fault) bool { return !f.ForgivesRounding && (f.When == term.True || f.When.IsArbitrary()) })
}

func (l *launch) runJointly(residency func() (surely, atMost int64)) {
	d := l.device
	l.chooseBlocks()
	l.Join()
	pool := &corePool{launch: l}
	grid := &joint.Grid{Launch: l.Launch, Terms: d.Builder, NewCore: pool.take, Residency: residency, GPU: d.gpuName()}
	run, err := joint.Execute(grid)
	l.err, l.committed = err, int64(len(run.Started))
	if d.Mode == term.Concrete || d.Order.IsFixed {
		d.HasTickets = d.HasTickets || slices.ContainsFunc(run.Changes, func(c *joint.Change) bool { return c.IsHeeded })
		l.start = &Start{l.Kernel, d.Launches, lists.Map(run.Started, func(block int64) [3]int { return l.BlockAt(block, 0) })}
		return
	}
	if d.Watch != nil {
		d.Warn(fmt.Sprintf("the threads of %s signal each other, and the counts are for one order, with short waits", l.Kernel))
		return
	}
	if err != nil || run.HasFailed || l.hasSureFault() || l.HasRacingReads() {
		return
	}
	proof, err := summary.Prove(run)
	l.err = err
	if proof.Residents > 0 && !l.config.IsCooperative {
		d.Warn(fmt.Sprintf("the blocks of %s wait for each other, which is safe only on a GPU that holds %d of them at once, as %s does",
			l.Kernel, proof.Residents, d.gpuName()))
	}
}

// A corePool has the workers of a joint launch. They share one builder, so that equal values are equal terms.
type corePool struct {
	launch *launch
	idle   []*core
}

// A core is a worker as package joint sees it.
type core struct {
	*worker
	pool *corePool
}

func (p *corePool) take() joint.Core {
	if last := len(p.idle) - 1; last >= 0 {
		c := p.idle[last]
		p.idle = p.idle[:last]
		return c
	}
	c := &core{newWorker(p.launch.device, p.launch.device.Builder), p}
	c.enlist(p.launch)
	return c
}

func (c *core) Start(block int64, with memory.Joint) {
	c.memory.Joint = with
	c.memory.Races.OnSync = func(warp int, members uint32) {
		lanes := make([]uint32, len(c.Warps))
		lanes[warp] = members
		with.Meet(lanes)
	}
	c.begin(block)
	if err := c.Execute(block, func() {}); err != nil {
		panic(err)
	}
}

func (c *core) Proceed() bool {
	hasEnded := c.proceed()
	if hasEnded {
		c.end()
	}
	return hasEnded
}

func (c *core) Deadlock() { c.barriers.Deadlock() }

func (c *core) Release() {
	l, r := c.launch, c.result()
	_ = l.Commit(c.memory, r.accesses, false) // only its racing reads matter
	l.outlook.spent.instructions += float64(r.Instructions)
	l.device.OpenedFragment = cmp.Or(l.device.OpenedFragment, r.openedFragment)
	l.device.narrowed |= c.narrowed()
	c.pool.idle = append(c.pool.idle, c)
}

func (c *core) Threads() *simt.Block  { return c.Block }
func (c *core) Memory() *memory.Block { return c.memory }
func (c *core) Barriers() []int64     { return c.signals() }
