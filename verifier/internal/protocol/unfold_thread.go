package protocol

import (
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/srcpos"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A thread works out what the unknowns of the walk are in one thread of any block.
type thread struct {
	*kernel
	number int // in its block, or anyThread
	own    *poly.Substitution

	atoms       map[*poly.Atom]*indexed.Expr
	meanings    map[*definition]*indexed.Expr
	recurrences map[*definition]*indexed.Recurrence
}

const anyThread = -1

func (k *kernel) newThread(number int, index poly.Values) *thread {
	at := index.Substitution()
	return &thread{
		k, number, poly.Replacing(func(a *poly.Atom) *poly.Int { return at.Int(k.plainly.Int(a.Value)) }),
		map[*poly.Atom]*indexed.Expr{}, map[*definition]*indexed.Expr{}, map[*definition]*indexed.Recurrence{},
	}
}

type lazy = func() *indexed.Expr

func (t *thread) unknown(bits int, at *srcpos.Position, what string) *indexed.Expr {
	return t.Missing(term.Type(bits), t.gap(at, "%s is not followed for all sizes", what))
}

// value returns the low bits of x.
func (t *thread) value(x *poly.Int, bits int) *indexed.Expr {
	a := x.Atom()
	switch isExact := t.isExact(x); {
	case x.IsConst():
		return t.Bits(term.Type(bits), indexed.LowBits(x))
	case isExact && !isPickOfConstants(x):
		return t.Integer(term.Type(bits), t.own.Int(x))
	case a != nil && a.Kind == poly.Function:
		return t.Slice(memo.Get(t.atoms, a, func() *indexed.Expr { return t.function(a) }), 0, uint(bits))
	}
	if test, yes, no := firstChoice(x); test != nil {
		return t.choose(test, bits, func() *indexed.Expr { return t.value(yes, bits) }, func() *indexed.Expr { return t.value(no, bits) })
	}
	return t.packed(x, bits)
}

// isPickOfConstants reports whether x only chooses among constants, which may be floats.
func isPickOfConstants(x *poly.Int) bool {
	return !slices.ContainsFunc(x.Terms, func(t poly.Term) bool {
		return slices.ContainsFunc(t.Factors, func(a *poly.Atom) bool {
			return a.Kind != poly.Choice || !isPickOfConstants(a.Args[0]) || !isPickOfConstants(a.Args[1])
		})
	}) && len(x.Terms) <= 4
}

// firstChoice returns what x is on each side of a choice that it has as a factor. The test is nil if it has none.
func firstChoice(x *poly.Int) (test *poly.Cond, yes, no *poly.Int) {
	for _, t := range x.Terms {
		if a, ok := lists.Find(t.Factors, func(a *poly.Atom) bool { return a.Kind == poly.Choice }); ok {
			weight, rest := x.Split(a)
			return a.Test, rest.Add(weight.Mul(a.Args[0])), rest.Add(weight.Mul(a.Args[1]))
		}
	}
	return nil, nil, nil
}

// packed returns data that the walk has cut or joined, as it does in parameters and local memory.
func (t *thread) packed(x *poly.Int, bits int) *indexed.Expr {
	const widest = 64
	if a := x.Atom(); a != nil && (a.Kind == poly.Quotient || a.Kind == poly.Remainder) && a.Args[1].IsConst() {
		whole, shift := a.Args[0], exponentOf(a.Args[1].Low)
		if a.Kind == poly.Remainder && shift > 0 && shift <= widest {
			return t.Slice(t.value(whole, shift), 0, uint(bits))
		} else if a.Kind == poly.Quotient && shift > 0 && whole.Low.Sign() >= 0 && whole.High.BitLen() <= widest {
			return t.Slice(t.value(whole, whole.High.BitLen()), uint(shift), uint(bits))
		}
	}
	terms := slices.Clone(x.Terms)
	slices.SortFunc(terms, func(a, b poly.Term) int {
		return int(a.Coefficient.TrailingZeroBits()) - int(b.Coefficient.TrailingZeroBits())
	})
	low := int(terms[0].Coefficient.TrailingZeroBits())
	if low >= bits {
		return t.Bits(term.Type(bits), 0)
	} else if low > 0 {
		return t.Join(t.Bits(term.Type(low), 0), t.value(x.Div(t.Power(low)), bits-low))
	} else if first := t.Sum(terms[0]); len(terms) > 1 && first.Low.Sign() >= 0 {
		if next := int(terms[1].Coefficient.TrailingZeroBits()); next >= bits {
			return t.value(first, bits)
		} else if next > 0 && first.High.BitLen() <= next {
			return t.Join(t.value(first, next), t.value(x.Sub(first).Div(t.Power(next)), bits-next))
		}
	}
	return t.unknown(bits, t.launch.position, "an address or a count that is used as data")
}

// exponentOf returns that of a power of two, and else 0.
func exponentOf(n *big.Int) int {
	if int(n.TrailingZeroBits()) == n.BitLen()-1 {
		return n.BitLen() - 1
	}
	return 0
}

// choose returns yes where a condition of the walk holds. It works out no arm that this thread cannot take.
func (t *thread) choose(c *poly.Cond, bits int, yes, no lazy) *indexed.Expr {
	made := map[*poly.Cond]*indexed.Expr{}
	var build func(c *poly.Cond) *indexed.Expr
	build = func(c *poly.Cond) *indexed.Expr {
		return memo.Get(made, c, func() *indexed.Expr {
			switch c {
			case t.True:
				return yes()
			case t.False:
				return no()
			}
			side, isEqual, ifSo, ifNot := c.Root()
			return t.compare(side, isEqual, bits, func() *indexed.Expr { return build(ifSo) }, func() *indexed.Expr { return build(ifNot) })
		})
	}
	return build(c)
}

func (t *thread) compare(side *poly.Int, isEqual bool, bits int, yes, no lazy) *indexed.Expr {
	if test := unwrapped(side, isEqual); test != nil {
		return t.choose(test, bits, yes, no)
	} else if t.isExact(side) {
		own := t.own.Int(side)
		// The walk has left out such tests of the block where it could, so all threads are alike only without them.
		isOfBlock := !slices.ContainsFunc(own.Terms, func(t poly.Term) bool { return t.Factors != nil && !t.Factors[0].Has(poly.Block) })
		if !isOfBlock || !own.Test(isEqual).IsConst() {
			return t.Guard(own, isEqual, yes(), no())
		} else if own.Test(isEqual) == t.True {
			return yes()
		}
		return no()
	}
	if test, ifSo, ifNot := firstChoice(side); test != nil {
		return t.choose(test.Choose(ifSo.Test(isEqual), ifNot.Test(isEqual)), bits, yes, no)
	}
	// What is left is a predicate, which is compared with 1.
	predicate := side.Plus(1)
	if predicate.Atom() == nil || predicate.Low.Sign() != 0 || predicate.High.BitLen() != 1 {
		return t.unknown(bits, t.launch.position, "a loop or an index that depends on data")
	}
	p := t.value(predicate, 1)
	if holds, isConstant := p.Constant(); isConstant && holds == 1 {
		return yes()
	} else if isConstant {
		return no()
	}
	return t.Apply(term.Select.Between(term.Pred, term.Type(bits)), p, yes(), no())
}

// function returns what an unknown of the walk stands for.
func (t *thread) function(a *poly.Atom) *indexed.Expr {
	bits := a.High.BitLen()
	switch source := t.protocol.sources[a.Name].(type) {
	case term.Operation:
		args := make([]*indexed.Expr, source.Arity())
		for i := range args {
			args[i] = t.value(a.Args[i], int(source.ArgType(i).Width()))
		}
		return t.Apply(source, args...)
	case constantRead:
		if !t.isExact(a.Args[0]) {
			return t.unknown(bits, t.launch.position, "an index that is computed from data")
		}
		return t.read(t.before.contents(source.array), t.own.Int(a.Args[0]), source.size)
	case *realNumber:
		return t.realBits(source, bits)
	case *definition:
		return t.defined(source, a.Args[:len(source.counters)], bits)
	}
	return t.unknown(bits, t.launch.position, "a value that this kernel takes from an atomic, a vote or an array of its own")
}

// defined returns the meaning of an unknown in some rounds.
func (t *thread) defined(d *definition, rounds []*poly.Int, bits int) *indexed.Expr {
	if slices.ContainsFunc(rounds, t.hasData) {
		return t.unknown(bits, t.launch.position, "a loop whose rounds depend on data")
	}
	counters := lists.Map(d.counters, (*poly.Int).Atom)
	rounds = lists.Map(rounds, t.own.Int)
	if c, ok := d.meaning.(*carried); ok {
		return t.Carried(memo.Get(t.recurrences, d, func() *indexed.Recurrence { return t.recurrence(c, counters, bits) }), rounds)
	}
	e := memo.Get(t.meanings, d, func() *indexed.Expr {
		switch meaning := d.meaning.(type) {
		case *poly.Int:
			return t.value(meaning, bits)
		case *fetched:
			return t.fetch(meaning.by, meaning.offset, meaning.size)
		case *gathered:
			return t.gathered(meaning, bits)
		}
		return t.unknown(bits, t.launch.position, "a value that may be unwritten, or is taken from a private array at a varying index,")
	})
	values := poly.Values{}
	for i, k := range counters {
		values[k] = rounds[i]
	}
	return t.Substitute(e, values)
}

func (t *thread) recurrence(c *carried, counters []*poly.Atom, bits int) *indexed.Recurrence {
	r := &indexed.Recurrence{Counters: counters, Type: term.Type(bits), Unsolved: t.unsolved(c.at)}
	r.Entry = func() *indexed.Expr { return t.value(c.entry, bits) }
	r.Next = func() *indexed.Expr {
		if c.next == nil {
			return t.Missing(r.Type, r.Unsolved)
		}
		return t.value(c.next, bits)
	}
	return r
}

func (u *unfolder) unsolved(loop *srcpos.Position) indexed.Gap {
	return u.gap(loop, "this loop carries a value that is no sum, extreme or rescaled sum")
}
