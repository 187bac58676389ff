package verifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/coq"
	"warpproof/verifier/internal/evidence"
	"warpproof/verifier/internal/symmetry"
)

// A Certificate is the proof of one element, as a file for Coq.
type Certificate = evidence.Certificate

// NotCertified is Certify's error for a proof that no certificate covers. It names the step.
type NotCertified struct{ Step string }

func (e *NotCertified) Error() string { return "the proof cannot be certified, because " + e.Step }

// Certify is Explain for Coq. It needs no Coq, and does not check what it writes.
func Certify(ctx context.Context, spec *shapes.Spec, a, b Program, options Options, r *Report, e Element) (*Certificate, error) {
	certificate, err := revisit(ctx, spec, a, b, options, r, func(ctx context.Context, again revisitor) (*Certificate, error) {
		eager := symmetry.Alone(ctx) // so that few rounds come before the induction
		if options.ForAll {
			const shareOfTime = 0.75 // the rest is for a certificate at small sizes
			early, cancel := context.WithTimeout(eager, time.Duration(shareOfTime*float64(options.TimeLimit())))
			defer cancel()
			if certificate := again.certifyLarge(early, e); certificate != nil {
				return certificate, nil
			}
		}
		if v, err := again.atLastSizes(eager); err == nil {
			return evidence.Certify(eager, v, e)
		}
		v, err := again.atLastSizes(ctx) // as the proof itself ran
		if err != nil {
			return nil, err
		}
		return evidence.Certify(ctx, v, e)
	})
	if obstacle, ok := errors.AsType[coq.Obstacle](err); ok {
		return nil, &NotCertified{string(obstacle)}
	}
	return certificate, err
}

// certifyLarge returns a certificate for every count of rounds, or else one with some long loop, or else nil.
// At small sizes the proof may then succeed, or else will name the step.
func (again revisitor) certifyLarge(ctx context.Context, e Element) *Certificate {
	var uneven *evidence.Stretch // whose executions differ in more than counts
	isStill := map[string]bool{}
	for _, s := range again.stretches(ctx) {
		if isStill[s.Size] {
			continue
		}
		switch certificate, err := evidence.CertifyRounds(ctx, s, e); {
		case err == nil:
			return certificate
		case coq.IsObstacle(err) && !errors.Is(err, coq.ErrNoGrowth):
			uneven = cmp.Or(uneven, &s)
		default:
			isStill[s.Size] = true
		}
	}
	if uneven == nil {
		return nil
	}
	v, err := uneven.Visit(uneven.Values[0])
	if err != nil {
		return nil
	}
	certificate, _ := evidence.Certify(ctx, v, e)
	return certificate
}

// stretches returns some for each size that has room for them, up to the top of its range. The longest range comes first.
func (again revisitor) stretches(ctx context.Context) (all []evidence.Stretch) {
	families, _ := again.spec.Families(nil) // with too many, there is no proof either
	if len(families) == 0 {
		return nil
	}
	variables := slices.Clone(families[0].Variables)
	slices.SortStableFunc(variables, func(a, b *poly.Atom) int { return cmp.Compare(b.High.Int64()*b.Unit, a.High.Int64()*a.Unit) })
	for _, v := range variables {
		visit := func(value int64) (evidence.Visit, error) {
			assignments := fmt.Sprintf("%s=%d", v.Name, value)
			for _, other := range variables {
				if other != v {
					assignments += fmt.Sprintf(" %s=%d", other.Name, again.lastSizes()[other.Name])
				}
			}
			narrowed, err := again.spec.Override(assignments)
			if err != nil {
				return evidence.Visit{}, err
			}
			instance, _ := narrowed.First() // Override has tried it
			return again.at(ctx, instance, true)
		}
		// A step must be a multiple of every tile. Those are mostly powers of two, or three times one.
		least, top, quarter := v.Low.Int64()*v.Unit, v.High.Int64()*v.Unit, int64(1)<<bits.Len64(v.High.Uint64()/8)
		for _, step := range []int64{quarter * v.Unit, quarter / 4 * 3 * v.Unit} {
			if step > 0 && top-2*step >= least {
				values := [3]int64{top - 2*step, top - step, top}
				all = append(all, evidence.Stretch{Size: v.Name, Values: values, Least: least, Visit: visit})
			}
		}
	}
	return all
}
