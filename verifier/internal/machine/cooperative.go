package machine

import (
	"cmp"
	"fmt"
	"slices"

	"warpproof/internal/ptx"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/term"
)

// The driver starts a cooperative launch only if all its blocks fit at once, and gives it a workspace.
// grid.sync() is ordinary code that counts arrivals there.

// UsesWorkspace reports whether a kernel needs a cooperative launch. The optimised build
// decides, since the other also asks for the workspace in a this_grid() that only counts threads.
func (d *Device) UsesWorkspace(kernel *ptx.Function) (bool, error) {
	if !asksForWorkspace(kernel) {
		return false, nil
	}
	kernel, err := kernel.Optimized(d.Context)
	if err != nil {
		return false, cmp.Or(d.Context.Err(), error(&Unsupported{What: err.Error()}))
	}
	return asksForWorkspace(kernel), nil
}

func asksForWorkspace(kernel *ptx.Function) bool {
	for f := range kernel.Reached() {
		for _, in := range f.Body {
			if slices.ContainsFunc(in.Operands, ir.IsWorkspaceRegister) {
				return true
			}
		}
	}
	return false
}

// prepareCooperative does the driver's part of an admitted launch, and reports whether that can start.
func (d *Device) prepareCooperative(l *Launch) (bool, error) {
	if !l.IsCooperative {
		return true, nil
	}
	units, unit := l.Units(false).Len(), "blocks"
	if l.Ranks() > 1 {
		unit = "clusters"
	}
	switch surely, atMost := d.residency(*l); {
	case d.Context.Err() != nil:
		return false, d.Context.Err()
	case units > atMost:
		d.refuse(*l, fmt.Sprintf("a cooperative launch needs all %d %s at once, and %s holds %d", units, unit, d.gpuName(), atMost),
			"Size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor, and loop over the work.")
		return false, nil
	case units > surely:
		const what = "a cooperative launch needs all %d %s at once, and %s may hold only %d"
		return false, &Unsupported{Site: l.Site, What: fmt.Sprintf(what, units, unit, d.gpuName(), surely)}
	}
	if asksForWorkspace(l.Kernel) { // each launch gets a new one, so that no call inherits its state
		zero := func(int64) uint64 { return 0 }
		l.workspace = d.Allocate(&Buffer{Name: "(the grid's barrier)", Size: 8, Type: term.B32, Initial: zero, IsUniform: true}).Address()
	}
	return true, nil
}

// hintAtCooperation adds to the message of a trap, if that is likely to be NVIDIA's check for the workspace.
func (w *warp) hintAtCooperation() string {
	l := w.worker.launch.config
	if w.Launch.Host || l.IsCooperative || !w.Step.Statement.Source.InLibrary || !asksForWorkspace(l.Kernel) {
		return ""
	}
	return ". grid.sync() does that unless the kernel is launched with cudaLaunchCooperativeKernel"
}
