package indexed

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// An online softmax multiplies its sums in each round by a weight w(m, m'), where m and m' are the maximum before and
// after that round. If w(a, b)·w(b, c) = w(a, c) for all finite numbers, then what round j adds has been multiplied by
// w(m after round j, m now). The weight is guessed here. What that needs is left in the value, for the proof to check.

// rescaled returns the closed form of such a sum after one round or more, or nil.
func (b *Builder) rescaled(r *Recurrence) *Expr {
	t := b.analyse(r).op.Type
	if r.op.Op != term.Add || !t.IsFloat() {
		return nil
	}
	line := &linearForm{Builder: b, r: r, t: t}
	scale, added := line.of(r.next)
	if scale == nil || line.innermost == nil {
		return nil
	}
	extreme := b.extremeIn(line.innermost, r.counter())
	if extreme == nil {
		return nil
	}
	k, format := r.counter(), extreme.op.Type
	weight := func(from, to *Expr) *Expr { return b.Tidy(b.between(line.innermost, extreme, from, to)) }
	x, y, z := b.unknown(format, 0), b.unknown(format, 1), b.unknown(format, 2)
	if slices.Contains(b.freeIn(weight(x, y)), k) {
		return nil
	}
	// Until the rounds are bound, the maximum at the end must not be taken for the one that changes.
	end := b.Index("rounds", b.Big(k.High).Plus(1))
	before, after := b.Tidy(b.current(extreme)), b.Tidy(extreme.next)
	fading := weight(after, b.Substitute(before, poly.Values{k: end.Value}))
	scale, nothing := b.Tidy(scale), b.Nothing(r.op)

	first := b.Substitute(line.times(line.times(b.Tidy(r.entry), scale), fading), poly.Values{k: b.Zero})
	step := b.Choose(k.Value, true, nothing, b.providedThat(scale, weight(before, after), t, nothing))
	round := b.Total(r.op, line.times(b.Tidy(added), fading), b.providedThat(after, after, format, step))
	sum := b.Substitute(b.Total(r.op, first, b.Over(r.op, k, end.Value, round)), poly.Values{end: k.Value})
	return b.providedThat(weight(x, z), line.times(weight(x, y), weight(y, z)), t, line.providedPositive(weight(x, y), sum))
}

// unknown returns one of some values that may be any finite number.
func (b *Builder) unknown(t term.Type, number int64) *Expr {
	tensor := memo.Get(b.unknowns, t, func() *Tensor { return Input(term.Source{Name: "any " + t.Format().Name, Type: t}.Unbounded()) })
	return b.Element(tensor, b.Const(number))
}

// A linearForm writes what a round leaves as a multiple of what it started with, and the rest.
type linearForm struct {
	*Builder
	r         *Recurrence
	t         term.Type
	innermost *Expr // the first factor that the round applies
}

func (l *linearForm) times(x, y *Expr) *Expr {
	if x == l.Number(l.t, 1) {
		return y
	}
	return l.Apply(term.Mul.Of(l.t), x, y)
}

func (l *linearForm) providedPositive(x, value *Expr) *Expr {
	logarithm := l.Apply(term.Log.Of(l.t), x)
	return l.providedThat(logarithm, logarithm, l.t, value)
}

// of returns no scale if e is not of that form.
func (l *linearForm) of(e *Expr) (scale, rest *Expr) {
	op := l.r.op
	if parts := l.partsOf(e, op); len(parts) > 1 {
		own := lists.Filter(parts, l.r.isIn)
		if len(own) != 1 {
			return nil, nil
		}
		scale, rest = l.of(own[0])
		if scale == nil {
			return nil, nil
		}
		return scale, l.Total(op, append(lists.Filter(parts, func(part *Expr) bool { return part != own[0] }), rest)...)
	}
	switch {
	case e == l.current(l.r):
		return l.Number(l.t, 1), l.Nothing(op)
	case e.kind == choice:
		yes, yesRest := l.of(e.args[0])
		no, noRest := l.of(e.args[1])
		if yes != nil && no != nil {
			return l.onSide(e, 0, yes, no), l.onSide(e, 0, yesRest, noRest)
		}
	case e.is(term.Mul) && e.Type() == l.t && l.r.isIn(e.args[0]) != l.r.isIn(e.args[1]):
		side := term.Truth(l.r.isIn(e.args[1]))
		factor := e.args[1-side]
		scale, rest = l.of(e.args[side])
		if scale == nil {
			return nil, nil
		} else if l.innermost == nil {
			l.innermost = factor
		}
		if !rest.isNothing() {
			rest = l.times(rest, l.providedPositive(factor, factor))
		}
		return l.times(scale, factor), rest
	}
	return nil, nil
}

// extremeIn returns a running minimum or maximum of the loop that e has, or nil.
func (b *Builder) extremeIn(e *Expr, counter *poly.Atom) (found *Recurrence) {
	// The one that the weight starts from is outside the extremes that this round takes.
	walk(e, func(e *Expr) bool {
		r, _ := e.ref.(*Recurrence)
		if found == nil && e.isCurrent() && r.counter() == counter && isExtreme(b.analyse(r).op) {
			found = r
		}
		return found == nil && e.last > 0 && !isExtreme(b.chainOf(e))
	})
	return found
}

func isExtreme(op term.Operation) bool { return op.Op == term.Max || op.Op == term.Min }

// between returns a weight with other values for an extreme, and for what the round makes of it.
func (b *Builder) between(weight *Expr, extreme *Recurrence, from, to *Expr) *Expr {
	return b.rewrite(weight, nil, func(e *Expr) *Expr {
		switch {
		case e == b.current(extreme):
			return from
		case !extreme.isIn(e):
			return e
		case b.chainOf(e) == extreme.op:
			return to
		}
		return nil
	})
}
