// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[R]
// launch: k<<<cdiv(R,64), 64>>>(x, y, R, C)
// within 2: sectors
__global__ void k(const float* x, float* y, int R, int C) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= R) return;
  float sum = 0;
  for (int c = 0; c < C; c++) sum += x[row * C + c];
  y[row] = sum;
}
