package slots

import (
	"context"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"warpproof/verifier/internal/machine/internal/linear"
	"warpproof/verifier/internal/term"
)

const threads = 3

// A program has each thread draw from one of two counters, and store around its ticket. Each thread has one input.
type program struct {
	*term.Builder
	array    Array
	counters []*Counter
	stores   []*Store
}

func newProgram(t *rapid.T) *program {
	const word = term.B32
	arena := term.NewArena()
	input := arena.Declare(term.Source{Type: word, Signed: true, Len: threads, Most: 2})
	number := func(name string, values ...int64) int64 { return rapid.SampledFrom(values).Draw(t, name) }
	p := &program{Builder: arena.NewBuilder(term.Symbolic), array: Array{1 << 40, 4 * number("length", 3, 6, 12, 40)}}
	for range 2 {
		p.counters = append(p.counters, &Counter{First: p.Whole(word, number("first", 0, 0, 1, 3, 6, 12)), Type: word})
	}
	amount, gain, scale := number("amount", 1, 1, 2, -1, 0), number("gain", 0, 0, 1, -1), number("scale", 1, 1, 2, -1, 1<<31)
	offsets := []int64{number("offset", 0, 0, 1, -1, 11), number("offset", 0, 1, 2, 6)}[:number("stores", 1, 2)]
	least, capacity, picks := number("least", 0, 1), number("capacity", 2, 3, 99), number("counters", 1, 2)
	for i := range int64(threads) {
		x, ticket := input.Element(i), p.Symbol(word, int(i), term.Drawn)
		linear := func(x term.Term, times, plus int64) term.Term {
			return p.Binary(term.Add, word, p.Binary(term.Mul, word, x, p.Whole(word, times)), p.Whole(word, plus))
		}
		guard, second := p.Not(p.Compare(term.LessS, word, x, term.Term(least))), term.False
		if picks == 2 {
			second = p.Compare(term.Equal, word, x, 2)
		}
		for j, pick := range []term.Term{p.Not(second), second}[:picks] {
			d := &Draw{Ticket: ticket, Guard: guard, Pick: pick, Operand: linear(x, gain, amount)}
			p.counters[j].Draws = append(p.counters[j].Draws, d)
		}
		for _, offset := range offsets {
			index := p.Apply(term.SignExtend.Between(word, term.B64), linear(ticket, scale, offset), 0, 0)
			at := p.Binary(term.Add, term.B64, p.Binary(term.Mul, term.B64, index, 4), p.Bits(uint64(p.array.Address)))
			fits := p.Compare(term.LessS, word, ticket, term.Term(capacity))
			p.stores = append(p.stores, &Store{Array: p.array, At: at, Guard: p.And(guard, fits), Bytes: 4, Align: 4})
		}
	}
	return p
}

// run takes random inputs and a random order. It returns a function that gives the value of a term.
func (p *program) run(random *rand.Rand) func(term.Term) int64 {
	given := map[term.Term]term.Term{}
	for i := range int64(threads) {
		given[p.Sources()[0].Element(i)] = term.Term(random.IntN(3))
	}
	valueOf := func(x term.Term) int64 {
		bits, _ := p.Concrete(p.Rebuild(x, map[term.Term]term.Term{}, func(x term.Term) (term.Term, bool) {
			return given[x], p.Op(x) == term.Input || p.Op(x) == term.Symbol
		}))
		return int64(bits)
	}
	for _, c := range p.counters {
		held := valueOf(c.First)
		for _, i := range random.Perm(len(c.Draws)) {
			if d := c.Draws[i]; valueOf(p.And(d.Guard, d.Pick)) != 0 {
				given[d.Ticket], held = p.Whole(c.Type, held), held+valueOf(d.Operand)
			}
		}
	}
	return valueOf
}

func (p *program) check(ctx context.Context, t *rapid.T) (isProved bool) {
	r := linear.NewReader(ctx, p.Builder)
	var regions []Region
	var suspicions []Suspicion
	if term.Catch(func() { regions, suspicions = Prove(r, p.Builder, p.counters, p.stores) }) != nil {
		return false
	}
	random := rand.New(rand.NewPCG(1, 2))
runs:
	for range 60 {
		valueOf, written := p.run(random), map[int64]bool{}
		for _, s := range suspicions {
			if valueOf(s.When) != 0 || s.When.IsArbitrary() {
				continue runs
			}
		}
		for _, s := range p.stores {
			if at := valueOf(s.At); valueOf(s.Guard) != 0 {
				if written[at] || at < p.array.Address || at >= p.array.Address+p.array.Size {
					t.Fatalf("nothing was suspected, but a store at byte %d collides or is outside", at-p.array.Address)
				}
				written[at] = true
			}
		}
		for at := p.array.Address; at < p.array.Address+p.array.Size; at += 4 {
			var may, must bool
			for _, region := range regions {
				start, end := r.Term(region.Start), r.Term(region.End)
				isKnown := !start.IsArbitrary() && !end.IsArbitrary()
				isWithin := isKnown && valueOf(start) <= at && at < valueOf(end)
				may, must = may || (isWithin || !isKnown) && region.Low <= at && at < region.High, must || isWithin && region.IsFull
			}
			if written[at] && !may || !written[at] && must {
				t.Fatalf("the regions are wrong about byte %d", at-p.array.Address)
			}
		}
	}
	return len(suspicions) == 0
}

func TestNoOrderOfDrawsBreaksAProof(t *testing.T) {
	proved, ctx := 0, t.Context()
	rapid.Check(t, func(t *rapid.T) { proved += term.Truth(newProgram(t).check(ctx, t)) })
	if proved == 0 {
		t.Error("nothing was proved")
	}
}
