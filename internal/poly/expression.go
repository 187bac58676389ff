package poly

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"warpproof/internal/lists"
)

// Expression is like String, but leaves nothing out, and takes common factors outside brackets.
// Each part is written first and stands in as a variable named by its text, so that String can do the rest.
func (x *Int) Expression() string {
	w := &writer{pool: x.pool, bare: map[*Atom]string{}}
	w.named = Replacing(w.name)
	return w.text(x)
}

type writer struct {
	pool  *Pool
	named *Substitution
	bare  map[*Atom]string // the text of a stand-in, where it needs no brackets
}

func (w *writer) standIn(format, text string, like *Int) *Int {
	v := w.pool.Variable(fmt.Sprintf(format, text), like.Low, like.High, 0)
	w.bare[v] = text
	return v.Value
}

func (w *writer) text(x *Int) string {
	x = w.factored(w.named.Int(x))
	if text, ok := w.bare[x.Atom()]; ok {
		return text
	}
	return x.String()
}

func (w *writer) operand(x *Int) string {
	x = w.factored(w.named.Int(x))
	if a := x.Atom(); x.IsConst() && x.Low.Sign() >= 0 || a != nil && a.Unit <= 1 {
		return x.String()
	}
	return "(" + x.String() + ")"
}

func (w *writer) name(a *Atom) *Int {
	switch a.Kind {
	case Minimum:
		return w.standIn("%s", fmt.Sprintf("min(%s, %s)", w.text(a.Args[0]), w.text(a.Args[1])), a.Value)
	case Maximum:
		return w.standIn("%s", fmt.Sprintf("max(%s, %s)", w.text(a.Args[0]), w.text(a.Args[1])), a.Value)
	case Remainder:
		return w.standIn("(%s)", w.operand(a.Args[0])+" % "+w.operand(a.Args[1]), a.Value)
	case Quotient:
		if a.roundsUp() {
			return w.standIn("%s", fmt.Sprintf("cdiv(%s, %s)", w.text(a.Args[0].Sub(a.Args[1]).Plus(1)), a.Args[1]), a.Value)
		}
		return w.standIn("(%s)", w.operand(a.Args[0])+" / "+w.operand(a.Args[1]), a.Value)
	case Choice:
		budget := math.MaxInt
		text := w.named.Cond(a.Test).text(&budget)
		if a.Args[0] != w.pool.One || a.Args[1] != w.pool.Zero {
			text = fmt.Sprintf("%s ? %s : %s", text, w.text(a.Args[0]), w.text(a.Args[1]))
		}
		return w.standIn("(%s)", text, a.Value)
	}
	return a.Value
}

// factored brackets the terms that share the commonest factor, and so on.
func (w *writer) factored(x *Int) *Int {
	var best *Atom
	most := 1
	for _, t := range x.Terms {
		for _, a := range t.Factors {
			if n := len(lists.Filter(x.Terms, func(u Term) bool { return slices.Contains(u.Factors, a) })); n > most && a.Unit <= 1 {
				best, most = a, n
			}
		}
	}
	if best == nil {
		return x
	}
	inside, rest := x.Split(best)
	common := new(big.Int).GCD(nil, nil, inside.Content(), inside.Constant())
	if !slices.ContainsFunc(inside.Terms, func(t Term) bool { return t.Coefficient.Sign() > 0 }) {
		common.Neg(common)
	}
	inside = w.factored(inside.shrink(common))
	if len(inside.Terms) > 1 {
		inside = w.standIn("(%s)", inside.String(), inside)
	}
	return inside.Mul(best.Value).Mul(w.pool.Big(common)).Add(w.factored(rest))
}
