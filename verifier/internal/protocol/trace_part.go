package protocol

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/smt"
)

// A Part is some of the sizes of a family, at which no program of a question changes what it launches or calls.
type Part struct {
	Family *shapes.Family // with narrower variables
	Pieces []*Piece       // one for each program, and nil unless it is Python
	// Given says what sets it apart from the rest of the family, as conditions of %shapes.
	Given []string

	// Sample has sizes that are equal only if they must be, so that weights can be told apart by their shapes.
	Sample shapes.Instance
	values poly.Values // at Sample
}

// Intersect takes the pieces of each program, or nil for one that is not Python. It returns the parts that they have in common.
func Intersect(ctx context.Context, family *shapes.Family, programs ...[]*Piece) (parts []*Part, err error) {
	if !slices.ContainsFunc(programs, func(pieces []*Piece) bool { return pieces != nil }) {
		least, err := family.Member(nil)
		if err != nil {
			return nil, Limit(err.Error())
		}
		return []*Part{{Family: family, Pieces: make([]*Piece, len(programs)), Sample: least}}, nil
	}
	err = withChecker(ctx, family, func(c *checker) {
		for _, pieces := range c.meetings(programs, family.Pool.True) {
			parts = append(parts, c.narrow(family, pieces))
			if len(parts) > MaxParts {
				panic(Limit(fmt.Sprintf("the choices of Python split the sizes into more than %d parts. Try narrower ranges", MaxParts)))
			}
		}
	})
	return parts, err
}

// meetings returns each choice of a piece from every program that has sizes in common, within a condition.
func (c *checker) meetings(programs [][]*Piece, within *poly.Cond) (all [][]*Piece) {
	if len(programs) == 0 {
		return [][]*Piece{nil}
	}
	pieces := programs[0]
	if pieces == nil {
		pieces = []*Piece{nil}
	}
	for _, piece := range pieces {
		both := within
		if piece != nil {
			both = both.And(piece.condition(c.family))
		}
		if c.refutes(both) {
			continue
		}
		for _, others := range c.meetings(programs[1:], both) {
			all = append(all, slices.Concat([]*Piece{piece}, others))
		}
	}
	return all
}

// narrow moves what it can of the pieces' guards into the variables, since their intervals and their units decide most
// comparisons with no solver. Each step may make more of the guards that simple.
func (c *checker) narrow(whole *shapes.Family, pieces []*Piece) *Part {
	defer func() { c.family, c.known = whole, map[*poly.Cond]verdict{} }()
	var conjuncts []*poly.Cond
	for narrower := whole.Within(nil); narrower != nil; {
		c.family, c.known, conjuncts = narrower, map[*poly.Cond]verdict{}, nil
		for _, piece := range lists.Filter(pieces, func(p *Piece) bool { return p != nil }) {
			conjuncts = append(conjuncts, c.conjunctsOf(piece.conditions(c.family))...)
		}
		narrower = tighten(c.family, c.all(conjuncts))
	}
	for i := len(conjuncts) - 1; i >= 0; i-- {
		if others := slices.Delete(slices.Clone(conjuncts), i, i+1); c.neverQuickly(c.all(others).And(conjuncts[i].Not())) {
			conjuncts = others
		}
	}
	part := &Part{Family: c.family, Pieces: pieces, Given: c.family.NarrowingOf(whole)}
	part.Given = append(part.Given, lists.Map(conjuncts, (*poly.Cond).String)...)
	c.family.Domain, c.known = c.family.Domain.And(c.all(conjuncts)), map[*poly.Cond]verdict{}
	part.values, part.Sample = c.least(c.unlikeSizes())
	return part
}

func (c *checker) all(conditions []*poly.Cond) *poly.Cond {
	all := c.family.Pool.True
	for _, condition := range conditions {
		all = all.And(condition)
	}
	return all
}

// conjunctsOf returns conditions that all hold just where one of some options does. Most are single comparisons.
func (c *checker) conjunctsOf(options []*poly.Cond) (conjuncts []*poly.Cond) {
	either := c.family.Pool.False
	var candidates []*poly.Cond
	for _, option := range options {
		either = either.Or(option)
		comparisons, _ := option.Conjuncts()
		lists.AddOnce(&candidates, lists.Map(comparisons, func(one poly.Conjunct) *poly.Cond { return one.Cond })...)
	}
	conjuncts = lists.Filter(candidates, func(candidate *poly.Cond) bool { return c.neverQuickly(either.And(candidate.Not())) })
	return append(conjuncts, either.Under(c.all(conjuncts)))
}

// tighten returns a family with the bounds and the multiples that a condition states of single variables, or nil if it has none.
func tighten(family *shapes.Family, holds *poly.Cond) *shapes.Family {
	bounds := map[string]shapes.Bounds{}
	comparisons, _ := holds.Conjuncts()
	for _, v := range family.Variables {
		own := shapes.Bounds{Low: v.Low.Int64(), High: v.High.Int64(), Unit: 1}
		b := own
		for _, one := range comparisons {
			b = narrowBy(b, v, one)
		}
		if b != own {
			bounds[v.Name] = shapes.Bounds{Low: b.Low * v.Unit, High: b.High * v.Unit, Unit: b.Unit * v.Unit}
		}
	}
	if len(bounds) == 0 {
		return nil
	}
	return family.Within(bounds)
}

func narrowBy(b shapes.Bounds, v *poly.Atom, one poly.Conjunct) shapes.Bounds {
	if a := one.Side.Atom(); a != nil && a.Kind == poly.Remainder && a.Args[0] == v.Value && one.Relation == poly.Equal {
		if divisor, ok := a.Args[1].Int64(); ok {
			b.Unit = max(b.Unit, divisor)
		}
	}
	scale, rest := one.Side.Split(v)
	sign, isLinear := scale.Int64()
	constant, isAlone := rest.Int64()
	if !isLinear || !isAlone || new(big.Int).Abs(scale.Low).Cmp(big.NewInt(1)) != 0 {
		return b
	}
	switch root := -constant * sign; {
	case one.Relation == poly.Equal:
		b.Low, b.High = root, root
	case one.Relation == poly.NonNegative && sign > 0:
		b.Low = max(b.Low, root)
	case one.Relation == poly.NonNegative:
		b.High = min(b.High, root)
	case root == b.Low:
		b.Low++
	case root == b.High:
		b.High--
	}
	return b
}

// unlikeSizes returns as many conditions as can hold that a size is above 1, and not that of another.
func (c *checker) unlikeSizes() *poly.Cond {
	pool := c.family.Pool
	unlike, others := pool.True, []*poly.Int{pool.One}
	for _, v := range c.family.Variables {
		size := c.family.Sizes[v.Name]
		for _, other := range others {
			if more := unlike.And(size.EQ(other).Not()); c.decide(more, quickLimit).answer == smt.Satisfiable {
				unlike = more
			}
		}
		others = append(others, size)
	}
	return unlike
}

// Traces returns those of a program, with the shapes that they have at Sample. One that is not Python has a single nil.
func (p *Part) Traces(side int) []*tracer.Trace {
	piece := p.Pieces[side]
	if piece == nil {
		return []*tracer.Trace{nil}
	}
	given := slotsOf(p.Family, piece.launch)
	return lists.Map(piece.Traces, func(t *tracer.Trace) *tracer.Trace {
		f := formsOf(t, p.Family.Pool, given)
		return t.At(func(form tracer.Form) int64 { return evaluate(f.integer(0, form), p.values).Low.Int64() })
	})
}

// Added returns the extents of the tensors that a program's trace adds to %shapes: its weights, by the tensor that each
// is, and its results.
func (p *Part) Added(side int, t *tracer.Trace, weights map[string]string) map[string]shapes.Extent {
	if t == nil {
		return nil
	}
	f, added := formsOf(t, p.Family.Pool, slotsOf(p.Family, p.Pieces[side].launch)), map[string]shapes.Extent{}
	for _, s := range t.Storages {
		if s != nil && s.Weight != nil && weights[s.Weight.Name] != "" {
			added[weights[s.Weight.Name]] = shapes.Extent{Dims: f.integers(s.Weight.Dims, s.Weight.DimsOf), IsFixed: true}
		}
	}
	for _, e := range t.EventsOf(tracer.Return) {
		for i := range min(len(e.Names), len(e.Args)) {
			added[e.Names[i]] = shapes.Extent{IsFixed: true}
			if v := e.Args[i].Tensor; v != nil {
				added[e.Names[i]] = shapes.Extent{Dims: f.integers(v.Dims, v.DimsOf), IsFixed: true}
			}
		}
	}
	return added
}
