/* One node: its operator and its attributes. */
#include <string.h>

#include "engine/graph/attribute.h"
#include "engine/onnx/parts.h"
#include "engine/operators/operator.h"

/* AttributeProto.AttributeType. */
enum {
  STORED_FLOAT = 1,
  STORED_INT = 2,
  STORED_STRING = 3,
  STORED_TENSOR = 4,
  STORED_GRAPH = 5,
  STORED_FLOATS = 6,
  STORED_INTS = 7,
  STORED_STRINGS = 8,
  STORED_SPARSE_TENSOR = 11,
};

static char *
join_strings (const Clika__Onnx__Attribute *message)
{
  g_autoptr (GString) joined = g_string_new (NULL);

  for (gsize i = 0; i < message->n_strings; i++)
    g_string_append_printf (joined, "%s%s", i ? "," : "", message->strings[i]);
  return g_utf8_make_valid (joined->str, -1);
}

static gboolean
read_content (ClikaOnnxScope *scope, ClikaNode *node, const Clika__Onnx__Attribute *message,
              ClikaAttribute *attribute, GError **error)
{
  switch (message->type) {
  case STORED_FLOAT:
    return clika_attribute_set_numbers (attribute, CLIKA_ATTRIBUTE_FLOAT, &message->f, 1, error);
  case STORED_INT:
    return clika_attribute_set_numbers (attribute, CLIKA_ATTRIBUTE_INT, &message->i, 1, error);
  case STORED_FLOATS:
    return clika_attribute_set_numbers (attribute, CLIKA_ATTRIBUTE_FLOATS, message->floats,
                                        message->n_floats, error);
  case STORED_INTS:
    return clika_attribute_set_numbers (attribute, CLIKA_ATTRIBUTE_INTS, message->ints,
                                        message->n_ints, error);
  case STORED_STRING:
    attribute->kind = CLIKA_ATTRIBUTE_STRING;
    attribute->string = g_utf8_make_valid (clika_onnx_text ((const char *) message->s.data),
                                           (gssize) message->s.len);
    return TRUE;
  case STORED_STRINGS:
    attribute->kind = CLIKA_ATTRIBUTE_STRINGS;
    attribute->string = join_strings (message);
    return TRUE;
  case STORED_TENSOR:
    if (message->n_t != 1)
      return CLIKA_FAIL (error, INVALID_MODEL, "it holds %zu tensors, not one", message->n_t);
    attribute->kind = CLIKA_ATTRIBUTE_TENSOR;
    attribute->tensor = clika_onnx_read_tensor (scope->reader, message->t[0], error);
    return attribute->tensor != NULL;
  case STORED_SPARSE_TENSOR:
    if (message->n_sparse_tensor != 1)
      return CLIKA_FAIL (error, INVALID_MODEL, "it must hold one sparse tensor");
    attribute->kind = CLIKA_ATTRIBUTE_TENSOR;
    attribute->tensor = clika_onnx_read_sparse (scope->reader, message->sparse_tensor[0], error);
    return attribute->tensor != NULL;
  case STORED_GRAPH:
    attribute->kind = CLIKA_ATTRIBUTE_GRAPH;
    attribute->graph = clika_onnx_read_body (scope, node, message, error);
    return attribute->graph != NULL;
  default:
    attribute->kind = CLIKA_ATTRIBUTE_OTHER;
    return TRUE;
  }
}

/* The attributes that name the element type of a result. */
static gboolean
check_named_type (const char *name, const Clika__Onnx__Attribute *message, GError **error)
{
  static const char *const names[] = {"dtype", "output_datatype", "output_dtype", "to", NULL};

  return message->type != STORED_INT || message->i <= 0 || message->i > G_MAXINT32 ||
         !g_strv_contains (names, name) || clika_onnx_check_type ((gint32) message->i, error);
}

static gboolean
read_attribute (ClikaOnnxScope *scope, ClikaNode *node, const Clika__Onnx__Attribute *spelled,
                GError **error)
{
  const Clika__Onnx__Attribute *given = clika_onnx_resolve_attribute (scope, spelled);
  const char *name = clika_onnx_text (spelled->name);
  ClikaAttribute attribute = {0};

  if (!given)
    return TRUE;

  if (given != spelled &&
      !clika_onnx_count_expansion (scope->reader, clika__onnx__attribute__get_packed_size (given),
                                   error))
    return FALSE;

  Clika__Onnx__Attribute message = *given;
  if (g_str_equal (node->op_name, "Cast") && g_str_equal (name, "to") &&
      message.i == CLIKA_TYPE_FLOAT16)
    message.i = CLIKA_TYPE_FLOAT32;
  GError *cause = NULL;
  if (!check_named_type (name, &message, &cause) ||
      !read_content (scope, node, &message, &attribute, &cause)) {
    g_prefix_error (&cause, "attribute \"%s\": ", name);
    if (clika_onnx_excuse (scope->reader, "node", node->name, &cause))
      return TRUE;
    g_propagate_error (error, cause);
    return FALSE;
  }
  attribute.name = g_utf8_make_valid (name, -1);
  clika_node_add_attribute (node, attribute);
  return TRUE;
}

gboolean
clika_onnx_read_attributes (ClikaOnnxScope *scope, ClikaNode *node,
                            const Clika__Onnx__Node *message, GError **error)
{
  for (gsize i = 0; i < message->n_attribute; i++)
    if (!read_attribute (scope, node, message->attribute[i], error))
      return FALSE;
  return TRUE;
}

static int
find_opset (const ClikaOnnxScope *scope, const char *domain)
{
  gpointer version = scope->opsets ? g_hash_table_lookup (scope->opsets, domain) : NULL;

  return GPOINTER_TO_INT (version ? version : g_hash_table_lookup (scope->reader->opsets, domain));
}

const char *
clika_onnx_node_name (const Clika__Onnx__Node *node)
{
  const char *name = clika_onnx_text (node->name);

  return *name || node->n_output == 0 ? name : node->output[0];
}

ClikaNode *
clika_onnx_read_node (ClikaOnnxScope *scope, const Clika__Onnx__Node *message)
{
  const char *domain = clika_onnx_text (message->domain);
  gboolean is_standard = !*domain || g_str_equal (domain, "ai.onnx");
  int opset = find_opset (scope, is_standard ? "" : domain);
  g_autofree char *spelled = g_strconcat (is_standard ? "" : domain, is_standard ? "" : ".",
                                          clika_onnx_text (message->op_type), NULL);
  g_autofree char *op_name = g_utf8_make_valid (spelled, -1);
  g_autofree char *name = g_utf8_make_valid (clika_onnx_node_name (message), -1);
  ClikaNode *node = clika_graph_add_node (scope->graph, scope->next, name, op_name, opset,
                                          message->n_input, message->n_output);

  node->op = clika_operator_find_version (op_name, opset);
  if (node->op && ((node->op->tags & CLIKA_OPERATOR_INTERNAL) ||
                   (is_standard && (opset < CLIKA_OLDEST_OPSET || opset > CLIKA_NEWEST_OPSET))))
    node->op = NULL;
  return node;
}
