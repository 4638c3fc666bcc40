/* The passes, one file each, in the order in which plan/compile.c runs them. */
#pragma once

#include "engine/operators/match.h"
#include "engine/operators/operator.h"
#include "kernels/common/frame-sampling.h"

/* Far above any memory, and low enough that sums of sizes cannot overflow. */
#define CLIKA_MAX_VALUE_BYTES ((gint64) 1 << 40)

/* A ClikaRewrite for a graph that is fresh from the reader. */
gboolean clika_rewrite_whole_range (ClikaGraph *graph, ClikaNode *node, GError **error);

/* Sets ClikaNode.feeds_length. */
void clika_pass_mark_lengths (ClikaGraph *graph);

/* Sets ClikaValue.decides_shape, also inside bodies. */
void clika_pass_mark_deciders (ClikaGraph *graph);
/* Whether any output does. */
gboolean clika_node_decides_shape (const ClikaNode *node);

/* Runs every shape rule, given the inputs' shapes, and folds what is constant on the way. */
gboolean clika_pass_infer_shapes (ClikaGraph *graph, GError **error);
/* The same, and @watch gets each node before its rule runs. */
gboolean clika_pass_infer_shapes_watched (ClikaGraph *graph, GFunc watch, gpointer data,
                                          GError **error);

/* Also frees the constants that nothing uses. */
void clika_pass_remove_dead (ClikaGraph *graph);

/* Makes a graph whose shapes are known and fixed take @count items where its only input has one, on
 * axis 0. Each output then has their results one after the other. Fails for a graph that cannot. */
gboolean clika_pass_stack (ClikaGraph *graph, gint64 count, GError **error);

/* What a device makes of a quantised graph. Without int8 kernels, its layers are float ones. */
typedef struct {
  gboolean has_int8_kernels;
  gboolean prefers_winograd; /* to them, for the layers that suit it */
  /* Whether to leave out the roundings that no int8 kernel makes: with those kernels the 16-bit
   * ones, and otherwise all but the weights'. */
  gboolean skips_rounding;
} ClikaQuantisedForm;

gboolean clika_pass_lower_quantised (ClikaGraph *graph, ClikaQuantisedForm form, GError **error);
/* Whether the node dequantises weights that this pass may want as they are, so it is not folded. */
gboolean clika_node_holds_int8_weights (const ClikaNode *node);

/* A rewrite looks at one node. It may remove that node and earlier ones, and add nodes anywhere
 * before the next one; it leaves what has become unused to clika_pass_remove_dead(). */
typedef gboolean (*ClikaRewrite) (ClikaGraph *graph, ClikaNode *node, GError **error);

/* Applies @rewrite to each node, and removes what is dead. */
gboolean clika_graph_rewrite (ClikaGraph *graph, ClikaRewrite rewrite, GError **error);

gboolean clika_rewrite_identity (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_rejoin_split (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_nest_concats (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_gather_slice (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_scatter_concat (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_lower (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_volumes (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_volumes_on_host (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_merge_branches (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_defer_gain (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_shuffle_phases (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_resize_planes (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_fuse_formula (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_trim_taps (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_batch_norm (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_layer_norm (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_root_mean_square (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_softmax (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_phase (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_select (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_tied_weights (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_activation (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_attention (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_fold_affine (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_fold_pad (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_space_to_depth (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_enlarge_last (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_channel_affine (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_merge_siblings (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_fuse_epilogue (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_fuse_channels (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_fuse_pool (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_share_tables (ClikaGraph *graph, ClikaNode *node, GError **error);
gboolean clika_rewrite_fuse_rounding (ClikaGraph *graph, ClikaNode *node, GError **error);

/* Gives in @range where the first output has its scores, if that is a detector's table. */
void clika_pass_screen_branches (ClikaGraph *graph, ClikaScoreRange *range);

/* Applies all of the above. Some suit only the host's kernels, and are left
 * out unless the graph is @for_host. With @scores, a detector's branches are screened too. */
gboolean clika_pass_simplify (ClikaGraph *graph, gboolean for_host, ClikaScoreRange *scores,
                              GError **error);

/* For the passes themselves. */

/* Checks the node's operands and runs its rule. That is all that an interpreted node needs. */
gboolean clika_node_read_params (ClikaNode *node, GError **error);

/* Runs the node's shape rule and checks what it gave. */
gboolean clika_node_infer (ClikaNode *node, GError **error);

/* For a rewrite that has used a builder: infers and folds the nodes that it added. */
gboolean clika_builder_infer (ClikaBuilder *builder, GError **error);

/* Whether @node, which may be NULL, is left unfolded for clika_rewrite_tied_weights(). */
gboolean clika_node_transposes_tied_weights (const ClikaNode *node);

/* Computes the outputs of a node whose inputs are constants. */
gboolean clika_node_fold (ClikaNode *node, GError **error);

/* Puts the node's name and operator in front of @error. Returns FALSE. */
gboolean clika_node_blame (const ClikaNode *node, GError **error);
