package protocol

import (
	"math/big"

	"warpproof/internal/poly"
)

// Local variables and parameters are cells of the state, at constant offsets. No two cells overlap, and nothing
// is known to have written a byte that is in none.

const maxCellBytes = 8

// covering returns the cell that holds a byte, and where it starts.
func (s *state) covering(a *array, at int64) (c cell, start int64) {
	for start = at; start > at-maxCellBytes; start-- {
		c = s.cells[location{a, start}]
		if start+int64(c.bits/8) > at {
			return c, start
		}
	}
	return cell{}, at
}

func (w *walker) peek(s *state, a *array, at, size int64) *poly.Int {
	c, start := s.covering(a, at)
	if c.x == nil {
		length := int64(1)
		for length < size && s.cells[location{a, at + length}].x == nil {
			length++
		}
		c = cell{w.unwritten(int(length) * 8), int(length) * 8}
		s.cells[location{a, at}] = c
	}
	x, length := c.x.Div(w.Power(int(at-start)*8)), start+int64(c.bits/8)-at
	if length >= size {
		return x
	}
	return w.concatenate([]*poly.Int{x, w.peek(s, a, at+length, size-length)}, int(length)*8)
}

func (w *walker) poke(s *state, a *array, at, size int64, x *poly.Int) {
	for _, edge := range []int64{at, at + size} {
		if c, start := s.covering(a, edge); start < edge {
			low := int(edge-start) * 8
			s.cells[location{a, start}], s.cells[location{a, edge}] = cell{c.x, low}, cell{c.x.Div(w.Power(low)), c.bits - low}
		}
	}
	for i := range size {
		delete(s.cells, location{a, at + i})
	}
	s.cells[location{a, at}] = w.bounded(x, int(size)*8)
}

// cellsAround returns the cells that some bytes at an unknown offset may overlap, and when they may have a byte that is in none.
func (s *state) cellsAround(a *array, offset *poly.Int, size int64) (around []location, inGap *poly.Cond) {
	p, own := offset.Pool(), map[location]cell{}
	for l, c := range s.cells {
		if l.array == a && offset.High.Cmp(big.NewInt(l.at-size)) > 0 && offset.Low.Cmp(big.NewInt(l.at+int64(c.bits/8))) < 0 {
			own[l] = c
		}
	}
	around, inGap = locations(own), p.False
	var end int64
	reach := func(next int64) {
		if next > end {
			inGap = inGap.Or(offset.Within(p.Const(end-size+1), p.Const(next-1)))
		}
	}
	for _, l := range around {
		reach(l.at)
		end = l.at + int64(own[l].bits/8)
	}
	reach(a.size.High.Int64())
	return around, inGap
}

// peekAnywhere returns an unknown for some bytes at an unknown offset.
func (w *walker) peekAnywhere(s *state, a *array, offset *poly.Int, size int64, bits int) *poly.Int {
	around, inGap := s.cellsAround(a, offset, size)
	m := &mixed{isUnwritten: inGap}
	for _, l := range around {
		m.values = append(m.values, s.cells[l].x)
	}
	return w.define(w.anything(bits), m)
}

// havoc makes an unknown of every cell that a write of some values at an unknown offset may touch.
func (w *walker) havoc(s *state, t target, size int64, values ...*poly.Int) {
	around, inGap := s.cellsAround(t.array, t.offset, size)
	w.isLossy = w.isLossy || inGap != w.False && !isData(t.offset)
	for _, l := range around {
		old := s.cells[l]
		s.cells[l] = cell{w.mix(old.bits, append([]*poly.Int{old.x, t.offset, t.when.Indicator()}, values...)...), old.bits}
	}
}

// receive is a copy of unknown bytes into private memory.
func (w *walker) receive(s *state, t target, width *poly.Int) {
	const mostBytes, wordBytes = 4096, 4
	at, isFixed := t.offset.Int64()
	size := w.Big(width.High).Min(w.Power(maxRoundBits)).Low.Int64()
	if !isFixed || !width.IsConst() || size > mostBytes {
		w.havoc(s, t, size)
		return
	}
	for done := int64(0); done < size; done += wordBytes {
		bytes := min(wordBytes, size-done)
		w.poke(s, t.array, at+done, bytes, w.anything(int(bytes)*8))
	}
}

// reshape gives s a cell wherever a model has a private one.
func (w *walker) reshape(s, model *state) {
	unlike := map[location]cell{}
	for l, c := range model.cells {
		if l.array.isPrivate() && s.cells[l].bits != c.bits {
			unlike[l] = c
		}
	}
	for _, l := range locations(unlike) {
		size := int64(unlike[l].bits / 8)
		w.poke(s, l.array, l.at, size, w.peek(s, l.array, l.at, size))
	}
}

// holdsIndex reports whether something is known of a cell of a.
func (s *state) holdsIndex(a *array) bool {
	for l, c := range s.cells {
		if l.array == a && !c.x.Has(poly.Opaque) {
			return true
		}
	}
	return false
}

// transfer gives a parameter the cells that start at an offset in another array, maybe of another state.
func (s *state) transfer(to *array, source *state, from *array, offset int64) {
	size, _ := to.size.Int64()
	s.forget(func(l location) bool { return l.array == to })
	for at := range size {
		if c := source.cells[location{from, offset + at}]; c.x != nil {
			s.cells[location{to, at}] = cell{c.x, min(c.bits, int(size-at)*8)}
		}
	}
}
