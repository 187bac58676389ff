package protocol

import (
	"warpproof/internal/lists"
	"warpproof/internal/poly"
)

// A width is a launch at the sizes that give its blocks one number of threads. Such a block is quicker to count, and
// counted more exactly, than one that varies.
type width struct {
	launch *launch
	when   *poly.Cond
	*poly.Substitution
}

// widthsOf splits a block such as min(next_pow2(C), 1024) by its few values. Any other launch stays whole.
func (c *counter) widthsOf(l *launch) (widths []width) {
	const maxWidths, sizesTried = 12, 4096
	whole, threads := []width{{l, c.True, poly.Values{}.Substitution()}}, l.block[0]
	sizes := lists.Filter(poly.Atoms(threads), func(a *poly.Atom) bool { return a.Kind == poly.Variable })
	if len(sizes) != 1 || !isOfSizes(threads) || len(threads.Terms) != 1 || len(threads.Terms[0].Factors) != 1 {
		return whole
	}
	size, varying, rest := sizes[0], threads.Terms[0].Factors[0], c.True
	values := varying.Value.Along(size, size.Low.Int64(), sizesTried)
	for i, value := range values {
		when := rest
		if i+1 < len(values) && values[i+1] == value {
			continue
		} else if i+1 < len(values) {
			when = when.And(c.Big(size.Low).Plus(int64(i)).GE(size.Value))
		}
		if len(widths) == maxWidths || !c.refutes(when.And(varying.Value.EQ(c.Const(value)).Not())) {
			return whole
		}
		fixed, fix := *l, poly.Values{varying: c.Const(value)}.Substitution()
		fixed.block[0], fixed.domain = fix.Int(threads), fix.Cond(l.domain)
		widths, rest = append(widths, width{&fixed, when, fix}), size.Value.GE(c.Big(size.Low).Plus(int64(i)+1))
		if rest == c.False {
			break
		}
	}
	if widths == nil {
		return whole
	}
	return widths
}

// count counts a node at each width of its launch.
func (c *counter) count(n node, s scope) {
	for _, w := range c.widths[s.launch] {
		at := scope{guard: w.Cond(s.guard).And(w.when), launch: w.launch, loops: s.loops}
		switch n := n.(type) {
		case *access:
			fixed := n.whole()
			fixed.offset = w.Int(n.offset)
			c.countAccess(fixed, at)
		case *work:
			fixed := *n
			if n.taken != nil {
				fixed.taken = w.Cond(n.taken)
			}
			c.countWork(&fixed, at)
		}
	}
}
