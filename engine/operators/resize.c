/* The shape rules of Resize and Upsample. Their kernel is in resample.c. */
#include <math.h>

#include "engine/operators/resize.h"
#include "engine/operators/rule.h"

/* Below this, rounding a size times a scale in float32 never reaches the next whole number. */
#define MAX_EXACT_SIZE (1 << 21)

typedef enum {
  STRETCH,
  NOT_LARGER,
  NOT_SMALLER
} AspectPolicy;

/* The axes that the node's lists speak of. */
typedef struct {
  guint count;
  guint list[CLIKA_MAX_RANK];
} Axes;

static gboolean
read_modes (ClikaNode *node, ClikaResizeParams *params, GError **error)
{
  static const char *const interpolations[] = {"nearest", "linear", "cubic", NULL};
  static const char *const transformations[] = {
      "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
  static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                          "ceil", NULL};
  guint interpolation = 0, coordinates = CLIKA_COORDINATES_ASYMMETRIC;
  guint rounding = CLIKA_ROUND_BY_SCALE;

  if (!clika_rule_choice (node, "mode", interpolations, &interpolation, error) ||
      (node->opset >= 11 &&
       (!clika_rule_choice (node, "coordinate_transformation_mode", transformations, &coordinates,
                            error) ||
        !clika_rule_choice (node, "nearest_mode", roundings, &rounding, error))))
    return FALSE;

  *params = (ClikaResizeParams){
      .interpolation = interpolation,
      .coordinates = coordinates,
      .rounding = rounding,
      .antialias = clika_attribute_int (node, "antialias", 0) != 0,
      .exclude_outside = clika_attribute_int (node, "exclude_outside", 0) != 0,
      .cubic_coefficient = clika_attribute_float (node, "cubic_coeff_a", CLIKA_CUBIC_COEFFICIENT),
      .extrapolation_value = clika_attribute_float (node, "extrapolation_value", 0),
  };
  for (guint axis = 0; axis < CLIKA_MAX_RANK; axis++)
    params->scale[axis] = params->region_end[axis] = 1;

  /* A cubic filter overshoots, and of integers only bytes are saturated. */
  gboolean takes_integers =
      interpolation == CLIKA_INTERPOLATION_LINEAR || clika_type_size (node->inputs[0]->type) == 1;
  return interpolation == CLIKA_INTERPOLATION_NEAREST ||
         clika_rule_check_types (node, 0, 1, takes_integers ? CLIKA_NUMBERS : CLIKA_FLOATS, error);
}

/* NULL also for an empty one, which is how opset 11 leaves an input out. */
static const ClikaValue *
optional_input (const ClikaNode *node, guint index)
{
  const ClikaValue *value = clika_node_input (node, index);

  return value && clika_value_count (value) > 0 ? value : NULL;
}

static gboolean
check_length (const char *name, gint64 count, guint expected, GError **error)
{
  return count == expected ||
         CLIKA_FAIL (error, INVALID_MODEL, "%s has %" G_GINT64_FORMAT " entries, and must have %u",
                     name, count, expected);
}

static gboolean
read_floats (const ClikaValue *value, const char *name, guint count, float *floats, GError **error)
{
  if (!check_length (name, value ? clika_value_count (value) : 0, count, error) ||
      (value && !clika_rule_check_known (value, error)))
    return FALSE;
  for (guint i = 0; value && i < count; i++)
    floats[i] = (float) clika_value_float_element (value, i);
  return TRUE;
}

static ClikaDim
size_from_float (float size)
{
  return clika_dim (size >= 0 && size < 0x1p62F ? (gint64) size : CLIKA_DIM_INVALID);
}

/* Whole numbers and small binary fractions stay symbolic, and so does the inverse of a whole number
 * if it was rounded up. Other scales depend on how the product rounds in float32. */
static ClikaDim
scale_size (ClikaDim size, float scale)
{
  for (int divisor = 1; divisor <= 64 && scale <= 1024; divisor *= 2) {
    float factor = scale * (float) divisor;

    if (factor == floorf (factor))
      return clika_dim_floor_div (clika_dim_mul (size, clika_dim ((gint64) factor)),
                                  clika_dim (divisor));
  }

  double whole = round (1.0 / scale);
  if (whole <= MAX_EXACT_SIZE && (float) (1 / whole) == scale && scale * whole >= 1 &&
      clika_dim_less (size, clika_dim (MAX_EXACT_SIZE)))
    return clika_dim_floor_div (size, clika_dim ((gint64) whole));
  return size_from_float (scale * (float) clika_dim_fix (size));
}

static gboolean
apply_scales (ClikaNode *node, const Axes *axes, ClikaShape *shape, GError **error)
{
  ClikaResizeParams *params = node->params;
  float given[CLIKA_MAX_RANK] = {0};
  const float *scales = given;

  if (node->opset < 9) {
    gsize count = 0;

    scales = clika_attribute_floats (node, "scales", &count);
    if (!check_length ("scales", (gint64) count, axes->count, error))
      return FALSE;
  } else if (!read_floats (optional_input (node, node->opset < 11 ? 1 : 2), "scales", axes->count,
                           given, error))
    return FALSE;

  for (guint i = 0; i < axes->count; i++) {
    if (!(scales[i] > 0))
      return CLIKA_FAIL (error, INVALID_MODEL, "the scales must be positive");
    params->scale[axes->list[i]] = scales[i];
    shape->dims[axes->list[i]] = scale_size (shape->dims[axes->list[i]], scales[i]);
  }
  return TRUE;
}

static void
keep_aspect_ratio (ClikaResizeParams *params, AspectPolicy policy, const Axes *axes,
                   const ClikaDimList *sizes, ClikaShape *shape)
{
  float scale = policy == NOT_LARGER ? INFINITY : 0;

  for (guint i = 0; i < axes->count; i++)
    scale = (policy == NOT_LARGER ? fminf : fmaxf) (
        scale, (float) clika_dim_fix (sizes->items[i]) /
                   (float) clika_dim_fix (shape->dims[axes->list[i]]));
  for (guint i = 0; i < axes->count; i++) {
    ClikaDim *size = &shape->dims[axes->list[i]];

    params->scale[axes->list[i]] = scale;
    *size = size_from_float (roundf (scale * (float) size->hint));
  }
}

static gboolean
apply_sizes (ClikaNode *node, const Axes *axes, ClikaShape *shape, GError **error)
{
  static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
  ClikaResizeParams *params = node->params;
  guint policy = STRETCH;
  ClikaDimList sizes;

  if (optional_input (node, 2))
    return CLIKA_FAIL (error, INVALID_MODEL, "it has both scales and sizes");
  if (!clika_rule_input_list (node, 3, &sizes, error) ||
      !check_length ("sizes", sizes.count, axes->count, error) ||
      !clika_rule_choice (node, "keep_aspect_ratio_policy", policies, &policy, error))
    return FALSE;
  if (policy != STRETCH) {
    keep_aspect_ratio (params, policy, axes, &sizes, shape);
    return TRUE;
  }
  for (guint i = 0; i < axes->count; i++) {
    ClikaDim *size = &shape->dims[axes->list[i]];

    if (clika_dim_less (*size, clika_dim_min (sizes.items[i], clika_dim (1))))
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "axis %u is empty", axes->list[i]);
    params->scale[axes->list[i]] = 0;
    *size = sizes.items[i];
  }
  return TRUE;
}

static gboolean
read_region (const ClikaNode *node, const Axes *axes, GError **error)
{
  ClikaResizeParams *params = node->params;
  float region[2 * CLIKA_MAX_RANK] = {0};

  if (params->coordinates != CLIKA_COORDINATES_TF_CROP_AND_RESIZE)
    return TRUE;
  if (!read_floats (optional_input (node, 1), "roi", 2 * axes->count, region, error))
    return FALSE;
  for (guint i = 0; i < axes->count; i++) {
    params->region_start[axes->list[i]] = region[i];
    params->region_end[axes->list[i]] = region[axes->count + i];
  }
  return TRUE;
}

static gboolean
infer_resize (ClikaNode *node, GError **error)
{
  ClikaShape shape = node->inputs[0]->shape;
  ClikaDimList listed;
  guint bits = 0;
  Axes axes;

  if (!read_modes (node, node->params, error) ||
      !clika_rule_attribute_list (node, "axes", &listed, error) ||
      !clika_rule_axes (&listed, shape.rank, axes.list, &bits, error))
    return FALSE;
  axes.count = listed.count;
  if (!read_region (node, &axes, error) ||
      !(optional_input (node, 3) ? apply_sizes : apply_scales) (node, &axes, &shape, error))
    return FALSE;
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  return TRUE;
}

const ClikaOperator clika_resize_operators[] = {
    {CLIKA_SCHEMA ("Resize", 1, 4, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (ClikaResizeParams), .infer = infer_resize,
     .reference = clika_resize_run},
    {CLIKA_SCHEMA ("Upsample", 1, 2, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (ClikaResizeParams), .infer = infer_resize,
     .reference = clika_resize_run},
    {0},
};
