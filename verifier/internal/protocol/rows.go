package protocol

import (
	"cmp"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/cost"
	"warpproof/verifier/internal/ir"
)

const (
	wantedSlack = 2
	// maxShortRows is the most lengths of a row that get a case each.
	maxShortRows = 32
)

// whole returns a copy of an access, with all the bytes that it pays for.
func (a *access) whole() *access {
	whole := *a
	if !a.served.isFree {
		whole.size = max(a.size, a.served.size)
	}
	return &whole
}

func (c *counter) countAccess(a *access, s scope) {
	metric, isCounted := map[ir.Space]cost.Metric{ir.Shared: cost.BankConflicts, ir.Global: cost.Sectors}[a.array.space]
	total := c.sums[metric]
	if !isCounted || a.served.isFree || c.refutes(s.within()) {
		return
	} else if c.copiesAt(s, a.copies) == scattered || a.copies == scattered { // which it also is for one of several arrays
		total.add(c.costOf(s, eachLane, c.True), 1)
		return
	}
	address := a.array.address.Add(a.offset).Add(cmp.Or(a.served.shift, c.Zero))
	general := c.costOfAccess(a, s, address, nil)
	if general.slack > wantedSlack {
		for _, length := range poly.Atoms(termsOf(address, func(term *poly.Int) bool { return term.Has(poly.Lane) })) {
			if parts := c.byRowLength(a, s, address, length); parts != nil {
				total.addBySize(length, parts)
				return
			}
		}
	}
	total.add(general, 1)
}

// costOfAccess may be given what is known of some sizes, as values for them.
func (c *counter) costOfAccess(a *access, s scope, address *poly.Int, sizes poly.Values) part {
	cases, isByCase := c.casesOf(s.launch, address), false
	if tripCounts := c.tripCountsIn(s.launch, []*poly.Cond{s.guard}); len(tripCounts) > 0 && a.array.space == ir.Global {
		cases, isByCase = nil, true
		for _, class := range c.tripCount(s.launch, tripCounts[0]) {
			for _, each := range c.casesOf(s.launch, poly.Values{tripCounts[0]: class.value}.Substitution().Int(address)) {
				cases = append(cases, valueCase{class.when.And(each.when), each.value})
			}
		}
	}
	if len(cases) == 0 || len(cases) > maxValueCases {
		return c.costOf(s, eachLane, c.True)
	}
	p := c.patternOf(s, a, lists.Map(cases, func(each valueCase) *poly.Int { return sizes.Substitution().Int(each.value) }))
	p.isByCase = isByCase
	for _, size := range sizes {
		if size.IsConst() { // all warps then have one price, at the worst alignment, and the case is one or two terms
			p.grain = min(p.grain, a.size)
		}
	}
	return c.costOf(s, c.trafficOf(p), lists.Map(cases, func(each valueCase) *poly.Cond { return each.when })...)
}

// byRowLength is for lanes in several rows, which share sectors if the rows are short. It returns a part for each short
// length and one for the rest, or nil if that leaves too much slack.
func (c *counter) byRowLength(a *access, s scope, address *poly.Int, length *poly.Atom) (parts []part) {
	if !slices.Contains(c.family.Variables, length) || a.array.space != ir.Global {
		return nil
	}
	for long := int64(2); long <= maxShortRows; long *= 2 {
		if length.Low.Cmp(big.NewInt(long)) >= 0 {
			continue
		}
		rest := c.costOfAccess(a, s, address, poly.Values{length: c.atLeast(length, long)})
		if rest.slack > wantedSlack {
			continue
		}
		for short := length.Low.Int64(); short < long; short++ {
			parts = append(parts, c.costOfAccess(a, s, address, poly.Values{length: c.Const(short)}))
		}
		return append(parts, rest)
	}
	return nil
}

// atLeast returns a variable for the values of a size from some number up.
func (c *counter) atLeast(size *poly.Atom, least int64) *poly.Int {
	excess := size.Value.Plus(-least)
	if c.longRows[excess] == nil {
		c.longRows[excess] = c.Variable(size.Name, big.NewInt(least), size.High, 0).Value
	}
	return c.longRows[excess]
}
