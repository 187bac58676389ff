package coq

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"warpproof/internal/lists"
)

// An offset leads from one place of a pattern to another. It has an amount for each port.
type offset []amount

func (o offset) combined(other offset, op func(a, b amount) amount) offset {
	result := make(offset, len(o))
	for i := range o {
		result[i] = op(o[i], other[i])
	}
	return result
}

func (o offset) plus(other offset) offset { return o.combined(other, amount.plus) }

func (o offset) minus(other offset) offset { return o.combined(other, amount.minus) }

// times returns nil if the degree would be too high.
func (o offset) times(count amount) (result offset) {
	for _, a := range o {
		product, ok := a.times(count)
		if !ok {
			return nil
		}
		result = append(result, product)
	}
	return result
}

func (o offset) compare(other offset) int { return slices.CompareFunc(o, other, amount.compare) }

// moves reports whether an offset is plainly not 0 at any n.
func (o offset) moves() bool {
	return slices.ContainsFunc(o, func(a amount) bool { return a.minus(amount{1}).isNatural() || amount{-1}.minus(a).isNatural() })
}

func (o offset) String() string { return listText(o, amount.coefficients) }

func offsetOf(first []index) offset { return lists.Map(first, func(i index) amount { return i.at }) }

// A grid is the places that some nested loops reach.
type grid struct {
	from  offset
	sides []side // in the order of their steps
}

type side struct {
	step  offset
	count amount
}

func (s side) String() string { return fmt.Sprintf("Along %s %s", s.step, s.count.coefficients()) }

func (g grid) String() string {
	text := "Here"
	for _, s := range g.sides {
		text = fmt.Sprintf("(%s %s)", s, text)
	}
	return fmt.Sprintf("(From %s %s)", g.from, text)
}

func movedGrids(grids []grid, by offset) []grid {
	return lists.Map(grids, func(g grid) grid { return grid{g.from.plus(by), g.sides} })
}

// along returns a grid repeated along one more side. Two sides become one if a step of one is the length of the other.
func (g grid) along(s side) grid {
	for i, own := range g.sides {
		for _, pair := range [...][2]side{{own, s}, {s, own}} {
			if count, ok := own.count.times(s.count); ok && slices.Equal(pair[0].step.times(pair[0].count), pair[1].step) {
				return g.without(i).along(side{pair[0].step, count})
			}
		}
	}
	g.sides = slices.SortedFunc(slices.Values(append(slices.Clip(g.sides), s)), func(a, b side) int { return a.step.compare(b.step) })
	return g
}

func (g grid) without(i int) grid { return grid{g.from, slices.Delete(slices.Clone(g.sides), i, i+1)} }

// coalesced returns few grids that have the same places as some, the least first.
func coalesced(grids []grid) []grid {
	for count := 0; count != len(grids); {
		count = len(grids)
		grids = lengthened(grids)
		if count == len(grids) {
			grids = repeated(grids)
		}
	}
	slices.SortStableFunc(grids, func(a, b grid) int { return a.from.compare(b.from) })
	return grids
}

// lengthened joins grids where one goes on from the end of another, along a step that some grid has.
func lengthened(grids []grid) []grid {
	for _, step := range stepsOf(grids) {
		type line struct {
			grid
			count amount
		}
		lines := lists.Map(grids, func(g grid) line {
			if i := slices.IndexFunc(g.sides, func(s side) bool { return slices.Equal(s.step, step) }); i >= 0 {
				return line{g.without(i), g.sides[i].count}
			}
			return line{g, amount{1}}
		})
		direction := step.compare(make(offset, len(step)))
		slices.SortStableFunc(lines, func(a, b line) int { return direction * a.from.compare(b.from) })
		var joined []*line
		byEnd := map[string]*line{}
		for _, l := range lines {
			own := byEnd[l.String()]
			delete(byEnd, l.String())
			if own == nil {
				own, joined = &l, append(joined, &l)
			} else {
				own.count = own.count.plus(l.count)
			}
			if length := step.times(own.count); length != nil {
				byEnd[grid{own.from.plus(length), own.sides}.String()] = own
			}
		}
		grids = lists.Map(joined, func(l *line) grid {
			if l.count == (amount{1}) {
				return l.grid
			}
			return l.along(side{step, l.count})
		})
	}
	return grids
}

// repeated joins grids of one shape that follow each other at equal steps.
func repeated(grids []grid) (joined []grid) {
	shapeOf := func(g grid) string { return fmt.Sprint(g.sides) }
	grids = slices.SortedStableFunc(slices.Values(grids), func(a, b grid) int {
		return cmp.Or(cmp.Compare(shapeOf(a), shapeOf(b)), a.from.compare(b.from))
	})
	for len(grids) > 0 {
		g, count := grids[0], 1
		if len(grids) > 1 {
			step := grids[1].from.minus(g.from)
			for count < len(grids) && step.moves() && shapeOf(grids[count]) == shapeOf(g) &&
				slices.Equal(grids[count].from, grids[count-1].from.plus(step)) {
				count++
			}
			if count > 1 {
				g = g.along(side{step, amount{int64(count)}})
			}
		}
		joined, grids = append(joined, g), grids[count:]
	}
	return joined
}

// stepsOf returns each step of some grids, as many times as any one of them has it.
func stepsOf(grids []grid) (steps []offset) {
	for _, g := range grids {
		unused := slices.Clone(steps)
		for _, s := range g.sides {
			if i := slices.IndexFunc(unused, func(step offset) bool { return slices.Equal(step, s.step) }); i >= 0 {
				unused = slices.Delete(unused, i, i+1)
			} else {
				steps = append(steps, s.step)
			}
		}
	}
	slices.SortFunc(steps, offset.compare)
	return steps
}

// signatureOf is the same for grids that have the same places, each as often. It is their generating function at one point,
// modulo a prime, so it takes no longer for a billion places than for one.
func signatureOf(grids []grid) string {
	modulus := new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 89), big.NewInt(1))
	valueOf := func(a amount) *big.Int {
		const largeN = 1_000_000_007
		value := new(big.Int)
		for _, coefficient := range slices.Backward(a[:]) {
			value.Add(value.Mul(value, big.NewInt(largeN)), big.NewInt(coefficient))
		}
		return value
	}
	powerOf := func(o offset) *big.Int {
		bases, result := [mostCursors]int64{3, 5, 7, 11, 13, 17, 19, 23}, big.NewInt(1)
		for i, a := range o {
			result.Mod(result.Mul(result, new(big.Int).Exp(big.NewInt(bases[i]), valueOf(a), modulus)), modulus)
		}
		return result
	}
	lessOne := func(x *big.Int) *big.Int { return new(big.Int).Sub(x, big.NewInt(1)) }
	sum := new(big.Int)
	for _, g := range grids {
		own := powerOf(g.from)
		for _, s := range g.sides {
			ratio := powerOf(s.step)
			own.Mul(own, lessOne(new(big.Int).Exp(ratio, valueOf(s.count), modulus)))
			own.Mod(own.Mul(own, new(big.Int).ModInverse(lessOne(ratio), modulus)), modulus)
		}
		sum.Mod(sum.Add(sum, own), modulus)
	}
	return sum.String()
}
