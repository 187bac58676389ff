package coq

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/term"
)

// A scope evaluates definitions in float64, so a change in the order of operations shows too.
type scope struct {
	n       int64
	indices map[params]int64
	values  map[params]float64
}

func (s scope) amount(a amount) int64 { return a[0] + s.n*(a[1]+s.n*a[2]) }

func (s scope) index(i index) int64 {
	at := s.amount(i.at) + s.indices[i.cursor]
	for level, gain := range i.gains {
		at += s.amount(gain) * s.indices[round.at(level)]
	}
	return at
}

func (s scope) evaluate(n *node) float64 {
	inner := scope{s.n, maps.Clone(s.indices), maps.Clone(s.values)}
	switch n.kind {
	case number:
		return n.literal.Value
	case element:
		return math.Sin(float64(s.index(n.place.index))*1.7 + float64(n.place.name[0]))
	case variable:
		return s.values[n.params]
	case instance:
		for _, cursor := range (n.shape.params & cursors).each() {
			inner.indices[cursor] = s.index(n.cursors[cursor.cursorNumber()])
		}
		return inner.evaluate(n.shape)
	case loop:
		value := s.evaluate(n.args[0])
		for r := range s.amount(n.rounds) {
			inner.indices[round.at(n.level)], inner.values[state.at(n.level)] = r, value
			value = inner.evaluate(n.args[1])
		}
		return value
	}
	x := lists.Map(n.args, s.evaluate)
	switch n.op {
	case term.Add:
		return x[0] + x[1]
	case term.Sub:
		return x[0] - x[1]
	case term.Max:
		return max(x[0], x[1])
	}
	for i := 1; i < len(x); i += 2 {
		x[0] += float64(x[i] * x[i+1])
	}
	return x[0]
}

func valueOf(f *Formulas, n int64) float64 {
	return scope{n, map[params]int64{}, map[params]float64{}}.evaluate(f.claims[0].sides[0])
}

// A kernel has threads that each fold some terms, with the work of each term nested in it, and then merge their values in a tree.
type kernel struct {
	threads, period, inner int64
	op                     term.Op
	strides                [2]int64
	stray                  int64 // the term that reads another element, if there is one
	hasLoop                bool  // the machine left the inner terms as a loop
}

func randomKernel(random *rand.Rand) kernel {
	return kernel{
		1 << random.IntN(3), 1 + random.Int64N(3), random.Int64N(11), []term.Op{term.Add, term.Max}[random.IntN(2)],
		[2]int64{random.Int64N(5) - 2, random.Int64N(40)}, random.Int64N(200), random.IntN(2) == 0,
	}
}

func (k kernel) formulas(terms int64) *Formulas {
	s := &subject{Subject: &Subject{Programs: [2]string{"ref", "opt"}}, sizes: map[string]amount{"K": {terms}}}
	g := newGraph(context.Background(), s)
	apply := func(op term.Op, args ...*node) *node { return g.intern(node{kind: operation, op: op, args: args}) }
	read := func(name string, at, gain int64) *node {
		return g.element(place{g.inputOf(name, false), index{at: amount{at}, gains: [mostLevels]amount{{gain}}}})
	}
	termAt := func(at int64) *node {
		if at == k.stray {
			at += 1000
		}
		value := apply(term.Sub, read("x", at*k.strides[0]+terms*terms, 0), read("x", 3, 0))
		if k.hasLoop {
			step := apply(term.MulAdd, g.variable(state), read("x", 7, 1), read("w", at*k.strides[1], terms))
			return g.intern(node{kind: loop, args: []*node{value, step}, rounds: amount{k.inner}})
		}
		for i := range k.inner {
			value = apply(term.MulAdd, value, read("x", 7+i, 0), read("w", at*k.strides[1]+i*terms, 0))
		}
		return value
	}
	var values []*node
	for thread := range k.threads {
		value := g.number(0, term.F64)
		for i := range terms * k.period {
			value = apply(k.op, value, termAt((i/k.period*k.threads+thread)*k.period+i%k.period))
		}
		values = append(values, value)
	}
	for half := len(values) / 2; half > 0; half /= 2 {
		for i := range half {
			values[i] = apply(k.op, values[i], values[i+half])
		}
	}
	return &Formulas{g, []claim{{sides: [2]*node{values[0], values[0]}}}}
}

func shared(f *Formulas) *Formulas {
	g := newGraph(f.ctx, f.subject)
	return &Formulas{g, g.adopt(f.claims, true)}
}

func rolled(t *testing.T, f *Formulas) *Formulas {
	t.Helper()
	f, err := f.Rolled()
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (k kernel) stretched(t *testing.T, small kernel) (*Formulas, error) {
	t.Helper()
	executed := [samples]*Formulas{rolled(t, k.formulas(12)), rolled(t, k.formulas(16)), rolled(t, k.formulas(20))}
	return Stretch(executed, "K", 1, small.formulas)
}

func TestRollingAndSharingKeepEveryOperation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		k := randomKernel(random)
		f := k.formulas(1 + random.Int64N(20))
		want := valueOf(f, 0)
		for name, other := range map[string]*Formulas{"shared": shared(f), "rolled": rolled(t, f), "both": shared(rolled(t, f))} {
			if got := valueOf(other, 0); got != want {
				t.Fatalf("%+v, %s: got %v, want %v", k, name, got, want)
			}
		}
	}
}

func TestThreadsAndRoundsTakeFewDefinitions(t *testing.T) {
	f := shared(rolled(t, kernel{threads: 256, period: 1, inner: 8, op: term.Add, strides: [2]int64{1, 8}, stray: -1}.formulas(16)))
	f.useAll(f.claims)
	if len(f.used) > 20 {
		t.Errorf("got %d definitions", len(f.used))
	}
}

func TestStretchedFormulasAreThoseOfEachSize(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		k := randomKernel(random)
		k.stray, k.strides[1] = -1, 1+k.strides[1]
		f, err := k.stretched(t, k)
		if err != nil {
			t.Fatalf("%+v: %v", k, err)
		}
		for n := range int64(22) {
			size := scope{n: n}.amount(f.sizes["K"])
			if got, want := valueOf(shared(f), n), valueOf(k.formulas(size), 0); got != want {
				t.Fatalf("%+v at K=%d: got %v, want %v", k, size, got, want)
			}
		}
		at := f.stretch.executedAt()
		sizes := lists.Map(at[:], func(n int64) int64 { return scope{n: n}.amount(f.sizes["K"]) })
		if !slices.Equal(sizes, []int64{12, 16, 20}) {
			t.Fatalf("%+v: the header would name the sizes %v", k, sizes)
		}
	}
}

func TestExecutionsThatTakeOtherStepsAreNotStretched(t *testing.T) {
	k := kernel{threads: 1, period: 1, op: term.Add, strides: [2]int64{1, 1}, stray: 17}
	if _, err := k.stretched(t, k); !IsObstacle(err) {
		t.Errorf("got %v", err)
	}
}

func TestNStartsLowOnlyIfTheSmallestSizeTakesTheSameSteps(t *testing.T) {
	k := kernel{threads: 2, period: 1, inner: 9, op: term.Add, strides: [2]int64{1, 1}, stray: -1}
	other := k
	other.stray = 1
	for small, want := range map[kernel]string{k: "K=(n + 1)", other: "K=(n + 12)"} {
		if f, err := k.stretched(t, small); err != nil || f.Growth() != want {
			t.Errorf("got %v and %v, want %s", f, err, want)
		}
	}
}
