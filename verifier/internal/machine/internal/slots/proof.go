package slots

import (
	"cmp"
	"slices"

	"warpproof/internal/finding"
	"warpproof/verifier/internal/machine/internal/linear"
	"warpproof/verifier/internal/term"
)

// An Array is what stores go to.
type Array struct{ Address, Size int64 }

// A Store is one whose address has a ticket.
type Store struct {
	Array
	At, Guard    term.Term // its address, and when it happens
	Bytes, Align int64
	Run          int // tells apart the runs of blocks
	Owner        any
}

// A Region is where some stores go: the addresses from Start up to End, as far as they are from Low up to High.
type Region struct {
	Store      *Store // one of them
	Start, End linear.Form
	Low, High  int64
	IsFull     bool // they write all of it
	IsOfOneRun bool
}

// A Suspicion is that something goes wrong with the stores, which it can only where When holds.
type Suspicion struct {
	Kind   finding.Kind
	When   term.Term
	Stores []*Store
}

// A claim is a store in one of its cases, or the region of many.
type claim struct {
	Region
	when  term.Term
	facts linear.Facts
	bytes linear.Form // that are written
}

type proof struct {
	*linear.Reader
	terms      *term.Builder
	arrays     []Array
	settled    map[Array][]*claim // with no ticket left
	suspicions []Suspicion
}

// Prove returns the regions of some stores, which hold unless a suspicion does. It tells the reader what tickets stand for.
func Prove(r *linear.Reader, terms *term.Builder, counters []*Counter, stores []*Store) ([]Region, []Suspicion) {
	p := &proof{Reader: r, terms: terms, settled: map[Array][]*claim{}}
	// A block's own counter divides up what it took from the grid's.
	slices.SortStableFunc(counters, func(a, b *Counter) int { return term.Truth(b.IsShared) - term.Truth(a.IsShared) })
	for rank, c := range counters {
		c.rank = rank
		p.measure(c)
	}
	meanings := choices(counters)
	r.Choices = func(ticket term.Term) []linear.Choice { return meanings[ticket] }
	for _, s := range stores {
		r.Cases(s.At, s.Guard, func(c linear.Case) { p.addStore(s, c) })
	}
	for _, c := range counters {
		p.reduce(c)
	}
	var regions []Region
	for _, array := range p.arrays {
		var all []extent
		for _, c := range p.settled[array] {
			p.checkBounds(c)
			c.IsFull = c.End.Minus(c.Start).Minus(c.bytes).IsZero()
			regions, all = append(regions, c.Region), append(all, extent{c, c.Start, c.End, c.Low, c.High})
		}
		p.separate(all)
	}
	return regions, p.suspicions
}

// maxSuspicions bounds the work on a program that will get no proof.
const maxSuspicions = 256

const tooManySuspicions term.Limit = "too many of them may collide or leave their arrays"

func (p *proof) suspect(kind finding.Kind, when term.Term, claims ...*claim) {
	s := Suspicion{Kind: kind, When: when}
	for _, c := range claims {
		s.When, s.Stores = p.terms.And(c.when, s.When), append(s.Stores, c.Store)
	}
	if s.When != term.False {
		p.suspicions = append(p.suspicions, s)
	}
	if len(p.suspicions) > maxSuspicions {
		panic(tooManySuspicions)
	}
}

func (p *proof) addStore(s *Store, at linear.Case) {
	low, high := p.Range(at.Value, at.Facts)
	c := &claim{
		Region: Region{Store: s, Start: at.Value, End: at.Value.Offset(s.Bytes), Low: low, High: high + s.Bytes, IsOfOneRun: true},
		when:   at.When, facts: at.Facts, bytes: p.Count(at.When).Times(s.Bytes),
	}
	if !at.Value.IsMultipleOf(s.Align) {
		p.suspect(finding.Misaligned, term.True, c)
	}
	p.file(c)
}

// innermost returns the ticket that a claim is reduced by next, with its scale, or nil.
func innermost(c *claim) (first *Draw, scale int64) {
	for atom, times := range c.Start.Atoms {
		if d, ok := atom.Owner.(*Draw); ok && (first == nil || d.counter.rank < first.counter.rank) {
			first, scale = d, times
		}
	}
	return first, scale
}

func (p *proof) file(c *claim) {
	if d, _ := innermost(c); d != nil {
		d.counter.claims = append(d.counter.claims, c)
		return
	}
	array := c.Store.Array
	if p.settled[array] == nil {
		p.arrays = append(p.arrays, array)
	}
	p.settled[array] = append(p.settled[array], c)
}

func (p *proof) checkBounds(c *claim) {
	first, end, outside := c.Store.Address, c.Store.Address+c.Store.Size, term.False
	if c.Low < first {
		outside = p.MayBeNegative(c.Start.Offset(-first))
	}
	if c.High > end {
		outside = p.terms.Or(outside, p.MayBeNegative(linear.Constant(end).Minus(c.End)))
	}
	if outside != term.False {
		p.suspect(finding.OutOfBounds, p.terms.And(p.MayBeNegative(c.Start.Minus(c.End)), outside), c)
	}
}

// An extent is where a claim lies, in memory or within its ticket's interval.
type extent struct {
	*claim
	start, end linear.Form
	low, high  int64
}

// sortByStart guesses the order of some extents, as a prefix sum would have them.
func (p *proof) sortByStart(all []extent) {
	keys := make(map[*claim][2]int64, len(all))
	for _, e := range all {
		low, high := p.Range(e.start, linear.Facts{})
		keys[e.claim] = [2]int64{low, high}
	}
	slices.SortStableFunc(all, func(a, b extent) int {
		x, y := keys[a.claim], keys[b.claim]
		return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1]), a.start.Len()-b.start.Len())
	})
}

// separate suspects each two extents that may overlap.
func (p *proof) separate(all []extent) {
	slices.SortStableFunc(all, func(a, b extent) int { return cmp.Compare(a.low, b.low) })
	for len(all) > 1 {
		count, high := 1, all[0].high
		for ; count < len(all) && all[count].low < high; count++ {
			high = max(high, all[count].high)
		}
		if group := all[:count]; count > 1 && !p.formsChain(group) {
			p.separatePairs(group)
		}
		all = all[count:]
	}
}

// formsChain reports whether the starts never fall, and each extent that is written ends before the next starts.
func (p *proof) formsChain(all []extent) bool {
	p.sortByStart(all)
	for i, next := range all[1:] {
		if e := all[i]; !p.Shows(next.start.Minus(e.start), linear.Facts{}) || !p.Shows(next.start.Minus(e.end), e.facts) {
			return false
		}
	}
	return true
}

func (p *proof) separatePairs(all []extent) {
	precedes := func(a, b extent) bool {
		gap := b.start.Minus(a.end)
		return a.high <= b.low || p.Shows(gap, a.facts) || p.Shows(gap, b.facts)
	}
	for i, a := range all {
		for _, b := range all[i+1:] {
			if a.facts.Excludes(b.facts) || precedes(a, b) || precedes(b, a) {
				continue
			}
			overlap := term.True
			for _, gap := range [...]linear.Form{b.start.Minus(a.end), a.start.Minus(b.end), a.start.Minus(a.end), b.start.Minus(b.end)} {
				overlap = p.terms.And(overlap, p.MayBeNegative(gap))
			}
			p.suspect(finding.Race, overlap, a.claim, b.claim)
		}
	}
}
