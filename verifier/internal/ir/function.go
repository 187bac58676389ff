// Package ir decodes PTX into typed operations and a control-flow graph. Every analysis reads
// this form, so an instruction has one meaning, and what is not understood is refused here.
//
// A PTX instruction is a Statement of a few Ops, and a guard is a Branch around them. Arithmetic
// is a Compute of one term.Operation, whatever its spelling, so a new pure instruction needs only
// a decoder. The op_*.go files define the Ops, and the decode_*.go files have an entry for each opcode.
//
// It has no textures or sparse products. Those become an Unsupported.
package ir

import (
	"strings"
	"sync"

	"warpproof/internal/ptx"
	"warpproof/verifier/internal/term"
)

// A Function is a decoded kernel or device function. Goroutines may share it.
type Function struct {
	Source *ptx.Function
	Code   []Instruction // the last is its only Return
	// Widths has the type of each register that outlives a Statement. The other Registers are temporary.
	Widths    []term.Type
	Registers int
	Constants []uint64
	Effects   Effect // of its own code, and not of what it calls
	// ReadsFragments is set if it does more with a wmma fragment than hand it to the next wmma instruction.
	ReadsFragments bool

	Frame
	Graph

	findingLoops sync.Once
}

// A Value is the number of a register or, complemented, an index into Function.Constants.
type Value int32

// Zero is the constant 0, which also stands for every missing operand.
const Zero Value = -1

// Constant returns the bits of a value that is no register.
func (f *Function) Constant(v Value) (bits uint64, ok bool) {
	if v >= 0 {
		return 0, false
	}
	return f.Constants[^v], true
}

type Instruction struct {
	Op Op
	Signature
	Statement *Statement
}

// An Op is one of the types in the op_*.go files.
type Op interface{ signature() Signature }

// A Signature is all that an analysis must know of an Op that it does not otherwise look at.
type Signature struct {
	Uses, Sets []Value // they may include constants
	Effects    Effect
}

// An Effect is a set of things that an Op does besides setting registers.
type Effect uint16

const (
	Reads     Effect = 1 << iota // memory
	Writes                       // memory
	Swaps                        // its write is a compare-and-swap
	Waits                        // for other threads
	Subsets                      // it orders the accesses of fewer threads than a block has
	Fences                       // it acquires or releases
	Jumps                        // to another instruction of the function
	Calls                        // a function
	Stops                        // the thread does not go on
	Checks                       // it may rule out a proof
	Transfers                    // it starts accesses that outlast it
	Signals                      // it uses an mbarrier, the cluster or an engine that only those can wait for
	Describes                    // it names shared memory by the bits of its real address
	Claims                       // its registers stay in use after it
)

// A Statement is one PTX instruction.
type Statement struct {
	Source *ptx.Instruction
	Index  int // in the function's body, or its length for the Return
	// Its code is from First up to End, and starts with the Branch on its guard if Body is past First.
	First, Body, End int32

	Class Class
	// Diverts is set if it is a branch of the program, as opposed to a guard on something else.
	Diverts bool
	// Flops counts the operations of one lane, on floats of the type Float.
	Flops int64
	Float term.Type
}

// Name returns the opcode and its modifiers, as in "ld.shared.f32".
func (s *Statement) Name() string {
	return strings.Join(append([]string{s.Source.Opcode}, s.Source.Modifiers...), ".")
}

// A Class tells what the Ops of a Statement do not: what a GPU makes of it as a whole.
type Class uint8

const (
	Plain       Class = iota
	BitField          // its integers are patterns of bits, which are meant to wrap
	Arithmetic        // a sum, product or extreme of floats
	Elementary        // a quotient, a root or another function of floats
	LibraryCall       // a call whose meaning is decoded in its place
	Passing           // it moves an argument or a result
	Bookkeeping       // it is unlikely to survive in machine code
	Hint              // it is not counted as an instruction
)

// A Frame is the private memory of one call. Its local variables lie side by side in one array,
// and its parameters, with those of the calls that it makes, in another.
type Frame struct {
	Parameters, Results        []Slot
	Locals                     []Slot
	LocalBytes, ParameterBytes int64
	LocalAlign                 int64
}

// A Slot is a variable's place in one of the two arrays.
type Slot struct {
	Variable     *ptx.Variable
	Offset, Size int64
}

const (
	// MaxLocals is how many of a frame's variables can have their address taken.
	MaxLocals = 1<<15 - 1
	// leastFrameAlign is what ptxas gives a frame that asks for less.
	leastFrameAlign = 8
)

// place gives the local variables and parameters among variables their slots.
func (d *decoder) place(variables []*ptx.Variable) (slots []Slot) {
	roundUp := func(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }
	for _, v := range variables {
		s := Slot{Variable: v, Size: v.Size}
		switch SpaceOf(v) {
		case Parameter:
			s.Offset = roundUp(d.ParameterBytes, max(v.Align, 4))
			d.ParameterBytes = s.Offset + s.Size
		case Local:
			skew := v.Offset % v.Align
			s.Offset = roundUp(d.LocalBytes-skew, v.Align) + skew
			d.LocalBytes, d.LocalAlign = s.Offset+s.Size, max(d.LocalAlign, v.Align, leastFrameAlign)
			d.localNumbers[v], d.Locals = len(d.Locals), append(d.Locals, s)
		default:
			continue
		}
		d.slots[v], slots = s, append(slots, s)
	}
	return slots
}
