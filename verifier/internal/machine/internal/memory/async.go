package memory

import (
	"slices"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// An asyncCopy is a copy, or one side of a bulk copy, that its thread has not waited for. Its data are moved at
// once, by a Transfer, so that any access to them before the wait is a race.
type asyncCopy struct {
	*race.Transfer
	group    uint32
	isSource bool // it only reads
}

func (c *asyncCopy) isBulk() bool { return c.Engine == race.BulkCopier }

// StartTransfer returns a new one by a lane, at the running instruction.
func (w *Warp) StartTransfer(engine race.Engine, lane int, end race.Tick) *race.Transfer {
	return w.Races.Issue(race.Transfer{Engine: engine, Thread: w.Thread(lane), Site: w.Site(), End: end})
}

// startInGroup returns a transfer that belongs to the lane's next group.
func (w *Warp) startInGroup(engine race.Engine, lane int, isSource bool) *race.Transfer {
	t := w.StartTransfer(engine, lane, race.Tick{})
	w.copies = append(w.copies, asyncCopy{t, w.groups[term.Truth(engine == race.BulkCopier)][lane], isSource})
	return t
}

func (w *Warp) CopyAsync(op *ir.CopyAsync) {
	w.RequireCertainty()
	for lane := range alu.Each(w.Mask) {
		var buffer [4]term.Term
		words := buffer[:op.Size/4]
		by := w.startInGroup(race.Copier, lane, false)
		if w.Reg(op.Bytes).IsSymbolic(lane) {
			w.readSourceOfAnySize(op, by, words)
		} else {
			w.readSource(op, by, int64(w.Reg(op.Bytes).At(lane)), words)
		}
		w.Known(op.Base, lane, "the target of a copy")
		target := reachOf(&op.Access, lane, op.Size, "starts a copy into")
		target.by = by
		w.storeLane(&target, 4, words)
	}
}

// readSource fills words with so many bytes of a copy's source. The rest stay zero.
func (w *Warp) readSource(op *ir.CopyAsync, by *race.Transfer, valid int64, words []term.Term) {
	lane := by.Thread % 32
	if valid > op.Size {
		w.Refuse("cp.async with a source size above its copy size is undefined")
	} else if valid == 0 {
		return
	}
	from := &ir.Access{Space: ir.Global, Base: op.Source, Width: term.B64, Size: op.Size}
	source := reach{Access: from, lane: lane, by: by, size: valid, align: op.Size, verb: "copies"}
	w.requireGlobal(w.baseOf(w.Lane(op.Source, lane)))
	if valid%4 == 0 {
		w.loadLane(&source, 4, words[:valid/4])
		return
	}
	var bytes [16]term.Term
	w.loadLane(&source, 1, bytes[:valid])
	for i := range words {
		words[i] = gather(w.Builder, 0, int64(i)*4, 4, func(j int64) term.Term { return bytes[j] })
	}
}

// readSourceOfAnySize is for a size that depends on data, as under a mask. It reads each that the size may be, under a guard.
func (w *Warp) readSourceOfAnySize(op *ir.CopyAsync, by *race.Transfer, words []term.Term) {
	lane := by.Thread % 32
	bytes := w.Landed(lane, w.Lane(op.Bytes, lane), "uses a value as the size of a copy")
	sizes := w.Span(bytes, term.B32)
	if sizes.High > op.Size || bytes.IsUntracked() {
		w.Refuse("the size of a copy depends on data, and may be above its copy size")
	}
	for size := sizes.Low; size <= sizes.High; size += max(sizes.Step, 1) {
		var own [4]term.Term
		isChosen := w.Compare(term.Equal, term.B32, bytes, term.Term(size))
		if isChosen == term.False || size == 0 {
			continue
		}
		w.Provided(lane, isChosen, func() { w.readSource(op, by, size, own[:len(words)]) })
		for i := range words {
			words[i] = w.Select(term.B32, isChosen, own[i], words[i])
		}
	}
}

func (w *Warp) CommitCopies(op *ir.CommitCopies) {
	w.RequireCertainty()
	for lane := range alu.Each(w.Mask) {
		w.groups[term.Truth(op.AreBulk)][lane]++
	}
}

// AwaitCopies completes all but the newest committed groups.
func (w *Warp) AwaitCopies(op *ir.AwaitCopies) {
	w.RequireCertainty()
	w.copies = slices.DeleteFunc(w.copies, func(c asyncCopy) bool {
		lane := c.Thread % 32
		isDue := w.Mask>>lane&1 != 0 && c.isBulk() == op.AreBulk && (c.isSource || !op.OnlyReads) &&
			int64(c.group)+op.Pending < int64(w.groups[term.Truth(op.AreBulk)][lane])
		if isDue {
			w.Races.Await(c.Transfer)
		}
		return isDue
	})
}

// TrackCopies makes those of some lanes end with a phase of an mbarrier, unless an earlier one has them.
func (w *Warp) TrackCopies(lanes uint32, end race.Tick) {
	w.copies = slices.DeleteFunc(w.copies, func(c asyncCopy) bool {
		return c.End.Agent != 0 && w.Races.Known(c.Thread).Knows(c.End)
	})
	for _, c := range w.copies {
		if lanes>>(c.Thread%32)&1 != 0 && !c.isBulk() && c.End.Agent == 0 {
			c.End = end
		}
	}
}

// HasCopies reports whether the warp has started a copy that it has not waited for.
func (w *Warp) HasCopies() bool { return len(w.copies) > 0 }
