package runner

import (
	"errors"
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/host"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/tensorop"
)

// A Returned is a tensor that a call returned, apart from its values.
type Returned struct {
	// Alias names the input or the earlier result whose memory it shares, if any.
	Alias string

	tensor    *tensorop.Tensor
	hasDevice bool // false for the result of host code that launches nothing
}

func (t *Returned) String() string {
	if t.hasDevice && t.tensor.Buffer.Host {
		return t.tensor.String() + " on the CPU"
	}
	return t.tensor.String()
}

// IsLike reports whether both have one type, shape and device.
func (t *Returned) IsLike(u *Returned) bool {
	onOneDevice := !t.hasDevice || !u.hasDevice || t.tensor.Buffer.Host == u.tensor.Buffer.Host
	return onOneDevice && t.tensor.Type == u.tensor.Type && slices.Equal(t.tensor.Dims, u.tensor.Dims)
}

// deliver copies what a call returned to the tensors that take it.
func (r *Run) deliver(step shapes.Step, results []host.Result) (err error) {
	if len(results) != len(step.Results) {
		return r.refuse(step, fmt.Sprintf("returns %d values, not %d", len(results), len(step.Results)))
	}
	engine := &tensorop.Engine{Device: r.Device, OneMemory: true, Name: "the result"}
	sources := make([]*tensorop.Tensor, len(results))
	for i, result := range results {
		to := r.Tensors[step.Results[i]]
		if to.Layout != nil {
			return r.Build.misuse(step, "%s has strides, so it cannot take a result: declare an output", to.Name)
		}
		if t, ok := result.(*tensorop.Tensor); ok {
			if slices.Contains(r.ExactResults, to.Name) && (!slices.Equal(t.Dims, to.Dims) || t.Type != to.Type) {
				r.Misfit = fmt.Sprintf("%s returns %s where %s is expected", r.Build.Source.Name, t, to.view())
				return nil
			}
			if slices.Contains(r.inputs.Order, to.Name) { // scratch memory is not compared
				hasDevice := r.Trace != nil || !r.host.HasOneMemory()
				r.Returned[to.Name] = &Returned{Alias: r.aliasOf(t, step.Results[:i]), tensor: t, hasDevice: hasDevice}
			}
		}
		if sources[i], err = r.fit(engine, result, to); err != nil {
			return r.refuse(step, fmt.Sprintf("returns %v, but %s is %s", err, to.Name, to.view()))
		}
		// A result may be a view of a tensor that is about to take one.
		isViewed := func(name string) bool { return r.Tensors[name].Buffer == sources[i].Buffer }
		if slices.ContainsFunc(step.Results, isViewed) && !sources[i].IsSameView(to.view()) {
			sources[i] = engine.Apply("clone", sources[i])[0]
		}
		r.Lineage.Finish(machine.Worker{})
	}
	for i, from := range sources {
		r.store(engine, r.Tensors[step.Results[i]], from)
	}
	return nil
}

// store copies a result, and keeps track of who wrote it.
func (r *Run) store(engine *tensorop.Engine, to *Tensor, from *tensorop.Tensor) {
	engine.Copy(to.view(), from)
	if from.IsContiguous() {
		to.Buffer.Blame(from.Buffer)
		to.origin = from
	}
	r.Lineage.Finish(machine.Worker{})
}

// refuse blames the statement for results that do not fit if the user wrote it, and else the program.
func (r *Run) refuse(step shapes.Step, what string) error {
	switch {
	case !r.Unprompted:
		return r.Build.misuse(step, "%s %s", step.Callee, what)
	case r.Trace != nil:
		r.Misfit = r.Build.Source.Name + " " + what
	default:
		r.Misfit = fmt.Sprintf("in %s, %s %s", r.Build.Source.Name, step.Callee, what)
	}
	return nil
}

func (r *Run) aliasOf(t *tensorop.Tensor, earlier []string) string {
	if t.Len() == 0 {
		return ""
	}
	if r.isDeclared(t) {
		return t.Buffer.Name
	}
	name, _ := lists.Find(earlier, func(name string) bool { return r.Returned[name] != nil && r.Returned[name].tensor.IsSameView(t) })
	return name
}

// fit returns a result in the shape of the tensor that takes it. The error describes the result.
func (r *Run) fit(engine *tensorop.Engine, result host.Result, to *Tensor) (*tensorop.Tensor, error) {
	var from *tensorop.Tensor
	switch result := result.(type) {
	case *tensorop.Tensor:
		from = result
	case tensorop.Scalar:
		if to.Len() != 1 || !CanHold(to.Type, result.Type) {
			return nil, fmt.Errorf("one %s", result.Type)
		}
		r.Lineage.Pass(r.Builder, result.Term)
		return engine.Apply("tensor", result, tensorop.Options{Type: result.Type})[0], nil
	case host.Pointer:
		b, size := result.Buffer, to.Type.Bytes()
		if b == nil || b.Freed || result.Offset < 0 || result.Offset%size != 0 || result.Offset+to.Len()*size > b.Size {
			return nil, errors.New("a pointer to too little memory")
		}
		from = tensorop.Whole(b, to.Type, to.Dims)
		from.Offset = result.Offset / size
	default:
		return nil, errors.New("neither a defined tensor nor a number")
	}
	// A flat tensor stands for any shape of its size, and dimensions of size 1 do not count.
	returned, declared := withoutOnes(from.Dims), withoutOnes(to.Dims)
	hasShape := min(len(returned), len(declared)) <= 1 || slices.Equal(returned, declared)
	if from.Len() != to.Len() || !CanHold(to.Type, from.Type) || !hasShape {
		return nil, errors.New(from.String())
	}
	if !slices.Equal(from.Dims, to.Dims) || from.Type != to.Type {
		r.Warn("the result for " + to.Name + " has another shape or type than %shapes declares, and only its elements are compared")
	}
	if r.Skipped && !r.isDeclared(from) {
		from.Buffer.MarkPartial()
	}
	return engine.Reshape(from, to.Dims), nil
}

func (r *Run) isDeclared(t *tensorop.Tensor) bool {
	declared := r.Tensors[t.Buffer.Name]
	return declared != nil && declared.Buffer == t.Buffer
}

// CanHold reports whether a tensor of one type may take a result of another.
func CanHold(to, from shapes.Type) bool {
	if to.IsCode() || from.IsCode() {
		return to == from
	}
	return to == from || to.IsFloat() && from.IsFloat() || !to.IsFloat() && !from.IsFloat() && to.Bytes() > from.Bytes()
}

func withoutOnes(dims []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(dims), func(size int64) bool { return size == 1 })
}
