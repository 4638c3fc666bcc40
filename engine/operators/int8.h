/* What passes/quantised makes of a quantised graph, for the CPU's int8 kernels. "Bytes" are uint8.
 *
 * clika.Lookup maps uint8 or int8 to either, through the ClikaTable that is its params.
 * clika.Blend is the ClikaBlend in its params, of bytes and of either bytes or float32.
 * clika.Int8Mean averages the pixels of bytes, whose ClikaQuantisation is its params, in float32.
 * clika.Int8Conv and clika.Int8MatMul are layers with constant weights. They take bytes, and give
 * float32, bytes, or their bare sums as int32. */
#pragma once

#include "engine/operators/convolution.h"
#include "kernels/common/quantisation.h"

/* After those of a convolution. */
enum {
  CLIKA_INT8_WEIGHT_SCALES = CLIKA_CONV_N_INPUTS, /* constant, for each output channel */
  CLIKA_INT8_WEIGHT_ZEROS,                        /* likewise, as int32 */
  CLIKA_INT8_INPUT_SCALE,
  CLIKA_INT8_INPUT_ZERO, /* optional */
  CLIKA_INT8_OTHER,      /* optional bytes of the output's shape */
};

typedef struct {
  ClikaConvParams conv;       /* a product has only the epilogue */
  gboolean has_columns_last;  /* a product's weights are [depth, columns], and not the reverse */
  ClikaQuantisation residual; /* where that is bytes */

  /* After the epilogue, bytes are rounded, looked up, and blended with the other operand. */
  ClikaQuantisation output;
  ClikaTable table;
  ClikaBlend blend;
  gboolean other_is_first;
} ClikaInt8LayerParams;

/* @node may be NULL. */
gboolean clika_node_is_int8_layer (const ClikaNode *node);
