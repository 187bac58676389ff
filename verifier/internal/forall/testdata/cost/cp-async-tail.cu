// shapes: N=1..1000000 x:f32[N] -> y:f32[N]
// launch: copy<<<cdiv(N,256), 64>>>(x, y, N)
// within 2:
__global__ void copy(const float* x, float* y, int n) {
  __shared__ __align__(16) float s[256];
  int first = blockIdx.x * 256, own = threadIdx.x * 4, bytes = 4 * max(0, min(4, n - first - own));
  unsigned to = __cvta_generic_to_shared(s + own);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(x + first + own), "r"(bytes) : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  for (int j = threadIdx.x; j < 256; j += 64)
    if (first + j < n) y[first + j] = s[j];
}
