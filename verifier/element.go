package verifier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"warpproof/shapes"
	"warpproof/verifier/internal/coq"
	"warpproof/verifier/internal/evidence"
	"warpproof/verifier/internal/forall"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/safety"
	"warpproof/verifier/internal/sweep"
	"warpproof/verifier/internal/symmetry"
)

// A Certificate is the proof of one element, as a file for Coq.
type Certificate = evidence.Certificate

// NotCertified is Certify's error for a proof that no certificate covers. It names the step.
type NotCertified struct{ Step string }

func (e *NotCertified) Error() string { return "the proof cannot be certified, because " + e.Step }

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

// Certify is Explain for Coq. It needs no Coq, and does not check what it writes.
func Certify(ctx context.Context, spec *shapes.Spec, a, b Program, options Options, r *Report, e Element) (*Certificate, error) {
	certificate, err := revisit(ctx, spec, a, b, options, r, func(ctx context.Context, again revisitor) (*Certificate, error) {
		eager := symmetry.Alone(ctx) // so that few rounds come before the induction
		if options.ForAll {
			const shareOfTime = 0.75 // the rest is for a certificate at small sizes
			early, cancel := context.WithTimeout(eager, time.Duration(shareOfTime*float64(options.TimeLimit())))
			defer cancel()
			if certificate := again.certifyLarge(early, e); certificate != nil {
				return certificate, nil
			}
		}
		if v, err := again.atLastSizes(eager); err == nil {
			return evidence.Certify(eager, v, e)
		}
		v, err := again.atLastSizes(ctx) // as the proof itself ran
		if err != nil {
			return nil, err
		}
		return evidence.Certify(ctx, v, e)
	})
	if obstacle, ok := errors.AsType[coq.Obstacle](err); ok {
		return nil, &NotCertified{string(obstacle)}
	}
	return certificate, err
}

// certifyLarge returns a certificate for every count of rounds, or else one with some long loop, or else nil.
func (again revisitor) certifyLarge(ctx context.Context, e Element) *Certificate {
	var uneven []forall.Stretch // whose executions differ in more than counts
	isStill := map[string]bool{}
	for _, s := range forall.Stretches(again.spec, again.lastSizes()) {
		if isStill[s.Size] {
			continue
		}
		visit := func(which int) (evidence.Visit, error) { return again.at(ctx, s.Instances[which], true) }
		switch certificate, err := evidence.CertifyRounds(ctx, s.Size, visit, e); {
		case err == nil:
			return certificate
		case coq.IsObstacle(err) && !errors.Is(err, coq.ErrNoGrowth):
			uneven = append(uneven, s)
		default:
			isStill[s.Size] = true
		}
	}
	for _, s := range uneven[:min(len(uneven), 1)] {
		if v, err := again.at(ctx, s.Instances[0], true); err == nil {
			certificate, _ := evidence.Certify(ctx, v, e) // at small sizes the proof may succeed, or else will name the step
			return certificate
		}
	}
	return nil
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
