package poly

import (
	"math/big"
	"math/bits"
	"slices"
)

// Points evaluates expressions at all the values of a few small variables at once, and finds an expression for such values.
// The first variable changes fastest. The slices that it returns must not be changed.
type Points struct {
	Len       int
	pool      *Pool
	variables []*Atom
	ints      map[*Int][]int64
	atoms     map[*Atom][]int64
	conds     map[*Cond][]int64
}

const maxPoints = 4096

// Points takes variables that start at 0. It returns nil if they have too many values.
func (p *Pool) Points(variables ...*Atom) *Points {
	s := p.newPoints(1, variables)
	for _, v := range variables {
		if v.Low.Sign() != 0 || v.High.Cmp(big.NewInt(int64(maxPoints/s.Len))) >= 0 {
			return nil
		}
		s.Len *= v.count()
	}
	stride := 1
	for _, v := range variables {
		s.atoms[v] = s.each(func(i int) int64 { return int64(i / stride % v.count()) })
		stride *= v.count()
	}
	return s
}

func (p *Pool) newPoints(count int, variables []*Atom) *Points {
	return &Points{count, p, variables, map[*Int][]int64{}, map[*Atom][]int64{}, map[*Cond][]int64{}}
}

// Along returns x at so many consecutive values of its only variable, or nil where Points.Int would.
func (x *Int) Along(v *Atom, first int64, count int) (values []int64) {
	for len(values) < count {
		s, start := x.pool.newPoints(min(maxPoints, count-len(values)), nil), first+int64(len(values))
		s.atoms[v] = s.each(func(i int) int64 { return start + int64(i) })
		if s.Int(x) == nil {
			return nil
		}
		values = append(values, s.Int(x)...)
	}
	return values
}

func (a *Atom) count() int { return int(a.High.Int64()) + 1 }

func (s *Points) each(value func(point int) int64) []int64 {
	values := make([]int64, s.Len)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

// Int returns the value at each point, or nil if x depends on anything else or may not fit in 64 bits.
func (s *Points) Int(x *Int) []int64 {
	if s == nil || x.Has(Run|Opaque) || !x.Low.IsInt64() || !x.High.IsInt64() {
		return nil
	}
	values, isKnown := s.ints[x]
	if !isKnown {
		values = s.sum(x.Terms)
		s.ints[x] = values
	}
	return values
}

// sum may wrap on its way, which does no harm to a result that fits.
func (s *Points) sum(terms []Term) []int64 {
	for _, t := range terms {
		if !t.Coefficient.IsInt64() || slices.ContainsFunc(t.Factors, func(a *Atom) bool { return s.atom(a) == nil }) {
			return nil
		}
	}
	sum := make([]int64, s.Len)
	var factors [][]int64
	for _, t := range terms {
		factors = factors[:0]
		for _, a := range t.Factors {
			factors = append(factors, s.atom(a))
		}
		coefficient := t.Coefficient.Int64()
		for i := range sum {
			product := coefficient
			for _, factor := range factors {
				product *= factor[i]
			}
			sum[i] += product
		}
	}
	return sum
}

func (s *Points) atom(a *Atom) []int64 {
	values, isKnown := s.atoms[a]
	if !isKnown && a.Kind != Variable && a.Kind != Function {
		values = s.evaluate(a)
		s.atoms[a] = values
	}
	return values
}

func (s *Points) evaluate(a *Atom) []int64 {
	x, y := s.Int(a.Args[0]), s.Int(a.Args[len(a.Args)-1])
	if x == nil || y == nil {
		return nil
	}
	switch a.Kind {
	case Quotient:
		return s.each(func(i int) int64 { q, _ := floorDivide(x[i], y[i]); return q })
	case Remainder:
		return s.each(func(i int) int64 { _, r := floorDivide(x[i], y[i]); return r })
	case Minimum:
		return s.each(func(i int) int64 { return min(x[i], y[i]) })
	case Maximum:
		return s.each(func(i int) int64 { return max(x[i], y[i]) })
	case Table:
		if a.High.IsInt64() {
			return s.each(func(i int) int64 { return int64(a.entries[x[i]]) })
		}
	case Choice:
		return s.pick(s.Cond(a.Test), x, y)
	}
	return nil
}

func floorDivide(a, b int64) (q, r int64) {
	if b <= 0 {
		return 0, 0
	}
	q, r = a/b, a%b
	if r < 0 {
		return q - 1, r + b
	}
	return q, r
}

func (s *Points) pick(test, x, y []int64) []int64 {
	if test == nil || x == nil || y == nil {
		return nil
	}
	return s.each(func(i int) int64 { return y[i] + test[i]*(x[i]-y[i]) })
}

// Cond is as Int, with 1 where c holds and 0 elsewhere.
func (s *Points) Cond(c *Cond) []int64 {
	switch {
	case s == nil || c.Has(Run|Opaque):
		return nil
	case c.IsConst():
		return s.Int(c.Indicator())
	}
	values, isKnown := s.conds[c]
	if isKnown {
		return values
	}
	if side := s.Int(c.literal.x); side != nil {
		test := s.each(func(i int) int64 {
			if side[i] == 0 || side[i] > 0 && !c.literal.isEqual {
				return 1
			}
			return 0
		})
		values = s.pick(test, s.Cond(c.yes), s.Cond(c.no))
	}
	s.conds[c] = values
	return values
}

// Fit returns an expression that has some values: a sum of fields of the variables' bits if there is one, and else a Table.
func (s *Points) Fit(values []int64) (x *Int, isTable bool) {
	x, stride := s.pool.Const(values[0]), 1
	for _, v := range s.variables {
		width, weight := bits.Len(uint(v.count()-1)), func(bit int) int64 { return values[stride<<bit] - values[0] }
		for first := 0; first < width; {
			end := first + 1
			for end < width && weight(end) == 2*weight(end-1) {
				end++
			}
			x = x.Add(v.Value.field(first, end-first).Times(weight(first)))
			first = end
		}
		stride *= v.count()
	}
	if slices.Equal(s.Int(x), values) {
		return x, false
	}
	return s.table(values), true
}

// table leaves the variables that do not matter out of its index.
func (s *Points) table(values []int64) *Int {
	index, length, stride := s.pool.Zero, 1, 1
	for _, v := range s.variables {
		own := s.atoms[v]
		if !slices.Equal(values, s.each(func(i int) int64 { return values[i-int(own[i])*stride] })) {
			index, length = index.Add(v.Value.Times(int64(length))), length*v.count()
		}
		stride *= v.count()
	}
	entries := make([]int64, length)
	for i, place := range s.Int(index) {
		entries[place] = values[i]
	}
	return s.pool.LookUp(entries, index)
}
