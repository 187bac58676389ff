package replay

import (
	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/runner"
)

// ordersOf says how a replay ran the launches whose threads signal each other.
func ordersOf(p *pass.Pass, replayed *runner.Run) []report.Order {
	return lists.Map(replayed.Starts, func(s machine.Start) report.Order {
		return report.Order{
			Program: p.Name(), Kernel: s.Kernel, Launch: s.Launch, Blocks: s.Blocks[:min(len(s.Blocks), report.MaxOrdered)],
			Count: int64(len(s.Blocks)), Interleaved: replayed.Schedule == machine.InStep || replayed.Order.Pauses,
			ReversedThreads: replayed.Schedule == machine.Backwards,
		}
	})
}
