/* A detector gives a table with a column for each cell of its feature maps, and only the columns in
 * which a score passes are ever read. This finds the convolution that gives each map's scores, and
 * the branches beside it that give boxes, mask coefficients or keypoints. It marks them for
 * plan/screen.c, and moves the branches after the scores. */
#include "engine/graph/layout.h"
#include "engine/operators/convolution.h"
#include "engine/operators/join.h"
#include "engine/operators/softmax.h"
#include "engine/passes/rewrite.h"

enum {
  MOST_LEADING_VALUES = 8, /* before the scores in a column */
  MOST_NODES = 256,        /* between the convolutions and the table */
  MOST_MAPS = 32,
};

/* A value whose cells are the table's columns from @column on. */
typedef struct {
  ClikaValue *value;
  gint64 column;
} Map;

typedef struct {
  Map maps[MOST_MAPS];
  guint count;
} Maps;

static gint64
get_size (const ClikaValue *value, guint axis)
{
  return clika_dim_fix (value->shape.dims[axis]);
}

/* The one axis after the batch that has @size, or 0. */
static guint
find_axis (const ClikaValue *value, gint64 size)
{
  guint found = 0, count = 0;

  for (guint axis = 1; axis < value->shape.rank; axis++)
    if (get_size (value, axis) == size && count++ == 0)
      found = axis;
  return count == 1 ? found : 0;
}

static gint64
count_after (const ClikaValue *value, guint axis)
{
  return clika_dim_fix (clika_shape_product (&value->shape, axis + 1, value->shape.rank));
}

static gboolean
add_map (Maps *maps, ClikaValue *value, gint64 column)
{
  if (maps->count < MOST_MAPS)
    maps->maps[maps->count] = (Map){value, column};
  return ++maps->count <= MOST_MAPS;
}

/* From [N,C,H,W] to [N,C,H*W]. */
static gboolean
flattens (const ClikaNode *node)
{
  const ClikaValue *from = node->inputs[0], *to = node->outputs[0];

  return node->op->tags & CLIKA_OPERATOR_RESHAPES && from->shape.rank == 4 && to->shape.rank == 3 &&
         get_size (from, 1) == get_size (to, 1) && count_after (from, 1) == get_size (to, 2) &&
         get_size (from, 2) > 1;
}

static guint
get_joined_axis (const ClikaNode *concat)
{
  return ((const ClikaAxisParams *) concat->params)->axis;
}

/* Where @value, an output of a view, lies in that view's input if that is dense. */
static ClikaLayout
follow_view (const ClikaValue *value)
{
  const ClikaNode *node = value->producer;
  ClikaLayout layout = {0};
  guint index = 0;

  while (node->outputs[index] != value)
    index++;
  clika_layout_make_compact (&layout, &node->inputs[0]->shape, NULL);
  node->op->view (node, index, &layout);
  return layout;
}

/* Whether each position along @axis of @value comes from that position in its node's inputs. */
static gboolean
keeps_columns (const ClikaValue *value, guint axis)
{
  const ClikaNode *node = value->producer;
  const ClikaValue *input = node->inputs[0];
  const guint input_axis = find_axis (input, get_size (value, axis));

  if (node->op->tags & CLIKA_OPERATOR_ELEMENTWISE || clika_node_is (node, "Concat"))
    return TRUE;
  if (clika_node_is (node, "Softmax")) {
    const ClikaSoftmaxParams *params = node->params;
    return params->axis > 0 && (axis < params->axis || axis >= params->end_axis);
  }
  if (clika_node_is (node, "Conv"))
    return axis > 1 && clika_node_only_mixes_channels (node);
  if (input_axis && node->op->tags & CLIKA_OPERATOR_RESHAPES)
    return count_after (input, input_axis) == count_after (value, axis);
  return input_axis && node->op->view &&
         clika_dim_fix (follow_view (value).strides[axis]) == count_after (input, input_axis);
}

/* Walks back from @value, which has @count columns from @column on, to the maps that they are cells
 * of. Collects the nodes on the way in @tail, and fails if any of them mixes columns. */
static gboolean
find_maps (ClikaValue *value, gint64 column, gint64 count, GHashTable *tail, Maps *maps)
{
  ClikaNode *node = value->producer;
  const guint axis = find_axis (value, count);

  if (value->constant)
    return TRUE;
  if (!node || !axis || g_hash_table_size (tail) > MOST_NODES)
    return FALSE;

  const gboolean joins_columns = clika_node_is (node, "Concat") && get_joined_axis (node) == axis;
  if (!joins_columns && !(flattens (node) && axis == 2) && !keeps_columns (value, axis))
    return FALSE;
  gpointer earlier;
  if (g_hash_table_lookup_extended (tail, node, NULL, &earlier))
    return GPOINTER_TO_SIZE (earlier) == (gsize) column;
  g_hash_table_insert (tail, node, GSIZE_TO_POINTER (column));
  if (flattens (node) && axis == 2)
    return add_map (maps, node->inputs[0], column);

  for (guint i = 0; i < node->n_inputs; i++) {
    if (!clika_node_reads (node, i))
      continue;
    const gint64 part = joins_columns ? get_size (node->inputs[i], axis) : count;
    if (!find_maps (node->inputs[i], column, part, tail, maps))
      return FALSE;
    column += joins_columns ? part : 0;
  }
  return TRUE;
}

static gboolean
is_sigmoid (const ClikaNode *node)
{
  ClikaActivation activation;

  return clika_node_as_activation (node, &activation) &&
         activation.kind == CLIKA_ACTIVATION_SIGMOID;
}

/* Finds the convolutions whose first channel, through one sigmoid, is entry @index along @axis of
 * @value. Its columns begin at @column. */
static gboolean
find_scores (ClikaValue *value, guint axis, gint64 index, gint64 column, guint n_sigmoids,
             Maps *scores)
{
  const ClikaNode *node = value->producer;

  if (!node)
    return FALSE;
  if (clika_node_is (node, "Conv"))
    return value->shape.rank == 4 && index == 0 && n_sigmoids == 1 &&
           add_map (scores, value, column);
  if (is_sigmoid (node) || (flattens (node) && axis == 1))
    return find_scores (node->inputs[0], axis, index, column, n_sigmoids + is_sigmoid (node),
                        scores);

  if (clika_node_is (node, "Concat")) {
    const guint joined = get_joined_axis (node);

    for (guint i = 0; i < node->n_inputs; i++) {
      const gint64 size = get_size (node->inputs[i], joined);

      if (joined == axis && index < size)
        return find_scores (node->inputs[i], axis, index, column, n_sigmoids, scores);
      if (joined != axis && (value->shape.rank != 3 || !find_scores (node->inputs[i], axis, index,
                                                                     column, n_sigmoids, scores)))
        return FALSE;
      *(joined == axis ? &index : &column) += joined == axis ? -size : size;
    }
    return joined != axis;
  }

  if (!node->op->view || value->shape.rank != 3 || node->inputs[0]->shape.rank != 3)
    return FALSE;
  const ClikaLayout layout = follow_view (value);
  const guint columns = find_axis (node->inputs[0], get_size (value, 3 - axis));
  const gint64 stride = count_after (node->inputs[0], 3 - columns);
  return columns && clika_dim_fix (layout.strides[axis]) == stride &&
         find_scores (node->inputs[0], 3 - columns, index + clika_dim_fix (layout.offset) / stride,
                      column, n_sigmoids, scores);
}

/* How far a row of the layer's output reaches to either side in its input, or -1 unless the two
 * have the same rows. */
static gint64
get_reach (const ClikaNode *conv)
{
  const ClikaWindow *window = &((const ClikaConvParams *) conv->params)->window;
  const gint64 span = clika_window_span (window, 0);

  return window->stride[0] == 1 && span % 2 == 1 &&
                 clika_dim_fix (window->pad_begin[0]) == span / 2 &&
                 clika_dim_fix (window->pad_end[0]) == span / 2
             ? span / 2
             : -1;
}

/* Marks the layers that only lead to @value, and adds them to @late. */
static void
screen_branch (const ClikaValue *value, const Map *scores, guint level, gint64 margin,
               GHashTable *late)
{
  ClikaNode *node = value->producer;
  ClikaActivation activation;

  if (!clika_value_sole_user (value) || !node || value == scores->value ||
      g_hash_table_size (late) > 2 * MOST_NODES)
    return;
  if (clika_node_is (node, "Concat") && get_joined_axis (node) == 1) {
    for (guint i = 0; i < node->n_inputs; i++)
      screen_branch (node->inputs[i], scores, level, margin, late);
  } else if (clika_node_is (node, "Conv") && get_reach (node) >= 0) {
    node->screen = (ClikaScreenRole){.level = level, .margin = margin};
    screen_branch (node->inputs[0], scores, level, margin + get_reach (node), late);
  } else if (clika_node_as_activation (node, &activation)) {
    screen_branch (node->inputs[0], scores, level, margin, late);
  } else {
    return;
  }
  g_hash_table_add (late, node);
}

/* Whether nothing but the table depends on the nodes of @tail. */
static gboolean
is_closed (GHashTable *tail, const ClikaValue *table)
{
  GHashTableIter iter;
  gpointer key;

  for (g_hash_table_iter_init (&iter, tail); g_hash_table_iter_next (&iter, &key, NULL);) {
    const ClikaNode *node = key;

    for (guint i = 0; i < node->n_outputs; i++) {
      const ClikaValue *output = node->outputs[i];

      if (output && output->is_output && output != table)
        return FALSE;
      for (guint use = 0; output && use < output->uses->len; use++)
        if (!g_hash_table_contains (tail, g_array_index (output->uses, ClikaUse, use).node))
          return FALSE;
    }
  }
  return TRUE;
}

static void
move_to_end (ClikaGraph *graph, GHashTable *nodes)
{
  GList *link = graph->nodes.head;

  for (guint left = graph->nodes.length; left > 0; left--) {
    GList *next = link->next;

    if (g_hash_table_contains (nodes, link->data)) {
      g_queue_unlink (&graph->nodes, link);
      g_queue_push_tail_link (&graph->nodes, link);
    }
    link = next;
  }
}

/* Returns the place of the first score in a column, or -1. */
static gint64
find_first_scores (ClikaValue *table, guint axis, Maps *scores)
{
  for (gint64 index = 0; index < MIN (get_size (table, axis), MOST_LEADING_VALUES); index++) {
    scores->count = 0;
    gboolean found = find_scores (table, axis, index, 0, 0, scores);

    for (guint i = 1; found && i < scores->count; i++)
      found = get_size (scores->maps[i].value, 1) == get_size (scores->maps[0].value, 1);
    if (found && scores->count > 0)
      return index;
  }
  return -1;
}

void
clika_pass_screen_branches (ClikaGraph *graph, ClikaScoreRange *range)
{
  ClikaValue *table = graph->outputs->len > 0 ? graph->outputs->pdata[0] : NULL;
  g_autoptr (GHashTable) late = g_hash_table_new (NULL, NULL);
  Maps maps = {0}, scores = {0};

  if (!table || table->shape.rank != 3)
    return;
  const guint columns = get_size (table, 2) > get_size (table, 1) ? 2 : 1;
  if (!find_maps (table, 0, get_size (table, columns), late, &maps) || !is_closed (late, table))
    return;
  const gint64 first = find_first_scores (table, 3 - columns, &scores);
  if (first < 0)
    return;

  *range =
      (ClikaScoreRange){3 - (int) columns, (int) first, (int) get_size (scores.maps[0].value, 1)};
  for (guint level = 0; level < scores.count; level++) {
    const Map *own = &scores.maps[level];

    own->value->producer->screen = (ClikaScreenRole){.level = level + 1, .gives_scores = TRUE};
    for (const Map *map = maps.maps; map < maps.maps + maps.count; map++)
      if (map->column == own->column && get_size (map->value, 2) == get_size (own->value, 2) &&
          get_size (map->value, 3) == get_size (own->value, 3))
        screen_branch (map->value, own, level + 1, 0, late);
  }
  move_to_end (graph, late);
}
