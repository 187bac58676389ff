package shapes

import (
	"math/big"
	"slices"
	"sort"
	"strings"

	"warpproof/internal/lists"
)

// A condition follows the word where. It narrows the choices of the last size that it names, so that all which walks or
// samples the sizes sees only those that meet it.
type condition struct {
	*expr
	size int
}

const conditionWord = "where"

// conditionAt reports whether a condition starts some tokens ahead. The word is not reserved, so it may also be a name.
func (p *parser) conditionAt(ahead int) bool {
	following := p.peek(ahead + 1)
	isOperand := following.kind == nameToken || following.kind == numberToken || following.text == "(" || following.text == "!"
	return p.peek(ahead).text == conditionWord && isOperand && !p.declarationAt(ahead+1)
}

// require reads a condition, and keeps each side of its && by itself.
func (s *Spec) require(p *parser) {
	var add func(e *expr)
	add = func(e *expr) {
		if e.kind == binaryExpr && e.op == "&&" {
			add(e.operands[0])
			add(e.operands[1])
			return
		}
		last := -1
		for i, d := range s.sizes {
			if e.names(d.name.text) {
				last = i
			}
		}
		if last < 0 {
			fail(e.offset, "%s names none of the sizes that are declared before it", e.text)
		}
		s.conditions = append(slices.Clip(s.conditions), condition{e, last})
	}
	add(p.expr())
	if t := p.peek(0); t.text == "=" {
		fail(t.offset, "a condition compares with `==`")
	} else if t.text == "and" && !p.declarationAt(0) {
		fail(t.offset, "expressions have C's operators: write `&&` for `and`")
	}
}

// Where returns s with one more condition, such as "K % 32 == 0". It is an error if no sizes meet them all.
func (s *Spec) Where(text string) (_ *Spec, err error) {
	defer catch(&err)
	narrowed, p := *s, newParser(text)
	narrowed.require(p)
	if !p.done() {
		p.expected("the end of the condition")
	}
	must(narrowed.First())
	return &narrowed, nil
}

// Condition returns all that follows the word where, or "".
func (s *Spec) Condition() string { return conjunction(s.conditions) }

func (s *Spec) conditionsOn(size int) []condition {
	return lists.Filter(s.conditions, func(c condition) bool { return c.size == size })
}

func conjunction(conditions []condition) string {
	return strings.Join(lists.Map(conditions, func(c condition) string {
		if c.kind == conditionalExpr || c.op == "||" {
			return "(" + c.text + ")"
		}
		return c.text
	}), " && ")
}

// meets reports whether a value for every size meets every condition.
func (s *Spec) meets(values []Constant) (ok bool, err error) {
	defer catch(&err)
	return !slices.ContainsFunc(s.conditions, func(c condition) bool { return s.scope(values).eval(c.expr).Real == 0 }), nil
}

// unitOf returns a number of which the conditions make a size a multiple.
func (s *Spec) unitOf(size int) int64 {
	unit := int64(1)
	for _, c := range s.conditionsOn(size) {
		if c.kind != binaryExpr || c.op != "==" || !c.operands[1].isLiteral(0, 0) || c.operands[0].op != "%" {
			continue
		}
		dividend, divisor := c.operands[0].operands[0], c.operands[0].operands[1]
		if dividend.kind == nameExpr && divisor.isLiteral(1, 1<<30) {
			unit = max(unit, divisor.value.Int)
		}
	}
	return unit
}

func (e *expr) isLiteral(least, most int64) bool {
	return e.kind == literalExpr && !e.value.IsReal && least <= e.value.Int && e.value.Int <= most
}

func (e *expr) names(name string) bool {
	return e.mentions(func(other string) bool { return other == name })
}

// isLinearIn reports whether e is a constant plus a constant times a size.
func (e *expr) isLinearIn(name string) bool {
	if e.kind == nameExpr || !e.names(name) {
		return true
	}
	x, y := e.operands[0], e.operands[len(e.operands)-1]
	switch e.op {
	case "+", "-":
		return x.isLinearIn(name) && y.isLinearIn(name)
	case "*":
		return x.isLinearIn(name) && !y.names(name) || y.isLinearIn(name) && !x.names(name)
	case "<<":
		return x.isLinearIn(name) && !y.names(name)
	}
	return false
}

// A narrowing applies one condition to the size that follows some values.
type narrowing struct {
	condition
	spec   *Spec
	values []Constant
}

func (n narrowing) at(e *expr, value Number) Number {
	return n.spec.scope(n.spec.with(n.values, value)).eval(e)
}

func (n narrowing) holdsAt(value Number) bool { return n.at(n.expr, value).Real != 0 }

func (n narrowing) apply(d domain) domain {
	narrowed := domain{listed: lists.Filter(d.listed, n.holdsAt)}
	for _, r := range d.spans {
		narrowed.spans = append(narrowed.spans, n.partsOf(r)...)
	}
	return narrowed
}

// maxSifted is the length of a range that any condition can narrow, by a test of each member.
const maxSifted = 1 << 10

func (n narrowing) partsOf(r span) []span {
	name := n.spec.sizes[n.size].name.text
	if n.kind == binaryExpr && slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, n.op) {
		left, right := n.operands[0], n.operands[1]
		if left.isLinearIn(name) && right.isLinearIn(name) {
			return n.bounded(r)
		}
		if n.op == "==" && left.op == "%" && left.operands[0].isLinearIn(name) && !left.operands[1].names(name) && !right.names(name) {
			if parts, ok := n.congruent(r); ok {
				return parts
			}
		}
	}
	if r.count() > maxSifted {
		const advice = "write a bound such as R*C < 1<<31, or a remainder such as K % 32 == 0"
		fail(n.offset, "%s cannot narrow a range of %s with over %d values: %s", n.text, name, maxSifted, advice)
	}
	var parts []span
	for member := r.first; member <= r.last; member += r.step {
		if n.holdsAt(integer(member)) {
			parts = extend(parts, span{member, member, r.step})
		}
	}
	return parts
}

// extend appends a span, and joins it to the last if nothing lies between them.
func extend(parts []span, r span) []span {
	if last := len(parts) - 1; last >= 0 && parts[last].last+r.step == r.first {
		parts[last].last = r.last
		return parts
	}
	return append(parts, r)
}

// bounded is for a comparison of linear sides, whose order changes at most twice along a span.
func (n narrowing) bounded(r span) (parts []span) {
	order := func(member int64) int {
		return n.at(n.operands[0], integer(member)).compare(n.at(n.operands[1], integer(member)))
	}
	for r.first <= r.last {
		start := order(r.first)
		length := int64(sort.Search(int(r.count()), func(i int) bool { return order(r.first+int64(i)*r.step) != start }))
		if n.holdsAt(integer(r.first)) {
			parts = extend(parts, span{r.first, r.first + (length-1)*r.step, r.step})
		}
		r.first += length * r.step
	}
	return parts
}

// congruent solves dividend % divisor == remainder. It fails for a negative dividend, whose remainder in C is not periodic.
func (n narrowing) congruent(r span) (parts []span, ok bool) {
	at := func(e *expr, member int64) Number { return n.at(e, integer(member)) }
	dividend := n.operands[0].operands[0]
	first, second, last := at(dividend, r.first), at(dividend, min(r.first+r.step, r.last)), at(dividend, r.last)
	divisor, remainder := at(n.operands[0].operands[1], r.first), at(n.operands[1], r.first)
	isUnnatural := func(x Number) bool { return x.IsReal || x.Int < 0 }
	if slices.ContainsFunc([]Number{first, last, divisor, remainder}, isUnnatural) || divisor.Int == 0 {
		return nil, false
	}
	// The member at index k has the dividend first + k·slope.
	slope, inverse := big.NewInt(second.Int-first.Int), new(big.Int)
	common := new(big.Int).GCD(inverse, nil, slope, divisor.big()).Int64()
	gap, period := remainder.Int-first.Int, divisor.Int/common
	k := inverse.Mod(inverse.Mul(inverse, big.NewInt(gap/common)), big.NewInt(period)).Int64()
	if remainder.Int >= divisor.Int || gap%common != 0 || k >= r.count() {
		return nil, true
	}
	r.first += k * r.step
	if period >= r.count() {
		return []span{{r.first, r.first, 1}}, true
	}
	r.step *= period
	r.last -= (r.last - r.first) % r.step
	return []span{r}, true
}
