package indexed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"warpproof/internal/lists"
	"warpproof/internal/poly"
	"warpproof/internal/toolchain"
	"warpproof/shapes"
	"warpproof/verifier/internal/aten"
	"warpproof/verifier/internal/indexed"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

// The definitions of package aten are tested here, where an expression can be computed on numbers.

// A sample is a value that tensorop/testdata/cases.py printed.
type sample struct {
	Type, Dtype   shapes.Type
	Number        string
	Text          *string
	List          []*sample
	Memory        []byte
	Dims, Strides []int64
	Offset        int64
}

func (s *sample) elements() (all []int64) {
	for chunk := range slices.Chunk(s.Memory, int(s.Type.Bytes())) {
		var bits int64
		for i, b := range chunk {
			bits |= int64(b) << (8 * i)
		}
		all = append(all, bits)
	}
	return all
}

func (s *sample) address(p *poly.Pool, index []*poly.Int) *poly.Int {
	at := p.Const(s.Offset)
	for axis, i := range index {
		at = at.Add(i.Times(s.Strides[axis]))
	}
	return at
}

// A replay defines one call. If it is general, each size and each coordinate is a variable until the values are computed.
type replay struct {
	*indexed.Builder
	isGeneral bool
	values    poly.Values
}

func (r *replay) size(n int64) *poly.Int {
	if !r.isGeneral {
		return r.Const(n)
	}
	v := r.Variable("size", new(big.Int), big.NewInt(n+100), 0)
	r.values[v] = r.Const(n)
	return v.Value
}

func (r *replay) value(s *sample) aten.Value {
	switch {
	case s == nil || s.Dtype != "":
		return nil
	case s.Text != nil:
		return *s.Text
	case s.List != nil:
		return lists.Map(s.List, r.value)
	case s.Number == "":
		return r.tensor(s)
	}
	x, _ := strconv.ParseFloat(s.Number, 64)
	return map[shapes.Type]aten.Value{
		shapes.Bool: x != 0, shapes.I64: r.Const(int64(x)), shapes.F64: aten.Number{Type: shapes.F64, Value: r.Number(term.F64, x)},
	}[s.Type]
}

func (r *replay) tensor(s *sample) *aten.Tensor {
	t, elements := tensorop.TypeOf(s.Type), s.elements()
	memory := indexed.Defined(t, func(at *poly.Int) *indexed.Expr {
		if i, ok := at.Int64(); ok && i >= 0 && i < int64(len(elements)) {
			return r.Bits(t, uint64(elements[i]))
		} else if !ok && len(elements) > 0 && !t.IsFloat() {
			return r.Integer(t, r.LookUp(elements, at))
		}
		return r.Missing(t, indexed.Gap{Reason: "it reads outside a tensor"})
	})
	at := func(index []*poly.Int) *indexed.Expr { return r.Element(memory, s.address(r.Pool, index)) }
	return &aten.Tensor{Type: s.Type, Dims: lists.Map(s.Dims, r.size), At: at}
}

const mostElements = 16

// check compares some elements of a result. It returns the gap that one has, if any does.
func (r *replay) check(got *aten.Tensor, want *sample) (*indexed.Gap, error) {
	variables := lists.Map(got.Dims, func(size *poly.Int) *poly.Atom { return r.Index("index", size.Max(r.One)) })
	e, elements := (*indexed.Expr)(nil), want.elements()
	count := shapes.Tensor{Dims: want.Dims}.Len()
	for i := range min(count, mostElements) {
		rank := (count - 1 + i*7919) % count
		index := aten.Coordinates(r.Const(rank), lists.Map(want.Dims, r.Const))
		for axis, v := range variables {
			r.values[v] = index[axis]
		}
		if !r.isGeneral {
			e = got.At(index)
		} else if e == nil {
			e = got.At(indexed.Values(variables))
		}
		wanted := uint64(elements[want.address(r.Pool, index).Low.Int64()])
		if bits, gap := r.Compute(e, r.values); gap != nil {
			return gap, nil
		} else if !isClose(tensorop.TypeOf(want.Type), bits, wanted) {
			return nil, fmt.Errorf("element %v is %#x, not %#x", index, bits, wanted)
		}
	}
	return nil, nil
}

func isClose(t term.Type, got, want uint64) bool {
	if got == want || !t.IsFloat() {
		return got == want
	}
	x, y, tolerance := t.Float(got), t.Float(want), max(1e-12, math.Ldexp(1, 2-t.Precision()))
	if t == term.F32 {
		tolerance = 1e-5
	}
	return math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= tolerance*(1+min(math.Abs(x), math.Abs(y)))
}

// isExpected reports whether a gap is one that the definitions are known to have.
func isExpected(name string, gap *indexed.Gap) bool {
	return strings.HasPrefix(gap.Reason, "the values of") || gap.Reason == "an extreme is taken of NaN" ||
		strings.HasPrefix(gap.Reason, "result 2") && (strings.Contains(name, "max") || name == "min")
}

func TestDefinitionsAgreeWithPyTorch(t *testing.T) {
	python, err := toolchain.Python()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), python.Path, "-W", "ignore", "../tensorop/testdata/cases.py")
	command.Stderr = os.Stderr
	text, err := command.Output()
	var calls []struct {
		Name                 string
		Args, Results, After []*sample
	}
	if err = errors.Join(err, json.Unmarshal(text, &calls)); err != nil {
		t.Fatal(err)
	}
	for i, c := range calls {
		if strings.Contains(c.Name, "batch_norm") && len(c.Args) > 7 && c.Args[5].Number == "1.0" && c.Args[3] != nil && c.Results != nil {
			c.Results = append(c.Results, c.After[3:5]...)
		}
		for _, isGeneral := range []bool{false, true} {
			if len(c.Results) == 0 {
				break
			}
			r := &replay{indexed.NewBuilder(poly.NewPool()), isGeneral, poly.Values{}}
			outs := lists.Map(c.Results, r.tensor)
			aten.New(t.Context(), r.Builder).Define(c.Name, outs, lists.Map(c.Args, r.value), indexed.Gap{})
			for k, out := range outs {
				if gap, err := r.check(out, c.Results[k]); err != nil || gap != nil && !isExpected(c.Name, gap) {
					t.Errorf("case %d, %s, result %d, general %v: %v %v", i, c.Name, k+1, isGeneral, err, gap)
				}
			}
		}
	}
}
