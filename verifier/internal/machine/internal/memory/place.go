package memory

import (
	"fmt"

	"warpproof/internal/finding"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A place is a byte of some array, or of none if its address was wild.
type place struct {
	buffer   *Buffer
	shared   *sharedArray
	local    int      // 1 + the array's index, or 0
	variable *ir.Slot // nil if the address names none

	offset, size int64 // the size is the array's
	elementSize  int64 // for messages
	// skew is how far the array starts past an aligned address. For a local one, that is its frame's.
	skew     int64
	maxAlign int64 // of that address, or 0 if it suits any access
}

func (p *place) name() string {
	switch {
	case p.buffer != nil:
		return p.buffer.Name
	case p.shared != nil:
		return p.shared.declared.SourceName
	case p.isNamedLocal():
		return p.variable.Variable.SourceName
	}
	return "local memory"
}

func (p *place) isNamedLocal() bool { return p.variable != nil && p.variable.Variable.SourceName != "" }

func (p *place) canAlign(to int64) bool { return p.maxAlign == 0 || to <= p.maxAlign }

func (p *place) isAligned(to int64) bool { return (p.skew+p.offset)&(to-1) == 0 && p.canAlign(to) }

func (p *place) String() string {
	if p.shared != nil && p.shared.declared == nil {
		return columnName(p.offset / 4)
	}
	return p.plainName().at(p.offset, p.elementSize) + p.owner()
}

// owner names the block that has a place in shared memory, if there are several.
func (p *place) owner() string {
	if p.shared == nil || !p.shared.isInCluster {
		return ""
	}
	return fmt.Sprintf(" of the block with rank %d", p.shared.rank)
}

func (p *place) exists() bool { return p.buffer != nil || p.shared != nil || p.local != 0 }

// address returns the generic address of a place in shared or global memory.
func (p *place) address() uint64 {
	if p.shared != nil {
		return generic(ir.Shared, p.shared.start+uint64(p.offset))
	}
	return p.buffer.Address() + uint64(p.offset)
}

// placeAt returns the place of a generic address, in the array that it came from.
func (w *Warp) placeAt(address uint64, elementSize int64) place {
	return *w.locate(new(place), address, elementSize)
}

// locate is placeAt for the hot paths, where copying a place costs as much as finding it.
func (w *Warp) locate(p *place, address uint64, elementSize int64) *place {
	*p = place{}
	p.offset, p.elementSize = arrayOffset(address), elementSize
	switch {
	case address>>regionShift == sharedRegion:
		p.shared = w.sharedAt(address)
		if p.shared != nil {
			p.offset, p.size, p.skew = int64(int32(address-p.shared.start)), p.shared.size, int64(p.shared.start%keptAlignment)
		}
	case isLocal(address):
		w.locateLocal(p, address)
	default:
		p.buffer, p.offset = w.heap.Locate(address)
		if p.buffer != nil {
			p.size, p.skew = p.buffer.Size, p.buffer.skew
			if !p.buffer.Untyped && p.buffer.Type != term.B8 || p.buffer.Source != nil {
				p.elementSize = p.buffer.ElementSize()
			}
		}
	}
	return p
}

// A reach is one lane's access before its address is resolved.
type reach struct {
	*ir.Access
	lane                int
	offset, size, align int64 // of the whole, which may be several elements
	verb                string
	by                  *race.Transfer // or nil
	stored              []term.Term    // by an ordinary store, or nil
	// gather, if set, is offered an untouched input whose offset depends on data.
	gather func(source *term.Source, offset term.Term) bool
}

func reachOf(a *ir.Access, lane int, size int64, verb string) reach {
	return reach{Access: a, lane: lane, offset: a.Offset, size: size, align: size, verb: verb}
}

// resolve checks an access, and calls visit with each place that it may start at and the
// condition under which it does.
func (w *Warp) resolve(r *reach, visit func(p *place, pick term.Term)) {
	address := w.Reg(r.Base)
	bits := address.At(r.lane)
	if address.IsSymbolic(r.lane) {
		t := term.Term(bits)
		w.retryWithTickets(r, t)
		if t.IsPoison() {
			w.Landed(r.lane, t, "computes an address")
			return
		}
		t = w.Binary(term.Add, r.Width, w.Landed(r.lane, t, "computes an address"), w.Bits(uint64(r.offset)&r.Width.Mask()))
		if r.Space == ir.Shared || r.Space > ir.Shared && !isLocal(w.baseOf(t)) {
			t = w.Join(w.Slice(t, r.Width.Width(), 0, 32), 32, term.Term(window(r.Space)>>32), 32)
		}
		w.resolveTerm(r, t, term.True, visit)
		return
	}
	w.locate(&w.spot, generic(r.Space, bits+uint64(r.offset)), r.Size)
	if w.admits(r, &w.spot, term.True) {
		visit(&w.spot, term.True)
	}
}

// admits reports whether p is a valid start of the access, and records a fault if not.
func (w *Warp) admits(r *reach, p *place, when term.Term) bool {
	switch {
	case !w.mayTouch(r, p, when):
	case p.offset < 0 || p.offset+r.size > p.size:
		w.overrun(r, *p, when)
	case !p.isAligned(r.align):
		w.misaligned(r, *p, when)
	default:
		return true
	}
	return false
}

func (w *Warp) mayTouch(r *reach, p *place, when term.Term) bool {
	if w.Arm != nil && p.local == 0 {
		w.RequireNoSignal()
	}
	kind, target, problem, advice := finding.OutOfBounds, "", "", ""
	switch b := p.buffer; {
	case !p.exists():
		target, problem = "through a pointer", "but it is null, or points into no array that it can reach"
		advice = "Check what is passed for this pointer, and how its index is computed."
	case b == nil:
		if p.local == 0 && w.launch.Host {
			w.Refuse("host code touches shared memory")
		} else if p.shared != nil && p.shared.rank != w.Rank {
			if r.Space == ir.Shared && !r.ReachesCluster {
				w.Doubt("this access is only for the block's own shared memory, but its address is another block's. Use .shared::cluster")
			}
			w.visit(p, r.lane, r.verb)
		}
		return true
	case b.Freed:
		target, problem, advice = p.String(), "but that memory was freed", "Free it after its last use."
	case b.Host && !w.launch.Host:
		target, problem, advice = p.String(), "but that is host memory", hostMemoryAdvice(b)
	case !b.Host && w.launch.Host && !w.hostMayTouch(r, p):
		kind, target, problem, advice = finding.Assert, p.String(), hostTouchProblem, hostTouchAdvice
	default:
		w.refuseShadow(r.verb, p)
		return true
	}
	w.Fault(kind, r.lane, when, func(f *fault.Fault) string {
		f.Problem, f.Advice, f.Element = problem, advice, elementAt(p)
		return r.verb + " " + target
	})
	return false
}

func (w *Warp) overrun(r *reach, p place, when term.Term) {
	w.Fault(finding.OutOfBounds, r.lane, when, func(f *fault.Fault) string {
		if p.offset >= 0 && p.offset < p.size {
			p.offset = p.size / p.elementSize * p.elementSize // the first element of a vector that is outside
		}
		f.Element, f.Overrun = elementAt(&p), &fault.Overrun{
			Array: p.name(), Index: p.offset / p.elementSize, Length: p.size / p.elementSize,
			Width: max(1, r.size/p.elementSize), Arguments: w.sizeArguments(),
		}
		f.Problem, f.Advice = "but "+p.plainName().extent(), "Guard the access with a bounds check, or correct its index."
		switch {
		case p.local != 0 && !p.isNamedLocal():
			f.Problem = fmt.Sprintf("at byte %d of %d", p.offset, p.size)
			return r.verb + " outside its local variable"
		case p.shared != nil && p.shared.index == 0:
			f.Problem = fmt.Sprintf("but the launch gives %s only %d bytes", p.name(), p.size)
			f.Advice = "The third launch parameter is a size in bytes. Correct it, or the index."
		}
		return r.verb + " " + p.String()
	})
}

func (w *Warp) sizeArguments() (sizes []int64) {
	for _, words := range w.launch.Args {
		size := int64(-1)
		if len(words) == 1 || len(words) == 2 && words[1] == 0 {
			if bits, ok := w.Concrete(words[0]); ok {
				size = int64(int32(bits))
			}
		}
		sizes = append(sizes, size)
	}
	return sizes
}

func (w *Warp) misaligned(r *reach, p place, when term.Term) {
	w.Fault(finding.Misaligned, r.lane, when, func(f *fault.Fault) string {
		f.Element, f.Problem = elementAt(&p), fmt.Sprintf("but that address is not a multiple of %d", r.align)
		f.Advice = fmt.Sprintf("An array has only the alignment that it declares. Declare it with __align__(%d).", r.align)
		switch lead := p.skew % r.align; {
		case !p.canAlign(r.align):
			f.Problem = fmt.Sprintf("but that address need not be a multiple of %d", r.align)
		case lead != 0:
			f.Problem += fmt.Sprintf(", since %s starts %d bytes past one", p.name(), lead)
		default:
			f.Advice = "Use narrower accesses unless the offset, and every row length, is a multiple of the vector's."
		}
		return fmt.Sprintf("%s %d bytes at %s", r.verb, r.size, p.String())
	})
}

const maxCandidates = 1 << 17

// resolveTerm is resolve for an address that depends on data.
func (w *Warp) resolveTerm(r *reach, address, when term.Term, visit func(*place, term.Term)) {
	if bits, ok := w.Concrete(address); ok {
		if p := w.placeAt(bits, r.Size); w.admits(r, &p, when) {
			visit(&p, when)
		}
		return
	}
	if v := w.View(address); v.Op == term.Select {
		w.resolveTerm(r, v.Args[1], w.And(when, v.Args[0]), visit)
		w.resolveTerm(r, v.Args[2], w.And(when, w.Not(v.Args[0])), visit)
		return
	}
	if address.IsUntracked() {
		w.core.Heed(address)
		w.Refuse("this address depends on %s", w.heap.Image.Cause(address))
	}
	base := w.Base(address)
	p := w.placeAt(base, r.Size)
	if !p.exists() {
		w.Refuse("it is not clear which array this address, which depends on data, points into")
	}
	if !w.mayTouch(r, &p, when) {
		return
	}
	if w.Flags(address)&term.Drawn != 0 && w.Joint != nil {
		w.Refuse("this address depends on what a lock protects, and so on the order")
	} else if w.Flags(address)&term.Drawn != 0 {
		w.storeAtTicket(r, &p, address, when)
		return
	}
	offset := w.Binary(term.Sub, term.B64, address, w.Bits(base-uint64(p.offset)))
	span, last := w.SignedSpan(offset, term.B64), p.size-r.size
	if span.Low < 0 || span.High > last {
		w.overrun(r, p, w.And(when, w.Not(w.Compare(term.LessU, term.B64, offset, w.Bits(uint64(max(0, last+1)))))))
	}
	if !p.canAlign(r.align) {
		w.misaligned(r, p, when)
	}
	if ((span.Low+p.skew)|span.Step)&(r.align-1) != 0 {
		excess := w.Binary(term.And, term.B64, w.Binary(term.Add, term.B64, offset, term.Term(p.skew)), term.Term(r.align-1))
		w.misaligned(r, p, w.And(when, w.Not(w.Compare(term.Equal, term.B64, excess, 0))))
		span.Low, span.Step = (max(span.Low, 0)+p.skew)&^(r.align-1)-p.skew, r.align
	}
	if r.gather != nil && when == term.True && p.buffer != nil && w.mayReadUnwatched(p.buffer) && r.gather(p.buffer.Source, offset) {
		return
	}
	step := max(span.Step, r.align)
	p.offset = span.Low
	if p.offset < 0 {
		p.offset = (p.offset%step + step) % step
	}
	last = min(last, span.High)
	if (last-p.offset)/step > maxCandidates {
		w.Refuse("this address depends on data, and may be any of more than %d elements of %s", maxCandidates, p.name())
	}
	for ; p.offset <= last; p.offset += step {
		w.Tick()
		visit(&p, w.And(when, w.Compare(term.Equal, term.B64, offset, w.Bits(uint64(p.offset)))))
	}
}
