// Package runner runs a program at one choice of sizes: it gives the machine the declared
// tensors, and carries out the statements of %launch.
package runner

import (
	"fmt"
	"math"

	"warpproof/internal/floats"
	"warpproof/shapes"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
	"warpproof/verifier/internal/witness"
)

// Inputs are the tensors and scalars of one instance, as variables that all runs share.
type Inputs struct {
	shapes.Instance
	Arena   *term.Arena
	sources map[string]*term.Source // of those that may have more than one value
}

// NewInputs declares an instance's variables in a new arena.
func NewInputs(instance shapes.Instance) *Inputs {
	in := &Inputs{Instance: instance, Arena: term.NewArena(), sources: map[string]*term.Source{}}
	for _, t := range instance.Tensors {
		if t.Contents != shapes.Any && t.Contents != shapes.Ranged {
			continue
		}
		in.sources[t.Name] = new(in.Arena.Declare(SourceOf(t)))
	}
	return in
}

// SourceOf describes the values that the elements of a tensor may have.
func SourceOf(t shapes.Tensor) term.Source {
	s := term.Source{Name: t.Name, Type: tensorop.TypeOf(t.Type), Signed: t.Type.IsSigned(), Scalar: t.Scalar, Len: t.Len()}.Unbounded()
	// A running variance is only known to start at 0, so its range has no end to search.
	s.Ranged = t.Contents == shapes.Ranged && t.Values[1].Real < math.MaxFloat64
	switch {
	case t.Contents == shapes.Ranged && t.Type.IsFloat():
		s.Low, s.High = max(s.Low, s.Type.Round(t.Values[0].Real)), min(s.High, s.Type.Round(t.Values[1].Real))
	case t.Contents == shapes.Ranged:
		s.Least, s.Most = BitsOf(t.Values[0], s.Type), BitsOf(t.Values[1], s.Type)
	case t.Type == shapes.Bool:
		s.Most = 1
	case t.Type == shapes.F8E8M0:
		s.Most = uint64(floats.Scale.Last)
	}
	s.IsScale = t.Type == shapes.F8E8M0
	s.AreDistinct, s.AreSorted = t.Structure == shapes.Distinct, t.Structure == shapes.Sorted || t.Structure == shapes.Offsets
	if t.Structure != "" && t.Structure != shapes.Distinct && t.Structure != shapes.Sorted {
		s.Determined = new(func(element int64) (int64, uint64) {
			by, value := t.Determined(element)
			return by, BitsOf(value, s.Type)
		})
	}
	return s
}

// BitsOf returns a number of %shapes in a type.
func BitsOf(n shapes.Number, t term.Type) uint64 {
	switch {
	case t.IsFloat():
		return t.FloatBits(n.Real)
	case n.IsReal:
		return uint64(int64(n.Real)) & t.Mask()
	}
	return uint64(n.Int) & t.Mask()
}

// Contents returns the bits of each element of t under an assignment, or nil if t is
// uninitialized, or is variable and there is no assignment.
func (in *Inputs) Contents(t shapes.Tensor, assignment *witness.Assignment) func(int64) uint64 {
	format := tensorop.TypeOf(t.Type)
	switch t.Contents {
	case shapes.Filled:
		bits := BitsOf(t.Values[0], format)
		return func(int64) uint64 { return bits }
	case shapes.Iota:
		return func(i int64) uint64 { return BitsOf(shapes.Number{Int: i, Real: float64(i)}, format) }
	case shapes.Listed:
		return func(i int64) uint64 { return BitsOf(t.Values[i], format) }
	}
	if source := in.sources[t.Name]; source != nil && assignment != nil {
		return func(i int64) uint64 { return assignment.Bits(source, i%term.MaxElements) }
	}
	return nil
}

// A replay works out a small input once, since a kernel may read each element many times.
const maxTabulated = 1 << 14

func (r *Run) allocate(t shapes.Tensor) {
	b := &machine.Buffer{Name: t.Name, Size: t.Len() * t.Type.Bytes(), Type: tensorop.TypeOf(t.Type)}
	b.Initial = r.inputs.Contents(t, r.Assignment)
	b.IsUniform = t.Contents == shapes.Filled
	if b.Initial == nil {
		b.Source = r.inputs.sources[t.Name]
	} else if r.Assignment != nil && t.Len() <= maxTabulated {
		table := make([]uint64, t.Len())
		for i := range table {
			table[i] = b.Initial(int64(i))
		}
		b.Initial = func(i int64) uint64 { return table[i] }
	}
	if b.Size > machine.MaxBufferSize || b.Source != nil && t.Len() > term.MaxElements && !r.IsDelegated {
		panic(term.Limit(fmt.Sprintf("%s has %d elements, and the limit is %d", t.Name, t.Len(), int64(term.MaxElements))))
	}
	r.Tensors[t.Name] = &Tensor{Tensor: t, Buffer: r.Allocate(b)}
	if s := b.Source; s != nil && s.Determined != nil && !r.IsDelegated { // a class needs all its elements to be alike
		b.Abstract(func(terms *term.Builder, i int64) term.Term {
			by, bits := (*s.Determined)(i)
			if by < 0 {
				return terms.Bits(bits)
			}
			return s.Element(by)
		})
	}
}
