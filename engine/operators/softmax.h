/* Softmax, LogSoftmax and Hardmax. */
#pragma once

#include "engine/graph/graph.h"

/* Axes @axis to @end_axis - 1 are normalised as one. From opset 13 that is a single axis; before,
 * the input is flattened and @end_axis is its rank. */
typedef struct {
  guint axis, end_axis;
} ClikaSoftmaxParams;
