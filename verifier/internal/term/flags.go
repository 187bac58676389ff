package term

import "math"

// Flags say what the form of a term shows about it.
type Flags uint16

// These hold of a term if they hold of any part of it.
const (
	Variable        Flags = 1 << iota // it is not known without the inputs
	Anchored                          // it has an element of a tensor, and so an offset
	Poisoned                          // some of it may be unwritten
	Partial                           // it may divide by zero or leave a function's domain
	Infinite                          // it has a constant that is infinite or NaN
	Indexed                           // it reads a tensor at an index that depends on data
	ReadsZeroSign                     // it can tell -0 from 0
	NarrowsConstant                   // it has a constant that the hardware rounds to a narrower format
	Huge                              // it has a finite constant that is large enough to be a mask
	Drawn                             // it has a Symbol for a ticket or for what a lock protects, which must not outlast its launch
	Observed                          // it has one for what a thread read from a signal

	// These are about the value of a float, and not its parts.
	MayBeNegative // or -0
	MayBeZero     // of either sign
	MayBeMinusZero
	MayBeNaN
	MayBeFraction // it is not made only of integers and roundings to them, by sums, products and choices

	anyValue = MayBeNegative | MayBeZero | MayBeMinusZero | MayBeNaN | MayBeFraction
	special  = Partial | Infinite
)

// Irregular has the flags of a value that may be infinite or NaN.
const Irregular = special | MayBeNaN

// Wild returns the flags of a value of which nothing is known, so that no rule takes anything for granted.
func Wild(t Type) Flags { return special | anyValue.when(t.IsFloat()) }

// LeastMask is the least magnitude of a constant that is Huge.
const LeastMask = 1e4

func (f Flags) has(any Flags) bool { return f&any != 0 }

func (f Flags) when(holds bool) Flags {
	if holds {
		return f
	}
	return 0
}

// FlagsAs returns the flags of x when it is read as the type t. Only then does a constant have any.
func (a *Arena) FlagsAs(x Term, t Type) Flags {
	switch n := a.at(x); {
	case n.op != Const && t.IsFloat():
		return n.flags
	case n.op != Const:
		return n.flags&^anyValue | ReadsZeroSign.when(n.flags.has(MayBeMinusZero))
	case t.IsFloat():
		bits, _ := a.Constant(x)
		return flagsOfNumber(t.Float(bits))
	}
	return 0
}

// floatFlags is FlagsAs for the rules of a builder, which in the Finite mode have less to fear.
func (b *Builder) floatFlags(t Type, x Term) Flags {
	return b.FlagsAs(x, t) &^ (special | MayBeMinusZero | MayBeNaN).when(b.Mode == Finite)
}

func flagsOfNumber(x float64) Flags {
	switch negative := MayBeNegative.when(math.Signbit(x)); {
	case x != x:
		return Partial | Infinite | MayBeNaN
	case x == 0:
		return negative | MayBeZero | MayBeMinusZero.when(negative != 0)
	case math.IsInf(x, 0):
		return negative | Infinite
	default:
		return negative | Huge.when(math.Abs(x) >= LeastMask) | MayBeFraction.when(x != math.Trunc(x) || math.Abs(x) > 1<<24)
	}
}

func (s *Source) flags() Flags {
	if s.IsWild {
		return Wild(s.Type)
	}
	return (MayBeFraction | MayBeNegative.when(s.Low < 0) | MayBeZero.when(s.Low <= 0 && s.High >= 0)).when(s.Type.IsFloat())
}

// valueFlags returns what a float node may be, and whether it is Partial itself, from the flags
// of its arguments.
func (b *Builder) valueFlags(n *node, x, y, z Flags) Flags {
	fraction := (x | y | z) & MayBeFraction
	if n.op == Div || n.op == Call {
		fraction = MayBeFraction.when(n.op == Div || !Function(n.aux).IsRounding())
	}
	return b.classFlags(n, x, y, z)&^MayBeFraction.when(n.op == Call) | fraction
}

func (b *Builder) classFlags(n *node, x, y, z Flags) Flags {
	switch n.op {
	case Load:
		return b.inputs[n.aux].flags()
	case Add:
		return flagsOfSum(x, y)
	case Sub:
		return flagsOfSum(x, flagsOfNegation(y))
	case Neg:
		return flagsOfNegation(x)
	case Mul:
		return flagsOfProduct(x, y, n.isSquare())
	case MulAdd, Run:
		product := flagsOfProduct(x, y, n.isSquare()) | (x|y)&special
		return flagsOfSum(product, z) | MayBeNaN.when(n.op == Run && product.has(special))
	case Div:
		return flagsOfProduct(x, flagsOfReciprocal(y), false) | Partial.when(y.has(MayBeZero))
	case Abs:
		return x & (MayBeZero | MayBeNaN)
	case Select:
		return (y | z) & anyValue
	case Min:
		return (x|y)&anyValue&^MayBeNaN | x&y&MayBeNaN
	case Max:
		return flagsOfMaximum(x, y, n.manner())
	case Call:
		return flagsOfCall(Function(n.aux), x, y)
	case Convert:
		return x&anyValue | MayBeNaN.when(n.typ.Format().NoInfinity && x.has(special))
	case FromWhole:
		return x&anyValue | Partial.when(n.typ.Format().HasNarrowRange()) | MayBeNaN.when(n.typ.Format().NoInfinity)
	case FromInt, FromUint:
		span := b.integerSpan(n.op, n.from, n.args[0])
		return MayBeZero | MayBeNegative.when(n.op == FromInt && span.Low < 0) | Partial.when(float64(span.magnitude()) > n.typ.Largest())
	}
	return anyValue | Partial
}

func (n *node) isSquare() bool {
	return n.args[0] == n.args[1] && uint32(n.extra) == uint32(n.extra>>32)
}

func flagsOfNegation(x Flags) Flags {
	return x&(MayBeZero|MayBeNaN|special) | MayBeNegative | MayBeMinusZero.when(x.has(MayBeZero))
}

func flagsOfSum(x, y Flags) Flags {
	either, both := x|y, x&y
	return either&(MayBeNegative|MayBeNaN) | both&(MayBeZero|MayBeMinusZero) |
		MayBeZero.when(either.has(MayBeNegative)) | MayBeNaN.when(x.has(special) && y.has(special))
}

func flagsOfProduct(x, y Flags, isSquare bool) Flags {
	if isSquare {
		return x & (MayBeZero | MayBeNaN)
	}
	meet := func(f, g Flags) bool { return x.has(f) && y.has(g) || x.has(g) && y.has(f) }
	return (x|y)&anyValue | MayBeMinusZero.when(meet(MayBeZero, MayBeNegative)) | MayBeNaN.when(meet(MayBeZero, special))
}

func flagsOfReciprocal(x Flags) Flags {
	return x&(MayBeNegative|MayBeNaN) | Partial.when(x.has(MayBeZero)) |
		(MayBeZero | MayBeMinusZero.when(x.has(MayBeNegative))).when(x.has(special))
}

func flagsOfMaximum(x, y Flags, manner Manner) Flags {
	const loses = MayBeNegative | MayBeNaN
	if !x.has(loses|MayBeZero) || !y.has(loses|MayBeZero) {
		return 0
	}
	flags := (x|y)&MayBeZero | x&y&MayBeNaN
	if x.has(loses) && y.has(loses) || manner != 0 {
		flags |= (x | y) & (MayBeNegative | MayBeMinusZero)
	}
	return flags
}

func flagsOfCall(f Function, x, y Flags) Flags {
	undefined := f.IsPartial()
	var flags Flags
	switch {
	case f <= Exp10 || f == Cosh:
		return x&MayBeNaN | MayBeZero.when(x.has(special))
	case f == Sqrt:
		flags, undefined = x&(MayBeZero|MayBeMinusZero)|MayBeNegative.when(x.has(MayBeMinusZero)), x.has(MayBeNegative)
	case f == Rsqrt:
		flags, undefined = MayBeZero.when(x.has(special))|MayBeNegative.when(x.has(MayBeMinusZero)), x.has(MayBeNegative|MayBeZero)
	case f == Log || f == Log2 || f == Log10:
		flags, undefined = MayBeNegative|MayBeZero, x.has(MayBeNegative|MayBeZero)
	case f == Pow && !x.has(MayBeNegative|MayBeZero):
		flags, undefined = MayBeZero.when((x | y).has(special)), false
	case f == Hypot:
		flags = x & y & MayBeZero
	case f.keepsSign():
		flags, undefined = x&anyValue, undefined && (f != Log1p || x.has(MayBeNegative))
	case f.IsRounding():
		flags = x&(MayBeNegative|MayBeMinusZero) | MayBeZero | MayBeMinusZero.when(f != Floor && x.has(MayBeNegative))
	case f == Sin || f == Tan:
		flags = MayBeNegative | MayBeZero | x&MayBeMinusZero
	default:
		flags = MayBeNegative | MayBeZero | MayBeMinusZero.when(x.has(MayBeNegative) && (f.Arity() == 2 || f == SinPi || f == Rcbrt))
	}
	return flags | Partial.when(undefined) | MayBeNaN.when(undefined || (x|y).has(special)) |
		ReadsZeroSign.when(f == Atan2 && (x|y).has(MayBeMinusZero))
}
