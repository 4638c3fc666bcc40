/* What the emulated runtime, driver and video decoder share: two GPUs with their contexts, memory
 * and streams. */
#pragma once

#include <deque>
#include <functional>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "kernels/common/row-copy.h"

#define EXPORTED extern "C" __attribute__ ((visibility ("default")))

constexpr int N_GPUS = 2;

struct CUctx_st {
  int device;
};

/* Work is put off until somebody waits for it, so that a missing wait shows. */
struct CUstream_st {
  CUcontext context;
  bool follows_null_stream;
  std::deque<std::function<void ()>> tasks;
  size_t n_done;
};

struct Block {
  enum Kind {
    PAGEABLE,
    PINNED,
    POOLED,
    OF_CONTEXT
  } kind;
  size_t size;
  CUcontext context;
  /* A GPU's own is: touching it is a crash, except in copies and in the kernels of its context. */
  bool guarded;
};

/* It is held while work runs. */
extern std::recursive_mutex driver_lock;
using DriverLock = std::lock_guard<std::recursive_mutex>;

extern CUctx_st primary_contexts[N_GPUS];
CUcontext get_current ();

/* New memory of the current context is full of NaN. Null if there is no more. */
void *allocate_block (Block::Kind kind, size_t size);
void free_block (void *memory);
size_t get_memory_size ();
size_t count_bytes (int device, Block::Kind kind);

CUstream new_stream (bool follows_null_stream);
/* @task may touch the guarded memory of the stream's context. The null stream runs it at once. */
void enqueue (CUstream stream, const std::function<void ()> &task);
/* Returns whether each side lies within its block, and one is on a GPU. */
bool enqueue_copy (CUstream stream, const ClikaRowCopy &rows);
/* Runs the stream's work, until that many tasks of it have been done. */
void run_stream (CUstream stream, size_t until = SIZE_MAX);
