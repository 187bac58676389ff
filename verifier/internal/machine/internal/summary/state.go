package summary

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/limits"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/term"
)

// Two paths of a block come to one node if they leave it in one state. What keeps states apart for no reason, such as the
// count of a wait's rounds, is made arbitrary.

// An activity stands for what the race detector holds: the accesses since the last barrier, and the copies in flight.
type activity struct {
	seen              map[joint.Digest]bool
	isAfterSync       bool
	accesses, copying joint.Digest
	ofShared          joint.Digest // the part of accesses that is in shared memory
}

func (a *activity) add(w *memory.Warp, in *ir.Instruction) {
	if in.Effects&(ir.Reads|ir.Writes|ir.Subsets) == 0 {
		return
	}
	d := joint.Digest{}.With(uint64(w.Index), uint64(w.Site()), uint64(w.Path.PC), uint64(w.Mask))
	at, isAccess := in.Op.(ir.Accessor)
	if isAccess {
		d = d.WithLanes(w.Reg(at.Where().Base), w.Mask)
	}
	for lane := range alu.Each(w.Mask & w.Guarded) {
		d = d.With(uint64(w.Guard(lane)))
	}
	isSync := in.Effects&ir.Subsets != 0 && in.Effects&(ir.Signals|ir.Transfers) == 0
	switch {
	case in.Effects&ir.Transfers != 0 || !isAccess && !isSync:
		a.copying = a.copying.With(d[:]...)
	case !a.seen[d]:
		// A repeat changes nothing, unless something of the other kind has come since.
		if a.seen == nil || isSync != a.isAfterSync || isSync && isAccess {
			a.seen = map[joint.Digest]bool{}
		}
		a.seen[d], a.isAfterSync, a.accesses = true, isSync, a.accesses.With(d[:]...)
		if !isAccess || w.TouchesShared(at.Where()) {
			a.ofShared = a.ofShared.With(d[:]...)
		}
	}
}

func (a *activity) passBarrier() {
	clear(a.seen)
	a.accesses, a.ofShared = joint.Digest{}, joint.Digest{}
}

func (p *probe) stateDigest() joint.Digest {
	d := joint.StateOf(p.core).Plus(p.activity.accesses).With(p.activity.copying[:]...)
	for _, lanes := range p.serving[:p.WarpsOfRank()] {
		d = d.With(uint64(lanes))
	}
	return d
}

// A vagueWord is a word that a path at some point may still use, or a unit of shared memory.
type vagueWord struct {
	point    simt.Point // the zero value for shared memory
	array    int
	index    int
	isMemory bool
}

// eachWord visits all that some warps hold, with the lanes that hold it. The shared memory of the block is of lane 0.
func (p *probe) eachWord(warps []*memory.Warp, withShared bool, visit func(at vagueWord, thread int, value term.Term) term.Term) {
	var words []simt.Word
	for _, w := range warps {
		for _, path := range w.Paths {
			point := path.Point()
			words = w.AppendWords(words[:0], path)
			for i, word := range words {
				for lane := range alu.Each(path.Mask) {
					value := w.Term(word.Register, lane)
					if changed := visit(vagueWord{point, 0, i, word.Local != simt.LocalName{}}, w.Thread(lane), value); changed != value {
						w.SetTerm(word.Register, lane, changed)
					}
				}
			}
			if path.State == simt.AtCollective {
				for lane := range alu.Each(path.Mask) {
					w.Offers[lane] = visit(vagueWord{point: point, index: -1}, w.Thread(lane), w.Offers[lane])
				}
			}
		}
	}
	for array, values := range p.core.Memory().SharedValues() {
		for i := 0; i < len(values) && withShared; i++ {
			values[i] = visit(vagueWord{array: array + 1, index: i, isMemory: true}, 0, values[i])
		}
	}
}

// tidy readies the state at the end of an edge, and returns the symbols that it still has.
func (p *probe) tidy() (live map[term.Term]bool) {
	live = map[term.Term]bool{}
	_, asker := p.waiting(toBeServed)
	isAtQueue := asker == nil
	p.eachWord(p.core.Memory().Warps, true, func(at vagueWord, thread int, value term.Term) term.Term {
		if len(p.vague) > 0 && (at.point.Function != nil || isAtQueue) {
			if vague, ok := p.vague[at]; ok {
				return p.blur(value, vague)
			}
		}
		if p.isObserved(value) {
			value = p.tidySymbols(at, thread, value, isAtQueue)
			p.eachSymbol(value, term.Observed, func(symbol term.Term) { live[symbol] = true })
		}
		return value
	})
	return live
}

// tidySymbols returns what a word is to hold in the next edge. No analysis says whether memory will be read again, so what
// a read has left there is taken to be dead, until it is used.
func (p *probe) tidySymbols(at vagueWord, thread int, value term.Term, mustResolve bool) term.Term {
	var site loader.Site
	isDead := at.isMemory
	p.eachSymbol(value, term.Observed, func(symbol term.Term) {
		name := p.symbols.names[symbol]
		if name.isDead && (!at.isMemory || p.kept[name.site]) {
			correct(p.kept, name.site)
		}
		site, isDead, mustResolve = name.site, isDead && !p.kept[name.site], mustResolve || p.pinned[name.site]
	})
	switch {
	case isDead && p.Flags(value)&term.Poisoned == 0:
		return p.symbolFor(symbolName{
			site: site, thread: thread, element: at.index, generation: at.array, t: p.TypeOf(value).Bits(), isDead: true,
		})
	case mustResolve:
		return p.resolve(value)
	}
	return value
}

// blur returns what stands for a value in a vague word. That stays unwritten if it may be.
func (s *summary) blur(value, vague term.Term) term.Term {
	if s.Flags(value)&term.Poisoned != 0 && !vague.IsPoison() {
		return fault.UnsetRegister
	}
	return vague
}

// A snapshot is what some threads held, by word.
type snapshot map[snapshotWord]term.Term

type snapshotWord struct {
	vagueWord
	thread int
}

// snap takes one, in which threads are numbered modulo a power of two.
func (p *probe) snap(warps []*memory.Warp, withShared bool, isWanted func(thread int) bool, modulus int) snapshot {
	held := snapshot{}
	p.eachWord(warps, withShared, func(at vagueWord, thread int, value term.Term) term.Term {
		if isWanted(thread) && (at.point.Function != nil || !value.IsPoison()) {
			held[snapshotWord{at, thread % modulus}] = value
		}
		return value
	})
	return held
}

// blurDifferences makes vague the words in which two snapshots differ, and restarts the attempt if there are any.
// Symbols count only if it isFinal, since the rounds of a wait use two in turn.
func (s *summary) blurDifferences(a, b snapshot, site loader.Site, isFinal bool) {
	hasBlurred := false
	for _, pair := range [...][2]snapshot{{a, b}, {b, a}} {
		for at, x := range pair[0] {
			y, ok := pair[1][at]
			if !ok && at.point.Function == nil {
				y, ok = fault.UnsetRegister, true
			}
			vague := loader.Arbitrary(site)
			if (s.Flags(x)|s.Flags(y))&term.Poisoned != 0 {
				vague = fault.UnsetRegister
			}
			differs := ok && x != y && (isFinal || !s.isObserved(x) && !s.isObserved(y))
			if known := s.vague[at.vagueWord]; differs && known != vague && !known.IsPoison() {
				s.vague[at.vagueWord], hasBlurred = vague, true
			}
		}
	}
	if hasBlurred {
		panic(errCorrected)
	}
}

// suspectCounters is for a node that a round with no write has led to. Once a few have, what still changes is blurred.
func (p *probe) suspectCounters(from, n *node) {
	const roundsToSettle = 3
	if n.idleRounds < roundsToSettle {
		return
	}
	n.before = p.snap(p.core.Memory().Warps, false, func(int) bool { return true }, limits.MaxThreads)
	if from.before != nil {
		p.blurDifferences(from.before, n.before, n.site, false)
	}
}
