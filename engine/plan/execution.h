/* An execution is the memory that one run of a plan needs: its arena, and each step's call bound
 * to sizes and addresses. A plan keeps as many as have ever run at once. */
#pragma once

#include "engine/plan/plan.h"

typedef struct ClikaExecution ClikaExecution;

typedef struct {
  const gint64 *dim_values;
  ClikaTensor *const *inputs;
  ClikaTensor *const *outputs;
  ClikaTeam *team;
  const gint *cancelled; /* read atomically between steps */
  double *seconds;       /* optional: the time of each step is added */
  /* For benchmarks of an accelerator: runs only what is recorded, on the data of the last run. */
  gboolean replay_only;
  ClikaQueueOutcome outcome; /* out, of an accelerator */
} ClikaRun;

/* Counts a request as a user of the plan, and makes sure that the users that can run at once have
 * an execution each, so that no run has to allocate one. Undone by clika_plan_remove_request(),
 * also after a failure. */
gboolean clika_plan_add_request (ClikaPlan *plan, const gint64 *dim_values, GError **error);
void clika_plan_remove_request (ClikaPlan *plan);

/* Allocates only when the dimensions need a larger arena than any before. */
gboolean clika_plan_run (ClikaPlan *plan, ClikaRun *run, GError **error);

void clika_execution_free (ClikaExecution *execution);

/* The inputs that the node's kernel reads and then its outputs; NULL for the others. */
const ClikaValue *clika_node_get_operand (const ClikaNode *node, guint index);

/* The step's call, over @views, which has room for its operands. They get no data. */
ClikaCall clika_step_make_call (const ClikaStep *step, ClikaView *views, const gint64 *dim_values);
