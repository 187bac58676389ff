package drift

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
)

// The unoptimised build keeps every index and pointer in local memory, so drifts go through its words.

// eachLocal visits the elements of an access, for each group of lanes that have one address.
func (t *Tracker) eachLocal(at *ir.Access, lanes uint32, count int, visit func(i int, place memory.Target, lanes uint32)) {
	if lanes == 0 {
		return
	}
	address := operand{Register: t.warp.Reg(at.Base)}
	for lanes != 0 {
		value, alike := t.constant(address, lanes)
		place := t.warp.TargetOf(at.Space, value+uint64(at.Offset), at.Size*int64(count))
		for i := 0; i < count && place.Local != 0 && place.Offset%at.Size == 0; i++ {
			visit(i, place, alike)
			place.Offset += at.Size
		}
		lanes &^= alike
	}
}

func (t *Tracker) loadLocal(value ir.Value, place memory.Target, size int64, lanes uint32) {
	to, words := t.warp.Reg(value), t.warp.Locals[place.Local-1][place.Offset/4:]
	switch {
	case size == 4:
		loadWord(to, &words[0], lanes)
		return
	case size < 4:
		t.pinLanes(&words[0], lanes)
		to.SetDrift(lanes, nil)
		return
	}
	for lanes != 0 {
		low, alike := words[0].DriftOf(lanes)
		high, alike := words[1].DriftOf(alike)
		if areHalves(low, high) {
			to.SetDrift(alike, low.Whole)
		} else {
			t.Pin(low)
			t.Pin(high)
			to.SetDrift(alike, nil)
		}
		lanes &^= alike
	}
}

// loadWord parts a half from its twin, since it may be changed before it is stored beside that again.
func loadWord(to, word *alu.Register, lanes uint32) {
	for lanes != 0 {
		d, alike := word.DriftOf(lanes)
		if d != nil && d.Whole != nil {
			d = new(*d)
			d.Whole = nil
		}
		to.SetDrift(alike, d)
		lanes &^= alike
	}
}

func (t *Tracker) storeLocal(value ir.Value, place memory.Target, size int64, lanes uint32) {
	from, first := t.warp.Reg(value), t.warp.LocalForWriting(place.Local-1, place.Offset/4)
	t.notePair(place, size == 8)
	switch {
	case size == 4:
		alu.CopyDrifts(first, from, lanes)
		return
	case size < 4:
		t.pinLanes(from, lanes)
		t.pinLanes(first, lanes)
		first.SetDrift(lanes, nil)
		return
	}
	second := t.warp.LocalForWriting(place.Local-1, place.Offset/4+1)
	for lanes != 0 {
		d, alike := from.DriftOf(lanes)
		low, high := halves(d)
		first.SetDrift(alike, low)
		second.SetDrift(alike, high)
		lanes &^= alike
	}
}

// halves returns the drifts of the two words of 64 bits. They know each other by a copy that is theirs alone.
func halves(d *alu.Drift) (low, high *alu.Drift) {
	if d == nil {
		return nil, nil
	}
	all := [3]alu.Drift{*d, *d, *d}
	all[0].Whole, all[1].Whole, all[1].IsOpaque = &all[2], &all[2], true
	return &all[0], &all[1]
}

// areHalves reports whether two drifts are what one call of halves returned, in that order.
func areHalves(low, high *alu.Drift) bool {
	return low != nil && high != nil && low.Whole != nil && low.Whole == high.Whole && !low.IsOpaque && high.IsOpaque
}

// notePair remembers whether a word was last stored as the low half of 64 bits.
func (t *Tracker) notePair(place memory.Target, isPair bool) {
	if t.rounds.Habits == nil {
		return
	}
	frame := t.warp.Path.Frame
	for frame.Depth > (place.Local-1)/2 {
		frame = frame.Parent
	}
	if name := (simt.LocalName{Frame: frame, Array: place.Local - 1, Word: int(place.Offset / 4)}); isPair != t.rounds.pairs[name] {
		t.rounds.pairs[name] = isPair
	}
}
