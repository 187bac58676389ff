package memory

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

// These join the kinds of ir.Update: see readAsFloat.
const (
	ordersFloats = ir.Decrements + 1 + iota
	ordersMagnitudes
)

// An Effect is what an atomic does to the value that it finds.
type Effect struct {
	term.Operation
	kind   ir.Update
	x, y   term.Term
	ticket term.Term // for what it finds, or 0
}

// Storing returns the effect of a store.
func Storing(value term.Term, size int64) Effect {
	return Effect{Operation: term.Operation{Type: term.Type(size * 8)}, kind: ir.Exchanges, x: value}
}

// EffectOf returns that of a lane of the atomic that is about to run.
func (w *Warp) EffectOf(op *ir.Atomic, lane int) Effect {
	effect := Effect{op.Operation, op.Update, w.Lane(op.X, lane), w.Lane(op.Y, lane), 0}
	effect.x = w.AsChosen(lane, effect.Type, effect.x)
	w.markOrder(&effect)
	return effect
}

// Operand returns what it stores, adds or compares with.
func (e *Effect) Operand() term.Term { return e.x }

// Replaces reports whether it is an exchange or a compare-and-swap, whose result is not made from what it finds.
func (e *Effect) Replaces() bool { return e.kind == ir.Exchanges || e.kind == ir.ComparesAndSwaps }

func (e *Effect) Compares() bool { return e.kind == ir.ComparesAndSwaps }

// OnlyReads reports whether it leaves every value as it is.
func (e *Effect) OnlyReads() bool {
	return e.kind == ir.Applies && !e.Type.IsFloat() && e.x == 0 && (e.Op == term.Add || e.Op == term.Or || e.Op == term.Xor)
}

func (e *Effect) Apply(b *term.Builder, old term.Term) term.Term {
	t := e.Type
	switch e.kind {
	case ordersFloats, ordersMagnitudes:
		return e.applyOrder(b, old)
	case ir.Exchanges:
		return e.x
	case ir.ComparesAndSwaps:
		return b.Select(t, b.Compare(term.Equal, t, old, e.x), e.y, old)
	case ir.Increments:
		return b.Select(t, b.Compare(term.LessU, t, old, e.x), b.Binary(term.Add, t, old, 1), 0)
	case ir.Decrements:
		wraps := b.Or(b.Compare(term.Equal, t, old, 0), b.Compare(term.LessU, t, e.x, old))
		return b.Select(t, wraps, e.x, b.Binary(term.Sub, t, old, 1))
	}
	return b.Apply(e.Operation, old, e.x, 0)
}

// Class returns a term that two atomics share only if they commute.
func (e *Effect) Class(b *term.Builder) term.Term {
	operation := term.Term(e.Op) | term.Term(e.Type)<<8 | term.Term(e.kind)<<16
	switch {
	case e.kind == ir.Applies || e.kind >= ordersFloats:
		return operation
	case e.kind == ir.ComparesAndSwaps || e.Type != term.B32:
		return term.Arbitrary(0)
	}
	return b.Join(e.x, 32, operation, 32)
}
