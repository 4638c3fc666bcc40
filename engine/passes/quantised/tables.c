/* Whatever a graph computes from one byte, through any chain of element-wise operators and
 * roundings, is a table of 256 results. The operators' own reference kernels fill it. */
#include "engine/passes/quantised/quantised.h"

#define N_ENTRIES 256
/* In one function, and in one of its nodes. */
#define MAX_NODES 32
#define MAX_OPERANDS 3

static ClikaTable
make_identity (void)
{
  ClikaTable table = {.is_present = TRUE};

  for (guint i = 0; i < N_ENTRIES; i++)
    table.bytes[i] = i;
  return table;
}

static gboolean
is_identity (const ClikaTable *table)
{
  return memcmp (table->bytes, make_identity ().bytes, N_ENTRIES) == 0;
}

void
clika_table_append (ClikaTable *table, const ClikaTable *then)
{
  for (guint i = 0; i < N_ENTRIES; i++)
    table->bytes[i] = then->bytes[table->is_present ? table->bytes[i] : i];
  table->is_present = TRUE;
}

ClikaValue *
clika_graph_look_up (ClikaGraph *graph, ClikaNode *next, ClikaValue *bytes, const ClikaTable *table,
                     ClikaType type)
{
  ClikaTable whole = {0};

  if (type == bytes->type && is_identity (table))
    return bytes;
  if (clika_node_is (bytes->producer, "clika.Lookup")) {
    whole = *(const ClikaTable *) bytes->producer->params;
    bytes = bytes->producer->inputs[0];
  }
  clika_table_append (&whole, table);
  if (type == bytes->type && is_identity (&whole))
    return bytes;

  ClikaNode *node =
      clika_graph_insert (graph, next, bytes->name, "clika.Lookup", bytes, NULL, bytes);
  *(ClikaTable *) node->params = whole;
  node->outputs[0]->type = type;
  return node->outputs[0];
}

typedef struct {
  ClikaValue *source;
  guint n_nodes;
} Tabulation;

static gboolean
is_pointwise (const ClikaNode *node)
{
  return node && node->n_outputs == 1 && node->n_inputs <= MAX_OPERANDS && node->op->reference &&
         !node->op->scratch_size && !(node->op->tags & CLIKA_OPERATOR_RANDOM) &&
         ((node->op->tags & CLIKA_OPERATOR_ELEMENTWISE) || clika_node_is (node, "QuantizeLinear") ||
          clika_node_is (node, "DequantizeLinear"));
}

static gboolean evaluate (Tabulation *tabulation, const ClikaValue *value, gpointer entries);

static ClikaView
view_entries (const ClikaValue *value, gpointer entries)
{
  return (ClikaView){entries, value->type, 1, {N_ENTRIES}, {1}};
}

static gboolean
find_operand (Tabulation *tabulation, ClikaValue *value, gpointer entries, ClikaView *view)
{
  if (value->constant) {
    if (clika_tensor_get_count (value->constant) != 1)
      return FALSE;
    *view = (ClikaView){.data = clika_tensor_get_data (value->constant), .type = value->type};
    return TRUE;
  }

  *view = view_entries (value, entries);
  if (!clika_value_is_bytes (value) || clika_node_is (value->producer, "clika.Lookup"))
    return evaluate (tabulation, value, entries);
  if (!tabulation->source)
    tabulation->source = value;
  memcpy (entries, make_identity ().bytes, N_ENTRIES);
  return value == tabulation->source;
}

static gboolean
evaluate (Tabulation *tabulation, const ClikaValue *value, gpointer entries)
{
  const ClikaNode *node = value->producer;
  ClikaView inputs[MAX_OPERANDS] = {0}, output = view_entries (value, entries);
  gint64 operands[MAX_OPERANDS][N_ENTRIES];

  if (!is_pointwise (node) || ++tabulation->n_nodes > MAX_NODES)
    return FALSE;
  for (guint i = 0; i < node->n_inputs; i++)
    if (clika_node_reads (node, i) &&
        !find_operand (tabulation, node->inputs[i], operands[i], &inputs[i]))
      return FALSE;
  /* The others do not broadcast their first input. */
  if (inputs[0].rank == 0 && !(node->op->tags & CLIKA_OPERATOR_ELEMENTWISE))
    return FALSE;
  return node->op->reference (&(ClikaCall){.params = node->params,
                                           .n_inputs = node->n_inputs,
                                           .n_outputs = 1,
                                           .inputs = inputs,
                                           .outputs = &output},
                              NULL);
}

ClikaValue *
clika_value_tabulate (const ClikaValue *value, ClikaTable *table)
{
  Tabulation tabulation = {0};

  table->is_present = TRUE;
  return evaluate (&tabulation, value, table->bytes) && tabulation.source &&
                 clika_shape_equal (&tabulation.source->shape, &value->shape)
             ? tabulation.source
             : NULL;
}

/* Finds the table that, after @first, gives what @wanted does. */
static gboolean
find_sequel (const ClikaTable *first, const ClikaTable *wanted, ClikaTable *sequel)
{
  *sequel = make_identity ();
  for (guint i = 0; i < N_ENTRIES; i++)
    sequel->bytes[first->bytes[i]] = wanted->bytes[i];
  for (guint i = 0; i < N_ENTRIES; i++)
    if (sequel->bytes[first->bytes[i]] != wanted->bytes[i])
      return FALSE;
  return TRUE;
}

/* Lookups of one value follow the first of them where they can. That one may then be its only
 * user, and go into the layer that makes it. */
gboolean
clika_rewrite_share_tables (ClikaGraph *graph, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  if (!clika_node_is (node, "clika.Lookup") || !node->inputs[0]->producer)
    return TRUE;

  const ClikaValue *source = node->inputs[0];
  ClikaValue *result = node->outputs[0];
  for (guint i = MIN (source->uses->len, CLIKA_MAX_SIBLINGS); result->uses->len > 0 && i-- > 0;) {
    ClikaNode *sibling = g_array_index (source->uses, ClikaUse, i).node;
    ClikaTable sequel;

    if (sibling == node || !clika_node_is (sibling, "clika.Lookup") ||
        !find_sequel (node->params, sibling->params, &sequel))
      continue;
    if (source->producer->link.next != &node->link)
      clika_graph_move_node (graph, node, source->producer->link.next->data);
    clika_node_set_input (sibling, 0, result);
    *(ClikaTable *) sibling->params = sequel;
    if (sibling->outputs[0]->type == result->type && is_identity (&sequel))
      clika_graph_replace_value (graph, sibling->outputs[0], result);
  }
  return TRUE;
}
