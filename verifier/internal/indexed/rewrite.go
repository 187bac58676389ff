package indexed

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/memo"
)

// remake returns e with other integers and arguments.
func (b *Builder) remake(e *Expr, ints []*poly.Int, args []*Expr) *Expr {
	switch {
	case slices.Equal(ints, e.ints) && slices.Equal(args, e.args):
		return e
	case e.kind == apply:
		return b.Apply(e.op, args...)
	case e.kind == choice:
		return b.Choose(ints[0], e.number == 1, args[0], args[1])
	case e.kind == over:
		return b.over(e.op, e.number, ints[0], args[0])
	}
	return b.intern(Expr{kind: e.kind, op: e.op, number: e.number, ref: e.ref, ints: ints, args: args})
}

// rewrite returns e with f of each integer in its place. It leaves out, or replaces, each part for which replace gives one.
func (b *Builder) rewrite(e *Expr, f func(*poly.Int) *poly.Int, replace func(*Expr) *Expr) *Expr {
	done := map[*Expr]*Expr{}
	var visit func(*Expr) *Expr
	visit = func(e *Expr) *Expr {
		if len(e.ints)+len(e.args) == 0 && replace == nil {
			return e
		}
		return memo.Get(done, e, func() *Expr {
			if replace != nil {
				if other := replace(e); other != nil {
					return other
				}
			}
			ints := e.ints
			if f != nil {
				ints = lists.Map(ints, f)
			}
			return b.remake(e, ints, lists.Map(e.args, visit))
		})
	}
	return visit(e)
}

// Substitute returns e with values for some of its free variables.
func (b *Builder) Substitute(e *Expr, values poly.Values) *Expr {
	for v, x := range values {
		if x != v.Value {
			return b.rewrite(e, values.Substitution().Int, nil)
		}
	}
	return e
}

// assign pairs variables with their values.
func assign(variables []*poly.Atom, values []*poly.Int) poly.Values {
	pairs := poly.Values{}
	for i, v := range variables {
		pairs[v] = values[i]
	}
	return pairs
}

// Values returns each variable as an expression.
func Values(variables []*poly.Atom) []*poly.Int {
	return lists.Map(variables, func(v *poly.Atom) *poly.Int { return v.Value })
}

// variablesOf returns those of x that are not sizes.
func (b *Builder) variablesOf(x *poly.Int) []*poly.Atom {
	if x.Marks == 0 {
		return nil
	}
	return memo.Get(b.variables, x, func() (all []*poly.Atom) {
		for _, t := range x.Terms {
			for _, f := range t.Factors {
				if f.Kind == poly.Variable && f.Marks != 0 {
					lists.AddOnce(&all, f)
				}
				for _, arg := range f.Args {
					lists.AddOnce(&all, b.variablesOf(arg)...)
				}
				for _, side := range sidesOf(f.Test) {
					lists.AddOnce(&all, b.variablesOf(side)...)
				}
			}
		}
		return all
	})
}

// sidesOf returns what a condition compares with zero. It may be nil.
func sidesOf(c *poly.Cond) (sides []*poly.Int) {
	seen := map[*poly.Cond]bool{}
	var visit func(*poly.Cond)
	visit = func(c *poly.Cond) {
		if c != nil && !c.IsConst() && !seen[c] {
			side, _, yes, no := c.Root()
			seen[c] = true
			lists.AddOnce(&sides, side)
			visit(yes)
			visit(no)
		}
	}
	visit(c)
	return sides
}

func (b *Builder) variablesIn(c *poly.Cond) (all []*poly.Atom) {
	for _, side := range sidesOf(c) {
		lists.AddOnce(&all, b.variablesOf(side)...)
	}
	return all
}

// freeIn returns the variables of e that are not sizes, and that no total in it binds.
func (b *Builder) freeIn(e *Expr) []*poly.Atom {
	return memo.Get(b.free, e, func() (all []*poly.Atom) {
		for _, arg := range e.args {
			lists.AddOnce(&all, b.freeIn(arg)...)
		}
		if e.kind == over {
			all = slices.DeleteFunc(all, func(v *poly.Atom) bool { return v == b.boundAt(e.number) })
		}
		for _, x := range e.ints {
			lists.AddOnce(&all, b.variablesOf(x)...)
		}
		return all
	})
}

func meet(some, others []*poly.Atom) bool {
	return slices.ContainsFunc(some, func(v *poly.Atom) bool { return slices.Contains(others, v) })
}

// walk calls visit once on each part of e, and goes into those for which it returns true.
func walk(e *Expr, visit func(*Expr) bool) {
	seen := map[*Expr]bool{}
	var step func(*Expr)
	step = func(e *Expr) {
		if !seen[e] {
			seen[e] = true
			if visit(e) {
				for _, arg := range e.args {
					step(arg)
				}
			}
		}
	}
	step(e)
}
