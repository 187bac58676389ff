// shapes: R=1..16384 C=1..16384 x:f32[R,C] -> y:f32[C,R]
// launch: k<<<cdiv(C,32)*cdiv(R,32), dim3(32,8)>>>(x, y, R, C)
// within 2: sectors
__global__ void k(const float* x, float* y, int R, int C) {
  __shared__ float tile[32][33];
  int across = (C + 31) / 32, tx = threadIdx.x, ty = threadIdx.y, r = blockIdx.x / across * 32, c = blockIdx.x % across * 32;
  for (int j = ty; j < 32; j += 8)
    if (r + j < R && c + tx < C) tile[j][tx] = x[(r + j) * C + c + tx];
  __syncthreads();
  for (int j = ty; j < 32; j += 8)
    if (c + j < C && r + tx < R) y[(c + j) * R + r + tx] = tile[tx][j];
}
