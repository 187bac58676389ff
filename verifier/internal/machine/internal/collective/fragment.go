package collective

import (
	"cmp"

	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/term"
)

// The ISA does not say which lane holds which element of a wmma fragment, nor that two kinds of
// fragment agree. A program that only hands fragments from one wmma instruction to the next cannot
// tell. One that looks inside sets Warp.Opened, and must give the same answer again with Warp.Scrambles.

// scrambled returns where this run puts a lane's elements, or nil if that is where m.Position says.
func (w *Warp) scrambled(m *ir.Matrix) func(lane, i int) (row, column int) {
	if m.Scrambled == nil || !w.Scrambles {
		return nil
	}
	return m.ScrambledPosition
}

// WatchFragment remembers a fragment that wmma gives, and looks at one that it takes.
func (w *Warp) WatchFragment(op *ir.WatchFragment) {
	const remembered = 1 << 12 // forgetting only costs the second run
	switch {
	case !op.WasGiven:
		w.checkFragment(op)
	case w.Path.Frame.Function.ReadsFragments:
		w.noteOpened()
	default:
		if len(w.fragments) == remembered || w.fragments == nil {
			w.fragments = map[uint64]struct{}{}
		}
		w.fragments[w.fingerprint(op)] = struct{}{}
	}
}

func (w *Warp) fingerprint(op *ir.WatchFragment) uint64 {
	hash := uint64(op.Kind)
	for _, word := range op.Words {
		r := w.Reg(word)
		for lane := 0; lane < 32; lane += 2 {
			hash = term.Mix(hash^r.At(lane)^0x9e3779b97f4a7c15, r.At(lane+1)^0xc2b2ae3d27d4eb4f)
		}
	}
	return hash
}

func (w *Warp) checkFragment(op *ir.WatchFragment) {
	if _, isIntact := w.fragments[w.fingerprint(op)]; w.Mask == alu.AllLanes && (isIntact || w.isFilled(op)) {
		return
	}
	w.noteOpened()
	for i, word := range op.Words[op.Distinct:] {
		for lane := range 32 {
			if w.Mask>>lane&1 != 0 && w.Reg(word).At(lane) != w.Reg(op.Words[i%op.Distinct]).At(lane) {
				w.Doubt("this fragment holds each element twice, and only one copy was changed. Treat all num_elements alike")
			}
		}
	}
}

// isFilled reports whether all the elements are one value.
func (w *Warp) isFilled(op *ir.WatchFragment) bool {
	value := w.Reg(op.Words[0]).At(0)
	for _, word := range op.Words {
		for lane := range 32 {
			if w.Reg(word).At(lane) != value {
				return false
			}
		}
	}
	return value == 0 || op.Type.Width() >= 32
}

func (w *Warp) noteOpened() { w.Opened = cmp.Or(w.Opened, w.Site(), 1) }
