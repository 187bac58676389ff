package machine

import (
	"cmp"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/barrier"
	"warpproof/verifier/internal/machine/internal/drift"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// A worker is the parts of the machine that run one goroutine's blocks.
type worker struct {
	*simt.Block
	memory   *memory.Block
	barriers *barrier.Set
	device   *Device
	launch   *launch
	warps    []*warp // a launch uses the first of them

	observer     Observer     // of the launch, or nil
	raceObserver RaceObserver // observer, if it is one
	observed     Step
	tracker      *drift.Tracker // if its one block stands for a class
}

// A blockResult is what one run of a block did, which is committed later.
type blockResult struct {
	simt.Outcome
	accesses       *memory.Accesses
	openedFragment Site // or 0
	err            error
}

func newWorker(d *Device, terms *term.Builder) *worker {
	k := &worker{Block: simt.NewBlock(terms), device: d}
	k.memory = memory.NewBlock(k.Block)
	k.barriers = barrier.NewSet(k.Block, k.memory)
	return k
}

func (k *worker) enlist(l *launch) {
	k.launch, k.observer, k.memory.OnRace = l, nil, nil
	if l.watcher != nil {
		k.observer = l.watcher.NewObserver()
	}
	k.memory.OnWork = nil
	if o, ok := k.observer.(EngineObserver); ok {
		k.memory.OnWork = func(work *Work) { o.Work(&k.observed, work) }
	}
	k.raceObserver, _ = k.observer.(RaceObserver)
	if k.raceObserver != nil {
		k.memory.OnRace = k.raceObserver.Race
	}
	count := l.WarpsOfRank() * l.Ranks()
	threads, views := make([]*simt.Warp, count), make([]*memory.Warp, count)
	for i := range count {
		if i == len(k.warps) {
			k.warps = append(k.warps, newWarp(k, i))
		}
		threads[i], views[i] = k.warps[i].Warp, k.warps[i].memory
		k.warps[i].collectives.Warpgroup = &k.warps[i-i%l.WarpsOfRank()%4].warpgroup
	}
	k.Enlist(l.Launch.Launch, threads)
	k.memory.Enlist(l.Launch, views)
}

// runBlock returns a result for each way that the data can decide the block's barriers.
func (k *worker) runBlock(block int64) (results []*blockResult) {
	err := k.Explore(func() error {
		r := k.runVariant(block)
		err := r.err
		if simt.IsRestart(err) { // its faults were marked as seen, so they must still be delivered
			k.memory.Recycle(r.accesses)
			r = &blockResult{Outcome: simt.Outcome{Faults: r.Faults, Failed: r.Failed}, accesses: new(memory.Accesses)}
		}
		results = append(results, r)
		return err
	})
	if err != nil {
		return append(results, &blockResult{err: err, accesses: new(memory.Accesses)})
	}
	return results
}

func (k *worker) runVariant(block int64) *blockResult {
	k.begin(block)
	err := k.Execute(block, func() {
		if k.proceed() {
			k.end()
		} else {
			k.barriers.Deadlock()
			k.observeMeeting(nil)
		}
	})
	r := k.result()
	r.err = err
	return r
}

func (k *worker) begin(block int64) {
	k.memory.Start(block)
	k.barriers.Reset()
	if k.observer != nil {
		k.observer.BeginBlock(block, len(k.Warps))
	}
}

// proceed runs the block's warps in turn until none can go on, and reports whether all have ended.
func (k *worker) proceed() bool {
	for {
		moved, waiting := false, false
		for i := range k.Warps {
			w := k.Warps[k.device.Schedule.Turn(int64(i), int64(len(k.Warps)))]
			w.Proceed()
			moved = k.Launch.Effects&ir.Subsets != 0 && k.barriers.CountIn(w) || moved
			moved = w.EndYields() || moved
			waiting = waiting || len(w.Paths) > 0
		}
		k.barriers.PassCluster()
		switch {
		case moved || k.IsWoken:
			k.IsWoken = false
		case waiting && k.barriers.Pass():
			k.observeMeeting(k.Warps)
		default:
			return !waiting
		}
	}
}

// end is for a block whose threads have all ended.
func (k *worker) end() {
	if !k.Outcome.Failed {
		k.memory.CheckExits()
	}
	k.observeMeeting(nil)
}

func (k *worker) result() *blockResult {
	r := &blockResult{Outcome: k.Outcome, accesses: k.memory.Finish()}
	for _, w := range k.warps {
		r.openedFragment = cmp.Or(r.openedFragment, w.collectives.Opened)
		w.collectives.Reset()
	}
	return r
}

func (k *worker) narrowed() (all ir.Narrowing) {
	for _, w := range k.warps {
		all |= w.Narrowed
	}
	return all
}

// signals returns the state of all that the block's threads can wait for.
func (k *worker) signals() []int64 {
	state := k.barriers.AppendState(nil)
	for _, w := range k.warps[:len(k.Warps)] {
		state = w.collectives.AppendState(state)
	}
	return state
}
