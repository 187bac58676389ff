package shapes

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

// A Family is the instances of a Spec that share one choice from each list, with a variable for
// each range. It serves the verifier's proofs for all sizes, and is not for use outside this module.
type Family struct {
	Pool      *poly.Pool
	Domain    *poly.Cond // on Variables
	Variables []*poly.Atom
	Sizes     map[string]*poly.Int // every integer size

	spec   *Spec
	bounds map[string]Bounds
	picks  []choice // one for each size
	reals  []Constant
}

// Bounds narrow a range to the multiples of Unit from Low to High.
type Bounds struct{ Low, High, Unit int64 }

const maxFamilies = 64

// Families splits s at its lists. A size in multiples takes only the multiples of that number.
func (s *Spec) Families(multiples map[string]int64) (all []*Family, err error) {
	defer catch(&err)
	picks := [][]choice{nil}
	for _, d := range s.sizes {
		var longer [][]choice
		for _, pick := range picks {
			for _, c := range d.choices {
				longer = append(longer, append(slices.Clip(pick), c))
			}
		}
		picks = longer
		if len(picks) > maxFamilies {
			return nil, fmt.Errorf("the lists of sizes make more than %d combinations", maxFamilies)
		}
	}
	bounds := map[string]Bounds{}
	for name, unit := range multiples {
		bounds[name] = Bounds{math.MinInt64, math.MaxInt64, max(unit, 1)}
	}
	for _, pick := range picks {
		if f := s.family(pick, bounds); f.isInhabited() {
			all = append(all, f)
		}
	}
	return all, nil
}

func (s *Spec) family(picks []choice, bounds map[string]Bounds) *Family {
	p := poly.NewPool()
	f := &Family{Pool: p, Domain: p.True, Sizes: map[string]*poly.Int{}, spec: s, picks: picks, bounds: bounds}
	for i, c := range picks {
		name := s.sizes[i].name.text
		b := cmp.Or(bounds[name], Bounds{math.MinInt64, math.MaxInt64, 1})
		b.Unit = lcm(b.Unit, s.unitOf(i))
		f.declare(name, c, b)
	}
	for _, c := range s.conditions {
		f.Domain = f.Domain.And(f.integer(c.expr).EQ(p.Zero).Not())
	}
	return f
}

// Within returns the family in a new pool, with other bounds for some variables. What was added to its Domain is not kept.
func (f *Family) Within(narrower map[string]Bounds) *Family {
	bounds := maps.Clone(f.bounds)
	maps.Copy(bounds, narrower)
	return f.spec.family(f.picks, bounds)
}

// ListsLike reports whether two families of one Spec, with any further conditions, have the same choice from each list.
func (f *Family) ListsLike(other *Family) bool { return slices.Equal(f.picks, other.picks) }

// NarrowingOf returns the conditions that Within has added to a family.
func (f *Family) NarrowingOf(whole *Family) (given []string) {
	for _, v := range whole.Variables {
		own, all := f.Sizes[v.Name], whole.Sizes[v.Name]
		if own.IsConst() {
			given = append(given, fmt.Sprintf("%s == %s", v.Name, own))
			continue
		}
		if own.Low.Cmp(all.Low) > 0 {
			given = append(given, fmt.Sprintf("%s >= %s", v.Name, own.Low))
		}
		if own.High.Cmp(all.High) < 0 {
			given = append(given, fmt.Sprintf("%s <= %s", v.Name, own.High))
		}
		if unit := own.Content(); unit.Cmp(all.Content()) != 0 {
			given = append(given, fmt.Sprintf("%s %% %s == 0", v.Name, unit))
		}
	}
	return given
}

// VaryingReal returns the text of a real constant or argument that depends on a range, or "". The launch may be nil.
func (f *Family) VaryingReal(l *Launch) string {
	for _, d := range f.spec.sizes {
		if name := d.name.text; f.Sizes[name] == nil && !slices.ContainsFunc(f.reals, func(c Constant) bool { return c.Name == name }) {
			return name
		}
	}
	isRange := func(name string) bool { return f.Sizes[name] != nil && !f.Sizes[name].IsConst() }
	_, steps, _ := f.Bind(cmp.Or(l, &Launch{}))
	for i, step := range steps {
		for j, arg := range l.statements[i].args {
			if step.Args[j] == nil && arg.value.mentions(isRange) {
				return arg.value.text
			}
		}
	}
	return ""
}

func (f *Family) declare(name string, c choice, b Bounds) {
	p, unit := f.Pool, b.Unit
	if c.last == nil {
		if n, ok := f.fixed(c.first); ok && n.IsReal {
			f.reals = append(f.reals, Constant{name, n})
		} else if x := f.value(c.first); x != nil {
			f.Sizes[name] = x
		}
		return
	}
	first, last, step := f.integer(c.first), f.integer(c.last), p.One
	if c.step != nil {
		step = f.integer(c.step)
	}
	if n, ok := step.Int64(); ok && first.Mod(step) == p.Zero {
		unit = lcm(unit, n)
	}
	scale := p.Const(unit)
	low, high := p.Big(first.Low).Max(p.Const(b.Low)).Plus(unit-1).Div(scale), p.Big(last.High).Min(p.Const(b.High)).Div(scale)
	size := low.Mul(scale)
	if low != high || b.High == math.MaxInt64 { // a size that Within leaves one value is a constant
		v := p.Variable(name, low.Low, high.Low, 0)
		v.Unit, size, f.Variables = unit, v.Value.Mul(scale), append(f.Variables, v)
	}
	f.Sizes[name] = size
	f.Domain = f.Domain.And(size.Within(first, last)).And(size.Sub(first).Mod(step).EQ(p.Zero))
}

func lcm(a, b int64) int64 {
	return a / new(big.Int).GCD(nil, nil, big.NewInt(a), big.NewInt(b)).Int64() * b
}

// alone returns the Spec that has only the family's choices.
func (f *Family) alone() *Spec {
	s := *f.spec
	s.sizes = nil
	for i, d := range f.spec.sizes {
		s.sizes = append(s.sizes, &size{d.name, d.text, f.picks[i : i+1]})
	}
	return &s
}

// isInhabited is false only if the conditions surely leave it no member.
func (f *Family) isInhabited() bool { return f.spec.conditions == nil || f.alone().Count() > 0 }

// fixed evaluates an expression that names no range.
func (f *Family) fixed(e *expr) (Number, bool) {
	named := scope{constants: slices.Clone(f.reals)}
	for name, x := range f.Sizes {
		if n, ok := x.Int64(); ok {
			named.constants = append(named.constants, Constant{name, integer(n)})
		}
	}
	if e.mentions(func(name string) bool { _, ok := predefined[name]; return !ok && !named.isConstant(name) }) {
		return Number{}, false
	}
	return named.eval(e), true
}

func (f *Family) varies(e *expr) bool {
	_, isFixed := f.fixed(e)
	return !isFixed
}

func (f *Family) integer(e *expr) *poly.Int {
	x := f.value(e)
	if x == nil {
		fail(e.offset, "%s is computed with real numbers from a range of sizes", e.text)
	}
	return x
}

// value returns nil for a real number.
func (f *Family) value(e *expr) *poly.Int {
	p := f.Pool
	switch n, isFixed := f.fixed(e); {
	case isFixed && n.IsReal:
		return nil
	case isFixed:
		return p.Big(n.big())
	case e.kind == nameExpr:
		return f.Sizes[e.op]
	}
	args := make([]*poly.Int, len(e.operands))
	for i, operand := range e.operands {
		args[i] = f.value(operand)
		if args[i] == nil {
			return nil
		}
	}
	x, y := args[0], args[len(args)-1]
	holds := func(x *poly.Int) *poly.Cond { return x.EQ(p.Zero).Not() }
	if e.kind == conditionalExpr {
		return holds(x).Pick(args[1], y)
	}
	if e.kind == unaryExpr {
		return map[string]*poly.Int{"+": x, "-": x.Times(-1), "~": x.Times(-1).Plus(-1), "!": holds(x).Not().Indicator()}[e.op]
	}
	shift, isShort := y.Int64()
	isShort = isShort && shift >= 0 && shift < 64
	switch {
	case e.op == "+":
		return x.Add(y)
	case e.op == "-":
		return x.Sub(y)
	case e.op == "*":
		return x.Mul(y)
	case e.op == "/":
		return x.Quo(y)
	case e.op == "%":
		return x.Sub(x.Quo(y).Mul(y))
	case e.op == "<<" && isShort:
		return x.Mul(p.Power(int(shift)))
	case e.op == ">>" && isShort:
		return x.Div(p.Power(int(shift)))
	case e.op == "cdiv":
		x, y = y.GE(p.Zero).Pick(x, x.Times(-1)), y.Abs()
		return x.Add(y).Plus(-1).Div(y)
	case e.op == "min" || e.op == "max":
		for _, other := range args[1:] {
			x = map[string]func(*poly.Int) *poly.Int{"min": x.Min, "max": x.Max}[e.op](other)
		}
		return x
	case e.op == "next_pow2":
		power := p.Power(x.High.BitLen())
		for n := x.High.BitLen() - 1; n >= 0; n-- {
			power = p.Power(n).GE(x).Pick(p.Power(n), power)
		}
		return power
	case e.op == "int" || e.op == "size_t":
		return x
	case e.kind == callExpr:
		return nil
	}
	test := map[string]*poly.Cond{
		"==": x.EQ(y), "!=": x.EQ(y).Not(), "<": x.LT(y), ">": y.LT(x), "<=": y.GE(x), ">=": x.GE(y),
		"&&": holds(x).And(holds(y)), "||": holds(x).Or(holds(y)),
	}[e.op]
	if test == nil {
		fail(e.offset, "%s uses %s on a range of sizes", e.text, e.op)
	}
	return test.Indicator()
}

// Member returns the instance in which the variables have the given values, or else their least.
func (f *Family) Member(given poly.Values) (Instance, error) {
	if given == nil && f.spec.conditions != nil {
		return f.alone().First() // the least of each need not meet them
	}
	values := poly.Values{}
	for _, v := range f.Variables {
		values[v] = cmp.Or(given[v], f.Pool.Big(v.Low))
	}
	var overrides string
	for _, name := range slices.Sorted(maps.Keys(f.Sizes)) {
		overrides += fmt.Sprintf("%s=%s ", name, values.Substitution().Int(f.Sizes[name]))
	}
	spec, err := f.spec.Override(overrides)
	if err != nil {
		return Instance{}, err
	}
	return spec.First()
}

// An Extent is the dimensions of a Tensor and its Values, which are nil where they are real.
type Extent struct {
	Dims, Values []*poly.Int
	IsFixed      bool // its Values are the same at all sizes
}

// A Configuration is the numbers of a Step. An argument is an integer, the offset of a tensor, or nil.
type Configuration struct {
	Grid, Block [3]*poly.Int
	SharedBytes *poly.Int
	Args        []*poly.Int
	IsFixed     []bool // whether each argument is the same number at all sizes
}

// Bind returns the extent of each tensor, scratch ones too, and a configuration for each statement. Those may
// also name some tensors that %shapes does not have.
func (f *Family) Bind(l *Launch, added ...string) (extents map[string]Extent, steps []Configuration, err error) {
	defer catch(&err)
	declared := slices.Clone(f.spec.tensors)
	extents = map[string]Extent{}
	for _, s := range l.statements {
		if s.scratch != nil {
			declared = append(declared, s.scratch)
		}
	}
	// With every tensor at zero, a pointer is its offset.
	pointers := *f
	pointers.Sizes = maps.Clone(f.Sizes)
	for _, d := range declared {
		if d.layout != nil {
			fail(d.layout.word.offset, "%s has strides", d.Name)
		}
		extents[d.Name] = Extent{lists.Map(d.dims, f.integer), lists.Map(d.values, f.value), !slices.ContainsFunc(d.values, f.varies)}
		pointers.Sizes[d.Name] = f.Pool.Zero
	}
	for _, name := range added {
		pointers.Sizes[name] = f.Pool.Zero
	}
	return extents, lists.Map(l.statements, pointers.configure), nil
}

func (f *Family) configure(s statement) Configuration {
	p := f.Pool
	c := Configuration{Grid: [3]*poly.Int{p.One, p.One, p.One}, Block: [3]*poly.Int{p.One, p.One, p.One}, SharedBytes: p.Zero}
	for _, arg := range s.template {
		if arg.value.mentions(func(name string) bool { return f.Sizes[name] != nil && !f.Sizes[name].IsConst() }) {
			fail(arg.value.offset, "the template argument %s takes a range of sizes", arg.value.text)
		}
	}
	for i, e := range s.grid {
		c.Grid[i] = f.integer(e)
	}
	for i, e := range s.block {
		c.Block[i] = f.integer(e)
	}
	if s.shared != nil {
		c.SharedBytes = f.integer(s.shared)
	}
	for _, arg := range s.args {
		if slices.ContainsFunc(arg.elements, f.varies) {
			fail(arg.elements[0].offset, "the list %s takes a range of sizes", arg.Text)
		}
		c.Args, c.IsFixed = append(c.Args, nil), append(c.IsFixed, arg.value != nil && !f.varies(arg.value))
		if arg.value != nil {
			c.Args[len(c.Args)-1] = f.value(arg.value)
		}
	}
	return c
}
