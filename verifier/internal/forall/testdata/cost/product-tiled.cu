// shapes: M=1..16384 N=1..16384 K=1..16384 A:f32[M,K] B:f32[K,N] -> C:f32[M,N]
// launch: k<<<dim3(cdiv(N,16), cdiv(M,16)), dim3(16,16)>>>(A, B, C, M, N, K)
// within 2: sectors
#define T 16
__global__ void k(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float As[T][T], Bs[T][T];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * T + ty, col = blockIdx.x * T + tx;
  float acc = 0.f;
  for (int k0 = 0; k0 < K; k0 += T) {
    As[ty][tx] = (row < M && k0 + tx < K) ? A[row * K + k0 + tx] : 0.f;
    Bs[ty][tx] = (col < N && k0 + ty < K) ? B[(k0 + ty) * N + col] : 0.f;
    __syncthreads();
    for (int j = 0; j < T; j++) acc += As[ty][j] * Bs[j][tx];
    __syncthreads();
  }
  if (row < M && col < N) C[row * N + col] = acc;
}
