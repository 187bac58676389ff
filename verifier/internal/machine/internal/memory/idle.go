package memory

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/race"
)

// Triton repeats a load in every thread that has no element of its own, and lets only one of
// them store. So in its kernels a read does not race if its value is never used.
//
// A run notes the reads of global memory that race with a write. The launch then runs again, and
// those reads give a poison. If no poison lands or reaches global memory, nothing depends on
// what they would have found. Otherwise each line's reads are poisoned alone, so that a report
// names the lines that matter. A last run counts those reads, and must still excuse the rest.
type idleReads struct {
	allowed  bool
	suspects []loader.Site         // still to be poisoned alone, the running attempt's first
	used     map[loader.Site]bool  // nil until a poison has mattered
	owners   map[readSite]threadID // the writer, whose own read is a real one
	rounds   int
}

// A run shows only some of a unit's readers, so each round may find another line.
const maxIdleRounds = 16

type readSite struct {
	unitOf
	site loader.Site
}

type threadID struct{ block, thread uint32 }

// A racingRead is a read that races with a write or an atomic.
type racingRead struct {
	read   readSite
	writer threadID
}

var blameReads = retry{func(l *Launch) { l.idle.blame() }}

// blame prepares for another run, after one in which a poison mattered.
func (r *idleReads) blame() {
	switch {
	case len(r.suspects) > 0:
		r.used[r.suspects[0]], r.suspects = true, r.suspects[1:]
	case r.used == nil:
		r.used = map[loader.Site]bool{}
		for read := range r.owners {
			lists.AddOnce(&r.suspects, read.site)
		}
		slices.Sort(r.suspects)
		if len(r.suspects) == 1 || len(r.suspects) > maxIdleRounds {
			*r = idleReads{}
		}
	default:
		*r = idleReads{}
	}
}

// excuses reports whether a race between two accesses to global memory is left to the next run.
func (r *idleReads) excuses(a, b race.Kind, first, second loader.Site) bool {
	if b == race.Read {
		first = second
	}
	return r.allowed && min(a, b) == race.Read && (len(r.suspects) > 0 || !r.used[first])
}

// isSpeculation reports whether Config.Speculates excuses a race. b is nil for shared memory.
func (h *Heap) isSpeculation(b *Buffer, first, second race.Kind) bool {
	return h.speculates && min(first, second) == race.Read && (b == nil || h.isVariable(b))
}

func (r *idleReads) has(b *Buffer, unit int64, site loader.Site, reader threadID) bool {
	owner, ok := r.owners[readSite{unitOf{b, unit}, site}]
	return ok && owner != reader && !r.used[site] && (len(r.suspects) == 0 || r.suspects[0] == site)
}

// learn prepares for another run, after one that had these racing reads.
func (r *idleReads) learn(racingReads []racingRead) {
	if r.owners == nil {
		r.owners = map[readSite]threadID{}
	}
	known := len(r.owners)
	for _, c := range racingReads {
		if _, ok := r.owners[c.read]; !ok {
			r.owners[c.read] = c.writer
		}
	}
	r.rounds++
	if len(r.owners) == known || r.rounds > maxIdleRounds {
		*r = idleReads{}
	}
}

// isIdle reports whether a read is one that the running attempt poisons.
func (k *Block) isIdle(b *Buffer, unit int64, access *race.Access) bool {
	idle := &k.launch.idle
	return idle.owners != nil && access.Kind == race.Read && idle.has(b, unit, access.Site, k.threadID(access.Thread))
}

// threadID leaves out the block in a joint launch, where several may own a unit in turn.
func (k *Block) threadID(thread int) threadID {
	if k.Joint != nil {
		return threadID{0, uint32(thread)}
	}
	return threadID{uint32(k.core.BlockIndex), uint32(thread)}
}

// HasRacingReads reports whether the attempt will be repeated to see if some reads are idle.
func (l *Launch) HasRacingReads() bool { return len(l.racingReads) > 0 || len(l.idle.suspects) > 0 }
