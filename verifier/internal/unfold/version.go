package unfold

import (
	"maps"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A Version is what a buffer holds between two steps: an input, a table, or pieces over an earlier version.
type Version struct {
	Type term.Type
	// Cut, if set, is an input that may be taken in its place, since the other program has the same values.
	Cut *term.Source

	input *term.Source

	table     *machine.Buffer // a snapshot
	isUniform bool            // all its elements are one term

	site   machine.Site
	under  *Version
	pieces []*piece
	cells  *operation // that has the pieces which are not made yet, or nil
	last   int        // the piece that was found last
}

// A piece is some elements that have one term. Each of its dimensions is an axis of a class, a loop or a side of a family.
type piece struct {
	*affine.Finder
	least, most int64
	sheet       *Sheet
	axes        int     // the first dimensions, along which the shifts of the term's elements go
	loops       []*loop // the next ones, from the outermost in
	family      *family
	grid        affine.Grid // the rest
	// updated, if set, stands in the value for what the element held. Every unit that reaches the element changes it.
	updated *cell
	// bounds are linear in the first digits, and the piece only has the elements at which none is negative.
	bounds []affine.Linear
}

// Current returns the version that a buffer has now.
func (k *Book) Current(b *machine.Buffer) *Version {
	if v := k.underTable(b); v != nil && !b.IsTouched() {
		return v
	}
	table := b.Snapshot()
	table.Lens = nil
	return &Version{Type: b.Type, table: table, isUniform: !b.IsTabulated()}
}

// underTable returns the version that the elements of a buffer have unless a small operation wrote them, or nil if they are constants.
func (k *Book) underTable(b *machine.Buffer) *Version {
	if b.Source != nil {
		return k.aliasOf[b.Source.ID].version
	}
	return k.versions[b]
}

// Supersede gives a buffer a new version, which as yet has no pieces.
func (k *Book) Supersede(b *machine.Buffer, site machine.Site) *Version {
	return &Version{Type: b.Type, site: site, under: k.Current(b)}
}

// Install makes a version the one that a buffer holds.
func (k *Book) Install(b *machine.Buffer, v *Version) {
	k.versions[b] = v
	b.Abstract(func(_ *term.Builder, i int64) term.Term { return k.element(v, affine.Linear{At: i}, fixedSlot) })
}

// AddClass adds to the new versions of a launch what a class of its units writes. It ends the sheet.
func (s *Sheet) AddClass(units affine.Box, footprints []*machine.Footprint, versionOf func(*machine.Buffer) *Version) {
	s.close()
	for _, f := range footprints {
		if len(f.Values) == 0 {
			continue
		}
		v, outer := versionOf(f.Buffer), units.Dims(f.Shift)
		template := piece{sheet: s, axes: len(outer)}
		for i, stretch := range slices.Backward(f.Stretches) {
			outer, template.loops = append(outer, f.Rounds(units)[i]), append(template.loops, stretch.Loop.(*loop))
		}
		stores, updates := s.newGathering(), s.newGathering()
		updated := s.updatedCell(f.Buffer.Type)
		for _, i := range slices.Sorted(maps.Keys(f.Values)) {
			if f.Writes.Has(i) || f.Reads.Has(i) {
				stores.add(member{f.Values[i]}, i)
			} else {
				updates.add(member{s.asUpdate(f.Values[i], s.underTable(f.Buffer), i, updated)}, i)
			}
		}
		v.add(template, outer, stores.finish())
		template.updated = updated
		v.add(template, outer, updates.finish())
	}
	s.summaries = term.Map[summary]{} // they take as much memory as the terms, and only one term of each family is unfolded
}

// updatedCell returns one that stands, in a loop of its own, for an element that atomics update.
func (k *Book) updatedCell(t term.Type) *cell {
	return memo.Get(k.updated, t, func() *cell { return k.plain.open(affine.MaxDepth-1).newCell(t, 0) })
}

// asUpdate returns a value with a cell in the place of what its element held.
func (s *Sheet) asUpdate(value term.Term, under *Version, element int64, updated *cell) term.Term {
	return s.Rebuild(value, map[term.Term]term.Term{}, func(x term.Term) (term.Term, bool) {
		if v := s.View(x); v.Op == term.Input {
			if a, i := s.leaf(x, &v); a.version == under && i == element {
				return updated.state(), true
			}
		}
		return x, s.Flags(x)&term.Anchored == 0
	})
}

func (v *Version) add(template piece, outer []affine.Dim, families []*family) {
	for _, f := range families {
		template.family = f
		for pending := f.grids; len(pending) > 0; pending = pending[1:] {
			p, l := template, pending[0].Lattice(0)
			l.Dims = slices.Concat(outer, l.Dims)
			if p.updated != nil && reachesTwice(l) {
				pending = append(slices.Clip(pending), slicesOf(pending[0], outer, v.site)...)
				continue
			}
			p.Finder, p.grid = affine.NewFinder(l), pending[0]
			p.least, p.most = l.Bounds()
			v.pieces = append(v.pieces, &p)
		}
	}
}

func reachesTwice(l affine.Lattice) bool {
	l.Dims = lists.Filter(l.Dims, func(d affine.Dim) bool { return d.Stride != 0 })
	first, _ := affine.NewFinder(l).Repeat()
	return first != nil
}

// slicesOf divides a grid along a side that takes different units to one element, as the taps of a transposed convolution do.
func slicesOf(g affine.Grid, outer []affine.Dim, site machine.Site) (parts []affine.Grid) {
	if len(g.Sides) == 0 {
		panic(&machine.Unsupported{Site: site, What: "its atomics reach one element from blocks in too many ways"})
	}
	guilty := max(0, slices.IndexFunc(g.Sides, func(s affine.Side) bool {
		return reachesTwice(affine.Lattice{Dims: append(slices.Clip(outer), affine.Dim{Stride: s.Step[0], Count: s.Count})})
	}))
	for i := range g.Sides[guilty].Count {
		rest := slices.Delete(slices.Clone(g.Sides), guilty, guilty+1)
		parts = append(parts, affine.Grid{First: g.First.Plus(g.Sides[guilty].Step, i), Sides: rest})
	}
	return parts
}

// has reports whether the piece has an element, and sets its digits if so.
func (p *piece) has(element int64, digits []int64) bool {
	return p.least <= element && element <= p.most && p.Find(element, digits) &&
		!slices.ContainsFunc(p.bounds, func(b affine.Linear) bool { return b.At+b.Shift.At(digits[:p.axes]) < 0 })
}

// find returns a piece that has an element, and its digits, or nil.
func (v *Version) find(element int64) (*piece, []int64) {
	digits := make([]int64, 0, 2*affine.MaxAxes)
	for tries := 0; ; tries++ {
		for n := range v.pieces {
			i := (v.last + n) % len(v.pieces)
			p := v.pieces[i]
			digits = slices.Grow(digits[:0], len(p.Dims))[:len(p.Dims)]
			if p.has(element, digits) {
				v.last = i
				return p, digits
			}
		}
		if tries > 0 {
			panic("an operation does not write an element of its result")
		} else if v.cells == nil || !v.cells.define(v, element) {
			return nil, nil
		}
	}
}
