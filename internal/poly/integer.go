// Package poly has exact integer expressions and conditions on them, in normal forms.
//
// An Int is a polynomial over atoms: variables, quotients, remainders, choices, tables and unknown functions.
// A Cond is a decision diagram (Bryant, 1986) over comparisons of Ints. Both are interned, so equal
// forms are equal pointers. Every Int carries an interval, which decides most comparisons at once.
package poly

import (
	"cmp"
	"errors"
	"math/big"
	"slices"
	"strconv"
)

// ErrTooLarge is the panic of a pool that has grown past any use.
var ErrTooLarge = errors.New("the expressions grow too large")

const maxExpressions = 2 << 20

// A Pool interns expressions. It is for one goroutine.
type Pool struct {
	ints     map[string]*Int
	atoms    map[atomKey]*Atom
	literals map[literalKey]*literal
	nodes    map[[3]int]*Cond
	choices  map[[3]*Cond]*Cond
	tables   map[string]string // the name of each, by its entries
	serial   int

	Zero, One   *Int
	True, False *Cond
}

func NewPool() *Pool {
	p := &Pool{
		ints: map[string]*Int{}, atoms: map[atomKey]*Atom{}, literals: map[literalKey]*literal{},
		nodes: map[[3]int]*Cond{}, choices: map[[3]*Cond]*Cond{}, tables: map[string]string{},
	}
	p.Zero, p.One = p.Const(0), p.Const(1)
	p.True, p.False = &Cond{pool: p, id: p.next()}, &Cond{pool: p, id: p.next()}
	return p
}

func (p *Pool) next() int {
	p.serial++
	if p.serial > maxExpressions {
		panic(ErrTooLarge)
	}
	return p.serial
}

// A Mark says what kind of variable an expression depends on.
type Mark uint8

// The marks. An expression with none depends only on the sizes.
const (
	Run     Mark = 1 << iota // varies with the inputs or within a run, but not between threads
	Block                    // varies between blocks
	Thread                   // varies between the threads of a block
	Lane                     // may vary between them even in the same round of every loop
	Opaque                   // may have any bits
	Address                  // holds the address of an array
)

// Traits are what an expression inherits from its variables.
type Traits struct {
	Marks Mark
	depth int
}

func (t Traits) Has(marks Mark) bool { return t.Marks&marks != 0 }

func (t *Traits) inherit(other Traits) {
	t.Marks, t.depth = t.Marks|other.Marks, max(t.depth, other.depth)
}

// A Term is a coefficient times a product of atoms, which are in order.
type Term struct {
	Coefficient *big.Int
	Factors     []*Atom
}

// An Int is a sum of terms, the constant one last. It is immutable.
type Int struct {
	Terms     []Term
	Low, High *big.Int
	Traits
	pool *Pool
	id   int
}

func compareFactors(a, b []*Atom) int {
	return cmp.Or(len(b)-len(a), slices.CompareFunc(a, b, func(x, y *Atom) int { return x.id - y.id }))
}

// Sum adds terms in any order.
func (p *Pool) Sum(terms ...Term) *Int {
	terms = slices.Clone(terms)
	slices.SortFunc(terms, func(a, b Term) int { return compareFactors(a.Factors, b.Factors) })
	merged := terms[:0]
	for _, t := range terms {
		if last := len(merged) - 1; last >= 0 && slices.Equal(merged[last].Factors, t.Factors) {
			merged[last].Coefficient = new(big.Int).Add(merged[last].Coefficient, t.Coefficient)
		} else {
			merged = append(merged, t)
		}
	}
	merged = slices.DeleteFunc(merged, func(t Term) bool { return t.Coefficient.Sign() == 0 })
	key := make([]byte, 0, 64)
	for _, t := range merged {
		if t.Coefficient.IsInt64() {
			key = strconv.AppendInt(append(key, ' '), t.Coefficient.Int64(), 16)
		} else {
			key = t.Coefficient.Append(append(key, ' '), 16)
		}
		for _, f := range t.Factors {
			key = strconv.AppendInt(append(key, '*'), int64(f.id), 32)
		}
	}
	if known := p.ints[string(key)]; known != nil {
		return known
	}
	x := &Int{Terms: merged, Low: new(big.Int), High: new(big.Int), pool: p, id: p.next()}
	for _, t := range merged {
		low, high := t.Coefficient, t.Coefficient
		for _, f := range t.Factors {
			low, high = productRange(low, high, f.Low, f.High)
			x.inherit(f.Traits)
		}
		x.Low.Add(x.Low, low)
		x.High.Add(x.High, high)
	}
	p.ints[string(key)] = x
	return x
}

func productRange(a, b, c, d *big.Int) (low, high *big.Int) {
	corners := []*big.Int{new(big.Int).Mul(a, c), new(big.Int).Mul(a, d), new(big.Int).Mul(b, c), new(big.Int).Mul(b, d)}
	return least(corners...), greatest(corners...)
}

func least(all ...*big.Int) *big.Int    { return slices.MinFunc(all, (*big.Int).Cmp) }
func greatest(all ...*big.Int) *big.Int { return slices.MaxFunc(all, (*big.Int).Cmp) }

var one = big.NewInt(1)

func (p *Pool) Const(n int64) *Int { return p.Big(big.NewInt(n)) }

func (p *Pool) Big(n *big.Int) *Int { return p.Sum(Term{Coefficient: new(big.Int).Set(n)}) }

// Power returns 2 to the n.
func (p *Pool) Power(n int) *Int { return p.Big(new(big.Int).Lsh(one, uint(n))) }

func (x *Int) Pool() *Pool { return x.pool }

// IsConst reports whether x has one value, which is then x.Low.
func (x *Int) IsConst() bool { return len(x.Terms) == 0 || x.Terms[0].Factors == nil }

// Int64 returns the value of a small constant.
func (x *Int) Int64() (int64, bool) { return x.Low.Int64(), x.IsConst() && x.Low.IsInt64() }

func (x *Int) Constant() *big.Int {
	if n := len(x.Terms); n > 0 && x.Terms[n-1].Factors == nil {
		return x.Terms[n-1].Coefficient
	}
	return new(big.Int)
}

func (x *Int) Add(y *Int) *Int { return x.pool.Sum(slices.Concat(x.Terms, y.Terms)...) }

func (x *Int) Plus(n int64) *Int { return x.Add(x.pool.Const(n)) }

func (x *Int) Sub(y *Int) *Int { return x.Add(y.Times(-1)) }

func (x *Int) Times(n int64) *Int { return x.Mul(x.pool.Const(n)) }

func (x *Int) Mul(y *Int) *Int {
	var terms []Term
	for _, t := range y.Terms {
		terms = append(terms, x.times(t)...)
	}
	return x.pool.Sum(terms...)
}

func (x *Int) times(t Term) []Term {
	terms := make([]Term, len(x.Terms))
	for i, own := range x.Terms {
		terms[i] = Term{new(big.Int).Mul(own.Coefficient, t.Coefficient), slices.Concat(own.Factors, t.Factors)}
		slices.SortFunc(terms[i].Factors, func(f, g *Atom) int { return f.id - g.id })
	}
	return terms
}

// Split returns the q and r of x = a·q + r in which r has no factor a.
func (x *Int) Split(a *Atom) (q, r *Int) {
	var with, without []Term
	for _, t := range x.Terms {
		if i := slices.Index(t.Factors, a); i >= 0 {
			with = append(with, Term{t.Coefficient, slices.Concat(t.Factors[:i], t.Factors[i+1:])})
		} else {
			without = append(without, t)
		}
	}
	return x.pool.Sum(with...), x.pool.Sum(without...)
}

// Content returns the greatest common divisor of the coefficients, leaving out the constant term.
func (x *Int) Content() *big.Int {
	g := new(big.Int)
	for _, t := range x.Terms {
		if t.Factors != nil {
			g.GCD(nil, nil, g, t.Coefficient)
		}
	}
	return g
}

// shrink divides each coefficient by g, rounding down.
func (x *Int) shrink(g *big.Int) *Int {
	terms := slices.Clone(x.Terms)
	for i, t := range terms {
		terms[i].Coefficient = new(big.Int).Div(t.Coefficient, g)
	}
	return x.pool.Sum(terms...)
}

// Complexity grows with the size of x, so that a caller can give up on a hash function.
func (x *Int) Complexity() int {
	if len(x.Terms) == 0 {
		return 0
	}
	return len(x.Terms) + 8*len(x.Terms[0].Factors) + 2*x.depth + x.Terms[0].Coefficient.BitLen()/4
}
