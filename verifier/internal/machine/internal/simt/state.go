package simt

import (
	"slices"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/term"
)

// An Inventory is all that some warps hold and may still use. Two with equal Places list the same Words.
type Inventory struct {
	Places []Place
	Words  []Word
}

// A Place is where some lanes are, or where they will wait for others.
type Place struct {
	warp   int
	frame  *Frame
	pc     int32
	lanes  uint32
	state  State
	isJoin bool
}

// A Word is some lanes of a register, or of a word of local memory.
type Word struct {
	*alu.Register
	Lanes, Live uint32
	Width       term.Type
	Local       LocalName // the zero value for a register
}

// A LocalName tells a word of local memory from the others of its thread.
type LocalName struct {
	Frame       *Frame
	Array, Word int
}

// TakeInventory adds a warp, which if it is running is about to execute its Step. It reports false if
// the warp is in the middle of something that no inventory shows.
func (w *Warp) TakeInventory(all *Inventory, isRunning bool) bool {
	for _, p := range w.Paths {
		pc := p.PC
		switch {
		case w.Arm != nil || p.State > Blocked:
			return false
		case p.State == AtCollective && p.Frame.Function.Steps[pc-1].Op.(ir.Collective).Meets().Offer != ir.Zero:
			return false
		case p.State >= AtCollective || isRunning && p == w.Path:
			pc--
		}
		all.Places = append(all.Places, Place{w.Index, p.Frame, pc, p.Mask, p.State, false})
		for j := p.join; j != nil; j = j.parent {
			all.Places = append(all.Places, Place{w.Index, j.Frame, j.PC, j.lanes, 0, true})
		}
		known := len(all.Words)
		all.Words = w.appendWords(all.Words, p, pc)
		if slices.ContainsFunc(all.Words[known:], func(word Word) bool { return word.Width == 0 }) {
			return false
		}
	}
	return true
}

// AppendWords adds all that a path which is not running may still use.
func (w *Warp) AppendWords(words []Word, p *Path) []Word {
	if p.State >= AtCollective {
		return w.appendWords(words, p, p.PC-1)
	}
	return w.appendWords(words, p, p.PC)
}

// appendWords gives a temporary register the Width 0.
func (w *Warp) appendWords(words []Word, p *Path, pc int32) []Word {
	for f := p.Frame; f != nil; f, pc = f.Parent, f.returnTo {
		for r := range f.Function.LiveAt(pc).All() {
			word := Word{Register: &w.stack[f.Depth][r], Lanes: p.Mask, Live: w.Live}
			if int(r) < len(f.Function.Widths) {
				word.Width = f.Function.Widths[r].Bits()
			}
			words = append(words, word)
		}
		for i, size := range [...]int64{f.Function.LocalBytes, f.Function.ParameterBytes} {
			for word := range int(size+3) / 4 {
				array := 2*f.Depth + i
				words = append(words, Word{&w.Locals[array][word], p.Mask, w.Live, term.B32, LocalName{f, array, word}})
			}
		}
	}
	return words
}

// Set gives one lane a value, as a register holds it.
func (word Word) Set(lane int, value uint64, isSymbolic bool) {
	if word.Live == 1<<lane {
		word.SetUniform(value, isSymbolic)
	} else {
		word.Expand().Set(lane, value, isSymbolic)
	}
}
