package protocol

import (
	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
)

// copyAsync is cp.async. Its accesses are noted now, and last until the thread has awaited their group.
func (o operation) copyAsync(op *ir.CopyAsync) {
	const wordBytes = 4
	if o.launch == nil {
		o.refuse()
	}
	earlier := len(o.nodes)
	o.launch.hasCopies = true
	valid, source := o.wrap(o.value(op.Bytes, 32), unsigned(32)), o.value(op.Source, 64)
	o.require(o.state, o.Const(op.Size).GE(valid), Unmodelled, "the source size of this copy may be above its copy size")
	// The source is read in pieces, of which each is valid as a whole or not at all.
	piece := gcd(grainOf(valid, op.Size), valid.Constant().Int64())
	unit := min(piece, wordBytes)
	var values []*poly.Int
	for at := int64(0); at < op.Size; at += piece {
		isValid := o.Const(at).LT(valid)
		there, before := &state{o.state.guard.And(isValid), o.state.cells}, len(o.nodes)
		for _, x := range o.read(there, source.Plus(at), ir.Global, unit, int(piece/unit)) {
			values = append(values, isValid.Pick(x, o.Zero))
		}
		for _, a := range o.accessesSince(before) {
			a.served = served{size: op.Size, isFree: at > 0}
			if at == 0 && piece < op.Size {
				o.require(&state{guard: a.guard}, a.array.aligns(a.offset, op.Size), finding.Misaligned,
					"a copy from %s may be misaligned", a.array.name)
			}
		}
	}
	o.write(o.state, o.address(&op.Access), op.Space, unit, values...)
	for _, a := range o.accessesSince(earlier) {
		a.isAsync = true
	}
}

func (o operation) commitCopies(op *ir.CommitCopies) {
	if op.AreBulk || o.launch == nil {
		o.refuse()
	}
	o.state.count(location{o.clocks, commits}, 1)
}

// awaitCopies forgets what an earlier wait completed unless that is plainly more, so that a loop need not carry it.
func (o operation) awaitCopies(op *ir.AwaitCopies) {
	if op.AreBulk || o.launch == nil {
		o.refuse()
	}
	now := o.now(o.state)
	if complete := now.commits.Plus(-op.Pending); now.awaited.GE(complete) != o.True {
		o.state.cells[location{o.clocks, awaited}] = cell{x: complete}
	}
}

// publishCopies notes that other threads now know which of this one's copies are complete.
func (o operation) publishCopies(clocks ...int64) {
	for _, which := range clocks {
		o.state.cells[location{o.clocks, which}] = o.state.cells[location{o.clocks, awaited}]
	}
}
