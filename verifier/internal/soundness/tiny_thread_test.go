package soundness

import (
	"go/ast"
	"slices"
)

type tinyThread struct {
	next      int // its step
	registers [4]tinyValue
	known     view // what precedes its next step in causality order
	fences    patterns
}

// stepOf is a thread's next step, or nil if it has finished.
func (e *explorer) stepOf(state *tinyState, thread int) *tinyStep {
	if next := state.threads[thread].next; next < len(e.steps) {
		return &e.steps[next]
	}
	return nil
}

// isVisible says whether the time of a step matters. That of a weak access does not: if it could, there is a race, which views show.
func (s *tinyStep) isVisible() bool { return s.array != nil && s.isStrong() || s.order == "sc" }

// settle runs every thread until it finishes, waits at a barrier, or comes to a visible step.
func (e *explorer) settle(state *tinyState) {
	for rounds, hasMoved := 0, true; hasMoved && !e.isOver() && !state.isAbandoned; rounds++ {
		hasMoved = false
		for thread := range state.threads {
			switch s := e.stepOf(state, thread); {
			case s == nil || s.isVisible():
			case s.verb == "bar":
				hasMoved = e.passBarrier(state, thread/e.threads) || hasMoved
			default:
				e.take(state, thread, 0)
				hasMoved = true
			}
		}
		if rounds > 1000 {
			e.abandon(state, "a loop with no strong access")
		}
	}
	for thread := range state.threads {
		if e.stepOf(state, thread) == nil {
			state.threads[thread] = tinyThread{next: len(e.steps)}
		}
	}
}

func (e *explorer) passBarrier(state *tinyState, block int) bool {
	threads := state.threads[block*e.threads:][:e.threads]
	var known view
	for i, other := range threads {
		if s := e.stepOf(state, block*e.threads+i); s != nil && s.verb != "bar" {
			return false
		}
		known = known.with(other.known)
	}
	if slices.ContainsFunc(threads, func(other tinyThread) bool { return other.next != threads[0].next }) {
		e.abandon(state, "threads disagree on a barrier")
		return false
	}
	for i := range threads {
		threads[i].known = known
		threads[i].next++
	}
	return true
}

// take runs one step of a thread. If that is a load, it returns the write that is age before the latest.
func (e *explorer) take(state *tinyState, thread, age int) {
	me, s := &state.threads[thread], e.stepOf(state, thread)
	isTrue := func(condition ast.Expr) bool {
		v := e.evaluate(condition, thread, &me.registers)
		if !v.isNumber() {
			e.abandon(state, "a branch on data")
		}
		return v.constant != 0
	}
	me.next++
	switch s.verb {
	case "set":
		me.registers[s.register] = e.evaluate(s.operands[0], thread, &me.registers)
	case "if", "while":
		if !isTrue(s.operands[0]) {
			me.next = s.target
		}
	case "else", "end":
		me.next = s.target
	case "assert":
		if !isTrue(s.operands[0]) && !state.isAbandoned {
			e.fail("assert", s.line)
		}
	case "fence":
		e.fence(state, thread, s)
	default:
		e.takeAccess(state, thread, s, age)
		if s.until != nil && !isTrue(s.until) {
			me.next--
		}
	}
}

func (e *explorer) takeAccess(state *tinyState, thread int, s *tinyStep, age int) {
	cell, ok := e.cellOf(state, thread, s)
	if !ok {
		return
	}
	me := &state.threads[thread]
	var operands []tinyValue
	for _, operand := range s.operands {
		operands = append(operands, e.evaluate(operand, thread, &me.registers))
	}
	old := e.access(state, fact{step: s, thread: thread, cell: cell}, operands, age)
	if old.isUnwritten && s.verb != "st" {
		e.readsUnwritten = true
	}
	if s.register >= 0 {
		me.registers[s.register] = old
	}
}

func (e *explorer) cellOf(state *tinyState, thread int, s *tinyStep) (cell int, ok bool) {
	switch index := e.evaluate(s.index, thread, &state.threads[thread].registers); {
	case index.isUnwritten:
		e.fail("uninitialized", s.line)
	case !index.isNumber():
		e.abandon(state, "an address from data")
	case index.constant < 0 || int(index.constant) >= s.array.length:
		e.fail("out-of-bounds", s.line)
	case s.array.space == "shared":
		return e.uses[s.array].firstCell + thread/e.threads*s.array.length + int(index.constant), true
	default:
		return e.uses[s.array].firstCell + int(index.constant), true
	}
	return 0, false
}
