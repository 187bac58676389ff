package forall

import (
	"context"
	"encoding/json"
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

// A partition splits the sizes of a question about one program or two. Python is traced once, for all the declared sizes.
type partition struct {
	question *question.Question
	declared *shapes.Spec
	posed    json.RawMessage // what an answer needs of the question's problem, at all sizes
	families []*shapes.Family
	pieces   map[piecesKey][]*protocol.Piece
}

type piecesKey struct {
	family, side int
	gpu          gpu.Model
}

func newPartition(q *question.Question, declared *shapes.Spec) *partition {
	return &partition{question: q, declared: declared, pieces: map[piecesKey][]*protocol.Piece{}}
}

// partsOf covers the sizes of a question. Its error may be a protocol.Limit.
func partsOf(ctx context.Context, q *question.Question, spec *shapes.Spec) ([]*part, error) {
	return newPartition(q, spec).parts(ctx, "")
}

// parts is partsOf, for only the sizes that meet a condition unless that is "".
func (p *partition) parts(ctx context.Context, condition string) (all []*part, err error) {
	if p.families == nil {
		if err := p.begin(ctx); err != nil {
			return nil, err
		}
	}
	spec := p.declared
	if condition != "" {
		if spec, err = spec.Where(condition); err != nil {
			return nil, protocol.Limit(err.Error())
		}
	}
	families, err := spec.Families(nil)
	if err != nil {
		return nil, protocol.Limit(err.Error())
	}
	for model := gpu.Usual; model == gpu.Usual || model < gpu.Models && slices.ContainsFunc(all, (*part).asksAboutGPU); model++ {
		for i, family := range families {
			parts, err := p.split(ctx, family, model)
			if err != nil {
				return nil, err
			}
			for _, one := range parts {
				one.Given = slices.Concat(listedSizes(families, i), one.Given)
			}
			all = append(all, parts...)
		}
	}
	return all, nil
}

func (p *partition) begin(ctx context.Context) (err error) {
	if p.question.Backward {
		return protocol.Limit("gradients are not modelled for all sizes")
	}
	if p.question.Problem != nil {
		if err := p.poseForAllSizes(ctx); err != nil {
			return err
		}
	}
	if p.families, err = p.declared.Families(nil); err != nil {
		return protocol.Limit(err.Error())
	}
	return nil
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

func (p *partition) split(ctx context.Context, family *shapes.Family, model gpu.Model) (_ []*part, err error) {
	pieces := make([][]*protocol.Piece, len(p.question.Subjects))
	for side, subject := range p.question.Subjects {
		key := piecesKey{slices.IndexFunc(p.families, family.ListsLike), side, model}
		if subject.Source.Language == cudaparse.Python && p.pieces[key] == nil {
			if p.pieces[key], err = p.piecesOf(ctx, key); err != nil {
				return nil, err
			}
		}
		pieces[side] = p.pieces[key]
	}
	return p.intersect(ctx, family, model, pieces)
}

// withMultiples returns what is left of a part if some sizes take only the multiples of a number each, or nil.
func (p *partition) withMultiples(ctx context.Context, whole *part, multiples map[string]int64) *part {
	families, _ := p.declared.Families(multiples) // with no multiples, it gave no error
	family, found := lists.Find(families, whole.Family.ListsLike)
	if !found {
		return nil
	}
	pieces := make([][]*protocol.Piece, len(whole.Pieces))
	for side, piece := range whole.Pieces {
		if piece != nil {
			pieces[side] = []*protocol.Piece{piece}
		}
	}
	if parts, err := p.intersect(ctx, family, whole.gpu, pieces); err == nil && parts != nil {
		return parts[0]
	}
	return nil
}

func (p *partition) intersect(
	ctx context.Context, family *shapes.Family, model gpu.Model, pieces [][]*protocol.Piece,
) (parts []*part, err error) {
	common, err := protocol.Intersect(ctx, family, pieces...)
	for i := 0; i < len(common) && err == nil; i++ {
		parts = append(parts, &part{Part: common[i], gpu: model})
		err = parts[i].arrange(ctx, p.question)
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
