package cost

import "warpproof/verifier/internal/limits"

// A GPU is the figures that the model needs. docs/cost.md gives their sources.
type GPU struct {
	Name string
	SMs  int64
	// Clock is in hertz, and MemoryBandwidth in bytes a second.
	Clock, MemoryBandwidth float64
	SharedBytes            int64 // of an SM
	CacheBytes             int64 // of the L2

	// These are for one SM in one cycle. CacheBandwidth is its share of the L2's.
	SingleLanes, DoubleLanes, TensorFlops, CacheBandwidth float64

	// These are in cycles.
	ArithmeticLatency, SharedLatency, CacheLatency, GlobalLatency int64
}

// GPUs has the tables by the names that --gpu takes.
var GPUs = map[string]*GPU{
	"a100": {
		Name: "A100", SMs: 108, Clock: 1410e6, MemoryBandwidth: 1555e9, SharedBytes: 164 << 10, CacheBytes: 40 << 20,
		SingleLanes: 64, DoubleLanes: 32, TensorFlops: 2048, CacheBandwidth: 2007.9 / 108,
		ArithmeticLatency: 4, SharedLatency: 29, CacheLatency: 262, GlobalLatency: 466,
	},
	"h100": {
		Name: "H100", SMs: 132, Clock: 1980e6, MemoryBandwidth: 3352e9, SharedBytes: 228 << 10, CacheBytes: 50 << 20,
		SingleLanes: 128, DoubleLanes: 64, CacheBandwidth: 3942.4 / 114,
		TensorFlops:       4096 * 1830.0 / 1980, // tensor cores boost to a lower clock
		ArithmeticLatency: 4, SharedLatency: 29, CacheLatency: 263, GlobalLatency: 479,
	},
	"b200": {
		Name: "B200", SMs: 148, Clock: 1980e6, MemoryBandwidth: 7672e9, SharedBytes: 228 << 10, CacheBytes: 126 << 20,
		SingleLanes: 128, DoubleLanes: 64, TensorFlops: 2.25e15 / 148 / 1980e6,
		CacheLatency: 297, // 150 ns
		// No measurement of these is at hand, so they are the H100's.
		CacheBandwidth: 3942.4 / 114, ArithmeticLatency: 4, SharedLatency: 29, GlobalLatency: 479,
	},
}

// GPUFor returns the name of the newest of GPUs that is no newer than a compute capability, or else of the oldest.
func GPUFor(capability int) string {
	switch {
	case capability >= 100:
		return "b200"
	case capability >= 90:
		return "h100"
	}
	return "a100"
}

// maxWarps is what an SM of each GPU holds.
const maxWarps = 64

func (g *GPU) multiprocessor() limits.Multiprocessor {
	return limits.Multiprocessor{Warps: maxWarps, Blocks: 32, SharedBytes: g.SharedBytes}
}
