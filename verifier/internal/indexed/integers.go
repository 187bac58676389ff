package indexed

import (
	"math/big"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// Integers finds the polynomials that operations on integers come to, as the walk of a kernel does for its registers.
// It looks into the tensors that are Defined, so no expression that it is given may have a free bound variable.
type Integers struct {
	*Builder
	known map[*Expr]*poly.Int // which has the same low bits, or nil
}

func (b *Builder) NewIntegers() *Integers { return &Integers{b, map[*Expr]*poly.Int{}} }

// Fold returns an operation as an Integer, or as a choice by the indices, if it is one.
func (s *Integers) Fold(e *Expr) *Expr {
	if e.is(term.Select) {
		if x := s.Of(e.args[0], false); x != nil {
			return s.When(x.EQ(s.Zero), e.args[2], e.args[1])
		}
	} else if e.kind == apply && !e.Type().IsFloat() {
		if x := s.lowBits(e); x != nil && e.Type() == term.Pred {
			return s.When(s.Of(e, false).EQ(s.Zero), s.Bits(term.Pred, 0), s.Bits(term.Pred, 1))
		} else if x != nil {
			return s.Integer(e.Type(), x)
		}
	}
	return e
}

// Of returns the number that the bits of e spell, or nil if it is not found.
func (s *Integers) Of(e *Expr, isSigned bool) *poly.Int {
	x := s.lowBits(e)
	if x == nil {
		return nil
	}
	modulus, bias := s.Power(int(e.width())), s.Zero
	if isSigned {
		bias = s.Power(int(e.width()) - 1)
	}
	if moved := x.Add(bias); moved.Low.Sign() < 0 || moved.High.Cmp(modulus.Low) >= 0 {
		return moved.Mod(modulus).Sub(bias)
	}
	return x
}

func (s *Integers) lowBits(e *Expr) *poly.Int {
	return memo.Get(s.known, e, func() *poly.Int {
		switch t, _ := e.ref.(*Tensor); {
		case e.Type().IsFloat():
		case e.kind == constant && e.Type() != term.Pred:
			return s.Const(e.Type().Signed(e.number))
		case e.kind == constant:
			return s.Big(new(big.Int).SetUint64(e.number))
		case e.kind == integer:
			return e.ints[0]
		case e.kind == choice:
			if yes, no := s.pair(e, s.lowBits); no != nil {
				return e.test().Pick(yes, no)
			}
		case t != nil && t.define != nil:
			return s.lowBits(t.define(e.ints[0]))
		case e.kind == apply && !e.op.From.IsFloat():
			return s.operate(e)
		}
		return nil
	})
}

// pair returns the numbers of the first two arguments. The second is nil unless both are found.
func (s *Integers) pair(e *Expr, read func(*Expr) *poly.Int) (x, y *poly.Int) {
	x = read(e.args[0])
	if x == nil {
		return nil, nil
	}
	return x, read(e.args[1])
}

type signedness uint8

const (
	anyHighBits signedness = iota
	asSigned
	asUnsigned
)

var integerOperations = map[term.Op]struct {
	signedness
	apply func(x, y *poly.Int) *poly.Int
}{
	term.Add: {anyHighBits, (*poly.Int).Add}, term.Sub: {anyHighBits, (*poly.Int).Sub}, term.Mul: {anyHighBits, (*poly.Int).Mul},
	term.MinS: {asSigned, (*poly.Int).Min}, term.MinU: {asUnsigned, (*poly.Int).Min},
	term.MaxS: {asSigned, (*poly.Int).Max}, term.MaxU: {asUnsigned, (*poly.Int).Max},
	term.LessS: {asSigned, isLess}, term.LessU: {asUnsigned, isLess},
	term.Equal: {asSigned, func(x, y *poly.Int) *poly.Int { return x.EQ(y).Indicator() }},
	term.DivS:  {asSigned, quotientOf}, term.DivU: {asUnsigned, quotientOf},
	term.RemS: {asSigned, remainderOf}, term.RemU: {asUnsigned, remainderOf},
	term.And: {asUnsigned, ofTruths((*poly.Cond).And)}, term.Or: {asUnsigned, ofTruths((*poly.Cond).Or)},
	term.Xor: {asUnsigned, ofTruths((*poly.Cond).Xor)},
}

func isLess(x, y *poly.Int) *poly.Int { return x.LT(y).Indicator() }

func quotientOf(x, y *poly.Int) *poly.Int {
	if y.Low.Sign() <= 0 {
		return nil
	}
	return x.Quo(y)
}

func remainderOf(x, y *poly.Int) *poly.Int {
	if q := quotientOf(x, y); q != nil {
		return x.Sub(q.Mul(y))
	}
	return nil
}

func ofTruths(combine func(p, q *poly.Cond) *poly.Cond) func(x, y *poly.Int) *poly.Int {
	return func(x, y *poly.Int) *poly.Int {
		one := x.Pool().One
		if x.High.Cmp(one.High) > 0 || y.High.Cmp(one.High) > 0 {
			return nil
		}
		return combine(x.EQ(one), y.EQ(one)).Indicator()
	}
}

func (s *Integers) operate(e *Expr) *poly.Int {
	switch first := e.args[0]; {
	case e.is(term.SignExtend):
		return s.Of(first, true)
	case e.is(term.Extract) && e.op.Aux == 0:
		return s.lowBits(first)
	case e.is(term.Concat) && e.args[1] == s.Bits(e.args[1].Type(), 0):
		return s.Of(first, false)
	}
	op, ok := integerOperations[e.op.Op]
	if !ok {
		return nil
	}
	x, y := s.pair(e, func(arg *Expr) *poly.Int {
		if op.signedness == anyHighBits {
			return s.lowBits(arg)
		}
		return s.Of(arg, op.signedness == asSigned)
	})
	if y == nil {
		return nil
	}
	return op.apply(x, y)
}
