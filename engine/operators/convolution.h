/* Conv, ConvTranspose, and clika.FusedConv and clika.FusedConvTranspose: the same with an
 * epilogue, whose optional residual has the output's shape, or is a list of slopes or offsets.
 *
 * clika.PooledConv is a 2-D one with a stride of 1 and no residual, and then the maximum of each
 * 2x2 results. Its window is that of both together. */
#pragma once

#include "engine/operators/window.h"
#include "kernels/common/activation.h"

enum {
  CLIKA_CONV_INPUT,
  CLIKA_CONV_WEIGHTS,
  CLIKA_CONV_BIAS,
  CLIKA_CONV_RESIDUAL,
  CLIKA_CONV_GATE, /* [N,C,1...], which multiplies the input of a plain 1x1 clika.FusedConv */
  CLIKA_CONV_N_INPUTS,
};

typedef struct {
  ClikaWindow window;
  gint64 groups;
  ClikaEpilogue epilogue;
} ClikaConvParams;
