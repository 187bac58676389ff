// Package summary decides whether one joint run of a launch speaks for every order of its threads.
//
// It does not try orders. It runs each block alone, against the history of that run, once for each way that
// the block can react to the signals that it may read. That gives the block a graph, whose nodes are reads of
// signals. Then it checks that, whichever path each block takes:
//
//   - every read of a signal finds a value that the graph has an edge for (window.go, split.go);
//   - the writes are those of the history, each made once (match.go, tally.go);
//   - any two accesses that conflict are ordered as in the history (knowledge.go, conflict.go);
//   - the sections of a lock commute (lock.go, commute.go);
//   - every wait ends (progress.go).
//
// Take the first point at which some execution leaves the graphs. All that came before it is ordered as in the
// history, so the read at that point finds what the graph assumed, and there is no such point.
//
// The graphs are grown from guesses, and only the last round of checks is the proof.
package summary

import (
	"errors"
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A Proof says what a summary takes for granted.
type Proof struct {
	Residents int64 // blocks that the GPU must hold at once, or 0
}

// guesses are corrected from one attempt at a summary to the next. Any of them gives a sound one.
type guesses struct {
	polled     map[*memory.Array]bool // whose strong loads are reads of signals
	hasModes   map[*memory.Array]bool // see lock
	serial     map[loader.Site]bool   // the loads whose lanes are served one at a time
	kept       map[loader.Site]bool   // the reads whose results may be used from memory in a later edge
	pinned     map[loader.Site]bool   // the reads whose symbols do not outlast their edge
	vague      map[vagueWord]term.Term
	queued     map[loader.Site]bool // the atomics that take work from the queue
	crew       crew
	isQueueOff bool
}

// errCorrected ends an attempt whose guesses have changed.
var errCorrected = errors.New("a guess of the summary was corrected")

func correct[K comparable](guess map[K]bool, key K) {
	guess[key] = true
	panic(errCorrected)
}

// A summary is one attempt.
type summary struct {
	*joint.Run
	*guesses
	*term.Builder
	core   joint.Core
	actors []*actor
	spans  []*span // by ID. A marker has none
	// edges counts those that are new, and takes all that have run.
	edges, takes, budget int

	signals map[*joint.Cell]*signal
	locks   locks
	queue   *queue // or nil
	// hasHiddenBlock is set once a job has been given an arbitrary value for the index of its block.
	hasHiddenBlock bool
	symbols        symbols
	judging        judging
	copies         map[*joint.Change][]*copyOfChange // on the edges that can be taken, of the changes of signals
	sweep          int                               // counts those of propagate
}

const (
	maxAttempts = 64
	// The budget of edges grows with the reads of signals in the history.
	leastEdges, edgesOfRead = 1 << 11, 8
	takesOfEdge             = 16
)

// Prove returns an error if the run may not speak for all orders. Faults that other orders have on some inputs go to the launch.
func Prove(run *joint.Run) (proof Proof, err error) {
	g := &guesses{
		polled: run.Polled, hasModes: map[*memory.Array]bool{}, serial: map[loader.Site]bool{}, pinned: map[loader.Site]bool{},
		kept: map[loader.Site]bool{}, vague: map[vagueWord]term.Term{}, queued: map[loader.Site]bool{},
	}
	for range maxAttempts {
		s := &summary{Run: run, guesses: g, Builder: run.Terms, signals: map[*joint.Cell]*signal{}, symbols: newSymbols()}
		err = term.Catch(func() { proof = s.prove() })
		s.judging.close()
		if err != nil && s.hasHiddenBlock && !s.isRestart(err) {
			g.turnQueueOff()
		} else if !errors.Is(err, errCorrected) {
			return proof, err
		}
	}
	return proof, unproved(0, "no simple account of how its threads signal was found")
}

// unproved is the error of a launch for which one order does not speak.
func unproved(site loader.Site, format string, args ...any) *fault.Unsupported {
	return &fault.Unsupported{Site: site, What: "threads signal each other, and " + fmt.Sprintf(format, args...)}
}

func (s *summary) prove() Proof {
	s.budget = leastEdges
	for _, c := range s.Cells {
		s.budget += edgesOfRead * len(c.Polls) * term.Truth(s.polled[c.Array])
	}
	s.findLocks()
	s.castActors()
	for {
		s.explore()
		s.propagate()
		if !s.openWindows() {
			break
		}
	}
	s.requireNoTrouble()
	s.checkConflicts()
	s.checkQueue()
	s.checkTally()
	s.checkLocks()
	proof := s.checkProgress()
	for e := range s.possibleEdges {
		s.Faults = append(s.Faults, e.faults...)
	}
	return proof
}

// explore runs every edge that is wanted, until the windows so far need no other.
func (s *summary) explore() {
	for isWanted := true; isWanted; {
		isWanted = false
		for _, a := range s.actors {
			for s.walk(a) {
				isWanted = true
			}
		}
	}
}

// requireNoTrouble stops at an edge that could not be run to its end, unless no run takes it.
func (s *summary) requireNoTrouble() {
	var unsteady []loader.Site
	for e := range s.possibleEdges {
		unsteady = append(unsteady, e.unsteady...)
	}
	s.unsettle(unsteady...)
	for e := range s.possibleEdges {
		if e.trouble != nil {
			panic(e.trouble)
		}
	}
}

// unsettle restarts the launch with arbitrary values for some writes, since it may be safe though its results depend on the
// order. That is fair for tickets and locks. Results that depend on what a volatile load happens to find are a fault,
// which a blind run would not see.
func (s *summary) unsettle(sites ...loader.Site) {
	if sites == nil && !s.HasUnsteady() && s.Mode != term.Blind {
		return
	}
	for _, a := range s.actors {
		for _, k := range a.knots {
			if n := k.nodes[0]; k.isVolatileChoice() {
				const what = "their results may depend on whether this finds the old or the new value of %v"
				panic(unproved(n.site, what, n.slots[0].signal.Datum))
			}
		}
	}
	s.Unsettle(sites...)
}

// isVolatileChoice reports whether a knot has a load that meets a store, and can go on from it in several ways.
func (k *knot) isVolatileChoice() bool {
	ways := lists.Filter(k.exits, func(e *edge) bool {
		n := e.from
		return n.request != nil && !n.isAtomic && (e.to == nil || !n.asksFor(e.to.request) || e.tally != joint.Digest{}) &&
			slices.ContainsFunc(n.slots, func(sl slot) bool {
				return slices.ContainsFunc(sl.signal.cell.Changes, func(c *joint.Change) bool { return c.Kind == race.Write })
			})
	})
	isUntracked := func(st *state) bool { return st.value.IsUntracked() }
	return len(ways) > 1 || len(ways) == 1 && slices.ContainsFunc(ways[0].from.windows, func(window []*state) bool {
		return len(window) > 1 && slices.ContainsFunc(window, isUntracked)
	})
}

// isRestart reports whether an error ends the whole attempt, and not only one edge.
func (s *summary) isRestart(err error) bool {
	_, isRefusal := errors.AsType[*fault.Unsupported](err)
	return !isRefusal && !errors.Is(err, simt.ErrFailed)
}
