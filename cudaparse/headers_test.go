package cudaparse

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"warpproof/cudaparse/internal/headers"
	"warpproof/internal/ptx"
)

// effects lists the externs that f reaches and the instructions that do more than move data.
func effects(f *ptx.Function) string {
	var found []string
	visited := map[*ptx.Function]bool{}
	var visit func(f *ptx.Function)
	visit = func(f *ptx.Function) {
		if visited[f] {
			return
		}
		visited[f] = true
		if !f.Defined {
			found = append(found, f.Name)
		}
		for _, in := range f.Body {
			switch {
			case in.Opcode == "call":
				if callee := in.Operands[1].Function; callee != nil {
					visit(callee)
				}
			case in.Opcode == "add" && strings.HasSuffix(in.Modifiers[0], "64"): // an address
			case !slices.Contains(strings.Fields("ld st mov cvt cvta bra ret"), in.Opcode):
				found = append(found, in.Opcode)
			}
		}
	}
	visit(f)
	slices.Sort(found)
	return strings.Join(slices.Compact(found), " ")
}

func TestMathStaysRecognisable(t *testing.T) {
	// A key is a type and an expression in x and y of that type.
	want := map[[2]string]string{
		{"float", "sincosf(x, p, p + 1), x"}: "__wp_cosf __wp_sinf", {"float", "sincospi(x, p, p + 1), x"}: "__wp_cospif __wp_sinpif",
		{"float", "ldexp(x, 3)"}: "__wp_ldexpf", {"double", "scalbn(x, 3)"}: "__wp_ldexp", {"float", "lround(x)"}: "__wp_roundf",
		{"float", "std::pow(x, 2)"}: "__wp_powf", {"float", "pow(x, 0.5)"}: "__wp_pow", {"int", "std::log2(x)"}: "__wp_log2",
		{"float", "std::exp(x)"}: "__wp_expf", {"float", "norm3df(x, y, x)"}: "__wp_hypotf",
		{"float", "std::frexp(x, (int*)p)"}: "__wp_frexpf",
		{"float", "sqrtf(x)"}:               "sqrt", {"double", "rsqrt(x)"}: "rsqrt",
		{"float", "__frsqrt_rn(x)"}: "rsqrt", {"float", "std::abs(x)"}: "abs",
		{"float", "fmaxf(x, y)"}: "max", {"double", "std::fmin(x, 0)"}: "min", {"float", "floorf(ceilf(truncf(rintf(x))))"}: "",
		{"float", "fmaf(x, y, x)"}: "fma", {"float", "copysignf(x, y)"}: "copysign",
		{"float", "__expf(x)"}: "ex2 mul", {"float", "__fdividef(x, y)"}: "div",
	}
	unary := `exp exp2 exp10 expm1 log log2 log10 log1p logb sin cos tan sinpi cospi asin acos atan sinh cosh tanh asinh acosh atanh
		erf erfc erfcx erfinv erfcinv normcdf normcdfinv lgamma tgamma cbrt rcbrt round j0 j1 y0 y1 cyl_bessel_i0 cyl_bessel_i1`
	for args, names := range map[string]string{"(x)": unary, "(x, y)": "atan2 pow hypot fmod remainder nextafter"} {
		for name := range strings.FieldsSeq(names) {
			want[[2]string{"float", name + "f" + args}] = "__wp_" + name + "f"
			want[[2]string{"float", name + args}] = "__wp_" + name + "f"
			want[[2]string{"double", name + args}] = "__wp_" + name
		}
	}
	for _, half := range []string{"half", "nv_bfloat16"} {
		for name := range strings.FieldsSeq("exp exp2 exp10 log log2 log10 sin cos tanh") {
			want[[2]string{half, "h" + name + "(x)"}] = "__wp_" + name + "f"
			want[[2]string{half + "2", "h2" + name + "(x)"}] = "__wp_" + name + "f"
		}
		for _, key := range [][2]string{{half, "x / y"}, {half, "x /= y"},
			{half, "__hdiv(x, y)"}, {half + "2", "x / y"}, {half + "2", "__h2div(x, y)"}} {
			want[key] = "div"
		}
	}
	keys := slices.Collect(maps.Keys(want))
	var text strings.Builder
	text.WriteString("#include <cuda_bf16.h>\n")
	for i, key := range keys {
		fmt.Fprintf(&text, "extern \"C\" __global__ void k%d(%s* p, %[2]s x, %[2]s y) { p[2] = (%s); }\n", i, key[0], key[1])
	}
	inBothBuilds(t, func(t *testing.T, options Options) {
		m := compile(t, cuda(text.String()), options)
		for i, key := range keys {
			if got := effects(m.Kernel(fmt.Sprint("k", i))); got != want[key] {
				t.Errorf("%s: got %q, want %q", key, got, want[key])
			}
		}
	})
}

func TestOptimiserSharesMathCalls(t *testing.T) {
	k := kernelK(t, cuda("__global__ void k(float* y, float x) { y[0] = expf(x); y[1] = expf(x); }"))
	if got := listing(k); strings.Count(got, "func:") != 1 {
		t.Errorf("want one call in %s", got)
	}
}

func TestStandInHeaders(t *testing.T) {
	var text string
	for name := range headers.Files() {
		if !strings.Contains(name, "/") && !strings.HasSuffix(name, "_helpers.h") {
			text += "#include <" + name + ">\n"
		}
	}
	text += `using namespace std;
typedef unsigned int uint;
struct S { char c; double d; };
enum class E : short {};
static_assert(is_same_v<int64_t, long> && is_same_v<std::uint8_t, unsigned char> && offsetof(S, d) == 8);
static_assert(INT_MIN == -2147483648L && UINT64_MAX == ~0UL && INT16_MAX == 0x7fff && CHAR_MIN == numeric_limits<char>::min());
static_assert(FLT_MAX == 3.40282347e38f && 1 + FLT_EPSILON > 1 && 1 + FLT_EPSILON / 2 == 1 && INFINITY > DBL_MAX);
static_assert(numeric_limits<float>::lowest() == -FLT_MAX && numeric_limits<const double>::infinity() == HUGE_VAL);
static_assert(numeric_limits<long>::min() == LONG_MIN && numeric_limits<uint>::max() == UINT_MAX && numeric_limits<bool>::max());
static_assert(is_signed_v<float> && is_unsigned_v<const uint> && !is_signed_v<S> && !is_integral_v<half> && is_pointer_v<int* const>);
static_assert(is_same_v<decay_t<const int (&)[2]>, const int*> && is_same_v<decay_t<const S&>, S> &&
              is_same_v<underlying_type_t<E>, short>);
static_assert(is_same_v<common_type_t<int, float, long>, float> && is_same_v<make_unsigned_t<const long>, const ulong>);
static_assert(is_convertible_v<int, float> && !is_convertible_v<S, int> && is_trivially_copyable_v<S> && !is_function_v<int&>);
static_assert(conjunction_v<is_scalar<int S::*>, is_lvalue_reference<S&>> &&
              !disjunction_v<is_scalar<S>, is_lvalue_reference<S&&>, is_fundamental<E>>);
static_assert(std::min({3, 1, 2}) == 1 && std::max(1, 2) == 2 && clamp(7, 0, 5) == 5 && make_pair(1, 2) < make_pair(1, 3));
static_assert(is_same_v<make_index_sequence<3>, index_sequence<0, 1, 2>>);
__device__ int twice(int n) { return 2 * n; }
__global__ void k(float* y, uint n) {
  assert(n > 0);
  std::swap(y[0], y[1]);
  y[2] = max(y[0], 0.f) + min(twice(n), 4) + isnan(y[1]) + M_PI + NAN;
  memcpy(y + 3, y, 4);
  std::printf("%u", n);
}`
	inBothBuilds(t, func(t *testing.T, options Options) {
		options.Names = []string{"k"}
		if got := effects(compile(t, cuda(text), options).Lowered["k"]); !strings.Contains(got, "__assertfail") ||
			!strings.Contains(got, "vprintf") {
			t.Errorf("got %s", got)
		}
	})
}

func TestNVIDIAHeaders(t *testing.T) {
	for opcode, text := range map[string]string{
		"wmma": `#include <mma.h>
			#include <cuda_fp8.h>
			using namespace nvcuda::wmma;
			__global__ void k(half* x) { fragment<accumulator, 16, 16, 16, half> c;
				fill_fragment(c, hexp(*x)); store_matrix_sync(x, c, 16, mem_row_major); }`,
		"cp": `#include <cuda_pipeline.h>
			__global__ void k(float* x) { __shared__ float s; __pipeline_memcpy_async(&s, x, 4);
				__pipeline_commit(); __pipeline_wait_prior(0); x[1] = s; }`,
		"shfl": `#include <cooperative_groups.h>
			#include <cooperative_groups/memcpy_async.h>
			#include <cooperative_groups/reduce.h>
			#include <cooperative_groups/scan.h>
			namespace cg = cooperative_groups;
			__global__ void k(float* x) {
			  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
			  *x = cg::reduce(warp, cg::inclusive_scan(warp, x[warp.thread_rank()]), cg::greater<float>());
			}`,
		"atom": `#include <cuda/atomic>
			#include <cuda/semaphore>
			__global__ void k(int* x, cuda::atomic<int, cuda::thread_scope_device>* a,
			                  cuda::binary_semaphore<cuda::thread_scope_device>* s) {
			  s->acquire(), a->fetch_add(1), s->release();
			  cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
			  cuda::atomic_ref<int, cuda::thread_scope_device>(*x).store(1, cuda::memory_order_relaxed);
			  while (cuda::std::atomic_ref<int>(*x).load(cuda::std::memory_order_acquire)) __nanosleep(10);
			  __nv_atomic_fetch_add(x, 1, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);
			}`,
		"bar": `#include <cub/cub.cuh>
			__global__ void k(int64_t* x) { using R = cub::BlockReduce<int64_t, 64>; __shared__ R::TempStorage t;
				*x = R(t).Sum(x[threadIdx.x]); }`,
	} {
		t.Run(opcode, func(t *testing.T) {
			inBothBuilds(t, func(t *testing.T, options Options) {
				options.Names = []string{"k"}
				if got := effects(compile(t, cuda(text), options).Lowered["k"]); !slices.Contains(strings.Fields(got), opcode) {
					t.Errorf("got %s", got)
				}
			})
		})
	}
}
