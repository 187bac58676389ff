package linear

import (
	"testing"

	"pgregory.net/rapid"

	"warpproof/verifier/internal/term"
)

// A generator makes integers of three inputs, which range from -2 to 3.
type generator struct {
	*rapid.T
	*term.Builder
	input term.Source
}

func (g generator) constant() term.Term {
	values := []int64{0, 1, 2, 3, 4, 6, 7, 8, 28, 31, 32, -1, -2, -4, 1 << 30, 1<<31 - 1, -1 << 31}
	return g.Whole(term.B32, rapid.SampledFrom(values).Draw(g.T, "constant"))
}

func (g generator) integer(depth int) term.Term {
	const t = term.B32
	if depth == 0 {
		return g.input.Element(rapid.Int64Range(0, 2).Draw(g.T, "element"))
	}
	x := g.integer(rapid.IntRange(0, depth-1).Draw(g.T, "depth"))
	switch rapid.IntRange(0, 7).Draw(g.T, "kind") {
	case 0, 1:
		op := rapid.SampledFrom([]term.Op{term.Add, term.Add, term.Sub, term.Or, term.Xor}).Draw(g.T, "op")
		return g.Binary(op, t, x, g.integer(depth-1))
	case 2:
		return g.Select(t, g.condition(depth-1), x, g.Binary(term.Add, t, x, g.constant()))
	case 3:
		return g.Select(t, g.condition(depth-1), g.constant(), 0)
	case 4:
		d := term.Term(rapid.IntRange(2, 4).Draw(g.T, "divisor"))
		op := rapid.SampledFrom([]term.Op{term.DivS, term.DivU, term.RemS, term.RemU, term.ShrS, term.ShrU}).Draw(g.T, "op")
		return g.Binary(term.Mul, t, g.Binary(op, t, x, d), g.constant())
	case 5:
		op := rapid.SampledFrom([]term.Op{term.LeadZeros, term.PopCount, term.Reverse, term.Neg}).Draw(g.T, "op")
		return g.Apply(op.Of(t), x, 0, 0)
	}
	ops := []term.Op{term.Add, term.Mul, term.And, term.Or, term.Xor, term.Shl, term.ShrS, term.ShrU}
	return g.Binary(rapid.SampledFrom(ops).Draw(g.T, "op"), t, x, g.constant())
}

func (g generator) condition(depth int) term.Term {
	if depth > 0 && rapid.Bool().Draw(g.T, "compound") {
		p, q := g.condition(depth-1), g.condition(depth-1)
		return rapid.SampledFrom([]term.Term{g.And(p, q), g.And(p, g.Not(q)), g.Or(p, q), g.Not(p)}).Draw(g.T, "connective")
	}
	other := g.constant()
	if rapid.Bool().Draw(g.T, "of two") {
		other = g.integer(depth)
	}
	return g.Compare(rapid.SampledFrom([]term.Op{term.Equal, term.LessS, term.LessU}).Draw(g.T, "op"), term.B32, g.integer(depth), other)
}

func TestAFormHasTheValueOfItsTermWithinItsRange(t *testing.T) {
	const least, values = -2, 6
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		arena := term.NewArena()
		input := arena.Declare(term.Source{Type: term.B32, Signed: true, Len: 3, Least: term.B32.Mask() - 1, Most: least + values - 1})
		g := generator{t, arena.NewBuilder(term.Symbolic), input}
		x, guard := g.integer(4), g.condition(2)
		wide := g.Apply(term.SignExtend.Between(term.B32, term.B64), x, 0, 0)
		if rapid.Bool().Draw(t, "unsigned") {
			wide = g.Join(x, 32, 0, 32)
		}
		r := NewReader(ctx, g.Builder)
		var cases []Case
		if term.Catch(func() { r.Cases(wide, guard, func(c Case) { cases = append(cases, c) }) }) != nil {
			return
		}
		isRefuted := len(cases) == 0 || r.Refutes(guard)
		for i := range int64(values * values * values) {
			at, done := [3]int64{least + i%values, least + i/values%values, least + i/values/values}, map[term.Term]term.Term{}
			valueOf := func(x term.Term) int64 {
				bits, _ := g.Concrete(g.Rebuild(x, done, func(x term.Term) (term.Term, bool) {
					if g.Op(x) != term.Input {
						return x, false
					}
					return g.Whole(term.B32, at[x.Offset()]), true
				}))
				return int64(bits)
			}
			if valueOf(guard) == 0 {
				continue
			} else if isRefuted {
				t.Fatalf("%v meets a guard that was refuted", at)
			}
			want, spelt := valueOf(wide), r.Term(cases[0].Value)
			if low, high := r.Range(cases[0].Value, cases[0].Facts); want < low || want > high {
				t.Fatalf("at %v it is %d, outside %d..%d", at, want, low, high)
			} else if !spelt.IsArbitrary() && valueOf(spelt) != want {
				t.Fatalf("at %v it is %d, and its form %d", at, want, valueOf(spelt))
			}
		}
	})
}
