package forall

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"warpproof/cudaparse"
	"warpproof/shapes"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/sweep"
)

type procedure = func(context.Context, *sweep.Sweep, *shapes.Spec) error

// answer puts the question of a pair to one procedure, at some sizes.
func (p pair) answer(t *testing.T, sizes string, limit time.Duration, ask procedure) *sweep.Sweep {
	t.Helper()
	spec, err := shapes.Parse(sizes + " " + p.tensors)
	if err != nil {
		t.Fatal(err)
	}
	var programs []question.Program
	for side, name := range []string{"ref", "opt"} {
		launch, err := shapes.ParseLaunch(p.launches[side])
		if err != nil {
			t.Fatal(err)
		}
		source := cudaparse.Source{Name: name, Language: cudaparse.CUDA, Text: p.sources[side]}
		programs = append(programs, question.Program{Source: source, Launch: launch})
	}
	q := question.New(question.Options{OptimizedOnly: true, Timeout: limit}, programs...)
	ctx, cancel := q.Limit(t.Context())
	defer cancel()
	s := sweep.New(q)
	if err := unlessExhausted(ctx, s, ask(ctx, s, spec)); err != nil {
		t.Fatal(err, "\n", p.sources[1])
	}
	return s
}

// isProved asks for the proof alone, with no sample to find a difference first. It runs what was proved.
func (p pair) isProved(t *testing.T) bool {
	t.Helper()
	limit := time.Minute
	if p.slip != "" { // a false proof would be about as quick as a true one, and to fail takes long
		limit = 4 * time.Second
	}
	if proof := p.answer(t, pairRanges, limit, proveEverySize); proof.Coverage != sweep.AllSizes {
		if p.slip == "" && proof.HasFailed() {
			t.Errorf("a right pair is %s at %v:\n%s", proof.Verdict, proof.Sizes, p.sources[1])
		}
		t.Logf("%s with the slip %q. %s", proof.Verdict, p.slip, proof.Reason)
		return false
	}
	sizes := fmt.Sprintf("R=%s C=%s", strings.Join(p.rows, ","), strings.Join(p.columns, ","))
	runs := p.answer(t, sizes, time.Minute, func(ctx context.Context, s *sweep.Sweep, spec *shapes.Spec) error { return s.Run(ctx, spec) })
	if runs.HasFailed() {
		t.Errorf("proved with the slip %q, but %s at %v for %s of\n%s", p.slip, runs.Verdict, runs.Sizes, p.launches[1], p.sources[1])
	}
	return true
}

func TestForAllNeverProvesAPairThatSomeSizeTellsApart(t *testing.T) {
	var proved, mutantsProved atomic.Int64
	rights, mutants := 6**soak, 18**soak
	t.Run("seed", func(t *testing.T) {
		for seed := range rights + mutants {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				// Whether a seed is a mutant does not depend on the soak.
				switch isMutant := seed/6%4 > 0; {
				case !newPair(seed, isMutant).isProved(t):
				case isMutant:
					mutantsProved.Add(1)
				default:
					proved.Add(1)
				}
			})
		}
	})
	fmt.Printf("%d of %d right pairs were proved, and %d of %d mutants\n", proved.Load(), rights, mutantsProved.Load(), mutants)
	if int(proved.Load()) < rights*4/5 {
		t.Error("under 80% of the right pairs were proved")
	}
}
