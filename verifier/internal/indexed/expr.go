// Package indexed has values whose indices are expressions in the sizes, and proves two of them equal at every size.
//
// A Tensor is a definition: an input, a formula of the index, or some stores over an older Tensor. What many threads
// or rounds do alike is rolled into one expression with a bound index. A proof compares two elements at an index that
// is a variable. It splits into cases where they test integers, finds which store wrote each element, and turns sums
// that have the same terms at the same places into one variable. The judge decides what is left.
//
// Whatever is guessed here, such as the thread that stored an element, is then checked by Z3.
package indexed

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"

	"warpproof/internal/poly"
	"warpproof/internal/srcpos"
	"warpproof/verifier/internal/term"
)

type kind uint8

const (
	constant kind = iota // the bits in number
	integer              // the low bits of ints[0]
	element              // of a *Tensor, at ints
	apply                // op(args)
	choice               // args[0] if ints[0] >= 0, or if it is 0 when number is 1; else args[1]
	total                // args combined by op in any order. No argument of an extreme is NaN
	over                 // the total of args[0] for each value below ints[0] of the bound variable in number
	provided             // args[0], if args[1] is a finite number and equals args[2]
	missing              // what is not known, for the reason in a *Gap
	store                // args[0] is written at ints[0]
	kept                 // what a store that does not happen leaves

	// Tidy leaves none of these.
	carried // a *Recurrence, in the rounds ints
	dot     // the sum of the products of two rows
	row     // args
)

// An Expr is a value with no rule applied that could hide how it was indexed. Equal ones are one pointer.
type Expr struct {
	kind   kind
	op     term.Operation // its Type is that of the value, whatever the kind
	number uint64
	ref    any
	ints   []*poly.Int
	args   []*Expr

	id     int
	height uint64 // of its highest bound variable
	form   uint64 // a hash that leaves out the integers
	// The recurrences in it have numbers from first to last.
	first, last int

	tidied *Expr
	// These belong to the walk that has the number of visit.
	visit, rank int
}

func (e *Expr) Type() term.Type { return e.op.Type }

// A Gap is why a value is not known.
type Gap struct {
	Reason string
	At     *srcpos.Position
	Side   int // of the goal, whose program has that position
}

type exprKey struct {
	kind   kind
	op     term.Operation
	number uint64
	ref    any
	first  *poly.Int
	args   [3]*Expr
	rest   string
}

// A Builder makes the expressions of one pool, on one goroutine.
type Builder struct {
	*poly.Pool
	// NarrowsSums is set once a proof has met a sum in a format with a narrow range, other than as its result.
	NarrowsSums bool
	// Cases are those of the sizes that proofs have told apart.
	Cases []*poly.Cond

	exprs  map[exprKey]*Expr
	serial int
	refs   map[any]uint64
	bound  []*poly.Atom // by height
	ranks  map[int]*poly.Atom

	variables  map[*poly.Int][]*poly.Atom
	free       map[*Expr][]*poly.Atom
	chains     map[*Expr]term.Operation
	parts      map[*Expr][]*Expr
	rolledRows map[*Expr]*Expr
	monomials  map[*poly.Int][]monomial
	unknowns   map[term.Type]*Tensor
}

func NewBuilder(pool *poly.Pool) *Builder {
	return &Builder{
		Pool: pool, exprs: map[exprKey]*Expr{}, refs: map[any]uint64{nil: 0}, ranks: map[int]*poly.Atom{},
		variables: map[*poly.Int][]*poly.Atom{}, free: map[*Expr][]*poly.Atom{}, chains: map[*Expr]term.Operation{},
		parts: map[*Expr][]*Expr{}, rolledRows: map[*Expr]*Expr{}, monomials: map[*poly.Int][]monomial{},
		unknowns: map[term.Type]*Tensor{},
	}
}

const maxExprs = 6 << 20

func (b *Builder) next() int {
	b.serial++
	return b.serial
}

func (b *Builder) refNumber(ref any) uint64 {
	if ref == nil {
		return 0
	} else if b.refs[ref] == 0 {
		b.refs[ref] = uint64(len(b.refs))
	}
	return b.refs[ref]
}

func (e *Expr) header() uint64 {
	o := e.op
	return uint64(e.kind) | uint64(o.Op)<<8 | uint64(o.Type)<<16 | uint64(o.From)<<24 | uint64(o.Manner)<<32 | uint64(o.Aux)<<40
}

func (b *Builder) intern(e Expr) *Expr {
	key := exprKey{kind: e.kind, op: e.op, number: e.number, ref: e.ref}
	var rest []byte
	for i, x := range e.ints {
		if i == 0 {
			key.first = x
		} else {
			rest = binary.AppendUvarint(rest, uint64(x.ID()))
		}
	}
	for _, arg := range e.args[copy(key.args[:], e.args):] {
		rest = binary.AppendUvarint(rest, uint64(arg.id))
	}
	key.rest = string(rest)
	if known := b.exprs[key]; known != nil {
		return known
	} else if len(b.exprs) > maxExprs {
		panic(poly.ErrTooLarge)
	}
	made := &Expr{kind: e.kind, op: e.op, number: e.number, ref: e.ref, ints: e.ints, args: e.args, id: b.next(), first: math.MaxInt}
	made.form = term.Mix(e.header()+1, e.number+1)
	if r, ok := e.ref.(*Recurrence); ok {
		made.first, made.last = r.id, r.id
	} else {
		made.form = term.Mix(made.form, b.refNumber(e.ref)+1)
	}
	for _, arg := range e.args {
		made.height, made.form = max(made.height, arg.height), term.Mix(made.form, arg.form|1)
		made.first, made.last = min(made.first, arg.first), max(made.last, arg.last)
	}
	if e.kind == over {
		made.height = e.number
	}
	b.exprs[key] = made
	return made
}

func typed(t term.Type) term.Operation { return term.Operation{Type: t} }

// Bits returns a constant.
func (b *Builder) Bits(t term.Type, bits uint64) *Expr {
	return b.intern(Expr{kind: constant, op: typed(t.Bits()), number: bits & t.Mask()})
}

// Number returns the constant of a type that is nearest to x.
func (b *Builder) Number(t term.Type, x float64) *Expr {
	if t.IsFloat() {
		return b.Bits(t, t.FloatBits(x))
	}
	return b.Bits(t, uint64(int64(x)))
}

// Integer returns the low bits of x.
func (b *Builder) Integer(t term.Type, x *poly.Int) *Expr {
	return b.intern(Expr{kind: integer, op: typed(t.Bits()), ints: []*poly.Int{x}})
}

// LowBits returns those of a constant, in two's complement.
func LowBits(x *poly.Int) uint64 {
	return new(big.Int).And(x.Low, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
}

// Constant returns the bits of e, if it is one.
func (e *Expr) Constant() (bits uint64, ok bool) { return e.number, e.kind == constant }

// Missing returns a value that no proof may rest on.
func (b *Builder) Missing(t term.Type, why Gap) *Expr {
	return b.intern(Expr{kind: missing, op: typed(t), ref: why})
}

// Apply returns an operation on as many arguments as it takes.
func (b *Builder) Apply(op term.Operation, args ...*Expr) *Expr {
	switch {
	case op.Op == term.Extract:
		return b.Slice(args[0], uint(op.Aux), op.Type.Width())
	case op.Op == term.Concat:
		return b.Join(args[0], args[1])
	case op.Op == term.Select && args[1] == args[2]:
		return args[1]
	case op.Op == term.Select && args[0].kind == constant:
		return args[2-args[0].number]
	}
	// Lanes that combine the same values in another order then have one expression.
	if Combines(op.Op) && op.Op != term.Mul && op.Manner&term.FirstOnTie == 0 && compareForms(args[0], args[1]) > 0 {
		args = []*Expr{args[1], args[0]}
	}
	return b.intern(Expr{kind: apply, op: op, args: args})
}

func compareForms(x, y *Expr) int { return cmp.Or(cmp.Compare(x.form, y.form), x.id-y.id) }

// Choose returns yes where side is zero, or where it is not negative unless isEqual is set, and no elsewhere.
func (b *Builder) Choose(side *poly.Int, isEqual bool, yes, no *Expr) *Expr {
	if yes == no || side.IsConst() && side.Test(isEqual) == b.True {
		return yes
	} else if side.IsConst() {
		return no
	}
	e := Expr{kind: choice, op: typed(yes.Type()), number: uint64(term.Truth(isEqual)), ints: []*poly.Int{side}, args: []*Expr{yes, no}}
	return b.intern(e)
}

// test returns the condition of a choice.
func (e *Expr) test() *poly.Cond { return e.ints[0].Test(e.number == 1) }

// When returns yes where a condition holds, and no elsewhere.
func (b *Builder) When(c *poly.Cond, yes, no *Expr) *Expr {
	made := map[*poly.Cond]*Expr{b.True: yes, b.False: no}
	var build func(*poly.Cond) *Expr
	build = func(c *poly.Cond) *Expr {
		if made[c] == nil {
			side, isEqual, ifSo, ifNot := c.Root()
			made[c] = b.Choose(side, isEqual, build(ifSo), build(ifNot))
		}
		return made[c]
	}
	return build(c)
}

// Total combines some values by an operation whose order does not matter.
func (b *Builder) Total(op term.Operation, parts ...*Expr) *Expr {
	return b.intern(Expr{kind: total, op: op.Op.Of(op.Type), args: slices.Clip(parts)})
}

// Nothing is the total of no values.
func (b *Builder) Nothing(op term.Operation) *Expr { return b.Total(op) }

func (e *Expr) isNothing() bool { return e.kind == total && len(e.args) == 0 }

// boundAt returns the variable of the totals that have none as high inside them.
func (b *Builder) boundAt(height uint64) *poly.Atom {
	for uint64(len(b.bound)) <= height {
		b.bound = append(b.bound, b.Index(fmt.Sprint("b", len(b.bound)), b.Power(maxIndexBits)))
	}
	return b.bound[height]
}

const maxIndexBits = 62

// Index returns a new variable that may be any number from 0 that is below a count.
func (b *Builder) Index(name string, count *poly.Int) *poly.Atom {
	return b.Variable(name, new(big.Int), b.Big(count.High).Plus(-1).Low, poly.Thread)
}

// Over combines the values that a tidy body has where v is each number from 0 that is below a count.
func (b *Builder) Over(op term.Operation, v *poly.Atom, count *poly.Int, body *Expr) *Expr {
	height := body.height + 1
	return b.over(op, height, count, b.Substitute(body, poly.Values{v: b.boundAt(height).Value}))
}

func (b *Builder) over(op term.Operation, height uint64, count *poly.Int, body *Expr) *Expr {
	if count.High.Sign() <= 0 || body == b.Nothing(op) {
		return b.Nothing(op)
	}
	return b.intern(Expr{kind: over, op: op.Op.Of(op.Type), number: height, ints: []*poly.Int{count}, args: []*Expr{body}})
}

// bodyAt returns that of an over, for one value of its variable.
func (b *Builder) bodyAt(e *Expr, x *poly.Int) *Expr {
	return b.Substitute(e.args[0], poly.Values{b.boundAt(e.number): x})
}

// providedThat returns a value that is right only if x is a finite number that equals y.
func (b *Builder) providedThat(x, y *Expr, t term.Type, value *Expr) *Expr {
	return b.intern(Expr{kind: provided, op: term.Operation{Type: value.Type(), From: t}, args: []*Expr{value, x, y}})
}

// Row is one side of a Dot.
func (b *Builder) Row(items []*Expr) *Expr { return b.intern(Expr{kind: row, args: items}) }

// Dot returns the sum of the products of two rows.
func (b *Builder) Dot(t term.Type, x, y *Expr) *Expr {
	return b.intern(Expr{kind: dot, op: term.Add.Of(t), args: []*Expr{x, y}})
}

// Combines reports whether the order in which op is applied to some values does not matter.
func Combines(op term.Op) bool {
	return op == term.Add || op == term.Mul || op == term.Xor || isIdempotent(op)
}

func isIdempotent(op term.Op) bool {
	return slices.Contains([]term.Op{term.Min, term.Max, term.MinS, term.MinU, term.MaxS, term.MaxU, term.And, term.Or}, op)
}

// identity returns the constant that an operation combines with any value to give that value.
func (b *Builder) identity(op term.Operation) *Expr {
	t := op.Type
	switch op.Op {
	case term.Add:
		return b.Number(t, math.Copysign(0, -1))
	case term.Mul:
		return b.Number(t, 1)
	case term.Min:
		return b.Number(t, math.Inf(1))
	case term.Max:
		return b.Number(t, math.Inf(-1))
	case term.MinU, term.And:
		return b.Bits(t, t.Mask())
	case term.MinS:
		return b.Bits(t, t.Mask()>>1)
	case term.MaxS:
		return b.Bits(t, t.Mask()>>1+1)
	}
	return b.Bits(t, 0)
}

// Convert returns a float of one format in another.
func (b *Builder) Convert(x *Expr, from, to term.Type) *Expr {
	if from == to {
		return x
	}
	return b.Apply(term.Convert.Between(from, to), x)
}

func (b *Builder) negate(t term.Type, x *Expr) *Expr {
	if t.IsFloat() {
		return b.Apply(term.Neg.Of(t), x)
	}
	return b.Apply(term.Mul.Of(t), x, b.Number(t, -1))
}
