/* The module's kernels for a model's operators. */
#pragma once

#include "kernels/common/formula.h"
#include "kernels/common/reduction.h"
#include "kernels/common/resize-taps.h"
#include "kernels/common/weights.h"
#include "kernels/cuda/kernels.h"

#define CLIKA_CUDA_MAX_RANK 8
#define CLIKA_CUDA_MAX_OPERANDS (1 + CLIKA_FORMULA_MAX_INPUTS)
#define CLIKA_CUDA_MAX_TOP 4096

/* Unless a kernel says otherwise, it takes the first two. */
typedef enum {
  CLIKA_CUDA_FLOAT32,
  CLIKA_CUDA_FLOAT16,
  CLIKA_CUDA_INT32,
  CLIKA_CUDA_INT64,
  CLIKA_CUDA_INT8,
  CLIKA_CUDA_UINT8, /* also for bools */
} ClikaCudaType;

/* Strides count elements. One that is absent is all zero. */
typedef struct {
  void *data;
  ClikaCudaType type;
  int strides[CLIKA_CUDA_MAX_RANK];
} ClikaCudaOperand;

/* Operands that are walked over the same shape, of at least one axis. */
typedef struct {
  int rank;
  int sizes[CLIKA_CUDA_MAX_RANK];
  ClikaCudaOperand operands[CLIKA_CUDA_MAX_OPERANDS];
} ClikaCudaLoops;

/* The same operands, from the start of each row and along it. */
typedef struct {
  ClikaCudaLoops starts, along;
} ClikaCudaRows;

/* Rows first, then columns. */
typedef struct {
  int kernel[2], stride[2], dilation[2], pad_begin[2], pad_end[2];
} ClikaCudaWindow;

typedef enum {
  CLIKA_CUDA_TENSOR_CORES, /* products in float16, summed in float32 */
  CLIKA_CUDA_DEPTHWISE,    /* for one input and one output in each group; not transposed */
  CLIKA_CUDA_PLAIN,
} ClikaCudaAlgorithm;

typedef struct {
  ClikaCudaAlgorithm algorithm;
  int groups;
  int inputs, outputs; /* channels in each group */
  int kernel[2];
  float unit; /* what a packed weight of 1 stands for on the tensor cores: see find_unit */
} ClikaCudaFilter;

typedef struct {
  ClikaConvWeights elements; /* with no gaps */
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

/* The operands are the result, the left and the right. The last two axes are rows and columns, and
 * @depth takes the place of the left's columns and of the right's rows. */
typedef struct {
  ClikaCudaLoops loops;
  int depth;
  bool on_tensor_cores;
} ClikaCudaProduct;

/* The tensor cores take heads up to this size. */
#define CLIKA_CUDA_MAX_HEAD 128

/* As clika.Attention has it, down to the order of each operand's axes. */
typedef struct {
  int batch, n_heads, n_key_heads, n_queries, n_keys, depth, value_depth;
  ClikaCudaOperand output, queries, keys, values, mask;
  ClikaCudaOperand lengths, shifts; /* of integers */
  float scale, cap;
  int64_t before, after, position;
  bool zero_when_blind, on_tensor_cores;
} ClikaCudaAttention;

typedef struct {
  ClikaCudaImage input, output;
  ClikaCudaWindow window;
  bool average, count_pads;
} ClikaCudaPooling;

/* For rows and for columns, a table on the device with @n_shares for each of the output's. Their
 * offsets count rows or columns. */
typedef struct {
  ClikaCudaImage input, output;
  const ClikaBlendShare *shares[2];
  int n_shares[2];
} ClikaCudaResize;

/* The grid's axes are the output's images, rows and columns, and then x and y. */
typedef struct {
  ClikaCudaImage input, output;
  ClikaCudaOperand grid;
  bool nearest, repeats_border, align_corners;
} ClikaCudaGridSampling;

typedef enum {
  CLIKA_CUDA_SOFTMAX,
  CLIKA_CUDA_LOG_SOFTMAX,
  CLIKA_CUDA_STANDARDISE,
  CLIKA_CUDA_ROOT_MEAN_SQUARE,
} ClikaCudaNormalisation;

/* Which elements come first. NaN is greater than any number. */
typedef struct {
  bool least, last_wins_ties;
} ClikaCudaRanking;

/* The operands, of any type, are the result, the data and the indices. Each position has @depth
 * indices, @step apart, into axes of the data that the loops do not walk. */
typedef struct {
  ClikaCudaLoops loops;
  int depth, step;
  int sizes[CLIKA_CUDA_MAX_RANK], strides[CLIKA_CUDA_MAX_RANK];
} ClikaCudaGather;

/* Evenly spaced numbers. The output's type decides which pair is used. */
typedef struct {
  ClikaCudaOperand output;
  int count;
  int64_t start, step;
  double float_start, float_step;
} ClikaCudaRange;

struct ClikaCudaOperators {
  /* These three work on the CPU. */
  float (*find_unit) (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights);
  size_t (*get_packed_size) (const ClikaCudaFilter *filter);
  void (*pack) (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights, void *packed);

  void (*convolve) (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
  void (*multiply) (ClikaCudaQueue *queue, const ClikaCudaProduct *product);
  void (*attend) (ClikaCudaQueue *queue, const ClikaCudaAttention *attention);

  /* The operands, of any type, are the result and the formula's inputs. With no terms it copies. */
  void (*map) (ClikaCudaQueue *queue, const ClikaCudaLoops *loops, const ClikaFormula *formula);
  void (*gather) (ClikaCudaQueue *queue, const ClikaCudaGather *gather);
  void (*fill_range) (ClikaCudaQueue *queue, const ClikaCudaRange *range);

  void (*pool) (ClikaCudaQueue *queue, const ClikaCudaPooling *pooling);
  void (*resize) (ClikaCudaQueue *queue, const ClikaCudaResize *resize);
  void (*sample_grid) (ClikaCudaQueue *queue, const ClikaCudaGridSampling *sampling);

  /* The first two operands of rows are the input and the result. An optional gain and bias follow.
   */
  void (*normalise) (ClikaCudaQueue *queue, const ClikaCudaRows *rows,
                     ClikaCudaNormalisation normalisation, float epsilon);
  /* The result of these two has one element for each row: here a float, */
  void (*reduce) (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaReduction reduction);
  /* and here a position. From here on, a row is one axis. */
  void (*find_best) (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaRanking ranking);
  /* The @count best, in order. A third operand gets their positions. */
  void (*find_top) (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaRanking ranking,
                    int count);
  /* Running sums, of any type. */
  void (*accumulate) (ClikaCudaQueue *queue, const ClikaCudaRows *rows, bool exclusive,
                      bool reverse);
};
