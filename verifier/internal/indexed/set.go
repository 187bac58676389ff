package indexed

import (
	"math"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// A set is the total of a pattern at some positions. Sets with the same positions are one variable.
type set struct {
	pattern *pattern // nil if it is compared with no other
	t       term.Type
	op      term.Op
	members []*member
	factor  value
	in      *setting
	name    *Expr // spells it out
	term    term.Term

	flags     term.Flags // of the values
	bounds    term.Interval
	isOfSizes bool
	repeats   *bool // whether a position may come twice, once that is known

	hasFraction, hidesWhole bool // some value does
}

// A member has a position at each point of its domain.
type member struct {
	variables []*poly.Atom
	domain    *poly.Cond
	position  []*poly.Int
}

func (p *prover) renamedMember(m *member, role int) *member {
	variables, twin := p.renamed(m.variables, role)
	return &member{variables, twin.Cond(m.domain), lists.Map(m.position, twin.Int)}
}

func (b *Builder) coincide(x, y []*poly.Int) *poly.Cond {
	all := b.True
	for i := range x {
		all = all.And(x[i].EQ(y[i]))
	}
	return all
}

// mayRepeat reports whether it was not proved that a set has each position at most once.
func (s *set) mayRepeat() bool {
	if s.repeats != nil {
		return *s.repeats
	}
	c := s.in
	s.repeats = new(true)
	for i, first := range s.members {
		for _, other := range s.members[i:] {
			second := c.renamedMember(other, secondRole)
			clash := first.domain.And(second.domain).And(c.coincide(first.position, second.position))
			if first == other {
				clash = clash.And(c.coincide(Values(first.variables), Values(second.variables)).Not())
			}
			if !c.refutes(clash, true) {
				c.doubts = append(c.doubts, c.holds.And(clash))
				return true
			}
		}
	}
	*s.repeats = false
	return false
}

// contains reports whether each position of some members is one of some others.
func (c *setting) contains(others, members []*member) bool {
	for i, m := range members {
		if lacking := c.lacks(others, m); !c.refutes(lacking, true) {
			for _, later := range members[i+1:][:min(len(members)-i-1, 2)] { // a remainder may lack it at a smaller size
				lacking = lacking.Or(c.lacks(others, later))
			}
			c.doubts = append(c.doubts, c.holds.And(lacking))
			return false
		}
	}
	return true
}

// lacks returns when a position of a member is not found among some others.
func (c *setting) lacks(others []*member, m *member) *poly.Cond {
	inner, isThere := c.child(m.variables, m.domain), c.False
	for _, other := range others {
		gaps := make([]*poly.Int, len(m.position))
		for i := range gaps {
			gaps[i] = other.position[i].Sub(m.position[i])
		}
		point, _ := c.guess(other.variables, gaps, other.domain)
		for _, v := range other.variables {
			point[v] = inner.simplify(point[v])
		}
		isThere = isThere.Or(inner.reaches(other.variables, point, other.domain.And(c.coincide(other.position, m.position))))
	}
	return m.domain.And(isThere.Not())
}

func (c *setting) areSame(s, known *set) bool {
	const mostMembers = 48 // with more, the condition that one of them has a position grows too large
	if s.op != known.op || s.pattern != known.pattern || max(len(s.members), len(known.members)) > mostMembers {
		return false
	}
	others := lists.Map(known.members, func(m *member) *member { return c.renamedMember(m, knownRole) })
	return c.contains(others, s.members) && c.contains(s.members, others) && (isIdempotent(s.op) || !s.mayRepeat() && !known.mayRepeat())
}

// inhabited returns a condition under which some members have a position.
func (c *setting) inhabited(members []*member) *poly.Cond {
	some := c.False
	for _, m := range members {
		point, loose := c.guess(m.variables, nil, m.domain)
		some = some.Or(c.reaches(m.variables, point, m.domain))
		// A window starts where its lower bound is met.
		conjuncts, _ := m.domain.Conjuncts()
		for _, bound := range conjuncts {
			if bound.Relation == poly.NonNegative && slices.ContainsFunc(loose, func(v *poly.Atom) bool {
				weight, _ := bound.Side.Split(v)
				return weight.Low.Sign() > 0
			}) {
				point, _ = c.guess(m.variables, []*poly.Int{bound.Side}, m.domain)
				some = some.Or(c.reaches(m.variables, point, m.domain))
			}
		}
	}
	return some
}

// variableOf returns the variable of a set, which is that of an earlier one if they are the same.
func (c *setting) variableOf(s *set) term.Term {
	for _, compares := range []bool{false, true} {
		for around := c; around != nil; around = around.parent {
			for _, known := range around.sets {
				isSpeltAlike := known.name == s.name && (known.pattern == nil) == (s.pattern == nil)
				if isSpeltAlike || compares && s.pattern != nil && c.areSame(s, known) {
					s.term = known.term
					c.sets = append(c.sets, s)
					return s.term
				}
			}
		}
	}
	flags, bounds := s.flags, s.bounds
	isInhabited := c.inhabited(s.members)
	if s.op != term.Add && s.op != term.Xor && !c.decide(isInhabited) {
		c.fail("an extreme may be taken of no values")
	}
	if t := s.t; t.IsFloat() && !isIdempotent(s.op) {
		// Two values, which are not one term, show what any number of them can make.
		flags = c.terms.Flags(c.terms.Binary(s.op, t, c.terms.Placeholder(-1, t, flags), c.terms.Placeholder(-2, t, flags)))
		most := s.most()
		bounds.Low, bounds.High = min(bounds.Low, bounds.Low*most), max(bounds.High, bounds.High*most)
		bounds.NaN = bounds.NaN || math.IsInf(bounds.Low, 0) && math.IsInf(bounds.High, 0)
		if s.op == term.Mul {
			bounds = term.Interval{Low: math.Inf(-1), High: math.Inf(1), NaN: true}
		} else if !c.implies(isInhabited) {
			flags, bounds = flags|term.MayBeZero, bounds.Union(term.Interval{})
		}
	}
	s.term = c.placeholder(s.t, flags, bounds)
	c.sets = append(c.sets, s)
	return s.term
}

// most returns how many positions a set may have.
func (s *set) most() (count float64) {
	for _, m := range s.members {
		points := 1.0
		for _, v := range m.variables {
			high, _ := new(big.Float).SetInt(v.High).Float64()
			points *= high + 1
		}
		count += points
	}
	return min(count, math.MaxFloat32)
}
