package causality

import "warpproof/verifier/internal/ir"

// A Message is what a thread learns from the writes that it observes.
type Message struct {
	Writes Set // themselves, which need no fence
	// Near is for an acquire of any scope, Wide for one of the GPU's, and Flushed for a fence.sc of the GPU's.
	Near, Wide, Flushed Set
	Behind              Set // all that came before them, released or not
}

// AllTold stands for a message that is not yet known, in a search for what every run must know.
var AllTold = Message{Everything, Everything, Everything, Everything, Everything}

func (m Message) each(other Message, f func(Set, Set) Set) Message {
	return Message{
		f(m.Writes, other.Writes), f(m.Near, other.Near), f(m.Wide, other.Wide), f(m.Flushed, other.Flushed), f(m.Behind, other.Behind),
	}
}

// Union is for a thread that gets both, and Intersect for one that gets either.
func (m Message) Union(other Message) Message     { return m.each(other, Set.Union) }
func (m Message) Intersect(other Message) Message { return m.each(other, Set.Intersect) }

func (m Message) Covers(other Message) bool {
	return m.Writes.Covers(other.Writes) && m.Near.Covers(other.Near) && m.Wide.Covers(other.Wide) && m.Flushed.Covers(other.Flushed)
}

// Abroad returns the message as another block gets it.
func (m Message) Abroad() Message {
	m.Near = Set{}
	return m
}

// A Sending is a strong write, from which its Message can be worked out if anyone observes it.
type Sending struct {
	view         *view
	open, absent Set
	span         Span
	lane         int
	address      uint64
}

// Send is a strong write by a thread, which has a span to itself.
func (f *Flow) Send(thread int, span Span, address uint64, how *ir.Access) Sending {
	w, lane := &f.warps[thread/32], thread%32
	if releases(how.Order) {
		f.change(thread/32, 1<<lane, func(v *view) {
			if v.address != address {
				v.address, v.atAddress = address, [reaches]past{}
			}
			v.release(reachOf(how.Scope), w.open, &v.atAddress)
		})
	}
	return Sending{w.views[lane], w.open, f.Absent, span, lane, address}
}

// Message is empty for the zero Sending, which stands for a plain write.
func (s *Sending) Message() Message {
	v, lanes := s.view, uint32(1)<<s.lane
	if v == nil {
		return Message{}
	}
	released := func(r reach) Set {
		if v.address != s.address {
			return v.released[r].of(lanes).Union(s.absent)
		}
		return v.released[r].of(lanes).Union(v.atAddress[r].of(lanes)).Union(s.absent)
	}
	return Message{
		Writes: Only(s.span, lanes).Union(s.absent), Near: released(near), Wide: released(wide),
		Flushed: v.flushed.of(lanes).Union(s.absent),
	}
}

// Behind returns all that the sender has done or heard of.
func (s *Sending) Behind() Set {
	if s.view == nil {
		return Set{}
	}
	return past{s.view.known.Union(s.view.behind), s.open}.of(1 << s.lane)
}

// Receive is a strong read by a thread. It reports whether that tells it anything.
func (f *Flow) Receive(thread int, address uint64, m Message, how *ir.Access) bool {
	before := f.warps[thread/32].views
	f.change(thread/32, 1<<(thread%32), func(v *view) {
		v.known, v.behind = v.known.Union(m.Writes), v.behind.Union(m.Behind)
		v.heard, v.heardFlushed = [reaches]Set{v.heard[near].Union(m.Near), v.heard[wide].Union(m.Wide)}, v.heardFlushed.Union(m.Flushed)
		if v.source != address {
			v.source, v.fromSource = address, [reaches]Set{}
		}
		v.fromSource = [reaches]Set{v.fromSource[near].Union(m.Near), v.fromSource[wide].Union(m.Wide)}
		if acquires(how.Order) {
			v.acquire(reachOf(how.Scope), v.fromSource)
		}
	})
	return f.warps[thread/32].views != before
}

// Precedes reports whether a lane knows of the write itself.
func (s *Sending) Precedes(at *Standpoint, lane int) bool { return at.Follows(lane, s.span, s.lane) }

// HasReached is Precedes for signals that may lack their fences.
func (s *Sending) HasReached(at *Standpoint, lane int) bool {
	return at.HasHeardOf(lane, s.span, s.lane)
}
