package machine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"warpproof/internal/ptx"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// Words splits a value of size bytes into an Argument.
func Words(terms *term.Builder, value term.Term, size int64) Argument {
	switch {
	case size == 8:
		return Argument{terms.Slice(value, 64, 0, 32), terms.Slice(value, 64, 32, 32)}
	case size < 4:
		return Argument{terms.Join(value, uint(size)*8, 0, 32-uint(size)*8)}
	}
	return Argument{value}
}

// A Launch is kernel<<<Grid, Block, SharedBytes>>>(Args).
type Launch struct {
	Kernel      *ptx.Function
	Grid, Block [3]int64
	Cluster     [3]int64 // the blocks of one, or zeros if the launch leaves that to the kernel
	SharedBytes int64
	Args        []Argument

	// SharedOptIn is the dynamic shared memory that host code asked to be allowed, or
	// negative if no host code makes this launch.
	SharedOptIn int64
	// ClusterOptIn is set if host code asked to be allowed more blocks in a cluster than is portable.
	ClusterOptIn bool
	// CachePercent is how much of a multiprocessor's shared memory host code would rather have as cache.
	CachePercent int64
	// IsCooperative is set if the driver promises that all blocks run at once: see cooperative.go.
	IsCooperative bool
	workspace     uint64

	Site Site // of the host code
	// Triton marks a kernel from that compiler, in which a read that is never used does not race.
	Triton bool
	Trace  memory.Trace // or nil
}

// A launch is one attempt at a Launch.
type launch struct {
	*memory.Launch
	device  *Device
	config  Launch
	serve   func(HostCall) // of host code
	watcher Watcher
	start   *Start // of a joint one that follows a fixed order
	blocks  [][2]int64
	total   int64
	next    atomic.Int64 // the rank among blocks of the next one to start

	committing sync.Mutex
	committed  int64
	finished   map[int64][]*blockResult
	outlook    outlook
	err        error
}

// Launch runs a kernel over its grid. Faults go to d.Faults. The error is the context's,
// an *Unsupported or a term.Limit.
func (d *Device) Launch(config Launch) error {
	d.Launches++
	if !d.admit(config) {
		return nil
	}
	config.Cluster = config.ClusterSize()
	if warps := (config.Threads() + 31) / 32 * config.Ranks(); warps > simt.MaxWarps {
		return &Unsupported{Site: config.Site, What: fmt.Sprintf("a cluster of more than %d warps is not modelled", simt.MaxWarps)}
	}
	if starts, err := d.prepareCooperative(&config); !starts {
		return err
	}
	d.Skipped = d.Skipped || countOf(d.ChosenBlocks(config)) < config.Units(false).Len()
	if d.delegate != nil {
		return d.withRegisters(config, func() error { return d.delegate.Launch(config) })
	}
	return d.withRegisters(config, func() error { return d.runWhole(config).end() })
}

// describe returns what the threads of a launch share.
func (d *Device) describe(config Launch, base Site) *simt.Launch {
	return &simt.Launch{
		Run: d.Run, Shape: simt.Shape{Kernel: config.Kernel.SourceName, Grid: config.Clusters(), Block: config.Block,
			Cluster: config.ClusterSize()},
		Root: simt.Frame{Function: d.Image.Load(config.Kernel), Caller: config.Site, Base: base},
		Args: config.Args, SharedBytes: config.SharedBytes, Triton: config.Triton, Serial: d.Launches, Workspace: config.workspace,
	}
}

// attempt runs a launch again until none of its guesses fails, and returns the last attempt.
func (d *Device) attempt(config Launch, run func(*launch)) *launch {
	guesses := d.Guess(config.Kernel, config.Triton, config.Trace)
	for {
		threads := d.describe(config, d.Image.OpenKernel(config.Kernel, config.Site))
		threads.Effects = threads.Root.Function.AllEffects()
		l := &launch{Launch: d.Begin(threads, guesses), device: d, config: config, finished: map[int64][]*blockResult{}}
		if d.Watch != nil {
			l.watcher = d.Watch(config, d.Image.SharedLayout(config.Kernel).Size)
		}
		run(l)
		if !l.MustRepeat(l.err) {
			return l
		}
	}
}

func (l *launch) runChosenBlocks() {
	l.chooseBlocks()
	l.run()
}

// end makes an attempt the one that stands.
func (l *launch) end() error {
	d := l.device
	l.err = cmp.Or(l.err, l.EndTickets(l.total < l.Blocks()))
	for _, f := range l.Faults {
		d.Report(f)
	}
	l.End(l.total < l.Blocks() && d.delegate == nil)
	if l.watcher != nil {
		l.watcher.Finish()
	}
	if l.start != nil {
		d.Starts = append(d.Starts, *l.start)
	}
	d.BlocksRun += l.committed * int64(l.Ranks())
	d.Work += int64(l.outlook.spent.instructions)
	if l.err == nil && len(d.Faults) > fault.MaxFaults {
		return fault.TooManySuspicions
	}
	return l.err
}

func (l *launch) chooseBlocks() {
	l.blocks = l.device.ChosenBlocks(l.config)
	l.total = countOf(l.blocks)
}

// ChosenBlocks returns the first and the last linear index of each range of a launch's blocks that is to run.
// If it has clusters, they are ranges of those.
func (d *Device) ChosenBlocks(l Launch) (ranges [][2]int64) {
	all, chosen := l.Units(false).Len(), d.Blocks
	if only := d.Journal.blocksOf(l.Grid); only != nil {
		chosen = only
	}
	if chosen == nil {
		return [][2]int64{{0, all - 1}}
	} else if l.Ranks() > 1 {
		chosen = l.clustersWith(chosen)
	}
	for _, r := range chosen {
		if r[0] < all {
			ranges = append(ranges, [2]int64{r[0], min(r[1], all-1)})
		}
	}
	return ranges
}

func countOf(ranges [][2]int64) (blocks int64) {
	for _, r := range ranges {
		blocks += r[1] - r[0] + 1
	}
	return blocks
}

func (l *launch) blockOfRank(rank int64) int64 {
	for _, r := range l.blocks {
		if rank <= r[1]-r[0] {
			return r[0] + rank
		}
		rank -= r[1] - r[0] + 1
	}
	return -1
}

func (l *launch) run() {
	l.outlook.began = time.Now()
	defer l.device.Forecast.end(l)
	var group sync.WaitGroup
	work := func(k *worker) {
		if err := term.Catch(func() { l.work(k) }); err != nil {
			l.committing.Lock()
			defer l.committing.Unlock()
			l.err = err
			l.Stopped.Store(true)
		}
	}
	for i := 1; l.device.Journal == nil && i < parallelism(l.total, int64(l.WarpsOfRank()*l.Ranks())); i++ {
		k := l.device.worker(i)
		group.Go(func() { work(k) })
	}
	work(l.device.worker(0))
	group.Wait()
	for _, k := range l.device.workers {
		l.device.narrowed |= k.narrowed()
	}
}

func (l *launch) work(k *worker) {
	k.enlist(l)
	for !l.Stopped.Load() {
		rank := l.next.Add(1) - 1
		if rank >= l.total {
			return
		}
		l.finish(k, rank, k.runBlock(l.blockOfRank(l.device.Schedule.Turn(rank, l.total))))
	}
}

// finish commits results in the order of their blocks, so that the outcome does not depend
// on how many goroutines there are. Whoever finishes the next one commits all that are ready.
func (l *launch) finish(k *worker, rank int64, results []*blockResult) {
	l.committing.Lock()
	defer l.committing.Unlock()
	l.finished[rank] = results
	for !l.Stopped.Load() {
		ready, ok := l.finished[l.committed]
		if !ok {
			break
		}
		delete(l.finished, l.committed)
		l.committed++
		for _, r := range ready {
			l.commit(k, r)
		}
	}
	if !l.Stopped.Load() {
		l.err = l.forecast()
		l.Stopped.Store(l.err != nil)
	}
	if progress := l.device.Progress; progress != nil {
		progress(float64(l.committed) / float64(l.total))
	}
}

func (l *launch) commit(k *worker, r *blockResult) {
	l.Faults = append(l.Faults, r.Faults...)
	l.device.OpenedFragment = cmp.Or(l.device.OpenedFragment, r.openedFragment)
	l.outlook.spent.instructions += float64(r.Instructions)
	known := len(l.Faults)
	err := cmp.Or(r.err, l.Commit(k.memory, r.accesses, r.err == nil))
	if err == nil && len(l.Faults) > fault.MaxFaults {
		err = fault.TooManySuspicions
	}
	l.err = cmp.Or(l.err, err)
	if r.Failed || err != nil || slices.ContainsFunc(l.Faults[known:], l.device.EndsRun) {
		l.Stopped.Store(true)
	}
}
