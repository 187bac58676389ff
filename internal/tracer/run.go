package tracer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"warpproof/cudaparse"
	"warpproof/internal/gpu"
	"warpproof/internal/lists"
	"warpproof/internal/rpc"
	"warpproof/shapes"
)

// A Request is a program at one choice of sizes.
type Request struct {
	Source   cudaparse.Source
	Instance shapes.Instance
	GPU      gpu.Model
	Train    bool          // modules run in training mode
	Backward bool          // each call is followed by its backward pass
	Configs  int           // the most combinations of autotuned configurations to trace, or 0 for all
	Steps    []shapes.Step // nil to call its entry
	Problem  *Problem      // that Instance came from, if one did
	// Companion is the question's other program, whose get_init_inputs may serve.
	Companion cudaparse.Source
	IsFirst   bool // of two, so the reference
	// Varying asks for general traces. It has the slots that vary with the sizes, and one name for those that are always equal.
	Varying map[Slot]Slot

	hasAutograd bool // a run has shown that the program takes gradients
}

// A tuning is what the autotuners and the branches of one run do.
type tuning struct {
	script     []int // the first choices of configuration
	way        []int // and at branches on data
	insists    bool  // on one that a tuner would pass over, and that otherwise gives no trace
	timingRuns int
}

const maxWays = 256

// runWays returns a trace for each way through the branches on data, or none if the configuration cannot run.
// Each way may meet other tuners, so the next script is the first that any of them asks for.
func (c Client) runWays(ctx context.Context, r *Request, t tuning) (traces []*Trace, script []int, err error) {
	for range maxWays {
		trace, next, err := c.runOnce(ctx, r, t)
		if err != nil {
			return nil, nil, err
		}
		if trace != nil {
			traces = append(traces, trace)
		}
		if next.script != nil && (script == nil || slices.Compare(next.script, script) < 0) {
			script = next.script
		}
		t.way = next.way
		if t.way == nil {
			compareLeavings(traces)
			return traces, script, nil
		}
	}
	why := fmt.Sprintf("the data can take Python through its branches in more than %d ways. Narrow the ranges of the inputs", maxWays)
	return append(traces, &Trace{Events: []Event{{Kind: Halt, Text: why}}}), nil, nil
}

// compareLeavings is needed because each second call goes the way of its first. That stands for a call after any other way
// only if all ways leave the same behind, as when they fill one cache.
func compareLeavings(ways []*Trace) {
	finished := lists.Filter(ways, func(t *Trace) bool { return t.Next != nil })
	if slices.ContainsFunc(finished, func(t *Trace) bool { return t.Next.Leaves != finished[0].Next.Leaves }) {
		for _, t := range finished {
			t.Next.Repeats = t.Next.Repeats && t.Next.Leaves == ""
		}
	}
}

// runOnce also returns the script and the way that follow its own.
func (c Client) runOnce(ctx context.Context, r *Request, t tuning) (_ *Trace, next tuning, err error) {
	params := r.describe()
	params["script"], params["insists"], params["timing_runs"] = t.script, t.insists, t.timingRuns
	params["way"] = t.way
	nested := c.nestedIn(r.Source)
	borrow := func(ctx context.Context, lender string) (lent json.RawMessage, err error) {
		source := r.Source
		if lender == "companion" {
			source = r.Companion
		}
		if source.Language == cudaparse.Python && source.Object == "" && strings.Contains(source.Text, "get_init_inputs") {
			err = nested.call(ctx, "trace.lend", object{"constants": Request{Instance: r.Instance}.describeConstants()}, &lent, source)
		}
		return lent, err
	}
	c.handlers = map[string]rpc.Handler{"trace.borrow": rpc.Typed(borrow)}
	var reply struct {
		Trace     *Trace
		Next, Way []int
		Redo      bool // it was long and only counted its operations, but stayed under their limit
		Autograd  bool // it takes gradients, and ran without autograd
	}
	params["skims"] = r.Varying == nil
	err = c.call(ctx, "trace.run", params, &reply, r.Source)
	if err == nil && reply.Redo {
		params["skims"] = false
		err = c.call(ctx, "trace.run", params, &reply, r.Source)
	}
	if err == nil && reply.Autograd && !r.hasAutograd {
		r.hasAutograd = true
		return c.runOnce(ctx, r, t)
	}
	return reply.Trace, tuning{script: reply.Next, way: reply.Way}, err
}

type object = map[string]any

func describeSource(s cudaparse.Source) object {
	return object{"name": s.Name, "text": s.Text, "dir": s.Dir, "arch": s.Arch, "object": s.Object, "product": gpu.ProductOf(s.Arch)}
}

func (r Request) describeConstants() object {
	constants := object{}
	for _, c := range r.Instance.Constants {
		constants[c.Name] = r.describeNumber(Slot(c.Name), c.Number)
	}
	return constants
}

// describeProblem gives another program than the problem only data, and none of its code.
func (r Request) describeProblem() object {
	if r.Problem == nil {
		return nil
	}
	if own := r.Problem.Source; own.Text == r.Source.Text && own.Dir == r.Source.Dir && own.Object == r.Source.Object {
		return object{"sizes": r.Problem.Sizes, "posed": nil}
	}
	return object{"posed": r.Problem.Posed}
}

// describe leaves no list nil but the steps, since Python would get None.
func (r Request) describe() object {
	tensors := append([]object{}, lists.Map(r.Instance.Tensors, r.describeTensor)...)
	var steps []object
	for i := range r.Steps {
		steps = append(steps, r.describeStep(i))
	}
	return object{
		"varies": r.Varying != nil, "tensors": tensors, "order": append([]string{}, r.Instance.Order...), "steps": steps,
		"problem": r.describeProblem(), "first": r.IsFirst, "gpu": r.GPU, "gpu_properties": r.GPU.Properties(r.Source.Arch),
		"train": r.Train, "backward": r.Backward, "autograd": r.Backward || r.hasAutograd, "constants": r.describeConstants(),
	}
}

// describeNumber writes a real as text, since JSON has no infinity.
func (r Request) describeNumber(slot Slot, n shapes.Number) any {
	if n.IsReal {
		return n.String()
	}
	return r.integer(slot, n.Int)
}

func (r Request) describeTensor(t shapes.Tensor) object {
	var dims []any
	for axis, size := range t.Dims {
		dims = append(dims, r.integer(DimSlot(t.Name, axis), size))
	}
	return object{"name": t.Name, "type": t.Type, "dims": dims, "scalar": t.Scalar, "output": t.Output, "layout": t.Layout}
}

func (r Request) describeStep(i int) object {
	step, args := r.Steps[i], []object{}
	for j, arg := range step.Args {
		args = append(args, r.describeArg(ArgSlot(i, j), arg))
	}
	described := object{"text": step.Text, "callee": step.Callee, "results": step.Results, "args": args, "scratch": nil, "grid": nil}
	switch step.Kind {
	case shapes.ScratchStep:
		described["scratch"] = r.describeTensor(step.Scratch)
	case shapes.TritonStep:
		var grid []any
		for axis, count := range step.Grid {
			grid = append(grid, r.integer(GridSlot(i, axis), count))
		}
		described["grid"] = grid
	}
	return described
}

func (r Request) describeArg(slot Slot, arg shapes.Arg) object {
	described := object{"keyword": arg.Keyword, "name": "", "offset": 0, "value": nil, "real": arg.Number.IsReal}
	switch arg.Kind {
	case shapes.TensorArg, shapes.ScalarArg:
		described["name"], described["offset"] = arg.Name, r.integer(slot, arg.Offset)
	case shapes.ListArg:
		described["value"] = append([]int64{}, arg.List...)
	case shapes.TextArg:
		described["value"] = arg.Name
	case shapes.NumberArg:
		described["value"] = r.describeNumber(slot, arg.Number)
		if word := strings.ToLower(arg.Text); word == "true" || word == "false" {
			described["value"] = arg.Number.Int != 0
		}
	}
	return described
}
