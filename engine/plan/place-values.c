/* Makes producers write straight into a Concat's result or an output of the graph.
 *
 * The graph is walked backwards, so that a destination has reached its own final place before
 * anything is moved into it. */
#include "engine/graph/layout.h"
#include "engine/operators/join.h"
#include "engine/operators/match.h"
#include "engine/operators/transpose.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/plan/layouts.h"

/* An attempt to move a value visits all its views. These keep the pass linear; past them a copy
 * stays. */
#define MAX_VIEW_DEPTH 32
#define MAX_MOVE_ATTEMPTS 8

/* Follows @value back to the value whose storage it fills exactly, changing @layout from one for
 * @value to one for that. NULL when there is none, or its elements cannot lie that way. */
static ClikaValue *
find_owner (ClikaValue *value, ClikaLayout *layout)
{
  for (guint depth = 0;
       depth < MAX_VIEW_DEPTH && value->producer && clika_node_is_view (value->producer); depth++) {
    const ClikaNode *view = value->producer;
    if (clika_node_is (view, "Transpose")) {
      ClikaLayout transposed = *layout;
      for (guint axis = 0; axis < value->shape.rank; axis++)
        layout->strides[((const ClikaTransposeParams *) view->params)->source[axis]] =
            transposed.strides[axis];
    } else if (view->op->view ||
               !clika_layout_reshape (layout, &value->shape, &view->inputs[0]->shape)) {
      return NULL;
    }
    value = view->inputs[0];
  }

  const ClikaStorage *storage = value->layout.storage;
  return storage->kind == CLIKA_STORAGE_ARENA && storage->owner == value ? value : NULL;
}

/* Brings the views of @owner in line with its layout, and says whether all readers accept them. */
static gboolean
update_views (ClikaValue *owner)
{
  g_autoptr (GPtrArray) values = g_ptr_array_new ();

  g_ptr_array_add (values, owner);
  for (guint v = 0; v < values->len; v++) {
    const ClikaValue *value = values->pdata[v];
    for (guint u = 0; u < value->uses->len; u++) {
      const ClikaUse *use = &g_array_index (value->uses, ClikaUse, u);
      const ClikaNode *user = use->node;
      if (!clika_node_reads (user, use->index) || (clika_node_is (user, "Concat") && !user->kernel))
        continue;
      if (!clika_node_is_view (user)) {
        if (!clika_value_obeys (value, clika_node_get_input_rule (user, use->index)))
          return FALSE;
        continue;
      }
      for (guint i = 0; i < user->n_outputs; i++) {
        if (!user->outputs[i])
          continue;
        user->outputs[i]->layout = value->layout;
        if (!clika_layout_follow (&user->outputs[i]->layout, user, i))
          return FALSE;
        g_ptr_array_add (values, user->outputs[i]);
      }
    }
  }
  return TRUE;
}

static guint
get_innermost_axis (const ClikaValue *value)
{
  guint order[CLIKA_MAX_RANK] = {0};
  clika_layout_get_order (value, order);
  return order[MAX (value->shape.rank, 1) - 1];
}

static gboolean
move_source (const ClikaNode *copy)
{
  ClikaLayout wanted = copy->outputs[0]->layout;
  ClikaValue *owner = find_owner (copy->inputs[0], &wanted);
  if (!owner || owner->narrowed != copy->outputs[0]->narrowed ||
      owner->layout.storage->side != wanted.storage->side ||
      owner->layout.storage->move_attempts++ >= MAX_MOVE_ATTEMPTS)
    return FALSE;

  ClikaLayout before = owner->layout;
  guint innermost = get_innermost_axis (owner);
  ClikaLayoutRule rule = clika_node_is (owner->producer, "Concat")
                             ? CLIKA_LAYOUT_ANY
                             : clika_node_get_output_rule (owner->producer);
  /* A kernel that may transpose as it writes is still slower at it than the copy. */
  gboolean may_transpose = clika_node_is (owner->producer, "clika.Copy");

  owner->layout = wanted;
  if (clika_value_obeys (owner, rule) &&
      (may_transpose || get_innermost_axis (owner) == innermost) && update_views (owner))
    return TRUE;
  owner->layout = before;
  update_views (owner);
  return FALSE;
}

static void
turn_into_copies (ClikaPlan *plan, ClikaNode *concat)
{
  guint axis = ((const ClikaAxisParams *) concat->params)->axis;
  ClikaLayout part = concat->outputs[0]->layout;

  for (guint i = 0; i < concat->n_inputs; i++) {
    ClikaValue *input = concat->inputs[i];
    ClikaValue *copy =
        clika_plan_insert_copy (plan, concat, concat->name, input, concat->side)->outputs[0];
    copy->narrowed = concat->outputs[0]->narrowed;
    copy->layout = part;
    part.offset =
        clika_dim_add (part.offset, clika_dim_mul (input->shape.dims[axis], part.strides[axis]));
  }
}

void
clika_plan_place_values (ClikaPlan *plan)
{
  for (GList *link = plan->graph->nodes.tail, *previous; link; link = previous) {
    ClikaNode *node = link->data;
    gboolean done = clika_node_is (node, "Concat");

    if (done)
      turn_into_copies (plan, node);
    else
      done = clika_node_is (node, "clika.Copy") && move_source (node);
    previous = link->prev;
    if (done)
      clika_graph_remove_node (plan->graph, node);
  }
}
