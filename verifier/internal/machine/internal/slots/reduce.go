package slots

import (
	"slices"

	"warpproof/internal/finding"
	"warpproof/verifier/internal/machine/internal/linear"
	"warpproof/verifier/internal/term"
)

// A layout gives each ticket of a counter the addresses from origin + scale*ticket to origin + scale*(ticket + amount).
type layout struct {
	array    Array
	scale    int64
	origin   linear.Form
	claims   []*claim
	draws    []*Draw
	byTicket map[*Draw][]extent
}

const maxLayouts = 256

// reduce replaces the claims on a counter's tickets with one for each of their layouts.
func (p *proof) reduce(c *Counter) {
	var extents []extent
	for _, claim := range c.claims {
		// An extent is measured from the lower end of its ticket's interval.
		d, scale := innermost(claim)
		lowerEnd := d.atom.Form().Times(scale)
		if scale*c.direction < 0 {
			lowerEnd = lowerEnd.Plus(scale, d.amount)
		}
		e := extent{claim: claim, start: claim.Start.Minus(lowerEnd), end: claim.End.Minus(lowerEnd)}
		e.low, _ = p.Range(e.start, claim.facts)
		_, e.high = p.Range(e.end, claim.facts)
		extents = append(extents, e)
	}
	c.claims = nil
	p.sortByStart(extents)
	var layouts []*layout
	for _, e := range extents {
		d, scale := innermost(e.claim)
		fits := func(l *layout) bool { return l.array == e.Store.Array && l.scale == scale && p.fits(e, l, d) }
		i := slices.IndexFunc(layouts, fits)
		if i < 0 {
			i, layouts = len(layouts), append(layouts, &layout{array: e.Store.Array, scale: scale, origin: e.start})
			layouts[i].byTicket = map[*Draw][]extent{}
			if !fits(layouts[i]) {
				p.suspect(finding.Race, p.MayBeNegative(roomAfter(e, layouts[i], d)), e.claim)
			}
		}
		if i == maxLayouts {
			panic(tooManySuspicions)
		}
		layouts[i].add(e, d)
	}
	for _, l := range layouts {
		for _, d := range l.draws {
			p.separate(l.byTicket[d])
		}
		region := p.regionOf(c, l)
		if d, _ := innermost(region); d != nil && d.counter.rank <= c.rank {
			panic(term.Limit("an address has two tickets of one counter"))
		}
		p.file(region)
	}
}

func (p *proof) fits(e extent, l *layout, d *Draw) bool {
	lead := e.start.Minus(l.origin)
	return !lacksTicket(lead, l.origin) && p.Shows(lead, e.facts) && p.Shows(roomAfter(e, l, d), e.facts)
}

// lacksTicket reports whether what is measured from an origin does not share one of its tickets. The region will count
// as a store at that ticket, so each of its stores must be one: any other may happen where the ticket was never taken.
func lacksTicket(lead, origin linear.Form) bool {
	for atom := range origin.Atoms {
		if atom.Owner != nil && lead.Has(atom) {
			return true
		}
	}
	return false
}

// roomAfter returns how far an extent ends before its ticket's interval does.
func roomAfter(e extent, l *layout, d *Draw) linear.Form {
	return l.origin.Plus(max(l.scale, -l.scale)*d.counter.direction, d.amount).Minus(e.end)
}

func (l *layout) add(e extent, d *Draw) {
	if l.byTicket[d] == nil {
		l.draws = append(l.draws, d)
	}
	l.claims, l.byTicket[d] = append(l.claims, e.claim), append(l.byTicket[d], e)
}

func (p *proof) regionOf(c *Counter, l *layout) *claim {
	r := Region{Store: l.claims[0].Store, Start: l.origin.Plus(l.scale, c.first), Low: linear.Far, High: -linear.Far, IsOfOneRun: true}
	r.End = r.Start.Plus(l.scale, c.total)
	if l.scale*c.direction < 0 {
		r.Start, r.End = r.End, r.Start
	}
	bytes := make([]linear.Form, len(l.claims))
	for i, part := range l.claims {
		r.Low, r.High, bytes[i] = min(r.Low, part.Low), max(r.High, part.High), part.bytes
		r.IsOfOneRun = r.IsOfOneRun && part.IsOfOneRun && part.Store.Run == r.Store.Run
	}
	low, _ := p.Range(r.Start, linear.Facts{})
	_, high := p.Range(r.End, linear.Facts{})
	r.Low, r.High = max(r.Low, low), min(r.High, high)
	return &claim{Region: r, when: term.True, bytes: linear.Sum(bytes)}
}
