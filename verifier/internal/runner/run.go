package runner

import (
	"context"
	"errors"

	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/host"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A Job is a Script, with how the machine runs it. The run sets the Arena, Unoptimized and Lineage, and scales the Progress.
type Job struct {
	Script
	machine.Config
}

// A Script is one build of a program, with its statements at one choice of sizes.
type Script struct {
	Build *Build
	Steps []shapes.Step
	// Trace is what a Python program does for its Steps, and Weights the tensor that each of its
	// weights is.
	Trace   *tracer.Trace
	Weights map[string]string
	// EarlierInputs has, for each of the Trace's earlier calls, the tensor that stands for each input.
	EarlierInputs []map[string]string
	// ExactResults lists the outputs that have the shapes and types that another program gave them.
	ExactResults []string
	Unprompted   bool                // the user wrote no %launch
	Assignment   *witness.Assignment // has the inputs of a Concrete job
	KeepsLineage bool
	// NewDelegate, if set, gives the device its delegate. The run then has only the elements of its
	// tensors that Sample lists by name, which stand for all.
	NewDelegate func(*Run) tensorop.Delegate
	Sample      map[string]affine.Set

	isRehearsal bool // it runs no block, and proves nothing
}

// A Run is what a Job left.
type Run struct {
	Script
	*machine.Device
	Tensors map[string]*Tensor // declared and scratch
	// Stopped is why the run did not finish, apart from a fault: a *machine.Unsupported, a
	// *machine.Runaway or a term.Limit.
	Stopped error
	// Misfit describes results that do not fit their outputs, unless the user's %launch is to blame.
	Misfit   string
	Returned map[string]*Returned // by the tensor that took it
	// ChangedState is set if the next call might find memory as the last one could not.
	ChangedState bool
	// InputsRead has, by name, all the elements of inputs that a delegate's sample depends on, if it knows them.
	InputsRead map[string]affine.Set
	// Path is met by all the inputs that take Python the way of the Trace, as far as it ran.
	Path term.Term

	forks     []fork
	hasFailed bool
	inputs    *Inputs
	host      *host.Server
	merger    *term.Merger // of results that several goroutines may have built
	kernels   int          // launched by statements
}

// A Tensor is a declaration with its memory.
type Tensor struct {
	shapes.Tensor
	Buffer *machine.Buffer
	origin *tensorop.Tensor // the result of a call that was copied into it
}

func newRun(script Script, inputs *Inputs) *Run {
	return &Run{Script: script, Tensors: map[string]*Tensor{}, Returned: map[string]*Returned{}, Path: term.True, inputs: inputs}
}

// Execute runs a job. The error is the context's, or says what is wrong with a statement.
func Execute(ctx context.Context, inputs *Inputs, job Job) (*Run, error) {
	r := newRun(job.Script, inputs)
	var actions []func()
	step := 0
	config := job.Config
	config.Arena, config.Unoptimized = inputs.Arena, job.Build.Unoptimized
	if job.KeepsLineage {
		config.Lineage = machine.NewLineage()
	}
	if job.Progress != nil {
		config.Progress = func(fraction float64) { job.Progress((float64(step) + fraction) / float64(len(actions))) }
	}
	r.Device = machine.NewDevice(ctx, job.Build.Image, config)
	if job.NewDelegate != nil {
		r.HandOver(job.NewDelegate(r))
	}
	actions = r.actions()
	err := term.Catch(func() {
		for _, t := range inputs.Tensors {
			r.allocate(t)
		}
		for ; step < len(actions) && !r.Failed(); step++ {
			actions[step]()
		}
		for _, t := range inputs.Tensors {
			if !r.Failed() {
				r.CheckWritten(r.Tensors[t.Name].Buffer)
			}
		}
	})
	r.guardFaults()
	_, unsupported := errors.AsType[*machine.Unsupported](err)
	_, endless := errors.AsType[*machine.Runaway](err)
	if _, limited := errors.AsType[term.Limit](err); unsupported || endless || limited {
		r.Stopped, err = err, nil
	}
	return r, err
}

// actions returns the steps of the run. One that cannot go on panics with its error.
func (r *Run) actions() (actions []func()) {
	for _, step := range r.Steps {
		if r.Trace == nil || step.Kind == shapes.ScratchStep {
			actions = append(actions, func() { r.perform(step) })
		}
	}
	if r.Trace != nil {
		actions = append(actions, r.newPlayer().actions()...)
	}
	return actions
}

func (r *Run) perform(step shapes.Step) {
	switch step.Kind {
	case shapes.ScratchStep:
		r.allocate(step.Scratch)
	case shapes.CallStep:
		r.call(step)
	default:
		r.kernels++
		kernel := r.Build.Callee(step)
		isCooperative, err := r.UsesWorkspace(kernel) // %launch has no way to say so
		must(err)
		must(r.Launch(machine.Launch{
			Kernel: kernel, Grid: step.Grid, Block: step.Block, SharedBytes: step.SharedBytes, Args: r.arguments(step, kernel),
			SharedOptIn: -1, Triton: r.Build.Image.Module.Triton, IsCooperative: isCooperative,
		}))
	}
}

// Author returns what last wrote element i, or nil. It looks past the copy of a call's result.
func (t *Tensor) Author(i int64) *machine.Event {
	e := t.Buffer.Author(i * t.Type.Bytes())
	if from := t.origin; from != nil && e != nil && e.Host && e.Site == 0 {
		return from.Buffer.Author((from.Offset + i) * from.Type.Bytes())
	}
	return e
}

func (r *Run) HasFinished() bool { return r.Stopped == nil && !r.Failed() }

func (r *Run) HasLaunched() bool { return r.kernels > 0 || r.host != nil && r.host.Kernels > 0 }

// DependsOnGPU reports whether the program might do something else on another Job.GPU.
func (r *Run) DependsOnGPU() bool { return r.AskedAboutGPU || r.Trace != nil && r.Trace.AskedAboutGPU }

// Result returns what an element holds, and the condition under which nothing wrote it. The
// run must be known to leave no unwritten value in it.
func (r *Run) Result(t *Tensor, i int64) (value, blank term.Term) {
	value, blank = r.UnmergedResult(t, i)
	if r.BlocksRun <= 1 {
		return value, blank
	}
	if r.merger == nil {
		r.merger = r.Arena.NewMerger()
	}
	return r.merger.Merge(value), r.merger.Merge(blank)
}

// UnmergedResult is Result in the very terms that the instructions made.
func (r *Run) UnmergedResult(t *Tensor, i int64) (value, blank term.Term) {
	b := r.Builder
	value, blank = machine.Split(b, r.Element(b, t.Buffer, i))
	value = b.Written(value)
	if t.Buffer.Type.IsFloat() {
		value = b.AsFloat(t.Buffer.Type, value)
	}
	return value, blank
}
