package indexed

import (
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/term"
)

// A pattern is a summand apart from where it is taken. The elements of a tensor that move alike are those of one
// port: a variable that stands for the index of the first.
type pattern struct {
	body    *Expr
	t       term.Type
	ports   []*poly.Atom
	of      []any // each port's *Tensor, or one of these
	isTried bool  // at some place right now, so the totals inside it cannot be instances of it
}

type notATensor uint8

const (
	anInteger notATensor = iota
	aVariable            // that the summand has in some other way
)

// A stream is the leaves of a summand that will be one port.
type stream struct {
	of     any
	moving *poly.Int
}

type anchor struct {
	stream
	index       *poly.Int
	isAxisStart bool // it is where an axis starts that a total goes along
}

// streamOf returns that of a leaf, and where the leaf is in the first round of the totals around it.
func (b *Builder) streamOf(e *Expr, variables []*poly.Atom) anchor {
	a := anchor{stream: stream{of: e.ref}}
	if e.kind == integer {
		a.of = anInteger
	}
	first := lists.Filter(e.ints[0].Terms, func(t poly.Term) bool { return !meet(b.variablesOf(b.Product(t.Factors...)), b.bound) })
	for _, v := range b.bound {
		// Wherever a total starts, and whichever way it goes, its axis starts at no multiple of its stride.
		if stride, _ := e.ints[0].Split(v); !stride.IsConst() && stride.Marks == 0 {
			_, stride = stride.Primitive()
			a.isAxisStart, first = true, lists.Filter(first, func(t poly.Term) bool {
				_, rest := b.Sum(t).LongDivision(stride)
				return rest != b.Zero || b.Sum(t).Marks != 0
			})
		}
	}
	a.index = b.Sum(first...)
	a.moving = b.Sum(lists.Filter(first, func(t poly.Term) bool { return meet(b.variablesOf(b.Product(t.Factors...)), variables) })...)
	return a
}

func (e *Expr) isLeaf() bool { return e.kind == element || e.kind == integer }

// anchorsOf returns the first leaf of each stream that moves with some variables.
func (b *Builder) anchorsOf(e *Expr, variables []*poly.Atom) (anchors []anchor) {
	walk(e, func(e *Expr) bool {
		if !e.isLeaf() {
			return meet(b.freeIn(e), variables)
		}
		a := b.streamOf(e, variables)
		i := slices.IndexFunc(anchors, func(other anchor) bool { return other.stream == a.stream })
		if i < 0 && a.moving != b.Zero {
			anchors = append(anchors, a)
		} else if i >= 0 && !anchors[i].isAxisStart && (a.isAxisStart || comesFirst(a.index, anchors[i].index)) {
			anchors[i] = a
		}
		return false
	})
	return anchors
}

// comesFirst guesses which of two indices is lower.
func comesFirst(x, y *poly.Int) bool {
	gap := x.Sub(y)
	if gap.High.Sign() <= 0 || gap.Low.Sign() >= 0 {
		return gap.Low.Sign() < 0
	}
	return len(x.Terms) < len(y.Terms)
}

func (p *prover) port(i int) *poly.Atom {
	for len(p.ports) <= i {
		most := p.Power(maxIndexBits)
		p.ports = append(p.ports, p.Variable(fmt.Sprint("port", i), most.Times(-1).Low, most.Low, poly.Thread))
	}
	return p.ports[i]
}

// patternOf returns that of a summand, and its position.
func (p *prover) patternOf(summand *Expr, t term.Type, variables []*poly.Atom) (made *pattern, position []*poly.Int) {
	anchors := p.anchorsOf(summand, variables)
	made = &pattern{t: t}
	add := func(of any, at *poly.Int) *poly.Int {
		made.ports, made.of, position = append(made.ports, p.port(len(position))), append(made.of, of), append(position, at)
		return made.ports[len(position)-1].Value
	}
	for _, a := range anchors {
		add(a.of, a.index)
	}
	made.body = p.rewrite(summand, nil, func(e *Expr) *Expr {
		if !e.isLeaf() {
			return nil
		}
		own := p.streamOf(e, variables).stream
		if i := slices.IndexFunc(anchors, func(a anchor) bool { return a.stream == own }); i >= 0 {
			return p.remake(e, []*poly.Int{e.ints[0].Sub(anchors[i].index).Add(made.ports[i].Value)}, nil)
		}
		return e
	})
	others := poly.Values{}
	for _, v := range variables {
		if slices.Contains(p.freeIn(made.body), v) {
			others[v] = add(aVariable, v.Value)
		}
	}
	made.body = p.Substitute(made.body, others)
	return made, position
}

func (p *prover) instance(of *pattern, position []*poly.Int) *Expr {
	return p.Substitute(of.body, assign(of.ports, position))
}

const maxPositions = 12

// positionsIn guesses where a pattern is taken, from the leaves that may be its ports.
func positionsIn(of *pattern, anchors []anchor) (positions [][]*poly.Int) {
	positions = [][]*poly.Int{nil}
	for _, tensor := range of.of {
		var longer [][]*poly.Int
		for _, position := range positions {
			for _, a := range anchors {
				if a.of == tensor {
					longer = append(longer, append(slices.Clip(position), a.index))
				}
			}
		}
		// Ports are more often apart than together.
		repeats := func(position []*poly.Int) int {
			return term.Truth(slices.Index(position, position[len(position)-1]) < len(position)-1)
		}
		slices.SortStableFunc(longer, func(x, y []*poly.Int) int { return repeats(x) - repeats(y) })
		positions = longer[:min(len(longer), maxPositions)]
	}
	return positions
}

// locate returns where an addend's value is a multiple of a pattern, or nil.
func (c *setting) locate(a *addend, wanted *Expr, of *pattern, anchors []anchor, multiply func(*Expr) *Expr) []*poly.Int {
	if of.isTried {
		return nil
	}
	of.isTried = true
	defer func() { of.isTried = false }()
	positions := positionsIn(of, anchors)
	if position, ok := lists.Find(positions, func(at []*poly.Int) bool { return multiply(c.instance(of, at)) == wanted }); ok {
		return position
	}
	position, _ := lists.Find(positions, func(at []*poly.Int) bool {
		return c.always(a.variables, a.domain(), func(inner *setting) bool {
			return c.areEqual(inner.evaluate(wanted).term, inner.evaluate(multiply(c.instance(of, at))).term, of.t, true)
		})
	})
	return position
}

// match returns a pattern that an addend's summand is an instance of, and where.
func (c *setting) match(a *addend, t term.Type) (*pattern, []*poly.Int) {
	anchors := c.anchorsOf(a.summand, a.variables)
	for _, v := range a.variables {
		anchors = append(anchors, anchor{stream: stream{of: aVariable}, index: v.Value})
	}
	for around := c; around != nil; around = around.parent {
		for _, known := range around.patterns {
			isUnused := func(a anchor) bool { return a.of != any(aVariable) && !slices.Contains(known.of, a.of) }
			if known.t != t || slices.ContainsFunc(anchors, isUnused) {
				continue
			} else if position := c.locate(a, a.summand, known, anchors, func(e *Expr) *Expr { return e }); position != nil {
				return known, position
			}
		}
	}
	made, position := c.patternOf(a.summand, t, a.variables)
	c.patterns = append(c.patterns, made)
	return made, position
}

// leavesOf returns each leaf of a value that may be a port of a pattern, but none that the pattern or its factor has as it is.
func (b *Builder) leavesOf(e *Expr, others ...*Expr) (anchors []anchor) {
	isShared := map[*Expr]bool{}
	for _, other := range others {
		walk(other, func(e *Expr) bool {
			isShared[e] = e.kind == total
			return true
		})
	}
	walk(e, func(e *Expr) bool {
		if e.isLeaf() {
			lists.AddOnce(&anchors, b.streamOf(e, nil))
		}
		return !isShared[e] && (e.kind != total || !isExtreme(e.op))
	})
	slices.SortStableFunc(anchors, func(x, y anchor) int {
		return term.Truth(comesFirst(y.index, x.index)) - term.Truth(comesFirst(x.index, y.index))
	})
	return anchors
}
