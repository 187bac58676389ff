package protocol

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/smt"
)

const (
	maxTraces = 256
	// MaxParts is the most parts that the sizes of a family are split into.
	MaxParts = 128
)

// A Piece is the sizes of a family at which a Python program does what some general traces say, one for each of its
// configurations.
type Piece struct {
	Traces []*tracer.Trace
	Sample shapes.Instance // at which they were made

	launch *shapes.Launch
	// covered has the traces of each run that they stand for. The piece is where the guards of any one hold.
	covered [][]*tracer.Trace
}

// conditions returns where each run that the piece covers is the program's.
func (p *Piece) conditions(family *shapes.Family) []*poly.Cond {
	given := slotsOf(family, p.launch)
	return lists.Map(p.covered, func(run []*tracer.Trace) *poly.Cond {
		all := family.Pool.True
		for _, t := range run {
			all = all.And(formsOf(t, family.Pool, given).guard)
		}
		return all
	})
}

func (p *Piece) condition(family *shapes.Family) *poly.Cond {
	either := family.Pool.False
	for _, c := range p.conditions(family) {
		either = either.Or(c)
	}
	return either
}

// A Tracer runs a program at some sizes. It takes the slots that vary, as tracer.Request does.
type Tracer func(sample shapes.Instance, varying map[tracer.Slot]tracer.Slot) ([]*tracer.Trace, error)

type splitter struct {
	*checker
	launch    *shapes.Launch
	given     slots
	pieces    []*Piece
	summaries map[*Piece]summary
}

// Split traces a program at the least sizes that no earlier trace stands for, until Z3 shows that there are none.
func Split(ctx context.Context, family *shapes.Family, launch *shapes.Launch, trace Tracer) (pieces []*Piece, err error) {
	err = withChecker(ctx, family, func(c *checker) {
		s := &splitter{checker: c, launch: launch, given: slotsOf(family, launch), summaries: map[*Piece]summary{}}
		if name := family.VaryingReal(launch); name != "" {
			panic(Limit(fmt.Sprintf("%s is computed with real numbers from a range of sizes. Compute it in Python", name)))
		}
		for rest, runs := family.Pool.True, 0; !c.refutes(rest); runs++ {
			if runs == maxTraces || len(s.pieces) > MaxParts {
				panic(Limit(fmt.Sprintf("its Python goes more than %d ways, by the sizes. Try narrower ranges", len(s.pieces)-1)))
			}
			rest = rest.And(s.explore(rest, trace).Not())
		}
		pieces = s.pieces
	})
	return pieces, err
}

// least returns the smallest sizes that it finds to meet a condition, which some are not ruled out to.
func (s *solver) least(c *poly.Cond) (poly.Values, shapes.Instance) {
	v := s.decide(c, queryLimit)
	if v.answer != smt.Satisfiable {
		panic(Limit(fmt.Sprintf("Z3 could not tell whether any sizes have %s", c)))
	}
	model := s.sizes(s.minimise(c, v.model), false)
	instance, err := s.family.Member(model)
	if err != nil {
		panic(Limit(err.Error()))
	}
	return model, instance
}

// explore traces at some of the sizes that are left, and returns those that the traces stand for.
func (s *splitter) explore(rest *poly.Cond, trace Tracer) *poly.Cond {
	model, sample := s.least(rest)
	traces, err := trace(sample, s.given.varying())
	if err != nil {
		panic(err)
	}
	piece := &Piece{Traces: traces, Sample: sample, launch: s.launch, covered: [][]*tracer.Trace{traces}}
	holds := piece.condition(s.family)
	if model.Substitution().Cond(holds) != s.family.Pool.True {
		panic(fmt.Errorf("internal error: a trace at %v relies on %s", sample.Sizes(), holds))
	}
	for _, t := range traces {
		s.refuseWidePins(t)
	}
	s.add(piece)
	return holds
}

// refuseWidePins saves tracing one value after another until the limit.
func (s *splitter) refuseWidePins(t *tracer.Trace) {
	f, earlier := formsOf(t, s.family.Pool, s.given), s.family.Pool.True
	for _, g := range t.General.Guards {
		if g.Pins != 0 && s.takesManyValues(f.integer(0, g.Pins), earlier) {
			where := "its Python"
			if at := t.Places.Position(g.Place); at != nil {
				where = at.String()
			}
			panic(Limit(fmt.Sprintf("%s needs the very value of %s, as a loop, a constexpr or a key does, and that has too many. "+
				"Narrow its range, or list its values", where, f.integer(0, g.Pins))))
		}
		earlier = earlier.And(f.condition(g.Condition).Xor(f.pool.Bool(!g.Holds)))
	}
}

func (s *splitter) takesManyValues(x *poly.Int, within *poly.Cond) bool {
	if new(big.Int).Sub(x.High, x.Low).Cmp(big.NewInt(MaxParts)) < 0 {
		return false
	}
	for range MaxParts {
		v := s.decide(within, quickLimit)
		if v.answer != smt.Satisfiable {
			return false
		}
		within = within.And(x.EQ(evaluate(x, v.model)).Not())
	}
	return true
}

// add keeps a new piece, unless the traces of another stand for it too. Its own may stand for others.
func (s *splitter) add(piece *Piece) {
	s.summaries[piece] = summaryOf(piece.Traces, s.family.Pool, s.given)
	absorbs := func(p, other *Piece) bool {
		differs := s.summaries[p].differsFrom(s.summaries[other], s.family.Pool)
		if differs == s.family.Pool.True || !s.neverQuickly(differs.And(other.condition(s.family))) {
			return false
		}
		p.covered = append(p.covered, other.covered...)
		return true
	}
	if !slices.ContainsFunc(s.pieces, func(known *Piece) bool { return absorbs(known, piece) }) {
		s.pieces = append(slices.DeleteFunc(s.pieces, func(known *Piece) bool { return absorbs(piece, known) }), piece)
	}
}
