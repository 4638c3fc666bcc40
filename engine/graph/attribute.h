/* A node's attributes. Asking for one as the wrong kind gives the fallback and marks the node,
 * and the shape pass then reports it, so a shape rule needs no check of its own. */
#pragma once

#include "engine/graph/graph.h"

/* Gives @attribute a copy of @numbers, which are gint64 or float. @count is for a list. */
gboolean clika_attribute_set_numbers (ClikaAttribute *attribute, ClikaAttributeKind kind,
                                      gconstpointer numbers, gsize count, GError **error);
/* It shares the tensor or the graph. */
ClikaAttribute clika_attribute_copy (const ClikaAttribute *attribute);
/* Takes the attribute's name and content. */
void clika_node_add_attribute (ClikaNode *node, ClikaAttribute attribute);

gboolean clika_attribute_present (const ClikaNode *node, const char *name);
gint64 clika_attribute_int (ClikaNode *node, const char *name, gint64 fallback);
float clika_attribute_float (ClikaNode *node, const char *name, float fallback);
const char *clika_attribute_string (ClikaNode *node, const char *name, const char *fallback);
/* A list of strings, with commas between. */
const char *clika_attribute_strings (ClikaNode *node, const char *name, const char *fallback);

/* When absent these give NULL, and a @count of 0. */
const gint64 *clika_attribute_ints (ClikaNode *node, const char *name, gsize *count);
const float *clika_attribute_floats (ClikaNode *node, const char *name, gsize *count);
ClikaTensor *clika_attribute_tensor (ClikaNode *node, const char *name);
ClikaGraph *clika_attribute_graph (ClikaNode *node, const char *name);

/* The graph that attribute @index holds, or NULL. */
static inline ClikaGraph *
clika_node_body (const ClikaNode *node, guint index)
{
  return g_array_index (node->attributes, ClikaAttribute, index).graph;
}

/* The node's inputs before those that its bodies capture. */
guint clika_node_count_declared_inputs (const ClikaNode *node);
