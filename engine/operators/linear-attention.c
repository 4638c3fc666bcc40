/* LinearAttention: a matrix for each head remembers the keys and values so far. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

enum {
  QUERY,
  KEY,
  VALUE,
  PAST,
  DECAY,
  RATE,
};

typedef struct {
  gint64 query_heads, key_heads, state_heads, output_heads;
  gint64 key_size, value_size;
  double scale;
} Params;

static gboolean
read_heads (ClikaNode *node, Params *params, GError **error)
{
  gint64 value_heads = clika_attribute_int (node, "v_num_heads", 0);

  params->query_heads = clika_attribute_int (node, "q_num_heads", 0);
  params->key_heads = clika_attribute_int (node, "kv_num_heads", 0);
  params->state_heads = value_heads ? value_heads : params->key_heads;
  params->output_heads = value_heads ? value_heads : params->query_heads;
  if (params->key_heads < 1 || params->output_heads < 1 ||
      params->output_heads % params->key_heads != 0 ||
      (value_heads && params->query_heads != params->key_heads))
    return CLIKA_FAIL (error, INVALID_MODEL, "the numbers of heads do not go together");
  params->key_size = clika_dim_fix (node->inputs[KEY]->shape.dims[2]) / params->key_heads;
  params->value_size = clika_dim_fix (node->inputs[VALUE]->shape.dims[2]) / params->state_heads;
  params->scale = clika_attribute_float (node, "scale", 0);
  if (params->scale == 0)
    params->scale = 1 / sqrt ((double) params->key_size);
  return (params->key_size > 0 && params->value_size > 0) ||
         CLIKA_FAIL (error, SHAPE_MISMATCH, "a head is empty");
}

static ClikaShape
shape_of_tokens (const ClikaValue *query, gint64 heads, gint64 size)
{
  const ClikaDim *sizes = query->shape.dims;

  return (ClikaShape){3, {sizes[0], sizes[1], clika_dim_mul (clika_dim (heads), clika_dim (size))}};
}

/* An input has @heads times @size numbers for each token, or else @other. */
static gboolean
check_tokens (const ClikaNode *node, guint index, gint64 heads, gint64 size, gint64 other,
              GError **error)
{
  const ClikaValue *query = node->inputs[QUERY], *input = clika_node_input (node, index);

  if (!query || !input)
    return TRUE;

  ClikaShape shape = other && clika_dim_equal (input->shape.dims[2], clika_dim (other))
                         ? shape_of_tokens (query, other, 1)
                         : shape_of_tokens (query, heads, size);

  return clika_rule_check_types (node, index, index + 1, CLIKA_FLOATS, error) &&
         clika_rule_check_shape (input, &shape, error);
}

static gboolean
infer (ClikaNode *node, GError **error)
{
  static const char *const rules[] = {"gated_delta", "delta", "gated", "linear", NULL};
  Params *params = node->params;
  const ClikaValue *query = node->inputs[QUERY], *past = clika_node_input (node, PAST);
  guint rule = 0;

  if (!clika_rule_choice (node, "update_rule", rules, &rule, error) ||
      !read_heads (node, params, error) ||
      !check_tokens (node, QUERY, params->query_heads, params->key_size, 0, error) ||
      !check_tokens (node, KEY, params->key_heads, params->key_size, 0, error) ||
      !check_tokens (node, VALUE, params->state_heads, params->value_size, 0, error) ||
      !check_tokens (node, DECAY, params->state_heads, params->key_size, params->state_heads,
                     error) ||
      !check_tokens (node, RATE, params->state_heads, 1, 1, error))
    return FALSE;
  if (rule !=
      (clika_node_input (node, DECAY) ? 0U : 1U) + (clika_node_input (node, RATE) ? 0U : 2U))
    return CLIKA_FAIL (error, INVALID_MODEL, "decay and beta do not suit the rule \"%s\"",
                       rules[rule]);

  ClikaType type = past ? past->type : query->type;
  ClikaShape output = shape_of_tokens (query, params->output_heads, params->value_size);
  ClikaShape state = {4,
                      {output.dims[0], clika_dim (params->state_heads),
                       clika_dim (params->key_size), clika_dim (params->value_size)}};
  clika_rule_set_output (node, 0, query->type, &output);
  clika_rule_set_output (node, 1, type, &state);
  clika_rule_set_output (
      node, 2, type,
      &(ClikaShape){5,
                    {output.dims[0], output.dims[1], state.dims[1], state.dims[2], state.dims[3]}});
  return clika_rule_check_like (past, type, &state, error);
}

/* An input's number for a token, a head of @heads, and a position in that head. The input may have
 * fewer heads, which neighbours then share, and one number for a whole head. */
static double
get (const ClikaView *input, gint64 token, gint64 head, gint64 heads, gint64 size, gint64 position)
{
  gint64 width = input->shape[2], own_heads = width / size;

  return clika_get_float (input, token * width + head / (heads / own_heads) * size + position);
}

static void
update (const ClikaCall *call, gint64 token, gint64 head, double *state)
{
  const Params *params = call->params;
  const ClikaView *decay = clika_call_input (call, DECAY), *rate = clika_call_input (call, RATE);
  gint64 heads = params->state_heads, rows = params->key_size, columns = params->value_size;
  gint64 decays = decay ? decay->shape[2] / heads : 0;

  for (gint64 i = 0; decay && i < rows * columns; i++)
    state[i] *= exp (get (decay, token, head, heads, decays, i / columns % decays));
  for (gint64 j = 0; j < columns; j++) {
    double value = get (&call->inputs[VALUE], token, head, heads, columns, j);

    for (gint64 i = 0; rate && i < rows; i++)
      value -= state[i * columns + j] * get (&call->inputs[KEY], token, head, heads, rows, i);
    value *= rate ? get (rate, token, head, heads, 1, 0) : 1;
    for (gint64 i = 0; i < rows; i++)
      state[i * columns + j] += value * get (&call->inputs[KEY], token, head, heads, rows, i);
  }
}

static void
answer (const ClikaCall *call, gint64 token, gint64 state_head, const double *state)
{
  const Params *params = call->params;
  gint64 heads = params->output_heads, group = heads / params->state_heads;
  gint64 rows = params->key_size, columns = params->value_size;

  for (gint64 head = state_head * group; head < (state_head + 1) * group; head++)
    for (gint64 j = 0; j < columns; j++) {
      double sum = 0;

      for (gint64 i = 0; i < rows; i++)
        sum += state[i * columns + j] * get (&call->inputs[QUERY], token, head, heads, rows, i);
      clika_set_float (call->outputs, (token * heads + head) * columns + j, params->scale * sum);
    }
}

static gsize
size_state (const ClikaCall *call)
{
  const Params *params = call->params;

  return params->key_size * params->value_size * sizeof (double);
}

static void
store_state (const ClikaView *output, gint64 index, const double *state, gint64 size)
{
  for (gint64 i = 0; output && i < size; i++)
    clika_set_float (output, index * size + i, state[i]);
}

static gboolean
run (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const Params *params = call->params;
  const ClikaView *past = clika_call_input (call, PAST);
  gint64 heads = params->state_heads, size = params->key_size * params->value_size;
  gint64 length = call->inputs->shape[1];
  double *state = call->scratch;

  for (gint64 index = 0; index < call->inputs->shape[0] * heads; index++) {
    gint64 first = index / heads * length, head = index % heads;

    for (gint64 i = 0; i < size; i++)
      state[i] = past ? clika_get_float (past, index * size + i) : 0;
    for (gint64 token = first; token < first + length; token++) {
      update (call, token, head, state);
      answer (call, token, head, state);
      store_state (clika_call_output (call, 2), token * heads + head, state, size);
    }
    store_state (clika_call_output (call, 1), index, state, size);
  }
  return TRUE;
}

const ClikaOperator clika_linear_attention_operators[] = {
    {CLIKA_SCHEMA ("LinearAttention", 3, 6, 3), .params_size = sizeof (Params), .infer = infer,
     .reference = run, .scratch_size = size_state},
    {0},
};
