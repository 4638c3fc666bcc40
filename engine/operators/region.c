/* RoiAlign and MaxRoiPool: a small map for each region of an image. */
#include <math.h>

#include "engine/operators/index.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"
#include "engine/operators/sample.h"

/* Along one side of a bin. It bounds the time that a wild region takes. */
#define MAX_SAMPLES 1024

static gboolean
infer_regions (ClikaNode *node, gint64 columns, ClikaDim height, ClikaDim width, GError **error)
{
  const ClikaValue *image = node->inputs[0], *regions = node->inputs[1];
  ClikaDim count = regions->shape.dims[0];

  ((ClikaRoiParams *) node->params)->scale = clika_attribute_float (node, "spatial_scale", 1);
  clika_rule_set_output (node, 0, image->type,
                         &(ClikaShape){4, {count, image->shape.dims[1], height, width}});
  return clika_rule_check_types (node, 0, 2, CLIKA_FLOATS, error) &&
         clika_rule_check_rank (image, 4, 4, error) &&
         clika_rule_check_shape (regions, &(ClikaShape){2, {count, clika_dim (columns)}}, error) &&
         clika_rule_check_like (clika_node_input (node, 2), CLIKA_TYPE_INT64,
                                &(ClikaShape){1, {count}}, error);
}

static gboolean
infer_align (ClikaNode *node, GError **error)
{
  ClikaRoiParams *params = node->params;
  guint unshifted = FALSE;

  if (!clika_rule_choice (node, "mode", (const char *[]){"avg", "max", NULL},
                          &params->takes_maximum, error) ||
      !clika_rule_choice (node, "coordinate_transformation_mode",
                          (const char *[]){"half_pixel", "output_half_pixel", NULL}, &unshifted,
                          error))
    return FALSE;
  params->half_pixel = node->opset >= 16 && !unshifted;
  params->sampling_ratio = clika_attribute_int (node, "sampling_ratio", 0);
  return infer_regions (node, 4, clika_dim (clika_attribute_int (node, "output_height", 1)),
                        clika_dim (clika_attribute_int (node, "output_width", 1)), error);
}

gboolean
clika_roi_read (const ClikaCall *call, gint64 index, ClikaRoi *roi, GError **error)
{
  const ClikaRoiParams *params = call->params;
  float shift = params->half_pixel ? 0.5F : 0;

  for (guint axis = 0; axis < 2; axis++) {
    gint64 at = index * 4 + 1 - axis;
    float start = (float) clika_get_float (&call->inputs[1], at) * params->scale - shift;
    float size = (float) clika_get_float (&call->inputs[1], at + 2) * params->scale - shift - start;
    float bin =
        (params->half_pixel ? size : fmaxf (size, 1)) / (float) call->outputs->shape[2 + axis];
    float samples = params->sampling_ratio > 0 ? (float) params->sampling_ratio : ceilf (bin);

    if (samples > MAX_SAMPLES)
      return CLIKA_FAIL (error, LIMIT_EXCEEDED,
                         "region %" G_GINT64_FORMAT " needs over %d samples along a bin", index,
                         MAX_SAMPLES);
    roi->start[axis] = start;
    roi->bin[axis] = bin;
    roi->samples[axis] = samples > 0 ? (gint64) samples : 0;
  }
  roi->item = clika_get_int (&call->inputs[2], index);
  return clika_index_resolve (&roi->item, call->inputs->shape[0], error);
}

void
clika_roi_find_taps (const ClikaRoi *roi, guint axis, gint64 bin, gint64 sample, gint64 size,
                     ClikaTaps *taps)
{
  float position = roi->start[axis] + (float) bin * roi->bin[axis] +
                   ((float) sample + 0.5F) * roi->bin[axis] / (float) roi->samples[axis];

  taps->count = 0;
  if (position >= -1 && position <= (float) size && size > 0)
    clika_taps_set_between (taps, CLAMP (position, 0, (float) size - 1), size);
}

/* As ONNX defines it: the largest of the four weighted pixels, not of their blend. */
static double
largest_share (const ClikaTaps *taps, const ClikaView *image, gint64 plane)
{
  double largest = taps[0].count * taps[1].count < 4 ? 0 : -INFINITY;

  for (int y = 0; y < taps[0].count; y++)
    for (int x = 0; x < taps[1].count; x++)
      largest =
          fmax (largest, taps[0].weight[y] * taps[1].weight[x] *
                             clika_get_float (image, plane + taps[1].position[x] +
                                                         taps[0].position[y] * image->shape[3]));
  return largest;
}

static double
pool_bin (const ClikaCall *call, const ClikaRoi *roi, const gint64 *at)
{
  gboolean takes_maximum = ((const ClikaRoiParams *) call->params)->takes_maximum != 0;
  const ClikaView *image = call->inputs;
  gint64 plane = roi->item * image->strides[0] + at[1] * image->strides[1];
  gint64 count = roi->samples[0] * roi->samples[1];
  double result = takes_maximum && count > 0 ? -INFINITY : 0;

  for (gint64 i = 0; i < count; i++) {
    ClikaTaps taps[2];

    clika_roi_find_taps (roi, 0, at[2], i / roi->samples[1], image->shape[2], &taps[0]);
    clika_roi_find_taps (roi, 1, at[3], i % roi->samples[1], image->shape[3], &taps[1]);
    result = takes_maximum ? fmax (result, largest_share (taps, image, plane))
                           : result + clika_taps_blend (taps, 2, image, plane) / (double) count;
  }
  return result;
}

static gboolean
run_align (const ClikaCall *call, GError **error)
{
  CLIKA_FOR_EACH (at, call->outputs) {
    ClikaRoi roi;

    if (!clika_roi_read (call, at.index[0], &roi, error))
      return FALSE;
    clika_set_float (call->outputs, at.flat, pool_bin (call, &roi, at.index));
  }
  return TRUE;
}

static gboolean
infer_pool (ClikaNode *node, GError **error)
{
  ClikaShape pooled;

  if (!clika_rule_attribute_shape (node, "pooled_shape", &pooled, error))
    return FALSE;
  if (pooled.rank != 2)
    return CLIKA_FAIL (error, INVALID_MODEL, "pooled_shape must have two entries");
  return infer_regions (node, 5, pooled.dims[0], pooled.dims[1], error);
}

/* The pixels along @axis, 0 for y, that the bin of output @at covers: from @range[0] to before
 * @range[1]. */
static void
find_bin (const ClikaCall *call, const gint64 *at, guint axis, gint64 range[2])
{
  float scale = ((const ClikaRoiParams *) call->params)->scale;
  float first = roundf ((float) clika_get_float (&call->inputs[1], at[0] * 5 + 2 - axis) * scale);
  float last = roundf ((float) clika_get_float (&call->inputs[1], at[0] * 5 + 4 - axis) * scale);
  float bin = fmaxf (last - first + 1, 1) / (float) call->outputs->shape[2 + axis];
  float edges[] = {floorf ((float) at[2 + axis] * bin), ceilf ((float) (at[2 + axis] + 1) * bin)};

  for (guint i = 0; i < 2; i++)
    range[i] = (gint64) fmin (fmax (first + edges[i], 0), (double) call->inputs->shape[2 + axis]);
}

static gboolean
run_pool (const ClikaCall *call, GError **error)
{
  const ClikaView *image = call->inputs;

  CLIKA_FOR_EACH (at, call->outputs) {
    gint64 item = clika_get_int (&call->inputs[1], at.index[0] * 5), rows[2], columns[2];

    if (!clika_index_resolve (&item, image->shape[0], error))
      return FALSE;
    find_bin (call, at.index, 0, rows);
    find_bin (call, at.index, 1, columns);

    gint64 plane = item * image->strides[0] + at.index[1] * image->strides[1];
    double largest = rows[0] < rows[1] && columns[0] < columns[1] ? -INFINITY : 0;
    for (gint64 y = rows[0]; y < rows[1]; y++)
      for (gint64 x = columns[0]; x < columns[1]; x++)
        largest = fmax (largest, clika_get_float (image, plane + y * image->shape[3] + x));
    clika_set_float (call->outputs, at.flat, largest);
  }
  return TRUE;
}

const ClikaOperator clika_region_operators[] = {
    {CLIKA_SCHEMA ("RoiAlign", 3, 3, 1), .params_size = sizeof (ClikaRoiParams),
     .infer = infer_align, .reference = run_align},
    {CLIKA_SCHEMA ("MaxRoiPool", 2, 2, 1), .params_size = sizeof (ClikaRoiParams),
     .infer = infer_pool, .reference = run_pool},
    {0},
};
