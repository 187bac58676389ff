package indexed

import (
	"math"
	"math/big"
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A float that is made from the sizes, such as the divisor of a mean, is a variable too.

func (c *setting) convertsExactly(op term.Operation, x *poly.Int) bool {
	most := c.Power(op.Precision()).Min(c.Power(int(op.From) - 1).Plus(-1))
	if op.Op == term.FromUint {
		return c.implies(x.Within(c.Zero, most))
	}
	return c.implies(x.Within(most.Times(-1), most))
}

// whole returns an integer as an f64.
func (c *setting) whole(x *poly.Int) term.Term {
	if n, ok := x.Int64(); ok && n < 0 {
		return c.terms.Apply(term.Neg.Of(term.F64), c.terms.Whole(term.F64, -n), 0, 0)
	} else if ok {
		return c.terms.Whole(term.F64, n)
	}
	owner := c.ownerOf(c.variablesOf(x))
	for around := owner; around != nil; around = around.parent {
		for _, known := range around.wholes {
			// A number less a constant would no longer be known to be positive.
			if gap := x.Sub(known.index); gap.IsConst() && (gap.Low.Sign() >= 0 || x.Low.Sign() <= 0) {
				return c.terms.Binary(term.Add, term.F64, known.term, c.whole(gap))
			} else if owner.implies(gap.EQ(c.Zero)) {
				return known.term
			}
		}
	}
	made := wholeNumber{index: x}
	if t := x.Terms[0]; len(x.Terms) == 1 && x.Atom() == nil && t.Coefficient.Sign() > 0 && !slices.ContainsFunc(t.Factors, mayBeNegative) {
		made.term = c.whole(c.Big(t.Coefficient))
		for _, f := range t.Factors {
			made.term = c.terms.Binary(term.Mul, term.F64, made.term, c.whole(f.Value))
		}
	} else {
		made.term = owner.wholeVariable(x)
	}
	owner.wholes = append(owner.wholes, made)
	return made.term
}

type wholeNumber struct {
	index *poly.Int
	term  term.Term
}

func (c *setting) wholeVariable(x *poly.Int) term.Term {
	low, _ := new(big.Float).SetInt(x.Low).Float64()
	high, _ := new(big.Float).SetInt(x.High).Float64()
	flags := term.MayBeFraction // since no rule should round it again
	if !c.implies(x.GE(c.One)) {
		flags |= term.MayBeZero
	}
	if !c.implies(x.GE(c.Zero)) {
		flags |= term.MayBeNegative
	} else {
		low = math.Max(low, float64(term.Truth(flags&term.MayBeZero == 0)))
	}
	return c.placeholder(term.F64, flags, term.Interval{Low: low, High: high})
}

func mayBeNegative(a *poly.Atom) bool { return a.Low.Sign() < 0 }

type roundedKey struct {
	op   term.Operation
	args [3]term.Term
}

// asRounded returns the result of an operation on such floats. If a GPU's may be far from the real number, it is
// a variable that only the same operation on the same values gives again.
func (c *setting) asRounded(op term.Operation, args []value, result term.Term) term.Term {
	if !op.Type.IsFloat() || !op.From.IsFloat() || !op.Rounds() {
		return result
	}
	flags, bounds := c.terms.FlagsAs(result, op.Type), c.terms.Ordinary(result, op.Type)
	switch {
	case flags&term.Irregular == 0 && bounds.HasInfinity():
		flags |= term.Irregular
	case flags&term.MayBeZero == 0 && leastMagnitude(bounds) == 0, c.mayCancel(op, args, bounds):
		flags |= term.MayBeZero
	default:
		return result
	}
	key := roundedKey{op: op}
	for i, arg := range args {
		key.args[i] = arg.term
	}
	return memo.Get(c.rounded, key, func() term.Term { return c.placeholder(op.Type, flags, bounds) })
}

// mostLost is how much cancelling may magnify the error of a rounding.
const mostLost = 1 << 10

// mayVanish is mayCancel for the parts of a total.
func (g *gathering) mayVanish(parts []value, sum term.Term) bool {
	var above, below float64
	for _, part := range parts {
		bounds := g.terms.Ordinary(part.term, g.t)
		above, below = max(above, bounds.High), max(below, -bounds.Low)
	}
	return min(above, below) > mostLost*leastMagnitude(g.terms.Ordinary(sum, g.t))
}

// mayCancel reports whether a sum may be much smaller than an operand that was rounded.
func (c *setting) mayCancel(op term.Operation, args []value, sum term.Interval) bool {
	isRounded := func(v value) bool {
		return v.expr.kind != constant && !v.expr.is(term.FromInt) && !v.expr.is(term.FromUint)
	}
	if op.Op != term.Add && op.Op != term.Sub && op.Op != term.MulAdd || !slices.ContainsFunc(args, isRounded) {
		return false
	}
	last := c.terms.Ordinary(args[len(args)-1].term, op.Type)
	first := c.terms.Ordinary(args[0].term, op.Type)
	switch op.Op {
	case term.MulAdd:
		first = c.terms.Ordinary(c.terms.Binary(term.Mul, op.Type, args[0].term, args[1].term), op.Type)
	case term.Sub:
		last.Low, last.High = -last.High, -last.Low
	}
	return max(min(first.High, -last.Low), min(-first.Low, last.High)) > mostLost*leastMagnitude(sum)
}

func leastMagnitude(i term.Interval) float64 { return max(i.Low, -i.High, 0) }

func keepsWhole(op term.Operation) bool {
	keepers := []term.Op{term.Add, term.Sub, term.Mul, term.MulAdd, term.Neg, term.Abs, term.Min, term.Max, term.Convert}
	return op.Op == term.Select || op.Type.IsFloat() && slices.Contains(keepers, op.Op)
}

// hideWhole reports whether some values may all be whole numbers, and one of them only seems not to be.
func (p *prover) hideWhole(values ...value) bool {
	return slices.ContainsFunc(values, value.hidesWhole) && !slices.ContainsFunc(values, p.hasFraction)
}

func (v value) hidesWhole() bool { return v.isOfSizes || v.isCount }

func (p *prover) hasFraction(v value) bool {
	return !v.hidesWhole() && p.terms.Flags(v.term)&term.MayBeFraction != 0
}
