/* Resize's coordinates and its reference kernel. Coordinates are rounded to float32 where ONNX
 * Runtime rounds them, so that both break a tie between two neighbours the same way. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/quantise.h"
#include "engine/operators/resize.h"

/* A coordinate this near to the middle of two elements counts as a tie. */
#define TIE_TOLERANCE 1e-6

static float
scale_of (const ClikaResizeParams *params, guint axis, gint64 input_size, gint64 output_size)
{
  return params->scale[axis] != 0 ? params->scale[axis] : (float) output_size / (float) input_size;
}

static gboolean
is_unchanged (const ClikaResizeParams *params, guint axis, gint64 input_size, gint64 output_size)
{
  return input_size == output_size && scale_of (params, axis, input_size, output_size) == 1 &&
         params->region_start[axis] == 0 && params->region_end[axis] == 1;
}

float
clika_resize_source (const ClikaResizeParams *params, guint axis, gint64 input_size,
                     gint64 output_size, gint64 position)
{
  float scale = scale_of (params, axis, input_size, output_size);
  float x = (float) position, from = (float) input_size, to = (float) output_size;
  float start = params->region_start[axis], end = params->region_end[axis];
  float centred = (x + 0.5F) / scale - 0.5F;

  if (is_unchanged (params, axis, input_size, output_size))
    return x;
  switch (params->coordinates) {
  case CLIKA_COORDINATES_HALF_PIXEL:
    break;
  case CLIKA_COORDINATES_HALF_PIXEL_SYMMETRIC:
    return (float) (from / 2 * (1 - to / (scale * from)) + (x + 0.5) / scale - 0.5);
  case CLIKA_COORDINATES_PYTORCH_HALF_PIXEL:
    return output_size > 1 ? centred : 0;
  case CLIKA_COORDINATES_ALIGN_CORNERS:
    return output_size > 1 ? x * (from - 1) / (to - 1) : 0;
  case CLIKA_COORDINATES_ASYMMETRIC:
    return x / scale;
  case CLIKA_COORDINATES_TF_HALF_PIXEL_FOR_NN:
    return (x + 0.5F) / scale;
  case CLIKA_COORDINATES_TF_CROP_AND_RESIZE:
    return output_size > 1 ? start * (from - 1) + x * (end - start) * (from - 1) / (to - 1)
                           : (start + end) / 2 * (from - 1);
  }
  return centred;
}

static double
round_source (ClikaRounding rounding, double x, float scale)
{
  switch (rounding) {
  case CLIKA_ROUND_PREFER_FLOOR:
    return ceil (x - 0.5 - TIE_TOLERANCE);
  case CLIKA_ROUND_PREFER_CEIL:
    return floor (x + 0.5 + TIE_TOLERANCE);
  case CLIKA_ROUND_FLOOR:
    return floor (x);
  case CLIKA_ROUND_CEIL:
    return ceil (x);
  default:
    return scale < 1 ? ceil (x) : floor (x);
  }
}

gint64
clika_resize_nearest (const ClikaResizeParams *params, guint axis, gint64 input_size,
                      gint64 output_size, gint64 position)
{
  double x = round_source (params->rounding,
                           clika_resize_source (params, axis, input_size, output_size, position),
                           scale_of (params, axis, input_size, output_size));

  return (gint64) fmin (fmax (x, 0), (double) (input_size - 1));
}

/* The inputs that one output blends along an axis. Those outside repeat the edge. */
typedef struct {
  guint axis;
  gint64 first, last;
  double source;
  double squeeze; /* below 1, widens the filter against aliasing */
} Taps;

double
clika_cubic_weight (double distance, double a)
{
  if (distance <= 1)
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

static double
weight_of (const ClikaResizeParams *params, const Taps *taps, gint64 tap)
{
  double x = fabs ((double) tap - taps->source) * taps->squeeze;

  if (params->interpolation == CLIKA_INTERPOLATION_LINEAR)
    return fmax (1 - x, 0);
  return clika_cubic_weight (x, params->cubic_coefficient);
}

static Taps
find_taps (const ClikaResizeParams *params, guint axis, gint64 input_size, gint64 output_size,
           double source)
{
  double squeeze =
      params->antialias ? fminf (scale_of (params, axis, input_size, output_size), 1) : 1;
  double radius = (params->interpolation == CLIKA_INTERPOLATION_LINEAR ? 1 : 2) / squeeze;
  Taps taps = {axis, (gint64) floor (source - radius) + 1, (gint64) ceil (source + radius) - 1,
               source, squeeze};

  if (params->exclude_outside) {
    taps.first = CLAMP (taps.first, 0, input_size - 1);
    taps.last = CLAMP (taps.last, 0, input_size - 1);
  }
  return taps;
}

gint64
clika_resize_count_taps (const ClikaCall *call, guint axis)
{
  gint64 from = call->inputs->shape[axis], to = call->outputs->shape[axis];
  const ClikaResizeParams *params = call->params;
  double squeeze = find_taps (params, axis, from, to, 0).squeeze;

  return is_unchanged (params, axis, from, to)
             ? 1
             : (gint64) ceil ((params->interpolation == CLIKA_INTERPOLATION_LINEAR ? 2 : 4) /
                              squeeze);
}

void
clika_resize_list_shares (const ClikaCall *call, guint axis, gint64 position, gint64 stride,
                          ClikaBlendShare *shares)
{
  gint64 from = call->inputs->shape[axis], to = call->outputs->shape[axis];
  gint64 count = clika_resize_count_taps (call, axis);
  Taps taps = find_taps (call->params, axis, from, to,
                         clika_resize_source (call->params, axis, from, to, position));
  double total = 0;

  if (count == 1)
    taps.first = taps.last = position;
  for (gint64 i = 0; i < count; i++) {
    gint64 tap = MIN (taps.first + i, taps.last);
    double weight = taps.first == taps.last ? 1 : weight_of (call->params, &taps, tap);

    shares[i] = (ClikaBlendShare){CLAMP (tap, 0, from - 1) * stride,
                                  tap == taps.first + i ? (float) weight : 0};
    total += shares[i].weight;
  }
  for (gint64 i = 0; i < count; i++)
    shares[i].weight /= (float) total;
}

/* Recurses once for each of the @n_axes entries of @taps. */
static double
blend (const ClikaCall *call, const Taps *taps, guint n_axes, gint64 offset)
{
  const ClikaView *input = call->inputs;
  double sum = 0, total = 0;

  if (n_axes == 0)
    return clika_get_float (input, offset);
  for (gint64 tap = taps->first; tap <= taps->last; tap++) {
    double weight = taps->first == taps->last ? 1 : weight_of (call->params, taps, tap);
    gint64 position = CLAMP (tap, 0, input->shape[taps->axis] - 1);

    sum +=
        weight * blend (call, taps + 1, n_axes - 1, offset + position * input->strides[taps->axis]);
    total += weight;
  }
  return sum / total;
}

static void
resample (const ClikaCall *call, const ClikaCursor *at)
{
  const ClikaResizeParams *params = call->params;
  const ClikaView *input = call->inputs, *output = call->outputs;
  Taps taps[CLIKA_MAX_RANK];
  guint n_axes = 0;
  gint64 offset = 0;

  for (guint axis = 0; axis < input->rank; axis++) {
    gint64 from = input->shape[axis], to = output->shape[axis], position = at->index[axis];

    if (is_unchanged (params, axis, from, to)) {
      offset += position * input->strides[axis];
      continue;
    }

    float source = clika_resize_source (params, axis, from, to, position);
    if (params->coordinates == CLIKA_COORDINATES_TF_CROP_AND_RESIZE &&
        !(source >= 0 && source <= (float) (from - 1))) {
      clika_set_float (output, at->flat, params->extrapolation_value);
      return;
    }
    if (params->interpolation == CLIKA_INTERPOLATION_NEAREST)
      offset += clika_resize_nearest (params, axis, from, to, position) * input->strides[axis];
    else
      taps[n_axes++] = find_taps (params, axis, from, to, source);
  }

  if (n_axes == 0) {
    clika_copy_elements (output, at->flat, input, offset, 1);
    return;
  }
  double value = blend (call, taps, n_axes, offset);
  if (clika_type_size (output->type) == 1) {
    ClikaRange range = clika_quantised_range (output->type);
    value = CLAMP (value, range.least, range.greatest);
  }
  clika_set_float (output, at->flat,
                   clika_type_is_float (output->type) ? value : nearbyint (value));
}

gboolean
clika_resize_run (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  CLIKA_FOR_EACH (at, call->outputs)
    resample (call, &at);
  return TRUE;
}
