// shapes: R=1..100000 x:f32[R,8] -> y:f32[R]
// launch: sum<<<cdiv(R,8), 64>>>(x, y, R)
// within 2:
__global__ void sum(const float* x, float* y, int rows) {
  int i = blockIdx.x * 64 + threadIdx.x, row = blockIdx.x * 8 + threadIdx.x / 8;
  if (row >= rows) return;
  float v = x[i];
  for (int d = 4; d > 0; d /= 2) v += __shfl_xor_sync(0xffu << (threadIdx.x & 24), v, d);
  if (threadIdx.x % 8 == 0) y[row] = v;
}
