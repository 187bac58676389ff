package fault

import (
	"fmt"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/term"
)

// An unwritten value is a poison that is reported only where it lands. Its site holds the
// Site that read it and where it was read from.

// Blank is the content of memory that nothing wrote and nothing has read.
const Blank = term.Blank

const originBits = 11

// The origins of an unwritten value.
const (
	FromVariable = 1
	FromLane     = 2
	FromColumns  = 3
	FromShared   = 4 // plus the array's index
	FromGlobal   = FromShared + ir.MaxSharedVariables
)

// UnsetRegister is the content of a variable that nothing set.
var UnsetRegister = Poison(0, FromVariable)

// Poison returns the unwritten value that a Site reads from an origin.
func Poison(site loader.Site, origin int) term.Term {
	return term.Poison(uint32(site)<<originBits | uint32(min(origin, 1<<originBits-1)))
}

func ReadAt(poison term.Term) loader.Site { return loader.Site(poison.Site() >> originBits) }

// Stamp marks what is Blank in a value that was just read.
func Stamp(b *term.Builder, value term.Term, site loader.Site, origin int) term.Term {
	switch {
	case value == Blank:
		return Poison(site, origin)
	case b.Flags(value)&term.Poisoned == 0 || b.Op(value) != term.Select && b.Op(value) != term.Concat:
		return value
	}
	return b.Rebuild(value, map[term.Term]term.Term{}, func(t term.Term) (term.Term, bool) {
		if t == Blank {
			return Poison(site, origin), true
		}
		return t, b.Flags(t)&term.Poisoned == 0 || b.Op(t) != term.Select && b.Op(t) != term.Concat
	})
}

// DescribeUnwritten fills in a fault in which the poison source lands.
func (l *Log) DescribeUnwritten(f *Fault, source term.Term, landing Event) {
	read, origin := ReadAt(source), int(source.Site()&(1<<originBits-1))
	from := "a variable that nothing set"
	f.Advice = "Give the variable a value on every path."
	switch {
	case origin == FromLane:
		from = "a lane that does not take part in the shuffle"
		f.Advice = "Make every lane that is read call the shuffle, or ignore what comes from the others."
	case origin == FromColumns:
		from = "tensor memory that nothing wrote"
		f.Advice = "Turn accumulation off for the first product, or store zeros first."
	case origin >= FromShared:
		name := "memory"
		if origin < FromGlobal {
			name = l.image.SharedVariable(origin - FromShared).SourceName
		} else if region := origin - FromGlobal; origin < 1<<originBits-1 {
			name = l.BufferName(region)
		}
		from = fmt.Sprintf("an element of %s that nothing wrote", name)
		f.Advice = "Write every element before it is read, padding included. Even times zero, leftover bits can give NaN."
	}
	f.Events, f.Problem = []Event{landing}, "but the value comes from "+from
	if at := l.image.Position(read); at != nil && at.String() != l.image.Position(landing.Site).String() {
		f.Problem += ", read on " + at.String()
		f.Events = append(f.Events, Event{Site: read})
	}
}

// Split separates what an element holds into a value and the condition under which it is still Blank.
func Split(b *term.Builder, content term.Term) (value, blank term.Term) {
	return split(b, content, map[term.Term][2]term.Term{})
}

func split(b *term.Builder, content term.Term, done map[term.Term][2]term.Term) (value, blank term.Term) {
	if content == Blank {
		return 0, term.True
	}
	if b.Flags(content)&term.Poisoned == 0 || b.Op(content) != term.Select {
		return content, term.False
	}
	if both, ok := done[content]; ok {
		return both[0], both[1]
	}
	v := b.View(content)
	x, blankX := split(b, v.Args[1], done)
	y, blankY := split(b, v.Args[2], done)
	value, blank = b.Select(v.Type, v.Args[0], x, y), b.Select(term.Pred, v.Args[0], blankX, blankY)
	done[content] = [2]term.Term{value, blank}
	return value, blank
}
