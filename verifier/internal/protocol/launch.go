package protocol

import (
	"cmp"
	"maps"
	"math/big"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/internal/ptx"
	"warpproof/shapes"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/limits"
)

// start walks a kernel. fill gives a parameter its value, and optIn is nil if there is no need to.
func (w *walker) start(host *state, kernel *ptx.Function, c shapes.Configuration, optIn *poly.Int, fill func(*state, int, *array)) {
	l := &launch{place: w.place(host), id: w.serial + 1, name: kernel.SourceName, grid: c.Grid, block: c.Block, shared: c.SharedBytes}
	optimized, err := kernel.Optimized(w.ctx)
	w.refuseOn(err)
	l.domain, l.layout = w.admit(host, optimized, c, optIn), optimized.SharedLayout()
	for i, axis := range "xyz" {
		l.blockIdx[i] = w.index("blockIdx."+string(axis), c.Grid[i], limits.MaxGrid[i], poly.Block)
		l.threadIdx[i] = w.index("threadIdx."+string(axis), c.Block[i], limits.MaxBlock[i], poly.Thread|poly.Lane)
		l.domain = l.domain.And(l.blockIdx[i].LT(c.Grid[i])).And(l.threadIdx[i].LT(c.Block[i]))
	}
	l.threads, l.isTriton = w.Points(variablesOf(l.threadIdx)...), w.launchesTriton || w.image.Module.Triton
	w.launch, w.launcher, w.hostLoops = l, host, len(w.counters)
	defer func() {
		w.launch, w.launcher = nil, nil
		maps.DeleteFunc(w.variables, func(_ *ptx.Variable, a *array) bool { return a.space == ir.Shared })
	}()
	f, s := w.newFrame(kernel, nil), &state{w.True, map[location]cell{}}
	clocks := int64(clockCount)
	if w.countsArrivals {
		clocks += 2 * namedBarriers
	}
	for which := range clocks {
		s.cells[location{w.clocks, which}] = cell{x: w.Zero}
	}
	for i, param := range kernel.Params {
		fill(s, i, w.variable(f, param))
	}
	l.end = w.now(s)
	l.body = w.record(func() { s = w.run(f, s) })
	if s != nil && l.hasNamedBarriers {
		l.end = w.now(s)
	}
	l.noteUsers()
	l.noteDivergence()
	w.nodes = append(w.nodes, l)
}

func (w *walker) index(name string, count *poly.Int, limit int64, marks poly.Mark) *poly.Int {
	high := w.Big(count.High).Min(w.Const(limit)).Plus(-1).Low
	if high.Sign() <= 0 {
		return w.Zero
	}
	return w.Variable(name, new(big.Int), high, marks).Value
}

// refuseOn ends the path if a compiler could not answer, and the walk if it was cancelled.
func (w *walker) refuseOn(err error) {
	if w.ctx.Err() != nil {
		panic(w.ctx.Err())
	}
	if err != nil {
		refuse("%v", err)
	}
}

// admit claims that a GPU accepts a launch, and returns that condition.
func (w *walker) admit(s *state, kernel *ptx.Function, c shapes.Configuration, optIn *poly.Int) *poly.Cond {
	if kernel.IsExplicitCluster || kernel.Cluster[0] > 0 {
		refuse("%s runs in clusters, which are not modelled for all sizes", kernel.SourceName)
	}
	all := w.True
	require := func(holds *poly.Cond, format string, args ...any) {
		w.require(s, holds, finding.BadLaunch, "the launch of %s "+format, append([]any{kernel.SourceName}, args...)...)
		all = all.And(holds)
	}
	target, static, threads := w.image.Module.Target, kernel.SharedLayout().Size, volume(c.Block)
	measures := limits.Measures[*poly.Int]{Grid: c.Grid, Block: c.Block, Threads: threads, DynamicShared: c.SharedBytes}
	for _, rule := range limits.Rules(target, kernel, static, measures) {
		require(rule.Measure.Within(w.Const(rule.Low), w.Const(rule.High)), "%s", rule.Risk)
	}
	problem, _ := limits.Assembly(target, kernel, static)
	require(w.Bool(problem == ""), "is refused: %s", problem)
	wanted := w.Big(threads.High).Min(w.Const(int64(cmp.Or(kernel.MaxThreads, limits.MaxThreads))))
	fit, err := limits.FitRegisters(w.ctx, kernel, wanted.Low.Int64())
	w.refuseOn(err)
	if fit.Registers > 0 {
		require(w.Const(fit.Threads).GE(threads), "may have more than the %d threads that its registers allow", fit.Threads)
	}
	if byDefault, _ := limits.DynamicShared(target, static); optIn != nil {
		fitsByDefault := optIn.EQ(w.Zero).And(w.Const(byDefault).GE(c.SharedBytes))
		require(fitsByDefault.Or(optIn.GE(c.SharedBytes.Plus(1))), "may need more shared memory than it opted in to")
	}
	return all
}
