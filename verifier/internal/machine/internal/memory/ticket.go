package memory

import (
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/slots"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// In a launch that takes tickets, an integer atomic returns a Drawn symbol and not an arbitrary value. A store whose
// address has one is only listed. When the launch ends, package slots says where such stores can go: see region.go.

// ticketGuesses are the part of Guesses that is about tickets.
type ticketGuesses struct {
	takesTickets bool
	slotted      map[*Buffer]bool // those with a store at a ticket
}

// MayTakeTickets reports whether TakeTickets can help, and has not been tried. A replay follows one order, a
// class has only some of a counter's updates, and a run that counts costs needs every address.
func (l *Launch) MayTakeTickets() bool {
	isApart := !l.IsJoint && !l.Host && l.Ranks() == 1
	return isApart && !l.takesTickets && l.heap.Builder.Mode != term.Concrete && !l.heap.IsDelegated && !l.Log.IsTolerant
}

// TakeTickets makes atomics give tickets in the attempts that follow.
func (g *Guesses) TakeTickets() { g.takesTickets, g.slotted = true, map[*Buffer]bool{} }

// retryWithTickets is told of each address from data. A joint attempt comes first, except that an arbitrary value is
// lost in an address that may be unwritten.
func (w *Warp) retryWithTickets(r *reach, address term.Term) {
	mayBeArbitrary := address.IsArbitrary() && w.launch.OnSignal == nil || w.Flags(address)&term.Poisoned != 0
	if mayBeArbitrary && w.result.hasCounted && r.stored != nil && w.launch.MayTakeTickets() {
		panic(retry{func(l *Launch) { l.TakeTickets() }})
	}
}

// A cell is the start of an element in global memory, or in the shared memory of one block.
type cell struct {
	origin, rank int
	offset       int64
}

func (p *place) cell() cell {
	if p.shared != nil {
		return cell{p.origin(), p.shared.rank, p.offset}
	}
	return cell{origin: p.origin(), offset: p.offset}
}

// A counter is a slots.Counter, as far as one block has got.
type counter struct {
	slots.Counter
	cell
	epoch      uint32    // of its last atomic
	left       term.Term // by that
	run        int
	isPristine bool // the block had not changed the cell before
}

// A ticketStore is the owner of a slots.Store.
type ticketStore struct {
	buffer *Buffer
	by     blockAccessor
}

// blockTickets are the part of Accesses that is about tickets.
type blockTickets struct {
	site        loader.Site // of an atomic that gave one
	counters    []*counter
	latest      map[cell]*counter
	sizes       map[int]int64 // of the atomics on each origin, or 0 if they differ
	stores      []*slots.Store
	firstEpochs map[*Buffer]uint32 // of the stores
}

func (r *Accesses) ownTickets() *blockTickets {
	if r.tickets == nil {
		r.tickets = &blockTickets{latest: map[cell]*counter{}, sizes: map[int]int64{}, firstEpochs: map[*Buffer]uint32{}}
	}
	return r.tickets
}

// newTicket returns the symbol for what an atomic finds, or 0 if it gives no ticket.
func (w *Warp) newTicket(op *ir.Atomic) term.Term {
	t := op.Operation.Type
	counts := op.Update == ir.Applies && op.Operation.Op == term.Add || op.Update == ir.Increments || op.Update == ir.Decrements
	if !counts || t != term.B32 && t != term.B64 {
		return 0
	}
	w.result.hasCounted = true
	if !w.launch.takesTickets {
		return 0
	}
	const firstNumber = 1 << 60 // past those of any other symbol
	return w.Symbol(t, firstNumber+int(w.launch.tickets.given.Add(1)), term.Drawn)
}

// noteDraw precedes every atomic update of a launch that takes tickets. What it returns must follow the update.
func (w *Warp) noteDraw(p *place, access *race.Access, pick term.Term, e *Effect) (done func()) {
	if access.By != nil {
		w.Refuse("an asynchronous reduction is not modelled in a kernel that stores at what atomics return")
	}
	const maxDraws = 1 << 18
	if w.launch.tickets.draws.Add(1) > maxDraws {
		w.Refuse("a kernel that stores at what atomics return may make only %d, with one for each element that it may update", maxDraws)
	}
	own, at, size := w.result.ownTickets(), p.cell(), int64(access.Strong)
	noteSize(own.sizes, at.origin, size)
	held, isPristine := w.peek(p, size)
	c, epoch := own.latest[at], w.Races.Epoch()
	// Only a barrier surely orders the atomics before a store with those after it, since the store may have a guard.
	if c == nil || c.epoch != epoch && (c.IsSpoiled || c.left != held) {
		c = &counter{cell: at, left: held, isPristine: isPristine}
		c.First, c.Type, c.IsShared = held, e.Type, p.shared != nil
		own.counters, own.latest[at] = append(own.counters, c), c
	}
	c.IsSpoiled = c.IsSpoiled || e.ticket == 0 || c.left != held || held.IsUntracked() || w.Flags(held)&term.Poisoned != 0
	if e.ticket != 0 {
		own.site = w.Site()
		guard := w.And(w.core.Assumed, w.Guard(access.Thread%32))
		c.Draws = append(c.Draws, &slots.Draw{Ticket: e.ticket, Guard: guard, Pick: pick, Update: e.kind, Operand: e.x})
	}
	return func() {
		c.epoch = epoch
		c.left, _ = w.peek(p, size)
	}
}

func noteSize(sizes map[int]int64, origin int, size int64) {
	if known, ok := sizes[origin]; ok && known != size {
		size = 0
	}
	sizes[origin] = size
}

// peek returns what the block would read at a place, and whether that is global memory as the launch found it.
func (w *Warp) peek(p *place, size int64) (held term.Term, isPristine bool) {
	isPristine = p.buffer != nil
	held = gather(w.Builder, p.shift(), p.offset, size, func(unit int64) term.Term {
		if p.shared != nil {
			return p.shared.values[unit]
		}
		page := w.page(p.buffer, unit)
		isPristine = isPristine && page.changed>>(unit&pageMask)&1 == 0
		return w.current(page, unit)
	})
	return held, isPristine
}

// storeAtTicket takes an access whose address has a ticket.
func (w *Warp) storeAtTicket(r *reach, p *place, address, when term.Term) {
	b := p.buffer
	if r.stored == nil || r.by != nil || b == nil {
		w.Refuse("this address depends on the order of atomics, which is modelled only for a store to global memory")
	}
	if !w.launch.slotted[b] {
		panic(retry{func(l *Launch) { l.slotted[b], l.watched[b.region] = true, true }})
	}
	w.RequireWrittenChoices()
	w.fit(p, r.Size)
	w.Provided(r.lane, when, func() {
		for _, value := range r.stored {
			w.Landed(r.lane, value, "stores a value in "+b.Name)
		}
	})
	own := w.result.ownTickets()
	if _, ok := own.firstEpochs[b]; !ok {
		own.firstEpochs[b] = w.Races.Epoch()
	}
	own.stores = append(own.stores, &slots.Store{
		Array: slots.Array{Address: int64(b.Address()), Size: b.Size}, Bytes: r.size, Align: r.align,
		At: address, Guard: w.And(w.And(w.core.Assumed, w.Guard(r.lane)), when),
		Owner: ticketStore{b, blockAccessor{uint32(w.BlockIndex), accessorOf(&race.Access{Site: w.Site(), Thread: w.Thread(r.lane)})}},
	})
}
