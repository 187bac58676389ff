// shapes: M=1..16384 N=1..16384 K=1..16384 A:f32[M,K] B:f32[K,N] -> C:f32[M,N]
// launch: k<<<dim3(cdiv(N,32), cdiv(M,32)), dim3(32,32)>>>(A, B, C, M, N, K)
// within 2: sectors
__global__ void k(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float As[32][33], Bs[32][33];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 32 + ty, col = blockIdx.x * 32 + tx;
  float sum = 0;
  for (int t = 0; t < (K + 31) / 32; t++) {
    if (row < M && t * 32 + tx < K) As[ty][tx] = A[row * K + t * 32 + tx]; else As[ty][tx] = 0;
    if (t * 32 + ty < K && col < N) Bs[ty][tx] = B[(t * 32 + ty) * N + col]; else Bs[ty][tx] = 0;
    __syncthreads();
    for (int j = 0; j < 32; j++) sum += As[ty][j] * Bs[j][tx];
    __syncthreads();
  }
  if (row < M && col < N) C[row * N + col] = sum;
}
