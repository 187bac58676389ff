package memory

import (
	"slices"

	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// Triton takes a float extreme in two halves, which barriers may part: one atomic if the sign bit is clear, and one if it is
// set. Each is checked and applied where it stands. Once all the halves on a cell have met their other halves, its
// value is replaced by an equal one in which each pair is one extreme, whatever the sign.

// A half is an extreme of a float that a thread takes for one sign only.
type half struct {
	thread     int
	operand    term.Term
	guard      term.Term // apart from the sign
	isNegative bool
	update     int // its index among the block's, if it is in global memory
}

// A halvedCell has had only atomics of one class since its first unmatched half.
type halvedCell struct {
	class     term.Term
	unmatched []half
	whole     term.Term // its value without those
	left      term.Term // by the last atomic
}

// noteHalf precedes an atomic that orders floats. What it returns must follow the update.
func (w *Warp) noteHalf(p *place, access *race.Access, e *Effect) (done func()) {
	at, size := p.cell(), int64(access.Strong)
	h := half{thread: access.Thread, operand: e.x, update: len(w.result.updates)}
	isHalf := w.takeSign(&h, access.Guard, e.Type)
	c := w.halved[at]
	if c == nil && !isHalf {
		return func() {}
	} else if held, _ := w.peek(p, size); c == nil || c.left != held || c.class != access.Value {
		c = &halvedCell{class: access.Value, whole: held}
		w.halved[at] = c
	}
	return func() {
		c.left, _ = w.peek(p, size)
		if w.disorder || c.left.IsUntracked() || w.Flags(c.left)&term.Poisoned != 0 {
			delete(w.halved, at)
			return
		}
		if isHalf && !w.match(c, h, p) {
			return
		}
		c.whole = w.Select(e.Type, h.guard, e.Apply(w.Builder, c.whole), c.whole)
		if len(c.unmatched) == 0 {
			delete(w.halved, at)
			w.write(p, p.offset, size, c.whole, &race.Access{Kind: race.Atomic, Thread: access.Thread, Site: access.Site, Guard: term.True})
		}
	}
}

// takeSign gives h its sign and the rest of its guard, and reports whether the guard has a sign.
func (w *Warp) takeSign(h *half, guard term.Term, t term.Type) (ok bool) {
	for _, sign := range w.signTests(t, h.operand) {
		for _, cond := range [...]term.Term{sign, w.Not(sign)} {
			if h.guard, ok = w.without(guard, cond); ok {
				h.isNegative = cond == sign
				return true
			}
		}
	}
	return false
}

// match reports whether h completes an earlier half, and lists it if not.
func (w *Warp) match(c *halvedCell, h half, p *place) bool {
	i := slices.IndexFunc(c.unmatched, func(first half) bool {
		return first.thread == h.thread && first.operand == h.operand && first.guard == h.guard && first.isNegative != h.isNegative
	})
	if i < 0 {
		c.unmatched = append(c.unmatched, h)
		return false
	}
	if p.buffer != nil { // the ledger applies the second in place of both
		first, second := &w.result.updates[c.unmatched[i].update], &w.result.updates[h.update]
		first.effect, second.guard = Effect{}, w.And(w.core.Assumed, h.guard)
	}
	c.unmatched = slices.Delete(c.unmatched, i, i+1)
	return true
}

// without takes one condition out of a conjunction, and reports whether it was there.
func (w *Warp) without(guard, cond term.Term) (rest term.Term, ok bool) {
	if guard == cond && cond != term.True && !cond.IsUntracked() {
		return term.True, true
	} else if v := w.View(guard); v.Op == term.And {
		for i := range 2 {
			if rest, ok := w.without(v.Args[i], cond); ok {
				return w.And(rest, v.Args[1-i]), true
			}
		}
	}
	return guard, false
}
