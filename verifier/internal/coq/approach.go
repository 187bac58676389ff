package coq

import (
	"context"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/reading"
	"warpproof/verifier/internal/term"
)

// An approach is how to go about a proof. The plainest that works gives the theorem with the fewest hypotheses.
type approach struct {
	readings        []reading.Reading
	cancels         bool // a divisor is taken not to be 0
	splitsFinely    bool // an exponential is a product over every monomial of its exponent
	talliesExtremes bool // long extremes are compared
	opensFunctions  bool // tanh and its relatives are written with exp
	dropsSentinels  bool // a huge constant is taken to lose every maximum
}

// isOfUse reports whether the formulas have something for each option to act on.
func (g *graph) isOfUse(a approach) bool {
	return (!a.cancels || g.hasDivision) && (!a.splitsFinely || g.hasExponential) && (!a.talliesExtremes || g.hasLongExtreme) &&
		(!a.opensFunctions || g.hasHyperbolic) && (!a.dropsSentinels || g.hasSentinel)
}

// certificate tries the approaches from the plainest on, and then drops the readings that are not needed.
func (g *graph) certificate(ctx context.Context, claims []claim) (text string) {
	ways := [][]reading.Reading{nil}
	if readings := reading.Propose(g.literals); !g.Strict && len(readings) > 0 {
		ways = append(ways, readings)
	}
	var last error
	works := func(a approach) bool {
		err := catch(func() {
			p := newProver(ctx, g, a)
			p.settle(claims)
			text = p.file(claims, lists.Map(claims, p.conclusion))
		})
		if err != nil && !IsObstacle(err) {
			panic(err)
		} else if !a.splitsFinely && !a.opensFunctions {
			last = err
		}
		return err == nil
	}
	for options := range 1 << 5 {
		for _, readings := range ways {
			a := approach{readings, options&1 != 0, options&2 != 0, options&4 != 0, options&8 != 0, options&16 != 0}
			if !g.isOfUse(a) || !works(a) {
				continue
			}
			for i := len(readings) - 1; i >= 0; i-- {
				fewer := a
				fewer.readings = slices.Delete(slices.Clone(a.readings), i, i+1)
				if works(fewer) {
					a = fewer
				}
			}
			return text
		}
	}
	panic(last)
}

// settle finds every claim to hold. Its first rounds learn which exponentials and which long sums there are.
func (p *prover) settle(claims []claim) {
	const mostRounds = 6
	for round := 1; round == 1 || p.hasGrown && round <= mostRounds; round++ {
		p.startAgain()
		err := catch(func() {
			for _, n := range p.used {
				if n.kind == loop && p.extremeOf(n) == term.Const { // its pattern keeps the sums that are written out short
					p.formOf(n)
				}
			}
			for _, c := range claims {
				p.formOf(c.sides[0])
				p.formOf(c.sides[1])
			}
		})
		if err != nil && (!p.hasGrown || !IsObstacle(err)) {
			panic(err)
		}
	}
	for _, c := range claims {
		p.eliminate(c)
	}
}
