/* Convolutions that read one map through the same window become one, followed by a Split. The map
 * is then fetched, transformed and rounded once, and a few narrow outputs share their vectors.
 * Depthwise layers on all the parts of a Split move in front of it in the same way. */
#include <string.h>

#include "engine/operators/builder.h"
#include "engine/operators/convolution.h"
#include "engine/operators/join.h"
#include "engine/operators/plain.h"
#include "engine/passes/channels.h"

#define MAX_SIBLINGS 8
/* Up to this many channels together, an activation of their own costs the parts little. */
#define FEW_CHANNELS 32

typedef struct {
  ClikaNode *layers[MAX_SIBLINGS];
  guint count;
  gint64 channels;
} Siblings;

static const ClikaConvParams *
get_params (const ClikaNode *conv)
{
  return conv->params;
}

static gint64
count_channels (const ClikaValue *map)
{
  return clika_dim_fix (map->shape.dims[1]);
}

/* The activation that alone uses the layer's result, or NULL. */
static ClikaNode *
match_activation (const ClikaNode *conv, ClikaActivation *activation)
{
  ClikaNode *user = clika_value_sole_user (conv->outputs[0]);

  return clika_node_as_activation (user, activation) ? user : NULL;
}

/* A layer that feeds a sum would rather take that into its epilogue. */
static gboolean
is_candidate (const ClikaNode *node)
{
  if (!clika_node_is (node, "Conv") || node->screen.level ||
      !clika_layer_has_constant_floats (node) ||
      node->outputs[0]->uses->len + node->outputs[0]->is_output == 0)
    return FALSE;

  ClikaActivation kind;
  const ClikaNode *activation = match_activation (node, &kind);
  return !clika_node_is (clika_value_sole_user ((activation ? activation : node)->outputs[0]),
                         "Add");
}

static gboolean
have_same_window (const ClikaNode *one, const ClikaNode *other)
{
  const ClikaWindow *a = &get_params (one)->window, *b = &get_params (other)->window;

  for (guint axis = 0; axis < a->rank; axis++)
    if (a->kernel[axis] != b->kernel[axis] || a->stride[axis] != b->stride[axis] ||
        a->dilation[axis] != b->dilation[axis] ||
        !clika_dim_same (a->pad_begin[axis], b->pad_begin[axis]) ||
        !clika_dim_same (a->pad_end[axis], b->pad_end[axis]))
      return FALSE;
  return TRUE;
}

static void
add_sibling (Siblings *siblings, ClikaNode *layer)
{
  siblings->layers[siblings->count++] = layer;
  siblings->channels += count_channels (layer->outputs[0]);
}

static gboolean
share_activation (const Siblings *siblings)
{
  ClikaActivation first, other;

  for (guint i = 0; i < siblings->count; i++)
    if (!match_activation (siblings->layers[i], i ? &other : &first) ||
        (i && (other.kind != first.kind || other.alpha != first.alpha || other.beta != first.beta)))
      return FALSE;
  return TRUE;
}

/* Returns the map that they read. */
static ClikaValue *
find_readers (ClikaNode *conv, Siblings *siblings)
{
  ClikaValue *map = conv->inputs[CLIKA_CONV_INPUT];

  for (guint i = 0; i < map->uses->len && map->uses->len <= MAX_SIBLINGS; i++) {
    ClikaNode *user = g_array_index (map->uses, ClikaUse, i).node;
    if (is_candidate (user) && get_params (user)->groups == 1 && have_same_window (user, conv))
      add_sibling (siblings, user);
  }
  /* A part may have to be copied to where its layer would have written it. */
  return siblings->channels <= FEW_CHANNELS ||
                 (share_activation (siblings) && siblings->channels <= 3 * count_channels (map))
             ? map
             : NULL;
}

/* Returns the map that was split. */
static ClikaValue *
find_filters (const ClikaNode *conv, Siblings *siblings)
{
  const ClikaNode *split = conv->inputs[CLIKA_CONV_INPUT]->producer;

  if (!clika_node_is (split, "Split") || split->n_outputs > MAX_SIBLINGS ||
      ((const ClikaAxisParams *) split->params)->axis != 1)
    return NULL;
  for (guint i = 0; i < split->n_outputs; i++) {
    const ClikaValue *part = split->outputs[i];
    ClikaNode *user = part ? clika_value_sole_user (part) : NULL;
    if (!user || !is_candidate (user) || get_params (user)->groups != count_channels (part) ||
        get_params (user)->groups != count_channels (user->outputs[0]) ||
        !have_same_window (user, conv))
      return NULL;
    add_sibling (siblings, user);
  }
  return siblings->channels <= FEW_CHANNELS ? split->inputs[0] : NULL;
}

/* Gives @merged the siblings' weights or biases, one after another. */
static gboolean
stack_constants (ClikaGraph *graph, const Siblings *siblings, ClikaNode *merged, guint index,
                 GError **error)
{
  ClikaView shape =
      clika_view_of_tensor (siblings->layers[0]->inputs[CLIKA_CONV_WEIGHTS]->constant);
  guint rank = index == CLIKA_CONV_BIAS ? 1 : shape.rank;
  float *to;

  shape.shape[0] = siblings->channels;
  ClikaValue *stack = clika_graph_add_floats (graph, merged->name, rank, shape.shape, &to, error);
  if (!stack)
    return FALSE;
  for (guint i = 0; i < siblings->count; i++) {
    const ClikaValue *part = clika_node_input (siblings->layers[i], index);
    gint64 count =
        count_channels (siblings->layers[i]->outputs[0]) * clika_view_product (&shape, 1, rank);

    if (part)
      memcpy (to, clika_tensor_get_data (part->constant), count * sizeof *to);
    else
      memset (to, 0, count * sizeof *to);
    to += count;
  }
  clika_node_set_input (merged, index, stack);
  return TRUE;
}

/* The old layers are left unused. */
static gboolean
merge (ClikaGraph *graph, const Siblings *siblings, ClikaValue *map, gboolean is_depthwise,
       GError **error)
{
  const ClikaNode *first = siblings->layers[0];
  ClikaNode *next = (map->producer ? map->producer->link.next : graph->nodes.head)->data;
  ClikaNode *merged =
      clika_graph_insert (graph, next, first->name, "Conv", map, NULL, first->outputs[0]);
  ClikaValue *whole = merged->outputs[0];

  *(ClikaConvParams *) merged->params = (ClikaConvParams){
      .window = get_params (first)->window, .groups = is_depthwise ? siblings->channels : 1};
  whole->shape.dims[1] = clika_dim (siblings->channels);
  if (!stack_constants (graph, siblings, merged, CLIKA_CONV_WEIGHTS, error) ||
      !stack_constants (graph, siblings, merged, CLIKA_CONV_BIAS, error))
    return FALSE;

  gboolean is_activated = share_activation (siblings);
  ClikaValue *results[MAX_SIBLINGS];
  ClikaDim sizes[MAX_SIBLINGS];
  for (guint i = 0; i < siblings->count; i++) {
    ClikaValue *sums = siblings->layers[i]->outputs[0];

    results[i] = is_activated ? clika_value_sole_user (sums)->outputs[0] : sums;
    sizes[i] = sums->shape.dims[1];
  }
  if (is_activated) {
    clika_layer_make_fused (merged);
    match_activation (first, &((ClikaConvParams *) merged->params)->epilogue.activation);
  }

  ClikaBuilder builder = {.graph = graph, .node = next};
  ClikaValue *operands[] = {whole, clika_build_dims (&builder, sizes, siblings->count)};
  ClikaValue *part = clika_build_node (&builder, "Split", operands, 2, siblings->count);
  const ClikaNode *split = clika_build_with_int (&builder, part, "axis", 1)->producer;
  if (builder.error) {
    g_propagate_error (error, builder.error);
    return FALSE;
  }
  for (guint i = 0; i < siblings->count; i++)
    clika_graph_replace_value (graph, results[i], split->outputs[i]);
  /* So that they are not taken for candidates again. */
  for (guint i = 0; is_activated && i < siblings->count; i++)
    clika_node_set_input (results[i]->producer, 0, NULL);
  return clika_node_infer (part->producer, error);
}

gboolean
clika_rewrite_merge_siblings (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  Siblings filters = {0}, readers = {0};

  if (!is_candidate (node))
    return TRUE;

  ClikaValue *map = find_filters (node, &filters);
  if (map && filters.count > 1)
    return merge (graph, &filters, map, TRUE, error);
  map = find_readers (node, &readers);
  return !map || readers.count < 2 || merge (graph, &readers, map, FALSE, error);
}
