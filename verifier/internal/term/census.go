package term

import "slices"

// A Census decides conditions on one or two integer inputs with few values, by evaluating
// them on every combination. That ends a loop whose length comes from data.
type Census struct {
	arena    *Arena
	supports map[Term]support
	tables   map[tableKey][]uint64
	cells    int
}

// A support is the inputs of a term, largest first and padded with 0.
type support [2]Term

var tooWide = support{Opaque}

type tableKey struct {
	term Term
	over support
}

const (
	maxCombinations = 1 << 13
	maxCells        = 1 << 22
)

func NewCensus(a *Arena) *Census {
	return &Census{arena: a, supports: map[Term]support{}, tables: map[tableKey][]uint64{}}
}

// Decide returns the value that cond has wherever guard holds, if it has only one.
func (c *Census) Decide(guard, cond Term) (holds, known bool) {
	if c.cells+len(c.supports) > maxCells {
		*c = *NewCensus(c.arena)
	}
	over := c.support(cond, 0)
	if over == tooWide {
		return false, false
	}
	var seen [2]bool
	possible := c.table(guard, over)
	for i, value := range c.table(cond, over) {
		seen[value] = seen[value] || possible[i] != 0
	}
	return seen[1], !seen[0] || !seen[1]
}

// values returns how many values an input has. The padding of a support has one.
func (c *Census) values(input Term) uint64 {
	if input == 0 {
		return 1
	}
	s := &c.arena.inputs[c.arena.at(input).aux]
	return min((s.Most-s.Least)&s.Type.Mask(), maxCombinations) + 1
}

func (c *Census) support(x Term, depth int) support {
	flags, v := c.arena.Flags(x), c.arena.View(x)
	switch {
	case flags&Variable == 0:
		return support{}
	case flags&(Poisoned|Partial|Indexed|Drawn) != 0 || v.Op == Unknown || v.Op == Run || v.Type.IsFloat() || depth > MaxDepth:
		return tooWide
	case v.Op == Input:
		return c.union(support{x}, support{})
	}
	s, ok := c.supports[x]
	if !ok {
		for i := 0; i < v.Arity() && s != tooWide; i++ {
			s = c.union(s, c.support(v.Args[i], depth+1))
		}
		c.supports[x] = s
	}
	return s
}

func (c *Census) union(a, b support) support {
	all := []Term{a[0], a[1], b[0], b[1], 0}
	slices.Sort(all)
	slices.Reverse(all)
	all = append(slices.Compact(all), 0, 0)
	if a == tooWide || b == tooWide || all[2] != 0 || c.values(all[0])*c.values(all[1]) > maxCombinations {
		return tooWide
	}
	return support(all)
}

// table returns the value of x for each combination. A part of a conjunction that has other
// inputs is taken to hold.
func (c *Census) table(x Term, over support) []uint64 {
	table := c.tables[tableKey{x, over}]
	if table != nil {
		return table
	}
	v, inner := c.arena.View(x), c.values(over[0])
	table = make([]uint64, inner*c.values(over[1]))
	bits, isConstant := c.arena.Concrete(x)
	var at func(i uint64) uint64
	switch {
	case isConstant:
		at = func(uint64) uint64 { return bits }
	case x == over[0]:
		at = func(i uint64) uint64 { return (c.arena.inputs[v.Aux].Least + i%inner) & v.Type.Mask() }
	case x == over[1]:
		at = func(i uint64) uint64 { return (c.arena.inputs[v.Aux].Least + i/inner) & v.Type.Mask() }
	case v.Op == And && v.Type == Pred && c.support(x, 0) == tooWide, c.union(over, c.support(x, 0)) == over:
		p, q, r := c.table(v.Args[0], over), c.table(v.Args[1], over), c.table(v.Args[2], over)
		at = func(i uint64) uint64 { value, _ := Fold(v.Operation, p[i], q[i], r[i]); return value }
	default:
		at = func(uint64) uint64 { return 1 }
	}
	for i := range table {
		table[i] = at(uint64(i))
	}
	c.tables[tableKey{x, over}], c.cells = table, c.cells+len(table)
	return table
}
