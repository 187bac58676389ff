package protocol

import (
	"context"
	"maps"
	"math/big"
	"time"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/shapes"
	"warpproof/verifier/internal/smt"
)

const (
	queryLimit = 3 * time.Second
	guessLimit = time.Second            // for one of several ways to a proof
	quickLimit = 250 * time.Millisecond // for a query that only improves an answer
)

// A solver asks Z3 whether conditions can hold at any size of a family. It panics with Z3's errors.
type solver struct {
	ctx      context.Context
	z3       smt.Solver
	family   *shapes.Family
	known    map[*poly.Cond]verdict
	linearly map[*poly.Cond]bool
}

type verdict struct {
	answer smt.Answer
	model  poly.Values
}

func (s *solver) send(text string, variables []*poly.Atom, limit time.Duration) verdict {
	answer, values, err := s.z3.SolveIntegers(s.ctx, text, lists.Map(variables, (*poly.Atom).Symbol), limit)
	if err != nil {
		panic(err)
	}
	model := poly.Values{}
	for i, value := range values {
		model[variables[i]] = s.family.Pool.Big(value)
	}
	return verdict{answer, model}
}

// ask tries first with the products left unknown, which is quick and refutes most.
func (s *solver) ask(c *poly.Cond, limit time.Duration) verdict {
	if c == s.family.Pool.False {
		return verdict{answer: smt.Unsatisfiable}
	}
	q := c.Query()
	v := s.send(q.Linear, q.Variables, limit)
	if v.answer == smt.Unsatisfiable || q.IsLinear {
		return v
	}
	// With the sizes fixed, most products are linear.
	for _, sizes := range []poly.Values{s.sizes(v.model, false), s.sizes(nil, true)} {
		if fixed := sizes.Substitution().Cond(c); fixed != s.family.Pool.False && len(sizes) > 0 {
			at := fixed.Query()
			if found := s.send(at.Linear+at.Products, at.Variables, quickLimit); found.answer == smt.Satisfiable {
				for _, size := range s.family.Variables {
					found.model[size] = sizes[size]
				}
				return found
			}
		}
	}
	return s.send(q.Linear+q.Products, q.Variables, limit)
}

// sizes returns those of a model, and else the least or the greatest.
func (s *solver) sizes(model poly.Values, greatest bool) poly.Values {
	sizes := poly.Values{}
	for _, v := range s.family.Variables {
		sizes[v] = model[v]
		if sizes[v] == nil && greatest {
			sizes[v] = s.family.Pool.Big(v.High)
		} else if sizes[v] == nil {
			sizes[v] = s.family.Pool.Big(v.Low)
		}
	}
	return sizes
}

// decide remembers its answer, unless more time might give a better one.
func (s *solver) decide(c *poly.Cond, limit time.Duration) verdict {
	v, ok := s.known[c]
	if !ok {
		v = s.ask(c.And(s.family.Domain), limit)
	}
	if v.answer != smt.Undecided || limit == queryLimit {
		s.known[c] = v
	}
	return v
}

// refutes reports whether c was shown never to hold.
func (s *solver) refutes(c *poly.Cond) bool {
	return s.decide(c, queryLimit).answer == smt.Unsatisfiable
}

// refutesLinearly is refutes for a shortcut, which looks for no model and leaves the products unknown.
func (s *solver) refutesLinearly(c *poly.Cond) bool {
	isRefuted, ok := s.linearly[c]
	if !ok && c != s.family.Pool.False {
		isRefuted = s.send(c.And(s.family.Domain).Query().Linear, nil, guessLimit).answer == smt.Unsatisfiable
		s.linearly[c] = isRefuted
	}
	return isRefuted || c == s.family.Pool.False
}

// neverQuickly is refutes, for an answer that is not worth a wait.
func (s *solver) neverQuickly(c *poly.Cond) bool {
	return s.decide(c, quickLimit).answer == smt.Unsatisfiable
}

// minimise lowers each size of a model of c in turn, by bisection.
func (s *solver) minimise(c *poly.Cond, model poly.Values) poly.Values {
	const maxUndecided = 2
	fixed, undecided := poly.Values{}, 0
	c = c.And(s.family.Domain)
	for _, v := range s.family.Variables {
		for low := v.Low; model[v] != nil && low.Cmp(model[v].Low) < 0 && undecided < maxUndecided; {
			middle := new(big.Int).Add(low, model[v].Low)
			middle.Rsh(middle, 1)
			if low == v.Low { // most sizes do not matter, and a query with one fixed is nearer to linear
				middle = low
			}
			smaller := s.askAtMost(c, v, middle)
			if smaller.answer == smt.Undecided {
				undecided++
			}
			if smaller.answer == smt.Satisfiable {
				model = smaller.model
			} else {
				low = new(big.Int).Add(middle, big.NewInt(1))
			}
		}
		fixed[v] = s.sizes(model, false)[v]
		c = fixed.Substitution().Cond(c)
	}
	model = maps.Clone(model)
	maps.Copy(model, fixed)
	return model
}

func (s *solver) askAtMost(c *poly.Cond, size *poly.Atom, most *big.Int) verdict {
	p := s.family.Pool
	if most.Cmp(size.Low) > 0 {
		return s.ask(c.And(p.Big(most).GE(size.Value)), quickLimit)
	}
	v := s.ask(poly.Values{size: p.Big(most)}.Substitution().Cond(c), quickLimit)
	if v.answer == smt.Satisfiable {
		v.model[size] = p.Big(most)
	}
	return v
}

// evaluate returns x in a model, with the least value for any variable that the model leaves free.
func evaluate(x *poly.Int, model poly.Values) *poly.Int {
	return poly.Replacing(func(a *poly.Atom) *poly.Int {
		if model[a] == nil && (a.Kind == poly.Variable || a.Kind == poly.Function) {
			return x.Pool().Big(a.Low)
		}
		return model[a]
	}).Int(x)
}
