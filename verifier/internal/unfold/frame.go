package unfold

import (
	"slices"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A frame says which unit, which member of a family and which rounds the terms of a sheet are wanted for. Each changes one
// of those in its parent, and remembers only the terms which that matters to. So the mean of a row is unfolded once for all of it.
type frame struct {
	parent            *frame
	sheet             *Sheet
	level             int    // of its scope
	slots, pivotSlots uint64 // that it moves
	loops             uint8  // whose rounds it sets
	values            map[term.Term]term.Term

	steps  []affine.Linear // along each axis of the class
	moves  []move
	loop   *loop
	rounds affine.Linear
	// cells has what some of the loop's are taken to hold.
	cells map[*cell]term.Term
}

type move struct {
	slot int
	by   affine.Linear
}

type frameKey struct {
	parent *frame
	of     any
	key    string
}

// shared returns the frame that is like f, and may be f.
func (u *Unfolder) shared(f *frame, of any, numbers ...affine.Linear) *frame {
	var key affine.Point
	if f.parent != nil {
		f.sheet, f.steps, f.level = f.parent.sheet, f.parent.steps, f.parent.level
	}
	for _, n := range numbers {
		key, f.level = append(append(key, n.At), n.Shift[:]...), max(f.level, levelOf(n.Shift))
	}
	return memo.Get(u.scopes[f.level].frames, frameKey{f.parent, of, key.Key()}, func() *frame {
		f.values = map[term.Term]term.Term{}
		return f
	})
}

func (u *Unfolder) unitFrame(s *Sheet, steps []affine.Linear) *frame {
	return u.shared(&frame{sheet: s, steps: slices.Clone(steps)}, s, steps...)
}

// movedFrame returns the frame for the member of a family that has some digits in one of its grids.
func (u *Unfolder) movedFrame(parent *frame, kin *family, g affine.Grid, digits []affine.Linear) *frame {
	f := &frame{parent: parent}
	var all []affine.Linear
	for i, slot := range kin.slots {
		by := affine.Linear{At: g.First[1+i]}
		for j, side := range g.Sides {
			by = by.Plus(digits[j], side.Step[1+i])
		}
		by.Shift = u.Region.Trim(by.Shift)
		if by != (affine.Linear{}) {
			f.slots, f.moves, all = f.slots|1<<slot, append(f.moves, move{slot, by}), append(all, by)
		}
	}
	if f.slots == 0 {
		return parent
	}
	if !kin.keepsPivots {
		f.pivotSlots = f.slots
	}
	return u.shared(f, [2]uint64{f.slots, f.pivotSlots}, all...)
}

func (u *Unfolder) roundFrame(parent *frame, l *loop, rounds affine.Linear) *frame {
	rounds.Shift = u.Region.Trim(rounds.Shift)
	return u.shared(&frame{parent: parent, loops: 1 << l.depth, loop: l, rounds: rounds}, l, rounds)
}

// supposing returns a frame for a round, in which some cells hold given terms. It has the level of the innermost loop, as they may.
func (u *Unfolder) supposing(parent *frame, l *loop, rounds affine.Linear, cells map[*cell]term.Term) *frame {
	u.spend(4)
	return &frame{
		parent: parent, sheet: parent.sheet, steps: parent.steps, level: u.Region.Depth(), values: map[term.Term]term.Term{},
		loops: 1 << l.depth, loop: l, rounds: rounds, cells: cells,
	}
}

// frameOf returns the frame for the element of a piece that has some digits.
func (u *Unfolder) frameOf(p *piece, digits []affine.Linear) *frame {
	f := u.movedFrame(u.unitFrame(p.sheet, digits[:p.axes]), p.family, p.grid, digits[p.axes+len(p.loops):])
	for i, l := range p.loops {
		f = u.roundFrame(f, l, digits[p.axes+i])
	}
	return f
}

// indexOf returns where an element of an alias is. A loop that no frame sets is in its first round.
func (f *frame) indexOf(a alias, at int64) affine.Linear {
	index, open := along(affine.Linear{At: at, Shift: a.shift}, f.steps), a.shift.Depths()
	for ; f != nil; f = f.parent {
		if f.loops&open != 0 {
			index, open = index.Plus(f.rounds, a.shift[affine.RoundAxis(f.loop.depth)]), open&^f.loops
		}
		for _, m := range f.moves {
			if m.slot == a.slot {
				index = index.Plus(m.by, 1)
			}
		}
	}
	return index
}
