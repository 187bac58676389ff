package trial

import (
	"context"
	"slices"

	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/replay"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/witness"
)

// Where threads signal each other and no proof holds for every order, single orders are tried. Each is one that a GPU
// may choose, so a failure in it counts. Nothing else does.

type order struct {
	machine.Schedule
	machine.Order
}

// orders has the likeliest first. A rotation lets another block come last.
var orders = func() []order {
	all := []order{
		{}, {Schedule: machine.Backwards}, {Schedule: machine.InStep}, {machine.InStep, machine.Order{IsBackwards: true}},
		{Order: machine.Order{Pauses: true}}, {Order: machine.Order{IsBackwards: true}},
	}
	for rotation := range int64(8) {
		all = append(all, order{Order: machine.Order{Rotation: rotation + 1}})
	}
	return all
}()

// tryOrders is tryPasses, and then a search for an order in which the passes fail.
func (s *Series) tryOrders(ctx context.Context, passes []*pass.Pass, goal Goal) (pass.Outcome, error) {
	const mostWork = 1 << 25
	worst, err := s.tryPasses(ctx, passes, goal)
	if err != nil || worst.Verdict != report.Unknown {
		return worst, err
	}
	goal.HurrySafety, goal.HurryComparison, goal.WantsFormulas = true, true, false
	sides := passes[:len(s.Question.Subjects)]
	search := NewSeries(s.Question)
	for i, o := range orders {
		for side, p := range slices.Backward(sides) {
			if p.Run == nil || !p.Run.DependsOnOrder || search.Work > mostWork && i > 2 {
				continue
			}
			ordered := inOrder(pass.Plan(p.Arrangement)[:len(sides)], side, o)
			one, err := search.tryRuns(ctx, ordered, goal.after(worst))
			if err == nil && one.IsClean() && o.Pauses { // only a replay has stale loads
				one, err = replay.Faults(ctx, ordered[side], witness.Ordinary(0))
			}
			if err == nil && one.IsWorseThan(worst) {
				worst = one
			}
			if worst.Verdict == report.Unsafe || ctx.Err() != nil {
				return worst, nil
			}
		}
	}
	return worst, nil
}

// inOrder gives one of some passes an order, and the others the usual one.
func inOrder(passes []*pass.Pass, side int, o order) []*pass.Pass {
	passes[side].Job.Schedule, passes[side].Job.Order = o.Schedule, o.Order
	for _, p := range passes {
		p.Job.Order.IsFixed, p.Job.Progress = true, nil
	}
	return passes
}
