package protocol

import (
	"math"
	"math/big"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

// compute keeps an integer exact if it can, and else only that equal operands give equal results.
func (o operation) compute(op *ir.Compute) {
	var args []*poly.Int
	for i := range op.Arity() {
		args = append(args, o.value(op.Args[i], int(op.ArgType(i).Width())))
	}
	var x *poly.Int
	bits, isInteger := int(op.Type.Width()), !op.Type.IsFloat() && !op.From.IsFloat()
	switch {
	case op.Op == term.Select:
		x = o.innermost.simplify(o.test(op.Args[0]).Pick(args[1], args[2]))
	case op.Op == term.Convert && op.From == term.F32 && op.Type == term.F64:
		x = o.widenConstant(args[0])
	case op.From == term.Pred && op.Type == term.Pred && connectives[op.Op] != nil:
		x = connectives[op.Op](o.test(op.Args[0]), o.test(op.Args[1])).Indicator()
	case op.Op == term.LessS && o.comparesSigns(args, int(op.From)) != nil:
		x = o.comparesSigns(args, int(op.From)).Indicator()
	case o.keepsValues() && slices.ContainsFunc(args, isData): // a polynomial would not show how data are packed
	case o.keepsValues() && (op.Op == term.FromInt || op.Op == term.FromUint):
		args[0] = o.fit(o.state, args[0], number{int(op.From), op.Op == term.FromInt})
	case isInteger:
		x = o.tabulate(op, args)
		if x == nil {
			x = o.integer(op, args)
		}
	}
	if x == nil {
		o.isLossy = o.isLossy || isInteger && !slices.ContainsFunc(args, isData)
		x = o.apply(op.Operation, op.Rounding, args...)
	}
	o.assign(op.To, bits, x)
}

var connectives = map[term.Op]func(a, b *poly.Cond) *poly.Cond{
	term.And: (*poly.Cond).And, term.Or: (*poly.Cond).Or, term.Xor: (*poly.Cond).Xor,
}

// comparesSigns returns x < 0 or -1 < x, where a compiler has merged several such tests with an or or an and. It is nil for any other.
func (o operation) comparesSigns(args []*poly.Int, bits int) *poly.Cond {
	var isNegative func(x *poly.Int) *poly.Cond
	isNegative = func(x *poly.Int) *poly.Cond {
		if !isData(x) {
			return o.wrap(x, signed(bits)).LT(o.Zero)
		} else if x.Atom() == nil {
			return nil
		}
		a := x.Atom()
		if op, _ := o.sources[a.Name].(term.Operation); connectives[op.Op] != nil && int(op.From) == bits {
			if p, q := isNegative(a.Args[0]), isNegative(a.Args[1]); p != nil && q != nil {
				return connectives[op.Op](p, q)
			}
		}
		return nil
	}
	if isData(args[0]) && args[1] == o.Zero {
		return isNegative(args[0])
	} else if isData(args[1]) && args[0] == o.Const(-1) && isNegative(args[1]) != nil {
		return isNegative(args[1]).Not()
	}
	return nil
}

// widenConstant keeps a float known as it becomes a double, as PyTorch's scalars do.
func (o operation) widenConstant(x *poly.Int) *poly.Int {
	bits, isConstant := o.wrap(x, unsigned(32)).Int64()
	if value := term.F32.Float(uint64(bits)); isConstant && !math.IsNaN(value) {
		return o.Const(int64(math.Float64bits(value)))
	}
	return nil
}

var signedOps = []term.Op{term.MulHiS, term.DivS, term.RemS, term.MinS, term.MaxS, term.ShrS, term.LessS, term.SignExtend}

// integer returns the result of an operation, or nil.
func (o operation) integer(op *ir.Compute, args []*poly.Int) *poly.Int {
	x, y, t := args[0], args[min(1, len(args)-1)], number{int(op.From), slices.Contains(signedOps, op.Op)}
	exact := func(x *poly.Int) *poly.Int { return o.fit(o.state, x, t) }
	switch op.Op {
	case term.Add:
		return o.withRemainders(x.Add(y))
	case term.Sub:
		return o.withRemainders(x.Sub(y))
	case term.Mul:
		return o.product(x, y, t.bits)
	case term.MulAdd:
		return o.withRemainders(o.product(x, y, t.bits).Add(args[2]))
	case term.MulHiS, term.MulHiU:
		return o.product(exact(x), exact(y), 2*t.bits).Div(o.Power(t.bits))
	case term.DivS, term.DivU, term.RemS, term.RemU:
		return o.divide(exact(x), exact(y), t, op.Op >= term.RemS)
	case term.MinS, term.MinU:
		return exact(x).Min(exact(y))
	case term.MaxS, term.MaxU:
		return exact(x).Max(exact(y))
	case term.And, term.Or, term.Xor:
		return o.bitwise(op.Op, o.reduce(x, t.bits), o.reduce(y, t.bits))
	case term.Shl:
		return o.product(x, o.scale(y, t), t.bits)
	case term.ShrS, term.ShrU:
		return o.shiftRight(exact(x), o.scale(y, t), t)
	case term.Equal:
		return o.equal(x, y, t.bits).Indicator()
	case term.LessS, term.LessU:
		return exact(x).LT(exact(y)).Indicator()
	case term.SignExtend:
		return exact(x)
	case term.Extract:
		return x.Div(o.Power(int(op.Aux)))
	case term.Concat:
		if op.Args[1] == ir.Zero {
			return exact(x)
		}
		return o.concatenate(args, t.bits)
	}
	return nil
}

// withRemainders undoes a compiler's x - x / d * d, since a remainder has an interval and no product.
func (o operation) withRemainders(sum *poly.Int) *poly.Int {
	for _, t := range sum.Terms {
		for _, a := range t.Factors {
			if a.Kind != poly.Quotient || a.Has(poly.Opaque) || a.Args[1].IsConst() && t.Coefficient.CmpAbs(a.Args[1].Low) < 0 {
				continue
			}
			x, d := a.Args[0], a.Args[1]
			multiple, _ := sum.Split(a)
			times, isWhole := new(big.Int).QuoRem(t.Coefficient, d.Terms[0].Coefficient, new(big.Int))
			if scale := o.Big(times); isWhole.Sign() == 0 && multiple == d.Mul(scale) {
				shorter := sum.Add(x.Sub(a.Value.Mul(d)).Sub(x.Mod(d)).Mul(scale))
				if len(shorter.Terms) < len(sum.Terms) && o.assume(o.state, d.GE(o.One), d) {
					return o.withRemainders(shorter)
				}
			}
		}
	}
	return sum
}

// product does not multiply out data, which would only burden the solver.
func (o operation) product(x, y *poly.Int, bits int) *poly.Int {
	if x.Has(poly.Opaque) && y.Has(poly.Opaque) || len(x.Terms)*len(y.Terms) > maxComplexity {
		return o.function("product", bits, x, y, o.Const(int64(bits)))
	}
	return x.Mul(y)
}

func (o operation) divide(x, y *poly.Int, t number, wantsRemainder bool) *poly.Int {
	if o.launch == nil {
		o.require(o.state, y.EQ(o.Zero).Not(), finding.Assert, "host code may divide by zero")
		overflows := x.EQ(o.Power(t.bits - 1).Times(-1)).And(y.EQ(o.Const(-1)))
		o.require(o.state, overflows.Not(), finding.Assert, "host code may divide the least integer by -1")
	}
	q, r := x.DivMod(y)
	if !o.assume(o.state, x.GE(o.Zero).And(y.GE(o.One)), x.Add(y)) {
		q = x.Quo(y)
		undefined := o.function(o.in.Name(), t.bits, x)
		q, r = y.EQ(o.Zero).Pick(undefined, q), y.EQ(o.Zero).Pick(undefined, x.Sub(q.Mul(y)))
	}
	if wantsRemainder {
		return r
	}
	return q
}

// scale returns 2 to the amount of a shift, which PTX clamps to the width.
func (o operation) scale(amount *poly.Int, t number) *poly.Int {
	n := o.fit(o.state, amount, unsigned(32))
	o.isLossy = o.isLossy || !n.IsConst() && !n.Has(poly.Opaque)
	power := n.GE(o.Const(int64(t.bits))).Indicator().Mul(o.Power(t.bits))
	for i := range t.bits {
		power = power.Add(n.EQ(o.Const(int64(i))).Indicator().Mul(o.Power(i)))
	}
	if power.IsConst() {
		return power
	}
	return power.Max(o.One) // one atom, however many amounts there are
}

func (o operation) shiftRight(x, scale *poly.Int, t number) *poly.Int {
	// Compilers take the sign like this to divide by a power of two.
	if scale == o.Power(t.bits-1) && x.High.Cmp(scale.Low) < 0 && o.assume(o.state, x.GE(o.Zero), x) {
		return o.Zero
	}
	return x.Div(scale)
}

func (o operation) bitwise(op term.Op, x, y *poly.Int) *poly.Int {
	if x.IsConst() || !y.IsConst() && x.Low.Sign() >= 0 && (y.Low.Sign() < 0 || x.High.Cmp(y.High) < 0) {
		x, y = y, x
	}
	both := o.common(x, y)
	switch {
	case both == nil || op == term.And:
		return both
	case op == term.Or:
		return x.Add(y).Sub(both)
	}
	return x.Add(y).Sub(both.Times(2))
}

const maxExpandedBits = 10

// common returns x & y, in two's complement of any width, if y is constant or small.
func (o operation) common(x, y *poly.Int) *poly.Int {
	below := func(x *poly.Int, bit int) *poly.Int { return x.Mod(o.Power(bit)) }
	sum, width := o.Zero, y.High.BitLen()
	switch {
	case y.IsConst() && y.Low.Sign() < 0:
		return x.Sub(o.common(x, o.Big(new(big.Int).Not(y.Low))))
	case y.IsConst():
		for start := 0; start < width; start++ {
			end := start
			for y.Low.Bit(end) == 1 {
				end++
			}
			sum, start = sum.Add(below(x.Div(o.Power(start)), end-start).Mul(o.Power(start))), end
		}
		return sum
	case y.Low.Sign() < 0:
		return nil
	case below(x, width) == o.Zero:
		return o.Zero
	case o.threads().Int(y) != nil && o.threads().Int(below(x, width)) != nil:
		both, _ := o.fold(term.And.Of(term.B64), below(x, width), y)
		return both
	case width > maxExpandedBits:
		return nil
	}
	o.isLossy = o.isLossy || !x.Has(poly.Opaque) && width > 1
	for bit := range width {
		isSet := func(x *poly.Int) *poly.Cond { return below(x.Div(o.Power(bit)), 1).GE(o.One) }
		sum = sum.Add(isSet(x).And(isSet(y)).Indicator().Mul(o.Power(bit)))
	}
	return sum
}

func (o operation) equal(x, y *poly.Int, bits int) *poly.Cond {
	gap := o.reduce(x.Sub(y), bits)
	if gap.Low.BitLen() > bits || gap.High.BitLen() > bits {
		gap = o.fit(o.state, gap, signed(bits))
	}
	return gap.EQ(o.Zero)
}
