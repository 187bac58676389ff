package protocol

import (
	"fmt"
	"slices"

	"warpproof/internal/poly"
	"warpproof/internal/srcpos"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

// Safety needs nothing of data, so the walk leaves them as unknown functions. It also
// notes what each of those stands for, by its name. That is its source.
type sources map[string]source

// A source is a term.Operation on the function's arguments, or one of the types below.
type source any

// A constantRead is some bytes of an array that nothing writes, at the offset that is its argument.
type constantRead struct {
	array *array
	size  int64
}

// A definition is of an unknown, whose first arguments are the rounds of the loops around it.
type definition struct {
	counters []*poly.Int
	meaning  any // a *poly.Int that had grown too large, a *fetched, a *carried, a *gathered or a *mixed
}

// A fetched is some bytes that an access has read.
type fetched struct {
	by     *access
	offset *poly.Int
	size   int64
}

// A carried is what a location holds when a round starts. The last of its counters is its loop's.
type carried struct {
	entry, next *poly.Int // next is nil if a round leaves nothing there
	bits        int
	at          *srcpos.Position
}

// A mixed is made in some way of some values or, under a condition, of bits that nothing wrote.
type mixed struct {
	values      []*poly.Int
	isUnwritten *poly.Cond
}

func (w *walker) mix(bits int, values ...*poly.Int) *poly.Int {
	return w.define(w.anything(bits), &mixed{values, w.False})
}

func (w *walker) unwritten(bits int) *poly.Int {
	return w.define(w.anything(bits), &mixed{nil, w.True})
}

// A gathered is one result of a collective.
type gathered struct {
	*collective
	result ir.Value
}

// A collective is an instruction that lanes execute together, with what each brings to it.
type collective struct {
	op       ir.Collective
	wait     *wait
	operands map[ir.Value]*poly.Int
	accesses []*access
}

func (w *walker) keepsValues() bool { return w.isForValues }

// define gives a meaning to an unknown that was just made, and returns it.
func (w *walker) define(x *poly.Int, meaning any) *poly.Int {
	if a := x.Atom(); a != nil {
		w.sources[a.Name] = &definition{slices.Clone(w.counters), meaning}
	}
	return x
}

// apply returns the result of an operation on data.
func (w *walker) apply(op term.Operation, rounding term.Rounding, args ...*poly.Int) *poly.Int {
	name := fmt.Sprint(op, rounding)
	if rounding == term.Nearest || slices.ContainsFunc(args, isData) {
		w.sources[name] = op
	}
	return w.function(name, int(op.Type.Width()), args...)
}

func isData(x *poly.Int) bool { return x.Has(poly.Opaque) }

// gather executes a collective, and defines its results.
func (o operation) gather(in *ir.Instruction, op ir.Collective) {
	c, earlier := &collective{op: op, operands: map[ir.Value]*poly.Int{}}, len(o.nodes)
	for _, v := range in.Uses {
		c.operands[v] = o.value(v, o.width(v))
	}
	o.execute(in)
	for _, n := range o.nodes[earlier:] {
		if w, ok := n.(*wait); ok {
			c.wait = w
		}
	}
	c.accesses = o.accessesSince(earlier)
	for _, a := range c.accesses {
		a.collective = c
	}
	for _, r := range in.Sets {
		if r >= 0 && c.wait != nil {
			o.define(o.value(r, o.width(r)), &gathered{c, r})
		}
	}
}

// defineCarried notes what a round makes of each unknown that it starts with. A state that leaves with
// that value gets the unknown of the next round in its place, so that the last round is one like the others.
func (n *induction) defineCarried(start, back *state, exits []edge) {
	later := map[*poly.Int]*poly.Int{}
	for _, l := range locations(start.cells) {
		x, next := start.cells[l].x, back.cells[l]
		if n.trends[l] < uniform || x.Atom() == nil {
			continue
		} else if next.bits != start.cells[l].bits {
			next = cell{bits: start.cells[l].bits}
		}
		n.sources[x.Atom().Name] = &definition{
			append(slices.Clone(n.counters), n.counter.Value), &carried{n.entry.cells[l].x, next.x, next.bits, n.walker.at},
		}
		if n.keepsValues() && next.x != nil && next.x != x && isData(next.x) && isData(x) {
			later[next.x] = n.at(n.counter.Value.Plus(1)).Int(x)
		}
	}
	for _, e := range exits {
		for l, c := range e.cells {
			if x := later[c.x]; x != nil && c.bits <= x.High.BitLen() {
				e.cells[l] = cell{x, c.bits}
			}
		}
	}
}

// isBetterUnrolled reports whether a loop is short, and the values that it reads are easier to find round by round.
func isBetterUnrolled(body []node, bound *poly.Int) bool {
	if !bound.High.IsInt64() || bound.High.Int64() >= maxUnrolled {
		return false
	}
	isFixed := !slices.ContainsFunc(poly.Atoms(bound), func(a *poly.Atom) bool { return a.Kind == poly.Variable && !a.Has(poly.Lane) })
	var waits, shares bool
	scope{guard: bound.Pool().True}.visit(body, func(n node, _ scope) {
		switch n := n.(type) {
		case *wait:
			waits = waits || n.mask == 0
		case *access:
			shares = shares || n.array.space == ir.Shared
		}
	})
	return isFixed || shares && !waits
}
