// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[R,C]
// launch: k<<<R, 256>>>(x, y, C)
// within 2: sectors
#include <float.h>
#include <math.h>
__global__ void k(const float* x, float* y, int C) {
  __shared__ float s[256];
  int t = threadIdx.x;
  x += (size_t)blockIdx.x * C;
  y += (size_t)blockIdx.x * C;
  float m = -FLT_MAX;
  for (int c = t; c < C; c += 256) m = fmaxf(m, x[c]);
  s[t] = m;
  __syncthreads();
  for (int o = 128; o > 0; o >>= 1) {
    if (t < o) s[t] = fmaxf(s[t], s[t + o]);
    __syncthreads();
  }
  m = s[0];
  __syncthreads();
  float sum = 0.f;
  for (int c = t; c < C; c += 256) sum += expf(x[c] - m);
  s[t] = sum;
  __syncthreads();
  for (int o = 128; o > 0; o >>= 1) {
    if (t < o) s[t] += s[t + o];
    __syncthreads();
  }
  for (int c = t; c < C; c += 256) y[c] = expf(x[c] - m) / s[0];
}
