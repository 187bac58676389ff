package ir

import (
	"warpproof/internal/floats"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/term"
)

// A Result is the one register that an Op sets.
type Result struct{ To Value }

func (r *Result) result() *Result { return r }

func (r *Result) from(uses ...Value) Signature { return Signature{Uses: uses, Sets: []Value{r.To}} }

// signature is that of an Op that uses no register.
func (r *Result) signature() Signature { return r.from() }

type Move struct {
	Result
	From Value
}

func (o *Move) signature() Signature { return o.from(o.From) }

type Compute struct {
	Result
	term.Operation
	Args [3]Value
	// Rounding is the direction of arithmetic, or of a conversion from an integer.
	Rounding term.Rounding
	Narrows  Narrowing
	// Fused, if set, does the work of this and of the next two instructions, over the real numbers.
	Fused *[3]Compute
}

func (o *Compute) signature() Signature { return o.from(o.Args[:]...) }

// IsDivision reports whether it is a quotient or a remainder of integers.
func (o *Compute) IsDivision() bool { return o.Op >= term.DivS && o.Op <= term.RemU }

// A Narrowing is a set of float formats that values are rounded down to.
type Narrowing uint32

const ToTF32 Narrowing = 1

func NarrowingTo(t term.Type) Narrowing { return 2 << (t - term.F16) }

func (n Narrowing) Names() (names []string) {
	for _, f := range floats.All {
		t := term.FloatOf(f)
		if t == term.F32 && n&ToTF32 != 0 {
			names = append(names, "tf32")
		}
		if t != term.F64 && n&NarrowingTo(t) != 0 {
			names = append(names, f.Name)
		}
	}
	return names
}

// An Arbitrary gives a value that the inputs do not determine, such as that of a clock.
type Arbitrary struct{ Result }

// A NumberOnly is a Move of a float, which gives an arbitrary value if that may be NaN.
type NumberOnly struct {
	Move
	Type term.Type
}

// An NthOne is fns: the position of the Nth one of Mask, counting from Base upwards, or downwards
// if N is negative. If N is 0, only the base is looked at.
type NthOne struct {
	Result
	Mask, Base, N Value
}

func (o *NthOne) signature() Signature { return o.from(o.Mask, o.Base, o.N) }

// A ReadSpecial gives the 32 bits of a special register.
type ReadSpecial struct {
	Result
	Register Special
	Axis     int // of those that are vectors
}

// A Special is a register that tells a thread where it is.
type Special uint8

const (
	ThreadIndex Special = iota
	BlockSize
	BlockIndex
	GridSize
	ClusterSize
	BlockInCluster
	ClusterIndex
	Clusters
	DynamicSharedBytes
	WorkspaceHigh // the halves of the address of what the driver gives a cooperative launch, or zeros
	WorkspaceLow
	Lane
	OwnLane // this and the rest are masks
	LanesBelow
	LanesUpTo
	LanesAbove
	LanesFrom
)

// An ActiveMask gives the lanes that run this instruction together.
type ActiveMask struct{ Result }

// An AddressOf gives the 64-bit address of a byte of a variable, in its own Space.
type AddressOf struct {
	Result
	Variable *ptx.Variable
	Space    Space
	Offset   int64
	// Number is the variable's place in Program.Globals, Program.SharedVariable or Frame.Locals.
	Number int
	Slot   Slot // of a local variable or a parameter
	// IsGeneric asks for the generic address of a local variable.
	IsGeneric bool
}

type FunctionAddress struct {
	Result
	Function *ptx.Function
}

// A ConvertAddress makes an address of a Space generic or, with ToSpace, does the reverse.
type ConvertAddress struct {
	Move
	Space   Space
	ToSpace bool
}

// An InSpace tests whether the generic address From lies in a Space.
type InSpace struct {
	Move
	Space          Space
	ReachesCluster bool
}

// An InBlock gives the address that a place in shared memory has in the block of some Rank in the cluster.
type InBlock struct {
	Move
	Rank Value
}

func (o *InBlock) signature() Signature {
	return Signature{[]Value{o.From, o.Rank}, []Value{o.To}, Describes}
}

// A RankOf gives that of the block whose shared memory has an address.
type RankOf struct{ Move }

func (o *RankOf) signature() Signature { return Signature{[]Value{o.From}, []Value{o.To}, Describes} }
