/* Matching and building, for the rewrites. */
#pragma once

#include "engine/operators/match.h"
#include "engine/operators/operator.h"
#include "engine/passes/passes.h"

/* The producer of @value if it is an @op_name and one node alone uses @value, or NULL. */
ClikaNode *clika_match_private (const ClikaValue *value, const char *op_name);

/* Whether @value is a float32 constant of one element. */
gboolean clika_match_scalar (const ClikaValue *value, float *scalar);

/* The operand of binary @node that is a constant with an element for each column of the other, or
 * NULL. That other is given in @rows. */
ClikaValue *clika_match_column_constant (const ClikaNode *node, ClikaValue **rows);

/* Whether broadcasting leaves @input of @node with the shape that it has. */
gboolean clika_keeps_shape (const ClikaNode *node, const ClikaValue *input);

/* Whether @node is an Add, Mul or Div, as @op_name says, of one value, given in @other, and a
 * scalar that keeps its shape. */
gboolean clika_match_with_scalar (const ClikaNode *node, const char *op_name, ClikaValue **other,
                                  float *scalar);

/* Whether @value, broadcast to @rank axes, varies along @only_axis at most. */
gboolean clika_value_varies_along (const ClikaValue *value, guint rank, guint only_axis);

/* Whether a convolution is 1x1, with one group, constant weights, and no stride or pads. */
gboolean clika_node_only_mixes_channels (const ClikaNode *conv);

/* The later inputs move up. */
void clika_node_remove_inputs (ClikaNode *node, guint first, guint count);

/* Whether @node, which may be NULL, multiplies rows by a constant matrix. */
gboolean clika_node_is_linear (const ClikaNode *node);

/* Makes a convolution or a linear layer one that can have an epilogue. */
void clika_layer_make_fused (ClikaNode *layer);

/* Makes @node another operator, keeping its operands and params. */
void clika_node_become (ClikaNode *node, const char *op_name);

/* Adds a node before @next, with the given inputs and one new output of the type and shape of
 * @like. Its params are zeroed, and its shape rule is not run. */
ClikaNode *clika_graph_insert (ClikaGraph *graph, ClikaNode *next, const char *name,
                               const char *op_name, ClikaValue *first, ClikaValue *second,
                               const ClikaValue *like);

/* Adds a view of @length positions of @value along @axis. */
ClikaValue *clika_graph_insert_slice (ClikaGraph *graph, ClikaNode *next, ClikaValue *value,
                                      guint axis, ClikaDim start, ClikaDim length);

/* Removes @node, whose users take @value in place of its output. */
void clika_graph_bypass (ClikaGraph *graph, ClikaNode *node, ClikaValue *value);

/* Adds the builder's operator on other operands, with a copy of its params and a result of @shape,
 * and goes on building after it. */
ClikaNode *clika_builder_add_like (ClikaBuilder *builder, ClikaValue *first, ClikaValue *second,
                                   const ClikaShape *shape, GError **error);

/* Infers what @builder added, and bypasses its node with @result. Does nothing if that is NULL. */
gboolean clika_builder_replace (ClikaBuilder *builder, ClikaValue *result, GError **error);

/* Adds a float32 constant, and gives its uninitialised elements. */
ClikaValue *clika_graph_add_floats (ClikaGraph *graph, const char *name, guint rank,
                                    const gint64 *shape, float **elements, GError **error);

/* Adds a copy of a float32 constant in another shape. */
ClikaValue *clika_graph_add_reshaped (ClikaGraph *graph, const ClikaValue *constant, guint rank,
                                      const gint64 *shape, GError **error);
