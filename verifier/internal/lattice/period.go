package lattice

import (
	"slices"

	"warpproof/internal/poly"
)

const (
	maxPeriod     = 4096
	maxEarlySteps = 1024
)

// ByPeriod writes a function of one size anew, as steps that repeat and a few that do not. That is often far shorter,
// since cases that cannot happen together are gone. It is nil unless the new form was found, and shown to be equal.
func (s *Space) ByPeriod(x *poly.Int, size *poly.Atom) *poly.Int {
	span := s.Big(size.High).Sub(s.Big(size.Low)).Plus(1)
	values := x.Along(size, size.Low.Int64(), int(span.Min(s.Const(4*maxPeriod)).Low.Int64()))
	if len(values) < 2 {
		return nil
	}
	y := s.withSteps(values, size)
	if y == nil {
		y = s.withSlopes(values, size)
	}
	if y == nil || !x.Sub(y).IsZero(size) && !s.Never(x.EQ(y).Not()) {
		return nil
	}
	return y
}

// rises returns by how much each value is below the one so far after it.
func rises(values []int64, distance int) []int64 {
	all := make([]int64, len(values)-distance)
	for i := range all {
		all[i] = values[i+distance] - values[i]
	}
	return all
}

// latest returns the last of the values that are whole periods after one.
func latest(values []int64, i, period int) int64 {
	i %= period
	return values[i+(len(values)-1-i)/period*period]
}

// withSteps is for values, from the least size up, whose rises come to repeat.
func (s *Space) withSteps(values []int64, size *poly.Atom) *poly.Int {
	first, steps := size.Low.Int64(), rises(values, 1)
	period := periodOf(steps[len(steps)/2:])
	if period == 0 {
		return nil
	}
	rounds := s.NewRange(s.Big(size.High).Plus(1))
	again, _ := s.Axis(size.Value.Sub(rounds.Variable.Value.Times(int64(period))))
	once, _ := s.Axis(size.Value)
	repeated, early := Steps{}, Steps{}
	for i, rise := range steps {
		at, usual := first+int64(i)+1, latest(steps, i, period)
		if i < period {
			repeated.add(product{{axis: again, from: (at-1)%int64(period) + 1}}, usual)
		}
		early.add(product{{axis: once, from: at}}, rise-usual)
	}
	if len(early) > maxEarlySteps {
		return nil
	}
	y := s.Total(repeated, []Range{rounds}).Add(s.Total(early, nil))
	return y.Plus(values[0]).Sub(poly.Values{size: s.Const(first)}.Substitution().Int(y))
}

// withSlopes is for values whose rise over a whole period depends on the remainder.
func (s *Space) withSlopes(values []int64, size *poly.Atom) *poly.Int {
	for period := 2; period <= len(values)/8; period++ {
		slopes := rises(values, period)
		if tail := slopes[len(slopes)/2:]; !slices.Equal(tail[period:], tail[:len(tail)-period]) {
			continue
		}
		usual, rests := make([]int64, len(values)), make([]int64, len(values))
		for i, value := range values {
			usual[i] = latest(slopes, i, period)
			rests[i] = value - usual[i]*((size.Low.Int64()+int64(i))/int64(period))
		}
		slope, rest := s.withSteps(usual, size), s.withSteps(rests, size)
		if slope == nil || rest == nil {
			return nil
		}
		return slope.Mul(size.Value.Div(s.Const(int64(period)))).Add(rest)
	}
	return nil
}

// periodOf returns 0 unless it sees the period twice.
func periodOf(values []int64) int {
	for period := 1; 2*period <= len(values)+1; period++ {
		if slices.Equal(values[period:], values[:len(values)-period]) {
			return period
		}
	}
	return 0
}
