// Package simt runs the threads of a block: it keeps their paths through branches and calls, lets
// them meet, and records their faults. It knows nothing of memory beyond a thread's own frames. An
// Interpreter gives the instructions their meaning.
package simt

import (
	"context"
	"sync/atomic"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/limits"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// A Shape is enough of a launch to name one of its threads.
//
// The blocks of a cluster run as one, so here its Grid counts clusters, and "block" means a whole cluster unless
// a rank is named. Its warps and threads are numbered through, with each rank starting on a new warp.
type Shape struct {
	Kernel      string
	Grid, Block [3]int64
	Cluster     [3]int64
	Host        bool // it is host code, which runs as one thread
}

// Event returns what a thread of a block did. Both have linear indices.
func (s *Shape) Event(block int64, thread int, site loader.Site, action string) fault.Event {
	rank, thread := thread/32/s.WarpsOfRank(), thread%(32*s.WarpsOfRank())
	return fault.Event{
		Site: site, Kernel: s.Kernel, Action: action, Host: s.Host, Block: s.BlockAt(block, rank),
		Thread: Coordinates(int64(thread), s.Block),
	}
}

// BlockAt returns the blockIdx of one rank of a cluster.
func (s *Shape) BlockAt(cluster int64, rank int) (at [3]int) {
	outer, inner := Coordinates(cluster, s.Grid), Coordinates(int64(rank), s.Cluster)
	for axis, size := range s.Cluster {
		at[axis] = outer[axis]*int(size) + inner[axis]
	}
	return at
}

// firstBlockOf returns the linear index, in the real grid, of the first block of a cluster.
func (s *Shape) firstBlockOf(cluster int64) int64 {
	at := s.BlockAt(cluster, 0)
	return int64(at[0]) + s.Grid[0]*s.Cluster[0]*(int64(at[1])+s.Grid[1]*s.Cluster[1]*int64(at[2]))
}

func (s *Shape) Ranks() int { return int(s.Cluster[0] * s.Cluster[1] * s.Cluster[2]) }

func (s *Shape) WarpsOfRank() int { return (s.Threads() + 31) / 32 }

// MaxWarps is the most that a cluster may have.
const MaxWarps = 128

func (s *Shape) Blocks() int64 { return s.Grid[0] * s.Grid[1] * s.Grid[2] }

func (s *Shape) Threads() int { return int(s.Block[0] * s.Block[1] * s.Block[2]) }

func (s *Shape) IsSerial() bool { return s.Threads() == 1 && s.Blocks() == 1 && s.Ranks() == 1 }

// Coordinates turns a linear index into one for each axis.
func Coordinates(linear int64, dims [3]int64) [3]int {
	return [3]int{int(linear % dims[0]), int(linear / dims[0] % dims[1]), int(linear / dims[0] / dims[1])}
}

// A Run is what all the launches of one run of a program share.
type Run struct {
	Context     context.Context
	Image       *loader.Image
	Log         *fault.Log
	Schedule    Schedule
	Order       Order
	Unoptimized bool
	MaxSteps    int64 // of one block, or 0 for no limit
}

// An Argument is a parameter's bytes, in words of four.
type Argument []term.Term

// Threads marks some of a block's, by warp.
type Threads [limits.MaxThreads / 32]uint32

// A Launch is what all the blocks of one attempt at a launch share.
type Launch struct {
	Run
	Shape
	Root        Frame
	Args        []Argument
	SharedBytes int64
	Workspace   uint64    // its address, or 0 unless the launch is cooperative
	Effects     ir.Effect // of the kernel and of all that it can call
	Triton      bool
	IsJoint     bool               // its blocks share live memory
	Chosen      map[int64]*Threads // by block, for those of which only some threads run
	Lap         int64              // blockIdx.x is so many grids further on
	Serial      int                // how many launches the run has made

	// OnPoison, if set, is the error that ends the attempt when an unwritten value matters.
	OnPoison error
	// OnSignal, if set, is told of a Site whose read of a signal has turned out to matter. It need not return.
	OnSignal func(loader.Site)
	Faults   []fault.Fault // of the blocks that are committed
	Stopped  atomic.Bool
}

// IsFenced reports whether the kernel can order other accesses with an atomic.
func (l *Launch) IsFenced() bool { return l.Effects&ir.Fences != 0 }

// Swaps reports whether the kernel has an atomicCAS.
func (l *Launch) Swaps() bool { return l.Effects&ir.Swaps != 0 }
