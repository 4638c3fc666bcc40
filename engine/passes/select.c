/* tf2onnx spells a choice between x and a number as flags * x + (1 - flags) * number. It becomes a
 * Where again, which attention can take as its mask. */
#include "engine/operators/builder.h"
#include "engine/passes/rewrite.h"

/* The bools that @value is as floats, or NULL. */
static ClikaValue *
match_flags (const ClikaValue *value)
{
  const ClikaNode *cast = value->producer;

  return clika_node_is (cast, "Cast") && cast->inputs[0]->type == CLIKA_TYPE_BOOL ? cast->inputs[0]
                                                                                  : NULL;
}

static gboolean
match_computed (const ClikaValue *flags, const ClikaValue *rest, float *fill)
{
  const ClikaNode *product = rest->producer;
  if (!match_flags (flags) || !clika_node_is (product, "Mul") ||
      !clika_match_scalar (product->inputs[0], fill))
    return FALSE;

  const ClikaValue *others = match_flags (product->inputs[1]);
  return others && clika_node_is (others->producer, "Not") &&
         others->producer->inputs[0] == match_flags (flags);
}

static gboolean
match_folded (const ClikaValue *flags, const ClikaValue *rest, float *fill)
{
  if (!flags->constant || !rest->constant || !clika_shape_equal (&flags->shape, &rest->shape))
    return FALSE;

  const float *factors = clika_tensor_get_data (flags->constant),
              *addends = clika_tensor_get_data (rest->constant);
  gboolean has_fill = FALSE;
  for (gint64 i = 0; i < clika_tensor_get_count (flags->constant); i++) {
    if (factors[i] == 0 && !has_fill) {
      *fill = addends[i];
      has_fill = TRUE;
    }
    if (factors[i] == 0 ? addends[i] != *fill : factors[i] != 1 || addends[i] != 0)
      return FALSE;
  }
  return has_fill;
}

gboolean
clika_rewrite_select (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const ClikaNode *product = clika_node_is (node, "Add") && clika_node_takes_floats (node)
                                 ? clika_match_private (node->inputs[0], "Mul")
                                 : NULL;
  float fill = 0;

  if (!product || !clika_keeps_shape (node, product->inputs[1]) ||
      !(match_computed (product->inputs[0], node->inputs[1], &fill) ||
        match_folded (product->inputs[0], node->inputs[1], &fill)))
    return TRUE;

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *flags = match_flags (product->inputs[0]);
  ClikaValue *result =
      clika_build (&builder, "Where",
                   flags ? flags : clika_build_cast (&builder, product->inputs[0], CLIKA_TYPE_BOOL),
                   product->inputs[1], clika_build_scalar (&builder, CLIKA_TYPE_FLOAT32, fill));
  return clika_builder_replace (&builder, result, error);
}
