package indexed

import (
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A value is what an expression comes to in a setting. Its own expression has only inputs for tensors, and has
// choices only as the guards of totals.
type value struct {
	expr *Expr
	term term.Term
	// isOfSizes marks a float that has no input in it. At any one size, a GPU would round it as a constant.
	isOfSizes bool
	// isCount marks a float that may be a whole number for every input, though the variables of the sizes in it hide that.
	isCount bool
	failed  *failure
}

type evaluation struct {
	*Expr
	manner manner
}

func (c *setting) evaluate(e *Expr) value {
	key := evaluation{e, c.manner}
	v, ok := c.values[key]
	if !ok {
		v = c.evaluateHead(c.head(e))
		if bits, isConstant := c.terms.Constant(v.term); isConstant {
			v = value{expr: c.Bits(v.expr.Type(), bits), term: v.term}
		}
		c.values[key] = v
	}
	if v.failed != nil {
		panic(*v.failed)
	}
	return v
}

// head returns e with the choices at its root made, and the definition of a tensor in place of its element.
func (c *setting) head(e *Expr) *Expr {
	for {
		switch t, _ := e.ref.(*Tensor); {
		case e.kind == choice:
			e = e.args[1-term.Truth(c.decide(c.simplifyCond(e.test())))]
		case e.kind == provided:
			x, y := c.evaluate(e.args[1]).term, c.evaluate(e.args[2]).term
			if !c.terms.IsRegular(x, e.op.From) || !c.areEqual(x, y, e.op.From, true) {
				c.fail("a sum is rescaled in each round, and no closed form was proved for it")
			}
			e = e.args[0]
		case e.kind == missing:
			panic(failure{e.ref.(Gap), c.holds})
		case t != nil && t.define != nil:
			e = t.define(c.simplify(e.ints[0]))
		case t != nil && t.layer != nil:
			e = c.lookUp(t, lists.Map(e.ints, c.simplify))
		default:
			return e
		}
	}
}

func (p *prover) areEqual(x, y term.Term, t term.Type, hurried bool) bool {
	if x.IsUntracked() || y.IsUntracked() || (p.terms.Flags(x)|p.terms.Flags(y))&term.Poisoned != 0 {
		return false
	}
	return memo.Get(p.verdicts, verdictKey{min(x, y), max(x, y), t, hurried}, func() bool {
		return p.terms.AreIdentical(witness.Goal{Left: x, Right: y, Type: t}, hurried)
	})
}

type verdictKey struct {
	x, y    term.Term
	t       term.Type
	hurried bool
}

func (c *setting) evaluateHead(e *Expr) value {
	switch e.kind {
	case constant:
		return value{expr: e, term: c.terms.Bits(e.number)}
	case integer:
		x := c.exact(e.ints[0])
		if x.IsConst() {
			return c.evaluate(c.Bits(e.Type(), LowBits(x)))
		}
		source := term.Source{Name: fmt.Sprint("integers of ", e.Type()), Type: e.Type()}.Unbounded()
		return value{expr: c.Integer(e.Type(), x), term: c.leafAt(c.inputLike(source), x), isOfSizes: true}
	case element:
		t, index := e.ref.(*Tensor), c.exact(e.ints[0])
		if t.source == nil {
			return value{expr: c.Element(t, index), term: term.Poison(1)}
		}
		return value{expr: c.Element(t, index), term: c.leafAt(t, index)}
	case total, over:
		return c.evaluateTotal(e)
	case apply:
		return c.evaluateOperation(e)
	}
	panic(fmt.Sprint("an expression of kind ", e.kind, " is not tidy"))
}

func (c *setting) evaluateOperation(e *Expr) value {
	op := e.op
	first := c.evaluate(e.args[0])
	if op.Op == term.Select && first.expr.kind == constant {
		return c.evaluate(e.args[2-first.expr.number])
	} else if (op.Op == term.FromInt || op.Op == term.FromUint) && first.expr.kind == integer {
		if x := first.expr.ints[0]; c.convertsExactly(op, x) {
			return value{expr: c.Apply(op, first.expr), term: c.cast(c.whole(x), term.F64, op.Type), isOfSizes: true}
		}
	}
	args := lists.Map(e.args, c.evaluate)
	var terms [3]term.Term
	v := value{expr: c.Apply(op, lists.Map(args, func(v value) *Expr { return v.expr })...), isOfSizes: true}
	for i, arg := range args {
		terms[i], v.isOfSizes = arg.term, v.isOfSizes && (arg.isOfSizes || c.terms.Flags(arg.term)&term.Variable == 0)
	}
	v.isOfSizes = v.isOfSizes && slices.ContainsFunc(args, func(v value) bool { return v.isOfSizes })
	v.isCount = keepsWhole(op) && c.hideWhole(args[term.Truth(op.Op == term.Select):]...)
	if showsRounding(op) && (v.isOfSizes || c.hideWhole(args...)) {
		c.fail("something depends on how a float that is computed from the sizes is rounded")
	} else if chain := c.chainOf(v.expr); v.expr.kind == apply && !v.expr.is(term.Select) && chain.Op != term.Const {
		// Two sums may be parts of one, as when each has come from a warp.
		if parts := c.operands(v.expr); len(lists.Filter(parts, func(part *Expr) bool { return hasTotal(part, chain) })) > 1 {
			return c.evaluate(c.Total(chain, parts...))
		}
	}
	if hasNarrowRange(op.Type) && hasTotal(v.expr, term.Add.Of(op.Type)) && !slices.Contains(c.results[:], e) {
		c.NarrowsSums = true
	}
	v.term = c.terms.Compute(op, terms[0], terms[1], terms[2])
	if v.isOfSizes {
		v.term = c.asRounded(op, args, v.term)
	}
	for i, arg := range args {
		if arg.term == v.term && op.ArgType(i) == op.Type && !v.term.IsPoison() {
			return arg
		}
	}
	return v
}

// showsRounding reports whether an operation on floats makes a small error in them a large one, or may have one itself.
func showsRounding(op term.Operation) bool {
	isNarrow := op.Op == term.Convert && op.Type.Width() < 32
	return op.From.IsFloat() && (!op.Type.IsFloat() || isNarrow || op.Op == term.Call && jumps(term.Function(op.Aux)))
}

func jumps(f term.Function) bool { return f.IsRounding() || f == term.Fmod || f == term.Remainder }

// operands returns the two values that one step of a chain combines.
func (b *Builder) operands(e *Expr) []*Expr {
	switch t := e.Type(); {
	case e.is(term.MulAdd):
		return []*Expr{b.Apply(term.Mul.Of(t), e.args[0], e.args[1]), e.args[2]}
	case e.is(term.Sub):
		return []*Expr{e.args[0], b.negate(t, e.args[1])}
	}
	return e.args
}

// hasTotal reports whether e is a total by an operation, or a multiple of one if that is a sum.
func hasTotal(e *Expr, op term.Operation) bool {
	switch {
	case e.kind == total:
		return e.op.Op == op.Op && slices.ContainsFunc(e.args, hasRounds)
	case e.is(term.Convert), op.Op == term.Add && (e.is(term.Neg) || e.is(term.Div)):
		return hasTotal(e.args[0], op)
	case e.is(op.Op) || op.Op == term.Add && e.is(term.Mul):
		return hasTotal(e.args[0], op) != hasTotal(e.args[1], op)
	}
	return false
}

// placeholder returns a new variable that may be any value with some flags.
func (p *prover) placeholder(t term.Type, flags term.Flags, bounds term.Interval) term.Term {
	x := p.terms.Placeholder(p.next(), t, flags)
	if t.IsFloat() {
		p.terms.Bound(x, bounds)
	}
	return x
}

// cast returns the same real number in another format.
func (p *prover) cast(x term.Term, from, to term.Type) term.Term {
	if from == to {
		return x
	}
	return p.terms.Apply(term.Convert.Between(from, to), x, 0, 0)
}

func hasNarrowRange(t term.Type) bool { return t.IsFloat() && t.Format().HasNarrowRange() }
