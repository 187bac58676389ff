package protocol

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"warpproof/internal/poly"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

func anyIntegerOperation(t *rapid.T) term.Operation {
	width := rapid.SampledFrom([]term.Type{term.B16, term.B32, term.B64}).Draw(t, "width")
	op := rapid.SampledFrom([]term.Op{
		term.Add, term.Sub, term.Mul, term.MulAdd, term.MulHiS, term.MulHiU, term.DivS, term.DivU, term.RemS, term.RemU,
		term.MinS, term.MinU, term.MaxS, term.MaxU, term.And, term.Or, term.Xor, term.Shl, term.ShrS, term.ShrU,
		term.Equal, term.LessS, term.LessU, term.SignExtend, term.Extract, term.Concat, term.Select,
	}).Draw(t, "op")
	switch op {
	case term.Equal, term.LessS, term.LessU:
		return op.Between(width, term.Pred)
	case term.SignExtend, term.Concat:
		return op.Between(width/2, width)
	case term.Extract:
		return term.Operation{Op: op, Type: term.B8, From: width, Aux: rapid.Uint16Max(uint16(width)-8).Draw(t, "low")}
	case term.Select:
		return op.Between(term.Pred, width)
	}
	return op.Of(width)
}

// A register holds any integer with the right low bits, so each operand is given some high ones too.
func TestIntegersHaveTheLowBitsOfTheHardware(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		op := &ir.Compute{Result: ir.Result{To: 3}, Operation: anyIntegerOperation(t), Args: [3]ir.Value{0, 1, 2}}
		w := &walker{Pool: poly.NewPool(), refinements: &refinements{}, launch: &launch{}, sources: sources{}}
		w.in = &ir.Statement{Source: &ptx.Instruction{}}
		f := &frame{Function: &ir.Function{Constants: []uint64{0}}, registers: w.newArray(array{space: registers})}
		o := operation{walker: w, frame: f, state: &state{w.True, map[location]cell{}}}
		var bits [3]uint64
		for i := range op.Arity() {
			width := op.ArgType(i)
			bits[i] = rapid.OneOf(rapid.Uint64(), rapid.Uint64Max(70)).Draw(t, "operand") & width.Mask()
			high := w.Power(int(width)).Times(rapid.Int64Range(-2, 2).Draw(t, "high bits"))
			o.state.cells[location{f.registers, int64(i)}] = cell{w.Big(new(big.Int).SetUint64(bits[i])).Add(high), int(width)}
		}
		want, isDefined := term.Fold(op.Operation, bits[0], bits[1], bits[2])
		o.compute(op)
		got := w.wrap(o.value(op.To, int(op.Type)), unsigned(int(op.Type)))
		if isDefined && (!got.IsConst() || got.Low.Uint64() != want) {
			t.Fatalf("%+v of %#x is %s, want %d", op.Operation, bits, got, want)
		}
	})
}

// Each operation takes earlier results, so later ones see tables and integers that have wrapped.
func TestIntegersOfTheThreadAreThoseOfTheHardwareInEach(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &walker{Pool: poly.NewPool(), refinements: &refinements{}, sources: sources{}}
		w.in = &ir.Statement{Source: &ptx.Instruction{}, Class: ir.BitField}
		x, y := w.Variable("x", new(big.Int), big.NewInt(11), poly.Lane), w.Variable("y", new(big.Int), big.NewInt(3), poly.Lane)
		w.launch = &launch{threadIdx: [3]*poly.Int{x.Value, y.Value, w.Zero}, blockIdx: [3]*poly.Int{w.Zero, w.Zero, w.Zero}}
		w.launch.threads = w.Points(x, y)
		f := &frame{Function: &ir.Function{Constants: []uint64{0}}, registers: w.newArray(array{space: registers})}
		o := operation{walker: w, frame: f, state: &state{w.True, map[location]cell{}}}
		bits := []uint64{rapid.Uint64Max(11).Draw(t, "x"), rapid.Uint64Max(3).Draw(t, "y"), rapid.Uint64Max(40).Draw(t, "constant")}
		for i, value := range []*poly.Int{x.Value, y.Value, w.Const(int64(bits[2]))} {
			o.assign(ir.Value(i), 32, value)
		}
		thread := poly.Values{x: w.Const(int64(bits[0])), y: w.Const(int64(bits[1]))}.Substitution()
		for range 6 {
			op := &ir.Compute{Result: ir.Result{To: ir.Value(len(bits))}, Operation: rapid.SampledFrom([]term.Op{
				term.Add, term.Sub, term.And, term.Or, term.Xor, term.Shl, term.ShrS, term.ShrU, term.MinU, term.PopCount, term.Reverse,
			}).Draw(t, "op").Of(term.B32)}
			for i := range op.Arity() {
				op.Args[i] = ir.Value(rapid.IntRange(0, len(bits)-1).Draw(t, "operand"))
			}
			want, _ := term.Fold(op.Operation, bits[op.Args[0]], bits[op.Args[1]], 0)
			o.compute(op)
			bits = append(bits, want)
			if got := w.wrap(thread.Int(o.value(op.To, 32)), unsigned(32)); got != w.Const(int64(want)) {
				t.Fatalf("%+v is %s, want %d", op, got, want)
			}
		}
	})
}
