package coq

import (
	"math/bits"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/reading"
	"warpproof/verifier/internal/term"
)

// An option is a law that a proof uses only if it must, since it may cost time or a hypothesis.
type option uint16

const (
	cancels         option = 1 << iota // a divisor is taken not to be 0
	splitsFinely                       // an exponential is a product over every monomial of its exponent
	findsKinks                         // a choice whose values meet is a polynomial in max(d, 0)
	talliesExtremes                    // long extremes are compared
	opensFunctions                     // tanh and its relatives are written with exp
	splitsProducts                     // a logarithm or a root of a product is taken factor by factor
	dropsSentinels                     // a huge constant is taken to lose every maximum
	takesCases
)

// mostWork is where the search gives up on further options, so that a refusal comes in a few seconds.
const mostWork = 300_000

// An approach is how to go about a proof. The plainest that works gives the theorem with the fewest hypotheses.
type approach struct {
	options  option
	readings []reading.Reading
}

func (a approach) has(o option) bool { return a.options&o != 0 }

// optionsFor returns those that have something to act on in a node.
func optionsFor(n *node) option {
	switch isCall := n.op == term.Call; {
	case n.kind == number && len(n.huge) > 0:
		return dropsSentinels
	case n.op == term.Div:
		return cancels
	case n.op == term.Max || n.op == term.Min || n.op == term.Abs || n.op == term.Select:
		return findsKinks | takesCases
	case isCall && term.Sinh <= n.f && n.f <= term.Tanh:
		return opensFunctions | splitsFinely | cancels
	case isCall && n.f == term.Exp:
		return splitsFinely
	case n.isCallOfProduct():
		return splitsProducts
	}
	return 0
}

// combinations returns those of up to three options, the fewest first, and those with cases last.
func combinations() (all []option) {
	for options := range takesCases << 1 {
		if bits.OnesCount16(uint16(options)) <= 3 {
			all = append(all, options)
		}
	}
	cost := func(o option) int { return int(o&takesCases) + bits.OnesCount16(uint16(o)) }
	slices.SortStableFunc(all, func(a, b option) int { return cost(a) - cost(b) })
	return all
}

// certificate tries the approaches from the plainest on, and then drops the readings that are not needed.
func (g *graph) certificate(claims []claim) (text string) {
	ways := [][]reading.Reading{nil}
	if readings := reading.Propose(g.literals); !g.Strict && len(readings) > 0 {
		ways = append(ways, readings)
	}
	var last error
	works := func(a approach) bool {
		err := catch(func() { text = g.follow(a, claims) })
		if err != nil && !IsObstacle(err) {
			panic(err)
		} else if a.options == 0 {
			last = err
		}
		return err == nil
	}
	for _, options := range combinations() {
		for _, readings := range ways {
			a := approach{options, readings}
			if options&^g.useful != 0 || options&^cancels != 0 && g.work > mostWork || !works(a) {
				continue
			}
			for i := len(readings) - 1; i >= 0; i-- {
				if fewer := (approach{options, slices.Delete(slices.Clone(a.readings), i, i+1)}); works(fewer) {
					a = fewer
				}
			}
			return text
		}
	}
	panic(last)
}

// follow returns the certificate that an approach gives.
func (g *graph) follow(a approach, claims []claim) string {
	p := newProver(g, a, newTheorem())
	if a.has(takesCases) {
		p.options &^= cancels // only the proof of each case may assume that
		p.settle(claims)
		return p.file(claims, lists.Map(claims, func(c claim) string { return p.newBranch(a, facts{}, nil).prove(c) }))
	}
	p.settle(claims)
	return p.file(claims, lists.Map(claims, p.conclusion))
}

// settle finds the forms of some claims. Its first rounds learn which exponentials and which long sums there are.
func (p *prover) settle(claims []claim) {
	const mostRounds = 6
	for _, c := range claims {
		for _, n := range unguardedIn(c.sides[:]) {
			p.isUnguarded[n.id] = true
		}
	}
	for round := 1; round == 1 || p.hasGrown && round <= mostRounds; round++ {
		p.startAgain()
		err := catch(func() {
			for _, n := range p.used {
				if n.kind == loop && p.extremeOf(n) == term.Const { // its pattern keeps the sums that are written out short
					p.formOf(n)
				}
			}
			for _, c := range claims {
				p.polysOf(c.sides[:])
			}
		})
		if err != nil && (!p.hasGrown || !IsObstacle(err)) {
			panic(err)
		}
	}
}
