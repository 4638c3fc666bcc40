/* The CUDA module: all that needs the toolkit, behind one table that plain C can call.
 *
 * Kernels are put on a queue and return at once; the first failure is kept for the next wait.
 * Elements are float32 or float16, and the arithmetic is float32 but for the tensor cores'
 * products. No operand, and nothing that it is a part of, has 2^31 elements. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/common/frame-warp.h"
#include "kernels/common/image.h"
#include "kernels/common/row-copy.h"
#include "kernels/common/sieve.h"

#define CLIKA_CUDA_MODULE "libclika-cuda.so"
#define CLIKA_CUDA_ENTRY "clika_cuda_kernels"
#define CLIKA_CUDA_MAX_DEVICES 64

typedef struct ClikaCudaOperators ClikaCudaOperators; /* see operators.h */
typedef struct ClikaCudaQueue ClikaCudaQueue;
typedef struct ClikaCudaRecording ClikaCudaRecording;

typedef struct {
  const char *message; /* static; NULL for success */
  bool out_of_memory, bad_data;
} ClikaCudaStatus;

typedef struct {
  char name[256];
  int major, minor; /* its compute capability */
  size_t memory;
} ClikaCudaProperties;

typedef struct {
  size_t free, total;
  uint64_t used, reserved, peak_used, peak_reserved; /* of the pool; 0 on a GPU that has none */
} ClikaCudaMemory;

/* What has happened on a queue since the last wait. */
typedef struct {
  bool overflowed;             /* a number has been too large for float16 */
  size_t uploaded, downloaded; /* the bytes that have crossed the bus */
} ClikaCudaOutcome;

typedef struct {
  ClikaImage image;
  bool half;
} ClikaCudaImage;

typedef struct {
  size_t size; /* of this table: with the version, what tells a module of another build */
  const char *version;

  ClikaCudaStatus (*count_devices) (int *count);
  ClikaCudaStatus (*get_properties) (int device, ClikaCudaProperties *properties);
  /* Also checks that the module has code for it. */
  ClikaCudaStatus (*start) (int device);

  /* The rest needs a device that has been started. These return when they are done. */
  ClikaCudaStatus (*allocate) (int device, size_t size, void **memory);
  void (*free) (int device, void *memory);
  /* System memory that kernels can write to. */
  ClikaCudaStatus (*allocate_pinned) (int device, size_t size, void **memory);
  void (*free_pinned) (int device, void *memory);
  ClikaCudaStatus (*copy_now) (int device, const ClikaRowCopy *rows);
  ClikaCudaStatus (*measure_memory) (int device, ClikaCudaMemory *memory);
  void (*reset_peaks) (int device);
  void (*empty_cache) (int device);

  /* A queue is for one thread at a time. */
  ClikaCudaStatus (*queue_new) (int device, ClikaCudaQueue **queue);
  void (*queue_free) (ClikaCudaQueue *queue);
  ClikaCudaStatus (*wait) (ClikaCudaQueue *queue, ClikaCudaOutcome *outcome);

  /* Between begin and end, kernels are recorded and not run. Each step names the earlier ones,
   * counted from 0, that it must follow. A kernel is tuned when it runs, so run it once first. */
  void (*record_begin) (ClikaCudaQueue *queue);
  void (*record_step) (ClikaCudaQueue *queue, const unsigned *after, unsigned n_after);
  ClikaCudaStatus (*record_end) (ClikaCudaQueue *queue, ClikaCudaRecording **recording);
  void (*replay) (ClikaCudaQueue *queue, const ClikaCudaRecording *recording);
  void (*recording_free) (ClikaCudaRecording *recording);

  /* It cannot be recorded. An upload has read its source when it returns, and a download is there
   * after the next wait. */
  void (*copy) (ClikaCudaQueue *queue, const ClikaRowCopy *rows, ClikaCopyKind kind);
  /* Device memory until the next wait. NULL after a failure. */
  void *(*borrow) (ClikaCudaQueue *queue, size_t size);
  /* Whether kernels may read device memory that somebody else has allocated. */
  bool (*can_read) (ClikaCudaQueue *queue, const void *memory);

  /* The source is in device memory. */
  void (*warp_frame) (ClikaCudaQueue *queue, const ClikaFrameWarp *warp, uint8_t *rgb);
  /* The arrays have an entry for each picture. They and the frames are in device memory. */
  void (*sample_frames) (ClikaCudaQueue *queue, const ClikaFrameSampling *samplings,
                         const ClikaCudaImage *output);
  void (*sift_rows) (ClikaCudaQueue *queue, const float *table, const int shape[3],
                     ClikaSieve *sieves);

  const ClikaCudaOperators *operators;
} ClikaCudaKernels;
