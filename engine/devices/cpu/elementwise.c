/* Float32 arithmetic on two operands, and activations that no convolution took in. */
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"

typedef struct {
  const ClikaElementwiseKernels *kernels;
  ClikaActivation activation;
  ClikaBinary binary;
} Prepared;

static gboolean
supports_binary (const ClikaNode *node)
{
  ClikaBinary binary;

  return clika_node_as_binary (node, &binary);
}

static gboolean
supports_activation (const ClikaNode *node)
{
  ClikaActivation activation;

  return clika_node_as_activation (node, &activation);
}

static gboolean
prepare (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  Prepared *prepared = setup->prepared = g_new0 (Prepared, 1);

  prepared->kernels = clika_cpu_get_kernels (setup->context)->elementwise;
  clika_node_as_activation (setup->node, &prepared->activation);
  clika_node_as_binary (setup->node, &prepared->binary);
  return TRUE;
}

static gboolean
run_binary (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const Prepared *prepared = call->prepared;
  ClikaLoops loops;

  clika_call_fill_loops (call, 2, &loops);
  prepared->kernels->combine (&loops, prepared->binary, call->team);
  return TRUE;
}

static gboolean
run_activation (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const Prepared *prepared = call->prepared;
  ClikaLoops loops;

  clika_call_fill_loops (call, 1, &loops);
  prepared->kernels->activate (&loops, prepared->activation, call->team);
  return TRUE;
}

const ClikaKernel clika_cpu_elementwise_kernels[] = {
    {
        .label = "activation",
        .supports = supports_activation,
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = prepare,
        .run = run_activation,
    },
    {
        .label = "elementwise",
        .supports = supports_binary,
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = prepare,
        .run = run_binary,
    },
    {0},
};
