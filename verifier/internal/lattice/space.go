package lattice

import (
	"math/big"
	"slices"

	"warpproof/internal/poly"
)

// A Range is a variable that runs from 0 to below Count, which only the sizes decide.
type Range struct {
	Variable *poly.Atom
	Count    *poly.Int
}

// A Space numbers the axes of some functions, and sums them. A size is anything with no marks.
type Space struct {
	*poly.Pool
	// Never reports whether a condition on the sizes was proved not to hold.
	Never func(*poly.Cond) bool
	axes  []*poly.Int
}

const varying = poly.Run | poly.Block | poly.Thread

// Axis returns the axis, and the scale, for which x is scale·axis plus a constant. An axis falls as its first variable grows.
func (s *Space) Axis(x *poly.Int) (axis Axis, scale *big.Int) {
	x, scale = x.Sub(s.Big(x.Constant())), x.Content()
	x = x.Div(s.Big(scale))
	first := slices.IndexFunc(x.Terms, func(t poly.Term) bool { return s.Sum(t).Has(varying) })
	if isRising := x.Terms[max(first, 0)].Coefficient.Sign() > 0; isRising == (first >= 0) {
		x, scale = x.Times(-1), scale.Neg(scale)
	}
	if !slices.Contains(s.axes, x) {
		s.axes = append(s.axes, x)
	}
	return Axis(slices.Index(s.axes, x) + 1), scale
}

// CanSum reports whether Total can sum f, alone or added to others that it can.
func (s *Space) CanSum(f Steps, ranges []Range) bool {
	tried := map[product]bool{}
	for _, p := range s.reduced(f).products() {
		axes := p
		for i := range axes {
			axes[i].from = 0
		}
		if !tried[axes] && s.region(p, ranges, false).count() == nil {
			return false
		}
		tried[axes] = true
	}
	return true
}

// Total returns the sum of f over the ranges, or nil.
func (s *Space) Total(f Steps, ranges []Range) *poly.Int {
	f = s.reduced(f)
	if total := s.total(s.folded(f), ranges, true); total != nil {
		return total
	}
	return s.total(f, ranges, false) // as CanSum did
}

func (s *Space) total(f Steps, ranges []Range, isTidy bool) *poly.Int {
	var terms []poly.Term
	for _, p := range f.products() {
		count := s.region(p, ranges, isTidy).count()
		if count == nil {
			return nil
		}
		terms = append(terms, count.Times(f[p]).Terms...)
	}
	return s.Sum(terms...)
}

func (s *Space) region(p product, ranges []Range, isTidy bool) region {
	r := region{Space: s, ranges: slices.Clone(ranges), given: s.True, isTidy: isTidy}
	for _, each := range p.steps() {
		side := s.axes[each.axis-1].Plus(-each.from)
		for _, along := range slices.Backward(each.runs[:]) {
			if along.count > 0 {
				member := s.NewRange(s.Const(int64(along.count)))
				side, r.ranges = side.Sub(member.Variable.Value.Times(int64(along.stride))), append(r.ranges, member)
			}
		}
		r.sides = append(r.sides, side)
	}
	return r
}

// NewRange returns a range over a new variable.
func (s *Space) NewRange(count *poly.Int) Range {
	return Range{s.Variable("j", new(big.Int), count.High, poly.Run), count}
}
