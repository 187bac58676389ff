package loader

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"warpproof/internal/ptx"
	"warpproof/internal/srcpos"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A Site is how the machine says where something happened: a line of the user's source, with the
// calls and the launch that led to it. It is a small number, which only its Image can read, so that
// it fits in a term and in the record of an access. 0 is nowhere.
//
// A function has a run of Sites for each Site that calls it, and an instruction holds its index in
// that run. So the Site that is running costs one addition.
type Site = race.Site

const (
	maxSites = 1 << 20
	// maxCalledSites leaves room for one run of each function with no caller, which serves when calls have used the rest.
	maxCalledSites = maxSites / 2
)

type siteTable struct {
	program    *ir.Program
	sourceMaps map[*ptx.Function]srcpos.SourceMap // of those that came from a Part
	entries    atomic.Pointer[[]siteEntry]        // by Site; only appended to, so read with no lock

	lock     sync.Mutex
	listings map[*ptx.Function]*listing
	runs     map[activation]Site // the one before the first of each
	given    map[givenPosition]Site
}

type siteEntry struct {
	at       *srcpos.Position // as far as the function that it is compiled into
	owner    *listing         // that function's, or nil
	caller   Site
	line     int32 // of the program's own text
	launched bool  // caller launched the function
}

// A listing numbers the positions of a function's code.
type listing struct {
	positions []*srcpos.Position // the first is nil
	indices   []Site             // into positions, by statement
	calls     []activation       // the direct ones, with an index for the caller
}

// An activation is a function with the Site that calls or launches it.
type activation struct {
	function *ptx.Function
	caller   Site
}

type givenPosition struct {
	file          srcpos.File
	line, standIn int
	caller        Site
}

func newSiteTable(program *ir.Program) *siteTable {
	t := &siteTable{program: program, listings: map[*ptx.Function]*listing{}, runs: map[activation]Site{}, given: map[givenPosition]Site{}}
	t.entries.Store(&[]siteEntry{{}})
	return t
}

func (t *siteTable) entry(s Site) siteEntry {
	if entries := *t.entries.Load(); int(s) < len(entries) {
		return entries[s]
	}
	return siteEntry{}
}

// Position returns what a Site stands for, or nil.
func (m *Image) Position(s Site) *srcpos.Position {
	if s == 0 {
		return nil
	}
	e := m.sites.entry(s)
	caller := m.Position(e.caller)
	if e.launched && caller != nil {
		caller = new(*caller)
		caller.Launches = true
	}
	return e.at.CalledFrom(caller)
}

// Arbitrary returns a value that the inputs do not determine, and that arose at a Site.
func Arbitrary(s Site) term.Term { return term.Arbitrary(uint32(s)) }

// Line returns the innermost line of the program's own text at a Site, or 0.
func (m *Image) Line(s Site) int { return int(m.sites.entry(s).line) }

// SiteOf returns the Site of a position outside the Image's code, such as a line of Python.
func (m *Image) SiteOf(p *srcpos.Position) Site {
	if p == nil {
		return 0
	}
	t, key := m.sites, givenPosition{line: p.Line, standIn: p.StandIn, caller: m.SiteOf(p.Caller)}
	if p.File != nil {
		key.file = *p.File
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.given[key] == 0 && t.hasRoom(1, maxCalledSites) {
		own := &srcpos.Position{File: p.File, Line: p.Line, StandIn: p.StandIn}
		t.given[key] = t.add([]*srcpos.Position{own}, siteEntry{caller: key.caller}) + 1
	}
	return t.given[key]
}

func (t *siteTable) hasRoom(more, limit int) bool { return len(*t.entries.Load())+more <= limit }

// add appends an entry like shared for each position, and returns the Site before the first.
func (t *siteTable) add(positions []*srcpos.Position, shared siteEntry) Site {
	entries := slices.Grow(*t.entries.Load(), len(positions))
	base := Site(len(entries) - 1)
	for _, at := range positions {
		e := shared
		e.at, e.line = at, int32(at.ProgramLine())
		if e.line == 0 {
			e.line = entries[e.caller].line
		}
		entries = append(entries, e)
	}
	t.entries.Store(&entries)
	return base
}

func (t *siteTable) listingOf(f *ptx.Function) *listing {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.list(f)
}

func (t *siteTable) list(f *ptx.Function) *listing {
	if l := t.listings[f]; l != nil {
		return l
	}
	l := &listing{positions: []*srcpos.Position{nil}, indices: make([]Site, len(f.Body)+1)}
	known := map[*srcpos.Position]Site{nil: 0}
	for i, at := range t.positionsOf(f) {
		index, isKnown := known[at]
		if !isKnown && len(l.positions) < maxSites-maxCalledSites {
			index, l.positions = Site(len(l.positions)), append(l.positions, at)
			known[at] = index
		}
		l.indices[i] = index
	}
	for _, in := range t.program.Function(f).Code {
		if call, ok := in.Op.(*ir.Call); ok && call.Callee != nil {
			l.calls = append(l.calls, activation{call.Callee, l.indices[in.Statement.Index]})
		}
	}
	t.listings[f] = l
	return l
}

// positionsOf returns the position of each instruction. Neighbours on one line share it.
func (t *siteTable) positionsOf(f *ptx.Function) []*srcpos.Position {
	positions, sourceMap := make([]*srcpos.Position, len(f.Body)), t.sourceMaps[f]
	mapped := map[*srcpos.Position]*srcpos.Position{}
	for i := range f.Body {
		switch in := &f.Body[i]; {
		case f.IsCUDA():
			if mapped[in.At] == nil {
				mapped[in.At] = sourceMap.Apply(in.At)
			}
			positions[i] = mapped[in.At]
		case i > 0 && in.Line == f.Body[i-1].Line:
			positions[i] = positions[i-1]
		default:
			positions[i] = sourceMap.Apply(&srcpos.Position{Line: in.Line})
		}
	}
	return positions
}

// Open returns what the index of an instruction is added to, in a function that a Site calls.
func (m *Image) Open(f *ptx.Function, caller Site) Site {
	m.sites.lock.Lock()
	defer m.sites.lock.Unlock()
	return m.sites.run(activation{f, caller})
}

func (t *siteTable) run(a activation) Site {
	if base, ok := t.runs[a]; ok {
		return base
	}
	l := t.list(a.function)
	positions := l.positions[1:]
	var base Site
	switch outer, recurs := t.outerCaller(l, a.caller); {
	case recurs:
		base = t.run(activation{a.function, outer})
	case t.hasRoom(len(positions), maxCalledSites) || a.caller == 0 && t.hasRoom(len(positions), maxSites):
		isLaunch := a.function.Kernel && !strings.HasPrefix(a.function.Name, ptx.GeneratedPrefix)
		base = t.add(positions, siteEntry{owner: l, caller: a.caller, launched: isLaunch})
	case a.caller != 0:
		base = t.run(activation{a.function, 0})
	}
	t.runs[a] = base
	return base
}

// outerCaller returns what called the function of l, if a Site is already within it.
func (t *siteTable) outerCaller(l *listing, s Site) (caller Site, ok bool) {
	for ; s != 0; s = t.entry(s).caller {
		if e := t.entry(s); e.owner == l {
			return e.caller, true
		}
	}
	return 0, false
}

// OpenKernel is Open for a launch. It numbers the kernel's calls ahead of its blocks, which would
// do so in an order that depends on the number of cores.
func (m *Image) OpenKernel(kernel *ptx.Function, caller Site) Site {
	const maxActivations = 1 << 12
	t, launch := m.sites, activation{kernel, caller}
	t.lock.Lock()
	defer t.lock.Unlock()
	pending := []activation{launch}
	for i := 0; i < len(pending) && i < maxActivations; i++ {
		a := pending[i]
		if _, isOpen := t.runs[a]; isOpen {
			continue
		}
		base := t.run(a)
		for _, call := range t.list(a.function).calls {
			pending = append(pending, activation{call.function, Within(base, call.caller, a.caller)})
		}
	}
	return t.run(launch)
}

// Within returns the Site of an instruction's index. Code of a library has that of its caller.
func Within(base, index, caller Site) Site {
	if index == 0 {
		return caller
	}
	return base + index
}

// Cause says in the user's words where an untracked value came from.
func (m *Image) Cause(t term.Term) string {
	switch {
	case !t.IsArbitrary():
		return "data"
	case t.Site() == 0:
		return "a skipped block, or an integer division by zero"
	}
	const what = "a value from %s that the inputs do not determine, such as one that depends on the order of atomics"
	return fmt.Sprintf(what, m.Position(Site(t.Site())))
}

// SourceMap returns what takes the lines of a function to those of the program. It is nil if they are the same.
func (m *Image) SourceMap(f *ptx.Function) srcpos.SourceMap { return m.sites.sourceMaps[f] }
