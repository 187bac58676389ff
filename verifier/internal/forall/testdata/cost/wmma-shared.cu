// shapes: M=1..16384 N=1..16384 K=1..16384 A:f16[M,K] B:f16[K,N] -> C:f32[M,N]
// launch: k<<<dim3(cdiv(N,32), cdiv(M,16)), 64>>>(A, B, C, M, N, K)
// within 2: sectors
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;
__global__ void k(const half* A, const half* B, float* C, int M, int N, int K) {
  __shared__ __align__(32) half As[16][16], Bs[16][32];
  __shared__ __align__(32) float Cs[16][32];
  int t = threadIdx.x, warp = t / 32, lane = t % 32, m0 = blockIdx.y * 16, n0 = blockIdx.x * 32;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.f);
  for (int k0 = 0; k0 < K; k0 += 16) {
    for (int j = 0; j < 4; j++) {
      int r = t / 16 + 4 * j;
      As[r][t % 16] = m0 + r < M && k0 + t % 16 < K ? A[(m0 + r) * K + k0 + t % 16] : half(0.f);
    }
    for (int j = 0; j < 8; j++) {
      int r = warp + 2 * j;
      Bs[r][lane] = k0 + r < K && n0 + lane < N ? B[(k0 + r) * N + n0 + lane] : half(0.f);
    }
    __syncthreads();
    wmma::load_matrix_sync(a, &As[0][0], 16);
    wmma::load_matrix_sync(b, &Bs[0][16 * warp], 32);
    wmma::mma_sync(sum, a, b, sum);
    __syncthreads();
  }
  wmma::store_matrix_sync(&Cs[0][16 * warp], sum, 32, wmma::mem_row_major);
  __syncthreads();
  for (int j = 0; j < 8; j++)
    if (int r = warp + 2 * j; m0 + r < M && n0 + lane < N) C[(m0 + r) * N + n0 + lane] = Cs[r][lane];
}
