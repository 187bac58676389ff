package indexed

import (
	"fmt"
	"slices"
	"sort"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// A piece writes a value at an index, for each choice of its variables that meets its domain.
type piece struct {
	variables []*poly.Atom // the blocks come first
	rounds    []*poly.Atom
	domain    *poly.Cond
	index     *poly.Int
	value     *Expr
}

// A layer is the last of the writes of a Layer whose order does not matter, over all the others.
type layer struct {
	*Layer
	pieces []*piece
	update term.Operation
	older  func(index *poly.Int) *Expr
	isOpen bool // the order was not found
}

const maxPieces = 96

// piecesOf rolls the stores of some writes.
func (p *prover) piecesOf(l *Layer, writes []Write) (pieces []*piece) {
	for len(writes) > 0 {
		w, stores := writes[0], []*Expr(nil)
		for ; len(writes) > 0 && slices.Equal(writes[0].Rounds, w.Rounds); writes = writes[1:] {
			stores = append(stores, lists.Map(writes[0].Stores(), p.tidyStore)...)
		}
		if w.Update.Op == term.Const {
			stores = p.withoutRepeats(storing, stores)
		}
		for _, e := range p.roll(storing, stores, 2) {
			pieces = p.open(pieces, piece{variables: slices.Concat(l.Blocks, w.Threads, w.Rounds), rounds: w.Rounds, domain: l.Domain}, e)
		}
	}
	return pieces
}

func (b *Builder) tidyStore(e *Expr) *Expr {
	return b.rewrite(e, nil, func(e *Expr) *Expr {
		if e.kind == store {
			return b.Store(e.ints[0], b.Tidy(e.args[0]))
		}
		return nil
	})
}

// open appends the pieces of a rolled store.
func (p *prover) open(pieces []*piece, around piece, e *Expr) []*piece {
	for e.kind == over {
		v := p.Index(fmt.Sprint("side", len(around.variables)), e.ints[0])
		around.variables, e = append(slices.Clip(around.variables), v), p.bodyAt(e, v.Value)
	}
	var stores []*Expr
	walk(e, func(e *Expr) bool {
		if e.kind == store {
			stores = append(stores, e)
		}
		return e.kind == choice
	})
	for _, s := range stores {
		made := around
		made.domain, made.index, made.value = around.domain.And(p.leadsTo(e, s, map[*Expr]*poly.Cond{})), s.ints[0], s.args[0]
		for _, k := range made.rounds { // a loop of one round has no digit in the index
			if p.rootRefutes(made.domain.And(k.Value.GE(p.One)), false) {
				once := poly.Values{k: p.Zero}
				made.domain, made.index = made.domain.And(k.Value.EQ(p.Zero)), once.Substitution().Int(made.index)
			}
		}
		if !p.rootRefutes(made.domain, false) {
			pieces = append(pieces, &made)
		}
	}
	return pieces
}

// leadsTo returns when some choices come to one of their arms.
func (b *Builder) leadsTo(e, arm *Expr, known map[*Expr]*poly.Cond) *poly.Cond {
	if e.kind != choice {
		return b.Bool(e == arm)
	} else if known[e] == nil {
		known[e] = e.test().Choose(b.leadsTo(e.args[0], arm, known), b.leadsTo(e.args[1], arm, known))
	}
	return known[e]
}

// overlap returns when two pieces write one element in one block, and what the variables of the second are then called.
func (p *prover) overlap(l *Layer, first, second *piece) (*poly.Cond, *poly.Substitution) {
	_, twin := p.renamed(second.variables[len(l.Blocks):], secondRole)
	return first.domain.And(twin.Cond(second.domain)).And(first.index.EQ(twin.Int(second.index))), twin
}

func (b *Builder) differ(variables []*poly.Atom, twin *poly.Substitution) *poly.Cond {
	differ := b.False
	for _, v := range variables {
		differ = differ.Or(v.Value.EQ(twin.Int(v.Value)).Not())
	}
	return differ
}

// areUnordered reports whether it makes no difference in which order some writes happen. Two blocks that store
// to one element, or two threads at one instruction in one round, store one value or else race.
func (p *prover) areUnordered(l *Layer, writes []Write) bool {
	if slices.ContainsFunc(writes, func(w Write) bool { return w.Update != writes[0].Update }) {
		return false
	} else if writes[0].Update.Op != term.Const {
		return Combines(writes[0].Update.Op)
	} else if len(writes) == 1 && len(writes[0].Rounds) == 0 {
		return true
	}
	pieces := p.piecesOf(l, writes)
	if len(pieces) > maxPieces {
		return false
	}
	for i, first := range pieces {
		for _, second := range pieces[i:] {
			clash, twin := p.overlap(l, first, second)
			if len(writes) == 1 {
				clash = clash.And(p.differ(first.rounds, twin))
			} else if first == second {
				clash = clash.And(p.differ(first.variables, twin))
			}
			if !p.rootRefutes(clash, true) {
				return false
			}
		}
	}
	return true
}

// mayFillIn reports whether one store may happen where data keep another to the same element from it. That is no race if
// their values are equal, so neither stands for both.
func (p *prover) mayFillIn(pieces []*piece) bool {
	for _, first := range pieces {
		var ints []*poly.Int
		mayKeep := false
		walk(first.value, func(e *Expr) bool {
			ints, mayKeep = append(ints, e.ints...), mayKeep || e.kind == kept
			return true
		})
		for i := 0; i < len(pieces) && mayKeep; i++ {
			second := pieces[i]
			_, twin := p.renamed(second.variables, secondRole)
			clash := first.domain.And(twin.Cond(second.domain)).And(first.index.EQ(twin.Int(second.index)))
			if first != second {
				if !p.rootRefutes(clash, true) {
					return true
				}
			} else if !p.rootRefutes(clash.And(p.differ(first.variables, twin)), true) &&
				slices.ContainsFunc(ints, func(x *poly.Int) bool { return !p.rootRefutes(clash.And(x.EQ(twin.Int(x)).Not()), true) }) {
				return true
			}
		}
	}
	return false
}

// precede reports whether no write of a list overwrites one of the later list, as it could in a later round.
func (p *prover) precede(l *Layer, earlier, later []Write) bool {
	if a, b := earlier[len(earlier)-1].Rounds, later[0].Rounds; len(a) == 0 || len(b) == 0 || a[0] != b[0] {
		return true
	}
	others := p.piecesOf(l, later)
	for _, first := range p.piecesOf(l, earlier) {
		for _, second := range others {
			clash, twin := p.overlap(l, first, second)
			isLater, isSame := p.False, p.True
			for i := 0; i < min(len(first.rounds), len(second.rounds)) && first.rounds[i] == second.rounds[i]; i++ {
				k := first.rounds[i].Value
				isLater, isSame = isLater.Or(isSame.And(twin.Int(k).LT(k))), isSame.And(twin.Int(k).EQ(k))
			}
			if !p.rootRefutes(clash.And(isLater), true) {
				return false
			}
		}
	}
	return true
}

func (p *prover) layerOf(t *Tensor) *layer {
	if t.layered != nil {
		return t.layered
	}
	l, writes := t.layer, t.layer.Writes
	t.layered = &layer{Layer: l, older: l.Older, isOpen: len(writes) > 0}
	start := 0
	if len(writes) == 0 {
		return t.layered
	} else if !p.areUnordered(l, writes) {
		start = 1 + sort.Search(len(writes)-1, func(i int) bool { return p.areUnordered(l, writes[i+1:]) })
	}
	if start == len(writes) || start > 0 && !p.precede(l, writes[:start], writes[start:]) {
		return t.layered
	}
	t.layered.pieces, t.layered.update = p.piecesOf(l, writes[start:]), writes[start].Update
	t.layered.isOpen = len(t.layered.pieces) > maxPieces || t.layered.update.Op == term.Const && p.mayFillIn(t.layered.pieces)
	if start > 0 {
		rest := *l
		rest.Writes = writes[:start]
		below := Layered(&rest)
		t.layered.older = func(index *poly.Int) *Expr {
			return p.Element(below, append([]*poly.Int{index}, Values(l.Parameters)...)...)
		}
	}
	return t.layered
}
