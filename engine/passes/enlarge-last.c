/* A feature pyramid enlarges a coarse map, stacks it on a fine one and mixes their channels. Mixing
 * and resizing commute, so the coarse map's share is mixed while it is small, and then added.
 * The same goes for a map that is mixed alone. */
#include "engine/operators/convolution.h"
#include "engine/operators/join.h"
#include "engine/passes/channels.h"

/* Each takes a pass over the weights. */
#define MAX_PARTS 8

static gint64
count_pixels (const ClikaValue *map)
{
  return clika_shape_product (&map->shape, 2, map->shape.rank).hint;
}

/* With many more outputs than inputs, enlarging them would cost what the mixing saves. */
static ClikaNode *
match_enlargement (const ClikaValue *value, gint64 outputs)
{
  ClikaNode *resize = value->producer;

  return clika_value_sole_user (value) && clika_node_is_resize (resize) &&
                 clika_node_is_plain_resize (resize) && clika_value_has_elements (value) &&
                 count_pixels (value) / 4 >= count_pixels (resize->inputs[0]) &&
                 outputs <= 2 * value->shape.dims[1].hint
             ? resize
             : NULL;
}

/* Makes @conv's weights the columns of @weights that lie inside @start to @end - 1, or outside. */
static gboolean
take_columns (ClikaGraph *graph, ClikaNode *conv, const ClikaValue *weights, gint64 start,
              gint64 end, gboolean inside, GError **error)
{
  ClikaView all = clika_view_of_tensor (weights->constant);
  const float *from = all.data;
  gint64 n_columns = all.shape[1], count = clika_view_count (&all);
  float *to;

  all.shape[1] = inside ? end - start : n_columns - (end - start);
  ClikaValue *part = clika_graph_add_floats (graph, weights->name, all.rank, all.shape, &to, error);
  if (!part)
    return FALSE;
  for (gint64 row = 0; row < count; row += n_columns)
    for (gint64 column = 0; column < n_columns; column++)
      if ((column >= start && column < end) == inside)
        *to++ = from[row + column];
  clika_node_set_input (conv, CLIKA_CONV_WEIGHTS, part);
  return TRUE;
}

/* Returns what the Concat gives without that input. */
static ClikaValue *
remove_part (ClikaNode *concat, guint index, gint64 channels)
{
  ClikaDim *total = &concat->outputs[0]->shape.dims[1];

  clika_node_remove_inputs (concat, index, 1);
  *total = clika_dim_sub (*total, clika_dim (channels));
  return concat->n_inputs == 1 ? concat->inputs[0] : concat->outputs[0];
}

static gboolean
mix_first (ClikaGraph *graph, ClikaNode *conv, ClikaNode *concat, guint index, gint64 start,
           GError **error)
{
  ClikaValue *enlarged = concat->inputs[index], *result = conv->outputs[0];
  ClikaNode *resize = enlarged->producer;
  const ClikaValue *weights = conv->inputs[CLIKA_CONV_WEIGHTS];
  gint64 channels = clika_dim_fix (enlarged->shape.dims[1]);

  ClikaNode *coarse = clika_graph_insert (graph, resize, conv->name, "Conv", resize->inputs[0],
                                          NULL, resize->inputs[0]);
  *(ClikaConvParams *) coarse->params = *(const ClikaConvParams *) conv->params;
  coarse->outputs[0]->shape.dims[1] = enlarged->shape.dims[1] = result->shape.dims[1];
  clika_node_set_input (resize, 0, coarse->outputs[0]);
  clika_node_set_input (conv, CLIKA_CONV_INPUT, remove_part (concat, index, channels));

  ClikaNode *sum = clika_graph_insert (graph, conv->link.next ? conv->link.next->data : NULL,
                                       conv->name, "Add", enlarged, NULL, result);
  clika_graph_replace_value (graph, result, sum->outputs[0]);
  clika_node_set_input (sum, 1, result);
  return take_columns (graph, coarse, weights, start, start + channels, TRUE, error) &&
         take_columns (graph, conv, weights, start, start + channels, FALSE, error);
}

/* Moves @node, the only user of @resize, in front of it. */
static void
swap_with_resize (ClikaGraph *graph, ClikaNode *node, ClikaNode *resize)
{
  ClikaValue *small = resize->inputs[0], *large = resize->outputs[0], *result = node->outputs[0];

  large->shape = result->shape;
  result->shape = small->shape;
  result->shape.dims[1] = large->shape.dims[1];
  clika_node_set_input (node, 0, small);
  clika_graph_replace_value (graph, result, large);
  clika_node_set_input (resize, 0, result);
  clika_graph_move_node (graph, resize, node);
  clika_graph_move_node (graph, node, resize);
}

/* Copying pixels commutes with activations too. A layer would rather keep any other's, or a sum. */
static gboolean
can_go_first (const ClikaNode *node, const ClikaNode *resize)
{
  gboolean copies = clika_node_resizes_to_nearest (resize);
  ClikaActivation activation;

  if (!clika_node_is (node, "Conv"))
    return copies && clika_node_as_activation (node, &activation);

  const ClikaNode *user = clika_value_sole_user (node->outputs[0]);
  return clika_node_only_mixes_channels (node) && clika_layer_has_constant_floats (node) &&
         (node->outputs[0]->shape.dims[1].hint <= node->inputs[0]->shape.dims[1].hint / 2 ||
          (!clika_node_is (user, "Add") &&
           (copies || !clika_node_as_activation (user, &activation))));
}

/* The Concat whose channels @node mixes, if it has an enlarged part, which is then given by its
 * @index and its first channel. */
static ClikaNode *
match_stack (const ClikaNode *node, guint *index, gint64 *start)
{
  ClikaNode *concat = clika_node_is (node, "Conv")
                          ? clika_match_private (node->inputs[CLIKA_CONV_INPUT], "Concat")
                          : NULL;
  if (!concat || concat->n_inputs < 2 || ((const ClikaAxisParams *) concat->params)->axis != 1 ||
      !clika_node_only_mixes_channels (node))
    return NULL;

  for (*index = 0, *start = 0; *index < concat->n_inputs; ++*index) {
    if (match_enlargement (concat->inputs[*index], node->outputs[0]->shape.dims[1].hint))
      return concat;
    *start += clika_dim_fix (concat->inputs[*index]->shape.dims[1]);
  }
  return NULL;
}

gboolean
clika_rewrite_enlarge_last (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const ClikaValue *input = clika_node_input (node, 0);
  ClikaNode *resize = input ? match_enlargement (input, 0) : NULL;
  if (resize && can_go_first (node, resize) &&
      match_enlargement (input, node->outputs[0]->shape.dims[1].hint)) {
    swap_with_resize (graph, node, resize);
    return TRUE;
  }

  ClikaNode *concat;
  guint index;
  gint64 start;
  for (int i = 0; i < MAX_PARTS && (concat = match_stack (node, &index, &start)); i++)
    if (!mix_first (graph, node, concat, index, start, error))
      return FALSE;
  return TRUE;
}
