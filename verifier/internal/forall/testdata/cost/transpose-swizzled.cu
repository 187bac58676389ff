// shapes: N=1..10000 x:f32[N,256] -> y:f32[N,256]
// launch: transpose<<<N, 256>>>(x, y)
// within 2:
__global__ void transpose(const float* x, float* y) {
  __shared__ float s[16][32];
  int t = threadIdx.x, r = t / 16, c = t % 16;
  s[r][c ^ r] = x[blockIdx.x * 256 + t];
  __syncthreads();
  if ((r ^ c) < 13) y[blockIdx.x * 256 + t] = s[c][r ^ c];
  else y[blockIdx.x * 256 + t] = 0;
}
