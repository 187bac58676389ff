package series

import (
	"cmp"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// settle gives values to the highest of the open sets. Those of one side that may overlap with some of the other are taken together.
func (r *resolution) settle() {
	height := slices.MaxFunc(r.open, func(a, b *set) int { return cmp.Compare(a.height, b.height) }).height
	for _, s := range lists.Filter(r.open, func(s *set) bool { return s.height == height }) {
		switch {
		case s.isValued:
		case r.manner == byTerms:
			r.writeOut(s)
		case s.sides[0] == s.sides[1] || s.op != term.Add && r.manner == bySums:
			r.name(s)
		default:
			group := r.overlapping(s)
			if group[0] == nil || group[1] == nil || !r.relate(group[0], group[1], true) && !r.relate(group[1], group[0], false) {
				for _, s := range slices.Concat(group[:]...) {
					r.writeOut(s)
				}
			}
		}
	}
	r.open = slices.DeleteFunc(r.open, func(s *set) bool { return s.isValued })
}

// overlapping returns, by side, the open sets that are connected to one by having its pattern and perhaps some of its places.
func (r *resolution) overlapping(first *set) (group [2][]*set) {
	sideOf := func(s *set) int { return term.Truth(s.sides[1]) }
	taken := map[*set]bool{first: true}
	for pending := []*set{first}; len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		group[sideOf(s)] = append(group[sideOf(s)], s)
		for _, other := range r.open {
			if !other.isValued && !other.sides[sideOf(s)] && other.op == s.op && slices.Equal(other.pattern.ports, s.pattern.ports) &&
				mayMeet(s.extents, other.extents) && !taken[other] && r.areEqual(s.pattern, other.pattern) {
				taken[other], pending = true, append(pending, other)
			}
		}
	}
	return group
}

func (r *resolution) areEqual(p, q pattern) bool {
	if p.t != q.t && (!p.t.IsFloat() || !q.t.IsFloat()) {
		return false
	}
	return memo.Get(r.verdicts, [2]term.Term{min(p.body, q.body), max(p.body, q.body)}, func() bool {
		t := wider(p.t, q.t)
		return r.prove(witness.Goal{Left: r.cast(p.body, p.t, t), Right: r.cast(q.body, q.t, t), Type: t}, r.level+1, r.hurried)
	})
}

// relate writes the first of a side's sets as those of the other side, less its own others, and with the places that they differ in.
// If it is modest, it leaves that to the other side where that has fewer sets.
func (r *resolution) relate(own, others []*set, isModest bool) bool {
	latticesOf := func(sets []*set) []lattice {
		return slices.Concat(lists.Map(sets, func(s *set) []lattice { return s.lattices })...)
	}
	s, t := own[0], own[0].pattern.t
	ownSize, _ := size(latticesOf(own))
	otherSize, _ := size(latticesOf(others))
	if isModest && (len(own) > len(others) || len(own) == len(others) && ownSize < otherSize) {
		return false
	}
	excess, ok := difference(latticesOf(own), latticesOf(others), r.budget)
	terms := excess.sorted()
	subtracts := len(own) > 1 || slices.ContainsFunc(terms, func(x tallied) bool { return x.times < 0 })
	if !ok || subtracts && (s.op != term.Add || !r.IsRegular(s.pattern.body, t)) {
		return false
	}
	var parts []term.Term
	for _, other := range others {
		parts = append(parts, r.cast(r.name(other), other.pattern.t, t))
	}
	for _, other := range own[1:] {
		parts = append(parts, r.repeated(s.op, t, r.cast(r.name(other), other.pattern.t, t), -1))
	}
	r.give(s, parts, terms)
	return true
}

// writeOut spells a set term by term if it is short enough, and otherwise names it.
func (r *resolution) writeOut(s *set) {
	if n, isConstant := size(s.lattices); !isConstant || n > r.budget {
		r.name(s)
		return
	}
	var terms []tallied
	for _, l := range s.lattices {
		own := []tallied{{l.first, 1}}
		for _, side := range l.sides {
			for _, x := range own {
				for i := int64(1); i < side.count.At; i++ {
					own = append(own, tallied{x.at.Plus(side.step, i), 1})
				}
			}
		}
		terms = append(terms, own...)
	}
	slices.SortFunc(terms, func(a, b tallied) int { return slices.Compare(a.at, b.at) })
	r.give(s, nil, terms)
}

// give makes a set's value some parts, and its pattern at some places.
func (r *resolution) give(s *set, parts []term.Term, terms []tallied) {
	r.budget -= int64(len(terms))
	t, parameters := s.pattern.t, r.parameters(s.pattern)
	for i, x := range terms {
		if i%1024 == 0 && r.ctx.Err() != nil {
			panic(r.ctx.Err())
		}
		parts = append(parts, r.repeated(s.op, t, r.instance(s.pattern, x.at, parameters), x.times))
	}
	s.value, s.isValued = r.combine(s.op, t, parts), true
	for side, has := range s.sides {
		if has {
			r.gather(s.value, side)
		}
	}
}

// combine keeps its chains short enough to walk.
func (r *resolution) combine(op term.Op, t term.Type, parts []term.Term) term.Term {
	const longestChain = 1 << 12
	if len(parts) > longestChain {
		return r.Binary(op, t, r.combine(op, t, parts[:len(parts)/2]), r.combine(op, t, parts[len(parts)/2:]))
	}
	value := parts[0]
	for _, part := range parts[1:] {
		value = r.Binary(op, t, value, part)
	}
	return value
}

// repeated returns what so many copies of x come to. Only a sum may have fewer than none.
func (r *resolution) repeated(op term.Op, t term.Type, x term.Term, times int64) term.Term {
	switch {
	case times < 0:
		return r.Binary(term.Sub, t, 0, r.repeated(op, t, x, -times))
	case times > 1 && op == term.Add:
		return r.Binary(term.Mul, t, x, r.Whole(t, times))
	case times > 1:
		return r.Binary(op, t, x, r.repeated(op, t, x, times-1))
	}
	return x
}

// name makes a set's value a variable of its own.
func (r *resolution) name(s *set) term.Term {
	r.hasNamed = true
	// A Total of the pattern has the flags and the bounds of any number of its values.
	n, isConstant := size(s.lattices)
	if !isConstant {
		n = affine.Far
	}
	t := s.pattern.t
	alike := r.Total(Total{Operation: s.op.Of(t), Count: affine.Linear{At: n}, Body: s.pattern.body})
	s.value, s.isValued = r.variable(s.setName, t, r.Flags(alike), r.reachOf(alike, t)), true
	return s.value
}
