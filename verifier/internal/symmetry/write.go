package symmetry

import (
	"context"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/series"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/unfold"
	"warpproof/verifier/internal/witness"
)

// A Writer writes out single elements from their definitions, with every round of every loop. A sample
// would run whole blocks for that. The terms serve as evidence, and are no part of a proof.
type Writer struct {
	*series.Terms
	prover    *prover
	unfolders map[[2]bool]*unfold.Unfolder // by whether it is the second program's, and whether it uses cuts
}

// writingSteps bounds the work for all the elements of one program.
const writingSteps = 1 << 20

func (c *comparer) newWriter() *Writer {
	return &Writer{series.New(c.ctx, true), &c.prover, map[[2]bool]*unfold.Unfolder{}}
}

// HasCuts reports whether some tensor on the way was proved equal.
func (w *Writer) HasCuts() bool { return len(w.prover.cuts) > 0 }

// Element returns what a program leaves in one. It reports false if that is nothing, or too long.
func (w *Writer) Element(side int, tensor string, index int64, usesCuts bool) (value term.Term, ok bool) {
	d := w.prover.definers[side]
	u := memo.Get(w.unfolders, [2]bool{side == 1, usesCuts}, func() *unfold.Unfolder {
		u := unfold.New(w.prover.ctx, w.Terms, d.Book, affine.NewRegion(affine.Box{}))
		u.UsesCuts, u.Budget = usesCuts, writingSteps
		return u
	})
	buffer := d.Tensors[tensor].Buffer
	err := term.Catch(func() {
		x, blank := machine.Split(w.Builder, u.Element(d.Current(buffer), affine.Linear{At: index}))
		value, ok = w.WriteOut(w.Written(x), &u.Budget), blank != term.True
		if buffer.Type.IsFloat() {
			value = w.AsFloat(buffer.Type, value)
		}
	})
	return value, ok && err == nil
}

// goalsAt returns both programs' first elements of some boxes, unless one cannot be had.
func (w *Writer) goalsAt(boxes []box) (goals []witness.Goal, ok bool) {
	for _, b := range boxes {
		left, hasLeft := w.Element(0, b.tensor, b.Origin[0], false)
		right, hasRight := w.Element(1, b.tensor, b.Origin[0], false)
		if !hasLeft || !hasRight {
			return nil, false
		}
		goals = append(goals, witness.Goal{Left: left, Right: right, Type: w.prover.definers[0].Tensors[b.tensor].Buffer.Type})
	}
	return goals, true
}

// An Executed element has what both programs leave in it, with every operation as it ran.
type Executed struct {
	witness.Goal
	Terms *series.Terms
	Sides pass.Pair // whose runs have the sites of its origins
}

// Execute offers an element of a surveyed pair until that is accepted: with its long loops as their rounds, then with the loops within
// those written out, and last with all of them. It returns the reason if it can offer none.
func Execute(ctx context.Context, surveyed pass.Pair, tensor string, offset int64, accept func(Executed) bool) (problem string, err error) {
	const shortest, writtenOut = 4, 512
	result, err := withDefinitions(ctx, surveyed, term.Faithful, false, func(c *comparer) (Comparison, error) {
		var stop *obstacle
		for _, e := range []effort{{longest: shortest}, {longest: shortest, inner: writtenOut}, {longest: writtenOut}} {
			c.terms, e.steps = series.NewFaithful(ctx), writingSteps
			versions := c.versionsOf(tensor)
			values, obstacle := c.unfold(affine.NewRegion(affine.Box{Origin: [3]int64{offset}}), versions, e)
			stop = obstacle
			if stop != nil {
				continue
			}
			goals := c.goalsOf(values, versions[0].Type)
			if goals[0].Left != term.False || goals[0].Right != term.False {
				return concluded(pass.Unknown("A program may leave the element unwritten.")), nil
			} else if accept(Executed{goals[1], c.terms, c.defined}) {
				break
			}
		}
		if stop != nil {
			return concluded(c.surveyed[stop.side].Obstructed(stop.why)), nil
		}
		return Comparison{}, nil
	})
	return result.Reason, err
}
