package simt

import (
	"iter"

	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// Unheeded returns what the running instruction finds in memory that other threads are changing. That is arbitrary,
// until it turns out to matter.
func (w *Warp) Unheeded() term.Term {
	w.unheeded[w.Site()] = true
	return loader.Arbitrary(w.Site())
}

// Heed is told of a value that reaches a branch, an address or global memory.
func (b *Block) Heed(value term.Term) {
	if site := loader.Site(value.Site()); value.IsArbitrary() && b.unheeded[site] && b.Launch.OnSignal != nil {
		b.Launch.OnSignal(site)
	}
}

// Resume has a Blocked path try its instruction again.
func (p *Path) Resume() { p.State, p.PC, p.Awaits = Runnable, p.PC-1, nil }

// Split makes some lanes of a path that waits a path of their own.
func (w *Warp) Split(p *Path, lanes uint32) *Path {
	if lanes == p.Mask {
		return p
	}
	part := *p
	part.Mask, p.Mask = lanes, p.Mask&^lanes
	w.Paths = append(w.Paths, &part)
	return &part
}

// Regroup makes one path of those that are Blocked at one instruction, on the same thing.
func (w *Warp) Regroup() {
	kept := w.Paths[:0]
next:
	for _, p := range w.Paths {
		for _, q := range kept {
			if p.State == Blocked && q.State == Blocked && p.Frame == q.Frame && p.PC == q.PC && p.join == q.join && p.Awaits == q.Awaits {
				q.Mask |= p.Mask
				continue next
			}
		}
		kept = append(kept, p)
	}
	w.Paths = kept
}

// A Point is a place in the code, with the calls that led there. Unlike a Frame, it is the same for every worker.
type Point struct {
	Function *loader.Function
	Base     loader.Site
	Calls    uint64 // a hash of where they return to
	PC       int32
}

func pointOf(f *Frame, pc int32) Point {
	p := Point{Function: f.Function, Base: f.Base, PC: pc}
	for ; f.Parent != nil; f = f.Parent {
		p.Calls = term.Mix(p.Calls+1, uint64(f.returnTo)+0x9e3779b97f4a7c15)
	}
	return p
}

func (p *Path) Point() Point { return pointOf(p.Frame, p.PC) }

// Joins yields where p will wait for other lanes, and for which.
func (p *Path) Joins() iter.Seq2[Point, uint32] {
	return func(yield func(Point, uint32) bool) {
		for j := p.join; j != nil && yield(pointOf(j.Frame, j.PC), j.lanes); j = j.parent {
		}
	}
}
