package causality

import "slices"

// A block that can come to one point in several ways knows there only what it knows on all of them.

func (f *Flow) Clone() *Flow { return &Flow{slices.Clone(f.warps), f.Absent} }

// Merge makes f hold for a block that has come either its way or that of another flow.
func (f *Flow) Merge(other *Flow) {
	common := func(a, b Set) Set {
		if a == b {
			return a
		}
		return a.Union(f.Absent).Intersect(b.Union(other.Absent))
	}
	merged := map[[2]*view]*view{}
	for i := range f.warps {
		w, theirs := &f.warps[i], other.warps[i]
		w.open = w.open.Union(theirs.open)
		if w.views == theirs.views {
			continue
		}
		views := *w.views
		for lane, v := range views {
			pair := [2]*view{v, theirs.views[lane]}
			if merged[pair] == nil {
				merged[pair] = v.merge(pair[1], common)
			}
			views[lane] = merged[pair]
		}
		w.views = &views
	}
	f.Absent = f.Absent.Intersect(other.Absent)
}

func (v *view) merge(other *view, common func(a, b Set) Set) *view {
	if v == other {
		return v
	}
	commonPast := func(a, b past) past { return past{common(a.others, b.others), common(a.own, b.own)} }
	merged := &view{
		known: common(v.known, other.known), address: v.address,
		flushed: commonPast(v.flushed, other.flushed), heardFlushed: common(v.heardFlushed, other.heardFlushed),
	}
	for r := range reaches {
		merged.released[r], merged.heard[r] = commonPast(v.released[r], other.released[r]), common(v.heard[r], other.heard[r])
		if v.address == other.address {
			merged.atAddress[r] = commonPast(v.atAddress[r], other.atAddress[r])
		}
	}
	return merged
}

// Common returns what all threads of the block know.
func (f *Flow) Common() Set {
	common := Everything
	for _, w := range f.warps {
		for _, v := range w.views {
			common = common.Intersect(v.known)
		}
	}
	return common
}
