package coq

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/reading"
	"warpproof/verifier/internal/term"
)

type kind uint8

const (
	number kind = iota
	element
	variable // what a loop has so far
	operation
	loop
	instance   // a shared definition, with its cursors at some indices
	varying    // a constant that depends on the size
	polynomial // a normal form that the proof has given a name
)

// A node is a value of a program, or one that the proof brings in.
type node struct {
	kind   kind
	op     term.Op
	f      term.Function
	args   []*node // of a loop: its start and its step, and then the start, the step and the end of the value beside it
	params params

	literal reading.Literal // whose Value has its sign here. It may be infinite or NaN until the node is used
	place   place
	level   int              // of a loop
	rounds  amount           // of a loop
	shape   *node            // of an instance
	cursors binding          // of an instance
	values  [samples]float64 // of a constant that varies, at each size that was executed
	poly    poly

	// huge has two of the constants in it that are as large as a mask, and one that is infinite or NaN, if it has so many.
	huge        []*node
	isAuxiliary bool // only the proof has it
	isWritten   bool // if it is auxiliary, its definition is in the proof

	id       int
	name     string // or "" if it is written out wherever it is used
	side     int
	line     Line
	uses     int
	isFactor bool // it goes into more than a sum, so its long sums must have their one form
}

// A nodeKey tells a node from every other of its graph.
type nodeKey struct {
	kind          kind
	op            term.Op
	f             term.Function
	params        params
	bits          uint64
	literalType   term.Type
	place         place
	level, side   int
	rounds        amount
	shape         *node
	values        [samples]float64
	line          Line
	args, cursors string
}

func (n *node) key() nodeKey {
	var args []byte
	for _, arg := range n.args {
		args = binary.AppendUvarint(args, uint64(arg.id))
	}
	return nodeKey{
		n.kind, n.op, n.f, n.params, math.Float64bits(n.literal.Value), n.literal.Type, n.place, n.level, n.side, n.rounds,
		n.shape, n.values, n.line, string(args), listText(n.cursors, index.String),
	}
}

// isStep reports whether an argument is what a round of a loop makes of its values.
func (n *node) isStep(i int) bool { return n.kind == loop && i%2 == 1 }

// definition returns the node whose definition says what one is.
func (n *node) definition() *node { return cmp.Or(n.shape, n) }

func (n *node) value() *big.Rat { return new(big.Rat).SetFloat64(n.literal.Value) }

// isSpecial reports whether a node is a constant that no real number is.
func (n *node) isSpecial() bool { return n.kind == number && n.literal.Value-n.literal.Value != 0 }

// hidesSpecial reports whether such a constant goes into a node, as one arm of a selection can.
func (n *node) hidesSpecial() bool {
	return n.kind != number && slices.ContainsFunc(n.huge, (*node).isSpecial)
}

func (n *node) is(x float64) bool { return n.kind == number && n.literal.Value == x }

func (n *node) isNaN() bool { return n.kind == number && math.IsNaN(n.literal.Value) }

// String is how a node is written where it is used.
func (n *node) String() string {
	switch {
	case n.name != "":
		return applied(n.name, n.params)
	case n.kind == instance:
		return n.cursors.applied(n.shape.name, n.shape.params)
	case n.kind == element:
		return n.place.String()
	case n.kind == variable:
		return n.params.name()
	}
	return rational(n.value())
}

var infixes = map[term.Op]string{term.Add: "+", term.Sub: "-", term.Mul: "*", term.Div: "/"}

var prefixes = map[term.Op]string{
	term.Neg: "-", term.Abs: "Rabs", term.Max: "Rmax", term.Min: "Rmin", term.Less: "less", term.AtMost: "at_most", term.Same: "same",
	term.And: "andb", term.Or: "orb", term.Xor: "xorb", exceeds: "beyond true", undercuts: "beyond false",
}

// standardFunctions are those of Coq's library. A theorem with any other holds whatever function that is.
var standardFunctions = map[term.Function]string{
	term.Exp: "exp", term.Log: "ln", term.Sqrt: "sqrt", term.Sin: "sin", term.Cos: "cos", term.Tan: "tan", term.Atan: "atan",
	term.Sinh: "sinh", term.Cosh: "cosh", term.Tanh: "tanh",
}

func functionName(f term.Function) string {
	if name, isStandard := standardFunctions[f]; isStandard {
		return name
	}
	return "math" + f.String()
}

// format returns how an operation is written, with a %s for each argument.
func (n *node) format() string {
	holes := strings.Repeat(" %s", len(n.args))
	switch {
	case infixes[n.op] != "":
		return "%s " + infixes[n.op] + " %s"
	case n.op == term.MulAdd:
		return "%s" + strings.Repeat(" + %s * %s", len(n.args)/2)
	case n.op == term.Select:
		return "if %s then %s else %s"
	case n.op == term.Call:
		return functionName(n.f) + holes
	case len(n.args) == 1 && n.op == term.Xor:
		return "negb %s"
	}
	return prefixes[n.op] + holes
}

func fill[T any](format string, args []T) string {
	return fmt.Sprintf(format, lists.Map(args, func(x T) any { return x })...)
}

// stepText is one of a loop's steps as a function. The value beside a rescaled sum is its second argument.
func stepText(step *node, level int, values params) string {
	return fmt.Sprintf("(fun%s => %s)", (round | values).at(level).binders(), step)
}

func (n *node) countText() string { return fmt.Sprintf("(Z.to_nat %s)", n.rounds) }

// body returns the right side of a node's definition.
func (n *node) body() string {
	switch {
	case n.kind == number:
		return rational(n.value())
	case n.kind == operation:
		return fill(n.format(), n.args)
	case len(n.args) == 2:
		return fmt.Sprintf("rounds %s %s %s", stepText(n.args[1], n.level, state), n.args[0], n.countText())
	}
	return fmt.Sprintf("rounds_beside %s %s %s %s %s", stepText(n.args[3], n.level, state), n.args[2],
		stepText(n.args[1], n.level, state|rescaled), n.args[0], n.countText())
}
