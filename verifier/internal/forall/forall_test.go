package forall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"warpproof/cudaparse"
	"warpproof/shapes"
	"warpproof/verifier/internal/measure"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/sweep"
)

// begin returns a sweep of a generated kernel, and the context that its limits end.
func begin(t *testing.T, options question.Options, p question.Program) (context.Context, *sweep.Sweep, *shapes.Spec) {
	t.Helper()
	spec, err := shapes.Parse(generatedShapes)
	if err != nil {
		t.Fatal(err)
	}
	q := question.New(options, p)
	ctx, cancel := q.Limit(t.Context())
	t.Cleanup(cancel)
	return ctx, sweep.New(q), spec
}

// unlessExhausted makes a lack of time or memory the verdict, as a question does.
func unlessExhausted(ctx context.Context, s *sweep.Sweep, err error) error {
	if reason, ok := s.Question.Exhausted(ctx, err); ok {
		s.Conclude(pass.Unknown("%s", reason))
		return nil
	}
	return err
}

// reasonOnly asks the protocol alone, with no sample to find a fault first.
func reasonOnly(t *testing.T, p question.Program, unoptimized bool) pass.Outcome {
	t.Helper()
	ctx, s, spec := begin(t, question.Options{}, p)
	parts, err := partsOf(ctx, s.Question, spec)
	for i := 0; i < len(parts) && err == nil && !s.HasFailed(); i++ {
		var subject protocol.Subject
		if subject, err = parts[i].subject(ctx, parts[i].arrangements[0], 0, unoptimized); err == nil {
			_, err = proveBuild(ctx, s, s.Question.Subjects[0], subject)
		}
	}
	if limit, ok := errors.AsType[protocol.Limit](err); ok {
		return pass.Unknown("%s", limit)
	}
	if err := unlessExhausted(ctx, s, err); err != nil {
		t.Fatal(err, p.Source.Text)
	}
	return s.Outcome
}

// eachGenerated runs a test on some kernels, in parallel, and returns when all are done.
func eachGenerated(t *testing.T, count int, test func(t *testing.T, seed int, p question.Program)) {
	t.Run("seed", func(t *testing.T) {
		for seed := range count {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				text, statements := newGenerator(seed).kernel()
				launch, err := shapes.ParseLaunch(statements)
				if err != nil {
					t.Fatal(err)
				}
				test(t, seed, question.Program{Source: cudaparse.Source{Name: "k", Language: cudaparse.CUDA, Text: text}, Launch: launch})
			})
		}
	})
}

func TestForAllNeverProvesWhatSomeSizeRefutes(t *testing.T) {
	var proved, refuted atomic.Int64
	count := 24 * *soak
	eachGenerated(t, count, func(t *testing.T, seed int, p question.Program) {
		r := reasonOnly(t, p, seed%3 > 0)
		switch r.Verdict {
		case report.Unsafe:
			refuted.Add(1)
			return
		case report.Unknown:
			t.Log(r.Reason, p.Source.Text)
			return
		}
		proved.Add(1)
		ctx, every, spec := begin(t, question.Options{OptimizedOnly: seed%3 == 0}, p)
		err := unlessExhausted(ctx, every, every.Run(ctx, spec))
		if err != nil || len(every.Findings) > 0 {
			t.Errorf("proved, but got %+v, %v for %s of\n%s", every.Outcome, err, p.Launch, p.Source.Text)
		}
	})
	fmt.Printf("of %d kernels, %d were proved and %d refuted\n", count, proved.Load(), refuted.Load())
	if int(min(proved.Load(), refuted.Load())) < count/8 || int(proved.Load()+refuted.Load()) < count*3/4 {
		t.Error("too few were decided for this test to mean much")
	}
}

func TestNoCountBeliesACostFormula(t *testing.T) {
	var bounded, tight atomic.Int64
	count := 12 * *soak
	eachGenerated(t, count, func(t *testing.T, seed int, p question.Program) {
		ctx, s, spec := begin(t, question.Options{}, p)
		tallies, err := talliesOf(ctx, s, s.Question.Subjects[0], spec)
		for instance, invalid := range spec.All() {
			err = cmp.Or(err, invalid)
			if n := instance.Sizes()["N"]; err != nil || !s.IsClean() || n%32 != 0 && n%7 != int64(seed%7) {
				continue
			}
			_, err = countBeside(ctx, s, instance, tallies)
		}
		if err := unlessExhausted(ctx, s, err); err != nil {
			t.Errorf("%v, for %s of\n%s", err, p.Launch, p.Source.Text)
		} else if s.Verdict == report.Measured {
			bounded.Add(1)
			if !slices.ContainsFunc(describeFormulas(tallies[:1]), func(f measure.CostFormula) bool { return !f.Exact && f.Factor != 2 }) {
				tight.Add(1)
			}
		}
	})
	fmt.Printf("of %d kernels, %d have formulas, and %d have all within a factor of 2\n", count, bounded.Load(), tight.Load())
	if int(bounded.Load()) < count/2 {
		t.Error("too few have formulas for this test to mean much")
	}
}
