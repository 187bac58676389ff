package ir

import (
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/tensormap"
)

var _ = define(Hint, map[string]func(*decoder){"fence": decodeFence, "membar": decodeFence})

func decodeFence(d *decoder) {
	order := AcquireRelease
	if d.in.Opcode == "membar" {
		order = Sequential
	}
	switch {
	case d.has("mbarrier_init"):
		d.emit(&PublishMbarriers{})
	case d.has("proxy"):
		d.proxyFence()
	default:
		fence := &Fence{d.takeOrder(order), takeFrom(d, scopes, ClusterScope)}
		if len(d.modifiers) > 0 { // it is restricted to some memory, so nothing may count on it
			fence.Order = Relaxed
		}
		d.emit(fence)
	}
	skip(d)
}

func (d *decoder) proxyFence() {
	switch kind := d.need("async", "async::generic", "tensormap::generic", "alias"); {
	case kind == "alias": // no memory has two addresses
	case kind == "tensormap::generic" && d.has("acquire"):
		d.emit(&AcquireMap{d.access(Generic, d.operands(2)[0], tensormap.Bytes)})
	case kind == "tensormap::generic":
		d.emit(&ProxyFence{race.TensorMaps})
	default:
		space := d.takeSpace()
		if space != Global {
			d.emit(&ProxyFence{race.AsyncShared})
		}
		if space != Shared && kind == "async" {
			d.emit(&ProxyFence{race.AsyncGlobal})
		}
	}
}
