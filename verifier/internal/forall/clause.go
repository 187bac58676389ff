package forall

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"warpproof/internal/lists"
	"warpproof/shapes"
)

const intLimit = 1 << 31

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

func allHoldAt(clauses []clause, sizes map[string]int64) bool {
	return !slices.ContainsFunc(clauses, func(one clause) bool { return !one.holdsAt(sizes) })
}
