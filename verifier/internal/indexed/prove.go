package indexed

import (
	"context"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/series"
	"warpproof/verifier/internal/term"
)

// A Solver reports whether a condition was shown to hold at no size. Unless it is thorough, it takes each
// product as an unknown, and is quick whatever the answer.
type Solver func(c *poly.Cond, thorough bool) bool

// A manner is one way to turn totals into variables.
type manner uint8

const (
	bySums        manner = iota // an extreme is a variable like no other
	byExtremes                  // extremes are matched too
	byTerms                     // all that is short is written out
	byPolynomials               // summands are multiplied out, as for a variance from the mean of the squares
	manners
)

const tooManyCases term.Limit = "the proof has too many cases"

type prover struct {
	*Builder
	ctx    context.Context
	solver Solver
	terms  *series.Terms
	manner manner

	verdicts    map[verdictKey]bool
	levels      map[levelKey]*poly.Atom
	twins       map[twinKey]*poly.Atom
	ports       []*poly.Atom
	inputs      map[string]*Tensor
	variablesAt map[leaf]term.Term
	counts      map[*Tensor]int64
	rounded     map[roundedKey]term.Term
	doubts      []*poly.Cond
	results     [2]*Expr // that are being compared
}

// A Goal is two values that should be equal at every index below some dimensions.
type Goal struct {
	Dims []*poly.Int
	Type term.Type
	At   func(index []*poly.Int) [2]*Expr
	// Blanks is nil, or returns what each is where nothing has written it. Both may be left so.
	Blanks func(index []*poly.Int) [2]*Expr
}

// A Doubt is what kept a goal from being proved.
type Doubt struct {
	Gap
	Where []*poly.Cond // under which the two may differ, the likeliest first
}

// Prove returns nil if a goal holds at every size. It may panic with a term.Limit or the context's error.
func Prove(ctx context.Context, b *Builder, solver Solver, terms *series.Terms, goal Goal) *Doubt {
	p := &prover{
		Builder: b, ctx: ctx, solver: solver, terms: terms,
		verdicts: map[verdictKey]bool{}, levels: map[levelKey]*poly.Atom{}, twins: map[twinKey]*poly.Atom{},
		inputs: map[string]*Tensor{}, variablesAt: map[leaf]term.Term{}, counts: map[*Tensor]int64{}, rounded: map[roundedKey]term.Term{},
	}
	root := &setting{prover: p, holds: b.True}
	failed := attempt(func() {
		root.cases(nil, b.True, func(sizes *setting, assumed *poly.Cond) {
			sizes.proveFrom(goal, nil)
			lists.AddOnce(&b.Cases, assumed)
		})
	})
	if failed == nil {
		return nil
	}
	slices.Reverse(p.doubts)
	return &Doubt{failed.Gap, append(p.doubts, failed.where)}
}

// proveFrom gives each axis a setting of its own, so that a case along a row keeps what is known of the row.
func (c *setting) proveFrom(goal Goal, index []*poly.Int) {
	if len(index) == len(goal.Dims) {
		c.proveAt(goal, index)
		return
	}
	count := c.simplify(goal.Dims[len(index)])
	if count == c.One {
		c.proveFrom(goal, append(slices.Clip(index), c.Zero))
		return
	}
	v := c.variableAt(c.depth, goal.Dims[len(index)])
	c.cases([]*poly.Atom{v}, v.Value.LT(count), func(inner *setting, _ *poly.Cond) {
		inner.proveFrom(goal, append(slices.Clip(index), v.Value))
	})
}

func (c *setting) proveAt(goal Goal, index []*poly.Int) {
	c.doubts = nil
	sides := goal.At(index)
	sides = [2]*Expr{c.head(sides[0]), c.head(sides[1])}
	if goal.Blanks != nil && c.areBlank(sides, goal.Blanks(index)) {
		return
	}
	c.results = sides
	var first *failure
	var doubts []*poly.Cond
	var tried [][2]term.Term
	start := c.manner
	for i := range manners {
		c.manner = (start + i) % manners
		failed := attempt(func() {
			x, y := c.evaluate(sides[0]).term, c.evaluate(sides[1]).term
			if (c.terms.Flags(x)|c.terms.Flags(y))&term.Poisoned != 0 {
				c.fail("an element may be left unwritten, or be made from one that is")
			} else if c.areEqual(x, y, goal.Type, true) {
				return
			}
			if x, y := c.unified(x, y); !c.areEqual(x, y, goal.Type, true) {
				lists.AddOnce(&tried, [2]term.Term{x, y})
				c.fail("the values were not proved equal")
			}
		})
		if failed == nil {
			return
		} else if first == nil && c.refutes(c.True, true) {
			return
		}
		if first == nil {
			first, doubts = failed, slices.Clone(c.doubts)
		}
	}
	if !slices.ContainsFunc(tried, func(x [2]term.Term) bool { return c.areEqual(x[0], x[1], goal.Type, false) }) {
		c.doubts = doubts
		panic(*first)
	}
}

func (c *setting) areBlank(sides, blanks [2]*Expr) bool {
	for i, e := range sides {
		if blanks[i] == nil || e.kind != element || e.ref != blanks[i].ref || !c.implies(e.ints[0].EQ(blanks[i].ints[0])) {
			return false
		}
	}
	return true
}
