package ir

import (
	"iter"
	"math/bits"
	"slices"
)

type Graph struct {
	Blocks  []*Block // in the order of the code, from an empty entry to the Return
	BlockOf []*Block // by instruction
}

// A Block is a basic block: the instructions from First up to End.
type Block struct {
	Index          int
	First, End     int32
	Next, Previous []*Block  // the target of a Branch is the first of Next
	Live, Sets     Registers // Live are those that it may use before it sets them

	// Returns is set if some path from it does. A block that cannot, such as one that traps, has no
	// part in what follows, so that an assertion does not keep the arms of a branch from meeting.
	Returns       bool
	PostDominator *Block // the immediate one

	// These are set by Function.Loops.
	Dominator   *Block
	Order       int   // in reverse postorder
	Loop        *Loop // the innermost
	IsIrregular bool  // a loop is entered here, and elsewhere too
}

// Registers is a set of them.
type Registers []uint64

func (s Registers) Has(r Value) bool { return s[r/64]>>(r%64)&1 != 0 }

func (s Registers) add(r Value) { s[r/64] |= 1 << (r % 64) }

func (s Registers) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Value(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

func (g *Graph) Exit() *Block { return g.Blocks[len(g.Blocks)-1] }

func (f *Function) analyse() {
	f.findBlocks()
	f.findLiveRegisters()
	order, parents := dominators(f.Exit(), func(b *Block) []*Block { return b.Previous }, func(b *Block) []*Block { return b.Next })
	for _, b := range order {
		b.Returns, b.PostDominator = true, parents[b]
	}
}

func (f *Function) findBlocks() {
	leads := make([]bool, len(f.Code)+1)
	leads[0], leads[len(f.Code)-1] = true, true
	for pc, in := range f.Code {
		leads[pc+1] = leads[pc+1] || in.Effects&(Jumps|Stops) != 0
		if j, ok := in.Op.(jumper); ok {
			leads[j.jump().Target] = true
		}
	}
	f.Blocks = []*Block{{}}
	for pc := range int32(len(f.Code)) {
		if leads[pc] {
			f.Blocks = append(f.Blocks, &Block{Index: len(f.Blocks), First: pc})
		}
		f.Exit().End = pc + 1
		f.BlockOf = append(f.BlockOf, f.Exit())
	}
	for i, b := range f.Blocks[:len(f.Blocks)-1] {
		b.Next = f.successors(b, f.Blocks[i+1])
		for _, next := range b.Next {
			next.Previous = append(next.Previous, b)
		}
	}
}

type jumper interface{ jump() *Jump }

func (f *Function) successors(b, below *Block) []*Block {
	if b.End == 0 {
		return []*Block{below}
	}
	switch op := f.Code[b.End-1].Op.(type) {
	case *Jump:
		return []*Block{f.BlockOf[op.Target]}
	case *Branch:
		return slices.Compact([]*Block{f.BlockOf[op.Target], below})
	}
	if f.Code[b.End-1].Effects&Stops != 0 {
		return nil
	}
	return []*Block{below}
}

func (f *Function) findLiveRegisters() {
	words := (f.Registers + 63) / 64
	for _, b := range f.Blocks {
		b.Live, b.Sets = make(Registers, words), make(Registers, words)
		for _, in := range f.Code[b.First:b.End] {
			for _, r := range in.Uses {
				if r >= 0 && !b.Sets.Has(r) {
					b.Live.add(r)
				}
			}
			for _, r := range in.Sets {
				if r >= 0 {
					b.Sets.add(r)
				}
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Backward(f.Blocks) {
			for _, next := range b.Next {
				for i, word := range next.Live {
					if more := word &^ b.Sets[i] &^ b.Live[i]; more != 0 {
						b.Live[i] |= more
						changed = true
					}
				}
			}
		}
	}
}

// LiveAt returns the registers that may be used, from an instruction on, before they are set.
func (f *Function) LiveAt(pc int32) Registers {
	b := f.BlockOf[pc]
	if pc == b.First {
		return b.Live
	}
	live := make(Registers, len(b.Live))
	for _, next := range b.Next {
		for i, word := range next.Live {
			live[i] |= word
		}
	}
	for _, in := range slices.Backward(f.Code[pc:b.End]) {
		for _, r := range in.Sets {
			if r >= 0 {
				live[r/64] &^= 1 << (r % 64)
			}
		}
		for _, r := range in.Uses {
			if r >= 0 {
				live.add(r)
			}
		}
	}
	return live
}

// postorder returns the blocks that can be reached from one.
func postorder(from *Block, next func(*Block) []*Block) (order []*Block) {
	seen := map[*Block]bool{}
	var visit func(*Block)
	visit = func(b *Block) {
		if seen[b] {
			return
		}
		seen[b] = true
		for _, other := range next(b) {
			visit(other)
		}
		order = append(order, b)
	}
	visit(from)
	return order
}

// dominators returns the blocks that a root reaches, in reverse postorder, and the immediate
// dominator of each. It follows "A Simple, Fast Dominance Algorithm" (Cooper, Harvey and Kennedy).
func dominators(root *Block, next, previous func(*Block) []*Block) (order []*Block, parents map[*Block]*Block) {
	order, parents = postorder(root, next), map[*Block]*Block{}
	slices.Reverse(order)
	rank := make(map[*Block]int, len(order))
	for i, b := range order {
		rank[b] = i
	}
	common := func(a, b *Block) *Block {
		for a != nil && a != b {
			if rank[a] > rank[b] {
				a = parents[a]
			} else {
				b = parents[b]
			}
		}
		return b
	}
	for changed := true; changed; {
		changed = false
		for _, b := range order[1:] {
			var parent *Block
			for _, p := range previous(b) {
				if p == root || parents[p] != nil {
					parent = common(parent, p)
				}
			}
			changed = changed || parents[b] != parent
			parents[b] = parent
		}
	}
	return order, parents
}

// Join returns the block in which the arms of the Branch that ends b meet again.
func (g *Graph) Join(b *Block) *Block {
	if b.PostDominator == nil {
		return g.Exit()
	}
	return b.PostDominator
}

// SetByArms returns the registers that are set between the Branch that ends b and its Join.
func (g *Graph) SetByArms(b *Block) Registers {
	set, join := make(Registers, len(b.Sets)), g.Join(b)
	postorder(&Block{Next: b.Next}, func(within *Block) []*Block {
		if within == join {
			return nil
		}
		for i, word := range within.Sets {
			set[i] |= word
		}
		return within.Next
	})
	return set
}
