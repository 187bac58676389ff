package protocol

import (
	"fmt"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/shapes"
)

// A value that nothing wrote is a fault only if it reaches a result, an address or a wait. The proof is a little stricter. It lets
// such a value be computed with, shuffled and selected away, but not be stored, or decide whether anything is accessed.

// A use is some values and tensors that must have been written.
type use struct {
	values []*poly.Int
	views  []*view
}

func (w *walker) requireWritten(s *state, u *use) {
	w.nodes = append(w.nodes, &claim{place: w.place(s), holds: w.True, kind: finding.Uninitialized, use: u})
}

// checkUnwritten rules out uninitialized values in a protocol that has no other fault.
func (c *checker) checkUnwritten(bundles []*bundle, declared []shapes.Tensor) {
	p, written := c.protocol, newCoverage(c, bundles)
	t := newTaint(c, written.misses)
	p.visit(func(n node, s scope) {
		if c.isDone() {
			return
		}
		fault := t.ofNode(n, s)
		for _, v := range viewsReadBy(n) {
			fault = fault.Or(written.missesIn(v, s, written.order[n]))
		}
		c.ruleOut(fault, func() Lead { return leadAt(*n.at(), finding.Uninitialized, "%s", describeUse(n)) }, s.blocks()...)
	})
	for _, tensor := range declared {
		// An output may be left as it is, but not a tensor that is returned in its place.
		result := p.final(tensor.Name)
		if result == nil {
			c.ruleOut(t.True, func() Lead {
				return Lead{Kind: Unmodelled, What: "it is not known which tensor " + tensor.Name + " is"}
			})
		} else if given := result.array.input; given == nil || given.Name != tensor.Name {
			c.ruleOut(written.missesIn(result, scope{guard: t.True}, len(written.order)), func() Lead {
				return Lead{Kind: finding.Uninitialized, What: "the result for " + tensor.Name + " may have elements that nothing wrote"}
			})
		}
	}
}

func describeUse(n node) string {
	switch n := n.(type) {
	case *access:
		return fmt.Sprintf("the %s of %s may depend on a value that nothing wrote", n.verb, n.element())
	case *library:
		return n.name + " may read elements that nothing wrote"
	}
	return "a value that nothing wrote may be used"
}

func viewsReadBy(n node) []*view {
	if k, ok := n.(*claim); ok && k.use != nil {
		return k.use.views
	}
	op, ok := n.(*library)
	if !ok {
		return nil
	}
	args := op.args
	if slices.Contains([]string{"fill_", "zero_", "copy_"}, op.name) {
		args = args[1:]
	}
	views := viewsIn(args)
	for _, arg := range args {
		if scalar, ok := arg.(item); ok {
			views = append(views, scalar.view)
		}
	}
	return views
}
