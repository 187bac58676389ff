// Package loader readies a program's functions to run: it gives their instructions Sites, and
// remembers which of them have run.
package loader

import (
	"cmp"
	"slices"
	"sync"

	"warpproof/internal/lists"
	"warpproof/internal/ptx"
	"warpproof/internal/srcpos"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/machine/internal/alu"
	"warpproof/verifier/internal/term"
)

// An Image is a program that any number of Devices may share.
type Image struct {
	*ir.Program
	sites *siteTable

	loading   sync.Mutex
	functions map[*ptx.Function]*Function
	layouts   sync.Map // of ptx.Layout, by kernel
}

// A Part is a module, with the place in the program of each of its lines.
type Part struct {
	Module *ptx.Module
	Lines  srcpos.SourceMap
}

func NewImage(module *ptx.Module) *Image {
	program := ir.NewProgram(module, nil)
	return &Image{Program: program, sites: newSiteTable(program), functions: map[*ptx.Function]*Function{}}
}

// Link lays out several modules as one.
func Link(target string, parts []Part) *Image {
	whole, lines := &ptx.Module{Target: target}, map[*ptx.Function]srcpos.SourceMap{}
	for _, part := range parts {
		whole.Functions = append(whole.Functions, part.Module.Functions...)
		whole.Variables = append(whole.Variables, part.Module.Variables...)
		whole.Release = cmp.Or(whole.Release, part.Module.Release)
		for _, f := range part.Module.Functions {
			lines[f] = part.Lines
		}
	}
	m := NewImage(whole)
	m.sites.sourceMaps = lines
	return m
}

// WithBarriers returns an image with the same Sites, and a __syncthreads() before some instructions.
func (m *Image) WithBarriers(before map[*ptx.Instruction]bool) *Image {
	return &Image{Program: ir.NewProgram(m.Module, before), sites: m.sites, functions: map[*ptx.Function]*Function{}}
}

func (m *Image) SharedLayout(kernel *ptx.Function) ptx.Layout {
	layout, ok := m.layouts.Load(kernel)
	if !ok {
		layout, _ = m.layouts.LoadOrStore(kernel, kernel.SharedLayout())
	}
	return layout.(ptx.Layout)
}

// A Function is an ir.Function that is ready to run.
type Function struct {
	*ir.Function
	Steps     []Step // by instruction
	Constants []alu.Register
	Unset     []ir.Value // the registers that may be used before they are set

	// AllEffects returns those of the function and of all that it can call.
	AllEffects func() ir.Effect

	arms sync.Map // of *Arms, by the block that ends with their branch
}

// A Step is an instruction, with what only the machine needs to know of it.
type Step struct {
	Op        ir.Op
	Statement *ir.Statement
	Site      Site  // an index into its function's listing
	Join      int32 // where the arms meet, if it is a Branch
	// EndsRun is set if it may change the path, or the next instruction is the target of a jump.
	EndsRun bool
	hasRun  uint32 // set, atomically, only where EndsRun is
}

func (m *Image) Load(source *ptx.Function) *Function {
	m.loading.Lock()
	defer m.loading.Unlock()
	if m.functions[source] == nil {
		m.functions[source] = newFunction(m.Function(source), m.sites.listingOf(source).indices)
		m.functions[source].AllEffects = sync.OnceValue(func() ir.Effect { return m.Effects(source) })
	}
	return m.functions[source]
}

func newFunction(code *ir.Function, sites []Site) *Function {
	f := &Function{Function: code, Steps: make([]Step, len(code.Code)), Unset: slices.Collect(code.Blocks[0].Live.All())}
	f.Constants = lists.Map(code.Constants, alu.Uniform)
	for pc, in := range code.Code {
		load, isLoad := in.Op.(*ir.Load)
		block, mayYield := code.BlockOf[pc], isLoad && load.Order != ir.Weak
		f.Steps[pc] = Step{
			Op: in.Op, Statement: in.Statement, Site: sites[in.Statement.Index], Join: code.Join(block).First,
			EndsRun: int(block.End) == pc+1 || in.Effects&(ir.Waits|ir.Calls) != 0 || mayYield,
		}
	}
	return f
}

// Arms lists the registers that the arms of a branch set.
type Arms struct {
	Saved  []ir.Value // all that the other arm, or the code after them, may use
	Merged []ir.Value // those that the code after them may use
}

func (f *Function) ArmsOf(pc int32) *Arms {
	branch := f.BlockOf[pc]
	if known, ok := f.arms.Load(branch); ok {
		return known.(*Arms)
	}
	arms := &Arms{}
	for r := range f.SetByArms(branch).All() {
		isUsedAfter := f.Join(branch).Live.Has(r)
		if isUsedAfter {
			arms.Merged = append(arms.Merged, r)
		}
		if isUsedAfter || slices.ContainsFunc(branch.Next, func(b *ir.Block) bool { return b.Live.Has(r) }) {
			arms.Saved = append(arms.Saved, r)
		}
	}
	f.arms.Store(branch, arms)
	return arms
}

// As under nvcc, the host and the GPU each have their own copy of every function but a kernel. So
// an address says which side took it, wherever it is stored.
const (
	firstFunction   = 0xf0002 << 40 // in a region that no array has
	functionSpacing = 16
	hostFunctionBit = 8
)

func (m *Image) FunctionAddress(f *ptx.Function, onHost bool) uint64 {
	side := hostFunctionBit * uint64(term.Truth(onHost && !f.Kernel))
	return firstFunction + uint64(slices.Index(m.Module.Functions, f))*functionSpacing + side
}

func IsOnHost(address uint64) bool { return address&hostFunctionBit != 0 }

// FunctionAt returns the function that a pointer points to, on either side, or nil.
func (m *Image) FunctionAt(address uint64) *ptx.Function {
	if i := (address - firstFunction) / functionSpacing; i < uint64(len(m.Module.Functions)) {
		return m.Module.Functions[i]
	}
	return nil
}
