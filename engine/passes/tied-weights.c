/* A language model scores its tokens with the transpose of the table that embeds them. That is its
 * largest weight, and Gemm packs it as it lies, where folding the Transpose would first copy it. */
#include "engine/operators/builder.h"
#include "engine/operators/transpose.h"
#include "engine/passes/rewrite.h"

gboolean
clika_node_transposes_tied_weights (const ClikaNode *node)
{
  if (!clika_node_is (node, "Transpose"))
    return FALSE;

  const ClikaValue *table = node->inputs[0];
  const ClikaNode *user = clika_value_sole_user (node->outputs[0]);
  return table->constant && table->type == CLIKA_TYPE_FLOAT32 && table->shape.rank == 2 &&
         table->uses->len > 1 && ((const ClikaTransposeParams *) node->params)->source[0] == 1 &&
         clika_node_is (user, "MatMul") && user->inputs[1] == node->outputs[0] &&
         !clika_node_decides_shape (node);
}

gboolean
clika_rewrite_tied_weights (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "MatMul") ||
      !clika_node_transposes_tied_weights (node->inputs[1]->producer))
    return TRUE;

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *rows = clika_build_with_int (
      &builder, clika_build (&builder, "Flatten", node->inputs[0]), "axis", -1);
  ClikaValue *product = clika_build (&builder, "Gemm", rows, node->inputs[1]->producer->inputs[0]);
  ClikaValue *result = clika_build_reshape (
      &builder, clika_build_with_int (&builder, product, "transB", 1), &node->outputs[0]->shape);

  return clika_builder_replace (&builder, result, error);
}
