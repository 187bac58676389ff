package ir

import "warpproof/verifier/internal/term"

// A Space is a state space of PTX.
type Space uint8

// The spaces. An address in one of the first three is generic as it is.
const (
	Generic Space = iota
	Global
	Constant
	Shared
	Local
	Parameter
)

var spaceNames = [...]string{"generic", "global", "const", "shared", "local", "param"}

func (s Space) String() string { return spaceNames[s] }

// An Order says what an access or a fence promises other threads, as in the PTX memory model.
type Order uint8

// The orders. All but Weak are strong.
const (
	Weak Order = iota
	Volatile
	Relaxed
	Acquire
	Release
	AcquireRelease
	Sequential
)

func (o Order) effects() Effect {
	if o >= Acquire {
		return Fences
	}
	return 0
}

// A Scope is the threads that an Order is a promise to.
type Scope uint8

// The scopes, from the narrowest.
const (
	BlockScope Scope = iota + 1
	ClusterScope
	DeviceScope
	SystemScope
)

// An Access is how an Op reaches memory: at Base+Offset, in elements of Size bytes.
type Access struct {
	Space  Space
	Base   Value
	Width  term.Type // of Base
	Offset int64
	Size   int64
	Order  Order
	Scope  Scope // 0 for a Weak one
	// ReachesCluster is set if a Shared address may be another block's.
	ReachesCluster bool
}

// Where makes each Op that embeds an Access an Accessor.
func (a *Access) Where() *Access { return a }

type Accessor interface{ Where() *Access }

func (a *Access) does(effects Effect, sets []Value, uses ...Value) Signature {
	return Signature{append([]Value{a.Base}, uses...), sets, effects | a.Order.effects()}
}

type Load struct {
	Access
	To []Value
	// IsReadOnly promises that the launch does not write them, and IsUniform that all lanes have one address.
	IsReadOnly, IsUniform bool
}

func (o *Load) signature() Signature { return o.does(Reads, o.To) }

type Store struct {
	Access
	Values []Value
}

func (o *Store) signature() Signature { return o.does(Writes, nil, o.Values...) }

// An Atomic changes one element, and gives the value that it found.
type Atomic struct {
	Access
	Found     Value
	Update    Update
	Operation term.Operation // has only the type, unless the Update is Applies
	X, Y      Value
	// IsRetried is set if the program spells it as a loop of compare-and-swap.
	IsRetried bool
	// IsReduction is set for red, whose read acquires nothing.
	IsReduction bool
}

// An Update is what an Atomic leaves in place of the old value.
type Update uint8

const (
	Applies          Update = iota // Operation(old, X)
	Exchanges                      // X
	ComparesAndSwaps               // old == X ? Y : old
	Increments                     // old < X ? old+1 : 0
	Decrements                     // old == 0 || old > X ? X : old-1
)

func (o *Atomic) signature() Signature {
	effects := Reads | Writes
	if o.IsRetried || o.Update == ComparesAndSwaps {
		effects |= Swaps
	}
	return o.does(effects, []Value{o.Found}, o.X, o.Y)
}

// A CheckAtomic has the whole address of a packed atomic, whose halves follow as two Atomics.
type CheckAtomic struct{ Access }

func (o *CheckAtomic) signature() Signature { return o.does(Reads|Writes, nil) }

// A Fence orders the thread's own accesses, for those who see one of its strong ones.
type Fence struct {
	Order Order
	Scope Scope
}

func (o *Fence) signature() Signature { return Signature{Effects: Fences} }

// A CopyAsync starts to copy Bytes from the global address Source, with zeros after them up to Size.
type CopyAsync struct {
	Access
	Source, Bytes Value
}

func (o *CopyAsync) signature() Signature {
	return o.does(Reads|Writes|Transfers, nil, o.Source, o.Bytes)
}

// A CommitCopies makes a group of the thread's copies that are in none.
type CommitCopies struct{ AreBulk bool }

func (*CommitCopies) signature() Signature { return Signature{Effects: Writes} }

// An AwaitCopies completes the thread's groups of copies, except for the Pending newest.
type AwaitCopies struct {
	Pending   int64
	AreBulk   bool
	OnlyReads bool // of their sources
}

func (*AwaitCopies) signature() Signature { return Signature{Effects: Writes} }
