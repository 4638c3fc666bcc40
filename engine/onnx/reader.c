/* Builds each graph: defines every name, then connects the uses. */
#include <string.h>
#include <xxhash.h>

#include "engine/onnx/parts.h"

#define MAX_NODES 1000000

guint
clika_onnx_hash_name (gconstpointer name)
{
  return (guint) XXH3_64bits (name, strlen (name));
}

GHashTable *
clika_onnx_new_name_table (void)
{
  return g_hash_table_new (clika_onnx_hash_name, g_str_equal);
}

GHashTable *
clika_onnx_read_opsets (Clika__Onnx__OperatorSet *const *sets, gsize count)
{
  GHashTable *opsets = clika_onnx_new_name_table ();

  for (gsize i = 0; i < count; i++) {
    const char *domain = clika_onnx_text (sets[i]->domain);

    g_hash_table_insert (opsets, (gpointer) (g_str_equal (domain, "ai.onnx") ? "" : domain),
                         GINT_TO_POINTER (CLAMP (sets[i]->version, 0, G_MAXINT)));
  }
  return opsets;
}

gboolean
clika_onnx_check_depth (const ClikaOnnxScope *scope, GError **error)
{
  return scope->depth <= CLIKA_ONNX_MAX_DEPTH ||
         CLIKA_FAIL (error, LIMIT_EXCEEDED, "graphs and function calls nest more than %d deep",
                     CLIKA_ONNX_MAX_DEPTH);
}

static ClikaValue *
define (ClikaOnnxScope *scope, const char *name, GError **error)
{
  if (g_hash_table_contains (scope->values, name)) {
    (void) CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" is defined twice", name);
    return NULL;
  }

  g_autofree char *valid = g_utf8_make_valid (name, -1);
  ClikaValue *value = clika_graph_add_value (scope->graph, valid);
  g_hash_table_insert (scope->values, (gpointer) name, value);
  return value;
}

/* A name from further out is captured by every body on the way. */
static gboolean
look_up (ClikaOnnxScope *scope, const char *name, ClikaValue **value)
{
  if (g_hash_table_lookup_extended (scope->values, name, NULL, (gpointer *) value))
    return TRUE;
  if (!scope->outer || !look_up (scope->outer, name, value))
    return FALSE;
  if (*value) {
    clika_node_set_input (scope->owner, scope->owner->n_inputs, *value);
    gpointer reason = g_hash_table_lookup (scope->reader->unreadable, *value);
    *value = clika_graph_add_value (scope->graph, (*value)->name);
    if (reason)
      g_hash_table_insert (scope->reader->unreadable, *value, reason);
    g_ptr_array_add (scope->graph->inputs, *value);
    /* The name has to last as long as the table does. */
    g_hash_table_insert (scope->values, g_string_chunk_insert (scope->reader->names, name), *value);
  }
  return TRUE;
}

/* Takes @tensor or else @cause. A type that is unsupported matters only if something uses it. */
static gboolean
define_constant (ClikaOnnxScope *scope, const char *name, ClikaTensor *tensor, GError *cause,
                 GError **error)
{
  ClikaOnnxReader *reader = scope->reader;
  gboolean is_unreadable = g_error_matches (cause, CLIKA_ERROR, CLIKA_STATUS_UNSUPPORTED);
  ClikaValue *value = NULL;

  if (is_unreadable) {
    g_autofree char *reason = g_strdup_printf ("initializer \"%s\": %s", name, cause->message);

    g_clear_error (&cause);
    value = define (scope, name, &cause);
    if (value)
      g_hash_table_insert (reader->unreadable, value,
                           g_string_chunk_insert (reader->names, reason));
  } else if (tensor) {
    value = define (scope, name, &cause);
    if (value)
      clika_value_set_constant (value, g_steal_pointer (&tensor));
  }
  clika_tensor_unref (tensor);
  if (!value)
    g_propagate_prefixed_error (error, cause, "initializer \"%s\": ", name);
  return value != NULL;
}

static gboolean
define_initializers (ClikaOnnxScope *scope, const Clika__Onnx__Graph *graph, GError **error)
{
  for (gsize i = 0; i < graph->n_initializer; i++) {
    GError *cause = NULL;
    ClikaTensor *tensor = clika_onnx_read_tensor (scope->reader, graph->initializer[i], &cause);

    if (!define_constant (scope, clika_onnx_text (graph->initializer[i]->name), tensor, cause,
                          error))
      return FALSE;
  }
  for (gsize i = 0; i < graph->n_sparse_initializer; i++) {
    const Clika__Onnx__SparseTensor *sparse = graph->sparse_initializer[i];
    const char *name = clika_onnx_text (sparse->n_values > 0 ? sparse->values[0]->name : NULL);
    GError *cause = NULL;
    ClikaTensor *tensor = clika_onnx_read_sparse (scope->reader, sparse, &cause);

    if (!define_constant (scope, name, tensor, cause, error))
      return FALSE;
  }
  return TRUE;
}

/* Notes it if the node or output @name uses a constant that could not be read. */
static void
check_readable (ClikaOnnxReader *reader, const char *kind, const char *name,
                const ClikaValue *value)
{
  const char *reason = g_hash_table_lookup (reader->unreadable, value);

  if (reason)
    clika_onnx_note_unsupported (reader, kind, name, reason, FALSE);
}

static gboolean
define_inputs (ClikaOnnxScope *scope, const Clika__Onnx__Graph *graph, GError **error)
{
  for (gsize i = 0; i < graph->n_input; i++) {
    const char *name = clika_onnx_text (graph->input[i]->name);
    ClikaValue *value = g_hash_table_lookup (scope->values, name);

    if (value && (value->constant || g_hash_table_contains (scope->reader->unreadable, value)))
      continue;
    value = define (scope, name, error);
    if (!value)
      return FALSE;
    value->type = clika_type_widen (clika_onnx_read_inner_port (graph->input[i]).type);
    g_ptr_array_add (scope->graph->inputs, value);
  }
  scope->graph->n_declared = scope->graph->inputs->len;
  return TRUE;
}

static ClikaNode *
define_node (ClikaOnnxScope *scope, const Clika__Onnx__Node *message, GError **error)
{
  if (++scope->reader->n_nodes > MAX_NODES) {
    (void) CLIKA_FAIL (error, LIMIT_EXCEEDED, "the model has more than %d nodes", MAX_NODES);
    return NULL;
  }

  ClikaNode *node = clika_onnx_read_node (scope, message);
  for (guint i = 0; i < node->n_outputs; i++) {
    if (!*message->output[i])
      continue;

    ClikaValue *value = define (scope, message->output[i], error);
    if (!value)
      return NULL;
    clika_node_set_output (node, i, value);
  }
  return node;
}

static gboolean
connect_node (ClikaOnnxScope *scope, ClikaNode *node, const Clika__Onnx__Node *message,
              GError **error)
{
  for (guint i = 0; i < node->n_inputs; i++) {
    ClikaValue *value = NULL;

    if (*message->input[i] && !look_up (scope, message->input[i], &value))
      return CLIKA_FAIL (error, INVALID_MODEL, "its input \"%s\" is not defined",
                         message->input[i]);
    clika_node_set_input (node, i, value);
    check_readable (scope->reader, "node", node->name, value);
  }

  const Clika__Onnx__Function *function =
      node->op ? NULL : clika_onnx_find_function (scope->reader, message);
  if (function)
    return clika_onnx_expand_call (scope, node, message, function, error);
  if (!node->op) {
    g_autofree char *reason = g_strdup_printf ("%s of opset %d", node->op_name, node->opset);
    clika_onnx_note_unsupported (scope->reader, "node", node->name, reason, TRUE);
  }
  return clika_onnx_read_attributes (scope, node, message, error);
}

static gboolean
blame (const Clika__Onnx__Node *message, GError **error)
{
  g_prefix_error (error, "node \"%s\": ", clika_onnx_node_name (message));
  return FALSE;
}

gboolean
clika_onnx_read_nodes (ClikaOnnxScope *scope, Clika__Onnx__Node *const *messages, gsize count,
                       GError **error)
{
  g_autofree ClikaNode **nodes = g_new (ClikaNode *, count);

  for (gsize i = 0; i < count; i++) {
    nodes[i] = define_node (scope, messages[i], error);
    if (!nodes[i])
      return blame (messages[i], error);
  }
  for (gsize i = 0; i < count; i++)
    if (!connect_node (scope, nodes[i], messages[i], error))
      return blame (messages[i], error);
  return TRUE;
}

static gboolean
connect_outputs (ClikaOnnxScope *scope, const Clika__Onnx__Graph *graph, GError **error)
{
  if (graph->n_output == 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "the graph has no outputs");
  for (gsize i = 0; i < graph->n_output; i++) {
    const char *name = clika_onnx_text (graph->output[i]->name);
    ClikaValue *value = NULL;

    if (!look_up (scope, name, &value) || !value)
      return CLIKA_FAIL (error, INVALID_MODEL, "the graph's output \"%s\" is not defined", name);
    clika_graph_add_output (scope->graph, value);
    check_readable (scope->reader, "output", name, value);
  }
  return TRUE;
}

static gboolean
read_flow (ClikaOnnxScope *scope, const Clika__Onnx__Graph *graph, GError **error)
{
  return define_inputs (scope, graph, error) &&
         clika_onnx_read_nodes (scope, graph->node, graph->n_node, error) &&
         connect_outputs (scope, graph, error) && clika_onnx_sort (scope->graph, error);
}

ClikaGraph *
clika_onnx_read_body (ClikaOnnxScope *scope, ClikaNode *node,
                      const Clika__Onnx__Attribute *attribute, GError **error)
{
  g_autoptr (ClikaGraph) body = clika_graph_new ();
  g_autoptr (GHashTable) values = clika_onnx_new_name_table ();
  ClikaOnnxScope inner = {scope->reader, scope->depth + 1, body,  NULL, values,
                          scope->opsets, scope->arguments, scope, node};

  if (!clika_onnx_check_depth (&inner, error))
    return NULL;

  Clika__Onnx__Graph *graph =
      clika__onnx__graph__unpack (NULL, attribute->g.len, attribute->g.data);
  if (!graph) {
    (void) CLIKA_FAIL (error, INVALID_MODEL, "the graph is damaged");
    return NULL;
  }

  body->first_capture = node->n_inputs;
  body->output_ports = g_array_new (FALSE, FALSE, sizeof (ClikaPort));
  for (gsize i = 0; i < graph->n_output; i++) {
    ClikaPort port = clika_onnx_read_inner_port (graph->output[i]);
    port.type = clika_type_widen (port.type);
    g_array_append_val (body->output_ports, port);
  }
  gboolean read = define_initializers (&inner, graph, error) && read_flow (&inner, graph, error);
  clika__onnx__graph__free_unpacked (graph, NULL);
  return read ? g_steal_pointer (&body) : NULL;
}

ClikaGraph *
clika_onnx_read (const char *path, GBytes *bytes, ClikaSignature *signature, GError **error)
{
  g_autoptr (ClikaOnnxFile) file =
      bytes ? clika_onnx_file_wrap (bytes) : clika_onnx_file_open (path, error);
  Clika__Onnx__Model *model = file ? clika_onnx_parse (file, error) : NULL;
  if (!model)
    return NULL;

  g_autoptr (GHashTable) values = clika_onnx_new_name_table ();
  g_autoptr (GHashTable) opsets =
      clika_onnx_read_opsets (model->opset_import, model->n_opset_import);
  g_autoptr (GHashTable) functions = clika_onnx_list_functions (model);
  g_autoptr (GHashTable) unreadable = g_hash_table_new (NULL, NULL);
  g_autoptr (GStringChunk) names = g_string_chunk_new (4096);
  g_autoptr (GHashTable) external_files = g_hash_table_new_full (
      clika_onnx_hash_name, g_str_equal, g_free, (GDestroyNotify) clika_onnx_file_unref);
  ClikaOnnxReader reader = {file,           external_files,          signature, opsets, functions,
                            .names = names, .unreadable = unreadable};
  ClikaOnnxScope scope = {&reader, .graph = clika_graph_new (), .values = values};

  if (!define_initializers (&scope, model->graph[0], error) ||
      !clika_onnx_read_signature (&scope, model, error) ||
      !read_flow (&scope, model->graph[0], error)) {
    g_clear_pointer (&scope.graph, clika_graph_unref);
    /* Messages quote the file's own bytes. */
    if (error) {
      g_autofree char *message = (*error)->message;
      (*error)->message = g_utf8_make_valid (message, -1);
    }
  }
  clika__onnx__model__free_unpacked (model, NULL);
  return scope.graph;
}
