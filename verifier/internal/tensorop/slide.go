package tensorop

import (
	"slices"

	"warpproof/internal/lists"
)

// What a Definition needs of a Slide: its parts, and which of its windows are alike.

// Reads returns the inputs from the first to the last of an output's window, of which there may be none.
func (s *Slide) Reads(output int64) (first, spacing, count int64) {
	taps := s.windows[output].taps
	if len(taps) == 0 {
		return 0, 1, 0
	}
	first, last := min(taps[0].input, taps[len(taps)-1].input), max(taps[0].input, taps[len(taps)-1].input)
	spacing = max(1, (last-first)/max(1, int64(len(taps)-1))) // every geometry spaces its taps evenly
	return first, spacing, int64(len(taps))
}

// A Pattern is the outputs from First to Last that lie a Period apart, and whose windows differ only in lying a Step apart.
type Pattern struct{ First, Last, Period, Step int64 }

const maxPeriod = 64

// PatternOf returns one that has an output, and as many others as it can.
func (s *Slide) PatternOf(output int64) Pattern {
	if p, ok := s.patterns[output]; ok {
		return p
	}
	p := Pattern{output, output, 1, 0}
	size := func(p Pattern) int64 { return (p.Last - p.First) / p.Period }
	for period := int64(1); period <= maxPeriod && size(p) < int64(len(s.windows))/period; period++ {
		step, isAlike := s.distance(output, output+period)
		if !isAlike {
			step, isAlike = s.distance(output-period, output)
		}
		follows := func(earlier int64) bool {
			distance, isAlike := s.distance(earlier, earlier+period)
			return isAlike && distance == step
		}
		own := Pattern{output, output, period, step}
		for isAlike && follows(own.Last) {
			own.Last += period
		}
		for isAlike && follows(own.First-period) {
			own.First -= period
		}
		if size(own) > size(p) {
			p = own
		}
	}
	for member := p.First; member <= p.Last; member += p.Period {
		s.patterns[member] = p
	}
	return p
}

// distance returns how far the window of one output lies past that of an earlier one, if that is all their difference.
func (s *Slide) distance(earlier, later int64) (step int64, isAlike bool) {
	if earlier < 0 || later >= int64(len(s.windows)) {
		return 0, false
	}
	a, b := s.windows[earlier], s.windows[later]
	if len(a.taps) > 0 && len(b.taps) > 0 {
		step = b.taps[0].input - a.taps[0].input
	}
	isMoved := func(p, q tap) bool { return q == tap{p.input + step, p.kernel} }
	return step, a.padded == b.padded && slices.EqualFunc(a.taps, b.taps, isMoved)
}

// part returns the slide of some outputs over the inputs that they read, and where those start.
func (s *Slide) part(first, count int64) (part *Slide, start int64) {
	windows, end := slices.Clone(s.windows[first:first+count]), int64(0)
	start = s.input
	for _, w := range windows {
		for _, t := range w.taps {
			start, end = min(start, t.input), max(end, t.input+1)
		}
	}
	start = min(start, end)
	for i, w := range windows {
		windows[i].taps = lists.Map(w.taps, func(t tap) tap { return tap{t.input - start, t.kernel} })
	}
	return &Slide{input: end - start, kernel: s.kernel, windows: windows}, start
}

// Width bounds how many inputs a window has.
func (s *Slide) Width() int64 { return s.kernel }
