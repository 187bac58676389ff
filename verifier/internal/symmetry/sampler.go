package symmetry

import (
	"fmt"
	"maps"
	"slices"

	"warpproof/internal/indices"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/runner"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

// A plan says what to compute of each step, by its number.
type plan map[int]*selection

// A selection is some units of a launch, or some cells of an operation.
type selection struct {
	units map[machine.Unit]bool
	cells affine.Set
	kept  map[int]affine.Set // the elements that are needed afterwards, by the number of their buffer
}

func (p plan) of(st *step) *selection { return p.numbered(st.number) }

func (p plan) numbered(number int) *selection {
	return memo.Get(p, number, func() *selection { return &selection{map[machine.Unit]bool{}, affine.Set{}, map[int]affine.Set{}} })
}

func (s *selection) keep(buffer int, elements affine.Set) {
	memo.Get(s.kept, buffer, func() affine.Set { return affine.Set{} }).AddSet(elements)
}

func (p plan) add(other plan) {
	for number, more := range other {
		s := p.numbered(number)
		maps.Copy(s.units, more.units)
		s.cells.AddSet(more.cells)
		for buffer, elements := range more.kept {
			s.keep(buffer, elements)
		}
	}
}

// A sampler is a run that carries out a plan. All else that its steps would write becomes arbitrary,
// so that nothing can be proved of an element that the plan has missed.
type sampler struct {
	*runner.Run
	survey *survey
	steps  []*step // by number
	plan   plan
	cuts   map[*layer]*term.Source
	read   map[string]affine.Set
	next   int
	// isLoose is set if its units may read more than was planned. Then even a step that writes little makes the rest arbitrary.
	isLoose bool
}

// sampling returns a job's NewDelegate, which makes copies of a sampler.
func (s sampler) sampling() func(*runner.Run) tensorop.Delegate {
	s.steps = s.survey.numberedSteps()
	return func(run *runner.Run) tensorop.Delegate {
		own := s
		own.Run, run.InputsRead = run, s.read
		return &own
	}
}

func (s *sampler) Touch(t *tensorop.Tensor, _ bool, site machine.Site) { requireSmall(t, site) }

func (s *sampler) Launch(l machine.Launch) (err error) {
	if chosen := s.plan[s.next]; chosen != nil {
		err = s.RunUnits(l, slices.Collect(maps.Keys(chosen.units)))
	}
	s.endStep()
	return err
}

func (s *sampler) Define(d *tensorop.Definition) {
	if chosen := s.plan[s.next]; chosen != nil {
		for _, b := range blocksOf(chosen.cells, d.Result.Dims[:d.Outer]) {
			d.Compute(b.corner, b.sizes)
		}
	}
	s.endStep()
}

func (s *sampler) endStep() {
	if s.next == len(s.steps) || s.steps[s.next].isCutShort {
		refuse(0, "it goes on past the end of its survey")
	}
	st, chosen := s.steps[s.next], s.plan[s.next]
	s.next++
	for _, l := range st.layers {
		number := s.survey.Number(l.buffer)
		b := s.Numbered(number)
		switch source := s.cuts[l]; {
		case b == nil:
		case source != nil:
			s.replace(b, source)
		case !l.isTotal && !s.isLoose:
		case chosen == nil:
			b.Retain(nil)
		default:
			b.Retain(chosen.kept[number])
		}
	}
}

// replace makes a buffer an input.
func (s *sampler) replace(b *machine.Buffer, source *term.Source) {
	b.Abstract(nil)
	if s.Assignment == nil {
		b.Source = source
	} else {
		b.Initial = func(i int64) uint64 { return s.Assignment.Bits(source, i%term.MaxElements) }
	}
}

// A block is the cells from a corner on, so many along each of a Definition's outer axes.
type block struct{ corner, sizes []int64 }

// blocksOf gathers some cells, given by their ranks, into few blocks. Those of a block share their work.
func blocksOf(ranks affine.Set, dims []int64) (blocks []block) {
	for rank := range ranks.All() {
		corner, last := indices.Unravel(rank, dims), len(blocks)-1
		if last >= 0 && ranks.Has(rank-1) && corner[len(dims)-1] > 0 {
			blocks[last].sizes[len(dims)-1]++
		} else {
			blocks = append(blocks, block{corner, slices.Repeat([]int64{1}, len(dims))})
		}
	}
	for axis := len(dims) - 2; axis >= 0; axis-- {
		var joined []block
		open := map[string]int{} // by the block that would continue it
		for _, b := range blocks {
			at, continues := open[fmt.Sprint(b)]
			if continues {
				joined[at].sizes[axis]++
			} else {
				at, joined = len(joined), append(joined, block{slices.Clone(b.corner), slices.Clone(b.sizes)})
			}
			b.corner[axis]++
			open[fmt.Sprint(b)] = at
		}
		blocks = joined
	}
	return blocks
}
