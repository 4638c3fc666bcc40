/* Arithmetic on two operands, activations, copies, and Pad, which is copies. */
#include "engine/devices/cuda/cuda.h"
#include "engine/devices/operands.h"
#include "engine/operators/match.h"
#include "engine/operators/pad.h"

/* Fills in the operands of @map, which has its function. @b may be NULL. */
static void
launch (const ClikaCall *call, ClikaCudaMap map, const ClikaView *output, const ClikaView *a,
        const ClikaView *b)
{
  ClikaView views[] = {*output, clika_view_broadcast (a, output),
                       clika_view_broadcast (b ? b : &(ClikaView){0}, output)};

  if (clika_view_count (output) == 0)
    return;
  clika_views_simplify (views, G_N_ELEMENTS (views));
  map.shape = clika_cuda_shape (&views[0]);
  map.output = clika_cuda_operand (&views[0]);
  map.a = clika_cuda_operand (&views[1]);
  map.b = clika_cuda_operand (&views[2]);
  clika_cuda->operators->map (call->queue, &map);
}

static gboolean
find_function (const ClikaNode *node, ClikaCudaMap *map)
{
  return clika_node_as_activation (node, &map->activation) ||
         clika_node_as_binary (node, &map->binary);
}

static gboolean
supports_function (const ClikaNode *node)
{
  return find_function (node, &(ClikaCudaMap){0});
}

static gboolean
prepare_function (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  find_function (setup->node, setup->prepared = g_new0 (ClikaCudaMap, 1));
  return TRUE;
}

static gboolean
run_function (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaCudaMap *map = call->prepared;

  launch (call, *map, &call->outputs[0], &call->inputs[0],
          map->activation.kind ? NULL : clika_call_input (call, 1));
  return TRUE;
}

static void
copy_view (const ClikaCall *call, const ClikaView *to, const ClikaView *from)
{
  launch (call, (ClikaCudaMap){0}, to, from, NULL);
}

static gboolean
run_copy (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  copy_view (call, &call->outputs[0], &call->inputs[0]);
  return TRUE;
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

#define ANY_STRIDES .input_rule = clika_inputs_any, .output_rule = CLIKA_LAYOUT_ANY

const ClikaKernel clika_cuda_elementwise_kernels[] = {
    {.op = "clika.Copy", .label = "copy", ANY_STRIDES, .run = run_copy},
    {.op = "Pad",
     .label = "pad",
     .supports = clika_node_is_constant_pad,
     ANY_STRIDES,
     .prepare = prepare_pad,
     .run = run_pad},
    {.label = "elementwise",
     .supports = supports_function,
     ANY_STRIDES,
     .prepare = prepare_function,
     .run = run_function},
    {0},
};
