/* Element-wise formulas, copies, and Pad, which is copies. */
#include "engine/devices/cuda/cuda.h"
#include "engine/devices/operands.h"
#include "engine/operators/formula.h"
#include "engine/operators/match.h"
#include "engine/operators/pad.h"

static void
map (const ClikaCall *call, const ClikaFormula *formula, const ClikaView *output,
     const ClikaView *inputs, guint n_inputs)
{
  ClikaView views[CLIKA_CUDA_MAX_OPERANDS] = {*output};

  if (clika_view_count (output) == 0)
    return;
  for (guint i = 0; i < n_inputs; i++)
    views[1 + i] = clika_view_broadcast (&inputs[i], output);

  ClikaCudaLoops loops = clika_cuda_simplest_loops (views, 1 + n_inputs);
  clika_cuda->operators->map (call->queue, &loops, formula);
}

static gboolean
supports_formula (const ClikaNode *node)
{
  const guint numbers = 1U << CLIKA_NUMBER_FLOAT32 | 1U << CLIKA_NUMBER_INT32 |
                        1U << CLIKA_NUMBER_INT64 | 1U << CLIKA_NUMBER_UINT8 |
                        1U << CLIKA_NUMBER_BOOL;
  ClikaFormula formula;

  if (!clika_node_as_formula (node, &formula))
    return FALSE;
  for (int i = 0; i < formula.n_terms; i++)
    if (!(numbers >> formula.terms[i].result_type & 1))
      return FALSE;
  return TRUE;
}

static gboolean
prepare_formula (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  return clika_node_as_formula (setup->node, setup->prepared = g_new0 (ClikaFormula, 1));
}

static gboolean
run_formula (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  map (call, call->prepared, call->outputs, call->inputs, call->n_inputs);
  return TRUE;
}

static void
copy_view (const ClikaCall *call, const ClikaView *to, const ClikaView *from)
{
  map (call, &(ClikaFormula){0}, to, from, 1);
}

static gboolean
run_copy (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  copy_view (call, &call->outputs[0], &call->inputs[0]);
  return TRUE;
}

static gboolean
widens (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT16 &&
         node->outputs[0]->type == CLIKA_TYPE_FLOAT32;
}

static void
pack_fill (const ClikaKernelSetup *setup, gpointer packed)
{
  *(float *) packed = (float) ((const ClikaPadParams *) setup->node->params)->value;
}

static gboolean
prepare_pad (ClikaKernelSetup *setup, GError **error)
{
  g_autofree char *format =
      g_strdup_printf ("fill %a", ((const ClikaPadParams *) setup->node->params)->value);
  ClikaView fill = {
      .data = (gpointer) clika_kernel_pack (setup, format, sizeof (float), pack_fill, error),
      .type = CLIKA_TYPE_FLOAT32};

  setup->prepared = g_memdup2 (&fill, sizeof fill);
  return fill.data != NULL;
}

static gboolean
run_pad (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  clika_pad_by_copying (call, call->prepared, copy_view);
  return TRUE;
}

static gboolean
pads_from_inside (const ClikaNode *node)
{
  return ((const ClikaPadParams *) node->params)->mode != CLIKA_PAD_CONSTANT;
}

static gboolean
run_pad_from_inside (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  clika_pad_from_inside (call, copy_view);
  return TRUE;
}

const ClikaKernel clika_cuda_elementwise_kernels[] = {
    {.op = "clika.Copy", .label = "copy", CLIKA_CUDA_ANY_STRIDES, .run = run_copy},
    {.op = "Cast", .label = "copy", .supports = widens, CLIKA_CUDA_ANY_STRIDES, .run = run_copy},
    {.op = "Pad",
     .label = "pad",
     .supports = clika_node_is_constant_pad,
     CLIKA_CUDA_ANY_STRIDES,
     .prepare = prepare_pad,
     .run = run_pad},
    {.op = "Pad",
     .label = "pad",
     .supports = pads_from_inside,
     CLIKA_CUDA_ANY_STRIDES,
     .run = run_pad_from_inside},
    {.label = "formula",
     .supports = supports_formula,
     CLIKA_CUDA_ANY_STRIDES,
     .prepare = prepare_formula,
     .run = run_formula},
    {0},
};
