/* Devices, their memory, and the module's table. */
#include <cstdio>
#include <cuda.h>

#include "kernels/cuda/queue.cuh"

ClikaCudaStatus
to_status (cudaError_t error)
{
  if (error == cudaSuccess)
    return {};
  return {cudaGetErrorString (error), error == cudaErrorMemoryAllocation};
}

/* The driver is not linked, so that the module loads without one. */
template <typename Function>
static Function *
find_in_driver (const char *name)
{
  void *function = nullptr;
  cudaGetDriverEntryPointByVersion (name, &function, 12000, cudaEnableDefault);
  return (Function *) function;
}

DeviceScope::DeviceScope (int device) : previous (nullptr)
{
  static const auto get_current = find_in_driver<decltype (cuCtxGetCurrent)> ("cuCtxGetCurrent");
  if (get_current)
    get_current ((CUcontext *) &previous);
  cudaSetDevice (device);
}

DeviceScope::~DeviceScope ()
{
  static const auto set_current = find_in_driver<decltype (cuCtxSetCurrent)> ("cuCtxSetCurrent");
  if (set_current)
    set_current ((CUcontext) previous);
}

static ClikaCudaStatus
count_devices (int *count)
{
  return to_status (cudaGetDeviceCount (count));
}

static ClikaCudaStatus
get_properties (int device, ClikaCudaProperties *properties)
{
  cudaDeviceProp all = {};
  cudaError_t error = cudaGetDeviceProperties (&all, device);

  *properties = {"", all.major, all.minor, all.totalGlobalMem};
  snprintf (properties->name, sizeof properties->name, "%s", all.name);
  return to_status (error);
}

static __global__ void
do_nothing ()
{
}

static ClikaCudaStatus
start (int device)
{
  cudaFuncAttributes attributes;
  cudaError_t error = cudaInitDevice (device, 0, 0);
  if (error != cudaSuccess)
    return to_status (error);

  DeviceScope scope (device);
  return to_status (cudaFuncGetAttributes (&attributes, (const void *) do_nothing));
}

static ClikaCudaStatus
allocate (int device, size_t size, void **memory)
{
  DeviceScope scope (device);
  return to_status (cudaMalloc (memory, size ? size : 1));
}

static void
free_memory (int device, void *memory)
{
  DeviceScope scope (device);
  cudaFree (memory);
}

static ClikaCudaStatus
upload (int device, void *to, const void *from, size_t size)
{
  DeviceScope scope (device);
  /* cudaMemcpy() may return before a copy from pageable memory has arrived. */
  cudaError_t error = cudaMemcpyAsync (to, from, size, cudaMemcpyHostToDevice, cudaStreamPerThread);
  return to_status (error == cudaSuccess ? cudaStreamSynchronize (cudaStreamPerThread) : error);
}

extern "C" __attribute__ ((visibility ("default"))) const ClikaCudaKernels clika_cuda_kernels = {
    .size = sizeof (ClikaCudaKernels),
    .version = CLIKA_VERSION,
    .count_devices = count_devices,
    .get_properties = get_properties,
    .start = start,
    .allocate = allocate,
    .free = free_memory,
    .upload = upload,
    .queue_new = queue_new,
    .queue_free = queue_free,
    .wait = queue_wait,
    .record_begin = record_begin,
    .record_step = record_step,
    .record_end = record_end,
    .replay = replay,
    .recording_free = recording_free,
    .transfer = transfer,
    .sample_frames = sample_frames,
    .operators = &operators,
};
