package protocol

import (
	"fmt"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine"
)

// allocate returns new memory of the GPU, with no holder.
func (o operation) allocate(size *poly.Int, element int64) *array {
	o.require(o.state, size.Within(o.Zero, o.Const(machine.MaxBufferSize)), Unmodelled, "an allocation of %s bytes may fail", size)
	name := fmt.Sprint("allocation@", o.at.ProgramLine())
	a := o.newArray(array{name: name, space: ir.Global, size: size, element: element, align: tensorAlignment, isAllocated: true})
	o.state.cells[o.holdersOf(a)] = cell{x: o.Zero}
	return a
}

func (w *walker) holdersOf(a *array) location { return location{w.holders, int64(a.id)} }

// requireLive claims that an allocation has not been freed, when s is reached.
func (w *walker) requireLive(s *state, a *array) {
	isLive := w.False
	if holders := w.launcher.cells[w.holdersOf(a)].x; holders != nil {
		isLive = holders.GE(w.One)
	}
	w.require(s, isLive, finding.OutOfBounds, "%s may be used after it is freed", a.name)
}

func (o operation) changeHolders(a *array, by int64) {
	if l := o.holdersOf(a); o.state.cells[l].x != nil {
		o.state.count(l, by)
	}
}

// only returns the one array that a pointer of host code leads to.
func (o operation) only(address *poly.Int) target {
	targets := o.targets(address)
	if len(targets) != 1 || targets[0].array == nil {
		refuse("it is not known which memory this call is given")
	}
	return targets[0]
}

func (o operation) requireDeviceMemory(i int) {
	if o.argument(i) != o.Zero {
		refuse("managed and pinned memory are not modelled for all sizes")
	}
}

func (o operation) allocateOnDevice() {
	o.requireDeviceMemory(1)
	a := o.allocate(o.fit(o.state, o.argument(0), unsigned(64)), 0)
	o.changeHolders(a, 1)
	o.result(a.address)
}

func (o operation) release() {
	o.requireDeviceMemory(1)
	if o.argument(0) == o.Zero {
		return
	}
	t := o.only(o.argument(0))
	if !t.array.isAllocated || t.array.element > 0 || t.offset != o.Zero {
		refuse("host code frees memory that cudaMalloc did not allocate")
	} else if t.array.isPooled && o.argument(2) != o.Zero {
		refuse("memory from cudaMallocAsync that is not freed on the default stream is not modelled for all sizes")
	}
	o.launcher = o.state
	o.requireLive(o.state, t.array)
	o.changeHolders(t.array, -1)
}

// unlessEmpty returns the address that a tensor's pointer has if it is not null, and claims that no
// bytes are asked for if it is.
func (o operation) unlessEmpty(address, bytes *poly.Int) *poly.Int {
	targets := o.targets(address)
	if len(targets) != 2 || (targets[0].array == nil) == (targets[1].array == nil) {
		return address
	}
	t := targets[0]
	if t.array == nil {
		t = targets[1]
	}
	o.require(o.state, t.when.Or(bytes.EQ(o.Zero)), finding.OutOfBounds, "a copy may be outside %s", t.array.name)
	return o.under(address, t.when)
}

// stretch claims that one end of a copy is whole, and returns it. Its address and its pitch are arguments i and i+1.
func (o operation) stretch(i int, width, rows *poly.Int, v verb) *view {
	width = o.fit(o.state, width, unsigned(64))
	o.require(o.state, o.fit(o.state, o.argument(i+1), unsigned(64)).GE(width), Unmodelled, "a row may be wider than its pitch")
	t := o.only(o.unlessEmpty(o.argument(i), width))
	if rows != o.One || t.array.space != ir.Local && (t.array.space != ir.Global || t.array.isHostReadable()) {
		refuse("this copy is not modelled for all sizes")
	}
	fits := width.EQ(o.Zero).Or(t.offset.Within(o.Zero, t.array.size.Sub(width)))
	o.require(o.state, fits, finding.OutOfBounds, "a copy may be outside %s", t.array.name)
	o.launcher = o.state
	if t.array.isAllocated {
		o.requireLive(o.state, t.array)
	}
	switch {
	case !t.array.isPrivate():
	case v == writes:
		o.receive(o.state, t, width)
	default:
		size := o.Big(width.High).Min(o.Power(maxRoundBits)).Low.Int64()
		o.requireWritten(o.state, &use{values: []*poly.Int{o.peekAnywhere(o.state, t.array, t.offset, size, 8)}})
	}
	return t.bytesAt(width)
}

// set is __wp_set(to, pitch, byte, width, rows, stream).
func (o operation) set() {
	o.requireDefaultStream(5)
	to := o.stretch(0, o.argument(3), o.argument(4), writes)
	if to.array.isPrivate() {
		refuse("cudaMemset is given host memory")
	}
	o.requireWritten(o.state, &use{values: []*poly.Int{o.argument(2)}})
	o.fill(o.state, to, o.number(operand{integers: []*poly.Int{o.wrap(o.argument(2), unsigned(8))}}))
}

// copy is __wp_copy(to, pitch, from, pitch, width, rows, kind, stream, blocking).
func (o operation) copy() {
	const byPointers = 4 // cudaMemcpyDefault; in the other kinds, each bit says that one end is on the GPU
	o.requireDefaultStream(7)
	to := o.stretch(0, o.argument(4), o.argument(5), writes)
	from := o.stretch(2, o.argument(4), o.argument(5), reads)
	kind := o.fixed(o.argument(6), 32)
	isAsStated := to.array.isPrivate() == (kind&1 == 0) && from.array.isPrivate() == (kind&2 == 0)
	switch {
	case to.array == from.array || kind < 0 || kind > byPointers || kind != byPointers && !isAsStated:
		refuse("this copy is not modelled for all sizes")
	case to.array.isPrivate():
		o.requireWritten(o.state, &use{views: []*view{from}})
	case from.array.isPrivate():
		o.fill(o.state, to, nil)
	default:
		o.callLibrary(o.state, "copy_", []*view{to}, to, from)
	}
}
