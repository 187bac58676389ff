package term

import "math/bits"

// Rules for integer operations on the bits of a float.

// bySign rewrites the integer operations that only look at the sign of a float.
func (b *Builder) bySign(o Operation, x, y Term) (Term, bool) {
	if p, ok := b.Constant(x); ok && o.Op == LessS && p == o.From.Mask() {
		isNegative, ok := b.bySign(o, y, 0)
		return b.Not(isNegative), ok
	}
	t := b.TypeOf(x)
	q, ok := b.Constant(y)
	if !t.IsFloat() || !ok || t.Width() != o.From.Width() || b.Flags(x)&(MayBeNaN|Variable) != Variable {
		return 0, false
	}
	switch {
	case o.Op == LessS && q == 0 && !b.Flags(x).has(MayBeNegative|Poisoned|Partial):
		return False, true
	case o.Op == LessS && q == 0:
		return b.Compare(SignBit, t, x, 0), true
	case o.Op == MaxS && q == 0:
		return b.Binary(Max, t, x, 0), true
	case o.Op == ShrS && q >= uint64(t.Width()-1):
		return b.Select(o.Type, b.Compare(SignBit, t, x, 0), b.Bits(o.Type.Mask()), 0), true
	}
	return 0, false
}

// numbersOf returns the format of two floats, if they have one and neither may be NaN.
func (b *Builder) numbersOf(x, y Term) (Type, bool) {
	t := b.TypeOf(y)
	return t, t.IsFloat() && b.TypeOf(x) == t && !(b.Flags(x) | b.Flags(y)).has(MayBeNaN|Poisoned)
}

// signedExtreme recognises an extreme of floats in one of their bits, where the second is not negative.
func (b *Builder) signedExtreme(o Operation, x, y Term) (Term, bool) {
	if o.Op != MaxS && o.Op != MinS {
		return 0, false
	} else if t, ok := b.numbersOf(x, y); !ok || b.Flags(y).has(MayBeNegative) {
		return 0, false
	} else if o.Op == MaxS {
		return b.Binary(Max, t, x, y), true
	}
	return b.Binary(Min, b.TypeOf(y), x, y), true
}

// extremeBySign recognises the same for either sign: negative floats are ordered in reverse, as unsigned integers.
func (b *Builder) extremeBySign(cond, ifNegative, otherwise Term) (Term, bool) {
	op := Max
	if reversed, signed := b.Op(ifNegative), b.Op(otherwise); reversed == MaxU && signed == MinS {
		op = Min
	} else if reversed != MinU || signed != MaxS {
		return 0, false
	}
	args := b.View(otherwise).Args
	t, ok := b.numbersOf(args[0], args[1])
	if !ok || b.View(ifNegative).Args != args || cond != b.Compare(LessS, t.Bits(), args[1], 0) {
		return 0, false
	}
	return b.Binary(op, t, args[0], args[1]), true
}

// copiedSign recognises the sign bit of a float, put on a magnitude.
func (b *Builder) copiedSign(o Operation, magnitude, sign Term) (Term, bool) {
	if b.Op(sign) == Abs {
		magnitude, sign = sign, magnitude
	}
	if o.Op != Or || b.Op(magnitude) != Abs {
		return 0, false
	}
	t, parts := b.TypeOf(magnitude), b.parts(nil, sign, 0, o.Type.Width())
	top := t.Width() - 1
	if len(parts) != 2 || parts[0] != (part{0, 0, top}) || parts[1].low != top ||
		b.Flags(parts[1].of).has(MayBeNaN) || b.TypeOf(parts[1].of) != t {
		return 0, false
	}
	return b.Select(t, b.Compare(SignBit, t, parts[1].of, 0), b.Apply(Neg.Of(t), magnitude, 0, 0), magnitude), true
}

// masked recognises x & (c ? ~0 : 0), of a whole word or of each half, as a selection.
func (b *Builder) masked(o Operation, x, y Term) (Term, bool) {
	if o.Op != And || o.Type == Pred || (b.Flags(x)|b.Flags(y))&(Poisoned|Partial) != 0 {
		return 0, false
	}
	for range 2 {
		v := b.View(y)
		if b.isMask(y, o.Type) {
			return b.Select(o.Type, v.Args[0], b.Binary(And, o.Type, x, v.Args[1]), b.Binary(And, o.Type, x, v.Args[2])), true
		}
		if o.Type == B32 && v.Op == Concat && v.From == B16 && b.isMask(v.Args[0], B16) && b.isMask(v.Args[1], B16) {
			half := func(i uint) Term { return b.Binary(And, B16, b.Slice(x, 32, 16*i, 16), v.Args[i]) }
			return b.Join(half(0), 16, half(1), 16), true
		}
		x, y = y, x
	}
	return 0, false
}

func (b *Builder) isMask(x Term, t Type) bool {
	v := b.View(x)
	p, isP := b.Constant(v.Args[1])
	q, isQ := b.Constant(v.Args[2])
	return v.Op == Select && isP && isQ && min(p, q) == 0 && max(p, q) == t.Mask()
}

// underExponent reads a float whose sign and exponent are constant as a linear function of the
// rest. Dequantization converts this way: 0x6400 | n is the half 1024 + n.
func (b *Builder) underExponent(t Type, x Term) (Term, bool) {
	v := b.View(x)
	fraction := uint64(1)<<(t.Precision()-1) - 1
	set, unset := b.knownBits(x, t.Width(), 4)
	base, step := t.Float(set&^fraction), t.Float(set&^fraction|1)-t.Float(set&^fraction)
	if v.Type.IsFloat() || (set|unset|fraction) != t.Mask() || !isFinite(base) || !isFinite(t.Float(set|fraction)) {
		return 0, false
	}
	width := uint(bits.Len64(fraction &^ (set | unset)))
	if width == 0 {
		return 0, false
	}
	n := b.Apply(FromUint.Between(B64, t), b.Join(b.Slice(x, t.Width(), 0, width), width, 0, 64-width), 0, 0)
	return b.MulAdd(t, n, b.Number(t, step), b.Bits(set>>width<<width)), true
}

// knownBits returns the bits of x that its form shows to be ones, and to be zeros.
func (b *Builder) knownBits(x Term, width uint, depth int) (set, unset uint64) {
	if bits, ok := b.Constant(x); ok {
		return bits, ^bits & Type(width).Mask()
	}
	v := b.View(x)
	if depth == 0 || v.Op != And && v.Op != Or && v.Op != Concat && v.Op != Extract {
		return 0, 0
	}
	set, unset = b.knownBits(v.Args[0], v.From.Width(), depth-1)
	if v.Op == Extract {
		return set >> v.Aux & v.Type.Mask(), unset >> v.Aux & v.Type.Mask()
	}
	ones, zeros := b.knownBits(v.Args[1], v.ArgType(1).Width(), depth-1)
	switch v.Op {
	case And:
		return set & ones, unset | zeros
	case Or:
		return set | ones, unset & zeros
	}
	return set | ones<<v.From, unset | zeros<<v.From
}
