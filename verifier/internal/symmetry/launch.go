package symmetry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

func (s *survey) Launch(l machine.Launch) error {
	if l.Trace != nil {
		refuse(l.Site, "its order among streams depends on every byte that it uses")
	}
	for _, b := range s.Buffers() {
		s.memoryOf(b)
	}
	st := s.add(&step{site: l.Site, launch: &l, isCutShort: true})
	var err error
	for units := range s.waysToDivide(l) {
		err = term.Catch(func() { s.divide(st, units) })
		_, isRefused := errors.AsType[*machine.Unsupported](err)
		_, overlaps := errors.AsType[*overlap](err)
		if !overlaps && (!isRefused || s.hasFault(st)) && !errors.Is(err, machine.ErrNeedsBlock) && !errors.Is(err, machine.ErrNoLaps) {
			break
		}
	}
	for _, c := range st.classes {
		for _, f := range c.Faults {
			s.Report(f)
		}
		if c.Faults != nil {
			s.leads = append(s.leads, lead{st, []machine.Unit{c.unit(make([]int64, len(c.Axes)))}})
		}
	}
	if o, ok := errors.AsType[*overlap](err); ok {
		s.leads = append(s.leads, lead{st, o.units})
		what := fmt.Sprintf("several blocks use one element of %s, and one of them writes it", o.buffer.Name)
		return cmp.Or(s.RunUnits(l, o.units), error(&machine.Unsupported{Site: o.site, What: what}))
	}
	if err == nil && !s.Failed() {
		s.commit(st)
		s.finishWatching(st)
		st.isCutShort = false
	}
	return err
}

func (s *survey) hasFault(st *step) bool {
	return slices.ContainsFunc(st.classes, func(c *class) bool { return slices.ContainsFunc(c.Faults, s.EndsRun) })
}

// divide finds the classes of a launch and its layers. It stops at the first class that surely has a fault.
func (s *survey) divide(st *step, units []*class) {
	st.classes, st.layers = nil, nil
	for c := range divided(s.Device, *st.launch, units, nil) {
		st.classes = append(st.classes, c)
		if slices.ContainsFunc(c.Faults, s.EndsRun) {
			return
		}
	}
	s.findLayers(st)
}

// An overlap is the error of two units that may race.
type overlap struct {
	buffer *machine.Buffer
	site   machine.Site
	units  []machine.Unit
}

func (*overlap) Error() string { return "two units use one element" }

// A use is a piece, or elements that are only read in the same form.
type use struct {
	*piece
	site   machine.Site
	isRead bool
}

// findLayers lists what the classes read and write. It panics with an overlap if a unit writes what another uses.
func (s *survey) findLayers(st *step) {
	uses := map[*machine.Buffer][]use{}
	for _, c := range st.classes {
		for _, f := range c.Footprints {
			requireShortReach(c, f)
			add := func(elements affine.Set, p piece, isRead bool) {
				for _, l := range elements.Lattices() {
					dims := slices.Concat(c.Dims(f.Shift), f.Rounds(c.Box), l.Dims)
					p.Finder = affine.NewFinder(affine.Lattice{Offset: l.Offset, Dims: dims})
					p.outer, p.class = len(c.Axes), c
					uses[f.Buffer] = append(uses[f.Buffer], use{new(p), f.Site, isRead})
				}
			}
			onlyAtomics := f.Atomics.Without(f.Writes).Without(f.Reads)
			exclusive := maps.Clone(f.Writes)
			exclusive.AddSet(f.Atomics.Without(onlyAtomics))
			add(f.Certain, piece{isCertain: true}, false)
			add(exclusive.Without(f.Certain), piece{}, false)
			byKind := map[term.Term]affine.Set{}
			for i := range onlyAtomics.All() {
				kind := c.AtomicKinds[machine.Element{Buffer: f.Buffer, Index: i}]
				memo.Get(byKind, kind, func() affine.Set { return affine.Set{} }).Add(i, 1)
			}
			for _, kind := range slices.Sorted(maps.Keys(byKind)) {
				add(byKind[kind], piece{isAtomic: true, kind: kind}, false)
			}
			add(f.Reads.Without(exclusive), piece{}, true)
			if len(exclusive)+len(onlyAtomics) > 0 && !slices.ContainsFunc(st.layers, func(l *layer) bool { return l.buffer == f.Buffer }) {
				st.layers = append(st.layers, &layer{buffer: f.Buffer})
			}
		}
	}
	for _, l := range st.layers {
		s.requireApart(l.buffer, uses[l.buffer])
		var certain int64
		for _, u := range uses[l.buffer] {
			if !u.isRead {
				l.pieces = append(l.pieces, u.piece)
			}
			if u.isCertain {
				certain += u.Len()
			}
		}
		l.isTotal = certain == lengthOf(l.buffer)
	}
}

// requireShortReach stops at a unit that reads two elements which terms cannot tell apart.
func requireShortReach(c *class, f *machine.Footprint) {
	if lengthOf(f.Buffer) <= term.MaxElements {
		return
	}
	all := affine.Set{}
	for _, other := range c.Footprints {
		if other.Buffer == f.Buffer {
			all.AddSet(other.Touched())
		}
	}
	requireDistinctTerms(all, f.Buffer.Name, f.Site)
}

func requireDistinctTerms(elements affine.Set, name string, site machine.Site) {
	folded := affine.Set{}
	for i := range elements.All() {
		if folded.Has(i % term.MaxElements) {
			refuse(site, "one result depends on two elements of %s that are a multiple of 2^31 apart", name)
		}
		folded.Add(i%term.MaxElements, 1)
	}
}

func (s *survey) requireApart(b *machine.Buffer, uses []use) {
	for i, u := range uses {
		s.Spend(0)
		if first, second := u.Repeat(); first != nil && !u.isRead && !u.isAtomic {
			panic(&overlap{b, u.site, []machine.Unit{u.class.unit(first), u.class.unit(second)}})
		}
		for _, v := range uses[:i] {
			if u.isRead && v.isRead || u.isAtomic && v.isAtomic {
				continue
			}
			if element, found := affine.Meet(u.Lattice, v.Lattice); found {
				panic(&overlap{b, u.site, []machine.Unit{u.unitOf(element), v.unitOf(element)}})
			}
		}
	}
}

func (p *piece) unitOf(element int64) machine.Unit {
	digits := make([]int64, len(p.Dims))
	p.Find(element, digits)
	return p.class.unit(digits)
}

// commit leaves memory, and the record of who wrote it, as a launch may.
func (s *survey) commit(st *step) {
	suspects := map[*machine.Buffer]int64{}
	for _, c := range slices.Backward(st.classes) {
		maps.Copy(suspects, c.Poisoned)
		s.checkReads(c, suspects)
		for _, f := range c.Footprints {
			if len(f.Reads) > 0 {
				s.Lineage.Use(f.Buffer, 0, f.Buffer.Size, false)
			}
		}
	}
	for _, l := range st.layers {
		suspect, isPoisoned := suspects[l.buffer]
		if !isPoisoned {
			suspect = -1
		}
		s.overwrite(l, suspect)
		if !l.isTotal {
			s.Lineage.Use(l.buffer, 0, l.buffer.Size, false)
		}
		s.Lineage.Use(l.buffer, 0, l.buffer.Size, true)
	}
	s.Lineage.Finish(machine.Worker{Name: st.launch.Kernel.SourceName, IsKernel: true})
}

// checkReads suspects what a unit writes if it reads an element that may be unwritten.
func (s *survey) checkReads(c *class, suspects map[*machine.Buffer]int64) {
	for _, f := range c.Footprints {
		needed := maps.Clone(f.Reads)
		needed.AddSet(f.Atomics)
		for _, l := range needed.Lattices() {
			l.Dims = slices.Concat(c.Dims(f.Shift), f.Rounds(c.Box), l.Dims)
			element, steps := s.checkRead(access{f.Buffer, l}, f.Site), make([]int64, len(l.Dims))
			if element < 0 || !affine.NewFinder(l).Find(element, steps) {
				continue
			}
			for _, g := range c.Footprints {
				for written := range g.Writes.All() {
					suspects[g.Buffer] = written + g.Shift.At(steps[:len(c.Axes)])
					break
				}
			}
		}
	}
}

// finishWatching takes the bytes that a launch uses to be those of its classes, where they shift, up to the size of each buffer.
func (s *survey) finishWatching(st *step) {
	w, isWatched := st.classes[0].Watcher.(machine.ClassWatcher)
	if !isWatched {
		return
	}
	var watchers []machine.Watcher
	var blocks []int64
	var total int64
	bytes := map[*machine.Buffer]int64{}
	for _, c := range st.classes {
		watchers, blocks = append(watchers, c.Watcher), append(blocks, c.Len())
		for _, f := range c.Footprints {
			shifts := affine.Lattice{Dims: lists.Filter(c.Dims(f.Shift), func(d affine.Dim) bool { return d.Stride != 0 })}
			more := min(affine.Distance(f.Touched().Len()*f.Buffer.ElementSize(), shifts.Len()), f.Buffer.Size-bytes[f.Buffer])
			bytes[f.Buffer], total = bytes[f.Buffer]+more, total+more
		}
	}
	w.FinishClasses(watchers, blocks, total)
}
