package report

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"warpproof/verifier/internal/formula"
)

// A Witness is an input that was replayed and shows a difference or a finding.
type Witness struct {
	// The element that differs. These are unset in the witness of a finding.
	Tensor string  `json:"tensor,omitempty"`
	Index  []int64 `json:"index,omitzero"`
	Left   *Value  `json:"left,omitempty"`
	Right  *Value  `json:"right,omitempty"`

	Writers  [2]*Access `json:"writers,omitzero"` // what last wrote it in each program, or nil
	Mismatch *Mismatch  `json:"mismatch,omitempty"`
	// Causes has, for each program, a few lines that load or compute a value which the element depends on
	// and the other program lacks. Their Action is "loads" or "computes".
	Causes [2][]Access `json:"causes,omitzero"`
	// Matters lists, by input, the row-major offsets of the first few thousand elements that the
	// differing element is computed from in either program, ascending.
	Matters map[string][]int64 `json:"-"`
	Spread  *Spread            `json:"spread,omitempty"`
	// Orders has the launches whose schedule the replay had to choose.
	Orders []Order `json:"orders,omitempty"`

	// Inputs has every input, in the order declared.
	Inputs []Tensor `json:"-"`
	// Outputs has what each program left in the tensors that were compared.
	Outputs [2][]Tensor `json:"-"`
}

// MaxOrdered is the most blocks that an Order lists.
const MaxOrdered = 4096

// An Order is how the blocks of one launch ran in a replay.
type Order struct {
	Program string `json:"program"`
	Kernel  string `json:"kernel"`
	Launch  int    `json:"launch"` // its number in the run, from 1
	// Blocks has the first MaxOrdered of Count, in the order in which they started.
	Blocks [][3]int `json:"blocks"`
	Count  int64    `json:"count"`
	// Interleaved is set if blocks took turns at every signal. Otherwise each ran until it had to wait.
	Interleaved bool `json:"interleaved,omitempty"`
	// ReversedThreads is set if later warps and lanes went first.
	ReversedThreads bool `json:"reversed_threads,omitempty"`
	// Stale is set if a volatile load saw an older value, as it may with no fence.
	Stale bool `json:"stale,omitempty"`
}

// A Tensor is concrete data of a Witness.
type Tensor struct {
	Name string
	Type string  // "f32"
	Dims []int64 // empty for a scalar
	// Data has the last dimension as its columns and the others as its rows. An element
	// that nothing wrote is NaN. Data is nil for a tensor that is empty or too large.
	Data *mat.Dense
	// Integers holds an integer tensor exactly, which Data cannot above 2^53.
	Integers []int64
	// Offsets is set if only some elements were replayed, and nothing that the witness shows depends on the
	// rest. It has their row-major offsets, ascending, and Data and Integers have only them, in one row.
	Offsets []int64
}

// A Value is what a program left in one element.
type Value struct {
	Written bool    // false if the element is still uninitialized
	Number  float64 // rounded, for an integer above 2^53
	Text    string  // the shortest decimal that names the value in the element's type
}

func (v Value) String() string {
	if !v.Written {
		return "unwritten"
	}
	return v.Text
}

// MarshalJSON gives a number, null if unwritten, or a string for the values that JSON
// lacks: "NaN", "+Inf" and "-Inf".
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case !v.Written:
		return []byte("null"), nil
	case math.IsNaN(v.Number) || math.IsInf(v.Number, 0):
		return strconv.AppendQuote(nil, v.Text), nil
	}
	return []byte(v.Text), nil
}

// A Mismatch explains a Witness's element.
type Mismatch struct {
	// Only lists, for each program, some of the terms that it has and the other lacks. Count says
	// how many there are.
	Only  [2][]formula.Expr `json:"only"`
	Count [2]int            `json:"count"`
	// Formulas are given when the two are not sums that mostly agree.
	Formulas []formula.Formula `json:"formulas,omitempty"`
}

// A Spread says which elements of a Witness's tensor differ on some input, and not only on the
// Witness's own. It views the tensor as rows by its last dimension, in at most 128 by 128 cells.
type Spread struct {
	Rows    int64 `json:"rows"`
	Columns int64 `json:"columns"`
	// Differing counts the elements that differ, and Unwritten those of them that only one program writes.
	Differing int64 `json:"differing"`
	Unwritten int64 `json:"unwritten"`
	// Special counts those of them that random values within ±2 do not show. The rest differ on generic inputs.
	Special int64 `json:"special"`

	// Cells[i][j] is the share that differ, from 0 to 1, of the CellRows by CellColumns elements
	// that start at row i*CellRows and column j*CellColumns. Cells at the edge may have fewer.
	Cells       [][]float64 `json:"-"`
	CellRows    int64       `json:"-"`
	CellColumns int64       `json:"-"`
}
