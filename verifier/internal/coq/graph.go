package coq

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/reading"
	"warpproof/verifier/internal/term"
)

// A graph has the formulas of both programs. Only conversions and operations on infinite constants are missing from them.
type graph struct {
	*subject
	ctx      context.Context
	nodes    map[nodeKey]*node
	prefixes [2]string
	isShared bool

	// These are of the nodes that the claims use.
	used     []*node // arguments first
	literals []reading.Literal
	useful   option // those that have something to act on
	work     int    // how many products the forms of all its approaches have had
}

// A claim is that two nodes are equal, perhaps where the integer inputs have some values.
type claim struct {
	sides [2]*node
	given string
}

var foreign = regexp.MustCompile(`[^A-Za-z0-9_]+|^[0-9_]`)

func identifier(name string) string {
	return foreign.ReplaceAllStringFunc(name, func(part string) string { return "n" + foreign.ReplaceAllString("n"+part, "_")[1:] })
}

func newGraph(ctx context.Context, s *subject) *graph {
	g := &graph{subject: s, ctx: ctx, nodes: map[nodeKey]*node{}}
	g.prefixes = [2]string{identifier(s.Programs[0]), identifier(s.Programs[1])}
	if g.prefixes[0] == g.prefixes[1] {
		g.prefixes = [2]string{"first", "second"}
	}
	return g
}

// inputOf names each input with a prime, which no other name in the file has.
func (s *subject) inputOf(name string, isScalar bool) *input {
	in, isKnown := lists.Find(s.inputs, func(in *input) bool { return in.name == name })
	if !isKnown {
		in = &input{name, identifier(name) + "'", isScalar}
		for slices.ContainsFunc(s.inputs, func(other *input) bool { return other.identifier == in.identifier }) {
			in.identifier += "'"
		}
		s.inputs = append(s.inputs, in)
	}
	return in
}

func (g *graph) checkTime() {
	if err := g.ctx.Err(); err != nil {
		panic(err)
	}
}

func (g *graph) intern(n node) *node {
	const mostNodes = 1 << 19
	g.checkTime()
	for i, arg := range n.args {
		own := arg.params
		if n.isStep(i) {
			own &^= loopParams.at(n.level)
		}
		n.params |= own
		for _, constant := range arg.huge {
			if len(n.huge) < 2 || constant.isSpecial() && !n.hidesSpecial() {
				lists.AddOnce(&n.huge, constant)
			}
		}
	}
	return memo.Get(g.nodes, n.key(), func() *node {
		if len(g.nodes) == mostNodes {
			refuse("the element takes more than %d operations, which is too many to write out", mostNodes)
		}
		n.id = len(g.nodes) + 1
		if n.kind == number && !(math.Abs(n.literal.Value) < term.LeastMask) {
			n.huge = []*node{&n}
		}
		return &n
	})
}

// withArgs returns a node like one, which may be of another graph.
func (g *graph) withArgs(n *node, args []*node) *node {
	again := *n
	again.args, again.huge = args, nil
	if len(args) > 0 {
		again.params = 0
	}
	return g.intern(again)
}

func (g *graph) element(at place) *node {
	return g.intern(node{kind: element, place: at, params: at.params()})
}

func (g *graph) variable(own params) *node { return g.intern(node{kind: variable, params: own}) }

// isPlain reports whether a constant is short enough to be written where it is used.
func isPlain(x float64) bool { return x == 0 || term.IsPlain(x) && math.Abs(x) < term.LeastMask }

func (g *graph) number(x float64, t term.Type) *node {
	if isPlain(x) {
		x, t = x+0, term.F64
	}
	return g.intern(node{kind: number, literal: reading.Literal{Value: x, Type: t}})
}

func (g *graph) describe(n *node) string {
	if n.line.Number != 0 {
		return fmt.Sprintf("at line %d of %s", n.line.Number, g.Programs[n.side])
	}
	return "in " + g.Programs[n.side]
}

// useAll names the nodes of some claims.
func (g *graph) useAll(claims []claim) {
	for side := range g.Programs {
		for _, c := range claims {
			g.use(c.sides[side], 0)
			c.sides[side].isFactor = true
		}
	}
}

// use counts one more use of a node, and at the first gives it a name.
func (g *graph) use(n *node, depth term.Depth) {
	const mostDefinitions = 1 << 15
	depth.Enter()
	n.uses++
	if n.uses > 1 {
		n.isFactor = true
		return
	}
	for i, arg := range n.args {
		if arg.isSpecial() {
			g.refuseSpecial(n)
		}
		g.use(arg, depth)
		isAddend := n.kind == operation && (n.op == term.Add || n.op == term.Sub || n.op == term.Neg || n.op == term.MulAdd && i == 0)
		arg.isFactor = arg.isFactor || !isAddend && (n.kind != loop || i > 0)
	}
	switch size := math.Abs(n.literal.Value); {
	case n.kind == instance:
		g.use(n.shape, depth)
		g.use(n.shape, depth) // so that it has a lemma of its own
		return
	case n.kind == number && isPlain(size), n.kind == element, n.kind == variable:
		return
	case n.kind == varying:
		n.name = fmt.Sprintf("constant%d", len(g.used)+1)
	case n.kind == number:
		n.name = fmt.Sprintf("constant%d", len(g.used)+1)
		lists.AddOnce(&g.literals, reading.Literal{Value: size, Type: n.literal.Type})
	default:
		n.name = fmt.Sprintf("%s_%d", g.prefixes[n.side], len(g.used)+1)
	}
	g.used, g.useful = append(g.used, n), g.useful|optionsFor(n)
	if len(g.used) > mostDefinitions {
		refuse("the element takes more than %d different operations, which is too many to write out", mostDefinitions)
	}
}

// requireReal refuses to carry out an operation on a constant if that would lose an infinity in another operand.
func (g *graph) requireReal(user *node, operands ...*node) {
	if slices.ContainsFunc(operands, (*node).hidesSpecial) {
		g.refuseSpecial(user)
	}
}

func (g *graph) refuseSpecial(user *node) {
	refuse("a value %s may be infinite or NaN, and the theorem is about real numbers", g.describe(user))
}
