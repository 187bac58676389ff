package protocol

import (
	"maps"
	"math/big"
	"slices"

	"warpproof/internal/poly"
)

func isOfSizes(x *poly.Int) bool { return !x.Has(poly.Run | poly.Block | poly.Thread) }

// upper bounds x in terms of the sizes alone.
func (s scope) upper(x *poly.Int) *poly.Int { return s.extreme(x, true) }

func (s scope) extreme(x *poly.Int, isUpper bool) *poly.Int {
	p := x.Pool()
	if isOfSizes(x) {
		return x
	}
	sum := p.Zero
	for _, t := range x.Terms {
		term, wantsUpper := p.Sum(t), isUpper == (t.Coefficient.Sign() > 0)
		switch hasSign := !slices.ContainsFunc(t.Factors, func(a *poly.Atom) bool { return a.Low.Sign() < 0 }); {
		case isOfSizes(term):
		case hasSign || len(t.Factors) == 1:
			term = p.Big(t.Coefficient)
			for _, a := range t.Factors {
				bound := s.extremeOf(a, wantsUpper)
				if hasSign {
					bound = bound.Max(p.Zero)
				}
				term = term.Mul(bound)
			}
		case isUpper:
			term = p.Big(term.High)
		default:
			term = p.Big(term.Low)
		}
		sum = sum.Add(term)
	}
	return sum
}

func (s scope) extremeOf(a *poly.Atom, isUpper bool) *poly.Int {
	p, of := a.Value.Pool(), func(i int) *poly.Int { return s.extreme(a.Args[i], isUpper) }
	switch {
	case isOfSizes(a.Value):
		return a.Value
	case a.Kind == poly.Quotient && isOfSizes(a.Args[1]):
		return of(0).Div(a.Args[1])
	case a.Kind == poly.Quotient && isUpper:
		return of(0).Max(p.Zero)
	case a.Kind == poly.Minimum, a.Kind == poly.Choice && !isUpper:
		return of(0).Min(of(1))
	case a.Kind == poly.Maximum, a.Kind == poly.Choice:
		return of(0).Max(of(1))
	case a.Kind == poly.Function && isUpper:
		return of(len(a.Args) - 1)
	case a.Kind == poly.Function:
		return of(len(a.Args) - 2)
	case !isUpper:
		return p.Big(a.Low)
	case a.Kind == poly.Remainder:
		return of(1).Plus(-1).Max(p.Zero)
	}
	for _, l := range s.loops {
		if l.counter == a {
			return s.upper(l.last)
		}
	}
	for i := 0; s.launch != nil && i < 3; i++ {
		if s.launch.blockIdx[i] == a.Value {
			return s.upper(s.launch.grid[i]).Plus(-1)
		} else if s.launch.threadIdx[i] == a.Value {
			return s.upper(s.launch.block[i]).Plus(-1)
		}
	}
	return p.Big(a.High)
}

// tiles guesses the whole tiles from what the sizes are divided by: first in the grid, or else the
// least divisor in a loop; then all divisors, with rows that start on a sector.
func (c *counter) tiles() []map[string]int64 {
	const maxTile, floatsInSector = 1 << 16, 8
	byGrid, byLoops, byAll := map[string]int64{}, map[string]int64{}, map[string]int64{}
	include := func(tiles map[string]int64, size string, n int64) {
		known := max(tiles[size], 1)
		if both := known / new(big.Int).GCD(nil, nil, big.NewInt(known), big.NewInt(n)).Int64() * n; n <= maxTile && both <= maxTile {
			tiles[size] = both
		}
	}
	c.protocol.visit(func(n node, _ scope) {
		switch n := n.(type) {
		case *launch:
			c.divisors(volume(n.grid), func(size string, d int64) { include(byGrid, size, d); include(byAll, size, d) })
		case *loop:
			c.divisors(n.last, func(size string, d int64) {
				include(byAll, size, d)
				if byLoops[size] == 0 || d < byLoops[size] {
					byLoops[size] = d
				}
			})
		case *access:
			for _, a := range poly.Atoms(n.offset) {
				if slices.Contains(c.family.Variables, a) {
					include(byAll, a.Name, floatsInSector)
				}
			}
		}
	})
	maps.Copy(byLoops, byGrid)
	guesses := slices.CompactFunc([]map[string]int64{byLoops, byAll}, maps.Equal)
	return slices.DeleteFunc(guesses, func(t map[string]int64) bool { return len(t) == 0 })
}

// divisors calls found for each size that x divides by a constant, with what makes that come out even.
func (c *counter) divisors(x *poly.Int, found func(size string, d int64)) {
	for _, a := range poly.Atoms(x) {
		if a.Kind != poly.Quotient && a.Kind != poly.Remainder || !a.Args[1].IsConst() {
			continue
		}
		for _, size := range c.family.Variables {
			if factor, _ := a.Args[0].Split(size); factor != c.Zero && factor.IsConst() {
				d := new(big.Int).Div(a.Args[1].Low, new(big.Int).GCD(nil, nil, factor.Low, a.Args[1].Low))
				if d.BitLen() > 1 && d.BitLen() < 24 {
					found(size.Name, d.Int64()*size.Unit)
				}
			}
		}
	}
}
