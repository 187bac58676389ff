package coq

import (
	"fmt"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
)

// A mover puts other indices into atoms.
type mover struct {
	*prover
	leaf    func(place) index
	binding // if that is all that leaf applies. Only then is there a proof
	done    map[*atom]*atom
}

func (p *prover) moverBy(b binding) *mover {
	return &mover{p, func(at place) index { return b.of(at.index) }, b, map[*atom]*atom{}}
}

// leaves returns the indices in an atom that a mover can reach.
func (a *atom) leaves() (all []place) {
	switch {
	case a.place != nil && !a.place.isScalar:
		return []place{*a.place}
	case a.total != nil:
		for i, at := range a.total.first {
			all = append(all, place{a.total.ports[i], at})
		}
	case a.node != nil:
		for _, cursor := range (a.node.definition().params & cursors).each() {
			all = append(all, place{nil, a.node.cursors.of(index{cursor: cursor})})
		}
	}
	for _, operand := range a.operands {
		for _, inner := range operand.atoms() {
			all = append(all, inner.leaves()...)
		}
	}
	return all
}

func (m *mover) stays(a *atom) bool {
	if m.binding != nil {
		return a.params&cursors == 0
	}
	return len(a.leaves()) == 0
}

func (m *mover) movedAtom(a *atom) *atom {
	if m.stays(a) {
		return a
	}
	return memo.Get(m.done, a, func() *atom {
		switch {
		case a.isDivisor:
			m.refuseCancelling(a)
		case a.place != nil:
			return m.elementAtom(place{a.place.input, m.leaf(*a.place)})
		case a.total != nil:
			return m.totalAtom(m.movedTotal(a), a.source)
		case a.node != nil && m.movedNode(a).kind == instance && !m.isTallied(m.movedNode(a)):
			return m.opaque(m.movedNode(a)).lone()
		case a.node != nil:
			return m.formOf(m.movedNode(a)).lone()
		}
		operands := lists.Map(a.operands, m.movedPoly)
		return m.intern(atom{format: a.format, operands: operands, source: a.source, isExponential: a.isExponential, isPivot: a.isPivot})
	})
}

func (p *prover) refuseCancelling(a *atom) {
	where := "in a loop"
	if a.source != nil {
		where = p.describe(a.source)
	}
	refuse("a quotient %s would have to cancel in each of many rounds or threads, and is only defined for some values", where)
}

func (m *mover) movedTotal(a *atom) *total {
	return &total{a.total.pattern, lists.Map(a.leaves(), m.leaf), a.total.grids}
}

func (m *mover) movedNode(a *atom) *node {
	shape, b := a.node.definition(), make(binding, mostCursors)
	for i, cursor := range (shape.params & cursors).each() {
		b[cursor.cursorNumber()] = m.leaf(a.leaves()[i])
	}
	return m.instance(shape, b)
}

func (m *mover) movedProduct(x product) product {
	moved := product{coefficient: x.coefficient}
	for _, factor := range x.monomial {
		if factor.exponent < 0 && !factor.isExponential && !m.stays(factor.atom) {
			m.refuseCancelling(factor.atom)
		}
		moved = moved.times(product{one(), monomial{{m.movedAtom(factor.atom), factor.exponent}}})
	}
	return moved
}

func (m *mover) movedPoly(x poly) poly {
	moved := poly{}
	for _, own := range x.ordered() {
		moved.add(m.movedProduct(own))
	}
	return moved
}

// movedText is the text of an atom with nothing changed but its indices. The moved atom may have been met with another.
func (m *mover) movedText(a *atom) string {
	switch {
	case m.stays(a):
		return m.atomText(a)
	case a.place != nil:
		return m.atomText(m.movedAtom(a))
	case a.total != nil:
		return m.totalText(m.movedTotal(a))
	case a.node != nil:
		return m.text(m.movedNode(a))
	}
	return "(" + fill(a.format, lists.Map(a.operands, m.movedOperand)) + ")"
}

func (m *mover) movedOperand(x poly) string {
	if name := m.operandName(x); name != "" {
		return m.applied(name, x.params())
	}
	return x.spell(m.movedText)
}

// renamings returns the lemmas that turn the moved texts of some atoms into those of the moved atoms, the outermost first.
func (m *mover) renamings(atoms []*atom) (lemmas []string) {
	for _, a := range slices.Backward(atoms) {
		from, moved := m.movedText(a), m.movedAtom(a)
		if from == m.atomText(moved) {
			continue
		} else if a.total != nil {
			lists.AddOnce(&lemmas, "?"+m.renaming(m.pieceOfTotal(m.movedTotal(a)), moved))
			continue
		} else if a.node != nil {
			lists.AddOnce(&lemmas, "?"+m.lemmaOf(m.movedNode(a)))
			continue
		}
		lists.AddOnce(&lemmas, "?"+memo.Get(m.written, any([2]string{from, "moved"}), func() string {
			return m.lemma(m.newName("moved"), moved.params|m.paramsOf(a.params), from+" = "+m.atomText(moved), m.congruence(a))
		}))
	}
	return lemmas
}

// paramsOf returns what some parameters become.
func (b binding) paramsOf(p params) params {
	moved := p &^ cursors
	for _, cursor := range (p & cursors).each() {
		moved |= b.of(index{cursor: cursor}).params()
	}
	return moved
}

// congruence puts the operands of the moved atom into the moved text of an atom, one at a time.
func (m *mover) congruence(a *atom) (script string) {
	texts := lists.Map(a.operands, m.movedOperand)
	for i, x := range a.operands {
		moved := m.movedAtom(a).operands[i]
		from, to := texts[i], m.operandText(moved)
		if from == to {
			continue
		}
		texts[i] = "hole"
		equality := m.movedEquality(x, unfolding(m.operandName(x)), unfolding(m.operandName(moved)))
		script += fmt.Sprintf("refine (eq_trans (f_equal (fun hole => %s) (_ : %s = %s)) _); [%s |]; ",
			fill(a.format, texts), from, to, equality)
		texts[i] = to
	}
	return script + "reflexivity"
}

// movedEquality proves that a poly, with other indices however they are written, is the moved poly. Each side may need opening.
func (m *mover) movedEquality(x poly, openLeft, openRight string) string {
	between := x.spell(m.movedText)
	if between == m.polyText(m.movedPoly(x)) && openLeft == "" && openRight == "" {
		return "alike"
	}
	rest := openRight + m.algebra()
	if lemmas := m.renamings(x.atoms()); len(lemmas) > 0 {
		rest = "rewrite " + strings.Join(lemmas, ", ") + "; " + rest
	}
	return fmt.Sprintf("transitivity %s; [%salike | %s]", between, openLeft, rest)
}

// instanceForm is that of the definition, moved.
func (p *prover) instanceForm(n *node) *form {
	p.preludes["loops"] = true
	general, m := p.formOf(n.shape), p.moverBy(n.cursors)
	f := &form{poly: m.movedPoly(general.poly)}
	if general.script != nil || general.lemma != "" {
		f.script = func() string {
			p.lemmaOf(n.shape)
			known := n.cursors.applied(p.nameFor(n.shape, "is"), n.shape.params)
			return fmt.Sprintf("refine (eq_trans %s _); %s", known, m.movedEquality(general.poly, "", ""))
		}
	}
	return f
}
