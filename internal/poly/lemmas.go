package poly

import (
	"math/big"
	"slices"
)

const maxLemmas = 400

// productLemmas says that multiplying by a stride keeps the order of what it multiplies. That is
// all that most proofs about row * stride + column need, and it leaves them linear.
func productLemmas(sides []*Int) (lemmas []*Cond) {
	var strides []*Atom
	cofactors := map[*Atom][]*Int{}
	for i := 0; i < len(sides) && i < maxLemmas; i++ {
		for _, a := range sides[i].strides() {
			q, _ := sides[i].Split(a)
			q = q.Reduced()
			if q.IsConst() || slices.Contains(cofactors[a], q) {
				continue
			}
			if cofactors[a] == nil {
				strides = append(strides, a)
			}
			cofactors[a], sides = append(cofactors[a], q), append(sides, q)
		}
	}
	group := largestGroup(sides)
	for _, a := range strides {
		for _, q := range cofactors[a] {
			lemmas = append(lemmas, monotonic(a, q)...)
			for n := int64(1); n <= group && len(lemmas) < maxLemmas; n++ {
				lemmas = append(lemmas, keepsSign(a, q.Plus(-n)), keepsSign(a, q.Plus(n)))
			}
		}
	}
	for _, a := range strides {
		for i, q := range cofactors[a] {
			for j := 0; j < i && len(lemmas) < maxLemmas; j++ {
				lemmas = append(lemmas, monotonic(a, q.Sub(cofactors[a][j]))...)
			}
		}
	}
	return lemmas
}

// largestGroup returns the n of a factor min(x, n), as for the last group of some tiles. Proofs about it go by cases.
func largestGroup(sides []*Int) (n int64) {
	const maxGroup = 16
	for _, side := range sides {
		for _, t := range side.Terms {
			for _, a := range t.Factors {
				if len(t.Factors) > 1 && a.Kind == Minimum && a.High.Cmp(big.NewInt(maxGroup)) <= 0 {
					n = max(n, a.High.Int64())
				}
			}
		}
	}
	return n
}

func keepsSign(stride *Atom, q *Int) *Cond {
	zero, product := q.pool.Zero, stride.Value.Mul(q)
	return q.GE(zero).Implies(product.GE(zero)).And(zero.GE(q).Implies(zero.GE(product)))
}

// strides returns the factors of x's products that are never negative. Those that are the same
// for all threads are enough, if a product has one.
func (x *Int) strides() (all []*Atom) {
	for _, t := range x.Terms {
		isUniform := func(a *Atom) bool { return !a.Has(Block|Thread) && a.Low.Sign() >= 0 }
		hasUniform := slices.ContainsFunc(t.Factors, isUniform)
		for _, a := range t.Factors {
			if len(t.Factors) > 1 && a.Low.Sign() >= 0 && (isUniform(a) || !hasUniform) && !slices.Contains(all, a) {
				all = append(all, a)
			}
		}
	}
	return all
}

// Reduced divides x by its greatest common divisor, with the sign that makes it start positive.
func (x *Int) Reduced() *Int {
	if x.IsConst() {
		return x
	}
	g := x.Content()
	if new(big.Int).Mod(x.Constant(), g).Sign() != 0 {
		g.GCD(nil, nil, g, x.Constant())
	}
	return x.shrink(g).Times(int64(x.Terms[0].Coefficient.Sign()))
}

func monotonic(stride *Atom, q *Int) (lemmas []*Cond) {
	p := q.pool
	above, below := stride.Value.Sub(p.Big(stride.Low)), p.Big(stride.High).Sub(stride.Value)
	for _, excess := range []*Int{q.Plus(-1), q.Times(-1).Plus(-1)} {
		lemmas = append(lemmas, excess.GE(p.Zero).Implies(above.Mul(excess).GE(p.Zero).And(below.Mul(excess).GE(p.Zero))))
	}
	return append(lemmas, q.EQ(p.Zero).Implies(stride.Value.Mul(q).EQ(p.Zero)))
}

// quotientLemmas says that x / y is below m where x is below m·y, as when a flat index is taken apart.
func quotientLemmas(quotients []*Atom, compared []*Int) (lemmas []*Cond) {
	for i := 0; i < len(compared) && len(lemmas) < maxLemmas; i++ {
		for _, q := range quotients {
			x, y := q.Args[0], q.Args[1]
			isOfX := func(t Term) bool { return slices.Equal(t.Factors, x.Terms[0].Factors) }
			if x.IsConst() || !slices.ContainsFunc(compared[i].Terms, isOfX) {
				continue
			}
			for _, limit := range []*Int{x.Add(compared[i]).Plus(1), x.Sub(compared[i])} {
				if m, rest := limit.LongDivision(y); limit.Marks == 0 && len(rest.Terms) == 0 {
					lemmas = append(lemmas, x.LT(limit).And(y.GE(y.pool.One)).Implies(q.Value.LT(m)))
					compared = append(compared, q.Value.Sub(m))
				}
			}
		}
	}
	return lemmas
}
