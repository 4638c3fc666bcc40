/* Questions about nodes, for the passes and the devices. */
#pragma once

#include "engine/operators/operator.h"
#include "kernels/common/activation.h"
#include "kernels/common/binary.h"

/* @node may be NULL. */
static inline gboolean
clika_node_is (const ClikaNode *node, const char *op_name)
{
  return node && g_str_equal (node->op->name, op_name);
}

/* With an epilogue or without. The first includes the transposed ones. @node may be NULL. */
gboolean clika_node_is_convolution (const ClikaNode *node);
gboolean clika_node_is_transposed_convolution (const ClikaNode *node);
/* Resize, or the Upsample that it replaced. @node may be NULL. */
gboolean clika_node_is_resize (const ClikaNode *node);
/* Whether it is a depthwise convolution in three dimensions, and not a transposed one. */
gboolean clika_node_filters_volume (const ClikaNode *node);

/* Whether an @op_name comes within @max_steps, going from each node to its first user. */
gboolean clika_node_leads_to (const ClikaNode *node, const char *op_name, guint max_steps);

/* Whether the node's kernel, and not only its shape rule, reads that input. */
gboolean clika_node_reads (const ClikaNode *node, guint index);

/* Whether only the type and shape of that input matter. */
gboolean clika_node_ignores_elements (const ClikaNode *node, guint index);

/* Whether the node is replaced by others, and has no shape rule to run. */
gboolean clika_node_is_composite (ClikaNode *node);

/* Whether @node's outputs are input 0's memory, seen another way. */
gboolean clika_node_is_view (const ClikaNode *node);
/* For such a node: changes @layout from input 0's to that of output @index, if it can. */
gboolean clika_layout_follow (ClikaLayout *layout, const ClikaNode *node, guint index);

/* The rest are the common cases of operators, which devices have kernels for. All are float32. */

/* Whether every input that is present is float32. */
gboolean clika_node_takes_floats (const ClikaNode *node);

gboolean clika_value_has_elements (const ClikaValue *value);

/* @node may be NULL. */
gboolean clika_node_as_activation (const ClikaNode *node, ClikaActivation *activation);
gboolean clika_node_as_binary (const ClikaNode *node, ClikaBinary *binary);

/* ReduceSum, ReduceMean or one of their kind, of any type. */
gboolean clika_node_is_reduction (const ClikaNode *node);
/* Whether the node, of any operator, takes the sum, mean or maximum of one unbroken range of axes,
 * which is not empty; and whether that range is an image's pixels. */
gboolean clika_node_reduces_range (const ClikaNode *node);
gboolean clika_node_reduces_pixels (const ClikaNode *node);

/* Each of these takes a node of the operator that it names. */

/* Of the spatial axes only, with no crop. */
gboolean clika_node_resizes_space (const ClikaNode *node);
/* That, for an image: nearest or linear; and with any filter but nearest. */
gboolean clika_node_is_plain_resize (const ClikaNode *node);
gboolean clika_node_is_filtering_resize (const ClikaNode *node);
/* In one or two dimensions, without indices. */
gboolean clika_node_is_plain_pool (const ClikaNode *node);
/* The same two for any element type. */
gboolean clika_node_resizes_image (const ClikaNode *node);
gboolean clika_node_resizes_to_nearest (const ClikaNode *node);
gboolean clika_node_pools_image (const ClikaNode *node);
/* With a scale and bias for each normalised element, and no further outputs. */
gboolean clika_node_is_plain_layer_norm (const ClikaNode *node);
gboolean clika_node_is_softmax_of_one_axis (const ClikaNode *node);
gboolean clika_node_is_constant_pad (const ClikaNode *node);
