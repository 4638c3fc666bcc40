#include "engine/graph/layout.h"
#include "engine/operators/match.h"
#include "engine/operators/reduce.h"
#include "engine/passes/rewrite.h"
#include "engine/plan/layouts.h"

/* Reference kernels take dense operands, but for the copy, whose job strides are. */
static ClikaLayoutRule
rule_without_kernel (const ClikaNode *node)
{
  return clika_node_is (node, "clika.Copy") ? CLIKA_LAYOUT_ANY : CLIKA_LAYOUT_DENSE;
}

ClikaLayoutRule
clika_node_get_input_rule (const ClikaNode *node, guint index)
{
  return node->kernel ? node->kernel->input_rule (node, index) : rule_without_kernel (node);
}

ClikaLayoutRule
clika_node_get_output_rule (const ClikaNode *node)
{
  return node->kernel ? node->kernel->output_rule : rule_without_kernel (node);
}

gboolean
clika_value_obeys (const ClikaValue *value, ClikaLayoutRule rule)
{
  switch (rule) {
  case CLIKA_LAYOUT_DENSE:
  case CLIKA_LAYOUT_HOST:
    return clika_layout_is_dense (value);
  case CLIKA_LAYOUT_PIXELS:
    return clika_layout_is_unit_axis (value, 1);
  case CLIKA_LAYOUT_ROWS:
    return clika_layout_is_unit_axis (value, value->shape.rank - 1);
  default:
    return TRUE;
  }
}

/* The largest input that has the rank of @output and is not a constant, or NULL. */
static const ClikaValue *
find_leading_input (const ClikaNode *node, const ClikaValue *output)
{
  const ClikaValue *leader = NULL;
  gint64 largest = 0;

  for (guint i = 0; i < node->n_inputs; i++) {
    const ClikaValue *input = node->inputs[i];
    if (!clika_node_reads (node, i) || input->constant || input->shape.rank != output->shape.rank)
      continue;
    gint64 count = clika_shape_product (&input->shape, 0, input->shape.rank).hint;
    if (count > largest) {
      largest = count;
      leader = input;
    }
  }
  return leader;
}

static void
get_order (ClikaLayoutRule rule, guint rank, guint *order)
{
  for (guint i = 0; i < rank; i++)
    order[i] = rule != CLIKA_LAYOUT_PIXELS || i == 0 ? i : i + 1 < rank ? i + 1 : 1;
}

/* For a reduction that drops its axes: the others stay in their order. */
static void
get_remaining_order (const ClikaNode *reduction, guint *order)
{
  const guint dropped = ((const ClikaReduceParams *) reduction->params)->axes;
  guint whole[CLIKA_MAX_RANK];

  clika_layout_get_order (reduction->inputs[0], whole);
  for (guint i = 0; i < reduction->inputs[0]->shape.rank; i++)
    if (!(dropped >> whole[i] & 1))
      *order++ = whole[i] - __builtin_popcount (dropped & ((1U << whole[i]) - 1));
}

static void
lay_out (ClikaPlan *plan, ClikaValue *value, ClikaLayoutRule rule, ClikaSide side)
{
  const ClikaValue *leader =
      rule == CLIKA_LAYOUT_ANY ? find_leading_input (value->producer, value) : NULL;
  guint order[CLIKA_MAX_RANK];

  get_order (rule, value->shape.rank, order);
  if (leader)
    clika_layout_get_order (leader, order);
  else if (rule == CLIKA_LAYOUT_ANY && clika_node_is_reduction (value->producer) &&
           value->shape.rank < value->producer->inputs[0]->shape.rank)
    get_remaining_order (value->producer, order);
  clika_storage_add (plan->storages, CLIKA_STORAGE_ARENA, value, order)->side = side;
}

ClikaNode *
clika_plan_insert_copy (ClikaPlan *plan, ClikaNode *next, const char *name, ClikaValue *from,
                        ClikaSide side)
{
  ClikaNode *copy = clika_graph_insert (plan->graph, next, name, "clika.Copy", from, NULL, from);
  copy->side = side;
  copy->kernel = clika_device_find_kernel (plan->devices[side], copy);
  return copy;
}

static gboolean
is_on (const ClikaValue *value, ClikaSide side)
{
  return value->layout.storage->kind == CLIKA_STORAGE_CONSTANT ||
         value->layout.storage->side == side;
}

static const ClikaKernel *
choose_transfer (const ClikaAccelerator *accelerator, const ClikaNode *reader, ClikaSide to)
{
  if (to == CLIKA_ON_HOST)
    return accelerator->download;
  return clika_node_is (reader, "clika.FrameToInput") ? accelerator->upload_frames
                                                      : accelerator->upload;
}

/* Returns @value on @side, obeying @rule, in time for @next: itself, a copy that an earlier node
 * had made, or a new one. */
static ClikaValue *
provide (ClikaPlan *plan, ClikaNode *next, const char *name, ClikaValue *value,
         ClikaLayoutRule rule, ClikaSide side)
{
  if (is_on (value, side) && clika_value_obeys (value, rule))
    return value;
  for (guint i = 0; i < value->uses->len; i++) {
    const ClikaNode *user = g_array_index (value->uses, ClikaUse, i).node;
    if (clika_node_is (user, "clika.Copy") && is_on (user->outputs[0], side) &&
        clika_value_obeys (user->outputs[0], rule))
      return user->outputs[0];
  }

  ClikaNode *copy;
  if (is_on (value, side)) {
    copy = clika_plan_insert_copy (plan, next, name, value, side);
    lay_out (plan, copy->outputs[0], rule, side);
  } else if (clika_layout_is_dense (value)) {
    copy = clika_plan_insert_copy (plan, next, name, value, CLIKA_ON_ACCELERATOR);
    copy->kernel = choose_transfer (plan->accelerator, next, side);
    lay_out (plan, copy->outputs[0], CLIKA_LAYOUT_DENSE, side);
  } else {
    value = provide (plan, next, name, value, CLIKA_LAYOUT_DENSE, value->layout.storage->side);
    return provide (plan, next, name, value, rule, side);
  }
  return provide (plan, next, name, copy->outputs[0], rule, side);
}

static void
provide_input (ClikaPlan *plan, ClikaNode *node, guint index, ClikaLayoutRule rule)
{
  ClikaValue *value = provide (plan, node, node->name, node->inputs[index], rule,
                               rule == CLIKA_LAYOUT_HOST ? CLIKA_ON_HOST : node->side);
  if (value != node->inputs[index])
    clika_node_set_input (node, index, value);
}

/* Whether a kernel wants the channels of @value side by side, maybe after @depth joins and splits.
 */
static gboolean
is_wanted_in_pixels (const ClikaValue *value, guint depth)
{
  const guint max_branches = 4;

  for (guint i = 0; i < MIN (value->uses->len, max_branches); i++) {
    const ClikaUse *use = &g_array_index (value->uses, ClikaUse, i);
    const ClikaNode *user = use->node;

    if (!clika_node_reads (user, use->index))
      continue;
    if (clika_node_get_input_rule (user, use->index) == CLIKA_LAYOUT_PIXELS)
      return TRUE;
    if (depth > 0 && (clika_node_is (user, "Split") || clika_node_is (user, "Slice") ||
                      clika_node_is (user, "Concat")))
      for (guint j = 0; j < MIN (user->n_outputs, max_branches); j++)
        if (user->outputs[j] && is_wanted_in_pixels (user->outputs[j], depth - 1))
          return TRUE;
  }
  return FALSE;
}

/* The copy that a reshape needs, as in a channel shuffle, can write what the next layer wants. */
static gboolean
copy_into_pixels (ClikaPlan *plan, ClikaNode *reshape)
{
  ClikaValue *input = reshape->inputs[0], *output = reshape->outputs[0];
  guint order[CLIKA_MAX_RANK];
  ClikaLayout layout;

  if (reshape->side != CLIKA_ON_HOST || !is_wanted_in_pixels (output, 2))
    return FALSE;
  get_order (CLIKA_LAYOUT_PIXELS, output->shape.rank, order);
  clika_layout_make_compact (&layout, &output->shape, order);
  if (!clika_layout_reshape (&layout, &output->shape, &input->shape))
    return FALSE;

  ClikaValue *copy =
      clika_plan_insert_copy (plan, reshape, reshape->name, input, CLIKA_ON_HOST)->outputs[0];
  layout.storage = clika_storage_add (plan->storages, CLIKA_STORAGE_ARENA, copy, NULL);
  copy->layout = layout;
  clika_node_set_input (reshape, 0, copy);
  return TRUE;
}

static void
lay_out_view (ClikaPlan *plan, ClikaNode *node, guint index)
{
  provide_input (plan, node, 0, CLIKA_LAYOUT_ANY);

  ClikaLayout layout = node->inputs[0]->layout;

  if (!clika_layout_follow (&layout, node, index)) {
    if (!copy_into_pixels (plan, node))
      provide_input (plan, node, 0, CLIKA_LAYOUT_DENSE);
    layout = node->inputs[0]->layout;
    clika_layout_follow (&layout, node, index);
  }
  node->outputs[index]->layout = layout;
}

static void
store_if_constant (ClikaPlan *plan, ClikaValue *value)
{
  if (value->constant && !value->layout.storage)
    clika_storage_add (plan->storages, CLIKA_STORAGE_CONSTANT, value, NULL);
}

static void
visit (ClikaPlan *plan, ClikaNode *node)
{
  for (guint i = 0; i < node->n_inputs; i++)
    if (clika_node_reads (node, i))
      store_if_constant (plan, node->inputs[i]);

  if (clika_node_is_view (node)) {
    for (guint i = 0; i < node->n_outputs; i++)
      if (node->outputs[i])
        lay_out_view (plan, node, i);
    return;
  }

  /* clika_plan_place_values() makes copies of it, which take any strides. */
  gboolean is_placed = plan->optimised && clika_node_is (node, "Concat");
  for (guint i = 0; i < node->n_inputs; i++)
    if (clika_node_reads (node, i))
      provide_input (plan, node, i,
                     is_placed ? CLIKA_LAYOUT_ANY : clika_node_get_input_rule (node, i));
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      lay_out (plan, node->outputs[i],
               is_placed ? CLIKA_LAYOUT_ANY : clika_node_get_output_rule (node), node->side);
}

void
clika_plan_choose_layouts (ClikaPlan *plan)
{
  ClikaGraph *graph = plan->graph;

  for (guint slot = 0; slot < graph->inputs->len; slot++)
    clika_storage_add (plan->storages, CLIKA_STORAGE_INPUT, graph->inputs->pdata[slot], NULL)
        ->slot = slot;

  for (GList *link = graph->nodes.head; link; link = link->next)
    visit (plan, link->data);

  for (guint slot = 0; slot < graph->outputs->len; slot++) {
    ClikaValue *result = graph->outputs->pdata[slot];
    store_if_constant (plan, result);
    result = provide (plan, NULL, result->name, result, CLIKA_LAYOUT_ANY, CLIKA_ON_HOST);
    ClikaValue *output =
        clika_plan_insert_copy (plan, NULL, result->name, result, CLIKA_ON_HOST)->outputs[0];
    clika_storage_add (plan->storages, CLIKA_STORAGE_OUTPUT, output, NULL)->slot = slot;
    graph->outputs->pdata[slot] = output;
  }
}
