package protocol

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/aten"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/term"
)

// resultsOf returns, for each of the outs of an operation, what its array holds afterwards, given what that held before.
func (m *memory) resultsOf(op *library) (results []func(older *indexed.Tensor) *indexed.Tensor) {
	outs := lists.Map(op.outs, func(v *view) *aten.Tensor { return &aten.Tensor{Type: v.kind, Dims: v.dims} })
	m.operations().Define(op.name, outs, lists.Map(op.args, m.operand), m.gap(op.position, ""))
	for i, out := range op.outs {
		w := &viewWrite{m.unfolder, op.place, out.array, out.dims, out.strides, out.offset, outs[i].At}
		results = append(results, func(older *indexed.Tensor) *indexed.Tensor { return w.over(older, out.kind.Bytes()) })
	}
	return results
}

func (u *unfolder) operations() *aten.Library {
	if u.library == nil {
		u.library = aten.New(u.solver.ctx, u.Builder)
	}
	return u.library
}

func (m *memory) operand(v value) aten.Value {
	switch v := v.(type) {
	case *view:
		return &aten.Tensor{Type: v.kind, Dims: v.dims, At: func(index []*poly.Int) *indexed.Expr { return m.at(v, index) }}
	case item:
		return aten.Number{Type: v.kind, Value: m.at(v.view, slices.Repeat([]*poly.Int{m.Zero}, len(v.dims))), IsData: true}
	case *realNumber:
		return aten.Number{Type: shapes.F64, Value: m.realBits(v, 64)}
	case *poly.Int:
		if !m.isExact(v) {
			return aten.Number{Type: shapes.I64, Value: m.Missing(term.B64, m.gap(nil, "a number that depends on data is not followed"))}
		}
	case []value:
		return lists.Map(v, m.operand)
	}
	return v
}

var realOperations = map[realOp]term.Operation{
	realAdd: term.Add.Of(term.F64), realSub: term.Sub.Of(term.F64), realMul: term.Mul.Of(term.F64), realDiv: term.Div.Of(term.F64),
	realLog: term.Log.Of(term.F64),
}

// realBits returns a real that is computed from the sizes, in a float of so many bits.
func (u *unfolder) realBits(r *realNumber, bits int) *indexed.Expr {
	switch {
	case bits == 32:
		return u.Convert(u.realBits(r, 64), term.F64, term.F32)
	case bits != 64:
		return u.Missing(bitsType(int64(bits/8)), u.gap(nil, "a real that is computed from the sizes is modelled only in f32 and f64"))
	case r.op == realConstant:
		return u.Number(term.F64, r.constant)
	case r.op == realInteger:
		return u.Whole(r.integer)
	}
	args := lists.Map(r.args, func(arg *realNumber) *indexed.Expr { return u.realBits(arg, 64) })
	if r.op == realPow {
		return u.operations().RealPower(args[0], args[1])
	}
	return u.Apply(realOperations[r.op], args...)
}
