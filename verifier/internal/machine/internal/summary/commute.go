package summary

import (
	"maps"
	"math"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// Any order of a lock's sections comes from that of the history by swaps of neighbours. So the order does not matter if each
// two commute, whatever the cells hold. Sections mostly differ only in their own data. With inputs in place of those they
// have one form, and a thousand sections need one proof.

// A commuter has an arena of its own, in which inputs stand for the cells and for the data of two sections.
type commuter struct {
	judging
	s      *summary
	terms  *term.Builder
	inputs map[inputKind]*term.Source
	states map[*lock][]term.Term
	proved map[witness.Goal]bool
}

type inputKind struct {
	t    term.Type
	side int // 0 for the cells
}

func (s *summary) newCommuter() *commuter {
	return &commuter{
		s: s, terms: term.NewArena().NewBuilder(term.Symbolic),
		inputs: map[inputKind]*term.Source{}, states: map[*lock][]term.Term{}, proved: map[witness.Goal]bool{},
	}
}

// A function is what the section of one take does, by mode.
type function []*section

func (c *commuter) check(l *lock, sections []*section) {
	byTake := map[*joint.Change]function{}
	for _, next := range sections {
		f := memo.Get(byTake, next.take, func() function { return make(function, len(l.modes)) })
		if known := f[next.mode]; known != nil && !maps.Equal(known.values, next.values) {
			c.fail(l, sections)
		}
		f[next.mode] = next
	}
	var forms []function
	counts := map[joint.Digest]int{}
	for _, take := range l.takes {
		f := byTake[take]
		if f == nil || slices.Contains(f, nil) || !c.keepsModes(l, f) {
			c.fail(l, sections)
		}
		var form joint.Digest
		own := c.newApplier(l, f, 1)
		for mode := range f {
			for _, value := range own.apply(mode, c.anyState(l)) {
				form = form.With(uint64(value))
			}
		}
		counts[form]++
		if counts[form] <= 2 { // a form must commute with itself only if two have it
			forms = append(forms, f)
		}
	}
	const maxForms = 64
	if len(forms) > maxForms || !c.allCommute(l, forms) {
		c.fail(l, sections)
	}
}

// fail makes what a lock protects arbitrary. The launch may still be safe.
func (c *commuter) fail(l *lock, sections []*section) {
	var sites []loader.Site
	for _, next := range sections {
		lists.AddOnce(&sites, next.sites...)
	}
	c.s.unsettle(sites...)
	panic(unproved(l.takes[0].Site, "what is done under this lock depends on their order"))
}

// keepsModes reports whether a function goes from each mode to the one that follows it in the history, whoever's turn that was.
func (c *commuter) keepsModes(l *lock, f function) bool {
	for i, mode := range l.modeOrder {
		for _, cell := range l.steering {
			after := cell.Values[cell.ChangesBy(l.gives[i].Time)]
			if f[mode].values[cell] != after || i+1 < len(l.takes) && after != cell.Values[cell.ChangesBy(l.takes[i+1].Time)] {
				return false
			}
		}
	}
	return true
}

func (c *commuter) allCommute(l *lock, forms []function) bool {
	steps := map[[2]int]bool{}
	for i := 1; i < len(l.modeOrder); i++ {
		modes := [2]int{l.modeOrder[i-1], l.modeOrder[i]}
		for j := 0; j < len(forms) && !steps[modes]; j++ {
			for _, other := range forms[:j] {
				a, b, start := c.newApplier(l, forms[j], 1), c.newApplier(l, other, 2), c.anyState(l)
				if !c.agree(l, b.apply(modes[1], a.apply(modes[0], start)), a.apply(modes[1], b.apply(modes[0], start))) {
					return false
				}
			}
		}
		steps[modes] = true
	}
	return true
}

// agree takes two values for each of a lock's cells. One that is untracked in any order has nothing to prove.
func (c *commuter) agree(l *lock, xs, ys []term.Term) bool {
	for i, cell := range l.cells {
		t, first := c.s.variableOf(cell)
		g := witness.Goal{Left: xs[i], Right: ys[i], Type: t}
		switch {
		case first != cell || g.Left == g.Right && !g.Left.IsUntracked():
		case g.Left.IsUntracked() && g.Right.IsUntracked() && c.s.isUntrackedOnceChanged(cell):
		case g.Left.IsUntracked() || g.Right.IsUntracked() || c.s.Mode != term.Symbolic:
			return false
		case !memo.Get(c.proved, g, func() bool { return c.proves(c.s.Context, c.terms.Arena, g) }):
			return false
		}
	}
	return true
}

// isUntrackedOnceChanged reports whether the history has no value for a cell after any section that changes it.
func (s *summary) isUntrackedOnceChanged(cell *joint.Cell) bool {
	for i, change := range cell.Changes {
		if s.locks.isProtected[change] && !cell.Values[i+1].IsUntracked() {
			return false
		}
	}
	return true
}

// input returns a value that can be anything which some flags allow.
func (c *commuter) input(t term.Type, side, number int, flags term.Flags) term.Term {
	element := func(t term.Type) term.Term {
		return memo.Get(c.inputs, inputKind{t, side}, func() *term.Source {
			return new(c.terms.Declare(term.Source{Name: "a value", Type: t, Len: term.MaxElements}.Unbounded()))
		}).Element(int64(number))
	}
	if t == term.Pred {
		return c.terms.Compare(term.Equal, term.B8, element(term.B8), 0)
	}
	value := element(t)
	for i, special := range [...]float64{math.Inf(1), math.Inf(-1), math.NaN()} {
		if t.IsFloat() && (flags&term.MayBeNaN != 0 || flags&term.Irregular != 0 && !math.IsNaN(special)) {
			isChosen := c.terms.Compare(term.Equal, term.B8, element(term.B8), term.Term(i))
			value = c.terms.Select(t, isChosen, c.terms.Number(t, special), value)
		}
	}
	return value
}

// anyState returns a value for each variable of a lock, at the place of its first cell.
func (c *commuter) anyState(l *lock) []term.Term {
	return memo.Get(c.states, l, func() (state []term.Term) {
		for i, cell := range l.cells {
			t, _ := c.s.variableOf(cell)
			var flags term.Flags
			for _, value := range cell.Values {
				flags |= c.s.FlagsAs(value, t)
			}
			if t == term.F64 { // its halves say nothing
				flags = term.Wild(t)
			}
			state = append(state, c.input(t, 0, i, flags))
		}
		return state
	})
}

// An applier carries one function into the commuter's arena.
type applier struct {
	*commuter
	lock     *lock
	function function
	side     int
	data     map[term.Term]term.Term
	isOwn    map[term.Term]bool // the largest parts of its results that have no placeholder
}

func (c *commuter) newApplier(l *lock, f function, side int) *applier {
	a := &applier{c, l, f, side, map[term.Term]term.Term{}, map[term.Term]bool{}}
	var results []term.Term
	for _, own := range f {
		results = slices.AppendSeq(results, maps.Values(own.values))
	}
	c.s.Walk(func(x term.Term, v *term.View) bool {
		a.isOwn[x] = c.s.Flags(x)&hasPlaceholder == 0 && v.Op != term.Convert
		return !a.isOwn[x]
	}, results...)
	return a
}

// isComposed reports whether a value of the section's own is a few steps from others that it uses. One mode may store
// a product that another fuses into a sum, or narrow what another does not.
func (a *applier) isComposed(x term.Term, steps int) bool {
	v := a.s.View(x)
	isComposed := steps > 0 && v.Op > term.Load && v.Op != term.Symbol && v.Count <= 1
	v.Children(func(part term.Term, _ term.Type) {
		isComposed = isComposed && (a.isOwn[part] || a.s.Op(part) == term.Const || a.isComposed(part, steps-1))
	})
	return isComposed
}

func (a *applier) apply(mode int, state []term.Term) []term.Term {
	s, own, copies := a.s, a.function[mode], map[term.Term]term.Term{}
	var carry func(term.Term) term.Term
	carry = func(x term.Term) term.Term {
		if bits, ok := s.Constant(x); ok {
			return a.terms.Bits(bits)
		} else if x.IsUntracked() || s.Flags(x)&term.Poisoned != 0 {
			return term.Arbitrary(0)
		} else if s.Flags(x)&hasPlaceholder == 0 && !a.isComposed(x, 3) {
			return a.datum(x)
		}
		return memo.Get(copies, x, func() term.Term {
			v := s.View(x)
			if meaning := s.locks.meanings[x]; meaning.take == own.take {
				return state[a.lock.numbers[meaning.cell]]
			} else if v.Op == term.Symbol || v.Op == term.Load {
				return term.Arbitrary(0)
			}
			return a.terms.Again(&v, carry, func(term.Term) bool { return false })
		})
	}
	after := slices.Clone(state)
	for i, cell := range a.lock.cells {
		if t, first := s.variableOf(cell); first == cell {
			d := cell.Datum()
			d.Size = int64(t.Width() / 8)
			after[i] = carry(s.asType(t, d.Gather(s.Builder, func(unit int64) term.Term {
				if value, ok := own.values[s.Cell(d.Array, unit)]; ok {
					return value
				}
				return s.heldAt(s.Cell(d.Array, unit), own.take)
			})))
		}
	}
	return after
}

func (s *summary) asType(t term.Type, x term.Term) term.Term {
	if t.IsFloat() {
		return s.AsFloat(t, x)
	}
	return x
}

// datum returns the input that stands for a value of the section's own.
func (a *applier) datum(x term.Term) term.Term {
	return memo.Get(a.data, x, func() term.Term { return a.input(a.s.TypeOf(x), a.side, len(a.data), a.s.Flags(x)) })
}
