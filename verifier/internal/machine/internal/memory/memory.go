// Package memory is all that a thread reaches through an address. It checks each access, finds
// races within a block and between blocks, and applies atomics and asynchronous copies.
//
// It has four lifetimes. A Heap lasts for a run, a Launch for one attempt at a launch, a Block for
// the blocks that one goroutine runs, and a Warp serves one of their warps.
package memory

import (
	"errors"
	"slices"
	"sync/atomic"
	"unsafe"

	"warpproof/internal/ptx"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/fault"
	"warpproof/verifier/internal/machine/internal/linear"
	"warpproof/verifier/internal/machine/internal/simt"
	"warpproof/verifier/internal/race"
	"warpproof/verifier/internal/term"
)

// A Heap is the buffers of one run of a program.
type Heap struct {
	simt.Run
	Builder *term.Builder // for the goroutine that starts launches
	// IsDelegated is set if launches and operations compute only some elements, which host code must then not touch.
	IsDelegated bool

	lineage                  *Lineage
	keepsAuthors, speculates bool
	buffers                  []*Buffer    // by region of the address space
	sharedShift              map[int]uint // of the arrays that were written in pieces narrower than declared
}

// NewHeap returns one that holds the image's global variables. The last three arguments are as in machine.Config.
func NewHeap(run simt.Run, terms *term.Builder, lineage *Lineage, keepsAuthors, speculates bool) *Heap {
	h := &Heap{run, terms, false, lineage, keepsAuthors, speculates, []*Buffer{nil}, map[int]uint{}}
	h.Log.BufferName = func(region int) string { return h.buffers[region].Name }
	h.allocateVariables()
	return h
}

type Launch struct {
	*simt.Launch
	*Guesses
	SeesDevice       bool // host code may touch device memory, as a reference that launches nothing does
	hasRealAddresses bool // in shared memory: see cluster.go
	// IsDisordered is set once atomics that do not commute have met.
	IsDisordered atomic.Bool
	heap         *Heap
	ledger       ledger
	racingReads  []racingRead
	arrays       map[arrayKey]*Array // if it is joint
	tickets      launchTickets
}

// Guesses are what a launch takes for granted, and corrects from one attempt to the next.
type Guesses struct {
	trace         Trace
	sharedOffsets []int64      // by the number of a variable
	watched       []bool       // the buffers whose reads must be recorded, because the launch writes them
	polled        map[int]bool // by origin: see notePolled
	idle          idleReads
	jointGuesses
	ticketGuesses
}

// A Trace is told of every access to global memory, one call at a time.
type Trace func(b *Buffer, offset, size int64, writes bool)

// Guess returns the first guesses for a kernel. trace may be nil.
func (h *Heap) Guess(kernel *ptx.Function, isTriton bool, trace Trace) *Guesses {
	watched := slices.Repeat([]bool{trace != nil}, len(h.buffers))
	return &Guesses{
		trace: trace, sharedOffsets: h.sharedOffsets(kernel), watched: watched, polled: map[int]bool{}, idle: idleReads{allowed: isTriton},
	}
}

func (h *Heap) Begin(launch *simt.Launch, guesses *Guesses) *Launch {
	l := &Launch{Launch: launch, Guesses: guesses, heap: h, hasRealAddresses: launch.Effects&ir.Describes != 0 || launch.Ranks() > 1}
	if !l.Host {
		l.ledger = ledger{launch: l, buffers: make([]ledgerBuffer, len(h.buffers)), seen: map[fault.Key]struct{}{}}
		h.notePointers(launch)
	}
	if l.idle.owners != nil {
		l.OnPoison = blameReads
	}
	return l
}

// A retry abandons a launch, to run it again once prepare has corrected a guess.
type retry struct{ prepare func(*Launch) }

func (retry) Error() string { return "the launch must run again" }

// MustRepeat reports whether a guess failed in an attempt that ended with err, and corrects it if so.
func (l *Launch) MustRepeat(err error) bool {
	if again, ok := errors.AsType[retry](err); ok {
		again.prepare(l)
		return true
	}
	if len(l.idle.suspects) > 0 && l.Context.Err() == nil {
		l.idle.suspects = l.idle.suspects[1:]
		return true
	}
	if len(l.racingReads) > 0 && l.Context.Err() == nil {
		l.idle.learn(l.racingReads)
		return true
	}
	return false
}

// Commit adds what a block did, and the races that it has with those before it. If the block
// did not finish, it only takes note of it.
func (l *Launch) Commit(k *Block, r *Accesses, isFinished bool) error {
	defer k.Recycle(r)
	l.racingReads = append(l.racingReads, r.racingReads...)
	if l.trace != nil {
		l.tellTrace(r)
	}
	if !isFinished {
		return nil
	}
	if l.takesTickets {
		l.commitTickets(r)
	}
	return term.Catch(func() { l.ledger.commit(k, r) })
}

// End makes the launch's writes visible to what follows it. It isPartial if it skipped a block.
func (l *Launch) End(isPartial bool) {
	l.heap.lineage.launched(&l.ledger)
	l.ledger.apply(isPartial)
}

const pageBytes = int64(unsafe.Sizeof(page{}) + unsafe.Sizeof(ledgerPage{}) + unsafe.Sizeof(*ledgerPage{}.who[0]))

// Bytes estimates the memory that the committed blocks take.
func (l *Launch) Bytes() int64 { return l.ledger.pages * pageBytes }

// A Block is a block's view of memory.
type Block struct {
	*term.Builder
	Races race.Detector
	Warps []*Warp
	Joint Joint // or nil
	// MayBeFenced is set once a signal that orders nothing by itself has been sent by a kernel that has fences.
	MayBeFenced bool
	// HasOnlyArrived is set once a warp has arrived at a barrier without waiting there.
	HasOnlyArrived bool
	OnWork         func(*Work) // or nil
	// OnRace, if set, is told of each race that a barrier may remove, with its threads.
	OnRace func(f *fault.Fault, threads [2]int, address uint64)

	core      *simt.Block
	heap      *Heap
	launch    *Launch
	result    *Accesses
	blocksRun uint32
	shared    []*sharedArray // by index and rank, made when first touched
	views     []bufferView   // by region
	pages     []*blockPage   // unused

	touching     place // what Races is being asked about
	ranks        int
	hasTransfers bool
	visits       []visits  // by rank
	columns      []columns // by rank
	bulkCopies   []bulkCopy
	matrices     map[Layout]*Matrix
	acquiredMaps map[uint64][]acquisition // by address
	sweep        sweep
	halves       [2]alu.Register
	warpRead     race.WarpRead
	halved       map[cell]*halvedCell
	regions      *linear.Reader // made when first needed
	disorder     bool           // the last atomic does not commute with an unordered one
	signalled    bool           // a volatile read met a write, which a fence may make into an ordering
}

// Accesses are what a block did to global memory, which is committed later.
type Accesses struct {
	block        int64
	pages        []*blockPage
	updates      []update
	unwatched    []*Buffer // those that it read without a record
	poisoners    []poisoner
	poisonCounts map[*Buffer]int
	racingReads  []racingRead
	tickets      *blockTickets // or nil
	hasCounted   bool          // one of its atomics could give a ticket
}

// Bytes estimates the memory that they would add to a launch.
func (r *Accesses) Bytes() int64 { return int64(len(r.pages)) * pageBytes }

func NewBlock(core *simt.Block) *Block {
	k := &Block{Builder: core.Terms, core: core, halved: map[cell]*halvedCell{}}
	k.Races.Conflict, k.Races.Agreement, k.Races.Doubts = k.conflict, k.agreement, k.doubts
	return k
}

// Enlist readies k for a launch, with as many warps as that needs.
func (k *Block) Enlist(l *Launch, warps []*Warp) {
	k.heap, k.launch, k.Warps, k.shared, k.views = l.heap, l, warps, k.shared[:0], make([]bufferView, len(l.heap.buffers))
	k.ranks, k.hasTransfers, k.matrices = l.Ranks(), l.Effects&ir.Transfers != 0, nil
	k.regions = nil
	k.visits, k.columns = make([]visits, k.ranks), make([]columns, k.ranks)
}

// Start begins a run of a block, whose Accesses Finish returns.
func (k *Block) Start(block int64) {
	k.result, k.signalled, k.HasOnlyArrived = &Accesses{block: block}, false, false
	k.blocksRun++
	k.Races.Begin(len(k.Warps)*32, k.launch.Effects&ir.Subsets != 0 || k.ranks > 1)
	k.bulkCopies, k.acquiredMaps, k.MayBeFenced = k.bulkCopies[:0], nil, false
	clear(k.visits)
	clear(k.halved)
	clear(k.columns)
	for _, w := range k.Warps {
		w.copies, w.groups = w.copies[:0], [2][32]uint32{}
		clear(w.held)
	}
}

func (k *Block) Finish() *Accesses {
	for _, p := range k.result.pages {
		k.views[p.buffer.region].pages.set(p.index, nil)
	}
	return k.result
}

// Recycle takes back the pages of Accesses that are no longer needed.
func (k *Block) Recycle(r *Accesses) { k.pages, r.pages = append(k.pages, r.pages...), nil }

type Warp struct {
	*simt.Warp
	*Block
	copies []asyncCopy
	groups [2][32]uint32 // how many groups of copies each lane has committed, and of bulk ones
	held   map[*simt.Arm][]heldAtomic
	spot   place
}

func NewWarp(core *simt.Warp, k *Block) *Warp {
	return &Warp{Warp: core, Block: k, held: map[*simt.Arm][]heldAtomic{}}
}

// IsRetry reports whether an attempt at a launch ended for a guess that MustRepeat will correct.
func IsRetry(err error) bool { return errors.As(err, &retry{}) }
