#include "engine/operators/attention.h"

#include "engine/devices/context.h"
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/match.h"

/* The float32 kernel's grid goes through the values' depth on an axis that is short. */
#define MAX_VALUE_DEPTH (1 << 20)

static gboolean
has_heads_within (const ClikaNode *node, guint index, gint64 limit)
{
  return !clika_dim_less (clika_dim (limit), node->inputs[index]->shape.dims[3]);
}

gboolean
clika_cuda_is_wide_attention (const ClikaNode *node)
{
  return clika_node_is (node, "clika.Attention") &&
         has_heads_within (node, CLIKA_ATTENTION_KEYS, CLIKA_CUDA_MAX_HEAD) &&
         has_heads_within (node, CLIKA_ATTENTION_VALUES, CLIKA_CUDA_MAX_HEAD);
}

static gboolean
supports (const ClikaNode *node)
{
  const ClikaValue *mask = clika_node_input (node, CLIKA_ATTENTION_MASK);

  return (!mask || mask->type == CLIKA_TYPE_FLOAT32) &&
         has_heads_within (node, CLIKA_ATTENTION_VALUES, MAX_VALUE_DEPTH);
}

static ClikaLayoutRule
get_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index <= CLIKA_ATTENTION_VALUES ? CLIKA_LAYOUT_ROWS : CLIKA_LAYOUT_ANY;
}

static gboolean
prepare (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  gboolean on_tensor_cores = setup->context->precision == CLIKA_PRECISION_AUTO &&
                             clika_cuda_is_wide_attention (setup->node);

  setup->label = on_tensor_cores ? "tensor attention" : "float32 attention";
  setup->prepared = g_memdup2 (&on_tensor_cores, sizeof on_tensor_cores);
  return TRUE;
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaAttentionParams *params = call->params;
  const ClikaView *keys = &call->inputs[CLIKA_ATTENTION_KEYS], *output = call->outputs;
  ClikaView mask = clika_attention_get_mask (call);
  ClikaCudaAttention attention = {
      .batch = (int) output->shape[0],
      .n_heads = (int) output->shape[1],
      .n_key_heads = (int) keys->shape[1],
      .n_queries = (int) output->shape[2],
      .n_keys = (int) keys->shape[2],
      .depth = (int) keys->shape[3],
      .value_depth = (int) output->shape[3],
      .output = clika_cuda_operand (output),
      .queries = clika_cuda_operand (&call->inputs[CLIKA_ATTENTION_QUERIES]),
      .keys = clika_cuda_operand (keys),
      .values = clika_cuda_operand (&call->inputs[CLIKA_ATTENTION_VALUES]),
      .mask = clika_cuda_operand (&mask),
      .lengths = clika_cuda_operand (clika_call_input (call, CLIKA_ATTENTION_LENGTHS)),
      .shifts = clika_cuda_operand (clika_call_input (call, CLIKA_ATTENTION_SHIFTS)),
      .scale = params->scale,
      .cap = params->cap,
      .before = params->before,
      .after = params->after,
      .position = clika_dim_evaluate (params->offset, call->dim_values),
      .zero_when_blind = params->zero_when_blind,
      .on_tensor_cores = *(const gboolean *) call->prepared,
  };

  clika_cuda->operators->attend (call->queue, &attention);
  return TRUE;
}

const ClikaKernel clika_cuda_attention_kernels[] = {
    {
        .op = "clika.Attention",
        .supports = supports,
        .input_rule = get_rule,
        .output_rule = CLIKA_LAYOUT_ROWS,
        .prepare = prepare,
        .run = run,
    },
    {0},
};
