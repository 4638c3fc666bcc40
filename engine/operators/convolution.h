/* Conv, ConvTranspose, and clika.FusedConv and clika.FusedConvTranspose: the same with an
 * epilogue, whose optional residual has the output's shape. */
#pragma once

#include "engine/operators/window.h"
#include "kernels/common/activation.h"

enum {
  CLIKA_CONV_INPUT,
  CLIKA_CONV_WEIGHTS,
  CLIKA_CONV_BIAS,
  CLIKA_CONV_RESIDUAL,
};

typedef struct {
  ClikaWindow window;
  gint64 groups;
  ClikaEpilogue epilogue;
} ClikaConvParams;
