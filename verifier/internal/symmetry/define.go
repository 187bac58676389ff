package symmetry

import (
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/affine"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/memo"
	"warpproof/verifier/internal/runner"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/unfold"
)

// A definer is a run that follows a survey with no fault, and takes down the definition of each tensor.
type definer struct {
	*runner.Run
	*unfold.Book
	survey   *survey
	steps    []*step // that are still to come
	versions map[*layer]*unfold.Version
}

func (s *survey) defining(run *runner.Run) tensorop.Delegate {
	return &definer{run, unfold.NewBook(run.Builder), s, s.numberedSteps(), map[*layer]*unfold.Version{}}
}

func (d *definer) nextStep() *step {
	if len(d.steps) == 0 {
		refuse(0, "it goes on past the end of its survey")
	}
	st := d.steps[0]
	d.steps = d.steps[1:]
	return st
}

func (d *definer) Touch(t *tensorop.Tensor, _ bool, site machine.Site) {
	requireSmall(t, site)
	if lengthOf(t.Buffer) > term.MaxElements {
		refuse(site, "this operation can only be computed whole, and its tensor has more than 2^31 elements")
	}
}

func (d *definer) Define(operation *tensorop.Definition) {
	l := d.nextStep().layers[0]
	d.versions[l] = d.Book.Define(tensorop.NewCells(operation), IsAlone(d.Context))
}

func (d *definer) Launch(l machine.Launch) error {
	versions := map[*machine.Buffer]*unfold.Version{}
	versionOf := func(b *machine.Buffer) *unfold.Version {
		return memo.Get(versions, b, func() *unfold.Version { return d.Supersede(b, l.Site) })
	}
	var st *step
	err := term.Catch(func() {
		st = d.nextStep()
		for _, l := range st.layers {
			if atomics := lists.Filter(l.pieces, func(p *piece) bool { return p.isAtomic }); len(atomics) > 0 {
				requireOneKind(atomics, st.launch.Site)
				b := d.Numbered(d.survey.Number(l.buffer)) // what an atomic finds must be an element, even if it is a constant
				d.Install(b, d.Current(b))
			}
		}
		before := d.Nodes()
		for c := range divided(d.Device, l, st.classes, func() machine.Scribe { return d.NewSheet() }) {
			// The survey has ruled out those that depend on data, which are now anything at all.
			if slices.ContainsFunc(c.Faults, d.EndsRun) {
				refuse(l.Site, "its blocks do not run to their ends on any data")
			}
			st.noteGrowth(c, d.Nodes()-before)
			before = d.Nodes()
			c.Scribe.(*unfold.Sheet).AddClass(c.Box, c.Footprints, versionOf)
		}
	})
	if err != nil {
		return err
	}
	for b, v := range versions {
		d.Install(b, v)
	}
	for _, l := range st.layers {
		d.versions[l] = versions[d.Numbered(d.survey.Number(l.buffer))]
	}
	return nil
}

// requireOneKind stops at an element whose atomics may not commute. A definition has only what a unit's come to in all,
// and those of another unit may fall between them.
func requireOneKind(atomics []*piece, site machine.Site) {
	for i, p := range atomics {
		first, _ := p.Repeat()
		clashes := func(q *piece) bool {
			if q.kind == p.kind && !p.kind.IsArbitrary() {
				return false
			}
			_, meet := affine.Meet(p.Lattice, q.Lattice)
			return meet
		}
		if first != nil && p.kind.IsArbitrary() || slices.ContainsFunc(atomics[:i], clashes) {
			refuse(site, "what its atomics leave may depend on their order")
		}
	}
}

// noteGrowth takes how many nodes the first unit of a class has made.
func (st *step) noteGrowth(c *class, nodes int64) {
	const leastTelling = 1 << 14 // nodes are counted in chunks
	if nodes >= leastTelling {
		st.growth = max(st.growth, float64(nodes)/float64(c.Instructions))
	}
}
