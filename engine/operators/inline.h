/* Putting the nodes of a body or a function in the place of the node that has it. */
#pragma once

#include "engine/graph/graph.h"

/* Adds a node before @next that gives @to the elements of @from. */
void clika_graph_add_identity (ClikaGraph *graph, ClikaNode *next, ClikaValue *from,
                               ClikaValue *to);
/* Adds a copy of @body, which declares no inputs, before @node, and makes it produce the node's
 * outputs. */
void clika_graph_inline_body (ClikaGraph *graph, ClikaNode *node, const ClikaGraph *body);
/* Likewise for a body of one input and one output, and returns that output. */
ClikaValue *clika_graph_apply_body (ClikaGraph *graph, ClikaNode *node, const ClikaGraph *body,
                                    ClikaValue *argument);
