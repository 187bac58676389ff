package lattice

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

const (
	// maxListed is the most values of a variable that are summed one by one.
	maxListed = 1024
	// maxListedByChoice is for CanSum, since a formula of more terms is worse than a bound. Only folding makes longer lists.
	maxListedByChoice = 8
)

// A region is the points of some ranges at which no side is negative, and is empty unless the sizes are as given.
type region struct {
	*Space
	ranges []Range
	sides  []*poly.Int
	given  *poly.Cond
	isTidy bool // its count is worth asking the solver to shorten
}

// count returns the number of points, or nil.
func (r region) count() *poly.Int {
	r.ranges, r.sides = slices.Clone(r.ranges), slices.Clone(r.sides)
	for _, side := range r.sides {
		if !side.Has(varying) {
			r.given = r.given.And(side.GE(r.Zero))
		}
	}
	r.sides = lists.Filter(r.sides, func(side *poly.Int) bool { return side.Has(varying) })
	if r.isTidy && r.Never(r.given) {
		return r.Zero
	}
	for r.narrow() || r.merge() || r.closeGaps() {
	}
	if len(r.sides) > 0 {
		return r.list()
	}
	return r.volume()
}

// fall returns by how much a side falls with each step of a variable, or nil unless the sizes alone decide that.
func fall(side *poly.Int, v *poly.Atom) *poly.Int {
	slope, rest := side.Split(v)
	if slope.Has(varying) || slices.Contains(poly.Atoms(rest), v) {
		return nil
	}
	return slope.Times(-1)
}

func (r *region) always(c *poly.Cond) bool { return c == r.True || r.Never(r.given.And(c.Not())) }

func (r *region) least(x, y *poly.Int) *poly.Int {
	switch {
	case r.isTidy && r.always(y.GE(x)):
		return x
	case r.isTidy && r.always(x.GE(y)):
		return y
	}
	return x.Min(y)
}

func (r *region) notNegative(x *poly.Int) *poly.Int {
	if r.isTidy && r.always(x.GE(r.Zero)) {
		return x
	}
	return x.Max(r.Zero)
}

// decided replaces each choice in x that always goes one way.
func (r *region) decided(x *poly.Int) *poly.Int {
	var decide *poly.Substitution
	decide = poly.Replacing(func(a *poly.Atom) *poly.Int {
		var test *poly.Cond
		switch {
		case !r.isTidy:
			return a.Value
		case a.Kind == poly.Choice:
			test = a.Test
		case a.Kind == poly.Minimum || a.Kind == poly.Maximum:
			test = a.Args[1].GE(a.Args[0]).Xor(r.Bool(a.Kind == poly.Maximum))
		default:
			return nil
		}
		for i, goesThere := range []*poly.Cond{test, test.Not()} {
			if r.always(goesThere.Or(a.Args[0].EQ(a.Args[1]))) {
				return decide.Int(a.Args[i])
			}
		}
		return nil
	})
	return decide.Int(x)
}

// multiples counts those of a positive stride from 0 to last.
func (r *region) multiples(stride, last *poly.Int) *poly.Int {
	return r.notNegative(last.Add(stride)).Div(stride)
}

// narrow turns a side with one variable into the end of its range.
func (r *region) narrow() bool {
	for i, side := range r.sides {
		for j, each := range r.ranges {
			stride := fall(side, each.Variable)
			if _, rest := side.Split(each.Variable); stride != nil && !rest.Has(varying) && r.always(stride.GE(r.One)) {
				r.ranges[j].Count, r.sides = r.least(r.multiples(stride, rest), each.Count), slices.Delete(r.sides, i, i+1)
				return true
			}
		}
	}
	return false
}

// merge makes one variable of two that every side has only as low + count·high. The shortest go first, since
// a digit that is merged cannot be passed over.
func (r *region) merge() bool {
	for i, low := range slices.Backward(r.ranges) {
		for j, high := range r.ranges {
			isUsed, areDigits := false, i != j
			for _, side := range r.sides {
				unit, carry := fall(side, low.Variable), fall(side, high.Variable)
				isUsed, areDigits = isUsed || unit != r.Zero, areDigits && unit != nil && carry == unit.Mul(low.Count)
			}
			if !isUsed || !areDigits {
				continue
			}
			both := r.NewRange(r.notNegative(low.Count).Mul(r.notNegative(high.Count)))
			r.sides = lists.Map(r.sides, poly.Values{low.Variable: both.Variable.Value, high.Variable: r.Zero}.Substitution().Int)
			r.ranges[i] = both
			r.ranges = slices.Delete(r.ranges, j, j+1)
			return true
		}
	}
	return false
}

// closeGaps counts two variables that only one side has, where all the steps of one fit within a step of the other.
func (r *region) closeGaps() bool {
	for at, side := range r.sides {
		others := poly.Atoms(slices.Delete(slices.Clone(r.sides), at, at+1)...)
		for i, low := range r.ranges {
			for j, high := range r.ranges {
				unit, carry := fall(side, low.Variable), fall(side, high.Variable)
				isElsewhere := slices.Contains(others, low.Variable) || slices.Contains(others, high.Variable)
				if i == j || unit == nil || carry == nil || isElsewhere {
					continue
				}
				last := side.Add(unit.Mul(low.Variable.Value)).Add(carry.Mul(high.Variable.Value))
				if last.Has(varying) || unit.Low.Sign() <= 0 || carry.Low.Sign() <= 0 || carry.GE(unit.Mul(low.Count)) != r.True {
					continue
				}
				whole, rest := r.least(r.notNegative(last.Plus(1)), carry.Mul(r.notNegative(high.Count))).DivMod(carry)
				each := r.notNegative(low.Count)
				r.ranges[i].Count = whole.Mul(each).Add(r.least(r.multiples(unit, rest.Plus(-1)), each))
				r.ranges, r.sides = slices.Delete(r.ranges, j, j+1), slices.Delete(r.sides, at, at+1)
				return true
			}
		}
	}
	return false
}

// list sums over the values of the shortest range that is still in a side.
func (r *region) list() *poly.Int {
	used, shortest, values := poly.Atoms(r.sides...), -1, int64(maxListed+1)
	for i, each := range r.ranges {
		if n, isFixed := each.Count.Int64(); isFixed && n < values && slices.Contains(used, each.Variable) {
			shortest, values = i, n
		}
	}
	if shortest < 0 || !r.isTidy && values > maxListedByChoice {
		return nil
	}
	total, slice := r.Zero, *r
	slice.ranges = slices.Delete(slices.Clone(r.ranges), shortest, shortest+1)
	for value := range values {
		slice.sides = lists.Map(r.sides, poly.Values{r.ranges[shortest].Variable: r.Const(value)}.Substitution().Int)
		count := slice.count()
		if count == nil {
			return nil
		}
		total = total.Add(count)
	}
	return total
}

// volume multiplies the ranges, and leaves out each condition without which one of them is empty anyway.
func (r *region) volume() *poly.Int {
	volume, isEmpty := r.One, r.False
	for _, each := range r.ranges {
		count := r.decided(r.notNegative(each.Count))
		volume, isEmpty = volume.Mul(count), isEmpty.Or(count.EQ(r.Zero))
	}
	if !r.isTidy {
		return volume.Mul(r.given.Indicator())
	} else if r.always(isEmpty) {
		return r.Zero
	}
	needed := r.given
	conjuncts, _ := needed.Conjuncts()
	for _, c := range conjuncts {
		if others := needed.Under(c.Cond); r.Never(others.And(c.Cond.Not()).And(isEmpty.Not())) {
			needed = others
		}
	}
	return volume.Mul(needed.Indicator())
}
