package memory

import (
	"math/bits"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

var verbs = [race.Kinds]string{"reads", "writes", "atomically updates"}

func (w *Warp) Load(op *ir.Load) {
	if w.loadOneInput(op) {
		return
	} else if op.IsUniform {
		w.requireUniform(op.Base)
	}
	w.checkGlobal(&op.Access, op.IsReadOnly, len(op.To))
	if op.Order == ir.Weak || w.Joint != nil {
		w.load(op)
		return
	}
	address := w.Reg(op.Base).At(alu.FirstLane(w.Mask))
	if op.Scope < ir.DeviceScope && w.mayLeaveBlock(&op.Access) {
		w.launch.needsJoint()
		w.Doubt("a relaxed load whose scope may leave out the threads that write there is not modelled")
	}
	w.load(op)
	if !w.launch.IsSerial() && generic(op.Space, address)>>regionShift != localRegion {
		w.Poll(address)
	}
}

// mayLeaveBlock reports whether an access may reach memory that other blocks write.
func (w *Warp) mayLeaveBlock(at *ir.Access) bool {
	for lane := range alu.Each(w.Mask) {
		if base := generic(at.Space, w.baseOf(w.Lane(at.Base, lane))); base>>regionShift != sharedRegion && !isLocal(base) {
			return true
		}
	}
	return w.ranks > 1
}

func (w *Warp) load(op *ir.Load) {
	rest := w.Mask
	if address := w.Reg(op.Base); address.Symbolic&w.Mask == 0 {
		first := generic(op.Space, address.At(alu.FirstLane(w.Mask))+uint64(op.Offset))
		if isLocal(first) {
			if op.Size >= 4 {
				rest = w.loadLocalWords(op, address, first)
			}
		} else if w.startSweep(&op.Access, address, first, op.Size*int64(len(op.To))) {
			w.loadSweep(op)
			return
		}
	}
	if rest == 0 {
		return
	}
	var values [8]term.Term
	for lane := range alu.Each(rest) {
		r := reachOf(&op.Access, lane, op.Size*int64(len(op.To)), "reads")
		w.loadLane(&r, op.Size, values[:len(op.To)])
		for i, dst := range op.To {
			w.SetLane(dst, lane, values[i])
		}
	}
}

// loadLane reads consecutive elements of the given size. After a fault they are zero.
func (w *Warp) loadLane(r *reach, size int64, values []term.Term) {
	clear(values)
	guard, width, first := w.Guard(r.lane), term.Type(size*8), true
	r.gather = func(source *term.Source, offset term.Term) bool {
		return source != nil && source.Len <= term.MaxElements && w.gatherInput(source, offset, size, values)
	}
	w.resolve(r, func(p *place, pick term.Term) {
		access := w.accessOf(r, race.Read, w.And(guard, pick))
		for i := range values {
			value := w.read(p, p.offset+int64(i)*size, size, &access)
			if !first {
				value = w.Select(width, pick, value, values[i])
			}
			values[i] = value
		}
		first = false
	})
}

// accessOf returns a reach as the race detector sees it.
func (w *Warp) accessOf(r *reach, kind race.Kind, guard term.Term) race.Access {
	return race.Access{Kind: kind, Thread: w.Thread(r.lane), Site: w.Site(), Guard: guard, By: r.by, Strong: strength(r.Access)}
}

func strength(a *ir.Access) uint8 {
	if a.Order != ir.Weak {
		return uint8(a.Size)
	}
	return 0
}

// gatherInput reads an input at a byte offset that depends on data.
func (w *Warp) gatherInput(source *term.Source, offset term.Term, size int64, values []term.Term) bool {
	width := source.Type.Width()
	each := size * 8 / int64(width)
	if each == 0 {
		return false
	}
	index := w.Binary(term.ShrU, term.B64, offset, term.Term(bits.TrailingZeros(width/8)))
	for i := range int64(len(values)) * each {
		value := w.LoadFrom(source, w.Binary(term.Add, term.B64, index, term.Term(i)))
		if part := i % each; part > 0 {
			value = w.Join(values[i/each], uint(part)*width, value, width)
		}
		values[i/each] = value
	}
	return true
}

func (w *Warp) Store(op *ir.Store) {
	w.checkGlobal(&op.Access, false, 0)
	if op.Order != ir.Weak && op.Scope < ir.DeviceScope && w.Joint == nil && w.mayLeaveBlock(&op.Access) {
		w.launch.needsJoint()
		w.Doubt("a relaxed store whose scope may leave out the threads that read there is not modelled")
	}
	if address := w.Reg(op.Base); address.Symbolic&w.Mask == 0 {
		first := generic(op.Space, address.At(alu.FirstLane(w.Mask))+uint64(op.Offset))
		if isLocal(first) {
			if op.Size >= 4 && w.storeLocalWords(op, address, first) {
				return
			}
		} else if w.startSweep(&op.Access, address, first, op.Size*int64(len(op.Values))) {
			w.storeSweep(op)
			return
		}
	}
	var values [8]term.Term
	for lane := range alu.Each(w.Mask) {
		for i, src := range op.Values {
			values[i] = w.Lane(src, lane)
		}
		r := reachOf(&op.Access, lane, op.Size*int64(len(op.Values)), "writes")
		w.storeLane(&r, op.Size, values[:len(op.Values)])
	}
}

func (w *Warp) storeLane(r *reach, size int64, values []term.Term) {
	r.stored = values
	w.resolve(r, func(p *place, pick term.Term) {
		access := w.accessOf(r, race.Write, pick)
		if p.local == 0 { // a branch on data merges local memory afterwards
			access.Guard = w.And(w.Guard(r.lane), pick)
		}
		for i, value := range values {
			if pick != term.True {
				value = w.GivenWithin(pick, value, 3)
			}
			if p.local == 0 {
				value = w.AsChosen(r.lane, term.Type(size*8), value)
			}
			w.write(p, p.offset+int64(i)*size, size, value, &access)
		}
	})
}

// read returns the size bytes at an offset of p's array.
func (w *Warp) read(p *place, offset, size int64, access *race.Access) term.Term {
	if p.local != 0 {
		return w.ReadLocal(p.local-1, p.skew+offset, size, access.Thread%32)
	} else if w.isJoint(p) {
		return w.readJointly(p, offset, size, access)
	}
	w.touching = *p
	shift := p.shift()
	return gather(w.Builder, shift, offset, size, func(unit int64) (value term.Term) {
		w.touching.offset = unit << shift
		if p.shared != nil {
			w.touchShared(p.shared, unit, access)
			value = p.shared.content(unit, access.Site)
		} else {
			value = w.readGlobal(p.buffer, unit, access)
		}
		if access.Guard != term.True {
			value = w.Given(access.Guard, value)
		}
		if p.buffer != nil {
			value = fault.Stamp(w.Builder, w.withinRegion(access.Guard, value), access.Site, p.origin())
		}
		if access.Strong != 0 && access.Kind == race.Read && w.launch.polled[p.origin()] {
			value = w.Binary(term.Xor, term.Type(8<<shift), value, w.Unheeded()) // still unwritten if it was
		}
		return value
	})
}

// origin numbers the shared arrays and the buffers together.
func (p *place) origin() int {
	if p.shared != nil {
		return fault.FromShared + p.shared.index
	}
	return fault.FromGlobal + p.buffer.region
}

func (p *place) shift() uint {
	if p.shared != nil {
		return p.shared.shift
	}
	return p.buffer.shift
}

// fit makes the units of p's array no wider than size, and returns their shift.
func (w *Warp) fit(p *place, size int64) uint {
	if shift := uint(bits.TrailingZeros64(uint64(size))); shift < p.shift() {
		if p.shared != nil {
			narrowShared(p.shared, shift)
		}
		w.narrowGlobal(p.buffer, shift)
	}
	return p.shift()
}

// write stores size bytes at an offset of p's array, if access.Guard holds. The access of
// an atomic was recorded when it read.
func (w *Warp) write(p *place, offset, size int64, value term.Term, access *race.Access) {
	if p.local != 0 {
		w.WriteLocal(p.local-1, p.skew+offset, size, access.Thread%32, value, access.Guard)
		return
	}
	w.touching = *p
	shift := w.fit(p, size)
	w.join(p)
	if w.isJoint(p) {
		w.writeJointly(p, offset, size, value, access)
		return
	}
	width := uint(8) << shift
	for i := range size >> shift {
		unit, piece := offset>>shift+i, w.Slice(value, uint(size)*8, uint(i)*width, width)
		w.touching.offset = unit << shift
		if access.Kind == race.Write {
			access.Value = piece
		}
		if p.buffer != nil {
			w.setGlobal(p.buffer, unit, piece, access)
			continue
		}
		if access.Kind == race.Write {
			w.touchShared(p.shared, unit, access)
		}
		p.shared.values[unit] = w.Select(term.Type(width), access.Guard, piece, p.shared.values[unit])
	}
}
