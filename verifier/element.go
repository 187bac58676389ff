package verifier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"warpproof/shapes"
	"warpproof/verifier/internal/evidence"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/safety"
	"warpproof/verifier/internal/sweep"
	"warpproof/verifier/internal/symmetry"
)

// Explain proves one element again, at the last sizes of a report that Equiv gave for the same
// arguments, and returns the steps. If asked, it also writes a query for a solver.
func Explain(ctx context.Context, spec *shapes.Spec, a, b Program, options Options, r *Report, e Element, withQuery bool) (*Proof, error) {
	return revisit(ctx, spec, a, b, options, r, func(ctx context.Context, again revisitor) (*Proof, error) {
		v, err := again.atLastSizes(ctx)
		if err != nil {
			return nil, err
		}
		prove := evidence.Prove
		if v.IsByClasses() {
			prove = evidence.ProveByClasses
		}
		proof, err := prove(ctx, v.Sides, v.Arrangements, e, withQuery)
		if err == nil {
			proof.Sizes = v.Sizes
		}
		return proof, err
	})
}

// A revisitor runs the programs of a proof again.
type revisitor struct {
	question *question.Question
	spec     *shapes.Spec
	report   *Report
}

// revisit does some work on a proved pair, within the limits of its question.
func revisit[T any](
	ctx context.Context, spec *shapes.Spec, a, b Program, options Options, r *Report, work func(context.Context, revisitor) (*T, error),
) (*T, error) {
	if r.Verdict != Equivalent {
		return nil, errors.New("only a verdict of equivalent has a proof of an element")
	}
	if options.Tolerance != nil {
		return nil, errors.New("a proof within a tolerance has no steps of algebra: its report gives the bound, and the lines behind it")
	}
	options.OptimizedOnly = true
	if r.problem != nil {
		options.Problem = r.problem
		spec, _ = r.problem.Shapes() // they were parsed for the proof
	}
	q := question.New(options, a, b)
	timed, cancel := q.Limit(ctx)
	defer cancel()
	result, err := pass.Guard(func() (*T, error) { return work(timed, revisitor{q, spec, r}) })
	if reason, exhausted := q.Exhausted(timed, err); exhausted && ctx.Err() == nil {
		return nil, errors.New(reason)
	}
	return result, err
}

func (again revisitor) lastSizes() map[string]int64 {
	return again.report.Tried[len(again.report.Tried)-1].Sizes
}

func (again revisitor) atLastSizes(ctx context.Context) (evidence.Visit, error) {
	instances, _, err := sweep.Choose(ctx, again.question, again.spec)
	if err != nil {
		return evidence.Visit{}, err
	}
	last := slices.IndexFunc(instances, func(i shapes.Instance) bool { return maps.Equal(i.Sizes(), again.lastSizes()) })
	return again.at(ctx, instances[max(0, last)], again.report.Classes != nil)
}

func (again revisitor) at(ctx context.Context, instance shapes.Instance, byClasses bool) (evidence.Visit, error) {
	passes, arrangements, err := pass.PlanFirst(ctx, again.question, instance)
	if err == nil && byClasses {
		passes = symmetry.Surveyed(passes)
	}
	for i := 0; i < len(passes) && err == nil; i++ {
		var result safety.Result
		result, err = safety.Examine(ctx, passes[i], !byClasses, false)
		if err == nil && !result.IsClean() {
			err = fmt.Errorf("%s has changed since the proof: ask the question again", passes[i].Name())
		}
	}
	if err != nil {
		return evidence.Visit{}, err
	}
	return evidence.Visit{Sides: pass.Pair(passes), Arrangements: arrangements, Sizes: instance.Sizes()}, nil
}
