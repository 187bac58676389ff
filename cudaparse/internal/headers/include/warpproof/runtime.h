// The CUDA runtime, on top of a few functions that the verifier serves. NVRTC has the types,
// and device-side forms of some of the functions, which macros hide.

extern "C" {
void* __wp_allocate(size_t bytes, int side);
void __wp_release(void* address, int side, const void* timeline);
void __wp_copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows,
               int kind, cudaStream_t stream, int blocking);
void __wp_set(void* to, size_t pitch, int byte, size_t width, size_t rows, cudaStream_t stream);
char* __wp_symbol(const volatile void* variable, int expose);
void __wp_undetermined(void* to, size_t bytes);
// Streams and events are both timelines. The host is the timeline -1, and the whole GPU is -2.
void* __wp_timeline(int blocking);
void __wp_wait(const void* waiter, const void* awaited);
void __wp_record(cudaEvent_t event, cudaStream_t stream);
void __wp_enqueue(cudaStream_t stream, void* allocation);
void __wp_destroy(const void* timeline);
cudaError_t __wp_launch(const void* kernel, dim3 grid, dim3 block, size_t bytes, void** arguments, cudaStream_t stream, dim3 cluster,
                        int cooperative);
cudaError_t __wp_last_error(int clear);
cudaError_t __wp_opt_in(const void* kernel, int bytes);
void __wp_allow_large_clusters(const void* kernel, int allowed);
cudaError_t __wp_set_carveout(const void* kernel, int percent);
void __wp_set_kernel_cache(const void* kernel, int preference);
void __wp_set_device_cache(int preference);
void __wp_unsupported(const char* why);
int __wp_shared_limit();
int __wp_gpu_property(int which);
size_t __wp_gpu_memory();
int __wp_gpu_bus();
void __wp_gpu_name(char* to, size_t bytes);
int __wp_kernel_cluster(const void* kernel);
int __wp_kernel_threads(const void* kernel);
int __wp_occupancy(const void* kernel, long long threads, size_t bytes);

// These compile, and give no verdict if they run.
cudaError_t cudaOccupancyMaxPotentialClusterSize(...), cudaMemcpy3D(...),
    cudaMalloc3D(...), cudaMallocArray(...), cudaFreeArray(...), cudaMemcpyToArray(...), cudaMemcpy2DToArray(...),
    cudaCreateTextureObject(...), cudaDestroyTextureObject(...), cudaHostRegister(...), cudaHostUnregister(...),
    cudaMemGetInfo(...), cudaMemcpyPeer(...), cudaStreamBeginCapture(...), cudaStreamEndCapture(...),
    cudaGraphInstantiate(...), cudaGraphDestroy(...), cudaGraphExecDestroy(...), cudaStreamQuery(...),
    cudaEventQuery(...), cudaLaunchHostFunc(...), cudaPointerGetAttributes(...), cudaDeviceReset(...),
    __wp_cudaFuncGetAttributes(...), __wp_cudaSetDevice(...), __wp_cudaFuncSetAttribute(...);
}

#define cudaMalloc __wp_cudaMalloc
#define cudaFree __wp_cudaFree
#define cudaMemcpyAsync __wp_cudaMemcpyAsync
#define cudaMemcpy2DAsync __wp_cudaMemcpy2DAsync
#define cudaMemsetAsync __wp_cudaMemsetAsync
#define cudaMemset2DAsync __wp_cudaMemset2DAsync
#define cudaDeviceSynchronize __wp_cudaDeviceSynchronize
#define cudaStreamCreateWithFlags __wp_cudaStreamCreateWithFlags
#define cudaStreamDestroy __wp_cudaStreamDestroy
#define cudaStreamWaitEvent __wp_cudaStreamWaitEvent
#define cudaEventCreateWithFlags __wp_cudaEventCreateWithFlags
#define cudaEventDestroy __wp_cudaEventDestroy
#define cudaEventRecord __wp_cudaEventRecord
#define cudaGetLastError __wp_cudaGetLastError
#define cudaPeekAtLastError __wp_cudaPeekAtLastError
#define cudaGetErrorName __wp_cudaGetErrorName
#define cudaGetErrorString __wp_cudaGetErrorName
#define cudaFuncGetAttributes __wp_cudaFuncGetAttributes
#define cudaGetDevice __wp_cudaGetDevice
#define cudaGetDeviceCount __wp_cudaGetDeviceCount
#define cudaDeviceGetAttribute __wp_cudaDeviceGetAttribute
#define cudaOccupancyMaxActiveBlocksPerMultiprocessor __wp_cudaOccupancyMaxActiveBlocksPerMultiprocessor

#define __WP_CALL(declaration, ...) \
  inline cudaError_t declaration { return __VA_ARGS__, cudaSuccess; }
#define __WP_HOST ((void*)-1)

enum { __wp_on_device, __wp_managed, __wp_pinned };

template <class _T> __WP_CALL(cudaMalloc(_T** to, size_t bytes), *to = (_T*)__wp_allocate(bytes, __wp_on_device))
template <class _T> __WP_CALL(cudaMallocAsync(_T** to, size_t bytes, cudaStream_t on), cudaMalloc(to, bytes), __wp_enqueue(on, *to))
template <class _T> __WP_CALL(cudaMallocManaged(_T** to, size_t bytes, unsigned = 1), *to = (_T*)__wp_allocate(bytes, __wp_managed))
template <class _T> __WP_CALL(cudaMallocHost(_T** to, size_t bytes, unsigned = 0), *to = (_T*)__wp_allocate(bytes, __wp_pinned))
template <class _T> __WP_CALL(cudaHostAlloc(_T** to, size_t bytes, unsigned), cudaMallocHost(to, bytes))
template <class _T> __WP_CALL(cudaHostGetDevicePointer(_T** to, void* pinned, unsigned), *to = (_T*)pinned)
template <class _T> __WP_CALL(cudaMallocPitch(_T** to, size_t* pitch, size_t width, size_t rows),
                              *pitch = (width + 511) / 512 * 512, cudaMalloc(to, *pitch * rows))
__WP_CALL(cudaFree(void* address), __wp_release(address, __wp_on_device, __WP_HOST))
__WP_CALL(cudaFreeAsync(void* address, cudaStream_t on), __wp_release(address, __wp_on_device, on))
__WP_CALL(cudaFreeHost(void* address), __wp_release(address, __wp_pinned, __WP_HOST))

__WP_CALL(cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows, cudaMemcpyKind kind),
          __wp_copy(to, to_pitch, from, from_pitch, width, rows, kind, 0, true))
__WP_CALL(cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows,
                            cudaMemcpyKind kind, cudaStream_t on = 0),
          __wp_copy(to, to_pitch, from, from_pitch, width, rows, kind, on, false))
__WP_CALL(cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind), cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind))
__WP_CALL(cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t on = 0),
          cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, on))
__WP_CALL(cudaMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t rows, cudaStream_t on = 0),
          __wp_set(to, pitch, byte, width, rows, on))
__WP_CALL(cudaMemset2D(void* to, size_t pitch, int byte, size_t width, size_t rows), __wp_set(to, pitch, byte, width, rows, 0))
__WP_CALL(cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t on = 0), __wp_set(to, bytes, byte, bytes, 1, on))
__WP_CALL(cudaMemset(void* to, int byte, size_t bytes), __wp_set(to, bytes, byte, bytes, 1, 0))

template <class _T>
__WP_CALL(cudaMemcpyToSymbol(const _T& symbol, const void* from, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice),
          cudaMemcpy(__wp_symbol(&symbol, false) + offset, from, bytes, kind))
template <class _T>
__WP_CALL(cudaMemcpyToSymbolAsync(const _T& symbol, const void* from, size_t bytes, size_t offset = 0,
                                  cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t on = 0),
          cudaMemcpyAsync(__wp_symbol(&symbol, false) + offset, from, bytes, kind, on))
template <class _T>
__WP_CALL(cudaMemcpyFromSymbol(void* to, const _T& symbol, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDeviceToHost),
          cudaMemcpy(to, __wp_symbol(&symbol, false) + offset, bytes, kind))
template <class _T>
__WP_CALL(cudaMemcpyFromSymbolAsync(void* to, const _T& symbol, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t on = 0),
          cudaMemcpyAsync(to, __wp_symbol(&symbol, false) + offset, bytes, kind, on))
template <class _T> __WP_CALL(cudaGetSymbolAddress(void** to, const _T& symbol), *to = __wp_symbol(&symbol, true))

__WP_CALL(cudaDeviceSynchronize(), __wp_wait(__WP_HOST, (void*)-2))
__WP_CALL(cudaThreadSynchronize(), cudaDeviceSynchronize())
__WP_CALL(cudaStreamSynchronize(cudaStream_t stream), __wp_wait(__WP_HOST, stream))
__WP_CALL(cudaStreamCreateWithFlags(cudaStream_t* to, unsigned flags), *to = (cudaStream_t)__wp_timeline(flags == cudaStreamDefault))
__WP_CALL(cudaStreamCreateWithPriority(cudaStream_t* to, unsigned flags, int), cudaStreamCreateWithFlags(to, flags))
__WP_CALL(cudaStreamCreate(cudaStream_t* to), cudaStreamCreateWithFlags(to, cudaStreamDefault))
__WP_CALL(cudaStreamDestroy(cudaStream_t stream), __wp_destroy(stream))

// A null handle would name the default stream, so it becomes one that names nothing.
inline cudaEvent_t __wp_event(cudaEvent_t event) { return event ? event : (cudaEvent_t)-3; }
__WP_CALL(cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned = 0), __wp_wait(stream, __wp_event(event)))
__WP_CALL(cudaEventCreate(cudaEvent_t* to, unsigned = 0), *to = (cudaEvent_t)__wp_timeline(false))
__WP_CALL(cudaEventCreateWithFlags(cudaEvent_t* to, unsigned), cudaEventCreate(to))
__WP_CALL(cudaEventRecord(cudaEvent_t event, cudaStream_t on = 0), __wp_record(__wp_event(event), on))
__WP_CALL(cudaEventSynchronize(cudaEvent_t event), __wp_wait(__WP_HOST, __wp_event(event)))
__WP_CALL(cudaEventDestroy(cudaEvent_t event), __wp_destroy(__wp_event(event)))
__WP_CALL(cudaEventElapsedTime(float* to, cudaEvent_t, cudaEvent_t), __wp_undetermined(to, sizeof(float)))

// These change no value.
#define __WP_HINT(name) template <class... _A> __WP_CALL(name(const _A&...), 0)
__WP_HINT(cudaMemPrefetchAsync)
__WP_HINT(cudaMemAdvise)
__WP_HINT(cudaDeviceSetSharedMemConfig)
__WP_HINT(cudaDeviceSetLimit)
__WP_HINT(cudaProfilerStart)
__WP_HINT(cudaProfilerStop)

inline cudaError_t cudaGetLastError() { return __wp_last_error(true); }
inline cudaError_t cudaPeekAtLastError() { return __wp_last_error(false); }
inline const char* cudaGetErrorName(cudaError_t) { return "CUDA error"; }

inline cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : __wp_cudaSetDevice(); }
__WP_CALL(cudaGetDevice(int* device), *device = 0)
__WP_CALL(cudaGetDeviceCount(int* count), *count = 1)

// These differ between the GPUs of one target, so a program that reads one runs on several.
enum { __wp_multiprocessors, __wp_resident_threads, __wp_resident_blocks, __wp_cache_bytes };

// The rest are those of the target's usual GPU.
#define __WP_PROPERTIES(X)                                                    \
  X(major, ComputeCapabilityMajor, __CUDA_ARCH__ / 100)                       \
  X(minor, ComputeCapabilityMinor, __CUDA_ARCH__ / 10 % 10)                   \
  X(multiProcessorCount, MultiProcessorCount, __wp_gpu_property(__wp_multiprocessors)) \
  X(warpSize, WarpSize, 32)                                                   \
  X(maxThreadsPerBlock, MaxThreadsPerBlock, 1024)                             \
  X(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, __wp_gpu_property(__wp_resident_threads)) \
  X(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, __wp_gpu_property(__wp_resident_blocks)) \
  X(maxThreadsDim[0], MaxBlockDimX, 1024)                                     \
  X(maxThreadsDim[1], MaxBlockDimY, 1024)                                     \
  X(maxThreadsDim[2], MaxBlockDimZ, 64)                                       \
  X(maxGridSize[0], MaxGridDimX, INT_MAX)                                     \
  X(maxGridSize[1], MaxGridDimY, 65535)                                       \
  X(maxGridSize[2], MaxGridDimZ, 65535)                                       \
  X(sharedMemPerBlock, MaxSharedMemoryPerBlock, 48 << 10)                     \
  X(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, limit)              \
  X(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, limit + 1024) \
  X(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock, 1024)            \
  X(regsPerBlock, MaxRegistersPerBlock, 65536)                                \
  X(regsPerMultiprocessor, MaxRegistersPerMultiprocessor, 65536)              \
  X(totalConstMem, TotalConstantMemory, 65536)                                \
  X(l2CacheSize, L2CacheSize, __wp_gpu_property(__wp_cache_bytes))            \
  X(memoryBusWidth, GlobalMemoryBusWidth, __wp_gpu_bus())                     \
  X(concurrentKernels, ConcurrentKernels, 1)                                  \
  X(cooperativeLaunch, CooperativeLaunch, 1)                                  \
  X(clusterLaunch, ClusterLaunch, __CUDA_ARCH__ >= 900)                       \
  X(unifiedAddressing, UnifiedAddressing, 1)                                  \
  X(managedMemory, ManagedMemory, 1)

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* to, int device) {
  cudaSetDevice(device);
  const int limit = __wp_shared_limit();
  __wp_undetermined(to, sizeof(*to));
#define __WP_FIELD(field, attribute, value) to->field = value;
  __WP_PROPERTIES(__WP_FIELD)
  to->totalGlobalMem = __wp_gpu_memory();
  __wp_gpu_name(to->name, sizeof(to->name));
  return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* to, cudaDeviceAttr wanted, int device) {
  cudaSetDevice(device);
  const int limit = __wp_shared_limit();
#define __WP_ATTRIBUTE(field, attribute, value) \
  if (wanted == cudaDevAttr##attribute) return *to = value, cudaSuccess;
  __WP_PROPERTIES(__WP_ATTRIBUTE)
  return __wp_undetermined(to, sizeof(int)), cudaSuccess;
}

template <class _F>
inline cudaError_t cudaLaunchKernel(_F* kernel, dim3 grid, dim3 block, void** arguments, size_t bytes = 0, cudaStream_t on = 0) {
  return __wp_launch((const void*)kernel, grid, block, bytes, arguments, on, dim3(0, 0, 0), false);
}

template <class _F>
inline cudaError_t cudaLaunchCooperativeKernel(_F* kernel, dim3 grid, dim3 block, void** arguments, size_t bytes = 0, cudaStream_t on = 0) {
  return __wp_launch((const void*)kernel, grid, block, bytes, arguments, on, dim3(0, 0, 0), true);
}

template <class _Config> inline cudaError_t cudaLaunchKernelExC(const _Config* config, const void* kernel, void** arguments) {
  using _ID = decltype(config->attrs->id);
  dim3 cluster(0, 0, 0);
  bool cooperative = false;
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const auto& value = config->attrs[i].val;
    switch (config->attrs[i].id) {
      case _ID::cudaLaunchAttributeClusterDimension:
        cluster = dim3(value.clusterDim.x, value.clusterDim.y, value.clusterDim.z);
        if (!cluster.x && !cluster.y && !cluster.z) __wp_unsupported("a launch asks for clusters of no blocks, which is not modelled");
        break;
      case _ID::cudaLaunchAttributeProgrammaticStreamSerialization:
        if (value.programmaticStreamSerializationAllowed)
          __wp_unsupported("cudaLaunchKernelEx asks for programmatic dependent launch, which is not modelled");
        break;
      case _ID::cudaLaunchAttributeCooperative:
        cooperative = value.cooperative;
        break;
      // These change no value.
      case _ID::cudaLaunchAttributeIgnore:
      case _ID::cudaLaunchAttributeAccessPolicyWindow:
      case _ID::cudaLaunchAttributeClusterSchedulingPolicyPreference:
      case _ID::cudaLaunchAttributePriority:
        break;
      default:
        __wp_unsupported("an attribute of this cudaLaunchKernelEx is not modelled");
    }
  }
  return __wp_launch(kernel, config->gridDim, config->blockDim, config->dynamicSmemBytes, arguments, config->stream, cluster, cooperative);
}

template <class _Config, class... _P, class... _A>
inline cudaError_t cudaLaunchKernelEx(const _Config* config, void (*kernel)(_P...), _A&&... given) {
  return [&](_P... converted) {
    void* arguments[] = {(void*)&converted..., nullptr};
    return cudaLaunchKernelExC(config, (const void*)kernel, arguments);
  }(static_cast<_A&&>(given)...);
}

template <class _F> inline cudaError_t cudaFuncSetAttribute(_F* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) return __wp_opt_in((const void*)kernel, value);
  if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) return __wp_allow_large_clusters((const void*)kernel, value), cudaSuccess;
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return __wp_set_carveout((const void*)kernel, value);
  return attribute == cudaFuncAttributeClusterSchedulingPolicyPreference ? cudaSuccess : __wp_cudaFuncSetAttribute();
}

template <class _F> inline cudaError_t cudaFuncSetCacheConfig(_F* kernel, cudaFuncCache preference) {
  return __wp_set_kernel_cache((const void*)kernel, preference), cudaSuccess;
}

template <class _Preference> inline cudaError_t cudaDeviceSetCacheConfig(_Preference preference) {
  return __wp_set_device_cache(preference), cudaSuccess;
}

template <class _F>
inline cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, _F* kernel, int threads, size_t bytes) {
  return *blocks = __wp_occupancy((const void*)kernel, threads, bytes), cudaSuccess;
}

template <class _F>
inline cudaError_t cudaOccupancyMaxPotentialBlockSize(int* grid, int* threads, _F* kernel, size_t bytes = 0, int most = 0) {
  const int two_fit = __wp_gpu_property(__wp_resident_threads) / 2;
  *threads = min(__wp_kernel_threads((const void*)kernel), most > 0 ? min(most, two_fit) : two_fit);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(grid, kernel, *threads, bytes);
  return *grid *= __wp_gpu_property(__wp_multiprocessors), cudaSuccess;
}

template <class _F, class _Config> inline cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, _F* kernel, const _Config* config) {
  int size = __wp_kernel_cluster((const void*)kernel), resident;
  for (unsigned i = 0; i < config->numAttrs; i++)
    if (const auto& a = config->attrs[i]; a.id == decltype(a.id)::cudaLaunchAttributeClusterDimension)
      size = a.val.clusterDim.x * a.val.clusterDim.y * a.val.clusterDim.z;
  if (size == 0) __wp_unsupported("cudaOccupancyMaxActiveClusters is given no size of a cluster");
  const dim3 block = config->blockDim;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, block.x * block.y * block.z, config->dynamicSmemBytes);
  return *clusters = __wp_gpu_property(__wp_multiprocessors) / size * resident, cudaSuccess;
}
