package protocol

import (
	"warpproof/internal/poly"
	"warpproof/verifier/internal/lattice"
)

// A grid is the ranges of a launch's blocks. An index that the kernel divides into a row and a column is two ranges.
type grid struct {
	blocks    []lattice.Range
	unflatten *poly.Substitution // puts a condition in terms of those
}

func (c *counter) gridOf(l *launch, around scope) (g grid) {
	var guards []*poly.Int
	around.visit(l.body, func(n node, _ scope) { guards = append(guards, n.at().guard.Indicator()) })
	atoms, values := poly.Atoms(guards...), poly.Values{}
	for i, index := range l.blockIdx {
		if index == c.Zero {
			continue
		}
		count := around.upper(l.grid[i])
		width := widthOfRows(atoms, index, count)
		if width == nil {
			g.blocks = append(g.blocks, lattice.Range{Variable: index.Atom(), Count: count})
			continue
		}
		rows, columns := c.axes.NewRange(exactQuotient(count, width)), c.axes.NewRange(width)
		row, column := index.DivMod(width)
		values[row.Atom()], values[column.Atom()] = rows.Variable.Value, columns.Variable.Value
		values[index.Atom()] = rows.Variable.Value.Mul(width).Add(columns.Variable.Value)
		g.blocks = append(g.blocks, rows, columns)
	}
	g.unflatten = values.Substitution()
	return g
}

// widthOfRows returns a factor of the count by which the index is divided among some atoms, or nil.
func widthOfRows(atoms []*poly.Atom, index, count *poly.Int) *poly.Int {
	for _, a := range atoms {
		isDivision := (a.Kind == poly.Quotient || a.Kind == poly.Remainder) && a.Args[0] == index
		if isDivision && isOfSizes(a.Args[1]) && a.Args[1].Low.Sign() > 0 && exactQuotient(count, a.Args[1]) != nil {
			return a.Args[1]
		}
	}
	return nil
}
