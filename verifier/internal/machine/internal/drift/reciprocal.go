package drift

import (
	"math"
	"math/big"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/term"
)

// A compiler divides by a constant by multiplying with its reciprocal and dropping low bits (Granlund and Montgomery,
// "Division by Invariant Integers using Multiplication"). No shift describes the steps between, so they are
// kept as an alu.Product, which becomes a quotient when it is used in any other way.

// applyToProduct is apply for an operation that begins or continues such a division. For any other it returns nil.
func (t *Tracker) applyToProduct(op *ir.Compute, x, y operand, lanes uint32) (*alu.Drift, uint32) {
	switch op.Op {
	case term.Mul, term.MulHiS, term.MulHiU:
		return t.beginProduct(op, x, y, lanes)
	case term.ShrS, term.ShrU:
		if p := productOf(x); p != nil && y.drift == nil {
			amount, alike := t.constant(y, lanes)
			return withProduct(x.drift, shifted(*p, amount, x.width, op.Op == term.ShrS)), alike
		}
	case term.Extract:
		if productOf(x) != nil && op.Aux == 0 {
			return x.drift, lanes
		}
	case term.Sub:
		if p := productOf(y); p != nil && p.Gap == nil && t.isDividend(x, y.drift, lanes) {
			return withProduct(y.drift, &alu.Product{Gap: p}), lanes
		}
	case term.Add:
		for range 2 {
			if sum := t.added(x, y, lanes); sum != nil {
				return withProduct(x.drift, sum), lanes
			}
			x, y = y, x
		}
	}
	return nil, 0
}

func productOf(x operand) *alu.Product {
	if x.drift == nil || x.drift.IsOpaque {
		return nil
	}
	return x.drift.Product
}

// withProduct returns the drift of a product of what drifts by d, or nil if there is no such product.
func withProduct(d *alu.Drift, p *alu.Product) *alu.Drift {
	if p == nil {
		return nil
	}
	return &alu.Drift{Axes: d.Axes, Block: d.Block, Thread: d.Thread, Product: p}
}

// gainsOf returns the drift of the dividend of a product.
func gainsOf(d *alu.Drift) *alu.Drift {
	return &alu.Drift{Axes: d.Axes, Block: d.Block, Thread: d.Thread}
}

// beginProduct keeps x from being negative, so that rounding down is rounding towards zero.
func (t *Tracker) beginProduct(op *ir.Compute, x, y operand, lanes uint32) (*alu.Drift, uint32) {
	isLow, isSigned := op.Op == term.Mul, op.Op != term.MulHiU
	// Most low products are offsets. A reciprocal has about as many bits as its dividend.
	if x.drift == nil || y.drift != nil || isLow && (x.width != term.B64 || y.At(alu.FirstLane(lanes))>>24 == 0) {
		return nil, 0
	}
	t.simplify(&x, lanes)
	factor, lanes := t.constant(y, lanes)
	least, most := bounds(lanes, x.Spread, func(lane int) uint64 { return x.At(lane) & x.width.Mask() })
	largest := x.width.Mask() >> term.Truth(isSigned)
	d := reduced(x.drift, x.width)
	down, up := t.reach(d)
	if isLow && d != nil && d.Axes.Depths() != 0 && most <= math.MaxUint32 { // a loop's reach is not known yet
		largest, down, up = math.MaxUint32, 0, int64(math.MaxUint32-most)
	}
	if d == nil || most > largest || isLow && (uint64(down) > least || max(most, uint64(up)) > math.MaxUint32) {
		return nil, 0
	}
	t.keep(d, least, largest-most)
	p := alu.Product{Most: largest, Factor: new(big.Int).SetUint64(factor & x.width.Mask())}
	if up <= affine.Far {
		p.Most = most + min(uint64(up), largest-most)
	}
	if isSigned {
		p.Factor.SetInt64(x.width.Signed(factor))
	}
	if !isLow {
		p.Dropped = uint(x.width)
	}
	for lane := range alu.Each(lanes) {
		p.Dividend[lane] = x.At(lane) & x.width.Mask()
	}
	return withProduct(d, &p), lanes
}

// greatest returns the value of a product at the greatest dividend.
func greatest(p *alu.Product) *big.Int {
	value := new(big.Int).SetUint64(p.Most)
	return value.Rsh(value.Mul(value, p.Factor), p.Dropped)
}

// shifted returns p shifted right in a type, or nil if p may not fit that.
func shifted(p alu.Product, amount uint64, width term.Type, isSigned bool) *alu.Product {
	room := int(width) - term.Truth(isSigned)
	if p.Gap != nil {
		// The gap lies between 0 and the dividend if the product does.
		isBetween := p.Gap.Factor.Sign() > 0 && p.Gap.Factor.BitLen() <= int(p.Gap.Dropped)
		if !isBetween || p.Gap.Most>>room != 0 || amount != 1 || p.Dropped != 0 {
			return nil
		}
	} else if p.Factor.Sign() <= 0 || greatest(&p).BitLen() > room || amount >= uint64(width) {
		return nil
	}
	p.Dropped += uint(amount)
	return &p
}

// added returns the sum of the product x and y. It knows the two ways to apply a factor that is a bit too long for its
// type: h + n and (n - h)/2 + h, for a product h of a dividend n.
func (t *Tracker) added(x, y operand, lanes uint32) *alu.Product {
	if productOf(x) == nil {
		return nil
	}
	sum := *productOf(x)
	switch {
	case sum.Gap == nil && t.isDividend(y, x.drift, lanes):
	case sum.Gap != nil && sum.Dropped == 1 && sum.Gap == productOf(y):
		sum = *sum.Gap
	default:
		return nil
	}
	sum.Factor = new(big.Int).Add(sum.Factor, new(big.Int).Lsh(big.NewInt(1), sum.Dropped))
	if productOf(x).Gap != nil {
		sum.Dropped++
	}
	return &sum
}

// isDividend reports whether x is, in its width, the dividend of the product that drifts by d.
func (t *Tracker) isDividend(x operand, d *alu.Drift, lanes uint32) bool {
	for lane := range alu.Each(lanes) {
		if (x.At(lane)^d.Product.Dividend[lane])&x.width.Mask() != 0 {
			return false
		}
	}
	if productOf(x) != nil && productOf(x).Gap == nil && productOf(x) != d.Product { // it is a quotient itself
		t.simplify(&x, lanes)
	}
	return x.drift != nil && x.drift.IsShift() && reduced(plus(x.drift, gainsOf(d), -1), x.width) == nil
}

// simplify leaves x with a drift that is a shift. If there is none, it pins x.
func (t *Tracker) simplify(x *operand, lanes uint32) {
	if x.drift == nil || x.drift.IsShift() {
		return
	}
	p := productOf(*x)
	switch {
	case p == nil || p.Gap != nil:
	case p.Dropped == 0:
		low := new(big.Int).And(p.Factor, new(big.Int).SetUint64(math.MaxUint64))
		x.drift = plus(nil, gainsOf(x.drift), int64(low.Uint64()))
		return
	case greatest(p).Sign() == 0:
		x.drift = nil
		return
	case p.Factor.Sign() > 0:
		if divisor, ok := divisorOf(p); ok {
			least, most := bounds(lanes, lanes, func(lane int) uint64 { return p.Dividend[lane] % divisor })
			x.drift = t.quotient(gainsOf(x.drift), divisor, least, most)
			return
		}
	}
	t.pin(x)
}

// divisorOf returns the d for which a product is n/d for every dividend n. If its factor is (2^k + e)/d, then it is the
// floor of n/d + n·e/(d·2^k), and the second term changes nothing while it is below 1/d.
func divisorOf(p *alu.Product) (d uint64, ok bool) {
	power := new(big.Int).Lsh(big.NewInt(1), p.Dropped)
	negated, excess := new(big.Int).DivMod(new(big.Int).Neg(power), p.Factor, new(big.Int))
	divisor := negated.Neg(negated)
	return divisor.Uint64(), divisor.IsUint64() && excess.Mul(excess, new(big.Int).SetUint64(p.Most)).Cmp(power) < 0
}
