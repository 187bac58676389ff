package series

import (
	"errors"

	"warpproof/verifier/internal/judge"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A manner is one way to turn Totals into variables.
type manner uint8

const (
	bySums        manner = iota // an extreme is a variable like no other, since that of a softmax cancels
	byExtremes                  // extremes are matched too
	byPolynomials               // summands are multiplied out, as for a variance from the mean of the squares
	byTerms                     // all that is short enough is written out
	manners
)

// Prove reports whether two terms, in which no loop is open, are equal at every point. It may panic with the context's error.
func (s *Terms) Prove(g witness.Goal, hurried bool) bool {
	s.depth, s.doubter, s.suspects = 0, nil, nil
	return s.prove(g, 0, hurried)
}

func (s *Terms) prove(g witness.Goal, level int, hurried bool) bool {
	if g.Left.IsUntracked() || g.Right.IsUntracked() || (s.Flags(g.Left)|s.Flags(g.Right))&term.Poisoned != 0 || s.restsOnLostSign(g) {
		return false
	} else if g.Left == g.Right {
		return true
	} else if (s.ScopeOf(g.Left)|s.ScopeOf(g.Right))&HasTotal == 0 {
		return s.decide(g, hurried)
	} else if s.differsWhenUniform(g) {
		return false
	}
	tried := map[witness.Goal]bool{}
	for m := range manners {
		var plain witness.Goal
		r := s.newResolution(m, level, hurried)
		err := term.Catch(func() { plain = r.resolve(g) })
		if err != nil && !errors.As(err, new(term.Limit)) {
			panic(err)
		}
		if err == nil && !tried[plain] && s.decide(plain, hurried) {
			return true
		}
		tried[plain] = true
		if len(tried) == 1 && level == 0 {
			s.noteSuspects()
		}
	}
	return false
}

// AreIdentical is Prove for terms in which loops may be open. It takes each Total and each Placeholder as a variable.
func (s *Terms) AreIdentical(g witness.Goal, hurried bool) bool {
	plain := Substitution{Terms: s, KeepsRuns: true, Replace: func(x term.Term) (term.Term, bool) {
		if s.Op(x) != term.Symbol {
			return x, s.ScopeOf(x)&(HasTotal|HasPlaceholder) == 0
		}
		return s.variable(x, s.TypeOf(x), s.Flags(x), s.reachOf(x, s.TypeOf(x))), true
	}}
	return !s.restsOnLostSign(g) && s.decide(witness.Goal{Left: plain.Of(g.Left), Right: plain.Of(g.Right), Type: g.Type}, hurried)
}

func (s *Terms) decide(g witness.Goal, hurried bool) bool {
	if g.Left == g.Right {
		return true
	}
	if lighter := s.withSharedDotsNamed(g); lighter != g && s.judge.ProvesCheaply(lighter) && !s.judge.HasDroppedGuard() {
		return true
	}
	confirm := func(c *witness.Candidate) bool {
		s.doubt, s.doubter = g, c
		return true
	}
	outcome, err := s.judge.Decide(judge.Question{Goal: g, Confirm: confirm, Hurried: hurried})
	if err != nil && !errors.As(err, new(term.Limit)) {
		panic(err)
	}
	return outcome == judge.Proved && err == nil
}

// withSharedDotsNamed makes a variable of each dot product that both sides apply a function to, such as a score of attention.
func (s *Terms) withSharedDotsNamed(g witness.Goal) witness.Goal {
	const shortest = 8
	var sides term.Map[int]
	var hasCall bool
	for side, root := range [...]term.Term{g.Left, g.Right} {
		s.Walk(func(x term.Term, v *term.View) bool {
			hasCall = hasCall || v.Op == term.Call
			if v.Op != term.Run || v.Count < shortest || !s.IsLeafy(v.Args[0]) || !s.IsLeafy(v.Args[1]) {
				return true
			}
			known, _ := sides.Get(x)
			sides.Set(x, known|1<<side)
			return false
		}, root)
	}
	if sides.Len() == 0 || !hasCall {
		return g
	}
	named := Substitution{Terms: s, KeepsRuns: true, Replace: func(x term.Term) (term.Term, bool) {
		if both, _ := sides.Get(x); both != 3 || s.Flags(x)&term.MayBeMinusZero != 0 {
			return x, false
		}
		return s.variable(x, s.TypeOf(x), s.Flags(x), s.reachOf(x, s.TypeOf(x))), true
	}}
	return witness.Goal{Left: named.Of(g.Left), Right: named.Of(g.Right), Type: g.Type}
}
