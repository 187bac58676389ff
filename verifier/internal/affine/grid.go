package affine

import (
	"encoding/binary"
	"slices"
)

// A Point has several integers that move together, such as an index into each of some tensors.
type Point []int64

// Plus returns p + factor·q.
func (p Point) Plus(q Point, factor int64) Point {
	sum := slices.Clone(p)
	for i, x := range q {
		sum[i] += x * factor
	}
	return sum
}

// Key returns a string that only equal points share.
func (p Point) Key() string { return string(p.appendTo(make([]byte, 0, 4*len(p)))) }

func (p Point) appendTo(key []byte) []byte {
	for _, x := range p {
		key = binary.AppendVarint(key, x)
	}
	return key
}

// A Grid is a Lattice of points.
type Grid struct {
	First Point
	Sides []Side
}

// A Side adds a Step fewer than Count times.
type Side struct {
	Step  Point
	Count int64
}

// Grids returns a few that have each of some points as often as the list does. It sorts the list.
func Grids(points []Point) []Grid {
	slices.SortFunc(points, slices.Compare)
	grids := make([]Grid, len(points))
	for i, p := range points {
		grids[i].First = p
	}
	return stackAll(grids)
}

func stackAll(grids []Grid) []Grid {
	for {
		stacked := stack(grids)
		if len(stacked) == len(grids) {
			return stacked
		}
		grids = stacked
	}
}

// stack joins grids of one shape that follow each other at equal distances, by giving them one more side.
func stack(grids []Grid) (stacked []Grid) {
	open := map[string]int{} // the last stack of each shape
	var shape []byte
	for _, g := range grids {
		shape = shape[:0]
		for _, side := range g.Sides {
			shape = binary.AppendVarint(side.Step.appendTo(shape), side.Count)
		}
		if at, ok := open[string(shape)]; !ok || !stacked[at].take(g) {
			open[string(shape)], stacked = len(stacked), append(stacked, g)
		}
	}
	return stacked
}

// take adds a grid to a stack of those of its shape, if it is the next.
func (s *Grid) take(g Grid) bool {
	if len(s.Sides) == len(g.Sides) {
		s.Sides = append(slices.Clip(s.Sides), Side{g.First.Plus(s.First, -1), 2})
		return true
	}
	top := &s.Sides[len(g.Sides)]
	for i, x := range g.First {
		if x != s.First[i]+top.Step[i]*top.Count {
			return false
		}
	}
	top.Count++
	return true
}

// Lattice returns one coordinate of a grid's points.
func (g Grid) Lattice(coordinate int) Lattice {
	l := Lattice{Offset: g.First[coordinate]}
	for _, side := range g.Sides {
		l.Dims = append(l.Dims, Dim{side.Step[coordinate], side.Count})
	}
	return l
}
