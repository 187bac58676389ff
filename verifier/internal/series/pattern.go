package series

import (
	"cmp"
	"slices"

	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A pattern is a summand apart from where it is taken. The elements of one tensor that shift alike are those of
// a port: a tensor of its own, in which the first of them is element 0.
type pattern struct {
	body  term.Term
	t     term.Type
	ports []port
}

type port struct{ own, tensor *Tensor }

// A portName has the level of the proof, since a pattern may keep the ports of an outer one.
type portName struct {
	tensor      *Tensor
	rank, level int
}

// A place says where each port of a pattern starts, with portWidth numbers: an index and its shift within the box.
type place = affine.Point

const portWidth = 1 + affine.MaxAxes

// A stream is the elements of a summand that will be a port.
type stream struct {
	tensor *Tensor
	shift  affine.Shift // apart from the loops within the summand
}

// A mover rebuilds a summand with other elements. It leaves out the large parts that are the same in all rounds, such as a mean.
type mover struct {
	*Terms
	leaves func(term.Term) bool
	move   func(s stream, index int64) (*Tensor, affine.Linear)
	within map[Scope]*Substitution // by the loops that are bound
}

func (m *mover) of(x term.Term, bound Scope) term.Term {
	return memo.Get(m.within, bound, func() *Substitution {
		return &Substitution{Terms: m.Terms, KeepsRuns: true, Replace: func(x term.Term) (term.Term, bool) {
			if m.leaves(x) {
				return x, true
			} else if total, ok := m.TotalOf(x); ok {
				total.Body = m.of(total.Body, bound|1<<total.Depth)
				return m.Total(total), true
			}
			tensor, index, ok := m.IndexOf(x)
			if !ok {
				return x, false
			}
			var inner affine.Shift
			for depth := range affine.MaxDepth {
				if axis := affine.RoundAxis(depth); bound>>depth&1 != 0 {
					inner[axis], index.Shift[axis] = index.Shift[axis], 0
				}
			}
			tensor, index = m.move(stream{tensor, index.Shift}, index.At)
			return m.Element(tensor, index.Plus(affine.Linear{Shift: inner}, 1)), true
		}}
	}).Of(x)
}

// isParameter reports whether x is the same in all rounds, and is more than a few operations on elements.
func (s *Terms) isParameter(x term.Term) bool {
	const mostOperations = 8
	scope, left := s.ScopeOf(x), mostOperations
	var isSmall func(term.Term) bool
	isSmall = func(x term.Term) bool {
		v := s.View(x)
		left -= term.Truth(v.Arity() > 0)
		return left >= 0 && v.Op != term.Run && !slices.ContainsFunc(v.Args[:v.Arity()], func(arg term.Term) bool {
			return s.Flags(arg)&term.Variable != 0 && !isSmall(arg)
		})
	}
	return scope&InLoops == 0 && (scope&HasTotal != 0 || !isSmall(x))
}

// patternOf returns that of an addend, and the places where it is taken.
func (s *Terms) patternOf(a addend, t term.Type, level int) (pattern, lattice) {
	var streams []stream
	starts := map[stream]int64{}
	survey := mover{s, s.isParameter, func(from stream, index int64) (*Tensor, affine.Linear) {
		if start, ok := starts[from]; !ok {
			starts[from], streams = index, append(streams, from)
		} else {
			starts[from] = min(start, index)
		}
		return from.tensor, affine.Linear{At: index, Shift: from.shift}
	}, map[Scope]*Substitution{}}
	survey.of(a.summand, 0)
	slices.SortStableFunc(streams, func(a, b stream) int { return cmp.Compare(a.tensor.number, b.tensor.number) })

	p, l := pattern{t: t}, lattice{first: make(place, len(streams)*portWidth)}
	for _, loop := range a.loops {
		l.sides = append(l.sides, side{make(place, len(l.first)), loop.count})
	}
	for i, from := range streams {
		name := portName{from.tensor, 0, level}
		for name.rank < i && streams[i-1-name.rank].tensor == from.tensor {
			name.rank++
		}
		own := memo.Get(s.ports, name, func() *Tensor { return &Tensor{from.tensor.source, -1 - len(s.ports), false} })
		p.ports, l.first[i*portWidth] = append(p.ports, port{own, from.tensor}), starts[from]
		copy(l.first[i*portWidth+1:], from.shift[:affine.MaxAxes])
		for j, loop := range a.loops {
			l.sides[j].step[i*portWidth] = from.shift[affine.RoundAxis(loop.depth)]
		}
	}
	rebase := mover{s, s.isParameter, func(from stream, index int64) (*Tensor, affine.Linear) {
		return p.ports[slices.Index(streams, from)].own, affine.Linear{At: index - starts[from]}
	}, map[Scope]*Substitution{}}
	p.body = rebase.of(a.summand, 0)
	return p, l
}

// instance returns a pattern as it is at a place.
func (s *Terms) instance(p pattern, at place, isParameter map[term.Term]bool) term.Term {
	m := mover{s, func(x term.Term) bool { return isParameter[x] }, func(from stream, index int64) (*Tensor, affine.Linear) {
		i := slices.IndexFunc(p.ports, func(p port) bool { return p.own == from.tensor })
		if i < 0 {
			return from.tensor, affine.Linear{At: index, Shift: from.shift}
		}
		moved := affine.Linear{At: index + at[i*portWidth]}
		copy(moved.Shift[:], at[i*portWidth+1:][:affine.MaxAxes])
		return p.ports[i].tensor, moved
	}, map[Scope]*Substitution{}}
	return m.of(p.body, 0)
}

// parametersOf returns the largest parts of a pattern that have none of its ports.
func (s *Terms) parametersOf(p pattern) map[term.Term]bool {
	hasPort, parameters := map[term.Term]bool{}, map[term.Term]bool{}
	var depth term.Depth
	var visit func(x term.Term) bool
	visit = func(x term.Term) bool {
		return s.Flags(x)&term.Variable != 0 && memo.Nested(hasPort, x, &depth, func() (found bool) {
			v := s.View(x)
			parts := v.Args[:v.Arity()]
			if tensor, _, ok := s.IndexOf(x); ok {
				return slices.ContainsFunc(p.ports, func(p port) bool { return p.own == tensor })
			} else if total, ok := s.TotalOf(x); ok {
				parts = []term.Term{total.Body}
			}
			for _, part := range parts {
				found = visit(part) || found
			}
			for _, part := range parts {
				if found && !visit(part) {
					parameters[part] = true
				}
			}
			return found
		})
	}
	if !visit(p.body) {
		parameters[p.body] = true
	}
	return parameters
}
