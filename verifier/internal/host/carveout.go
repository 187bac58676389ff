package host

import "warpproof/internal/ptx"

// A multiprocessor divides one memory between its cache and the shared memory of its blocks. Host code may say how, which
// changes no value, but may leave room for fewer blocks at once. The rules are those of NVIDIA's cuda_occupancy.h.

// A cachePreference is a cudaFuncCache.
type cachePreference int64

const (
	prefersNone cachePreference = iota
	_
	prefersCache
	prefersEqual
)

type carveouts struct {
	sharedPercents   map[*ptx.Function]int64
	cachePreferences map[*ptx.Function]cachePreference // that of the device is under nil
}

var _ = effects.add(table{
	"__wp_set_carveout":     request.setCarveout,
	"__wp_set_kernel_cache": func(r request) { r.cachePreferences[r.kernel()] = cachePreference(r.Int(1)) },
	"__wp_set_device_cache": func(r request) { r.cachePreferences[nil] = cachePreference(r.Int(0)) },
})

func (r request) setCarveout() {
	const byDefault = -1
	var status int64
	switch kernel, percent := r.kernel(), r.Int(1); {
	case percent == byDefault:
		delete(r.sharedPercents, kernel)
	case 0 <= percent && percent <= 100:
		r.sharedPercents[kernel] = percent
	default:
		r.lastError, status = errorInvalidValue, errorInvalidValue
	}
	r.Return(status)
}

// cachePercent returns how much of the most shared memory that a multiprocessor can have a kernel gives up.
func (c *carveouts) cachePercent(kernel *ptx.Function) int64 {
	if shared, ok := c.sharedPercents[kernel]; ok {
		return 100 - shared
	}
	preference := c.cachePreferences[kernel]
	if preference == prefersNone {
		preference = c.cachePreferences[nil]
	}
	return map[cachePreference]int64{prefersCache: 100, prefersEqual: 50}[preference]
}
