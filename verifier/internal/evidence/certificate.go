package evidence

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"warpproof/internal/indices"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/coq"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/pass"
	"warpproof/verifier/internal/symmetry"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A Certificate is the proof of one element, as a file for Coq.
type Certificate struct {
	Tensor string
	Index  []int64
	Sizes  map[string]int64
	// Growth, as in K=(16 * n + 48), is set if the theorem is for every n. Index and Sizes are then one case.
	Growth string
	Text   string
}

// A Visit has the programs of a proof, run again at some sizes and in the first of its arrangements.
type Visit struct {
	Sides        pass.Pair
	Arrangements int
	Sizes        map[string]int64
}

// IsByClasses reports whether the sides are surveys.
func (v Visit) IsByClasses() bool { return v.Sides[0].Run.IsDelegated }

// Certify writes the certificate of one element. The error is a coq.Obstacle if the proof has a step that no certificate covers.
func Certify(ctx context.Context, v Visit, e Element) (c *Certificate, err error) {
	var firstFailure error
	err = offerFormulas(ctx, v, e, func(f *coq.Formulas, err error) bool {
		if err == nil {
			c, err = certificateOf(f, f.Subject)
		}
		firstFailure = cmp.Or(firstFailure, err)
		return !coq.IsObstacle(err)
	})
	if c != nil {
		return c, nil
	}
	return nil, cmp.Or(ctx.Err(), firstFailure, err)
}

// A Stretch is three values of a size that are equal steps apart, with the least of its range.
type Stretch struct {
	Size   string
	Values [3]int64
	Least  int64
	Visit  func(value int64) (Visit, error)
}

// CertifyRounds writes a certificate for every count of the rounds along a size.
func CertifyRounds(ctx context.Context, s Stretch, e Element) (*Certificate, error) {
	execute := func(value int64) (formulas *coq.Formulas, failure error) {
		v, err := s.Visit(value)
		if err == nil {
			err = offerFormulas(ctx, v, e, func(f *coq.Formulas, err error) bool {
				formulas, failure = f, err
				return true
			})
		}
		return formulas, cmp.Or(err, failure)
	}
	var executed [len(s.Values)]*coq.Formulas
	for i, value := range s.Values {
		f, err := execute(value)
		if err != nil {
			return nil, err
		} else if !f.HasLoop() {
			return nil, coq.ErrNoGrowth
		}
		executed[i] = f
	}
	f, err := coq.Stretch(executed, s.Size, s.Least, func(value int64) *coq.Formulas {
		smallest, _ := execute(value) // if that size cannot be run, n starts higher
		return smallest
	})
	if err != nil {
		return nil, err
	}
	return certificateOf(f, executed[len(executed)-1].Subject)
}

func certificateOf(f *coq.Formulas, s *coq.Subject) (*Certificate, error) {
	text, err := f.Write()
	if err != nil {
		return nil, err
	}
	return &Certificate{s.Tensor, s.Index, s.Sizes, f.Growth(), text}, nil
}

// offerFormulas reads those of an element until they are accepted, each time with more of their loops written out.
func offerFormulas(ctx context.Context, v Visit, e Element, accept func(*coq.Formulas, error) bool) error {
	s, err := subjectOf(v, e)
	if err != nil {
		return err
	}
	offset := indices.Ravel(s.Index, s.Dims[s.Tensor])
	if !v.IsByClasses() {
		x, err := executeWhole(ctx, v.Sides, s, offset)
		if err != nil {
			return err
		}
		if f, err := coq.Read(ctx, s, x); err != nil || f.IsShort() || !accept(f.Rolled()) {
			accept(f, err)
		}
		return nil
	}
	if err := requireChosen(v.Sides, Element{s.Tensor, s.Index}); err != nil {
		return err
	}
	isAccepted, isFirst := false, true
	problem, err := symmetry.Execute(ctx, v.Sides, s.Tensor, offset, func(x symmetry.Executed) bool {
		f, err := coq.Read(ctx, s, &coq.Execution{Goal: x.Goal, Arena: x.Terms.Arena, Terms: x.Terms, Line: sourceLines(x.Sides)})
		isAccepted = isFirst && err == nil && accept(f.Rolled()) || accept(f, err)
		isFirst = false
		return isAccepted
	})
	if err != nil || isAccepted {
		return err
	}
	return coq.Obstacle("the element could not be written out. " + problem)
}

func subjectOf(v Visit, asked Element) (*coq.Subject, error) {
	e, err := choose(v.Sides, asked)
	if err != nil {
		return nil, err
	}
	s := &coq.Subject{
		Programs: [2]string{v.Sides[0].Name(), v.Sides[1].Name()}, Tensor: e.Tensor, Index: e.Index, Sizes: v.Sizes, Dims: dimsOf(v.Sides),
		About: []string{strings.Join(describeRuns(v.Sides, v.Arrangements), " ")}, Strict: v.Sides.Strict(),
	}
	if asked.Index == nil && v.IsByClasses() { // under a causal mask, or in a scan, the last element has the most rounds
		last := lists.Map(s.Dims[e.Tensor], func(size int64) int64 { return size - 1 })
		if compared, _ := symmetry.Compared(v.Sides, e.Tensor); hasElement(compared, indices.Ravel(last, s.Dims[e.Tensor])) {
			s.Index = last
		}
	}
	for _, t := range v.Sides[0].Inputs.Tensors {
		if t.Structure != "" {
			s.About = append(s.About, fmt.Sprintf("%s is declared %s. The formulas already make use of that, "+
				"so they stand for the programs only at such inputs.", t.Name, t.Structure))
		}
	}
	return s, nil
}

func executeWhole(ctx context.Context, sides pass.Pair, s *coq.Subject, offset int64) (*coq.Execution, error) {
	var executed pass.Pair
	var values [2]term.Term
	for side, p := range sides {
		run, err := p.Rerun(ctx, term.Faithful)
		if err != nil {
			return nil, err
		}
		if run.Stopped != nil {
			return nil, coq.Obstacle(fmt.Sprintf("%s did not run to its end with every operation kept: %v", p.Name(), run.Stopped))
		}
		t := run.Tensors[s.Tensor]
		value, blank := run.Result(t, offset)
		if blank != term.False || sides.IsPartial() && !t.Buffer.IsWritten(offset) {
			return nil, coq.Obstacle(fmt.Sprintf("%s may leave %s%s unwritten", p.Name(), s.Tensor, indices.Subscript(s.Index)))
		}
		again := *p
		again.Run = run
		executed[side], values[side] = &again, value
	}
	goal := witness.Goal{Left: values[0], Right: values[1], Type: executed[0].Run.Tensors[s.Tensor].Buffer.Type}
	return &coq.Execution{Goal: goal, Arena: executed.Arena(), Line: sourceLines(executed)}, nil
}

func sourceLines(sides pass.Pair) func(int, term.Origin) coq.Line {
	return func(side int, origin term.Origin) coq.Line {
		p := sides[side]
		at := p.Locate(machine.Site(p.Run.Arena.SiteOf(origin)))
		return coq.Line{Number: at.Line, Text: at.Text}
	}
}
