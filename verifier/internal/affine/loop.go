package affine

import "fmt"

// A loop is an axis whose count is not known yet. What a Region is asked to keep along it is only
// noted. When the loop closes, it gets as many rounds as those notes allow, which may be more at
// some points than at others, as under a causal mask.
type loop struct {
	most          int64 // rounds, at any point
	longestPeriod int64
	limits        []limit
}

// A limit is that gain·round + shift stays within room.
type limit struct {
	gain, room int64
	shift      Shift
}

// A Linear is an integer at the origin of a region, with its shift.
type Linear struct {
	At    int64
	Shift Shift
}

// Plus returns x + factor·y.
func (x Linear) Plus(y Linear, factor int64) Linear {
	return Linear{x.At + y.At*factor, x.Shift.Plus(y.Shift, factor)}
}

func (x Linear) IsConstant() bool { return x.Shift == Shift{} }

// RoundAxis returns where a Shift has the gain of a loop that is within so many others.
func RoundAxis(depth int) int { return MaxAxes + depth }

// Depths returns a bit for each loop along which s gains.
func (s Shift) Depths() (depths uint8) {
	for depth, gain := range s[MaxAxes:] {
		if gain != 0 {
			depths |= 1 << depth
		}
	}
	return depths
}

// A Period is the panic of a Region whose loop has a division that only comes out even every so many rounds.
type Period struct {
	Depth  int
	Rounds int64
}

func (p Period) Error() string { return fmt.Sprint("a loop repeats every ", p.Rounds, " rounds") }

// Depth counts the open loops.
func (r *Region) Depth() int { return len(r.loops) }

// Open begins a loop of at most so many rounds, and returns the number of its round. It panics with any Period up to the longest.
func (r *Region) Open(most, longestPeriod int64) (round Linear) {
	round.Shift[RoundAxis(len(r.loops))] = 1
	r.loops = append(r.loops, loop{most: min(most, Far), longestPeriod: longestPeriod})
	return round
}

// Abandon drops the open loops from a depth on.
func (r *Region) Abandon(depth int) { r.loops = r.loops[:depth] }

// Close ends the innermost loop, and returns for how many rounds all that was kept holds. If that is at
// least so many at the origin, it shrinks the region to where it is too. The count is the same in all
// rounds of the outer loops.
func (r *Region) Close(least int64) Linear {
	l := r.loops[len(r.loops)-1]
	r.Abandon(len(r.loops) - 1)
	count, tightest, slope := Linear{At: l.most}, -1, 0.0
	for i, limit := range l.limits {
		var own float64
		for axis, a := range r.Axes {
			own -= float64(limit.shift[axis]) * float64(a.Count-1) / float64(limit.gain)
		}
		if n := limit.room/limit.gain + 1; n < count.At || n == count.At && own < slope {
			count.At, tightest, slope = n, i, own
		}
	}
	if count.At < least {
		return count
	}
	if tightest >= 0 {
		t := l.limits[tightest]
		count.Shift = r.Divide(r.Box.Trim(t.shift).Times(-1), t.gain, t.room%t.gain, t.room%t.gain)
		r.Keep(count.Shift, count.At-least, l.most-count.At)
	}
	for _, limit := range l.limits {
		if down, up := r.Reach(count.Shift); Distance(limit.gain, max(down, up)) > Far {
			r.Pin(count.Shift)
		}
		r.keepBelow(limit.shift.Plus(r.Trim(count.Shift), limit.gain), limit.room-limit.gain*(count.At-1))
	}
	count.Shift = r.Trim(count.Shift)
	return count
}

// limitRounds notes a limit for each loop along which a shift rises.
func (r *Region) limitRounds(s Shift, room int64) {
	s = r.Trim(s)
	for depth := len(r.loops) - 1; depth >= 0; depth-- {
		l, gain := &r.loops[depth], s[RoundAxis(depth)]
		s[RoundAxis(depth)] = 0
		if _, up := widened(0, 0, gain, 2); up > 0 {
			l.add(limit{up, room, s})
		}
	}
}

func (l *loop) add(fresh limit) {
	if fresh.shift == (Shift{}) {
		l.most = min(l.most, fresh.room/fresh.gain+1)
		return
	}
	for i := range l.limits {
		if known := &l.limits[i]; known.gain == fresh.gain && known.shift == fresh.shift {
			known.room = min(known.room, fresh.room)
			return
		}
	}
	l.limits = append(l.limits, fresh)
}

// Trim is Box.Trim, but keeps the gains of the open loops.
func (r *Region) Trim(s Shift) Shift {
	trimmed := r.Box.Trim(s)
	copy(trimmed[MaxAxes:RoundAxis(len(r.loops))], s[MaxAxes:])
	return trimmed
}

// Reach is Box.Reach over the rounds of the open loops too, for which it is only a bound.
func (r *Region) Reach(s Shift) (down, up int64) {
	down, up = r.Box.Reach(s)
	for depth, l := range r.loops {
		down, up = widened(down, up, s[RoundAxis(depth)], l.most)
	}
	return down, up
}

// Most returns a bound on x over the region.
func (r *Region) Most(x Linear) int64 {
	_, up := r.Reach(x.Shift)
	return x.At + up
}

// KeepSign shrinks r until x is everywhere at least 0, or everywhere below, and reports whether it is the first.
func (r *Region) KeepSign(x Linear) bool {
	if x.At >= 0 {
		r.Keep(x.Shift, x.At, Far)
	} else {
		r.Keep(x.Shift, Far, -1-x.At)
	}
	return x.At >= 0
}
