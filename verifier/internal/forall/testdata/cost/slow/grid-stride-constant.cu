// shapes: N=1..100000000 x:f32[N] -> y:f32[N]
// launch: k<<<2, 128>>>(x, y, N)
// within 2: sectors
__global__ void k(const float* x, float* y, int N) {
  for (int i = blockIdx.x * 128 + threadIdx.x; i < N; i += 256) y[i] = 2 * x[i];
}
