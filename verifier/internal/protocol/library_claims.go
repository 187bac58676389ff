package protocol

import (
	"cmp"
	"slices"
	"strings"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/tensorop"
)

// A trace has the guards under which PyTorch found the shape of each result, and those rule out most errors. This file
// claims the rest of what package tensorop checks: the shapes that PyTorch checks only on a device, and all that is about values.

// admitLibrary claims that an operation raises no error, and stays within its tensors.
func (w *walker) admitLibrary(s *state, op *library) {
	if _, isModelled := slices.BinarySearch(tensorop.Operations(), op.name); !isModelled {
		refuse("the ATen operation %s is not modelled", op.name)
	}
	operands := viewsIn(op.args)
	for _, v := range slices.Concat(operands, op.outs) {
		w.requireWithin(s, v)
	}
	if len(operands) > 0 && op.outs[0] == operands[0] {
		w.requireWritable(s, op.outs[0], operands[1:])
	}
	base := strings.TrimSuffix(op.name, "_")
	w.requireShapes(s, base, op)
	w.requireIndices(s, base, op)
	arguments, to := tensorop.Conversions(base, op.outs[0].kind, op.outs[0].array.isOnHost)
	for _, i := range arguments {
		w.requireConversion(s, op.arg(i), to, base == "masked_fill")
	}
}

func (l *library) arg(i int) value {
	if i < len(l.args) {
		return l.args[i]
	}
	return nil
}

// viewsIn returns the tensors among some values, at any depth.
func viewsIn(values []value) (views []*view) {
	for _, v := range values {
		switch v := v.(type) {
		case *view:
			views = append(views, v)
		case []value:
			views = append(views, viewsIn(v)...)
		}
	}
	return views
}

func (v *view) isEmpty() *poly.Cond {
	p := v.offset.Pool()
	isEmpty := p.False
	for _, d := range v.dims {
		isEmpty = isEmpty.Or(d.EQ(p.Zero))
	}
	return isEmpty
}

// span returns the first byte of a view that is not empty, and the one after its last. PyTorch has no negative strides.
func (v *view) span() (start, end *poly.Int) {
	last := v.offset
	for i, d := range v.dims {
		last = last.Add(d.Plus(-1).Mul(v.strides[i]))
	}
	return v.offset.Times(v.kind.Bytes()), last.Plus(1).Times(v.kind.Bytes())
}

func (w *walker) requireWithin(s *state, v *view) {
	start, end := v.span()
	isWithin := start.GE(w.Zero).And(v.array.size.GE(end))
	w.require(s, v.isEmpty().Or(isWithin), finding.OutOfBounds, "a view may reach outside %s", v.array.name)
}

// requireWritable claims that the elements of a view are distinct, and that no other operand overlaps it.
func (w *walker) requireWritable(s *state, to *view, operands []*view) {
	axes := make([]int, len(to.dims))
	for i := range axes {
		axes[i] = len(axes) - 1 - i
	}
	slices.SortStableFunc(axes, func(a, b int) int { return to.strides[a].High.Cmp(to.strides[b].High) })
	areDistinct, reach := w.True, w.Zero
	for _, axis := range axes {
		areDistinct = areDistinct.And(to.dims[axis].EQ(w.One).Or(reach.LT(to.strides[axis])))
		reach = reach.Add(to.dims[axis].Plus(-1).Mul(to.strides[axis]))
	}
	w.require(s, to.isEmpty().Or(areDistinct), Unmodelled, "elements of this view of %s may share an address", to.array.name)
	for _, from := range operands {
		if from.array != to.array {
			continue
		}
		isSame := sameDims(w.Pool, to.dims, from.dims).And(sameDims(w.Pool, to.strides, from.strides)).And(to.offset.EQ(from.offset))
		start, end := to.span()
		fromStart, fromEnd := from.span()
		isApart := start.GE(fromEnd).Or(fromStart.GE(end)).Or(to.isEmpty())
		w.require(s, isSame.And(w.Bool(to.kind.Bytes() == from.kind.Bytes())).Or(isApart), Unmodelled,
			"%s is written from another view that may overlap it", to.array.name)
	}
}

// broadcasts returns when a view can be expanded to a shape.
func (w *walker) broadcasts(from *view, dims []*poly.Int) *poly.Cond {
	fits := w.Bool(len(from.dims) <= len(dims))
	for i := 1; i <= min(len(from.dims), len(dims)); i++ {
		own := from.dims[len(from.dims)-i]
		fits = fits.And(own.EQ(w.One).Or(own.EQ(dims[len(dims)-i])))
	}
	return fits
}

// perChannel lists the arguments that have an element for each channel of the result.
var perChannel = map[string][]int{
	"convolution": {2}, "native_batch_norm": {1, 2, 3, 4}, "_native_batch_norm_legit_no_training": {1, 2, 3, 4},
	"native_group_norm": {1, 2},
}

// expanded lists the arguments that are broadcast to the result.
var expanded = map[string][]int{"copy": {1}, "addmm": {0}, "baddbmm": {0}, "addmv": {0}, "masked_fill": {1}}

func (w *walker) requireShapes(s *state, name string, op *library) {
	fits, result := w.True, op.outs[0].dims
	for _, i := range perChannel[name] {
		if v, ok := op.arg(i).(*view); ok {
			fits = fits.And(w.count(v.dims).EQ(result[1]))
		}
	}
	for _, i := range expanded[name] {
		if v, ok := op.arg(i).(*view); ok {
			fits = fits.And(w.broadcasts(v, result))
		}
	}
	w.require(s, fits.And(w.fitsAxes(name, op)), finding.Assert, "the operands of %s may not fit each other", op.name)
}

// fitsAxes returns what single operations need of their operands.
func (w *walker) fitsAxes(name string, op *library) *poly.Cond {
	dimsOf := func(i int) []*poly.Int { return op.arg(i).(*view).dims }
	switch name {
	case "max", "min":
		return op.arg(0).(*view).isEmpty().Not().Or(op.outs[0].isEmpty())
	case "convolution":
		if isTransposed, _ := op.arg(6).(bool); isTransposed {
			return dimsOf(0)[1].EQ(dimsOf(1)[0])
		}
	case "index_add":
		slabs := slices.Clone(dimsOf(0))
		slabs[op.axis(1)] = w.count(dimsOf(2))
		return sameDims(w.Pool, slabs, dimsOf(3))
	case "index_put":
		subscripts := op.arg(1).([]value)
		first, indices := slices.IndexFunc(subscripts, func(v value) bool { return v != nil }), viewsIn(subscripts)
		if first+len(indices) != len(subscripts) {
			refuse("index_put is not modelled for all sizes with indices that are not adjacent")
		}
		fits, shape := w.True, indices[0].dims
		for _, index := range indices[1:] {
			fits = fits.And(w.broadcasts(index, shape))
		}
		return fits.And(w.broadcasts(op.arg(2).(*view), slices.Concat(dimsOf(0)[:first], shape, dimsOf(0)[len(subscripts):])))
	}
	return w.True
}

// axis returns the dimension of the first argument that another names.
func (l *library) axis(i int) int {
	rank := len(l.arg(0).(*view).dims)
	axis, isFixed := l.arg(i).(*poly.Int).Int64()
	if !isFixed || rank == 0 {
		refuse("%s is not modelled for all sizes along this dimension", l.name)
	}
	return (int(axis) + rank) % rank
}

// requireIndices claims that each element of an index is a coordinate on its axis.
func (w *walker) requireIndices(s *state, name string, op *library) {
	require := func(index value, axis int, wraps bool, ignored *poly.Int) {
		of, ok := op.arg(0).(*view)
		indices, isGiven := index.(*view)
		if !isGiven {
			return
		} else if !ok || len(of.dims) == 0 || indices.kind != shapes.I64 && indices.kind != shapes.I32 {
			refuse("%s is not modelled for all sizes with these arguments", op.name)
		}
		size := of.dims[axis]
		x, exists := w.anyElement(indices)
		holds := x.Within(w.Bool(wraps).Pick(size.Times(-1), w.Zero), size.Plus(-1)).Or(x.EQ(cmp.Or(ignored, x.Plus(1))))
		w.require(s, exists.Implies(holds), finding.OutOfBounds, "%s may be given an index that is out of range", op.name)
	}
	switch name {
	case "embedding":
		require(op.arg(1), 0, false, nil)
	case "gather", "index_select", "index_add", "scatter", "scatter_add", "scatter_reduce":
		require(op.arg(2), op.axis(1), false, nil)
	case "index", "_unsafe_index", "index_put":
		for axis, index := range op.arg(1).([]value) {
			require(index, axis, true, nil)
		}
	case "nll_loss_forward", "nll_loss2d_forward":
		require(op.arg(1), min(len(op.arg(0).(*view).dims)-1, 1), false, op.arg(4).(*poly.Int))
	}
}

// anyElement returns an integer that may be each element of a view, where a condition holds.
func (w *walker) anyElement(v *view) (x *poly.Int, exists *poly.Cond) {
	offset, exists := v.offset, w.True
	for i, d := range v.dims {
		at := w.unknownWithin(w.Zero, w.Big(d.High), 0)
		offset, exists = offset.Add(at.Mul(v.strides[i])), exists.And(at.LT(d))
	}
	bytes := v.kind.Bytes()
	x = w.anything(int(bytes) * 8)
	if w.isUnchanged(v.array) {
		x = w.constant(v.array, offset.Times(bytes), bytes)
	}
	return w.wrap(x, number{int(bytes) * 8, v.kind.IsSigned()}), exists
}

// requireConversion claims that PyTorch converts a scalar to a type, as tensorop.CheckScalar decides it.
func (w *walker) requireConversion(s *state, scalar value, to shapes.Type, takesTensor bool) {
	const problem = "a number may not fit %s"
	switch x := scalar.(type) {
	case *poly.Int:
		low, high := tensorop.IntegerRange(to)
		w.require(s, x.Within(w.Const(low), w.Const(high)), finding.Assert, problem, to)
	case *realNumber:
		if x.op == realConstant {
			w.require(s, w.Bool(tensorop.RealFits(x.constant, to)), finding.Assert, problem, to)
			return
		}
		low, high := tensorop.RealRange(to)
		least, greatest := x.bounds()
		w.require(s, w.Bool(low <= least && greatest <= high), Unmodelled, problem, to)
	case item:
		w.require(s, w.Bool(tensorop.IsWideFloat(to) || x.kind == to), Unmodelled, problem, to)
	case *view:
		if takesTensor {
			w.requireConversion(s, item{x}, to, false)
		}
	}
}
