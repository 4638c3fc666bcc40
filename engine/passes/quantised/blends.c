/* Add, Sub and Mul between roundings, as clika.Blend. */
#include <math.h>

#include "engine/passes/quantised/quantised.h"

/* Up to this, no blend of bytes overflows. */
#define MAX_BLEND_FACTOR 1e4

/* The blend for an Add, Sub or Mul of @a and @b. */
static gboolean
find_blend (ClikaBinary binary, ClikaQuantisation a, ClikaQuantisation b, ClikaQuantisation to,
            ClikaBlend *blend)
{
  /* In float32 and in this order, a sum rounds as ONNX Runtime's does. */
  float first = a.scale / to.scale, second = b.scale / to.scale, product = 0;
  float offset = first * (float) a.zero + second * (float) b.zero;

  if (binary == CLIKA_BINARY_MULTIPLY) {
    product = first * b.scale;
    first = -product * (float) b.zero;
    second = -product * (float) a.zero;
    offset = first * (float) a.zero;
  }
  *blend = (ClikaBlend){product, first, second, (float) to.zero - offset, {0}};
  return fabsf (product) + fabsf (first) + fabsf (second) < MAX_BLEND_FACTOR;
}

ClikaValue *
clika_graph_blend (ClikaGraph *graph, ClikaNode *next, const ClikaValue *value,
                   ClikaQuantisation to)
{
  const ClikaNode *node = value->producer;
  ClikaValue *operands[2];
  ClikaQuantisation from[2];
  ClikaBinary binary;
  ClikaBlend blend;

  if (!node || !clika_node_as_binary (node, &binary) ||
      (binary != CLIKA_BINARY_ADD && binary != CLIKA_BINARY_SUBTRACT &&
       binary != CLIKA_BINARY_MULTIPLY))
    return NULL;
  for (guint i = 0; i < 2; i++) {
    operands[i] = clika_match_dequantised (node->inputs[i], &from[i]);
    /* A layer's sums are better kept in its registers, with the bytes as its residual. */
    if (!operands[i] && binary == CLIKA_BINARY_ADD &&
        clika_node_is (node->inputs[i]->producer, "Conv"))
      return NULL;
    if (!operands[i]) {
      operands[i] = node->inputs[i];
      from[i] = (ClikaQuantisation){1, 0};
    }
  }
  if (binary == CLIKA_BINARY_SUBTRACT)
    from[1].scale *= -1;

  guint first = operands[0]->type == CLIKA_TYPE_FLOAT32;
  if (operands[first]->type == CLIKA_TYPE_FLOAT32 ||
      !find_blend (binary, from[first], from[1 - first], to, &blend))
    return NULL;

  ClikaNode *result = clika_graph_insert (graph, next, node->name, "clika.Blend", operands[first],
                                          operands[1 - first], value);
  *(ClikaBlend *) result->params = blend;
  result->outputs[0]->type = CLIKA_TYPE_UINT8;
  return result->outputs[0];
}
