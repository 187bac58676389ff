// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[C,R]
// launch: k<<<dim3(cdiv(C,16), cdiv(R,16)), dim3(16,16)>>>(x, y, R, C)
// within 2: sectors
__global__ void k(const float* x, float* y, int R, int C) {
  int r = blockIdx.y * 16 + threadIdx.y, c = blockIdx.x * 16 + threadIdx.x;
  if (r < R && c < C) y[c * R + r] = x[r * C + c];
}
