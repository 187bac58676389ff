package joint

import (
	"slices"
	"sort"

	"warpproof/verifier/internal/machine/internal/causality"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A History is all that one run did to the Arrays of a launch.
type History struct {
	Changes []*Change // by Time, from 1
	Cells   []*Cell
	// Polled has the arrays in which a strong read met a write that was not yet known to precede it.
	Polled map[*memory.Array]bool

	terms *term.Builder
	pages map[pageKey]*[pageSize]*Cell
	last  struct {
		pageKey
		cells *[pageSize]*Cell
	}
}

const pageSize = 32

type pageKey struct {
	array *memory.Array
	index int64
}

// A Thread is one of a launch.
type Thread struct {
	Block int64
	Index int
}

// A Change is a write or an atomic.
type Change struct {
	memory.Datum
	memory.Effect
	By    Thread
	Site  loader.Site
	Kind  race.Kind
	Guard term.Term
	After term.Term // what it left in the datum
	Time  int32
	// IsHeeded is set for an atomic whose result matters.
	IsHeeded bool
	isWide   bool
	span     *Span
	sending  *causality.Sending // or nil
}

// A Cell is one unit of an Array.
type Cell struct {
	*memory.Array
	Unit    int64
	Changes []*Change
	Values  []term.Term // before the first change, and after each
	// IsContended is set if several threads accessed it.
	IsContended bool
	Polls       []Poll

	visitor Thread
	isRead  bool
	rivals  Rivals
	mail    *mail
}

// A Poll is a strong read that saw so many changes. A thread's repeats are left out.
type Poll struct {
	By      Thread
	Site    loader.Site
	Changes int
	Time    int32
}

// maxChanges keeps a History within about a gigabyte.
const maxChanges = 1 << 21

func newHistory(terms *term.Builder) *History {
	return &History{Polled: map[*memory.Array]bool{}, terms: terms, pages: map[pageKey]*[pageSize]*Cell{}}
}

// Time is that of the last change.
func (h *History) Time() int32 { return int32(len(h.Changes)) }

func (h *History) Cell(a *memory.Array, unit int64) *Cell {
	if key := (pageKey{a, unit / pageSize}); key != h.last.pageKey {
		h.last.pageKey, h.last.cells = key, memo.Get(h.pages, key, func() *[pageSize]*Cell { return new([pageSize]*Cell) })
	}
	cell := &h.last.cells[unit%pageSize]
	if *cell == nil {
		*cell = &Cell{Array: a, Unit: unit, Values: append(make([]term.Term, 0, 2), a.Initial(h.terms, unit)), visitor: Thread{Block: -1}}
		h.Cells = append(h.Cells, *cell)
	}
	return *cell
}

// FirstCell returns that of a datum's lowest unit.
func (h *History) FirstCell(d memory.Datum) *Cell { return h.Cell(d.Array, d.Offset>>d.Shift) }

// ChangesBy returns how many of its changes had happened at a time.
func (c *Cell) ChangesBy(time int32) int {
	return sort.Search(len(c.Changes), func(i int) bool { return c.Changes[i].Time > time })
}

// Datum returns the cell's own bytes.
func (c *Cell) Datum() memory.Datum {
	return memory.Datum{Array: c.Array, Offset: c.Unit << c.Shift, Size: 1 << c.Shift}
}

// ValueAt returns what a datum held at a time.
func (h *History) ValueAt(d memory.Datum, time int32) term.Term {
	return d.Gather(h.terms, func(unit int64) term.Term {
		c := h.Cell(d.Array, unit)
		return c.Values[c.ChangesBy(time)]
	})
}

func (h *History) add(c *Change) {
	if len(h.Changes) == maxChanges {
		panic(term.Limit("blocks that signal each other make more than two million writes"))
	}
	h.Changes = append(h.Changes, c)
	c.Time = h.Time()
	first, end := c.Units()
	for unit := first; unit < end; unit++ {
		cell := h.Cell(c.Array, unit)
		value := h.terms.Overwrite(term.Type(8<<c.Shift), c.Guard, c.Piece(h.terms, c.After, unit), cell.Values[len(cell.Changes)])
		cell.Changes, cell.Values = append(cell.Changes, c), append(cell.Values, value)
	}
}

// leave hands the last value of each cell to the launch.
func (h *History) leave(l *memory.Launch) {
	for _, c := range h.Cells {
		if c.IsShared() {
			continue
		}
		if c.isRead || slices.ContainsFunc(c.Changes, func(c *Change) bool { return c.Kind == race.Atomic || c.Guard != term.True }) {
			l.NoteUse(c.Array, c.Unit)
		}
		if count := len(c.Changes); count > 0 {
			last := c.Changes[count-1]
			by := memory.Writer{Block: last.By.Block, Thread: last.By.Index, Site: last.Site, Kind: last.Kind}
			l.Leave(c.Array, c.Unit, c.Values[count], by)
		}
	}
}
