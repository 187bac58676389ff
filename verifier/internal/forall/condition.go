package forall

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"warpproof/cudaparse"
	"warpproof/internal/lists"
	"warpproof/shapes"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/question"
	"warpproof/verifier/internal/sweep"
)

// A Condition on the sizes is one under which a program that failed is proved safe, at all the declared sizes that meet it.
type Condition struct {
	Expression string `json:"expression"` // as it would follow where in %shapes
	Assertion  string `json:"assertion"`  // in C++ or Python
}

const (
	searchShare = 30 // the search gets one part in so many of the time limit, since the failure is the answer
	pythonShare = 10 // which has several parts to prove each time
	largestTile = 1 << 10
	intLimit    = 1 << 31
)

// A clause says that a product of sizes is a multiple of a number, or else below it.
type clause struct {
	factors    []string
	number     int64
	isMultiple bool
}

func (c clause) product(sizes map[string]int64) *big.Int {
	product := big.NewInt(1)
	for _, name := range c.factors {
		product.Mul(product, big.NewInt(sizes[name]))
	}
	return product
}

func (c clause) holdsAt(sizes map[string]int64) bool {
	if c.isMultiple {
		return new(big.Int).Mod(c.product(sizes), big.NewInt(c.number)).Sign() == 0
	}
	return c.product(sizes).Cmp(big.NewInt(c.number)) < 0
}

// format takes the suffix that makes a number 64 bits wide, since a product of ints would wrap.
func (c clause) format(wide string) string {
	product := strings.Join(c.factors, " * ")
	if len(c.factors) > 1 && wide != "" {
		product = "1" + wide + " * " + product
	}
	switch {
	case c.isMultiple:
		return fmt.Sprintf("%s %% %d == 0", product, c.number)
	case c.number == intLimit:
		return fmt.Sprintf("%s < (1%s << 31)", product, wide)
	}
	return fmt.Sprintf("%s <= %d", product, c.number-1)
}

func conjunction(clauses []clause, wide string) string {
	return strings.Join(lists.Map(clauses, func(c clause) string { return c.format(wide) }), " && ")
}

// pythonAssertion calls a size what a wrapper can, if it is a dimension of an input.
func pythonAssertion(clauses []clause, spec *shapes.Spec) string {
	spell := func(size string) string {
		if tensor, axis := spec.Dimension(size); tensor != "" {
			return fmt.Sprintf("%s.shape[%d]", tensor, axis)
		}
		return size
	}
	tests := lists.Map(clauses, func(c clause) string {
		c.factors = lists.Map(c.factors, spell)
		return strings.Replace(c.format(""), "(1 << 31)", "2**31", 1)
	})
	return "assert " + strings.Join(tests, " and ")
}

// A conditionSearch guesses with the protocol alone, which needs no run.
type conditionSearch struct {
	*partition
	ctx     context.Context
	spec    *shapes.Spec
	failing map[string]int64
}

// FindCondition is for a sweep that has failed. It returns nil if no simple condition was proved in time.
func FindCondition(ctx context.Context, s *sweep.Sweep, spec *shapes.Spec, anew func() *question.Question) *Condition {
	isPython, limit := s.Question.Subjects[0].Source.Language == cudaparse.Python, s.Question.Timeout/searchShare
	if isPython {
		limit = s.Question.Timeout / pythonShare
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	c := &conditionSearch{partition: newPartition(s.Question, spec), ctx: ctx, spec: spec, failing: s.Sizes}
	for _, guess := range c.guesses() {
		if !c.seemsSafe(guess) {
			continue
		}
		switch clauses := c.weaken(guess); {
		case !c.isProved(clauses, anew()):
		case isPython:
			return &Condition{conjunction(clauses, ""), pythonAssertion(clauses, c.declared)}
		default:
			return &Condition{conjunction(clauses, ""), "assert(" + conjunction(clauses, "LL") + ");"}
		}
	}
	return nil
}

// guesses returns whole tiles with tensors that an int can index, and then each size below that of the failure.
func (c *conditionSearch) guesses() (guesses [][]clause) {
	families, err := c.spec.Families(nil)
	if err != nil {
		return nil
	}
	least, greatest := map[string]int64{}, map[string]int64{}
	for _, f := range families {
		for _, v := range f.Variables {
			least[v.Name], greatest[v.Name] = v.Low.Int64()*v.Unit, max(greatest[v.Name], v.High.Int64()*v.Unit)
		}
	}
	var tiles, bounds []clause
	for _, name := range lists.Filter(c.spec.Names(), func(name string) bool { return greatest[name] > 0 }) {
		tile := int64(largestTile)
		for 2*tile > greatest[name] && tile > 1 { // one multiple alone would say little
			tile /= 2
		}
		// A partial tile fails early. Where only large sizes fail, a multiple could be safe by chance.
		if tile > 1 && c.failing[name] <= least[name]+2*largestTile {
			tiles = append(tiles, clause{[]string{name}, tile, true})
		}
		// Below a few, a kernel is often safe only because it has nothing to do.
		const fewSizes = 16
		if c.failing[name] >= least[name]+fewSizes {
			guesses = append(guesses, []clause{{[]string{name}, c.failing[name], false}})
		}
	}
	atMost := maps.Clone(c.failing)
	maps.Copy(atMost, greatest)
	for _, factors := range c.spec.Volumes() {
		if bound := (clause{factors, intLimit, false}); !bound.holdsAt(atMost) {
			bounds = append(bounds, bound)
		}
	}
	return slices.Concat([][]clause{slices.Concat(tiles, bounds)}, guesses)
}

// weaken drops each clause that is not needed, and halves each tile while it can.
func (c *conditionSearch) weaken(clauses []clause) []clause {
	for i := 0; i < len(clauses); i++ {
		if fewer := slices.Delete(slices.Clone(clauses), i, i+1); c.seemsSafe(fewer) {
			clauses, i = fewer, i-1
		}
	}
	for i := range clauses {
		for finer := slices.Clone(clauses); clauses[i].isMultiple && clauses[i].number > 2; clauses[i] = finer[i] {
			finer[i].number /= 2
			if !c.seemsSafe(finer) {
				break
			}
		}
	}
	return clauses
}

func (c *conditionSearch) seemsSafe(clauses []clause) bool {
	if c.ctx.Err() != nil || !slices.ContainsFunc(clauses, func(one clause) bool { return !one.holdsAt(c.failing) }) {
		return false
	}
	parts, err := c.parts(c.ctx, conjunction(clauses, ""))
	isSafe := true
	for i := 0; i < len(parts) && isSafe && err == nil; i++ {
		err = parts[i].eachBuild(c.ctx, 0, func(subject protocol.Subject) (isDone bool, err error) {
			subject.SkipsUnwritten = subject.Speculates
			result, err := protocol.Check(c.ctx, subject, func(lead protocol.Lead) bool { return lead.Kind != protocol.Overflow })
			isSafe = result.Shown == nil && result.Open == nil
			return !isSafe, err
		})
	}
	return isSafe && err == nil
}

// isProved asks the question again with the condition in its shapes, as the user would.
func (c *conditionSearch) isProved(clauses []clause, q *question.Question) bool {
	narrowed, err := c.spec.Where(conjunction(clauses, ""))
	if err != nil {
		return false
	}
	ctx, cancel := q.Limit(c.ctx)
	defer cancel()
	s := sweep.New(q)
	_, err = Check(ctx, s, narrowed)
	return err == nil && s.IsClean() && s.Coverage == sweep.AllSizes
}
