package coq

import (
	"cmp"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"warpproof/internal/lists"
)

// params has a bit for each variable that a definition may take. Each open loop has three: its round, its value, and a sum that reads
// that value. A cursor is where a shared definition starts to read an input.
type params uint32

const (
	mostLevels  = 4
	mostCursors = 8
)

const (
	round params = 1 << iota
	state
	rescaled
	loopParams    = round | state | rescaled
	paramsOfLevel = 3

	firstCursor params = 1 << (mostLevels * paramsOfLevel)
	cursors            = firstCursor<<mostCursors - firstCursor
	bar                = firstCursor << mostCursors // what a tally compares its members with
)

func (p params) at(level int) params { return p << (paramsOfLevel * level) }

func (p params) each() (all []params) {
	for ; p != 0; p &= p - 1 {
		all = append(all, p&-p)
	}
	return all
}

func (p params) cursorNumber() int { return bits.TrailingZeros32(uint32(p / firstCursor)) }

// name is that of one variable.
func (p params) name() string {
	switch bit := bits.TrailingZeros32(uint32(p)); {
	case p == bar:
		return "bar"
	case p&cursors != 0:
		return fmt.Sprint("i", p.cursorNumber())
	default:
		return fmt.Sprintf("%c%d", "rma"[bit%paramsOfLevel], bit/paramsOfLevel)
	}
}

func (p params) names() string { return strings.Join(lists.Map(p.each(), params.name), " ") }

// binders gives " (r0 : Z) (m0 : R)".
func (p params) binders() string {
	return strings.Join(lists.Map(p.each(), func(own params) string {
		if name := own.name(); name[0] == 'r' || name[0] == 'i' {
			return " (" + name + " : Z)"
		}
		return " (" + own.name() + " : R)"
	}), "")
}

// applied returns a name with some parameters as its arguments.
func applied(name string, p params) string { return binding(nil).applied(name, p) }

// An amount is a polynomial in the n of a theorem for many sizes, by its coefficients from the constant up.
type amount [3]int64

func (a amount) plus(b amount) amount { return amount{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }

func (a amount) minus(b amount) amount { return amount{a[0] - b[0], a[1] - b[1], a[2] - b[2]} }

// times reports false if the degree would be too high.
func (a amount) times(b amount) (product amount, ok bool) {
	return amount{a[0] * b[0], a[0]*b[1] + a[1]*b[0], a[0]*b[2] + a[1]*b[1] + a[2]*b[0]}, a.degree()+b.degree() < len(a)
}

func (a amount) degree() (highest int) {
	for power, coefficient := range a {
		if coefficient != 0 {
			highest = power
		}
	}
	return highest
}

// compare goes by the values at a large n.
func (a amount) compare(b amount) int {
	return cmp.Or(cmp.Compare(a[2], b[2]), cmp.Compare(a[1], b[1]), cmp.Compare(a[0], b[0]))
}

// isNatural reports whether an amount is plainly not negative at any n.
func (a amount) isNatural() bool { return slices.Min(a[:]) >= 0 }

func (a amount) String() string { return index{at: a}.String() }

// coefficients writes an amount as the prelude takes it.
func (a amount) coefficients() string { return listText(a[:a.degree()+1], integer) }

func listText[T any](items []T, text func(T) string) string {
	return "[" + strings.Join(lists.Map(items, text), "; ") + "]"
}

// An index gains so much with each round of the open loops, and may count from a cursor.
type index struct {
	at     amount
	gains  [mostLevels]amount
	cursor params
}

// motion is all but the constant of an index.
func (i index) motion() index {
	i.at = amount{}
	return i
}

func (i index) params() params {
	p := i.cursor
	for level, gain := range i.gains {
		if gain != (amount{}) {
			p |= round.at(level)
		}
	}
	return p
}

func (i index) String() string {
	var terms []string
	add := func(coefficient, variable string) {
		if coefficient == "1" {
			terms = append(terms, variable)
		} else if coefficient != "0" {
			terms = append(terms, coefficient+" * "+variable)
		}
	}
	if i.cursor != 0 {
		add("1", i.cursor.name())
	}
	for level, gain := range i.gains {
		if gain != (amount{}) {
			add(gain.String(), round.at(level).name())
		}
	}
	add(integer(i.at[2]), "n * n")
	add(integer(i.at[1]), "n")
	if i.at[0] < 0 && len(terms) > 0 {
		terms[len(terms)-1] += fmt.Sprint(" - ", -i.at[0])
	} else if i.at[0] != 0 || len(terms) == 0 {
		terms = append(terms, integer(i.at[0]))
	}
	if len(terms) == 1 && !strings.Contains(terms[0], " ") {
		return terms[0]
	}
	return "(" + strings.Join(terms, " + ") + ")"
}

// A binding gives an index to each cursor, by its number. If it is nil, each stands for itself.
type binding []index

func (b binding) of(i index) index {
	if i.cursor == 0 || b == nil {
		return i
	}
	moved := b[i.cursor.cursorNumber()]
	moved.at = moved.at.plus(i.at)
	for level, gain := range i.gains {
		moved.gains[level] = moved.gains[level].plus(gain)
	}
	return moved
}

func (b binding) applied(name string, p params) string {
	if p == 0 {
		return name
	}
	return "(" + name + " " + strings.Join(lists.Map(p.each(), func(own params) string {
		if own&cursors != 0 {
			return b.of(index{cursor: own}).String()
		}
		return own.name()
	}), " ") + ")"
}

func integer(n int64) string {
	if n < 0 {
		return fmt.Sprintf("(%d)", n)
	}
	return fmt.Sprint(n)
}

func rational(x *big.Rat) string {
	switch {
	case !x.IsInt():
		return fmt.Sprintf("(%s / %s)", x.Num(), x.Denom())
	case x.Sign() < 0:
		return "(" + x.Num().String() + ")"
	}
	return x.Num().String()
}

// An input is a tensor or a scalar.
type input struct {
	name, identifier string
	isScalar         bool
}

// A place is an index, with the input that it reads if that is known.
type place struct {
	*input
	index
}

func (p place) String() string {
	if p.isScalar {
		return p.identifier
	}
	return fmt.Sprintf("(%s %s)", p.identifier, p.index)
}
