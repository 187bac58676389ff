package ir

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"warpproof/internal/ptx"
)

// A Matrix is spread over the lanes of a warp, with a register for each element of a lane. It is cut
// into tiles of 8 rows. In each, four lanes share a row and hold Run neighbouring elements apiece.
// That is the PTX ISA's layout for mma, with B transposed.
type Matrix struct {
	Elements      []Value
	Rows, Columns int
	Run           int
	rowsLast      bool // tiles advance along a row first, not down a column
	// Scrambled has another place for each lane's elements, where the ISA leaves the layout open, as for wmma.
	Scrambled []int
}

// PerLane returns how many elements a lane holds.
func (m *Matrix) PerLane() int { return m.Rows * m.Columns / 32 }

// Position returns where a lane's element i lies. Elements past PerLane repeat.
func (m *Matrix) Position(lane, i int) (row, column int) {
	tile, down, across := i%m.PerLane()/m.Run, m.Rows/8, m.Columns/(4*m.Run)
	tileRow, tileColumn := tile%down, tile/down
	if m.rowsLast {
		tileRow, tileColumn = tile/across, tile%across
	}
	return tileRow*8 + lane/4, (tileColumn*4+lane%4)*m.Run + i%m.Run
}

// ScrambledPosition is Position in the other layout, if there is one.
func (m *Matrix) ScrambledPosition(lane, i int) (row, column int) {
	if m.Scrambled == nil {
		return m.Position(lane, i)
	}
	element := m.Scrambled[lane*m.PerLane()+i%m.PerLane()]
	return element / m.Columns, element % m.Columns
}

// A FragmentKind stands for all that the layout of a wmma fragment may depend on: the matrix, its
// shape, its element type, and for A and B whether they lie by rows.
type FragmentKind uint64

func kindOf(description string) FragmentKind {
	h := fnv.New64a()
	h.Write([]byte(description))
	return FragmentKind(h.Sum64())
}

// scramble returns a permutation of a matrix's elements that is this kind's own.
func (k FragmentKind) scramble(m Matrix) []int {
	return rand.New(rand.NewPCG(uint64(k), 0)).Perm(m.Rows * m.Columns)
}

// readsFragments reports whether f does more with what a wmma instruction gives than to move it,
// through registers and local memory, to another.
func readsFragments(f *ptx.Function) bool {
	if !slices.ContainsFunc(f.Body, func(in ptx.Instruction) bool { return in.Opcode == "wmma" }) {
		return false
	}
	const localMemory = -1 // counts as one register
	holds := map[int]bool{}
	for known := -1; known < len(holds); {
		known = len(holds)
		for i := range f.Body {
			in := &f.Body[i]
			if len(in.Operands) < 2 {
				continue
			}
			isLocal, takes := slices.Contains(in.Modifiers, "local"), namesAny(in.Operands[1:], holds)
			switch {
			case in.Opcode == "wmma" && slices.Contains(in.Modifiers, "store"):
			case in.Opcode == "wmma", takes && (in.Opcode == "mov" || in.Opcode == "selp"),
				in.Opcode == "ld" && isLocal && holds[localMemory]:
				for _, o := range elements(in.Operands[0]) {
					holds[o.Index] = true
				}
			case takes && in.Opcode == "st" && isLocal:
				holds[localMemory] = true
			case takes, in.Opcode == "cvta" && isLocal && holds[localMemory]:
				return true
			}
		}
	}
	return false
}

func namesAny(operands []ptx.Operand, registers map[int]bool) (found bool) {
	ptx.VisitOperands(operands, func(o *ptx.Operand) { found = found || o.Kind == ptx.RegisterOperand && registers[o.Index] })
	return found
}
