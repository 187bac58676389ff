package repair

import (
	"fmt"
	"slices"
	"strings"

	"warpproof/internal/lists"
)

// Triton has no fence. Its atomics carry the order and the scope, but one thread runs a scalar one, so
// a barrier must bring the accesses of the others before it.

// The positions of those arguments, in every atomic.
const semPosition, scopePosition = 3, 4

func (st *statement) atomics() []access {
	return lists.Filter(st.accesses(), func(a access) bool { return strings.HasPrefix(a.callee(), "atomic_") })
}

func (s *source) tritonSignalEdits(g *signal) []edit {
	var changes []edit
	for _, st := range g.narrow {
		for _, a := range st.atomics() {
			changes = append(changes, s.setArgument(a, "scope", scopePosition, "gpu"))
		}
	}
	if g.release == g.acquire {
		changes = append(changes, s.strengthen(g.release, "acq_rel"))
	} else {
		changes = append(changes, s.strengthen(g.release, "release"), s.strengthen(g.acquire, "acquire"))
	}
	edits := []edit{together(changes...)}
	if g.release != nil {
		edits = append(edits, together(edits[0], s.barrierBefore(g.release)))
	}
	return lists.Filter(edits, func(e edit) bool { return len(e.replacements) > 0 })
}

// strengthen adds an order to the atomics of a statement, which may be nil. A volatile load has none, so it becomes an atomic.
func (s *source) strengthen(st *statement, order string) edit {
	if st == nil {
		return edit{}
	}
	var changes []edit
	for _, a := range st.accesses() {
		switch sem := a.argument("sem", semPosition); {
		case a.callee() == "load" && a.argument("volatile", -1) != nil && a.mask == nil && order == "acquire":
			atomic := fmt.Sprintf(`%s.atomic_add(%s, 0, sem="acquire")`, s.language(), s.spell(a.pointer.tokens))
			changes = append(changes, newEdit(fmt.Sprintf("Read the signal with `%s`.", oneLine(atomic)), substitution(a.tokens, atomic)))
		case a.callee() == "load" || sem == nil:
		case s.literal(sem) == "relaxed" || s.literal(sem) == order:
			changes = append(changes, s.setArgument(a, "sem", semPosition, order))
		default:
			changes = append(changes, s.setArgument(a, "sem", semPosition, "acq_rel"))
		}
	}
	return together(changes...)
}

func (s *source) literal(n *node) string { return strings.Trim(s.spell(n.tokens), `"'`) }

// setArgument is empty if the argument is left out, since the defaults are acq_rel and gpu.
func (s *source) setArgument(a access, keyword string, position int, value string) edit {
	given := a.argument(keyword, position)
	if given == nil || s.literal(given) == value {
		return edit{}
	}
	summary := fmt.Sprintf("Give the %s at `%s` %s=%q.", a.callee(), oneLine(s.spell(a.pointer.tokens)), keyword, value)
	return newEdit(summary, substitution(given.tokens, `"`+value+`"`))
}

// barrierBefore is empty if st has its barrier.
func (s *source) barrierBefore(st *statement) edit {
	if i := st.index(); i > 0 && st.parent.children[i-1].tokens.has("debug_barrier") {
		return edit{}
	}
	barrier, separator := s.language()+".debug_barrier()", "; "
	if s.startsLine(st.start) {
		separator = s.separator(st)
	}
	return newEdit(fmt.Sprintf("Put %s before %s.", barrier, s.quote(st)), insertion(st.start, barrier+separator))
}

// unlockEdits put a barrier before an atomic that follows an access of a race between programs, and may hand it over.
func (s *source) unlockEdits(f *fault) (edits []edit) {
	const maxUnlocks = 3
	for _, st := range f.first.function.code {
		if f.CrossesBlocks && st.start > f.first.start && st.kind == simple && len(st.atomics()) > 0 && len(edits) < maxUnlocks {
			edits = append(edits, s.barrierBefore(st))
		}
	}
	return slices.DeleteFunc(edits, func(e edit) bool { return e.replacements == nil })
}
