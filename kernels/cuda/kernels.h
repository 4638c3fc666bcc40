/* The CUDA module: all that needs the toolkit, behind one table that plain C can call.
 *
 * Kernels are put on a queue and return at once; the first failure is kept for the next wait.
 * Elements are float32 or float16, and the arithmetic is float32 but for the tensor cores'
 * products. No operand, and nothing that it is a part of, has 2^31 elements. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/common/frame-sampling.h"
#include "kernels/common/image.h"

#define CLIKA_CUDA_MODULE "libclika-cuda.so"
#define CLIKA_CUDA_ENTRY "clika_cuda_kernels"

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
  ClikaCudaStatus (*allocate) (int device, size_t size, void **memory);
  void (*free) (int device, void *memory);
  ClikaCudaStatus (*upload) (int device, void *to, const void *from, size_t size);

  /* A queue is for one thread at a time. */
  ClikaCudaStatus (*queue_new) (int device, ClikaCudaQueue **queue);
  void (*queue_free) (ClikaCudaQueue *queue);
  /* Sets @overflowed if a number has been too large for float16 since the last wait. */
  ClikaCudaStatus (*wait) (ClikaCudaQueue *queue, bool *overflowed);

  /* Between begin and end, kernels are recorded and not run. Each step names the earlier ones,
   * counted from 0, that it must follow. A kernel is tuned when it runs, so run it once first. */
  void (*record_begin) (ClikaCudaQueue *queue);
  void (*record_step) (ClikaCudaQueue *queue, const unsigned *after, unsigned n_after);
  ClikaCudaStatus (*record_end) (ClikaCudaQueue *queue, ClikaCudaRecording **recording);
  void (*replay) (ClikaCudaQueue *queue, const ClikaCudaRecording *recording);
  void (*recording_free) (ClikaCudaRecording *recording);

  /* These two cannot be recorded. Their pointers may be to system or device memory. */
  void (*transfer) (ClikaCudaQueue *queue, void *to, const void *from, size_t size);
  void (*sample_frames) (ClikaCudaQueue *queue, const ClikaFrameSampling *samplings,
                         const ClikaCudaImage *output);

  const ClikaCudaOperators *operators;
} ClikaCudaKernels;
