package poly

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"warpproof/internal/lists"
)

const maxPrintedDepth = 6

func (x *Int) String() string {
	var b strings.Builder
	for _, wanted := range []int{1, -1} {
		for _, t := range x.Terms {
			switch {
			case t.Coefficient.Sign() != wanted:
				continue
			case b.Len() > 0:
				b.WriteString(map[int]string{1: " + ", -1: " - "}[wanted])
			case wanted < 0:
				b.WriteString("-")
			}
			b.WriteString(t.magnitude())
		}
	}
	return cmp.Or(b.String(), "0")
}

func (t Term) magnitude() string {
	scale := new(big.Rat).SetInt(t.Coefficient)
	var parts []string
	for _, f := range t.Factors {
		text := f.String()
		if (f.Kind == Quotient && !f.roundsUp() || f.Kind == Remainder) && (len(t.Factors) > 1 || t.Coefficient.CmpAbs(one) != 0) {
			text = "(" + text + ")"
		}
		parts = append(parts, text)
		scale.Quo(scale, big.NewRat(max(f.Unit, 1), 1))
	}
	scale.Abs(scale)
	if scale.Num().Cmp(one) != 0 || parts == nil {
		parts = append([]string{scale.Num().String()}, parts...)
	}
	if scale.IsInt() {
		return strings.Join(parts, "*")
	}
	return strings.Join(parts, "*") + "/" + scale.Denom().String()
}

func (x *Int) operand() string {
	if text := x.String(); strings.ContainsAny(text, " */-") {
		return "(" + text + ")"
	}
	return x.String()
}

func (a *Atom) String() string {
	switch {
	case a.Kind == Variable:
		return a.Name
	case a.depth > maxPrintedDepth:
		return "..."
	case a.IsElement():
		return fmt.Sprintf("%s%s]", strings.TrimSuffix(a.Name, "]"), a.Args[0])
	case a.Kind == Function:
		return "data"
	case a.Kind == Table:
		return fmt.Sprintf("table[%s]", a.Args[0])
	case a.Kind == Choice:
		return fmt.Sprintf("(%s ? %s : %s)", a.Test, a.Args[0], a.Args[1])
	case a.Kind == Minimum || a.Kind == Maximum:
		return fmt.Sprintf("%s(%s, %s)", map[Kind]string{Minimum: "min", Maximum: "max"}[a.Kind], a.Args[0], a.Args[1])
	case a.Kind == Remainder:
		return a.Args[0].operand() + " % " + a.Args[1].operand()
	}
	x, d := a.Args[0], a.Args[1]
	if a.roundsUp() {
		return fmt.Sprintf("cdiv(%s, %s)", x.Sub(d).Plus(1), d)
	}
	return x.operand() + " / " + d.operand()
}

// roundsUp reports whether a quotient reads better as a cdiv.
func (a *Atom) roundsUp() bool {
	return a.Args[1].IsConst() && a.Args[0].Sub(a.Args[1]).Plus(1).Constant().Sign() == 0
}

func (c *Cond) String() string {
	budget := 40
	return c.text(&budget)
}

func (c *Cond) text(budget *int) string {
	p := c.pool
	*budget--
	if c.IsConst() {
		return fmt.Sprint(c == p.True)
	} else if *budget < 0 {
		return "..."
	}
	conjuncts, rest := c.Conjuncts()
	parts := lists.Map(conjuncts, Conjunct.String)
	switch disjuncts, other := rest.Not().Conjuncts(); {
	case rest == p.True:
	case disjuncts == nil:
		parts = append(parts,
			fmt.Sprintf("(%s ? %s : %s)", p.node(rest.literal, p.True, p.False), rest.yes.text(budget), rest.no.text(budget)))
	default:
		options := lists.Map(disjuncts, func(d Conjunct) string { return d.Cond.Not().text(budget) })
		if other != p.True {
			options = append(options, other.Not().text(budget))
		}
		parts = append(parts, "("+strings.Join(options, " || ")+")")
	}
	return strings.Join(parts, " && ")
}

// String puts what is subtracted on the other side.
func (c Conjunct) String() string {
	x, operator := c.Side, map[Relation]string{NonNegative: "<=", Equal: "==", Unequal: "!="}[c.Relation]
	if sign := x.Constant().Sign(); c.Relation == NonNegative &&
		(sign < 0 || sign > 0 && len(x.Terms) == 2 && x.Terms[0].Coefficient.Sign() < 0) {
		x, operator = x.Plus(1), "<"
	}
	added := lists.Filter(x.Terms, func(t Term) bool { return t.Coefficient.Sign() > 0 })
	subtracted := lists.Filter(x.Terms, func(t Term) bool { return t.Coefficient.Sign() < 0 })
	left, right := x.pool.Sum(subtracted...).Times(-1), x.pool.Sum(added...)
	if left.IsConst() {
		left, right, operator = right, left, strings.Replace(operator, "<", ">", 1)
	}
	return fmt.Sprintf("%s %s %s", left, operator, right)
}
