package runner

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"warpproof/internal/floats"
	"warpproof/internal/ptx"
	"warpproof/shapes"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/tensorop"
	"warpproof/verifier/internal/term"
)

func (r *Run) arguments(step shapes.Step, callee *ptx.Function) []machine.Argument {
	args := make([]machine.Argument, len(step.Args))
	for i, arg := range step.Args {
		param := callee.Params[i]
		value, err := r.argument(arg, param)
		if err != nil {
			panic(r.Build.misuse(step, "argument %d is %s, but %v", i+1, arg.Text, err))
		}
		args[i] = machine.Words(r.Builder, value, param.Size)
	}
	return args
}

func isPointer(param *ptx.Variable) bool { return strings.Contains(param.CType, "*") }

// scalarType returns the type of a parameter that takes a number. Where PTX gives only its
// size, the argument says whether it is a float.
func scalarType(param *ptx.Variable, argumentIsFloat bool) (term.Type, error) {
	name := strings.TrimSuffix(param.CType, " const")
	if f := floats.InCPP(name); f != nil && f.CPP[0] == name { // a mangled name has no typedefs
		return term.FloatOf(f), nil
	}
	if f, count := floats.InPTX(param.Type); f != nil && count == 1 {
		return term.FloatOf(f), nil
	}
	isStruct := param.Type == "b8" && param.Size > 1
	switch {
	case isPointer(param):
		return 0, fmt.Errorf("that parameter is the pointer %s", param.CType)
	case name == "" && argumentIsFloat && param.Type[0] == 'b' && param.Size > 1 && param.Size <= 8:
		return map[int64]term.Type{2: term.F16, 4: term.F32, 8: term.F64}[param.Size], nil
	case isStruct || param.Size > 8:
		return 0, errors.New("that parameter is a struct, which %launch cannot pass")
	}
	return term.Type(param.Size * 8), nil
}

// ParameterType returns the type in which a kernel's parameter holds a number. That of a pointer is its bits.
func ParameterType(param *ptx.Variable, argumentIsFloat bool) term.Type {
	t, err := scalarType(param, argumentIsFloat)
	if err != nil {
		return term.Type(min(param.Size, 8) * 8)
	}
	return t
}

func (r *Run) argument(arg shapes.Arg, param *ptx.Variable) (term.Term, error) {
	switch arg.Kind {
	case shapes.TensorArg, shapes.NoneArg:
		if param.Size != 8 || param.Type == "f64" || param.CType != "" && !isPointer(param) {
			return 0, fmt.Errorf("that parameter is no pointer: its type is %s", describe(param))
		}
		if t := r.Tensors[arg.Name]; arg.Kind == shapes.TensorArg {
			return r.Builder.Bits(t.Buffer.Address() + uint64((t.Offset()+arg.Offset)*t.Type.Bytes())), nil
		}
		return 0, nil
	case shapes.ScalarArg:
		return r.scalar(r.Tensors[arg.Name], param)
	case shapes.NumberArg:
		return r.number(arg.Number, param)
	}
	return 0, errors.New("a kernel cannot take a list or a string")
}

func describe(param *ptx.Variable) string { return cmp.Or(param.CType, "."+param.Type) }

func (r *Run) number(n shapes.Number, param *ptx.Variable) (term.Term, error) {
	if isPointer(param) && n.Real == 0 {
		return 0, nil
	}
	t, err := scalarType(param, n.IsReal)
	switch limit := math.Ldexp(1, int(t.Width())); {
	case err != nil:
		return 0, err
	case t.IsFloat():
	case n.Real != math.Trunc(n.Real):
		return 0, fmt.Errorf("that parameter is an integer: its type is %s", describe(param))
	case t != term.B64 && (n.Real >= limit || n.Real < -limit/2):
		return 0, fmt.Errorf("%v does not fit that parameter's type, %s", n, describe(param))
	case param.CType == "bool" && n.Real != 0:
		return 1, nil
	}
	return r.Builder.Bits(BitsOf(n, t)), nil
}

// scalar converts a scalar input to its parameter's type, as C++ would.
func (r *Run) scalar(s *Tensor, param *ptx.Variable) (term.Term, error) {
	to, err := scalarType(param, s.Type.IsFloat())
	switch {
	case err != nil:
		return 0, err
	case s.Type.IsFloat() && !to.IsFloat():
		return 0, fmt.Errorf("that parameter is an integer: its type is %s", describe(param))
	}
	return tensorop.Convert(r.Builder, r.Element(r.Builder, s.Buffer, 0), s.Type, tensorop.ElementType(to)), nil
}
