// shapes: M=16..16384:16 N=16..16384:16 K=16..16384:16 A:f16[M,K] B:f16[K,N] -> C:f32[M,N]
// launch: hgemm_wmma<<<dim3(cdiv(N,32), M/16), 64>>>(A, B, C, M, N, K)
// within 2: none
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

__global__ void hgemm_wmma(const half* __restrict__ A, const half* __restrict__ B, float* __restrict__ C,
                           int M, int N, int K) {
  const int m0 = blockIdx.y * 16;
  const int n0 = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize * 16;
  if (m0 >= M || n0 >= N) return;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> acc;
  wmma::fill_fragment(acc, 0.0f);
  for (int k = 0; k < K; k += 16) {
    wmma::load_matrix_sync(a, A + m0 * K + k, K);
    wmma::load_matrix_sync(b, B + k * N + n0, N);
    wmma::mma_sync(acc, a, b, acc);
  }
  wmma::store_matrix_sync(C + m0 * N + n0, acc, N, wmma::mem_row_major);
}
