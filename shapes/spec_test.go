package shapes

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
)

func mustParse(t testing.TB, text string) *Spec {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func first(t testing.TB, text string) Instance {
	t.Helper()
	instance, err := mustParse(t, text).First()
	if err != nil {
		t.Fatal(err)
	}
	return instance
}

// checkError runs parse on marked without its ‸, which is where the error must point.
func checkError(t *testing.T, marked, want string, parse func(text string) error) {
	t.Helper()
	offset := strings.Index(marked, "‸")
	failure, ok := errors.AsType[*Error](parse(strings.Replace(marked, "‸", "", 1)))
	if !ok || !strings.Contains(failure.Message, want) || failure.Offset != offset {
		t.Errorf("%.80s: got %#v, want %q at %d", marked, failure, want, offset)
	}
}

func TestDeclarations(t *testing.T) {
	in := first(t, "N=4 V=N*2 eps=1e-5 alpha:f32 x:f16[N,2]=-1..2.5 i:i32[N]=0..V-1 j:u8[N]=iota k:i64[2]=[3,-1] -> y:f32[]=0 z:bool[V]")
	constants := []Constant{{"N", integer(4)}, {"V", integer(8)}, {"eps", realNumber(1e-5)}}
	tensors := []Tensor{
		{Name: "alpha", Type: F32, Scalar: true},
		{Name: "x", Type: F16, Dims: []int64{4, 2}, Contents: Ranged, Values: []Number{integer(-1), realNumber(2.5)}},
		{Name: "i", Type: I32, Dims: []int64{4}, Contents: Ranged, Values: []Number{integer(0), integer(7)}},
		{Name: "j", Type: U8, Dims: []int64{4}, Contents: Iota},
		{Name: "k", Type: I64, Dims: []int64{2}, Contents: Listed, Values: []Number{integer(3), integer(-1)}},
		{Name: "y", Type: F32, Output: true, Contents: Filled, Values: []Number{integer(0)}},
		{Name: "z", Type: Bool, Dims: []int64{8}, Output: true, Contents: Uninitialized},
	}
	if want := (Instance{constants, tensors, strings.Fields("N V eps alpha x i j k y z")}); !reflect.DeepEqual(in, want) {
		t.Errorf("got  %+v\nwant %+v", in, want)
	}
	if got := in.Sizes(); !reflect.DeepEqual(got, map[string]int64{"N": 4, "V": 8}) {
		t.Errorf("sizes are %v", got)
	}
}

func TestSpellingsOfOneSpec(t *testing.T) {
	want := first(t, "M=2,3 N=4 x:f32[M,N] h:f16[N] -> y:i32[N]=0")
	for _, text := range []string{
		"\uFEFF M = 2, 3\tN = 4  x : float32 [ M , N ] h:half[N,] ->y:int32[N] = 0\r",
		"M=3,2,2, N=4, x:float[M,N], h:fp16[N], -> y:int[N]=0 # a comment",
	} {
		if got := first(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
		if got := first(t, mustParse(t, text).String()); !reflect.DeepEqual(got, want) {
			t.Errorf("%q does not survive String: got %+v", text, got)
		}
	}
	if got := first(t, "x:f32[N] N=3").Tensors[0].Len(); got != 3 {
		t.Errorf("a tensor before its size has %d elements", got)
	}
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"1+2*3-4": "3", "(1+2)*3": "9", "10-3-2": "5", "-7/2": "-3", "-7%2": "-1", "1<<2+1": "8", "-8>>1": "-4",
		"6&3|8^1": "11", "~5": "-6", "!5": "0", "2<3": "1", "3<3": "0", "3<=3": "1", "3>3": "0", "4>=3": "1", "2>=3": "0",
		"3==3": "1", "2==3": "0", "3!=3": "0", "2!=3": "1", "0&&1/0": "0", "2||1/0": "1", "1&&2": "1", "0?1:0?2:3": "3",
		"cdiv(64,32)": "2", "cdiv(65,32)": "3", "cdiv(0,32)": "0", "cdiv(-5,2)": "-2", "min(3,1,2)": "1", "max(3,4)": "4",
		"next_pow2(0)": "1", "next_pow2(64)": "64", "next_pow2(65)": "128", "0xfE": "254", "32u": "32", "1_000ULL": "1000",
		"sizeof(float)": "4", "sizeof(unsigned short)": "2", "sizeof(float4)": "16", "sizeof(half2)": "4", "sizeof(f32)": "4",
		"1.0f/4": "0.25", "1.f/sqrtf(16)": "0.25", "(float)1/2": "0.5", "int(2.9)": "2", ".5e1": "5", "max(1,0.5)/2": "0.5",
		"-9223372036854775808": "-9223372036854775808", "18446744073709551615": "18446744073709551615",
		"9007199254740993>9007199254740992": "1", "-inf": "-Inf",
	} {
		if got := first(t, "N="+text).Constants[0].String(); got != want {
			t.Errorf("%s = %s, want %s", text, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for marked, want := range map[string]string{
		"‸":                             "nothing is declared",
		"‸N":                            "needs a value or a type",
		"‸N= x:f32[N]":                  "has no value",
		"N=1 ‸N=2":                      "declared twice",
		"‸None=2":                       "reserved",
		"rows=4 x:f32[‸rwos]":           "did you mean rows?",
		"N=4 x:f32[‸n]":                 "did you mean N?",
		"N=4 x:f32[‸M]":                 "declare it in %shapes",
		"G=‸N/2 N=4":                    "before it is declared",
		"x:f32[4] N=‸x":                 "is a tensor",
		"x:‸flaot32[4]":                 "did you mean float32?",
		"x:f32[4‸":                      "expected `,` or `]`",
		"x:f32[4]‸[4]":                  "one pair of square brackets",
		"N=‸ceil_div(4,2)":              "unknown function",
		"N=‸cdiv(4)":                    "takes 2 arguments",
		"N=‸4N":                         "not a number",
		"N=‸010":                        "octal",
		"N=2‸**4":                       "1<<10",
		"N=4 ‸×":                        "unexpected character",
		"N=0 G=‸cdiv(4,N)":              "divides by zero",
		"N=‸(1<<62)*4":                  "overflows",
		"N=‸1<<64":                      "outside 0..63",
		"N=‸99999999999999999999":       "does not fit",
		"e=‸1e-999":                     "outside the range",
		"e=‸sqrt(-1)":                   "not a finite number",
		"N=1..9 x:f32[‸N-2]":            "at N=1, x:f32[N-2] has the negative dimension -1",
		"x:f32[1<<31,‸1<<31]":           "too large",
		"x:f32[‸1e3]":                   "must be an integer",
		"‸x:i32[3]=[1,2]":               "has 3 elements, but its list has 2 values",
		"x:i8[3]=‸128":                  "runs from -128 to 127",
		"x:u64[3]=‸-1":                  "cannot hold -1",
		"x:f16[3]=0..‸70000":            "cannot hold",
		"x:i32[3]=‸0.5":                 "not an integer",
		"x:f32[3]=0..‸inf":              "finite",
		"x:f32[3]=‸2..1":                "is empty",
		"‸x:u8[257]=iota":               "reaches 256",
		"-> ‸s:f32":                     "s:f32[]",
		"-> y:f32[1] ‸-> z:f32[1]":      "already a `->`",
		"N=‸9..1":                       "smaller end first",
		"N=1..9:‸0":                     "must be positive",
		"N=1..9,‸5..20":                 "overlaps",
		"e=‸0.1..0.5":                   "alpha:f32",
		"N=1..3 ‸K=5..N":                "is empty",
		"N=" + nested("(", 100) + "‸(1": "nested",
		"N=" + nested("-", 100) + "‸-1": "nested",
	} {
		checkError(t, marked, want, func(text string) error { _, err := Parse(text); return err })
	}
}

func nested(opener string, depth int) string { return strings.Repeat(opener, depth) }

func TestOverride(t *testing.T) {
	s := mustParse(t, "N=1..300 K=4 G=cdiv(N,K) eps=1e-5 x:f32[G] -> y:f32[N]")
	changed, err := s.Override("N=33 K=1,2 eps=1e-6")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := allValues(t, changed), "[[33 1 33 1e-06] [33 2 17 1e-06]]"; fmt.Sprint(got) != want || changed.HasRange() {
		t.Errorf("got %v, want %s", got, want)
	}
	if got := changed.String(); got != "N=33 K=1,2 G=cdiv(N,K) eps=1e-6 x:f32[G] -> y:f32[N]" {
		t.Errorf("String is %q", got)
	}
	if s.Count() != 300 || !s.HasRange() {
		t.Errorf("the original became %s", s)
	}
	for marked, want := range map[string]string{
		"K=2 ‸n=3": "did you mean N?", "‸x=3": "only %shapes", "N=1 ‸N=2": "twice", "N=(1‸": "expected `)`",
		" ‸K=0": "cdiv(N,K) divides by zero", "‸N=-1": "negative dimension",
	} {
		checkError(t, marked, want, func(text string) error { _, err := s.Override(text); return err })
	}
}

func FuzzShapes(f *testing.F) {
	f.Add("N=1..9:2,33 K=1..N e=1e-5 a:f32 x:f32[N,cdiv(K,2)]=-1..2.5 -> y:i32[2]=[1,2]",
		"t:f32[N]=0; n::k<A<N>,2><<<dim3(N,1),32,sizeof(float)>>>(x+1,a,[N],-e); y=f(t)")
	f.Fuzz(func(t *testing.T, shapes, launch string) {
		inText := func(err error, text string) {
			if failure, ok := errors.AsType[*Error](err); err != nil && (!ok || failure.Offset < 0 || failure.Offset > len(text)) {
				t.Fatalf("%#v is not in %q", err, text)
			}
		}
		l, launchErr := ParseLaunch(launch)
		inText(launchErr, launch)
		s, err := Parse(shapes)
		inText(err, shapes)
		if err != nil {
			return
		}
		mustParse(t, s.String())
		instances, err := s.Sample([]int64{32, math.MaxInt64}, 4, 1)
		inText(err, shapes)
		if err == nil && launchErr == nil {
			_, err = l.Bind(instances[0])
			inText(err, launch)
		}
	})
}

func TestReducedSizesKeepTheirRemainders(t *testing.T) {
	const text = "N=1000000007 C=12 V=N*2 eps=1e-5 x:f32[V,C]"
	in, ok := mustParse(t, text).Reduced(first(t, text), 64)
	if want := map[string]int64{"N": 71, "C": 12, "V": 142}; !ok || !reflect.DeepEqual(in.Sizes(), want) {
		t.Errorf("got %v, want %v", in.Sizes(), want)
	}
}
