#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/pooling.h"
#include "engine/operators/rule.h"

static gboolean
infer_pool (ClikaNode *node, GError **error)
{
  ClikaPoolParams *params = node->params;
  const ClikaWindow *window = &params->window;
  ClikaShape shape;

  params->count_pads = clika_attribute_int (node, "count_include_pad", 0) != 0;
  params->column_major_indices = clika_attribute_int (node, "storage_order", 0) != 0;
  params->order = clika_rule_norm_order (node);
  if (!clika_rule_check_types (node, 0, 1, *(const ClikaTypeClass *) node->op->variant, error) ||
      !clika_window_infer (node, NULL, clika_attribute_int (node, "ceil_mode", 0) != 0,
                           &params->window, &shape, error))
    return FALSE;
  /* Pads that depend on the input's size come from auto_pad, and are never this large. */
  for (guint i = 0; i < window->rank; i++)
    if (MAX (window->pad_begin[i].hint, window->pad_end[i].hint) >
        (window->kernel[i] - 1) * window->dilation[i])
      return CLIKA_FAIL (error, INVALID_MODEL, "pads must be smaller than the kernel");
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  clika_rule_set_output (node, 1, CLIKA_TYPE_INT64, &shape);
  return TRUE;
}

/* The taps of one window that fall inside the input. */
typedef struct {
  ClikaView taps; /* a shape, and strides in the input */
  gint64 first;   /* the offset in the input */
  double count_with_pads;
} Patch;

/* How many taps from @start lie below @limit. */
static gint64
taps_below (const ClikaWindow *window, guint axis, gint64 start, gint64 limit)
{
  gint64 dilation = window->dilation[axis];

  return MIN (window->kernel[axis], (MAX (limit - start, 0) + dilation - 1) / dilation);
}

static Patch
find_patch (const ClikaCall *call, const gint64 *position)
{
  const ClikaWindow *window = &((const ClikaPoolParams *) call->params)->window;
  const ClikaView *input = call->inputs;
  Patch patch = {.taps.rank = window->rank,
                 .first = position[0] * input->strides[0] + position[1] * input->strides[1],
                 .count_with_pads = 1};

  for (guint i = 0; i < window->rank; i++) {
    gint64 size = input->shape[2 + i];
    gint64 start = position[2 + i] * window->stride[i] -
                   clika_dim_evaluate (window->pad_begin[i], call->dim_values);
    gint64 skipped = taps_below (window, i, start, 0);

    patch.taps.shape[i] = taps_below (window, i, start, size) - skipped;
    patch.taps.strides[i] = window->dilation[i] * input->strides[2 + i];
    patch.first += (start + skipped * window->dilation[i]) * input->strides[2 + i];
    patch.count_with_pads *= (double) taps_below (
        window, i, start, size + clika_dim_evaluate (window->pad_end[i], call->dim_values));
  }
  return patch;
}

static gint64
tap_offset (const Patch *patch, const ClikaCursor *tap)
{
  return patch->first + clika_broadcast_offset (&patch->taps, tap->index, patch->taps.rank);
}

/* @offset with the spatial axes in reverse order. */
static gint64
to_column_major (const ClikaView *input, gint64 offset)
{
  gint64 within = 0;

  for (guint axis = input->rank - 1; axis >= 2; axis--) {
    within = within * input->shape[axis] + offset % input->shape[axis];
    offset /= input->shape[axis];
  }
  return offset * clika_view_product (input, 2, input->rank) + within;
}

static gboolean
run_max (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaPoolParams *params = call->params;
  const ClikaView *input = call->inputs, *output = call->outputs;

  CLIKA_FOR_EACH (at, output) {
    Patch patch = find_patch (call, at.index);
    gint64 best = -1;

    CLIKA_FOR_EACH (tap, &patch.taps)
      if (best < 0 || clika_compare (input, tap_offset (&patch, &tap), input, best) &
                          (CLIKA_ORDER_GREATER | CLIKA_ORDER_FIRST_NAN))
        best = tap_offset (&patch, &tap);

    /* A dilated window can miss the input. */
    if (best < 0)
      clika_set_limit (output, at.flat, CLIKA_ORDER_LESS);
    else
      clika_copy_elements (output, at.flat, input, best, 1);
    if (clika_call_output (call, 1))
      clika_set_int (&call->outputs[1], at.flat,
                     params->column_major_indices && best >= 0 ? to_column_major (input, best)
                                                               : best);
  }
  return TRUE;
}

static gboolean
run_average (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaPoolParams *params = call->params;

  CLIKA_FOR_EACH (at, call->outputs) {
    Patch patch = find_patch (call, at.index);
    double count =
        params->count_pads ? patch.count_with_pads : (double) clika_view_count (&patch.taps);
    double sum = 0;

    CLIKA_FOR_EACH (tap, &patch.taps)
      sum += clika_get_float (call->inputs, tap_offset (&patch, &tap));
    clika_set_float (call->outputs, at.flat, sum / fmax (count, 1));
  }
  return TRUE;
}

static gboolean
run_norm (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  double order = ((const ClikaPoolParams *) call->params)->order;

  CLIKA_FOR_EACH (at, call->outputs) {
    Patch patch = find_patch (call, at.index);
    double sum = 0;

    CLIKA_FOR_EACH (tap, &patch.taps)
      sum += pow (fabs (clika_get_float (call->inputs, tap_offset (&patch, &tap))), order);
    clika_set_float (call->outputs, at.flat, pow (sum, 1 / order));
  }
  return TRUE;
}

const ClikaOperator clika_pooling_operators[] = {
    {CLIKA_SCHEMA ("MaxPool", 1, 1, 2), .params_size = sizeof (ClikaPoolParams),
     .infer = infer_pool, .reference = run_max, .variant = &(const ClikaTypeClass){CLIKA_NUMBERS}},
    {CLIKA_SCHEMA ("AveragePool", 1, 1, 1), .params_size = sizeof (ClikaPoolParams),
     .infer = infer_pool, .reference = run_average,
     .variant = &(const ClikaTypeClass){CLIKA_FLOATS}},
    {CLIKA_SCHEMA ("LpPool", 1, 1, 1), .params_size = sizeof (ClikaPoolParams), .infer = infer_pool,
     .reference = run_norm, .variant = &(const ClikaTypeClass){CLIKA_FLOATS}},
    {0},
};
