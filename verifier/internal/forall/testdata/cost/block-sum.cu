// shapes: N=1..100000000 x:f32[N] y:f32[1]
// launch: k<<<cdiv(N,512), 256>>>(x, y, N)
// within 2: none
__global__ void k(const float* x, float* y, int N) {
  __shared__ float s[256];
  int t = threadIdx.x, i = blockIdx.x * 512 + t;
  s[t] = (i < N ? x[i] : 0.f) + (i + 256 < N ? x[i + 256] : 0.f);
  __syncthreads();
  for (int o = 1; o < 256; o *= 2) {
    if (2 * o * t < 256) s[2 * o * t] += s[2 * o * t + o];
    __syncthreads();
  }
  if (t == 0) atomicAdd(y, s[0]);
}
