// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[R]
// launch: k<<<cdiv(R,4), 128>>>(x, y, R, C)
// within 2: sectors
__global__ void k(const float* x, float* y, int R, int C) {
  int row = blockIdx.x * 4 + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (row >= R) return;
  float sum = 0;
  for (int c = lane; c < C; c += 32) sum += x[row * C + c];
  for (int o = 16; o > 0; o /= 2) sum += __shfl_down_sync(~0u, sum, o);
  if (lane == 0) y[row] = sum;
}
