// Package slots shows that stores whose addresses come from atomic counters stay in bounds and apart,
// in whatever order the counters hand out their tickets.
//
// If all the updates of a counter move it one way, each owns the interval that it moves it over. Those are
// disjoint, and fill the range from the counter's first value to its last. So stores at A + scale*ticket that
// keep within their tickets' intervals lie in one Region, and only those of one ticket can collide. If A has
// another ticket, as a block's base does, the region is in turn like one store of that.
package slots

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/linear"
	"warpproof/verifier/internal/term"
)

// A Counter is all the atomics on one cell that may be unordered with each other.
type Counter struct {
	First    term.Term // what it held before them
	Type     term.Type
	IsShared bool
	// IsSpoiled is set if the cell may change in some other way meanwhile.
	IsSpoiled bool
	Draws     []*Draw

	first, total linear.Form
	direction    int64 // 1 or -1, or 0 if its tickets say nothing
	rank         int   // a claim is reduced by its counter of the lowest rank first
	claims       []*claim
}

// A Draw is an atomic at one of the cells that its address may name.
type Draw struct {
	Ticket      term.Term // the symbol for what it returns
	Guard, Pick term.Term // when it runs, and when its address names this cell
	Update      ir.Update
	Operand     term.Term

	counter *Counter
	amount  linear.Form
	atom    *linear.Atom // the ticket as it would be if the counter never wrapped
}

// measure bounds the tickets of a counter, if they are disjoint intervals.
func (p *proof) measure(c *Counter) {
	if c.IsSpoiled {
		return
	}
	rises, falls := true, true
	shares, least := make([]linear.Form, len(c.Draws)), make([]int64, len(c.Draws))
	for i, d := range c.Draws {
		when := p.terms.And(d.Guard, d.Pick)
		var facts linear.Facts
		switch d.Update {
		case ir.Increments:
			d.amount = linear.Constant(1)
		case ir.Decrements:
			d.amount = linear.Constant(-1)
		default:
			d.amount = p.Signed(d.Operand, c.Type, facts)
		}
		low, high := p.Range(d.amount, facts)
		if d.amount.Len() > 0 && low < 0 && high > 0 {
			facts = p.Assume(facts, when)
			d.amount = p.Signed(d.Operand, c.Type, facts)
			low, high = p.Range(d.amount, facts)
		}
		rises, falls = rises && low >= 0, falls && high <= 0
		if !rises && !falls || d.Update != c.Draws[0].Update {
			return
		}
		shares[i], least[i] = p.Where(when, d.amount, facts), max(low, -high)
	}
	c.first, c.total = p.Signed(c.First, c.Type, linear.Facts{}), linear.Sum(shares)
	firstLow, firstHigh := p.Range(c.first, linear.Facts{})
	lastLow, lastHigh := p.Range(c.first.Plus(1, c.total), linear.Facts{})
	if min(firstLow, lastLow) == -linear.Far || max(firstHigh, lastHigh) == linear.Far {
		return
	}
	atoms := make([]*linear.Atom, len(c.Draws))
	for i, d := range c.Draws {
		low, high := firstLow, max(firstLow, lastHigh-least[i])
		if !rises {
			low, high = min(firstHigh, lastLow+least[i]), firstHigh
		}
		if d.Update != ir.Applies && !p.staysWithinLimit(d, c.Type, low, high) {
			return
		}
		atoms[i] = p.NewAtom(low, high, d)
	}
	c.direction = int64(2*term.Truth(rises) - 1)
	for i, d := range c.Draws {
		d.counter, d.atom = c, atoms[i]
	}
}

// staysWithinLimit reports whether only the last update of an inc or a dec can start its count again.
func (p *proof) staysWithinLimit(d *Draw, t term.Type, low, high int64) bool {
	return low >= 0 && high <= p.terms.Span(d.Operand, t).Low
}

// choices lists what each ticket may stand for.
func choices(counters []*Counter) map[term.Term][]linear.Choice {
	all := map[term.Term][]linear.Choice{}
	for _, c := range counters {
		for _, d := range c.Draws {
			all[d.Ticket] = append(all[d.Ticket], linear.Choice{When: d.Pick, Atom: d.atom})
		}
	}
	for _, c := range counters {
		for _, d := range c.Draws {
			if d.atom == nil {
				delete(all, d.Ticket)
			}
		}
	}
	return all
}
