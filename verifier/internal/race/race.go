// Package race finds the accesses of one block that no synchronization orders.
//
// A barrier of the whole block starts an epoch and forgets everything before it. Within
// an epoch each cell lists who read, wrote and updated it. Threads of one epoch are
// unordered, unless __syncwarp or a counted barrier gave one a vector clock that covers
// the other (Lamport's happens-before, as in FastTrack by Flanagan and Freund).
//
// What an asynchronous instruction accesses outlasts an epoch, and has cells of its own: see transfer.go.
//
// The invariant: if an access conflicts with any earlier one, it conflicts with one that
// is still listed. A Strong read never stands in for a plain one.
package race

import (
	"warpproof/verifier/internal/term"
)

type Kind uint8

const (
	Read Kind = iota
	Write
	Atomic
	Kinds
)

// A Site says where in the source an access is. Package loader gives them out.
type Site uint32

// An Access is one thread's use of one cell.
type Access struct {
	Kind   Kind
	Thread int
	Site   Site
	Guard  term.Term // the inputs for which it happens
	// Value is what a Write stores. For an Atomic it names the operation, and atomics
	// with one Value commute.
	Value term.Term
	By    *Transfer // or nil for an ordinary access
	// LacksFence marks a write that precedes an access by a transfer, with no proxy fence between them.
	LacksFence bool
	// Strong is the size in bytes of a volatile or atomic access, and 0 for a plain one.
	Strong uint8
}

// A Cell is the shadow of the smallest piece of an array that is written by itself. The
// zero Cell, like one that an earlier block left, is unused.
type Cell struct {
	// epoch is even, plus one when further reads need no record.
	epoch uint32
	lists [Kinds]uint32
}

// An entry is an access by some lanes of a warp.
type entry struct {
	guard, value term.Term
	lanes        uint32
	site         Site
	clock        uint32
	next         uint32
	warp, strong uint8
	isPublished  bool
	mixed        bool // some entry after it has another value
}

// A Detector checks the blocks that one goroutine runs, one after another.
type Detector struct {
	// Conflict is told of two unordered accesses that are not both reads, and are not
	// writes or atomics with the same Value.
	Conflict func(earlier, later Access)
	// Agreement, if set, is told of unordered writes of one value.
	Agreement func(value term.Term)
	// Doubts, if set, reports whether writes of one tracked term are for Conflict all the same.
	Doubts func(value term.Term) bool

	// OnSync, if set, is told of each Sync.
	OnSync func(warp int, lanes uint32)

	epoch   uint32
	entries []entry
	free    uint32

	clocked bool
	now     uint32
	known   []*Clock // by thread
	met     []uint32 // by warp, when all of it was last at one instruction
	agents  int

	epochStart  uint32 // all before this time is ordered
	spare       []Transfer
	transitions [Kinds]transition
	newest      *use
}

// Begin starts a block. If it is clocked, it may call Sync, Arrive and Depart.
func (d *Detector) Begin(threads int, clocked bool) {
	d.clocked, d.now, d.agents = clocked, 0, 0
	d.known, d.met = d.known[:0], d.met[:0]
	if clocked {
		d.known, d.met = append(d.known, make([]*Clock, threads)...), append(d.met, make([]uint32, threads/32)...)
		for thread := range d.known {
			d.known[thread] = &nothing
		}
	}
	d.Barrier()
}

// Barrier orders everything so far before everything that follows, but for the transfers that no thread has seen complete.
func (d *Detector) Barrier() {
	d.epoch += 2
	if d.epoch == 0 {
		panic(term.Limit("a launch passes more than two billion barriers"))
	}
	d.entries, d.free = append(d.entries[:0], entry{}), 0
	d.now++
	d.epochStart = d.now
	all, last := &nothing, &nothing
	for _, known := range d.known {
		if known != last && known != &nothing {
			if all == &nothing {
				all = &Clock{}
			}
			all.joinCompletions(known)
		}
		last = known
	}
	for thread := range d.known {
		d.known[thread] = all
	}
}

// Epoch grows with each Barrier.
func (d *Detector) Epoch() uint32 { return d.epoch }

// Precedes reports whether all the accesses that c was told of came before an Epoch.
func (c *Cell) Precedes(epoch uint32) bool { return c.epoch < epoch }

// Saturated reports whether a read of c can be left out: nothing wrote it in this epoch,
// and any write would already conflict with one of its readers.
func (d *Detector) Saturated(c *Cell) bool { return c.epoch == d.epoch+1 }

// Record checks an access against the earlier ones of its epoch, and remembers it.
func (d *Detector) Record(c *Cell, a *Access) {
	if c.epoch&^1 != d.epoch {
		*c = Cell{epoch: d.epoch}
		c.lists[a.Kind] = d.push(a, a.Value, 0)
		return
	}
	c.epoch = d.epoch
	value := a.Value
	for kind := range Kinds {
		if c.lists[kind] != 0 && (kind != Read || a.Kind != Read) {
			value = d.check(&c.lists[kind], kind, a, value)
		}
	}
	if d.remember(&c.lists[a.Kind], a, value) && a.Kind == Read && a.Strong == 0 && c.lists[Write]|c.lists[Atomic] == 0 {
		c.epoch++
	}
}

// Collide checks two writes of a cell by one instruction.
func (d *Detector) Collide(a, b Access) {
	if a.Value != b.Value || a.Value.IsUntracked() {
		d.Conflict(a, b)
	} else if d.Agreement != nil {
		d.Agreement(a.Value)
	}
}

// check reports a's conflicts with a list, and returns the value to list a under.
func (d *Detector) check(link *uint32, kind Kind, a *Access, value term.Term) term.Term {
	keptOverwritten := false
	for *link != 0 {
		e := &d.entries[*link]
		same := kind == a.Kind && e.value == value && !value.IsUntracked() && (kind != Write || d.Doubts == nil || !d.Doubts(value))
		if same && kind == Atomic && !e.mixed {
			break // a commutes with the rest of the list too
		}
		if lanes := d.unordered(e, a.Thread, false); lanes != 0 {
			if !same {
				later := *a
				later.Value = value
				d.Conflict(e.access(kind, lanes), later)
				// Either the two values are equal or there is a race. So later writes
				// need comparing with only one of them.
				if kind == Write && a.Kind == Write && e.guard == term.True && a.Guard == term.True {
					value = e.value
				}
			} else if kind == Write && d.Agreement != nil {
				d.Agreement(value)
			}
		} else if a.Kind == Write && a.Guard == term.True {
			// Whatever conflicts with e conflicts with a too, except a write of a's value.
			if kind == Write && (same || keptOverwritten) {
				d.unlink(link)
				continue
			}
			keptOverwritten = kind == Write && e.guard == term.True
		}
		link = &e.next
	}
	return value
}

// remember lists an access, and reports whether the list now stands for every thread.
func (d *Detector) remember(head *uint32, a *Access, value term.Term) (full bool) {
	warp, lane := uint8(a.Thread/32), uint32(1)<<(a.Thread%32)
	if a.Guard == term.True {
		if !d.clocked {
			// With no clocks, one of any two threads is unordered with whoever comes next.
			others := 0
			for i := *head; i != 0; i = d.entries[i].next {
				if e := &d.entries[i]; e.guard != term.True || e.value != value || e.strong != a.Strong {
					break
				} else if e.warp != warp || e.lanes != lane {
					others++
				} else if others == 0 {
					return false
				}
			}
			if others < 2 {
				*head = d.push(a, value, *head)
			}
			return others > 0
		}
		for link := head; *link != 0 && d.entries[*link].warp == warp; {
			e := &d.entries[*link]
			if e.guard != term.True || e.value != value || e.strong != a.Strong || e.isPublished {
				break
			}
			if e.clock == d.now && (e.site == a.Site || e.lanes&lane != 0) {
				e.lanes |= lane
				return false
			}
			e.lanes &^= lane
			if e.lanes == 0 {
				d.unlink(link)
			} else {
				link = &e.next
			}
		}
	}
	*head = d.push(a, value, *head)
	return false
}

func (d *Detector) push(a *Access, value term.Term, next uint32) uint32 {
	mixed := a.Kind == Atomic && next != 0 && (d.entries[next].mixed || d.entries[next].value != value)
	e := entry{a.Guard, value, 1 << (a.Thread & 31), a.Site, d.now, next, uint8(a.Thread >> 5), a.Strong, false, mixed}
	if i := d.free; i != 0 {
		d.free, d.entries[i] = d.entries[i].next, e
		return i
	}
	d.entries = append(d.entries, e)
	return uint32(len(d.entries) - 1)
}

func (d *Detector) unlink(link *uint32) {
	i := *link
	*link = d.entries[i].next
	d.entries[i].next, d.free = d.free, i
}
