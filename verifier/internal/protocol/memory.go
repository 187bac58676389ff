package protocol

import (
	"fmt"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

func (o operation) addressOf(op *ir.AddressOf) {
	a := o.variable(o.frame, op.Variable)
	address := a.address
	if op.IsGeneric {
		address = a.generic()
	}
	o.assign(op.To, 64, address.Plus(op.Offset))
}

func (o operation) convertAddress(op *ir.ConvertAddress) {
	window := o.Power(windows[op.Space])
	if op.ToSpace {
		window = window.Times(-1)
	}
	o.assign(op.To, 64, o.value(op.From, 64).Add(window))
}

// testSpace knows the space of an address only while it stays within its array.
func (o operation) testSpace(op *ir.InSpace) {
	holds, targets := o.anything(1), o.targets(o.value(op.From, 64))
	if len(targets) == 1 && targets[0].array != nil {
		if a := targets[0].array; a.space != ir.Constant && a.space != ir.Parameter {
			holds = targets[0].offset.Within(o.Zero, a.size).Pick(o.Bool(a.space == op.Space).Indicator(), holds)
		}
	}
	o.assign(op.To, 1, holds)
}

// targets returns where a generic address may lead.
func (o operation) targets(address *poly.Int) []target {
	return o.resolve(o.under(o.reduce(address, 64), o.state.guard), ir.Generic, o.True)
}

// reach returns where an access of some bytes may land, and claims that it is a proper one.
func (w *walker) reach(s *state, address *poly.Int, in ir.Space, size int64, v verb) (targets []target) {
	for _, t := range w.resolve(w.under(w.reduce(address, 64), s.guard), in, w.True) {
		there := &state{guard: s.guard.And(t.when)}
		switch a := t.array; {
		case there.guard == w.False:
			continue
		case a == nil:
			w.require(there, w.False, Unmodelled, "it is not known which array this %s is of", v)
			continue
		case v != reads && a.space == ir.Constant || v == updates && a.isPrivate():
			w.require(there, w.False, Unmodelled, "this %s is of %s memory", v, a.space)
		case w.launch == nil && !a.isPrivate() && (v != reads || !a.isHostReadable()):
			w.require(there, w.False, Unmodelled, "host code touches %s itself", a.name)
		case w.launch != nil && (a.isOnHost || a.isPrivate() && a.id < w.launch.id):
			w.require(there, w.False, Unmodelled, "a kernel is given a variable of the host")
		case a.isAllocated:
			w.requireLive(there, a)
		}
		if a := t.array; a.isPrivate() || w.launch == nil {
			w.require(there, a.contains(t.offset, size), finding.OutOfBounds, "a %s may be outside %s", v, a.name)
			w.require(there, a.aligns(t.offset, size), finding.Misaligned, "a %s of %s may be misaligned", v, a.name)
		}
		targets = append(targets, t)
	}
	if len(targets) == 0 {
		s.guard = w.False
	}
	return targets
}

// isHostReadable reports whether a is a variable or a list of sizes, and not a tensor.
func (a *array) isHostReadable() bool {
	_, isTensor := a.origin.(string)
	return a.origin != nil && !isTensor
}

func (a *array) contains(offset *poly.Int, size int64) *poly.Cond {
	return offset.Within(offset.Pool().Zero, a.size.Plus(-size))
}

func (a *array) aligns(offset *poly.Int, size int64) *poly.Cond {
	p := offset.Pool()
	if a.space == ir.Parameter {
		return p.True // the compiler copies structures in pieces of its own choice
	}
	return a.address.Add(offset).Mod(p.Const(size)).EQ(p.Zero)
}

// note adds an access to the protocol and returns it, unless no other thread can see it.
func (w *walker) note(s *state, t target, v verb, size int64, value *poly.Int, targets int) *access {
	if a := t.array; v != reads && a.origin != nil {
		w.written[a.origin] = true
	}
	at := place{s.guard.And(t.when), w.at}
	if w.launch == nil && v != reads && !t.array.isPrivate() {
		w.nodes = append(w.nodes, &overwrite{place: at, array: t.array})
	}
	if w.launch == nil || t.array.isPrivate() {
		return nil
	}
	n := &access{place: at, clock: w.now(s), verb: v, array: t.array, offset: t.offset, size: size, value: value, copies: w.copies}
	w.nodes = append(w.nodes, n)
	if targets > 1 {
		n.copies = scattered
	}
	return n
}

// read returns some consecutive values, of size bytes each.
func (w *walker) read(s *state, address *poly.Int, in ir.Space, size int64, count int) []*poly.Int {
	values := slices.Repeat([]*poly.Int{w.Zero}, count)
	targets := w.reach(s, address, in, size*int64(count), reads)
	for n, t := range targets {
		by := w.note(s, t, reads, size*int64(count), nil, len(targets))
		for i := range values {
			if x := w.fetch(s, by, t.array, t.offset.Plus(int64(i)*size), size); n == 0 {
				values[i] = x
			} else {
				values[i] = t.when.Pick(x, values[i])
			}
		}
	}
	return values
}

func (w *walker) fetch(s *state, by *access, a *array, offset *poly.Int, size int64) *poly.Int {
	switch at, isFixed := offset.Int64(); {
	case a.isPrivate() && isFixed:
		return w.peek(s, a, at, size)
	case a.isPrivate():
		w.isLossy = w.isLossy || s.holdsIndex(a)
		return w.peekAnywhere(s, a, offset, size, int(size)*8)
	case a.origin != nil && !w.written[a.origin] && !a.startsUnwritten():
		w.constants[a.origin] = true
		return w.constant(a, offset, size)
	}
	return w.define(w.anything(int(size)*8), &fetched{by, offset, size})
}

// constant returns some of the bytes that an array starts with.
func (w *walker) constant(a *array, offset *poly.Int, size int64) *poly.Int {
	if a.contents != nil {
		if known := a.contents(offset, size); known != nil && (!w.keepsValues() || !isData(known)) {
			return known
		}
	}
	name := fmt.Sprint("bytes of ", a.id, " ", size)
	if w.keepsValues() {
		w.sources[name] = constantRead{a, size}
	}
	return w.function(name, int(size)*8, offset)
}

// write stores some consecutive values, of size bytes each.
func (w *walker) write(s *state, address *poly.Int, in ir.Space, size int64, values ...*poly.Int) {
	total := size * int64(len(values))
	targets := w.reach(s, address, in, total, writes)
	for _, t := range targets {
		switch at, isFixed := t.offset.Int64(); {
		case !t.array.isPrivate():
			value := values[0]
			if len(values) > 1 {
				value = w.function(fmt.Sprint("vector of ", size), int(total)*8, values...)
			}
			if a := w.note(s, t, writes, total, value, len(targets)); a != nil {
				a.values = &values
			}
		case isFixed && len(targets) == 1:
			for i, x := range values {
				w.poke(s, t.array, at+int64(i)*size, size, x)
			}
		default:
			w.isLossy = w.isLossy || !values[0].Has(poly.Opaque) && !values[0].IsConst()
			w.havoc(s, t, total, values...)
		}
	}
}

func (o operation) address(at *ir.Access) *poly.Int {
	return o.value(at.Base, int(at.Width)).Plus(at.Offset)
}

func (o operation) load(op *ir.Load) {
	if op.IsUniform && o.address(&op.Access).Has(poly.Lane) {
		refuse("ldu needs one address for the whole warp")
	}
	earlier := len(o.nodes)
	for i, x := range o.read(o.state, o.address(&op.Access), op.Space, op.Size, len(op.To)) {
		o.assign(op.To[i], int(op.Size)*8, x)
	}
	for _, a := range o.accessesSince(earlier) {
		a.isVolatile, a.isReadOnly = op.Order == ir.Volatile && len(op.To) == 1, op.IsReadOnly
	}
}

// accessesSince returns those that were noted after the walk had so many nodes.
func (w *walker) accessesSince(nodes int) (made []*access) {
	for _, n := range w.nodes[nodes:] {
		if a, ok := n.(*access); ok {
			made = append(made, a)
		}
	}
	return made
}

func (o operation) store(op *ir.Store) {
	values := lists.Map(op.Values, func(v ir.Value) *poly.Int { return o.value(v, int(op.Size)*8) })
	o.write(o.state, o.address(&op.Access), op.Space, op.Size, values...)
}

func (o operation) atomic(at *ir.Access) []*access {
	if at.Scope < ir.DeviceScope {
		o.refuse()
	}
	earlier := len(o.nodes)
	targets := o.reach(o.state, o.address(at), at.Space, at.Size, updates)
	for _, t := range targets {
		o.note(o.state, t, updates, at.Size, nil, len(targets))
	}
	return o.accessesSince(earlier)
}

func (o operation) update(op *ir.Atomic) {
	for _, a := range o.atomic(&op.Access) {
		if op.Update == ir.Applies {
			a.values, a.update = &[]*poly.Int{o.value(op.X, int(op.Size)*8)}, op.Operation
		}
	}
}
