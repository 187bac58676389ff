package protocol

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

const (
	halfBytes  = 2
	matrixRows = 8 // of ldmatrix and stmatrix, each of as many halves
)

func (t *thread) lane() int { return t.number % warpSize }

// inLane returns the thread of this warp that is in a lane, or nil.
func (t *thread) inLane(lane int) *thread {
	if number := t.number - t.lane() + lane; number < len(t.threads) {
		return t.threads[number]
	}
	return nil
}

// fixedOperand returns the low bits of one that depends only on the thread.
func (t *thread) fixedOperand(c *collective, v ir.Value) (uint32, bool) {
	x := t.own.Int(c.operands[v])
	return uint32(indexed.LowBits(x)), x.IsConst()
}

// gathered returns what a collective gives this thread.
func (t *thread) gathered(g *gathered, bits int) *indexed.Expr {
	var e *indexed.Expr
	if t.number != anyThread {
		switch op := g.op.(type) {
		case *ir.Shuffle:
			e = t.shuffle(g, op)
		case *ir.Reduce:
			e = t.reduction(g.collective, op)
		case *ir.MatrixProduct:
			e = t.multiply(g, op)
		case *ir.LoadMatrices:
			e = t.loadRows(g, op)
		case *ir.MoveMatrix:
			e = t.loadMatrix(g, op)
		}
	}
	if e == nil {
		return t.unknown(bits, g.wait.position, "the result of this "+g.wait.name)
	}
	return e
}

// offered returns what a lane brings to a collective, or nil if it may not be there.
func (t *thread) offered(c *collective, lane int, v ir.Value, bits int) *indexed.Expr {
	members, isFixed := t.fixedOperand(c, c.op.Meets().Members)
	other := t.inLane(lane)
	if other == nil || !isFixed || members>>lane&1 == 0 {
		return nil
	}
	// The lanes of a partial mask were proved to come together. With a full one, a lane may have left.
	if guard := t.scopes[c.wait].guard; c.wait.mask == fullMask && (guard.Has(poly.Lane) || c.wait.meetings.Has(poly.Lane)) {
		isThere := other.own.Cond(guard).And(other.own.Int(c.wait.meetings).EQ(t.own.Int(c.wait.meetings)))
		if !t.solver.refutesLinearly(t.own.Cond(guard.And(t.launch.domain)).And(isThere.Not())) {
			return nil
		}
	}
	return other.value(c.operands[v], bits)
}

func (t *thread) shuffle(g *gathered, op *ir.Shuffle) *indexed.Expr {
	selector, isFixed := t.fixedOperand(g.collective, op.Selector)
	bounds, isBounded := t.fixedOperand(g.collective, op.Bounds)
	from, inRange := op.Mode.Source(t.lane(), int(selector%warpSize), int(bounds))
	switch {
	case !isFixed || !isBounded:
		return nil
	case g.result != op.To:
		return t.Bits(term.Pred, uint64(term.Truth(inRange)))
	case !inRange:
		return t.value(g.operands[op.Offer], 32)
	}
	return t.offered(g.collective, from, op.Offer, 32)
}

func (t *thread) reduction(c *collective, op *ir.Reduce) *indexed.Expr {
	members, _ := t.fixedOperand(c, op.Members)
	var offers []*indexed.Expr
	for lane := range warpSize {
		if members>>lane&1 == 1 && t.inLane(lane) != nil {
			offers = append(offers, t.offered(c, lane, op.Offer, 32))
		}
	}
	if offers == nil || slices.Contains(offers, nil) || !indexed.Combines(op.Operation.Op) {
		return nil
	}
	return t.Total(op.Operation, offers...)
}

// A product has the operands of one warp's tensor core, by row. Those of wmma have a layout that no program can know.
type product struct {
	left, right []*indexed.Expr
	sums        [][]*indexed.Expr
}

type productKey struct {
	*collective
	warp int
}

func (t *thread) multiply(g *gathered, op *ir.MatrixProduct) *indexed.Expr {
	if op.Saturates {
		return nil
	}
	collect := func(m *ir.Matrix) [][]*indexed.Expr {
		rows := make([][]*indexed.Expr, m.Rows)
		for row := range rows {
			rows[row] = make([]*indexed.Expr, m.Columns)
		}
		for lane := range warpSize {
			for i, element := range m.Elements {
				row, column := m.ScrambledPosition(lane, i)
				e := t.inLane(lane).value(g.operands[element], int(op.Type.Width()))
				if copied := rows[row][column]; copied != nil && copied != e {
					e = t.unknown(int(op.Type.Width()), g.wait.position, "a fragment whose two copies of an element differ")
				}
				rows[row][column] = e
			}
		}
		return rows
	}
	p := memo.Get(t.products, productKey{g.collective, t.number / warpSize}, func() *product {
		return &product{lists.Map(collect(&op.A), t.Row), lists.Map(collect(&op.B), t.Row), collect(&op.C)}
	})
	row, column := op.D.ScrambledPosition(t.lane(), slices.Index(op.D.Elements, g.result))
	return t.Apply(term.Add.Of(op.Type), p.sums[row][column], t.Dot(op.Type, p.left[row], p.right[column]))
}

// loadRows is ldmatrix.
func (t *thread) loadRows(g *gathered, op *ir.LoadMatrices) *indexed.Expr {
	if len(g.accesses) != 1 || !t.isExact(g.accesses[0].offset) {
		return nil
	}
	by, matrix := g.accesses[0], slices.Index(op.To, g.result)
	read := func(row, column int, size int64) *indexed.Expr {
		return t.fetchAt(by, t.inLane(matrix*matrixRows+row).own.Int(by.offset).Plus(int64(column)*halfBytes), size)
	}
	group, pair := t.lane()/4, t.lane()%4*2
	if op.IsTransposed {
		return t.Join(read(pair, group, halfBytes), read(pair+1, group, halfBytes))
	}
	return read(group, pair, 2*halfBytes)
}

// elementOf returns the offset of an element of a wmma fragment, or nil.
func (t *thread) elementOf(c *collective, op *ir.MoveMatrix, i int) *poly.Int {
	first, stride := c.accesses[0], c.wait.uniform[1]
	if !t.isExact(first.offset) || !t.isExact(stride) ||
		slices.ContainsFunc(c.accesses, func(a *access) bool { return a.array != first.array }) {
		return nil
	}
	row, column := op.ScrambledPosition(t.lane(), i)
	if op.IsTransposed {
		row, column = column, row
	}
	return t.inLane(0).own.Int(first.offset).Add(t.own.Int(stride).Times(int64(row)).Plus(int64(column)).Times(op.Size))
}

func (t *thread) loadMatrix(g *gathered, op *ir.MoveMatrix) *indexed.Expr {
	if len(g.accesses) == 0 {
		return nil
	} else if offset := t.elementOf(g.collective, op, slices.Index(op.Elements, g.result)); offset != nil {
		return t.fetchAt(g.accesses[0], offset, op.Size)
	}
	return nil
}

// storedTogether is cellsOf for an access of a collective.
func (t *thread) storedTogether(a *access) (cells []written) {
	c := a.collective
	switch op := c.op.(type) {
	case *ir.MoveMatrix:
		for i := 0; i < len(op.Elements) && a == c.accesses[0]; i++ {
			value := func() *indexed.Expr { return t.value(c.operands[op.Elements[i]], int(8*op.Size)) }
			cells = append(cells, written{t.elementOf(c, op, i), op.Size, value})
		}
	case *ir.StoreMatrices:
		matrix, row := t.lane()/matrixRows, t.lane()%matrixRows
		for column := 0; column < matrixRows && matrix < len(op.From); column++ {
			group, place := row, column
			if op.IsTransposed {
				group, place = column, row
			}
			cells = append(cells, written{t.own.Int(a.offset).Plus(int64(column) * halfBytes), halfBytes, func() *indexed.Expr {
				return t.Slice(t.inLane(group*4+place/2).value(c.operands[op.From[matrix]], 32), uint(place%2*16), 16)
			}})
		}
	}
	return cells
}
