/* From a graph to a plan's steps. */
#include "engine/graph/layout.h"
#include "engine/operators/match.h"
#include "engine/operators/operator.h"
#include "engine/passes/passes.h"
#include "engine/plan/arena.h"
#include "engine/plan/chain.h"
#include "engine/plan/execution.h"
#include "engine/plan/layouts.h"
#include "engine/plan/screen.h"
#include "engine/plan/sieve.h"
#include "engine/plan/weights.h"

/* A node's outputs are neighbours among the graph's, and the size comes last, as the only scalar.
 */
static void
list_bounded_outputs (ClikaPlan *plan)
{
  const GPtrArray *outputs = plan->graph->outputs;

  for (guint slot = outputs->len, size_slot = 0; slot-- > 0;) {
    const ClikaValue *output = outputs->pdata[slot];

    if (output->shape.rank == 0)
      size_slot = slot;
    if (output->open_axis)
      g_array_append_vals (plan->bounded_outputs,
                           &(ClikaBoundedOutput){slot, output->open_axis - 1, size_slot}, 1);
  }
}

static void
find_pictures (ClikaPlan *plan)
{
  const ClikaGraph *graph = plan->graph;
  guint count = 0;

  for (guint slot = 0; slot < graph->inputs->len; slot++)
    if (plan->feeds[slot].picture.channels > 0 && count++ == 0)
      plan->picture_slot = (int) slot;
  if (count != 1 || !plan->optimised || graph->outputs->len == 0) {
    plan->picture_slot = -1;
    return;
  }
  plan->output_names = g_new0 (char *, graph->outputs->len + 1);
  for (guint slot = 0; slot < graph->outputs->len; slot++)
    plan->output_names[slot] = g_strdup (((const ClikaValue *) graph->outputs->pdata[slot])->name);
}

static void
list_steps (ClikaPlan *plan)
{
  for (GList *link = plan->graph->nodes.head; link; link = link->next) {
    const ClikaNode *node = link->data;
    if (clika_node_is_view (node))
      continue;

    ClikaStep step = {.node = node,
                      .run = node->kernel ? node->kernel->run : node->op->reference,
                      .label = node->kernel ? node->kernel->label : "reference"};
    for (guint i = 0; i < node->n_inputs + node->n_outputs; i++) {
      const ClikaValue *operand = clika_node_get_operand (node, i);
      if (operand) {
        operand->layout.storage->first = MIN (operand->layout.storage->first, plan->steps->len);
        operand->layout.storage->last = plan->steps->len;
      }
    }
    g_array_append_val (plan->steps, step);
  }
}

static gboolean
keep_constants (ClikaPlan *plan, const ClikaNode *node, GError **error)
{
  for (guint i = 0; i < node->n_inputs; i++) {
    ClikaStorage *storage = clika_node_reads (node, i) ? node->inputs[i]->layout.storage : NULL;
    if (!storage || storage->kind != CLIKA_STORAGE_CONSTANT || storage->weights[node->side] ||
        clika_node_get_input_rule (node, i) == CLIKA_LAYOUT_PACKED)
      continue;
    storage->weights[node->side] =
        clika_plan_keep_constant (plan, node, storage->owner->constant, error);
    if (!storage->weights[node->side])
      return FALSE;
  }
  return TRUE;
}

static gboolean
prepare_kernel (ClikaPlan *plan, ClikaStep *step, GError **error)
{
  const ClikaNode *node = step->node;
  if (!node->kernel || !node->kernel->prepare)
    return TRUE;

  g_autofree ClikaView *views = g_new (ClikaView, node->n_inputs + node->n_outputs);
  ClikaCall call = clika_step_make_call (step, views, NULL);
  for (guint i = 0; i < node->n_inputs; i++)
    if (clika_node_reads (node, i) && node->inputs[i]->constant)
      views[i].data = clika_tensor_get_data (node->inputs[i]->constant);

  ClikaKernelSetup setup = {
      plan->context,       node, &call, plan, .magnifies_errors = plan->magnifies_errors,
      .label = step->label};
  gboolean prepared = node->kernel->prepare (&setup, error);
  step->prepared = setup.prepared;
  step->label = setup.label;
  step->row_granule = setup.row_granule;
  step->takes_rows =
      clika_plan_skips_rows (plan) && setup.row_granule > 0 && clika_step_fits_bands (step);
  return prepared;
}

/* Frees the original weights as they are packed, so that the two never exist side by side. The
 * value keeps an empty constant, by which kernels still recognise it as one. */
static void
release_originals (const ClikaNode *node, guint step, ClikaTensor *empty)
{
  for (guint i = 0; i < node->n_inputs; i++) {
    const ClikaStorage *storage =
        clika_node_reads (node, i) ? node->inputs[i]->layout.storage : NULL;
    if (storage && storage->kind == CLIKA_STORAGE_CONSTANT && storage->last == step) {
      clika_tensor_unref (storage->owner->constant);
      storage->owner->constant = clika_tensor_ref (empty);
    }
  }
}

static gboolean
prepare_steps (ClikaPlan *plan, GError **error)
{
  g_autoptr (ClikaTensor) empty = clika_tensor_new (CLIKA_TYPE_FLOAT32, 1, (gint64[]){0}, error);
  if (!empty)
    return FALSE;

  for (guint i = 0; i < plan->steps->len; i++) {
    ClikaStep *step = clika_plan_get_step (plan, i);
    if (!keep_constants (plan, step->node, error) || !prepare_kernel (plan, step, error))
      return clika_node_blame (step->node, error);
    release_originals (step->node, i, empty);
  }
  return TRUE;
}

static ClikaQuantisedForm
choose_quantised_form (const ClikaPlan *plan)
{
  gboolean is_auto = plan->context->precision == CLIKA_PRECISION_AUTO;

  return (ClikaQuantisedForm){
      .has_int8_kernels = !plan->accelerator,
      .prefers_winograd = is_auto && !plan->context->cpu_kernels->int8->is_faster_in_bytes (),
      .skips_rounding = is_auto,
  };
}

ClikaPlan *
clika_plan_compile (ClikaContext *context, ClikaGraph *graph, const ClikaPort *ports,
                    const ClikaFeed *feeds, ClikaTensor *const *inputs, GError **error)
{
  g_autoptr (ClikaPlan) plan = clika_plan_new (context, graph);

  if (!clika_plan_connect_feeds (plan, ports, feeds, inputs, error) ||
      !clika_pass_infer_shapes (graph, error))
    return NULL;
  list_bounded_outputs (plan);
  clika_pass_remove_dead (graph);
  if (graph->inputs->len == 1 && feeds[0].picture.are_stacked) {
    if (!clika_pass_stack (graph, feeds[0].shape[0], error))
      return NULL;
    clika_pass_remove_dead (graph);
  }
  if (plan->optimised && !clika_pass_lower_quantised (graph, choose_quantised_form (plan), error))
    return NULL;
  find_pictures (plan);
  if (plan->optimised &&
      !clika_pass_simplify (graph, !plan->accelerator,
                            clika_plan_skips_rows (plan) ? &plan->scores : NULL, error))
    return NULL;

  clika_plan_choose_kernels (plan);
  clika_plan_choose_layouts (plan);
  if (plan->optimised)
    clika_plan_place_values (plan);
  list_steps (plan);
  clika_plan_survey (plan);
  if (!prepare_steps (plan, error))
    return NULL;
  clika_plan_check_screens (plan);
  clika_plan_form_chains (plan);
  clika_plan_settle_steps (plan);
  clika_plan_defer_downloads (plan);
  clika_plan_list_lifetimes (plan);
  return g_steal_pointer (&plan);
}
