/* Putting kernels on a queue, or into a recording. */
#pragma once

#include <cuda_runtime.h>
#include <functional>
#include <vector>

#include "kernels/cuda/kernels.h"

/* Pinned memory that copies pass through. While the bus works on one of a queue's, the CPU fills
 * or empties the next. */
struct Airlock {
  char *memory; /* allocated when it is first needed */
  size_t used;
  cudaEvent_t passed;
  std::vector<ClikaRowCopy> arrivals; /* from it to their destinations */
};

constexpr int N_AIRLOCKS = 4;

struct ClikaCudaQueue {
  int device;
  int multiprocessors, max_shared_bytes, architecture; /* 90 for compute capability 9.0 */
  cudaStream_t stream;
  cudaError_t error; /* the first since the last wait */
  int *overflowed;   /* in pinned system memory, which kernels write to */
  int *bad_index;    /* likewise */
  bool starts_early; /* whether the code that is loaded waits for its inputs by itself */

  Airlock airlocks[N_AIRLOCKS];
  int current_airlock;
  std::vector<char *> loans; /* the last is being lent out, and is kept */
  size_t loan_size, loan_used;
  size_t uploaded, downloaded;

  bool recording;
  cudaGraph_t graph;
  std::vector<std::vector<cudaGraphNode_t>> step_ends; /* what following each step means */
};

void *get_current_context ();

/* Makes a device current, and then puts back whatever the application had on this thread. */
struct DeviceScope {
  explicit DeviceScope (int device);
  ~DeviceScope ();
  void *previous;
};

/* The driver is not linked, so that the module loads without one. Null if it lacks @name. */
template <typename Function>
Function *
find_in_driver (const char *name)
{
  void *function = nullptr;
  cudaGetDriverEntryPointByVersion (name, &function, 12000, cudaEnableDefault);
  return (Function *) function;
}

ClikaCudaStatus to_status (cudaError_t error);

/* Of the code that the current device runs. Fails if the module has none for it. */
cudaError_t describe_code (cudaFuncAttributes *attributes);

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
ClikaCudaStatus queue_wait (ClikaCudaQueue *queue, ClikaCudaOutcome *outcome);
void record_begin (ClikaCudaQueue *queue);
void record_step (ClikaCudaQueue *queue, const unsigned *after, unsigned n_after);
ClikaCudaStatus record_end (ClikaCudaQueue *queue, ClikaCudaRecording **recording);
void replay (ClikaCudaQueue *queue, const ClikaCudaRecording *recording);
void recording_free (ClikaCudaRecording *recording);

void warp_frame (ClikaCudaQueue *queue, const ClikaFrameWarp *warp, uint8_t *rgb);
void sample_frames (ClikaCudaQueue *queue, const ClikaFrameSampling *samplings,
                    const ClikaCudaImage *output);
void sift_rows (ClikaCudaQueue *queue, const float *table, const int shape[3], ClikaSieve *sieves);
