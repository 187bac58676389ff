package fix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"warpproof/internal/finding"
	"warpproof/internal/lazy"
	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/cost"
	"warpproof/verifier/internal/evidence"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/measure"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/repair"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/sweep"
	"warpproof/verifier/internal/trial"
)

// A fixer checks the candidates of a repair, within the limits of the question that asked for it.
type fixer struct {
	Result
	ctx      context.Context
	spec     *shapes.Spec
	answer   *sweep.Sweep
	original question.Program
	name     string
	against  *question.Program // or nil

	references []question.Program // that a candidate must equal
	// mustAgreeWithItself is set if the only sign of a mistake is that an autotuner's runs disagree.
	mustAgreeWithItself bool
	failing             map[string]int64 // the sizes at which the original fails
	examples, elsewhere []*example

	progress   func(string, float64)
	candidates atomic.Int64
	usualWork  atomic.Int64 // of the original, in one concrete run

	diagnoses        sync.Map                        // by repair.Program
	proofs, refusals map[repair.Program]*sweep.Sweep // a refusal is nil if the proof did not finish
	profiles         map[repair.Program]*cost.Profile
}

func draftOf(p question.Program) repair.Program {
	if p.Launch == nil {
		return repair.Program{Text: p.Source.Text}
	}
	return repair.Program{Text: p.Source.Text, Launch: p.Launch.String()}
}

func (j *fixer) candidate(draft repair.Program) question.Program {
	p := j.original
	p.Source.Text = draft.Text
	if !slices.ContainsFunc(j.references, func(r question.Program) bool { return r.Source.Name == j.name }) {
		p.Source.Name = j.name
	}
	if launch, err := shapes.ParseLaunch(draft.Launch); err == nil {
		p.Launch = launch
	}
	return p
}

func (j *fixer) countCandidate() {
	if n := j.candidates.Add(1); j.progress != nil {
		j.progress(fmt.Sprintf("checking candidate %d", n), float64(n)/float64(n+60))
	}
}

// prove is Check of one program or Equiv of two.
func (j *fixer) prove(programs ...question.Program) (*sweep.Sweep, error) {
	s := sweep.New(j.answer.Question.About(programs...))
	err := s.Run(j.ctx, j.spec)
	if err == nil && s.Verdict == report.Equivalent {
		err = s.Qualify(j.ctx) // which withdraws it if the candidate overflows
	}
	s.Replayable = nil // the answers about all candidates are kept, and need no runs
	return s, err
}

// examineOriginal finds what is wrong, and the first inputs on which candidates are screened.
func (j *fixer) examineOriginal() (*sweep.Sweep, error) {
	p := j.original
	r, err := j.prove(append(slices.Clone(j.references), p)...)
	if err == nil && r.Verdict == report.Safe && strings.Contains(p.Source.Text, "autotune") {
		if tuned, err := j.prove(p, p); err == nil && tuned.Verdict == report.Different {
			r, j.mustAgreeWithItself = tuned, true
		}
	}
	if err == nil && r.HasFailed() {
		j.failing = r.Sizes
		j.addExample(r.Sizes, nil)
		if r.Verdict == report.Different {
			j.addExample(r.Sizes, r.Witness)
		}
	}
	return r, err
}

// settleOn makes all later candidates keep the values of a correction, or of the original if that is nil.
func (j *fixer) settleOn(correction *repair.Result) {
	p := j.original
	if correction != nil && j.against != nil {
		return
	} else if correction != nil {
		p = j.candidate(correction.Program)
		p.Source.Name = j.original.Source.Name
	}
	j.references, j.mustAgreeWithItself = append(j.references, p), false
}

// unlessRejected drops the error of a candidate that does not compile, or does not fit its launch.
func (j *fixer) unlessRejected(err error) error {
	if _, isTooLarge := errors.AsType[*machine.Shortfall](err); isTooLarge || err == nil {
		return err
	}
	return j.ctx.Err()
}

func (j *fixer) Diagnose(draft repair.Program) (repair.Diagnosis, error) {
	if known, ok := j.diagnoses.Load(draft); ok {
		return known.(repair.Diagnosis), nil
	}
	j.countCandidate()
	d, err := pass.Guard(func() (repair.Diagnosis, error) {
		d, err := j.diagnose(j.candidate(draft), j.answer.Question.OptimizedOnly)
		if !d.IsDecided || len(d.Faults) > 0 || !sharedMemoryCast().MatchString(draft.Text) {
			return d, err
		}
		// The optimised build lays shared arrays out in its own way.
		optimized, err := j.diagnose(j.candidate(draft), true)
		d.Faults = slices.DeleteFunc(optimized.Faults, func(f repair.Fault) bool { return f.Kind != finding.Misaligned })
		return d, err
	})
	j.diagnoses.Store(draft, d)
	return d, j.unlessRejected(err)
}

var sharedMemoryCast = lazy.Regexp(`(?s)__shared__.*[*&]\s*[>)]|[*&]\s*[>)].*__shared__`)

// diagnose finds every fault of one build, at the first sizes that have any.
func (j *fixer) diagnose(p question.Program, isOptimized bool) (d repair.Diagnosis, err error) {
	q := j.answer.Question.About(p)
	q.Subjects[0].IsDraft, q.OptimizedOnly = true, isOptimized
	instances, _, err := sweep.Choose(j.ctx, q, j.spec)
	if i := slices.IndexFunc(instances, func(i shapes.Instance) bool { return maps.Equal(i.Sizes(), j.failing) }); i > 0 {
		instances[0], instances[i] = instances[i], instances[0]
	}
	trials, o := trial.NewSeries(q), pass.Outcome{Verdict: report.Safe}
	for i := 0; i < len(instances) && err == nil && o.Verdict == report.Safe; i++ {
		o, err = trials.Try(j.ctx, instances[i], trial.Goal{})
	}
	d.Faults = lists.Map(o.Findings, faultToRepair)
	d.NeverRan = lists.Map(evidence.NeverRan(q.Subjects[0]), func(at report.Position) int { return at.Line })
	d.IsDecided = err == nil && o.Verdict != report.Unknown
	return d, err
}

func faultToRepair(f pass.Sighting) repair.Fault {
	areTwo := len(f.Accesses) == 2
	allWrite := !slices.ContainsFunc(f.Accesses, func(a report.Access) bool { return strings.HasPrefix(a.Action, "reads") })
	return repair.Fault{
		Kind: f.Fault.Kind, Lines: f.Lines, Overrun: f.Fault.Overrun, Unfenced: unfencedLines(f),
		Writes: allWrite, BothWrite: areTwo && allWrite, CrossesBlocks: areTwo && f.Accesses[0].Block != f.Accesses[1].Block,
	}
}

func unfencedLines(f pass.Sighting) *repair.Unfenced {
	u := f.Fault.Unfenced
	if u == nil {
		return nil
	}
	withCallers := func(site machine.Site) (lines []int) {
		for at := range f.Pass.At(site).Stack() {
			if at.Launches {
				break
			}
			lists.AddOnce(&lines, at.ProgramLine())
		}
		return lines
	}
	narrow := lists.Map(u.Narrow, func(site machine.Site) int { return f.Pass.At(site).ProgramLine() })
	return &repair.Unfenced{Release: withCallers(u.Release), Acquire: withCallers(u.Acquire), Narrow: narrow}
}

// questionsAbout lists what must be proved of a candidate.
func (j *fixer) questionsAbout(candidate question.Program) [][]question.Program {
	switch {
	case j.mustAgreeWithItself:
		return [][]question.Program{{candidate, candidate}}
	case j.references == nil:
		return [][]question.Program{{candidate}}
	}
	return lists.Map(j.references, func(reference question.Program) []question.Program { return []question.Program{reference, candidate} })
}

func (j *fixer) Accept(draft repair.Program) (bool, error) {
	var proof *sweep.Sweep
	j.refusals[draft] = nil
	for _, programs := range j.questionsAbout(j.candidate(draft)) {
		r, err := pass.Guard(func() (*sweep.Sweep, error) { return j.prove(programs...) })
		if err != nil {
			return false, j.unlessRejected(err)
		}
		if !r.IsClean() {
			j.refusals[draft] = r
			if r.HasFailed() {
				j.addExample(r.Sizes, r.Witness)
			}
			return false, nil
		}
		if proof != nil {
			lists.AddOnce(&r.Assumptions, proof.Assumptions...)
		}
		proof = r
	}
	j.proofs[draft] = proof
	return true, nil
}

func (j *fixer) Overflows(draft repair.Program) bool {
	proof := j.proofs[draft]
	warnings := map[string]int{}
	for _, a := range proof.Accuracy {
		if a.Warning != "" {
			warnings[a.Program]++
		}
	}
	subjects := proof.Question.Subjects
	return warnings[subjects[len(subjects)-1].Name()] > warnings[subjects[0].Name()]
}

// measure counts the cost of a candidate at the largest sizes. The result is nil if it cannot be counted.
func (j *fixer) measure(draft repair.Program) (*cost.Profile, error) {
	if profile, ok := j.profiles[draft]; ok {
		return profile, nil
	}
	q := j.answer.Question.About(j.candidate(draft))
	instances, _, err := sweep.Choose(j.ctx, q, j.spec)
	if err != nil {
		return nil, j.unlessRejected(err)
	}
	passes, _, err := pass.PlanFirst(j.ctx, q, instances[len(instances)-1])
	if err == nil {
		j.profiles[draft], _, err = measure.Profile(j.ctx, passes[0])
	}
	return j.profiles[draft], j.unlessRejected(err)
}

func (j *fixer) Profile(draft repair.Program) (*repair.Profile, error) {
	measured, err := j.measure(draft)
	if measured == nil || err != nil {
		return nil, err
	}
	p := &repair.Profile{Conflicts: map[int]int64{}, Barriers: map[int]float64{}}
	var warps int64
	for _, l := range measured.Launches {
		warps += l.Blocks * ((l.Threads + 31) / 32)
	}
	for line, counts := range measured.Lines() {
		p.Conflicts[line], p.Barriers[line] = counts.Low[cost.BankConflicts], float64(counts.Low[cost.Barriers])/float64(max(warps, 1))
	}
	return p, nil
}
