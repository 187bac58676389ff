package memory

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// What an instruction promises about its address: that it is global, read-only or the same in every lane.

// checkGlobal checks what .global asks of an access's addresses, and what .nc does of so many elements if it isReadOnly.
func (w *Warp) checkGlobal(a *ir.Access, isReadOnly bool, elements int) {
	if a.Space != ir.Global || w.launch.Host {
		return
	}
	address := w.Reg(a.Base)
	isAlike := address.Spread == 0 || address.Symbolic&w.Mask == 0 && inOneRegion(&address.Values)
	for lane := range alu.Each(w.Mask) {
		base := address.At(lane)
		if address.IsSymbolic(lane) {
			base = w.baseOf(term.Term(base))
		}
		w.requireGlobal(base)
		if b, _ := w.heap.Locate(base); isReadOnly && b != nil && w.views[b.region].written {
			w.requireUnchanged(reachOf(a, lane, a.Size*int64(elements), "reads"))
		} else if isAlike {
			break
		}
	}
}

func inOneRegion(addresses *[32]uint64) bool {
	some, all := uint64(0), ^uint64(0)
	for i := 0; i < 32; i += 4 {
		a, b, c, d := addresses[i], addresses[i+1], addresses[i+2], addresses[i+3]
		some, all = some|(a|b|c|d), all&(a&b&c&d)
	}
	return (some^all)>>regionShift == 0
}

// baseOf returns an address in the array that a term points into, or 0 if it is not tracked.
func (w *Warp) baseOf(address term.Term) uint64 {
	if address.IsUntracked() || address.IsPoison() {
		return 0
	}
	return w.Base(address)
}

func (w *Warp) requireGlobal(address uint64) {
	if address>>regionShift == sharedRegion || isLocal(address) {
		w.Doubt("this access is only for global memory, but its pointer is to shared or local memory. Use a plain access")
	}
}

// requireKnownSpace precedes isspacep.global. The windows of constants and of a kernel's
// parameters may lie inside the global one.
func (w *Warp) requireKnownSpace(address ir.Value) {
	for lane := range alu.Each(w.Mask) {
		if w.mayBeConstant(w.Lane(address, lane), 0) {
			w.Doubt("this asks whether constant memory or a kernel's parameter is global, which depends on the GPU")
		}
	}
}

// mayBeConstant looks at every array that an address may be chosen from.
func (w *Warp) mayBeConstant(address term.Term, depth int) bool {
	const maxDepth = 8
	if !address.IsInline() && depth < maxDepth {
		switch v := w.View(address); v.Op {
		case term.Select:
			return w.mayBeConstant(v.Args[1], depth+1) || w.mayBeConstant(v.Args[2], depth+1)
		case term.Add:
			if w.mayBeConstant(v.Args[0], depth+1) || w.mayBeConstant(v.Args[1], depth+1) {
				return true
			}
		}
	}
	base, globals := w.baseOf(address), w.heap.Image.Globals
	if i := base>>regionShift - 1; i < uint64(len(globals)) {
		return ir.SpaceOf(globals[i]) == ir.Constant
	}
	return isLocal(base) && arrayIndex(base) == simt.ParameterArray(0)
}

// requireUnchanged looks only at the block's own stores, since one from another block is a race.
func (w *Warp) requireUnchanged(r reach) {
	w.resolve(&r, func(p *place, _ term.Term) {
		if p.buffer == nil {
			return
		}
		for unit := p.offset >> p.shift(); unit<<p.shift() < p.offset+r.size; unit++ {
			if page := w.views[p.buffer.region].pages.get(unit >> pageBits); page != nil && page.changed>>(unit&pageMask)&1 != 0 {
				w.doubtReadOnly(p)
			}
		}
	})
}

func (w *Warp) requireUniform(address ir.Value) {
	for lane := range alu.Each(w.Mask) {
		if w.Lane(address, lane) != w.Lane(address, alu.FirstLane(w.Mask)) {
			w.Doubt("ldu needs one address for the whole warp. Use ld")
		}
	}
}

func (w *Warp) doubtReadOnly(p *place) {
	w.Doubt("this load goes through the read-only cache, which need not see what the launch has stored in " + p.name() +
		". Do not use __ldg or a const __restrict__ pointer for memory that the kernel writes")
}
