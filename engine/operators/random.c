/* Operators that draw random numbers. Each run continues the node's sequence, which starts from
 * its seed if it has one. ONNX does not say which generator to use, so no two runtimes agree. */
#include <math.h>
#include <stdatomic.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

typedef enum {
  UNIFORM,
  NORMAL,
  BERNOULLI,
} Distribution;

typedef struct {
  Distribution distribution;
  double offset, scale;
  _Atomic guint64 position; /* the one thing in a plan that runs change */
} Params;

/* Reserves @count places in the sequence, and returns the first. */
static guint64
reserve (const ClikaCall *call, gint64 count)
{
  return atomic_fetch_add (&((Params *) call->params)->position, count);
}

/* In [0, 1), with the 24 bits that a float32 keeps. This is SplitMix64. */
static float
draw (guint64 position)
{
  guint64 bits = (position + 1) * 0x9e3779b97f4a7c15;

  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (float) (gint32) ((bits ^ bits >> 31) >> 40) * 0x1p-24F;
}

static void
start_sequence (ClikaNode *node)
{
  double seed = clika_attribute_float (node, "seed", 0);
  guint64 start = (guint64) g_random_int () << 32;

  if (clika_attribute_present (node, "seed"))
    memcpy (&start, &seed, sizeof start);
  atomic_init (&((Params *) node->params)->position, start);
}

static gboolean
infer_random (ClikaNode *node, GError **error)
{
  Params *params = node->params;
  const ClikaValue *like = clika_node_input (node, 0);
  ClikaShape shape = {0};
  ClikaType type;

  params->distribution = *(const Distribution *) node->op->variant;
  params->offset = clika_attribute_float (node, params->distribution == NORMAL ? "mean" : "low", 0);
  params->scale = params->distribution == NORMAL
                      ? clika_attribute_float (node, "scale", 1)
                      : clika_attribute_float (node, "high", 1) - params->offset;
  start_sequence (node);
  if (!clika_rule_type_attribute (node, "dtype", like ? like->type : CLIKA_TYPE_FLOAT32, &type,
                                  error) ||
      (!like && !clika_rule_attribute_shape (node, "shape", &shape, error)))
    return FALSE;
  clika_rule_set_output (node, 0, type, like ? &like->shape : &shape);
  return TRUE;
}

static gboolean
run_random (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const Params *params = call->params;
  gint64 count = clika_view_count (call->outputs);
  guint64 position = reserve (call, count + 1);
  float spare = 0;

  for (gint64 i = 0; i < count; i++, position++) {
    float x = draw (position);

    /* Box and Muller's transform gives two numbers at a time. */
    if (params->distribution == NORMAL && i % 2 == 0) {
      float radius = sqrtf (-2 * logf (1 - x)), angle = 2 * (float) G_PI * draw (position + 1);

      x = radius * cosf (angle);
      spare = radius * sinf (angle);
    } else if (params->distribution == NORMAL) {
      x = spare;
    }
    clika_set_float (call->outputs, i,
                     params->distribution == BERNOULLI ? x < clika_get_float (call->inputs, i)
                                                       : params->offset + params->scale * x);
  }
  return TRUE;
}

static gboolean
infer_multinomial (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  ClikaDim samples = clika_dim (clika_attribute_int (node, "sample_size", 1));
  ClikaType type;

  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_check_rank (input, 2, 2, error) ||
      !clika_rule_type_attribute (node, "dtype", CLIKA_TYPE_INT32, &type, error))
    return FALSE;
  if (clika_dim_less (input->shape.dims[1], clika_dim (1)))
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "there are no classes to draw from");
  start_sequence (node);
  clika_rule_set_output (node, 0, type, &(ClikaShape){2, {input->shape.dims[0], samples}});
  return TRUE;
}

/* The largest of the logits, each with Gumbel noise added, falls on a class with its probability.
 */
static gboolean
run_multinomial (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  gint64 classes = call->inputs->shape[1];

  CLIKA_FOR_EACH (at, call->outputs) {
    guint64 position = reserve (call, classes);
    double largest = -INFINITY;
    gint64 best = 0;

    for (gint64 i = 0; i < classes; i++) {
      double x = clika_get_float (call->inputs, at.index[0] * classes + i) -
                 logf (-logf (draw (position + i)));

      if (x > largest) {
        largest = x;
        best = i;
      }
    }
    clika_set_int (call->outputs, at.flat, best);
  }
  return TRUE;
}

#define ENTRY(op_name, inputs, distribution)                                                  \
  {                                                                                           \
    CLIKA_SCHEMA (op_name, inputs, inputs, 1),                                                \
        .tags = CLIKA_OPERATOR_RANDOM, .params_size = sizeof (Params), .infer = infer_random, \
        .reference = run_random, .variant = &(const Distribution){distribution},              \
  }

const ClikaOperator clika_random_operators[] = {
    ENTRY ("RandomUniform", 0, UNIFORM),
    ENTRY ("RandomUniformLike", 1, UNIFORM),
    ENTRY ("RandomNormal", 0, NORMAL),
    ENTRY ("RandomNormalLike", 1, NORMAL),
    ENTRY ("Bernoulli", 1, BERNOULLI),
    {CLIKA_SCHEMA ("Multinomial", 1, 1, 1), .tags = CLIKA_OPERATOR_RANDOM,
     .params_size = sizeof (Params), .infer = infer_multinomial, .reference = run_multinomial},
    {0},
};
