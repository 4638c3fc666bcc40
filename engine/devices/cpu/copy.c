/* Operators that only move elements: clika.Copy, and Pad with a constant. */
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/pad.h"

static void
copy_view (const ClikaCall *call, const ClikaView *to, const ClikaView *from)
{
  ClikaView views[] = {*to, clika_view_broadcast (from, to)};

  if (clika_view_count (to) > 0) {
    ClikaLoops loops = clika_views_to_loops (views, G_N_ELEMENTS (views));

    clika_cpu_plain_kernels (call)->copy->run (&loops, clika_type_size (to->type), call->team);
  }
}

static gboolean
run_copy (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  copy_view (call, &call->outputs[0], &call->inputs[0]);
  return TRUE;
}

static gboolean
supports_pad (const ClikaNode *node)
{
  const ClikaPadParams *params = node->params;

  return params->mode == CLIKA_PAD_CONSTANT && node->inputs[0]->type == CLIKA_TYPE_FLOAT32;
}

/* Positions @start to @end - 1 of @axis. */
static ClikaView
narrow (ClikaView view, guint axis, gint64 start, gint64 end)
{
  if (start < end)
    view.data = (float *) view.data + start * view.strides[axis];
  view.shape[axis] = end - start;
  return view;
}

/* Fills the two borders of each axis in turn, and copies the input into what is left. */
static gboolean
run_pad (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaPadParams *params = call->params;
  float value = (float) params->value;
  ClikaView fill = {.data = &value, .type = CLIKA_TYPE_FLOAT32};
  ClikaView input = call->inputs[0], rest = call->outputs[0];

  for (guint axis = 0; axis < rest.rank; axis++) {
    gint64 begin = clika_dim_evaluate (params->begin[axis], call->dim_values);
    gint64 size = rest.shape[axis], start = CLAMP (begin, 0, size);
    gint64 end = begin >= size ? size : CLAMP (begin + input.shape[axis], start, size);
    ClikaView before = narrow (rest, axis, 0, start), after = narrow (rest, axis, end, size);

    copy_view (call, &before, &fill);
    copy_view (call, &after, &fill);
    if (start == end)
      return TRUE;
    rest = narrow (rest, axis, start, end);
    input = narrow (input, axis, start - begin, end - begin);
  }
  copy_view (call, &rest, &input);
  return TRUE;
}

const ClikaKernel clika_cpu_copy_kernels[] = {
    {
        .op = "clika.Copy",
        .label = "copy",
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = clika_cpu_prepare_plain,
        .run = run_copy,
    },
    {
        .op = "Pad",
        .label = "pad",
        .supports = supports_pad,
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = clika_cpu_prepare_plain,
        .run = run_pad,
    },
    {0},
};
