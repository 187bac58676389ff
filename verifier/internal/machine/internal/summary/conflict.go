package summary

import (
	"cmp"
	"slices"

	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// An access has twice the time of its change. A read has one more than the change that it found.
type access struct {
	joint.Access
	cell *joint.Cell
}

// The roles of an access.
type (
	observation struct{}        // a read of a signal, which has an edge for whatever it may find
	unsteady    struct{}        // an exchange for an arbitrary value
	locking     struct{ *lock } // a use of the lock itself
	protected   struct{ *lock }
)

func areExcused(a, b *joint.Manner, inOneBlock bool) bool {
	if _, ok := a.Role.(protected); ok {
		return a.Role == b.Role || a.Kind == race.Read && b.Kind == race.Read
	} else if _, ok := b.Role.(protected); ok {
		return a.Kind == race.Read && b.Kind == race.Read
	}
	if a.Role == (observation{}) || b.Role == (observation{}) || a.Role == b.Role && a.Role != nil {
		return joint.AreStrong(a, b, inOneBlock) || a.Kind == race.Read && b.Kind == race.Read
	}
	return joint.Commute(a, b, inOneBlock)
}

// checkConflicts requires that any two accesses which do not commute have the order of the history, in every run that has both.
func (s *summary) checkConflicts() {
	byCell := map[*joint.Cell][]placed{}
	for e := range s.possibleEdges {
		for i := range e.accesses {
			a := &e.accesses[i]
			byCell[a.cell] = append(byCell[a.cell], placed{a, e, i})
		}
	}
	c := &conflicts{summary: s, seen: map[fault.Key]bool{}}
	for _, cell := range s.Cells {
		if accesses := byCell[cell]; len(accesses) > 1 {
			c.check(cell, accesses)
		}
	}
	s.unsettle(c.unsteady...)
	if c.trouble != nil {
		panic(c.trouble)
	}
}

// A placed is an access, with where it is in its actor's graph.
type placed struct {
	*access
	edge  *edge
	index int
}

type conflicts struct {
	*summary
	seen     map[fault.Key]bool
	unsteady []loader.Site
	trouble  *fault.Unsupported
}

func (c *conflicts) check(cell *joint.Cell, accesses []placed) {
	if err := c.Context.Err(); err != nil {
		panic(err)
	}
	slices.SortStableFunc(accesses, func(a, b placed) int { return cmp.Compare(a.Time, b.Time) })
	var rivals joint.Rivals
	for i, later := range accesses {
		later.Number = int32(i)
		rivals.Meet(&later.Access, areExcused, func(a *joint.Access) {
			if earlier := accesses[a.Number]; c.trouble == nil && !c.areOrdered(earlier, later) {
				c.unordered(earlier, later)
			}
		})
	}
}

func (c *conflicts) areOrdered(earlier, later placed) bool {
	if earlier.Excludes(later.ID) || later.Excludes(earlier.ID) {
		return true
	}
	if earlier.Actor != later.Actor {
		return later.Follows(&earlier.Access)
	}
	if earlier.edge == later.edge && earlier.index > later.index && earlier.Thread == later.Thread {
		return false
	}
	if earlier.cell.IsCrossed {
		return later.Follows(&earlier.Access)
	}
	// The race detector has seen that they have an order, which is that of the probe.
	if earlier.edge == later.edge {
		return earlier.index < later.index
	}
	return later.edge.to == nil || !later.edge.to.knot.future.Has(earlier.ID, 0)
}

func (c *conflicts) unordered(earlier, later placed) {
	cell := later.cell
	when := cell.When(c.core.Memory(), &earlier.Access, &later.Access)
	if c.Flags(when)&hasPlaceholder != 0 {
		when = term.True
	}
	areStrong := joint.AreStrong(&earlier.Manner, &later.Manner, earlier.Actor == later.Actor)
	hasRead := earlier.Kind == race.Read || later.Kind == race.Read
	switch key := (fault.Key{Sites: [2]loader.Site{earlier.Site, later.Site}, When: when}); {
	case when == term.False || c.seen[key]:
	case areStrong && hasRead && !c.polled[cell.Array]:
		correct(c.polled, cell.Array)
	case areStrong && earlier.Kind == race.Atomic && later.Kind == race.Atomic && !c.polled[cell.Array] &&
		(!c.IsUnsteady(earlier.Site) || !c.IsUnsteady(later.Site)):
		c.unsteady = append(c.unsteady, earlier.Site, later.Site)
	case when != term.True && !areStrong:
		c.seen[key], c.Faults = true, append(c.Faults, c.Race(cell, &earlier.Access, &later.Access, when))
	default:
		const what = "nothing was found that orders this access to %v and the one on %v that %s it, whichever thread comes first"
		c.trouble = unproved(later.Site, what, cell.Datum(), c.Image.Position(earlier.Site), memory.Verb(earlier.Kind))
	}
}
