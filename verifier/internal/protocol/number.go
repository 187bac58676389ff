package protocol

import (
	"fmt"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

// A register holds an exact integer, of which only the low bits count. Sums and products need no
// more. An instruction that does need more, such as a comparison, first has the integer fit its type.

const maxComplexity = 160

type number struct {
	bits     int
	isSigned bool
}

func unsigned(bits int) number { return number{bits: bits} }
func signed(bits int) number   { return number{bits: bits, isSigned: true} }

func (w *walker) rangeOf(t number) (low, high *poly.Int) {
	if t.isSigned {
		return w.Power(t.bits - 1).Times(-1), w.Power(t.bits - 1).Plus(-1)
	}
	return w.Zero, w.Power(t.bits).Plus(-1)
}

// reduce returns an integer with the same low bits and small coefficients.
func (w *walker) reduce(x *poly.Int, bits int) *poly.Int {
	if bits == 0 || !slices.ContainsFunc(x.Terms, func(t poly.Term) bool { return t.Coefficient.BitLen() >= max(bits, 2) }) {
		return x
	}
	terms, modulus := slices.Clone(x.Terms), w.Power(bits).Low
	for i, t := range terms {
		c := new(big.Int).Mod(t.Coefficient, modulus)
		if c.BitLen() == bits && bits > 1 {
			c.Sub(c, modulus)
		}
		terms[i].Coefficient = c
	}
	return w.Sum(terms...)
}

// bounded returns a cell for x, or for some unknown value if x has grown like a hash.
func (w *walker) bounded(x *poly.Int, bits int) cell {
	x = w.reduce(x, bits)
	if x.Complexity() > maxComplexity && bits > 0 {
		x = w.define(w.unknown(bits, x.Marks), x)
	}
	return cell{x, bits}
}

// wrap returns the value of the low bits of x as a t.
func (w *walker) wrap(x *poly.Int, t number) *poly.Int {
	low, _ := w.rangeOf(t)
	return x.Sub(low).Mod(w.Power(t.bits)).Add(low)
}

// fit is wrap, but where an index is computed it assumes that nothing wraps, and claims so.
func (w *walker) fit(s *state, x *poly.Int, t number) *poly.Int {
	x = w.reduce(x, t.bits)
	low, high := w.rangeOf(t)
	values := w.threads().Int(x)
	wrapped := lists.Map(values, t.of)
	switch {
	case values != nil && slices.Equal(wrapped, values) && (t.isSigned || slices.Min(values) >= 0):
		return x
	case !x.Sub(low).Div(w.Power(t.bits)).IsConst() && w.assume(s, x.Within(low, high), x):
		return x
	case values != nil && (t.isSigned || t.bits < 64):
		x, _ = w.threads().Fit(wrapped)
		return x
	}
	return w.wrap(x, t)
}

// assume reports whether the walk may take something for granted about x, and if so claims it.
func (w *walker) assume(s *state, holds *poly.Cond, x *poly.Int) bool {
	switch {
	case s.guard.Implies(holds) == w.True:
	case holds == w.False || x.Has(poly.Opaque) || w.wrapping[w.in] || w.in != nil && w.in.Class == ir.BitField:
		return false
	default:
		what := fmt.Sprintf("%s may overflow", x)
		w.nodes = append(w.nodes, &claim{place: w.place(s), holds: holds, kind: Overflow, what: what, site: w.in})
	}
	return true
}

// anything returns bits of which nothing is known.
func (w *walker) anything(bits int) *poly.Int { return w.unknown(bits, poly.Block|poly.Lane) }

// unknown is anything that is the same for all lanes or blocks, unless the marks say that it varies.
// With no bits, it is a count.
func (w *walker) unknown(bits int, varies poly.Mark) *poly.Int {
	if bits == 0 {
		return w.unknownWithin(w.Zero, w.Power(maxRoundBits), varies&^poly.Opaque)
	}
	low, high := w.rangeOf(unsigned(bits))
	return w.unknownWithin(low, high, varies|poly.Opaque)
}

// unknownWithin is a new function of who the thread is and how far its loops have come, so it stays
// right when those are substituted.
func (w *walker) unknownWithin(low, high *poly.Int, marks poly.Mark) *poly.Int {
	args := slices.Clone(w.counters)
	if w.launch != nil && marks&(poly.Block|poly.Lane) != 0 {
		args = append(args, w.launch.blockIdx[:]...)
	}
	if w.launch != nil && marks&poly.Lane != 0 {
		args = append(args, w.launch.threadIdx[:]...)
	}
	w.serial++
	return w.Apply(fmt.Sprint("unknown ", w.serial), low, high, marks&poly.Opaque|poly.Run, args...)
}

// function returns bits that depend only on the arguments.
func (w *walker) function(name string, bits int, args ...*poly.Int) *poly.Int {
	low, high := w.rangeOf(unsigned(bits))
	return w.Apply(name, low, high, poly.Opaque|poly.Run, args...)
}

// concatenate joins pieces of one width, the lowest first.
func (w *walker) concatenate(pieces []*poly.Int, bits int) *poly.Int {
	whole := pieces[len(pieces)-1]
	for _, piece := range slices.Backward(pieces[:len(pieces)-1]) {
		whole = whole.Mul(w.Power(bits)).Add(piece.Mod(w.Power(bits)))
	}
	return whole
}
