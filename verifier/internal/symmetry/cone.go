package symmetry

import (
	"context"
	"slices"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A cone is all that some elements depend on in one program. It goes back through the steps, from the elements to the
// units and cells that write them, and on to what those read. Its methods panic with a *machine.Unsupported if that is too much.
type cone struct {
	*survey
	ctx    context.Context
	plan   plan
	cuts   map[*layer]*term.Source
	read   map[string]affine.Set // of the inputs, by name
	budget int64                 // in operations on one element
	wanted map[*machine.Buffer]affine.Set
	site   machine.Site // of the step that it has come to
}

func (s *survey) newCone(ctx context.Context, budget int64) *cone {
	return &cone{survey: s, ctx: ctx, plan: plan{}, read: map[string]affine.Set{}, budget: budget, wanted: map[*machine.Buffer]affine.Set{}}
}

// include adds the work of another cone, which is complete.
func (c *cone) include(other *cone) {
	c.plan.add(other.plan)
	for name, elements := range other.read {
		memo.Get(c.read, name, func() affine.Set { return affine.Set{} }).AddSet(elements)
	}
}

func (c *cone) sampler() sampler {
	return sampler{survey: c.survey, plan: c.plan, cuts: c.cuts, read: c.read}
}

func (c *cone) demandOn(b *machine.Buffer) affine.Set {
	return memo.Get(c.wanted, b, func() affine.Set { return affine.Set{} })
}

func (c *cone) spend(work int64) {
	const betweenPolls = 1 << 16
	if work > c.budget {
		refuse(c.site, "one result depends on too many elements")
	} else if c.budget%betweenPolls <= work && c.ctx.Err() != nil {
		panic(c.ctx.Err())
	}
	c.budget -= work
}

// traceBack starts from what is wanted of the buffers as they are after so many steps.
func (c *cone) traceBack(steps int) {
	for _, st := range slices.Backward(c.steps[:steps]) {
		if st.reads != nil { // an operation that every run carries out, and whose result host code may pass on
			c.demandOn(st.reads.buffer).AddLattice(st.reads.Lattice, 0)
		} else {
			c.passThrough(st)
		}
	}
	for b, elements := range c.wanted {
		if input := c.memoryOf(b).input; input != nil {
			c.reach(input, elements)
		}
	}
	clear(c.wanted)
}

func (c *cone) reach(input *term.Source, elements affine.Set) {
	read := memo.Get(c.read, input.Name, func() affine.Set { return affine.Set{} })
	read.AddSet(elements)
	if input.Len > term.MaxElements {
		requireDistinctTerms(read, input.Name, 0)
	}
}

func (c *cone) passThrough(st *step) {
	c.site = st.site
	// A step may read what it writes, so all its demands are taken before any is added.
	demands := lists.Map(st.layers, func(l *layer) affine.Set {
		defer delete(c.wanted, l.buffer)
		return c.wanted[l.buffer]
	})
	p := &passage{cone: c, step: st, entered: map[entry]bool{}}
	for i, l := range st.layers {
		if cut := c.cuts[l]; cut != nil {
			c.reach(cut, demands[i])
			continue
		} else if len(demands[i]) == 0 || st.number < 0 {
			c.demandOn(l.buffer).AddSet(demands[i])
			continue
		}
		p.chosen = c.plan.of(st)
		p.chosen.keep(c.Number(l.buffer), demands[i])
		for element, count := range demands[i].Runs() {
			for end := element + count; element < end; {
				element += p.follow(l, element, end-element)
			}
		}
	}
}

// A passage is a cone on its way back through one step.
type passage struct {
	*cone
	*step
	chosen  *selection
	digits  []int64
	entered map[entry]bool
}

// An entry is a unit, a cell or one of their reads.
type entry struct {
	of any
	at [3]int64
}

func (p *passage) isNew(e entry) bool {
	isNew := !p.entered[e]
	p.entered[e] = true
	return isNew
}

// follow finds who writes the first of some neighbouring elements, which stays wanted unless one surely
// does. It returns how many of them it has dealt with.
func (p *passage) follow(l *layer, element, count int64) int64 {
	p.spend(1)
	for _, piece := range l.pieces {
		p.digits = slices.Grow(p.digits[:0], len(piece.Dims))[:len(piece.Dims)]
		if !piece.Find(element, p.digits) {
			continue
		}
		switch digits, last := p.digits[:piece.outer], piece.outer-1; {
		case piece.class == nil && p.cells.HasRuns():
			count = min(count, piece.Dims[last].Count-digits[last])
			p.enterCells(digits, count)
			return count
		case piece.class == nil:
			p.enterCells(digits, 1)
		case piece.isAtomic:
			p.enterEach(piece, element)
		default:
			p.enterUnit(piece.class, digits)
		}
		if piece.isCertain {
			return 1
		}
	}
	p.demandOn(l.buffer).Add(element, 1)
	return 1
}

// enterEach enters all the units of a class that update one element.
func (p *passage) enterEach(piece *piece, element int64) {
	counts := slices.Repeat([]int64{1}, piece.outer)
	for i, d := range piece.Dims[:piece.outer] {
		if d.Stride == 0 {
			counts[i] = d.Count
		}
	}
	total := shapes.Tensor{Dims: counts}.Len()
	if affine.Distance(total, piece.class.work()) > p.budget {
		p.spend(affine.Far)
	}
	for digits := range piece.FindAll(element) {
		for i := range total {
			steps := indices.Unravel(i, counts)
			for axis := range steps {
				steps[axis] += digits[axis]
			}
			p.enterUnit(piece.class, steps)
		}
	}
}

// work is that of one unit, in operations on one element. Threads that run side by side share some.
func (c *class) work() int64 {
	if c.byThread {
		return affine.Distance(c.Instructions+c.Skipped, 4)
	}
	return affine.Distance(c.Instructions+c.Skipped, 32)
}

func (p *passage) enterUnit(c *class, steps []int64) {
	unit := c.unit(steps)
	if !p.isNew(entry{c, unit.At}) {
		return
	}
	p.chosen.units[unit] = true
	const workOfANode = 32
	nodes := min(p.growth*float64(c.Instructions+c.Skipped)*workOfANode, affine.Far)
	p.spend(affine.Distance(max(c.work(), int64(nodes)), max(c.lapCount, 1)))
	for _, f := range c.Footprints {
		for _, l := range c.readsOf(f) {
			p.want(f.Buffer, affine.Lattice{Offset: l.Offset, Dims: slices.Concat(f.RoundsAt(steps), l.Dims)}, f.Shift.At(steps))
		}
	}
}

func (c *class) readsOf(f *machine.Footprint) []affine.Lattice {
	if c.reads == nil {
		c.reads = map[*machine.Footprint][]affine.Lattice{}
	}
	return memo.Get(c.reads, f, f.Reads.Lattices)
}

func (p *passage) want(b *machine.Buffer, l affine.Lattice, offset int64) {
	if l.Len() > 0 {
		p.spend(l.Len())
		p.demandOn(b).AddLattice(l, offset)
	}
}

// enterCells takes so many along the last axis.
func (p *passage) enterCells(digits []int64, count int64) {
	rank := p.cells.Rank(digits)
	if count == 1 && p.chosen.cells.Has(rank) {
		return
	}
	p.spend(affine.Distance(p.cells.Work, count))
	p.chosen.cells.Add(rank, count)
	for i := range p.cells.Reads {
		r := &p.cells.Reads[i]
		var offset int64
		var of any = r
		reads := r.Lattice
		widen := func(d affine.Dim) { reads.Dims, of = append(slices.Clip(reads.Dims), d), [2]any{of, d} }
		for axis, a := range p.cells.Axes {
			first := digits[axis]
			if a.Slide != nil && r.IsSliding {
				var window affine.Dim
				first, window.Stride, window.Count = a.Slide.Reads(first)
				widen(affine.Dim{Stride: window.Stride * r.Strides[axis], Count: window.Count})
			}
			offset += first * r.Strides[axis]
		}
		if last := len(r.Strides) - 1; count > 1 && r.Strides[last] != 0 {
			widen(affine.Dim{Stride: r.Strides[last], Count: count})
		}
		if p.isNew(entry{of, [3]int64{offset}}) {
			p.want(r.Buffer, reads, offset)
		}
	}
}
