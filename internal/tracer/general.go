package tracer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"warpproof/shapes"
)

// General makes a Trace stand for all the sizes that meet its guards. Each number in the Trace is then that at
// the sizes of the Request, and has a twin field that ends in Of. bridge/warpproof/_trace/expressions.py writes it.
type General struct {
	Expressions []Expression // each after its arguments
	Guards      []Guard
}

// A Form counts the Expressions from 1. It is 0 for a number that is the same at all sizes.
type Form int

// Forms has the Form of each number in a list. It is empty if none of them varies.
type Forms []Form

func (f Forms) At(i int) Form {
	if len(f) == 0 {
		return 0
	}
	return f[i]
}

// An Expression is an "int", a "float" or a "bool".
type Expression struct {
	Op, Type string
	Name     Slot   // of a "size"
	Bits     uint64 // of a "constant", as f64 or i64
	Args     []Form
}

// A Formula is an expression for Python: an operator and the Formulas of its arguments, "size" and a name, or "constant" and a number.
type Formula []any

// A Guard is something that Python learnt about the sizes.
type Guard struct {
	Condition Form
	Holds     bool
	// Pins is an integer whose very value was needed, at Place.
	Pins  Form
	Place int
}

// A Slot is where a Request has an integer: the name of a size, or one of those below.
type Slot string

func DimSlot(tensor string, axis int) Slot { return Slot(fmt.Sprint(tensor, " dimension ", axis)) }
func GridSlot(step, axis int) Slot         { return Slot(fmt.Sprint(step, " grid ", axis)) }

// ArgSlot is a number, or the offset of a tensor.
func ArgSlot(step, arg int) Slot { return Slot(fmt.Sprint(step, " argument ", arg)) }

// integer describes the number in a slot.
func (r Request) integer(slot Slot, value int64) any {
	if name, ok := r.Varying[slot]; ok {
		return object{"varies as": name, "value": value}
	}
	return value
}

// At returns a general trace with the shapes of its weights and its results at other sizes, which is all that
// pairs them with another program's.
func (t *Trace) At(value func(Form) int64) *Trace {
	dimsAt := func(dims []int64, forms Forms) []int64 {
		dims = slices.Clone(dims)
		for i, form := range forms {
			if form != 0 {
				dims[i] = value(form)
			}
		}
		return dims
	}
	at := *t
	at.Storages, at.Events, at.HeldWeights = slices.Clone(t.Storages), slices.Clone(t.Events), maps.Clone(t.HeldWeights)
	for key, numbers := range t.HeldWeights {
		if name, ok := strings.CutSuffix(key, "_of"); ok && len(t.HeldWeights[name]) == len(numbers) {
			forms := make(Forms, len(numbers))
			for i, n := range numbers {
				forms[i] = Form(n)
			}
			at.HeldWeights[name] = dimsAt(t.HeldWeights[name], forms)
		}
	}
	for i, s := range t.Storages {
		if s != nil && s.Weight != nil {
			at.Storages[i] = new(*s)
			at.Storages[i].Weight = new(*s.Weight)
			at.Storages[i].Weight.Dims = dimsAt(s.Weight.Dims, s.Weight.DimsOf)
		}
	}
	for _, e := range at.EventsOf(Return) {
		e.Args = slices.Clone(e.Args)
		for i, v := range e.Args {
			if v != nil && v.Tensor != nil {
				e.Args[i] = &Value{Tensor: new(*v.Tensor)}
				e.Args[i].Tensor.Dims = dimsAt(v.Tensor.Dims, v.Tensor.DimsOf)
			}
		}
	}
	return &at
}

// GoesLike reports whether a general trace has the launches and the results of a plain one at the same sizes, and
// operations from the same lines. PyTorch may spell an operation with other steps if its sizes vary.
func (t *Trace) GoesLike(plain *Trace) bool { return slices.Equal(t.course(), plain.course()) }

func (t *Trace) course() (steps []string) {
	for _, e := range t.Events[t.Setup:] {
		step := fmt.Sprint(e.Kind, t.Places.Position(e.Place))
		if e.Kind == Launch {
			step += fmt.Sprint(t.Kernels[e.Index].PTX, e.Grid)
		}
		for _, v := range e.Args {
			if v != nil && e.Kind != Operation {
				step += fmt.Sprint(v.Bits, cmp.Or(v.Tensor, &View{}).Dims)
			}
		}
		steps = append(steps, step)
	}
	return slices.Compact(steps)
}

// A GeneralSurvey describes a Problem at all the sizes that meet the guards of its Trace, which has no events.
type GeneralSurvey struct {
	Trace  *Trace
	Posed  json.RawMessage
	Inputs []Declaration
	Others []Declaration // the weights and the outputs, which those guards do not cover
}

// A Declaration is a tensor as %shapes has it: Text follows the colon.
type Declaration struct {
	Name, Text string
}

// Generalise runs a problem at an instance, with some of the sizes varying.
func (c Client) Generalise(ctx context.Context, p Problem, in shapes.Instance, varying map[Slot]Slot) (survey GeneralSurvey, err error) {
	constants := Request{Instance: in, Varying: varying}.describeConstants()
	err = c.call(ctx, "trace.generalise", object{"sizes": p.Sizes, "constants": constants}, &survey, p.Source)
	return survey, err
}
