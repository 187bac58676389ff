// shapes: N=1..100000000 x:f32[N] -> y:f32[N]
// launch: k<<<cdiv(N,128), 128>>>(x, y, N)
// within 2: sectors
__global__ void k(const float* x, float* y, int N) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= N) return;
  y[i] = x[max(i - 1, 0)] + x[i] + (i + 1 < N ? x[i + 1] : 0.f);
}
