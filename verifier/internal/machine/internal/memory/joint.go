package memory

// Blocks that signal each other run jointly: they share the memory that the launch writes, and a Joint keeps it.
// So does it keep any shared array through which the threads of one block signal, or hand something over.

import (
	"cmp"
	"errors"
	"iter"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A Joint serves one block's accesses to the Arrays of a joint launch.
type Joint interface {
	// Before is told of each instruction, and reports whether it has put that off.
	Before(w *Warp) bool
	Read(w *Warp, at Datum, access *race.Access) term.Term
	Write(w *Warp, at Datum, value term.Term, access *race.Access)
	// Update returns what an atomic finds.
	Update(w *Warp, at Datum, effect Effect, access *race.Access) term.Term
	// Meet is told of a barrier, with the lanes of each warp that pass it.
	Meet(lanes []uint32)
}

// ErrSignals ends an attempt whose blocks run apart, when they turn out to need a joint one.
var ErrSignals = errors.New("the threads signal each other")

// jointGuesses are the Guesses of a joint launch.
type jointGuesses struct {
	heeded   map[loader.Site]bool // the atomics whose results matter
	unsteady map[loader.Site]bool // the writes whose values depend on the order
	// crossed has the arrays, by origin, in which signals may order two threads of one block. The race detector cannot tell.
	crossed map[int]bool
}

// ExpectSignals has an attempt end with ErrSignals, unless it is one in which they do not matter.
func (l *Launch) ExpectSignals() {
	l.OnSignal = func(loader.Site) { panic(ErrSignals) }
}

// Join makes an attempt a joint one.
func (l *Launch) Join() {
	if l.heeded == nil {
		l.jointGuesses = jointGuesses{map[loader.Site]bool{}, map[loader.Site]bool{}, map[int]bool{}}
	}
	l.IsJoint, l.arrays = true, map[arrayKey]*Array{}
	l.OnSignal = func(site loader.Site) {
		if !l.heeded[site] {
			panic(retry{func(l *Launch) { l.heeded[site] = true }})
		}
	}
}

// Heeds reports whether the result of an atomic matters.
func (l *Launch) Heeds(site loader.Site) bool { return l.heeded[site] }

func (l *Launch) IsUnsteady(site loader.Site) bool { return l.unsteady[site] }

func (l *Launch) HasUnsteady() bool { return len(l.unsteady) > 0 }

// HasCrossed reports whether any Array IsCrossed.
func (l *Launch) HasCrossed() bool { return len(l.crossed) > 0 }

// Unsettle restarts the launch, with arbitrary values in place of what some Sites write. It returns if they have those.
func (l *Launch) Unsettle(sites ...loader.Site) {
	known := len(l.unsteady)
	for _, site := range sites {
		l.unsteady[site] = true
	}
	if len(l.unsteady) > known {
		panic(retry{func(*Launch) {}})
	}
}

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

// isJoint reports whether a place is in an Array.
func (k *Block) isJoint(p *place) bool {
	return k.Joint != nil && (p.buffer != nil && k.launch.watched[p.buffer.region] || p.shared != nil && k.launch.crossed[p.origin()])
}

// join makes the array of a place that is about to be written an Array, if that is global. It restarts the launch
// if that is too late.
func (k *Block) join(p *place) {
	if k.Joint != nil && p.buffer != nil && !k.launch.watched[p.buffer.region] {
		if k.launch.ledger.buffers[p.buffer.region].unwatched {
			panic(watch(p.buffer))
		}
		k.launch.watched[p.buffer.region] = true
	}
}

// cross restarts a joint launch with an array as one that IsCrossed.
func cross(p *place) {
	origin := p.origin()
	panic(retry{func(l *Launch) { l.crossed[origin] = true }})
}

func (k *Block) datum(p *place, offset, size int64) Datum {
	key := arrayKey{origin: p.origin()}
	if p.shared != nil {
		key.block = k.core.BlockIndex
	}
	a := k.launch.arrays[key]
	if a == nil {
		a = &Array{p.shift(), k.launch.crossed[key.origin], *p}
		k.launch.arrays[key] = a
	}
	return Datum{a, offset, size}
}

// DatumOf returns the first element that a lane is about to access, if it is in an Array whatever the inputs.
func (w *Warp) DatumOf(at *ir.Access, lane int) (d Datum, ok bool) {
	address := w.Reg(at.Base)
	if address.IsSymbolic(lane) {
		return d, false
	}
	p := w.placeAt(generic(at.Space, address.At(lane)+uint64(at.Offset)), at.Size)
	if at.Order != ir.Weak && p.local == 0 && p.exists() {
		w.prepareStrong(&p)
	}
	if !w.isJoint(&p) || p.offset < 0 || p.offset+at.Size > p.size || !p.isAligned(at.Size) {
		return d, false
	}
	return w.datum(&p, p.offset, at.Size), true
}

// IsPrivate reports whether the running lanes are about to access only their own frames.
func (w *Warp) IsPrivate(at *ir.Access) bool {
	for lane := range alu.Each(w.Mask) {
		if address := w.Reg(at.Base); address.IsSymbolic(lane) || !isLocal(generic(at.Space, address.At(lane))) {
			return false
		} else if address.Spread == 0 {
			break
		}
	}
	return true
}

// TouchesShared reports whether a running lane is about to access shared memory.
func (w *Warp) TouchesShared(at *ir.Access) bool {
	for lane := range alu.Each(w.Mask) {
		if generic(at.Space, w.baseOf(w.Lane(at.Base, lane)))>>regionShift == sharedRegion {
			return true
		}
	}
	return false
}

// checkInBlock has the race detector look at an access to a datum, unless the Joint is to.
func (w *Warp) checkInBlock(p *place, d Datum, value term.Term, access *race.Access) {
	w.touching = *p
	first, end := d.Units()
	for unit := first; unit < end && !d.IsCrossed; unit++ {
		w.touching.offset = unit << d.Shift
		if access.Kind == race.Write {
			access.Value = d.Piece(w.Builder, value, unit)
		}
		w.detect(w.page(p.buffer, unit), unit, access)
	}
}

func (w *Warp) readJointly(p *place, offset, size int64, access *race.Access) term.Term {
	d := w.datum(p, offset, size)
	if first, _ := d.Units(); p.buffer != nil && w.isIdle(p.buffer, first, access) {
		return fault.UnsetRegister
	}
	w.checkInBlock(p, d, 0, access)
	return fault.Stamp(w.Builder, w.Given(access.Guard, w.Joint.Read(w, d, access)), access.Site, p.origin())
}

func (w *Warp) writeJointly(p *place, offset, size int64, value term.Term, access *race.Access) {
	w.Use(value)
	w.core.Heed(value)
	d := w.datum(p, offset, size)
	w.checkInBlock(p, d, value, access)
	if w.launch.unsteady[access.Site] && w.Flags(value)&term.Poisoned == 0 {
		value = loader.Arbitrary(access.Site)
	}
	w.Joint.Write(w, d, value, access)
}

// prepareStrong makes an Array of one that a strong access is about to reach, if it must be.
func (w *Warp) prepareStrong(p *place) {
	w.join(p)
	if w.launch.heeded[w.Site()] && !w.isJoint(p) {
		cross(p)
	}
}

func (w *Warp) updateJointly(p *place, size int64, effect Effect, access *race.Access) term.Term {
	w.Use(effect.x)
	w.core.Heed(effect.x)
	w.core.Heed(effect.y)
	d := w.datum(p, p.offset, size)
	w.checkInBlock(p, d, 0, access)
	if w.launch.unsteady[access.Site] {
		effect.x = w.Binary(term.Xor, effect.Type.Bits(), effect.x, loader.Arbitrary(access.Site)) // still unwritten if it was
	}
	return fault.Stamp(w.Builder, w.Joint.Update(w, d, effect, access), access.Site, p.origin())
}

// A Writer is the thread that last wrote a unit.
type Writer struct {
	Block  int64
	Thread int
	Site   loader.Site
	Kind   race.Kind
}

// Leave makes a unit hold a value when the launch ends.
func (l *Launch) Leave(a *Array, unit int64, value term.Term, by Writer) {
	b, who := a.place.buffer, blockAccessor{uint32(by.Block), accessorOf(&race.Access{Site: by.Site, Thread: by.Thread})}
	l.ledger.set(b, unit, value)
	l.ledger.page(b, unit>>pageBits).accessors(by.Kind)[unit&pageMask] = who
	b.Accumulated = b.Accumulated || by.Kind == race.Atomic
	if l.heap.Builder.Flags(value)&term.Poisoned != 0 {
		b.notePoison(unit, l.ledger.event(who, ""))
	}
}

// NoteUse says that what a unit held before the launch may matter.
func (l *Launch) NoteUse(a *Array, unit int64) {
	l.ledger.page(a.place.buffer, unit>>pageBits).certain[race.Read] |= 1 << (unit & pageMask)
}

// SharedValues yields the units of each shared array of the running block, by a number that is the same in every block.
// Its caller may change them.
func (k *Block) SharedValues() iter.Seq2[int, []term.Term] {
	return func(yield func(int, []term.Term) bool) {
		for i, s := range k.shared {
			if s != nil && s.owner == k.blocksRun && !yield(i, s.values) {
				return
			}
		}
	}
}

// needsJoint ends an attempt whose blocks run apart, if there can be a joint one.
func (l *Launch) needsJoint() {
	if l.OnSignal != nil {
		l.OnSignal(0)
	}
}

// Origin is for fault.Stamp.
func (a *Array) Origin() int { return a.place.origin() }

// DoubtRetry is for a plain read that meets an atomicCAS: see mayStartRetry.
func (w *Warp) DoubtRetry() {
	w.Outcome.Doubt = cmp.Or(w.Outcome.Doubt, w.launch.undecidedRetry(w.Site()))
}

// CheckUnchanged is for a load of a datum that the launch has written.
func (w *Warp) CheckUnchanged(d Datum) {
	if op, ok := w.Step.Op.(*ir.Load); ok && op.IsReadOnly {
		w.doubtReadOnly(&d.place)
	}
}

// CrossShared restarts the launch if the running lanes wait on a shared array that is no Array.
func (w *Warp) CrossShared(at *ir.Access) {
	address := w.Reg(at.Base)
	for lane := range alu.Each(w.Mask &^ address.Symbolic) {
		if p := w.placeAt(generic(at.Space, address.At(lane)+uint64(at.Offset)), at.Size); p.shared != nil && !w.isJoint(&p) {
			cross(&p)
		}
	}
}
