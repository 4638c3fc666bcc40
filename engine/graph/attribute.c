#include "engine/graph/attribute.h"

#include <string.h>

#include "engine/core/tensor.h"

void
clika_node_add_attribute (ClikaNode *node, ClikaAttribute attribute)
{
  g_array_append_val (node->attributes, attribute);
}

gboolean
clika_attribute_set_numbers (ClikaAttribute *attribute, ClikaAttributeKind kind,
                             gconstpointer numbers, gsize count, GError **error)
{
  gboolean is_list = kind == CLIKA_ATTRIBUTE_INTS || kind == CLIKA_ATTRIBUTE_FLOATS;
  gboolean is_int = kind == CLIKA_ATTRIBUTE_INTS || kind == CLIKA_ATTRIBUTE_INT;

  attribute->kind = kind;
  attribute->tensor = clika_tensor_new (is_int ? CLIKA_TYPE_INT64 : CLIKA_TYPE_FLOAT32,
                                        is_list ? 1 : 0, &(gint64){(gint64) count}, error);
  if (attribute->tensor && clika_tensor_get_size (attribute->tensor) > 0)
    memcpy (clika_tensor_get_data (attribute->tensor), numbers,
            clika_tensor_get_size (attribute->tensor));
  return attribute->tensor != NULL;
}

ClikaAttribute
clika_attribute_copy (const ClikaAttribute *attribute)
{
  return (ClikaAttribute){g_strdup (attribute->name), attribute->kind, g_strdup (attribute->string),
                          attribute->tensor ? clika_tensor_share (attribute->tensor) : NULL,
                          attribute->graph ? clika_graph_ref (attribute->graph) : NULL};
}

static const ClikaAttribute *
find (const ClikaNode *node, const char *name)
{
  for (guint i = 0; i < node->attributes->len; i++) {
    const ClikaAttribute *attribute = &g_array_index (node->attributes, ClikaAttribute, i);
    if (g_str_equal (attribute->name, name))
      return attribute;
  }
  return NULL;
}

static const ClikaAttribute *
find_kind (ClikaNode *node, const char *name, ClikaAttributeKind kind)
{
  const ClikaAttribute *attribute = find (node, name);
  if (!attribute || attribute->kind == kind)
    return attribute;
  if (!node->bad_attribute)
    node->bad_attribute = attribute->name;
  return NULL;
}

static gconstpointer
find_numbers (ClikaNode *node, const char *name, ClikaAttributeKind kind, gsize *count)
{
  const ClikaAttribute *attribute = find_kind (node, name, kind);
  *count = attribute ? clika_tensor_get_count (attribute->tensor) : 0;
  return attribute ? clika_tensor_get_data (attribute->tensor) : NULL;
}

gboolean
clika_attribute_present (const ClikaNode *node, const char *name)
{
  return find (node, name) != NULL;
}

gint64
clika_attribute_int (ClikaNode *node, const char *name, gint64 fallback)
{
  gsize count;
  const gint64 *value = find_numbers (node, name, CLIKA_ATTRIBUTE_INT, &count);
  return value ? *value : fallback;
}

float
clika_attribute_float (ClikaNode *node, const char *name, float fallback)
{
  gsize count;
  const float *value = find_numbers (node, name, CLIKA_ATTRIBUTE_FLOAT, &count);
  return value ? *value : fallback;
}

const char *
clika_attribute_string (ClikaNode *node, const char *name, const char *fallback)
{
  const ClikaAttribute *attribute = find_kind (node, name, CLIKA_ATTRIBUTE_STRING);
  return attribute ? attribute->string : fallback;
}

const char *
clika_attribute_strings (ClikaNode *node, const char *name, const char *fallback)
{
  const ClikaAttribute *attribute = find_kind (node, name, CLIKA_ATTRIBUTE_STRINGS);
  return attribute ? attribute->string : fallback;
}

const gint64 *
clika_attribute_ints (ClikaNode *node, const char *name, gsize *count)
{
  return find_numbers (node, name, CLIKA_ATTRIBUTE_INTS, count);
}

const float *
clika_attribute_floats (ClikaNode *node, const char *name, gsize *count)
{
  return find_numbers (node, name, CLIKA_ATTRIBUTE_FLOATS, count);
}

ClikaTensor *
clika_attribute_tensor (ClikaNode *node, const char *name)
{
  const ClikaAttribute *attribute = find_kind (node, name, CLIKA_ATTRIBUTE_TENSOR);
  return attribute ? attribute->tensor : NULL;
}

ClikaGraph *
clika_attribute_graph (ClikaNode *node, const char *name)
{
  const ClikaAttribute *attribute = find_kind (node, name, CLIKA_ATTRIBUTE_GRAPH);
  return attribute ? attribute->graph : NULL;
}

guint
clika_node_count_declared_inputs (const ClikaNode *node)
{
  for (guint i = 0; i < node->attributes->len; i++)
    if (clika_node_body (node, i))
      return clika_node_body (node, i)->first_capture;
  return node->n_inputs;
}
