// shapes: M=1..16384 N=1..16384 K=1..16384 A:f32[M,K] B:f32[K,N] -> C:f32[M,N]
// launch: k<<<dim3(cdiv(N,32), cdiv(M,32)), 64>>>(A, B, C, M, N, K)
// within 2: sectors
__global__ void k(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float As[32][8], Bs[8][32];
  int t = threadIdx.x, m0 = blockIdx.y * 32, n0 = blockIdx.x * 32, tr = t / 8 * 4, tc = t % 8 * 4;
  float sum[4][4] = {};
  for (int k0 = 0; k0 < K; k0 += 8) {
    for (int j = 0; j < 4; j++) {
      int r = t / 8 + 8 * j, kb = t / 32 + 2 * j;
      As[r][t % 8] = m0 + r < M && k0 + t % 8 < K ? A[(m0 + r) * K + k0 + t % 8] : 0.f;
      Bs[kb][t % 32] = k0 + kb < K && n0 + t % 32 < N ? B[(k0 + kb) * N + n0 + t % 32] : 0.f;
    }
    __syncthreads();
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += As[tr + i][k] * Bs[k][tc + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++)
      if (m0 + tr + i < M && n0 + tc + j < N) C[(m0 + tr + i) * N + n0 + tc + j] = sum[i][j];
}
