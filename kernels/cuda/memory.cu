/* Device memory comes from a pool of the driver's that is ours alone. Unlike cudaFree(), giving a
 * block back to it does not wait for the other streams. */
#include <algorithm>
#include <mutex>

#include "kernels/cuda/memory.cuh"

constexpr uint64_t MAX_CACHED_BYTES = 256 << 20;

static struct {
  cudaStream_t stream; /* for all that is done outside a queue */
  cudaMemPool_t pool;  /* null on a GPU without them, as some virtual ones are */
} devices[CLIKA_CUDA_MAX_DEVICES];

static cudaMemPool_t
make_pool (int device)
{
  cudaMemPoolProps properties = {};
  cudaMemPool_t pool;
  uint64_t keep_all = UINT64_MAX;

  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  if (cudaMemPoolCreate (&pool, &properties) != cudaSuccess)
    return nullptr;
  /* The driver's own limit counts what is in use too. */
  cudaMemPoolSetAttribute (pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
  return pool;
}

cudaError_t
start_memory (int device)
{
  static std::mutex lock;
  std::lock_guard<std::mutex> locked (lock);
  cudaStream_t stream;

  if (devices[device].stream)
    return cudaSuccess;

  cudaError_t error = cudaStreamCreateWithFlags (&stream, cudaStreamNonBlocking);
  if (error == cudaSuccess)
    devices[device] = {stream, make_pool (device)};
  return error;
}

static cudaError_t
complete (int device, cudaError_t started)
{
  return started == cudaSuccess ? cudaStreamSynchronize (devices[device].stream) : started;
}

static uint64_t
read_pool (int device, cudaMemPoolAttr attribute)
{
  uint64_t value = 0;

  if (devices[device].pool)
    cudaMemPoolGetAttribute (devices[device].pool, attribute, &value);
  return value;
}

cudaError_t
allocate_from_pool (int device, size_t size, void **memory)
{
  auto [stream, pool] = devices[device];

  size = std::max<size_t> (size, 1);
  return pool ? complete (device, cudaMallocFromPoolAsync (memory, size, pool, stream))
              : cudaMalloc (memory, size);
}

ClikaCudaStatus
allocate (int device, size_t size, void **memory)
{
  DeviceScope scope (device);
  return to_status (allocate_from_pool (device, size, memory));
}

void
free_memory (int device, void *memory)
{
  DeviceScope scope (device);
  auto [stream, pool] = devices[device];

  if (!pool)
    cudaFree (memory);
  else if (complete (device, cudaFreeAsync (memory, stream)) == cudaSuccess)
    cudaMemPoolTrimTo (pool, read_pool (device, cudaMemPoolAttrUsedMemCurrent) + MAX_CACHED_BYTES);
}

ClikaCudaStatus
allocate_pinned (int device, size_t size, void **memory)
{
  DeviceScope scope (device);
  return to_status (cudaHostAlloc (memory, size, cudaHostAllocMapped));
}

void
free_pinned (int device, void *memory)
{
  DeviceScope scope (device);
  cudaFreeHost (memory);
}

cudaError_t
start_copy (const ClikaRowCopy &rows, cudaStream_t stream)
{
  if (rows.height == 1 || (rows.to_pitch == rows.width && rows.from_pitch == rows.width))
    return cudaMemcpyAsync (rows.to, rows.from, rows.width * rows.height, cudaMemcpyDefault,
                            stream);
  return cudaMemcpy2DAsync (rows.to, rows.to_pitch, rows.from, rows.from_pitch, rows.width,
                            rows.height, cudaMemcpyDefault, stream);
}

/* cudaMemcpy() may return before a copy from pageable memory has arrived. */
ClikaCudaStatus
copy_now (int device, const ClikaRowCopy *rows)
{
  DeviceScope scope (device);
  return to_status (complete (device, start_copy (*rows, devices[device].stream)));
}

ClikaCudaStatus
measure_memory (int device, ClikaCudaMemory *memory)
{
  DeviceScope scope (device);

  *memory = {.used = read_pool (device, cudaMemPoolAttrUsedMemCurrent),
             .reserved = read_pool (device, cudaMemPoolAttrReservedMemCurrent),
             .peak_used = read_pool (device, cudaMemPoolAttrUsedMemHigh),
             .peak_reserved = read_pool (device, cudaMemPoolAttrReservedMemHigh)};
  return to_status (cudaMemGetInfo (&memory->free, &memory->total));
}

void
reset_peaks (int device)
{
  DeviceScope scope (device);
  uint64_t zero = 0;

  if (devices[device].pool)
    for (cudaMemPoolAttr peak : {cudaMemPoolAttrUsedMemHigh, cudaMemPoolAttrReservedMemHigh})
      cudaMemPoolSetAttribute (devices[device].pool, peak, &zero);
}

void
empty_cache (int device)
{
  DeviceScope scope (device);

  if (devices[device].pool)
    cudaMemPoolTrimTo (devices[device].pool, 0);
}
