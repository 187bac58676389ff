package coq

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// samples is how many executions give the formulas for every count of rounds. Three settle an index that is a product of two sizes.
const samples = len(amount{})

// ErrNoGrowth is the error of a size on which no count of rounds depends.
const ErrNoGrowth Obstacle = "no long loop grows with the size"

// A stretch says which size grows with n, and at which values of n the programs were executed.
type stretch struct {
	name          string
	first, stride int64
}

// Stretch returns formulas in a number n that are those of some executions, which differ in one size by equal steps.
// The error is an Obstacle unless they differ only in indices, constants and counts of rounds, and some count does.
//
// n counts the rounds of the slowest loop. It starts from the fewest that leave the size at least some value, if an execution at that
// size takes the steps of the formulas. Otherwise it starts at the first execution.
func Stretch(executed [samples]*Formulas, size string, least int64, execute func(size int64) *Formulas) (*Formulas, error) {
	var counts []amount
	zip := func(first, stride int64) (f *Formulas, err error) {
		err = catch(func() {
			z := &zipper{stretch: stretch{size, first, stride}, executed: executed, done: map[[samples]*node]*node{}}
			f, counts = z.formulas(), z.counts
		})
		return f, err
	}
	coarse, err := zip(0, 1)
	if err != nil {
		return nil, err
	} else if len(counts) == 0 {
		return nil, ErrNoGrowth
	}
	counts = append(counts, coarse.sizes[size].minus(amount{max(least, 1)}))
	common := new(big.Int)
	for _, count := range counts {
		common.GCD(nil, nil, common, big.NewInt(count[1]))
	}
	stride := common.Int64()
	first := slices.Min(lists.Map(counts, func(count amount) int64 { return count[0] / (count[1] / stride) }))
	if f, err := zip(first, stride); err == nil {
		if smallest := execute(f.sizes[size][0]); smallest != nil && f.takesStepsOf(smallest) {
			return f, nil
		}
	}
	if f, err := zip(0, stride); err == nil {
		return f, nil
	}
	return coarse, nil
}

// Growth returns the size that grows with n, as in K=(16 * n + 48), or "".
func (f *Formulas) Growth() string {
	if f.stretch == nil {
		return ""
	}
	return f.stretch.name + "=" + f.sizes[f.stretch.name].String()
}

// A zipper makes one graph of those of some executions.
type zipper struct {
	*graph
	stretch
	executed [samples]*Formulas
	done     map[[samples]*node]*node
	depth    term.Depth
	counts   []amount // that grow
}

func eachOf[T, U any](all [samples]T, part func(T) U) (parts [samples]U) {
	return [samples]U(lists.Map(all[:], part))
}

func (z *zipper) require(holds bool) {
	if !holds {
		refuse("the programs do not take the same steps at each value of %s", z.name)
	}
}

// fit returns the amount that has each execution's value.
func (z *zipper) fit(each [samples]amount) (fitted amount) {
	v0, v1, v2 := each[0][0], each[1][0], each[2][0]
	square := big.NewRat(v2-2*v1+v0, 2*z.stride*z.stride)
	z.require(square.IsInt() && (v1-v0)%z.stride == 0)
	fitted[2] = square.Num().Int64()
	fitted[1] = (v1-v0)/z.stride - fitted[2]*(2*z.first+z.stride)
	fitted[0] = v0 - z.first*(fitted[1]+z.first*fitted[2])
	return fitted
}

func (z *zipper) fitAll(list func(*Formulas) []amount) (fitted []amount) {
	for i := range list(z.executed[0]) {
		fitted = append(fitted, z.fit(eachOf(z.executed, func(f *Formulas) amount {
			z.require(len(list(f)) == len(list(z.executed[0])))
			return list(f)[i]
		})))
	}
	return fitted
}

func (z *zipper) formulas() *Formulas {
	one := z.executed[0]
	s := &subject{Subject: one.Subject, stretch: &z.stretch, sizes: maps.Clone(one.sizes), dims: maps.Clone(one.dims)}
	s.index = z.fitAll(func(f *Formulas) []amount { return f.index })
	for name := range s.sizes {
		s.sizes[name] = z.fit(eachOf(z.executed, func(f *Formulas) amount { return f.sizes[name] }))
	}
	for name := range s.dims {
		s.dims[name] = z.fitAll(func(f *Formulas) []amount { return f.dims[name] })
	}
	z.graph = newGraph(one.ctx, s)
	claims := slices.Clone(one.claims)
	for i := range claims {
		for side := range claims[i].sides {
			claims[i].sides[side] = z.zip(eachOf(z.executed, func(f *Formulas) *node {
				z.require(len(f.claims) == len(claims) && f.claims[i].given == claims[i].given)
				return f.claims[i].sides[side]
			}))
		}
	}
	return &Formulas{z.graph, claims}
}

func (z *zipper) zip(each [samples]*node) *node {
	return memo.Nested(z.done, each, &z.depth, func() *node {
		first := each[0]
		for _, other := range each {
			z.require(other.kind == first.kind && other.op == first.op && other.f == first.f && other.level == first.level &&
				len(other.args) == len(first.args) && other.place.inputName() == first.place.inputName())
			z.require(first.kind != variable || other.params == first.params)
		}
		switch first.kind {
		case variable:
			return z.variable(first.params)
		case number:
			return z.zipNumber(each)
		case element:
			at := index{at: z.fit(eachOf(each, func(n *node) amount { return n.place.at }))}
			for level := range at.gains {
				at.gains[level] = z.fit(eachOf(each, func(n *node) amount { return n.place.gains[level] }))
			}
			return z.element(place{z.inputOf(first.place.name, first.place.isScalar), at})
		}
		n := node{kind: first.kind, op: first.op, f: first.f, level: first.level, side: first.side, line: first.line}
		for i := range first.args {
			n.args = append(n.args, z.zip(eachOf(each, func(n *node) *node { return n.args[i] })))
		}
		n.rounds = z.fit(eachOf(each, func(n *node) amount { return n.rounds }))
		z.require(n.rounds.isNatural() && n.rounds.degree() < 2)
		if n.rounds.degree() > 0 {
			z.counts = append(z.counts, n.rounds)
		}
		return z.intern(n)
	})
}

func (z *zipper) zipNumber(each [samples]*node) *node {
	values := eachOf(each, func(n *node) float64 { return n.literal.Value })
	if !slices.ContainsFunc(values[:], func(x float64) bool { return cmp.Compare(x, values[0]) != 0 }) {
		return z.number(values[0], each[0].literal.Type)
	}
	z.require(!slices.ContainsFunc(each[:], (*node).isSpecial))
	return z.intern(node{kind: varying, values: values})
}
