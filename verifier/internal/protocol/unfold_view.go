package protocol

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/aten"
	"warpproof/verifier/internal/indexed"
)

// A viewWrite gives each element of a view a value. No two of them share an address.
type viewWrite struct {
	*unfolder
	place
	array         *array
	dims, strides []*poly.Int
	offset        *poly.Int
	value         func(index []*poly.Int) *indexed.Expr
}

// over returns what the array holds afterwards, if the view has elements of so many bytes.
func (w *viewWrite) over(older *indexed.Tensor, bytes int64) *indexed.Tensor {
	unit := int64(older.Type.Width() / 8)
	isFollowed := w.guard.Weaken(w.hasData) == w.guard &&
		!slices.ContainsFunc(slices.Concat(w.dims, w.strides, []*poly.Int{w.offset}), w.hasData)
	for ; bytes > unit; bytes /= 2 {
		w = w.halved(uint(4 * bytes))
	}
	for ; bytes < unit && isFollowed; bytes *= 2 {
		w, isFollowed = w.paired()
	}
	if !isFollowed {
		return w.lost(w.array, w.gap(w.position, "it is not followed which elements of %s this writes", w.array.name))
	} else if order, ok := w.denseOrder(); ok {
		return w.asStretch(older, order)
	}
	return w.asLayer(older)
}

// always reports whether a condition holds whenever something is written.
func (w *viewWrite) always(c *poly.Cond) bool {
	otherwise := c.Not().And(w.guard)
	for _, size := range w.dims {
		otherwise = otherwise.And(size.GE(w.One))
	}
	return otherwise == w.False || w.solver.neverQuickly(otherwise)
}

// halved returns the same write with a last axis for the halves of each element, which have so many bits.
func (w *viewWrite) halved(bits uint) *viewWrite {
	half, rank := *w, len(w.dims)
	half.dims, half.offset = append(slices.Clip(w.dims), w.Const(2)), w.offset.Times(2)
	half.strides = append(lists.Map(w.strides, func(x *poly.Int) *poly.Int { return x.Times(2) }), w.One)
	half.value = func(index []*poly.Int) *indexed.Expr {
		whole := w.value(index[:rank])
		return w.Choose(index[rank], true, w.Slice(whole, 0, bits), w.Slice(whole, bits, bits))
	}
	return &half
}

// paired returns the same write with elements twice as wide, if it is a row of whole pairs.
func (w *viewWrite) paired() (*viewWrite, bool) {
	two, pair := w.Const(2), *w
	if len(w.dims) != 1 || !w.always(w.strides[0].EQ(w.One).And(w.offset.Mod(two).EQ(w.Zero)).And(w.dims[0].Mod(two).EQ(w.Zero))) {
		return w, false
	}
	pair.dims, pair.offset = []*poly.Int{w.dims[0].Div(two)}, w.offset.Div(two)
	pair.value = func(index []*poly.Int) *indexed.Expr {
		low := index[0].Times(2)
		return w.Join(w.value([]*poly.Int{low}), w.value([]*poly.Int{low.Plus(1)}))
	}
	return &pair, true
}

// denseOrder returns the axes that are not 1, the slowest first, if the view leaves no gaps.
func (w *viewWrite) denseOrder() (order []int, ok bool) {
	var left []int
	for axis, size := range slices.Backward(w.dims) {
		if size != w.One {
			left = append(left, axis)
		}
	}
	for stride := w.One; len(left) > 0; stride = stride.Mul(w.dims[order[0]]) {
		i := slices.IndexFunc(left, func(axis int) bool { return w.always(w.strides[axis].EQ(stride).Or(w.dims[axis].EQ(w.One))) })
		if i < 0 {
			return nil, false
		}
		order = slices.Insert(order, 0, left[i])
		left = slices.Delete(left, i, i+1)
	}
	return order, true
}

// asStretch finds the coordinates of an element by division.
func (w *viewWrite) asStretch(older *indexed.Tensor, order []int) *indexed.Tensor {
	dims, count := lists.Map(order, func(axis int) *poly.Int { return w.dims[axis] }), w.One
	for _, size := range dims {
		count = count.Mul(size)
	}
	fills := w.guard.And(w.offset.EQ(w.Zero)).And(count.Times(int64(older.Type.Width() / 8)).GE(w.array.size))
	isWhole := fills == w.True || w.solver.neverQuickly(fills.Not())
	return indexed.Defined(older.Type, func(at *poly.Int) *indexed.Expr {
		rank, index := at.Sub(w.offset), slices.Repeat([]*poly.Int{w.Zero}, len(w.dims))
		for i, x := range aten.Coordinates(rank, dims) {
			index[order[i]] = x
		}
		if isWhole { // a safe program uses nothing outside the array
			return w.value(index)
		}
		return w.When(w.guard.And(rank.Within(w.Zero, count.Plus(-1))), w.value(index), w.Element(older, at))
	})
}

// asLayer has a block store each element.
func (w *viewWrite) asLayer(older *indexed.Tensor) *indexed.Tensor {
	l := &indexed.Layer{
		Type: older.Type, Domain: w.guard, Older: func(at *poly.Int) *indexed.Expr { return w.Element(older, at) },
		Tangled: w.gap(w.position, "it was not found which elements of %s this writes", w.array.name),
	}
	at, index := w.offset, slices.Repeat([]*poly.Int{w.Zero}, len(w.dims))
	for axis, size := range w.dims {
		if size != w.One {
			v := w.Index("coordinate", size.Max(w.One))
			l.Blocks, l.Domain = append(l.Blocks, v), l.Domain.And(v.Value.LT(size))
			at, index[axis] = at.Add(v.Value.Mul(w.strides[axis])), v.Value
		}
	}
	l.Writes = []indexed.Write{{Stores: func() []*indexed.Expr { return []*indexed.Expr{w.Store(at, w.value(index))} }}}
	return indexed.Layered(l)
}
