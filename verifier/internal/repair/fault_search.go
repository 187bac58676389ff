package repair

import (
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
)

const (
	maxCandidates = 160
	maxSteps      = 32
	// batch is fixed, so that the search does not depend on the number of cores.
	batch = 2
)

// inOrder lists the faults as they are worked on. A deadlock hides what follows it, an overrun
// causes races, and either leaves values unwritten.
func (d *draft) inOrder() []*fault {
	kinds := []finding.Kind{finding.Deadlock, finding.Misaligned, finding.OutOfBounds, finding.Race, finding.Uninitialized}
	rank := func(f *fault) int {
		if f.first == f.second {
			return 2 * slices.Index(kinds, f.Kind)
		}
		return 2*slices.Index(kinds, f.Kind) + 1
	}
	faults := lists.Filter(d.faults, func(f *fault) bool { return slices.Contains(kinds, f.Kind) })
	slices.SortStableFunc(faults, func(a, b *fault) int { return rank(a) - rank(b) })
	return faults
}

// remedies lists the edits that may remove a fault, the likeliest first.
func (d *draft) remedies(f *fault) []edit { return append(d.signalEdits(f), d.accessEdits(f)...) }

// accessEdits are the remedies that start from the accesses of a fault.
func (d *draft) accessEdits(f *fault) (edits []edit) {
	if f.first == nil || f.first.function.isPython != f.second.function.isPython {
		return nil
	}
	if f.mayHaveWrapped() {
		edits = guesses(d.widenEdits(f.first.function))
	}
	switch isPython := f.first.function.isPython; {
	case isPython && f.Kind == finding.Uninitialized:
		return f.first.function.otherEdits()
	case isPython && f.Kind == finding.OutOfBounds:
		return append(edits, d.maskEdits(f)...)
	case isPython && f.Kind == finding.Race:
		if f.first != f.second {
			return d.unlockEdits(f)
		}
		return slices.Concat(edits, d.unlockEdits(f), d.maskEdits(f))
	case isPython:
		return nil
	}
	switch f.Kind {
	case finding.Deadlock:
		return d.deadlockEdits(f)
	case finding.Misaligned:
		return guesses(d.alignEdits(f))
	case finding.OutOfBounds:
		return append(edits, d.guardEdits(f)...)
	case finding.Race:
		return d.raceEdits(f, d.faults)
	}
	return nil
}

// cures reports whether a fault of the parent is gone, and no deadlock hides it.
func (d *draft) cures(target *fault) bool {
	return d.isDecided && !slices.ContainsFunc(d.faults, func(f *fault) bool {
		if f.Kind != target.Kind {
			return f.Kind == finding.Deadlock
		}
		return isSameOverrun(f, target) && d.lacksTheSame(f, target) &&
			d.origin(f.first) == target.first && d.origin(f.second) == target.second
	})
}

// isSameOverrun tells apart the indices of one array, which may overrun at its other end or with
// fewer threads. A mask is written whole, so in Triton they are all one.
func isSameOverrun(f, target *fault) bool {
	if f.Overrun == nil || target.Overrun == nil {
		return true
	}
	isSameEnd := target.first.function.isPython && f.Overrun.Index < 0 == (target.Overrun.Index < 0)
	return f.Overrun.Array == target.Overrun.Array && (f.Overrun.Index == target.Overrun.Index || isSameEnd)
}

// descend searches depth first, one fault at a time.
func (s *Search) descend(d *draft, depth int) (*draft, error) {
	if d.isSafe() {
		return s.finish(d)
	}
	faults := d.inOrder()
	if len(faults) == 0 {
		return nil, nil
	}
	target, edits, hasOrdered := faults[0], d.remedies(faults[0]), false
	for len(edits) > 0 && depth < maxSteps && len(s.seen) < s.limit && !s.hasWaitedEnough() {
		var drafts []*draft
		for ; len(edits) > 0 && len(drafts) < batch; edits = edits[1:] {
			// Barriers that order the same two statements lead to the same values, so one such is enough.
			p := Program{edits[0].apply(d.text), d.launch}
			if !s.seen[p] && (edits[0].isGuess || !hasOrdered || target.Kind == finding.Deadlock) {
				s.seen[p], drafts = true, append(drafts, d.edited(edits[0]))
			}
		}
		s.tries += len(drafts)
		if err := s.diagnoseAll(drafts); err != nil {
			return nil, err
		}
		for _, child := range drafts {
			if !child.cures(target) {
				continue
			}
			if found, err := s.descend(child, depth+1); found != nil || err != nil {
				return found, err
			}
			hasOrdered = hasOrdered || !child.edit.isGuess
		}
	}
	return nil, nil
}

func (s *Search) diagnoseAll(drafts []*draft) error {
	return inBatches(drafts, batch, func(d *draft) error { return d.diagnose(s.judge) })
}

// finish returns a safe draft without its needless barriers, if the Judge accepts it.
func (s *Search) finish(d *draft) (*draft, error) {
	if err := d.screen(s.judge); err != nil {
		return nil, err
	}
	if s.nearest == nil || d.screening.isNearerThan(s.nearest.screening) {
		s.nearest = d
	}
	if !d.screening.Agrees {
		return nil, nil
	}
	pruned, err := s.prune(d)
	for _, candidate := range slices.Compact([]*draft{pruned, d}) {
		if err != nil {
			break
		}
		var ok bool
		ok, err = s.judge.Accept(candidate.program())
		if ok {
			candidate.isPruned = true
			return s.unlessFragile(candidate, candidate.hasGuess(), false)
		}
	}
	return nil, err
}

func (d *draft) hasGuess() bool { return d.parent != nil && (d.edit.isGuess || d.parent.hasGuess()) }

// salvage removes one fault after another, each the first that a few tries remove.
func (s *Search) salvage(d *draft, depth int) error {
	const maxTries = 4
	if depth == maxSteps {
		return nil
	}
	for _, target := range d.inOrder() {
		edits := d.remedies(target)
		for _, e := range edits[:min(len(edits), maxTries)] {
			child := d.edited(e)
			if err := child.diagnose(s.judge); err != nil {
				return err
			}
			if child.cures(target) && !child.hasFaultInPlaceOf(target) {
				s.nearest = child
				return s.salvage(child, depth+1)
			}
		}
	}
	return nil
}

// hasFaultInPlaceOf reports whether a new fault is in the statements of one of the parent's, or in those of the edit.
func (d *draft) hasFaultInPlaceOf(target *fault) bool {
	return slices.ContainsFunc(d.faults, func(f *fault) bool {
		first, second := d.origin(f.first), d.origin(f.second)
		isOld := slices.ContainsFunc(d.parent.faults, func(old *fault) bool {
			return old != target && old.Kind == f.Kind && old.first == first && old.second == second
		})
		return !isOld && (first == nil || first == target.first && second == target.second)
	})
}
