package memory

import (
	"math/bits"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A sweep is the common case of an access: every active lane, whatever the inputs, has a valid
// place in one shared array or buffer. It is checked once for the warp. Anything else takes the
// general path, a lane at a time.
type sweep struct {
	place
	offsets [32]int64 // in bytes. An inactive lane has an active one's.
	uniform bool
}

// startSweep fills in w.sweep for an access of total bytes, if it is one.
func (w *Warp) startSweep(op *ir.Access, address *alu.Register, first uint64, total int64) bool {
	s := &w.sweep
	w.locate(&s.place, first, op.Size)
	s.uniform = address.Spread == 0
	if w.Guarded&w.Mask != 0 || s.size < total || !w.isPlainlyReachable(&s.place) {
		return false
	}
	lead := address.At(alu.FirstLane(w.Mask))
	start, last := lead-uint64(s.offset), uint64(s.size-total)
	// An offset past the last, or below zero, sets the top bit of one of these.
	offset := lead - start
	low, high := offset, last-offset
	s.offsets[0] = s.offset
	if !s.uniform {
		values := &address.Values
		if w.Mask != alu.AllLanes {
			values = new(address.Values)
			for lane := range alu.Each(^w.Mask) {
				values[lane] = lead
			}
		}
		for lane, value := range values {
			offset = value - start
			s.offsets[lane], low, high = int64(offset), low|offset, high|(last-offset)
		}
	}
	return int64(low|high) >= 0 && (int64(low)|s.skew)&(total-1) == 0
}

// isPlainlyReachable reports whether a place is in shared memory or a live buffer, and on the side that is running.
func (w *Warp) isPlainlyReachable(p *place) bool {
	switch b := p.buffer; {
	case w.isJoint(p):
		return false
	case b == nil:
		return p.shared != nil && p.shared.rank == w.Rank && !w.launch.Host
	case w.launch.Host:
		return !b.Freed && !b.isShadow && (b.Host || w.launch.SeesDevice && !b.InFlight && !w.heap.IsDelegated)
	default:
		return !b.Freed && !b.Host
	}
}

func (s *sweep) at(lane int) int64 {
	if s.uniform {
		return s.offsets[0]
	}
	return s.offsets[lane&31]
}

func (w *Warp) loadSweep(op *ir.Load) {
	s := &w.sweep
	switch b := s.buffer; {
	case s.shared != nil && strength(&op.Access) == 0 && w.logReads(op.Size*int64(len(op.To))):
		for i, dst := range op.To {
			w.fetchShared(w.Reg(dst), int64(i)*op.Size, op.Size)
		}
		return
	case b != nil && op.Size >= b.ElementSize() && w.mayFetchInput(b):
		for i, dst := range op.To {
			w.fetchInput(w.Reg(dst), int64(i)*op.Size, op.Size)
		}
		return
	}
	access := w.accessOf(&reach{Access: &op.Access}, race.Read, term.True)
	for lane := range alu.Each(w.Mask) {
		access.Thread = w.Thread(lane)
		for i, dst := range op.To {
			w.SetLane(dst, lane, w.read(&s.place, s.at(lane)+int64(i)*op.Size, op.Size, &access))
		}
	}
}

func (w *Warp) mayFetchInput(b *Buffer) bool {
	return b.Source != nil && b.Lens == nil && b.Source.Len <= term.MaxElements &&
		(w.launch.Host || w.views[b.region].reads >= recordedReads) && w.mayReadUnwatched(b)
}

// loadOneInput is the whole of a load in which all lanes read one element of an untouched input, as a lone thread mostly does.
func (w *Warp) loadOneInput(op *ir.Load) bool {
	address := w.Reg(op.Base)
	if address.Spread|address.Symbolic|w.Guarded != 0 || op.Space != ir.Global || len(op.To) != 1 || op.Order != ir.Weak ||
		w.launch.Host || w.Mode == term.Blind {
		return false
	}
	b, offset := w.heap.Locate(address.Values[0])
	offset += op.Offset
	if b == nil || b.Freed || b.Host || op.Size != b.ElementSize() || offset < 0 || offset > b.Size-op.Size ||
		(offset|b.skew)&(op.Size-1) != 0 || !w.mayFetchInput(b) {
		return false
	}
	w.Broadcast(w.Reg(op.To[0]), uint64(b.Source.First)+uint64(offset>>bits.TrailingZeros64(uint64(op.Size))), true)
	return true
}

// fetchInput reads an untouched input, where each lane's value is the first element's, shifted.
func (w *Warp) fetchInput(d *alu.Register, offset, size int64) {
	s := &w.sweep
	if w.Mode == term.Blind && s.buffer.Type.IsFloat() {
		w.Broadcast(d, uint64(term.Opaque), true)
		return
	}
	shift := bits.TrailingZeros64(uint64(s.buffer.ElementSize()))
	value := s.buffer.Source.First
	if size > 1<<shift {
		value = gather(w.Builder, uint(shift), 0, size, s.buffer.Source.Element)
	}
	first := uint64(value) + uint64(offset>>shift)
	if s.uniform {
		w.Broadcast(d, first+uint64(s.offsets[0]>>shift), true)
		return
	}
	to := w.Destination(d)
	for lane, offset := range &s.offsets {
		to.Values[lane] = first + uint64(offset>>(shift&63))
	}
	w.Deliver(d, to, alu.AllLanes)
}

// logReads hands the sweep to the race detector as one read, if it takes it.
func (w *Warp) logReads(total int64) bool {
	s, array := &w.sweep, w.sweep.shared
	r := &w.warpRead
	r.Lanes, r.Site, r.Warp, r.Span = w.Mask, w.Site(), uint16(w.Index), uint16(max(1, total>>array.shift))
	if s.uniform {
		for lane := range s.offsets {
			s.offsets[lane] = s.offsets[0]
		}
	}
	var parts uint64
	shift, partShift := array.shift&63, array.shadow.Shift&31
	for lane, offset := range &s.offsets {
		unit := uint32(offset >> shift)
		r.First[lane], parts = unit, parts|1<<(unit>>partShift&63)
	}
	return (array.transfers == nil || w.Races.AreSettled(array.transfers, r)) && w.Races.Log(array.shadow, r, parts)
}

// fetchShared reads at an offset past each place of a sweep whose reads are logged.
func (w *Warp) fetchShared(d *alu.Register, offset, size int64) {
	s, array := &w.sweep, w.sweep.shared
	if size == 1<<array.shift {
		values, to := array.values[offset>>array.shift:], w.Destination(d)
		var constants uint32
		var differences term.Term
		first, unset := values[w.warpRead.First[0]], false
		for lane, unit := range &w.warpRead.First {
			value := values[unit]
			to.Values[lane], differences = uint64(value), differences|(value^first)
			if value <= term.LastPoison {
				unset, constants = unset || value == array.unset, constants|uint32(term.Truth(value.IsInline()))<<lane
			}
		}
		if !unset {
			w.Deliver(d, to, ^constants)
			if differences == 0 {
				w.Broadcast(d, uint64(first), constants == 0)
			}
			return
		}
	}
	// Many lanes read the same bytes of a tile, so the latest that each bank gave are kept.
	var offsets [32]int64
	var values [32]term.Term
	site := w.Site()
	for lane := range alu.Each(w.Mask) {
		at, bank := s.offsets[lane]+offset, s.offsets[lane]>>1&31
		if offsets[bank] != ^at {
			offsets[bank] = ^at
			values[bank] = gather(w.Builder, array.shift, at, size, func(unit int64) term.Term { return array.content(unit, site) })
		}
		w.SetTerm(d, lane, values[bank])
	}
}

func (w *Warp) storeSweep(op *ir.Store) {
	s := &w.sweep
	access := race.Access{Kind: race.Write, Site: w.Site(), Guard: term.True, Strong: strength(&op.Access)}
	shift := w.fit(&s.place, op.Size)
	w.touching = s.place
	for lane := range alu.Each(w.Mask) {
		access.Thread = w.Thread(lane)
		for i, src := range op.Values {
			offset, value := s.at(lane)+int64(i)*op.Size, w.Lane(src, lane)
			w.touching.offset, access.Value = offset, value
			switch unit := offset >> shift; {
			case op.Size != 1<<shift || s.shared == nil && w.Joint != nil:
				w.write(&s.place, offset, op.Size, value, &access)
			case s.shared == nil:
				w.setGlobal(s.buffer, unit, value, &access)
			default:
				w.touchShared(s.shared, unit, &access)
				s.shared.values[unit] = value
			}
		}
	}
}
