/* A layer's weights in system memory, wherever their elements lie. */
#pragma once

#include <stddef.h>

/* Weights as a model has them. @output_stride and @input_stride step within a group. Unless the
 * layer is transposed or its kernel 1x1, the weights of one output channel are dense. */
typedef struct {
  const float *data;
  ptrdiff_t group_stride, output_stride, input_stride, y_stride, x_stride;
} ClikaConvWeights;
