/* The order of the rewrites. */
#include "engine/passes/passes.h"

typedef enum {
  HOST,
  ACCELERATORS,
  ALL,
} Devices;

static const struct {
  ClikaRewrite apply;
  Devices devices;
} rewrites[] = {
    {clika_rewrite_identity, ALL},
    {clika_rewrite_rejoin_split, ALL},
    {clika_rewrite_nest_concats, ALL},
    {clika_rewrite_gather_slice, ALL},
    {clika_rewrite_scatter_concat, ALL},
    {clika_rewrite_batch_norm, ALL},
    {clika_rewrite_layer_norm, ALL},
    {clika_rewrite_root_mean_square, ALL},
    {clika_rewrite_softmax, ALL},
    {clika_rewrite_phase, ALL},
    {clika_rewrite_tied_weights, ALL},
    /* Before folding, which would take the "+ 3" of a spelled-out hard sigmoid for a bias. */
    {clika_rewrite_activation, ALL},
    {clika_rewrite_select, ALL},
    {clika_rewrite_attention, ALL},
    {clika_rewrite_fold_affine, ALL},
    {clika_rewrite_fold_pad, ALL},
    {clika_rewrite_merge_branches, ALL},
    /* Again, for a normalisation of their sum. */
    {clika_rewrite_fold_affine, ALL},
    {clika_rewrite_defer_gain, HOST},
    {clika_rewrite_shuffle_phases, HOST},
    {clika_rewrite_space_to_depth, ALL},
    {clika_rewrite_enlarge_last, ALL},
    {clika_rewrite_lower, ALL},
    {clika_rewrite_volumes, ACCELERATORS},
    {clika_rewrite_volumes_on_host, HOST},
    {clika_rewrite_resize_planes, HOST},
    {clika_rewrite_trim_taps, ALL},
    {clika_rewrite_channel_affine, HOST},
    {clika_rewrite_merge_siblings, ALL},
    {clika_rewrite_fuse_epilogue, ALL},
    {clika_rewrite_fuse_channels, HOST},
    {clika_rewrite_fuse_pool, HOST},
    {clika_rewrite_share_tables, ALL},
    {clika_rewrite_fuse_rounding, ALL},
    {clika_rewrite_fuse_formula, ALL},
};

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
    if (rewrites[i].devices == (for_host ? ACCELERATORS : HOST))
      continue;
    if (scores && rewrites[i].apply == clika_rewrite_merge_siblings)
      clika_pass_screen_branches (graph, scores);
    if (!clika_graph_rewrite (graph, rewrites[i].apply, error))
      return FALSE;
  }
  return TRUE;
}
