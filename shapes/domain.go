package shapes

import (
	"math"
	"slices"
)

// A span is the integers first, first+step, ..., last.
type span struct{ first, last, step int64 }

func (r span) count() int64 { return (r.last-r.first)/r.step + 1 }

func (r span) contains(n int64) bool { return r.first <= n && n <= r.last && (n-r.first)%r.step == 0 }

func (r span) above(n int64) (int64, bool) {
	if n < r.first {
		return r.first, true
	}
	return n - (n-r.first)%r.step + r.step, n < r.last
}

func (r span) below(n int64) (int64, bool) {
	if n > r.last {
		return r.last, true
	}
	return n - 1 - (n-1-r.first)%r.step, n > r.first
}

// maxSpan bounds the ends and step of a span, so that its arithmetic cannot overflow.
const maxSpan = 1<<62 - 1

// A domain is the values that one size may take, given those before it. No value is in
// it twice.
type domain struct {
	listed []Number // ascending
	spans  []span
}

// domain evaluates the size that follows values. It is empty if a range ends before it
// starts, as K=2..N does at N=1.
func (s *Spec) domain(values []Constant) (d domain, err error) {
	defer s.explain(&err, values)
	defer catch(&err)
	named := s.scope(values)
	for _, c := range s.sizes[len(values)].choices {
		if c.last == nil {
			d.listed = append(d.listed, named.eval(c.first))
			continue
		}
		r, ok := c.span(named)
		if !ok {
			continue
		}
		if slices.ContainsFunc(d.spans, func(other span) bool { return r.first <= other.last && other.first <= r.last }) {
			fail(c.first.offset, "the range %d..%d overlaps an earlier one", r.first, r.last)
		}
		d.spans = append(d.spans, r)
	}
	if decl := s.sizes[len(values)]; slices.ContainsFunc(d.listed, func(n Number) bool { return n.IsReal }) {
		if decl.hasRange() {
			fail(decl.name.offset, "%s mixes real numbers with a range", decl.name.text)
		}
		for i, n := range d.listed {
			d.listed[i] = realNumber(n.Real)
		}
	}
	d.listed = slices.DeleteFunc(d.listed, func(n Number) bool {
		return !n.wrapped() && slices.ContainsFunc(d.spans, func(r span) bool { return r.contains(n.Int) })
	})
	slices.SortFunc(d.listed, Number.compare)
	d.listed = slices.Compact(d.listed)
	for _, c := range s.conditionsOn(len(values)) {
		d = narrowing{c, s, values}.apply(d)
	}
	return d, nil
}

func (c choice) span(named scope) (span, bool) {
	bound := func(e *expr, role string) int64 {
		if named.eval(e).IsReal {
			fail(e.offset, "a range of sizes needs integers; for a real number in a range, declare a scalar such as alpha:f32=0..0.5")
		}
		n := named.integer(e, role)
		if n > maxSpan || n < -maxSpan {
			fail(e.offset, "%s is too large for %s", e.text, role)
		}
		return n
	}
	r := span{bound(c.first, "the start of a range"), bound(c.last, "the end of a range"), 1}
	if c.step != nil {
		r.step = bound(c.step, "a step")
		if r.step <= 0 {
			fail(c.step.offset, "a step must be positive, but this one is %d", r.step)
		}
	}
	if r.last < r.first {
		anyName := func(string) bool { return true }
		if !c.first.mentions(anyName) && !c.last.mentions(anyName) {
			fail(c.first.offset, "the range %d..%d is empty: write the smaller end first", r.first, r.last)
		}
		return span{}, false
	}
	r.last -= (r.last - r.first) % r.step
	return r, true
}

func (d domain) contains(n Number) bool {
	return slices.Contains(d.listed, n) || slices.ContainsFunc(d.spans, func(r span) bool { return r.contains(n.Int) })
}

// after returns the least value of d that is greater than n.
func (d domain) after(n Number) (next Number, found bool) {
	i, present := slices.BinarySearchFunc(d.listed, n, Number.compare)
	if present {
		i++
	}
	if i < len(d.listed) {
		next, found = d.listed[i], true
	}
	for _, r := range d.spans {
		if m, ok := r.above(n.Int); ok && !n.wrapped() && (!found || integer(m).compare(next) < 0) {
			next, found = integer(m), true
		}
	}
	return next, found
}

func (d domain) first() (Number, bool) {
	least := slices.Clone(d.listed[:min(1, len(d.listed))])
	for _, r := range d.spans {
		least = append(least, integer(r.first))
	}
	if len(least) == 0 {
		return Number{}, false
	}
	return slices.MinFunc(least, Number.compare), true
}

func (d domain) count() int64 {
	n := int64(len(d.listed))
	for _, r := range d.spans {
		n = saturatingAdd(n, r.count())
	}
	return n
}

func saturatingAdd(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

func saturatingMultiply(a, b int64) int64 {
	if b != 0 && a > math.MaxInt64/b {
		return math.MaxInt64
	}
	return a * b
}
