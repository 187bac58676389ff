package drift

import (
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// A counter is an integer that a loop may step: a word of a picture, or two that hold 64 bits of local memory.
type counter struct {
	simt.Word
	index int
	high  *simt.Word // or nil
}

func (t *Tracker) counters(p *picture) (counters []counter) {
	for i := 0; i < len(p.Words); i++ {
		x := counter{Word: p.Words[i], index: i}
		if next := x.Local; t.rounds.pairs[next] && i+1 < len(p.Words) && p.Words[i+1].Local.Word == next.Word+1 {
			x.high, x.Width = &p.Words[i+1], term.B64
			i++
		}
		counters = append(counters, x)
	}
	return counters
}

// A reading is one lane of a counter. It is regular if a shift says all about how it drifts.
type reading struct {
	value, raw, rawHigh   uint64 // the last two as its words hold them, which may be terms
	drift                 *alu.Drift
	isSymbolic, isRegular bool
}

func (x counter) read(low, high *alu.Register, lane int) reading {
	d, _ := low.DriftOf(1 << lane)
	r := reading{low.At(lane) & x.Width.Mask(), low.At(lane), 0, d, low.IsSymbolic(lane), d == nil || d.IsShift()}
	if x.high == nil {
		return r
	}
	upper, _ := high.DriftOf(1 << lane)
	r.value, r.rawHigh, r.isSymbolic = r.value|high.At(lane)<<32, high.At(lane), r.isSymbolic || high.IsSymbolic(lane)
	if areHalves(d, upper) {
		r.drift, r.isRegular = d.Whole, d.Whole.IsShift()
	} else if d != nil || upper != nil {
		r.drift, r.isRegular = new(alu.Drift), false // like no other
	}
	return r
}

func (x counter) in(p *picture, lane int) reading {
	return x.read(&p.words[x.index], &p.words[x.index+term.Truth(x.high != nil)], lane)
}

func (x counter) setDrift(lanes uint32, d *alu.Drift) {
	if x.high == nil {
		x.SetDrift(lanes, d)
		return
	}
	low, high := halves(d)
	x.SetDrift(lanes, low)
	x.high.SetDrift(lanes, high)
}

// isSteady reports whether a counter is plainly the same in two pictures, and was not guessed to change. Most are.
func (x counter) isSteady(before, now *picture, axis int) bool {
	for i := x.index; i <= x.index+term.Truth(x.high != nil); i++ {
		a, b := &before.words[i], &now.words[i]
		if a.Drifts != b.Drifts || a.Spread != b.Spread || a.Symbolic != b.Symbolic || a.Values[0] != b.Values[0] ||
			a.Spread != 0 && a.Values != b.Values || gainsAlong(b, axis) {
			return false
		}
	}
	return true
}

func gainsAlong(r *alu.Register, axis int) bool {
	for lanes := alu.AllLanes; lanes != 0 && r.Drifts != nil; {
		d, alike := r.DriftOf(lanes)
		if d != nil && d.Axes[axis] != 0 {
			return true
		}
		lanes &^= alike
	}
	return false
}

// driftsAlike reports whether two readings differ in the same way from those of the other units.
func (x counter) driftsAlike(a, b reading, region *affine.Region) bool {
	if a.drift == b.drift || !a.isRegular || !b.isRegular {
		return a.drift == b.drift
	}
	difference := reduced(plus(a.drift, b.drift, -1), x.Width)
	return difference == nil || difference.Block == [3]int64{} && difference.Thread == [3]int64{} &&
		region.Trim(difference.Axes) == affine.Shift{}
}

// guess adds to a counter's drift what it has gained between two pictures, unless that is not all that has changed.
func (x counter) guess(before, now *picture, axis int, region *affine.Region) bool {
	type stepped struct {
		drift *alu.Drift
		gain  int64
	}
	made := map[stepped]*alu.Drift{} // so that lanes share them
	for lane := range alu.Each(x.Lanes) {
		a, b := x.in(before, lane), x.in(now, lane)
		gain := x.Width.Signed(b.value - a.value)
		switch {
		case a.isSymbolic || b.isSymbolic:
		case !x.driftsAlike(a, b, region) || gain != 0 && (!b.isRegular || x.Width == term.Pred):
			return false
		case gain != 0:
			key := stepped{b.drift, gain}
			if made[key] == nil {
				var round alu.Drift
				round.Axes[axis] = gain
				made[key] = plus(b.drift, &round, 1)
			}
			x.setDrift(1<<lane, made[key])
		}
	}
	return true
}

// follows reports whether a round has added just its gain to a counter. Data are checked elsewhere, but must not drift.
func (x counter) follows(before, now *picture, axis int, region *affine.Region) bool {
	for lane := range alu.Each(x.Lanes) {
		a, b := x.in(before, lane), x.in(now, lane)
		var gain int64
		if a.drift != nil {
			gain = a.drift.Axes[axis]
		}
		switch {
		case a.isSymbolic || b.isSymbolic:
			if gain != 0 || a.drift != b.drift || x.high != nil && !x.hasSteadyHalves(before, now, lane) {
				return false
			}
		case !x.driftsAlike(a, b, region) || gain != 0 && !b.isRegular || (a.value+uint64(gain)^b.value)&x.Width.Mask() != 0:
			return false
		}
	}
	return true
}

// hasSteadyHalves reports whether each half of a pair is data in some picture, or else the same in both.
func (x counter) hasSteadyHalves(before, now *picture, lane int) bool {
	for i := x.index; i <= x.index+1; i++ {
		if a, b := &before.words[i], &now.words[i]; !a.IsSymbolic(lane) && !b.IsSymbolic(lane) && a.At(lane) != b.At(lane) {
			return false
		}
	}
	return true
}

// advance adds so many rounds to a counter, which then has no more to do with the loop.
func (x counter) advance(axis int, rounds affine.Linear) {
	if !gainsAlong(x.Register, axis) {
		return
	}
	high := x.Register
	if x.high != nil {
		high = x.high.Register
	}
	low, upper, made := *x.Register, *high, map[*alu.Drift]*alu.Drift{}
	for lane := range alu.Each(x.Lanes) {
		r := x.read(&low, &upper, lane)
		if r.drift == nil || r.drift.Axes[axis] == 0 {
			continue
		}
		gain := r.drift.Axes[axis]
		if _, ok := made[r.drift]; !ok {
			change := alu.Drift{Axes: rounds.Shift.Times(gain)}
			change.Axes[axis] = -gain
			made[r.drift] = plus(r.drift, &change, 1)
		}
		value := (r.value + uint64(gain*rounds.At)) & x.Width.Mask()
		if x.high != nil {
			x.high.Set(lane, value>>32, false)
			value &= term.B32.Mask()
		}
		x.Set(lane, value, false)
		x.setDrift(1<<lane, made[r.drift])
	}
}
