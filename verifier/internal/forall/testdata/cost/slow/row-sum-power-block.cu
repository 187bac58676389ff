// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[R]
// launch: k<<<R, min(next_pow2(C),256)>>>(x, y, C)
// within 2: sectors
__global__ void k(const float* x, float* y, int C) {
  __shared__ float s[256];
  int t = threadIdx.x;
  float sum = 0;
  for (int c = t; c < C; c += blockDim.x) sum += x[blockIdx.x * C + c];
  s[t] = sum;
  __syncthreads();
  for (int o = blockDim.x / 2; o > 0; o /= 2) {
    if (t < o) s[t] += s[t + o];
    __syncthreads();
  }
  if (t == 0) y[blockIdx.x] = s[0];
}
