package term

import "math/bits"

// integer simplifies an operation whose arguments are bits.
func (b *Builder) integer(o Operation, x, y, z Term) Term {
	if p, q, r, ok := b.constants(x, y, z); ok {
		if bits, ok := Fold(o, p, q, r); ok {
			return b.Bits(bits)
		}
		return Arbitrary(0)
	}
	if o.Op != Concat && (x.IsUntracked() || y.IsUntracked() || z.IsUntracked()) {
		if o.Type == Pred && (o.Op == And && (x == False || y == False) || o.Op == Or && (x == True || y == True)) {
			return Term(Truth(o.Op == Or))
		}
		result, _ := b.absorb(x, y, z)
		return result
	}
	if result, ok := b.rearrange(o, x, y); ok {
		return result
	}
	if result, ok := b.absorb(x, y, z); ok {
		return result
	}
	t := o.From
	switch o.Op {
	case Add, Mul, And, Or, Xor, Equal, MinS, MinU, MaxS, MaxU:
		if b.Op(x) == Const {
			x, y = y, x
		}
	case MulAdd:
		return b.Binary(Add, t, z, b.Binary(Mul, t, x, y))
	case PopCount:
		if count, _, ok := b.countFlags(t, x, t.Mask(), 0); ok {
			return count
		}
	case FromBits:
		return b.AsFloat(o.Type, x)
	case FromInt, FromUint:
		if b.Mode == Blind {
			return b.untracked(Opaque, x, 0, 0)
		}
	}
	if result, ok := b.trivialInteger(o, x, y); ok {
		return result
	}
	if result, ok := b.intoConstantArms(o, x, y); ok {
		return result
	}
	if result, ok := b.bySign(o, x, y); ok {
		return result
	}
	if result, ok := b.signedExtreme(o, x, y); ok {
		return result
	}
	if result, ok := b.masked(o, x, y); ok {
		return result
	}
	if result, ok := b.copiedSign(o, x, y); ok {
		return result
	}
	if o.Op == Add {
		if v := b.View(x); v.Op == Add && v.Type == t && b.Op(y) == Const && b.Op(v.Args[1]) == Const {
			return b.Binary(Add, t, v.Args[0], b.Binary(Add, t, v.Args[1], y))
		}
		return b.add(t, x, y)
	}
	return b.make(o, x, y, 0)
}

// trivialInteger applies the identities of a repeated argument, or of a constant second one.
func (b *Builder) trivialInteger(o Operation, x, y Term) (Term, bool) {
	if o.Arity() != 2 {
		return 0, false
	}
	droppable := b.Flags(x)&(Poisoned|Partial) == 0
	if x == y {
		switch o.Op {
		case And, Or, MinS, MinU, MaxS, MaxU:
			return x, true
		case Sub, Xor, LessS, LessU:
			return 0, droppable
		case Equal:
			return True, droppable
		}
	}
	q, ok := b.Constant(y)
	if !ok {
		if o.Type == Pred && (o.Op == And || o.Op == Or) && (b.isNot(x, y) || b.isNot(y, x)) {
			return Term(Truth(o.Op == Or)), b.Flags(x)&Poisoned == 0
		}
		return 0, false
	}
	ones := q == o.From.Mask()
	switch o.Op {
	case Add, Sub, Shl, ShrS, ShrU, MaxU:
		return x, q == 0
	case MaxS:
		return x, q == o.From.Mask()>>1+1
	case MinS:
		return x, q == o.From.Mask()>>1
	case MinU:
		return x, ones
	case DivS, DivU:
		return x, q == 1
	case Mul:
		if q == 0 {
			return 0, droppable
		}
		return x, q == 1
	case And:
		if q == 0 {
			return 0, droppable || o.Type == Pred
		}
		return x, ones
	case Or:
		if ones {
			return y, droppable || o.Type == Pred
		}
		return x, q == 0
	case Xor:
		if v := b.View(x); v.Op == Xor && v.Args[1] == y {
			return v.Args[0], true
		}
		return x, q == 0
	}
	return 0, false
}

// intoConstantArms applies an operation to both arms of c ? k1 : k2. It undoes the
// detour through an integer that the unoptimised build takes with every bool.
func (b *Builder) intoConstantArms(o Operation, x, y Term) (Term, bool) {
	if b.Op(x) != Select || b.Op(y) != Const {
		return 0, false
	}
	v := b.View(x)
	if b.Op(v.Args[1]) != Const || b.Op(v.Args[2]) != Const {
		return 0, false
	}
	ifTrue, ifFalse := b.Apply(o, v.Args[1], y, 0), b.Apply(o, v.Args[2], y, 0)
	// An argmax orders indices that are such selections, and must still be seen to.
	if orders := o.Op == LessS || o.Op == LessU || MinS <= o.Op && o.Op <= MaxU; orders && ifTrue != ifFalse {
		return 0, false
	}
	return b.Select(o.Type, v.Args[0], ifTrue, ifFalse), true
}

// countFlags returns the number of ones in x & mask as a sum, if x is a ballot: a union of
// constants that conditions select, no two with a bit in common. It also returns their bits.
func (b *Builder) countFlags(t Type, x Term, mask uint64, depth int) (count Term, possible uint64, ok bool) {
	if constant, ok := b.Constant(x); ok {
		return Term(bits.OnesCount64(constant & mask)), constant & mask, true
	}
	v := b.View(x)
	if constant, ok := b.Constant(v.Args[1]); ok && v.Op == And {
		return b.countFlags(t, v.Args[0], mask&constant, depth+1)
	}
	first := 0
	if v.Op == Select {
		first = 1
	}
	if depth > 64 || v.Op != Or && (v.Op != Select || b.Op(v.Args[1]) != Const || b.Op(v.Args[2]) != Const) {
		return 0, 0, false
	}
	p, inP, ok := b.countFlags(t, v.Args[first], mask, depth+1)
	if !ok {
		return 0, 0, false
	}
	q, inQ, ok := b.countFlags(t, v.Args[first+1], mask, depth+1)
	if v.Op == Select {
		return b.Select(t, v.Args[0], p, q), inP | inQ, ok
	}
	return b.Binary(Add, t, p, q), inP | inQ, ok && inP&inQ == 0
}

func (b *Builder) Not(p Term) Term { return b.integer(Xor.Of(Pred), p, True, 0) }

func (b *Builder) And(p, q Term) Term {
	if p == True {
		return q
	}
	return b.integer(And.Of(Pred), p, q, 0)
}

func (b *Builder) Or(p, q Term) Term { return b.integer(Or.Of(Pred), p, q, 0) }

// Negated returns p if t is the negation of the predicate p.
func (a *Arena) Negated(t Term) (Term, bool) {
	if n := a.at(t); n.op != Xor || n.typ != Pred || n.args[1] != True {
		return 0, false
	}
	return a.View(t).Args[0], true
}

func (a *Arena) isNot(t, p Term) bool {
	q, ok := a.Negated(t)
	return ok && q == p
}
