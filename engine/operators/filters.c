/* The tables of a spectrum's front end: window functions and mel filters. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

/* terms[0] - terms[1] cos (x) + terms[2] cos (2 x), as x goes round once. */
typedef struct {
  double terms[3];
  gboolean periodic;
} WindowParams;

static gboolean
set_table (ClikaNode *node, const ClikaShape *shape, GError **error)
{
  ClikaType type;

  if (!clika_rule_type_attribute (node, "output_datatype", CLIKA_TYPE_FLOAT32, &type, error))
    return FALSE;
  clika_rule_set_output (node, 0, type, shape);
  return TRUE;
}

static gboolean
infer_window (ClikaNode *node, GError **error)
{
  WindowParams *params = node->params;
  ClikaShape shape = {.rank = 1};

  *params = *(const WindowParams *) node->op->variant;
  params->periodic = clika_attribute_int (node, "periodic", 1) != 0;
  return clika_rule_input_dim (node, 0, shape.dims, error) && set_table (node, &shape, error);
}

static gboolean
infer_hamming (ClikaNode *node, GError **error)
{
  WindowParams *params = node->params;

  if (!infer_window (node, error))
    return FALSE;
  if (node->opset >= 29) {
    params->terms[0] = clika_attribute_float (node, "alpha", 0.54F);
    params->terms[1] = clika_attribute_float (node, "beta", 0.46F);
  }
  return TRUE;
}

static gboolean
run_window (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const WindowParams *params = call->params;
  gint64 length = call->outputs->shape[0];

  for (gint64 i = 0; i < length; i++) {
    double x = 2 * G_PI * (double) i / (double) (length - !params->periodic);

    clika_set_float (call->outputs, i,
                     params->terms[0] - params->terms[1] * cos (x) +
                         params->terms[2] * cos (2 * x));
  }
  return TRUE;
}

/* The params are the transform's length. */
static gboolean
infer_mel (ClikaNode *node, GError **error)
{
  ClikaDim *length = node->params, two = clika_dim (2);
  ClikaShape shape = {.rank = 2};

  for (guint i = 2; i < node->n_inputs; i++)
    if (!clika_rule_check_single (node, i, CLIKA_NUMBERS, error))
      return FALSE;
  if (!clika_rule_input_dim (node, 0, &shape.dims[1], error) ||
      !clika_rule_input_dim (node, 1, length, error))
    return FALSE;
  shape.dims[0] = clika_dim_floor_div (clika_dim_add (*length, two), two);
  return set_table (node, &shape, error);
}

/* The bin at which filter @edge starts, the one before it peaks and the one before that ends. */
static double
find_mel_edge (const ClikaCall *call, gint64 edge)
{
  gint64 length = clika_dim_evaluate (*(const ClikaDim *) call->params, call->dim_values);
  double low = log1p (clika_get_float (&call->inputs[3], 0) / 700);
  double high = log1p (clika_get_float (&call->inputs[4], 0) / 700);
  double hertz =
      700 * expm1 (low + (high - low) * (double) edge / (double) (call->outputs->shape[1] + 2));

  return floor (((double) length + 1) * hertz / clika_get_float (&call->inputs[2], 0));
}

static gboolean
run_mel (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *output = call->outputs;

  for (gint64 filter = 0; filter < output->shape[1]; filter++) {
    double peak = find_mel_edge (call, filter + 1);
    double start = find_mel_edge (call, filter), end = find_mel_edge (call, filter + 2);

    for (gint64 bin = 0; bin < output->shape[0]; bin++) {
      double x = (double) bin, foot = x < peak ? start : end;

      clika_set_float (output, bin * output->shape[1] + filter,
                       x == peak              ? 1
                       : x > start && x < end ? (x - foot) / (peak - foot)
                                              : 0);
    }
  }
  return TRUE;
}

#define WINDOW(op_name, rule, ...)                                                             \
  {                                                                                            \
    CLIKA_SCHEMA (op_name, 1, 1, 1), .shape_inputs = 1, .params_size = sizeof (WindowParams),  \
                                     .infer = (rule), .reference = run_window,                 \
                                     .variant = &(const WindowParams){.terms = {__VA_ARGS__}}, \
  }

const ClikaOperator clika_filter_operators[] = {
    WINDOW ("HannWindow", infer_window, 0.5, 0.5),
    WINDOW ("HammingWindow", infer_hamming, 25.0 / 46, 21.0 / 46),
    WINDOW ("BlackmanWindow", infer_window, 0.42, 0.5, 0.08),
    {CLIKA_SCHEMA ("MelWeightMatrix", 5, 5, 1), .shape_inputs = 1 << 0 | 1 << 1,
     .params_size = sizeof (ClikaDim), .infer = infer_mel, .reference = run_mel},
    {0},
};
