// Package term represents the values that a program computes from its inputs.
//
// A Term is a shape and an offset. The shape is a node of an Arena, in which every input
// index is relative to the offset, so x[0]*2 and x[9]*2 share one node and a grid whose
// blocks all do the same work adds nodes only for its first. A sum whose terms advance by
// a fixed stride is one Run node, and the Term counts how many of them it has, so the
// inner loop of a matrix product allocates nothing.
//
// Equal Terms have equal values, except for Opaque and Arbitrary. The converse is the
// job of package algebra.
package term

// A Term is a value: 26 bits of node, 7 of count and 31 of offset. Node 0 is a constant
// whose raw bits are the other 38, so a small integer or an f32 is its own Term.
type Term uint64

const (
	offsetBits = 31
	countBits  = 7
	nodeShift  = offsetBits + countBits
	offsetMask = 1<<offsetBits - 1
	maxCount   = 1<<countBits - 1

	// MaxElements is the length of the longest symbolic input.
	MaxElements = 1 << offsetBits
	// MaxInline is the largest constant that is its own Term.
	MaxInline = 1<<nodeShift - 1
)

const (
	constantNode = iota
	poisonNode
	opaqueNode
	arbitraryNode
	reservedNodes
)

const (
	False Term = 0
	True  Term = 1
)

// Opaque is what a Blind builder makes of float data: a value that was not recorded.
const Opaque Term = opaqueNode << nodeShift

// LastPoison is above every inline constant and every poison, and below every other Term.
const LastPoison = Opaque - 1

// Poison returns a value that nothing wrote. The site says where it was picked up.
// Where two meet, the higher site is kept.
func Poison(site uint32) Term { return poisonNode<<nodeShift | Term(site&offsetMask) }

// Blank is the poison that nothing has picked up. A result may be left so, and so it must never stand for another.
const Blank Term = poisonNode << nodeShift

// Arbitrary returns a value that the inputs do not determine, such as the result of an
// atomic. The site says where it arose.
func Arbitrary(site uint32) Term { return arbitraryNode<<nodeShift | Term(site&offsetMask) }

// IsPoison reports whether all of t is unwritten, whatever the inputs.
func (t Term) IsPoison() bool { return t.node() == poisonNode }

func (t Term) IsArbitrary() bool { return t.node() == arbitraryNode }

// IsUntracked reports whether t is Opaque or Arbitrary, so that it need not equal itself.
func (t Term) IsUntracked() bool { return t.node()|1 == arbitraryNode }

// IsInline reports whether t is a constant that is its own bits.
func (t Term) IsInline() bool { return t <= MaxInline }

// Site returns the argument of Poison or Arbitrary.
func (t Term) Site() uint32 { return t.Offset() }

// Offset returns the index of an input element, or the anchor of a larger term.
func (t Term) Offset() uint32 { return uint32(t) & offsetMask }

func (t Term) Shape() Term { return t &^ offsetMask }

// Shift adds delta to every input index in t, which must be Anchored.
func (t Term) Shift(delta uint32) Term { return t&^offsetMask | (t+Term(delta))&offsetMask }

// Shortened returns a Run with only its first products.
func (t Term) Shortened(count int) Term { return t&^(maxCount<<offsetBits) | Term(count)<<offsetBits }

func (t Term) node() uint32  { return uint32(t >> nodeShift) }
func (t Term) count() uint32 { return uint32(t>>offsetBits) & maxCount }

// A Type is a width in bits from 1 to 64, or a float format.
type Type uint8

// The usual widths, and those of floats.All.
const (
	Pred Type = 1
	B8   Type = 8
	B16  Type = 16
	B32  Type = 32
	B64  Type = 64
	F16  Type = 65
	BF16 Type = 66
	F32  Type = 67
	F64  Type = 68

	F8E4M3 Type = 69
	F8E5M2 Type = 70
)

func (t Type) IsFloat() bool { return t > B64 }

func (t Type) Width() uint {
	if t.IsFloat() {
		return uint(floatWidths[t])
	}
	return uint(t)
}

func (t Type) Bits() Type { return Type(t.Width()) }

func (t Type) Mask() uint64 { return ^uint64(0) >> (64 - t.Width()) }

// Signed reads bits as a two's complement number of t's width.
func (t Type) Signed(bits uint64) int64 {
	unused := 64 - t.Width()
	return int64(bits<<unused) >> unused
}
