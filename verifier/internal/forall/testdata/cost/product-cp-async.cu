// shapes: M=1..4096 N=4..4096:4 K=4..4096:4 A:f32[M,K] B:f32[K,N] -> C:f32[M,N]
// launch: matmul_async<<<dim3(cdiv(N,16), cdiv(M,16)), 64>>>(A, B, C, M, N, K)
// within 2: sectors
constexpr int T = 16;

__device__ __forceinline__ void cp_async16(float* dst, const float* src, bool valid) {
  unsigned addr = static_cast<unsigned>(__cvta_generic_to_shared(dst));
  int bytes = valid ? 16 : 0;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;\n" ::"r"(addr), "l"(src), "r"(bytes) : "memory");
}

// Each of the 64 threads copies one float4 of a 16x16 tile. cols is a multiple of 4.
__device__ __forceinline__ void load_tile(float (*dst)[T], const float* src, int r0, int c0, int rows, int cols) {
  const int r = threadIdx.x / 4, c = threadIdx.x % 4 * 4;
  const bool valid = r0 + r < rows && c0 + c < cols;
  cp_async16(&dst[r][c], valid ? src + (r0 + r) * cols + c0 + c : src, valid);
}

__global__ void matmul_async(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C,
                             int M, int N, int K) {
  __shared__ __align__(16) float As[2][T][T];
  __shared__ __align__(16) float Bs[2][T][T];
  const int m0 = blockIdx.y * T, n0 = blockIdx.x * T;
  const int r = threadIdx.x / 4, c = threadIdx.x % 4 * 4;
  const int tiles = (K + T - 1) / T;
  float acc[4] = {0.0f, 0.0f, 0.0f, 0.0f};

  load_tile(As[0], A, m0, 0, M, K);
  load_tile(Bs[0], B, 0, n0, K, N);
  asm volatile("cp.async.commit_group;\n" ::: "memory");
  for (int t = 0; t < tiles; ++t) {
    if (t + 1 < tiles) {
      load_tile(As[(t + 1) & 1], A, m0, (t + 1) * T, M, K);
      load_tile(Bs[(t + 1) & 1], B, (t + 1) * T, n0, K, N);
    }
    asm volatile("cp.async.commit_group;\n" ::: "memory");
    asm volatile("cp.async.wait_group 1;\n" ::: "memory");
    __syncthreads();
    for (int k = 0; k < T; ++k)
      for (int j = 0; j < 4; ++j) acc[j] += As[t & 1][r][k] * Bs[t & 1][k][c + j];
    __syncthreads();
  }
  if (m0 + r < M && n0 + c < N)
    *reinterpret_cast<float4*>(&C[(m0 + r) * N + n0 + c]) = make_float4(acc[0], acc[1], acc[2], acc[3]);
}
