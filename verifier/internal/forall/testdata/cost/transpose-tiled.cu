// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[C,R]
// launch: k<<<dim3(cdiv(C,32), cdiv(R,32)), dim3(32,8)>>>(x, y, R, C)
// within 2: sectors
__global__ void k(const float* x, float* y, int R, int C) {
  __shared__ float tile[32][32];
  int tx = threadIdx.x, ty = threadIdx.y, r = blockIdx.y * 32, c = blockIdx.x * 32;
  for (int j = 0; j < 32; j += 8)
    if (r + ty + j < R && c + tx < C) tile[ty + j][tx] = x[(r + ty + j) * C + c + tx];
  __syncthreads();
  for (int j = 0; j < 32; j += 8)
    if (c + ty + j < C && r + tx < R) y[(c + ty + j) * R + r + tx] = tile[tx][ty + j];
}
