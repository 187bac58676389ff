package summary

import (
	"context"
	"math"
	"slices"
	"sort"

	"warpproof/verifier/internal/judge"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A probe's write is mostly the one that its block made in the history. But a block that plays another's part, as the
// last to arrive, makes that one's. A wrong match only makes a later check fail.

const never = math.MaxInt32

// cuts are how far a probe has got, in the time of the history.
type cuts struct {
	seen, reached [32]int32     // by warp: the latest state that it has read of a signal, and that or its latest write
	own           map[int]int32 // by thread, its latest write that its actor made in the history too
	ownFloor      int32         // the latest of those before the last barrier
	written       map[*joint.Cell]int32
	made          map[*joint.Change]bool
}

func newCuts() cuts {
	return cuts{own: map[int]int32{}, written: map[*joint.Cell]int32{}, made: map[*joint.Change]bool{}}
}

func (c *cuts) see(warp int, time int32) {
	c.seen[warp], c.reached[warp] = max(c.seen[warp], time), max(c.reached[warp], time)
}

func (c *cuts) ownOf(thread int) int32 { return max(c.own[thread], c.ownFloor) }

func (c *cuts) timeFor(warp int, cell *joint.Cell) int32 {
	return max(c.reached[warp], c.written[cell])
}

func (c *cuts) write(change *joint.Change, thread int, isOwn bool, cell *joint.Cell) {
	c.made[change], c.written[cell], c.reached[thread/32] = true, change.Time, max(c.reached[thread/32], change.Time)
	if isOwn {
		c.own[thread] = change.Time
	}
}

// meet returns how many warps have lanes at a barrier.
func (c *cuts) meet(lanes []uint32) (warps int) {
	var seen, reached int32
	for i, members := range lanes {
		if members != 0 {
			seen, reached, warps = max(seen, c.seen[i]), max(reached, c.reached[i]), warps+1
		}
	}
	for i, members := range lanes {
		if members != 0 {
			c.seen[i], c.reached[i] = seen, reached
		}
	}
	if warps == len(lanes) && lanes[0] == ^uint32(0) {
		for _, time := range c.own {
			c.ownFloor = max(c.ownFloor, time)
		}
		clear(c.own)
	}
	return warps
}

// isOwnThread reports whether a thread of the probe stands for the one that made a change of its actor.
func (p *probe) isOwnThread(c *joint.Change, thread int) bool {
	if p.actor.ticket != nil {
		return c.By.Index%p.crew.size() == thread%p.crew.size()
	}
	return c.By.Index == thread
}

// nextOwn returns the first of some changes of its actor that a thread has yet to make, and that matches, or nil.
func (p *probe) nextOwn(changes []*joint.Change, thread int, matches func(*joint.Change) bool) *joint.Change {
	first := sort.Search(len(changes), func(i int) bool { return changes[i].Time > p.cuts.ownOf(thread) })
	for _, c := range changes[first:] {
		if p.isOwnThread(c, thread) && !p.cuts.made[c] && matches(c) {
			return c
		}
	}
	return nil
}

func timeOf(c *joint.Change) int32 {
	if c == nil {
		return never
	}
	return c.Time
}

func (p *probe) nextOwnWrite(thread int) int32 {
	return timeOf(p.nextOwn(p.actor.changes, thread, func(*joint.Change) bool { return true }))
}

// areAlike reports whether two terms are equal, or neither says anything.
func areAlike(x, y term.Term) bool { return x == y || x.IsUntracked() && y.IsUntracked() }

// find returns the change of the history that a write of the probe is.
func (p *probe) find(wanted *joint.Change, thread int) *joint.Change {
	isLike := func(c *joint.Change) bool {
		return c.Datum == wanted.Datum && c.Kind == wanted.Kind && areAlike(c.Guard, wanted.Guard) && c.IsHeeded == wanted.IsHeeded &&
			(c.Replaces() && wanted.Replaces() || c.Class(p.Builder) == wanted.Class(p.Builder))
	}
	x := wanted.Operand()
	isSame := func(c *joint.Change) bool { return isLike(c) && areAlike(c.Operand(), x) }
	if c := p.seek(wanted, thread, isSame); c != nil {
		return c
	}
	c := p.seek(wanted, thread, isLike)
	switch {
	case c == nil:
		panic(unproved(wanted.Site, "whether this writes %v depends on their order", wanted.Datum))
	case !p.isRecording || p.areEqual(c, x):
	case (p.Flags(x)|p.Flags(c.Operand()))&term.Poisoned != 0:
		panic(unproved(wanted.Site, "in some orders this may write a value that nothing has set"))
	default:
		p.edge.unsteady = append(p.edge.unsteady, c.Site, wanted.Site)
		p.edge.trouble = unproved(wanted.Site, "what this writes to %v depends on their order", wanted.Datum)
	}
	return c
}

// seek prefers the actor's own next such change, unless the thread took a ticket before that.
func (p *probe) seek(wanted *joint.Change, thread int, matches func(*joint.Change) bool) *joint.Change {
	cell := p.FirstCell(wanted.Datum)
	if len(cell.Changes) == 1 && !p.cuts.made[cell.Changes[0]] && matches(cell.Changes[0]) {
		return cell.Changes[0]
	}
	own := p.nextOwn(p.changesBy(p.actor, cell), thread, matches)
	if own != nil && own.Time <= timeOf(p.nextOwn(p.actor.tickets, thread, func(*joint.Change) bool { return true })) {
		return own
	}
	for _, c := range cell.Changes[cell.ChangesBy(p.cuts.seen[thread/32]):] {
		if !p.cuts.made[c] && matches(c) {
			return c
		}
	}
	return own
}

func (s *summary) changesBy(a *actor, cell *joint.Cell) []*joint.Change {
	if a.byCell == nil {
		a.byCell = map[*joint.Cell][]*joint.Change{}
		for _, c := range a.changes {
			a.byCell[s.FirstCell(c.Datum)] = append(a.byCell[s.FirstCell(c.Datum)], c)
		}
	}
	return a.byCell[cell]
}

// judging has the judge of a summary, which is made when first needed.
type judging struct{ judge *judge.Judge }

func (j *judging) close() {
	if j.judge != nil {
		j.judge.Close()
	}
}

// proves reports whether two terms of an arena are equal, as they stand.
func (j *judging) proves(ctx context.Context, arena *term.Arena, g witness.Goal) bool {
	if j.judge == nil {
		j.judge = judge.New(ctx, arena, true)
	}
	outcome, err := j.judge.Decide(judge.Question{Goal: g, Confirm: func(*witness.Candidate) bool { return true }})
	if err != nil {
		panic(err)
	}
	return outcome == judge.Proved
}

// areEqual reports whether a value is that of a change, over the real numbers. In any other mode only equal terms are.
func (s *summary) areEqual(c *joint.Change, value term.Term) bool {
	pairs, width := [][2]term.Term{{c.Operand(), value}}, uint(c.Size*8)
	if first, end := c.Units(); c.Kind == race.Write && s.TypeOf(value) != term.F64 {
		for pairs, width = nil, 8<<c.Shift; first < end; first++ {
			pairs = append(pairs, [2]term.Term{c.Piece(s.Builder, c.Operand(), first), c.Piece(s.Builder, value, first)})
		}
	}
	return s.Mode == term.Symbolic && !slices.ContainsFunc(pairs, func(pair [2]term.Term) bool {
		x, y := pair[0], pair[1]
		if x == y && !x.IsUntracked() {
			return false
		}
		if x.IsUntracked() || y.IsUntracked() || (s.Flags(x)|s.Flags(y))&(term.Poisoned|hasPlaceholder) != 0 {
			return true
		}
		t := max(s.TypeOf(x), s.TypeOf(y))
		if t.Width() != width {
			t = term.Type(width)
		}
		return !s.judging.proves(s.Context, s.Arena, witness.Goal{Left: s.asType(t, x), Right: s.asType(t, y), Type: t})
	})
}
