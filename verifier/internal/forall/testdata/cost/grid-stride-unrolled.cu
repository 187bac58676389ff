// shapes: N=1..100000000 x:f32[N] -> y:f32[N]
// launch: k<<<3, 64>>>(x, y, N)
// within 2: none
__global__ void k(const float* x, float* y, int N) {
#pragma unroll 4
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < N; i += gridDim.x * blockDim.x) y[i] = fmaxf(x[i], 0.f);
}
