package indexed

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// lookUp returns an element of a Layer.
func (c *setting) lookUp(t *Tensor, args []*poly.Int) *Expr {
	l, index, given := c.layerOf(t), args[0], assign(t.layer.Parameters, args[1:])
	if l.isOpen {
		return c.Missing(t.Type, l.Tangled)
	}
	older, at := c.Substitute(l.older(index), given), given.Substitution()
	pieces := lists.Map(l.pieces, func(x *piece) *piece {
		return &piece{x.variables, x.rounds, at.Cond(x.domain), c.simplify(at.Int(x.index)), c.Substitute(x.value, given)}
	})
	if l.update.Op != term.Const {
		parts := []*Expr{older}
		for _, x := range pieces {
			parts = append(parts, c.updatesAt(l, x, index))
		}
		return c.Total(l.update, parts...)
	}
	if value := c.storedAt(pieces, index); value != nil {
		return c.rewrite(value, nil, func(e *Expr) *Expr {
			if e.kind == kept {
				return older
			}
			return nil
		})
	}
	for _, x := range pieces {
		if hit := x.domain.And(x.index.EQ(index)); !c.refutes(hit, true) {
			return c.Missing(t.Type, l.Tangled)
		}
	}
	return older
}

// writerOf guesses the variables with which a piece writes an index.
func (c *setting) writerOf(x *piece, index *poly.Int) (values poly.Values, loose []*poly.Atom) {
	values, loose = c.guessFrom(x.index, x.variables, []*poly.Int{x.index.Sub(index)}, x.domain)
	for _, v := range x.variables {
		values[v] = c.simplify(values[v])
	}
	return values, loose
}

// reaches returns when some variables that have those values are in their own bounds and in a domain.
func (c *setting) reaches(variables []*poly.Atom, values poly.Values, domain *poly.Cond) *poly.Cond {
	holds := values.Substitution().Cond(domain)
	for _, v := range variables {
		if values[v] != nil {
			holds = holds.And(values[v].Within(c.Zero, c.Big(v.High)))
		}
	}
	return c.simplifyCond(holds)
}

// storedAt returns what a piece stores at an index, or nil if none was found to.
func (c *setting) storedAt(pieces []*piece, index *poly.Int) *Expr {
	// Pieces that store the same formula of the index need no case each, as those of an unrolled loop do.
	var values []*Expr
	when := map[*Expr]*poly.Cond{}
	for _, x := range pieces {
		writer, _ := c.writerOf(x, index)
		gap := index.Sub(c.simplify(writer.Substitution().Int(x.index)))
		holds := c.reaches(x.variables, writer, x.domain).And(c.vanishes(gap))
		if c.refutes(holds, false) {
			continue
		}
		value := c.rewrite(c.Substitute(x.value, writer), func(own *poly.Int) *poly.Int {
			own = c.simplify(own)
			if moved := own.Add(gap); c.isPlainer(moved, own) {
				return moved
			}
			return own
		}, nil)
		if when[value] == nil {
			values, when[value] = append(values, value), c.False
		}
		when[value] = when[value].Or(holds)
	}
	if value, ok := lists.Find(values, func(value *Expr) bool { return c.implies(when[value]) }); ok {
		return value
	}
	for i, value := range values {
		if i == len(values)-1 && c.refutes(when[value].Not(), true) || c.decide(when[value]) {
			return value
		}
	}
	return nil
}

func (b *Builder) isPlainer(x, than *poly.Int) bool {
	weigh := func(x *poly.Int) (weight int) {
		for _, t := range x.Terms {
			weight += 1 + 2*term.Truth(hasCompound(t)) + term.Truth(t.Factors == nil)
		}
		return weight
	}
	return weigh(x) < weigh(than)
}

// updatesAt returns the total of what a piece combines with an element.
func (c *setting) updatesAt(l *layer, x *piece, index *poly.Int) *Expr {
	writer, loose := c.writerOf(x, index)
	// All the writers of the element differ only in the loose variables.
	twins, twin := c.renamed(x.variables, secondRole)
	isOther := c.False
	for i, v := range x.variables {
		if !slices.Contains(loose, v) {
			isOther = isOther.Or(twins[i].Value.EQ(writer[v]).Not())
		}
	}
	if !c.refutes(twin.Cond(x.domain).And(twin.Int(x.index).EQ(index)).And(isOther), true) {
		return c.Missing(l.Type, l.Tangled)
	}
	for _, v := range loose {
		delete(writer, v)
	}
	holds := c.reaches(x.variables, writer, x.domain.And(x.index.EQ(index)))
	nothing := c.Nothing(l.update)
	e := c.When(holds, c.rewrite(c.Substitute(x.value, writer), nil, func(e *Expr) *Expr {
		if e.kind == kept {
			return nothing
		}
		return nil
	}), nothing)
	for _, v := range loose {
		e = c.Over(l.update, v, c.Big(v.High).Plus(1), e)
	}
	return e
}

// vanishes returns a condition under which a gap is zero. Where it is plainly so many rows and so many columns, each must be.
func (b *Builder) vanishes(gap *poly.Int) *poly.Cond {
	isFlat := slices.ContainsFunc(poly.Atoms(gap), func(a *poly.Atom) bool {
		return a.Marks != 0 && len(a.Args) > 0 && (a.Args[0].Degree() > 1 || !a.Args[len(a.Args)-1].IsConst())
	})
	if gap.Degree() > 1 && !isFlat {
		if sizes := lists.Filter(gap.Terms[0].Factors, func(a *poly.Atom) bool { return a.Marks == 0 }); sizes != nil {
			rows, columns := gap.LongDivision(b.Product(sizes...))
			return b.vanishes(rows).And(b.vanishes(columns))
		}
	}
	return gap.EQ(b.Zero)
}
