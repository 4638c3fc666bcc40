#include "engine/model/edit.h"

#include <string.h>

#include "engine/operators/builder.h"

guint
clika_edit_count_inputs (const ClikaEdit *edit)
{
  return edit->signature->inputs->len;
}

guint
clika_edit_count_outputs (const ClikaEdit *edit)
{
  return edit->signature->outputs->len;
}

ClikaPort *
clika_edit_get_input (const ClikaEdit *edit, guint slot)
{
  return &g_array_index (edit->signature->inputs, ClikaPort, slot);
}

ClikaPort *
clika_edit_get_output (const ClikaEdit *edit, guint slot)
{
  return &g_array_index (edit->signature->outputs, ClikaPort, slot);
}

gboolean
clika_edit_fix_input (ClikaEdit *edit, guint slot, double number, GError **error)
{
  ClikaValue *value = edit->graph->inputs->pdata[slot];
  ClikaTensor *tensor = clika_tensor_new (value->type, 1, &(gint64){1}, error);

  if (!tensor)
    return FALSE;
  clika_element_set_float (value->type, clika_tensor_get_data (tensor), 0, number);
  clika_value_set_constant (value, tensor);
  g_ptr_array_remove_index (edit->graph->inputs, slot);
  g_array_remove_index (edit->signature->inputs, slot);
  return TRUE;
}

static ClikaValue *
take_output (ClikaGraph *graph, guint slot)
{
  ClikaValue *value = g_ptr_array_steal_index (graph->outputs, slot);

  value->is_output = g_ptr_array_find (graph->outputs, value, NULL);
  return value;
}

void
clika_edit_drop_output (ClikaEdit *edit, guint slot)
{
  take_output (edit->graph, slot);
  g_array_remove_index (edit->signature->outputs, slot);
}

static gboolean
transpose_port (ClikaPort *port, const char *order, GError **error)
{
  ClikaPort old = *port;
  int rank = (int) strlen (order);

  if (port->rank >= 0 && port->rank != rank)
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "\"%s\" has %d axes, not %d", port->name, port->rank,
                       rank);
  for (int axis = 0; axis < port->rank; axis++) {
    port->shape[axis] = old.shape[order[axis] - '0'];
    port->symbols[axis] = old.symbols[order[axis] - '0'];
  }
  return TRUE;
}

/* Adds a node that computes @to from @from, first in the graph or last. */
static gboolean
add_transpose (ClikaGraph *graph, gboolean is_first, ClikaValue *from, ClikaValue *to,
               const char *order, GError **error)
{
  if (g_queue_is_empty (&graph->nodes))
    return CLIKA_FAIL (error, INVALID_MODEL, "it has no nodes");

  ClikaBuilder builder = clika_builder_start (graph, graph->nodes.head->data);
  ClikaNode *node = clika_build_transpose (&builder, from, order)->producer;

  clika_node_set_output (node, 0, to);
  if (!is_first)
    g_queue_push_tail_link (&graph->nodes, g_queue_pop_head_link (&graph->nodes));
  if (builder.error)
    g_propagate_error (error, builder.error);
  return !builder.error;
}

gboolean
clika_edit_transpose_input (ClikaEdit *edit, guint slot, const char *order, GError **error)
{
  ClikaValue *old = edit->graph->inputs->pdata[slot];
  ClikaValue *input = edit->graph->inputs->pdata[slot] =
      clika_graph_add_value (edit->graph, old->name);
  char back[CLIKA_MAX_RANK + 1] = {0};

  input->type = old->type;
  for (int axis = 0; order[axis]; axis++)
    back[order[axis] - '0'] = (char) ('0' + axis);
  return transpose_port (clika_edit_get_input (edit, slot), order, error) &&
         add_transpose (edit->graph, TRUE, input, old, back, error);
}

gboolean
clika_edit_transpose_output (ClikaEdit *edit, guint slot, const char *order, GError **error)
{
  ClikaValue *old = take_output (edit->graph, slot),
             *output = clika_graph_add_value (edit->graph, old->name);

  output->is_output = TRUE;
  g_ptr_array_insert (edit->graph->outputs, (int) slot, output);
  return transpose_port (clika_edit_get_output (edit, slot), order, error) &&
         add_transpose (edit->graph, FALSE, old, output, order, error);
}
