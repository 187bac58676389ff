package ir

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"warpproof/cudaparse"
	"warpproof/internal/lists"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/term"
)

const kernel = `.version 8.0
.target sm_80
.address_size 64
.visible .entry k() {
.reg .pred p;
.reg .b32 a, b;
.reg .b64 q;
%s
}`

func decoded(t *testing.T, body string) *Function {
	t.Helper()
	source := cudaparse.Source{Name: "test", Language: cudaparse.PTX, Text: fmt.Sprintf(kernel, body)}
	module, err := cudaparse.Compile(t.Context(), source, cudaparse.Options{})
	if err != nil {
		t.Fatal(body, err)
	}
	return NewProgram(module, nil).Function(module.Functions[0])
}

func TestStatementsBecomeOps(t *testing.T) {
	for body, want := range map[string]string{
		"add.s32 a, a, b;":                         "Compute",
		"mul.wide.s32 q, a, 4;":                    "Compute Compute",
		"@p st.global.u32 [q], a;":                 "Branch Store",
		"atom.add.noftz.f16x2 a, [q], b;":          "CheckAtomic Compute Atomic Compute Atomic Compute Move",
		"shfl.sync.bfly.b32 a, a, 1, 31, -1;":      "Shuffle Move",
		"cp.async.wait_all;":                       "CommitCopies AwaitCopies",
		"add.wobbly.s32 a, a, b;":                  "Unsupported",
		"@p ld.release.gpu.global.u32 a, [q];":     "Branch Unsupported",
		"prefetch.global.L2 [q]; nanosleep.u32 a;": "",
	} {
		var names []string
		for _, in := range decoded(t, body).Code {
			names = append(names, reflect.TypeOf(in.Op).Elem().Name())
		}
		if got := strings.Join(names[:len(names)-1], " "); got != want {
			t.Errorf("%s is %s, want %s", body, got, want)
		}
	}
}

func TestAccessesSayHowTheyAreOrdered(t *testing.T) {
	for body, want := range map[string]Access{
		"ld.global.v2.u32 {a, b}, [q+8];":             {Space: Global, Offset: 8},
		"st.volatile.shared.u32 [q], a;":              {Space: Shared, Order: Volatile, Scope: SystemScope},
		"atom.add.u32 a, [q], 1;":                     {Order: Relaxed, Scope: DeviceScope},
		"atom.acq_rel.cta.global.exch.b32 a, [q], 1;": {Space: Global, Order: AcquireRelease, Scope: BlockScope},
	} {
		got := *decoded(t, body).Code[0].Op.(Accessor).Where()
		want.Base, want.Width, want.Size = got.Base, 64, 4
		if got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}

func TestEffects(t *testing.T) {
	for body, want := range map[string]Effect{
		"bar.sync 0;":                   Waits,
		"bar.sync 1, 64;":               Waits | Subsets,
		"membar.gl;":                    Fences,
		"atom.cas.b32 a, [q], a, b;":    Reads | Writes | Swaps,
		"red.release.add.u32 [q], 1;":   Reads | Writes | Fences,
		"st.release.gpu.u32 [q], a;":    Writes | Fences,
		"vote.sync.any.pred p, p, 255;": Waits,
	} {
		if got := decoded(t, body).Effects &^ Stops; got != want {
			t.Errorf("%s: got %#b, want %#b", body, got, want)
		}
	}
}

func TestFdimKeepsNaN(t *testing.T) {
	const text = `.version 8.0
.target sm_80
.address_size 64
.extern .func (.param .b32 r) __nv_fdimf(.param .b32 x, .param .b32 y);
.visible .entry k() {
.param .b32 x; .param .b32 y; .param .b32 r;
call (r), __nv_fdimf, (x, y);
}`
	module, err := cudaparse.Compile(t.Context(), cudaparse.Source{Name: "test", Language: cudaparse.PTX, Text: text}, cudaparse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	kernel, _ := lists.Find(module.Functions, func(f *ptx.Function) bool { return f.Kernel })
	f := NewProgram(module, nil).Function(kernel)
	nan, infinity := math.NaN(), math.Inf(1)
	for _, c := range [][3]float64{{3, 1, 2}, {1, 3, 0}, {infinity, infinity, 0}, {nan, 1, nan}, {1, nan, nan}} {
		registers, arguments := map[Value]uint64{}, c[:2]
		for i, bits := range f.Constants {
			registers[^Value(i)] = bits
		}
		got := -1.0
		for _, in := range f.Code {
			switch op := in.Op.(type) {
			case *Load:
				registers[op.To[0]], arguments = term.F32.FloatBits(arguments[0]), arguments[1:]
			case *Compute:
				registers[op.To], _ = term.Fold(op.Operation, registers[op.Args[0]], registers[op.Args[1]], registers[op.Args[2]])
			case *Store:
				got = term.F32.Float(registers[op.Values[0]])
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(c[2]) {
			t.Errorf("fdim(%v, %v) is %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func blockOf(f *Function, statement int) *Block {
	return f.BlockOf[slices.IndexFunc(f.Code, func(in Instruction) bool { return in.Statement.Index == statement })]
}

func TestArmsMeetDespiteATrap(t *testing.T) {
	f := decoded(t, "@p bra ELSE; mov.b32 a, 1; @p trap; bra END; ELSE: mov.b32 b, 2; END: st.u32 [q], a;")
	branch := blockOf(f, 0)
	if f.Join(branch) != blockOf(f, 5) {
		t.Errorf("the arms meet at %d", f.Join(branch).First)
	}
	var set []string
	for r := range f.SetByArms(branch).All() {
		set = append(set, fmt.Sprint(f.Source.Registers[r].Name, " ", f.Join(branch).Live.Has(r)))
	}
	if want := []string{"a true", "b false"}; !slices.Equal(set, want) {
		t.Errorf("the arms set %q, want %q", set, want)
	}
}

func TestLoopsNest(t *testing.T) {
	f := decoded(t, "OUTER: mov.b32 a, 0; INNER: add.s32 a, a, 1; @p bra INNER; @p bra OUTER; mov.b32 b, a;")
	whole, outer, inner := f.Loops(), blockOf(f, 0).Loop, blockOf(f, 1).Loop
	if outer == whole || inner == outer || !outer.Has(inner.Head) || inner.Has(blockOf(f, 3)) || blockOf(f, 4).Loop != whole {
		t.Errorf("got the loops %+v, %+v and %+v", whole, outer, inner)
	}
	f = decoded(t, "@p bra SECOND; FIRST: mov.b32 a, 0; SECOND: mov.b32 b, 0; @p bra FIRST;")
	if !slices.ContainsFunc(f.Loops().Blocks, func(b *Block) bool { return b.IsIrregular }) {
		t.Error("a loop with two entries is taken as regular")
	}
}
