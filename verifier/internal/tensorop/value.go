package tensorop

import (
	"cmp"

	"warpproof/internal/floats"
	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/term"
)

// A Value is an argument of an operation: a *Tensor, a Scalar, a []Value, a string, Options, or
// nil for None.
type Value any

// A Scalar is a number, which may depend on the inputs.
type Scalar struct {
	Term term.Term
	Type shapes.Type
}

// Options are the keyword arguments that describe a new tensor. Any number may be given, in any
// position. A field is empty if it is not set.
type Options struct {
	Type         shapes.Type
	Device       string // "cpu" or "cuda"
	MemoryFormat string // such as "contiguous" or "preserve"
}

type call struct {
	*Engine
	name    string
	args    []Value
	options Options

	outs        []*Tensor // where the results go, or nil if they are to be allocated
	mayResize   bool      // PyTorch would give outs the shapes of the results
	more        []*Tensor // the results after the first
	hasMore     bool      // there will be some
	tellsPlaces bool      // its result depends on where in a row each value is
}

func newCall(e *Engine, name string, args []Value) *call {
	c := &call{Engine: e, name: name}
	for _, arg := range args {
		o, ok := arg.(Options)
		if !ok {
			c.args = append(c.args, arg)
		}
		c.options = Options{
			cmp.Or(o.Type, c.options.Type), cmp.Or(o.Device, c.options.Device), cmp.Or(o.MemoryFormat, c.options.MemoryFormat),
		}
	}
	for len(c.args) > 0 && c.args[len(c.args)-1] == nil {
		c.args = c.args[:len(c.args)-1]
	}
	if f := c.options.MemoryFormat; f != "" && f != "contiguous" && f != "preserve" {
		unsupported("the memory format %s is not modelled", f)
	}
	return c
}

func (c *call) unusual() {
	unsupported("the ATen operation %s is not modelled with these arguments", c.name)
}

func (c *call) arg(i int) Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

// expect returns an argument, or an item of one, that is modelled only if it is a T.
func expect[T any](c *call, v Value) T {
	value, ok := v.(T)
	if !ok {
		c.unusual()
	}
	return value
}

func (c *call) tensor(i int) *Tensor { return expect[*Tensor](c, c.arg(i)) }

// scalar also takes a tensor with no dimensions.
func (c *call) scalar(i int) Scalar {
	if t, ok := c.arg(i).(*Tensor); ok && len(t.Dims) == 0 {
		return c.Item(t)
	}
	return expect[Scalar](c, c.arg(i))
}

func (c *call) asInteger(v Value) int64 {
	s, ok := v.(Scalar)
	if !ok || s.Type.IsFloat() {
		c.unusual()
	}
	bits, ok := c.Builder.Concrete(Convert(c.Builder, s.Term, s.Type, shapes.I64))
	if !ok {
		unsupported("a size or a dimension given to %s depends on data", c.name)
	}
	return int64(bits)
}

func (c *call) integer(i int) int64 { return c.asInteger(c.arg(i)) }

func (c *call) integerOr(i int, otherwise int64) int64 {
	if c.arg(i) == nil {
		return otherwise
	}
	return c.integer(i)
}

// integers reads None as an empty list, and an integer as a list of one.
func (c *call) integers(i int) []int64 {
	list, ok := c.arg(i).([]Value)
	if !ok && c.arg(i) != nil {
		list = []Value{c.arg(i)}
	}
	return lists.Map(list, c.asInteger)
}

func (c *call) flag(i int) bool { return c.integerOr(i, 0) != 0 }

// number returns a scalar that must not depend on data.
func (c *call) number(i int, otherwise float64) float64 {
	if c.arg(i) == nil {
		return otherwise
	}
	s := c.scalar(i)
	bits, ok := c.Builder.Concrete(Convert(c.Builder, s.Term, s.Type, shapes.F64))
	if !ok {
		unsupported("argument %d of %s depends on data, which is not modelled", i+1, c.name)
	}
	return term.F64.Float(bits)
}

func (c *call) scalarOr(m arithmetic, i int, otherwise float64) term.Term {
	if c.arg(i) == nil {
		return m.number(otherwise)
	}
	s := c.scalar(i)
	return Convert(c.Builder, s.Term, s.Type, m.kind)
}

func (c *call) text(i int) string {
	if c.arg(i) == nil {
		return ""
	}
	return expect[string](c, c.arg(i))
}

func (c *call) tensors(i int) []*Tensor {
	list, _ := c.arg(i).([]Value)
	tensors := tensorsIn(list)
	if len(list) == 0 || len(tensors) != len(list) {
		c.unusual()
	}
	return tensors
}

func (c *call) floats(i int) *Tensor {
	if t := c.tensor(i); !t.Type.IsFloat() {
		unsupported("the ATen operation %s is modelled only for floats, not for %s", c.name, t)
	}
	return c.tensor(i)
}

// floatsLike returns a tensor that must have the type of another.
func (c *call) floatsLike(i int, other *Tensor) *Tensor {
	if t := c.tensor(i); t.Type != other.Type {
		refuse("%s needs operands of one type, not %s and %s", c.name, other, t)
	}
	return c.floats(i)
}

// Axis returns the axis that dim names among so many, counting from the end if it is negative.
func Axis(dim int64, rank int) int {
	if n := int64(rank); dim < -n || dim >= n {
		refuse("there is no dimension %d in a tensor that has %d", dim, rank)
	}
	return (int(dim) + rank) % rank
}

func TypeOf(t shapes.Type) term.Type {
	if t == shapes.F32 { // which spares most elements the table
		return term.F32
	}
	if f := floats.Named(string(t)); f != nil {
		return term.FloatOf(f)
	}
	return term.Type(t.Bytes() * 8)
}

// ElementType is the inverse of TypeOf, which takes integers as signed.
func ElementType(t term.Type) shapes.Type {
	if t.IsFloat() {
		return shapes.Type(t.Format().Name)
	}
	return map[term.Type]shapes.Type{term.B64: shapes.I64, term.B32: shapes.I32, term.B16: shapes.I16, term.B8: shapes.I8}[t]
}

// Convert converts a value as C++ would. A float constant is rounded, as a compiler folds it.
func Convert(b *term.Builder, value term.Term, from, to shapes.Type) term.Term {
	if from == to {
		return value
	}
	if isNarrow(from) || isNarrow(to) {
		return convertNarrow(b, value, from, to)
	}
	f, t := TypeOf(from), TypeOf(to)
	switch bits, constant := b.Constant(value); {
	case from == shapes.Bool && b.Op(value) == term.Select:
		return b.Select(t, truth(b, f, value), b.One(t), 0)
	case to == shapes.Bool && from.IsFloat():
		return b.Select(t, b.Compare(term.Same, f, value, 0), 0, 1)
	case to == shapes.Bool:
		return b.Select(t, b.Compare(term.Equal, f, value, 0), 0, 1)
	case from.IsFloat() && to.IsFloat() && constant:
		return b.Number(t, f.Float(bits))
	case from.IsFloat() && to.IsFloat():
		return b.Apply(term.Convert.Between(f, t), value, 0, 0)
	case from.IsFloat() && to.IsSigned() && t >= term.B32:
		return b.Apply(term.ToInt.Between(f, t), value, 0, 0)
	case from.IsFloat():
		return Convert(b, Convert(b, value, from, shapes.I64), shapes.I64, to)
	case to.IsFloat() && from.IsSigned():
		return b.Apply(term.FromInt.Between(f, t), value, 0, 0)
	case to.IsFloat():
		return b.Apply(term.FromUint.Between(f, t), value, 0, 0)
	case t == f:
		return value
	case t < f:
		return b.Slice(value, f.Width(), 0, t.Width())
	case from.IsSigned():
		return b.Apply(term.SignExtend.Between(f, t), value, 0, 0)
	}
	return b.Join(value, f.Width(), 0, t.Width()-f.Width())
}

// category orders bool, integers and floats.
func category(t shapes.Type) int {
	switch {
	case t.IsFloat() || t.IsCode():
		return 2
	case t == shapes.Bool:
		return 0
	}
	return 1
}

// promote returns the type that holds both, which for a pair of one width is the next wider.
func promote(a, b shapes.Type) shapes.Type {
	switch order := cmp.Or(cmp.Compare(category(a), category(b)), cmp.Compare(a.Bytes(), b.Bytes())); {
	case a == b || order > 0:
		return a
	case order < 0:
		return b
	case a.IsFloat():
		return shapes.F32
	}
	return shapes.I16
}

// resultType follows PyTorch: tensors with dimensions outrank those with none, which outrank
// scalars, except that a higher category always wins.
func resultType(args []Value) shapes.Type {
	var ranks [3]shapes.Type
	for _, arg := range args {
		rank, t := 2, shapes.Type("")
		switch arg := arg.(type) {
		case *Tensor:
			rank, t = 1-min(1, len(arg.Dims)), arg.Type
		case Scalar:
			t = defaultType(arg)
		}
		if t != "" {
			ranks[rank] = promote(cmp.Or(ranks[rank], t), t)
		}
	}
	result := cmp.Or(ranks[:]...)
	for _, t := range ranks {
		if t != "" && category(t) > category(result) {
			result = t
		}
	}
	return result
}

// Working returns the type in which PyTorch computes results of a type.
func Working(t shapes.Type) shapes.Type {
	if t.IsFloat() && t.Bytes() < 4 {
		return shapes.F32
	}
	return t
}
