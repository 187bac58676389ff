package cost

import (
	"cmp"
	"slices"

	"warpproof/verifier/internal/limits"
)

// The resources that can limit a launch.
const (
	Issue      = "instruction issue"
	Arithmetic = "arithmetic"
	Tensor     = "tensor cores"
	Loads      = "loads and stores"
	Memory     = "memory bandwidth"
	Latency    = "latency"
)

// A Prediction is the model's view of a launch.
type Prediction struct {
	// Fastest is the time of its busiest resource, with the work spread over every SM and perfect
	// caches. Slowest is for its own grid, with no hits in L1 and nothing overlapped. Both are in seconds.
	Fastest, Slowest float64
	Limit            string
	Work             int64 // in cycles of one scheduler

	Occupancy      float64
	OccupancyLimit string
	SMsUsed        int64
	PeakFlops      float64 // a second, of the units that it mostly uses
}

type demand struct {
	resource string
	cycles   float64 // of one SM
}

func (g *GPU) demands(c *[metrics]int64) []demand {
	of := func(m Metric) float64 { return float64(c[m]) }
	return []demand{
		{Issue, of(Issues) / limits.Schedulers},
		{Arithmetic, max(of(SinglePipe)/g.SingleLanes, of(DoublePipe)/g.DoubleLanes)},
		{Tensor, of(TensorPipe) / g.TensorFlops},
		// L1 and shared memory are one unit. It looks up a line or moves 128 bytes in a cycle.
		{Loads, of(SharedPasses) + of(CacheLines) + of(Sectors)*SectorBytes/lineBytes + of(Atomics)},
	}
}

func busiest(demands []demand) demand {
	return slices.MaxFunc(demands, func(a, b demand) int { return cmp.Compare(a.cycles, b.cycles) })
}

// Predict models a launch that ran at least one block. threadRegisters is 0 if they are not known.
func (g *GPU) Predict(l *Launch, threadRegisters int64) Prediction {
	p := Prediction{Work: l.High[Issues], SMsUsed: min(l.Blocks, g.SMs), PeakFlops: 2 * g.SingleLanes}
	resident, scarce := g.multiprocessor().ResidentBlocks(l.Threads, l.SharedBytes, threadRegisters)
	resident = max(resident, 1) // a block may have been built for a larger GPU
	p.Occupancy, p.OccupancyLimit = float64(resident*ceilDiv(l.Threads, 32))/maxWarps, scarce

	// A span has every load miss the caches. At best they hit L2.
	shortestSpan := float64(l.Span*g.CacheLatency) / float64(g.GlobalLatency)

	sms, bytesPerCycle := float64(g.SMs), g.MemoryBandwidth/g.Clock
	limit := busiest(append(g.demands(&l.Low),
		demand{Memory, float64(l.Footprint) / bytesPerCycle * sms},
		demand{Latency, shortestSpan * float64(l.Blocks) / float64(resident)}))
	p.Limit, p.Fastest = limit.resource, limit.cycles/sms/g.Clock

	traffic, fromMemory := float64(l.High[Sectors]*SectorBytes), float64(l.Footprint)
	if l.Footprint > g.CacheBytes {
		fromMemory = traffic
	}
	share := float64(ceilDiv(l.Blocks, g.SMs)) / float64(l.Blocks) // of the busiest SM
	waves := float64(ceilDiv(l.Blocks, g.SMs*resident))
	busy := busiest(g.demands(&l.High)).cycles + traffic/g.CacheBandwidth
	p.Slowest = (waves*float64(l.Span) + share*busy + fromMemory/bytesPerCycle) / g.Clock

	if l.High[TensorPipe] > 0 {
		p.PeakFlops = g.TensorFlops
	} else if l.High[DoublePipe] > l.High[SinglePipe] {
		p.PeakFlops = 2 * g.DoubleLanes
	}
	p.PeakFlops *= sms * g.Clock
	return p
}
