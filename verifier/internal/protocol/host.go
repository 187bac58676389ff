package protocol

import (
	"cmp"
	"slices"

	"warpproof/internal/poly"
	"warpproof/internal/ptx"
	"warpproof/shapes"
	"warpproof/verifier/internal/host"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/limits"
	"warpproof/verifier/internal/tensorop"
)

// hostSide is what the walk knows of the call statement in progress.
type hostSide struct {
	arguments    []argument
	tensors      []*tensor // by handle, counted from 1
	results      []*tensor
	untaken      *tensor
	pending      map[*array]pendingLaunch
	isFromPython bool
	hostLoops    int // around the current launch
}

type pendingLaunch struct {
	kernel *ptx.Function
	shapes.Configuration
}

// services are the functions of the stand-in headers that the walk follows. All work is on one stream.
var services map[string]func(operation)

func init() {
	services = map[string]func(operation){
		"__wp_is_none":          func(o operation) { o.answer(o.passed().Kind == shapes.NoneArg) },
		"__wp_is_real":          func(o operation) { o.answer(o.passed().isReal()) },
		"__wp_pointer_argument": func(o operation) { o.result(o.pointer(o.passed())) },
		"__wp_scalar_argument":  operation.scalarArgument,
		"__wp_tensor_argument":  operation.tensorArgument,
		"__wp_tensor_result":    operation.tensorResult,
		"__wp_scalar_result":    operation.scalarResult,

		"__wp_hold":         operation.hold,
		"__wp_data":         operation.data,
		"__wp_operate":      operation.operate,
		"__wp_check_scalar": operation.checkScalar,
		"__wp_take":         func(o operation) { o.result(o.adopt(o.untaken)) },

		"__wp_allocate":       operation.allocateOnDevice,
		"__wp_release":        operation.release,
		"__wp_set":            operation.set,
		"__wp_copy":           operation.copy,
		"__wp_wait":           func(operation) {},
		"__wp_enqueue":        func(o operation) { o.only(o.argument(1)).array.isPooled = true },
		"__wp_current_stream": func(o operation) { o.result(o.Zero) },
		"__wp_last_error":     func(o operation) { o.result(o.Zero) },
		"__wp_opt_in":         operation.optIn,
		host.BeginLaunch:      operation.beginLaunch,
		host.EndLaunch:        operation.endLaunch,
	}
	for name, answer := range host.Queries[*poly.Int]() {
		services[name] = func(o operation) { answer(query{o}) }
	}
}

func (o operation) answer(holds bool) { o.result(o.Bool(holds).Indicator()) }

// fixed returns a signed integer that must be the same at all sizes.
func (o operation) fixed(x *poly.Int, bits int) int64 {
	n, ok := o.wrap(x, signed(bits)).Int64()
	if !ok {
		refuse("this call is not the same at all sizes")
	}
	return n
}

func (o operation) passed() argument { return o.arguments[o.fixed(o.argument(0), 32)] }

func (o operation) elementType(i int) shapes.Type { return host.ElementType(query{o}, i) }

func (o operation) scalarArgument() {
	t := o.elementType(1)
	o.admitFromPython(o.passed(), tensorop.TypeOf(t), false)
	o.write(o.state, o.argument(2), ir.Generic, t.Bytes(), o.scalar(o.state, o.passed(), tensorop.TypeOf(t), t == shapes.Bool))
}

func (o operation) scalarResult() {
	o.requireWritten(o.state, &use{values: o.read(o.state, o.argument(1), ir.Generic, o.elementType(0).Bytes(), 1)})
	o.results = append(o.results, nil)
}

func (o operation) requireDefaultStream(i int) {
	if o.argument(i) != o.Zero {
		refuse("streams are not modelled for all sizes")
	}
}

func (o operation) beginLaunch() {
	l := pendingLaunch{kernel: o.kernelAt(o.argument(0))}
	for i := range 3 {
		axis := func(arg int) *poly.Int {
			return o.fit(o.state, o.peek(o.state, o.slot(o.call.Arguments[arg]), int64(4*i), 4), unsigned(32))
		}
		l.Grid[i], l.Block[i] = axis(1), axis(2)
	}
	l.SharedBytes = o.fit(o.state, o.argument(3), unsigned(32))
	buffer := o.newArray(array{name: "the arguments", space: ir.Local, size: o.Const(host.ArgumentBytes), align: tensorAlignment})
	o.pending[buffer] = l
	o.result(buffer.generic())
}

func (o operation) endLaunch() {
	o.requireDefaultStream(1)
	buffer := o.only(o.argument(0)).array
	l, ok := o.pending[buffer]
	if !ok {
		o.refuse()
	}
	optIn, offsets := cmp.Or(o.state.cells[o.optInOf(l.kernel)].x, o.Zero), host.ArgumentOffsets(l.kernel)
	o.start(o.state, l.kernel, l.Configuration, optIn, func(s *state, i int, to *array) { s.transfer(to, o.state, buffer, offsets[i]) })
	o.state.forget(func(l location) bool { return l.array == buffer })
	o.result(o.Zero)
}

// The cell holds one more than the limit that was set, so that 0 can mean none.
func (w *walker) optInOf(kernel *ptx.Function) location {
	return location{w.clocks, int64(-1 - slices.Index(w.image.Module.Functions, kernel))}
}

func (o operation) optIn() {
	kernel, bytes := o.kernelAt(o.argument(0)), o.fit(o.state, o.argument(1), signed(32))
	_, most := limits.DynamicShared(o.image.Module.Target, o.image.SharedLayout(kernel).Size)
	o.require(o.state, bytes.Within(o.Zero, o.Const(most)), Unmodelled, "opting in to this much shared memory may fail")
	o.state.cells[o.optInOf(kernel)] = cell{x: bytes.Plus(1)}
	o.result(o.Zero)
}
