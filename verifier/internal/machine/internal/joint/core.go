package joint

import (
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// A Core runs one block at a time. Its methods stop the block by panicking, as instructions do.
type Core interface {
	Start(block int64, with memory.Joint)
	// Proceed runs until no thread can go on, and reports whether that is because all have ended.
	Proceed() bool
	// Deadlock records where the threads are stuck.
	Deadlock()
	// Release ends the use of the core.
	Release()

	Threads() *simt.Block
	Memory() *memory.Block
	// Barriers returns the state of all that the threads can wait for, other than memory.
	Barriers() []int64
}

// A Grid is a launch, with what it takes to run its blocks.
type Grid struct {
	*memory.Launch
	Terms   *term.Builder
	NewCore func() Core
	// Residency bounds how many of the blocks the GPU holds at once. It may be slow.
	Residency func() (surely, atMost int64)
	GPU       string // its name, with the article
}

// A Digest stands for a sequence of words, or as a sum for a multiset of those. With 128 bits, two never collide.
type Digest [2]uint64

func (d Digest) With(words ...uint64) Digest {
	for _, x := range words {
		first := term.Mix(d[0]^x^0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
		d = Digest{first + d[1], term.Mix(d[1]+x+0xc2b2ae3d27d4eb4f, 0xa0761d6478bd642f) ^ first>>29}
	}
	return d
}

func (d Digest) Plus(other Digest) Digest  { return Digest{d[0] + other[0], d[1] + other[1]} }
func (d Digest) Minus(other Digest) Digest { return Digest{d[0] - other[0], d[1] - other[1]} }

func (d Digest) WithPoint(p simt.Point) Digest { return d.With(uint64(p.Base), p.Calls, uint64(p.PC)) }

// WithLanes adds what some lanes of a register hold, but not which lanes those are.
func (d Digest) WithLanes(r *alu.Register, lanes uint32) Digest {
	first := alu.FirstLane(lanes)
	d = d.With(r.At(first), uint64(term.Truth(r.IsSymbolic(first))))
	if r.Spread != 0 {
		for lane := range alu.Each(lanes) {
			if r.At(lane) != r.At(first) || r.IsSymbolic(lane) != r.IsSymbolic(first) {
				d = d.With(uint64(lane<<1|term.Truth(r.IsSymbolic(lane))), r.At(lane))
			}
		}
	}
	return d
}

// StateOfLanes returns where some lanes of a path are, and all that they may still use.
func StateOfLanes(w *simt.Warp, p *simt.Path, lanes uint32) Digest {
	d := Digest{}.WithPoint(p.Point()).With(uint64(p.State))
	for _, word := range w.AppendWords(nil, p) {
		d = d.WithLanes(word.Register, lanes)
	}
	if p.State == simt.AtCollective {
		for lane := range alu.Each(lanes) {
			d = d.With(uint64(w.Offers[lane]))
		}
	}
	return d
}

// StateOfWarp does not tell a warp from another that is in the same state.
func StateOfWarp(w *simt.Warp) (sum Digest) {
	for _, p := range w.Paths {
		d := StateOfLanes(w, p, p.Mask).With(uint64(p.Mask))
		for point, lanes := range p.Joins() {
			d = d.WithPoint(point).With(uint64(lanes))
		}
		sum = sum.Plus(d)
	}
	return sum
}

// StateOf returns all that decides what a block does from now on, apart from its number and the memory of the launch.
func StateOf(c Core) (sum Digest) {
	for _, w := range c.Threads().Warps {
		sum = sum.Plus(StateOfWarp(w).With(uint64(w.Index)))
	}
	for array, values := range c.Memory().SharedValues() {
		for unit, value := range values {
			if !value.IsPoison() {
				sum = sum.Plus(Digest{}.With(uint64(array)<<32|uint64(unit), uint64(value)))
			}
		}
	}
	for _, x := range c.Barriers() {
		sum = sum.With(uint64(x))
	}
	return sum
}
