package memory

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A block sees global memory as it was when the launch began, plus its own writes. If it
// would have seen another block's, the two race, and the ledger finds that.
//
// Reads are recorded only for buffers that the launch writes. Which those are is a guess:
// the first few thousand reads of each buffer are recorded, and if it is written after
// that, the launch starts again.
const recordedReads = 2048

// A bufferView is a worker's knowledge of a buffer during a launch.
type bufferView struct {
	pages     sparse[blockPage] // of the running block
	reads     int
	written   bool
	unwatched uint32 // the worker's count of blocks when it last skipped a record
}

// A blockPage is one block's use of 32 neighbouring units.
type blockPage struct {
	buffer *Buffer
	index  int64
	// certain marks the units that it accesses for every input. Atomics and the rest are
	// listed as updates.
	certain [race.Atomic]uint32
	changed uint32 // the units whose entry in values is valid
	varied  uint32 // those that were given two values
	polled  uint32 // those with a volatile read of just that unit among the updates

	values    [1 << pageBits]term.Term
	who       [race.Atomic][1 << pageBits]accessor
	cells     [1 << pageBits]race.Cell
	transfers *[1 << pageBits]race.TransferCell // made when first needed
}

// An accessor is a Site above the bits of a thread.
type accessor uint32

const threadBits = 12

func accessorOf(a *race.Access) accessor { return accessor(a.Site)<<threadBits | accessor(a.Thread) }

func (a accessor) site() loader.Site { return loader.Site(a >> threadBits) }

func (a accessor) thread() int { return int(a & (1<<threadBits - 1)) }

// An update is an access to global memory that is atomic or volatile, or happens only for some inputs.
type update struct {
	buffer *Buffer
	unit   int64
	kind   race.Kind
	strong uint8 // as in race.Access
	who    accessor
	guard  term.Term
	value  term.Term // as in race.Access
	varied bool      // the block wrote another value too
	// An atomic's effect is listed with its first unit.
	effect Effect
}

type poisoner struct {
	buffer *Buffer
	unit   int64
	who    accessor
}

// notePoison keeps the first few of each buffer, since only a buffer that has one is searched for unwritten values.
func (r *Accesses) notePoison(p poisoner) {
	if r.poisonCounts == nil {
		r.poisonCounts = map[*Buffer]int{}
	}
	r.poisonCounts[p.buffer]++
	if r.poisonCounts[p.buffer] <= maxPoisoners {
		r.poisoners = append(r.poisoners, p)
	}
}

// mayReadUnwatched reports whether a read of b needs no record and finds its first
// contents, and notes the skipped record if so.
func (k *Block) mayReadUnwatched(b *Buffer) bool {
	if !b.pages.isEmpty() || b.partial {
		return false
	}
	return k.launch.Host || k.skipsRecord(b)
}

func (k *Block) skipsRecord(b *Buffer) bool {
	view := &k.views[b.region]
	if view.written || k.launch.watched[b.region] {
		return false
	}
	if k.Joint != nil {
		k.launch.ledger.buffers[b.region].unwatched = true
	} else if view.unwatched != k.blocksRun {
		view.unwatched = k.blocksRun
		k.result.unwatched = append(k.result.unwatched, b)
	}
	return true
}

func watch(b *Buffer) retry { return retry{func(l *Launch) { l.watched[b.region] = true }} }

func (k *Block) page(b *Buffer, unit int64) *blockPage {
	pages, index := &k.views[b.region].pages, unit>>pageBits
	p := pages.get(index)
	if p != nil {
		return p
	}
	if last := len(k.pages) - 1; last >= 0 {
		p, k.pages = k.pages[last], k.pages[:last]
		p.certain, p.changed, p.varied, p.polled = [race.Atomic]uint32{}, 0, 0, 0
		clear(p.cells[:])
		if p.transfers != nil {
			clear(p.transfers[:])
		}
	} else {
		p = new(blockPage)
	}
	p.buffer, p.index = b, index
	pages.set(index, p)
	k.result.pages = append(k.result.pages, p)
	return p
}

// detect checks an access within the block.
func (k *Block) detect(p *blockPage, unit int64, access *race.Access) {
	i := unit & pageMask
	if access.By != nil {
		k.Races.Carry(&p.cells[i], p.transferCell(unit), access, race.AsyncGlobal)
	} else {
		if p.transfers != nil || access.Kind != race.Read && k.launch.Effects&ir.Signals != 0 {
			k.Races.Cross(p.transferCell(unit), access)
		}
		if cell := &p.cells[i]; access.Kind != race.Read || !k.Races.Saturated(cell) {
			k.Races.Record(cell, access)
		}
	}
}

// record is detect, and keeps the access for the check between blocks.
func (k *Block) record(p *blockPage, unit int64, access *race.Access) {
	k.detect(p, unit, access)
	i, bit := unit&pageMask, uint32(1)<<(unit&pageMask)
	polls := access.Kind == race.Read && access.Strong == 1<<p.buffer.shift
	switch guard := k.And(k.core.Assumed, access.Guard); {
	case access.Kind == race.Read && p.certain[race.Read]&bit != 0, polls && p.polled&bit != 0:
	case guard != term.True || access.Strong != 0:
		if polls && guard == term.True {
			p.polled |= bit
		}
		k.result.updates = append(k.result.updates, update{
			buffer: p.buffer, unit: unit, kind: access.Kind, strong: access.Strong,
			who: accessorOf(access), guard: guard, value: access.Value,
		})
	default:
		p.certain[access.Kind] |= bit
		p.who[access.Kind][i] = accessorOf(access)
	}
}

func (p *blockPage) transferCell(unit int64) *race.TransferCell {
	if p.transfers == nil {
		p.transfers = new([1 << pageBits]race.TransferCell)
	}
	return &p.transfers[unit&pageMask]
}

func (k *Block) current(p *blockPage, unit int64) term.Term {
	if p.changed>>(unit&pageMask)&1 != 0 {
		return p.values[unit&pageMask]
	}
	return p.buffer.unit(k.Builder, unit)
}

func (w *Warp) readGlobal(b *Buffer, unit int64, access *race.Access) term.Term {
	if w.launch.Host {
		w.heap.lineage.hostReads(b, unit)
		return b.unit(w.Builder, unit)
	}
	view := &w.views[b.region]
	if access.Kind == race.Read && (view.reads >= recordedReads || w.Joint != nil) && w.skipsRecord(b) {
		return b.unit(w.Builder, unit)
	}
	if w.isIdle(b, unit, access) {
		return fault.UnsetRegister
	}
	view.reads++
	p := w.page(b, unit)
	w.record(p, unit, access)
	return w.current(p, unit)
}

// setGlobal makes a unit hold value if access.Guard holds.
func (w *Warp) setGlobal(b *Buffer, unit int64, value term.Term, access *race.Access) {
	width := term.Type(8 << b.shift)
	if w.launch.Host {
		if access.Guard != term.True {
			value = w.Overwrite(width, access.Guard, value, b.unit(w.Builder, unit))
		}
		w.heap.lineage.hostWrites(w.Builder, b, unit, value)
		b.sign(unit, hostAuthor(access.Site))
		b.setUnit(unit, value)
		if w.Flags(value)&term.Poisoned != 0 {
			b.notePoison(unit, w.Event(0, ""))
		}
		return
	}
	view := &w.views[b.region]
	if view.unwatched != 0 {
		panic(watch(b))
	}
	w.Use(value)
	w.core.Heed(value)
	view.written = true
	p, bit := w.page(b, unit), uint32(1)<<(unit&pageMask)
	if access.Kind == race.Write {
		w.record(p, unit, access)
	}
	if w.Flags(value)&term.Poisoned != 0 {
		w.result.notePoison(poisoner{b, unit, accessorOf(access)})
	}
	if access.Guard != term.True {
		value = w.Overwrite(width, access.Guard, value, w.current(p, unit))
	}
	if p.changed&bit != 0 && (p.values[unit&pageMask] != value || value.IsUntracked()) {
		p.varied |= bit
	}
	p.values[unit&pageMask] = value
	p.changed |= bit
}

func (w *Warp) narrowGlobal(b *Buffer, shift uint) {
	if !w.launch.Host {
		panic(retry{func(l *Launch) { b.refine(l.heap.Builder, shift) }})
	}
	b.refine(w.Builder, shift)
}
