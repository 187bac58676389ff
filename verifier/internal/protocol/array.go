package protocol

import (
	"cmp"
	"math/big"
	"slices"
	"sync"

	"warpproof/internal/poly"
	"warpproof/internal/ptx"
	"warpproof/shapes"
	"warpproof/verifier/internal/ir"
)

// Two kinds of array lie in no space of PTX.
const (
	registers = ir.Parameter + 1 + iota
	counts    // the walk's own
)

// windows gives the bit that makes an address of a space generic. Other spaces need none.
var windows = map[ir.Space]int{ir.Shared: 56, ir.Local: 57, ir.Parameter: 57}

const (
	tensorAlignment = 256
	vectorAlignment = 16
)

// An array is a tensor, an allocation or a variable.
type array struct {
	id      int
	name    string
	space   ir.Space
	size    *poly.Int // in bytes
	element int64     // the bytes of one, for printing and for contents
	align   int64
	skew    int64 // how far it starts past a multiple of align
	address *poly.Int
	loops   int // so many are around the place that makes it, anew in each of their rounds

	// declared finds the source's type of its elements, for printing. It is nil unless it is a variable.
	declared func() *ptx.Element

	// origin is the same in every walk, and nil if the array does not start with contents.
	origin any
	// contents returns some bytes of an array that nothing writes, or nil.
	contents    func(offset *poly.Int, size int64) *poly.Int
	input       *input // if it is a declared tensor
	isOnHost    bool   // it is the host's copy of a variable
	isPooled    bool   // cudaFree does not wait for its users
	isAllocated bool   // it lives only while walker.holders counts some
}

// An input is a tensor at any one of the sizes, with its extent at all.
type input struct {
	shapes.Tensor
	extent shapes.Extent
}

func (a *array) declaredElement() *ptx.Element {
	if a.declared == nil {
		return nil
	}
	return a.declared()
}

func (a *array) isPrivate() bool { return a.space == ir.Local || a.space == ir.Parameter }

// startsUnwritten reports whether an array that threads share has no contents until something writes it.
func (a *array) startsUnwritten() bool {
	if a.input != nil {
		return a.input.Contents == shapes.Uninitialized
	}
	return a.space == ir.Shared || a.origin == nil && a.declared == nil
}

// placeAt says what an offset in a kernel's shared or constant memory tells of a's alignment.
func (a *array) placeAt(offset int64) {
	a.align = max(a.align, vectorAlignment)
	a.skew = offset % a.align
}

func (a *array) generic() *poly.Int { return a.address.Add(a.address.Pool().Power(windows[a.space])) }

func (w *walker) newArray(a array) *array {
	w.serial++
	a.id, a.loops = w.serial, len(w.counters)
	if w.launch != nil {
		a.loops = w.hostLoops
	}
	if a.size != nil {
		// A shared or local address has 32 bits, and none is null.
		low, high := int64(1)<<32, int64(1)<<47
		if windows[a.space] > 0 {
			low, high = 1<<12, 1<<24
		}
		a.align = min(max(a.align, 1), 1<<12)
		base := w.Variable("&"+a.name, big.NewInt(low/a.align), big.NewInt(high/a.align), poly.Address|poly.Run)
		base.Unit, a.address, w.arrays[base] = a.align, base.Value.Times(a.align).Plus(a.skew), &a
	}
	return &a
}

// dynamicShared stands for every extern shared array, since they all start at one address.
var dynamicShared = &ptx.Variable{}

func (w *walker) variable(f *frame, v *ptx.Variable) *array {
	a := array{name: cmp.Or(v.SourceName, "local memory"), space: ir.SpaceOf(v), size: w.Const(v.Size), align: v.Align}
	a.element = ir.ElementBytes(v)
	written := v // a dynamic array is replaced below
	a.declared = sync.OnceValue(func() *ptx.Element { return written.Element(w.ctx) })
	known := w.variables
	a.align = max(a.align, a.element)
	switch {
	case a.isPrivate():
		known, a.skew = f.variables, v.Offset%v.Align
	case a.space == ir.Shared && w.launch == nil:
		refuse("host code uses shared memory")
	case a.space == ir.Shared && v.Extern:
		v, a.size, a.align = dynamicShared, w.launch.shared, 16
	case a.space == ir.Shared:
		if offset, ok := w.launch.layout.OffsetOf(v.Name); ok {
			a.placeAt(offset)
		}
	case v.Extern:
		refuse("%s is declared but not defined", v.SourceName)
	case w.launch == nil && (v.Side == ptx.Managed || v.Side == ptx.DeviceSide && !v.IsConst):
		refuse("host code names %s, a variable of the GPU, which is not modelled for all sizes", v.SourceName)
	case v.Addresses == nil:
		a.origin, a.contents = v, func(offset *poly.Int, size int64) *poly.Int { return w.initial(v, offset, size) }
	}
	if w.launch == nil && !a.isPrivate() {
		known, a.isOnHost = w.hostVariables, true
	}
	if a.space == ir.Constant {
		a.placeAt(v.Offset)
	}
	if known[v] == nil {
		known[v] = w.newArray(a)
	}
	return known[v]
}

// initial reads a variable's initializer.
func (w *walker) initial(v *ptx.Variable, offset *poly.Int, size int64) *poly.Int {
	if size > 8 {
		return nil
	}
	return w.lookUp(offset.Div(w.Const(size)), v.Size/size, func(i int64) *poly.Int {
		bytes := make([]byte, size)
		copy(bytes, v.Init[min(i*size, int64(len(v.Init))):])
		slices.Reverse(bytes)
		return w.reduce(w.Big(new(big.Int).SetBytes(bytes)), int(size)*8)
	})
}

const maxTable = 64

// lookUp returns an entry of a table, or nil if there are too many that it may be.
func (w *walker) lookUp(index *poly.Int, length int64, entry func(int64) *poly.Int) *poly.Int {
	if i, ok := index.Int64(); ok && i >= 0 && i < length {
		return entry(i)
	} else if length > maxTable || length == 0 {
		return nil
	}
	sum, least, greatest := w.Zero, entry(0), entry(0)
	for i := range length {
		sum = sum.Add(index.EQ(w.Const(i)).Indicator().Mul(entry(i)))
		least, greatest = least.Min(entry(i)), greatest.Max(entry(i))
	}
	return sum.Max(least).Min(greatest)
}

// A target is where a pointer leads, when a condition holds.
type target struct {
	when   *poly.Cond
	array  *array // nil if that is not known
	offset *poly.Int
}

// resolve finds the arrays that an address in a space, or a generic one, may come from.
func (w *walker) resolve(address *poly.Int, in ir.Space, when *poly.Cond) []target {
	i := slices.IndexFunc(address.Terms, func(t poly.Term) bool {
		return slices.ContainsFunc(t.Factors, func(a *poly.Atom) bool {
			return a.Has(poly.Address) && (a.Kind == poly.Variable || a.Kind == poly.Choice)
		})
	})
	if when == w.False {
		return nil
	} else if i < 0 {
		return []target{{when: when}}
	}
	for _, atom := range address.Terms[i].Factors {
		if atom.Kind == poly.Choice {
			scale, rest := address.Split(atom)
			return append(w.resolve(scale.Mul(atom.Args[0]).Add(rest), in, when.And(atom.Test)),
				w.resolve(scale.Mul(atom.Args[1]).Add(rest), in, when.And(atom.Test.Not()))...)
		}
	}
	a := w.arrays[address.Terms[i].Factors[0]]
	if a == nil || in != ir.Generic && in != a.space && (in != ir.Local || a.space != ir.Parameter) {
		return []target{{when: when}}
	}
	offset := address.Sub(a.address)
	if in == ir.Generic && windows[a.space] > 0 {
		offset = offset.Sub(w.Power(windows[a.space]))
	}
	// A choice between the generic addresses of two spaces may leave the windows in a term apart.
	return []target{{when, a, w.under(offset, when).Recomposed()}}
}

// under simplifies the choices in x that a condition decides.
func (w *walker) under(x *poly.Int, when *poly.Cond) *poly.Int {
	if when == w.True {
		return x
	}
	var simplify *poly.Substitution
	simplify = poly.Replacing(func(a *poly.Atom) *poly.Int {
		switch {
		case a.Kind != poly.Choice:
		case when.And(a.Test) == w.False:
			return simplify.Int(a.Args[1])
		case when.Implies(a.Test) == w.True:
			return simplify.Int(a.Args[0])
		}
		return a.Value
	})
	return simplify.Int(x)
}
