package machine

import (
	"fmt"
	"slices"

	"warpproof/internal/gpu"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/limits"
)

// residency returns how many of an admitted launch's blocks, or of its clusters, the run's GPU holds at once.
// Counting registers is slow, so the bounds are loose if each block can have a multiprocessor to itself.
// If the run is cancelled meanwhile, they are loose too.
func (d *Device) residency(l Launch) (surely, atMost int64) {
	multiprocessors, ranks := d.GPU.Properties(d.Image.Module.Target).Multiprocessors, l.Ranks()
	places := clusterPlaces(multiprocessors, ranks)
	if l.Units(false).Len() <= places {
		unknown, _ := d.multiprocessor().ResidentBlocks(l.Threads(), l.SharedBytes, 0)
		return places, max(places, multiprocessors*unknown/ranks)
	}
	least, most := d.Occupancy(l.Kernel, l.Threads(), l.SharedBytes, l.CachePercent)
	surely = places * max(least, 1) // a block that fits nowhere is refused for that
	return surely, max(surely, multiprocessors*most/ranks)
}

// clusterPlaces returns how many clusters surely fit with one block on each multiprocessor. A cluster lies within
// one group of about 16 multiprocessors. The groups differ from chip to chip, but are made of pairs.
func clusterPlaces(multiprocessors, ranks int64) int64 {
	groups, leftOver := (multiprocessors+15)/16, ranks-2+ranks%2
	return max((multiprocessors-groups*leftOver)/ranks, 1)
}

func (d *Device) multiprocessor() limits.Multiprocessor {
	return limits.MultiprocessorOf(d.Image.Module.Target, d.GPU)
}

// Occupancy bounds how many blocks of a kernel one multiprocessor holds. Both builds of a program get the same answer.
func (d *Device) Occupancy(kernel *ptx.Function, threads, dynamicShared, cachePercent int64) (surely, atMost int64) {
	holds := func(shared, registers int64) int64 {
		blocks, _ := d.multiprocessor().WithCache(cachePercent, shared).ResidentBlocks(threads, shared, registers)
		return blocks
	}
	kernel, err := kernel.Optimized(d.Context)
	if err != nil {
		return 0, holds(dynamicShared, 0)
	}
	shared := dynamicShared + kernel.SharedLayout().Size
	surely, atMost = holds(shared, limits.MaxRegisters), holds(shared, 0)
	if surely < atMost {
		if registers, err := kernel.RegistersUsed(d.Context); err == nil {
			atMost = holds(shared, int64(registers))
			if kernel.IsCUDA() || isWhole(kernel) {
				surely = atMost
			}
		}
	}
	return min(surely, d.surelyEquipped(kernel)), atMost
}

// isWhole reports whether a kernel has all its code. Triton's lacks libdevice, which takes registers too.
func isWhole(kernel *ptx.Function) bool {
	for f := range kernel.Reached() {
		if !f.Defined {
			return false
		}
	}
	return true
}

// surelyEquipped returns for how many blocks of a kernel a multiprocessor surely has barriers and tensor memory.
func (d *Device) surelyEquipped(kernel *ptx.Function) int64 {
	const allBarriers = 16
	blocks, barriers := d.multiprocessor().Blocks, int64(1)
	for f := range kernel.Reached() {
		for _, in := range f.Body {
			switch {
			case in.Opcode == "tcgen05":
				return 1
			case in.Opcode != "bar" && in.Opcode != "barrier" || len(in.Operands) == 0 || slices.Contains(in.Modifiers, "warp"):
				continue
			}
			number := in.Operands[0]
			if slices.Contains(in.Modifiers, "red") && len(in.Operands) > 1 {
				number = in.Operands[1]
			}
			if number.Kind == ptx.IntegerOperand {
				barriers = max(barriers, int64(number.Bits%allBarriers)+1)
			} else {
				barriers = allBarriers
			}
		}
	}
	if blocks == 32 { // as cuda_occupancy.h has it, these GPUs have two barriers for each block, and the rest at least one
		blocks *= 2
	}
	return blocks / barriers
}

// gpuName names the run's GPU in a message, with its article.
func (d *Device) gpuName() string {
	target := d.Image.Module.Target
	if d.GPU == gpu.Usual {
		return "the " + gpu.ProductOf(target).Name
	}
	return fmt.Sprintf("a GPU with %d multiprocessors", d.GPU.Properties(target).Multiprocessors)
}
