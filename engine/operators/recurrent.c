#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/recurrent.h"
#include "engine/operators/rule.h"

typedef struct {
  guint gates, n_functions;
  const char *functions; /* the defaults */
} Variant;

/* The coefficients are handed out in order, to the functions that take one. */
static gboolean
read_functions (ClikaNode *node, guint directions, GError **error)
{
  const Variant *variant = node->op->variant;
  ClikaRecurrentParams *params = node->params;
  g_auto (GStrv) names =
      g_strsplit (clika_attribute_strings (node, "activations", variant->functions), ",", 7);
  guint n_names = g_strv_length (names);
  gsize n_alphas, n_betas;
  const float *alphas = clika_attribute_floats (node, "activation_alpha", &n_alphas);
  const float *betas = clika_attribute_floats (node, "activation_beta", &n_betas);

  if (n_names != variant->n_functions && n_names != 2 * variant->n_functions)
    return CLIKA_FAIL (error, INVALID_MODEL, "it takes %u activations for each direction",
                       variant->n_functions);
  for (guint i = 0, alpha = 0, beta = 0; i < directions * variant->n_functions; i++) {
    ClikaFunction *function =
        &params->functions[i / variant->n_functions][i % variant->n_functions];

    if (!clika_function_find (names[i % n_names], function, error))
      return FALSE;
    if (function->alpha && alpha < n_alphas)
      function->activation.alpha = alphas[alpha++];
    if (function->beta && beta < n_betas)
      function->activation.beta = betas[beta++];
  }
  return TRUE;
}

static gboolean
infer_recurrent (ClikaNode *node, GError **error)
{
  static const char *const choices[] = {"forward", "reverse", "bidirectional", NULL};
  ClikaRecurrentParams *params = node->params;
  const ClikaValue *input = node->inputs[CLIKA_RECURRENT_INPUT];
  const ClikaValue *recurrence = node->inputs[CLIKA_RECURRENT_RECURRENCE];

  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_check_rank (input, 3, 3, error) ||
      !clika_rule_check_rank (recurrence, 3, 3, error) ||
      !clika_rule_choice (node, "direction", choices, &params->direction, error))
    return FALSE;

  params->gates = ((const Variant *) node->op->variant)->gates;
  params->hidden =
      clika_attribute_int (node, "hidden_size", clika_dim_fix (recurrence->shape.dims[2]));
  params->batch_first = clika_attribute_int (node, "layout", 0) != 0;
  params->linear_before_reset = clika_attribute_int (node, "linear_before_reset", 0) != 0;
  params->input_forget = clika_attribute_int (node, "input_forget", 0) != 0;
  params->clip = clika_attribute_float (node, "clip", INFINITY);

  ClikaDim directions = clika_dim (params->direction == CLIKA_RECURRENT_BIDIRECTIONAL ? 2 : 1);
  ClikaDim time = input->shape.dims[params->batch_first], hidden = clika_dim (params->hidden);
  ClikaDim batch = input->shape.dims[!params->batch_first];
  ClikaDim rows = clika_dim_mul (hidden, clika_dim (params->gates));
  ClikaShape state = params->batch_first ? (ClikaShape){3, {batch, directions, hidden}}
                                         : (ClikaShape){3, {directions, batch, hidden}};
  const ClikaShape shapes[] = {
      [CLIKA_RECURRENT_WEIGHTS] = {3, {directions, rows, input->shape.dims[2]}},
      [CLIKA_RECURRENT_RECURRENCE] = {3, {directions, rows, hidden}},
      [CLIKA_RECURRENT_BIAS] = {2, {directions, clika_dim_mul (rows, clika_dim (2))}},
      [CLIKA_RECURRENT_LENGTHS] = {1, {batch}},
      [CLIKA_RECURRENT_INITIAL_HIDDEN] = state,
      [CLIKA_RECURRENT_INITIAL_CELL] = state,
      [CLIKA_RECURRENT_PEEPHOLES] = {2, {directions, clika_dim_mul (hidden, clika_dim (3))}},
  };
  for (guint i = 1; i < G_N_ELEMENTS (shapes); i++)
    if (!clika_rule_check_like (clika_node_input (node, i),
                                i == CLIKA_RECURRENT_LENGTHS ? CLIKA_TYPE_INT32 : input->type,
                                &shapes[i], error))
      return FALSE;

  clika_rule_set_output (node, CLIKA_RECURRENT_SEQUENCE, input->type,
                         params->batch_first ? &(ClikaShape){4, {batch, time, directions, hidden}}
                                             : &(ClikaShape){4, {time, directions, batch, hidden}});
  clika_rule_set_output (node, CLIKA_RECURRENT_LAST_HIDDEN, input->type, &state);
  clika_rule_set_output (node, CLIKA_RECURRENT_LAST_CELL, input->type, &state);
  return read_functions (node, directions.hint, error);
}

ClikaView
clika_recurrent_view (const ClikaRecurrentParams *params, const ClikaView *view)
{
  ClikaView result = view ? *view : (ClikaView){0};

  /* The batch's axis goes from the front to the last place but one. */
  for (guint axis = 0; params->batch_first && axis + 1 < result.rank; axis++) {
    guint from = (axis + 1) % (result.rank - 1);

    result.shape[axis] = view->shape[from];
    result.strides[axis] = view->strides[from];
  }
  return result;
}

/* One sequence of the batch, in one direction. */
typedef struct {
  const ClikaCall *call;
  const ClikaRecurrentParams *params;
  gint64 direction;
  double *hidden, *cell;
  double *from_input, *from_hidden; /* the two halves of each gate's sum */
} Pass;

/* An element of a weight that has a row for each direction; 0 when it is absent. */
static double
get_weight (const Pass *pass, guint index, gint64 offset)
{
  const ClikaView *weights = clika_call_input (pass->call, index);

  return weights ? clika_get_float (weights, pass->direction * weights->strides[0] + offset) : 0;
}

/* The recurrent half of the sums of @gate, on @state. */
static void
sum_hidden (const Pass *pass, guint gate, const double *state)
{
  gint64 size = pass->params->hidden;

  for (gint64 row = gate * size; row < (gate + 1) * size; row++) {
    double sum = get_weight (pass, CLIKA_RECURRENT_BIAS, pass->params->gates * size + row);

    for (gint64 i = 0; i < size; i++)
      sum += get_weight (pass, CLIKA_RECURRENT_RECURRENCE, row * size + i) * state[i];
    pass->from_hidden[row] = sum;
  }
}

static void
sum_input (const Pass *pass, const ClikaView *input, gint64 offset)
{
  for (gint64 row = 0; row < pass->params->gates * pass->params->hidden; row++) {
    double sum = get_weight (pass, CLIKA_RECURRENT_BIAS, row);

    for (gint64 i = 0; i < input->shape[2]; i++)
      sum += get_weight (pass, CLIKA_RECURRENT_WEIGHTS, row * input->shape[2] + i) *
             clika_get_float (input, offset + i);
    pass->from_input[row] = sum;
  }
}

static double
open_gate (const Pass *pass, guint function, guint gate, gint64 unit, double extra)
{
  const ClikaRecurrentParams *params = pass->params;
  gint64 row = gate * params->hidden + unit;
  double sum = pass->from_input[row] + pass->from_hidden[row] + extra;

  return clika_function_apply (&params->functions[pass->direction][function],
                               CLAMP (sum, -params->clip, params->clip));
}

static void
step_gru (const Pass *pass)
{
  gint64 size = pass->params->hidden;

  for (gint64 i = 0; i < size; i++) {
    double reset = open_gate (pass, 0, 1, i, 0);

    pass->from_hidden[2 * size + i] *= reset;
    pass->cell[i] = reset * pass->hidden[i];
  }
  if (!pass->params->linear_before_reset)
    sum_hidden (pass, 2, pass->cell);
  for (gint64 i = 0; i < size; i++) {
    double update = open_gate (pass, 0, 0, i, 0);

    pass->hidden[i] = (1 - update) * open_gate (pass, 1, 2, i, 0) + update * pass->hidden[i];
  }
}

static double
open_lstm_gate (const Pass *pass, guint gate, gint64 unit)
{
  double peephole =
      get_weight (pass, CLIKA_RECURRENT_PEEPHOLES, gate * pass->params->hidden + unit);

  return open_gate (pass, 0, gate, unit, peephole * pass->cell[unit]);
}

static void
step_lstm (const Pass *pass)
{
  for (gint64 i = 0; i < pass->params->hidden; i++) {
    double input = open_lstm_gate (pass, 0, i);
    double forget = pass->params->input_forget ? 1 - input : open_lstm_gate (pass, 2, i);

    pass->cell[i] = forget * pass->cell[i] + input * open_gate (pass, 1, 3, i, 0);
    pass->hidden[i] =
        open_lstm_gate (pass, 1, i) *
        clika_function_apply (&pass->params->functions[pass->direction][2], pass->cell[i]);
  }
}

static void
step (const Pass *pass)
{
  for (guint gate = 0; gate < pass->params->gates; gate++)
    sum_hidden (pass, gate, pass->hidden);
  if (pass->params->gates == 4)
    step_lstm (pass);
  else if (pass->params->gates == 3)
    step_gru (pass);
  else
    for (gint64 i = 0; i < pass->params->hidden; i++)
      pass->hidden[i] = open_gate (pass, 0, 0, i, 0);
}

static void
load_state (const Pass *pass, guint index, gint64 item, double *state)
{
  ClikaView view = clika_recurrent_view (pass->params, clika_call_input (pass->call, index));
  gint64 offset = pass->direction * view.strides[0] + item * view.strides[1];

  for (gint64 i = 0; i < pass->params->hidden; i++)
    state[i] = view.type ? clika_get_float (&view, offset + i) : 0;
}

/* With NULL for @state, stores zeros. */
static void
store_state (const Pass *pass, guint index, gint64 time, gint64 item, const double *state)
{
  ClikaView view = clika_recurrent_view (pass->params, clika_call_output (pass->call, index));

  for (gint64 i = 0; view.type && i < pass->params->hidden; i++)
    clika_set_float (&view,
                     time * view.strides[0] + pass->direction * view.strides[view.rank - 3] +
                         item * view.strides[view.rank - 2] + i,
                     state ? state[i] : 0);
}

static void
run_pass (const Pass *pass, const ClikaView *input, gint64 item, gint64 length)
{
  gboolean backwards = clika_recurrent_runs_backwards (pass->params, pass->direction);

  load_state (pass, CLIKA_RECURRENT_INITIAL_HIDDEN, item, pass->hidden);
  load_state (pass, CLIKA_RECURRENT_INITIAL_CELL, item, pass->cell);
  for (gint64 i = 0; i < length; i++) {
    gint64 time = backwards ? length - 1 - i : i;

    sum_input (pass, input, time * input->strides[0] + item * input->strides[1]);
    step (pass);
    store_state (pass, CLIKA_RECURRENT_SEQUENCE, time, item, pass->hidden);
  }
  for (gint64 time = length; time < input->shape[0]; time++)
    store_state (pass, CLIKA_RECURRENT_SEQUENCE, time, item, NULL);
  store_state (pass, CLIKA_RECURRENT_LAST_HIDDEN, 0, item, length ? pass->hidden : NULL);
  store_state (pass, CLIKA_RECURRENT_LAST_CELL, 0, item, length ? pass->cell : NULL);
}

static gsize
size_scratch (const ClikaCall *call)
{
  const ClikaRecurrentParams *params = call->params;

  return (2 + 2 * params->gates) * params->hidden * sizeof (double);
}

static gboolean
run_recurrent (const ClikaCall *call, GError **error)
{
  const ClikaRecurrentParams *params = call->params;
  const ClikaView *lengths = clika_call_input (call, CLIKA_RECURRENT_LENGTHS);
  ClikaView input = clika_recurrent_view (params, call->inputs);
  double *scratch = call->scratch;
  Pass pass = {.call = call,
               .params = params,
               .hidden = scratch,
               .cell = scratch + params->hidden,
               .from_input = scratch + 2 * params->hidden,
               .from_hidden = scratch + (2 + params->gates) * params->hidden};

  for (gint64 item = 0; item < input.shape[1]; item++) {
    gint64 length = lengths ? clika_get_int (lengths, item) : input.shape[0];

    if (!clika_check_sequence_length (length, input.shape[0], error))
      return FALSE;
    for (pass.direction = 0; pass.direction < call->inputs[CLIKA_RECURRENT_WEIGHTS].shape[0];
         pass.direction++)
      run_pass (&pass, &input, item, length);
  }
  return TRUE;
}

static double
count_recurrent (const ClikaCall *call)
{
  return 2.0 * (double) clika_view_product (call->inputs, 0, 2) *
         (double) (clika_view_count (&call->inputs[CLIKA_RECURRENT_WEIGHTS]) +
                   clika_view_count (&call->inputs[CLIKA_RECURRENT_RECURRENCE]));
}

#define ENTRY(op_name, inputs, outputs, ...)                                                   \
  {                                                                                            \
    CLIKA_SCHEMA (op_name, 3, inputs, outputs),                                                \
        .tags = CLIKA_OPERATOR_OPTIONAL_OUTPUTS, .params_size = sizeof (ClikaRecurrentParams), \
        .infer = infer_recurrent, .reference = run_recurrent, .scratch_size = size_scratch,    \
        .count_operations = count_recurrent, .variant = &(const Variant){__VA_ARGS__},         \
  }

const ClikaOperator clika_recurrent_operators[] = {
    ENTRY ("RNN", 6, 2, 1, 1, "Tanh"),
    ENTRY ("GRU", 6, 2, 3, 2, "Sigmoid,Tanh"),
    ENTRY ("LSTM", 8, 3, 4, 3, "Sigmoid,Tanh,Tanh"),
    {0},
};
