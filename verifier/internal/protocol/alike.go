package protocol

import (
	"encoding/binary"
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

// After a reduction by butterflies every lane has the result, and Triton lets them all store it. That is no race if the
// values are equal, which is shown by numbering them (Alpern, Wegman and Zadeck, 1988) in each thread.

// A class is a number for a value. Two threads in the same round have equal values if those have one class.
type class int32

// A classifier gives the classes of an expression in each thread of a launch whose threads all wait together.
type classifier struct {
	*launch
	sources sources
	// ignoresRounding is set for Triton's own memory, where the machine lets a product be fused in one copy only.
	ignoresRounding bool
	numbers         map[string]class
	known           map[any][]class
	// carried starts with all threads alike for each value that a loop carries, and is refined until a round keeps it.
	carried []*partition
}

type partition struct {
	*carried
	classes []class
}

// classify returns the classes of what two writes store, or nil.
func (c *checker) classify(a, b event[*access]) (values [2][]class) {
	l := a.launch
	if l.waitsDiverge || l.hasNamedBarriers || !l.hasFixedBlock() {
		return values
	}
	key := classifierKey{l, l.isTriton && a.node.array.space == ir.Shared}
	if c.classifiers[key] == nil {
		c.classifiers[key] = &classifier{l, c.protocol.sources, key.ignoresRounding, map[string]class{}, map[any][]class{}, nil}
	}
	for k := c.classifiers[key]; ; clear(k.known) {
		values = [2][]class{k.integer(a.node.value), k.integer(b.node.value)}
		if !k.refine() {
			return values
		}
	}
}

type classifierKey struct {
	launch          *launch
	ignoresRounding bool
}

// refine parts the threads that start a loop with different values, or get them in a round, and reports whether there were any.
func (k *classifier) refine() (hasSplit bool) {
	count := func(classes []class) int { return len(slices.Compact(slices.Sorted(slices.Values(classes)))) }
	for i := 0; i < len(k.carried); i++ { //nolint:intrange // the list may grow
		p, finer := k.carried[i], k.distinct("unset")
		if p.next != nil {
			finer = k.combine("round", false, p.classes, k.integer(p.entry), k.integer(p.next))
		}
		if count(finer) > count(p.classes) {
			p.classes, hasSplit = finer, true
		}
	}
	return hasSplit
}

func (k *classifier) number(key []byte) class {
	n, ok := k.numbers[string(key)]
	if !ok {
		n = class(len(k.numbers))
		k.numbers[string(key)] = n
	}
	return n
}

// combine returns the classes of a function of some operands, whose order may not matter.
func (k *classifier) combine(function string, commutes bool, operands ...[]class) []class {
	result, own := make([]class, k.threads.Len), make([]class, len(operands))
	key := binary.AppendUvarint([]byte{0}, uint64(k.number([]byte(function))))
	start := len(key)
	for thread := range result {
		for i, operand := range operands {
			own[i] = operand[thread]
		}
		if commutes {
			slices.Sort(own)
		}
		key = key[:start]
		for _, n := range own {
			key = binary.AppendVarint(key, int64(n))
		}
		result[thread] = k.number(key)
	}
	return result
}

func (k *classifier) constants(values []int64) []class {
	return lists.Map(values, func(v int64) class { return k.number(binary.AppendVarint([]byte{1}, v)) })
}

func (k *classifier) distinct(name string) []class {
	return k.combine(name, false, k.constants(k.threads.Int(linear(k.threadIdx, k.block))))
}

func (k *classifier) remember(key any, compute func() []class) []class {
	if k.known[key] == nil {
		k.known[key] = compute()
	}
	return k.known[key]
}

func (k *classifier) integer(x *poly.Int) []class {
	return k.remember(x, func() []class {
		if values := k.threads.Int(x); values != nil {
			return k.constants(values)
		} else if !x.Has(poly.Lane) {
			return k.combine(fmt.Sprintf("%p", x), false)
		} else if a := x.Atom(); a != nil {
			return k.atom(a)
		}
		own, terms := x.Pool().Zero, [][]class{}
		for _, t := range x.Terms {
			if alone := x.Pool().Sum(t); k.threads.Int(own.Add(alone)) != nil {
				own = own.Add(alone)
			} else {
				factors := lists.Map(t.Factors, func(a *poly.Atom) []class { return k.integer(a.Value) })
				terms = append(terms, k.combine(fmt.Sprint("times ", t.Coefficient), true, factors...))
			}
		}
		return k.combine("sum", true, append(terms, k.integer(own))...)
	})
}

func (k *classifier) condition(c *poly.Cond) []class {
	return k.remember(c, func() []class {
		if values := k.threads.Cond(c); values != nil {
			return k.constants(values)
		}
		side, isEqual, yes, no := c.Root()
		return k.choose(side.Test(isEqual), k.condition(yes), k.condition(no), func() []class {
			return k.combine(fmt.Sprint("test ", isEqual), false, k.integer(side))
		})
	})
}

func (k *classifier) choose(test *poly.Cond, yes, no []class, classesOfTest func() []class) []class {
	holds := k.threads.Cond(test)
	if holds == nil {
		return k.combine("choice", false, classesOfTest(), yes, no)
	}
	chosen := slices.Clone(no)
	for thread := range chosen {
		if holds[thread] == 1 {
			chosen[thread] = yes[thread]
		}
	}
	return chosen
}

var commutative = []term.Op{term.Add, term.Mul, term.Min, term.Max, term.And, term.Or, term.Xor, term.MinS, term.MinU, term.MaxS, term.MaxU}

func (k *classifier) atom(a *poly.Atom) []class {
	switch source := k.sources[a.Name].(type) {
	case *definition:
		return k.defined(a, source)
	case term.Operation:
		return k.operation(a, source)
	}
	args := lists.Map(a.Args, k.integer)
	switch a.Kind {
	case poly.Variable:
		return k.distinct(a.Symbol())
	case poly.Choice:
		return k.choose(a.Test, args[0], args[1], func() []class { return k.condition(a.Test) })
	}
	return k.combine(fmt.Sprint("atom ", a.Kind, a.Name), a.Kind == poly.Minimum || a.Kind == poly.Maximum, args...)
}

func (k *classifier) operation(a *poly.Atom, op term.Operation) []class {
	args := lists.Map(a.Args[:op.Arity()], k.integer)
	commutes := slices.Contains(commutative, op.Op) && op.Manner&(term.FirstOnTie|term.AnyOnTie) == 0
	plain := func(o term.Op) string { return fmt.Sprint("real ", o, op.Type) }
	switch {
	case k.ignoresRounding && op.Op == term.MulAdd:
		return k.combine(plain(term.Add), true, k.combine(plain(term.Mul), true, args[:2]...), args[2])
	case k.ignoresRounding && (op.Op == term.Add || op.Op == term.Mul):
		return k.combine(plain(op.Op), true, args...)
	}
	return k.combine(a.Name, commutes, args...)
}

func (k *classifier) defined(a *poly.Atom, d *definition) []class {
	rounds := a.Args[:len(d.counters)]
	if slices.ContainsFunc(rounds, func(x *poly.Int) bool { return x.Has(poly.Lane) }) {
		return k.distinct(a.Symbol())
	}
	switch meaning := d.meaning.(type) {
	case *poly.Int:
		return k.combine(a.Name, false, k.integer(d.at(a).Int(meaning)))
	case *fetched: // nothing writes between the two reads, or that would be a race
		if meaning.by != nil && !meaning.by.isVolatile {
			return k.combine(a.Symbol(), false, k.integer(d.at(a).Int(meaning.offset)))
		}
	case *carried:
		p, ok := lists.Find(k.carried, func(p *partition) bool { return p.carried == meaning })
		if !ok {
			p = &partition{meaning, make([]class, k.threads.Len)}
			k.carried = append(k.carried, p)
		}
		return k.combine(a.Symbol(), false, p.classes)
	case *gathered:
		return k.gathered(a, meaning, d.at(a))
	}
	return k.distinct(a.Symbol())
}

func (k *classifier) gathered(a *poly.Atom, g *gathered, at *poly.Substitution) []class {
	result := k.distinct(a.Symbol())
	switch op := g.op.(type) {
	case *ir.Reduce, *ir.Ballot:
		if g.wait.mask == fullMask {
			return k.combine(a.Symbol(), false, k.constants(k.warps()))
		}
	case *ir.Shuffle:
		if g.result != op.To || g.wait.mask != fullMask {
			break
		}
		offers := k.integer(at.Int(g.operands[op.Offer]))
		for thread, from := range k.shuffled(g.collective, at) {
			if from < len(offers) {
				result[thread] = offers[from]
			}
		}
	}
	return result
}

// shuffled returns the thread that each reads in a shuffle, which may not exist. It is nil unless the thread's index decides that.
func (l *launch) shuffled(c *collective, at *poly.Substitution) (sources []int) {
	op := c.op.(*ir.Shuffle)
	selectors, bounds := l.threads.Int(at.Int(c.operands[op.Selector])), l.threads.Int(at.Int(c.operands[op.Bounds]))
	for thread := 0; thread < min(len(selectors), len(bounds)) && l.hasFixedBlock(); thread++ {
		lane := thread % warpSize
		from, isInRange := op.Mode.Source(lane, int(selectors[thread]&(warpSize-1)), int(bounds[thread]))
		if !isInRange {
			from = lane
		}
		sources = append(sources, thread-lane+from)
	}
	return sources
}

// at puts the rounds that an unknown is of in place of the counters in its meaning.
func (d *definition) at(a *poly.Atom) *poly.Substitution {
	rounds := poly.Values{}
	for i, counter := range d.counters {
		if a.Args[i] != counter {
			rounds[counter.Atom()] = a.Args[i]
		}
	}
	if len(rounds) == 0 {
		return poly.Replacing(func(a *poly.Atom) *poly.Int { return a.Value })
	}
	return rounds.Substitution()
}
