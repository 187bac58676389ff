// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[R,C]
// launch: k<<<R, min(next_pow2(C),1024)>>>(x, y, C)
// within 2: sectors
__global__ void k(const float* x, float* y, int C) {
  for (int c = threadIdx.x; c < C; c += blockDim.x) y[blockIdx.x * C + c] = 2 * x[blockIdx.x * C + c];
}
