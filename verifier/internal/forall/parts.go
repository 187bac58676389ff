package forall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"warpproof/cudaparse"
	"warpproof/internal/gpu"
	"warpproof/internal/lists"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/arrange"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/runner"
	"warpproof/verifier/internal/sweep"
)

// A part is some of the sizes, at which no program of a question changes what it launches or calls. Lists of sizes
// make parts, and so do the choices of Python and Triton's specialisations.
type part struct {
	*protocol.Part
	gpu gpu.Model
	// arrangements set each autotuned configuration against the first of the other program.
	arrangements []*arrange.Arrangement
}

// partsOf covers the sizes of a question about one program or two. A size in multiples takes only the multiples of that
// number. Its error may be a protocol.Limit.
func partsOf(ctx context.Context, q *question.Question, spec *shapes.Spec, multiples map[string]int64) (all []*part, err error) {
	if q.Backward {
		return nil, protocol.Limit("gradients are not modelled for all sizes")
	}
	families, err := spec.Families(multiples)
	if err != nil {
		return nil, protocol.Limit(err.Error())
	}
	for model := gpu.Usual; model == gpu.Usual || model < gpu.Models && slices.ContainsFunc(all, (*part).asksAboutGPU); model++ {
		for i, family := range families {
			parts, err := split(ctx, q, family, model)
			if err != nil {
				return nil, err
			}
			for _, p := range parts {
				p.Given = slices.Concat(listedSizes(families, i), p.Given)
			}
			all = append(all, parts...)
		}
	}
	return all, nil
}

func (p *part) asksAboutGPU() bool {
	return slices.ContainsFunc(p.Pieces, func(piece *protocol.Piece) bool {
		return piece != nil && slices.ContainsFunc(piece.Traces, func(t *tracer.Trace) bool { return t.AskedAboutGPU })
	})
}

// listedSizes says what sets one family apart from the others.
func listedSizes(families []*shapes.Family, i int) (given []string) {
	sizes := families[i].Sizes
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		text := func(f *shapes.Family) string { return fmt.Sprint(f.Sizes[name].Low, f.Sizes[name].High) }
		switch x := sizes[name]; {
		case !slices.ContainsFunc(families, func(other *shapes.Family) bool { return text(other) != text(families[i]) }):
		case x.IsConst():
			given = append(given, fmt.Sprintf("%s == %s", name, x))
		default:
			given = append(given, fmt.Sprintf("%s >= %s && %[1]s <= %[3]s", name, x.Low, x.High))
		}
	}
	return given
}

func split(ctx context.Context, q *question.Question, family *shapes.Family, model gpu.Model) (parts []*part, err error) {
	pieces := make([][]*protocol.Piece, len(q.Subjects))
	for side, subject := range q.Subjects {
		if subject.Source.Language == cudaparse.Python {
			if pieces[side], err = piecesOf(ctx, q, side, family, model); err != nil {
				return nil, err
			}
		}
	}
	common, err := protocol.Intersect(ctx, family, pieces...)
	for i := 0; i < len(common) && err == nil; i++ {
		parts = append(parts, &part{Part: common[i], gpu: model})
		err = parts[i].arrange(ctx, q)
	}
	return parts, err
}

func (p *part) arrange(ctx context.Context, q *question.Question) error {
	setting, err := arrange.NewSetting(ctx, q, p.Sample, p.gpu)
	if err != nil {
		return err
	}
	traces := make([][]*tracer.Trace, len(q.Subjects))
	for side := range traces {
		traces[side] = p.Traces(side)
	}
	p.arrangements, err = setting.Arrange(traces...)
	return err
}

// piecesOf splits a family where a Python program changes what it does.
func piecesOf(ctx context.Context, q *question.Question, side int, family *shapes.Family, model gpu.Model) ([]*protocol.Piece, error) {
	trace := func(sample shapes.Instance, varying map[tracer.Slot]tracer.Slot) ([]*tracer.Trace, error) {
		setting, err := arrange.NewSetting(ctx, q, sample, model)
		if err != nil {
			return nil, err
		}
		traces, err := setting.TraceVarying(ctx, side, varying)
		if failure, ok := errors.AsType[*cudaparse.Error](err); ok {
			failure.Message = fmt.Sprintf("at %s, %s", sizesText(sample), failure.Message)
		}
		return traces, err
	}
	pieces, err := protocol.Split(ctx, family, q.Subjects[side].Launch,
		func(sample shapes.Instance, varying map[tracer.Slot]tracer.Slot) ([]*tracer.Trace, error) {
			traces, err := trace(sample, varying)
			why := whyNotGeneral(traces, err)
			if why == "" || ctx.Err() != nil {
				return traces, cmp.Or(ctx.Err(), err)
			}
			// An error that plain numbers meet too is the program's own.
			_, err = trace(sample, nil)
			return nil, cmp.Or[error](err, protocol.Limit(why))
		})
	for i := 0; i < len(pieces) && err == nil; i++ {
		var plain []*tracer.Trace
		plain, err = trace(pieces[i].Sample, nil)
		if err == nil && !slices.EqualFunc(pieces[i].Traces, plain, (*tracer.Trace).GoesLike) {
			err = protocol.Limit(fmt.Sprintf("at %s its Python tells a size that varies from a plain int", sizesText(pieces[i].Sample)))
		}
	}
	return pieces, err
}

// whyNotGeneral says why a run gave no traces that stand for other sizes, or returns "".
func whyNotGeneral(traces []*tracer.Trace, err error) string {
	if err != nil {
		return fmt.Sprint("its Python could not run on sizes that vary: ", err)
	}
	for _, t := range traces {
		for _, halt := range t.EventsOf(tracer.Halt) {
			if at := t.Places.Position(halt.Place); at != nil {
				return fmt.Sprintf("at %s, %s", at, halt.Text)
			}
			return halt.Text
		}
	}
	return ""
}

func sizesText(instance shapes.Instance) string {
	text := fmt.Sprint(lists.Map(instance.Constants, func(c shapes.Constant) string { return fmt.Sprintf("%s=%s", c.Name, c.Number) }))
	return text[1 : len(text)-1]
}

// subject builds one program of one of the part's arrangements.
func (p *part) subject(ctx context.Context, a *arrange.Arrangement, side int, unoptimized bool) (s protocol.Subject, err error) {
	program, job := a.Question.Subjects[side], a.Jobs[side]
	s = protocol.Subject{
		Family: p.Family, Launch: program.Launch, Sample: a.Instance, Steps: job.Steps,
		Trace: job.Trace, Weights: job.Weights, Added: map[string]shapes.Extent{},
	}
	for i, other := range slices.Backward(a.Jobs) { // the first program's shapes stand
		maps.Copy(s.Added, p.Added(i, other.Trace, other.Weights))
	}
	s.Build, err = program.BuildVariant(ctx, job, runner.Variant{Unoptimized: unoptimized})
	return s, err
}

// subjects builds one program in each of its configurations. Of a tuner's two ways to time them, one has every launch.
func (p *part) subjects(ctx context.Context, side int, unoptimized bool) (all []protocol.Subject, err error) {
	seen := map[string]bool{}
	for _, a := range p.arrangements {
		key := ""
		if t := a.Jobs[side].Trace; t != nil {
			key = t.Configuration
		}
		if seen[key] {
			continue
		}
		s, err := p.subject(ctx, a, side, unoptimized)
		if err != nil {
			return nil, err
		}
		all, seen[key] = append(all, s), true
	}
	return all, nil
}

// hasTwoBuilds reports whether a program has CUDA source that the question wants checked without the optimiser too.
func (p *part) hasTwoBuilds(side int) bool {
	a := p.arrangements[0]
	return a.Question.Subjects[side].HasTwoBuilds(a.Jobs[side]) && !a.Question.OptimizedOnly
}

// eachBuild passes on every configuration of a program, until use is done. The unoptimised build comes first. The optimised one
// may have faults of its own: it copies a struct as one vector, and counts on no signed integer to overflow.
func (p *part) eachBuild(ctx context.Context, side int, use func(protocol.Subject) (isDone bool, err error)) error {
	builds := []bool{false}
	if p.hasTwoBuilds(side) {
		builds = []bool{true, false}
	}
	for i, unoptimized := range builds {
		subjects, err := p.subjects(ctx, side, unoptimized)
		if err != nil {
			return err
		}
		for _, subject := range subjects {
			subject.Speculates = i > 0
			if isDone, err := use(subject); isDone || err != nil {
				return err
			}
		}
	}
	return nil
}

// condition returns what sets the part apart, as it would follow where in %shapes.
func (p *part) condition() string { return strings.Join(p.Given, " && ") }

// describeParts returns what a report lists, which is nothing for one part with one configuration.
func describeParts(parts []*part) (described []sweep.Part) {
	for _, p := range lists.Filter(parts, func(p *part) bool { return p.gpu == gpu.Usual }) {
		var configurations []string
		for _, a := range p.arrangements {
			if !slices.ContainsFunc(a.Jobs, func(job runner.Job) bool { return job.Trace != nil && job.Trace.IsTimed }) {
				lists.AddOnce(&configurations, fmt.Sprint(a.Configurations()))
			}
		}
		described = append(described, sweep.Part{Given: p.condition(), Configurations: len(configurations)})
	}
	if len(described) == 1 && described[0].Configurations == 1 {
		return nil
	}
	return described
}
