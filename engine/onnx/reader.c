/* Builds the graph: defines every name, then connects the uses. */
#include <string.h>
#include <xxhash.h>

#include "engine/onnx/parts.h"

static guint
hash_name (gconstpointer name)
{
  return (guint) XXH3_64bits (name, strlen (name));
}

GHashTable *
clika_onnx_new_name_table (void)
{
  return g_hash_table_new (hash_name, g_str_equal);
}

static void
read_opsets (ClikaOnnxReader *reader, const Clika__Onnx__Model *model)
{
  for (gsize i = 0; i < model->n_opset_import; i++) {
    const Clika__Onnx__OperatorSet *set = model->opset_import[i];
    const char *domain = clika_onnx_text (set->domain);

    g_hash_table_insert (reader->opsets, (gpointer) (g_str_equal (domain, "ai.onnx") ? "" : domain),
                         GINT_TO_POINTER (CLAMP (set->version, 0, G_MAXINT)));
  }
}

static ClikaValue *
define (ClikaOnnxReader *reader, const char *name, GError **error)
{
  if (g_hash_table_contains (reader->values, name)) {
    (void) CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" is defined twice", name);
    return NULL;
  }

  g_autofree char *valid = g_utf8_make_valid (name, -1);
  ClikaValue *value = clika_graph_add_value (reader->graph, valid);
  g_hash_table_insert (reader->values, (gpointer) name, value);
  return value;
}

static gboolean
define_initializers (ClikaOnnxReader *reader, const Clika__Onnx__Graph *graph, GError **error)
{
  if (graph->n_sparse_initializer > 0)
    return CLIKA_FAIL (error, UNSUPPORTED, "sparse initializers are not supported");
  for (gsize i = 0; i < graph->n_initializer; i++) {
    const char *name = clika_onnx_text (graph->initializer[i]->name);
    ClikaValue *value = define (reader, name, error);
    ClikaTensor *tensor =
        value ? clika_onnx_read_tensor (reader, graph->initializer[i], error) : NULL;

    if (!tensor) {
      g_prefix_error (error, "initializer \"%s\": ", name);
      return FALSE;
    }
    clika_value_set_constant (value, tensor);
  }
  return TRUE;
}

static gboolean
define_inputs (ClikaOnnxReader *reader, const Clika__Onnx__Graph *graph, GError **error)
{
  GPtrArray *inputs = reader->graph->inputs;

  for (gsize i = 0; i < graph->n_input; i++) {
    const char *name = clika_onnx_text (graph->input[i]->name);
    ClikaValue *value = g_hash_table_lookup (reader->values, name);

    if (value && value->constant)
      continue;
    value = define (reader, name, error);
    if (!value)
      return FALSE;
    value->type =
        clika_onnx_widen (g_array_index (reader->signature->inputs, ClikaPort, inputs->len).type);
    g_ptr_array_add (inputs, value);
  }
  return TRUE;
}

static gboolean
define_node (ClikaOnnxReader *reader, Clika__Onnx__Node *message, GError **error)
{
  ClikaNode *node = clika_onnx_read_node (reader, message, error);

  if (!node)
    return FALSE;
  for (guint i = 0; i < node->n_outputs; i++) {
    if (!*message->output[i])
      continue;

    ClikaValue *value = define (reader, message->output[i], error);
    if (!value)
      return FALSE;
    clika_node_set_output (node, i, value);
  }
  return TRUE;
}

static gboolean
define_nodes (ClikaOnnxReader *reader, const Clika__Onnx__Graph *graph, GError **error)
{
  for (gsize i = 0; i < graph->n_node; i++)
    if (!define_node (reader, graph->node[i], error)) {
      g_prefix_error (error, "node \"%s\": ", clika_onnx_node_name (graph->node[i]));
      return FALSE;
    }
  return TRUE;
}

static gboolean
connect_inputs (ClikaOnnxReader *reader, const Clika__Onnx__Graph *graph, GError **error)
{
  Clika__Onnx__Node **message = graph->node;

  for (GList *link = reader->graph->nodes.head; link; link = link->next, message++) {
    ClikaNode *node = link->data;

    for (guint i = 0; i < node->n_inputs; i++) {
      const char *name = (*message)->input[i];

      if (!*name)
        continue;

      ClikaValue *value = g_hash_table_lookup (reader->values, name);
      if (!value)
        return CLIKA_FAIL (error, INVALID_MODEL, "node \"%s\": its input \"%s\" is not defined",
                           node->name, name);
      clika_node_set_input (node, i, value);
    }
  }
  return TRUE;
}

static gboolean
connect_outputs (ClikaOnnxReader *reader, const Clika__Onnx__Graph *graph, GError **error)
{
  if (graph->n_output == 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "the graph has no outputs");
  for (gsize i = 0; i < graph->n_output; i++) {
    const char *name = clika_onnx_text (graph->output[i]->name);
    ClikaValue *value = g_hash_table_lookup (reader->values, name);

    if (!value)
      return CLIKA_FAIL (error, INVALID_MODEL, "the graph's output \"%s\" is not defined", name);
    clika_graph_add_output (reader->graph, value);
  }
  return TRUE;
}

static gboolean
read_model (ClikaOnnxReader *reader, const Clika__Onnx__Model *model, GError **error)
{
  const Clika__Onnx__Graph *graph = model->graph[0];

  read_opsets (reader, model);
  return define_initializers (reader, graph, error) &&
         clika_onnx_read_signature (reader, model, error) && define_inputs (reader, graph, error) &&
         define_nodes (reader, graph, error) && connect_inputs (reader, graph, error) &&
         connect_outputs (reader, graph, error) && clika_onnx_sort (reader->graph, error);
}

ClikaGraph *
clika_onnx_read (int fd, const char *folder, ClikaSignature *signature, GError **error)
{
  *signature = (ClikaSignature){0};

  Clika__Onnx__Model *model = clika_onnx_parse (fd, &signature->fingerprint, error);
  if (!model)
    return NULL;

  g_autoptr (GHashTable) values = clika_onnx_new_name_table ();
  g_autoptr (GHashTable) opsets = clika_onnx_new_name_table ();
  ClikaOnnxReader reader = {folder, signature, clika_graph_new (), values, opsets};

  if (!read_model (&reader, model, error)) {
    g_clear_pointer (&reader.graph, clika_graph_free);
    clika_signature_clear (signature);
    /* Messages quote the file's own bytes. */
    if (error) {
      g_autofree char *message = (*error)->message;
      (*error)->message = g_utf8_make_valid (message, -1);
    }
  }
  clika__onnx__model__free_unpacked (model, NULL);
  return reader.graph;
}
