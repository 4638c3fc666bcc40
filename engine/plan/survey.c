/* What a plan's steps add up to: how much work a run is, and whether small errors grow in it. */
#include "engine/operators/match.h"
#include "engine/operators/operator.h"
#include "engine/operators/recurrent.h"
#include "engine/plan/execution.h"

/* Some 100 microseconds, twice what it takes to wake a sleeping core. */
#define MIN_TEAM_OPERATIONS 1e7
/* Moving an element takes as long as this much arithmetic. */
#define OPERATIONS_PER_ELEMENT 16
/* Between a model's input and the layer whose state it holds. */
#define MAX_STATE_STEPS 16

/* The call's outputs follow its inputs. */
static double
estimate_call (const ClikaOperator *op, const ClikaCall *call)
{
  double work = op->count_operations ? op->count_operations (call) : 0;

  for (guint i = 0; i < call->n_inputs + call->n_outputs; i++)
    work += OPERATIONS_PER_ELEMENT * (double) clika_view_count (&call->inputs[i]);
  return work;
}

gboolean
clika_call_wants_team (const ClikaOperator *op, const ClikaCall *call)
{
  return estimate_call (op, call) >= MIN_TEAM_OPERATIONS;
}

static double
estimate_work (const ClikaStep *step)
{
  const ClikaNode *node = step->node;
  g_autofree ClikaView *views = g_new (ClikaView, node->n_inputs + node->n_outputs);
  ClikaCall call = clika_step_make_call (step, views, NULL);

  return estimate_call (node->op, &call);
}

static gboolean
continues_state (const ClikaNode *node)
{
  if (!clika_node_is (node, "LSTM") && !clika_node_is (node, "GRU") && !clika_node_is (node, "RNN"))
    return FALSE;

  const ClikaValue *state = clika_node_input (node, CLIKA_RECURRENT_INITIAL_HIDDEN);
  for (guint i = 0; i < MAX_STATE_STEPS && state && state->producer; i++)
    state = state->producer->n_inputs > 0 && clika_node_reads (state->producer, 0)
                ? state->producer->inputs[0]
                : NULL;
  return state && state->layout.storage && state->layout.storage->kind == CLIKA_STORAGE_INPUT;
}

void
clika_plan_survey (ClikaPlan *plan)
{
  double total = 0, heaviest = 0;

  for (guint i = 0; i < plan->steps->len; i++) {
    const ClikaStep *step = clika_plan_get_step (plan, i);
    const ClikaValue *output = step->node->outputs[0];
    double work = step->node->side == CLIKA_ON_HOST ? estimate_work (step) : 0;

    plan->magnifies_errors |= continues_state (step->node) || step->node->feeds_length;
    total += work;
    if (work > heaviest && output) {
      heaviest = work;
      plan->bulk = clika_shape_product (&output->shape, 0, output->shape.rank);
    }
  }
  plan->work_per_element = total / (double) MAX (plan->bulk.hint, 1);
}

gboolean
clika_plan_wants_team (const ClikaPlan *plan, const gint64 *dim_values)
{
  return plan->work_per_element * (double) clika_dim_evaluate (plan->bulk, dim_values) >=
         MIN_TEAM_OPERATIONS;
}
