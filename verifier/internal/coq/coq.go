// Package coq writes the proof that two programs leave one value in an element as a file that Coq checks.
//
// The file defines each operation as it was executed. Every operation is then given a normal form: a polynomial, with negative
// powers too, in atoms such as inputs, exponentials, divisors and long sums. That is only a plan. Each step of it becomes a lemma that
// Coq's own tactics prove, so a fault there gives a file that Coq rejects, and never a false theorem about the definitions.
// The definitions themselves come from read.go, roll.go, stretch.go and share.go.
//
// It has no integer arithmetic, apart from that of indices.
package coq

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/verifier/internal/series"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// A Subject is an element of a result of two programs.
type Subject struct {
	Programs [2]string
	Tensor   string
	Index    []int64
	Sizes    map[string]int64
	Dims     map[string][]int64 // of each tensor
	// About has paragraphs for the header, on what the element stands for.
	About  []string
	Strict bool // no constant may be read as another
}

// An Execution has what both programs leave in an element, as Faithful terms.
type Execution struct {
	witness.Goal
	Arena *term.Arena
	Terms *series.Terms // that say what its loops are, or nil
	Line  func(side int, origin term.Origin) Line
}

// A Line is where an operation is in the source. Its number is 0 if that is not known.
type Line struct {
	Number int
	Text   string
}

// A subject has each number of a Subject as an amount.
type subject struct {
	*Subject
	index   []amount
	sizes   map[string]amount
	dims    map[string][]amount
	stretch *stretch // or nil at fixed sizes
	inputs  []*input
}

// An Obstacle is the error of a proof that cannot be certified. It names the step.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

func refuse(format string, args ...any) { panic(Obstacle(fmt.Sprintf(format, args...))) }

// catch returns an Obstacle, or the error of a context.
func catch(work func()) error {
	err := term.Catch(work)
	if limit, ok := errors.AsType[term.Limit](err); ok {
		return Obstacle(limit.Error())
	}
	return err
}

// IsObstacle reports whether an error is one.
func IsObstacle(err error) bool {
	_, ok := errors.AsType[Obstacle](err)
	return ok
}

// Formulas are those of an element, with a node for each time that an operation was executed, apart from the rounds of long loops.
type Formulas struct {
	*graph
	claims []claim
}

// Read returns the formulas of an execution, which need nothing of it afterwards. The error is an Obstacle, or the context's.
func Read(ctx context.Context, s *Subject, e *Execution) (f *Formulas, err error) {
	fixed := func(n int64) amount { return amount{n} }
	own := &subject{Subject: s, index: lists.Map(s.Index, fixed), sizes: map[string]amount{}, dims: map[string][]amount{}}
	for name, size := range s.Sizes {
		own.sizes[name] = fixed(size)
	}
	for name, dims := range s.Dims {
		own.dims[name] = lists.Map(dims, fixed)
	}
	err = catch(func() {
		g := newGraph(ctx, own)
		f = &Formulas{g, g.readClaims(e)}
	})
	return f, err
}

// HasLoop reports whether the formulas leave any loop as its round.
func (f *Formulas) HasLoop() bool {
	return slices.ContainsFunc(slices.Concat(layersOf(f.claims)...), func(n *node) bool { return n.kind == loop })
}

// IsShort reports whether the formulas read best, and are quickest to check, with each operation written out.
func (f *Formulas) IsShort() bool { return len(f.nodes) < 1<<7 }

// Write returns the text of a certificate. The error is an Obstacle, or the context's.
func (f *Formulas) Write() (text string, err error) {
	const mostUnshared = 1 << 13
	var views []bool
	if !f.IsShort() || f.HasLoop() {
		views = append(views, true)
	}
	if len(f.nodes) <= mostUnshared { // more laws apply where each operation has a definition of its own
		views = append(views, false)
	}
	for _, shares := range views {
		err = catch(func() {
			g := newGraph(f.ctx, f.subject)
			g.isShared = shares
			claims := g.adopt(f.claims, shares)
			g.useAll(claims)
			text = g.certificate(claims)
		})
		if !IsObstacle(err) {
			break
		}
	}
	return text, err
}
