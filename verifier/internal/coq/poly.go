package coq

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/term"
)

// A power is an atom with an exponent that is not 0.
type power struct {
	*atom
	exponent int
}

// A monomial has its powers in the order of their atoms' ids.
type monomial []power

// A product is a monomial with a coefficient that is not 0.
type product struct {
	coefficient *big.Rat
	monomial
}

// A poly is a sum of products, by the keys of their monomials. None is changed once it is made.
type poly map[string]product

const mostProducts = 1 << 13

func (m monomial) key() string {
	var key []byte
	for _, p := range m {
		key = fmt.Appendf(key, "%d^%d ", p.id, p.exponent)
	}
	return string(key)
}

func (m monomial) params() (all params) {
	for _, p := range m {
		all |= p.params
	}
	return all
}

func (m monomial) exponentOf(a *atom) int {
	p, _ := lists.Find(m, func(p power) bool { return p.atom == a })
	return p.exponent
}

// split returns the powers whose atoms pass a test, and the others.
func (m monomial) split(passes func(*atom) bool) (chosen, others monomial) {
	return lists.Filter(m, func(p power) bool { return passes(p.atom) }), lists.Filter(m, func(p power) bool { return !passes(p.atom) })
}

// ordered returns the powers in an order that stays the same if every index of an input is moved.
func (m monomial) ordered() monomial {
	return slices.SortedFunc(slices.Values(m), func(a, b power) int { return cmp.Compare(a.order, b.order) })
}

func (m monomial) order() string {
	return strings.Join(lists.Map(m.ordered(), func(p power) string { return fmt.Sprintf("%s^%d", p.order, p.exponent) }), "*")
}

func one() *big.Rat { return big.NewRat(1, 1) }

func (p product) times(q product) product {
	all := slices.SortedStableFunc(slices.Values(slices.Concat(p.monomial, q.monomial)), func(a, b power) int { return a.id - b.id })
	result := product{coefficient: new(big.Rat).Mul(p.coefficient, q.coefficient)}
	for i, own := range all {
		if i+1 < len(all) && all[i+1].atom == own.atom {
			all[i+1].exponent += own.exponent
			continue
		}
		for own.square != nil && (own.exponent < 0 || own.exponent > 1) { // the root of a constant
			if own.exponent < 0 {
				own.exponent += 2
				result.coefficient.Quo(result.coefficient, own.square)
			} else {
				own.exponent -= 2
				result.coefficient.Mul(result.coefficient, own.square)
			}
		}
		if own.exponent != 0 {
			result.monomial = append(result.monomial, own)
		}
	}
	return result
}

func (p product) inverse() product {
	inverted := lists.Map(p.monomial, func(own power) power { return power{own.atom, -own.exponent} })
	return product{new(big.Rat).Inv(p.coefficient), inverted}.times(product{coefficient: one()})
}

func (p product) poly() poly { return poly{p.key(): p} }

func constant(x *big.Rat) poly {
	if x.Sign() == 0 {
		return poly{}
	}
	return product{coefficient: x}.poly()
}

func (a *atom) to(exponent int) poly {
	return product{one(), monomial{{a, exponent}}}.times(product{coefficient: one()}).poly()
}

// add changes a poly that is still being made.
func (p poly) add(q product) {
	key := q.key()
	if old, ok := p[key]; ok {
		q.coefficient = new(big.Rat).Add(old.coefficient, q.coefficient)
	}
	p[key] = q
	if q.coefficient.Sign() == 0 {
		delete(p, key)
	} else if len(p) > mostProducts {
		refuse("multiplied out, a formula has more than %d terms, which Coq would take too long over", mostProducts)
	}
}

func (p poly) plus(q poly) poly {
	sum := maps.Clone(p)
	for _, own := range q {
		sum.add(own)
	}
	return sum
}

func (p poly) times(q poly) poly {
	if len(p)*len(q) > 16*mostProducts {
		refuse("a product of two long sums has too many terms to multiply out")
	}
	result := poly{}
	for _, x := range p {
		for _, y := range q {
			result.add(x.times(y))
		}
	}
	return result
}

func (p poly) scaled(x *big.Rat) poly { return p.times(constant(x)) }

func (p poly) minus(q poly) poly { return p.plus(q.scaled(big.NewRat(-1, 1))) }

func (p poly) params() (all params) {
	for _, own := range p {
		all |= own.params()
	}
	return all
}

// number returns the value of a poly that has no atom.
func (p poly) number() (*big.Rat, bool) {
	own, ok := p[""]
	if len(p) == 0 {
		return new(big.Rat), true
	}
	return own.coefficient, ok && len(p) == 1
}

// lone returns the atom that a poly is, or nil.
func (p poly) lone() *atom {
	for _, own := range p {
		if len(p) == 1 && len(own.monomial) == 1 && own.monomial[0].exponent == 1 && own.coefficient.Cmp(one()) == 0 {
			return own.monomial[0].atom
		}
	}
	return nil
}

// atoms returns those of a poly, the oldest first.
func (p poly) atoms() []*atom {
	seen := map[*atom]bool{}
	for _, own := range p {
		for _, factor := range own.monomial {
			seen[factor.atom] = true
		}
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b *atom) int { return a.id - b.id })
}

func (p poly) ordered() []product {
	byOrder := map[string]product{}
	for _, own := range p {
		byOrder[own.order()] = own
	}
	return lists.Map(slices.Sorted(maps.Keys(byOrder)), func(order string) product { return byOrder[order] })
}

// A spelling says how to write an atom.
type spelling func(*atom) string

// byOrder spells a poly as a key that is the same in every prover.
func byOrder(a *atom) string { return a.order }

func (m monomial) spell(s spelling) string {
	if len(m) == 0 {
		return "1"
	}
	return strings.Join(lists.Map(m.ordered(), func(p power) string {
		text := s(p.atom)
		if size := max(p.exponent, -p.exponent); size > 1 {
			text = fmt.Sprintf("%s ^ %d", text, size)
		}
		return [...]string{"", "/ "}[term.Truth(p.exponent < 0)] + text
	}), " * ")
}

func (p product) spell(s spelling) string {
	switch {
	case len(p.monomial) == 0:
		return rational(p.coefficient)
	case p.coefficient.Cmp(one()) == 0:
		return p.monomial.spell(s)
	}
	return rational(p.coefficient) + " * " + p.monomial.spell(s)
}

// spell gives a text that needs no parentheses around it.
func (p poly) spell(s spelling) string {
	if x, isNumber := p.number(); isNumber {
		return rational(x)
	} else if a := p.lone(); a != nil {
		return s(a)
	}
	return "(" + strings.Join(lists.Map(p.ordered(), func(own product) string { return own.spell(s) }), " + ") + ")"
}

// content returns the greatest monomial that divides every product of a poly, negative powers included.
func (p poly) content() (common monomial) {
	for _, a := range p.atoms() {
		least := 1 << 30
		for _, own := range p {
			least = min(least, own.exponentOf(a))
		}
		if least != 0 {
			common = append(common, power{a, least})
		}
	}
	return common
}

// walk visits each atom of a poly, and those within it if the visit returns true.
func (p poly) walk(visit func(*atom) bool) {
	for _, a := range p.atoms() {
		if visit(a) {
			for _, operand := range a.operands {
				operand.walk(visit)
			}
		}
	}
}

// over reports false unless a divisor, which is no number, goes into a poly with no remainder.
func (p poly) over(divisor poly) (quotient poly, ok bool) {
	pivot, quotient := pivotOf(divisor), poly{}
	isMultiple := func(own product) bool {
		return !slices.ContainsFunc(pivot.monomial, func(factor power) bool { return own.exponentOf(factor.atom) < factor.exponent })
	}
	for rest, steps := p, len(p)+1; len(rest) > 0; steps-- {
		own, isFound := lists.Find(rest.ordered(), isMultiple)
		if !isFound || steps == 0 {
			return nil, false
		}
		step := own.times(pivot.inverse()).poly()
		quotient, rest = quotient.plus(step), rest.minus(step.times(divisor))
	}
	return quotient, true
}
