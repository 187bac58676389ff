package protocol

import (
	"bytes"
	"cmp"
	"math"
	"strings"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/internal/ptx"
	"warpproof/shapes"
	"warpproof/verifier/internal/host"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/tensorop"
)

// A tensor is the whole of an array on the GPU, in row-major order.
type tensor struct {
	*array
	kind shapes.Type
	dims []*poly.Int
}

func (w *walker) count(dims []*poly.Int) *poly.Int {
	n := w.One
	for _, d := range dims {
		n = n.Mul(d)
	}
	return n
}

func (o operation) handle(x *poly.Int) *tensor {
	number := o.fixed(o.under(x, o.state.guard), 32)
	if number < 1 || number > int64(len(o.tensors)) {
		refuse("host code uses a tensor that is undefined")
	}
	return o.tensors[number-1]
}

func (o operation) tensor() *tensor { return o.handle(o.argument(0)) }

func (o operation) adopt(t *tensor) *poly.Int {
	o.changeHolders(t.array, 1)
	o.tensors = append(o.tensors, t)
	return o.Const(int64(len(o.tensors)))
}

func (o operation) hold() {
	if o.argument(0) != o.Zero {
		o.changeHolders(o.tensor().array, o.fixed(o.argument(1), 32))
	}
}

func (o operation) tensorArgument() {
	o.admitFromPython(o.passed(), 0, true)
	switch a := o.passed(); {
	case a.Kind == shapes.NoneArg:
		o.result(o.Zero)
	case a.Kind == shapes.TensorArg && a.value == o.Zero:
		o.result(o.adopt(a.tensor))
	default:
		refuse("%s is not a tensor at every size", a.Text)
	}
}

func (o operation) tensorResult() {
	o.changeHolders(o.tensor().array, 1)
	o.results = append(o.results, o.tensor())
}

// A query is a call of one of host.Queries.
type query struct{ operation }

func (q query) Int(i int) int64                      { return q.fixed(q.argument(i), 32) }
func (q query) Return(n int64)                       { q.result(q.Const(n)) }
func (q query) ReturnSize(size *poly.Int)            { q.result(size) }
func (query) Unsupported(format string, args ...any) { refuse(format, args...) }

func (q query) View() host.View[*poly.Int] {
	t := q.tensor().whole()
	return host.View[*poly.Int]{
		Type: t.kind, Dims: t.dims, Strides: t.strides, Offset: q.Zero, Len: q.count(t.dims), IsContiguous: true, OnGPU: true,
	}
}

func (q query) Axis() int {
	axis, rank := int(q.Int(1)), len(q.tensor().dims)
	if axis < -rank || axis >= rank {
		refuse("a tensor has no dimension %d", axis)
	}
	return (axis + rank) % rank
}

func (q query) ReturnSizes(name string, items []*poly.Int) { q.result(q.list(name, items)) }

// list returns the address of a constant array of 64-bit integers.
func (o operation) list(name string, items []*poly.Int) *poly.Int {
	a := o.newArray(array{name: name, space: ir.Constant, size: o.Const(8 * int64(len(items))), align: 8, origin: new(int)})
	a.contents = func(offset *poly.Int, size int64) *poly.Int {
		if offset.Mod(o.Const(8)) != o.Zero {
			return nil
		}
		o.isLossy = o.isLossy || !offset.IsConst()
		return o.lookUp(offset.Div(o.Const(8)), int64(len(items)), func(i int64) *poly.Int { return items[i] })
	}
	return a.address
}

func (o operation) data() {
	const untyped = -1
	t := o.tensor()
	isOfType := o.fixed(o.argument(1), 32) == untyped || o.elementType(1) == t.kind
	o.require(o.state, o.Bool(isOfType), finding.Assert, "data_ptr may be of another type than %s", t.name)
	o.result(t.size.EQ(o.Zero).Pick(o.Zero, t.address))
}

// An operand is an at::Argument that is a tensor, some integers or a real, or else none of those.
type operand struct {
	tensor   *tensor
	integers []*poly.Int
	isList   bool
	real     *poly.Int // its bits
}

func (o operation) word(address *poly.Int, i int64) *poly.Int {
	return o.read(o.state, address.Plus(8*i), ir.Generic, 8, 1)[0]
}

// operands reads an array of at::Argument, and takes the options out of it.
func (o operation) operands(address *poly.Int, count int64, options *tensorop.Options) (all []operand) {
	for i := range count {
		field := func(n int64) *poly.Int { return o.word(address, 3*i+n) }
		var next operand
		switch o.fixed(field(0), 64) {
		case host.OptionsKind:
			given := host.Options(o.fixed(field(1), 64))
			options.Type, options.Device = cmp.Or(given.Type, options.Type), cmp.Or(given.Device, options.Device)
			options.MemoryFormat = cmp.Or(given.MemoryFormat, options.MemoryFormat)
			continue
		case host.NoneKind: // a default argument
			continue
		case host.HandleKind:
			next.tensor = o.handle(field(1))
		case host.IntegerKind:
			next.integers, next.isList = []*poly.Int{o.fit(o.state, field(1), signed(64))}, true
		case host.RealKind:
			next.real = field(2)
		case host.IntegersKind:
			next.isList = true
			for j := range o.fixed(field(2), 64) {
				next.integers = append(next.integers, o.fit(o.state, o.word(field(1), j), signed(64)))
			}
		case host.ArgumentsKind:
			next.isList = true
			for _, item := range o.operands(field(1), o.fixed(field(2), 64), options) {
				next.integers, next.isList = append(next.integers, item.integers...), next.isList && len(item.integers) == 1
			}
		}
		all = append(all, next)
	}
	return all
}

func (o operation) text(address *poly.Int) string {
	t := o.only(address)
	v, ok := t.array.origin.(*ptx.Variable)
	if !ok || t.offset != o.Zero {
		o.refuse()
	}
	text, _, _ := bytes.Cut(v.Init, []byte{0})
	return string(text)
}

// operate follows the operations of ATen that only make a tensor.
func (o operation) operate() {
	var options tensorop.Options
	name := o.text(o.argument(0))
	args := o.operands(o.argument(1), o.fixed(o.argument(2), 32), &options)
	base, isLike := strings.CutSuffix(name, "_like")
	base, isSibling := strings.CutPrefix(base, "new_")
	count := map[string]int{"empty": 1, "zeros": 1, "ones": 1, "full": 2}[base]
	if isSibling {
		count++
	}
	model, isOnDevice := tensor{kind: shapes.F32}, options.Device == "cuda"
	if len(args) > 0 && args[0].tensor != nil {
		model, isOnDevice = *args[0].tensor, options.Device != "cpu"
	}
	switch hasModel := model.array != nil; {
	case strings.HasPrefix(options.MemoryFormat, "channels") || !isOnDevice:
		refuse("%s is not modelled for all sizes with these options", name)
	case name == "contiguous" && hasModel && len(args) == 1:
		o.untaken = &model
	case name == "clone" && hasModel && len(args) == 1, isLike && hasModel && len(args) == count:
		o.untaken = o.create(cmp.Or(options.Type, model.kind), model.dims)
	case isSibling && hasModel && len(args) == count && count > 1 && args[1].isList:
		o.untaken = o.create(cmp.Or(options.Type, model.kind), args[1].integers)
	case name == base && len(args) == count && count > 0 && args[0].isList && (count == 1 || options.Type != ""):
		o.untaken = o.create(cmp.Or(options.Type, model.kind), args[0].integers)
	default:
		refuse("%s is not modelled for all sizes", name)
	}
	switch made := o.untaken.whole(); base {
	case "zeros":
		o.fill(o.state, made, o.Zero)
	case "ones":
		o.fill(o.state, made, o.One)
	case "full":
		o.requireFit(args[count-1], made.kind)
		o.requireWritten(o.state, &use{values: append(args[count-1].integers, cmp.Or(args[count-1].real, o.Zero))})
		o.fill(o.state, made, o.number(args[count-1]))
	case "clone":
		o.callLibrary(o.state, "copy_", []*view{made}, made, model.whole())
	}
	o.result(o.One)
}

// checkScalar is __wp_check_scalar(type, is_real, whole, real).
func (o operation) checkScalar() {
	scalar := operand{real: o.argument(3)}
	if o.fixed(o.argument(1), 32) == 0 {
		scalar = operand{integers: []*poly.Int{o.fit(o.state, o.argument(2), signed(64))}}
	}
	o.requireFit(scalar, o.elementType(0))
}

// requireFit claims that PyTorch converts a scalar to a type, as tensorop.CheckScalar decides it.
func (o operation) requireFit(scalar operand, to shapes.Type) {
	const problem = "a number may not fit %s"
	for _, x := range scalar.integers {
		low, high := tensorop.IntegerRange(to)
		o.require(o.state, x.Within(o.Const(low), o.Const(high)), finding.Assert, problem, to)
	}
	if scalar.real == nil {
		return
	}
	if bits, known := o.wrap(scalar.real, signed(64)).Int64(); known {
		o.require(o.state, o.Bool(tensorop.RealFits(math.Float64frombits(uint64(bits)), to)), finding.Assert, problem, to)
	} else if !tensorop.IsWideFloat(to) {
		o.require(o.state, o.False, Unmodelled, problem, to)
	}
}

func (o operation) create(kind shapes.Type, dims []*poly.Int) *tensor {
	for _, d := range dims {
		o.require(o.state, d.GE(o.Zero), finding.Assert, "the dimension %s may be negative", d)
	}
	return &tensor{o.allocate(o.count(dims).Times(kind.Bytes()), kind.Bytes()), kind, dims}
}
