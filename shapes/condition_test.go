package shapes

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

func TestAConditionKeepsTheSizesThatMeetIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	forms := []string{
		"K %% %d == %d", "(K * %d + N) %% 6 == %d", "(70 - K) %% %d == %d", "(K - 9) %% %d == %d", "N * K < 9 * %d + %d",
		"K %% N == %d - %d", "K * %d >= 40 - K + %d", "K != %d && N > %d", "K == N * %d + %d",
		"K %% %d == 0 || K < %d", "K * K > %d << %d", "G > %d && G %% 4 != %d",
	}
	for i := range 40 * len(forms) {
		plain := fmt.Sprintf("N=1,2..5 K=0,%d..60:%d G=cdiv(K,4)", 1+random.IntN(9), 1+random.IntN(6))
		text := fmt.Sprintf(forms[i%len(forms)], 1+random.IntN(12), random.IntN(5))
		whole := mustParse(t, plain)
		test, every := newParser(text).expr(), whole.firstInstances(1000)
		want := lists.Filter(every, func(in Instance) bool { return whole.scope(in.Constants).eval(test).Real != 0 })
		s, err := Parse(plain + " where " + text)
		if (err != nil) != (len(want) == 0) {
			t.Fatalf("%s where %s: %d instances meet it, and the error is %v", plain, text, len(want), err)
		} else if err != nil {
			continue
		}
		s = mustParse(t, s.String())
		if got := sortedSizes(s.firstInstances(1000)); !slices.Equal(got, sortedSizes(want)) || s.Count() != int64(len(want)) {
			t.Fatalf("%s: counted %d, and got %v, want %v", s, s.Count(), got, sortedSizes(want))
		}
		families := must(s.Families(nil))
		for _, in := range every {
			isWanted := slices.ContainsFunc(want, func(w Instance) bool { return maps.Equal(w.Sizes(), in.Sizes()) })
			if slices.ContainsFunc(families, func(f *Family) bool { return familyHas(f, in) }) != isWanted {
				t.Fatalf("%s: its families are wrong about %v", s, in.Sizes())
			}
		}
		for _, f := range families {
			if in, err := f.Member(nil); err != nil || !familyHas(f, in) {
				t.Fatalf("%s: a family's least member is %v, %v", s, in.Sizes(), err)
			}
		}
	}
}

func sortedSizes(instances []Instance) []string {
	return slices.Sorted(slices.Values(lists.Map(instances, func(in Instance) string { return fmt.Sprint(in.Sizes()) })))
}

func familyHas(f *Family, in Instance) bool {
	values := poly.Values{}
	for _, v := range f.Variables {
		n := in.Sizes()[v.Name] / v.Unit
		if n < v.Low.Int64() || n > v.High.Int64() {
			return false
		}
		values[v] = f.Pool.Const(n)
	}
	for name, size := range f.Sizes {
		if values.Substitution().Int(size) != f.Pool.Const(in.Sizes()[name]) {
			return false
		}
	}
	return values.Substitution().Cond(f.Domain) == f.Pool.True
}

func TestSamplesOfWideRangesMeetTheirConditions(t *testing.T) {
	s := mustParse(t, "R=1..1000000, C=1..1000000, where C % 96 == 0 && R * C < 1 << 31 x:f32[R,C]")
	instances := must(s.Sample([]int64{32}, 40, 1))
	for _, in := range instances {
		if r, c := in.Sizes()["R"], in.Sizes()["C"]; c%96 != 0 || r*c >= 1<<31 {
			t.Errorf("got %v", in.Sizes())
		}
	}
	if last := instances[len(instances)-1].Sizes(); len(instances) < 40 || last["R"]*last["C"] < 1<<30 {
		t.Errorf("got %d instances, up to %v", len(instances), last)
	}
	if reduced, ok := s.Reduced(instances[len(instances)-1], 8); ok {
		t.Errorf("got %v", reduced.Sizes())
	}
}

func TestWhereIsStillAName(t *testing.T) {
	if in := first(t, "where=3 K=5,where x:f32[K]"); in.Sizes()["K"] != 3 {
		t.Errorf("got %v", in.Sizes())
	}
	if in := first(t, "N=2 where:bool[N]"); in.Tensors[0].Name != "where" {
		t.Errorf("got %v", in.Tensors)
	}
}

func TestMistakesInConditions(t *testing.T) {
	for marked, want := range map[string]string{
		"K=1..9 where K % 2 ‸= 0":       "compares with `==`",
		"K=1..9 where K > 1 ‸and K < 5": "write `&&`",
		"where ‸K > 1 K=1..9":           "none of the sizes",
		"K=1..9 where K > ‸N N=3":       "N is used before it is declared",
		"‸K=1..9 where K % 32 == 0":     "no value of K=1..9 meets K % 32 == 0",
		"K=1..99999 where ‸K % 4 != 0":  "cannot narrow a range of K",
		"K=1..9 x:f32[K] where K > ‸x":  "x is a tensor",
	} {
		checkError(t, marked, want, func(text string) error { _, err := Parse(text); return err })
	}
	if _, err := mustParse(t, "K=1..99 where K % 32 == 0").Override("K=33"); err == nil {
		t.Error("an override escaped the condition")
	}
}
