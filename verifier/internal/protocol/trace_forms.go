package protocol

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/tracer"
	"warpproof/shapes"
)

// slots has every integer that Python is given, at the sizes of a family.
type slots map[tracer.Slot]*poly.Int

// slotsOf takes a nil launch for a program that has none.
func slotsOf(family *shapes.Family, launch *shapes.Launch) slots {
	extents, steps := bind(family, launch)
	all := slots{}
	for name, size := range family.Sizes {
		all[tracer.Slot(name)] = size
	}
	for name, extent := range extents {
		for axis, dim := range extent.Dims {
			all[tracer.DimSlot(name, axis)] = dim
		}
	}
	for i, step := range steps {
		for axis, count := range step.Grid {
			all[tracer.GridSlot(i, axis)] = count
		}
		for j, arg := range step.Args {
			all[tracer.ArgSlot(i, j)] = arg
		}
	}
	maps.DeleteFunc(all, func(_ tracer.Slot, x *poly.Int) bool { return x == nil })
	return all
}

func bind(family *shapes.Family, launch *shapes.Launch, added ...string) (map[string]shapes.Extent, []shapes.Configuration) {
	extents, configurations, err := family.Bind(cmp.Or(launch, &shapes.Launch{}), added...)
	if err != nil {
		panic(Limit(err.Error()))
	}
	return extents, configurations
}

// varying gives one name to all the slots that hold the same expression, as tracer.Request wants them.
func (s slots) varying() map[tracer.Slot]tracer.Slot {
	names, first := map[tracer.Slot]tracer.Slot{}, map[*poly.Int]tracer.Slot{}
	for _, slot := range slices.Sorted(maps.Keys(s)) {
		if x := s[slot]; !x.IsConst() {
			first[x] = cmp.Or(first[x], slot)
			names[slot] = first[x]
		}
	}
	return names
}

// forms has the expressions of a general trace in the pool of a family.
type forms struct {
	pool   *poly.Pool
	values []any // a *poly.Int, a *poly.Cond or a *realNumber, by tracer.Form
	// guard is where the trace stands for the program.
	guard *poly.Cond
}

func formsOf(t *tracer.Trace, pool *poly.Pool, given slots) *forms {
	f := &forms{pool: pool, values: []any{nil}, guard: pool.True}
	if t.General == nil {
		return f
	}
	for _, e := range t.General.Expressions {
		switch {
		case e.Op == "size":
			f.values = append(f.values, given[e.Name])
		case e.Type == "float":
			f.values = append(f.values, f.newReal(e))
		case e.Type == "bool":
			f.values = append(f.values, f.newCondition(e))
		default:
			f.values = append(f.values, f.newInteger(e))
		}
	}
	for _, g := range t.General.Guards {
		f.guard = f.guard.And(f.condition(g.Condition).Xor(pool.Bool(!g.Holds)))
	}
	return f
}

func (f *forms) condition(form tracer.Form) *poly.Cond { return f.values[form].(*poly.Cond) }

// integer returns the expression of a number, which is its value if it has none.
func (f *forms) integer(value int64, form tracer.Form) *poly.Int {
	if form == 0 {
		return f.pool.Const(value)
	}
	return f.values[form].(*poly.Int)
}

func (f *forms) integers(values []int64, of tracer.Forms) []*poly.Int {
	all := make([]*poly.Int, len(values))
	for i, value := range values {
		all[i] = f.integer(value, of.At(i))
	}
	return all
}

// number returns a constant or an expression as the value of a library.
func (f *forms) number(v *tracer.Value) value {
	switch {
	case v.BitsOf != 0:
		return f.values[v.BitsOf]
	case v.Type == shapes.F64:
		return &realNumber{op: realConstant, constant: math.Float64frombits(v.Bits)}
	case v.Type == shapes.Bool:
		return v.Bits != 0
	}
	return f.pool.Const(int64(v.Bits))
}

func unknownForm(e tracer.Expression) error {
	return fmt.Errorf("internal error: Python has the %s expression %s", e.Type, e.Op)
}

func (f *forms) newInteger(e tracer.Expression) *poly.Int {
	if e.Op == "constant" {
		return f.pool.Const(int64(e.Bits))
	}
	// A guard says that each divisor is positive.
	apply := map[string]func(x, y *poly.Int) *poly.Int{
		"add": (*poly.Int).Add, "sub": (*poly.Int).Sub, "mul": (*poly.Int).Mul, "floordiv": (*poly.Int).Div, "mod": (*poly.Int).Mod,
		"min": (*poly.Int).Min, "max": (*poly.Int).Max,
	}[e.Op]
	if apply == nil {
		panic(unknownForm(e))
	}
	return apply(f.integer(0, e.Args[0]), f.integer(0, e.Args[1]))
}

func (f *forms) newCondition(e tracer.Expression) *poly.Cond {
	switch e.Op {
	case "constant":
		return f.pool.Bool(e.Bits != 0)
	case "eq":
		return f.integer(0, e.Args[0]).EQ(f.integer(0, e.Args[1]))
	case "ge":
		return f.integer(0, e.Args[0]).GE(f.integer(0, e.Args[1]))
	case "not":
		return f.condition(e.Args[0]).Not()
	case "and":
		return f.condition(e.Args[0]).And(f.condition(e.Args[1]))
	case "or":
		return f.condition(e.Args[0]).Or(f.condition(e.Args[1]))
	}
	panic(unknownForm(e))
}

func (f *forms) newReal(e tracer.Expression) *realNumber {
	switch e.Op {
	case "constant":
		return &realNumber{op: realConstant, constant: math.Float64frombits(e.Bits)}
	case "real":
		return realOf(f.integer(0, e.Args[0]))
	}
	args := lists.Map(e.Args, func(form tracer.Form) *realNumber { return f.values[form].(*realNumber) })
	switch op := realOp(e.Op); op {
	case realAdd, realSub, realMul, realDiv, realPow, realLog:
		return &realNumber{op: op, args: args}
	case "log2":
		two := []*realNumber{{op: realConstant, constant: 2}}
		return &realNumber{op: realDiv, args: []*realNumber{{op: realLog, args: args}, {op: realLog, args: two}}}
	}
	panic(unknownForm(e))
}

func realOf(x *poly.Int) *realNumber { return &realNumber{op: realInteger, integer: x} }

func (r *realNumber) String() string {
	switch r.op {
	case realConstant:
		return fmt.Sprint(r.constant)
	case realInteger:
		return r.integer.String()
	}
	return fmt.Sprint(r.op, r.args)
}
