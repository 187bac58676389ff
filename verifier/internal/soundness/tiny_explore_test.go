package soundness

import (
	"hash/maphash"
	"slices"
)

const mostBlocks = 4

// An exploration is what all the runs of a kernel have shown. It ends at the first fault.
type exploration struct {
	fault, cause   string        // the kind of finding, and the steps to blame
	doubt          string        // why a fault or a result may have been missed
	results        [][]tinyValue // each way in which a run leaves the outputs
	readsUnwritten bool          // perhaps harmlessly
}

type tinyState struct {
	threads     []tinyThread
	cells       []tinyCell
	fences      releases // of every fence.sc so far
	isAbandoned bool
}

// An arrayUse says what the explorer must remember about an array.
type arrayUse struct {
	firstCell                          int
	mayRace, hasStrongLoads, hasOrders bool
}

// An explorer visits each state that a kernel can reach, with all its blocks resident.
type explorer struct {
	*tinyKernel
	exploration
	uses       map[*tinyArray]arrayUse
	facts      []fact
	numbers    map[fact]int
	isCutShort bool

	seed    maphash.Seed
	indices map[uint64]int // of states, by hash
	sources [][]int        // for each state, those that lead to it
	ends    []int          // the states in which nothing is left to run
}

func explore(k *tinyKernel, mostStates int) exploration {
	e := &explorer{tinyKernel: k, seed: maphash.MakeSeed()}
	e.uses, e.numbers, e.indices = map[*tinyArray]arrayUse{}, map[fact]int{}, map[uint64]int{}
	type visit struct {
		state *tinyState
		index int
	}
	var stack []visit
	reach := func(state *tinyState, from int) {
		e.settle(state)
		if index, isNew := e.record(state, from); isNew && !e.isEnd(state, index) {
			stack = append(stack, visit{state, index})
		}
	}
	reach(e.start(), 0)
	for len(stack) > 0 && !e.isOver() {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for thread := range v.state.threads {
			for age := range e.choices(v.state, thread) {
				next := &tinyState{threads: slices.Clone(v.state.threads), cells: slices.Clone(v.state.cells), fences: v.state.fences}
				e.take(next, thread, age)
				reach(next, v.index)
			}
		}
		e.isCutShort = e.isCutShort || len(e.sources) > mostStates
	}
	if e.isCutShort {
		e.doubt = "too many states"
	} else if !e.canAlwaysEnd() {
		e.fail("deadlock", "a state from which no run ends")
	}
	return e.exploration
}

func (e *explorer) isOver() bool { return e.fault != "" || e.isCutShort }

func (e *explorer) fail(kind, cause string) {
	if !e.isOver() {
		e.fault, e.cause = kind, cause
	}
}

// abandon gives up one run. The others may still show a fault.
func (e *explorer) abandon(state *tinyState, doubt string) { state.isAbandoned, e.doubt = true, doubt }

func (e *explorer) start() *tinyState {
	state := &tinyState{threads: make([]tinyThread, e.blocks*e.threads)}
	for _, a := range e.arrays {
		use := arrayUse{firstCell: len(state.cells)}
		for _, s := range e.steps {
			if s.array == a {
				use.mayRace = use.mayRace || !s.isWide()
				use.hasStrongLoads = use.hasStrongLoads || s.verb == "ld" && s.isStrong()
				use.hasOrders = use.hasOrders || s.acquires() || s.releases()
			}
		}
		e.uses[a] = use
		cell := tinyCell{messages: []message{{value: tinyValue{isUnwritten: a.space == "scratch" || a.space == "shared"}}}}
		if use.hasOrders {
			cell.patterns = make([]patterns, len(state.threads))
		}
		count := a.length
		if a.space == "shared" {
			count *= e.blocks
		}
		state.cells = append(state.cells, slices.Repeat([]tinyCell{cell}, count)...)
	}
	return state
}

// choices is the number of ways in which a thread of a settled state can go on.
func (e *explorer) choices(state *tinyState, thread int) int {
	s := e.stepOf(state, thread)
	if s == nil || s.verb == "bar" {
		return 0
	}
	if s.verb == "ld" && e.evaluate(s.index, thread, &state.threads[thread].registers).isNumber() {
		if cell, ok := e.cellOf(state, thread, s); ok {
			return len(state.cells[cell].messages) - e.oldestVisible(state, thread, cell)
		}
	}
	return 1
}

func (e *explorer) record(state *tinyState, from int) (index int, isNew bool) {
	var h maphash.Hash
	h.SetSeed(e.seed)
	maphash.WriteComparable(&h, state.fences)
	maphash.WriteComparable(&h, state.isAbandoned)
	for _, thread := range state.threads {
		maphash.WriteComparable(&h, thread)
	}
	for _, cell := range state.cells {
		maphash.WriteComparable(&h, cell.accesses)
		for _, m := range cell.messages {
			maphash.WriteComparable(&h, m)
		}
		for _, p := range cell.patterns {
			maphash.WriteComparable(&h, p)
		}
	}
	index, ok := e.indices[h.Sum64()]
	if !ok {
		index = len(e.sources)
		e.indices[h.Sum64()], e.sources = index, append(e.sources, nil)
	}
	e.sources[index] = append(e.sources[index], from)
	return index, !ok
}

// isEnd notes the result of a state that has nothing left to run.
func (e *explorer) isEnd(state *tinyState, index int) bool {
	if !state.isAbandoned && slices.ContainsFunc(state.threads, func(t tinyThread) bool { return t.next < len(e.steps) }) {
		return false
	}
	e.ends = append(e.ends, index)
	if state.isAbandoned {
		return true
	}
	var result []tinyValue
	for _, a := range e.arrays {
		for i := range a.length * holds(a.space == "output") {
			v := state.cells[e.uses[a].firstCell+i].latest().value
			if v.isUnwritten {
				e.fail("uninitialized", a.name)
			} else if v.isUnknown {
				e.doubt = "a result that is not linear"
			}
			result = append(result, v)
		}
	}
	if !slices.ContainsFunc(e.results, func(other []tinyValue) bool { return slices.Equal(other, result) }) {
		e.results = append(e.results, result)
	}
	return true
}

// canAlwaysEnd searches backwards from the ends. A spin that a fair schedule would leave is no deadlock.
func (e *explorer) canAlwaysEnd() bool {
	canEnd := make([]bool, len(e.sources))
	for stack := e.ends; len(stack) > 0; {
		index := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !canEnd[index] {
			canEnd[index] = true
			stack = append(stack, e.sources[index]...)
		}
	}
	return !slices.Contains(canEnd, false)
}
