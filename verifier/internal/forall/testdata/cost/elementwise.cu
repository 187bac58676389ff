// shapes: N=1..100000000 x:f32[N] -> y:f32[N]
// launch: k<<<cdiv(N,256), 256>>>(x, y, N)
// within 2: none
__global__ void k(const float* x, float* y, int N) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < N) y[i] = 2 * x[i];
}
