// Package compare decides whether two safe passes leave the same values, for all inputs.
package compare

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/algebra"
	"warpproof/verifier/internal/judge"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/replay"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A Result says whether two passes are Equivalent, Different or Unknown.
type Result struct {
	pass.Outcome
	Assumptions []string
	Refutation  *Refutation // if they differ over the real numbers
}

// A Refutation is the element of a witness, with what a person needs to be told why it differs.
type Refutation struct {
	replay.Element
	Assignment *witness.Assignment
	Excess     *Excess // nil unless the judge told two values apart
}

// An Excess has, for each side, some of the products that the other lacks, and how many there are.
type Excess struct {
	Products [2][]algebra.Product
	Count    [2]int
}

type comparison struct {
	pass.Pair
	hurried  bool
	distinct []replay.Element // one of each shape
	shapes   map[pass.Shape]struct{}
	facts    []fact                        // of the path
	onPath   map[term.Term]term.Term       // what each term is, with the constants that those give
	local    map[witness.Goal]witness.Goal // for each goal that has the path as its guard
	elements int64
	done     atomic.Int64
}

// Values compares every element that either pass wrote. In a hurry, only cheap means are used.
func Values(ctx context.Context, sides pass.Pair, hurried bool) (Result, error) {
	c := &comparison{Pair: sides, hurried: hurried, shapes: map[pass.Shape]struct{}{}}
	err := c.gatherAll(ctx)
	switch limit, isLimit := errors.AsType[term.Limit](err); {
	case isLimit:
		return Result{Outcome: pass.Unknown("The results cannot be compared: %v. Try smaller sizes.", limit)}, nil
	case err != nil:
		return Result{}, err
	case c.elements == 0 && c.IsPartial():
		const reason = "The chosen blocks of the two programs write no element in common. Choose others, or --blocks all."
		return Result{Outcome: pass.Unknown(reason)}, nil
	case c.elements == 0:
		sides[0].Question.Warn("At some sizes neither program writes any element that is compared.")
	}
	r, err := c.decide(ctx)
	if r.Verdict == report.Equivalent && err == nil && c.mayOverflow(ctx) {
		r.Outcome, err = SeekOverflow(ctx, sides)
	}
	r.Elements = c.elements
	return r, err
}

func (c *comparison) gatherAll(ctx context.Context) error {
	return term.Catch(func() {
		c.facts, c.local = factsOf(c.Pair[0].Run.Builder, c.Path()), map[witness.Goal]witness.Goal{}
		c.onPath = constantsOf(c.Pair[0].Run.Builder, c.facts)
		for _, name := range c.Compared() {
			c.gather(ctx, name)
		}
	})
}

// gather lists the elements of a tensor that have a new shape.
func (c *comparison) gather(ctx context.Context, name string) {
	left, right := c.Pair[0].Run.Tensors[name], c.Pair[1].Run.Tensors[name]
	for i := range pass.Written(c.Pair[0].Run, c.Pair[1].Run, name) {
		c.elements++
		if c.elements&(1<<16-1) == 0 && ctx.Err() != nil {
			panic(ctx.Err())
		}
		values, blanks := c.UnguardedGoalsAt(left, right, i)
		c.add(replay.Element{Goal: blanks, Tensor: left, Offset: i})
		if blanks.Left != term.True && blanks.Right != term.True {
			c.add(replay.Element{Goal: values, Tensor: left, Offset: i})
		}
	}
}

func (c *comparison) add(e replay.Element) {
	if e.Left == e.Right && !e.Left.IsUntracked() {
		return
	}
	if path := c.Path(); path != term.True {
		local := c.localGoal(e.Goal)
		e.Goal = c.Guard(e.Goal, path)
		c.local[e.Goal] = local
	}
	shape := c.ShapeOf(e.Goal)
	if _, ok := c.shapes[shape]; !ok {
		c.shapes[shape] = struct{}{}
		c.distinct = append(c.distinct, e)
	}
}

// decide judges the first element alone, so that the rest start with the method that suits it, and
// then the others in a fixed number of parts, so that the outcome is the same on any machine.
func (c *comparison) decide(ctx context.Context) (Result, error) {
	first := judge.New(ctx, c.Arena(), c.Strict())
	defer first.Close()
	lead := min(1, len(c.distinct))
	proved := &precedent{Renaming: term.Renaming{Arena: c.Arena()}}
	result, err := c.judgeAll(ctx, first, proved, c.distinct[:lead], pass.Outcome{Verdict: report.Equivalent})
	if err != nil || result.HasFailed() {
		return result, err
	}
	rest := c.distinct[lead:]
	parts := min(4, 1+len(rest)/64)
	results := make([]Result, parts)
	errs := pass.InOrder(ctx, parts, func(ctx context.Context, i int) (_ bool, err error) {
		j := first
		if parts > 1 {
			j = first.Fork(ctx)
			defer j.Close()
		}
		own := &precedent{Renaming: term.Renaming{Arena: c.Arena()}, goal: proved.goal}
		results[i], err = c.judgeAll(ctx, j, own, rest[i*len(rest)/parts:(i+1)*len(rest)/parts], result.Outcome)
		return results[i].HasFailed(), err
	})
	for i, r := range results {
		if errs[i] != nil || r.HasFailed() {
			return r, errs[i]
		}
		if r.IsWorseThan(result.Outcome) {
			result.Outcome = r.Outcome
		}
		lists.AddOnce(&result.Assumptions, r.Assumptions...)
	}
	return result, nil
}

// judgeAll goes on after an element that stays open, in a hurry, since a later one may differ.
func (c *comparison) judgeAll(
	ctx context.Context, j *judge.Judge, proved *precedent, elements []replay.Element, soFar pass.Outcome,
) (Result, error) {
	const maxOpen = 32
	for i, open := 0, 0; i < len(elements) && open < maxOpen; i++ {
		e := elements[i]
		if done := c.done.Add(1); done%64 == 0 {
			c.Pair[0].Question.Meter.Comparing(float64(done) / float64(len(c.distinct)))
		}
		if ctx.Err() == nil && (soFar.IsClean() && c.provesLocally(j, proved, e.Goal) || proved.covers(e.Goal)) {
			continue
		}
		var found Result
		var replayErr error
		confirm := func(candidate *witness.Candidate) bool {
			if replayErr == nil && !c.mayBeDueToSkipping(e) {
				found, replayErr = c.refute(ctx, e, candidate)
			}
			return found.HasFailed()
		}
		isHurried := !soFar.IsClean() || c.hurried
		decided, err := j.Decide(judge.Question{Goal: e.Goal, Subject: e.Tensor.Name, Confirm: confirm, Hurried: isHurried})
		switch {
		case err != nil || replayErr != nil:
			return Result{Outcome: soFar}, errors.Join(err, replayErr)
		case decided == judge.Refuted:
			if e.Type != term.Pred {
				products, count := j.Excess(e.Goal)
				found.Refutation.Excess = &Excess{products, count}
			}
			return found, nil
		case decided == judge.Open:
			if found, err := c.probeSchedule(ctx, e, open); found.HasFailed() || err != nil {
				return found, err
			}
			open++
			if soFar.IsClean() {
				soFar = c.undecided(e, j.Obstacle)
			}
		default:
			proved.goal = e.Goal
		}
	}
	return Result{Outcome: soFar, Assumptions: slices.Clone(j.Assumptions)}, nil
}

// refute returns a result with no verdict unless a replay bears the candidate out.
func (c *comparison) refute(ctx context.Context, e replay.Element, candidate *witness.Candidate) (r Result, err error) {
	if r.Witness, err = replay.Difference(ctx, c.Pair, e, candidate); r.Witness != nil {
		r.Verdict, r.Refutation = report.Different, &Refutation{Element: e, Assignment: candidate.Assignment}
	}
	return r, err
}

// probeSchedule replays zeros and ties for the first open element, if the order of atomics decides a
// side. The replay's order is one that can happen, so a clear gap there is a difference.
func (c *comparison) probeSchedule(ctx context.Context, e replay.Element, open int) (Result, error) {
	isSmall := question.IsSmall(c.Pair[0].Inputs.Instance)
	if open > 0 || e.Type == term.Pred || !e.Left.IsArbitrary() && !e.Right.IsArbitrary() || c.IsPartial() || !isSmall {
		return Result{}, nil
	}
	for _, a := range witness.Degenerate() {
		if found, err := c.refute(ctx, e, witness.AnyGap(a)); found.HasFailed() || err != nil {
			return found, err
		}
	}
	return Result{}, nil
}

// mayBeDueToSkipping reports whether a block that was left out could have changed the element.
func (c *comparison) mayBeDueToSkipping(e replay.Element) bool {
	return slices.ContainsFunc(c.Pair[:], func(s *pass.Pass) bool {
		return s.Run.Skipped && (s.Run.Launches > 1 || s.Run.Tensors[e.Tensor.Name].Buffer.Accumulated)
	})
}

func (c *comparison) undecided(e replay.Element, obstacle string) pass.Outcome {
	name := e.Tensor.Name + indices.Subscript(e.Index())
	for i, value := range [...]term.Term{e.Left, e.Right} {
		if p := c.Pair[i]; value.IsArbitrary() {
			return p.UnknownAt(machine.Site(value.Site()), "In %s, %s depends on %s.", p.Name(), name, p.Run.Image.Cause(value))
		}
	}
	if c.mayBeDueToSkipping(e) {
		return pass.Unknown("%s does not match, but a skipped block could be the cause. Try --blocks all.", name)
	}
	if obstacle != "" {
		obstacle = ": " + obstacle
	}
	const advice = "Try smaller sizes, or declare the ranges of the inputs."
	return pass.Unknown("%s could be neither proved equal nor shown to differ%s. %s", name, obstacle, advice)
}
