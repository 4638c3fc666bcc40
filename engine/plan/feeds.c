/* Connects what a request gives to the inputs that the model declares. */
#include <string.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/graph/attribute.h"
#include "engine/passes/rewrite.h"
#include "engine/plan/plan.h"

/* The most elements of an input that a plan is specialised on. */
#define MAX_DECIDING_ELEMENTS 4096
/* No size is this large. Beyond it lie the numbers by which Slice says "to the end". */
#define MAX_SYMBOL ((gint64) 1 << 48)

static gboolean
has_pictures (const ClikaFeed *feed)
{
  return feed->picture.channels > 0;
}

void
clika_feed_describe (ClikaFeed *feed, const ClikaTensor *tensor)
{
  feed->type = clika_tensor_get_element_type (tensor);
  feed->rank = clika_tensor_get_rank (tensor);
  memcpy (feed->shape, clika_tensor_get_shape (tensor), feed->rank * sizeof *feed->shape);
}

/* Whether the model takes one picture without the batch's axis. */
static gboolean
is_unbatched (const ClikaPort *port, const ClikaFeed *feed)
{
  return has_pictures (feed) && port->rank == 3 &&
         (feed->shape[0] == 1 || feed->picture.are_stacked);
}

/* The shape that the model sees. */
static guint
get_fed_shape (const ClikaPort *port, const ClikaFeed *feed, gint64 *shape)
{
  for (guint axis = 0; axis < feed->rank; axis++)
    shape[axis] = feed->shape[axis];
  if (!has_pictures (feed))
    return feed->rank;

  gboolean last = feed->picture.channels_last;
  if (feed->picture.are_stacked)
    shape[0] = 1;
  shape[last ? 3 : 1] = feed->picture.channels;
  shape[last ? 1 : 2] = feed->picture.height;
  shape[last ? 2 : 3] = feed->picture.width;
  if (!is_unbatched (port, feed))
    return 4;
  memmove (shape, shape + 1, 3 * sizeof *shape);
  return 3;
}

static gboolean
check_feed (const ClikaPort *port, const ClikaValue *input, const ClikaFeed *feed, GError **error)
{
  gint64 shape[CLIKA_MAX_RANK] = {0};
  guint rank = get_fed_shape (port, feed, shape);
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
  ClikaValue *input = graph->inputs->pdata[slot] = clika_graph_add_value (graph, result->name);
  input->decides_shape = result->decides_shape;
  clika_node_set_input (node, 0, input);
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
prepend_squeeze (ClikaGraph *graph, guint slot, GError **error)
{
  ClikaNode *node = prepend_node (graph, slot, "Squeeze");
  ClikaTensor *axes = clika_tensor_new (CLIKA_TYPE_INT64, 1, (gint64[]){1}, error);

  if (!axes)
    return FALSE;
  *(gint64 *) clika_tensor_get_data (axes) = 0;
  node->opset = 1; /* in which the axes are an attribute */
  clika_node_add_attribute (
      node, (ClikaAttribute){g_strdup ("axes"), CLIKA_ATTRIBUTE_INTS, .tensor = axes});
  return TRUE;
}

static gboolean
prepend_conversions (ClikaGraph *graph, guint slot, const ClikaPort *port, const ClikaFeed *feed,
                     GError **error)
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
  if (is_unbatched (port, feed) && !prepend_squeeze (graph, slot, error))
    return FALSE;

  ClikaNode *node = prepend_node (graph, slot, "clika.FrameToInput");
  return add_int_attribute (node, "width", feed->picture.width, error) &&
         add_int_attribute (node, "height", feed->picture.height, error) &&
         add_int_attribute (node, "channels", feed->picture.channels, error) &&
         add_int_attribute (node, "channels_last", feed->picture.channels_last, error);
}

static ClikaDim
add_unknown (ClikaPlan *plan, ClikaUnknown unknown, gint64 hint)
{
  ClikaDim symbol = clika_symbols_add (plan->symbols, hint, &unknown.index);

  g_array_append_val (plan->unknowns, unknown);
  return symbol;
}

gint64
clika_feed_read_element (const ClikaTensor *input, guint position)
{
  ClikaType type = clika_tensor_get_element_type (input);
  const char *data = clika_tensor_get_data (input);
  gint64 bits = 0;

  if (!clika_type_is_float (type))
    return clika_element_get_int (type, data, position);
  memcpy (&bits, data + position * clika_type_size (type), clika_type_size (type));
  return bits;
}

/* Lets shape rules read the input in @slot. Integers become symbols, as sizes do. The plan is tied
 * to the very elements of other types. */
static gboolean
reveal_elements (ClikaPlan *plan, guint slot, const ClikaTensor *tensor, GError **error)
{
  ClikaValue *input = plan->graph->inputs->pdata[slot];
  ClikaValue *known = clika_graph_add_value (plan->graph, input->name);
  gboolean is_symbolic = input->type == CLIKA_TYPE_INT64 || input->type == CLIKA_TYPE_INT32 ||
                         input->type == CLIKA_TYPE_BOOL;
  guint count = clika_tensor_get_count (tensor);

  known->type = input->type;
  known->shape = input->shape;
  known->dims = g_new0 (ClikaDim, MAX (count, 1));
  for (guint i = 0; i < count; i++) {
    ClikaDim element =
        add_unknown (plan, (ClikaUnknown){slot, TRUE, i, 0}, clika_feed_read_element (tensor, i));
    gboolean stays_open = is_symbolic && element.hint > -MAX_SYMBOL && element.hint < MAX_SYMBOL;

    known->dims[i] = stays_open ? element : clika_dim (clika_dim_fix (element));
  }
  clika_graph_replace_value (plan->graph, input, known);
  if (is_symbolic && count > 0)
    return TRUE;

  ClikaTensor *copy =
      clika_tensor_new (input->type, input->shape.rank, clika_tensor_get_shape (tensor), error);
  if (!copy)
    return FALSE;
  if (count > 0)
    memcpy (clika_tensor_get_data (copy), clika_tensor_get_data (tensor),
            clika_tensor_get_size (tensor));
  g_clear_pointer (&known->dims, g_free);
  clika_value_set_constant (known, copy);
  return TRUE;
}

static gboolean
connect_feed (ClikaPlan *plan, guint slot, const ClikaPort *port, const ClikaTensor *tensor,
              GError **error)
{
  ClikaGraph *graph = plan->graph;
  ClikaFeed *feed = &plan->feeds[slot];

  if (port->type == CLIKA_TYPE_NONE)
    ((ClikaValue *) graph->inputs->pdata[slot])->type = feed->type;
  if (!check_feed (port, graph->inputs->pdata[slot], feed, error) ||
      !prepend_conversions (graph, slot, port, feed, error))
    return FALSE;

  ClikaValue *input = graph->inputs->pdata[slot];
  gboolean is_revealed = input->decides_shape && !has_pictures (feed) &&
                         clika_tensor_get_count (tensor) <= MAX_DECIDING_ELEMENTS;

  input->type = feed->type;
  input->shape.rank = feed->rank;
  for (guint axis = 0; axis < feed->rank; axis++) {
    input->shape.dims[axis] =
        clika_dim (feed->picture.are_stacked && axis == 0 ? 1 : feed->shape[axis]);
    if (is_revealed || feed->picture.are_stacked || (port->rank >= 0 && port->shape[axis] >= 0) ||
        (has_pictures (feed) && axis > 0) || is_unbatched (port, feed))
      continue;
    input->shape.dims[axis] =
        add_unknown (plan, (ClikaUnknown){slot, FALSE, axis, 0}, feed->shape[axis]);
    feed->shape[axis] = -1;
  }
  return !is_revealed || reveal_elements (plan, slot, tensor, error);
}

gboolean
clika_plan_connect_feeds (ClikaPlan *plan, const ClikaPort *ports, const ClikaFeed *feeds,
                          ClikaTensor *const *inputs, GError **error)
{
  plan->feeds = g_memdup2 (feeds, plan->graph->inputs->len * sizeof *feeds);
  for (guint slot = 0; slot < plan->graph->inputs->len; slot++)
    if (!connect_feed (plan, slot, &ports[slot], inputs[slot], error))
      return FALSE;
  return TRUE;
}
