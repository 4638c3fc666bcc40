/* Keeps values in uint8 between the layers. Int8 is shifted to it, dequantising moves down past
 * the operators that only pick elements, and quantising moves up, where it becomes a table or a
 * blend if it meets bytes again. */
#include <math.h>

#include "engine/graph/layout.h"
#include "engine/operators/match.h"
#include "engine/operators/pad.h"
#include "engine/operators/reduce.h"
#include "engine/operators/resize.h"
#include "engine/passes/quantised/quantised.h"

/* How many operators quantising moves up through. */
#define MAX_DEPTH 8
#define SHIFT 128

/* Between int8 and uint8, whichever @bytes is. */
static ClikaValue *
shift (ClikaGraph *graph, ClikaNode *next, ClikaValue *bytes)
{
  ClikaTable table = {.is_present = TRUE};

  for (guint i = 0; i < G_N_ELEMENTS (table.bytes); i++)
    table.bytes[i] = i ^ SHIFT;
  return clika_graph_look_up (graph, next, bytes, &table,
                              bytes->type == CLIKA_TYPE_INT8 ? CLIKA_TYPE_UINT8 : CLIKA_TYPE_INT8);
}

/* Whether each result is an element of input 0, and the same one after any increasing function. */
static gboolean
picks_elements (const ClikaNode *node)
{
  if (clika_node_is (node, "MaxPool"))
    return clika_node_pools_image (node);
  if (clika_node_is_resize (node))
    return clika_node_resizes_to_nearest (node);
  if (clika_node_is (node, "Pad"))
    return ((const ClikaPadParams *) node->params)->mode != CLIKA_PAD_CONSTANT ||
           node->inputs[0]->type != CLIKA_TYPE_FLOAT32 ||
           ((const ClikaPadParams *) node->params)->value == 0;
  return node && clika_node_is_view (node) && !clika_node_is (node, "Expand");
}

/* Makes such a node work on uint8, in which its zero is @zero. */
static void
give_bytes (ClikaNode *node, ClikaValue *bytes, int zero)
{
  clika_node_set_input (node, 0, bytes);
  if (clika_node_is (node, "Pad")) {
    ClikaPadParams *params = node->params;

    params->value += zero;
    params->integer_value = (gint64) params->value;
  }
}

/* Has the node pick from the uint8 that its input is made of, and converts the results instead. */
static gboolean
sink (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0];
  ClikaNode *next = node->link.next ? node->link.next->data : NULL;
  ClikaQuantisation from = {.zero = SHIFT};
  gboolean is_shifted =
      input->type == CLIKA_TYPE_INT8 && clika_node_is (input->producer, "clika.Lookup");
  ClikaValue *bytes =
      is_shifted ? shift (graph, node, input) : clika_match_dequantised (input, &from);

  /* Weights stay as their layer expects them. */
  if (!bytes || bytes->constant)
    return TRUE;
  give_bytes (node, bytes, from.zero);
  for (guint i = 0; i < node->n_outputs; i++) {
    ClikaValue *old = node->outputs[i];
    if (!old)
      continue;

    ClikaValue *picked = clika_graph_add_value (graph, old->name);
    picked->type = CLIKA_TYPE_UINT8;
    picked->shape = old->shape;
    clika_node_set_output (node, i, picked);
    picked = is_shifted ? shift (graph, next, picked)
                        : clika_graph_convert (graph, next, picked, from, error);
    if (!picked)
      return FALSE;
    clika_graph_replace_value (graph, old, picked);
  }
  return TRUE;
}

/* Clipping and then rounding is rounding and then clipping. */
static ClikaTable
tabulate_clip (ClikaActivation clip, ClikaQuantisation to)
{
  float least = rintf (clip.alpha / to.scale) + (float) to.zero;
  float greatest = rintf (clip.beta / to.scale) + (float) to.zero;
  ClikaTable table = {.is_present = TRUE};

  for (guint i = 0; i < G_N_ELEMENTS (table.bytes); i++)
    table.bytes[i] = (guint8) CLAMP (fminf (fmaxf ((float) i, least), greatest), 0, G_MAXUINT8);
  return table;
}

static ClikaValue *quantise (ClikaGraph *graph, ClikaNode *next, ClikaValue *value,
                             ClikaQuantisation to, guint depth, GError **error);

/* Quantises the inputs of a Concat, or of a node that picks elements, and returns its result. */
static ClikaValue *
hoist (ClikaGraph *graph, ClikaNode *node, ClikaQuantisation to, guint depth, GError **error)
{
  for (guint i = 0; i < (clika_node_is (node, "Concat") ? node->n_inputs : 1); i++) {
    ClikaValue *bytes = quantise (graph, node, node->inputs[i], to, depth + 1, error);

    if (!bytes)
      return NULL;
    if (i == 0)
      give_bytes (node, bytes, to.zero);
    else
      clika_node_set_input (node, i, bytes);
  }
  node->outputs[0]->type = CLIKA_TYPE_UINT8;
  return node->outputs[0];
}

/* Returns @value as uint8, in time for @next, which will no longer read it as floats. */
static ClikaValue *
quantise (ClikaGraph *graph, ClikaNode *next, ClikaValue *value, ClikaQuantisation to, guint depth,
          GError **error)
{
  ClikaNode *node = depth < MAX_DEPTH && clika_value_sole_user (value) ? value->producer : NULL;
  ClikaValue *rounded = clika_graph_convert (graph, next, value, to, error), *bytes;
  ClikaActivation clip;
  ClikaTable table;

  if (!rounded)
    return NULL;
  if ((bytes = clika_value_tabulate (rounded, &table))) {
    bytes = clika_graph_look_up (graph, next, bytes, &table, CLIKA_TYPE_UINT8);
  } else if (node && clika_node_as_activation (node, &clip) && clip.kind == CLIKA_ACTIVATION_CLIP) {
    table = tabulate_clip (clip, to);
    bytes = quantise (graph, node, node->inputs[0], to, depth + 1, error);
    bytes = bytes ? clika_graph_look_up (graph, next, bytes, &table, CLIKA_TYPE_UINT8) : NULL;
  } else if (clika_node_is (node, "Concat") ||
             (node && node->n_outputs == 1 && picks_elements (node) &&
              !clika_node_is (node, "Slice"))) {
    bytes = hoist (graph, node, to, depth, error);
  } else if (!(bytes = clika_graph_blend (graph, next, value, to))) {
    return rounded;
  }
  clika_graph_remove_node (graph, rounded->producer);
  return bytes;
}

static gboolean
replace_quantiser (ClikaGraph *graph, ClikaNode *node, ClikaQuantisation to, GError **error)
{
  gboolean is_signed = node->outputs[0]->type == CLIKA_TYPE_INT8;

  to.zero += is_signed ? SHIFT : 0;
  ClikaValue *bytes = quantise (graph, node, node->inputs[0], to, 0, error);
  if (bytes)
    clika_graph_bypass (graph, node, is_signed ? shift (graph, node, bytes) : bytes);
  return bytes != NULL;
}

static gboolean
dequantise_unsigned (ClikaGraph *graph, ClikaNode *node, ClikaQuantisation from, GError **error)
{
  ClikaValue *zero =
      clika_graph_add_scalar (graph, node->name, CLIKA_TYPE_UINT8, from.zero + SHIFT, error);

  if (!zero)
    return FALSE;
  clika_node_set_input (node, CLIKA_QUANTISED_VALUE, shift (graph, node, node->inputs[0]));
  clika_node_set_input (node, CLIKA_QUANTISED_ZERO, zero);
  return TRUE;
}

static void
average_bytes (ClikaGraph *graph, ClikaNode *node)
{
  ClikaQuantisation from;
  ClikaValue *bytes = clika_match_dequantised (node->inputs[0], &from);

  if (!bytes || ((const ClikaReduceParams *) node->params)->reduction != CLIKA_REDUCE_MEAN ||
      !clika_dim_less (clika_shape_product (&bytes->shape, 2, 4),
                       clika_dim (CLIKA_INT8_MAX_AVERAGED)))
    return;

  ClikaNode *mean =
      clika_graph_insert (graph, node, node->name, "clika.Int8Mean", bytes, NULL, node->outputs[0]);
  *(ClikaQuantisation *) mean->params = from;
  clika_graph_bypass (graph, node, mean->outputs[0]);
}

/* The QOperator form has linear resizing of bytes, and the kernel for that takes float32. */
static gboolean
interpolate_in_floats (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const ClikaQuantisation unit = {1, 0};
  gboolean is_signed = node->inputs[0]->type == CLIKA_TYPE_INT8;
  ClikaValue *bytes = is_signed ? shift (graph, node, node->inputs[0]) : node->inputs[0];
  ClikaValue *floats = clika_graph_convert (graph, node, bytes, unit, error);

  if (!floats)
    return FALSE;

  ClikaNode *resize =
      clika_graph_insert (graph, node, node->name, node->op->name, floats, NULL, node->outputs[0]);
  *(ClikaResizeParams *) resize->params = *(const ClikaResizeParams *) node->params;
  resize->outputs[0]->type = CLIKA_TYPE_FLOAT32;
  if ((bytes = clika_graph_convert (graph, node, resize->outputs[0], unit, error)))
    clika_graph_bypass (graph, node, is_signed ? shift (graph, node, bytes) : bytes);
  return bytes != NULL;
}

gboolean
clika_rewrite_stay_in_bytes (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const ClikaValue *input = clika_node_input (node, 0);
  ClikaQuantisation quantisation;

  if (!input || input->constant)
    return TRUE;
  if (input->type == CLIKA_TYPE_FLOAT32 &&
      clika_match_quantisation (node, "QuantizeLinear", &quantisation) &&
      clika_value_is_bytes (node->outputs[0]))
    return replace_quantiser (graph, node, quantisation, error);
  if (input->type == CLIKA_TYPE_INT8 &&
      clika_match_quantisation (node, "DequantizeLinear", &quantisation))
    return dequantise_unsigned (graph, node, quantisation, error);
  if (picks_elements (node))
    return sink (graph, node, error);
  if (clika_node_is_resize (node) && clika_value_is_bytes (input) &&
      clika_node_resizes_image (node))
    return interpolate_in_floats (graph, node, error);
  if (clika_node_reduces_pixels (node))
    average_bytes (graph, node);
  return TRUE;
}

/* Some quantisers give each user of a value a QuantizeLinear of its own. */
gboolean
clika_rewrite_merge_quantisers (ClikaGraph *graph, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaQuantisation own, other;

  if (!clika_match_quantisation (node, "QuantizeLinear", &own) || node->outputs[0]->uses->len == 0)
    return TRUE;

  const GArray *uses = node->inputs[0]->uses;
  for (guint i = 0; uses->len <= CLIKA_MAX_SIBLINGS && i < uses->len; i++) {
    const ClikaNode *sibling = g_array_index (uses, ClikaUse, i).node;

    /* An earlier one would have taken this node's users. */
    if (sibling != node && clika_match_quantisation (sibling, "QuantizeLinear", &other) &&
        sibling->outputs[0]->uses->len > 0 && sibling->outputs[0]->type == node->outputs[0]->type &&
        own.scale == other.scale && own.zero == other.zero)
      clika_graph_replace_value (graph, sibling->outputs[0], node->outputs[0]);
  }
  return TRUE;
}
