/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. Every other quantised operator
 * expands into these around a float operator, so the passes know one form only. */
#pragma once

#include "engine/graph/call.h"
#include "engine/graph/graph.h"
#include "kernels/common/quantisation.h"

/* The inputs of the first two, and the outputs of the third. The zero point is optional. */
enum {
  CLIKA_QUANTISED_VALUE,
  CLIKA_QUANTISED_SCALE,
  CLIKA_QUANTISED_ZERO,
};

/* A scale or zero point of one element serves the whole tensor, and a vector runs along @axis.
 * One of higher rank broadcasts, but for @axis, where an element serves @block_size positions. */
typedef struct {
  guint axis;
  gint64 block_size;
} ClikaQuantiseParams;

/* Whether a scale or zero point is absent or has one element. */
gboolean clika_value_is_per_tensor (const ClikaValue *value);

/* What values of @type saturate to. */
ClikaRange clika_quantised_range (ClikaType type);

/* From the single scale at input @scale, and the optional zero point after it. */
ClikaQuantisation clika_call_get_quantisation (const ClikaCall *call, guint scale);

/* For a DynamicQuantizeLinear whose input and zero span @range: chooses the scale and the zero
 * point, and writes them to those outputs. */
ClikaQuantisation clika_dynamic_quantise_choose (const ClikaCall *call, ClikaRange range);
