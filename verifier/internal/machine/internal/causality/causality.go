// Package causality follows which accesses precede which, by the rules of the PTX memory model (PTX ISA,
// "Memory Consistency Model"): barriers, release and acquire patterns, their scopes, and the order of fence.sc.
//
// It knows nothing of values. Its user says which write each read observes, and hands over that write's Message.
package causality

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
)

// A reach is whom a release or an acquire is good for. A cluster counts as a block, since it has only one here.
type reach uint8

const (
	near reach = iota // the thread's own block
	wide              // the whole GPU
	reaches
)

func reachOf(scope ir.Scope) reach {
	if scope >= ir.DeviceScope {
		return wide
	}
	return near
}

func releases(o ir.Order) bool { return o >= ir.Release }

func acquires(o ir.Order) bool { return o == ir.Acquire || o >= ir.AcquireRelease }

// A past is what preceded some point of a thread. Of the spans in own, that is only the thread's lane, so
// the lanes of a warp can share one.
type past struct{ others, own Set }

func (p past) of(lanes uint32) Set { return p.others.Union(p.own.within(lanes)) }

// A view is what a thread knows. It never changes.
type view struct {
	known Set // precedes its next access
	// behind has also what it has only heard of, with nothing to order it.
	behind   Set
	released [reaches]past // by its last fence, for any strong write to carry
	heard    [reaches]Set  // from strong reads, for its next fence to acquire

	// Two fence.sc are ordered one way or the other, so they work even if a barrier lies between a fence and the
	// signal. These two are therefore handed on at barriers.
	flushed      past
	heardFlushed Set

	// A release goes on with the thread's later writes to the same address, and an acquire takes in its earlier reads.
	address, source uint64
	atAddress       [reaches]past
	fromSource      [reaches]Set
}

// A Flow is what each thread of one block knows.
type Flow struct {
	warps []warp
	// Absent has spans that cannot be part of a run that has come this way.
	Absent Set
}

type warp struct {
	views *[32]*view
	open  Set // its spans since the last barrier
}

func uniform(v *view) *[32]*view {
	views := new([32]*view)
	for lane := range views {
		views[lane] = v
	}
	return views
}

// NewFlow returns that of a block whose threads all know a set.
func NewFlow(warps int, known Set) *Flow {
	f, views := &Flow{warps: make([]warp, warps)}, uniform(&view{known: known})
	for i := range f.warps {
		f.warps[i].views = views
	}
	return f
}

// A Standpoint is what the lanes of a warp know during one span.
type Standpoint struct {
	warp
	absent Set
}

// Enter starts a span of a warp.
func (f *Flow) Enter(index int, span Span) Standpoint {
	f.warps[index].open = f.warps[index].open.Union(Only(span, allLanes))
	return f.Standpoint(index)
}

func (f *Flow) Standpoint(warp int) Standpoint { return Standpoint{f.warps[warp], f.Absent} }

// Follows reports whether one lane's accesses come after those of a lane of some span, if those happen at all.
func (s *Standpoint) Follows(lane int, span Span, itsLane int) bool {
	return s.views[lane].known.Has(span, itsLane) || lane == itsLane && s.open.Has(span, lane) || s.absent.Has(span, itsLane)
}

// Excludes reports whether no run has both this span and another.
func (s *Standpoint) Excludes(span Span) bool { return s.absent.Has(span, 0) }

// HasHeardOf is Follows for signals that may lack their fences.
func (s *Standpoint) HasHeardOf(lane int, span Span, itsLane int) bool {
	return s.views[lane].behind.Has(span, itsLane)
}

// change gives some lanes of a warp new views. Lanes that shared one go on to share.
func (f *Flow) change(index int, lanes uint32, edit func(*view)) {
	w := &f.warps[index]
	var before, after *view
	views := *w.views
	for lane := range alu.Each(lanes) {
		if views[lane] != before {
			edited := *views[lane]
			edit(&edited)
			before, after = views[lane], views[lane]
			if edited != *before {
				after = new(edited)
			}
		}
		views[lane] = after
	}
	if views != *w.views {
		w.views = new(views)
	}
}

// Meet is a barrier of some lanes of each warp.
func (f *Flow) Meet(lanes []uint32) {
	var all view
	for i, members := range lanes {
		w := &f.warps[i]
		if members != 0 {
			all.known = all.known.Union(w.open.within(members))
		}
		for members != 0 {
			v, alike := w.views[alu.FirstLane(members)], uint32(0)
			for lane := range alu.Each(members) {
				if w.views[lane] == v {
					alike |= 1 << lane
				}
			}
			all.share(v.known, v.behind, v.flushed.of(alike), v.heardFlushed)
			members &^= alike
		}
	}
	for i, members := range lanes {
		f.change(i, members, func(v *view) {
			v.known, v.behind, v.flushed, v.heardFlushed = all.known, all.behind, all.flushed, all.heardFlushed
		})
		if members == allLanes {
			f.warps[i].open = Set{}
		}
	}
}

func (v *view) share(known, behind, flushed, heardFlushed Set) {
	v.known, v.behind = v.known.Union(known), v.behind.Union(behind)
	v.flushed.others, v.heardFlushed = v.flushed.others.Union(flushed), v.heardFlushed.Union(heardFlushed)
}

func (v *view) acquire(r reach, heard [reaches]Set) {
	for _, s := range heard[:r+1] {
		v.known = v.known.Union(s)
	}
}

func (v *view) release(r reach, open Set, into *[reaches]past) {
	for i := range r + 1 {
		into[i] = past{v.known, open}
	}
}

// Fence is one by some lanes of a warp.
func (f *Flow) Fence(index int, lanes uint32, op *ir.Fence) {
	r, open := reachOf(op.Scope), f.warps[index].open
	f.change(index, lanes, func(v *view) {
		if acquires(op.Order) {
			v.acquire(r, v.heard)
		}
		if op.Order == ir.Sequential && r == wide {
			v.known = v.known.Union(v.heardFlushed)
			v.flushed = past{v.known.Union(v.flushed.others), open}
		}
		if releases(op.Order) {
			v.release(r, open, &v.released)
		}
	})
}
