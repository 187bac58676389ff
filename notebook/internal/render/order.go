package render

import (
	"fmt"
	"slices"
	"strings"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/internal/numeral"
	"warpproof/verifier"
)

// orders says how the launches of a witness were scheduled, where that matters.
func (d *Document) orders(r *verifier.Report) {
	const maxLaunches = 3
	orders := lists.Filter(r.Witness.Orders, func(o verifier.Order) bool {
		return len(o.Blocks) > 1 || o.Interleaved || o.ReversedThreads || o.Stale
	})
	if len(orders) == 0 {
		return
	}
	var clauses []string
	for _, o := range orders[:min(len(orders), maxLaunches)] {
		kernel := clip(o.Kernel, maxLine)
		switch {
		case o.Launch > 1 || len(orders) > 1:
			kernel += fmt.Sprintf(" (launch %d of %s)", o.Launch, o.Program)
		case len(r.Programs) > 1:
			kernel += " in " + o.Program
		}
		clauses = append(clauses, describeOrder(o, kernel))
	}
	if rest := len(orders) - maxLaunches; rest > 0 {
		clauses = append(clauses, fmt.Sprintf("later launches run as the JSON report says (%d more)", rest))
	}
	ending := ". A GPU may do otherwise."
	if o := orders[0]; len(orders) == 1 && !o.Interleaved && !o.ReversedThreads && !o.Stale {
		ending = ". A GPU may choose another."
	}
	d.paragraph("This shows when " + strings.Join(clauses, "; and when ") + ending)
}

func describeOrder(o verifier.Order, kernel string) string {
	var clauses []string
	of := " of " + kernel // only the first clause names it
	add := func(subject, rest string) {
		clauses, of = append(clauses, subject+of+" "+rest), ""
	}
	switch hasOrder := len(o.Blocks) > 1; {
	case hasOrder && o.Interleaved:
		add("the blocks", "take turns at each signal, in the order "+listBlocks(o))
	case hasOrder:
		add("the blocks", "run in the order "+listBlocks(o))
	case o.Interleaved:
		add("the threads", "take turns at each signal")
	}
	if o.ReversedThreads {
		add("later warps and lanes", "go first")
	}
	if o.Stale {
		add("a volatile load", "sees an older value")
	}
	return strings.Join(clauses, ", and ")
}

// listBlocks gives "2, 0, 1" or "5, 4, ..., 0". It lists only the start of a long or irregular order.
func listBlocks(o verifier.Order) string {
	const shortestRun, maxParts = 5, 12
	ranks := linearIndices(o.Blocks)
	name := func(i int) string { return indices.Dim3(o.Blocks[i]) }
	if slices.ContainsFunc(o.Blocks, func(b [3]int) bool { return b[1] != 0 || b[2] != 0 }) {
		name = func(i int) string { return fmt.Sprintf("(%d,%d,%d)", o.Blocks[i][0], o.Blocks[i][1], o.Blocks[i][2]) }
	}
	var parts []string
	at := 0
	for at < len(ranks) && len(parts) < maxParts {
		end := min(at+2, len(ranks))
		for end < len(ranks) && ranks[end]-ranks[end-1] == ranks[at+1]-ranks[at] {
			end++
		}
		if end-at >= shortestRun {
			parts, at = append(parts, name(at), name(at+1), "...", name(end-1)), end
		} else {
			parts, at = append(parts, name(at)), at+1
		}
	}
	text := strings.Join(parts, ", ")
	if rest := max(o.Count, int64(len(ranks))) - int64(at); rest > 0 {
		text += " and " + numeral.Grouped(rest) + " more"
	}
	return text
}

// linearIndices numbers blocks through the smallest grid that holds them.
func linearIndices(blocks [][3]int) []int {
	width, height := 1, 1
	for _, b := range blocks {
		width, height = max(width, b[0]+1), max(height, b[1]+1)
	}
	return lists.Map(blocks, func(b [3]int) int { return b[0] + width*(b[1]+height*b[2]) })
}
