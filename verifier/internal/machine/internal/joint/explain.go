package joint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
)

// A journal has what a block did to signal, which explains why that did not order two accesses.
type journal struct {
	receipts       []receipt
	flushes        []flush
	nearFence      loader.Site // the last of a block's scope
	hasOnlyArrived bool
}

// A receipt is a strong read that saw so many changes of a cell.
type receipt struct {
	site    loader.Site
	how     ir.Access
	cell    *Cell
	changes int
	// fence is the widest scope of the block's fences since then, and fenceSite where that is.
	fence     ir.Scope
	fenceSite loader.Site
}

func (j *journal) noteFence(site loader.Site, op *ir.Fence) {
	if op.Scope < ir.DeviceScope {
		j.nearFence = site
	}
	for i := len(j.receipts) - 1; i >= 0 && j.receipts[i].fence < op.Scope && op.Order != ir.Release; i-- {
		j.receipts[i].fence, j.receipts[i].fenceSite = op.Scope, site
	}
}

// signalBetween returns a signal that the block of an access sent after it, and that this block has received.
func (b *resident) signalBetween(a *Access) (*Change, *receipt) {
	for i, r := range slices.Backward(b.journal.receipts) {
		for _, c := range slices.Backward(r.cell.Changes[:r.changes]) {
			if c.By.Block == a.Block && c.sending != nil && c.Site != a.Site && (c.Time > a.Time || c.By.Index != int(a.Thread)) {
				return c, &b.journal.receipts[i]
			}
		}
	}
	return nil, nil
}

// explain says what keeps a signal from ordering two accesses.
func (b *resident) explain(f *fault.Fault, earlier, later *Access) {
	isNear := earlier.Actor == later.Actor
	if earlier.Strong != 0 && earlier.Strong == later.Strong {
		f.Problem = "and the scope of one leaves out the other's block"
		f.Advice, f.Unfenced = "Give both the scope of the GPU.", &fault.Unfenced{}
		for _, a := range [...]*Access{earlier, later} {
			if !a.IsWide {
				f.Unfenced.Narrow = append(f.Unfenced.Narrow, a.Site)
			}
		}
		return
	}
	sent, received := b.signalBetween(earlier)
	if sent == nil {
		f.Advice = "Finish the first before a signal is sent, and start the second after that is received. Each side needs a fence."
		return
	}
	var lacks []string
	f.Unfenced = &fault.Unfenced{}
	lack := func(site loader.Site, format string) {
		lacks = append(lacks, fmt.Sprintf(format, b.Image.Position(site)))
		f.Events = append(f.Events, fault.Event{Site: site})
	}
	switch m, id, lane := sent.sending.Message(), earlier.ID, earlier.Lane(); {
	case m.Wide.Has(id, lane) || m.Flushed.Has(id, lane) || isNear && m.Near.Has(id, lane):
	case m.Near.Has(id, lane):
		site := cmp.Or(b.journals[earlier.Block].nearFence, sent.Site)
		f.Unfenced.Narrow = append(f.Unfenced.Narrow, site)
		lack(site, "the release on %s is only for its own block")
	case sent.sending.Behind().Has(id, lane):
		f.Unfenced.Release = sent.Site
		lack(sent.Site, "no fence lies between the first and the signal on %s")
	default:
		f.Unfenced.Release = sent.Site
		lack(sent.Site, "no barrier makes the signal on %s wait for the first")
	}
	scope, site := received.fence, received.fenceSite
	if order := received.how.Order; (order == ir.Acquire || order >= ir.AcquireRelease) && received.how.Scope > scope {
		scope, site = received.how.Scope, received.site
	}
	switch {
	case scope == 0:
		f.Unfenced.Acquire = received.site
		lack(received.site, "no fence lies between the read of the signal on %s and the second")
	case scope < ir.DeviceScope && !isNear:
		f.Unfenced.Narrow = append(f.Unfenced.Narrow, site)
		lack(site, "the acquire on %s is only for its own block")
	case lacks == nil:
		lack(received.site, "the second need not wait for the read of the signal on %s and its fence")
	}
	f.Problem = "and " + strings.Join(lacks, ", and ")
	f.Advice = "Before a signal, put __syncthreads() and then __threadfence(). After the wait for it, put the same two in reverse order."
	if b.Triton {
		f.Advice = `Leave the atomics their default sem="acq_rel" and scope="gpu", and put tl.debug_barrier() before the one that signals.`
	}
}
