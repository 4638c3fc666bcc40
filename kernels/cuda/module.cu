/* Devices, and the module's table. */
#include <cstdio>
#include <cuda.h>

#include "kernels/cuda/memory.cuh"

ClikaCudaStatus
to_status (cudaError_t error)
{
  if (error == cudaSuccess)
    return {};
  return {cudaGetErrorString (error), error == cudaErrorMemoryAllocation};
}

void *
get_current_context ()
{
  static const auto get_current = find_in_driver<decltype (cuCtxGetCurrent)> ("cuCtxGetCurrent");
  CUcontext context = nullptr;

  if (get_current)
    get_current (&context);
  return context;
}

DeviceScope::DeviceScope (int device) : previous (get_current_context ())
{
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

cudaError_t
describe_code (cudaFuncAttributes *attributes)
{
  return cudaFuncGetAttributes (attributes, (const void *) do_nothing);
}

static ClikaCudaStatus
start (int device)
{
  cudaFuncAttributes code;
  cudaError_t error = cudaInitDevice (device, 0, 0);
  if (error != cudaSuccess)
    return to_status (error);

  DeviceScope scope (device);
  error = describe_code (&code);
  return to_status (error == cudaSuccess ? start_memory (device) : error);
}

extern "C" __attribute__ ((visibility ("default"))) const ClikaCudaKernels clika_cuda_kernels = {
    .size = sizeof (ClikaCudaKernels),
    .version = CLIKA_VERSION,
    .count_devices = count_devices,
    .get_properties = get_properties,
    .start = start,
    .allocate = allocate,
    .free = free_memory,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
    .copy_now = copy_now,
    .measure_memory = measure_memory,
    .reset_peaks = reset_peaks,
    .empty_cache = empty_cache,
    .queue_new = queue_new,
    .queue_free = queue_free,
    .wait = queue_wait,
    .record_begin = record_begin,
    .record_step = record_step,
    .record_end = record_end,
    .replay = replay,
    .recording_free = recording_free,
    .copy = copy_rows,
    .borrow = borrow,
    .can_read = can_read,
    .warp_frame = warp_frame,
    .sample_frames = sample_frames,
    .sift_rows = sift_rows,
    .operators = &operators,
};
