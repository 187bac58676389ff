package sweep

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"warpproof/shapes"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/trial"
)

// replaySmaller takes a difference that is sure over the real numbers, and looks for smaller sizes at which a replay shows one.
// They keep the remainders of the sizes, since most such faults are in a tail.
func (s *Sweep) replaySmaller(ctx context.Context, spec *shapes.Spec, asked shapes.Instance, o pass.Outcome) (pass.Outcome, error) {
	tried := asked.Sizes()
	for _, modulus := range []int64{1 << 3, 1 << 6, 1 << 10, 1 << 14, 1 << 18, 1 << 21} {
		instance, ok := spec.Reduced(asked, modulus)
		if !ok || maps.Equal(instance.Sizes(), tried) || maps.Equal(instance.Sizes(), asked.Sizes()) {
			continue
		}
		tried = instance.Sizes()
		series := trial.NewSeries(s.Question.About())
		series.Question.Subjects, series.Question.Meter, series.IsImpatient = s.Question.Subjects, s.Question.Meter, true
		smaller, err := series.Try(ctx, instance, trial.Goal{Compare: true, WantsCauses: true})
		if ctx.Err() != nil {
			return o, ctx.Err()
		} else if err != nil || smaller.Verdict != report.Different { // the programs need not take other sizes
			continue
		}
		var sizes []string
		for _, c := range asked.Constants {
			if !c.IsReal && c.Int != tried[c.Name] {
				sizes = append(sizes, fmt.Sprintf("%s=%d", c.Name, c.Int))
			}
		}
		s.Tried[len(s.Tried)-1].Verdict = report.Different
		s.Record(smaller)
		smaller.Reason = strings.TrimSpace(fmt.Sprintf("At %s, as was asked, %s So this replay is at smaller sizes. %s",
			strings.Join(sizes, " "), o.Reason, smaller.Reason))
		return smaller, nil
	}
	o.Reason += " No smaller sizes were found that show it."
	return o, nil
}
