package protocol

import (
	"cmp"
	"maps"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

// A guess is a way to pick the block, the thread and the rounds that reach an offset. Nothing rests on its being right.
type guess struct {
	isOwn   bool // the thread is the reader
	isFirst bool // every loop is in its first round
	divides bool // it takes an offset apart by division, even if its form shows the rows
	// What an offset leaves open is that of the reader if it isNear, and else this number.
	isNear    bool
	otherwise int64
}

var guesses = []guess{{}, {isOwn: true, isNear: true}, {isNear: true}, {divides: true}, {otherwise: 1}, {isFirst: true}}

// A solution reads an offset as a number whose digits are the unknowns, or quotients and remainders of them.
type solution struct {
	*poly.Pool
	guess
	unknowns []*poly.Atom
	counters []*poly.Atom // among those
	shared   []*poly.Atom // the reader has these too
	values   poly.Values
	digits   poly.Values
	found    []*poly.Atom // the keys of digits, in order
	parts    []share      // of expressions that are still to be taken apart
}

// A share is what the digits found so far add to an expression.
type share struct{ of, value *poly.Int }

// find gives each unknown a value, so that x may be equal to a target, or a little less, and a guard may hold.
func (s *solution) find(x, target *poly.Int, guard *poly.Cond) {
	for _, unknown := range s.unknowns {
		if s.isFirst && slices.Contains(s.counters, unknown) {
			s.values[unknown] = s.Zero
		}
	}
	s.digits, s.parts = poly.Values{}, []share{{s.values.Substitution().Int(x), target}}
	if s.isOwn {
		isIndex := func(a *poly.Atom) bool { return a.Has(poly.Block|poly.Lane) && slices.Contains(s.shared, a) }
		s.unknowns = slices.DeleteFunc(s.unknowns, isIndex)
	}
	conjuncts, _ := guard.Conjuncts()
	for _, c := range conjuncts {
		if c.Relation == poly.Equal && !c.Side.Has(poly.Opaque) && len(s.unknownsIn(c.Side)) == 1 {
			s.add(c.Side, s.Zero)
		}
	}
	for len(s.parts) > 0 {
		// An expression comes after all that it is a part of.
		next := slices.MaxFunc(s.parts, func(a, b share) int { return len(poly.Atoms(a.of)) - len(poly.Atoms(b.of)) })
		s.parts = slices.DeleteFunc(s.parts, func(other share) bool { return other == next })
		s.takeApart(next.of, next.value)
	}
	for _, unknown := range s.unknowns {
		if s.isNear && slices.Contains(s.shared, unknown) {
			s.values[unknown] = cmp.Or(s.values[unknown], unknown.Value)
		} else if s.values[unknown] == nil {
			s.values[unknown] = s.Const(s.otherwise).Min(s.Big(unknown.High))
		}
	}
}

// substitution returns one that puts in the values of the unknowns, provided that a condition holds. It spares the solver
// a division by a size, by putting in the digit that is meant to come of it.
func (s *solution) substitution() (by *poly.Substitution, provided *poly.Cond) {
	values := maps.Clone(s.values)
	divisions := lists.Filter(s.found, func(a *poly.Atom) bool {
		return (a.Kind == poly.Quotient || a.Kind == poly.Remainder) && !a.Args[1].IsConst()
	})
	for _, a := range divisions {
		values[a] = s.digits[a]
	}
	by, provided = values.Substitution(), s.True
	for _, unknown := range s.unknowns {
		provided = provided.And(values[unknown].Within(s.Big(unknown.Low), s.Big(unknown.High)))
	}
	for _, a := range divisions {
		x, d := a.Args[0], a.Args[1]
		rest := by.Int(x).Sub(cmp.Or(values[x.Div(d).Atom()], s.Zero).Mul(by.Int(d)))
		provided = provided.And(rest.Within(s.Zero, by.Int(d).Plus(-1)))
		if a.Kind == poly.Remainder {
			provided = provided.And(rest.EQ(values[a]))
		}
	}
	return by, provided
}

func (s *solution) unknownsIn(x *poly.Int) []*poly.Atom {
	return lists.Filter(poly.Atoms(x), func(a *poly.Atom) bool { return slices.Contains(s.unknowns, a) })
}

func (s *solution) add(of, value *poly.Int) {
	if i := slices.IndexFunc(s.parts, func(other share) bool { return other.of == of }); i >= 0 {
		s.parts[i].value = s.parts[i].value.Add(value)
	} else {
		s.parts = append(s.parts, share{of, value})
	}
}

// A digit is an atom with unknowns in it, and what an offset multiplies it by.
type digit struct {
	*poly.Atom
	weight *poly.Int
}

func (s *solution) takeApart(x, target *poly.Int) {
	if a := x.Atom(); a != nil && a.Kind == poly.Variable {
		s.values[a] = cmp.Or(s.values[a], target)
		return
	}
	var digits []digit
	for _, t := range x.Terms {
		if a, ok := lists.Find(t.Factors, func(a *poly.Atom) bool { return s.unknownsIn(a.Value) != nil }); ok {
			weight, rest := x.Split(a)
			if weight != s.Zero {
				digits, x = append(digits, digit{a, weight}), rest
			}
		}
	}
	target = target.Sub(x)
	// A digit that counts down is one that counts up from its end.
	for _, d := range digits {
		if d.weight.Terms[0].Coefficient.Sign() < 0 {
			target = target.Sub(d.weight.Mul(s.Big(d.High)))
		} else if d.Low.Sign() > 0 {
			target = target.Sub(d.weight.Mul(s.Big(d.Low)))
		}
	}
	slices.SortStableFunc(digits, func(a, b digit) int {
		x, y := a.weight.Terms[0], b.weight.Terms[0]
		return cmp.Or(len(y.Factors)-len(x.Factors), y.Coefficient.CmpAbs(x.Coefficient))
	})
	for rest := digits; len(rest) > 0; {
		stride, same := strideOf(rest[0].weight), 1
		for same < len(rest) && strideOf(rest[same].weight) == stride {
			same++
		}
		target, rest = s.takeDigits(rest[:same], stride, target), rest[same:]
	}
	for _, d := range digits {
		s.spread(d.Atom)
	}
}

func strideOf(weight *poly.Int) *poly.Int {
	if weight.IsConst() {
		return weight.Pool().One
	}
	_, stride := weight.Primitive()
	return stride.Times(int64(weight.Terms[0].Coefficient.Sign()))
}

// takeDigits finds those whose weights are multiples of one stride, the greatest first, and returns what is left of the target.
func (s *solution) takeDigits(digits []digit, stride, target *poly.Int) *poly.Int {
	multiple := func(d digit) *poly.Int { q, _ := d.weight.LongDivision(stride); return q }
	least := multiple(digits[len(digits)-1]).Abs()
	rows, rest := target.LongDivision(stride)
	if stride != s.One && (s.divides || rows == s.Zero) {
		rows, rest = target.DivMod(stride.Mul(least))
		rows = rows.Mul(least)
	}
	for _, d := range digits {
		var value *poly.Int
		value, rows = rows.DivMod(multiple(d).Abs())
		if multiple(d).Low.Sign() < 0 {
			value = s.Big(d.High).Sub(value)
		} else if d.Low.Sign() > 0 {
			value = value.Add(s.Big(d.Low))
		}
		s.digits[d.Atom] = value
		lists.AddOnce(&s.found, d.Atom)
	}
	return rest.Add(rows.Mul(stride))
}

// spread hands the value of a digit on to what it is a quotient or a remainder of.
func (s *solution) spread(a *poly.Atom) {
	switch value := s.digits[a]; a.Kind {
	case poly.Variable:
		s.add(a.Value, value)
	case poly.Remainder:
		s.add(a.Args[0], value)
	case poly.Quotient:
		s.add(a.Args[0], value.Mul(s.digits.Substitution().Int(a.Args[1])))
	}
}
