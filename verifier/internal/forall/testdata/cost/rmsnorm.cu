// shapes: R=1..16384 C=1..16384 x:f32[R,C] w:f32[C] -> y:f32[R,C]
// launch: k<<<R, 128>>>(x, w, y, C)
// within 2: sectors
__global__ void k(const float* x, const float* w, float* y, int C) {
  __shared__ float s[32];
  int t = threadIdx.x;
  float sum = 0;
  for (int c = t; c < C; c += blockDim.x) sum += x[blockIdx.x * C + c] * x[blockIdx.x * C + c];
  for (int o = 16; o > 0; o /= 2) sum += __shfl_xor_sync(~0u, sum, o);
  if (t % 32 == 0) s[t / 32] = sum;
  __syncthreads();
  sum = t % 32 < blockDim.x / 32 ? s[t % 32] : 0.f;
  for (int o = 16; o > 0; o /= 2) sum += __shfl_xor_sync(~0u, sum, o);
  float scale = rsqrtf(sum / C + 1e-5f);
  for (int c = t; c < C; c += blockDim.x) y[blockIdx.x * C + c] = x[blockIdx.x * C + c] * scale * w[c];
}
