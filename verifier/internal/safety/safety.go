// Package safety decides whether one pass has a fault on any input. The machine lists the faults with
// their conditions, the judge seeks inputs that meet them, and a replay must then show the fault.
package safety

import (
	"context"
	"errors"
	"slices"

	"warpproof/internal/finding"
	"warpproof/verifier/internal/judge"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/replay"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/runner"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A Result says whether a pass is Safe, Unsafe or Unknown.
type Result struct {
	pass.Outcome
	Checked     []finding.Kind // the kinds of fault that Safe rules out
	Assumptions []string
}

type examination struct {
	*pass.Pass
	hurried         bool
	result          Result
	readsInfinities bool  // an assumption takes a constant as infinite
	blind           *bool // whether a blind run showed it safe, or nil before one
}

// Faults that depend on the inputs take guarded accesses and the judge, which no instruction counts.
const suspicionWork = 1 << 15

// Examine compiles and runs a pass. Its run then has the values as terms, if they are wanted.
// In a hurry, only cheap means are used.
func Examine(ctx context.Context, p *pass.Pass, wantValues, hurried bool) (Result, error) {
	e := &examination{Pass: p, hurried: hurried, result: Result{Checked: machine.Checks}}
	err := e.examineBuild(ctx, wantValues)
	if err == nil && !p.Unoptimized && p.MayUseUnoptimized() {
		err = e.consultSource(ctx, wantValues)
	}
	return e.result, err
}

// consultSource asks the unoptimised build about the faults that the optimiser may cause or disguise. It turns
// `if (t == 0) v += s[9]` into a load by every thread, and a read past a local array into an unwritten value.
func (e *examination) consultSource(ctx context.Context, wantValues bool) error {
	source := &examination{Pass: new(*e.Pass), hurried: e.hurried}
	source.Unoptimized, source.Job.Progress = true, nil
	switch {
	case slices.ContainsFunc(e.result.Findings, func(f pass.Sighting) bool { return f.Fault.IsAsynchronous }):
	case e.has(finding.Race):
		err := source.examineBuild(ctx, false)
		if err == nil && ctx.Err() == nil && source.result.Verdict == report.Safe {
			e.Job.Speculates = true
			return e.examineBuild(ctx, wantValues)
		}
		return ctx.Err()
	case e.has(finding.Uninitialized) && !e.has(finding.OutOfBounds):
		if source.examineBuild(ctx, false) == nil && source.has(finding.OutOfBounds) {
			e.result.Outcome = source.result.Outcome
		}
	}
	return nil
}

func (e *examination) has(kind finding.Kind) bool {
	return slices.ContainsFunc(e.result.Findings, func(f pass.Sighting) bool { return f.Fault.Kind == kind })
}

// examineBuild first runs blind, unless the values are wanted. That is enough when nothing that
// matters depends on floats.
func (e *examination) examineBuild(ctx context.Context, wantValues bool) error {
	if err := e.Compile(ctx); err != nil {
		return err
	}
	e.result.Outcome, e.blind = pass.Outcome{Verdict: report.Safe}, nil
	for _, mode := range []term.Mode{term.Blind, term.Symbolic} {
		if mode == term.Blind && wantValues {
			continue
		}
		if err := e.Execute(ctx, mode); err != nil {
			return err
		}
		if len(e.Run.Faults) == 0 && e.Run.Stopped == nil {
			if mode == term.Blind {
				return nil
			}
			return e.examineRounding(ctx)
		}
		if mode == term.Blind {
			e.noteBlind(e.Run)
		}
		// A solver is slow to rule out suspicions about counts, and a wrong count usually shows on any input.
		isLikely := func(f machine.Fault) bool { return f.When == term.True || e.Run.DependsOnOrder }
		if slices.ContainsFunc(e.Run.Faults, isLikely) {
			if found, err := e.tryInputs(ctx, witness.Ordinary(0)); found || err != nil {
				return err
			}
		}
		if e.Runaway() != nil { // any further run would be as long
			e.result.Outcome = e.Stopped()
			return nil
		}
	}
	j := judge.New(ctx, e.Inputs.Arena, e.Question.Strict)
	defer j.Close()
	err := e.settle(ctx, j, func(f *machine.Fault, confirm func(*witness.Candidate) bool, hurried bool) (judge.Outcome, error) {
		return j.Decide(judge.Question{Goal: witness.Goal{Left: f.When, Type: term.Pred}, Confirm: confirm, Hurried: hurried})
	})
	if err != nil || e.result.Verdict != report.Safe {
		return err
	}
	e.result.Assumptions, e.readsInfinities = j.Assumptions, j.ReadsInfinities
	return e.examineRounding(ctx)
}

// A decider asks a judge whether a fault can happen.
type decider func(f *machine.Fault, confirm func(*witness.Candidate) bool, hurried bool) (judge.Outcome, error)

// settle decides each fault that depends on the inputs.
func (e *examination) settle(ctx context.Context, j *judge.Judge, decide decider) error {
	e.Work += suspicionWork
	var open *machine.Fault
	var obstacle string
	var replayErr error
	const maxAfterOpen = 64
	for i, tries := 0, 0; i < len(e.Run.Faults) && tries < maxAfterOpen; i++ {
		f := &e.Run.Faults[i]
		confirm := func(c *witness.Candidate) bool {
			found, err := e.tryInputs(ctx, c.Assignment)
			replayErr = errors.Join(replayErr, err)
			return found
		}
		result, err := decide(f, confirm, open != nil || e.hurried)
		if err = errors.Join(err, replayErr); err != nil || result == judge.Refuted {
			return err
		}
		if open != nil {
			tries++
		} else if result == judge.Open {
			open, obstacle = f, j.Obstacle
		}
	}
	if open == nil && e.Run.Stopped == nil {
		return nil
	}
	if found, err := e.probe(ctx); found || err != nil {
		return err
	}
	if e.Run.Stopped != nil {
		e.result.Outcome = e.Stopped()
	} else {
		e.result.Outcome = e.undecided(open, obstacle)
	}
	return nil
}

// probe looks for a fault on a few ordinary inputs, where no proof can be had.
func (e *examination) probe(ctx context.Context) (bool, error) {
	const tries, largest = 8, 1 << 20
	for n := 0; n < tries && question.Elements(e.Inputs.Instance) < largest; n++ {
		if found, err := e.tryInputs(ctx, witness.Ordinary(n)); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// tryInputs replays the pass, and reports whether a fault shows.
func (e *examination) tryInputs(ctx context.Context, a *witness.Assignment) (bool, error) {
	o, err := replay.Faults(ctx, e.Pass, a)
	if o.HasFailed() {
		e.result.Outcome = o
	}
	return o.HasFailed(), err
}

func (e *examination) undecided(f *machine.Fault, obstacle string) pass.Outcome {
	first := f.Events[0]
	switch {
	case f.Standing != machine.Definite:
		return e.UnknownAt(first.Site, "In %s, %s and %s, and no barrier orders them. Volatile accesses and atomics do not race, "+
			"but the results could not be shown to be the same in every order. "+
			"Use a barrier, or split the work into two launches.", e.BuildName(), e.Clause(first), e.Clause(f.Events[1]))
	case f.When.IsArbitrary():
		obstacle = "it depends on " + e.Run.Image.Cause(f.When)
	case e.Run.Skipped && f.Kind == finding.Uninitialized:
		obstacle = "a skipped block may write it"
	case obstacle == "":
		obstacle = "no proof and no input that shows it was found"
	}
	return e.UnknownAt(first.Site, "In %s, %s %s, and a finding of the kind %s could not be ruled out: %s. "+
		"Try smaller sizes, or declare the ranges of the inputs.", e.BuildName(), e.At(first.Site), first.Action, f.Kind, obstacle)
}

// examineRounding takes a pass that is safe over the real numbers. An index, a branch or a pair of racing stores
// can be so and not after rounding. So if floats decide any of those, it is examined again, as the hardware rounds.
func (e *examination) examineRounding(ctx context.Context) error {
	if !e.suspectsFloats() {
		// The unoptimised build has the same decisions, and is examined anyway.
		if !e.Run.DependsOnRounding() || !e.Unoptimized && e.MayUseUnoptimized() && !e.IsDraft {
			return nil
		}
		if harmless, err := e.isSafeBlind(ctx); harmless || err != nil {
			return err
		}
	}
	symbolic := e.Run
	defer func() { e.Run = symbolic }()
	var err error
	if e.Run, err = e.Rerun(ctx, term.Rounded); err != nil {
		return err
	}
	e.Work += e.Run.Work
	j := judge.New(ctx, e.Inputs.Arena, true)
	defer j.Close()
	return e.settle(ctx, j, func(f *machine.Fault, confirm func(*witness.Candidate) bool, hurried bool) (judge.Outcome, error) {
		return j.DecideRounded(judge.RoundedQuestion{Cond: f.When, Confirm: confirm, Ordinary: e.readsInfinities, Hurried: hurried})
	})
}

// isSafeBlind reports whether the pass is safe whatever its floats are.
func (e *examination) isSafeBlind(ctx context.Context) (bool, error) {
	if e.blind == nil {
		run, err := e.Rerun(ctx, term.Blind)
		if err != nil {
			return false, err
		}
		e.Work += run.Work
		e.noteBlind(run)
	}
	return *e.blind, nil
}

func (e *examination) noteBlind(run *runner.Run) {
	e.blind = new(run.Stopped == nil && !slices.ContainsFunc(run.Faults, func(f machine.Fault) bool { return !f.ForgivesRounding }))
}

// suspectsFloats reports whether a float is part of the condition of some fault.
func (e *examination) suspectsFloats() (found bool) {
	var conditions []term.Term
	for _, f := range e.Run.Faults {
		if !f.ForgivesRounding {
			conditions = append(conditions, f.When)
		}
	}
	e.Inputs.Arena.WalkShapes(func(v *term.View) bool {
		found = found || v.Type.IsFloat()
		return !found
	}, conditions...)
	return found
}
