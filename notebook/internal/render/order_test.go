package render

import (
	"strings"
	"testing"

	"warpproof/internal/lists"
	"warpproof/verifier"
)

func inOrder(blocks ...int) verifier.Order {
	at := lists.Map(blocks, func(x int) [3]int { return [3]int{x} })
	return verifier.Order{Program: "opt", Kernel: "k", Launch: 1, Blocks: at, Count: int64(len(at))}
}

func TestOrderOfBlocksIsShortened(t *testing.T) {
	cut, grid := inOrder(9999, 9998, 9997, 9996, 9995), inOrder()
	cut.Count = 10000
	for i := range 6 {
		grid.Blocks = append(grid.Blocks, [3]int{(5 - i) % 2, (5 - i) / 2})
	}
	for want, o := range map[string]verifier.Order{
		"1, 0":                                 inOrder(1, 0),
		"3, 2, 1, 0":                           inOrder(3, 2, 1, 0),
		"5, 4, ..., 0":                         inOrder(5, 4, 3, 2, 1, 0),
		"3, 0, 1, 2, 4, 5, ..., 8":             inOrder(3, 0, 1, 2, 4, 5, 6, 7, 8),
		"1, 2, ..., 5, 0":                      inOrder(1, 2, 3, 4, 5, 0),
		"0, 2, ..., 8, 1, 3, ..., 9":           inOrder(0, 2, 4, 6, 8, 1, 3, 5, 7, 9),
		"9999, 9998, ..., 9995 and 9,995 more": cut,
		"(1,2,0), (0,2,0), ..., (0,0,0)":       grid,

		"1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10 and 2 more": inOrder(1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12),
	} {
		if got := listBlocks(o); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryViewOfAWitnessGivesItsOrder(t *testing.T) {
	turns, alone, later := inOrder(1, 0), inOrder(0), inOrder(0, 1)
	turns.Interleaved, turns.Stale, alone.ReversedThreads, later.Launch = true, true, true, 3
	for want, orders := range map[string][]verifier.Order{
		"the blocks of k in opt run in the order 5, 4, ..., 0. A GPU may choose another.": {inOrder(5, 4, 3, 2, 1, 0)},
		"later warps and lanes of k in opt go first. A GPU may do otherwise.":             {alone},

		"the blocks of k in opt take turns at each signal, in the order 1, 0, and a volatile load sees an older value.": {turns},

		"the blocks of k (launch 1 of opt) run in the order 1, 0; and when the blocks of k (launch 3 of opt) run": {inOrder(1, 0), later},
	} {
		r := difference(1, 1)
		r.Witness.Orders = orders
		for _, d := range []*Document{Report(r, Context{}), Witness(r, Context{})} {
			contains(t, d.Text(), "This shows when "+want)
			contains(t, d.HTML(), "This shows when "+want)
		}
	}

	r, c := race("s[0] = 1;", "writes")
	r.Witness = &verifier.Witness{Orders: []verifier.Order{inOrder(1, 0)}}
	contains(t, Report(r, c).Text(), "This shows when the blocks of k run in the order 1, 0. A GPU may choose another.")
	r.Witness.Orders = []verifier.Order{inOrder(0)}
	if text := Report(r, c).Text(); strings.Contains(text, "This shows") {
		t.Errorf("one block has no order, but got\n%s", text)
	}
}
