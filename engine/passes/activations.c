/* Recognises the activations that exporters spell out: SiLU, hard sigmoid, hard swish, GELU and
 * Mish.
 *
 * All of them are products, and exporters multiply in any order. So a tree of Mul and Div is taken
 * apart into a constant and its other factors, and those are what is matched. */
#include <math.h>

#include "engine/passes/rewrite.h"

#define MAX_FACTORS 2
#define MAX_DEPTH 3

typedef struct {
  float constant;
  guint n_factors;
  ClikaValue *factors[MAX_FACTORS];
} Product;

/* Constants such as 1/6 arrive rounded. One that was rounded to float16 is another function. */
static gboolean
is_about (float value, double wanted)
{
  return fabs (value - wanted) <= 1e-6 * fabs (wanted);
}

static gboolean take_apart (const ClikaNode *node, guint depth, Product *product);

static gboolean
add_factor (ClikaValue *value, guint depth, Product *product)
{
  Product deeper = *product;

  if (depth < MAX_DEPTH && clika_value_sole_user (value) &&
      take_apart (value->producer, depth + 1, &deeper)) {
    *product = deeper;
    return TRUE;
  }
  if (product->n_factors == MAX_FACTORS)
    return FALSE;
  product->factors[product->n_factors++] = value;
  return TRUE;
}

static gboolean
take_apart (const ClikaNode *node, guint depth, Product *product)
{
  ClikaValue *other;
  float scalar;

  if (clika_match_with_scalar (node, "Mul", &other, &scalar))
    product->constant *= scalar;
  else if (clika_match_with_scalar (node, "Div", &other, &scalar))
    product->constant /= scalar;
  else
    return clika_node_is (node, "Mul") && add_factor (node->inputs[0], depth, product) &&
           add_factor (node->inputs[1], depth, product);
  return add_factor (other, depth, product);
}

/* Whether @constant * @value is a hard sigmoid of some @x. */
static gboolean
match_hard_sigmoid (const ClikaValue *value, float constant, ClikaValue **x,
                    ClikaActivation *activation)
{
  ClikaActivation inner;
  float shift;

  if (!clika_node_as_activation (value->producer, &inner))
    return FALSE;
  *x = value->producer->inputs[0];
  if (inner.kind == CLIKA_ACTIVATION_HARD_SIGMOID && constant == 1) {
    *activation = inner;
    return TRUE;
  }
  if (inner.kind != CLIKA_ACTIVATION_CLIP || inner.alpha != 0 || inner.beta <= 0 ||
      !is_about (constant * inner.beta, 1) ||
      !clika_match_with_scalar ((*x)->producer, "Add", x, &shift))
    return FALSE;
  *activation = (ClikaActivation){CLIKA_ACTIVATION_HARD_SIGMOID, constant, shift * constant};
  return TRUE;
}

/* Whether @value is @kind applied to something, which is then given. */
static ClikaValue *
match_argument (const ClikaValue *value, ClikaActivationKind kind)
{
  ClikaActivation activation;
  return clika_node_as_activation (value->producer, &activation) && activation.kind == kind
             ? value->producer->inputs[0]
             : NULL;
}

/* Whether @value is 1 + erf (@x / sqrt (2)). */
static gboolean
match_gelu_gate (const ClikaValue *value, const ClikaValue *x)
{
  ClikaValue *erf, *scaled;
  Product product = {.constant = 1};
  float one;

  return clika_match_with_scalar (value->producer, "Add", &erf, &one) && one == 1 &&
         (scaled = match_argument (erf, CLIKA_ACTIVATION_ERF)) &&
         take_apart (scaled->producer, MAX_DEPTH, &product) && product.n_factors == 1 &&
         product.factors[0] == x && is_about (product.constant, M_SQRT1_2);
}

static gboolean
match_mish_gate (const ClikaValue *value, const ClikaValue *x)
{
  const ClikaValue *softplus = match_argument (value, CLIKA_ACTIVATION_TANH);
  return softplus && clika_node_is (softplus->producer, "Softplus") &&
         softplus->producer->inputs[0] == x;
}

/* Whether @constant * @x * @gate is an activation of @x. */
static gboolean
match_gated (ClikaValue *x, const ClikaValue *gate, float constant, ClikaActivation *activation)
{
  ClikaValue *gated;

  if (constant == 1 && match_argument (gate, CLIKA_ACTIVATION_SIGMOID) == x)
    activation->kind = CLIKA_ACTIVATION_SILU;
  else if (constant == 1 && match_mish_gate (gate, x))
    activation->kind = CLIKA_ACTIVATION_MISH;
  else if (match_hard_sigmoid (gate, constant, &gated, activation) && gated == x)
    activation->kind = CLIKA_ACTIVATION_HARD_SWISH;
  else if (constant == 0.5F && match_gelu_gate (gate, x))
    activation->kind = CLIKA_ACTIVATION_GELU;
  else
    return FALSE;
  return TRUE;
}

static ClikaValue *
match_product (const Product *product, ClikaActivation *activation)
{
  ClikaValue *x;

  if (product->n_factors == 1)
    return match_hard_sigmoid (product->factors[0], product->constant, &x, activation) ? x : NULL;
  for (guint i = 0; i < 2; i++)
    if (match_gated (product->factors[i], product->factors[1 - i], product->constant, activation))
      return product->factors[i];
  return NULL;
}

gboolean
clika_rewrite_activation (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  Product product = {.constant = 1};
  ClikaActivation activation = {0};
  ClikaValue *x = take_apart (node, 0, &product) ? match_product (&product, &activation) : NULL;

  if (x) {
    ClikaNode *whole = clika_graph_insert (graph, node, node->name, "clika.Activation", x, NULL, x);
    *(ClikaActivation *) whole->params = activation;
    clika_graph_bypass (graph, node, whole->outputs[0]);
  }
  return TRUE;
}
