package coq

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A digester hashes the operations that formulas carry out at n = 0, whether they are written out or in loops.
type digester struct {
	*graph
	seed maphash.Seed

	outer  *digester
	owns   params
	rounds [mostLevels]int64
	values map[params]uint64
	done   map[*node]uint64
	depth  *term.Depth
}

// takesStepsOf reports whether stretched formulas, at n = 0, carry out the very operations of an execution.
func (f *Formulas) takesStepsOf(executed *Formulas) (same bool) {
	seed := maphash.MakeSeed()
	digestsOf := func(f *Formulas) [][2]uint64 {
		d := &digester{graph: f.graph, seed: seed, done: map[*node]uint64{}, depth: new(term.Depth)}
		return lists.Map(f.claims, func(c claim) [2]uint64 { return [2]uint64{d.digest(c.sides[0]), d.digest(c.sides[1])} })
	}
	return catch(func() { same = slices.Equal(digestsOf(f), digestsOf(executed)) }) == nil && same
}

func (d *digester) digest(n *node) uint64 {
	if d.outer != nil && n.params&d.owns == 0 {
		return d.outer.digest(n)
	}
	return memo.Nested(d.done, n, d.depth, func() uint64 {
		switch n.kind {
		case number:
			return d.ofNumber(n.literal.Value)
		case varying:
			return d.ofNumber(d.leastValueOf(n))
		case variable:
			return d.values[n.params]
		case element:
			at := n.place.at[0]
			for level, gain := range n.place.gains {
				at += gain[0] * d.rounds[level]
			}
			return term.Mix(maphash.String(d.seed, n.place.name), maphash.Comparable(d.seed, at))
		case loop:
			return d.ofLoop(n)
		}
		return d.ofOperation(n, lists.Map(n.args, d.digest))
	})
}

// ofNumber goes by the nearest float32, since a program may round the inverse of a size to that.
func (d *digester) ofNumber(x float64) uint64 {
	return maphash.Comparable(d.seed, math.Float32bits(float32(x)))
}

func (d *digester) ofOperation(n *node, args []uint64) uint64 {
	mix := func(args ...uint64) uint64 {
		all := [5]uint64{uint64(n.op), uint64(n.f)}
		copy(all[2:], args)
		return maphash.Comparable(d.seed, all)
	}
	switch n.op {
	case term.MulAdd:
		for i := 1; i < len(args); i += 2 {
			args[0] = mix(args[0], args[i]+args[i+1])
		}
		return args[0]
	case term.Add, term.Mul, term.Max, term.Min: // an execution may have their arguments in either order
		return mix(args[0] + args[1])
	}
	return mix(args...)
}

func (d *digester) ofLoop(n *node) uint64 {
	own, beside := state.at(n.level), rescaled.at(n.level)
	values := map[params]uint64{}
	maps.Copy(values, d.values)
	values[own] = d.digest(n.args[0])
	if len(n.args) > 2 {
		own, beside = beside, own
		values[own], values[beside] = values[beside], d.digest(n.args[2])
	}
	for r := range n.rounds[0] {
		d.checkTime()
		inner := *d
		inner.outer, inner.owns, inner.values, inner.done = d, loopParams.at(n.level), values, map[*node]uint64{}
		inner.rounds[n.level] = r
		next := inner.digest(n.args[1])
		if len(n.args) > 2 {
			values[beside] = inner.digest(n.args[3])
		}
		values[own] = next
	}
	return values[own]
}
