/* Putting kernels on a queue, or into a recording. */
#pragma once

#include <cuda_runtime.h>
#include <functional>
#include <vector>

#include "kernels/cuda/kernels.h"

struct ClikaCudaQueue {
  int device;
  int multiprocessors, max_shared_bytes, architecture; /* 90 for compute capability 9.0 */
  cudaStream_t stream;
  cudaError_t error; /* the first since the last wait */
  int *overflowed;   /* in pinned system memory, which kernels write to */
  int *bad_index;    /* likewise */
  char *staging;     /* for frames that arrive in system memory */
  size_t staging_size;

  bool recording;
  cudaGraph_t graph;
  std::vector<std::vector<cudaGraphNode_t>> step_ends; /* what following each step means */
};

/* Makes a device current, and then puts back whatever the application had on this thread. */
struct DeviceScope {
  explicit DeviceScope (int device);
  ~DeviceScope ();
  void *previous;
};

ClikaCudaStatus to_status (cudaError_t error);

/* Keeps a failure for the next wait. Returns whether the queue has had none. */
bool check (ClikaCudaQueue *queue, cudaError_t error);

void launch_untyped (ClikaCudaQueue *queue, const void *kernel, dim3 blocks, int threads,
                     size_t shared_bytes, const void *args);

/* The kernel may start before those that it follows have finished: see await_inputs(). */
template <typename Args>
void
launch (ClikaCudaQueue *queue, void (*kernel) (Args), dim3 blocks, int threads, size_t shared_bytes,
        const Args &args)
{
  launch_untyped (queue, (const void *) kernel, blocks, threads, shared_bytes, &args);
}

constexpr int BLOCK_THREADS = 128;

template <typename Args>
void
launch_threads (ClikaCudaQueue *queue, void (*kernel) (Args), size_t n_threads, const Args &args)
{
  launch (queue, kernel, (n_threads + BLOCK_THREADS - 1) / BLOCK_THREADS, BLOCK_THREADS, 0, args);
}

/* Has a library put its kernels on the stream that @call is given. Returns false, and leaves the
 * queue as it was, if @call does or if they cannot be recorded. */
bool launch_foreign (ClikaCudaQueue *queue, const std::function<bool (cudaStream_t)> &call);

/* The time that a recording takes on the device, in milliseconds. */
float time_recording (ClikaCudaQueue *queue, const ClikaCudaRecording *recording);

/* What module.cu fills the table with. */
extern const ClikaCudaOperators operators;
ClikaCudaStatus queue_new (int device, ClikaCudaQueue **queue);
void queue_free (ClikaCudaQueue *queue);
ClikaCudaStatus queue_wait (ClikaCudaQueue *queue, bool *overflowed);
void transfer (ClikaCudaQueue *queue, void *to, const void *from, size_t size);
void record_begin (ClikaCudaQueue *queue);
void record_step (ClikaCudaQueue *queue, const unsigned *after, unsigned n_after);
ClikaCudaStatus record_end (ClikaCudaQueue *queue, ClikaCudaRecording **recording);
void replay (ClikaCudaQueue *queue, const ClikaCudaRecording *recording);
void recording_free (ClikaCudaRecording *recording);

void sample_frames (ClikaCudaQueue *queue, const ClikaFrameSampling *samplings,
                    const ClikaCudaImage *output);
