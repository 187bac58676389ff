package coq

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/series"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// readClaims makes one for each value of the integer inputs that the element depends on, such as the label of a loss.
func (g *graph) readClaims(e *Execution) (claims []claim) {
	const mostCases = 64
	if !e.Type.IsFloat() {
		refuse("%s is an integer, and a certificate is about real numbers", g.elementName())
	}
	var integers []term.Term
	e.Arena.Walk(func(x term.Term, v *term.View) bool {
		if v.Op == term.Input && !v.Type.IsFloat() {
			integers = append(integers, x)
		}
		return true
	}, e.Left, e.Right)
	slices.Sort(integers)
	sourceOf := func(x term.Term) *term.Source { return &e.Arena.Sources()[e.Arena.View(x).Aux] }
	cases, counts := int64(1), []int64{}
	for _, x := range integers {
		s := sourceOf(x)
		counts = append(counts, int64(min((s.Most-s.Least)&s.Type.Mask(), mostCases))+1)
		cases *= counts[len(counts)-1]
		if cases > mostCases {
			refuse("%s depends on integers of %s, which have more than %d combinations of values", g.elementName(), s.Name, mostCases)
		}
	}
	b := e.Arena.NewBuilder(term.Faithful)
	for i := range cases {
		var given []string
		values := map[term.Term]term.Term{}
		for j, step := range indices.Unravel(i, counts) {
			x, s := integers[j], sourceOf(integers[j])
			bits := (s.Least + uint64(step)) & s.Type.Mask()
			values[x] = b.Bits(bits)
			given = append(given, fmt.Sprintf("element %d of %s is %.0f", s.Start+int64(x.Offset()), s.Name, witness.Number(s, bits)))
		}
		c := claim{given: strings.Join(given, " and ")}
		for side, x := range [...]term.Term{e.Left, e.Right} {
			x = b.Rebuild(x, values, func(x term.Term) (term.Term, bool) { return x, integers == nil })
			r := &reader{graph: g, Execution: e, side: side, done: map[term.Term]*node{}, depth: new(term.Depth)}
			c.sides[side] = r.read(x, e.Type)
			if c.sides[side].isSpecial() {
				refuse("%s leaves an infinity or NaN in %s, and the theorem is about real numbers", g.Programs[side], g.elementName())
			}
		}
		claims = append(claims, c)
	}
	return claims
}

// A reader makes nodes of one program's terms. Within a loop it takes only those that leave open what it owns.
type reader struct {
	*graph
	*Execution
	side  int
	done  map[term.Term]*node
	depth *term.Depth

	outer  *reader
	owns   uint64
	level  int                    // of the next loop
	rounds [affine.MaxDepth]index // what each open round is
}

func (r *reader) read(x term.Term, t term.Type) *node {
	if bits, ok := r.Arena.Constant(x); ok && t.IsFloat() {
		return r.number(t.Float(bits), t)
	} else if ok {
		return r.number(float64(bits), term.F64)
	} else if r.outer != nil && r.Terms.FreeIn(x)&r.owns == 0 {
		return r.outer.read(x, t)
	}
	return memo.Nested(r.done, x, r.depth, func() *node { return r.readRoot(x) })
}

func (r *reader) readRoot(x term.Term) *node {
	v := r.Arena.View(x)
	here := node{kind: operation, op: v.Op, side: r.side}
	if v.Rounds() {
		here.line = r.Line(r.side, v.Origin())
	}
	arg := func(i int) *node { return r.read(v.Args[i], v.ArgType(i)) }
	switch {
	case v.Op == term.Input && v.Type.IsFloat():
		return r.readElement(x, &r.Arena.Sources()[v.Aux])
	case v.Op == term.Symbol && r.Terms != nil:
		if l, isLoop := r.Terms.LoopOf(x); isLoop && v.Type.IsFloat() {
			return r.readLoop(l)
		} else if isLoop {
			return r.readTest(l)
		}
	case v.Op == term.Convert:
		return arg(0)
	case v.Op == term.IsNaN:
		r.requireReal(&here, arg(0))
		return r.truth(arg(0).isNaN())
	case v.Op == term.Select && v.Type.IsFloat():
		if cond := arg(0); cond.kind == number {
			return arg(1 + term.Truth(cond.is(0)))
		}
		return r.apply(here, arg(0), arg(1), arg(2))
	case (v.Op == term.MulAdd || v.Op == term.Run) && v.Type.IsFloat():
		args := []*node{arg(2)}
		for i := range max(1, v.Count) {
			p, q := v.Factors(i)
			args = append(args, r.read(p, v.Type), r.read(q, v.Type))
		}
		here.op = term.MulAdd
		return r.apply(here, args...)
	case v.Op == term.Call && v.Arity() == 1:
		return r.call(here, term.Function(v.Aux), arg(0))
	case v.Op == term.Call:
		here.f = term.Function(v.Aux)
		return r.apply(here, arg(0), arg(1))
	case v.Op == term.Xor && v.Type == term.Pred && v.Args[1] == term.True:
		return r.apply(here, arg(0))
	case (infixes[v.Op] != "" || prefixes[v.Op] != "") && (v.From.IsFloat() || v.From == term.Pred):
		return r.apply(here, lists.Map([]int{0, 1}[:v.Arity()], arg)...)
	}
	if v.Op == term.Unknown || v.Op == term.Symbol {
		refuse("%s has a value that depends on the schedule, or on how a constant is approximated", r.Programs[r.side])
	}
	refuse("%s computes with integers or with the bits of a float (%s), which a certificate has no arithmetic for",
		r.Programs[r.side], v.Op)
	return nil
}

func (r *reader) truth(holds bool) *node { return r.number(float64(term.Truth(holds)), term.F64) }

func (r *reader) readElement(x term.Term, source *term.Source) *node {
	p := place{r.inputOf(source.Name, source.Scalar), index{at: amount{int64(x.Offset())}}}
	if r.Terms != nil && !source.Scalar {
		_, at, _ := r.Terms.IndexOf(x)
		p.at[0] = at.At
		for depth, round := range r.rounds {
			gain := at.Shift[affine.RoundAxis(depth)]
			p.at[0] += gain * round.at[0]
			for level := range p.gains {
				p.gains[level][0] += gain * round.gains[level][0]
			}
		}
	}
	return r.element(p)
}

// call writes the functions that Coq has no name for with those that it has.
func (r *reader) call(here node, f term.Function, x *node) *node {
	apply := func(op term.Op, args ...*node) *node {
		n := here
		n.op = op
		return r.apply(n, args...)
	}
	whole := func(x float64) *node { return r.number(x, term.F64) }
	base := whole(map[term.Function]float64{term.Exp2: 2, term.Log2: 2, term.Exp10: 10, term.Log10: 10}[f])
	switch {
	case f <= term.Exp10 && x.is(math.Inf(-1)):
		return whole(0)
	case f == term.Exp2 || f == term.Exp10:
		return r.call(here, term.Exp, apply(term.Mul, x, r.call(here, term.Log, base)))
	case f == term.Log2 || f == term.Log10:
		return apply(term.Div, r.call(here, term.Log, x), r.call(here, term.Log, base))
	case f == term.Expm1:
		return apply(term.Sub, r.call(here, term.Exp, x), whole(1))
	case f == term.Log1p:
		return r.call(here, term.Log, apply(term.Add, whole(1), x))
	case f == term.Rsqrt:
		return apply(term.Div, whole(1), r.call(here, term.Sqrt, x))
	}
	here.f = f
	return r.apply(here, x)
}

// apply carries out an operation on an infinite constant by the rules of IEEE 754, and one on a known truth.
func (r *reader) apply(n node, args ...*node) *node {
	n.args = args
	isConnective := n.op == term.And || n.op == term.Or || n.op == term.Xor
	i := slices.IndexFunc(args, func(arg *node) bool { return arg.isSpecial() || isConnective && arg.kind == number })
	if i < 0 {
		return r.intern(n)
	}
	r.requireReal(&n, args...)
	x, other := args[i].literal.Value, args[len(args)-1-i]
	sign, isSigned := signOf(other)
	switch {
	case n.op == term.Xor && len(args) == 1:
		return r.truth(x == 0)
	case n.op == term.Xor && x == 1:
		return r.apply(n, other)
	case isConnective && (x == 1) == (n.op == term.Or) && n.op != term.Xor:
		return args[i]
	case isConnective, n.op == term.Max && !(x > 0), n.op == term.Min && !(x < 0):
		return other
	case n.op == term.Max || n.op == term.Min, n.op == term.Add && !other.isSpecial(), n.op == term.Sub && i == 0 && !other.isSpecial():
		return args[i]
	case n.op == term.Neg, n.op == term.Sub && i == 1:
		return r.number(-x, term.F64)
	case (n.op == term.Mul || n.op == term.Div && i == 0) && isSigned:
		return r.number(x*sign, term.F64)
	case n.op == term.MulAdd && len(args) == 3 && i > 0:
		n.op = term.Mul
		product := r.apply(n, args[1:]...)
		n.op = term.Add
		return r.apply(n, args[0], product)
	case n.op == term.MulAdd && !slices.ContainsFunc(args[1:], (*node).isSpecial):
		return args[0]
	case n.op == term.Less || n.op == term.AtMost || n.op == term.Same:
		return r.truth(term.Holds(n.op, args[0].literal.Value, args[1].literal.Value)) // any number compares as 0 does
	}
	return r.intern(n)
}

// signOf returns that of a constant that is plainly not 0.
func signOf(n *node) (sign float64, ok bool) {
	switch {
	case n.kind == number:
		return math.Copysign(1, n.literal.Value), n.literal.Value != 0 && !n.isNaN()
	case n.kind != operation:
		return 0, false
	case n.op == term.Call && n.f == term.Log:
		return 1, n.args[0].kind == number && n.args[0].literal.Value > 1
	case n.op == term.Call && n.f == term.Sqrt:
		sign, ok = signOf(n.args[0])
		return 1, ok && sign > 0
	case n.op != term.Mul && n.op != term.Div:
		return 0, false
	}
	first, isFirst := signOf(n.args[0])
	second, isSecond := signOf(n.args[1])
	return first * second, isFirst && isSecond
}

// inRound returns a reader for a round of a loop, in which its value and the one beside that are some nodes.
func (r *reader) inRound(l series.Loop, round index, values [2]*node) *reader {
	inner := &reader{graph: r.graph, Execution: r.Execution, side: r.side, depth: r.depth, outer: r, level: r.level + 1, rounds: r.rounds}
	inner.owns, inner.rounds[l.Depth] = 1<<l.Depth|r.Terms.FreeIn(l.Sofar)|r.Terms.FreeIn(l.Partner.Sofar), round
	inner.done = map[term.Term]*node{l.Sofar: values[0], l.Partner.Sofar: values[1]}
	return inner
}

// readTest takes a loop over a predicate that its first round settles, such as whether a whole row is masked.
func (r *reader) readTest(l series.Loop) *node {
	after := func(before *node) *node {
		round := index{}
		round.gains[min(r.level, mostLevels-1)] = amount{1}
		return r.inRound(l, round, [2]*node{before}).read(l.After, term.Pred)
	}
	first := after(r.read(l.Start, term.Pred))
	if first.kind != number || after(first) != first {
		refuse("a long loop of %s works on integers or on truths, and only those on floats have an induction", r.Programs[r.side])
	}
	return first
}

func (r *reader) readLoop(l series.Loop) *node {
	if r.level == mostLevels {
		refuse("the loops of %s are nested more than %d deep", r.Programs[r.side], mostLevels)
	}
	carried := []series.Carried{l.Carried, l.Partner}[:1+term.Truth(l.Partner.Sofar != 0)]
	var starts, sofar [2]*node
	for i, c := range carried {
		starts[i] = r.read(c.Start, r.Arena.TypeOf(c.Sofar))
		sofar[len(carried)-1-i] = r.variable((state << i).at(r.level))
	}
	var round index
	if starts[0].isSpecial() || starts[1] != nil && starts[1].isSpecial() { // the first round makes numbers of them
		first := r.inRound(l, round, starts)
		for i, c := range carried {
			starts[i] = first.read(c.After, r.Arena.TypeOf(c.Sofar))
		}
		round.at = amount{1}
	}
	round.gains[r.level] = amount{1}
	n, inner := node{kind: loop, side: r.side, level: r.level, rounds: amount{l.Count.At}.minus(round.at)}, r.inRound(l, round, sofar)
	for i, c := range carried {
		n.args = append(n.args, starts[i], inner.read(c.After, r.Arena.TypeOf(c.Sofar)))
	}
	n.line = n.args[1].line
	if n.args[1] == sofar[0] || n.rounds == (amount{}) {
		return starts[0]
	}
	if len(carried) > 1 {
		beside := n
		beside.args, beside.line = n.args[2:], n.args[3].line
		n.args = append(slices.Clip(n.args), r.intern(beside))
	}
	return r.intern(n)
}
