/* RNN, GRU and LSTM with constant weights and the usual activations. */
#include "engine/operators/recurrent.h"

#include <math.h>

#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/plain.h"

typedef struct {
  const ClikaRecurrentKernels *kernels;
  const float *packed;
} Prepared;

static gboolean
is_weight (guint index)
{
  return index >= CLIKA_RECURRENT_WEIGHTS && index <= CLIKA_RECURRENT_BIAS;
}

static gboolean
has_usual_functions (const ClikaRecurrentParams *params, guint direction)
{
  const ClikaActivation *gate = &params->functions[0][0].activation;

  for (guint i = 0; i < MAX (params->gates - 1, 1); i++) {
    const ClikaActivation *own = &params->functions[direction][i].activation;

    if (i > 0 || params->gates == 1
            ? own->kind != CLIKA_ACTIVATION_TANH
            : own->kind != gate->kind || own->alpha != gate->alpha || own->beta != gate->beta ||
                  (own->kind != CLIKA_ACTIVATION_SIGMOID &&
                   own->kind != CLIKA_ACTIVATION_HARD_SIGMOID))
      return FALSE;
  }
  return TRUE;
}

static gboolean
supports (const ClikaNode *node)
{
  const ClikaRecurrentParams *params = node->params;

  for (guint i = 0; i < node->n_inputs; i++)
    if (is_weight (i) && node->inputs[i] && !node->inputs[i]->constant)
      return FALSE;
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT32 && params->hidden > 0 &&
         params->clip == INFINITY && !params->input_forget &&
         !clika_node_input (node, CLIKA_RECURRENT_PEEPHOLES) && has_usual_functions (params, 0) &&
         has_usual_functions (params, params->direction == CLIKA_RECURRENT_BIDIRECTIONAL);
}

static ClikaLayoutRule
get_input_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return is_weight (index)                ? CLIKA_LAYOUT_PACKED
         : index == CLIKA_RECURRENT_INPUT ? CLIKA_LAYOUT_ANY
                                          : CLIKA_LAYOUT_ROWS;
}

static ClikaVectors
get_state (const ClikaCall *call, const ClikaView *view)
{
  gboolean batch_first = ((const ClikaRecurrentParams *) call->params)->batch_first;

  return view ? (ClikaVectors){view->data, 0, view->strides[batch_first],
                               view->strides[!batch_first]}
              : (ClikaVectors){0};
}

static ClikaRecurrent
describe (const ClikaCall *call)
{
  const ClikaRecurrentParams *params = call->params;
  const ClikaView *lengths = clika_call_input (call, CLIKA_RECURRENT_LENGTHS);
  ClikaView input = clika_recurrent_view (params, call->inputs);
  ClikaView sequence = clika_recurrent_view (params, call->outputs);
  ClikaCell gru = params->linear_before_reset ? CLIKA_CELL_GRU : CLIKA_CELL_GRU_RESET_FIRST;

  return (ClikaRecurrent){
      .cell = params->gates == 4   ? CLIKA_CELL_LSTM
              : params->gates == 3 ? gru
                                   : CLIKA_CELL_PLAIN,
      .gate = params->functions[0][0].activation,
      .steps = input.shape[0],
      .directions = sequence.shape[1],
      .batch = input.shape[1],
      .inputs = input.shape[2],
      .hidden = params->hidden,
      .starts_backwards = clika_recurrent_runs_backwards (params, 0),
      .lengths = lengths ? lengths->data : NULL,
      .input = {input.data, input.strides[0], 0, input.strides[1]},
      .input_stride = input.strides[2],
      .first_hidden = get_state (call, clika_call_input (call, CLIKA_RECURRENT_INITIAL_HIDDEN)),
      .first_cell = get_state (call, clika_call_input (call, CLIKA_RECURRENT_INITIAL_CELL)),
      .sequence = {sequence.data, sequence.strides[0], sequence.strides[1], sequence.strides[2]},
      .last_hidden = get_state (call, clika_call_output (call, CLIKA_RECURRENT_LAST_HIDDEN)),
      .last_cell = get_state (call, clika_call_output (call, CLIKA_RECURRENT_LAST_CELL)),
  };
}

static void
pack_weights (const ClikaKernelSetup *setup, gpointer packed)
{
  const ClikaCall *call = setup->call;
  const ClikaView *bias = clika_call_input (call, CLIKA_RECURRENT_BIAS);
  ClikaRecurrent layer = describe (call);

  ((const Prepared *) setup->prepared)
      ->kernels->pack (&layer, call->inputs[CLIKA_RECURRENT_WEIGHTS].data,
                       call->inputs[CLIKA_RECURRENT_RECURRENCE].data, bias ? bias->data : NULL,
                       packed);
}

static gboolean
prepare (ClikaKernelSetup *setup, GError **error)
{
  const ClikaCpuKernels *set = clika_cpu_get_kernels (setup->context);
  Prepared *prepared = setup->prepared = g_new0 (Prepared, 1);
  ClikaRecurrent layer = describe (setup->call);
  g_autofree char *format = g_strdup_printf ("%s recurrent %d", set->name, layer.cell);

  prepared->kernels = set->recurrent;
  prepared->packed =
      clika_kernel_pack (setup, format, set->recurrent->packed_size (&layer), pack_weights, error);
  return prepared->packed != NULL;
}

static gsize
get_scratch_size (const ClikaCall *call, G_GNUC_UNUSED int team_size)
{
  ClikaRecurrent layer = describe (call);

  return ((const Prepared *) call->prepared)->kernels->scratch_size (&layer);
}

static gboolean
run (const ClikaCall *call, GError **error)
{
  const Prepared *prepared = call->prepared;
  ClikaRecurrent layer = describe (call);

  for (gint64 i = 0; layer.lengths && i < layer.batch; i++)
    if (!clika_check_sequence_length (layer.lengths[i], layer.steps, error))
      return FALSE;
  layer.packed = prepared->packed;
  prepared->kernels->run (&layer, call->scratch, call->team);
  return TRUE;
}

#define KERNEL(name)                                                                        \
  {                                                                                         \
    .op = (name), .label = "recurrent", .supports = supports, .input_rule = get_input_rule, \
    .output_rule = CLIKA_LAYOUT_ROWS, .prepare = prepare, .scratch_size = get_scratch_size, \
    .run = run,                                                                             \
  }

const ClikaKernel clika_cpu_recurrent_kernels[] = {
    KERNEL ("RNN"),
    KERNEL ("GRU"),
    KERNEL ("LSTM"),
    {0},
};
