package repair

import (
	"fmt"
	"slices"
	"strings"

	"warpproof/internal/lazy"
	"warpproof/internal/lists"
)

const deviceFence = "__threadfence();"

// An Unfenced is machine.Unfenced in lines. Release and Acquire have the line and then its callers, or are empty.
type Unfenced struct{ Release, Acquire, Narrow []int }

// A signal is an Unfenced in statements.
type signal struct {
	release, acquire *statement // or nil
	narrow           []*statement
}

// signalOf returns nil if there is no statement to edit.
func signalOf(u *Unfenced, statementsOn func(lines []int) []*statement) *signal {
	if u == nil {
		return nil
	}
	g := &signal{narrow: statementsOn(u.Narrow)}
	if found := statementsOn(u.Release); len(found) > 0 {
		g.release = found[0]
	}
	// Nothing can follow a return, so a helper that returns what it reads is fenced where it is called.
	g.acquire, _ = lists.Find(statementsOn(u.Acquire), func(st *statement) bool {
		return st.function.isPython || st.tokens.at(0) != "return"
	})
	if len(g.statements()) == 0 {
		return nil
	}
	return g
}

func (g *signal) statements() []*statement {
	return lists.Filter(append([]*statement{g.release, g.acquire}, g.narrow...), func(st *statement) bool { return st != nil })
}

// lacksTheSame reports whether a fault may want what one of the parent's did. Two accesses can
// race by way of several signals, such as a lock that is released in two places.
func (d *draft) lacksTheSame(f, target *fault) bool {
	if f.signal == nil || target.signal == nil {
		return true
	}
	return slices.Equal(lists.Map(f.signal.statements(), d.origin), target.signal.statements())
}

// together joins edits that do not overlap.
func together(edits ...edit) edit {
	var summaries []string
	var parts [][]replacement
	for _, e := range edits {
		if e.replacements != nil {
			lists.AddOnce(&summaries, e.summary)
			parts = append(parts, e.replacements)
		}
	}
	return newEdit(strings.Join(summaries, " "), parts...)
}

// signalEdits lists the ways to make a signal order a race, the likeliest first.
func (s *source) signalEdits(f *fault) (edits []edit) {
	g := f.signal
	if g == nil {
		return nil
	} else if g.statements()[0].function.isPython {
		return s.tritonSignalEdits(g)
	}
	widened := together(lists.Map(g.narrow, s.widenScope)...)
	edits = []edit{widened} // a narrow fence may be all that a side lacks
	var release edit
	if st := g.release; st != nil {
		release = s.fenceAt(gap{st.parent, st.index()})
	}
	if g.acquire == nil {
		edits = append(edits, together(widened, release))
	} else {
		for _, at := range gapsAfterReceiving(g.acquire, f) {
			edits = append(edits, together(widened, release, s.fenceAt(at)))
		}
	}
	return lists.Filter(edits, func(e edit) bool { return len(e.replacements) > 0 })
}

// fenceAt is empty if the gap has its fence.
func (s *source) fenceAt(g gap) edit {
	if slices.ContainsFunc(s.neighbours(g), func(st *statement) bool { return st.tokens.at(0) == "__threadfence" }) {
		return edit{}
	}
	where := "in " + g.block.function.name
	if g.index > 0 && (g.index == len(g.block.children) || g.block.children[g.index-1].kind == loop) {
		where = "after " + s.quote(g.block.children[g.index-1])
	} else if len(g.block.children) > 0 {
		where = "before " + s.quote(g.block.children[g.index])
	}
	return newEdit(fmt.Sprintf("Put __threadfence() %s.", where), s.insert(g, deviceFence))
}

// gapsAfterReceiving lists where a thread may know that st has read the signal. Those that it passes only once come first.
func gapsAfterReceiving(st *statement, f *fault) (gaps []gap) {
	hasAccess := func(part *statement) bool { return f.first != nil && (part.holds(f.first) || part.holds(f.second)) }
	if loops := st.enclosing(loop); st.kind != loop && len(loops) > 0 && !hasAccess(loops[0]) {
		gaps = append(gaps, after(loops[0]))
	}
	starts := lists.Map(st.children, func(body *statement) gap { return gap{body, 0} })
	for _, start := range starts {
		if hasAccess(start.block) {
			gaps = append(gaps, start)
		}
	}
	lists.AddOnce(&gaps, after(st))
	lists.AddOnce(&gaps, starts...)
	return gaps
}

var (
	blockAtomic = lazy.Regexp(`^(__threadfence|atomic[A-Z]\w*)_block$`)
	blockScope  = lazy.Regexp(`\b(membar|fence|atom|red|ld|st)((?:\.\w+)*)\.(?:cta|cluster)\b`)
	widerScopes = map[string]string{
		"thread_scope_block": "thread_scope_device", "thread_scope_thread": "thread_scope_device",
		"__NV_THREAD_SCOPE_THREAD": "__NV_THREAD_SCOPE_DEVICE", "__NV_THREAD_SCOPE_BLOCK": "__NV_THREAD_SCOPE_DEVICE",
		"__NV_THREAD_SCOPE_CLUSTER": "__NV_THREAD_SCOPE_DEVICE",
	}
)

// forDevice returns a token with the scope of the whole GPU.
func forDevice(t token) string {
	if isString(t) {
		return strings.ReplaceAll(blockScope().ReplaceAllString(t.Text, "$1$2.gpu"), "membar.gpu", "membar.gl")
	} else if wider, ok := widerScopes[t.Text]; ok {
		return wider
	}
	return blockAtomic().ReplaceAllString(t.Text, "$1")
}

// widenScope gives a fence or an atomic the scope of the GPU. If its statement names no scope, a macro or a type does.
func (s *source) widenScope(st *statement) edit {
	var inMacros expression
	for _, word := range st.tokens.words() {
		inMacros = append(inMacros, s.macros[word]...)
	}
	inTypes := lists.Filter(s.tokens, func(t token) bool { return widerScopes[t.Text] != "" })
	for _, tokens := range []expression{st.tokens, inMacros, inTypes} {
		var changes []edit
		for _, t := range tokens {
			if wider := forDevice(t); wider != t.Text {
				changes = append(changes, newEdit(fmt.Sprintf("Change %s to %s.", t.Text, wider), substitution(expression{t}, wider)))
			}
		}
		if changes != nil {
			return together(changes...)
		}
	}
	return edit{}
}
