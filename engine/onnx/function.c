/* The model's own functions. Each call is replaced with the function's nodes. */
#include "engine/onnx/parts.h"
#include "engine/operators/inline.h"

/* Functions that call each other twice would otherwise make any number of nodes from a few. */
#define MAX_EXPANDED_MIB 256

static char *
make_key (const char *domain, const char *name, const char *overload)
{
  return g_strjoin ("\n", clika_onnx_text (domain), clika_onnx_text (name),
                    clika_onnx_text (overload), NULL);
}

GHashTable *
clika_onnx_list_functions (const Clika__Onnx__Model *model)
{
  GHashTable *functions = g_hash_table_new_full (clika_onnx_hash_name, g_str_equal, g_free, NULL);

  for (gsize i = 0; i < model->n_functions; i++) {
    Clika__Onnx__Function *function = model->functions[i];
    g_hash_table_insert (functions, make_key (function->domain, function->name, function->overload),
                         function);
  }
  return functions;
}

const Clika__Onnx__Function *
clika_onnx_find_function (const ClikaOnnxReader *reader, const Clika__Onnx__Node *call)
{
  g_autofree char *key = make_key (call->domain, call->op_type, call->overload);

  return g_hash_table_lookup (reader->functions, key);
}

const Clika__Onnx__Attribute *
clika_onnx_resolve_attribute (const ClikaOnnxScope *scope, const Clika__Onnx__Attribute *attribute)
{
  if (!*clika_onnx_text (attribute->ref_attr_name))
    return attribute;
  return scope->arguments ? g_hash_table_lookup (scope->arguments, attribute->ref_attr_name) : NULL;
}

static void
add_arguments (GHashTable *arguments, const ClikaOnnxScope *scope,
               Clika__Onnx__Attribute *const *attributes, gsize count)
{
  for (gsize i = 0; i < count; i++) {
    const Clika__Onnx__Attribute *given = clika_onnx_resolve_attribute (scope, attributes[i]);

    if (given)
      g_hash_table_insert (arguments, (gpointer) clika_onnx_text (attributes[i]->name),
                           (gpointer) given);
  }
}

static gboolean
check_call (const ClikaOnnxScope *inner, const ClikaNode *node,
            const Clika__Onnx__Function *function, GError **error)
{
  if (node->n_inputs > function->n_input || node->n_outputs > function->n_output)
    return CLIKA_FAIL (error, INVALID_MODEL, "it has more inputs or outputs than the function %s",
                       node->op_name);
  return clika_onnx_check_depth (inner, error) &&
         clika_onnx_count_expansion (inner->reader,
                                     clika__onnx__function__get_packed_size (function), error);
}

gboolean
clika_onnx_count_expansion (ClikaOnnxReader *reader, gsize size, GError **error)
{
  reader->expanded_size += size;
  return reader->expanded_size >> 20 < MAX_EXPANDED_MIB ||
         CLIKA_FAIL (error, LIMIT_EXCEEDED, "the model's functions expand to more than %d MiB",
                     MAX_EXPANDED_MIB);
}

gboolean
clika_onnx_expand_call (ClikaOnnxScope *scope, ClikaNode *node, const Clika__Onnx__Node *call,
                        const Clika__Onnx__Function *function, GError **error)
{
  g_autoptr (GHashTable) values = clika_onnx_new_name_table ();
  g_autoptr (GHashTable) arguments = clika_onnx_new_name_table ();
  g_autoptr (GHashTable) opsets =
      clika_onnx_read_opsets (function->opset_import, function->n_opset_import);
  ClikaOnnxScope inner = {scope->reader, scope->depth + 1, scope->graph,          node,
                          values,        opsets,           .arguments = arguments};

  if (!check_call (&inner, node, function, error))
    return FALSE;
  add_arguments (arguments, scope, function->attribute_proto, function->n_attribute_proto);
  add_arguments (arguments, scope, call->attribute, call->n_attribute);
  for (guint i = 0; i < function->n_input; i++)
    g_hash_table_insert (values, function->input[i], clika_node_input (node, i));
  if (!clika_onnx_read_nodes (&inner, function->node, function->n_node, error))
    return FALSE;

  for (guint i = 0; i < node->n_outputs; i++) {
    ClikaValue *result = g_hash_table_lookup (values, function->output[i]);

    if (node->outputs[i] && !result)
      return CLIKA_FAIL (error, INVALID_MODEL, "the function's output \"%s\" is not defined",
                         function->output[i]);
    if (node->outputs[i])
      clika_graph_add_identity (scope->graph, node, result, node->outputs[i]);
  }
  clika_graph_remove_node (scope->graph, node);
  return TRUE;
}
