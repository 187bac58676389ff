package indexed

import "warpproof/verifier/internal/term"

// Values are packed into words and taken out again on their way through memory and fragments. These
// constructors undo that at once, so that a value looks the same whichever half of a word it was in.

func (e *Expr) width() uint { return e.Type().Width() }

func (e *Expr) is(op term.Op) bool { return e.kind == apply && e.op.Op == op }

// Slice returns so many bits of x, from a position up. Those past its end are zeros.
func (b *Builder) Slice(x *Expr, low, width uint) *Expr {
	t := term.Type(width)
	switch size := x.width(); {
	case low == 0 && width == size:
		return x
	case low >= size:
		return b.Bits(t, 0)
	case low+width > size:
		return b.Join(b.Slice(x, low, size-low), b.Bits(term.Type(low+width-size), 0))
	case x.kind == constant:
		return b.Bits(t, x.number>>low)
	case x.kind == integer:
		return b.Integer(t, x.ints[0].Div(b.Power(int(low))))
	case x.kind == missing:
		return b.Missing(t, x.ref.(Gap))
	case x.kind == choice:
		return b.Choose(x.ints[0], x.number == 1, b.Slice(x.args[0], low, width), b.Slice(x.args[1], low, width))
	case x.is(term.Extract):
		return b.Slice(x.args[0], low+uint(x.op.Aux), width)
	case x.is(term.Concat):
		switch first := x.args[0].width(); {
		case low >= first:
			return b.Slice(x.args[1], low-first, width)
		case low+width <= first:
			return b.Slice(x.args[0], low, width)
		default:
			return b.Join(b.Slice(x.args[0], low, first-low), b.Slice(x.args[1], 0, low+width-first))
		}
	}
	op := term.Operation{Op: term.Extract, Type: t, From: x.Type().Bits(), Aux: uint16(low)}
	return b.intern(Expr{kind: apply, op: op, args: []*Expr{x}})
}

// Join returns the bits of low with those of high above them.
func (b *Builder) Join(low, high *Expr) *Expr {
	t := term.Type(low.width() + high.width())
	switch {
	case low.kind == constant && high.kind == constant:
		return b.Bits(t, low.number|high.number<<low.width())
	case low.kind == missing && high.kind == missing:
		return b.Missing(t, low.ref.(Gap))
	case low.kind == choice && high.kind == choice && low.ints[0] == high.ints[0] && low.number == high.number:
		return b.Choose(low.ints[0], low.number == 1, b.Join(low.args[0], high.args[0]), b.Join(low.args[1], high.args[1]))
	case low.is(term.Extract) && high.is(term.Extract) && low.args[0] == high.args[0] && uint(high.op.Aux) == uint(low.op.Aux)+low.width():
		return b.Slice(low.args[0], uint(low.op.Aux), t.Width())
	}
	return b.intern(Expr{kind: apply, op: term.Concat.Between(low.Type().Bits(), t), args: []*Expr{low, high}})
}
