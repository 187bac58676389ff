package protocol

import (
	"math"
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
)

// A view is some elements of an array. Its strides and its offset count elements of its kind, which need not be
// the kind that wrote them: cudaMemset and cudaMemcpy have views of bytes. Any stride will do for a dimension of 1.
type view struct {
	array         *array
	kind          shapes.Type
	dims, strides []*poly.Int
	offset        *poly.Int
}

// A library is an operation of ATen, under the name and with the arguments that package tensorop takes: `y = softmax(x, 1)`.
// It writes every element of its outs, and nothing else. One that works in place has its first argument there.
type library struct {
	place
	name string
	args []value
	outs []*view
}

// A value is an argument of a library: a *view, an item, a *poly.Int, a *realNumber, a bool, a string, a []value of
// any of those, or nil for None. A type to convert to is that of the outs.
type value any

// An item is the number that a view of one element holds, such as a scalar of %shapes.
type item struct{ *view }

// A realNumber is a double that is computed from the sizes alone, such as D ** -0.5. As the source of a function
// with no arguments, it is rounded to that function's width.
type realNumber struct {
	op       realOp
	constant float64   // of a realConstant
	integer  *poly.Int // of a realInteger
	args     []*realNumber
}

type realOp string

const (
	realConstant realOp = "constant"
	realInteger  realOp = "integer"
	realAdd      realOp = "add"
	realSub      realOp = "sub"
	realMul      realOp = "mul"
	realDiv      realOp = "div"
	realPow      realOp = "pow" // a root too
	realLog      realOp = "log" // natural
)

// whole returns the view of all of a tensor.
func (t *tensor) whole() *view {
	p := t.size.Pool()
	strides, stride := slices.Clone(t.dims), p.One
	for i, d := range slices.Backward(t.dims) {
		strides[i], stride = stride, stride.Mul(d.Max(p.One))
	}
	return &view{t.array, t.kind, t.dims, strides, p.Zero}
}

// bytesAt returns the view of some bytes in a row.
func (t target) bytesAt(count *poly.Int) *view {
	return &view{t.array, shapes.U8, []*poly.Int{count}, []*poly.Int{count.Pool().One}, t.offset}
}

// final returns where a tensor of the question is when the program ends, or nil if that is not known.
func (p *protocol) final(name string) *view {
	if result, ok := p.results[name]; ok {
		return result
	} else if t := p.tensors[name]; t != nil {
		return t.whole()
	}
	return nil
}

// callLibrary adds an operation to the protocol.
func (w *walker) callLibrary(s *state, name string, outs []*view, args ...value) {
	for _, out := range outs {
		if out.array.origin != nil {
			w.written[out.array.origin] = true
		}
	}
	w.nodes = append(w.nodes, &library{w.place(s), name, args, outs})
}

// fill sets every element of a view to a number, which is nil if it is not known.
func (w *walker) fill(s *state, to *view, number value) {
	if number == nil {
		if to.array.origin != nil {
			w.written[to.array.origin] = true
		}
		w.nodes = append(w.nodes, &overwrite{w.place(s), to.array, to})
	} else {
		w.callLibrary(s, "fill_", []*view{to}, to, number)
	}
}

// number returns an operand of C++ as a value, or nil if it depends on data.
func (o operation) number(scalar operand) value {
	if len(scalar.integers) == 1 && !scalar.integers[0].Has(poly.Run) {
		return scalar.integers[0]
	} else if scalar.real == nil {
		return nil
	}
	if bits, known := o.wrap(scalar.real, signed(64)).Int64(); known {
		return &realNumber{op: realConstant, constant: math.Float64frombits(uint64(bits))}
	}
	return nil
}

// bounds returns an interval that holds a real at all sizes. Its ends are NaN if none is known.
func (r *realNumber) bounds() (low, high float64) {
	switch r.op {
	case realConstant:
		return r.constant, r.constant
	case realInteger:
		low, _ = r.integer.Low.Float64()
		high, _ = r.integer.High.Float64()
		return low, high
	}
	a, b := r.args[0].bounds()
	c, d := r.args[len(r.args)-1].bounds()
	if r.op == realDiv && c <= 0 || (r.op == realPow || r.op == realLog) && a <= 0 {
		return math.NaN(), math.NaN()
	}
	// Each is monotonic in each argument.
	apply := map[realOp]func(x, y float64) float64{
		realAdd: func(x, y float64) float64 { return x + y }, realSub: func(x, y float64) float64 { return x - y },
		realMul: func(x, y float64) float64 { return x * y }, realDiv: func(x, y float64) float64 { return x / y },
		realPow: math.Pow, realLog: func(x, _ float64) float64 { return math.Log(x) },
	}[r.op]
	corners := []float64{apply(a, c), apply(a, d), apply(b, c), apply(b, d)}
	return slices.Min(corners), slices.Max(corners)
}
