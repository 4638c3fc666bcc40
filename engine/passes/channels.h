/* Constants with an element for each channel, and changing a layer's own, for the rewrites. */
#pragma once

#include "engine/passes/rewrite.h"

/* Element @channel of a float32 constant, or its only one. */
float clika_value_of_channel (const ClikaValue *constant, gint64 channel);

/* The operand of binary @node that is a float32 constant, with one element or one for each channel
 * of the other, or NULL. That other is given in @map. */
ClikaValue *clika_match_channel_constant (const ClikaNode *node, ClikaValue **map);

/* @map * @gain + @offset, with such constants. */
typedef struct {
  ClikaValue *map, *gain, *offset;
} ClikaAffine;

/* All NULL, unless @value is that and nothing else uses the product. */
ClikaAffine clika_match_affine (const ClikaValue *value);

/* Whether a layer is in float32, and its weights and any bias are constants. */
gboolean clika_layer_has_constant_floats (const ClikaNode *layer);

/* The elements of one of the node's float32 constants, copied first if anyone else sees them. */
float *clika_node_get_writable_input (ClikaGraph *graph, ClikaNode *node, guint index,
                                      GError **error);
/* The same for a layer's bias. One of zeros is added if it has none. */
float *clika_layer_get_writable_bias (ClikaGraph *graph, ClikaNode *layer, gint64 channels,
                                      GError **error);
