package indexed

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// A Recurrence is what a register or a place in memory holds when each round of a loop starts.
type Recurrence struct {
	Counters    []*poly.Atom // of the loops around it. The last is its own
	Type        term.Type
	Entry, Next func() *Expr
	Unsolved    Gap // for one that has no closed form

	id                  int
	entry, next, closed *Expr
	op                  term.Operation // that its rounds combine values by
	steps               *Expr          // the total of those, if that is all they do
	isClosing           bool
}

// Carried returns what a recurrence holds in some rounds.
func (b *Builder) Carried(r *Recurrence, rounds []*poly.Int) *Expr {
	if r.id == 0 {
		r.id = b.next()
	}
	return b.intern(Expr{kind: carried, op: typed(r.Type), ref: r, ints: rounds})
}

func (r *Recurrence) counter() *poly.Atom { return r.Counters[len(r.Counters)-1] }

func (b *Builder) current(r *Recurrence) *Expr { return b.Carried(r, Values(r.Counters)) }

// isCurrent reports whether e is a recurrence in the round that is running.
func (e *Expr) isCurrent() bool {
	r, ok := e.ref.(*Recurrence)
	return ok && slices.EqualFunc(e.ints, r.Counters, func(x *poly.Int, v *poly.Atom) bool { return x == v.Value })
}

func (r *Recurrence) load() *Recurrence {
	if r.entry == nil {
		r.entry, r.next = r.Entry(), r.Next()
	}
	return r
}

func (r *Recurrence) isIn(e *Expr) (found bool) {
	if e.first > r.id || e.last < r.id {
		return false
	}
	walk(e, func(e *Expr) bool {
		found = found || e.ref == any(r)
		return !found && e.first <= r.id && r.id <= e.last
	})
	return found
}

// isSame reports whether e is r in this round, or one of another lane that has the same values.
func (r *Recurrence) isSame(e *Expr) bool {
	other, _ := e.ref.(*Recurrence)
	return e.isCurrent() && other.counter() == r.counter() && other.load().next == r.next && other.entry == r.entry
}

// analyse finds the operation by which each round combines values.
func (b *Builder) analyse(r *Recurrence) *Recurrence {
	if r.entry == nil || r.op == (term.Operation{}) && !r.isClosing && r.closed == nil {
		r.isClosing = true
		r.op = b.chainIn(r.load().next)
		r.isClosing = false
	}
	return r
}

// chainIn is chainOf for what a round leaves, in which the recurrences of that round say nothing.
func (b *Builder) chainIn(e *Expr) (op term.Operation) {
	if _, isExtreme := selectedExtreme(e); !isExtreme && (e.kind == choice || e.is(term.Select)) {
		for _, arm := range e.args[len(e.args)-2:] {
			if op.Op == term.Const {
				op = b.chainIn(arm)
			}
		}
		return op
	} else if e.isCurrent() {
		return op
	}
	return b.chainOf(e)
}

// stepsOf returns the total of what the rounds before this one have combined with the entry, or nil if they do more than that.
func (b *Builder) stepsOf(r *Recurrence) *Expr {
	if r.steps != nil || r.isClosing || b.analyse(r).op.Op == term.Const {
		return r.steps
	}
	r.isClosing = true
	defer func() { r.isClosing = false }()
	parts := b.partsOf(r.next, r.op)
	others := lists.Filter(parts, func(part *Expr) bool { return !r.isSame(part) })
	own := len(parts) - len(others)
	if own == 0 || own > 1 && !isIdempotent(r.op.Op) || slices.ContainsFunc(others, r.isIn) {
		return nil
	}
	r.steps = b.Over(r.op, r.counter(), r.counter().Value, b.tidyTotal(r.op, others))
	return r.steps
}

// partsOfRounds is partsOf for a recurrence after some rounds.
func (b *Builder) partsOfRounds(e *Expr, op term.Operation) []*Expr {
	r := e.ref.(*Recurrence)
	steps := b.stepsOf(r)
	if steps == nil {
		return []*Expr{e}
	}
	rounds := assign(r.Counters, e.ints)
	steps = b.Substitute(steps, rounds)
	delete(rounds, r.counter())
	return append(slices.Clip(b.partsOf(b.Substitute(r.entry, rounds), op)), steps)
}

func (b *Builder) closedForm(e *Expr) *Expr {
	r := e.ref.(*Recurrence)
	if r.isClosing {
		return b.Missing(r.Type, r.Unsolved)
	} else if r.closed == nil {
		r.closed = b.solveRecurrence(r.load())
		b.current(r).tidied = nil // it was missing in the meantime
	}
	return b.Substitute(r.closed, assign(r.Counters, e.ints))
}

func (b *Builder) solveRecurrence(r *Recurrence) *Expr {
	if r.next == b.current(r) {
		return b.Tidy(r.entry)
	} else if steps := b.stepsOf(r); steps != nil {
		return b.tidyTotal(r.op, append(slices.Clip(b.partsOf(r.entry, r.op)), steps))
	}
	r.isClosing = true
	defer func() { r.isClosing = false }()
	k := r.counter()
	later := b.rescaled(r)
	if later == nil {
		// It was set in the round before. What that round kept from an earlier one is not known.
		later = b.Substitute(b.Tidy(r.next), poly.Values{k: k.Value.Plus(-1)})
	}
	return b.Choose(k.Value, true, b.Tidy(r.entry), later)
}
