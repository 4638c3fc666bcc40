/* From DequantizeLinear, a float operator and QuantizeLinear to what a device runs well. */
#pragma once

#include "engine/operators/int8.h"
#include "engine/operators/quantise.h"
#include "engine/passes/rewrite.h"

/* The rewrites that clika_pass_lower_quantised() applies. */
gboolean clika_rewrite_integer_sums (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_skip_rounding (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_skip_fine_rounding (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_spell_rounding (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_merge_quantisers (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_stay_in_bytes (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_int8_layer (ClikaGraph *graph, ClikaNode *node, GError **error);

/* A value's users are only searched up to this many, which keeps the passes linear. */
#define CLIKA_MAX_SIBLINGS 16

static inline gboolean
clika_value_is_bytes (const ClikaValue *value)
{
  return value->type == CLIKA_TYPE_UINT8 || value->type == CLIKA_TYPE_INT8;
}

gboolean clika_value_is_one (const ClikaValue *value);

/* Whether @node, which may be NULL, is an @op_name to or from integers with one constant scale,
 * which is a positive number. */
gboolean clika_match_quantisation (const ClikaNode *node, const char *op_name,
                                   ClikaQuantisation *quantisation);

/* The uint8 that float32 @value is dequantised from in that way, or NULL. */
ClikaValue *clika_match_dequantised (const ClikaValue *value, ClikaQuantisation *quantisation);

/* Adds a node that converts between uint8 and float32, whichever @value is, and returns its
 * result. */
ClikaValue *clika_graph_convert (ClikaGraph *graph, ClikaNode *next, ClikaValue *value,
                                 ClikaQuantisation quantisation, GError **error);

/* Adds a constant of rank 0. */
ClikaValue *clika_graph_add_scalar (ClikaGraph *graph, const char *name, ClikaType type,
                                    double number, GError **error);

/* Returns @value quantised, if it is the sum, difference or product of dequantised bytes and
 * another operand; otherwise NULL. */
ClikaValue *clika_graph_blend (ClikaGraph *graph, ClikaNode *next, const ClikaValue *value,
                               ClikaQuantisation to);

/* Tables. */

/* Returns @bytes looked up, as @type. That is @bytes itself if the table changes nothing, and a
 * lookup of a lookup reads the first one's input. */
ClikaValue *clika_graph_look_up (ClikaGraph *graph, ClikaNode *next, ClikaValue *bytes,
                                 const ClikaTable *table, ClikaType type);

/* Makes @table, which may be absent, do what it did and then what @then does. */
void clika_table_append (ClikaTable *table, const ClikaTable *then);

/* If each element of the 8-bit @value is a function of the same element of one other 8-bit value,
 * returns that and tabulates the function. */
ClikaValue *clika_value_tabulate (const ClikaValue *value, ClikaTable *table);
