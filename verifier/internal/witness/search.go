package witness

import (
	"cmp"
	"context"
	"math"
	"slices"

	"warpproof/verifier/internal/term"
)

// A Goal is two terms of one type that should differ. A condition that should hold is the
// goal of differing from term.False.
type Goal struct {
	Left, Right term.Term
	Type        term.Type
}

// A Candidate is an assignment that meets a goal over the real numbers.
type Candidate struct {
	*Assignment
	Left, Right Value
	// score is the gap as a share of the values, from 0 to 1.
	score float64
	// unforeseen is set if the values are not known before the replay.
	unforeseen bool
}

// AnyGap returns a candidate that any clear gap between two values bears out.
func AnyGap(a *Assignment) *Candidate { return &Candidate{Assignment: a, unforeseen: true} }

func (c *Candidate) isFinite() bool { return c.Left.isFinite() && c.Right.isFinite() }

type Search struct {
	evaluator
	goal Goal
}

// NewSearch starts a search. If it is strict, constants are taken as exact.
func NewSearch(ctx context.Context, arena *term.Arena, goal Goal, strict bool) *Search {
	return &Search{evaluator{ctx: ctx, arena: arena, strict: strict}, goal}
}

const (
	// A gap this clear shows through the rounding of a half.
	clearScore = 0.02
	faintScore = 1e-4
	// Each stage stops after about this many steps of evaluation.
	stageBudget = 12 << 20
)

// Try returns a as a candidate, or nil if it does not surely meet the goal.
func (s *Search) Try(a *Assignment) *Candidate {
	s.assign(a)
	l, r := s.evaluate(s.goal.Left, s.goal.Type), s.evaluate(s.goal.Right, s.goal.Type)
	if s.goal.Type.IsFloat() && s.overflows(l) != s.overflows(r) {
		l, r = s.stored(l), s.stored(r)
	}
	c := &Candidate{Assignment: a, Left: l, Right: r, score: 1}
	gap := math.Abs(l.Real - r.Real)
	switch {
	case l.isUnsure() || r.isUnsure():
		return nil
	case !s.goal.Type.IsFloat():
		if l.Bits == r.Bits {
			return nil
		}
	case l.isFinite() && r.isFinite():
		largest, size := s.goal.Type.Largest(), max(math.Abs(l.Real), math.Abs(r.Real))
		if gap <= 2*(l.Error+r.Error) || size > largest || s.goal.Type.Round(gap) == 0 {
			return nil
		}
		if t := s.goal.Type; t.Width() == 8 { // it has so few values that most gaps vanish or grow
			gap = math.Abs(t.Round(l.Real) - t.Round(r.Real))
		}
		if gap == 0 {
			return nil
		}
		c.score = min(gap/size, 1)
	case l.isFinite() || r.isFinite():
		c.score = clearScore / 2 // two numbers make a better example
	case l.Real == r.Real || l.Real != l.Real && r.Real != r.Real:
		return nil
	}
	return c
}

func (s *Search) overflows(v Value) bool {
	margin := 2.0
	if s.goal.Type.Width() == 8 { // an f16 may be too large for it, but never by much
		margin = 1.1
	}
	return v.isFinite() && math.Abs(v.Real)-v.Error > margin*s.goal.Type.Largest()
}

// stored returns v as the format of the goal holds it.
func (s *Search) stored(v Value) Value {
	if s.overflows(v) {
		return Value{Real: math.Inf(int(math.Copysign(1, v.Real)))}
	}
	return v
}

// IsPlainlyMet reports whether zeros or ordinary values meet the goal.
func (s *Search) IsPlainlyMet() bool {
	return len(s.Best(seeded([]pattern{oneOf(0), smallIntegers, oneOf(1)}, 1))) > 0
}

// Best tries assignments until one is clear or the budget is spent, and returns the few
// clearest.
func (s *Search) Best(assignments []*Assignment) []*Candidate {
	var found []*Candidate
	limit := s.work + stageBudget
	for i, a := range assignments {
		if s.work > limit && i > 1 {
			break
		}
		if c := s.Try(a); c != nil {
			found = append(found, c)
			if c.score >= clearScore {
				break
			}
		}
	}
	slices.SortStableFunc(found, func(a, b *Candidate) int { return cmp.Compare(b.score, a.score) })
	return found[:min(len(found), 3)]
}

func seeded(patterns []pattern, seeds int) (assignments []*Assignment) {
	for seed := range uint64(seeds) {
		for _, p := range patterns {
			assignments = append(assignments, &Assignment{pattern: p, seed: seed})
		}
	}
	return assignments
}

// Quick tries the inputs in lead alone, and then ordinary values.
func (s *Search) Quick(lead []term.Term) []*Candidate {
	var assignments []*Assignment
	if len(lead) > 0 {
		alone := &Assignment{}
		for _, x := range lead {
			alone.SetNumber(&s.arena.Sources()[s.arena.View(x).Aux], int64(x.Offset()), 1)
		}
		assignments = append(assignments, alone)
	}
	found := s.Best(append(assignments, seeded(ordinary, 2)...))
	// A misplaced epsilon is faint on ordinary values, and plain on tiny ones.
	if len(found) > 0 && found[0].score < faintScore {
		found = append(slices.DeleteFunc(s.Awkward(), func(c *Candidate) bool { return c.score < faintScore || !c.isFinite() }), found...)
	}
	return found
}

// Awkward tries ties, zeros and extremes, and values at and around the constants in the goal.
func (s *Search) Awkward() []*Candidate {
	return s.widest(slices.Concat(seeded(awkward, 1), seeded(s.thresholds(), 2), seeded(dominant(s.arena.Sources()), 1)))
}

// Deep tries every pattern many times.
func (s *Search) Deep() []*Candidate { return s.widest(seeded(slices.Concat(ordinary, awkward), 24)) }

// widest is Best, with an optimiser run on a gap that is faint.
func (s *Search) widest(assignments []*Assignment) []*Candidate {
	found := s.Best(assignments)
	if len(found) > 0 && found[0].score < clearScore {
		if wider := s.maximiseGap(found[0]); wider != nil {
			found = append([]*Candidate{wider}, found...)
		}
	}
	return found
}

// thresholds returns patterns made of the constants that something is compared with.
func (s *Search) thresholds() (patterns []pattern) {
	seen := map[float64]bool{0: true}
	s.arena.WalkShapes(func(v *term.View) bool {
		if v.Op == term.FromWhole || (v.Op == term.FromInt || v.Op == term.FromUint) && !s.arena.IsLossless(v) {
			if c := v.LargestWhole(); !seen[-c] {
				seen[-c] = true
				patterns = append(patterns, oneOf(c, c+1), oneOf(c+1), oneOf(-c, -c-1), nearEnds)
			}
		}
		if v.Type != term.Pred && v.Op != term.Min && v.Op != term.Max && (v.Op < term.MinS || v.Op > term.MaxU) || v.From == term.Pred {
			return len(seen) < 16
		}
		for _, arg := range v.Args[:2] {
			bits, ok := s.arena.Constant(arg)
			c := float64(v.From.Signed(bits))
			if v.From.IsFloat() {
				c = v.From.Float(bits)
			}
			if ok && !seen[c] && math.Abs(c) < 1e30 {
				seen[c] = true
				patterns = append(patterns, oneOf(c), oneOf(2*c, 3*c, -2*c), oneOf(c/2, -c/2), oneOf(c-1, c, c+1), oneOf(c, 2*c, 0, 1))
			}
		}
		return true
	}, s.goal.Left, s.goal.Right)
	return patterns
}

// Shows reports whether the bits that a replay left bear out the candidate. Rounding may
// move each value, but not by enough to explain the gap.
func (c *Candidate) Shows(t term.Type, left, right uint64) bool {
	if !t.IsFloat() && c.unforeseen {
		return left != right
	} else if !t.IsFloat() {
		return left == c.Left.Bits && right == c.Right.Bits
	}
	l, r := Value{Real: t.Float(left)}, Value{Real: t.Float(right)}
	if c.unforeseen {
		return (&Candidate{Left: l, Right: r}).isApart(t, wrongShare)
	}
	if !c.isFinite() {
		return l.isFinite() == c.Left.isFinite() && r.isFinite() == c.Right.isFinite() && left != right
	}
	gap := c.Left.Real - c.Right.Real
	if t.Width() == 8 && l.Real == t.Round(c.Left.Real) && r.Real == t.Round(c.Right.Real) {
		return l.Real != r.Real
	}
	// What saturates on one side may overflow on the other.
	if l.isFinite() != r.isFinite() && c.score >= clearScore {
		return math.Abs(l.Real-c.Left.Real) <= math.Abs(gap)/2 || math.Abs(r.Real-c.Right.Real) <= math.Abs(gap)/2
	}
	return math.Abs(l.Real-r.Real-gap) <= math.Abs(gap)/2
}
