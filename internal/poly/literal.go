package poly

// A Comparison is Side == 0 or Side >= 0, in the form in which conditions hold it.
type Comparison struct {
	Side    *Int
	IsEqual bool
}

func (c Comparison) Cond() *Cond { return c.Side.sign(c.IsEqual) }

// MapComparisons replaces each comparison of c by a condition.
func (c *Cond) MapComparisons(replace func(Comparison) *Cond) *Cond {
	replacements := map[Comparison]*Cond{}
	return c.Rewrite(func(side *Int, isEqual bool) *Cond {
		each := Comparison{side, isEqual}
		if replacements[each] == nil {
			replacements[each] = replace(each)
		}
		return replacements[each]
	})
}

// Comparisons lists those of c.
func (c *Cond) Comparisons() (all []Comparison) {
	c.MapComparisons(func(each Comparison) *Cond {
		all = append(all, each)
		return each.Cond()
	})
	return all
}
