package poly

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"warpproof/internal/toolchain"
)

// A sampler builds random expressions, each beside the value that it must have at one point.
type sampler struct {
	*Pool
	*rand.Rand
	variables []*Atom
	point     Values
}

func newSampler(seed uint64) *sampler {
	s := &sampler{Pool: NewPool(), Rand: rand.New(rand.NewPCG(seed, 0)), point: Values{}}
	for _, name := range []string{"a", "b", "c"} {
		low, width := []int64{0, 0, 1, -9}[s.IntN(4)], []int64{1, 3, 12, 40}[s.IntN(4)]
		v := s.Variable(name, big.NewInt(low), big.NewInt(low+width), 0)
		s.variables, s.point[v] = append(s.variables, v), s.Const(low+s.Int64N(width+1))
	}
	return s
}

func (s *sampler) integer(depth int) (*Int, int64) {
	if depth == 0 {
		v := s.variables[s.IntN(len(s.variables))]
		scale, shift := []int64{0, 1, 1, 2, 4, -1, 6}[s.IntN(7)], s.Int64N(9)-2
		return v.Value.Times(scale).Plus(shift), s.point[v].Low.Int64()*scale + shift
	}
	x, a := s.integer(depth - 1)
	y, b := s.integer(s.IntN(depth))
	if s.IntN(2) == 0 {
		b = 1 + s.Int64N(8)
		y = s.Const(b)
	}
	q, r := floorDivide(a, b)
	switch choice := s.IntN(10); {
	case choice == 9:
		entries := make([]int64, 1+s.IntN(11))
		for i := range entries {
			entries[i] = 2*s.Int64N(6) - 3
		}
		return s.LookUp(entries, x), entries[min(max(a, 0), int64(len(entries)-1))]
	case choice == 0:
		return x.Sub(y), a - b
	case choice == 1:
		return x.Mul(y), a * b
	case choice == 2:
		return x.Div(y), q
	case choice == 3:
		return x.Mod(y), r
	case choice == 4:
		return x.Min(y), min(a, b)
	case choice == 5:
		return x.Max(y), max(a, b)
	case choice == 6 && b != 0:
		return x.Quo(y), a / b
	case choice == 7:
		c, holds := s.condition(depth - 1)
		if !holds {
			a = b
		}
		return c.Pick(x, y), a
	}
	return x.Add(y), a + b
}

func (s *sampler) condition(depth int) (*Cond, bool) {
	if depth > 0 && s.IntN(2) == 0 {
		c, a := s.condition(depth - 1)
		d, b := s.condition(depth - 1)
		choice := s.IntN(4)
		return []*Cond{c.And(d), c.Or(d), c.Xor(d), c.Implies(d)}[choice], []bool{a && b, a || b, a != b, !a || b}[choice]
	}
	x, a := s.integer(depth)
	y, b := s.integer(0)
	choice := s.IntN(3)
	return []*Cond{x.GE(y), x.LT(y), x.EQ(y)}[choice], []bool{a >= b, a < b, a == b}[choice]
}

func TestSimplifyingKeepsValuesAndIntervalsHoldThem(t *testing.T) {
	for seed := range uint64(20000) {
		s := newSampler(seed)
		x, want := s.integer(3)
		if got := s.point.Substitution().Int(x); got != s.Const(want) {
			t.Fatalf("seed %d: %s is %s, want %d", seed, x, got, want)
		}
		if x.Low.Cmp(big.NewInt(want)) > 0 || x.High.Cmp(big.NewInt(want)) < 0 {
			t.Fatalf("seed %d: %s is %d, outside %s..%s", seed, x, want, x.Low, x.High)
		}
	}
}

func TestConditionsKeepTheirTruth(t *testing.T) {
	for seed := range uint64(10000) {
		s := newSampler(seed)
		c, holds := s.condition(3)
		care, isCaredFor := s.condition(1)
		at := s.point.Substitution()
		if at.Cond(c) != s.Bool(holds) || isCaredFor && at.Cond(c.Under(care)) != s.Bool(holds) {
			t.Fatalf("seed %d: %s should be %v, under %s too", seed, c, holds, care)
		}
		if holds && at.Cond(c.Weaken(func(x *Int) bool { return x.id%2 == 0 })) != s.True {
			t.Fatalf("seed %d: %s does not imply its weakening", seed, c)
		}
		conjuncts, rest := c.Conjuncts()
		for _, part := range conjuncts {
			rest = rest.And(part.Cond)
		}
		if at.Cond(rest) != s.Bool(holds) {
			t.Fatalf("seed %d: %s is not the sum of its conjuncts", seed, c)
		}
	}
}

// An unsat is a proof, so no definition or lemma may exclude a point at which the condition holds.
func TestZ3AgreesAtAPoint(t *testing.T) {
	z3, err := toolchain.Z3()
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	var wants []string
	for seed := range uint64(1500) {
		s := newSampler(seed)
		c, holds := s.condition(2)
		q := c.Query()
		script.WriteString("(push)" + q.Linear + q.Products)
		for _, v := range q.Variables {
			fmt.Fprintf(&script, "(assert (= %s %s))", v.Symbol(), numeral(s.point[v].Low))
		}
		script.WriteString("(check-sat)(pop)\n")
		wants = append(wants, map[bool]string{true: "sat", false: "unsat"}[holds])
	}
	command := exec.CommandContext(t.Context(), z3.Path, "-in")
	command.Stdin = strings.NewReader(script.String())
	output, err := command.Output()
	answers := strings.Fields(string(output))
	if err != nil || len(answers) != len(wants) {
		t.Fatalf("got %v and\n%s", err, output)
	}
	for seed, want := range wants {
		if answers[seed] != want {
			t.Errorf("seed %d: got %s, want %s", seed, answers[seed], want)
		}
	}
}

func TestConstantDoesNotShareItsArgument(t *testing.T) {
	p, n := NewPool(), big.NewInt(80)
	x := p.Big(n)
	n.SetInt64(81)
	if x.String() != "80" {
		t.Errorf("got %s", x)
	}
}

func TestPointsHaveTheValuesOfSubstitution(t *testing.T) {
	for seed := range uint64(3000) {
		s := newSampler(seed)
		points := s.Points(s.variables...)
		if points == nil {
			continue
		}
		at := 0
		for _, v := range slices.Backward(s.variables) {
			at = at*v.count() + int(s.point[v].Low.Int64())
		}
		x, want := s.integer(3)
		values := points.Int(x)
		fitted, _ := points.Fit(values)
		if values[at] != want || !slices.Equal(points.Int(fitted), values) {
			t.Fatalf("seed %d: %s is %d, want %d, and is fitted by %s", seed, x, values[at], want, fitted)
		}
	}
}

func TestAProductWithAReciprocalIsAQuotient(t *testing.T) {
	p := NewPool()
	x := p.Variable("x", big.NewInt(0), big.NewInt(1<<31-3), 0).Value.Plus(2)
	unsigned := x.Times(0xAAAAAAAB).Div(p.Power(32)).Div(p.Const(2))
	signed := x.Times(0x92492493 - 1<<32).Div(p.Power(32)).Add(x).Div(p.Const(4))
	if unsigned != x.Div(p.Const(3)) || signed != x.Div(p.Const(7)) {
		t.Errorf("got %s and %s", unsigned, signed)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 20000 {
		shift, divisor, end := 16+random.IntN(6), 2+random.Int64N(40), 1+random.Int64N(1<<(8+random.IntN(14)))
		factor, v := 1<<shift/divisor+random.Int64N(3), p.Variable("v", big.NewInt(-end*random.Int64N(2)), big.NewInt(end), 0)
		quotient := v.Value.Times(factor).Div(p.Power(shift))
		for _, at := range []int64{end, end/divisor*divisor - 1, v.Low.Int64(), v.Low.Int64() / divisor * divisor} {
			if got := (Values{v: p.Const(at)}).Substitution().Int(quotient); at >= v.Low.Int64() && got != p.Const(at*factor>>shift) {
				t.Fatalf("%d * %d >> %d is %s as %s", at, factor, shift, got, quotient)
			}
		}
	}
}
