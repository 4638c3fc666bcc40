/* Connects what a request gives to the inputs that the model declares. */
#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/graph/attribute.h"
#include "engine/passes/rewrite.h"
#include "engine/plan/plan.h"

static gboolean
has_pictures (const ClikaFeed *feed)
{
  return feed->picture.channels > 0;
}

/* The shape that the model sees. */
static guint
get_fed_shape (const ClikaFeed *feed, gint64 *shape)
{
  for (guint axis = 0; axis < feed->rank; axis++)
    shape[axis] = feed->shape[axis];
  if (!has_pictures (feed))
    return feed->rank;

  gboolean last = feed->picture.channels_last;
  shape[last ? 3 : 1] = feed->picture.channels;
  shape[last ? 1 : 2] = feed->picture.height;
  shape[last ? 2 : 3] = feed->picture.width;
  return 4;
}

static gboolean
check_feed (const ClikaPort *port, const ClikaValue *input, const ClikaFeed *feed, GError **error)
{
  gint64 shape[CLIKA_MAX_RANK] = {0};
  guint rank = get_fed_shape (feed, shape);
  gboolean fits = port->rank < 0 || (guint) port->rank == rank;

  if (!has_pictures (feed) && feed->type != port->type && feed->type != input->type)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "input \"%s\" takes %s, not %s", port->name,
                       clika_type_name (port->type), clika_type_name (feed->type));
  for (int axis = 0; fits && axis < port->rank; axis++)
    fits = port->shape[axis] < 0 || port->shape[axis] == shape[axis];
  if (!fits) {
    g_autofree char *wanted = clika_format_shape (port->rank, port->shape);
    g_autofree char *given = clika_format_shape (rank, shape);
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "input \"%s\" takes the shape %s, not %s", port->name,
                       wanted, given);
  }
  return TRUE;
}

/* Makes the input in @slot the result of a new first node, which reads a new input. */
static ClikaNode *
prepend_node (ClikaGraph *graph, guint slot, const char *op_name)
{
  ClikaValue *result = graph->inputs->pdata[slot];
  ClikaNode *node = clika_graph_add_node (graph, g_queue_peek_head (&graph->nodes), result->name,
                                          op_name, G_MAXINT, 1, 1);

  clika_node_become (node, op_name);
  graph->inputs->pdata[slot] = clika_graph_add_value (graph, result->name);
  clika_node_set_input (node, 0, graph->inputs->pdata[slot]);
  clika_node_set_output (node, 0, result);
  return node;
}

static gboolean
add_int_attribute (ClikaNode *node, const char *name, gint64 value, GError **error)
{
  ClikaTensor *tensor = clika_tensor_new (CLIKA_TYPE_INT64, 0, NULL, error);
  if (!tensor)
    return FALSE;
  *(gint64 *) clika_tensor_get_data (tensor) = value;
  clika_node_add_attribute (
      node, (ClikaAttribute){g_strdup (name), CLIKA_ATTRIBUTE_INT, .tensor = tensor});
  return TRUE;
}

static gboolean
prepend_conversions (ClikaGraph *graph, guint slot, const ClikaFeed *feed, GError **error)
{
  ClikaType wanted = ((const ClikaValue *) graph->inputs->pdata[slot])->type;
  ClikaType given = has_pictures (feed) ? CLIKA_TYPE_FLOAT32 : feed->type;

  if (given != wanted &&
      !add_int_attribute (prepend_node (graph, slot, "Cast"), "to", wanted, error))
    return FALSE;
  if (!has_pictures (feed))
    return TRUE;
  /* Cast alone would round down, and darken the picture. */
  if (!clika_type_is_float (wanted))
    prepend_node (graph, slot, "Round");

  ClikaNode *node = prepend_node (graph, slot, "clika.FrameToInput");
  return add_int_attribute (node, "width", feed->picture.width, error) &&
         add_int_attribute (node, "height", feed->picture.height, error) &&
         add_int_attribute (node, "channels", feed->picture.channels, error) &&
         add_int_attribute (node, "channels_last", feed->picture.channels_last, error);
}

gboolean
clika_plan_connect_feeds (ClikaPlan *plan, const ClikaPort *ports, const ClikaFeed *feeds,
                          GError **error)
{
  ClikaGraph *graph = plan->graph;

  plan->feeds = g_memdup2 (feeds, graph->inputs->len * sizeof *feeds);
  for (guint slot = 0; slot < graph->inputs->len; slot++) {
    const ClikaPort *port = &ports[slot];
    ClikaFeed *feed = &plan->feeds[slot];
    if (!check_feed (port, graph->inputs->pdata[slot], feed, error) ||
        !prepend_conversions (graph, slot, feed, error))
      return FALSE;

    ClikaValue *input = graph->inputs->pdata[slot];
    input->type = feed->type;
    input->shape.rank = feed->rank;
    for (guint axis = 0; axis < feed->rank; axis++) {
      input->shape.dims[axis] = clika_dim (feed->shape[axis]);
      if ((port->rank >= 0 && port->shape[axis] >= 0) || (has_pictures (feed) && axis > 0))
        continue;
      ClikaOpenAxis open = {.slot = slot, .axis = axis};
      input->shape.dims[axis] = clika_symbols_add (plan->symbols, feed->shape[axis], &open.index);
      g_array_append_val (plan->open_axes, open);
      feed->shape[axis] = -1;
    }
  }
  return TRUE;
}
