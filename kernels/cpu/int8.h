/* Kernels for quantised tensors. "Bytes" are unsigned; the engine shifts signed ones by 128.
 * Nothing here allocates, and no output may overlap an input. */
#pragma once

#include <stdint.h>

#include "kernels/common/quantisation.h"
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/pool.h"
#include "kernels/cpu/resize.h"

typedef enum {
  CLIKA_INT8_FLOATS,
  CLIKA_INT8_BYTES,
  CLIKA_INT8_SUMS, /* int32, with no scale, bias or epilogue */
} ClikaInt8Result;

/* How a layer is computed. It stays valid when the batch, height, width and pads change. */
typedef struct {
  const char *name; /* with @panel_vectors, it names the format of the packed weights */
  /* What a 32-bit lane multiplies at once: four bytes, or two of them widened to 16 bits. */
  int lane_terms;
  int panel_vectors;
  bool sums_windows; /* to make up for the zero points of weights that stay bytes */
  ptrdiff_t cache_size;
} ClikaInt8Method;

typedef struct {
  /* Its input is bytes, and its bias and method are not read. */
  ClikaConv conv;
  ClikaInt8Method method;
  ClikaQuantisation input;
  ClikaQuantisation residual; /* with a scale of 0, the residual is float32 */
  ClikaInt8Result result;

  /* Bytes are rounded after the epilogue, looked up in @table, and blended with @other. */
  ClikaQuantisation output;
  const ClikaTable *table;
  ClikaImage other;        /* its data is NULL when there is none */
  const ClikaBlend *blend; /* with no product */
  bool other_is_first;
} ClikaInt8Layer;

/* The taps of one input channel are dense. The arrays have an element for each output channel. */
typedef struct {
  const void *data;
  bool is_signed;
  ptrdiff_t output_stride, input_stride;
  const int32_t *zeros;
  const float *scales;
  const float *biases; /* or NULL */
} ClikaInt8Weights;

typedef struct {
  /* Whether this CPU multiplies bytes faster than 16-bit integers. */
  bool (*is_faster_in_bytes) (void);
  /* The methods that can compute a layer, fastest first; false past the last. */
  bool (*get_method) (const ClikaConv *conv, const ClikaInt8Weights *weights, int index,
                      ClikaInt8Method *method);
  size_t (*packed_size) (const ClikaInt8Layer *layer);
  void (*pack) (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights, void *packed);
  size_t (*scratch_size) (const ClikaInt8Layer *layer, int team_size);
  void (*run) (const ClikaInt8Layer *layer, void *scratch, ClikaTeam *team);

  /* Operand 0 from the others. Between floats and bytes, or int8 if @is_signed: */
  void (*quantise) (const ClikaLoops *loops, ClikaQuantisation to, bool is_signed, ClikaTeam *team);
  void (*dequantise) (const ClikaLoops *loops, ClikaQuantisation from, bool is_signed,
                      ClikaTeam *team);
  void (*look_up) (const ClikaLoops *loops, const ClikaTable *table, ClikaTeam *team);
  /* Operand 2 may be float32. */
  void (*blend) (const ClikaLoops *loops, const ClikaBlend *blend, bool with_floats,
                 ClikaTeam *team);
  /* Widens a range, one for each member of the team, to hold the floats of operand 0. */
  void (*find_range) (const ClikaLoops *loops, ClikaRange *ranges, ClikaTeam *team);

  /* On images of bytes. */
  void (*max_pool) (const ClikaPool *pool, ClikaTeam *team);
  void (*resize_nearest) (const ClikaResizing *resizing, ClikaTeam *team);
  /* The output is float32, and has one pixel. The input has at most CLIKA_INT8_MAX_AVERAGED. */
  void (*average) (const ClikaImage *input, ClikaQuantisation from, const ClikaImage *output,
                   ClikaTeam *team);
} ClikaInt8Kernels;
