package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/symmetry"
)

// ProveByClasses is Prove for a pair of surveyed passes.
func ProveByClasses(ctx context.Context, surveyed pass.Pair, arrangements int, e Element, withQuery bool) (*Proof, error) {
	e, err := choose(surveyed, e)
	if err != nil {
		return nil, err
	}
	if err := requireChosen(surveyed, e); err != nil {
		return nil, err
	}
	account, isProved, err := symmetry.Explain(ctx, surveyed, e.Tensor, indices.Ravel(e.Index, dimsOf(surveyed)[e.Tensor]))
	if err != nil || !isProved {
		return nil, cmp.Or(err, errors.New("that element could not be proved again: ask the question again"))
	}
	proof := &Proof{
		Programs: []string{surveyed[0].Name(), surveyed[1].Name()}, Tensor: e.Tensor, Index: e.Index, Assumptions: account.Assumptions,
		Runs: describeRuns(surveyed, arrangements), NoQuery: "the element depends on too many others to be written out",
	}
	if account.Sample[0] != nil {
		if proof, err = Prove(ctx, account.Sample, arrangements, e, withQuery); proof == nil {
			return nil, err
		}
	}
	divisions := symmetry.Describe(surveyed[:])
	proof.Runs = append(proof.Runs, lists.Map(divisions, symmetry.Division.String)...)
	if slices.ContainsFunc(divisions, func(d symmetry.Division) bool { return len(d.Loops) > 0 }) {
		proof.Runs = append(proof.Runs, "Such a round is an induction step. It starts from any values of what the loop carries, "+
			"and leaves every index one step further on, and shared memory as it was but for that step.")
	}
	for _, name := range account.Cuts {
		proof.Runs = append(proof.Runs, fmt.Sprintf("Both programs compute a tensor %s on the way, which was proved equal first.", name))
	}
	for side, rescales := range account.Rescales {
		if rescales {
			proof.Arguments = append(proof.Arguments, fmt.Sprintf("%s rescales its sums as they grow. The invariant is that each is "+
				"a weight, such as exp(-maximum), times the plain sum so far. A round keeps it, whatever the maximum.",
				surveyed[side].Name()))
		}
	}
	if account.HasTotals {
		proof.Arguments = append(proof.Arguments, "The proof of the whole result does not write out its long sums. "+
			"Their terms are equal, and both programs take each of those equally often.")
	}
	return proof, err
}

// requireChosen returns an error if only some blocks were run, and they do not write an element.
func requireChosen(surveyed pass.Pair, e Element) error {
	compared, _ := symmetry.Compared(surveyed, e.Tensor)
	if surveyed.IsPartial() && !hasElement(compared, indices.Ravel(e.Index, dimsOf(surveyed)[e.Tensor])) {
		return fmt.Errorf("the chosen blocks do not write %s%s in both programs", e.Tensor, indices.Subscript(e.Index))
	}
	return nil
}
