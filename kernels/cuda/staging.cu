/* Copies on a queue. The driver would make one with pageable memory wait for the stream, so they
 * pass through the queue's airlocks, and the GPU meanwhile computes for this queue and others. */
#include <algorithm>
#include <cstring>
#include <cuda.h>

#include "kernels/cuda/memory.cuh"

constexpr size_t AIRLOCK_BYTES = 2 << 20, ALIGNMENT = 256;

static size_t
align (size_t size)
{
  return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void
copy_on_host (const ClikaRowCopy &rows)
{
  for (size_t y = 0; y < rows.height; y++)
    memcpy ((char *) rows.to + y * rows.to_pitch, (const char *) rows.from + y * rows.from_pitch,
            rows.width);
}

/* The bus must be done with it. */
static void
empty_airlock (ClikaCudaQueue *queue, Airlock &airlock)
{
  if (queue->error == cudaSuccess)
    for (const ClikaRowCopy &arrival : airlock.arrivals)
      copy_on_host (arrival);
  airlock.arrivals.clear ();
  airlock.used = 0;
}

/* Oldest first, since a later download may have the same destination. */
static void
empty_airlocks (ClikaCudaQueue *queue)
{
  for (int i = 1; i <= N_AIRLOCKS; i++)
    empty_airlock (queue, queue->airlocks[(queue->current_airlock + i) % N_AIRLOCKS]);
  queue->current_airlock = 0;
}

/* Null after a failure. */
static Airlock *
find_room (ClikaCudaQueue *queue, size_t size)
{
  Airlock *airlock = &queue->airlocks[queue->current_airlock];

  if (airlock->used + size > AIRLOCK_BYTES) {
    check (queue, cudaEventRecord (airlock->passed, queue->stream));
    queue->current_airlock = (queue->current_airlock + 1) % N_AIRLOCKS;
    airlock = &queue->airlocks[queue->current_airlock];
    if (airlock->used > 0)
      check (queue, cudaEventSynchronize (airlock->passed));
    empty_airlock (queue, *airlock);
  }
  if (!airlock->passed)
    check (queue, cudaEventCreateWithFlags (&airlock->passed, cudaEventDisableTiming));
  if (!airlock->memory)
    check (queue, cudaHostAlloc (&airlock->memory, AIRLOCK_BYTES, cudaHostAllocDefault));
  return queue->error == cudaSuccess ? airlock : nullptr;
}

/* @rows fit into one airlock. */
static void
pass_through (ClikaCudaQueue *queue, const ClikaRowCopy &rows, ClikaCopyKind kind)
{
  Airlock *airlock = find_room (queue, rows.width * rows.height);
  if (!airlock)
    return;

  ClikaRowCopy in = rows, out = rows;
  out.from = in.to = airlock->memory + airlock->used;
  out.from_pitch = in.to_pitch = rows.width;
  airlock->used += align (rows.width * rows.height);
  if (kind == CLIKA_COPY_UPLOAD) {
    copy_on_host (in);
    check (queue, start_copy (out, queue->stream));
  } else {
    check (queue, start_copy (in, queue->stream));
    airlock->arrivals.push_back (out);
  }
}

static bool
awaits_downloads (const ClikaCudaQueue *queue)
{
  return std::ranges::any_of (queue->airlocks,
                              [] (const Airlock &airlock) { return !airlock.arrivals.empty (); });
}

struct Owner {
  unsigned memory_type;
  int device = -1;
  CUcontext context; /* null for memory from a pool, which all contexts of its device share */
};

static Owner
find_owner (const void *memory)
{
  static const auto get =
      find_in_driver<decltype (cuPointerGetAttributes)> ("cuPointerGetAttributes");
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      CU_POINTER_ATTRIBUTE_CONTEXT};
  Owner owner = {};
  void *values[] = {&owner.memory_type, &owner.device, &owner.context};

  return get && get (3, attributes, values, (CUdeviceptr) memory) == CUDA_SUCCESS ? owner : Owner{};
}

bool
can_read (ClikaCudaQueue *queue, const void *memory)
{
  DeviceScope scope (queue->device);
  Owner owner = find_owner (memory);

  return owner.memory_type == CU_MEMORYTYPE_DEVICE && owner.device == queue->device &&
         (!owner.context || owner.context == get_current_context ());
}

void
copy_rows (ClikaCudaQueue *queue, const ClikaRowCopy *rows, ClikaCopyKind kind)
{
  DeviceScope scope (queue->device);
  const size_t size = rows->width * rows->height;

  if (size == 0 || queue->error != cudaSuccess)
    return;
  if (kind == CLIKA_COPY_ADOPT) {
    queue->uploaded += find_owner (rows->from).device == queue->device ? 0 : size;
    check (queue, start_copy (*rows, queue->stream));
    return;
  }
  /* Its source may be one of them. */
  if (kind == CLIKA_COPY_UPLOAD && awaits_downloads (queue)) {
    check (queue, cudaStreamSynchronize (queue->stream));
    empty_airlocks (queue);
  }

  const size_t band = std::max<size_t> (AIRLOCK_BYTES / rows->width, 1);
  (kind == CLIKA_COPY_UPLOAD ? queue->uploaded : queue->downloaded) += size;
  for (size_t y = 0; y < rows->height; y += band)
    for (size_t x = 0; x < rows->width; x += AIRLOCK_BYTES)
      pass_through (queue,
                    {(char *) rows->to + y * rows->to_pitch + x,
                     (const char *) rows->from + y * rows->from_pitch + x,
                     std::min (AIRLOCK_BYTES, rows->width - x), std::min (band, rows->height - y),
                     rows->to_pitch, rows->from_pitch},
                    kind);
}

/* Each block is at least twice the one before, so a few runs find one that serves them all. */
void *
borrow (ClikaCudaQueue *queue, size_t size)
{
  size = align (size);
  if (queue->loan_used + size > queue->loan_size) {
    DeviceScope scope (queue->device);
    size_t grown = std::max (2 * queue->loan_size, size);
    void *block;

    if (queue->error != cudaSuccess ||
        !check (queue, allocate_from_pool (queue->device, grown, &block)))
      return nullptr;
    queue->loans.push_back ((char *) block);
    queue->loan_size = grown;
    queue->loan_used = 0;
  }
  queue->loan_used += size;
  return queue->loans.back () + queue->loan_used - size;
}

static void
free_loans (ClikaCudaQueue *queue, size_t n_kept)
{
  for (; queue->loans.size () > n_kept; queue->loans.erase (queue->loans.begin ()))
    free_memory (queue->device, queue->loans.front ());
  queue->loan_used = 0;
}

void
finish_staging (ClikaCudaQueue *queue)
{
  empty_airlocks (queue);
  free_loans (queue, 1);
}

void
free_staging (ClikaCudaQueue *queue)
{
  for (const Airlock &airlock : queue->airlocks) {
    if (airlock.passed)
      cudaEventDestroy (airlock.passed);
    cudaFreeHost (airlock.memory);
  }
  free_loans (queue, 0);
}
