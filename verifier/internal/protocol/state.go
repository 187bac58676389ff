package protocol

import (
	"cmp"
	"maps"
	"slices"

	"warpproof/internal/poly"
)

// A state is what a thread holds at one point, on the paths that its guard describes.
type state struct {
	guard *poly.Cond
	cells map[location]cell // one that is missing may hold anything, and may be unwritten
}

// A location is a register, a clock or some bytes that no other thread can reach.
type location struct {
	array *array
	at    int64
}

// A cell holds the low bits of x, or all of it if bits is 0.
type cell struct {
	x    *poly.Int
	bits int
}

func (s *state) fork(guard *poly.Cond) *state { return &state{guard, maps.Clone(s.cells)} }

// locations are sorted, so that expressions are made in the same order every time.
func locations[V any](cells map[location]V) []location {
	return slices.SortedFunc(maps.Keys(cells), func(a, b location) int { return cmp.Or(a.array.id-b.array.id, cmp.Compare(a.at, b.at)) })
}

func (s *state) forget(where func(location) bool) {
	maps.DeleteFunc(s.cells, func(l location, _ cell) bool { return where(l) })
}

func (s *state) substitute(by *poly.Substitution) *state {
	result := s.fork(by.Cond(s.guard))
	for _, l := range locations(s.cells) {
		result.cells[l] = cell{by.Int(s.cells[l].x), s.cells[l].bits}
	}
	return result
}

// merge joins two states with disjoint guards. Either may be nil, and both are used up.
func (w *walker) merge(a, b *state) *state {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	either := a.guard.Or(b.guard)
	isFirst := a.guard.Under(either)
	w.reshape(b, a)
	w.reshape(a, b)
	differing := map[location]cell{}
	for _, s := range []*state{a, b} {
		for l, c := range s.cells {
			if a.cells[l] != b.cells[l] {
				differing[l] = c
			}
		}
	}
	for _, l := range locations(differing) {
		x, y, bits := a.cells[l].x, b.cells[l].x, differing[l].bits
		switch {
		case x != nil && y != nil && a.cells[l].bits == bits:
			a.cells[l] = w.bounded(isFirst.Pick(x, y), bits)
		case l.array.space == registers && x == nil:
			a.cells[l] = w.bounded(isFirst.Pick(w.unwritten(bits), y), bits)
		case l.array.space == registers:
			a.cells[l] = w.bounded(isFirst.Pick(x, w.unwritten(bits)), bits)
		case l.array == w.holders && (x == nil || y == nil): // the other path has no such allocation
			a.cells[l] = differing[l]
		default:
			delete(a.cells, l)
		}
	}
	a.guard = either
	return a
}

// The clocks, by their place in walker.clocks.
const (
	barriers = iota
	syncwarps
	meetings
	commits
	awaited
	awaitedByWarp
	awaitedByBlock
	clockCount
)

func (w *walker) now(s *state) clock {
	read := func(which int64) *poly.Int { return s.cells[location{w.clocks, which}].x }
	c := clock{
		barriers: read(barriers), syncwarps: read(syncwarps), meetings: read(meetings), commits: read(commits),
		awaited: read(awaited), awaitedByWarp: read(awaitedByWarp), awaitedByBlock: read(awaitedByBlock),
	}
	for i := int64(0); i < namedBarriers && w.countsArrivals; i++ {
		arrived, passed := w.namedCells(i)
		c.named[i] = namedClock{s.cells[arrived].x, s.cells[passed].x}
	}
	return c
}

func (s *state) count(l location, change int64) { s.cells[l] = cell{x: s.cells[l].x.Plus(change)} }
