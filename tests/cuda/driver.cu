/* The part of libcuda that the module and GStreamer's own CUDA library call.
 * CLIKA_EMULATED_BYTES sets the memory of each GPU, and CLIKA_EMULATED_LARGEST its largest block.
 */
#include <set>
#include <sys/mman.h>

#include "tests/cuda/driver.cuh"

std::recursive_mutex driver_lock;
CUctx_st primary_contexts[N_GPUS] = {{0}, {1}};

static auto &blocks = *new std::map<char *, Block>;
static auto &streams = *new std::set<CUstream>;
static thread_local std::vector<CUcontext> context_stack;

CUcontext
get_current ()
{
  return context_stack.empty () ? nullptr : context_stack.back ();
}

static size_t
read_limit (const char *name)
{
  return getenv (name) ? strtoul (getenv (name), nullptr, 10) : (size_t) 8 << 30;
}

size_t
get_memory_size ()
{
  return read_limit ("CLIKA_EMULATED_BYTES");
}

size_t
count_bytes (int device, Block::Kind kind)
{
  DriverLock locked (driver_lock);
  size_t count = 0;

  for (auto [start, block] : blocks)
    count += block.kind == kind && block.context->device == device ? block.size : 0;
  return count;
}

void *
allocate_block (Block::Kind kind, size_t size)
{
  DriverLock locked (driver_lock);
  const int device = get_current ()->device;
  const size_t used = count_bytes (device, Block::POOLED) + count_bytes (device, Block::OF_CONTEXT);
  const bool guarded = kind != Block::PINNED;
  void *memory;

  if (guarded && (size + used > get_memory_size () || size > read_limit ("CLIKA_EMULATED_LARGEST")))
    return nullptr;
  if (guarded)
    memory = mmap (nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  else if (posix_memalign (&memory, 256, size) != 0)
    return nullptr;
  memset (memory, 0xff, size);
  if (guarded)
    mprotect (memory, size, PROT_NONE);
  blocks[(char *) memory] = {kind, size, guarded ? get_current () : &primary_contexts[device],
                             guarded};
  return memory;
}

void
free_block (void *memory)
{
  DriverLock locked (driver_lock);
  if (!memory)
    return;

  Block block = blocks.at ((char *) memory);
  blocks.erase ((char *) memory);
  if (block.guarded)
    munmap (memory, block.size);
  else
    free (memory);
}

/* The size is of what is left from @pointer on. */
static Block
find_block (const void *pointer)
{
  DriverLock locked (driver_lock);
  auto next = blocks.upper_bound ((char *) pointer);

  if (next == blocks.begin ())
    return {Block::PAGEABLE, SIZE_MAX};

  auto [start, block] = *--next;
  if ((const char *) pointer >= start + block.size)
    return {Block::PAGEABLE, SIZE_MAX};
  block.size -= (const char *) pointer - start;
  return block;
}

/* Opens the guarded memory of @context, or of all if that is null, to @task. */
static void
run_with_access (CUcontext context, const std::function<void ()> &task)
{
  auto protect = [&] (int protection) {
    for (auto [start, block] : blocks)
      if (block.guarded && (!context || block.context == context))
        mprotect (start, block.size, protection);
  };

  protect (PROT_READ | PROT_WRITE);
  task ();
  protect (PROT_NONE);
}

CUstream
new_stream (bool follows_null_stream)
{
  DriverLock locked (driver_lock);
  return *streams.insert (new CUstream_st{get_current (), follows_null_stream}).first;
}

void
run_stream (CUstream stream, size_t until)
{
  DriverLock locked (driver_lock);

  for (; stream && stream->n_done < until && !stream->tasks.empty (); stream->n_done++) {
    stream->tasks.front () ();
    stream->tasks.pop_front ();
  }
  if (!stream)
    for (CUstream other : streams)
      if (other->follows_null_stream && other->context == get_current ())
        run_stream (other);
}

static void
enqueue_with_access (CUstream stream, CUcontext context, const std::function<void ()> &task)
{
  DriverLock locked (driver_lock);

  if (stream) {
    stream->tasks.push_back ([=] { run_with_access (context, task); });
  } else {
    run_stream (nullptr);
    run_with_access (context, task);
  }
}

void
enqueue (CUstream stream, const std::function<void ()> &task)
{
  enqueue_with_access (stream, stream ? stream->context : get_current (), task);
}

bool
enqueue_copy (CUstream stream, const ClikaRowCopy &rows)
{
  const Block to = find_block (rows.to), from = find_block (rows.from);

  if (std::max (to.kind, from.kind) < Block::POOLED ||
      rows.width > std::min (rows.to_pitch, rows.from_pitch) ||
      (rows.height - 1) * rows.to_pitch + rows.width > to.size ||
      (rows.height - 1) * rows.from_pitch + rows.width > from.size)
    return false;
  enqueue_with_access (stream, nullptr, [rows] {
    for (size_t y = 0; y < rows.height; y++)
      memcpy ((char *) rows.to + y * rows.to_pitch, (const char *) rows.from + y * rows.from_pitch,
              rows.width);
  });
  if (std::min (to.kind, from.kind) == Block::PAGEABLE)
    run_stream (stream);
  return true;
}

CUresult
cuDeviceGetCount (int *count)
{
  const char *visible = getenv ("CUDA_VISIBLE_DEVICES");

  *count = visible && !*visible ? 0 : N_GPUS;
  return *count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult
cuDeviceGet (CUdevice *device, int ordinal)
{
  *device = ordinal;
  return ordinal < N_GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult
cuDeviceGetName (char *name, int, CUdevice)
{
  strcpy (name, "emulated");
  return CUDA_SUCCESS;
}

CUresult
cuDeviceGetAttribute (int *value, CUdevice_attribute attribute, CUdevice)
{
  *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT                ? 4
           : attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? 227 << 10
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR          ? 9
           : attribute == CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT                 ? 512
                                                                                : 0;
  return CUDA_SUCCESS;
}

CUresult
cuDeviceCanAccessPeer (int *can, CUdevice, CUdevice)
{
  *can = 0;
  return CUDA_SUCCESS;
}

CUresult
cuDriverGetVersion (int *version)
{
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult
cuGetErrorString (CUresult, const char **text)
{
  *text = "the emulator refused a call";
  return CUDA_SUCCESS;
}

CUresult
cuGetErrorName (CUresult error, const char **name)
{
  return cuGetErrorString (error, name);
}

CUresult
cuDevicePrimaryCtxRetain (CUcontext *context, CUdevice device)
{
  *context = &primary_contexts[device];
  return CUDA_SUCCESS;
}

CUresult
cuCtxPushCurrent (CUcontext context)
{
  context_stack.push_back (context);
  return CUDA_SUCCESS;
}

CUresult
cuCtxPopCurrent (CUcontext *context)
{
  if (context_stack.empty ())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (context)
    *context = get_current ();
  context_stack.pop_back ();
  return CUDA_SUCCESS;
}

CUresult
cuCtxGetCurrent (CUcontext *context)
{
  *context = get_current ();
  return CUDA_SUCCESS;
}

CUresult
cuCtxSetCurrent (CUcontext context)
{
  cuCtxPopCurrent (nullptr);
  return context ? cuCtxPushCurrent (context) : CUDA_SUCCESS;
}

EXPORTED CUresult
cuCtxCreate_v2 (CUcontext *context, unsigned, CUdevice device)
{
  return cuCtxPushCurrent (*context = new CUctx_st{device});
}

CUresult
cuCtxDestroy (CUcontext context)
{
  delete context;
  return CUDA_SUCCESS;
}

CUresult
cuPointerGetAttributes (unsigned count, CUpointer_attribute *attributes, void **values,
                        CUdeviceptr pointer)
{
  const Block block = find_block ((const void *) pointer);

  for (unsigned i = 0; i < count && block.kind != Block::PAGEABLE; i++)
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *(int *) values[i] = block.kind == Block::PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      *(int *) values[i] = block.context->device;
    else
      *(CUcontext *) values[i] = block.kind == Block::POOLED ? nullptr : block.context;
  return CUDA_SUCCESS;
}

CUresult
cuMemAllocPitch (CUdeviceptr *memory, size_t *pitch, size_t width, size_t height, unsigned)
{
  *pitch = (width + 511) / 512 * 512;
  *memory = (CUdeviceptr) allocate_block (Block::OF_CONTEXT, *pitch * height);
  return *memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult
cuMemAllocHost (void **memory, size_t size)
{
  *memory = allocate_block (Block::PINNED, size);
  return CUDA_SUCCESS;
}

CUresult
cuMemFreeHost (void *memory)
{
  run_stream (nullptr);
  free_block (memory);
  return CUDA_SUCCESS;
}

CUresult
cuMemFree (CUdeviceptr memory)
{
  return cuMemFreeHost ((void *) memory);
}

CUresult
cuMemcpy2DAsync (const CUDA_MEMCPY2D *copy, CUstream stream)
{
  void *to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? copy->dstHost : (void *) copy->dstDevice;
  const void *from =
      copy->srcMemoryType == CU_MEMORYTYPE_HOST ? copy->srcHost : (void *) copy->srcDevice;

  return enqueue_copy (stream,
                       {to, from, copy->WidthInBytes, copy->Height, copy->dstPitch, copy->srcPitch})
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}

CUresult
cuMemcpy2D (const CUDA_MEMCPY2D *copy)
{
  return cuMemcpy2DAsync (copy, nullptr);
}

CUresult
cuStreamCreate (CUstream *stream, unsigned flags)
{
  *stream = new_stream (!(flags & CU_STREAM_NON_BLOCKING));
  return CUDA_SUCCESS;
}

CUresult
cuStreamSynchronize (CUstream stream)
{
  run_stream (stream);
  return CUDA_SUCCESS;
}

CUresult
cuStreamDestroy (CUstream stream)
{
  DriverLock locked (driver_lock);

  run_stream (stream);
  streams.erase (stream);
  delete stream;
  return CUDA_SUCCESS;
}

/* GStreamer 1.22 asks for it by its older name. */
EXPORTED CUresult destroy_stream (CUstream) asm("cuStreamDestroy")
    __attribute__ ((alias ("cuStreamDestroy_v2")));

CUresult
cuInit (unsigned)
{
  return CUDA_SUCCESS;
}

/* meson.build gives this the names of all else that GStreamer insists on finding. */
EXPORTED CUresult
refuse ()
{
  return CUDA_ERROR_NOT_SUPPORTED;
}
