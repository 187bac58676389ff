package protocol

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

// A player walks the events of a Python program's general trace, as runner's carries out those of any trace.
type player struct {
	*script
	forms    *forms
	trace    *tracer.Trace
	weights  map[string]string
	storages []*array // once each is used

	isRehearsal bool // its last call has no results yet
}

func (s *script) newPlayer(subject Subject) *player {
	t, given := subject.Trace, slotsOf(subject.Family, subject.Launch)
	storages := make([]*array, len(t.Storages))
	return &player{script: s, forms: formsOf(t, s.Pool, given), trace: t, weights: subject.Weights, storages: storages}
}

func (s *script) play(subject Subject) {
	t, p := subject.Trace, s.newPlayer(subject)
	for _, step := range subject.Steps {
		if step.Kind == shapes.ScratchStep {
			s.declare(step.Scratch)
		}
	}
	if !s.attempt(s.state, p.requireOneStream) {
		return
	}
	beforeCall := 0
	for i := range t.Events {
		s.at = t.Places.Position(t.Events[i].Place)
		if !s.attempt(s.state, func() { p.perform(i) }) || s.state == nil {
			return
		}
		if i < t.Setup {
			beforeCall = len(s.nodes)
		}
	}
	s.at = nil
	s.attempt(s.state, func() { p.requireNoState(s.nodes[beforeCall:]) })
}

func (p *player) requireOneStream() {
	if p.trace.HasStreams {
		refuse("streams are not modelled for all sizes")
	}
}

// requireNoState refuses a program whose next call may be unlike this one.
func (p *player) requireNoState(call []node) {
	const problem = "it keeps state between calls, which is not modelled for all sizes"
	next := p.trace.Next
	if next == nil || !next.Repeats || !next.Settles {
		refuse(problem)
	}
	kept := lists.Map(next.Sources, func(storage int) *array { return p.storages[storage] })
	for _, pair := range next.Kept {
		if s := p.trace.Storages[pair[0]]; s != nil && (s.Weight == nil || p.weights[s.Weight.Name] == "") {
			kept = append(kept, p.storages[pair[0]])
		}
	}
	isKept := func(a *array) bool { return slices.Contains(kept, a) || a.declared != nil && a.space != ir.Shared }
	scope{guard: p.True}.visit(call, func(n node, _ scope) {
		if slices.ContainsFunc(writtenBy(n), isKept) {
			refuse(problem)
		}
	})
}

func writtenBy(n node) []*array {
	switch n := n.(type) {
	case *access:
		if n.verb != reads {
			return []*array{n.array}
		}
	case *overwrite:
		return []*array{n.array}
	case *library:
		return lists.Map(n.outs, func(v *view) *array { return v.array })
	}
	return nil
}

func (p *player) perform(i int) {
	switch e := &p.trace.Events[i]; e.Kind {
	case tracer.Operation:
		p.operate(e)
	case tracer.Launch:
		p.launchTriton(e)
	case tracer.Call:
		p.callExtension(e)
	case tracer.Return:
		p.giveResults(e, i == len(p.trace.Events)-1)
	case tracer.Assert:
		p.require(p.state, p.False, finding.Assert, "it %s, %s", e.Name, e.Text)
		p.state = nil
	case tracer.Halt:
		refuse("%s", e.Text)
	default:
		refuse("gradients, streams and branches on data are not modelled for all sizes")
	}
}

func (p *player) storage(index int) *array {
	if p.storages[index] == nil {
		p.storages[index] = p.newStorage(p.trace.Storages[index])
	}
	return p.storages[index]
}

func (p *player) newStorage(s *tracer.Storage) *array {
	switch {
	case s.Refusal != "":
		refuse("%s", s.Refusal)
	case s.Implicit != nil || s.Addresses != nil:
		refuse("random numbers, gradients and tables of addresses are not modelled for all sizes")
	case s.Declared != "":
		return p.named[s.Declared].array
	}
	size, element := p.forms.integer(s.Bytes, s.BytesOf), s.Type.Bytes()
	var input *tensor
	if s.Weight != nil && p.weights[s.Weight.Name] != "" {
		input = p.named[p.weights[s.Weight.Name]]
		fits := p.sameShape(p.forms.integers(s.Weight.Dims, s.Weight.DimsOf), input.dims)
		p.require(p.state, fits, Unmodelled, "the weight %s may have another shape than %s", s.Weight.Name, input.name)
		if input.kind == s.Type {
			return input.array
		}
	}
	p.require(p.state, size.Within(p.Zero, p.Const(machine.MaxBufferSize)), Unmodelled, "an allocation of %s bytes may fail", size)
	a := p.newArray(array{name: s.Name, space: ir.Global, size: size, element: element, align: tensorAlignment, isOnHost: s.Host})
	switch whole := (&tensor{a, s.Type, []*poly.Int{size.Div(p.Const(element))}}).whole(); {
	case input != nil:
		whole = (&tensor{a, s.Type, input.dims}).whole()
		p.callLibrary(p.state, "copy_", []*view{whole}, whole, input.whole())
	case s.Weight != nil:
		p.fill(p.state, whole, p.Const(*s.Weight.Fill))
	case s.Data != nil:
		p.fill(p.state, whole, p.soleNumber(s))
	}
	return a
}

// soleNumber returns what a constant of one element holds, or else nil.
func (p *player) soleNumber(s *tracer.Storage) value {
	if int64(len(s.Data)) != s.Type.Bytes() || s.Type.IsCode() {
		return nil
	}
	bits := binary.LittleEndian.Uint64(append(slices.Clone(s.Data), make([]byte, 8)...))
	if s.Type.IsFloat() {
		return &realNumber{op: realConstant, constant: tensorop.TypeOf(s.Type).Float(bits)}
	}
	return p.wrap(p.Big(new(big.Int).SetUint64(bits)), number{8 * len(s.Data), s.Type.IsSigned()})
}

// sameShape returns when two shapes are the same but for dimensions of 1, as far as their forms show.
func (w *walker) sameShape(a, b []*poly.Int) *poly.Cond {
	if len(a) != len(b) {
		isOne := func(x *poly.Int) bool { return x == w.One }
		a, b = slices.DeleteFunc(slices.Clone(a), isOne), slices.DeleteFunc(slices.Clone(b), isOne)
	}
	return sameDims(w.Pool, a, b)
}

func sameDims(p *poly.Pool, a, b []*poly.Int) *poly.Cond {
	same := p.Bool(len(a) == len(b))
	for i := range min(len(a), len(b)) {
		same = same.And(a[i].EQ(b[i]))
	}
	return same
}

func (p *player) view(v *tracer.View) *view {
	dims, strides := p.forms.integers(v.Dims, v.DimsOf), p.forms.integers(v.Strides, v.StridesOf)
	return &view{p.storage(v.Storage), v.Type, dims, strides, p.forms.integer(v.Offset, v.OffsetOf)}
}

func (p *player) value(v *tracer.Value) value {
	switch {
	case v == nil:
		return nil
	case v.Address != nil:
		refuse("an address from data_ptr() is not modelled for all sizes")
	case v.Tensor != nil:
		return p.view(v.Tensor)
	case v.Scalar != nil:
		return item{p.view(v.Scalar)}
	case v.Type != "":
		return p.forms.number(v)
	case v.Text != nil:
		return *v.Text
	}
	return lists.Map(v.List, p.value)
}

func (p *player) operate(e *tracer.Event) {
	op := &library{name: e.Name, args: lists.Map(e.Args, p.value)}
	for i := range e.Outs {
		op.outs = append(op.outs, p.view(&e.Outs[i]))
	}
	if op.outs == nil {
		op.outs = viewsIn(op.args[:1])
	}
	if slices.Contains([]string{"native_batch_norm", "batch_norm", "instance_norm"}, op.name) && op.arg(5) == true {
		op.outs = append(op.outs, viewsIn(op.args[3:5])...) // its schema does not say that it updates the running moments
	}
	if e.IsAsync {
		refuse("a copy to the CPU that does not block is not modelled for all sizes")
	}
	p.admitLibrary(p.state, op)
	p.callLibrary(p.state, op.name, op.outs, op.args...)
}

func (p *player) launchTriton(e *tracer.Event) {
	kernel := p.build.Kernel(e.Index)
	if e.Cluster[0] > 0 || e.IsCooperative {
		refuse("clusters and cooperative launches are not modelled for all sizes")
	}
	values := slices.Repeat([]*poly.Int{p.Zero}, len(kernel.Params)) // the hidden parameters at the end are null
	for i, arg := range e.Args {
		values[i] = p.kernelArgument(p.value(arg), e.Types[i], kernel.Params[i].Size)
	}
	c := shapes.Configuration{
		Grid: [3]*poly.Int(p.forms.integers(e.Grid[:], e.GridOf)), Block: [3]*poly.Int{p.Const(e.Threads), p.One, p.One},
		SharedBytes: p.Const(e.Shared),
	}
	p.lines, p.launchesTriton = p.image.SourceMap(kernel), true
	defer func() { p.launchesTriton = false }()
	p.start(p.state, kernel, c, nil, func(thread *state, i int, to *array) { p.poke(thread, to, 0, kernel.Params[i].Size, values[i]) })
}

// kernelArgument takes no type for a pointer.
func (p *player) kernelArgument(arg value, to shapes.Type, size int64) *poly.Int {
	if v, ok := arg.(*view); ok && to == "" {
		return v.array.address.Add(v.offset.Times(v.kind.Bytes()))
	}
	if to != "" && to.Bytes() == size {
		if x := p.bitsOf(arg, to); x != nil {
			return x
		}
	}
	refuse("an argument of this launch has a type that is not modelled")
	return nil
}

// bitsOf converts a number to a type. It returns nil for any other value.
func (p *player) bitsOf(number value, to shapes.Type) *poly.Int {
	switch x := number.(type) {
	case bool:
		return p.bitsOf(p.Bool(x).Indicator(), to)
	case *poly.Int:
		if to.IsFloat() {
			return p.bitsOf(realOf(x), to)
		} else if to == shapes.Bool {
			return x.EQ(p.Zero).Not().Indicator()
		}
		return x
	case *realNumber:
		if to.IsFloat() {
			return p.realBits(x, tensorop.TypeOf(to))
		}
	case item:
		if scalar := p.declaredScalar(x); scalar != nil {
			passed := argument{Arg: shapes.Arg{Kind: shapes.ScalarArg}, tensor: scalar}
			return p.scalar(p.state, passed, tensorop.TypeOf(to), to == shapes.Bool)
		}
		refuse("a kernel is given a number that is computed from data, which is not modelled for all sizes")
	}
	return nil
}

// realBits returns a real that is rounded to a type.
func (w *walker) realBits(r *realNumber, to term.Type) *poly.Int {
	if r.op == realConstant {
		return w.Big(new(big.Int).SetUint64(to.FloatBits(r.constant)))
	}
	w.serial++
	name := fmt.Sprint("real ", w.serial)
	if w.keepsValues() {
		w.sources[name] = r
	}
	return w.function(name, int(to.Width()))
}

// declaredScalar follows a scalar of %shapes through the wider copy that Python makes of it. It returns nil for any other number.
func (p *player) declaredScalar(x item) *tensor {
	from := cmp.Or(p.copiedInto(x.view), x.view)
	if declared := from.array.input; declared == nil || !declared.Scalar || from.kind != declared.Type || !p.isUnchanged(from.array) {
		return nil
	}
	return &tensor{from.array, from.kind, nil}
}

// isUnchanged reports whether the walk may take an array to hold what it started with, and notes that it does.
func (w *walker) isUnchanged(a *array) bool {
	if a.origin == nil || w.written[a.origin] {
		return false
	}
	w.constants[a.origin] = true
	return true
}

// copiedInto returns the view whose value another holds exactly, if all that wrote it so far was one such copy.
func (p *player) copiedInto(to *view) (from *view) {
	writers := 0
	scope{guard: p.True}.visit(p.nodes, func(n node, _ scope) {
		if !slices.Contains(writtenBy(n), to.array) {
			return
		}
		writers++
		if op, ok := n.(*library); ok && (op.name == "_to_copy" || op.name == "clone") && op.outs[0].kind == to.kind {
			from = op.args[0].(*view)
		}
	})
	isWidest := to.kind == shapes.F64 || to.kind == shapes.I64
	if writers != 1 || from == nil || len(from.dims) > 0 || !isWidest || from.kind.IsFloat() != to.kind.IsFloat() {
		return nil
	}
	return from
}
