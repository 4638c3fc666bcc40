/* The order of the rewrites. */
#include "engine/passes/passes.h"

static const ClikaRewrite rewrites[] = {
    clika_rewrite_identity,
    clika_rewrite_rejoin_split,
    clika_rewrite_nest_concats,
    clika_rewrite_gather_slice,
    clika_rewrite_scatter_concat,
    clika_rewrite_batch_norm,
    clika_rewrite_layer_norm,
    clika_rewrite_root_mean_square,
    clika_rewrite_softmax,
    clika_rewrite_phase,
    clika_rewrite_tied_weights,
    /* Before folding, which would take the "+ 3" of a spelled-out hard sigmoid for a bias. */
    clika_rewrite_activation,
    clika_rewrite_select,
    clika_rewrite_attention,
    clika_rewrite_fold_affine,
    clika_rewrite_fold_pad,
    clika_rewrite_space_to_depth,
    clika_rewrite_enlarge_last,
    clika_rewrite_lower,
    clika_rewrite_volumes,
    clika_rewrite_trim_taps,
    clika_rewrite_channel_affine,
    clika_rewrite_merge_siblings,
    clika_rewrite_fuse_epilogue,
    clika_rewrite_fuse_channels,
    clika_rewrite_share_tables,
    clika_rewrite_fuse_rounding,
    clika_rewrite_fuse_formula,
};

static gboolean
suits_only_host (ClikaRewrite rewrite)
{
  return rewrite == clika_rewrite_channel_affine || rewrite == clika_rewrite_fuse_channels;
}

gboolean
clika_graph_rewrite (ClikaGraph *graph, ClikaRewrite rewrite, GError **error)
{
  for (GList *link = graph->nodes.head, *next; link; link = next) {
    next = link->next;
    if (!rewrite (graph, link->data, error))
      return FALSE;
  }
  clika_pass_remove_dead (graph);
  return TRUE;
}

gboolean
clika_pass_simplify (ClikaGraph *graph, gboolean for_host, ClikaScoreRange *scores, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (rewrites); i++) {
    if (!for_host && suits_only_host (rewrites[i]))
      continue;
    if (scores && rewrites[i] == clika_rewrite_merge_siblings)
      clika_pass_screen_branches (graph, scores);
    if (!clika_graph_rewrite (graph, rewrites[i], error))
      return FALSE;
  }
  return TRUE;
}
