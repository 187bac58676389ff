package forall

import (
	"context"
	"errors"
	"maps"
	"slices"


	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/arrange"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/sweep"
	"warpproof/verifier/internal/trial"
)

// Equiv asks whether two programs agree in the whole of each range. A few small sizes come first, since they show most
// differences at once. Then both are proved safe, which the proof of their values rests on.
func Equiv(ctx context.Context, s *sweep.Sweep, spec *shapes.Spec) error {
	q := s.Question
	instances, complete, err := chooseSamples(ctx, q, spec)
	if err == nil {
		err = s.TryEach(ctx, spec, instances, complete)
	}
	if err == nil && s.IsClean() {
		err = s.Qualify(ctx)
	}
	if err != nil || complete || !s.IsClean() {
		return err
	}
	s.Coverage, s.Trying, s.Checks = "", nil, nil
	var proved trial.Checklist
	parts, err := partsOf(ctx, q, spec)
	for side := 0; side < len(q.Subjects) && err == nil && !s.HasFailed(); side++ {
		err = proveSafe(ctx, s, parts, side, &proved)
	}
	for i := 0; i < len(parts) && err == nil && s.IsClean(); i++ {
		err = parts[i].proveEqual(ctx, s)
	}
	if limit, ok := errors.AsType[protocol.Limit](err); ok {
		s.Conclude(pass.Unknown("The programs could not be compared for all sizes: %s. %s", limit, advice))
		return nil
	}
	if err == nil && s.IsClean() {
		s.Coverage, s.Checks, s.Parts = coverageOf(s), s.Checked.Kinds, describeParts(parts)
	}
	return err
}

// proveEqual compares the programs in each arrangement of a part, until one leaves a doubt.
func (p *part) proveEqual(ctx context.Context, s *sweep.Sweep) error {
	for _, a := range p.arrangements {
		doubt, err := p.compare(ctx, s, a)
		if err != nil {
			return err
		} else if doubt != nil {
			settle(ctx, s, doubt)
			return nil
		}
	}
	return nil
}

func (p *part) compare(ctx context.Context, s *sweep.Sweep, a *arrange.Arrangement) (_ *protocol.Doubt, err error) {
	if a.Misfit != "" {
		return &protocol.Doubt{What: "their results may not fit each other", Instances: []shapes.Instance{p.Sample}}, nil
	}
	var subjects [2]protocol.Subject
	for side := 0; side < len(subjects) && err == nil; side++ {
		subjects[side], err = p.subject(ctx, a, side, false)
	}
	if err != nil {
		return nil, err
	}
	result, err := protocol.Compare(ctx, subjects, a.Compared(), s.Question.Strict)
	lists.AddOnce(&s.Assumptions, result.Assumptions...)
	if result.Doubt != nil && result.Doubt.Instances == nil {
		result.Doubt.Instances = []shapes.Instance{p.Sample}
	}
	return result.Doubt, err
}

// settle runs both programs at the sizes of a doubt. It stays one unless they are seen to differ.
func settle(ctx context.Context, s *sweep.Sweep, doubt *protocol.Doubt) {
	for _, instance := range doubt.Instances {
		wasTried := slices.ContainsFunc(s.Tried, func(t sweep.Trial) bool { return maps.Equal(t.Sizes, instance.Sizes()) })
		if !wasTried && differsAt(ctx, s, instance) {
			return
		}
	}
	s.Trying = nil
	about := "The programs were not proved to agree at every size"
	if doubt.Tensor != "" {
		about = "The programs were not proved to agree on " + doubt.Tensor + " at every size"
	}
	const sequel = "No difference showed at the sizes that were tried. " + advice
	if doubt.At == nil {
		s.Conclude(pass.Unknown("%s: %s. %s", about, doubt.What, sequel))
		return
	}
	program := s.Question.Subjects[doubt.Side]
	o := pass.Unknown("%s: in %s, at %s, %s. %s", about, program.Name(), doubt.At, doubt.What, sequel)
	o.Where = new(program.Describe(doubt.At))
	s.Conclude(o)
}

func differsAt(ctx context.Context, s *sweep.Sweep, instance shapes.Instance) bool {
	ctx, cancel := context.WithTimeout(ctx, leadTimeout)
	defer cancel()
	s.Question.Blocks, s.Trying = nil, instance.Sizes()
	s.Question.Meter.Plan(instance)
	// Sizes that cannot be run leave the doubt as it is, whatever the reason.
	o, err := s.Try(ctx, instance, trial.Goal{Compare: true, WantsCauses: true})
	if err != nil || !o.HasFailed() && !o.IsClean() {
		return false
	}
	o.Sizes = s.Trying
	s.Record(o)
	s.Conclude(o)
	return o.HasFailed()
}
