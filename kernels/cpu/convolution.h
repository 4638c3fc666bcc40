/* Convolution of float32 images. Nothing here allocates: packed weights and
 * scratch come from the caller, aligned to 64 bytes. No output may overlap an input. */
#pragma once

#include "kernels/common/activation.h"
#include "kernels/common/image.h"
#include "kernels/common/team.h"
#include "kernels/common/weights.h"

/* @pad comes before the first pixel. What comes after the last follows from the output's size. */
typedef struct {
  ptrdiff_t kernel, stride, dilation, pad;
} ClikaConvAxis;

typedef struct ClikaConvAlgorithm ClikaConvAlgorithm;

/* How a layer is computed. It stays valid when the batch, height, width and pads change. */
typedef struct {
  const ClikaConvAlgorithm *algorithm;
  const char *name;     /* with @panel_vectors, it names the format of the packed weights */
  int panel_vectors;    /* how many vectors of output channels are computed together */
  ptrdiff_t cache_size; /* bytes of a core's own cache */
  bool is_int16;        /* it multiplies in scaled int16, with an error of some 1e-4 */
} ClikaConvMethod;

/* With one group, an input of up to this many channels may have any channel stride. */
#define CLIKA_CONV_STRIDED_CHANNELS 7

/* No size is zero. */
typedef struct {
  ClikaConvAxis y, x;
  /* All zeros, unless the layer is depthwise and the batch holds the slices of one volume. */
  ClikaConvAxis z;
  ptrdiff_t groups;
  bool transposed;
  /* Only for a plain 3x3 depthwise layer of 16 channels or more, with no residual: each output is
   * the largest of 2x2 sums, and is then activated. */
  bool is_pooled;
  bool allows_int16; /* when a method is chosen */
  ClikaImage input, output;
  ClikaImage residual; /* its data is NULL when there is none */
  const float *bias;   /* or NULL */
  /* Only with a 1x1 kernel, one group, no pads and channels side by side: each image's input
   * channels are first multiplied by their @gates. */
  bool is_gated;
  const float *gates;
  ClikaEpilogue epilogue;
  ClikaConvMethod method;
  const float *packed;
} ClikaConv;

/* Only @run looks at the images' data and strides. Sizes are in bytes. */
typedef struct {
  ClikaConvMethod (*choose) (const ClikaConv *conv);
  /* The methods that can compute a layer, for tests and benchmarks; false past the last. */
  bool (*get_method) (const ClikaConv *conv, int index, ClikaConvMethod *method);

  size_t (*packed_size) (const ClikaConv *conv);
  void (*pack) (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed);
  size_t (*scratch_size) (const ClikaConv *conv, int team_size);
  void (*run) (const ClikaConv *conv, void *scratch, ClikaTeam *team);
} ClikaConvKernels;
