package ir

import (
	"math"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

func (d *decoder) constant(bits uint64) Value {
	return memo.Get(d.pool, bits, func() Value {
		d.Constants = append(d.Constants, bits)
		return ^Value(len(d.Constants) - 1)
	})
}

func (d *decoder) number(t term.Type, x float64) Value { return d.constant(t.FloatBits(x)) }

// operands returns the instruction's operands, of which there must be one of the counts.
func (d *decoder) operands(counts ...int) []ptx.Operand {
	if !slices.Contains(counts, len(d.in.Operands)) {
		d.refuse("with %d operands", len(d.in.Operands))
	}
	return d.in.Operands
}

// fresh returns a register that lives until the end of the PTX instruction.
func (d *decoder) fresh() Value {
	d.temporary++
	d.Registers = max(d.Registers, int(d.temporary))
	return d.temporary - 1
}

// A producer is an Op with a Result.
type producer interface {
	Op
	result() *Result
}

// produce emits an Op, and returns the fresh register that it sets.
func (d *decoder) produce(op producer) Value {
	op.result().To = d.fresh()
	d.emit(op)
	return op.result().To
}

// apply emits an operation and returns its result. A division is never folded, since on the host it may trap.
func (d *decoder) apply(o term.Operation, args ...Value) Value {
	op := &Compute{Operation: o, Args: [3]Value{Zero, Zero, Zero}}
	all := &op.Args
	copy(all[:], args)
	if max(all[0], all[1], all[2]) < 0 && !o.Type.IsFloat() && !op.IsDivision() {
		if bits, ok := term.Fold(o, d.Constants[^all[0]], d.Constants[^all[1]], d.Constants[^all[2]]); ok {
			return d.constant(bits)
		}
	}
	return d.produce(op)
}

func (d *decoder) last() *Compute { return d.Code[len(d.Code)-1].Op.(*Compute) }

func (d *decoder) op(op term.Op, t term.Type, args ...Value) Value { return d.apply(op.Of(t), args...) }

func (d *decoder) compare(op term.Op, t term.Type, a, b Value) Value {
	return d.apply(op.Between(t, term.Pred), a, b)
}

func (d *decoder) not(p Value) Value { return d.op(term.Xor, term.Pred, p, d.constant(1)) }

func (d *decoder) choose(t term.Type, cond, a, b Value) Value {
	return d.apply(term.Select.Between(term.Pred, t), cond, a, b)
}

func (d *decoder) slice(a Value, from term.Type, low int, to term.Type) Value {
	if from == to {
		return a
	}
	return d.apply(term.Operation{Op: term.Extract, Type: to, From: from, Aux: uint16(low)}, a)
}

func (d *decoder) join(low Value, lowType term.Type, high Value, to term.Type) Value {
	return d.apply(term.Concat.Between(lowType, to), low, high)
}

// resize truncates or extends an integer.
func (d *decoder) resize(a Value, from, to term.Type, signed bool) Value {
	switch {
	case to <= from:
		return d.slice(a, from, 0, to)
	case signed:
		return d.apply(term.SignExtend.Between(from, to), a)
	}
	return d.join(a, from, Zero, to)
}

// source returns an operand as a value of type t. A wider register is truncated.
func (d *decoder) source(o ptx.Operand, t term.Type) Value {
	switch o.Kind {
	case ptx.RegisterOperand:
		r, width := Value(o.Index), d.Widths[o.Index]
		if width < t.Bits() {
			d.refuse("with a register of another size")
		}
		if o.Negated {
			return d.not(r)
		}
		return d.slice(r, width, 0, t.Bits())
	case ptx.IntegerOperand:
		if t == term.Pred {
			return d.constant(min(o.Bits, 1))
		} else if t.IsFloat() && o.Bits != 0 {
			d.refuse("with an integer for a float")
		}
		return d.constant(o.Bits & t.Mask())
	case ptx.Float32Operand:
		if t.Width() == 32 {
			return d.constant(o.Bits)
		} else if t == term.F64 {
			return d.number(t, term.F32.Float(o.Bits))
		}
	case ptx.Float64Operand:
		if t.Width() == 64 {
			return d.constant(o.Bits)
		} else if t.IsFloat() {
			return d.number(t, math.Float64frombits(o.Bits))
		}
	case ptx.SpecialOperand:
		if slices.Contains(unpredictable, o.Name) { // some have 64 bits
			return d.produce(&Arbitrary{})
		}
		return d.resize(d.special(o.Name), term.B32, t.Bits(), false)
	case ptx.VariableOperand:
		return d.slice(d.produce(d.addressOf(o.Variable, o.Offset)), term.B64, 0, t.Bits())
	case ptx.FunctionOperand:
		return d.produce(&FunctionAddress{Function: o.Function})
	}
	d.refuse("with this kind of operand")
	return Zero
}

// sources returns the operands after the first, as values of type t.
func (d *decoder) sources(count int, t term.Type) []Value {
	return lists.Map(d.operands(count + 1)[1:], func(o ptx.Operand) Value { return d.source(o, t) })
}

// elements returns the parts of a vector or pair, or a scalar by itself.
func elements(o ptx.Operand) []ptx.Operand {
	if o.Kind == ptx.VectorOperand || o.Kind == ptx.PairOperand {
		return o.Elements
	}
	return []ptx.Operand{o}
}

// assign stores a value of type t in a destination. A wider register gets it extended.
func (d *decoder) assign(to ptx.Operand, t ptxType, value Value) {
	if to.Kind == ptx.SinkOperand {
		return
	}
	if to.Kind != ptx.RegisterOperand || d.Widths[to.Index] < t.bits() {
		d.refuse("with this destination")
	}
	d.copy(Value(to.Index), d.resize(value, t.bits(), d.Widths[to.Index], t.signed))
}

func (d *decoder) copy(to, from Value) { d.emit(&Move{Result{to}, from}) }

// result is assign to the first operand, as the last thing that an instruction does.
func (d *decoder) result(t ptxType, value Value) {
	d.assign(d.in.Operands[0], t, value)
	// Compute straight into the register, and drop the move.
	if n := len(d.Code); n >= 2 && d.in.Operands[0].Kind == ptx.RegisterOperand {
		move := d.Code[n-1].Op.(*Move)
		if last, ok := d.Code[n-2].Op.(producer); ok && int(move.From) >= len(d.Widths) && last.result().To == move.From {
			last.result().To, d.Code = move.To, d.Code[:n-1]
		}
	}
}

// destinations returns registers for an instruction to write values of type t into, and a
// function to call after emitting it. A register in avoid is never returned.
func (d *decoder) destinations(to []ptx.Operand, t ptxType, avoid ...Value) ([]Value, func()) {
	registers := make([]Value, len(to))
	var indirect []int
	for i, o := range to {
		registers[i] = Value(o.Index)
		if o.Kind != ptx.RegisterOperand || d.Widths[o.Index] != t.bits() || slices.Contains(avoid, registers[i]) {
			registers[i], indirect = d.fresh(), append(indirect, i)
		}
	}
	return registers, func() {
		for _, i := range indirect {
			d.assign(to[i], t, registers[i])
		}
	}
}

func (d *decoder) addressOf(v *ptx.Variable, offset int64) *AddressOf {
	op, ok := &AddressOf{Variable: v, Space: SpaceOf(v), Offset: offset}, false
	switch op.Space {
	case Local, Parameter:
		op.Number = d.localNumbers[v]
		op.Slot, ok = d.slots[v]
		if op.Number >= MaxLocals {
			d.refuse("in a function with more than %d local variables", MaxLocals)
		}
	case Shared:
		op.Number, ok = d.program.SharedNumber(v)
	case Global, Constant:
		op.Number, ok = d.program.GlobalNumbers[v], !v.Extern
	}
	if !ok {
		d.refuse("for the variable %s", v.SourceName)
	}
	return op
}

var (
	specials = map[string]Special{
		"%tid": ThreadIndex, "%ntid": BlockSize, "%ctaid": BlockIndex, "%nctaid": GridSize, "%dynamic_smem_size": DynamicSharedBytes,
		"%laneid": Lane, "%lanemask_eq": OwnLane, "%lanemask_lt": LanesBelow, "%lanemask_le": LanesUpTo,
		"%lanemask_gt": LanesAbove, "%lanemask_ge": LanesFrom,
		"%cluster_nctaid": ClusterSize, "%cluster_ctaid": BlockInCluster, "%clusterid": ClusterIndex, "%nclusterid": Clusters,
		"%envreg1": WorkspaceHigh, "%envreg2": WorkspaceLow,
	}
	unpredictable = []string{
		"%clock", "%clock64", "%globaltimer", "%warpid", "%smid", "%nsmid", "%gridid",
		"%reserved_smem_offset_0", "%reserved_smem_offset_1",
	}
)

// IsWorkspaceRegister reports whether an operand is WorkspaceHigh or WorkspaceLow.
func IsWorkspaceRegister(o ptx.Operand) bool {
	return o.Kind == ptx.SpecialOperand && (specials[o.Name] == WorkspaceHigh || specials[o.Name] == WorkspaceLow)
}

// special returns the 32-bit value of a special register.
func (d *decoder) special(name string) Value {
	base, axis, _ := strings.Cut(name, ".")
	switch register, ok := specials[base]; {
	case name == "WARP_SZ":
		return d.constant(32)
	case name == "%cluster_ctarank" || name == "%cluster_nctarank":
		return d.acrossCluster(name == "%cluster_nctarank")
	case ok && len(axis) == term.Truth(register <= Clusters) && strings.Contains("xyz", axis):
		return d.produce(&ReadSpecial{Register: register, Axis: strings.Index("xyz", axis)})
	}
	d.refuse("for %s", name)
	return Zero
}
