package coq

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// Where the selections, extremes and magnitudes of two programs do not match, the proof takes cases on how two values compare.
// In each, the formulas are copied with every choice made that the case settles, and a prover of its own compares the copies.

// A branch is one case.
type branch struct {
	*prover
	ofCases approach
	facts
	premises []string // the comparisons that make it, which the script names case1, case2 and so on

	script    strings.Builder
	copies    map[*node]*node
	originals map[*node]*node
	equations map[*node]string // that a node is its copy
	open      []comparison     // that it does not settle, the innermost first
}

// A comparison is of two values, on which the choice of a node rests.
type comparison struct {
	user *node
	of   [2]*node
}

func (p *prover) newBranch(a approach, known facts, premises []string) *branch {
	p.preludes["extremes"] = true
	return &branch{
		prover: p, ofCases: a, facts: known, premises: premises,
		copies: map[*node]*node{}, originals: map[*node]*node{}, equations: map[*node]string{},
	}
}

func (b *branch) say(format string, args ...any) { fmt.Fprintf(&b.script, format+".\n  ", args...) }

// copyOf returns a node as it is in the case.
func (b *branch) copyOf(n *node) *node {
	return memo.Nested(b.copies, n, &b.depth, func() *node {
		made := n
		if n.kind == operation {
			made = b.copyOperation(n)
		}
		for _, z := range b.zeros {
			if n.isTruth() || n.kind == number {
				break
			} else if multiple := z.multipleIn(b.formOf(made).poly); multiple != nil {
				taken := b.compute(n, term.Mul, b.auxiliary(node{kind: polynomial, poly: constant(multiple)}), z.node)
				made = b.compute(n, term.Sub, made, taken)
				b.equate(n, made, unfolding(made.name, taken.name, taken.args[0].name)+"lra")
			}
		}
		if b.originals[made] == nil || b.originals[made].isAuxiliary {
			b.originals[made] = n
		}
		return made
	})
}

func (b *branch) equate(n, made *node, tactic string) {
	b.equations[n] = b.newName("equation")
	b.say("assert (%s : %s = %s) by (%s)", b.equations[n], n, b.text(made), tactic)
}

func (b *branch) copyOperation(n *node) *node {
	if arm, names := b.choose(n); arm != nil {
		made := b.copyOf(arm)
		b.equate(n, made, unfolding(names...)+"by_order")
		return made
	}
	args := lists.Map(n.args, b.copyOf)
	if slices.Equal(args, n.args) {
		return n
	}
	made := b.auxiliary(node{kind: operation, op: n.op, f: n.f, args: args, side: n.side, line: n.line, id: n.id, isFactor: n.isFactor})
	o := b.opening(n.name, made.name)
	for _, arg := range n.args {
		if b.equations[arg] != "" {
			lists.AddOnce(&o.lemmas, "?"+b.equations[arg])
		}
	}
	b.equate(n, made, o.then("reflexivity"))
	return made
}

// choose returns the value that a node takes in the case, if that is settled, and the definitions that show why.
func (b *branch) choose(n *node) (arm *node, names []string) {
	names = []string{n.name}
	switch n.op {
	case term.Max, term.Min:
		if sign, ok := b.compare(n, n.args[0], n.args[1]); ok {
			return n.args[term.Truth((sign < 0) == (n.op == term.Max))], names
		}
	case term.Abs:
		if sign, ok := b.compare(n, n.args[0], b.number(0, term.F64)); ok && sign < 0 {
			arm = b.compute(n, term.Neg, n.args[0])
			b.say("pose proof (eq_refl : %s = %s)", b.text(arm), arm.body())
			return arm, names
		} else if ok {
			return n.args[0], names
		}
	case term.Select:
		if holds, ok := b.truthOf(n, n.args[0], &names); ok {
			return n.args[2-term.Truth(holds)], names
		}
	}
	return nil, nil
}

func (b *branch) truthOf(user, condition *node, names *[]string) (holds, isKnown bool) {
	lists.AddOnce(names, condition.name)
	if condition.op == term.Less || condition.op == term.AtMost || condition.op == term.Same {
		sign, ok := b.compare(user, condition.args[0], condition.args[1])
		return term.Holds(condition.op, float64(sign), 0), ok
	}
	each := []bool{true, true} // a lone argument of Xor is negated
	for i, arg := range condition.args {
		each[i], isKnown = b.truthOf(user, arg, names)
		if !isKnown {
			return false, false
		}
	}
	return map[term.Op]bool{term.And: each[0] && each[1], term.Or: each[0] || each[1], term.Xor: each[0] != each[1]}[condition.op], true
}

// compare returns the sign of x - y, and gives the script what it needs to know it.
func (b *branch) compare(user, x, y *node) (sign int, isKnown bool) {
	difference := b.formOf(b.copyOf(x)).minus(b.formOf(b.copyOf(y)).poly)
	for _, a := range difference.atoms() {
		if a.isExponential {
			b.learnSign(a)
		}
	}
	sign, isKnown = b.signOf(difference)
	if isKnown {
		b.recall(b.copyOf(x), b.copyOf(y))
	} else {
		b.open = append(b.open, comparison{user, [2]*node{x, y}})
	}
	return sign, isKnown
}

// learnSign adds that an exponential is positive, and on which side of 1 it is.
func (b *branch) learnSign(a *atom) {
	exponent, known := a.operands[0], []poly{a.to(1)}
	if sign, _ := b.signOf(exponent); sign != 0 {
		known = append(known, a.to(1).minus(constant(one())).scaled(big.NewRat(int64(sign), 1)))
	}
	if sign, _ := b.signOf(known[len(known)-1]); sign <= 0 {
		b.positive = append(b.positive, known...)
		b.say("pose proof (exp_keeps_sign %s)", b.operandText(exponent))
		b.say("pose proof (eq_refl : %s = %s)", b.operandText(exponent), b.polyText(exponent))
	}
}

// recall puts the forms of some nodes among the facts of the script.
func (b *branch) recall(nodes ...*node) {
	for _, lemma := range b.opening().rewrite(nodes...).lemmas {
		b.say("pose proof %s", lemma)
	}
}

// prove returns the script of a claim in the case.
func (b *branch) prove(c claim) string {
	const deepest = 6
	copied := claim{sides: [2]*node{b.copyOf(c.sides[0]), b.copyOf(c.sides[1])}}
	n, isUndefined := b.undefinedIn(copied)
	if isUndefined {
		b.recall(n.node)
		b.meet(n)
	}
	if isUndefined || !canAllBePositive(lists.Map(b.positive, b.facts.reduced)) {
		b.say("lra")
		return b.script.String()
	}
	err := catch(func() { b.conclude(copied) })
	if err == nil {
		return b.script.String()
	} else if !IsObstacle(err) || len(b.open) == 0 || len(b.premises) == deepest || b.work > mostWork {
		panic(err)
	}
	split := b.unmatched(copied).of
	x, y := b.copyOf(split[0]), b.copyOf(split[1])
	difference := b.compute(x, term.Sub, x, y)
	form, name := b.formOf(difference).poly, fmt.Sprint("case", len(b.premises)+1)
	b.recall(x, y, difference)
	b.say("destruct (Rtotal_order %s %s) as [%[3]s|[%[3]s|%[3]s]]", split[0], split[1], name)
	for _, relation := range []string{"<", "=", ">"} {
		known := facts{slices.Clip(b.positive), slices.Clip(b.zeros)}
		switch relation {
		case "<":
			known.positive = append(known.positive, poly{}.minus(form))
		case "=":
			known.zeros = append(known.zeros, zero{difference, form, pivotOf(form)})
		case ">":
			known.positive = append(known.positive, form)
		}
		inner := b.newBranch(b.ofCases, known, append(slices.Clip(b.premises), fmt.Sprint(split[0], " ", relation, " ", split[1])))
		fmt.Fprintf(&b.script, "{ %s}\n  ", inner.prove(c))
	}
	return b.script.String()
}

// undefinedForm refuses an operation, unless it may be in a case that a hypothesis will rule out.
func (p *prover) undefinedForm(n *node, complaint string) *form {
	if !p.has(takesCases) {
		refuse(complaint, p.describe(n))
	}
	return p.opaque(n)
}

// undefinedIn returns the condition of a division by 0, or of a logarithm of 0, that the case surely carries out.
func (b *branch) undefinedIn(copied claim) (_ need, isFound bool) {
	for _, n := range unguardedIn(copied.sides[:]) {
		condition := isNotZero
		if n.op == term.Call && n.f == term.Log {
			condition = isPositive
		} else if n.op != term.Div {
			continue
		}
		if last := n.args[len(n.args)-1]; len(b.formOf(last).poly) == 0 && len(b.premises) > 0 && b.originals[last] != nil {
			return need{last, n, condition}, true
		}
	}
	return need{}, false
}

// unmatched returns the first open comparison whose node is not an atom of both sides.
func (b *branch) unmatched(copied claim) comparison {
	var atoms [2]map[*atom]bool
	for side, n := range copied.sides {
		atoms[side] = map[*atom]bool{}
		b.formOf(n).walk(func(a *atom) bool {
			defer func() { atoms[side][a] = true }()
			return !atoms[side][a]
		})
	}
	first := slices.IndexFunc(b.open, func(c comparison) bool {
		a := b.formOf(b.copies[c.user]).lone()
		return !atoms[0][a] || !atoms[1][a]
	})
	return b.open[max(first, 0)]
}

// A need is a condition that the proof of a case takes for granted.
type need struct {
	node, user *node
	condition  string
}

// conclude has the copies compared in a section, whose hypotheses the case then meets.
func (b *branch) conclude(copied claim) {
	own := newProver(b.graph, b.ofCases, b.theorem)
	own.suffix, own.originals = "_"+b.newName("case"), b.originals
	own.settle([]claim{copied})
	script := strings.TrimSuffix(own.conclusion(copied), ".")
	lemma := own.lemma(own.newName("equal"), 0, b.text(copied.sides[0])+" = "+b.text(copied.sides[1]), script)
	fmt.Fprintf(&b.proof, "Section of%[1]s.\n%[2]sEnd of%[1]s.\n", own.suffix, &own.proof)
	for _, n := range own.needs {
		b.meet(n)
	}
	b.say("assert (%s = %s) by (apply %s; assumption); lra", copied.sides[0], copied.sides[1], lemma)
}

// meet makes a need a hypothesis of the theorem for this case, unless the case shows it.
func (b *branch) meet(n need) {
	sign, _ := b.signOf(b.formOf(n.node).poly)
	if sign > 0 && (n.condition == isPositive || n.condition == isNotNegative) || sign != 0 && n.condition == isNotZero {
		b.recall(n.node)
	} else {
		var cases string
		for i := range b.premises {
			cases += fmt.Sprint(" case", i+1)
		}
		statement := strings.Join(append(slices.Clip(b.premises), fmt.Sprintf(n.condition, b.originals[n.node])), " -> ")
		b.say("pose proof (%s%s)", b.hypothesis(statement, b.describe(n.user)), cases)
	}
	b.say("assert (%s) by lra", fmt.Sprintf(n.condition, n.node))
}
