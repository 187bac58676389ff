package ir

import (
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/term"
)

var _ = define(Plain, map[string]func(*decoder){
	"atom": func(d *decoder) { d.atomic(d.operands(3, 4)[:1], d.in.Operands[1:]) },
	"red":  func(d *decoder) { d.atomic(nil, d.operands(2, 3)) },
})

// update takes the modifiers that all atomics share, and returns one that has its address.
func (d *decoder) update(o ptx.Operand) Atomic {
	d.ignore("noftz")
	at := d.access(d.takeSpace(), o, 0)
	at.Order, at.Scope = d.takeOrder(Relaxed), takeFrom(d, scopes, DeviceScope)
	return Atomic{Access: at, Y: Zero, IsReduction: d.in.Opcode == "red"}
}

// perform emits an atomic, and returns the value that it finds.
func (d *decoder) perform(a Atomic, o term.Operation, x Value) Value {
	a.Operation, a.X, a.Size, a.Found = o, x, int64(o.Type.Width()/8), d.fresh()
	d.emit(&a)
	return a.Found
}

var updates = map[string]Update{"exch": Exchanges, "cas": ComparesAndSwaps, "inc": Increments, "dec": Decrements}

func (d *decoder) atomic(results, o []ptx.Operand) {
	policies := d.ignoreHints()
	a := d.update(o[0])
	name, t := d.need("add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"), d.takeMemoryType()
	if len(o) != 2+policies+term.Truth(name == "cas") || t.IsFloat() && name != "add" && name != "exch" {
		d.refuse("with these operands")
	}
	x := d.source(o[1], t.whole())
	a.Update, a.Size, d.statement.Flops = updates[name], t.size(), int64(term.Truth(t.IsFloat()))
	if name == "cas" {
		a.Y = d.source(o[2], t.whole())
	}
	if t.packed {
		d.emit(&CheckAtomic{a.Access})
	}
	old := d.eachHalf(t, []Value{x}, func(args []Value) Value {
		half := d.perform(a, reducingOp(name, t).Of(t.Type), args[0])
		a.Offset += int64(t.Width() / 8)
		return half
	})
	for _, to := range results {
		d.assign(to, t, old)
	}
}
