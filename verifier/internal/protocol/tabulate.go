package protocol

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

// Operations on the bits of a thread's index make no polynomial, but a block has few threads. So the walk
// computes the result for each, and goes on with an expression that has those values.

// variablesOf leaves out the indices that are always 0.
func variablesOf(indices [3]*poly.Int) []*poly.Atom {
	return lists.Filter(lists.Map(indices[:], (*poly.Int).Atom), func(a *poly.Atom) bool { return a != nil })
}

// threads may return nil, which evaluates nothing.
func (w *walker) threads() *poly.Points {
	if w.launch == nil {
		return nil
	}
	return w.launch.threads
}

var (
	// These have a formula if their second operand is constant, which the solver prefers to a table.
	simpleByConstant = []term.Op{
		term.And, term.Or, term.Xor, term.ShrS, term.ShrU, term.DivS, term.DivU, term.RemS, term.RemU, term.Extract,
	}
	bitCounts = []term.Op{term.PopCount, term.LeadZeros, term.Reverse}
)

// tabulate returns the result of an operation on bits that the thread's index decides, or nil.
func (o operation) tabulate(op *ir.Compute, args []*poly.Int) *poly.Int {
	byConstant, isSimple := len(args) == 1 || args[1].IsConst(), slices.Contains(simpleByConstant, op.Op)
	if !isSimple && !slices.Contains(bitCounts, op.Op) && (op.Op != term.Shl || byConstant) {
		return nil
	}
	x, isTable := o.fold(op.Operation, args...)
	hasTable := isTable && slices.ContainsFunc(poly.Atoms(args...), func(a *poly.Atom) bool { return a.Kind == poly.Table })
	if isTable && isSimple && byConstant && !hasTable {
		return nil
	}
	return x
}

// fold computes an operation on one or two operands in each thread. It returns nil unless the thread's index decides them.
func (w *walker) fold(op term.Operation, args ...*poly.Int) (result *poly.Int, isTable bool) {
	x, y := w.threads().Int(args[0]), w.threads().Int(args[len(args)-1])
	if x == nil || y == nil {
		return nil, false
	}
	// As reduce does for a constant, it takes the top bit of a word as its sign.
	values, t := make([]int64, len(x)), number{int(op.Type.Width()), op.Type.Width() >= 32}
	for i := range values {
		bits, isDefined := term.Fold(op, uint64(x[i]), uint64(y[i]), 0)
		if !isDefined {
			return nil, false
		}
		values[i] = t.of(int64(bits))
	}
	return w.threads().Fit(values)
}

// of returns the value of the low bits of n. For an unsigned t of 64 bits, that is only right if it is not negative.
func (t number) of(n int64) int64 {
	unused := 64 - t.bits
	if t.isSigned {
		return n << unused >> unused
	}
	return int64(uint64(n) << unused >> unused)
}
