package memory

import (
	"cmp"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// Here a warp's accesses are handed to its Joint.

// isJoint reports whether a place is in an Array.
func (k *Block) isJoint(p *place) bool {
	return k.Joint != nil && (p.buffer != nil && k.launch.watched[p.buffer.region] || p.shared != nil && k.launch.crossed[p.origin()])
}

// join makes the array of a place that is about to be written an Array, if that is global. It restarts the launch
// if that is too late.
func (k *Block) join(p *place) {
	if k.Joint != nil && p.buffer != nil && !k.launch.watched[p.buffer.region] {
		if k.launch.ledger.buffers[p.buffer.region].unwatched {
			panic(watch(p.buffer))
		}
		k.launch.watched[p.buffer.region] = true
	}
}

// cross restarts a joint launch with an array as one that IsCrossed.
func cross(p *place) {
	origin := p.origin()
	panic(retry{func(l *Launch) { l.crossed[origin] = true }})
}

func (k *Block) datum(p *place, offset, size int64) Datum {
	key := arrayKey{origin: p.origin()}
	if p.shared != nil {
		key.block = k.core.BlockIndex
	}
	a := k.launch.arrays[key]
	if a == nil {
		a = &Array{p.shift(), k.launch.crossed[key.origin], *p}
		k.launch.arrays[key] = a
	}
	return Datum{a, offset, size}
}

// DatumOf returns the first element that a lane is about to access, if it is in an Array whatever the inputs.
func (w *Warp) DatumOf(at *ir.Access, lane int) (d Datum, ok bool) {
	address := w.Reg(at.Base)
	if address.IsSymbolic(lane) {
		return d, false
	}
	p := w.placeAt(generic(at.Space, address.At(lane)+uint64(at.Offset)), at.Size)
	if at.Order != ir.Weak && p.local == 0 && p.exists() {
		w.prepareStrong(&p)
	}
	if !w.isJoint(&p) || p.offset < 0 || p.offset+at.Size > p.size || !p.isAligned(at.Size) {
		return d, false
	}
	return w.datum(&p, p.offset, at.Size), true
}

// IsPrivate reports whether the running lanes are about to access only their own frames.
func (w *Warp) IsPrivate(at *ir.Access) bool {
	for lane := range alu.Each(w.Mask) {
		if address := w.Reg(at.Base); address.IsSymbolic(lane) || !isLocal(generic(at.Space, address.At(lane))) {
			return false
		} else if address.Spread == 0 {
			break
		}
	}
	return true
}

// TouchesShared reports whether a running lane is about to access shared memory.
func (w *Warp) TouchesShared(at *ir.Access) bool {
	for lane := range alu.Each(w.Mask) {
		if generic(at.Space, w.baseOf(w.Lane(at.Base, lane)))>>regionShift == sharedRegion {
			return true
		}
	}
	return false
}

// checkInBlock has the race detector look at an access to a datum, unless the Joint is to.
func (w *Warp) checkInBlock(p *place, d Datum, value term.Term, access *race.Access) {
	w.touching = *p
	first, end := d.Units()
	for unit := first; unit < end && !d.IsCrossed; unit++ {
		w.touching.offset = unit << d.Shift
		if access.Kind == race.Write {
			access.Value = d.Piece(w.Builder, value, unit)
		}
		w.detect(w.page(p.buffer, unit), unit, access)
	}
}

func (w *Warp) readJointly(p *place, offset, size int64, access *race.Access) term.Term {
	d := w.datum(p, offset, size)
	if first, _ := d.Units(); p.buffer != nil && w.isIdle(p.buffer, first, access) {
		return fault.UnsetRegister
	}
	w.checkInBlock(p, d, 0, access)
	return fault.Stamp(w.Builder, w.Given(access.Guard, w.Joint.Read(w, d, access)), access.Site, p.origin())
}

func (w *Warp) writeJointly(p *place, offset, size int64, value term.Term, access *race.Access) {
	w.Use(value)
	w.core.Heed(value)
	d := w.datum(p, offset, size)
	w.checkInBlock(p, d, value, access)
	if w.launch.unsteady[access.Site] && w.Flags(value)&term.Poisoned == 0 {
		value = loader.Arbitrary(access.Site)
	}
	w.Joint.Write(w, d, value, access)
}

// prepareStrong makes an Array of one that a strong access is about to reach, if it must be.
func (w *Warp) prepareStrong(p *place) {
	w.join(p)
	if w.launch.heeded[w.Site()] && !w.isJoint(p) {
		cross(p)
	}
}

func (w *Warp) updateJointly(p *place, size int64, effect Effect, access *race.Access) term.Term {
	w.Use(effect.x)
	w.core.Heed(effect.x)
	w.core.Heed(effect.y)
	d := w.datum(p, p.offset, size)
	w.checkInBlock(p, d, 0, access)
	isTicket := w.launch.heeded[access.Site] && !effect.Replaces() // which may share its line with an unsteady store
	if w.launch.unsteady[access.Site] && !isTicket {
		effect.x = w.Binary(term.Xor, effect.Type.Bits(), effect.x, loader.Arbitrary(access.Site)) // still unwritten if it was
	}
	return fault.Stamp(w.Builder, w.Joint.Update(w, d, effect, access), access.Site, p.origin())
}

// DoubtRetry is for a plain read that meets an atomicCAS: see mayStartRetry.
func (w *Warp) DoubtRetry() {
	w.Outcome.Doubt = cmp.Or(w.Outcome.Doubt, w.launch.undecidedRetry(w.Site()))
}

// CheckUnchanged is for a load of a datum that the launch has written.
func (w *Warp) CheckUnchanged(d Datum) {
	if op, ok := w.Step.Op.(*ir.Load); ok && op.IsReadOnly {
		w.doubtReadOnly(&d.place)
	}
}

// CrossShared restarts the launch if the running lanes wait on a shared array that is no Array.
func (w *Warp) CrossShared(at *ir.Access) {
	address := w.Reg(at.Base)
	for lane := range alu.Each(w.Mask &^ address.Symbolic) {
		if p := w.placeAt(generic(at.Space, address.At(lane)+uint64(at.Offset)), at.Size); p.shared != nil && !w.isJoint(&p) {
			cross(&p)
		}
	}
}
