package lattice

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"

	"warpproof/internal/lists"
)

// reduced returns the same function, without the steps that another of their product implies.
func (s *Space) reduced(f Steps) Steps {
	result := Steps{}
	for _, p := range f.products() {
		kept := slices.Clone(p.steps())
		for i := len(kept) - 1; i >= 0; i-- {
			if slices.ContainsFunc(kept, func(other step) bool { return other != kept[i] && s.implies(other, kept[i]) }) {
				kept = slices.Delete(kept, i, i+1)
			}
		}
		var shorter product
		copy(shorter[:], kept)
		result.add(shorter, f[p])
	}
	return result
}

func (s *Space) implies(a, b step) bool {
	return s.axes[b.axis-1].Sub(s.axes[a.axis-1]).Low.Cmp(big.NewInt(b.from-a.from)) >= 0
}

// periods returns by what numbers an axis falls with its variables. A run that fills one merges with that variable.
func (s *Space) periods(axis Axis) (all []int64) {
	for _, t := range s.axes[axis-1].Terms {
		if s.Sum(t).Has(varying) && t.Coefficient.Sign() < 0 && t.Coefficient.BitLen() < 31 {
			all = append(all, -t.Coefficient.Int64())
		}
	}
	return all
}

// folded returns the same function, with each run of evenly spaced steps as one, and then each run of those.
func (s *Space) folded(f Steps) Steps {
	for level := range len(step{}.runs) {
		for i := range MaxAxes {
			f = s.foldedAlong(f, i, level)
		}
	}
	return f
}

// A line has the heights of steps that differ only in their place.
type line map[int64]int64

func (s *Space) foldedAlong(f Steps, i, level int) Steps {
	folded, lines := Steps{}, map[product]line{}
	for p, n := range f {
		if p[i].axis == 0 {
			folded.add(p, n)
			continue
		}
		from := p[i].from
		p[i].from = 0
		if lines[p] == nil {
			lines[p] = line{}
		}
		lines[p][from] = n
	}
	for _, p := range slices.SortedFunc(maps.Keys(lines), compareProducts) {
		for heights, periods := lines[p], s.periods(p[i].axis); len(heights) > 0; {
			from, along, height := heights.bestRun(periods, level == 0)
			for member := range int64(along.count) {
				heights[from+member*int64(along.stride)] -= height
			}
			maps.DeleteFunc(heights, func(_, left int64) bool { return left == 0 })
			if along.count == 1 {
				along = run{}
			}
			p[i].from, p[i].runs[level] = from, along
			folded.add(p, height)
		}
	}
	return folded
}

// bestRun returns a run from the lowest step, without which fewer steps are left or the lowest is lower in height.
func (l line) bestRun(periods []int64, mayBePartial bool) (from int64, best run, height int64) {
	const maxStrides, maxPairStride = 64, 32
	places := slices.Sorted(maps.Keys(l))
	from, best, height = places[0], run{count: 1}, l[places[0]]
	strides := lists.Map(places[1:min(len(places), maxStrides)], func(at int64) int64 { return at - from })
	strides = lists.Filter(strides, func(stride int64) bool { return stride < math.MaxInt32 })
	mostSaved := 0
	for _, stride := range strides {
		for _, period := range periods {
			count := period / stride
			for _, tried := range []int64{l[from], l[from+stride]} {
				if saved := l.savedBy(from, stride, count, tried); period%stride == 0 && count > 1 && saved > mostSaved {
					mostSaved, best, height = saved, run{int32(stride), int32(count)}, tried
				}
			}
		}
	}
	if mostSaved > 0 || !mayBePartial {
		return from, best, height
	}
	// A run of two that fills no period is no shorter than its steps, unless it is the two warps of a block.
	sign := int64(cmp.Compare(height, 0))
	for _, stride := range strides {
		count, least := int32(0), sign*l[from]
		for at := from; sign*l[at] > 0; at += stride {
			count, least = count+1, min(least, sign*l[at])
		}
		if count > max(best.count, 2) || periods == nil && count > best.count && stride <= maxPairStride {
			best, height = run{int32(stride), count}, sign*least
		}
	}
	return from, best, height
}

// savedBy returns how many fewer steps there are without a run.
func (l line) savedBy(from, stride, count, height int64) (saved int) {
	if count > 2*int64(len(l)) {
		return 0
	}
	for member := range count {
		switch l[from+member*stride] {
		case height:
			saved++
		case 0:
			saved--
		}
	}
	return saved
}
