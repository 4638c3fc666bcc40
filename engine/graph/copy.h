/* Copying from graphs whose shape rules have not run. Bodies are shared, and constants as by
 * clika_tensor_share(). */
#pragma once

#include "engine/graph/graph.h"

/* @copies holds the values of @graph by those that they were copied from. */

/* The copy of @value, which is made now if there is none. It has no producer then. */
ClikaValue *clika_graph_copy_value (ClikaGraph *graph, const ClikaValue *value, GHashTable *copies);

/* Adds a copy of @node before @next or, if that is NULL, at the end. */
ClikaNode *clika_graph_copy_node (ClikaGraph *graph, ClikaNode *next, const ClikaNode *node,
                                  GHashTable *copies);

/* Appends the nodes and outputs of @from, whose inputs are among the @copies. */
void clika_graph_copy_flow (ClikaGraph *graph, const ClikaGraph *from, GHashTable *copies);

ClikaGraph *clika_graph_copy (const ClikaGraph *graph);

/* Adds a node before @next that gives @to the elements of @from. */
void clika_graph_add_identity (ClikaGraph *graph, ClikaNode *next, ClikaValue *from,
                               ClikaValue *to);

/* Adds a copy of @body, which declares no inputs, before @node, and makes it produce the node's
 * outputs. */
void clika_graph_inline_body (ClikaGraph *graph, ClikaNode *node, const ClikaGraph *body);

/* Likewise for a body of one input and one output, and returns that output. */
ClikaValue *clika_graph_apply_body (ClikaGraph *graph, ClikaNode *node, const ClikaGraph *body,
                                    ClikaValue *argument);
