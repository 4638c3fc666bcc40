/* The module's kernels for a model's operators. */
#pragma once

#include "kernels/common/activation.h"
#include "kernels/common/binary.h"
#include "kernels/common/resize-taps.h"
#include "kernels/cuda/kernels.h"

#define CLIKA_CUDA_MAX_RANK 8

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

struct ClikaCudaOperators {
  size_t (*get_packed_size) (const ClikaCudaFilter *filter);
  void (*pack) (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights, void *packed);

  void (*convolve) (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
  void (*multiply) (ClikaCudaQueue *queue, const ClikaCudaProduct *product);
  void (*map) (ClikaCudaQueue *queue, const ClikaCudaMap *map);
  void (*pool) (ClikaCudaQueue *queue, const ClikaCudaPooling *pooling);
  void (*resize) (ClikaCudaQueue *queue, const ClikaCudaResize *resize);
  void (*run_rows) (ClikaCudaQueue *queue, const ClikaCudaRows *rows);
};
