package coq

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func listed(grids []grid) (all []offset) {
	for _, g := range grids {
		own := []offset{g.from}
		for _, s := range g.sides {
			for _, from := range own {
				for r := range s.count[0] - 1 {
					own = append(own, from.plus(s.step.times(amount{r + 1})))
				}
			}
		}
		all = append(all, own...)
	}
	slices.SortFunc(all, offset.compare)
	return all
}

func randomGrids(random *rand.Rand) (grids []grid) {
	along := func(k int64) offset { return offset{{k}, {-3 * k}} }
	for range 1 + random.IntN(6) {
		g := grid{from: along(random.Int64N(12))}
		for range random.IntN(3) {
			g.sides = append(g.sides, side{along([]int64{-2, -1, 1, 2, 4}[random.IntN(5)]), amount{2 + random.Int64N(3)}})
		}
		grids = append(grids, g)
	}
	return grids
}

func TestGridsHaveOneSignatureJustIfTheyHaveTheSamePlaces(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		grids, other := randomGrids(random), randomGrids(random)
		joined := coalesced(slices.Clone(grids))
		if !slices.EqualFunc(listed(joined), listed(grids), slices.Equal) || signatureOf(joined) != signatureOf(grids) {
			t.Fatalf("%v became %v", grids, joined)
		}
		if slices.EqualFunc(listed(other), listed(grids), slices.Equal) != (signatureOf(other) == signatureOf(grids)) {
			t.Fatalf("%v against %v", grids, other)
		}
	}
}

func TestTheRoundsOfAllThreadsAreOneLine(t *testing.T) {
	var grids []grid
	for thread := range int64(32) {
		grids = append(grids, grid{from: offset{{thread}}}, grid{offset{{thread + 32}}, []side{{offset{{32}}, amount{0, 1}}}})
	}
	if got, want := coalesced(grids), "(From [[0]] (Along [[1]] [32; 32] Here))"; len(got) != 1 || got[0].String() != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
