// shapes: M=1..16384 N=1..16384 K=1..16384 A:f32[M,K] B:f32[K,N] -> C:f32[M,N]
// launch: k<<<dim3(cdiv(N,32), cdiv(M,4)), dim3(32,4)>>>(A, B, C, M, N, K)
// within 2: sectors
__global__ void k(const float* A, const float* B, float* C, int M, int N, int K) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M || col >= N) return;
  float sum = 0;
  for (int k = 0; k < K; k++) sum += A[row * K + k] * B[k * N + col];
  C[row * N + col] = sum;
}
