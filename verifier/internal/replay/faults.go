// Package replay runs programs on concrete inputs, with IEEE rounding. Every fault and every difference
// that a report names has shown in such a run, and is described from it.
package replay

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/runner"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

const maxFindingsOfAKind = 3

// run makes a run of a pass on concrete inputs.
func run(ctx context.Context, p *pass.Pass, a *witness.Assignment) (*runner.Run, error) {
	job := p.Job
	job.Mode, job.Assignment, job.Progress = term.Concrete, a, nil
	job.Authors = !p.Unoptimized && (job.NewDelegate != nil || question.Elements(p.Inputs.Instance) <= maxWitnessElements)
	return runner.Execute(ctx, p.Inputs, job)
}

// Finishes reports whether some passes run to their ends on an input.
func Finishes(ctx context.Context, passes []*pass.Pass, a *witness.Assignment) bool {
	return !slices.ContainsFunc(passes, func(p *pass.Pass) bool {
		replayed, err := run(ctx, p, a)
		return err != nil || !replayed.HasFinished()
	})
}

// Faults replays a pass. The outcome is Unsafe if a fault shows, and has no verdict otherwise.
func Faults(ctx context.Context, p *pass.Pass, a *witness.Assignment) (pass.Outcome, error) {
	replayed, err := run(ctx, p, a)
	if err != nil {
		return pass.Outcome{}, err
	}
	faults, err := demonstrated(ctx, p, replayed, a)
	withoutRun := *p
	withoutRun.Run = nil
	var findings, unwritten []pass.Sighting
	counts, told := map[finding.Kind]int{}, map[string]bool{}
	for _, f := range faults {
		// A function that is called from several lines has each of its faults once.
		if !IsShown(f, replayed) || counts[f.Kind] == maxFindingsOfAKind && !p.IsDraft || told[kindAndLines(p, f)] {
			continue
		}
		told[kindAndLines(p, f)] = true
		counts[f.Kind]++
		found := pass.Sighting{Finding: p.Finding(f), Pass: withoutRun, Fault: f, Assignment: a}
		// An unwritten value is often only the effect of another fault, so it comes last.
		if f.Kind == finding.Uninitialized {
			unwritten = append(unwritten, found)
		} else {
			findings = append(findings, found)
		}
	}
	if len(told) == 0 {
		return pass.Outcome{}, err
	}
	w := WitnessOf(p.Inputs, a, replayed)
	w.Orders = ordersOf(p, replayed)
	for i := range w.Orders {
		w.Orders[i].Stale = slices.ContainsFunc(findings, func(s pass.Sighting) bool { return s.Fault.Standing == machine.IfStale })
	}
	return pass.Outcome{Verdict: report.Unsafe, Findings: append(findings, unwritten...), Witness: w}, err
}

func kindAndLines(p *pass.Pass, f machine.Fault) string {
	lines := lists.Map(f.Events, func(e machine.Event) string { return fmt.Sprint(p.At(e.Site), p.At(e.Site).ProgramLine()) })
	slices.Sort(lines)
	return string(f.Kind) + "\n" + strings.Join(lines, "\n")
}

// IsShown reports whether a fault surely happened in a replay, and not for want of a skipped block.
func IsShown(f machine.Fault, replayed *runner.Run) bool {
	mayBeSkipped := f.Kind == finding.Uninitialized && replayed.Skipped && replayed.Launches > 1
	return f.When == term.True && !mayBeSkipped
}

// demonstrated returns the faults of a replay that are findings. Unordered volatile accesses are
// no data race, so they count only if another schedule leaves another result, or next to a fault
// that they may explain. A draft of a repair must be rid of them, since they rule out a proof.
func demonstrated(ctx context.Context, p *pass.Pass, replayed *runner.Run, a *witness.Assignment) ([]machine.Fault, error) {
	faults := lists.Filter(replayed.Faults, func(f machine.Fault) bool { return f.Standing != machine.PossiblyMeant })
	isEnough := func(f machine.Fault) bool { return f.Standing == machine.Definite && IsShown(f, replayed) }
	if slices.ContainsFunc(faults, isEnough) {
		return slices.DeleteFunc(faults, func(f machine.Fault) bool { return f.Standing == machine.IfStale }), nil
	}
	for _, standing := range []machine.Standing{machine.IfResultsVary, machine.IfStale} {
		hasIt := func(f machine.Fault) bool { return f.Standing == standing }
		if !slices.ContainsFunc(faults, hasIt) || p.IsDraft && replayed.Starts == nil {
			continue
		}
		effect, err := effectOf(ctx, p, replayed, a, variations(p, replayed, standing))
		if err != nil {
			return nil, err
		} else if effect == "" {
			faults = slices.DeleteFunc(faults, hasIt)
		}
		for i := range faults {
			if hasIt(faults[i]) {
				faults[i].Problem += ". Being volatile does not order them: " + effect
			}
		}
	}
	return faults, nil
}

// variations returns the jobs that may show an effect of unordered volatile accesses. Another schedule is of no use once
// tickets are taken, since those may explain a change as well.
func variations(p *pass.Pass, replayed *runner.Run, standing machine.Standing) (jobs []runner.Job) {
	if standing == machine.IfStale {
		job := p.Job
		job.Order.IsStale = true
		return append(jobs, job)
	}
	for _, schedule := range machine.OtherSchedules {
		if job := p.Job; !replayed.HasTickets {
			job.Schedule, job.Order = schedule, machine.Order{}
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// effectOf describes something that one of some jobs changes, or returns "".
func effectOf(ctx context.Context, p *pass.Pass, usual *runner.Run, a *witness.Assignment, jobs []runner.Job) (string, error) {
	if usual.Stopped != nil {
		return "", nil
	}
	for _, job := range jobs {
		reordered := *p
		reordered.Job = job
		other, err := run(ctx, &reordered, a)
		switch {
		case err != nil:
			return "", err
		case other.Stopped != nil:
			continue
		case other.Failed():
			return "another order of the threads ends in a fault", nil
		}
		if change := changedElement(p.Inputs.Tensors, usual, other); change != "" {
			return change, nil
		}
	}
	return "", nil
}

func changedElement(tensors []shapes.Tensor, usual, other *runner.Run) string {
	for _, t := range tensors {
		for i := range usual.Tensors[t.Name].Buffer.Written() {
			x, y := replayedValue(usual, t.Name, i), replayedValue(other, t.Name, i)
			if x != nil && y != nil && areApart(x, y, t.Type.IsFloat()) {
				return fmt.Sprintf("element %d of %s is %v in one order of the threads and %v in another", i, t.Name, x, y)
			}
		}
	}
	return ""
}

// replayedValue is nil for an element that the inputs and the schedule do not determine.
func replayedValue(run *runner.Run, name string, i int64) *report.Value {
	t := run.Tensors[name]
	element := run.Element(run.Builder, t.Buffer, i)
	bits, isKnown := run.Builder.Concrete(element)
	if !isKnown && run.Builder.Unwritten(element) != term.True {
		return nil
	}
	return valueOf(t.Type, bits, isKnown)
}

// areApart allows for the rounding of atomic sums, whose order changes with the schedule too.
func areApart(x, y *report.Value, isFloat bool) bool {
	const rounding = 1e-3
	areNear := isFloat && math.Abs(x.Number-y.Number) <= rounding*min(math.Abs(x.Number), math.Abs(y.Number))
	return x.String() != y.String() && !areNear
}
