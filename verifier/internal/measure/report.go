package measure

import "warpproof/verifier/internal/report"

// Counts are sums over the whole grid of the optimised build. docs/cost.md defines them.
type Counts struct {
	Sectors           int64 `json:"sectors"`
	FewestSectors     int64 `json:"fewest_sectors"`
	BankConflicts     int64 `json:"bank_conflicts"`
	DivergentBranches int64 `json:"divergent_branches"`
	Instructions      int64 `json:"instructions"`
	Barriers          int64 `json:"barriers"`
	Atomics           int64 `json:"atomics"`
	Flops             int64 `json:"flops"`
	GlobalBytes       int64 `json:"global_bytes"`
	SharedBytes       int64 `json:"shared_bytes"`
}

type ProgramCost struct {
	Counts
	// AtLeast is set if the data decide some count. Counts are then upper bounds, and these lower ones.
	AtLeast *Counts `json:"at_least,omitempty"`
	// Intensity is FLOPs for each byte of the sectors.
	Intensity float64    `json:"arithmetic_intensity"`
	Lines     []LineCost `json:"lines"`
	Worst     *Waste     `json:"worst_access,omitempty"`
	Model     *TimeModel `json:"model,omitempty"` // nil if no kernel ran

	// These answer ForAll. The counts above are then those of the last sample.
	Formulas []CostFormula `json:"formulas,omitempty"`
	Samples  []CostSample  `json:"samples,omitempty"`
}

// A LineCost has upper bounds for one line of a program.
type LineCost struct {
	Line int           `json:"line"`
	At   *report.Frame `json:"at,omitempty"` // the same line in its own file or cell, for a live object
	Counts
}

// A Waste is an access that needs more sectors, or passes of shared memory, than it could.
type Waste struct {
	Line   int           `json:"line"`
	At     *report.Frame `json:"at,omitempty"` // as in LineCost
	Array  string        `json:"array"`
	Shared bool          `json:"shared"`
	Writes bool          `json:"writes"`
	Total  int64         `json:"total"` // sectors or passes beyond the fewest, over the grid
	Advice string        `json:"advice"`

	// One warp that makes it.
	Block   int64    `json:"block"`
	Warp    int64    `json:"warp"`
	Size    int64    `json:"size"`    // of each lane's access, in bytes
	Offsets []*int64 `json:"offsets"` // by lane, in bytes from a 128-byte line; nil if idle or from data
	Excess  int64    `json:"excess"`
}

// A TimeModel is a prediction and not a measurement. It leaves out the time to launch.
type TimeModel struct {
	GPU     string     `json:"gpu"`
	Seconds [2]float64 `json:"seconds"` // on a full GPU with perfect caches, and as launched with no overlap
	Work    int64      `json:"work"`    // in cycles
	Span    int64      `json:"span"`

	// These describe the launch that takes longest.
	Kernel         string  `json:"kernel"`
	Limit          string  `json:"limit"`
	Registers      int     `json:"registers,omitempty"` // of each thread, or 0 if ptxas could not count them
	Occupancy      float64 `json:"occupancy"`
	OccupancyLimit string  `json:"occupancy_limit,omitempty"`
	SMsUsed        int64   `json:"sms_used"`

	// The roofline.
	SMs       int64   `json:"sms"`
	PeakFlops float64 `json:"peak_flops"`
	Bandwidth float64 `json:"bandwidth"`
	Footprint int64   `json:"footprint_bytes"` // the distinct sectors of each launch
}

// A CostFormula gives a count in terms of the sizes, in the integer expressions of %shapes.
type CostFormula struct {
	Metric  string `json:"metric"` // the JSON name of one of the Counts
	Formula string `json:"formula"`
	Exact   bool   `json:"exact"`           // else it is an upper bound
	Given   string `json:"given,omitempty"` // the sizes that it is for, unless that is all
	// Factor is how many times the count a bound is at most, at all those sizes. It is 0 if that is not known, or if it is exact.
	Factor int `json:"factor,omitempty"`
}

// A CostSample sets the counts of one run beside the formulas.
type CostSample struct {
	Sizes  map[string]int64 `json:"sizes"`
	Counts map[string]int64 `json:"counts"` // by metric; where the data decide one, the least
	Bounds map[string]int64 `json:"bounds"` // from the tightest formula that applies
}
