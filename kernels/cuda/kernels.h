/* The CUDA module: all that needs the toolkit, behind one table that plain C can call.
 *
 * Kernels are put on a queue and return at once; the first failure is kept for the next wait.
 * Elements are float32 or float16, and the arithmetic is float32 but for the tensor cores'
 * products. No operand, and nothing that it is a part of, has 2^31 elements. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/common/activation.h"
#include "kernels/common/binary.h"
#include "kernels/common/frame-sampling.h"
#include "kernels/common/image.h"
#include "kernels/common/resize-taps.h"

#define CLIKA_CUDA_MODULE "libclika-cuda.so"
#define CLIKA_CUDA_ENTRY "clika_cuda_kernels"
#define CLIKA_CUDA_MAX_RANK 8

typedef struct ClikaCudaQueue ClikaCudaQueue;
typedef struct ClikaCudaRecording ClikaCudaRecording;

typedef struct {
  const char *message; /* static; NULL for success */
  bool out_of_memory;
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

/* One of several operands that are walked over the same shape. Strides count elements. */
typedef struct {
  void *data;
  bool half;
  int strides[CLIKA_CUDA_MAX_RANK];
} ClikaCudaOperand;

typedef struct {
  int rank;
  int sizes[CLIKA_CUDA_MAX_RANK];
} ClikaCudaShape;

/* Rows first, then columns. */
typedef struct {
  int kernel[2], stride[2], dilation[2], pad_begin[2], pad_end[2];
} ClikaCudaWindow;

typedef enum {
  CLIKA_CUDA_TENSOR_CORES, /* products in float16, summed in float32 */
  CLIKA_CUDA_DEPTHWISE,    /* for one input and one output in each group */
  CLIKA_CUDA_PLAIN,        /* the only one that can be transposed */
} ClikaCudaAlgorithm;

typedef struct {
  ClikaCudaAlgorithm algorithm;
  int groups;
  int inputs, outputs; /* channels in each group */
  int kernel[2];
} ClikaCudaFilter;

/* Weights in system memory, wherever their elements lie. */
typedef struct {
  const float *data;
  ptrdiff_t group_stride, output_stride, input_stride, tap_stride;
  float gain;
  const float *bias; /* or NULL */
  ptrdiff_t bias_stride;
  float bias_gain;
} ClikaCudaWeights;

/* The input may have any channel stride. */
typedef struct {
  ClikaCudaImage input, output, residual; /* the residual's data may be NULL */
  ClikaCudaFilter filter;
  ClikaCudaWindow window;
  bool transposed;
  const void *packed;
  ClikaEpilogue epilogue;
} ClikaCudaConvolution;

/* The last two axes of @shape are rows and columns. @depth takes the place of the columns in @a
 * and of the rows in @b. */
typedef struct {
  ClikaCudaShape shape;
  int depth;
  ClikaCudaOperand output, a, b;
} ClikaCudaProduct;

/* With no data in @b it is the activation of @a, which for none is a converting copy. */
typedef struct {
  ClikaCudaShape shape;
  ClikaCudaOperand output, a, b;
  ClikaBinary binary;
  ClikaActivation activation;
} ClikaCudaMap;

typedef struct {
  ClikaCudaImage input, output;
  ClikaCudaWindow window;
  bool average, count_pads;
} ClikaCudaPooling;

/* The tables, on the device, have an entry for each row and each column of the output. */
typedef struct {
  ClikaCudaImage input, output;
  const ClikaResizeTaps *rows, *columns;
  bool nearest;
} ClikaCudaResize;

typedef enum {
  CLIKA_CUDA_SOFTMAX,
  CLIKA_CUDA_LAYER_NORM,
  CLIKA_CUDA_SUM,  /* to one element for each row, */
  CLIKA_CUDA_MEAN, /* as is this */
} ClikaCudaRowOperation;

/* A row is the last axis of @shape. */
typedef struct {
  ClikaCudaShape shape;
  ClikaCudaOperand output, input;
  ClikaCudaRowOperation operation;
  const float *gain, *bias; /* of a normalisation, for each column; the bias may be NULL */
  float epsilon;
} ClikaCudaRows;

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

  size_t (*get_packed_size) (const ClikaCudaFilter *filter);
  void (*pack) (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights, void *packed);

  void (*convolve) (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
  void (*multiply) (ClikaCudaQueue *queue, const ClikaCudaProduct *product);
  void (*map) (ClikaCudaQueue *queue, const ClikaCudaMap *map);
  void (*pool) (ClikaCudaQueue *queue, const ClikaCudaPooling *pooling);
  void (*resize) (ClikaCudaQueue *queue, const ClikaCudaResize *resize);
  void (*run_rows) (ClikaCudaQueue *queue, const ClikaCudaRows *rows);
} ClikaCudaKernels;
