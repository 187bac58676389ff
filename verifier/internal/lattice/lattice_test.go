package lattice

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"warpproof/internal/poly"
)

const maxSize = 300

// newSpace has one size, and decides a condition by trying every value.
func newSpace() (*Space, *poly.Atom) {
	p := poly.NewPool()
	size := p.Variable("N", big.NewInt(1), big.NewInt(maxSize), 0)
	return &Space{Pool: p, Never: func(c *poly.Cond) bool { return c.Indicator().IsZero(size) }}, size
}

func TestATotalIsTheSumOverEveryPoint(t *testing.T) {
	summed := 0
	for seed := range uint64(90) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, size := newSpace()
		pick := func(options ...int64) int64 { return options[random.IntN(len(options))] }
		blocks := s.NewRange([]*poly.Int{s.Const(3), size.Value.Plus(15).Div(s.Const(16)), size.Value.Div(s.Const(40))}[random.IntN(3)])
		rounds := s.NewRange(s.Const(pick(1, 4, 12)))
		f := Constant(pick(0, 1))
		for range 1 + random.IntN(2) {
			side := size.Value.Sub(blocks.Variable.Value.Times(pick(0, 16, 16, 64))).Sub(rounds.Variable.Value.Times(pick(0, 4, 16, 48)))
			axis, _ := s.Axis(side)
			if len(s.axes) > int(axis) || len(f) > 1 && int(axis) == 1 {
				continue
			}
			next, start, stride := Steps{}, pick(-3, 1, 2, 30), pick(1, 2, 4, 5, 8)
			for member := range pick(1, 2, 4, 8, 16) {
				next.AddJump(axis, start+member*stride, nil, f)
				next.AddJump(axis, start+member*stride+3, f, Constant(pick(0, 0, 0, 2)))
			}
			f = next
		}
		ranges := []Range{blocks, rounds}
		if !s.CanSum(f, ranges) {
			continue
		}
		summed++
		total := s.Total(f, ranges)
		for n := int64(1); n <= maxSize; n += 1 + random.Int64N(60) {
			if got, want := total.Along(size, n, 1)[0], s.pointByPoint(f, poly.Values{size: s.Const(n)}, ranges); got != want {
				t.Fatalf("seed %d: %s is %d at %d, and not %d", seed, total.Expression(), got, n, want)
			}
		}
	}
	if summed < 60 {
		t.Errorf("only %d were summed", summed)
	}
}

func (s *Space) pointByPoint(f Steps, at poly.Values, ranges []Range) (total int64) {
	point := at.Substitution()
	if len(ranges) > 0 {
		for value := range point.Int(ranges[0].Count).Low.Int64() {
			at[ranges[0].Variable] = s.Const(value)
			total += s.pointByPoint(f, at, ranges[1:])
		}
		return total
	}
	for p, n := range f {
		for _, each := range p.steps() {
			if point.Int(s.axes[each.axis-1]).Low.Int64() < each.from {
				n = 0
			}
		}
		total += n
	}
	return total
}

func TestAFormByPeriodIsShorterAndEqualOrElseAbsent(t *testing.T) {
	s := &Space{Pool: poly.NewPool(), Never: func(*poly.Cond) bool { return false }}
	size := s.Variable("N", big.NewInt(1), big.NewInt(1e9), 0)
	halves := size.Value.Div(s.Const(2)).Add(size.Value.Plus(1).Div(s.Const(2)))
	if got := s.ByPeriod(halves, size); got != size.Value {
		t.Errorf("got %v", got)
	}
	for _, late := range []int64{20000, 1e8} {
		x := halves.Add(size.Value.EQ(s.Const(late)).Indicator())
		if got := s.ByPeriod(x, size); got != nil {
			t.Errorf("%s became %s", x, got)
		}
	}
}
