package poly

// A Comparison is Side == 0 or Side >= 0, in the form in which conditions hold it.
type Comparison struct {
	Side    *Int
	IsEqual bool
}

func (c Comparison) Cond() *Cond { return c.Side.sign(c.IsEqual) }

// Decision returns the comparison that c, which is not constant, makes first, and what is left of c either way.
func (c *Cond) Decision() (first Comparison, yes, no *Cond) {
	return Comparison{c.literal.x, c.literal.isEqual}, c.yes, c.no
}

// MapComparisons replaces each comparison of c by a condition.
func (c *Cond) MapComparisons(replace func(Comparison) *Cond) *Cond {
	results, replacements := map[*Cond]*Cond{}, map[Comparison]*Cond{}
	var rebuild func(*Cond) *Cond
	rebuild = func(c *Cond) *Cond {
		if c.IsConst() {
			return c
		}
		if results[c] == nil {
			first, yes, no := c.Decision()
			if replacements[first] == nil {
				replacements[first] = replace(first)
			}
			results[c] = replacements[first].Choose(rebuild(yes), rebuild(no))
		}
		return results[c]
	}
	return rebuild(c)
}

// Comparisons lists those of c.
func (c *Cond) Comparisons() (all []Comparison) {
	c.MapComparisons(func(each Comparison) *Cond {
		all = append(all, each)
		return each.Cond()
	})
	return all
}
