package causality

import (
	"maps"
	"math/rand/v2"
	"testing"
)

// A model is a Set as a map from spans to lanes.
type model map[Span]uint32

func TestSetsAgreeWithMaps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	spans := []Span{0, 1, 15, 16, 255, 256, 4097, 70000, MaxSpans - 1}
	all := model{}
	for _, span := range spans {
		all[span] = allLanes
	}
	sets, models := []Set{{}, Everything, SetOf(spans[2:5]...)}, []model{{}, all, {15: allLanes, 16: allLanes, 255: allLanes}}
	for range 3000 {
		i, j := r.IntN(len(sets)), r.IntN(len(sets))
		span, lanes := spans[r.IntN(len(spans))], r.Uint32()|1
		set, want := sets[i].Union(Only(span, lanes)), maps.Clone(models[i])
		combine := func(f func(a, b uint32) uint32) {
			for _, span := range spans {
				want[span] = f(models[i][span], models[j][span])
			}
		}
		switch r.IntN(4) {
		case 0:
			want[span] |= lanes
		case 1:
			set = sets[i].Union(sets[j])
			combine(func(a, b uint32) uint32 { return a | b })
		case 2:
			set = sets[i].Intersect(sets[j])
			combine(func(a, b uint32) uint32 { return a & b })
		default:
			set = sets[i].Without(sets[j])
			combine(func(a, b uint32) uint32 { return a &^ b })
		}
		for _, span := range spans {
			for lane := range 32 {
				if set.Has(span, lane) != (want[span]>>lane&1 != 0) {
					t.Fatalf("lane %d of span %d is wrong in %v", lane, span, want)
				}
			}
		}
		if covers := sets[j].Covers(set); covers != (set.Without(sets[j]) == Set{}) {
			t.Fatalf("Covers gives %v for %v and %v", covers, models[j], want)
		}
		sets, models = append(sets, set), append(models, want)
	}
}
