package tensorop

import (
	"fmt"
	"math"
	"strings"

	"warpproof/internal/finding"
	"warpproof/internal/numeral"
	"warpproof/shapes"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/term"
)

// PyTorch raises an error when it converts a scalar to a type whose range does not hold it.

// A conversion says which arguments of an operation are such scalars.
type conversion struct {
	arguments []int
	// widens is set if the kernel takes them as f32 for 16-bit floats, and onlyOnGPU if the CPU's does not.
	widens, onlyOnGPU bool
	// takesTensor is set if a tensor with no dimensions is read as a scalar there.
	takesTensor bool
}

var conversions = func() map[string]conversion {
	all := map[string]conversion{}
	for names, c := range map[string]conversion{
		"scalar_tensor":           {arguments: []int{0}},
		"fill full full_like pow": {arguments: []int{1}},
		"where threshold":         {arguments: []int{1, 2}},
		"masked_fill":             {arguments: []int{2}, takesTensor: true},
		"new_full constant_pad_nd assign_subscript": {arguments: []int{2}},
		"pad scatter": {arguments: []int{3}},
		"index_add":   {arguments: []int{4}},

		"clamp clamp_min clamp_max hardtanh": {arguments: []int{1, 2}, widens: true, onlyOnGPU: true},
		"add sub rsub":                       {arguments: []int{2}, widens: true, onlyOnGPU: true},
		"leaky_relu softplus celu elu lerp":  {arguments: []int{1, 2, 3}, widens: true},
		"addcmul addcdiv":                    {arguments: []int{3}, widens: true},
		"addmm baddbmm addmv":                {arguments: []int{3, 4}, widens: true},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = c
		}
	}
	return all
}()

// scalarsOf returns the arguments that an operation converts.
func (c *call) scalarsOf(rule conversion) (scalars []Scalar) {
	for _, i := range rule.arguments {
		if s, ok := c.arg(i).(Scalar); ok {
			scalars = append(scalars, s)
		} else if t, ok := c.arg(i).(*Tensor); ok && rule.takesTensor && len(t.Dims) == 0 {
			scalars = append(scalars, c.Item(t))
		}
	}
	return scalars
}

// convertedType returns the type to which an operation converts its scalars, for a result.
func convertedType(name string, rule conversion, result *Tensor) shapes.Type {
	switch onHost := result.Buffer.Host; {
	case name == "assign_subscript", onHost && result.Len() == 1 && (name == "scalar_tensor" || strings.Contains(name, "full")):
		return Working(result.Type) // the CPU makes a single 16-bit float with no check
	case rule.widens && (!onHost || !rule.onlyOnGPU):
		return Working(result.Type)
	}
	return result.Type
}

// Conversions returns the arguments that an operation converts if they are scalars, and the type that they must fit.
func Conversions(name string, result shapes.Type, onHost bool) (arguments []int, to shapes.Type) {
	several := &Tensor{Buffer: &machine.Buffer{Host: onHost}, Type: result, Dims: []int64{2}}
	return conversions[name].arguments, convertedType(name, conversions[name], several)
}

// CheckScalar reports a fault for the inputs that put a scalar outside the range of a type. A real
// that comes from data is taken to stay within f32, as the values of the program that computed it are.
func (e *Engine) CheckScalar(s Scalar, to shapes.Type) {
	if _, known := e.Builder.Concrete(s.Term); known || !IsWideFloat(to) {
		e.CheckItem(s, to)
	}
}

// IsWideFloat reports whether a type has about the range of f32, or more.
func IsWideFloat(t shapes.Type) bool { return t.IsFloat() && !TypeOf(t).Format().HasNarrowRange() }

// CheckItem reports a fault for the inputs that put an element outside the range of a type.
func (e *Engine) CheckItem(s Scalar, to shapes.Type) {
	when := overflows(e.Builder, s, to)
	if bits, known := e.Builder.Concrete(when); known {
		when = term.Term(bits)
	}
	if when == term.False || when.IsPoison() { // an unwritten value is reported where it lands
		return
	}
	value := "a number"
	if bits, known := e.Builder.Concrete(Convert(e.Builder, s.Term, s.Type, shapes.F64)); known {
		value = numeral.Exact(term.F64.Float(bits), 64)
	}
	fault := machine.Fault{
		Kind: finding.Assert, When: e.Builder.Written(when),
		Events:  []machine.Event{{Site: e.Site, Host: true, Action: "makes PyTorch raise an error"}},
		Problem: fmt.Sprintf("because %s cannot be converted to %s without overflow", value, to),
		Advice:  "Convert it to a wider type.",
	}
	if to.IsFloat() {
		fault.Advice = fmt.Sprintf("Use an infinity, or a number within ±%s.", numeral.Exact(TypeOf(to).Largest(), 32))
	}
	e.Report(fault)
}

// IntegerRange returns the integers that PyTorch converts to an integer type or a narrow float. It lets an
// unsigned type take the negative of any of its values.
func IntegerRange(to shapes.Type) (low, high int64) {
	switch t := TypeOf(to); {
	case to.IsFloat() && !IsWideFloat(to):
		return -int64(t.Largest()), int64(t.Largest())
	case to == shapes.Bool || to.IsFloat() || t == term.B64:
		return math.MinInt64, math.MaxInt64
	case to.IsSigned():
		return -int64(t.Mask()>>1) - 1, int64(t.Mask() >> 1)
	default:
		return -int64(t.Mask()), int64(t.Mask())
	}
}

// RealRange returns the least finite real that PyTorch converts to a type, and the greatest.
func RealRange(to shapes.Type) (low, high float64) {
	t := TypeOf(to)
	switch end := math.Ldexp(1, int(t.Width())); {
	case to == shapes.Bool:
		return -math.MaxFloat64, math.MaxFloat64
	case to.IsFloat():
		return -t.Largest(), t.Largest()
	case to.IsSigned():
		return -end / 2, math.Nextafter(end/2, 0)
	default:
		return 0, math.Nextafter(end, 0)
	}
}

// RealFits reports whether PyTorch converts a real to a type.
func RealFits(x float64, to shapes.Type) bool {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return to.IsFloat() || to == shapes.Bool
	}
	low, high := RealRange(to)
	return x >= low && x <= high
}

// overflows returns the condition under which PyTorch refuses to convert s.
func overflows(b *term.Builder, s Scalar, to shapes.Type) term.Term {
	if s.Type == to || s.Type == shapes.Bool || to == shapes.Bool {
		return term.False
	}
	if !s.Type.IsFloat() {
		low, high := IntegerRange(to)
		x := Convert(b, s.Term, s.Type, shapes.I64)
		if span := b.SignedSpan(x, term.B64); span.Low >= low && span.High <= high {
			return term.False
		}
		return b.Or(b.Compare(term.LessS, term.B64, x, b.Bits(uint64(low))), b.Compare(term.LessS, term.B64, b.Bits(uint64(high)), x))
	}
	from := TypeOf(s.Type)
	if bits, known := b.Concrete(s.Term); known {
		return term.Term(term.Truth(!RealFits(from.Float(bits), to)))
	}
	low, high := RealRange(to)
	if low <= -from.Largest() && to.IsFloat() {
		return term.False
	}
	x := Convert(b, s.Term, s.Type, shapes.F64)
	return b.Or(b.Compare(term.Less, term.F64, x, b.Number(term.F64, low)), b.Compare(term.Less, term.F64, b.Number(term.F64, high), x))
}
