package ir

import (
	"slices"

	"warpproof/verifier/internal/term"
)

// A Meeting is the part of an Op that lanes of a warp execute together. Each lane offers a value,
// and names the others in Members. They need not be at one instruction, only at instructions of one Kind.
type Meeting struct {
	Name           string // for messages, such as "a shuffle"
	Kind           string
	Members, Offer Value
	// IsAligned is set if it has no Members, and the whole warp must be at this same instruction.
	IsAligned bool
}

// Meets makes each Op that embeds a Meeting a Collective.
func (m *Meeting) Meets() *Meeting { return m }

type Collective interface {
	Op
	Meets() *Meeting
}

func (m *Meeting) gives(sets []Value, uses ...Value) Signature {
	return Signature{append([]Value{m.Members, m.Offer}, uses...), sets, Waits}
}

// A SyncWarp orders the accesses of its members.
type SyncWarp struct{ Meeting }

func (o *SyncWarp) signature() Signature { return Signature{[]Value{o.Members}, nil, Waits | Subsets} }

// A Converge only waits, for an instruction that all of a warp must execute.
type Converge struct{ Meeting }

func (o *Converge) signature() Signature { return o.gives(nil) }

// A Shuffle gives each lane what another offers, or its own offer if that one is not InRange.
type Shuffle struct {
	Meeting
	Mode             ShuffleMode
	Selector, Bounds Value
	To, InRange      Value // InRange is Zero if it is not wanted
}

// A ShuffleMode says how a lane and its Selector make the lane that it reads.
type ShuffleMode uint8

const (
	Up        ShuffleMode = iota // lane - selector
	Down                         // lane + selector
	Butterfly                    // lane ^ selector
	Indexed                      // selector
)

// Source returns the lane to read. bounds has the mask of a lane's segment, above its last or first lane.
func (mode ShuffleMode) Source(lane, selector, bounds int) (from int, inRange bool) {
	segment := bounds >> 8 & 31
	bound := lane&segment | bounds&31&^segment
	switch mode {
	case Up:
		return lane - selector, lane-selector >= bound
	case Down:
		from = lane + selector
	case Butterfly:
		from = lane ^ selector
	default:
		from = lane&segment | selector&^segment
	}
	return from, from <= bound
}

func (o *Shuffle) signature() Signature {
	return o.gives([]Value{o.To, o.InRange}, o.Selector, o.Bounds)
}

// A Poll is a Meeting that gives each lane one value, which it makes from the offers.
type Poll struct {
	Meeting
	To Value
}

func (p *Poll) signature() Signature { return p.gives([]Value{p.To}) }

// A Reduce combines all the offers with an Operation.
type Reduce struct {
	Poll
	Operation term.Operation
}

// A Ballot gives the mask of the lanes that offer true.
type Ballot struct{ Poll }

// A Match gives each lane the mask of those that offer the same value.
type Match struct {
	Poll
	Type term.Type
}

// An Elect gives each lane the number of one of them.
type Elect struct{ Poll }

// A Transpose is movmatrix, of the 8×8 matrix of halves that the lanes offer.
type Transpose struct{ Poll }

// A MatrixProduct is D = A·B + C. The elements of all four have one Type.
type MatrixProduct struct {
	Meeting
	A, B, C, D Matrix
	Type       term.Type
	Factor     term.Type // the type that A and B were converted from
	IsTF32     bool      // they are f32s of which only that precision counts
	Saturates  bool
}

func (o *MatrixProduct) signature() Signature {
	return o.gives(o.D.Elements, slices.Concat(o.A.Elements, o.B.Elements, o.C.Elements)...)
}

// A MoveMatrix is a wmma load or store. In memory, its rows are Stride elements apart, or its
// columns if it IsTransposed.
type MoveMatrix struct {
	Meeting
	Access
	Matrix
	Stride               Value
	Stores, IsTransposed bool
}

func (o *MoveMatrix) signature() Signature {
	if o.Stores {
		return o.does(Writes|Waits|Subsets, nil, append([]Value{o.Stride}, o.Elements...)...)
	}
	return o.does(Reads|Waits|Subsets, o.Elements, o.Stride)
}

// Extent returns how many runs of neighbouring elements the matrix has in memory, and their length.
func (o *MoveMatrix) Extent() (runs, length int) {
	if o.IsTransposed {
		return o.Columns, o.Rows
	}
	return o.Rows, o.Columns
}

// A LoadMatrices is ldmatrix. Lane 8i+r gives the address of row r of the 8×8 matrix that goes to To[i].
type LoadMatrices struct {
	Meeting
	Access
	To           []Value
	IsTransposed bool
}

func (o *LoadMatrices) signature() Signature { return o.does(Reads|Waits, o.To) }

// A StoreMatrices is stmatrix, the reverse of a LoadMatrices.
type StoreMatrices struct {
	Meeting
	Access
	From         []Value
	IsTransposed bool
}

func (o *StoreMatrices) signature() Signature { return o.does(Writes|Waits, nil, o.From...) }

// A WatchFragment has the registers that a wmma instruction is about to take, or has just given.
// The first Distinct of them hold all the elements, and the rest repeat those.
type WatchFragment struct {
	Words    []Value
	Distinct int
	Kind     FragmentKind
	Type     term.Type // of an element
	WasGiven bool
}

func (o *WatchFragment) signature() Signature { return Signature{Uses: o.Words, Effects: Checks} }
