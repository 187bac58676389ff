package simt

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
)

// numberThreads fills in threadIdx for a launch.
func (w *Warp) numberThreads() {
	w.Rank, w.IndexInRank = w.Index/w.Launch.WarpsOfRank(), w.Index%w.Launch.WarpsOfRank()
	count := min(32, w.Launch.Threads()-w.IndexInRank*32)
	for axis := range w.threadIndex {
		r := &w.threadIndex[axis]
		r.Spread = 0
		for lane := range count {
			r.Values[lane] = uint64(Coordinates(int64(w.IndexInRank*32+lane), w.Launch.Block)[axis])
			if r.Values[lane] != r.Values[0] {
				r.Spread = 31
			}
		}
	}
}

// ReadSpecial tells the active lanes where they are.
func (w *Warp) ReadSpecial(op *ir.ReadSpecial) {
	var uniform int64
	switch op.Register {
	case ir.ThreadIndex:
		if w.Live&(w.Live-1) != 0 {
			w.Copy(w.Reg(op.To), &w.threadIndex[op.Axis])
			return
		}
		uniform = int64(w.threadIndex[op.Axis].At(alu.FirstLane(w.Live))) // so that a thread alone computes only one lane
	case ir.BlockSize:
		uniform = w.Launch.Block[op.Axis]
	case ir.BlockIndex:
		uniform = int64(w.Launch.BlockAt(w.BlockIndex, w.Rank)[op.Axis])
		if op.Axis == 0 {
			uniform += w.Launch.Lap * w.Launch.Grid[0]
		}
	case ir.GridSize:
		uniform = w.Launch.Grid[op.Axis] * w.Launch.Cluster[op.Axis]
	case ir.ClusterSize:
		uniform = w.Launch.Cluster[op.Axis]
	case ir.BlockInCluster:
		uniform = int64(Coordinates(int64(w.Rank), w.Launch.Cluster)[op.Axis])
	case ir.ClusterIndex:
		uniform = int64(Coordinates(w.BlockIndex, w.Launch.Grid)[op.Axis])
	case ir.Clusters:
		uniform = w.Launch.Grid[op.Axis]
	case ir.DynamicSharedBytes:
		uniform = w.Launch.SharedBytes
	case ir.WorkspaceHigh:
		uniform = int64(w.Launch.Workspace >> 32)
	case ir.WorkspaceLow:
		uniform = int64(uint32(w.Launch.Workspace))
	default:
		w.Generate(op.To, ofLane[op.Register])
		return
	}
	w.Broadcast(w.Reg(op.To), uint64(uniform), false)
}

var ofLane = map[ir.Special]func(lane int) uint64{
	ir.Lane:       func(lane int) uint64 { return uint64(lane) },
	ir.OwnLane:    func(lane int) uint64 { return 1 << lane },
	ir.LanesBelow: func(lane int) uint64 { return 1<<lane - 1 },
	ir.LanesUpTo:  func(lane int) uint64 { return 2<<lane - 1 },
	ir.LanesAbove: func(lane int) uint64 { return 1<<32 - 2<<lane },
	ir.LanesFrom:  func(lane int) uint64 { return 1<<32 - 1<<lane },
}
