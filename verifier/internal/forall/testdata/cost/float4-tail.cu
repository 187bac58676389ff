// shapes: N=1..100000000 x:f32[N] -> y:f32[N]
// launch: k<<<cdiv(N,512), 128>>>(x, y, N)
// within 2: none
__global__ void k(const float* x, float* y, int N) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i + 4 <= N) {
    float4 v = *(const float4*)(x + i);
    *(float4*)(y + i) = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
  } else {
    for (; i < N; i++) y[i] = 2 * x[i];
  }
}
