package protocol

import (
	"cmp"
	"iter"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

// A tile is accessed by many instructions that differ only in what each thread adds to each stride: x[N*(64*b + row) + column].
// Those numbers are its coordinates. A bundle stands for all such accesses, with a variable for each coordinate, so the
// solver is asked once, and never sees a swizzle. Which threads have equal coordinates is then found by looking at each.
type bundle struct {
	event[*access]                         // with the variables in its offset and guard
	coordinates    map[*poly.Int]*poly.Int // by stride
	members        []*member
	// general has the offset and the guard with a stand-in for each coordinate.
	general struct {
		offset *poly.Int
		guard  *poly.Cond
	}
	standIns []*poly.Atom
}

// A member is an access of the protocol.
type member struct {
	event[*access]
	order       int       // among the nodes
	repeats     []*access // later ones that are just like it
	coordinates []coordinate
	spots       []spot // in order, of the threads that may make it
	isExact     bool   // its bundle's guard and its spots say just when it happens
}

// A coordinate has a value for each thread, which an offset has in a product with a stride.
type coordinate struct {
	stride *poly.Int
	values []int64
}

// A spot is where a thread's access starts, if every stride had one made-up value.
type spot struct {
	at     int64
	thread int
}

// separate returns x as a sum of coordinates and a rest. The strides are 1, products of sizes, and what else has a factor of the thread.
func (l *launch) separate(x *poly.Int) (coordinates []coordinate, rest *poly.Int) {
	p, rest := x.Pool(), x
	var strides []*poly.Int
	parts := map[*poly.Int][]poly.Term{}
	for _, t := range x.Terms {
		isOfThread := func(a *poly.Atom) bool { return l.threads.Int(a.Value) != nil }
		own := lists.Filter(t.Factors, isOfThread)
		stride := p.Sum(poly.Term{Coefficient: p.One.Low, Factors: slices.DeleteFunc(slices.Clone(t.Factors), isOfThread)})
		if len(own) > 0 && !stride.Has(poly.Lane) || isOfSizes(stride) {
			lists.AddOnce(&strides, stride)
			parts[stride] = append(parts[stride], poly.Term{Coefficient: t.Coefficient, Factors: own})
		}
	}
	for _, stride := range strides {
		if part := p.Sum(parts[stride]...); l.threads.Int(part) != nil && max(part.Low.BitLen(), part.High.BitLen()) < maxCoordinateBits {
			coordinates, rest = append(coordinates, coordinate{stride, l.threads.Int(part)}), rest.Sub(stride.Mul(part))
		}
	}
	return coordinates, rest
}

const maxCoordinateBits = 30

// A bundler has a stand-in for the coordinate of each stride, until the members of a bundle are known.
type bundler struct {
	*poly.Pool
	standIns map[*poly.Int]*poly.Atom
	weights  map[*poly.Int]int64
}

// bundles groups the accesses of the protocol.
func (c *checker) bundles() (all []*bundle) {
	type key struct {
		access
		guard     *poly.Cond
		launch    *launch
		innermost *loop
	}
	o := &bundler{c.family.Pool, map[*poly.Int]*poly.Atom{}, map[*poly.Int]int64{c.family.Pool.One: 1}}
	known, seen := map[key]*bundle{}, map[key]*member{}
	order := c.protocol.order()
	for _, e := range eventsOf[*access](c.protocol) {
		k := key{access: *e.node, guard: e.guard, launch: e.launch}
		k.place, k.copies, k.values, k.collective, k.served = (place{}), 0, nil, nil, (served{})
		if len(e.loops) > 0 {
			k.innermost = e.loops[len(e.loops)-1]
		}
		// Only the order among the thread's own accesses tells a repeated one from the first.
		if first := seen[k]; first != nil && !e.launch.hasCopies {
			first.repeats = append(first.repeats, e.node)
			continue
		}
		m := &member{event: e, order: order[e.node]}
		seen[k] = m
		k.offset, k.guard = o.abstract(m)
		k.value = nil
		if known[k] == nil {
			abstract := k.access
			known[k] = &bundle{event: event[*access]{&abstract, scope{k.guard, e.launch, e.loops}}}
			all = append(all, known[k])
		}
		known[k].members = append(known[k].members, m)
	}
	for _, each := range all {
		o.finish(each)
	}
	return all
}

// abstract gives a member its coordinates, and returns its offset and what its guard implies, in terms of those.
func (o *bundler) abstract(m *member) (offset *poly.Int, guard *poly.Cond) {
	l := m.launch
	if l.threads == nil {
		return m.node.offset, m.guard
	}
	m.coordinates, offset = l.separate(m.node.offset)
	for _, c := range m.coordinates {
		if o.standIns[c.stride] == nil {
			limit := o.Power(maxCoordinateBits)
			o.standIns[c.stride] = o.Variable("coordinate", limit.Times(-1).Low, limit.Low, poly.Thread|poly.Lane)
			o.weights[c.stride] = cmp.Or(o.weights[c.stride], int64(len(o.weights))*0x3779b97f4a7c15)
		}
		offset = offset.Add(c.stride.Mul(o.standIns[c.stride].Value))
	}
	for thread, isActive := range l.threads.Cond(l.threadsWith(m.within())) {
		// Equal coordinates give equal places, and that others may too only costs a query.
		var near, far int64
		for _, c := range m.coordinates {
			if c.stride == o.One {
				near = c.values[thread]
			} else {
				far += c.values[thread] * o.weights[c.stride]
			}
		}
		if isActive == 1 {
			m.spots = append(m.spots, spot{near + far>>2, thread})
		}
	}
	slices.SortFunc(m.spots, func(a, b spot) int { return cmp.Or(cmp.Compare(a.at, b.at), a.thread-b.thread) })
	rest := m.guard.Weaken(func(x *poly.Int) bool { return l.threads.Int(x) != nil })
	m.isExact = l.hasFixedBlock() && rest.And(l.threadsWith(m.guard)) == m.guard && !offset.Has(poly.Opaque)
	return offset, rest.Rewrite(func(side *poly.Int, isEqual bool) *poly.Cond {
		if side.Has(poly.Lane) && !offset.Has(poly.Opaque) {
			side = o.inCoordinates(m, side)
		} else if !side.Has(poly.Lane) {
			side = o.inRows(m, side)
		}
		if side == nil {
			m.isExact = false
			return nil
		}
		return side.Test(isEqual)
	})
}

// inCoordinates returns a positive multiple of x in which the thread appears only through a member's coordinates, or nil.
func (o *bundler) inCoordinates(m *member, x *poly.Int) *poly.Int {
	parts, sum := m.launch.separate(x)
	scale := o.One
	for _, part := range parts {
		var times, multiple *poly.Int
		for i := 0; i < len(m.coordinates) && times == nil; i++ {
			c := m.coordinates[i]
			times, multiple = o.relate(part.values, c.values, o.standIns[c.stride].Value)
			if row := rowLength(part.values, c.values); times == nil && row > 1 {
				rows := lists.Map(c.values, func(v int64) int64 { return v / row })
				times, multiple = o.relate(part.values, rows, o.standIns[c.stride].Value.Div(o.Const(row)))
			}
		}
		if slices.Min(part.values) == slices.Max(part.values) {
			times, multiple = o.One, o.Const(part.values[0])
		} else if times == nil {
			return nil
		}
		sum, scale = sum.Mul(times).Add(multiple.Mul(part.stride).Mul(scale)), scale.Mul(times)
	}
	return sum
}

// inRows returns a positive multiple of x that has the coordinate of a row which all the threads share, if x seems to be about it.
func (o *bundler) inRows(m *member, x *poly.Int) *poly.Int {
	for _, c := range m.coordinates {
		row, _ := m.node.offset.LongDivision(c.stride)
		for _, t := range row.Terms {
			if c.stride == o.One || len(t.Factors) != 1 || isOfSizes(t.Factors[0].Value) || slices.Min(c.values) != slices.Max(c.values) {
				continue
			}
			if slope, _ := x.Split(t.Factors[0]); slope.IsConst() && slope != o.Zero && t.Coefficient.Sign() > 0 {
				return x.Mul(o.Big(t.Coefficient)).Add(slope.Mul(o.standIns[c.stride].Value.Plus(-c.values[0])))
			}
		}
	}
	return x
}

// rowLength guesses what a coordinate must be divided by to give some values, as for the rows of a tile of fixed width.
func rowLength(values, coordinate []int64) (length int64) {
	starts := map[int64]int64{}
	for i, v := range values {
		if start, ok := starts[v]; !ok || coordinate[i] < start {
			starts[v] = coordinate[i]
		}
	}
	if slices.Min(coordinate) < 0 {
		return 0
	}
	// The values may go in steps of several rows.
	step := int64(0)
	for v, start := range starts {
		length, step = gcd(length, start-starts[values[0]]), gcd(step, v-values[0])
	}
	return length / max(step, 1)
}

// relate returns a positive number, and that multiple of some values as an affine function of an x that has others, or else nil.
func (o *bundler) relate(values, others []int64, x *poly.Int) (times, multiple *poly.Int) {
	other := slices.IndexFunc(others, func(v int64) bool { return v != others[0] })
	if other < 0 {
		return nil, nil
	}
	slope := big.NewRat(values[other]-values[0], others[other]-others[0])
	rise, run := slope.Num().Int64(), slope.Denom().Int64()
	for i, v := range values {
		if (v-values[0])*run != (others[i]-others[0])*rise {
			return nil, nil
		}
	}
	return o.Const(run), x.Plus(-others[0]).Times(rise).Plus(values[0] * run)
}

const maxStretches = 8

// finish gives a bundle variables of its own, which take little more than the values of its members.
func (o *bundler) finish(whole *bundle) {
	whole.coordinates = map[*poly.Int]*poly.Int{}
	values, domain := poly.Values{}, o.True
	for _, c := range whole.members[0].coordinates {
		whole.standIns = append(whole.standIns, o.standIns[c.stride])
		var stretches [][2]int64
		var taken []int64
		for _, m := range whole.members {
			if used := m.taken(c.stride); len(used) > 0 {
				stretches, taken = append(stretches, [2]int64{slices.Min(used), slices.Max(used)}), append(taken, used...)
			}
		}
		if taken == nil {
			domain, taken = o.False, []int64{0}
		}
		least, step := slices.Min(taken), int64(0)
		for _, v := range taken {
			step = gcd(step, v-least)
		}
		x := o.Const(least)
		if step > 0 {
			v := o.Variable("coordinate", new(big.Int), big.NewInt((slices.Max(taken)-least)/step), poly.Thread|poly.Lane)
			x = x.Add(v.Value.Times(step))
			domain = domain.And(inStretches(x, stretches, step))
		}
		values[o.standIns[c.stride]], whole.coordinates[c.stride] = x, x
	}
	by := values.Substitution()
	whole.general.offset, whole.general.guard = whole.node.offset, whole.guard
	whole.node.offset, whole.guard = by.Int(whole.node.offset), by.Cond(whole.guard).And(domain)
}

func (m *member) has(a *access) bool { return m.node == a || slices.Contains(m.repeats, a) }

// taken returns the coordinate of a stride at each spot.
func (m *member) taken(stride *poly.Int) []int64 {
	own, _ := lists.Find(m.coordinates, func(c coordinate) bool { return c.stride == stride })
	return lists.Map(m.spots, func(s spot) int64 { return own.values[s.thread] })
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// inStretches says that x is in one of some intervals, unless those leave many gaps.
func inStretches(x *poly.Int, stretches [][2]int64, step int64) *poly.Cond {
	p := x.Pool()
	slices.SortFunc(stretches, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	isInGap, gaps, end := p.False, 0, stretches[0][1]
	for _, s := range stretches {
		if s[0] > end+step {
			isInGap, gaps = isInGap.Or(x.Within(p.Const(end+1), p.Const(s[0]-1))), gaps+1
		}
		if gaps == maxStretches {
			return p.True
		}
		end = max(end, s[1])
	}
	return isInGap.Not()
}

// isShiftedFrom is when two offsets differ in more than their coordinates of stride 1.
func (o *bundle) isShiftedFrom(other *bundle, t twin) *poly.Cond {
	p := o.node.offset.Pool()
	if o.launch.threads == nil {
		return p.True
	}
	gap := func(stride *poly.Int) *poly.Int {
		return cmp.Or(o.coordinates[stride], p.Zero).Sub(t.Int(cmp.Or(other.coordinates[stride], p.Zero)))
	}
	differs := o.node.offset.Sub(t.Int(other.node.offset)).EQ(gap(p.One)).Not()
	for _, c := range slices.Concat(o.members[0].coordinates, other.members[0].coordinates) {
		if c.stride != p.One {
			differs = differs.Or(gap(c.stride).EQ(p.Zero).Not())
		}
	}
	return differs
}

// overlaps yields the threads of two members whose accesses have a byte in common, if nothing but their coordinates differs.
func (m *member) overlaps(other *member) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		rest := other.spots
		for _, own := range m.spots {
			for len(rest) > 0 && rest[0].at+other.node.size <= own.at {
				rest = rest[1:]
			}
			for i := 0; i < len(rest) && rest[i].at < own.at+m.node.size; i++ {
				if !yield(own.thread, rest[i].thread) {
					return
				}
			}
		}
	}
}
