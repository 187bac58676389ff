package indexed

import (
	"fmt"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
)

// A setting is some variables, with what is known of those and of the variables around them.
// What depends on none of its own is worked out further up, once for all its cases.
type setting struct {
	*prover
	parent *setting
	owns   []*poly.Atom
	depth  int // how many variables are in scope
	holds  *poly.Cond

	simplifier *poly.Substitution
	values     map[evaluation]value
	leaves     []leaf
	wholes     []wholeNumber
	patterns   []*pattern
	sets       []*set
}

// A split is the panic that starts a setting again, once for each answer to a test.
type split struct {
	in   *setting
	test *poly.Cond
}

// A failure is the panic of a proof that cannot go on.
type failure struct {
	Gap
	where *poly.Cond
}

func (c *setting) fail(format string, args ...any) {
	panic(failure{Gap{Reason: fmt.Sprintf(format, args...)}, c.holds})
}

// attempt returns the failure of f, if it has one.
func attempt(f func()) (failed *failure) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			failed = &p
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

func (c *setting) child(owns []*poly.Atom, assumed *poly.Cond) *setting {
	inner := &setting{prover: c.prover, parent: c, owns: owns, depth: c.depth + len(owns), holds: c.holds.And(assumed)}
	inner.values, inner.simplifier = map[evaluation]value{}, poly.Replacing(inner.simplifyAtom)
	return inner
}

const maxCases = 600

// cases calls visit in settings that have some new variables, and that together cover a condition.
// It gives visit what each assumes. A call that meets a split is abandoned.
func (c *setting) cases(owns []*poly.Atom, domain *poly.Cond, visit func(inner *setting, assumed *poly.Cond)) {
	for pending, count := []*poly.Cond{domain}, 0; len(pending) > 0; count++ {
		assumed := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if count == maxCases {
			panic(tooManyCases)
		} else if c.refutes(assumed, false) {
			continue
		}
		inner := c.child(owns, assumed)
		var test *poly.Cond
		failed := attempt(func() { test = inner.untilSplit(func() { visit(inner, assumed) }) })
		if failed != nil && !c.refutes(assumed, true) {
			panic(*failed)
		} else if test != nil {
			pending = append(pending, assumed.And(test.Not()), assumed.And(test))
		}
	}
}

func (c *setting) untilSplit(f func()) (test *poly.Cond) {
	defer func() {
		if p := recover(); p != nil {
			s, ok := p.(split)
			if !ok || s.in != c {
				panic(p)
			}
			test = s.test
		}
	}()
	f()
	return nil
}

// always reports whether f is true in every case of a domain.
func (c *setting) always(owns []*poly.Atom, domain *poly.Cond, f func(*setting) bool) bool {
	return attempt(func() {
		c.cases(owns, domain, func(inner *setting, _ *poly.Cond) {
			if !f(inner) {
				inner.fail("a guess was wrong")
			}
		})
	}) == nil
}

// ownerOf returns the innermost setting that has one of some variables, or else that of the sizes.
func (c *setting) ownerOf(variables []*poly.Atom) *setting {
	for c.parent.parent != nil && !meet(c.owns, variables) {
		c = c.parent
	}
	return c
}

// refutes reports whether a condition was shown never to hold here. Unless it is thorough, products are unknowns.
func (c *setting) refutes(cond *poly.Cond, thorough bool) bool {
	return c.rootRefutes(c.holds.And(cond), thorough)
}

func (p *prover) rootRefutes(cond *poly.Cond, thorough bool) bool {
	if p.ctx.Err() != nil {
		panic(p.ctx.Err())
	}
	return cond == p.False || p.solver(cond, false) || thorough && p.solver(cond, true)
}

func (c *setting) implies(cond *poly.Cond) bool { return c.refutes(cond.Not(), false) }

// decide returns whether a condition holds here. If it may go either way, it splits the setting.
func (c *setting) decide(cond *poly.Cond) bool {
	switch {
	case c.implies(cond):
		return true
	case c.refutes(cond, false):
		return false
	}
	panic(split{c.ownerOf(c.variablesIn(cond)), cond})
}

type levelKey struct {
	level int
	high  *poly.Int
}

// variableAt returns the variable below a count that comes after so many others. Using the same one again spares Z3 its queries.
func (p *prover) variableAt(level int, count *poly.Int) *poly.Atom {
	return memo.Get(p.levels, levelKey{level, p.Big(count.High)}, func() *poly.Atom { return p.Index(fmt.Sprint("i", level), count) })
}

type twinKey struct {
	v    *poly.Atom
	role int
}

const (
	knownRole = iota
	secondRole
)

// renamed returns twins for some variables, which are the same for each role.
func (p *prover) renamed(variables []*poly.Atom, role int) ([]*poly.Atom, *poly.Substitution) {
	twins := lists.Map(variables, func(v *poly.Atom) *poly.Atom {
		return memo.Get(p.twins, twinKey{v, role}, func() *poly.Atom { return p.Variable(v.Name+"'", v.Low, v.High, v.Marks) })
	})
	return twins, assign(variables, Values(twins)).Substitution()
}
