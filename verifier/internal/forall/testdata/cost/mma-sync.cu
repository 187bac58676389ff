// shapes: M=16..16384:16 N=8..16384:8 K=16..16384:16 A:f16[M,K] B:f16[K,N] -> C:f32[M,N]
// launch: hgemm_mma<<<dim3(N/8, M/16), 32>>>(A, B, C, N, K)
// within 2: sectors
#include <cuda_fp16.h>
#include <cstdint>
__device__ __forceinline__ void mma_m16n8k16(float (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};\n"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// One warp for each 16x8 tile of C.
__global__ void hgemm_mma(const half* __restrict__ A, const half* __restrict__ B, float* __restrict__ C, int N, int K) {
  __shared__ __align__(16) half As[16][24];
  __shared__ __align__(16) half Bs[16][8];
  const int lane = threadIdx.x, m0 = blockIdx.y * 16, n0 = blockIdx.x * 8;
  float c[4] = {0.0f, 0.0f, 0.0f, 0.0f};
  for (int k0 = 0; k0 < K; k0 += 16) {
    *reinterpret_cast<int4*>(&As[lane / 2][lane % 2 * 8]) =
        *reinterpret_cast<const int4*>(&A[(m0 + lane / 2) * K + k0 + lane % 2 * 8]);
    if (lane < 16) *reinterpret_cast<int4*>(&Bs[lane][0]) = *reinterpret_cast<const int4*>(&B[(k0 + lane) * N + n0]);
    __syncthreads();

    uint32_t a[4], b[2];
    const uint32_t a_addr = __cvta_generic_to_shared(&As[lane % 16][lane / 16 * 8]);
    const uint32_t b_addr = __cvta_generic_to_shared(&Bs[lane % 16][0]);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];\n"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(a_addr));
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];\n"
                 : "=r"(b[0]), "=r"(b[1]) : "r"(b_addr));
    mma_m16n8k16(c, a, b);
    __syncthreads();
  }
  float* out = C + (m0 + lane / 4) * N + n0 + lane % 4 * 2;
  *reinterpret_cast<float2*>(out) = make_float2(c[0], c[1]);
  *reinterpret_cast<float2*>(out + 8 * N) = make_float2(c[2], c[3]);
}
