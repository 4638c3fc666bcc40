#include "engine/operators/window.h"
#include "engine/operators/rule.h"

/* For every size of a window, so that kernels can work with int. */
#define MAX_WINDOW (1 << 24)

typedef enum {
  PADS_GIVEN,
  PADS_SAME_UPPER,
  PADS_SAME_LOWER,
  PADS_VALID,
} AutoPad;

/* Leaves @numbers alone when the attribute is absent. */
static gboolean
read_numbers (ClikaNode *node, const char *name, guint count, gint64 least, gint64 *numbers,
              GError **error)
{
  gsize present = 0;
  const gint64 *given = clika_attribute_ints (node, name, &present);

  if (present > 0 && present != count)
    return CLIKA_FAIL (error, INVALID_MODEL, "%s has %zu entries, and must have %u", name, present,
                       count);
  for (guint i = 0; i < count; i++) {
    if (present > 0)
      numbers[i] = given[i];
    if (numbers[i] < least || numbers[i] > MAX_WINDOW)
      return CLIKA_FAIL (error, INVALID_MODEL,
                         "%s is missing or out of range: its entries must be %" G_GINT64_FORMAT
                         " to %d",
                         name, least, MAX_WINDOW);
  }
  return TRUE;
}

static gboolean
read_window (ClikaNode *node, const ClikaValue *input, const ClikaShape *weights,
             ClikaWindow *window, guint *auto_pad, GError **error)
{
  static const char *const auto_pads[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL};
  gint64 pads[2 * CLIKA_MAX_SPATIAL_RANK] = {0};

  if (!clika_rule_check_rank (input, 3, 2 + CLIKA_MAX_SPATIAL_RANK, error))
    return FALSE;
  if (weights && weights->rank != input->shape.rank)
    return clika_rule_mismatch (&input->shape, weights, "of input and weights differ in rank",
                                error);

  guint rank = window->rank = input->shape.rank - 2;
  for (guint i = 0; i < rank; i++) {
    window->kernel[i] = weights ? clika_dim_fix (weights->dims[2 + i]) : 0;
    window->stride[i] = window->dilation[i] = 1;
  }
  if (!read_numbers (node, "kernel_shape", rank, 1, window->kernel, error) ||
      !read_numbers (node, "strides", rank, 1, window->stride, error) ||
      !read_numbers (node, "dilations", rank, 1, window->dilation, error) ||
      !read_numbers (node, "pads", 2 * rank, 0, pads, error) ||
      (*clika_attribute_string (node, "auto_pad", "") &&
       !clika_rule_choice (node, "auto_pad", auto_pads, auto_pad, error)))
    return FALSE;

  for (guint i = 0; i < rank; i++) {
    if (weights && window->kernel[i] != weights->dims[2 + i].hint)
      return CLIKA_FAIL (error, INVALID_MODEL, "kernel_shape is not that of the weights");
    if (clika_window_span (window, i) > MAX_WINDOW)
      return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the dilated kernel is longer than %d", MAX_WINDOW);
    if (clika_dim_less (input->shape.dims[2 + i], clika_dim (1)))
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "the input is empty along axis %u", 2 + i);
    window->pad_begin[i] = clika_dim (*auto_pad == PADS_GIVEN ? pads[i] : 0);
    window->pad_end[i] = clika_dim (*auto_pad == PADS_GIVEN ? pads[rank + i] : 0);
  }
  return TRUE;
}

static gboolean
is_same (AutoPad auto_pad)
{
  return auto_pad == PADS_SAME_UPPER || auto_pad == PADS_SAME_LOWER;
}

/* A negative total goes to the end. */
static void
share_pads (ClikaWindow *window, guint axis, ClikaDim total, AutoPad auto_pad)
{
  ClikaDim shared = clika_dim_max (total, clika_dim (0));

  window->pad_begin[axis] = auto_pad == PADS_SAME_UPPER
                                ? clika_dim_floor_div (shared, clika_dim (2))
                                : clika_dim_ceil_div (shared, clika_dim (2));
  window->pad_end[axis] = clika_dim_sub (total, window->pad_begin[axis]);
}

static gboolean
check_output (const ClikaValue *input, const ClikaShape *output, GError **error)
{
  for (guint axis = 2; axis < output->rank; axis++)
    if (clika_dim_less (output->dims[axis], clika_dim (1))) {
      g_autofree char *shape = clika_shape_format (&input->shape);
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "the input %s is too small along axis %u", shape,
                         axis);
    }
  return TRUE;
}

static ClikaDim
pad_for_same (ClikaWindow *window, guint axis, ClikaDim size, AutoPad auto_pad)
{
  ClikaDim stride = clika_dim (window->stride[axis]);
  ClikaDim total = clika_dim (clika_window_span (window, axis) - stride.hint);

  /* With a stride of 1 the pads do not depend on the size. */
  if (stride.hint > 1) {
    ClikaDim result = clika_dim_ceil_div (size, stride);

    total = clika_dim_add (total, clika_dim_sub (clika_dim_mul (result, stride), size));
    size = result;
  }
  share_pads (window, axis, clika_dim_max (total, clika_dim (0)), auto_pad);
  return size;
}

static ClikaDim
count_windows (const ClikaWindow *window, guint axis, ClikaDim size, gboolean ceil_mode)
{
  ClikaDim stride = clika_dim (window->stride[axis]);
  gint64 begin = window->pad_begin[axis].hint, end = window->pad_end[axis].hint;
  ClikaDim room = clika_dim_add (
      size, clika_dim (begin + end - clika_window_span (window, axis) + stride.hint));

  if (!ceil_mode)
    return clika_dim_floor_div (room, stride);
  /* No window starts in the end pad. */
  return clika_dim_ceil_div (clika_dim_min (room, clika_dim_add (size, clika_dim (begin))), stride);
}

gboolean
clika_window_infer_over (ClikaNode *node, const ClikaValue *input, const ClikaShape *weights,
                         gboolean ceil_mode, ClikaWindow *window, ClikaShape *output,
                         GError **error)
{
  guint auto_pad = PADS_GIVEN;

  if (!read_window (node, input, weights, window, &auto_pad, error))
    return FALSE;
  *output = input->shape;
  for (guint i = 0; i < window->rank; i++) {
    ClikaDim *size = &output->dims[2 + i];

    *size = is_same (auto_pad) ? pad_for_same (window, i, *size, auto_pad)
                               : count_windows (window, i, *size, ceil_mode);
  }
  return check_output (input, output, error);
}

gboolean
clika_window_infer (ClikaNode *node, const ClikaShape *weights, gboolean ceil_mode,
                    ClikaWindow *window, ClikaShape *output, GError **error)
{
  return clika_window_infer_over (node, node->inputs[0], weights, ceil_mode, window, output, error);
}

gboolean
clika_window_infer_transposed (ClikaNode *node, const ClikaShape *weights, ClikaWindow *window,
                               ClikaShape *output, GError **error)
{
  guint auto_pad = PADS_GIVEN;
  gint64 extra[CLIKA_MAX_SPATIAL_RANK] = {0};
  gint64 wanted[2 + CLIKA_MAX_SPATIAL_RANK] = {0};
  gsize n_wanted = 0;

  if (!read_window (node, node->inputs[0], weights, window, &auto_pad, error))
    return FALSE;
  *output = node->inputs[0]->shape;

  /* Some exporters put the batch and the channels in front. */
  clika_attribute_ints (node, "output_shape", &n_wanted);
  guint skipped = n_wanted == output->rank ? 2 : 0;
  if (!read_numbers (node, "output_padding", window->rank, 0, extra, error) ||
      !read_numbers (node, "output_shape", skipped + window->rank, 0, wanted, error))
    return FALSE;

  for (guint i = 0; i < window->rank; i++) {
    ClikaDim *size = &output->dims[2 + i];
    ClikaDim scaled = clika_dim_mul (*size, clika_dim (window->stride[i]));
    ClikaDim excess = clika_dim (clika_window_span (window, i) - window->stride[i] + extra[i]);

    if (n_wanted > 0) {
      *size = clika_dim (wanted[skipped + i]);
      share_pads (window, i, clika_dim_sub (clika_dim_add (scaled, excess), *size), auto_pad);
    } else {
      if (is_same (auto_pad))
        share_pads (window, i, excess, auto_pad);
      *size = clika_dim_add (
          scaled, clika_dim_sub (excess, clika_dim_add (window->pad_begin[i], window->pad_end[i])));
    }
    window->pad_end[i] = clika_dim_sub (window->pad_end[i], clika_dim (extra[i]));
  }
  return check_output (node->inputs[0], output, error);
}
