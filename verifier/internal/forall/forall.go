// Package forall answers for the whole of each range. Package protocol reasons about all sizes at once, and
// runs at chosen sizes confirm its leads and test its formulas.
package forall

import (
	"context"
	"errors"
	"slices"
	"time"

	"warpproof/cudaparse"
	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/replay"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/sweep"
	"warpproof/verifier/internal/trial"
	"warpproof/verifier/internal/witness"
)

const (
	leadTimeout = 20 * time.Second
	advice      = "Without --forall, chosen sizes are checked."
)

// A Result is what Check adds to a sweep's answer.
type Result struct {
	Protocol string // if it was asked for
}

// Check answers for the whole of each range. A few small sizes come first, since they show most faults at once.
func Check(ctx context.Context, s *sweep.Sweep, spec *shapes.Spec) (r Result, err error) {
	q := s.Question
	instances, complete, err := chooseSamples(ctx, q, spec)
	if !complete && q.Subjects[0].Source.Language == cudaparse.Python {
		instances = evenly(instances) // each takes a process, and may take a compilation
	}
	if err == nil {
		err = s.TryEach(ctx, spec, instances, complete)
	}
	if err == nil && q.ShowProtocol {
		r.Protocol, err = printProtocol(ctx, q, spec)
	}
	if err == nil && complete && s.IsClean() {
		return r, s.Qualify(ctx)
	}
	if err != nil || complete || s.HasFailed() {
		return r, err
	}
	s.Coverage, s.Trying = "", nil
	var proved trial.Checklist
	parts, err := partsOf(ctx, q, spec)
	if err == nil {
		err = proveSafe(ctx, s, parts, 0, &proved)
	}
	if limit, ok := errors.AsType[protocol.Limit](err); ok {
		s.Conclude(pass.Unknown("%s could not be checked for all sizes: %s. %s", q.Subjects[0].Name(), limit, advice))
		return r, nil
	}
	if err == nil && s.IsClean() {
		s.Coverage, s.Checks, s.Parts = coverageOf(s), proved.Kinds, describeParts(parts)
	}
	return r, err
}

func coverageOf(s *sweep.Sweep) sweep.Coverage {
	if s.Question.SkipsConfigurations {
		return sweep.SomeConfigurations
	}
	return sweep.AllSizes
}

// chooseSamples returns all the instances if they are few, and else some small ones.
func chooseSamples(ctx context.Context, q *question.Question, spec *shapes.Spec) (samples []shapes.Instance, complete bool, err error) {
	if len(q.Blocks) > 0 {
		return nil, false, errors.New("--forall is about every block, so it does not go with --blocks")
	}
	instances, complete, err := sweep.Choose(ctx, q, spec)
	q.Notes = nil
	if complete || err != nil {
		return instances, complete, err
	}
	small := lists.Filter(instances, question.IsSmall)
	if len(small) == 0 {
		small = instances[:1]
		if question.Elements(small[0]) > sweep.MaxSampled {
			q.Blocks = question.SingleBlocks(0)
			q.Note("The smallest sizes are large, so only block 0 was run at them.")
		}
	}
	return small, false, nil
}

func printProtocol(ctx context.Context, q *question.Question, spec *shapes.Spec) (text string, err error) {
	parts, err := partsOf(ctx, q, spec)
	if err == nil {
		text, err = printPart(ctx, q, parts)
	}
	if limit, ok := errors.AsType[protocol.Limit](err); ok {
		q.Note("There is no protocol to show: %s.", limit)
		return text, nil
	}
	return text, err
}

// printPart prints the first that has the most variables, since Python treats a size of 1 apart.
func printPart(ctx context.Context, q *question.Question, parts []*part) (string, error) {
	p := slices.MaxFunc(parts, func(a, b *part) int { return len(a.Family.Variables) - len(b.Family.Variables) })
	if len(parts) > 1 {
		q.Note("The protocol is for the sizes with %s.", p.condition())
	}
	subject, err := p.subject(ctx, p.arrangements[0], 0, p.hasTwoBuilds(0))
	if err != nil {
		return "", err
	}
	return protocol.Print(ctx, subject)
}

// proveSafe checks one program in each part, until a fault shows.
func proveSafe(ctx context.Context, s *sweep.Sweep, parts []*part, side int, proved *trial.Checklist) error {
	for _, p := range parts {
		err := p.checkBuilds(ctx, side, func(subject protocol.Subject) (protocol.Result, error) {
			result, err := proveBuild(ctx, s, s.Question.Subjects[side], subject)
			proved.Add(result.Checked)
			return result, err
		})
		if err != nil || s.HasFailed() {
			return err
		}
	}
	return nil
}

func proveBuild(ctx context.Context, s *sweep.Sweep, program *question.Subject, subject protocol.Subject) (protocol.Result, error) {
	result, err := protocol.Check(ctx, subject, func(lead protocol.Lead) bool { return follow(ctx, s, lead) })
	switch lead := result.Open; {
	case result.Shown != nil && result.Shown.Kind == protocol.Overflow:
		s.Question.Note("At these sizes an integer overflows on %s.", result.Shown.At)
	case result.Shown != nil || lead == nil:
	case lead.Instance == nil || lead.Kind == protocol.Unmodelled:
		s.Conclude(leaveOpen(program, lead, "Z3 could not decide it. Try narrower ranges. "+advice))
	default:
		const unseen = "No proof rules that out, but a run at the sizes that seemed to allow it did not show it. "
		o := leaveOpen(program, lead, unseen+advice)
		o.Sizes = lead.Instance.Sizes()
		s.Conclude(o)
	}
	return result, err
}

// follow runs the blocks of a lead at its sizes, and concludes if a fault shows.
func follow(ctx context.Context, s *sweep.Sweep, lead protocol.Lead) (shown bool) {
	q, instance := s.Question, *lead.Instance
	switch {
	case question.IsSmall(instance), lead.Kind == finding.Uninitialized: // any other block might write it
		q.Blocks = nil
	case lead.Blocks == nil:
		q.Blocks = question.SingleBlocks(0)
	default:
		q.Blocks = question.SingleBlocks(lead.Blocks...)
	}
	ctx, cancel := context.WithTimeout(ctx, leadTimeout)
	defer cancel()
	s.Trying = instance.Sizes()
	q.Meter.Plan(instance)
	// A lead that cannot be run stays open, whatever the reason.
	o, err := s.Try(ctx, instance, trial.Goal{})
	isUndecided := err != nil || o.Verdict == report.Unknown
	if err == nil && isUndecided {
		o, err = pass.Guard(func() (pass.Outcome, error) { return replayBlocks(ctx, q, instance) })
	}
	if isUndecided && !o.HasFailed() && q.Blocks != nil && ctx.Err() == nil {
		// Only classes of blocks can deal with a tensor of over 2^31 elements that Python makes.
		q.Blocks, s.IsImpatient = nil, true
		o, err = s.Try(ctx, instance, trial.Goal{})
	}
	if err != nil || o.Verdict != report.Unsafe {
		return false
	}
	o.Sizes = s.Trying
	s.Record(o)
	s.Conclude(o)
	return true
}

// replayBlocks runs the chosen blocks on ordinary inputs, which works for tensors of any size.
func replayBlocks(ctx context.Context, q *question.Question, instance shapes.Instance) (o pass.Outcome, err error) {
	passes, _, err := pass.PlanFirst(ctx, q, instance)
	for i := 0; i < len(passes) && err == nil && !o.HasFailed(); i++ {
		if err = passes[i].Compile(ctx); err == nil {
			o, err = replay.Faults(ctx, passes[i], witness.Ordinary(0))
		}
	}
	return o, err
}

// leaveOpen is the outcome of a lead that was neither ruled out nor seen. The sequel is for one that is modelled.
func leaveOpen(s *question.Subject, lead *protocol.Lead, sequel string) pass.Outcome {
	if lead.Kind == protocol.Unmodelled {
		sequel = advice
	}
	if lead.At == nil {
		return pass.Unknown("In %s, %s. %s", s.Name(), lead.What, sequel)
	}
	o := pass.Unknown("In %s, at %s, %s. %s", s.Name(), lead.At, lead.What, sequel)
	o.Where = new(s.Describe(lead.At))
	return o
}

// checkBuilds checks each build of one program, until one is not proved safe.
func (p *part) checkBuilds(ctx context.Context, side int, check func(protocol.Subject) (protocol.Result, error)) error {
	mayWrap := false
	return p.eachBuild(ctx, side, func(subject protocol.Subject) (isDone bool, err error) {
		// Unless an integer overflows, the optimised build writes what the other does, in loops that are harder to follow.
		subject.SkipsUnwritten = subject.Speculates && !mayWrap
		result, err := check(subject)
		mayWrap = mayWrap || result.MayWrap
		return result.Shown != nil || result.Open != nil, err
	})
}
