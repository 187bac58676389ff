package poly

import "warpproof/internal/lists"

// Table returns x at so many consecutive values of its only variable. It is nil if a value may not fit in 64 bits.
func (x *Int) Table(v *Atom, first int64, count int) []int64 {
	const chunk = 1024
	var values []int64
	for len(values) < count {
		t := &table{v: v, first: first + int64(len(values)), count: min(chunk, count-len(values)), columns: map[any][]int64{}}
		values = append(values, t.integer(x)...)
		if t.fails {
			return nil
		}
	}
	return values
}

// A table evaluates each part of an expression once, for some values of a variable.
type table struct {
	v       *Atom
	first   int64
	count   int
	columns map[any][]int64
	fails   bool
}

func (t *table) column(of any, value func(row int) int64) []int64 {
	column := make([]int64, t.count)
	for row := range column {
		column[row] = value(row)
	}
	t.columns[of] = column
	return column
}

// integer may wrap on the way, since sums and products that end within 64 bits still come out right.
func (t *table) integer(x *Int) []int64 {
	if t.columns[x] != nil {
		return t.columns[x]
	}
	t.fails = t.fails || !x.Low.IsInt64() || !x.High.IsInt64()
	sum := t.column(x, func(int) int64 { return 0 })
	for _, term := range x.Terms {
		t.fails = t.fails || !term.Coefficient.IsInt64()
		factors, coefficient := lists.Map(term.Factors, t.atom), term.Coefficient.Int64()
		for row := range sum {
			product := coefficient
			for _, factor := range factors {
				product *= factor[row]
			}
			sum[row] += product
		}
	}
	return sum
}

func (t *table) atom(a *Atom) []int64 {
	if t.columns[a] != nil {
		return t.columns[a]
	}
	args := lists.Map(a.Args, t.integer)
	switch a.Kind {
	case Quotient, Remainder:
		return t.column(a, func(row int) int64 { return divide(args[0][row], args[1][row], a.Kind) })
	case Minimum:
		return t.column(a, func(row int) int64 { return min(args[0][row], args[1][row]) })
	case Maximum:
		return t.column(a, func(row int) int64 { return max(args[0][row], args[1][row]) })
	case Choice:
		holds := t.condition(a.Test)
		return t.column(a, func(row int) int64 { return args[1-holds[row]][row] })
	}
	t.fails = t.fails || a != t.v
	return t.column(a, func(row int) int64 { return t.first + int64(row) })
}

func divide(x, d int64, wanted Kind) int64 {
	if d <= 0 {
		return 0
	}
	q, r := x/d, x%d
	if r < 0 {
		q, r = q-1, r+d
	}
	if wanted == Quotient {
		return q
	}
	return r
}

func (t *table) condition(c *Cond) []int64 {
	if t.columns[c] != nil {
		return t.columns[c]
	} else if c.IsConst() {
		return t.integer(c.Indicator())
	}
	side, yes, no := t.integer(c.literal.x), t.condition(c.yes), t.condition(c.no)
	return t.column(c, func(row int) int64 {
		if side[row] == 0 || side[row] > 0 && !c.literal.isEqual {
			return yes[row]
		}
		return no[row]
	})
}
