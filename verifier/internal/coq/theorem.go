package coq

import (
	"fmt"
	"slices"
	"strings"

	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A theorem has what the provers of all its cases share.
type theorem struct {
	hypotheses strings.Builder
	conditions map[string]string // the name of each, by its statement
	isRead     map[*node]bool    // constants that are variables with a hypothesis
	preludes   map[string]bool
}

func newTheorem() *theorem {
	return &theorem{conditions: map[string]string{}, isRead: map[*node]bool{}, preludes: map[string]bool{}}
}

// The conditions under which an operation is defined.
const (
	isNotZero     = "%s <> 0"
	isPositive    = "0 < %s"
	isNotNegative = "0 <= %s"
)

// hypothesis returns the name of one.
func (t *theorem) hypothesis(statement, where string) string {
	return memo.Get(t.conditions, statement, func() string {
		name := fmt.Sprint("condition", len(t.conditions)+1)
		fmt.Fprintf(&t.hypotheses, "Hypothesis %s : %s. %s\n", name, statement, comment(where))
		return name
	})
}

// unguardedIn returns the nodes that count whichever way each selection goes.
func unguardedIn(roots []*node) (all []*node) {
	seen := map[*node]bool{}
	for pending := slices.Clone(roots); len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if seen[n] {
			continue
		}
		seen[n], all = true, append(all, n)
		if n.kind == operation && n.op == term.Select {
			pending = append(pending, n.args[0])
		} else {
			pending = append(pending, n.args...)
		}
	}
	return all
}

// assume returns a proof that a node meets a condition, which is a hypothesis unless it plainly holds. One for every index, or for both
// arms of a selection, would say too much, and could leave no input that meets them all.
func (p *prover) assume(n, user *node, condition string) string {
	if form := p.formOf(n); form.isPositive() && (condition == isPositive || condition == isNotNegative) {
		return memo.Get(p.written, any([2]any{n, condition}), func() string {
			last := map[string]string{isPositive: "positive", isNotNegative: "apply Rlt_le; positive"}[condition]
			return p.lemma(p.newName("holds"), n.params, fmt.Sprintf(condition, p.text(n)), p.opening().rewrite(n).then(last))
		})
	}
	isCopy := p.originals[n] != nil && !p.originals[n].isAuxiliary
	switch {
	case n.params != 0 || n.isAuxiliary && !isCopy:
		refuse("an operation %s is only defined for some of the values that its loop may meet", p.describe(user))
	case !p.isUnguarded[user.id]:
		refuse("an operation %s is only defined for some values, and a selection guards it", p.describe(user))
	case !isCopy:
		return p.hypothesis(fmt.Sprintf(condition, n), p.describe(user))
	}
	return memo.Get(p.written, any([2]any{n, condition}), func() string {
		name := p.newName("needed")
		fmt.Fprintf(&p.proof, "Hypothesis %s : %s.\n", name, fmt.Sprintf(condition, n))
		p.needs = append(p.needs, need{n, user, condition})
		return name
	})
}
