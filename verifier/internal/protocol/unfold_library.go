package protocol

import (
	"warpproof/internal/lists"
	"warpproof/verifier/internal/indexed"
)

// resultsOf returns, for each of the outs of an operation, what its array holds afterwards, given what that held before.
func (m *memory) resultsOf(op *library) []func(older *indexed.Tensor) *indexed.Tensor {
	return lists.Map(op.outs, func(out *view) func(*indexed.Tensor) *indexed.Tensor {
		return func(*indexed.Tensor) *indexed.Tensor {
			return m.lost(out.array, m.gap(op.position, "the values of %s are not modelled for all sizes", op.name))
		}
	})
}

// realBits returns a real that is computed from the sizes, in a float of so many bits.
func (u *unfolder) realBits(_ *realNumber, bits int) *indexed.Expr {
	return u.Missing(bitsType(int64(bits/8)), u.gap(nil, "a real that is computed from the sizes is not modelled"))
}
