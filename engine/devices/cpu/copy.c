/* Operators that only move elements: clika.Copy and Pad. */
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/pad.h"
#include "engine/operators/plain.h"

static gboolean
run_copy (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  clika_cpu_copy_view (call, &call->outputs[0], &call->inputs[0]);
  return TRUE;
}

static gboolean
run_pad (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaPadParams *params = call->params;
  union {
    gint64 integer;
    double wide;
    float narrow;
  } element;
  ClikaView fill = {.data = &element, .type = call->outputs->type};

  if (clika_type_is_float (fill.type))
    clika_set_float (&fill, 0, params->value);
  else
    clika_set_int (&fill, 0, params->integer_value);
  clika_pad_by_copying (call, &fill, clika_cpu_copy_view);
  return TRUE;
}

static gboolean
has_constant (const ClikaNode *node)
{
  return ((const ClikaPadParams *) node->params)->mode == CLIKA_PAD_CONSTANT;
}

static gboolean
run_pad_from_inside (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  clika_pad_from_inside (call, clika_cpu_copy_view);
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
        .supports = has_constant,
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = clika_cpu_prepare_plain,
        .run = run_pad,
    },
    {
        .op = "Pad",
        .label = "pad",
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = clika_cpu_prepare_plain,
        .run = run_pad_from_inside,
    },
    {0},
};
