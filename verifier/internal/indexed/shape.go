package indexed

import (
	"cmp"
	"encoding/binary"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
)

// A shape is an expression with holes in place of its integers. Two that have one key differ only in those.
// If it opens atoms, then a quotient or the like is part of the shape, and has holes of its own.
type shape struct {
	*Builder
	opensAtoms bool
	key        []byte
	holes      []*poly.Int
	isIndex    []bool // by hole: it says where an element is, and is no guard or count
	inIndex    bool
	visit      int
	// fill, if set, gives what goes into each hole in turn.
	fill func(hole int, x *poly.Int) *poly.Int
	made []*Expr // by rank
}

func (s *shape) note(numbers ...uint64) {
	for _, n := range numbers {
		s.key = binary.AppendUvarint(s.key, n)
	}
}

// read finds the key and the holes of e, and returns it with the holes filled.
func (s *shape) read(e *Expr) *Expr {
	s.key, s.holes, s.isIndex, s.made, s.visit = s.key[:0], nil, s.isIndex[:0], s.made[:0], s.next()
	return s.expr(e)
}

func (s *shape) expr(e *Expr) *Expr {
	if e.visit == s.visit {
		s.note(0, uint64(e.rank))
		return s.made[e.rank]
	}
	e.visit, e.rank, s.made = s.visit, len(s.made), append(s.made, e)
	s.note(e.header()+1, e.number, s.refNumber(e.ref), uint64(len(e.ints)), uint64(len(e.args)))
	s.inIndex = e.kind != choice && e.kind != over
	if s.fill != nil {
		rank, ints := e.rank, lists.Map(e.ints, s.integer)
		made := s.remake(e, ints, lists.Map(e.args, s.expr))
		s.made[rank] = made
		return made
	}
	for _, x := range e.ints {
		s.integer(x)
	}
	for _, arg := range e.args {
		s.expr(arg)
	}
	return e
}

func (s *shape) hole(x *poly.Int) *poly.Int {
	s.holes, s.isIndex = append(s.holes, x), append(s.isIndex, s.inIndex)
	if s.fill != nil {
		return s.fill(len(s.holes)-1, x)
	}
	return x
}

func isCompound(a *poly.Atom) bool { return a.Kind != poly.Variable }

func hasCompound(t poly.Term) bool { return slices.ContainsFunc(t.Factors, isCompound) }

func (s *shape) integer(x *poly.Int) *poly.Int {
	if !s.opensAtoms || !slices.ContainsFunc(x.Terms, hasCompound) {
		s.note(0)
		return s.hole(x)
	}
	compound := lists.Filter(x.Terms, hasCompound)
	slices.SortStableFunc(compound, func(t, u poly.Term) int {
		return cmp.Or(t.Coefficient.Cmp(u.Coefficient), slices.CompareFunc(t.Factors, u.Factors, compareKinds))
	})
	s.note(uint64(len(compound)))
	sum := s.hole(s.Sum(lists.Filter(x.Terms, func(t poly.Term) bool { return !hasCompound(t) })...))
	for _, t := range compound {
		inner := lists.Filter(t.Factors, isCompound)
		slices.SortStableFunc(inner, compareKinds)
		s.note(uint64(len(inner)))
		product := s.hole(s.Sum(poly.Term{Coefficient: t.Coefficient, Factors: lists.Filter(t.Factors, func(a *poly.Atom) bool {
			return !isCompound(a)
		})}))
		for _, a := range inner {
			if filled := s.atom(a); s.fill != nil {
				product = product.Mul(filled)
			}
		}
		if s.fill != nil {
			sum = sum.Add(product)
		}
	}
	return sum
}

func compareKinds(a, b *poly.Atom) int { return cmp.Compare(a.Kind, b.Kind) }

func (s *shape) atom(a *poly.Atom) *poly.Int {
	s.note(uint64(a.Kind), s.refNumber(a.Name), uint64(len(a.Args)))
	args, test := lists.Map(a.Args, s.integer), a.Test
	if test != nil {
		test = s.condition(test)
	}
	if s.fill == nil {
		return nil
	}
	return a.With(args, test)
}

func (s *shape) condition(c *poly.Cond) *poly.Cond {
	done := map[*poly.Cond]*poly.Cond{}
	ranks := map[*poly.Cond]uint64{s.False: 1, s.True: 2}
	var visit func(*poly.Cond) *poly.Cond
	visit = func(c *poly.Cond) *poly.Cond {
		s.note(ranks[c])
		if c.IsConst() {
			return c
		}
		return memo.Get(done, c, func() *poly.Cond {
			side, isEqual, yes, no := c.Root()
			ranks[c] = uint64(len(ranks) + 1)
			s.note(s.refNumber(isEqual))
			side, yes, no = s.integer(side), visit(yes), visit(no)
			if s.fill == nil {
				return c
			}
			return side.Test(isEqual).Choose(yes, no)
		})
	}
	return visit(c)
}

// filled returns e with some steps added to its holes.
func (s *shape) filled(e *Expr, steps []*poly.Int) *Expr {
	s.fill = func(hole int, x *poly.Int) *poly.Int {
		if steps[hole] == nil {
			return x
		}
		return x.Add(steps[hole])
	}
	defer func() { s.fill = nil }()
	return s.read(e)
}
