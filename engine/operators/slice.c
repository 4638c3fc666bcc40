#include "engine/operators/slice.h"
#include "engine/operators/rule.h"

/* No axis is this long. Models write "to the end" as anything up to the limits of int64. */
#define FAR ((gint64) 1 << 56)

/* Counts a negative @position from the end, and clamps it to [@low, @high]. */
static ClikaDim
resolve (ClikaDim position, ClikaDim size, gint64 low, ClikaDim high)
{
  if (!position.expression && position.hint >= FAR)
    return high;
  if (!position.expression && position.hint <= -FAR)
    return clika_dim_min (clika_dim (low), high);
  if (clika_dim_less (position, clika_dim (0)))
    position = clika_dim_max (clika_dim_add (position, size), clika_dim (low));
  return clika_dim_min (position, high);
}

/* Changes @size from the input's to the output's. */
static void
slice_axis (ClikaSliceParams *params, guint axis, ClikaDim start, ClikaDim end, gint64 step,
            ClikaDim *size)
{
  ClikaDim high = step > 0 ? *size : clika_dim_sub (*size, clika_dim (1));

  step = CLAMP (step, -FAR, FAR);
  /* ONNX Runtime reads these as "to the end" in either direction, and models rely on it. */
  if (step < 0 && (clika_dim_is (end, G_MAXINT32) || clika_dim_is (end, G_MAXINT64)))
    end = clika_dim (-FAR);
  if (step < 0 || !clika_dim_is (start, 0))
    start = resolve (start, *size, 0, high);
  end = resolve (end, *size, step > 0 ? 0 : -1, high);

  ClikaDim span = step > 0 ? clika_dim_sub (end, start) : clika_dim_sub (start, end);
  if (clika_dim_less (span, clika_dim (1)))
    start = span = clika_dim (0);
  *size = clika_dim_ceil_div (span, clika_dim (ABS (step)));
  params->start[axis] = start;
  /* A step that is never taken must not overflow a stride. */
  params->step[axis] = ABS (step) > G_MAXINT16 && clika_dim_less (*size, clika_dim (2)) ? 1 : step;
}

static gboolean
infer_slice (ClikaNode *node, GError **error)
{
  ClikaSliceParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = input->shape;
  ClikaDimList starts, ends, listed, steps;
  guint axes[CLIKA_MAX_RANK], bits = 0;

  if (!clika_rule_list (node, "starts", 1, 10, &starts, error) ||
      !clika_rule_list (node, "ends", 2, 10, &ends, error) ||
      !clika_rule_list (node, "axes", 3, 10, &listed, error) ||
      !clika_rule_input_list (node, 4, &steps, error) ||
      !clika_rule_require_list (&starts, "starts", error) ||
      !clika_rule_axes (&listed, shape.rank, axes, &bits, error))
    return FALSE;
  if (ends.count != starts.count || (steps.present && steps.count != starts.count) ||
      (listed.present ? listed.count != starts.count : listed.count < starts.count))
    return CLIKA_FAIL (error, INVALID_MODEL, "starts, ends, axes and steps differ in length");

  for (guint axis = 0; axis < shape.rank; axis++)
    params->step[axis] = 1;
  for (guint i = 0; i < starts.count; i++) {
    gint64 step = steps.present ? clika_dim_fix (steps.items[i]) : 1;

    if (step == 0)
      return CLIKA_FAIL (error, INVALID_MODEL, "a step is 0");
    slice_axis (params, axes[i], starts.items[i], ends.items[i], step, &shape.dims[axes[i]]);
  }
  clika_rule_set_output (node, 0, input->type, &shape);

  return TRUE;
}

static void
view_slice (const ClikaNode *node, guint index G_GNUC_UNUSED, ClikaLayout *layout)
{
  const ClikaSliceParams *params = node->params;

  for (guint axis = 0; axis < node->inputs[0]->shape.rank; axis++) {
    layout->offset =
        clika_dim_add (layout->offset, clika_dim_mul (params->start[axis], layout->strides[axis]));
    layout->strides[axis] = clika_dim_mul (layout->strides[axis], clika_dim (params->step[axis]));
  }
}

const ClikaOperator clika_slice_operators[] = {
    {CLIKA_SCHEMA ("Slice", 1, 5, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (ClikaSliceParams), .infer = infer_slice, .view = view_slice},
    {0},
};
