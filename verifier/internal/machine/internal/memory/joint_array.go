package memory

import (
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// An Array is a buffer that a joint launch writes, or a shared array of one of its blocks.
type Array struct {
	Shift uint // a unit has 1<<Shift bytes
	// IsCrossed is set if the Joint must find its races within a block too.
	IsCrossed bool
	place     place
}

type arrayKey struct {
	origin int
	block  int64
}

// A Datum is some bytes of an Array that one instruction accesses as a whole.
type Datum struct {
	*Array
	Offset, Size int64
}

func (a *Array) IsShared() bool { return a.place.shared != nil }

// Initial returns what a unit held when the launch began.
func (a *Array) Initial(terms *term.Builder, unit int64) term.Term {
	if a.IsShared() {
		return fault.Blank
	}
	return a.place.buffer.unit(terms, unit)
}

// Units returns the first unit of a datum, and the one after its last.
func (d Datum) Units() (first, end int64) {
	return d.Offset >> d.Shift, (d.Offset+d.Size-1)>>d.Shift + 1
}

// Gather returns a datum's value from those of its units.
func (d Datum) Gather(terms *term.Builder, unit func(int64) term.Term) term.Term {
	return gather(terms, d.Shift, d.Offset, d.Size, unit)
}

// Piece returns one unit's part of a datum's value.
func (d Datum) Piece(terms *term.Builder, value term.Term, unit int64) term.Term {
	return terms.Slice(value, uint(d.Size)*8, uint(unit<<d.Shift-d.Offset)*8, 8<<d.Shift)
}

func (d Datum) located() *place {
	p := d.place
	p.offset = d.Offset
	return &p
}

func (d Datum) String() string { return d.located().String() }

func (d Datum) Address() uint64 { return d.located().address() }

func (d Datum) Element() fault.Element { return elementAt(d.located()) }

// Verb words a kind of access.
func Verb(kind race.Kind) string { return verbs[kind] }

// Origin is for fault.Stamp.
func (a *Array) Origin() int { return a.place.origin() }
