package race

import "math/bits"

// A Clock says what is known to have happened. It does not change once a thread holds it.
type Clock struct {
	// accesses has, for each thread, the time before which its accesses are ordered. In progress it is only
	// known to have got so far, as after a relaxed signal.
	accesses, progress span
	// An agent is what works beside the threads and counts its own time: an mbarrier its phases, a tensor core its products.
	agents span
	fenced [proxies]fencing
}

// A fencing has the times before which stores have been followed by a proxy fence: of each thread, and of all.
type fencing struct {
	span
	all uint32
}

// nothing is what a thread knows at first.
var nothing Clock

// Join adds all that another clock knows to one that no thread holds.
func (c *Clock) Join(other *Clock) {
	c.accesses.join(&other.accesses)
	c.progress.join(&other.progress)
	c.joinCompletions(other)
}

// JoinProgress is Join for a signal that orders no ordinary access.
func (c *Clock) JoinProgress(other *Clock) {
	c.progress.join(&other.accesses)
	c.progress.join(&other.progress)
	c.joinCompletions(other)
}

func (c *Clock) joinCompletions(other *Clock) {
	c.agents.join(&other.agents)
	for p := range c.fenced {
		c.fenced[p].join(&other.fenced[p].span)
		c.fenced[p].all = max(c.fenced[p].all, other.fenced[p].all)
	}
}

func (c *Clock) progressOf(thread int) uint32 {
	return max(c.accesses.at(thread), c.progress.at(thread))
}

// HasStarted reports whether one of some threads is known to run.
func (c *Clock) HasStarted(first, end int) bool {
	for thread := first; thread < end; thread++ {
		if c.progressOf(thread) > 0 {
			return true
		}
	}
	return false
}

// A Tick is a time of an agent. Every thread knows the zero Tick.
type Tick struct {
	Agent int
	Time  uint32
}

func (d *Detector) NewAgent() int {
	d.agents++
	return d.agents
}

// Add puts a tick in a clock that no thread holds.
func (c *Clock) Add(t Tick) { c.agents.raise(t.Agent, t.Time) }

func (c *Clock) Knows(t Tick) bool { return c.agents.at(t.Agent) >= t.Time }

// Known returns what a thread knows of the others, apart from what a barrier of the whole block has ordered.
func (d *Detector) Known(thread int) *Clock {
	if !d.clocked {
		return &nothing
	}
	return d.known[thread]
}

// unordered returns the lanes of e that are not known to precede the thread's next access. If that needsOnlyProgress,
// it is enough that they have got past theirs.
func (d *Detector) unordered(e *entry, thread int, needsOnlyProgress bool) uint32 {
	lanes, known := e.lanes, d.Known(thread)
	needsOnlyProgress = needsOnlyProgress || e.isPublished
	if int(e.warp) == thread/32 {
		if needsOnlyProgress && d.clocked && e.clock < d.met[e.warp] {
			return 0
		}
		lanes &^= 1 << (thread % 32)
	}
	if known == &nothing {
		return lanes
	}
	for m := lanes; m != 0; m &= m - 1 {
		lane := bits.TrailingZeros32(m)
		if other := int(e.warp)*32 + lane; e.clock < known.accesses.at(other) || needsOnlyProgress && e.clock < known.progress.at(other) {
			lanes &^= 1 << lane
		}
	}
	return lanes
}

// Sync orders the past of some lanes of a warp before the future of all of them.
func (d *Detector) Sync(warp int, lanes uint32) {
	if d.OnSync != nil {
		d.OnSync(warp, lanes)
	}
	c := &Clock{}
	d.Arrive(c, warp, lanes)
	d.Depart(c, warp, lanes)
}

// Meet notes that all of a warp is at one instruction. That orders no access, but each lane has got so far.
func (d *Detector) Meet(warp int) {
	d.now++
	d.met[warp] = d.now
}

// Pool tells each lane of a warp that has met what the others know to be complete.
func (d *Detector) Pool(warp int) {
	known, all := d.known[warp*32:][:32], (*Clock)(nil)
	for lane := 1; lane < 32; lane++ {
		if known[lane] != known[lane-1] {
			if all == nil {
				all = &Clock{}
				all.JoinProgress(known[0])
			}
			all.JoinProgress(known[lane])
		}
	}
	if all != nil {
		d.Acquire(all, warp, 1)
	}
}

// Arrive adds the past of some lanes of a warp to a barrier's clock.
func (d *Detector) Arrive(barrier *Clock, warp int, lanes uint32) {
	d.eachKnown(warp, lanes, barrier.Join)
	barrier.accesses.raiseLanes(warp, lanes, d.now)
	d.addMeeting(barrier, warp)
}

// Signal is Arrive for what orders no ordinary access.
func (d *Detector) Signal(barrier *Clock, warp int, lanes uint32) {
	d.eachKnown(warp, lanes, barrier.JoinProgress)
	barrier.progress.raiseLanes(warp, lanes, d.now)
	d.addMeeting(barrier, warp)
}

func (d *Detector) addMeeting(c *Clock, warp int) {
	if d.met[warp] > d.epochStart {
		c.progress.raiseLanes(warp, ^uint32(0), d.met[warp])
	}
}

func (d *Detector) eachKnown(warp int, lanes uint32, visit func(*Clock)) {
	d.now++
	last := &nothing
	for ; lanes != 0; lanes &= lanes - 1 {
		if known := d.known[warp*32+bits.TrailingZeros32(lanes)]; known != last {
			visit(known)
			last = known
		}
	}
}

// Depart orders what arrived at a barrier before the future of some lanes that arrived too, and have waited since.
func (d *Detector) Depart(barrier *Clock, warp int, lanes uint32) {
	for ; lanes != 0; lanes &= lanes - 1 {
		d.known[warp*32+bits.TrailingZeros32(lanes)] = barrier
	}
}

// Acquire orders a clock before the future of some lanes, which need not be in it.
func (d *Detector) Acquire(c *Clock, warp int, lanes uint32) {
	d.learn(warp, lanes, func(known *Clock) { known.Join(c) })
}

// Observe tells some lanes that an agent has come to a tick.
func (d *Detector) Observe(t Tick, warp int, lanes uint32) {
	d.learn(warp, lanes, func(known *Clock) { known.Add(t) })
}

func (d *Detector) learn(warp int, lanes uint32, add func(*Clock)) {
	var before, after *Clock
	for ; lanes != 0; lanes &= lanes - 1 {
		known := &d.known[warp*32+bits.TrailingZeros32(lanes)]
		if *known != before {
			before, after = *known, &Clock{}
			after.Join(before)
			add(after)
		}
		*known = after
	}
}

// Follows reports whether everything that arrived at a barrier precedes the thread.
func (d *Detector) Follows(thread int, barrier *Clock) bool {
	for i, t := range barrier.accesses.times {
		if other := barrier.accesses.first + i; other/32 != thread/32 && t > d.epochStart && d.known[thread].progressOf(other) < t {
			return false
		}
	}
	return true
}

// Marks are points that threads have passed, the latest of each.
type Marks struct{ span }

func (d *Detector) Mark(m *Marks, warp int, lanes uint32) {
	d.now++
	m.raiseLanes(warp, lanes, d.now)
}

// Straggler returns a thread that a clock does not show to have passed its mark, or -1.
func (d *Detector) Straggler(m *Marks, c *Clock) int {
	for i, t := range m.times {
		if t > d.epochStart && c.progressOf(m.first+i) < t {
			return m.first + i
		}
	}
	return -1
}
