package poly

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
)

// LookUp returns the entry at an index, or the first or the last for an index beyond those.
func (p *Pool) LookUp(entries []int64, index *Int) *Int {
	// Tables that differ by a shift and a scale share an atom, and an alignment shows in its coefficient.
	least, scale := slices.Min(entries), uint64(0)
	for _, entry := range entries {
		scale = gcd(scale, uint64(entry-least))
	}
	if scale == 0 {
		return p.Const(least)
	}
	var key []byte
	steps := make([]uint64, len(entries))
	for i, entry := range entries {
		steps[i] = uint64(entry-least) / scale
		key = binary.AppendUvarint(key, steps[i])
	}
	if p.tables[string(key)] == "" {
		p.tables[string(key)] = fmt.Sprint("table ", len(p.tables))
	}
	return p.entry(p.tables[string(key)], steps, index).Mul(p.unsigned(scale)).Plus(least)
}

// gcd takes numbers that are not negative.
func gcd[T int64 | uint64](a, b T) T {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (p *Pool) unsigned(n uint64) *Int { return p.Big(new(big.Int).SetUint64(n)) }

func (p *Pool) entry(name string, entries []uint64, index *Int) *Int {
	index = index.Max(p.Zero).Min(p.Const(int64(len(entries) - 1)))
	if i, ok := index.Int64(); ok {
		return p.unsigned(entries[i])
	}
	high := new(big.Int).SetUint64(slices.Max(entries))
	return p.intern(Atom{Kind: Table, Name: name, Args: []*Int{index}, entries: entries, Low: new(big.Int), High: high})
}

// spelt returns a Table as a sum of bits, each a decision on the bits of its index. Those stay small for a swizzle.
func (a *Atom) spelt() *Int {
	p := a.Value.pool
	var decide func(entries []uint64, bit int) *Cond
	decide = func(entries []uint64, bit int) *Cond {
		if len(entries) == 1 {
			return p.Bool(entries[0]>>bit&1 == 1)
		}
		top := bits.Len(uint(len(entries)-1)) - 1
		unset, set := decide(entries[:1<<top], bit), decide(entries[1<<top:], bit)
		return a.Args[0].field(top, 1).GE(p.One).Choose(set, unset)
	}
	sum := p.Zero
	for bit := range a.High.BitLen() {
		sum = sum.Add(decide(a.entries, bit).Indicator().Mul(p.Power(bit)))
	}
	return sum
}

// field returns some bits of x, from the first up.
func (x *Int) field(first, count int) *Int {
	return x.Div(x.pool.Power(first)).Mod(x.pool.Power(count))
}
