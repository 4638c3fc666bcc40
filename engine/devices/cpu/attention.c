#include "engine/operators/attention.h"

#include "engine/devices/context.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/operators/match.h"

typedef struct {
  const ClikaAttentionKernels *kernels;
  gboolean allows_int16;
} Prepared;

static gboolean
supports (const ClikaNode *node)
{
  for (guint i = 0; i <= CLIKA_ATTENTION_MASK; i++)
    if (clika_node_input (node, i) && node->inputs[i]->type != CLIKA_TYPE_FLOAT32)
      return FALSE;
  return clika_dim_less (clika_dim (0), node->inputs[CLIKA_ATTENTION_KEYS]->shape.dims[3]);
}

static ClikaLayoutRule
get_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index <= CLIKA_ATTENTION_VALUES ? CLIKA_LAYOUT_ROWS : CLIKA_LAYOUT_ANY;
}

static gboolean
prepare (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  Prepared prepared = {clika_cpu_get_kernels (setup->context)->attention,
                       setup->context->precision == CLIKA_PRECISION_AUTO &&
                           !setup->magnifies_errors};

  setup->prepared = g_memdup2 (&prepared, sizeof prepared);
  return TRUE;
}

/* From item @first of the batch on. */
static ClikaHeads
get_heads (const ClikaView *view, gint64 first)
{
  return (ClikaHeads){view->data ? (float *) view->data + first * view->strides[0] : NULL,
                      view->strides[0], view->strides[1], view->strides[2]};
}

static ClikaAttention
describe (const ClikaCall *call, gint64 first)
{
  const ClikaAttentionParams *params = call->params;
  const ClikaView *keys = &call->inputs[CLIKA_ATTENTION_KEYS], *output = call->outputs;
  ClikaView mask = clika_attention_get_mask (call);

  return (ClikaAttention){
      .batch = output->shape[0],
      .n_heads = output->shape[1],
      .n_key_heads = keys->shape[1],
      .n_queries = output->shape[2],
      .n_keys = keys->shape[2],
      .depth = keys->shape[3],
      .value_depth = output->shape[3],
      .queries = get_heads (&call->inputs[CLIKA_ATTENTION_QUERIES], first),
      .keys = get_heads (keys, first),
      .values = get_heads (&call->inputs[CLIKA_ATTENTION_VALUES], first),
      .output = get_heads (output, first),
      .mask = get_heads (&mask, first),
      .mask_key_stride = mask.strides[3],
      .scale = params->scale,
      .cap = params->cap,
      .before = params->before,
      .after = params->after,
      .zero_when_blind = params->zero_when_blind,
      .allows_int16 = ((const Prepared *) call->prepared)->allows_int16,
  };
}

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  ClikaAttention attention = describe (call, 0);

  return ((const Prepared *) call->prepared)->kernels->scratch_size (&attention, team_size);
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  gint64 batch = call->outputs->shape[0];
  gboolean items_differ = clika_call_input (call, CLIKA_ATTENTION_LENGTHS) ||
                          clika_call_input (call, CLIKA_ATTENTION_SHIFTS);

  for (gint64 first = 0, count = items_differ ? 1 : batch; first < batch; first += count) {
    ClikaAttention attention = describe (call, first);

    attention.batch = count;
    attention.n_keys = clika_attention_get_length (call, first);
    attention.position = clika_attention_get_position (call, first);
    ((const Prepared *) call->prepared)->kernels->run (&attention, call->scratch, call->team);
  }
  return TRUE;
}

const ClikaKernel clika_cpu_attention_kernels[] = {
    {
        .op = "clika.Attention",
        .label = "attention",
        .supports = supports,
        .input_rule = get_rule,
        .output_rule = CLIKA_LAYOUT_ROWS,
        .prepare = prepare,
        .scratch_size = get_scratch_size,
        .run = run,
    },
    {0},
};
