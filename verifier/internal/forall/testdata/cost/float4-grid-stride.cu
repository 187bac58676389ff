// shapes: N=1..100000000 x:f32[N] -> y:f32[N]
// launch: k<<<min(cdiv(N,512),3), 128>>>(x, y, N)
// within 2: sectors
__global__ void k(const float* x, float* y, int N) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = first; i < N / 4; i += gridDim.x * blockDim.x) ((float4*)y)[i] = ((const float4*)x)[i];
  if (first < N % 4) y[N / 4 * 4 + first] = x[N / 4 * 4 + first];
}
