package indexed

import (
	"cmp"
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// Expressions of one shape are points: the coefficients in their holes. Points that fill a box are one
// expression with a bound variable for each of its sides. That is exact, whichever boxes are found.

type monomial struct {
	product     *poly.Int
	coefficient int64
}

// A column is one coordinate of the points.
type column struct {
	hole    int
	product *poly.Int
}

type point []int64

type box struct {
	item  *Expr // at its corner
	at    point
	sides []side
}

type side struct {
	step  point
	count int64
}

// alike is some expressions of one shape.
type alike struct {
	items   []*Expr
	holes   [][]*poly.Int
	isIndex []bool
}

// roll returns the parts of a total, with each box of at least so many as one.
func (b *Builder) roll(op term.Operation, parts []*Expr, least int64) []*Expr {
	for _, opensAtoms := range []bool{false, true} {
		if int64(len(parts)) < least {
			break
		}
		s := &shape{Builder: b, opensAtoms: opensAtoms}
		var rolled []*Expr
		for _, group := range s.group(parts) {
			rolled = append(rolled, s.rollAlike(op, group, least)...)
		}
		parts = rolled
	}
	return parts
}

func (s *shape) group(items []*Expr) (groups []*alike) {
	byKey := map[string]*alike{}
	for _, item := range items {
		s.read(item)
		g := byKey[string(s.key)]
		if g == nil {
			g = &alike{isIndex: slices.Clone(s.isIndex)}
			byKey[string(s.key)], groups = g, append(groups, g)
		}
		g.items, g.holes = append(g.items, item), append(g.holes, s.holes)
	}
	return groups
}

// monomialsOf returns nil if a coefficient is too large to take differences of.
func (b *Builder) monomialsOf(x *poly.Int) []monomial {
	return memo.Get(b.monomials, x, func() []monomial {
		all := []monomial{}
		for _, t := range x.Terms {
			if t.Coefficient.BitLen() > maxIndexBits-1 {
				return nil
			}
			all = append(all, monomial{b.Product(t.Factors...), t.Coefficient.Int64()})
		}
		return all
	})
}

// points returns one for each item, in the columns that differ between them, or nil.
func (b *Builder) points(g *alike) (points []point, columns []column) {
	for hole, first := range g.holes[0] {
		if !slices.ContainsFunc(g.holes, func(holes []*poly.Int) bool { return holes[hole] != first }) {
			continue
		}
		seen := map[*poly.Int]bool{}
		for _, holes := range g.holes {
			monomials := b.monomialsOf(holes[hole])
			if monomials == nil {
				return nil, nil
			}
			for _, m := range monomials {
				if !seen[m.product] {
					seen[m.product], columns = true, append(columns, column{hole, m.product})
				}
			}
		}
		if len(seen) > maxProducts {
			return nil, nil
		}
	}
	// In this order the indices rise along each side of a box.
	slices.SortFunc(columns, func(c, d column) int {
		return cmp.Or(term.Truth(g.isIndex[d.hole])-term.Truth(g.isIndex[c.hole]), c.hole-d.hole,
			d.product.Degree()-c.product.Degree(), d.product.ID()-c.product.ID())
	})
	for _, holes := range g.holes {
		p := make(point, len(columns))
		var monomials []monomial
		for i, c := range columns {
			if i == 0 || c.hole != columns[i-1].hole {
				monomials = b.monomialsOf(holes[c.hole])
			}
			if j := slices.IndexFunc(monomials, func(m monomial) bool { return m.product == c.product }); j >= 0 {
				p[i] = monomials[j].coefficient
			}
		}
		points = append(points, p)
	}
	return points, columns
}

// A hole with more products than this has atoms that differ from item to item, and those are opened in the second pass.
const maxProducts = 24

func (p point) minus(q point) point {
	gap := make(point, len(p))
	for i := range p {
		gap[i] = p[i] - q[i]
	}
	return gap
}

func (p point) isStep(from, to point) bool {
	for i := range p {
		if to[i]-from[i] != p[i] {
			return false
		}
	}
	return true
}

func (s *shape) rollAlike(op term.Operation, g *alike, least int64) (rolled []*Expr) {
	if int64(len(g.items)) < least {
		return g.items
	}
	points, columns := s.points(g)
	if columns == nil {
		return g.items
	}
	boxes := make([]box, len(points))
	for i, p := range points {
		boxes[i] = box{item: g.items[i], at: p}
	}
	for before := 0; before != len(boxes); {
		before, boxes = len(boxes), grow(boxes, columns)
	}
	for _, x := range boxes {
		rolled = append(rolled, s.spell(op, x, columns, len(g.holes[0]), least)...)
	}
	return rolled
}

// grow joins each run of boxes that have the same sides, and are one step apart.
func grow(boxes []box, columns []column) (grown []box) {
	compareSides := func(x, y box) int {
		return slices.CompareFunc(x.sides, y.sides, func(s, t side) int {
			return cmp.Or(cmp.Compare(s.count, t.count), slices.Compare(s.step, t.step))
		})
	}
	slices.SortStableFunc(boxes, func(x, y box) int { return cmp.Or(compareSides(x, y), slices.Compare(x.at, y.at)) })
	runAt := func(i int) (step point, count int) {
		if i+1 >= len(boxes) || slices.Equal(boxes[i].at, boxes[i+1].at) {
			return nil, 1
		}
		step, count = boxes[i+1].at.minus(boxes[i].at), 1
		for i+count < len(boxes) && compareSides(boxes[i], boxes[i+count]) == 0 && step.isStep(boxes[i+count-1].at, boxes[i+count].at) {
			count++
		}
		return step, count
	}
	for i := 0; i < len(boxes); {
		x := boxes[i]
		step, count := runAt(i)
		// Any two are a run, so a pair gives way to a longer one, and to the pass that opens atoms.
		if count == 2 {
			if _, following := runAt(i + 1); following > 2 || step.isOdd(columns) {
				count = 1
			}
		}
		if count > 1 {
			x.sides = append(slices.Clip(x.sides), side{step, int64(count)})
		}
		grown, i = append(grown, x), i+count
	}
	return grown
}

// isOdd reports whether a step does more than to move indices by some strides.
func (p point) isOdd(columns []column) bool {
	for i, c := range columns {
		if p[i] < 0 && hasCompound(c.product.Terms[0]) || p[i] != 0 && c.product.Marks != 0 {
			return true
		}
	}
	return false
}

// steps returns what so many of a step add to each hole, on top of some others.
func (b *Builder) steps(others []*poly.Int, step point, times *poly.Int, columns []column) []*poly.Int {
	sums := slices.Clone(others)
	for i, c := range columns {
		if step[i] != 0 {
			sums[c.hole] = cmp.Or(sums[c.hole], b.Zero).Add(c.product.Times(step[i]).Mul(times))
		}
	}
	return sums
}

// spell returns a box as one expression, or as all of its own if they are fewer than least.
func (s *shape) spell(op term.Operation, x box, columns []column, holes int, least int64) []*Expr {
	size, steps := int64(1), make([]*poly.Int, holes)
	for _, side := range x.sides {
		size *= side.count
	}
	if size < least { // so it has one side at most
		items := []*Expr{x.item}
		for i := int64(1); i < size; i++ {
			items = append(items, s.filled(x.item, s.steps(steps, x.sides[0].step, s.Const(i), columns)))
		}
		return items
	}
	height := x.item.height + 1
	for i, side := range x.sides {
		steps = s.steps(steps, side.step, s.boundAt(height+uint64(i)).Value, columns)
	}
	e := s.filled(x.item, steps)
	for i, side := range x.sides {
		e = s.over(op, height+uint64(i), s.Const(side.count), e)
	}
	return []*Expr{e}
}

// rollInOrder returns the expression that is each of some items where a variable is its rank, or nil.
func (b *Builder) rollInOrder(items []*Expr, rank *poly.Atom) *Expr {
	s := &shape{Builder: b}
	groups := s.group(items)
	if len(groups) != 1 || len(items) < leastRolled {
		return nil
	}
	points, columns := b.points(groups[0])
	if points == nil {
		return nil
	}
	step := points[1].minus(points[0])
	for i := range points[1:] {
		if !step.isStep(points[i], points[i+1]) {
			return nil
		}
	}
	return s.filled(items[0], b.steps(make([]*poly.Int, len(groups[0].holes[0])), step, rank.Value, columns))
}
