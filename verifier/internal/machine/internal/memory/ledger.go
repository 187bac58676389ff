package memory

import (
	"warpproof/internal/finding"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A ledger sums up what the committed blocks of a launch did to global memory. Nothing
// orders two blocks, so any two that touch one unit conflict, unless both read, both
// write one value, or both apply atomics that commute.
type ledger struct {
	launch  *Launch
	buffers []ledgerBuffer // by region
	seen    map[fault.Key]struct{}
	pages   int64
}

type ledgerBuffer struct {
	pages              sparse[ledgerPage]
	written, unwatched bool
}

type ledgerPage struct {
	result  *page // what the launch leaves, or nil
	certain [race.Atomic]uint32
	varied  uint32
	who     [race.Kinds]*[1 << pageBits]blockAccessor
	// detail replaces certain and varied once two blocks meet, or one has an update.
	detail *[1 << pageBits]unitHistory
}

type blockAccessor struct {
	block uint32 // its low bits, which are enough for a message
	who   accessor
}

// A unitHistory merges the accesses of all committed blocks to one unit.
type unitHistory struct {
	guards [race.Kinds]term.Term // when some block made such an access
	values [race.Kinds]term.Term // the last one's race.Access.Value
	strong [race.Kinds]uint8     // their race.Access.Strong, or 0 unless they agree
	varied term.Term             // when there were writes of two values
}

func (g *ledger) page(b *Buffer, index int64) *ledgerPage {
	pages := &g.buffers[b.region].pages
	if p := pages.get(index); p != nil {
		return p
	}
	g.pages++
	return pages.obtain(index)
}

func (g *ledger) commit(k *Block, r *Accesses) {
	g.checkWatching(r)
	updates := r.updates
	for i := range updates {
		g.history(&updates[i])
	}
	for _, p := range r.pages {
		sum := g.page(p.buffer, p.index)
		reads, writes := p.certain[race.Read], p.certain[race.Write]
		if sum.detail == nil && (reads|writes)&sum.certain[race.Write]|writes&sum.certain[race.Read] == 0 {
			sum.add(p, r.block)
		} else {
			updates = p.appendCertain(updates)
		}
	}
	// A block's accesses are all checked before any is added, so that they do not meet each other.
	disordered := map[unitOf]bool{}
	for i := range updates {
		if u := &updates[i]; g.check(k, r.block, u) {
			disordered[unitOf{u.buffer, u.unit}] = true
		}
	}
	for i := range updates {
		g.add(k, r.block, &updates[i])
	}
	// A unit that the block surely wrote ends as the block left it.
	for _, p := range r.pages {
		for i := range alu.Each(p.certain[race.Write]) {
			g.set(p.buffer, p.index<<pageBits+int64(i), p.values[i])
		}
	}
	for _, u := range r.updates {
		if disordered[unitOf{u.buffer, u.unit}] && !k.followsAtomics() {
			g.set(u.buffer, u.unit, loader.Arbitrary(u.who.site()))
		}
	}
	for _, p := range r.poisoners {
		p.buffer.notePoison(p.unit, g.event(blockAccessor{uint32(r.block), p.who}, ""))
	}
}

type unitOf struct {
	buffer *Buffer
	unit   int64
}

// checkWatching restarts the launch if one block wrote what another read without a record.
func (g *ledger) checkWatching(r *Accesses) {
	for _, b := range r.unwatched {
		g.buffers[b.region].unwatched = true
		if g.buffers[b.region].written {
			panic(watch(b))
		}
	}
	for _, p := range r.pages {
		if state := &g.buffers[p.buffer.region]; p.changed != 0 {
			state.written = true
			if state.unwatched {
				panic(watch(p.buffer))
			}
		}
	}
}

func (sum *ledgerPage) add(p *blockPage, block int64) {
	sum.varied |= p.varied
	for kind, units := range p.certain {
		for i := range alu.Each(units &^ sum.certain[kind]) {
			sum.accessors(race.Kind(kind))[i] = blockAccessor{uint32(block), p.who[kind][i]}
		}
		sum.certain[kind] |= units
	}
}

func (sum *ledgerPage) accessors(kind race.Kind) *[1 << pageBits]blockAccessor {
	if sum.who[kind] == nil {
		sum.who[kind] = new([1 << pageBits]blockAccessor)
	}
	return sum.who[kind]
}

// appendCertain lists p's certain accesses as updates.
func (p *blockPage) appendCertain(updates []update) []update {
	for kind, units := range p.certain {
		for i := range alu.Each(units) {
			updates = append(updates, update{
				buffer: p.buffer, unit: p.index<<pageBits + int64(i), kind: race.Kind(kind),
				who: p.who[kind][i], guard: term.True, value: p.values[i], varied: p.varied>>i&1 != 0,
			})
		}
	}
	return updates
}

func (g *ledger) history(u *update) (*ledgerPage, *unitHistory) {
	sum := g.page(u.buffer, u.unit>>pageBits)
	if sum.detail == nil {
		sum.detail = new([1 << pageBits]unitHistory)
		for i := range sum.detail {
			h := &sum.detail[i]
			h.guards[race.Read] = term.Term(sum.certain[race.Read] >> i & 1)
			if sum.certain[race.Write]>>i&1 != 0 {
				h.guards[race.Write], h.values[race.Write] = term.True, sum.result.values[i]
				h.varied = term.Term(sum.varied >> i & 1)
			}
		}
	}
	return sum, &sum.detail[u.unit&pageMask]
}

// check reports u's races with earlier blocks, and whether it is an atomic that does not
// commute with theirs.
func (g *ledger) check(k *Block, block int64, u *update) (disordered bool) {
	sum, h := g.history(u)
	for kind, when := range h.guards {
		earlier, areStrong := race.Kind(kind), u.strong != 0 && u.strong == h.strong[kind]
		switch {
		case when == term.False || earlier == race.Read && u.kind == race.Read:
			continue
		case earlier == race.Atomic && u.kind == race.Atomic:
			disordered = h.values[kind] != u.value || u.value.IsUntracked()
			continue
		case areStrong && isPoll(earlier, u.kind):
			g.launch.notePolled(fault.FromGlobal + u.buffer.region)
			continue
		case areStrong && (earlier != race.Write || u.kind != race.Write) && g.launch.OnSignal != nil:
			g.launch.needsJoint()
		case g.launch.mayStartRetry(earlier, u.kind):
			if doubt := g.launch.undecidedRetry(u.who.site()); doubt != nil {
				panic(doubt)
			}
			continue
		case earlier == race.Write && u.kind == race.Write && !u.varied:
			when = k.Or(h.varied, k.And(when, k.Differ(u.buffer.shift, h.values[kind], u.value)))
		}
		first := sum.who[kind][u.unit&pageMask]
		standing := fault.Definite
		if areStrong {
			standing = g.launch.standingOfStrong(earlier, u.kind, false)
		}
		key := fault.Key{Sites: [2]loader.Site{first.who.site(), u.who.site()}, When: k.And(u.guard, when), Standing: standing}
		if _, ok := g.seen[key]; ok || key.When == term.False || !areStrong && g.launch.heap.isSpeculation(u.buffer, earlier, u.kind) {
			continue
		}
		if !areStrong && g.launch.idle.excuses(earlier, u.kind, first.who.site(), u.who.site()) {
			read, write := first, blockAccessor{uint32(block), u.who}
			if u.kind == race.Read {
				read, write = write, read
			}
			site := readSite{unitOf{u.buffer, u.unit}, read.who.site()}
			g.launch.racingReads = append(g.launch.racingReads, racingRead{site, threadID{write.block, uint32(write.who.thread())}})
			continue
		}
		g.seen[key] = struct{}{}
		at := u.buffer.placeOf(u.unit << u.buffer.shift)
		g.launch.Faults = append(g.launch.Faults, fault.Fault{
			Kind: finding.Race, When: key.When, Standing: standing, Element: elementAt(at),
			Problem: "and nothing orders two blocks of a launch",
			Advice:  "Give each block its own elements, use atomics on both sides, or split the work into two launches.",
			Events: []fault.Event{
				g.event(first, verbs[earlier]+" "+at.String()),
				g.event(blockAccessor{uint32(block), u.who}, verbs[u.kind]+" "+at.String()),
			},
		})
	}
	return disordered
}

func (g *ledger) event(a blockAccessor, action string) fault.Event {
	return g.launch.Event(int64(a.block), a.who.thread(), a.who.site(), action)
}

// add merges u into its unit's history and value.
func (g *ledger) add(k *Block, block int64, u *update) {
	sum, h := g.history(u)
	b, earlier := u.buffer, h.guards[u.kind]
	if earlier != term.True || h.strong[u.kind] != 0 && u.strong == 0 {
		sum.accessors(u.kind)[u.unit&pageMask] = blockAccessor{uint32(block), u.who}
	}
	if earlier == term.False {
		h.strong[u.kind] = u.strong
	} else if h.strong[u.kind] != u.strong {
		h.strong[u.kind] = 0
	}
	h.guards[u.kind] = k.Or(earlier, u.guard)
	current := func(unit int64) term.Term { return g.current(k.Builder, b, unit) }
	switch width := term.Type(8 << b.shift); u.kind {
	case race.Write:
		if earlier == term.False {
			h.values[race.Write] = u.value
		}
		changes := k.And(k.And(earlier, u.guard), k.Differ(b.shift, h.values[race.Write], u.value))
		h.varied = k.Or(k.Or(h.varied, term.Term(term.Truth(u.varied))), changes)
		h.values[race.Write] = k.Select(width, u.guard, u.value, h.values[race.Write])
		g.set(b, u.unit, k.Overwrite(width, u.guard, u.value, current(u.unit)))
	case race.Atomic:
		if earlier != term.False && h.values[race.Atomic] != u.value {
			u.value = term.Arbitrary(0)
		}
		h.values[race.Atomic], b.Accumulated = u.value, true
		if size := u.effect.Type.Width(); size != 0 {
			old := gather(k.Builder, b.shift, u.unit<<b.shift, int64(size/8), current)
			old = fault.Stamp(k.Builder, old, u.who.site(), fault.FromGlobal+b.region)
			value := k.Select(u.effect.Type, u.guard, u.effect.Apply(k.Builder, old), old)
			for i := range size / width.Width() {
				g.set(b, u.unit+int64(i), k.Slice(value, size, i*width.Width(), width.Width()))
			}
		}
	}
}

func (g *ledger) current(terms *term.Builder, b *Buffer, unit int64) term.Term {
	if p := g.page(b, unit>>pageBits).result; p.has(unit) {
		return p.values[unit&pageMask]
	}
	return b.unit(terms, unit)
}

func (g *ledger) set(b *Buffer, unit int64, value term.Term) {
	sum := g.page(b, unit>>pageBits)
	if sum.result == nil {
		sum.result = new(page)
	}
	sum.result.set(unit, value)
}

// apply makes the launch's writes visible to what follows it.
func (g *ledger) apply(isPartial bool) {
	launch := g.launch.Shape // a copy, so that an author does not keep the ledger alive
	for region := range g.buffers {
		b := g.launch.heap.buffers[region]
		for index, sum := range g.buffers[region].pages.all() {
			if sum.result == nil {
				continue
			}
			sum.sign(b, index, &launch)
			if old := b.pages.get(index); old != nil {
				for i := range alu.Each(old.written &^ sum.result.written) {
					sum.result.values[i] = old.values[i]
				}
				sum.result.written |= old.written
			}
			b.pages.set(index, sum.result)
			b.version++
			b.partial = b.partial || isPartial
		}
	}
}
