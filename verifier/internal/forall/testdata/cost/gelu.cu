// shapes: N=1..100000000 x:f32[N] -> y:f32[N]
// launch: k<<<cdiv(N,1024), 256>>>(x, y, N)
// within 2: none
__global__ void k(const float* x, float* y, int N) {
  for (int j = 0; j < 4; j++) {
    int i = blockIdx.x * 1024 + j * 256 + threadIdx.x;
    if (i >= N) return;
    y[i] = 0.5f * x[i] * (1 + erff(x[i] * 0.70710678f));
  }
}
