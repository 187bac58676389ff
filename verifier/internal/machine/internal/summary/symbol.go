package summary

import (
	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/machine/internal/joint"
	"warpproof/verifier/internal/machine/internal/loader"
	"warpproof/verifier/internal/machine/internal/memory"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/term"
)

// A read of a signal gives a Symbol, whose value the probe knows. Arithmetic keeps it a symbol. Where an instruction needs
// more, the probe puts in the value, and notes that as a constraint. So `ticket == last` costs two edges, and not one a ticket.

// symbols numbers those of a summary. Blocks share them, so that they share constraints.
type symbols struct {
	terms    map[symbolName]term.Term
	names    map[term.Term]symbolName
	anatomy  map[term.Term]anatomy
	outcomes map[[2]term.Term]uint64 // of a term of one symbol, for a value of that
	tables   map[joint.Digest]map[term.Term]bitsOf
	count    int
}

func newSymbols() symbols {
	return symbols{
		terms: map[symbolName]term.Term{}, names: map[term.Term]symbolName{}, anatomy: map[term.Term]anatomy{},
		outcomes: map[[2]term.Term]uint64{}, tables: map[joint.Digest]map[term.Term]bitsOf{},
	}
}

// A symbolName tells apart the reads whose results a block may hold at once.
type symbolName struct {
	site       loader.Site
	thread     int
	element    int
	generation int
	t          term.Type
	isDead     bool // it stands for what a read has left in one word of memory: see tidySymbols
}

// An anatomy lists the symbols in a term that is made of only those and integer arithmetic. It is nil for any other.
type anatomy = []term.Term

// A constraint says that a term of symbols had a value.
type constraint struct {
	term  term.Term
	value uint64
}

func (s *summary) newSymbol(t term.Type, flags term.Flags) term.Term {
	s.symbols.count++
	// A number must always come with the same flags.
	return s.Symbol(t, s.symbols.count<<1|term.Truth(flags&term.Observed != 0), flags)
}

func (s *summary) symbolFor(name symbolName) term.Term {
	return memo.Get(s.symbols.terms, name, func() term.Term {
		symbol := s.newSymbol(name.t, term.Observed)
		s.symbols.names[symbol] = name
		return symbol
	})
}

func (s *summary) isObserved(t term.Term) bool { return s.Flags(t)&term.Observed != 0 }

func (s *summary) anatomyOf(t term.Term) anatomy {
	if !s.isObserved(t) {
		return nil
	}
	return memo.Get(s.symbols.anatomy, t, func() (symbols anatomy) {
		v := s.View(t)
		if v.Op == term.Symbol {
			return anatomy{t}
		} else if v.Type.IsFloat() || v.From.IsFloat() || v.Op == term.Load || s.Flags(t)&term.Partial != 0 {
			return nil
		}
		for _, arg := range v.Args {
			inner := s.anatomyOf(arg)
			if inner == nil && s.Op(arg) != term.Const {
				return nil
			}
			lists.AddOnce(&symbols, inner...)
		}
		return symbols
	})
}

// evaluate computes a term that has an anatomy.
func (s *summary) evaluate(t term.Term, valueOf func(symbol term.Term) term.Term) uint64 {
	if bits, ok := s.Constant(t); ok {
		return bits
	}
	compute := func() uint64 {
		v := s.View(t)
		if v.Op == term.Symbol {
			return s.evaluate(valueOf(t), nil)
		}
		bits, _ := term.Fold(v.Operation, s.evaluate(v.Args[0], valueOf), s.evaluate(v.Args[1], valueOf), s.evaluate(v.Args[2], valueOf))
		return bits
	}
	if symbols := s.anatomyOf(t); len(symbols) == 1 {
		return memo.Get(s.symbols.outcomes, [2]term.Term{t, valueOf(symbols[0])}, compute)
	}
	return compute()
}

// resolve returns a term with the probe's values in place of its symbols.
func (p *probe) resolve(t term.Term) term.Term {
	if !p.isObserved(t) {
		return t
	}
	return p.Rebuild(t, p.resolved, func(part term.Term) (term.Term, bool) {
		if p.anatomyOf(part) == nil {
			return part, !p.isObserved(part)
		}
		for _, symbol := range p.anatomyOf(part) {
			if name := p.symbols.names[symbol]; name.isDead {
				correct(p.kept, name.site)
			}
		}
		c := constraint{part, p.evaluate(part, func(symbol term.Term) term.Term { return p.values[symbol] })}
		if p.isRecording {
			p.edge.constraints = append(p.edge.constraints, c)
		}
		return p.Bits(c.value), true
	})
}

// resolveLanes is resolve for some lanes of a register.
func (p *probe) resolveLanes(w *memory.Warp, r *alu.Register, lanes uint32) {
	for lane := range alu.Each(r.Symbolic & lanes) {
		if t := term.Term(r.At(lane)); p.isObserved(t) {
			if r.Spread == 0 && lanes == w.Live {
				r.SetUniform(w.Raw(p.resolve(t)))
				return
			}
			w.SetTerm(r, lane, p.resolve(t))
		}
	}
}

// eachSymbol visits those in a term.
func (s *summary) eachSymbol(t term.Term, flag term.Flags, visit func(symbol term.Term)) {
	if symbols := s.anatomyOf(t); symbols != nil {
		for _, symbol := range symbols {
			visit(symbol)
		}
		return
	}
	s.Walk(func(part term.Term, v *term.View) bool {
		has := s.Flags(part)&flag != 0
		if has && v.Op == term.Symbol {
			visit(part)
		}
		return has
	}, t)
}
