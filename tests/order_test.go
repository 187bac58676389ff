package tests

import (
	"slices"
	"testing"

	"warpproof/verifier"
)

func TestAWitnessHasTheOrderThatShowsIt(t *testing.T) {
	var got struct {
		Witness struct{ Orders []verifier.Order }
	}
	runInto(t, "cases/traps/atomic-exchange-order.wp", &got)
	orders := got.Witness.Orders
	if len(orders) != 1 || orders[0].Program != "opt" || orders[0].Count != 8 || len(orders[0].Blocks) != 8 {
		t.Fatalf("got %+v", orders)
	}
	// The reference has the value of block 7, so the programs differ only if another comes last.
	if last := slices.Index(orders[0].Blocks, [3]int{7}); last < 0 || last == 7 {
		t.Errorf("got the order %v", orders[0].Blocks)
	}
}
