package protocol

import (
	"math/big"
	"math/bits"
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/cost"
	"warpproof/verifier/internal/ir"
)

const bankRow = cost.Banks * cost.BankBytes

// A pattern is all that the cost of an access depends on, but for which lanes make it.
type pattern struct {
	launch *launch
	// For each case of the address, the part that varies between lanes or cases, and the constant within a row of banks.
	addresses    [maxValueCases]*poly.Int
	grain        int64 // all but the part that a thread decides is a multiple of this
	size, copies int64
	space        ir.Space
	isByCase     bool // lanes in different cases are taken to share no sector, which keeps an unrolled loop's formula short
}

func (c *counter) patternOf(s scope, a *access, addresses []*poly.Int) pattern {
	l, copies := s.launch, c.copiesAt(s, a.copies)
	common := termsOf(addresses[0], func(term *poly.Int) bool {
		return !term.Has(poly.Lane) && !term.IsConst() && !slices.ContainsFunc(addresses, func(other *poly.Int) bool {
			return len(other.Sub(term).Terms) >= len(other.Terms)
		})
	})
	p := pattern{launch: l, grain: grainOf(common, bankRow), size: a.size, copies: copies, space: a.array.space}
	rows := c.Big(addresses[0].Constant()).Div(c.Const(bankRow)).Times(bankRow)
	for i, address := range addresses {
		p.addresses[i] = address.Sub(common).Sub(rows)
		// Some rows of a matrix are known to start on a sector, but telling them apart makes formulas several times as long.
		p.grain = min(p.grain, grainOf(termsOf(p.addresses[i], func(term *poly.Int) bool { return !l.isOfThread(term) }), bankRow))
	}
	return p
}

// grainOf returns the greatest divisor of a power of two that x is a multiple of, but for its constant.
func grainOf(x *poly.Int, power int64) int64 {
	if content := x.Content(); content.Sign() != 0 {
		return min(power, 1<<min(content.TrailingZeroBits(), maxRoundBits))
	}
	return power
}

// A cluster is lanes whose addresses are at known distances.
type cluster struct {
	base    *poly.Int
	offsets []uint64 // ascending, and from far enough up that none is negative
}

const offsetOrigin = 1 << 48

// traffic prices a pattern: the sectors of a global access, or the conflicts of a shared one.
type traffic struct {
	*counter
	pattern
	starts map[[2]int]cluster // by case and thread
	known  map[[maxValueCases + 1]uint32]span
	gaps   map[[2]*poly.Int]gap
}

func (c *counter) trafficOf(p pattern) price {
	if c.prices[p] == nil {
		c.prices[p] = (&traffic{c, p, map[[2]int]cluster{}, map[[maxValueCases + 1]uint32]span{}, map[[2]*poly.Int]gap{}}).price
	}
	return c.prices[p]
}

func (t *traffic) price(first int, lanes []uint32) span {
	key, active := [maxValueCases + 1]uint32{uint32(first)}, uint32(0)
	for i, some := range lanes {
		key[i+1], active = some, active|some
	}
	total, isKnown := t.known[key]
	width, free := warpSize, int64(0)
	if t.space == ir.Shared {
		width, free = cost.LanesPerPass(t.size), 1
	}
	for start := 0; start < warpSize && !isKnown; start += width {
		group := active & ((1<<width - 1) << start)
		if group == 0 {
			continue
		}
		need := t.need(t.clusters(first, lanes, group))
		if t.isByCase {
			need.most = 0
			for option := range lanes {
				need.most += t.need(t.clusters(first, lanes, group&lanes[option])).most
			}
		}
		if t.copies == 1 || t.space == ir.Global {
			total.least += need.least - free
		}
		total.most += min((need.most-free)*t.copies, int64(bits.OnesCount32(group))-free)
	}
	t.known[key] = total
	return total
}

func (t *traffic) clusters(first int, lanes []uint32, group uint32) (clusters []cluster) {
	for option, some := range lanes {
		for some &= group; some != 0; some &= some - 1 {
			own := t.start(option, first+bits.TrailingZeros32(some))
			i := slices.IndexFunc(clusters, func(c cluster) bool { return c.base == own.base })
			if i < 0 {
				i, clusters = len(clusters), append(clusters, cluster{base: own.base})
			}
			clusters[i].offsets = append(clusters[i].offsets, own.offsets...)
		}
	}
	for i := range clusters {
		slices.Sort(clusters[i].offsets)
		clusters[i].offsets = slices.Compact(clusters[i].offsets)
	}
	return clusters
}

// start returns the cluster of one thread.
func (t *traffic) start(option, thread int) cluster {
	key := [2]int{option, thread}
	if t.starts[key].base == nil {
		address := t.warps[t.launch].threads[thread].Int(t.addresses[option])
		base := address.Sub(t.Big(address.Constant()))
		t.starts[key] = cluster{base, []uint64{uint64(address.Constant().Int64() + offsetOrigin)}}
	}
	return t.starts[key]
}

// need returns the sectors or passes that some clusters take together.
func (t *traffic) need(clusters []cluster) (total span) {
	var apart int64 // the sectors of lanes that share none with a later cluster
	for i, c := range clusters {
		alone := t.needAlone(c)
		total = span{max(total.least, alone.least), total.most + alone.most}
		if t.space == ir.Global {
			for _, later := range clusters[i+1:] {
				c.offsets = t.clearOf(c, later)
			}
			apart += t.needAlone(c).least
		}
	}
	return span{max(total.least, apart), total.most}
}

// needAlone tries each alignment that a cluster may have.
func (t *traffic) needAlone(c cluster) span {
	count, unit := cost.SectorsOf, int64(cost.SectorBytes)
	if t.space == ir.Shared {
		count, unit = cost.PassesOf, cost.BankBytes
	}
	var counts []int64
	shifted := make([]uint64, len(c.offsets))
	for shift := int64(0); shift < unit && len(shifted) > 0; shift += t.grain {
		for i, offset := range c.offsets {
			shifted[i] = offset + uint64(shift)
		}
		if int64(shifted[0])%min(t.size, unit) == 0 { // accesses are known to be aligned
			counts = append(counts, count(shifted, t.size))
		}
	}
	if counts == nil {
		return span{min(int64(len(c.offsets)), 1), int64(len(c.offsets))}
	}
	return span{slices.Min(counts), slices.Max(counts)}
}

// clearOf returns the offsets of a that are in no sector of b.
func (t *traffic) clearOf(a, b cluster) []uint64 {
	gap, grain := t.gapBetween(a.base, b.base), min(t.grain, cost.SectorBytes)
	first, last := int64(b.offsets[0])/grain*grain, int64(b.offsets[len(b.offsets)-1])/grain*grain
	return slices.DeleteFunc(slices.Clone(a.offsets), func(offset uint64) bool {
		own := int64(offset) / grain * grain
		return gap.ahead+first-own < cost.SectorBytes || gap.behind+own-last < cost.SectorBytes
	})
}

// A gap says that one base is ahead of another by at least so much, or else behind it by at least so much.
type gap struct{ ahead, behind int64 }

func (t *traffic) gapBetween(from, to *poly.Int) gap {
	const far = offsetOrigin << 4
	g, isKnown := t.gaps[[2]*poly.Int{from, to}]
	if isKnown {
		return g
	}
	within := func(n *big.Int) int64 { return t.Big(n).Max(t.Const(-far)).Min(t.Const(far)).Low.Int64() }
	switch distance := to.Sub(from); {
	case distance.Low.Sign() >= 0:
		g = gap{within(distance.Low), far}
	case distance.High.Sign() <= 0:
		g = gap{far, -within(distance.High)}
	case t.isByCase && isOfSizes(distance) && t.neverCheaply(distance.EQ(t.Zero)):
		g = gap{within(distance.Content()), within(distance.Content())}
	}
	t.gaps[[2]*poly.Int{from, to}] = g
	return g
}
