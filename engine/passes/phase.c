/* ONNX has no atan2, so exporters spell the phase of a spectrum as atan (imaginary / real). A bin
 * that is exactly zero then has a NaN for its phase, where the framework gave 0. Vocoders get away
 * with that in ONNX Runtime, whose transform of a constant signal leaves rounding noise in every
 * bin. Ours leaves zeros, so the quotient is guarded. */
#include "engine/operators/builder.h"
#include "engine/passes/rewrite.h"

#define MAX_VIEWS 8

/* The DFT that @value is a part of, or NULL. */
static const ClikaNode *
find_transform (const ClikaValue *value)
{
  const ClikaNode *node = value->producer;

  for (guint i = 0;
       node && i < MAX_VIEWS && (clika_node_is_view (node) || clika_node_is (node, "Gather")); i++)
    node = node->inputs[0]->producer;
  return clika_node_is (node, "DFT") ? node : NULL;
}

gboolean
clika_rewrite_phase (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const ClikaNode *quotient = clika_node_is (node, "Atan") ? node->inputs[0]->producer : NULL;

  if (!clika_node_is (quotient, "Div"))
    return TRUE;

  ClikaValue *imaginary = quotient->inputs[0], *real = quotient->inputs[1];
  if (!find_transform (real) || find_transform (real) != find_transform (imaginary))
    return TRUE;

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *is_zero =
      clika_build (&builder, "And", clika_build_by (&builder, "Equal", real, real->type, 0),
                   clika_build_by (&builder, "Equal", imaginary, real->type, 0));
  ClikaValue *tangent = clika_build (&builder, "Where", is_zero, imaginary, node->inputs[0]);
  return clika_builder_replace (&builder, clika_build (&builder, "Atan", tangent), error);
}
