package protocol

import (
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/srcpos"
	"warpproof/shapes"
	"warpproof/verifier/internal/aten"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/runner"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

// The files named unfold turn a protocol that keeps values into a definition of what each array holds at its end.
// They take for granted that the program was proved safe, and above all that it has no race.

// An unfolder follows the host from one launch or library operation to the next.
type unfolder struct {
	*indexed.Builder
	solver   *solver
	protocol *protocol
	side     int
	inputs   map[string]*indexed.Tensor // which both programs share
	initial  map[*array]*indexed.Tensor
	exact    map[*poly.Int]bool
	plainly  *poly.Substitution
	library  *aten.Library // once it is needed
}

// A memory is what the arrays that have been written hold at one moment of the host.
type memory struct {
	*unfolder
	older   *memory
	array   *array
	written *indexed.Tensor
}

func (u *unfolder) gap(at *srcpos.Position, format string, args ...any) indexed.Gap {
	return indexed.Gap{Reason: fmt.Sprintf(format, args...), At: at, Side: u.side}
}

// unfold returns the memory at the end.
func (u *unfolder) unfold() *memory {
	u.plainly = poly.Replacing(u.plain)
	m := &memory{unfolder: u}
	for _, n := range u.protocol.body {
		before := m
		switch n := n.(type) {
		case *launch:
			k := before.kernel(n)
			for _, a := range k.written {
				m = m.with(a, k.final(a))
			}
		case *library:
			for i, contents := range before.resultsOf(n) {
				m = m.with(n.outs[i].array, contents(m.contents(n.outs[i].array)))
			}
		default:
			scope{guard: u.True}.visit([]node{n}, func(inner node, _ scope) {
				for _, a := range writtenBy(inner) {
					why := u.gap(inner.at().position, "the values that a loop or a copy of the host leaves are not followed")
					m = m.with(a, u.lost(a, why))
				}
			})
		}
	}
	return m
}

func (m *memory) with(a *array, contents *indexed.Tensor) *memory {
	return &memory{m.unfolder, m, a, contents}
}

func (m *memory) contents(a *array) *indexed.Tensor {
	for at := m; at.older != nil; at = at.older {
		if at.array == a {
			return at.written
		}
	}
	if m.initial[a] == nil {
		m.initial[a] = m.start(a)
	}
	return m.initial[a]
}

func (u *unfolder) lost(a *array, why indexed.Gap) *indexed.Tensor {
	t := u.unitOf(a)
	return indexed.Defined(t, func(*poly.Int) *indexed.Expr { return u.Missing(t, why) })
}

// unitOf returns the type of the elements that an array is divided into: the smallest that anything writes.
func (u *unfolder) unitOf(a *array) term.Type {
	if a.input != nil {
		return tensorop.TypeOf(a.input.Type)
	}
	bytes := int64(maxCellBytes)
	if a.element > 0 && a.declared == nil {
		bytes = min(bytes, a.element)
	}
	for _, e := range eventsOf[*access](u.protocol) {
		if e.node.array == a {
			bytes = min(bytes, e.node.valueBytes())
		}
	}
	return term.Type(8 * bytes)
}

// start returns what an array holds before anything writes it.
func (u *unfolder) start(a *array) *indexed.Tensor {
	t := u.unitOf(a)
	bytes := int64(t.Width() / 8)
	if a.origin == nil || a.input != nil && a.input.Contents == shapes.Uninitialized {
		return indexed.Unwritten(t)
	}
	return indexed.Defined(t, func(index *poly.Int) *indexed.Expr {
		if known := a.contents(index.Times(bytes), bytes); known != nil && u.isExact(known) {
			return u.Integer(t, known)
		} else if a.input == nil {
			return u.Missing(t, u.gap(nil, "what %s starts with is not followed", a.name))
		}
		return u.declared(a.input, index)
	})
}

// declared returns an element of a tensor of %shapes. Where its contents are not followed, it may be any value.
func (u *unfolder) declared(in *input, index *poly.Int) *indexed.Expr {
	t, declared := tensorop.TypeOf(in.Type), in.Tensor
	isFixed := in.extent.IsFixed || in.extent.Values == nil
	switch {
	case in.Contents == shapes.Filled && isFixed:
		return u.Bits(t, runner.BitsOf(in.Values[0], t))
	case in.Contents == shapes.Iota && t.IsFloat():
		return u.Apply(term.FromInt.Between(term.B64, t), u.Integer(term.B64, index))
	case in.Contents != shapes.Any && (in.Contents != shapes.Ranged || !isFixed):
		declared.Contents = shapes.Any
	}
	// A scratch tensor belongs to its own program, though the other may have one of that name.
	if !slices.ContainsFunc(u.protocol.declared, func(t shapes.Tensor) bool { return t.Name == in.Name }) {
		declared.Name += fmt.Sprint(" of ", u.side)
	}
	if u.inputs[declared.Name] == nil {
		u.inputs[declared.Name] = indexed.Input(runner.SourceOf(declared))
	}
	return u.Element(u.inputs[declared.Name], index)
}

// read returns some bytes of a tensor. The arguments are those of its parameters.
func (u *unfolder) read(t *indexed.Tensor, offset *poly.Int, size int64, arguments ...*poly.Int) *indexed.Expr {
	unit := int64(t.Type.Width() / 8)
	index, within := offset.DivMod(u.Const(unit))
	element := func(i int64) *indexed.Expr { return u.Element(t, append([]*poly.Int{index.Plus(i)}, arguments...)...) }
	if size < unit {
		e := u.Slice(element(0), 0, uint(8*size))
		for at := size; at < unit; at += size {
			e = u.Choose(within.Plus(-at), true, u.Slice(element(0), uint(8*at), uint(8*size)), e)
		}
		return e
	}
	e := element(0)
	for i := int64(1); i < size/unit; i++ { // it is aligned, since it is safe
		e = u.Join(e, element(i))
	}
	return e
}

// at returns an element of a view.
func (m *memory) at(v *view, index []*poly.Int) *indexed.Expr {
	offset := v.offset
	for i, x := range index {
		offset = offset.Add(x.Mul(v.strides[i]))
	}
	return m.read(m.contents(v.array), offset.Times(v.kind.Bytes()), v.kind.Bytes())
}

// isExact reports whether x is an integer that both programs would spell alike: it has no data, and no unknown of one walk.
func (u *unfolder) isExact(x *poly.Int) bool {
	if !x.Has(poly.Run) {
		return true
	}
	is, ok := u.exact[x]
	if !ok {
		is = !slices.ContainsFunc(x.Terms, func(t poly.Term) bool { return slices.ContainsFunc(t.Factors, u.isInexact) })
		u.exact[x] = is
	}
	return is
}

func (u *unfolder) isInexact(a *poly.Atom) bool {
	if a.Has(poly.Opaque|poly.Address) || a.Kind == poly.Function && !a.IsElement() {
		return true
	}
	return slices.ContainsFunc(a.Args, u.hasData) || a.Test != nil && a.Test.Weaken(u.hasData) != a.Test
}

func (u *unfolder) hasData(x *poly.Int) bool { return !u.isExact(x) }

// variablesAmong returns the variables that some indices are, leaving out those that are constant.
func variablesAmong(indices [3]*poly.Int) []*poly.Atom {
	return lists.Filter(lists.Map(indices[:], (*poly.Int).Atom), func(a *poly.Atom) bool { return a != nil })
}
