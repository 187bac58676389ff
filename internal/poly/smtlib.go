package poly

import (
	"fmt"
	"math/big"
	"strings"

	"warpproof/internal/lists"
)

// A Query is a condition in SMT-LIB, with all that is known of its atoms.
type Query struct {
	// Linear has a free variable for each product, so only its unsat means anything, unless
	// IsLinear is set. Products are the assertions that make it exact.
	Linear, Products string
	IsLinear         bool
	Variables        []*Atom
}

// Symbol is a variable's name in a Query.
func (a *Atom) Symbol() string { return fmt.Sprint("a", a.id) }

type encoder struct {
	linear, products strings.Builder
	declared         map[any]bool
	functions        map[string]string
	pending          []*Atom
	variables        []*Atom
	sides            []*Int // those that have products
	compared         []*Int
	quotients        []*Atom // by what is not constant
}

// Query asks whether c can hold.
func (c *Cond) Query() *Query {
	e := &encoder{declared: map[any]bool{}, functions: map[string]string{}}
	e.assert(c)
	for _, lemma := range quotientLemmas(e.quotients, e.compared) {
		e.assert(lemma)
	}
	for _, lemma := range productLemmas(e.sides) {
		e.assert(lemma)
	}
	return &Query{e.linear.String(), e.products.String(), e.products.Len() == 0, e.variables}
}

func (e *encoder) assert(c *Cond) {
	for e.state(c); len(e.pending) > 0; {
		a := e.pending[0]
		e.pending = e.pending[1:]
		e.state(a.definition())
	}
}

func (e *encoder) state(c *Cond) {
	if c != c.pool.True {
		text := e.cond(c)
		fmt.Fprintf(&e.linear, "(assert %s)\n", text)
	}
}

func (e *encoder) isNew(key any) bool {
	known := e.declared[key]
	e.declared[key] = true
	return !known
}

func (e *encoder) cond(c *Cond) string {
	if c.IsConst() {
		return c.String()
	}
	name := fmt.Sprint("c", c.id)
	if !e.isNew(c) {
		return name
	}
	if c.literal.x.Marks != 0 && e.isNew(c.literal) {
		e.compared = append(e.compared, c.literal.x)
	}
	test := fmt.Sprintf("(%s %s 0)", map[bool]string{true: "=", false: ">="}[c.literal.isEqual], e.integer(c.literal.x))
	yes, no := e.cond(c.yes), e.cond(c.no)
	fmt.Fprintf(&e.linear, "(define-fun %s () Bool (ite %s %s %s))\n", name, test, yes, no)
	return name
}

func numeral(n *big.Int) string {
	if n.Sign() < 0 {
		return fmt.Sprintf("(- %s)", new(big.Int).Neg(n))
	}
	return n.String()
}

func (e *encoder) integer(x *Int) string {
	if !x.IsConst() && len(x.Terms[0].Factors) > 1 && e.isNew(x) {
		e.sides = append(e.sides, x)
	}
	parts := []string{"0"}
	for _, t := range x.Terms {
		if t.Factors == nil {
			parts[0] = numeral(t.Coefficient)
		} else {
			parts = append(parts, fmt.Sprintf("(* %s %s)", numeral(t.Coefficient), e.product(t.Factors)))
		}
	}
	return "(+ " + strings.Join(parts, " ") + ")"
}

func (e *encoder) declare(name string, low, high *big.Int) {
	fmt.Fprintf(&e.linear, "(declare-const %s Int)\n(assert (<= %s %[1]s %[3]s))\n", name, numeral(low), numeral(high))
}

func (e *encoder) product(factors []*Atom) string {
	names := lists.Map(factors, e.atom)
	name := strings.Join(names, "_")
	if len(factors) > 1 && e.isNew(name) {
		x := factors[0].Value.pool.Sum(Term{one, factors})
		e.declare(name, x.Low, x.High)
		fmt.Fprintf(&e.products, "(assert (= %s (* %s)))\n", name, strings.Join(names, " "))
		e.sayCongruent(factors, name)
	}
	return name
}

// sayCongruent says that a product of two factors is a function of them, if neither is a stride that the lemmas are about.
func (e *encoder) sayCongruent(factors []*Atom, product string) {
	if len(factors) != 2 || !factors[0].Has(Block|Thread) || !factors[1].Has(Block|Thread) {
		return
	}
	if e.isNew("times") {
		e.linear.WriteString("(declare-fun times (Int Int) Int)\n")
	}
	fmt.Fprintf(&e.linear, "(assert (= %s (times %s %s) (times %[3]s %[2]s)))\n", product, factors[0].Symbol(), factors[1].Symbol())
}

func (e *encoder) atom(a *Atom) string {
	name := a.Symbol()
	if !e.isNew(a) {
		return name
	}
	e.declare(name, a.Low, a.High)
	e.pending = append(e.pending, a)
	if a.Kind == Variable {
		e.variables = append(e.variables, a)
	} else if a.Kind == Quotient && !a.Args[1].IsConst() {
		e.quotients = append(e.quotients, a)
	}
	if count := len(a.Args) - 2; a.Kind == Function && count > 0 {
		// A function's own name may come from the user, so it is never written out.
		key := fmt.Sprint(count, a.Name)
		if e.functions[key] == "" {
			e.functions[key] = "f" + name
			fmt.Fprintf(&e.linear, "(declare-fun f%s (%s) Int)\n", name, strings.Repeat("Int ", count))
		}
		args := lists.Map(a.Args[:count], e.integer)
		fmt.Fprintf(&e.linear, "(assert (= %s (%s %s)))\n", name, e.functions[key], strings.Join(args, " "))
	}
	return name
}
