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

/* The same for every node of @from. */
void clika_graph_copy_nodes (ClikaGraph *graph, ClikaNode *next, const ClikaGraph *from,
                             GHashTable *copies);
/* Appends the nodes and outputs of @from, whose inputs are among the @copies. */
void clika_graph_copy_flow (ClikaGraph *graph, const ClikaGraph *from, GHashTable *copies);

ClikaGraph *clika_graph_copy (const ClikaGraph *graph);
