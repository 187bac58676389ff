package shapes

import (
	"cmp"
	"container/heap"
	"iter"
	"math"
	"slices"
)

// maxSteps bounds the work of looking through ranges that depend on other sizes.
const maxSteps = 1 << 18

// with returns values and one more, for the next size.
func (s *Spec) with(values []Constant, n Number) []Constant {
	return append(slices.Clip(values), Constant{s.sizes[len(values)].name.text, n})
}

// A combination has a value for each size, or for those before one that has none.
type combination struct {
	values []Constant
	weight float64 // the product of the sizes that vary, which stands for the work
	// Each combination is reached once, by advancing sizes from left to right. raised is
	// the one that was last advanced.
	raised int
	err    error
}

func (s *Spec) weigh(values []Constant) combination {
	c := combination{values: values, weight: 1}
	for i, v := range values {
		if s.sizes[i].varies() && !v.IsReal {
			c.weight *= max(v.Real, 0) + 1
		}
	}
	return c
}

func (c combination) compare(d combination) int {
	if order := cmp.Compare(c.weight, d.weight); order != 0 {
		return order
	}
	return slices.CompareFunc(c.values, d.values, func(a, b Constant) int { return a.compare(b.Number) })
}

// complete gives the remaining sizes the values that they have in model, where they may, or else their least.
func (s *Spec) complete(values, model []Constant) combination {
	var err error
	for len(values) < len(s.sizes) {
		var d domain
		d, err = s.domain(values)
		n, ok := d.first()
		if err != nil || !ok {
			break
		}
		if model != nil && d.contains(model[len(values)].Number) {
			n = model[len(values)].Number
		}
		values = s.with(values, n)
	}
	c := s.weigh(values)
	c.err = err
	return c
}

type frontier []combination

func (f frontier) Len() int           { return len(f) }
func (f frontier) Less(i, j int) bool { return f[i].compare(f[j]) < 0 }
func (f frontier) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(c any)        { *f = append(*f, c.(combination)) }

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}

// All yields every combination of sizes, lazily and smallest first. A combination at which
// a declaration cannot be evaluated comes as an *Error. One at which a range is empty is
// left out, and it is an error if all are.
func (s *Spec) All() iter.Seq2[Instance, error] {
	return func(yield func(Instance, error) bool) {
		pending := &frontier{s.complete(nil, nil)}
		var empty int // the last size that had no value
		found, skipped := false, 0
		for pending.Len() > 0 && skipped < maxSteps {
			c := heap.Pop(pending).(combination)
			if c.err == nil && len(c.values) < len(s.sizes) {
				empty = len(c.values)
				skipped++
			} else {
				in, err := Instance{}, c.err
				if err == nil {
					in, err = s.instance(c.values)
				}
				found, skipped = true, 0
				if !yield(in, err) {
					return
				}
			}
			s.pushSuccessors(pending, c)
		}
		if pending.Len() > 0 || !found {
			yield(Instance{}, s.emptiness(empty, pending.Len() > 0))
		}
	}
}

func (s *Spec) emptiness(size int, hasGivenUp bool) error {
	d := s.sizes[size]
	message := "the range of " + d.text + " is empty"
	if conditions := s.conditionsOn(size); len(conditions) > 0 {
		message = "no value of " + d.text + " meets " + conjunction(conditions)
	}
	if hasGivenUp {
		message += " at too many sizes: narrow the ranges before it"
	}
	return &Error{d.name.offset, message}
}

func (s *Spec) pushSuccessors(pending *frontier, c combination) {
	for i := c.raised; i < len(c.values); i++ {
		if !s.sizes[i].varies() {
			continue
		}
		d, _ := s.domain(c.values[:i]) // it has been evaluated already
		if next, ok := d.after(c.values[i].Number); ok {
			successor := s.complete(s.with(c.values[:i], next), nil)
			successor.raised = i
			heap.Push(pending, successor)
		}
	}
}

// Count returns the number of combinations. It is math.MaxInt64 if there are more, or if
// a range depends on a size that has too many values to go through.
func (s *Spec) Count() int64 {
	// A size steers if the choices of a later one depend on it.
	steers := make([]bool, len(s.sizes))
	for i, d := range slices.Backward(s.sizes) {
		for j := i + 1; j < len(s.sizes) && !steers[i]; j++ {
			conditions := s.conditionsOn(j)
			matters := steers[j] || s.sizes[j].varies() || len(conditions) > 0
			steers[i] = matters && s.sizes[j].mentions(func(name string) bool { return name == d.name.text }) ||
				slices.ContainsFunc(conditions, func(c condition) bool { return c.names(d.name.text) })
		}
	}
	steps, budget := int64(0), int64(maxSteps)
	if s.conditions != nil {
		budget = maxSifted // each step searches a range
	}
	var count func(values []Constant) int64
	count = func(values []Constant) (total int64) {
		i := len(values)
		if i == len(s.sizes) {
			return 1
		}
		d, err := s.domain(values)
		n, ok := d.first()
		switch {
		case err != nil && !steers[i] && !s.sizes[i].varies():
			return count(s.with(values, integer(0))) // it may be well defined at the other sizes
		case err != nil:
			return 1
		case ok && !steers[i]:
			return saturatingMultiply(d.count(), count(s.with(values, n)))
		}
		steps = saturatingAdd(steps, d.count())
		for ; ok && steps <= budget; n, ok = d.after(n) {
			total = saturatingAdd(total, count(s.with(values, n)))
		}
		return total
	}
	if total := count(nil); steps <= budget {
		return total
	}
	return math.MaxInt64
}

// Smaller returns instances in which one size with a range is lower than in the given one: for each
// such size its least value, then values that halve the distance. The others keep their values
// where they may.
func (s *Spec) Smaller(in Instance) (smaller []Instance) {
	for i, c := range in.Constants {
		d, err := s.domain(in.Constants[:i])
		if err != nil || c.IsReal {
			continue
		}
		for _, r := range d.spans {
			top := min(c.Int, r.last+r.step)
			for steps := (top - r.first) / r.step; steps > 0; steps /= 2 {
				lower := r.first + ((top-r.first)/r.step-steps)*r.step
				values := s.complete(s.with(in.Constants[:i], integer(lower)), in.Constants).values
				if len(values) < len(s.sizes) {
					continue
				}
				if instance, err := s.instance(values); err == nil {
					smaller = append(smaller, instance)
				}
			}
		}
	}
	return smaller
}

// Reduced returns an instance in which each size is less than twice a modulus, and has the remainder that it has in the given
// one. Those that are computed from others follow. It may be outside the declared ranges, but meets the conditions.
func (s *Spec) Reduced(in Instance, modulus int64) (_ Instance, ok bool) {
	var values []Constant
	for i, c := range in.Constants {
		if s.sizes[i].mentions(func(string) bool { return true }) {
			all := s.complete(values, in.Constants).values
			if len(all) <= i {
				return Instance{}, false
			}
			c = all[i]
		} else if !c.IsReal && c.Int >= 2*modulus {
			c.Number = integer(modulus + c.Int%modulus)
		}
		values = append(values, c)
	}
	if ok, err := s.meets(values); !ok || err != nil {
		return Instance{}, false
	}
	instance, err := s.instance(values)
	return instance, err == nil
}
