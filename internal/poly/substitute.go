package poly

import "warpproof/internal/lists"

// A Substitution rewrites expressions by replacing atoms, and remembers its results.
type Substitution struct {
	replace func(*Atom) *Int
	atoms   map[*Atom]*Int
	ints    map[*Int]*Int
	conds   map[*Cond]*Cond
}

// Replacing substitutes what replace returns for an atom. Where that is nil, it goes into the atom's arguments.
func Replacing(replace func(*Atom) *Int) *Substitution {
	return &Substitution{replace, map[*Atom]*Int{}, map[*Int]*Int{}, map[*Cond]*Cond{}}
}

// Values assigns expressions to variables.
type Values map[*Atom]*Int

// Substitution replaces each variable that has a value.
func (v Values) Substitution() *Substitution { return Replacing(func(a *Atom) *Int { return v[a] }) }

// Renaming gives each variable with one of the marks a twin.
func Renaming(marks Mark) *Substitution {
	return Replacing(func(a *Atom) *Int {
		switch {
		case !a.Has(marks):
			return a.Value
		case a.Kind != Variable:
			return nil
		}
		return a.Value.pool.Variable(a.Name+"'", a.Low, a.High, a.Marks).Value
	})
}

func (s *Substitution) atom(a *Atom) *Int {
	if s.atoms[a] == nil {
		x := s.replace(a)
		if x == nil {
			x = s.rebuild(a)
		}
		s.atoms[a] = x
	}
	return s.atoms[a]
}

func (s *Substitution) rebuild(a *Atom) *Int {
	args := lists.Map(a.Args, s.Int)
	switch n := len(args); a.Kind {
	case Quotient:
		return args[0].Div(args[1])
	case Remainder:
		return args[0].Mod(args[1])
	case Choice:
		return s.Cond(a.Test).Pick(args[0], args[1])
	case Minimum:
		return args[0].Min(args[1])
	case Maximum:
		return args[0].Max(args[1])
	case Table:
		return a.Value.pool.entry(a.Name, a.entries, args[0])
	case Function:
		return a.Value.pool.Apply(a.Name, args[n-2], args[n-1], a.Marks&Opaque|Run, args[:n-2]...)
	}
	return a.Value
}

func (s *Substitution) Int(x *Int) *Int {
	if x.IsConst() {
		return x
	}
	if s.ints[x] == nil {
		var terms []Term
		for _, t := range x.Terms {
			product, kept := x.pool.One, Term{Coefficient: t.Coefficient}
			for _, f := range t.Factors {
				if value := s.atom(f); value == f.Value {
					kept.Factors = append(kept.Factors, f)
				} else if product == x.pool.One {
					product = value
				} else {
					product = product.Mul(value)
				}
			}
			if product == x.pool.One {
				terms = append(terms, kept)
			} else {
				terms = append(terms, product.times(kept)...)
			}
		}
		s.ints[x] = x.pool.Sum(terms...)
	}
	return s.ints[x]
}

func (s *Substitution) Cond(c *Cond) *Cond {
	if c.IsConst() {
		return c
	}
	if s.conds[c] == nil {
		s.conds[c] = s.Int(c.literal.x).sign(c.literal.isEqual).Choose(s.Cond(c.yes), s.Cond(c.no))
	}
	return s.conds[c]
}

// Atoms lists the atoms of some expressions, those inside others too.
func Atoms(all ...*Int) []*Atom {
	l := &atomList{seen: map[any]bool{}}
	for _, x := range all {
		l.addInt(x)
	}
	return l.atoms
}

type atomList struct {
	atoms []*Atom
	seen  map[any]bool
}

func (l *atomList) addInt(x *Int) {
	for _, t := range x.Terms {
		for _, a := range t.Factors {
			if l.seen[a] {
				continue
			}
			l.seen[a], l.atoms = true, append(l.atoms, a)
			for _, arg := range a.Args {
				l.addInt(arg)
			}
			if a.Test != nil {
				l.addCond(a.Test)
			}
		}
	}
}

func (l *atomList) addCond(c *Cond) {
	if !c.IsConst() && !l.seen[c] {
		l.seen[c] = true
		l.addInt(c.literal.x)
		l.addCond(c.yes)
		l.addCond(c.no)
	}
}
