/* Only the CPU's passes make these, so they have no shape rules, and are tested against the
 * operators that they replace. */
#include "engine/operators/int8.h"

#include "engine/operators/match.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

gboolean
clika_node_is_int8_layer (const ClikaNode *node)
{
  return clika_node_is (node, "clika.Int8Conv") || clika_node_is (node, "clika.Int8MatMul");
}

/* The passes compose tables with this. */
static gboolean
run_lookup (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaTable *table = call->params;
  const guint8 *from = call->inputs->data;
  guint8 *to = call->outputs->data;

  for (gint64 i = 0, count = clika_view_count (call->outputs); i < count; i++)
    to[i] = table->bytes[from[i]];
  return TRUE;
}

static double
count_layer (const ClikaCall *call)
{
  return 2.0 * (double) clika_view_count (call->outputs) *
         (double) clika_view_count (&call->inputs[CLIKA_CONV_WEIGHTS]) /
         (double) clika_view_count (&call->inputs[CLIKA_INT8_WEIGHT_SCALES]);
}

#define ENTRY(op_name, Params, ...)                                       \
  {                                                                       \
    .name = "clika." op_name, .params_size = sizeof (Params), __VA_ARGS__ \
  }

const ClikaOperator clika_int8_operators[] = {
    ENTRY ("Lookup", ClikaTable, .tags = CLIKA_OPERATOR_INTERNAL | CLIKA_OPERATOR_ELEMENTWISE,
           .reference = run_lookup),
    ENTRY ("Blend", ClikaBlend, .tags = CLIKA_OPERATOR_INTERNAL),
    ENTRY ("Int8Mean", ClikaQuantisation, .tags = CLIKA_OPERATOR_INTERNAL),
    ENTRY ("Int8Conv", ClikaInt8LayerParams, .tags = CLIKA_OPERATOR_INTERNAL,
           .count_operations = count_layer),
    ENTRY ("Int8MatMul", ClikaInt8LayerParams, .tags = CLIKA_OPERATOR_INTERNAL,
           .count_operations = count_layer),
    {0},
};
