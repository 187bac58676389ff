package poly

import "slices"

// maxTabled is the most values that IsZero computes.
const maxTabled = 1 << 18

// IsZero reports whether x was shown to be 0 at every value of its only variable. From some value on, most such
// expressions are a polynomial on each residue of some period, and a few periods then stand for all the rest.
func (x *Int) IsZero(v *Atom) bool {
	if !v.Low.IsInt64() || !v.High.IsInt64() || v.Low.Sign() < 0 {
		return false
	}
	first, last := v.Low.Int64(), v.High.Int64()
	if t := (&trends{v, map[any]*trend{}}).ofInt(x); t != nil {
		last = min(last, t.start+(t.degree+1)*t.period)
	}
	if last-first >= maxTabled {
		return false
	}
	values := x.Along(v, first, int(last-first+1))
	return values != nil && !slices.ContainsFunc(values, func(value int64) bool { return value != 0 })
}

// A trend says that from start to the end of its range, something is a polynomial on each residue of a period. Nil says nothing.
type trend struct{ start, period, degree int64 }

func (t *trend) with(u *trend) *trend {
	if t == nil || u == nil || t.period/gcd(t.period, u.period)*u.period > maxTabled {
		return nil
	}
	return &trend{max(t.start, u.start), t.period / gcd(t.period, u.period) * u.period, max(t.degree, u.degree)}
}

type trends struct {
	v     *Atom
	known map[any]*trend
}

func (s *trends) constant() *trend { return &trend{s.v.Low.Int64(), 1, 0} }

func (s *trends) remember(of any, find func() *trend) *trend {
	if _, ok := s.known[of]; !ok {
		s.known[of] = find()
	}
	return s.known[of]
}

func (s *trends) ofInt(x *Int) *trend {
	sum := s.constant()
	for _, t := range x.Terms {
		var degree int64
		for _, a := range t.Factors {
			factor := s.remember(a, func() *trend { return s.ofAtom(a) })
			sum = sum.with(factor)
			if sum == nil {
				return nil
			}
			degree += factor.degree
		}
		sum.degree = max(sum.degree, degree)
	}
	return sum
}

func (s *trends) ofAtom(a *Atom) *trend {
	switch a.Kind {
	case Quotient, Remainder:
		return s.ofDivision(a)
	case Minimum, Maximum:
		return s.ofInt(a.Args[0]).with(s.ofInt(a.Args[1])).with(s.ofSign(a.Args[0].Sub(a.Args[1])))
	case Choice:
		t := s.ofInt(a.Args[0]).with(s.ofInt(a.Args[1]))
		for _, c := range a.Test.Comparisons() {
			t = t.with(s.remember(c.Side, func() *trend { return s.ofSign(c.Side) }))
		}
		return t
	}
	if a != s.v {
		return nil
	}
	return &trend{s.v.Low.Int64(), 1, 1}
}

// lines returns the trend of x, if that is linear, and its first value and its slope on each residue.
func (s *trends) lines(x *Int) (t *trend, firsts, slopes []int64) {
	const maxBits = 60
	t = s.ofInt(x)
	if t == nil || t.degree > 1 || t.start+2*t.period > s.v.High.Int64() || max(x.Low.BitLen(), x.High.BitLen()) > maxBits {
		return nil, nil, nil
	}
	values := x.Along(s.v, t.start, int(2*t.period))
	if values == nil {
		return nil, nil, nil
	}
	firsts, slopes = values[:t.period], values[t.period:]
	for i := range slopes {
		slopes[i] -= firsts[i]
	}
	return t, firsts, slopes
}

func (s *trends) ofDivision(a *Atom) *trend {
	divisor, isFixed := a.Args[1].Int64()
	t, _, slopes := s.lines(a.Args[0])
	if t == nil || !isFixed || divisor < 1 || divisor > maxTabled {
		return nil
	}
	common := divisor
	for _, slope := range slopes {
		common = gcd(common, max(slope, -slope))
	}
	t.period *= divisor / common
	if a.Kind == Remainder {
		t.degree = 0
	}
	return t.with(s.constant())
}

// ofSign starts after the last zero that x passes.
func (s *trends) ofSign(x *Int) *trend {
	t, firsts, slopes := s.lines(x)
	if t == nil {
		return nil
	}
	var periods int64
	for i, slope := range slopes {
		if slope != 0 {
			periods = max(periods, -firsts[i]/slope+1)
		}
	}
	if periods > maxTabled {
		return nil
	}
	return &trend{t.start + periods*t.period, t.period, 0}
}
