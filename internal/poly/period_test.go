package poly

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomFunction(random *rand.Rand, v *Atom, depth int) *Int {
	p := v.Value.pool
	if depth == 0 {
		return v.Value.Times(random.Int64N(4) - 1).Plus(random.Int64N(400) - 200)
	}
	x, y, d := randomFunction(random, v, depth-1), randomFunction(random, v, depth-1), p.Const(2+random.Int64N(7))
	options := []*Int{x.Sub(y), x.Div(d), x.Mod(d), x.Min(y), x.Max(y), x.Mul(y.Mod(d)), x.EQ(y).Indicator(), x.GE(y).Pick(x, d)}
	return options[random.IntN(len(options))]
}

func TestIsZeroAgreesWithEveryValue(t *testing.T) {
	const last = 10000
	zeros := 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		v := NewPool().Variable("N", one, big.NewInt(last), 0)
		// It is 0 at first, so that only a late value can tell.
		x := randomFunction(random, v, 3)
		x = x.GE(v.Value.pool.Const(slices.Max(x.Along(v, 1, 300)) + 1)).Indicator()
		values, at := x.Along(v, 1, last), 1+random.Int64N(last)
		if want := (Values{v: x.pool.Const(at)}).Substitution().Int(x); want != x.pool.Const(values[at-1]) {
			t.Fatalf("%s is %s at %d, but its table has %d", x.Expression(), want, at, values[at-1])
		}
		isZero := slices.Max(values) == 0
		if x.IsZero(v) != isZero {
			t.Fatalf("%s: IsZero is not %v", x.Expression(), isZero)
		} else if isZero && !x.IsConst() {
			zeros++
		}
	}
	if zeros < 15 {
		t.Errorf("only %d were zero", zeros)
	}
}
