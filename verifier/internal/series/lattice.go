package series

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/term"
)

// Two lists of lattices are compared by their generating functions. With a variable for each number of a
// place, a lattice is z^first times (1 - z^(step·count)) / (1 - z^step) for each side. A difference of
// such fractions is a polynomial just if the lists differ in finitely many places, which are its terms.
// A count that follows the box only moves an exponent's shift, so the answer holds at every point.

// A lattice is some places, each as often as it is reached.
type lattice struct {
	first place
	sides []side
}

type side struct {
	step  place
	count affine.Linear
}

// past returns where so many steps lead.
func (s side) past(from place, count affine.Linear) place {
	to := from.Plus(s.step, count.At)
	for port := 0; port < len(to); port += portWidth {
		for axis, gain := range count.Shift[:affine.MaxAxes] {
			to[port+1+axis] += s.step[port] * gain
		}
	}
	return to
}

// lead returns where the first number of a step is that is not 0, or -1.
func (s side) lead() int { return slices.IndexFunc(s.step, func(x int64) bool { return x != 0 }) }

// normalised returns the same places with rising sides, which are joined where they can be.
func (l lattice) normalised() lattice {
	n := lattice{first: l.first}
	for _, s := range l.sides {
		if s.step[s.lead()] < 0 {
			n.first, s.step = s.past(n.first, affine.Linear{At: s.count.At - 1, Shift: s.count.Shift}), s.step.Plus(s.step, -2)
		}
		n.sides = append(n.sides, s)
	}
	slices.SortFunc(n.sides, func(a, b side) int { return slices.Compare(a.step, b.step) })
	for i := len(n.sides) - 2; i >= 0; i-- {
		low, high := n.sides[i], n.sides[i+1]
		if low.count.IsConstant() && slices.Equal(low.step.Plus(low.step, low.count.At-1), high.step) {
			n.sides = slices.Replace(n.sides, i, i+2, side{low.step, affine.Linear{}.Plus(high.count, low.count.At)})
		}
	}
	return n
}

// keyOf returns a string that only the same list of lattices has.
func keyOf(lattices []lattice) string {
	keys := lists.Map(lattices, func(l lattice) string {
		all := append(affine.Point{int64(len(l.sides))}, l.first...)
		for _, s := range l.sides {
			all = slices.Concat(all, s.step, affine.Point{s.count.At}, s.count.Shift[:])
		}
		return all.Key()
	})
	slices.Sort(keys)
	return strings.Join(keys, "")
}

// size returns how many places there are at the origin, and whether that is so at every point.
func size(lattices []lattice) (n int64, isConstant bool) {
	isConstant = true
	for _, l := range lattices {
		own := int64(1)
		for _, s := range l.sides {
			own, isConstant = affine.Distance(own, s.count.At), isConstant && s.count.IsConstant()
		}
		n = min(n+own, affine.Far)
	}
	return n, isConstant
}

// A tally is a polynomial: some places, each so many times. That may be negative, but is never 0.
type tally map[string]tallied

type tallied struct {
	at    place
	times int64
}

func (t tally) add(at place, times int64) {
	key := at.Key()
	times += t[key].times
	if times == 0 {
		delete(t, key)
	} else {
		t[key] = tallied{at, times}
	}
}

// sorted returns the terms in a fixed order.
func (t tally) sorted() []tallied {
	return slices.SortedFunc(maps.Values(t), func(a, b tallied) int { return slices.Compare(a.at, b.at) })
}

// difference returns the places of some lattices less those of others, unless there are more than a limit.
func difference(some, others []lattice, limit int64) (tally, bool) {
	const mostSteps = 10
	var steps []side // the factors of the common denominator
	all := slices.Concat(some, others)
	for _, l := range all {
		steps = append(steps, without(l.sides, steps)...)
	}
	if len(steps) > mostSteps {
		return nil, false
	}
	numerator := tally{}
	for i, l := range all {
		terms := []tallied{{l.first, int64(1 - 2*term.Truth(i >= len(some)))}}
		multiply := func(s side, count affine.Linear) {
			for _, x := range terms {
				terms = append(terms, tallied{s.past(x.at, count), -x.times})
			}
		}
		for _, s := range l.sides {
			multiply(s, s.count)
		}
		for _, s := range without(steps, l.sides) {
			multiply(s, affine.Linear{At: 1})
		}
		for _, x := range terms {
			numerator.add(x.at, x.times)
		}
	}
	// Neighbours cancel while the shortest step is still a factor.
	slices.SortFunc(steps, func(a, b side) int { return slices.Compare(b.step, a.step) })
	for _, s := range steps {
		numerator = numerator.over(s, limit)
		if numerator == nil {
			return nil, false
		}
	}
	return numerator, true
}

// without returns the sides that are left once each of the others has taken one with its step.
func without(sides, others []side) []side {
	left := slices.Clone(sides)
	for _, other := range others {
		if i := slices.IndexFunc(left, func(s side) bool { return slices.Equal(s.step, other.step) }); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	return left
}

// over returns t / (1 - z^step), or nil unless that has at most so many terms.
func (t tally) over(s side, limit int64) tally {
	type onLine struct{ steps, times int64 }
	lead, lines, starts := s.lead(), map[string][]onLine{}, map[string]place{}
	for _, x := range t {
		steps := x.at[lead] / s.step[lead]
		steps -= int64(term.Truth(x.at[lead]%s.step[lead] < 0))
		start := x.at.Plus(s.step, -steps)
		key := start.Key()
		lines[key], starts[key] = append(lines[key], onLine{steps, x.times}), start
	}
	each := func(visit func(start place, from, to, times int64)) bool {
		for key, line := range lines {
			slices.SortFunc(line, func(a, b onLine) int { return cmp.Compare(a.steps, b.steps) })
			var times int64
			for i, x := range line {
				times += x.times
				if times != 0 && i == len(line)-1 {
					return false
				} else if times != 0 {
					visit(starts[key], x.steps, line[i+1].steps, times)
				}
			}
		}
		return true
	}
	if !each(func(_ place, from, to, _ int64) { limit = max(limit-(to-from), -1) }) || limit < 0 {
		return nil
	}
	quotient := tally{}
	each(func(start place, from, to, times int64) {
		for steps := from; steps < to; steps++ {
			quotient.add(start.Plus(s.step, steps), times)
		}
	})
	return quotient
}

// An extent roughly bounds the indices of one port: they lie between two ends, a multiple of a grain apart.
type extent struct{ least, most, grain int64 }

func extentsOf(lattices []lattice) (extents []extent) {
	for port := 0; port < len(lattices[0].first); port += portWidth {
		first := lattices[0].first[port]
		e := extent{first, first, 0}
		for _, l := range lattices {
			own := affine.Lattice{Offset: l.first[port]}
			e.grain = term.GCD(e.grain, own.Offset-first)
			for _, s := range l.sides {
				own.Dims, e.grain = append(own.Dims, affine.Dim{Stride: s.step[port], Count: s.count.At}), term.GCD(e.grain, s.step[port])
			}
			least, most := own.Bounds()
			e.least, e.most = min(e.least, least), max(e.most, most)
		}
		extents = append(extents, e)
	}
	return extents
}

// mayMeet is a guess that two sets of one pattern have a place in common.
func mayMeet(some, others []extent) bool {
	for i, a := range some {
		b := others[i]
		if grain := term.GCD(a.grain, b.grain); a.most < b.least || b.most < a.least || grain != 0 && (a.least-b.least)%grain != 0 {
			return false
		}
	}
	return true
}
