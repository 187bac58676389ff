package limits

import "warpproof/internal/gpu"

// The rules here are those of NVIDIA's cuda_occupancy.h.

const (
	// Schedulers is the count in a multiprocessor. Each has a quarter of its registers.
	Schedulers = 4
	// MaxRegisters is the most that a thread has.
	MaxRegisters = 255
)

// A Multiprocessor is what the blocks that run on one SM share.
type Multiprocessor struct {
	Warps, Blocks, SharedBytes int64
	// IsBeforeAmpere is set if it hands out shared memory in larger units, and reserves none for a block.
	IsBeforeAmpere bool
}

// MultiprocessorOf returns that of one of a target's GPUs.
func MultiprocessorOf(target string, model gpu.Model) Multiprocessor {
	p := model.Properties(target)
	m := Multiprocessor{Warps: p.Threads / 32, Blocks: p.Blocks, IsBeforeAmpere: gpu.Capability(target) < 80}
	m.SharedBytes = m.sharedTaken(Shared(target))
	return m
}

func (m Multiprocessor) sharedTaken(byBlock int64) int64 {
	if m.IsBeforeAmpere {
		return roundUp(byBlock, 256)
	}
	return roundUp(byBlock+1<<10, 128)
}

// WithCache returns m once a percentage of its shared memory is cache. What stays is one of a few sizes, and holds a block.
func (m Multiprocessor) WithCache(percent, byBlock int64) Multiprocessor {
	wanted := max(m.SharedBytes*(100-percent)/100, m.sharedTaken(byBlock))
	for _, kibibytes := range [...]int64{8, 16, 32, 64, 100, 132, 164, 196} {
		if size := kibibytes << 10; size >= wanted && (kibibytes >= 32 || !m.IsBeforeAmpere) {
			m.SharedBytes = min(m.SharedBytes, size)
			break
		}
	}
	return m
}

// ResidentBlocks returns how many blocks it holds at once, and what keeps it from holding all the
// warps that it can. threadRegisters is 0 if they are not known.
func (m Multiprocessor) ResidentBlocks(threads, sharedBytes, threadRegisters int64) (blocks int64, limit string) {
	warps := (threads + 31) / 32
	blocks = min(m.Blocks, m.Warps/warps)
	if blocks*warps < m.Warps {
		limit = "block size"
	}
	if fitting := m.SharedBytes / max(m.sharedTaken(sharedBytes), 1); fitting < blocks {
		blocks, limit = fitting, "shared memory"
	}
	if threadRegisters > 0 {
		ofScheduler := blockRegisters / Schedulers / (32 * roundUp(threadRegisters, registerGrain))
		if fitting := ofScheduler * Schedulers / warps; fitting < blocks {
			blocks, limit = fitting, "registers"
		}
	}
	return blocks, limit
}
