package forall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"warpproof/internal/gpu"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/cost"
	"warpproof/verifier/internal/measure"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/sweep"
)

var metricNames = map[cost.Metric]string{
	cost.Sectors: "sectors", cost.BankConflicts: "bank_conflicts",
	cost.DivergentBranches: "divergent_branches", cost.Instructions: "instructions",
}

// A tally is the formulas of a program at some of the sizes.
type tally struct {
	protocol.Tally
	given []string
}

// Cost finds formulas for each program, and sets them beside the counts at some small sizes.
func Cost(ctx context.Context, s *sweep.Sweep, spec *shapes.Spec) (costs map[string]*measure.ProgramCost, err error) {
	subjects := s.Question.Subjects
	samples, _, err := chooseSamples(ctx, s.Question, spec)
	if err != nil {
		return nil, err
	}
	samples = evenly(samples)
	tallies := make([][]tally, len(subjects))
	for i, subject := range subjects {
		tallies[i], err = talliesOf(ctx, s, subject, spec)
		if limit, ok := errors.AsType[protocol.Limit](err); ok {
			s.Conclude(pass.Unknown("The cost of %s has no formula: %s. Without --forall, it is counted at chosen sizes.",
				subject.Name(), limit))
			return nil, nil
		} else if err != nil || !s.IsClean() {
			return nil, err
		}
		samples = append(samples, evenly(wholeTiles(tallies[i]))...)
	}
	slices.SortStableFunc(samples, func(a, b shapes.Instance) int { return cmp.Compare(question.Elements(a), question.Elements(b)) })
	samples = slices.CompactFunc(samples, func(a, b shapes.Instance) bool { return maps.Equal(a.Sizes(), b.Sizes()) })
	measured := make([][]measure.CostSample, len(subjects))
	var runs sweep.Pace
	for _, instance := range samples {
		if !runs.Allows(instance) {
			continue
		}
		if costs, err = measure.At(ctx, s, instance); costs == nil {
			return nil, err
		}
		runs.Add(instance, costs[subjects[0].Name()].Instructions)
		for i, subject := range subjects {
			sample, err := compareCounts(s, costs[subject.Name()], tallies[i])
			if err != nil {
				return nil, err
			}
			measured[i] = append(measured[i], sample)
		}
	}
	for i, subject := range subjects {
		c := costs[subject.Name()]
		c.Formulas, c.Samples = describeFormulas(tallies[i]), measured[i]
	}
	return costs, nil
}

// evenly picks a few instances at even steps, with the first and the last.
func evenly(instances []shapes.Instance) (picked []shapes.Instance) {
	const most = 10
	count := min(len(instances), most)
	for i := range count {
		picked = append(picked, instances[i*(len(instances)-1)/max(count-1, 1)])
	}
	return picked
}

// talliesOf returns a general tally for each part of the sizes, and one for whole tiles if that is more exact. They are for
// the first autotuned configuration and the usual GPU, as the counts of runs are.
func talliesOf(ctx context.Context, s *sweep.Sweep, subject *question.Subject, spec *shapes.Spec) (all []tally, err error) {
	alone := s.Question.About()
	alone.Subjects, alone.Configs = []*question.Subject{subject}, 1
	sizes := newPartition(alone, spec)
	parts, err := sizes.parts(ctx, "")
	for i := 0; i < len(parts) && err == nil && parts[i].gpu == gpu.Usual; i++ {
		general := tally{given: parts[i].Given}
		if general.Tally, err = parts[i].count(ctx); err != nil {
			break
		} else if general.Open != nil {
			s.Conclude(leaveOpen(subject, general.Open, "So the cost has no formula. %check --forall says more."))
			break
		}
		best := general
		for _, tiles := range general.Tiles {
			// The general formulas stand, whatever goes wrong with these.
			if tiled := sizes.withMultiples(ctx, parts[i], tiles); tiled != nil && best.exactness() < len(protocol.Metrics) {
				t, err := tiled.count(ctx)
				if err == nil && t.Open == nil && (tally{Tally: t}).exactness() > best.exactness() {
					best = tally{t, slices.Concat(general.given, multiplesOf(t.Family, general.Family))}
				}
			}
		}
		all = append(all, general)
		if best.Family != general.Family {
			all = append(all, best)
		}
	}
	return all, cmp.Or(err, ctx.Err())
}

func (t tally) exactness() (count int) {
	for _, f := range t.Formulas {
		if f.Factor == 1 {
			count++
		}
	}
	return count
}

func (p *part) count(ctx context.Context) (protocol.Tally, error) {
	subject, err := p.subject(ctx, p.arrangements[0], 0, false)
	if err != nil {
		return protocol.Tally{}, err
	}
	return protocol.Count(ctx, subject)
}

func multiplesOf(tiled, general *shapes.Family) (given []string) {
	for _, v := range general.Variables {
		if size := tiled.Sizes[v.Name]; size.IsConst() {
			given = append(given, fmt.Sprintf("%s == %s", v.Name, size))
		} else if unit := size.Content().Int64(); unit != v.Unit {
			given = append(given, fmt.Sprintf("%s %% %d == 0", v.Name, unit))
		}
	}
	return given
}

// wholeTiles returns a few small members of each family.
func wholeTiles(tallies []tally) (instances []shapes.Instance) {
	for _, t := range tallies {
		for _, step := range []int64{0, 2, 5} {
			values := poly.Values{}
			for _, v := range t.Family.Variables {
				values[v] = t.Family.Pool.Big(new(big.Int).Add(v.Low, big.NewInt(step))).Min(t.Family.Pool.Big(v.High))
			}
			instance, err := t.Family.Member(values)
			isMember := err == nil && values.Substitution().Cond(t.Family.Domain) == t.Family.Pool.True
			if isMember && t.given != nil && question.IsSmall(instance) {
				instances = append(instances, instance)
			}
		}
	}
	return instances
}

// compareCounts evaluates the formulas at the sizes just measured. A run that belies one is a fault of ours.
func compareCounts(s *sweep.Sweep, c *measure.ProgramCost, tallies []tally) (measure.CostSample, error) {
	sample := measure.CostSample{Sizes: s.Sizes, Counts: map[string]int64{}, Bounds: map[string]int64{}}
	least := cmp.Or(c.AtLeast, &c.Counts)
	for metric, count := range map[cost.Metric]int64{
		cost.Sectors: least.Sectors, cost.BankConflicts: least.BankConflicts,
		cost.DivergentBranches: least.DivergentBranches, cost.Instructions: least.Instructions,
	} {
		name := metricNames[metric]
		sample.Counts[name] = count
		for _, t := range tallies {
			bound, applies := t.At(metric, s.Sizes)
			factor := int64(t.Formulas[metric].Factor)
			if applies && (bound < count || factor > 0 && bound > factor*count && c.AtLeast == nil && !s.Skipped) {
				return sample, fmt.Errorf("internal error: the formula %s gives %d %s at %v, but a run has %d",
					t.Formulas[metric].Value.Expression(), bound, name, s.Sizes, count)
			}
			if known, ok := sample.Bounds[name]; applies && (!ok || bound < known) {
				sample.Bounds[name] = bound
			}
		}
	}
	return sample, nil
}

func describeFormulas(tallies []tally) (formulas []measure.CostFormula) {
	for _, t := range tallies {
		given := strings.Join(t.given, " && ")
		for _, metric := range protocol.Metrics {
			name, f := metricNames[metric], t.Formulas[metric]
			described := measure.CostFormula{Metric: name, Formula: f.Value.Expression(), Exact: f.Factor == 1, Given: given}
			if !described.Exact {
				described.Factor = f.Factor
			}
			formulas = append(formulas, described)
		}
	}
	return formulas
}
