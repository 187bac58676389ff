package coq

import (
	"fmt"
	"math"
	"math/big"

	"warpproof/verifier/internal/memo"
)

// A theorem for every count of rounds has a variable n. Where the size that grows with it is a real number, that is one atom.

// nText is what the prelude takes for n. At fixed sizes no amount has n in it.
func (s *subject) nText() string {
	if s.stretch == nil {
		return "0"
	}
	return "n"
}

func (s *subject) nWithProof() string {
	if s.stretch == nil {
		return "0 (Z.le_refl 0)"
	}
	return "n natural"
}

// executedAt returns the n of each execution.
func (s *stretch) executedAt() (each [samples]int64) {
	for i := range each {
		each[i] = s.first + int64(i)*s.stride
	}
	return each
}

func (p *prover) sizeAtom() *atom {
	a := p.intern(atom{order: "size", skeleton: "size", text: "size", isConstant: true})
	a.nonzero = func() string { return "apply not_0_IZR; lia" }
	return a
}

// amountPoly takes one of degree 0 or 1.
func (p *prover) amountPoly(a amount) poly {
	if a.degree() == 0 {
		return constant(big.NewRat(a[0], 1))
	}
	size := p.sizes[p.stretch.name]
	n := p.sizeAtom().to(1).minus(constant(big.NewRat(size[0], 1))).scaled(big.NewRat(1, size[1]))
	return n.scaled(big.NewRat(a[1], 1)).plus(constant(big.NewRat(a[0], 1)))
}

// amountLemmas returns what rewrites an amount, as a real number, to its poly.
func (p *prover) amountLemmas(a amount) []string {
	if a.degree() == 0 {
		return nil
	}
	return []string{memo.Get(p.written, any(a), func() string {
		statement := fmt.Sprintf("IZR %s = %s", a, p.polyText(p.amountPoly(a)))
		return p.lemma(p.newName("count"), 0, statement, "unfold size; rewrite ?plus_IZR, ?mult_IZR; lra")
	})}
}

// wholeOf returns the amount that a constant is in each execution, if there is one.
func (s *subject) wholeOf(n *node) (whole amount, ok bool) {
	at := s.stretch.executedAt()
	slope := (n.values[1] - n.values[0]) / float64(s.stretch.stride)
	whole = amount{int64(n.values[0] - slope*float64(at[0])), int64(slope)}
	for i, x := range n.values {
		if x != float64(whole[0]+whole[1]*at[i]) {
			return whole, false
		}
	}
	return whole, true
}

// isInverse reports whether a constant is the float for 1/size in each execution.
func (s *subject) isInverse(n *node) bool {
	const roundingOfFloat = 0x1p-23
	size := s.sizes[s.stretch.name]
	for i, at := range s.stretch.executedAt() {
		if math.Abs(n.values[i]*float64(size[0]+size[1]*at)-1) > roundingOfFloat {
			return false
		}
	}
	return true
}

// leastValueOf returns what a constant is taken to be at n = 0, or NaN.
func (s *subject) leastValueOf(n *node) float64 {
	if whole, ok := s.wholeOf(n); ok {
		return float64(whole[0])
	} else if s.isInverse(n) {
		return 1 / float64(s.sizes[s.stretch.name][0])
	}
	return math.NaN()
}

// varyingForm reads a constant as a whole number that grows with the size, or as the inverse of the size. Any other may be any number.
func (p *prover) varyingForm(n *node) *form {
	if whole, ok := p.wholeOf(n); ok {
		return p.readAs(n, p.amountPoly(whole), "as in each execution")
	} else if p.isInverse(n) && !p.Strict {
		return p.readAs(n, p.sizeAtom().to(-1), "a reading of it in each execution")
	}
	return p.opaque(n)
}
