package indexed

import (
	"cmp"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

const (
	leastRolled = 4 // fewer values than this stay as they were computed
	maxParts    = 1 << 17
)

// Tidy returns e with each long chain of one operation as a total, and each recurrence in closed form.
func (b *Builder) Tidy(e *Expr) *Expr {
	if e.tidied == nil {
		e.tidied = b.tidy(e)
		if e.tidied.tidied == nil {
			e.tidied.tidied = e.tidied
		}
	}
	return e.tidied
}

func (b *Builder) tidy(e *Expr) *Expr {
	switch {
	case e.kind == carried:
		return b.closedForm(e)
	case e.kind == over || len(e.args) == 0:
		return e
	}
	if op := b.chainOf(e); op.Op != term.Const {
		if parts := b.partsOf(e, op); len(parts) != 1 || parts[0] != e {
			if t := b.tidyTotal(op, parts); e.kind == total || e.kind == dot || slices.ContainsFunc(t.args, hasRounds) {
				return t
			}
		}
	}
	return b.remake(e, e.ints, lists.Map(e.args, b.Tidy))
}

func (b *Builder) tidyTotal(op term.Operation, parts []*Expr) *Expr {
	var flat []*Expr
	for _, part := range parts {
		flat = b.splice(flat, op, b.Tidy(part))
	}
	flat = b.roll(op, b.withoutRepeats(op, flat), leastRolled)
	slices.SortStableFunc(flat, func(x, y *Expr) int { return cmp.Compare(x.form, y.form) })
	return b.Total(op, flat...)
}

// splice appends a tidy part of a total, or its own parts if it is such a total too.
func (b *Builder) splice(list []*Expr, op term.Operation, part *Expr) []*Expr {
	if part.kind == total && part.op == op {
		return append(list, part.args...)
	} else if nothing := b.Nothing(op); part.kind == choice && slices.Contains(part.args, nothing) {
		side := term.Truth(part.args[0] == nothing)
		for _, inner := range b.splice(nil, op, part.args[side]) {
			list = append(list, b.onSide(part, side, inner, nothing))
		}
		return list
	}
	return append(list, part)
}

// onSide returns a choice or a selection with x as one of its two arms, and otherwise as the other.
func (b *Builder) onSide(e *Expr, side int, x, otherwise *Expr) *Expr {
	arms := []*Expr{x, otherwise}
	if side == 1 {
		slices.Reverse(arms)
	}
	return b.remake(e, e.ints, append(slices.Clone(e.args[:len(e.args)-2]), arms...))
}

// withoutRepeats keeps one of each part that makes no difference a second time.
func (b *Builder) withoutRepeats(op term.Operation, parts []*Expr) []*Expr {
	seen, zero := map[*Expr]bool{}, b.Bits(op.Type, 0)
	return lists.Filter(parts, func(part *Expr) bool {
		if !isIdempotent(op.Op) && (op.Op != term.Add || part != zero) {
			return true
		}
		isNew := !seen[part]
		seen[part] = true
		return isNew
	})
}

// hasRounds reports whether a part of a total stands for many.
func hasRounds(part *Expr) bool {
	return part.kind == over || (part.kind == choice || part.is(term.Neg)) && slices.ContainsFunc(part.args, hasRounds)
}

// chainOf returns the operation by which e combines values, or the zero one.
func (b *Builder) chainOf(e *Expr) term.Operation {
	switch {
	case e.kind == total || e.kind == over || e.kind == dot:
		return e.op
	case e.is(term.Sub) || e.is(term.MulAdd):
		return term.Add.Of(e.Type())
	case e.kind == apply && Combines(e.op.Op) && e.op.Op != term.Mul:
		return e.op.Op.Of(e.Type())
	case e.kind != carried && e.kind != choice && !e.is(term.Select):
		return term.Operation{}
	}
	return memo.Get(b.chains, e, func() term.Operation {
		if e.kind == carried {
			return b.analyse(e.ref.(*Recurrence)).op
		} else if op, ok := selectedExtreme(e); ok {
			return op
		}
		return cmp.Or(b.chainOf(e.args[len(e.args)-2]), b.chainOf(e.args[len(e.args)-1]))
	})
}

// selectedExtreme recognises `a < b ? b : a` and its like, which is an extreme unless one of the two is NaN.
func selectedExtreme(e *Expr) (op term.Operation, ok bool) {
	if !e.is(term.Select) || !e.args[0].is(term.Less) && !e.args[0].is(term.AtMost) {
		return op, false
	}
	test := e.args[0]
	switch {
	case test.args[0] == e.args[1] && test.args[1] == e.args[2]:
		return term.Min.Of(test.op.From), true
	case test.args[0] == e.args[2] && test.args[1] == e.args[1]:
		return term.Max.Of(test.op.From), true
	}
	return op, false
}

// partsOf returns the values that e combines by op, which are not yet tidy.
func (b *Builder) partsOf(e *Expr, op term.Operation) []*Expr {
	if e.is(term.Mul) && op.Op == term.Add && op.Type.IsFloat() {
		return b.merged(e, op)
	} else if e.kind == over || e.isCurrent() || b.chainOf(e) != op {
		return []*Expr{e}
	}
	return memo.Get(b.parts, e, func() []*Expr {
		if parts := b.takeApart(e, op); len(parts) <= maxParts {
			return parts
		}
		return []*Expr{e}
	})
}

func (b *Builder) takeApart(e *Expr, op term.Operation) (parts []*Expr) {
	t, args := op.Type, e.args
	_, isExtreme := selectedExtreme(e)
	switch {
	case e.kind == carried:
		return b.partsOfRounds(e, op)
	case e.kind == dot:
		return b.products(t, args[0], args[1])
	case isExtreme:
		args = args[1:]
	case e.kind == choice || e.is(term.Select):
		return b.partsOfArms(e, op)
	case e.is(term.MulAdd):
		return append(slices.Clip(b.partsOf(args[2], op)), b.partsOf(b.Apply(term.Mul.Of(t), args[0], args[1]), op)...)
	case e.is(term.Sub):
		return append(slices.Clip(b.partsOf(args[0], op)), b.negate(t, args[1]))
	}
	for _, arg := range args {
		parts = append(parts, b.partsOf(arg, op)...)
	}
	return b.withoutRepeats(op, parts)
}

// partsOfArms takes out what both arms of a choice have, as when one adds to a sum and the other skips that.
func (b *Builder) partsOfArms(e *Expr, op term.Operation) (parts []*Expr) {
	arms := [2][]*Expr{b.partsOf(e.args[len(e.args)-2], op), b.partsOf(e.args[len(e.args)-1], op)}
	unmatched := map[*Expr]int{}
	for _, part := range arms[1] {
		unmatched[part]++
	}
	var own []*Expr
	for _, part := range arms[0] {
		if unmatched[part] > 0 {
			unmatched[part]--
			parts = append(parts, part)
		} else {
			own = append(own, b.onSide(e, 0, part, b.Nothing(op)))
		}
	}
	if parts == nil {
		return []*Expr{e}
	}
	for _, part := range arms[1] {
		if unmatched[part] > 0 {
			unmatched[part]--
			own = append(own, b.onSide(e, 1, part, b.Nothing(op)))
		}
	}
	return append(parts, own...)
}

// products returns the parts of a dot product. Rolling each row once spares most of the work of a tensor core.
func (b *Builder) products(t term.Type, x, y *Expr) (parts []*Expr) {
	count := b.Const(int64(len(x.args)))
	rank := memo.Get(b.ranks, len(x.args), func() *poly.Atom { return b.Index("rank", count) })
	rolled := func(r *Expr) *Expr {
		return memo.Get(b.rolledRows, r, func() *Expr { return b.rollInOrder(lists.Map(r.args, b.Tidy), rank) })
	}
	if p, q := rolled(x), rolled(y); p != nil && q != nil {
		return []*Expr{b.Over(term.Add.Of(t), rank, count, b.Apply(term.Mul.Of(t), p, q))}
	}
	for i := range x.args {
		parts = append(parts, b.Apply(term.Mul.Of(t), x.args[i], y.args[i]))
	}
	return parts
}
