package indexed

import (
	"slices"

	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// A Tensor is what an array holds at one moment. Its elements take an index, and then a value for each of its parameters.
type Tensor struct {
	Type term.Type
	// It is one of these, or else nothing has written it.
	source *term.Source
	define func(index *poly.Int) *Expr
	layer  *Layer

	layered *layer // once a proof has looked into the Layer
}

// Input returns a tensor whose elements are the variables of a proof.
func Input(source term.Source) *Tensor {
	source.Len, source.Scalar = term.MaxElements, false
	return &Tensor{Type: source.Type, source: &source}
}

func Unwritten(t term.Type) *Tensor { return &Tensor{Type: t} }

// Defined returns a tensor whose elements a function gives, tidy. The index that it gets has no bound variable.
func Defined(t term.Type, define func(index *poly.Int) *Expr) *Tensor {
	return &Tensor{Type: t, define: define}
}

// A Layer is some writes over older contents. Those of one round that share an element must be free of races.
type Layer struct {
	Type       term.Type
	Parameters []*poly.Atom
	Older      func(index *poly.Int) *Expr // in terms of the Parameters
	Blocks     []*poly.Atom                // the index of the block, unless that is among the Parameters
	Domain     *poly.Cond                  // of the blocks and threads
	Writes     []Write                     // in the order of one round
	Tangled    Gap                         // for writes whose order is not found
}

// A Write is an instruction that stores, or that updates.
type Write struct {
	Threads []*poly.Atom // unless each has a store of its own
	Rounds  []*poly.Atom // the counters of the loops around it that are not parameters, the outermost first
	Update  term.Operation
	// Stores returns what Store makes, in choices whose other arm is NoStore.
	Stores func() []*Expr
}

func Layered(l *Layer) *Tensor { return &Tensor{Type: l.Type, layer: l} }

func (b *Builder) Element(t *Tensor, args ...*poly.Int) *Expr {
	return b.intern(Expr{kind: element, op: typed(t.Type), ref: t, ints: slices.Clone(args)})
}

// storing is the operation that makes a total of stores. Any that may be repeated will do.
var storing = term.Or.Of(term.Pred)

func (b *Builder) Store(index *poly.Int, value *Expr) *Expr {
	return b.intern(Expr{kind: store, op: typed(term.Pred), ints: []*poly.Int{index}, args: []*Expr{value}})
}

func (b *Builder) NoStore() *Expr { return b.Nothing(storing) }

// Kept is what a store writes where data decide that it does not happen.
func (b *Builder) Kept(t term.Type) *Expr { return b.intern(Expr{kind: kept, op: typed(t)}) }
