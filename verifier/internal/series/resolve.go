package series

import (
	"maps"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A resolution turns the Totals of one goal into variables and plain terms.
type resolution struct {
	*Terms
	manner   manner
	level    int
	hurried  bool
	budget   int64 // how many more terms may be written out
	seen     [2]map[term.Term]bool
	spreads  map[term.Term]*spreading
	sets     map[setName]*set
	open     []*set // those that have no value yet
	hasNamed bool   // some set has become a variable
}

// A spreading is a Total as a sum of multiples of sets.
type spreading struct {
	t       term.Type
	factors []term.Term
	sets    []*set // nil for a factor alone
}

// A set is what the values of a pattern at some places come to.
type set struct {
	setName
	pattern  pattern
	lattices []lattice
	extents  []extent
	height   int     // how deep Totals nest in the pattern
	sides    [2]bool // of the goal, that have it
	value    term.Term
	isValued bool
}

type setName struct {
	op     term.Op
	as     term.Type // the bits of a float and the float are one term
	body   term.Term
	places string
}

const maxWrittenOut = 1 << 20

func (s *Terms) newResolution(m manner, level int, hurried bool) *resolution {
	r := &resolution{Terms: s, manner: m, level: level, hurried: hurried, budget: maxWrittenOut, spreads: map[term.Term]*spreading{}}
	if level > 0 || hurried { // most such goals are hopeless
		r.budget >>= 9
	} else if m == byTerms {
		r.budget >>= 4
	}
	r.seen, r.sets = [2]map[term.Term]bool{{}, {}}, map[setName]*set{}
	return r
}

func (r *resolution) resolve(g witness.Goal) witness.Goal {
	r.gather(g.Left, 0)
	r.gather(g.Right, 1)
	// Writing out a set may show more Totals, which are lower.
	for len(r.open) > 0 {
		r.settle()
	}
	plain := &Substitution{Terms: r.Terms, KeepsRuns: true}
	plain.Replace = func(x term.Term) (term.Term, bool) {
		if r.Op(x) == term.Symbol {
			return r.valueOf(x, plain), true
		}
		return x, r.ScopeOf(x)&HasTotal == 0
	}
	return witness.Goal{Left: plain.Of(g.Left), Right: plain.Of(g.Right), Type: g.Type}
}

// gather spreads the Totals in x that depend on no loop, and notes that a side has their sets.
func (r *resolution) gather(x term.Term, side int) {
	for pending := []term.Term{x}; len(pending) > 0; {
		x, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if r.ScopeOf(x)&HasTotal == 0 || r.seen[side][x] {
			continue
		}
		r.seen[side][x] = true
		total, isTotal := r.TotalOf(x)
		if !isTotal {
			v := r.View(x)
			v.Children(func(arg term.Term, _ term.Type) { pending = append(pending, arg) })
			continue
		}
		s := memo.Get(r.spreads, x, func() *spreading { return r.spreadingOf(total) })
		pending = append(pending, s.factors...)
		for _, set := range s.sets {
			if set != nil && !set.sides[side] {
				set.sides[side] = true
				pending = append(pending, slices.Sorted(maps.Keys(r.parameters(set.pattern)))...)
			}
		}
	}
}

func (r *resolution) parameters(p pattern) map[term.Term]bool {
	return memo.Get(r.parameterSets, p.body, func() map[term.Term]bool { return r.parametersOf(p) })
}

const countFollowsBox term.Limit = "a sum repeats one term, more often in some elements than in others"

func (r *resolution) spreadingOf(total Total) *spreading {
	type multiple struct {
		body, factor term.Term
		copy         int // a lattice that comes again goes to another set, which may then be the same as the first
	}
	addends, t := r.spread(total, r.manner == byPolynomials)
	s, sets, copies := &spreading{t: t}, map[multiple]*set{}, map[[2]any]int{}
	for _, a := range addends {
		if total.Op == term.Add && r.IsNothing(a.factor, t) && r.IsRegular(a.summand, t) {
			continue
		}
		p, l := r.patternOf(a, t, r.level)
		for _, side := range l.sides {
			switch {
			case side.lead() >= 0 || total.Op != term.Add && total.Op != term.Mul && total.Op != term.Xor:
			case !side.count.IsConstant() || total.Op != term.Add:
				panic(countFollowsBox)
			default:
				a.factor = r.Binary(term.Mul, t, a.factor, r.Whole(t, side.count.At))
			}
		}
		l.sides = lists.Filter(l.sides, func(s side) bool { return s.lead() >= 0 })
		if l.sides == nil {
			s.factors, s.sets = append(s.factors, r.Binary(term.Mul, t, a.factor, a.summand)), append(s.sets, nil)
			continue
		}
		l = l.normalised()
		first := [2]any{multiple{p.body, a.factor, 0}, keyOf([]lattice{l})}
		key := multiple{p.body, a.factor, copies[first]}
		copies[first]++
		if sets[key] == nil {
			sets[key] = &set{pattern: p}
			s.factors, s.sets = append(s.factors, a.factor), append(s.sets, sets[key])
		}
		sets[key].lattices = append(sets[key].lattices, l)
	}
	for i, fresh := range s.sets {
		if fresh != nil {
			fresh.setName = setName{total.Op, fresh.pattern.t, fresh.pattern.body, keyOf(fresh.lattices)}
			s.sets[i] = memo.Get(r.sets, fresh.setName, func() *set {
				fresh.extents, fresh.height, r.open = extentsOf(fresh.lattices), r.heightOf(fresh.body), append(r.open, fresh)
				return fresh
			})
		}
	}
	return s
}

const narrowsCount term.Limit = "a sum of whole numbers is rounded"

// cast returns the same real number in another format.
func (s *Terms) cast(x term.Term, from, to term.Type) term.Term {
	if from == to {
		return x
	}
	y := s.Apply(term.Convert.Between(from, to), x, 0, 0)
	if s.Op(y) == term.FromWhole {
		panic(narrowsCount)
	}
	return y
}

func (s *Terms) heightOf(x term.Term) int {
	if s.ScopeOf(x)&HasTotal == 0 {
		return 0
	}
	return memo.Nested(s.heights, x.Node(), &s.depth, func() (height int) {
		if total, ok := s.TotalOf(x); ok {
			return 1 + s.heightOf(total.Body)
		}
		v := s.View(x)
		for _, arg := range v.Args[:v.Arity()] {
			height = max(height, s.heightOf(arg))
		}
		return height
	})
}

// valueOf returns a Total in plain terms. Taking its factors out may change the sign of a zero.
func (r *resolution) valueOf(x term.Term, plain *Substitution) term.Term {
	total, _ := r.TotalOf(x)
	s, flags := r.spreads[x], r.Flags(x)
	value := term.Term(0)
	for i, set := range s.sets {
		part := plain.Of(s.factors[i])
		if set != nil {
			part = r.Binary(term.Mul, s.t, part, r.cast(plain.Of(set.value), set.pattern.t, s.t))
		}
		if i > 0 {
			part = r.Binary(total.Op, s.t, value, part)
		}
		value = part
	}
	value = r.cast(value, s.t, total.Type)
	switch t := total.Type; {
	case !t.IsFloat():
		return value
	case flags&term.MayBeMinusZero == 0:
		return r.Binary(term.Add, t, 0, value)
	}
	return r.Blurred(total.Type, value)
}
