package tensorop

import (
	"iter"
	"slices"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/term"
)

// Cells is a Definition as lattices. Neighbouring outer axes along which every tensor runs on are one
// axis here, so that an index is not divided where nothing needs that.
type Cells struct {
	*Definition
	Axes    []CellAxis
	Written affine.Lattice // its first dimensions are the Axes
	Reads   []CellRead
	Work    int64 // of one cell
}

type CellAxis struct {
	Count    int64
	Slide    *Slide // or nil
	isBanded bool
}

// A CellRead is what the first cell reads of an operand, with a stride for each axis.
type CellRead struct {
	Buffer *machine.Buffer
	affine.Lattice
	Strides   []int64
	IsSliding bool
	operand   int
}

// LatticeOf returns the elements of a tensor in its buffer.
func LatticeOf(t *Tensor, site machine.Site) affine.Lattice {
	if t.Type.Bytes() != t.Buffer.ElementSize() {
		panic(&machine.Unsupported{Site: site, What: t.Buffer.Name + " is read or written as another type"})
	}
	l := affine.Lattice{Offset: t.Offset}
	for axis, size := range t.Dims {
		l.Dims = append(l.Dims, affine.Dim{Stride: t.Strides[axis], Count: size})
	}
	return l
}

func (d *Definition) tensors() []*Tensor {
	return lists.Filter(append(slices.Clip(d.Operands), d.Result), func(t *Tensor) bool { return t != nil })
}

func NewCells(d *Definition) *Cells {
	c := &Cells{Definition: d, Work: d.Result.Len() / count(d.Result.Dims[:d.Outer])}
	var kept []int // the last of the axes that each of the Axes stands for
	for axis, size := range d.Result.Dims[:d.Outer] {
		a, last := CellAxis{Count: size, isBanded: d.Diagonals != nil && axis >= d.Outer-2}, len(kept)-1
		if d.Slides != nil {
			a.Slide = d.Slides[axis]
		}
		jumps := func(t *Tensor) bool { return t.Strides[kept[last]] != t.Strides[axis]*size }
		switch {
		case a.isPlain() && size == 1:
		case a.isPlain() && last >= 0 && c.Axes[last].isPlain() && !slices.ContainsFunc(d.tensors(), jumps):
			c.Axes[last].Count, kept[last] = c.Axes[last].Count*size, axis
		default:
			c.Axes, kept = append(c.Axes, a), append(kept, axis)
		}
	}
	for i, t := range d.Operands {
		if t == nil {
			continue
		}
		r := CellRead{Buffer: t.Buffer, Lattice: LatticeOf(t, d.Site), IsSliding: i == 0 && d.Slides != nil, operand: i}
		r.Dims, r.Strides = r.Dims[d.Outer:], lists.Map(kept, func(axis int) int64 { return t.Strides[axis] })
		c.Reads, c.Work = append(c.Reads, r), c.Work+r.Len()
	}
	whole := LatticeOf(d.Result, d.Site)
	c.Written.Offset = whole.Offset
	for i, a := range c.Axes {
		c.Written.Dims = append(c.Written.Dims, affine.Dim{Stride: d.Result.Strides[kept[i]], Count: a.Count})
		if a.Slide != nil {
			c.Work *= a.Slide.Width()
		}
	}
	c.Written.Dims = append(c.Written.Dims, whole.Dims[d.Outer:]...)
	return c
}

func (a CellAxis) isPlain() bool { return a.Slide == nil && !a.isBanded }

// HasRuns reports whether neighbours in the result are neighbouring cells, along a last axis that has no slide.
func (c *Cells) HasRuns() bool {
	last := len(c.Axes) - 1
	return last >= 0 && len(c.Written.Dims) == len(c.Axes) && c.Axes[last].Slide == nil && c.Written.Dims[last].Stride == 1
}

// Rank returns a cell's place among all, in row-major order.
func (c *Cells) Rank(digits []int64) (rank int64) {
	for i, a := range c.Axes {
		rank = rank*a.Count + digits[i]
	}
	return rank
}

// A CellClass is cells that are all computed in one way: those of a box at which no bound is negative.
type CellClass struct {
	Steps  []int64        // from its origin to the cell that it was asked for
	Dims   []affine.Dim   // of the result, along its axes
	Shifts []affine.Shift // by CellRead
	Bounds []affine.Linear
}

// ClassOf needs a cell with at most affine.MaxAxes digits.
func (c *Cells) ClassOf(digits []int64) CellClass {
	class := CellClass{Shifts: make([]affine.Shift, len(c.Reads))}
	for axis, a := range c.Axes {
		p := Pattern{0, a.Count - 1, 1, 1}
		if a.Slide != nil {
			p = a.Slide.PatternOf(digits[axis])
		}
		class.Steps = append(class.Steps, (digits[axis]-p.First)/p.Period)
		class.Dims = append(class.Dims, affine.Dim{Stride: c.Written.Dims[axis].Stride * p.Period, Count: (p.Last-p.First)/p.Period + 1})
		for i, r := range c.Reads {
			class.Shifts[i][axis] = r.Strides[axis] * p.Period
			if r.IsSliding {
				class.Shifts[i][axis] = r.Strides[axis] * p.Step
			}
		}
	}
	for _, diagonal := range c.Diagonals {
		past := affine.Linear{At: -diagonal}
		past.Shift[len(digits)-1], past.Shift[len(digits)-2] = 1, -1
		if past.At+past.Shift.At(digits) < 0 {
			past = affine.Linear{At: -1}.Plus(past, -1)
		}
		class.Bounds = append(class.Bounds, past)
	}
	return class
}

// A Row is the inner axes of a cell as a nest of loops, from the outermost in, with the strides of each tensor.
type Row struct {
	Counts []int64
	Reads  [][]int64
	Result []int64 // nil if a cell has one element
}

// Row returns nil unless the elements of a row are treated alike, there are at least so many, and the loops are few enough.
func (c *Cells) Row(shortest int64, deepest int) *Row {
	if !c.IsRowwise || count(c.Operands[0].Dims[c.Outer:]) < shortest {
		return nil
	}
	row, kept := &Row{}, []int(nil)
	for axis := c.Outer; axis < len(c.Operands[0].Dims); axis++ {
		size, last := c.Operands[0].Dims[axis], len(kept)-1
		jumps := func(t *Tensor) bool { return len(t.Dims) > c.Outer && t.Strides[kept[last]] != t.Strides[axis]*size }
		switch {
		case size == 1:
		case last >= 0 && !slices.ContainsFunc(c.tensors(), jumps):
			row.Counts[last], kept[last] = row.Counts[last]*size, axis
		default:
			row.Counts, kept = append(row.Counts, size), append(kept, axis)
		}
	}
	if len(kept) > deepest {
		return nil
	}
	stridesOf := func(t *Tensor) []int64 {
		if len(t.Dims) == c.Outer {
			return nil
		}
		return lists.Map(kept, func(axis int) int64 { return t.Strides[axis] })
	}
	row.Result, row.Reads = stridesOf(c.Result), lists.Map(c.Reads, func(r CellRead) []int64 { return stridesOf(c.Operands[r.operand]) })
	return row
}

// Rounds stand for all the elements of a row, of which an operation is shown only one.
type Rounds interface {
	// Fold returns what a step for each element in turn has made of a start: before the one that is shown, and after all.
	Fold(t term.Type, start term.Term, step func(sofar term.Term) term.Term) (before, after term.Term)
}

// Evaluate computes one cell apart from memory, from the elements that read gives, and yields those of its result.
// With rounds, which need a Row, only the first of each row takes part.
func (c *Cells) Evaluate(digits []int64, rounds Rounds, read func(which int, i int64) term.Term) iter.Seq2[int64, term.Term] {
	d, e := *c.Definition, c.engine
	detached := func(t *Tensor, standIn func(*term.Builder, int64) term.Term) *Tensor {
		t = t.alias()
		t.Buffer = t.Buffer.Detached(standIn)
		for axis := d.Outer; axis < len(t.Dims) && rounds != nil; axis++ {
			t.Dims[axis] = 1
		}
		return t
	}
	d.Result, d.Operands = detached(d.Result, nil), slices.Clone(d.Operands)
	for which, r := range c.Reads {
		d.Operands[r.operand] = detached(d.Operands[r.operand], func(_ *term.Builder, i int64) term.Term { return read(which, i) })
	}
	if rounds != nil {
		e.row = &shownRow{rounds, count(c.Operands[0].Dims[c.Outer:])}
		defer func() { e.row = nil }()
	}
	d.Compute(indices.Unravel(c.Rank(digits), d.Result.Dims[:d.Outer]), slices.Repeat([]int64{1}, d.Outer))
	return func(yield func(int64, term.Term) bool) {
		for i := range d.Result.Buffer.Written() {
			if !yield(i, e.Element(e.Builder, d.Result.Buffer, i)) {
				return
			}
		}
	}
}
