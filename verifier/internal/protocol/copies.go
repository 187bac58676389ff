package protocol

import "warpproof/verifier/internal/ir"

// scattered is the copies of code that each lane may run by itself, or with lanes in other rounds.
const scattered = warpSize

// countCopies bounds how many times a warp runs each block of a function in one round of the loops around
// it. Lanes that part meet again only at the branch's postdominator, so a block before that runs once a path.
func countCopies(whole *ir.Loop, copies map[*ir.Block]int64) {
	for _, b := range whole.Blocks {
		for _, p := range b.Entries() {
			if p.Order < b.Order && p.Loop.Has(b) {
				copies[b] += copies[p]
			} else if p.Order < b.Order {
				copies[b] += scattered
			}
		}
		for d := b.Dominator; d != nil; d = d.Dominator {
			if d.Loop == b.Loop && b.PostDominates(d) {
				copies[b] = copies[d]
			}
		}
		copies[b] = min(max(copies[b], 1), scattered)
	}
	for _, head := range whole.Blocks[1:] {
		latches := head.Latches()
		if head == head.Loop.Head && (len(latches) > 1 || copies[latches[0]] != copies[head] || latches[0].Loop != head.Loop) {
			for _, b := range head.Loop.Blocks {
				copies[b] = scattered
			}
		}
	}
}
