package ir

import (
	"cmp"
	"math"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/term"
)

var _ = define(Elementary, map[string]func(*decoder){
	"sqrt":  arithmetic(nil, floatFunction(term.Sqrt)),
	"rsqrt": arithmetic(nil, floatFunction(term.Rsqrt)),
	"ex2":   arithmetic(nil, floatFunction(term.Exp2)),
	"lg2":   arithmetic(nil, floatFunction(term.Log2)),
	"sin":   arithmetic(nil, floatFunction(term.Sin)),
	"cos":   arithmetic(nil, floatFunction(term.Cos)),
	"tanh":  arithmetic(nil, floatFunction(term.Tanh)),
	"rcp": arithmetic(nil, floatwise(1, func(d *decoder, t term.Type, args []Value) Value {
		return d.op(term.Div, t, d.number(t, 1), args[0])
	})),
})

var _ = define(Plain, map[string]func(*decoder){
	"copysign": arithmetic(nil, floatwise(2, func(d *decoder, t term.Type, args []Value) Value {
		return d.copySign(t, args[1], args[0])
	})),
	"cvt": decodeCvt,
})

func (d *decoder) copySign(t term.Type, magnitude, sign Value) Value {
	positive := d.op(term.Abs, t, magnitude)
	return d.choose(t, d.compare(term.SignBit, t, sign, Zero), d.op(term.Neg, t, positive), positive)
}

// takeManner takes the modifiers that change the bits of a float, but not the real number.
func (d *decoder) takeManner() (manner term.Manner) {
	if d.has("ftz") {
		manner |= term.Flushes
	}
	switch how := d.take("approx", "full"); {
	case how == "approx" && d.in.Opcode == "div":
		manner |= term.Inexact | term.ByReciprocal
	case how != "":
		manner |= term.Inexact
	}
	return manner
}

// inManner returns what emit does, and gives its operations on floats a manner.
func (d *decoder) inManner(manner term.Manner, emit func() Value) Value {
	start := len(d.Code)
	result := emit()
	for i := start; i < len(d.Code); i++ {
		if in, ok := d.Code[i].Op.(*Compute); ok && in.From.IsFloat() {
			in.Manner |= manner
		}
	}
	return result
}

// floatwise returns the decoder of a float instruction, packed or not.
func floatwise(arity int, emit func(d *decoder, t term.Type, args []Value) Value) func(*decoder, ptxType) {
	return func(d *decoder, t ptxType) {
		d.ignore("rn")
		manner, limit, rounding := d.takeManner(), d.take("sat", "relu"), d.take("rz", "rm", "rp")
		switch s := d.statement; s.Class {
		case Elementary:
			s.Flops, s.Float = 1, t.Type
		case Arithmetic: // a multiply-add counts twice, and so does a packed operation
			s.Flops, s.Float = int64(arity-1)<<term.Truth(t.packed), t.Type
		}
		d.result(t, d.eachHalf(t, d.floatSources(arity, t), func(args []Value) Value {
			result := d.inManner(manner, func() Value { return emit(d, t.Type, args) })
			return d.clamp(limit, t.Type, d.rounded(result, rounding))
		}))
	}
}

// floatSources widens all but the last operand of an instruction of mixed precision, such as fma.rn.f32.bf16.
func (d *decoder) floatSources(arity int, t ptxType) []Value {
	if t != ptxTypes["f32"] || !slices.Contains([]string{"add", "sub", "fma"}, d.in.Opcode) {
		return d.sources(arity, t.whole())
	}
	narrow, operands := ptxTypes[cmp.Or(d.take("f16", "bf16"), "f32")], d.operands(arity+1)
	args := lists.Map(operands[1:arity], func(o ptx.Operand) Value { return d.convert(d.source(o, narrow.Type), narrow, t, "") })
	return append(args, d.source(operands[arity], t.Type))
}

// eachHalf applies emit to the arguments or, if t is packed, to each of their halves.
func (d *decoder) eachHalf(t ptxType, args []Value, emit func([]Value) Value) Value {
	if !t.packed {
		return emit(args)
	}
	return d.join(emit(d.halves(t, args, 0)), t.Bits(), emit(d.halves(t, args, 1)), t.whole())
}

func (d *decoder) halves(t ptxType, args []Value, which int) []Value {
	return lists.Map(args, func(a Value) Value { return d.slice(a, t.whole(), int(t.Width())*which, t.Bits()) })
}

// rounded gives a rounding to the operation that was just emitted, whose result is a.
func (d *decoder) rounded(a Value, rounding string) Value {
	if mode, ok := floatRoundings[rounding]; ok {
		in := d.last()
		in.Rounding = mode
		if in.From.IsFloat() {
			in.Manner |= term.Inexact
		} else {
			in.Aux = uint16(mode)
		}
	}
	return a
}

// clamp applies the modifier .sat, which turns NaN into 0, or .relu, which keeps it.
func (d *decoder) clamp(modifier string, t term.Type, a Value) Value {
	switch modifier {
	case "sat":
		return d.op(term.Min, t, d.op(term.Max, t, a, Zero), d.number(t, 1))
	case "relu":
		return d.choose(t, d.compare(term.IsNaN, t, a, Zero), d.constant(t.Mask()>>1), d.op(term.Max, t, a, Zero))
	}
	return a
}

// keepFinite replaces an infinity with the largest number of its sign.
func (d *decoder) keepFinite(t ptxType, a Value) Value {
	step := uint64(1)
	if t.tf32 {
		step <<= 13
	}
	for _, sign := range []int{1, -1} {
		infinity := t.FloatBits(math.Inf(sign))
		a = d.choose(t.Type, d.compare(term.Same, t.Type, a, d.constant(infinity)), d.constant(infinity-step), a)
	}
	return a
}

func floatOp(class Class, op term.Op) func(*decoder, ptxType) {
	decode := floatwise(op.Of(term.F32).Arity(), func(d *decoder, t term.Type, args []Value) Value { return d.op(op, t, args...) })
	return func(d *decoder, t ptxType) {
		d.statement.Class = class
		decode(d, t)
	}
}

func floatFunction(f term.Function) func(*decoder, ptxType) {
	return floatwise(1, func(d *decoder, t term.Type, args []Value) Value { return d.apply(f.Of(t), args...) })
}

func floatExtreme(op term.Op) func(*decoder, ptxType) {
	return func(d *decoder, t ptxType) {
		keepsNaN, multipliesSigns := d.has("NaN"), d.has("xorsign")
		if multipliesSigns {
			d.need("abs")
		}
		d.statement.Class = Arithmetic
		floatwise(2, func(d *decoder, t term.Type, args []Value) Value {
			var result Value
			if multipliesSigns {
				result = d.extremeMagnitude(op, t, args[0], args[1])
			} else {
				result = d.op(op, t, args...)
			}
			if keepsNaN {
				result = d.choose(t, d.eitherIsNaN(t, args[0], args[1]), d.constant(t.Mask()>>1), result)
			}
			return result
		})(d, t)
	}
}

// extremeMagnitude gives the lesser or greater magnitude the sign of a·b. Triton clamps with it.
func (d *decoder) extremeMagnitude(op term.Op, t term.Type, a, b Value) Value {
	size := d.op(op, t, d.op(term.Abs, t, a), d.op(term.Abs, t, b))
	isNegative := d.op(term.Xor, term.Pred, d.compare(term.SignBit, t, a, Zero), d.compare(term.SignBit, t, b, Zero))
	return d.choose(t, isNegative, d.op(term.Neg, t, size), size)
}

var (
	floatRoundings   = map[string]term.Rounding{"rz": term.TowardZero, "rm": term.Down, "rp": term.Up}
	integerRoundings = map[string]term.Function{"rni": term.Rint, "rzi": term.Trunc, "rmi": term.Floor, "rpi": term.Ceil}
)

func decodeCvt(d *decoder) {
	if d.has("pack") {
		decodeCvtPack(d)
		return
	}
	if decodeNarrowCvt(d) {
		return
	}
	to, from := d.takeType(), d.takeType()
	manner := d.takeManner()
	finite := to.IsFloat() && d.has("satfinite")
	limit, rounding := d.take("sat", "relu"), d.take("rn", "rna", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi")
	if from.packed {
		d.refuse("from a packed type")
	}
	toFloat := func(a Value) Value {
		converted := d.inManner(manner, func() Value { return d.convert(a, from, to, rounding) })
		a = d.clamp(limit, to.Type, converted)
		if finite {
			return d.keepFinite(to, a)
		}
		return a
	}
	if to.packed {
		args := d.sources(2, from.Type)
		d.result(to, d.join(toFloat(args[1]), term.B16, toFloat(args[0]), term.B32))
		return
	}
	a := d.sources(1, from.Type)[0]
	switch {
	case to.IsFloat():
		d.result(to, toFloat(a))
	case from.IsFloat():
		f, ok := integerRoundings[rounding]
		if !ok {
			d.refuse("without an integer rounding")
		}
		if f != term.Trunc {
			a = d.inManner(manner, func() Value { return d.apply(f.Of(from.Type), a) })
		}
		result := d.apply(to.pick(term.ToInt, term.ToUint).Between(from.Type, to.Type), a)
		if from.Type == term.F64 || to.Type == term.B64 { // then NaN gives the top bit, not 0
			result = d.choose(to.Type, d.compare(term.IsNaN, from.Type, a, Zero), d.constant(to.Mask()>>1+1), result)
		}
		d.result(to, result)
	default:
		if limit != "" {
			a = d.saturate(a, from, to)
		}
		d.result(to, d.resize(a, from.Type, to.Type, from.signed))
	}
}

// convert emits a conversion to a float.
func (d *decoder) convert(a Value, from, to ptxType, rounding string) Value {
	if !from.IsFloat() {
		return d.rounded(d.apply(from.pick(term.FromInt, term.FromUint).Between(from.Type, to.Type), a), rounding)
	}
	if f, ok := integerRoundings[rounding]; ok {
		a = d.apply(f.Of(from.Type), a)
	}
	o := term.Convert.Between(from.Type, to.Type)
	o.Aux = uint16(floatRoundings[rounding])
	narrows := NarrowingTo(to.Type)
	switch {
	case to.tf32 && rounding != "" && rounding != "rna":
		d.refuse("with .%s", rounding)
	case to.tf32:
		o.Aux, narrows = uint16(term.ToTF32), ToTF32
	case from.Type == to.Type:
		return a
	case from.Precision() < to.Precision():
		narrows = 0
	}
	a = d.apply(o, a)
	d.last().Narrows = narrows
	return a
}
