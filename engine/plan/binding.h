/* An execution's insides: execution.c binds them, record.c records them, and run.c runs them. */
#pragma once

#include "engine/plan/arena.h"
#include "engine/plan/execution.h"

/* A view into an input or output tensor, whose address changes from run to run. */
typedef struct {
  ClikaView *view;
  const ClikaStorage *storage;
  gint64 offset;
} ClikaRelocation;

/* Consecutive steps that an accelerator replays as one. */
typedef struct {
  gpointer recording; /* NULL where none starts */
  guint n_steps;
} ClikaStretch;

#define CLIKA_MOST_MARKED_ROWS 1024

/* The rows of one feature map in which a score may pass. */
typedef struct {
  gboolean in_use;
  bool rows[CLIKA_MOST_MARKED_ROWS];
} ClikaRowMarks;

typedef struct ClikaBorders ClikaBorders;
typedef struct ClikaSieves ClikaSieves;

struct ClikaExecution {
  const ClikaPlan *plan;
  GList link; /* among the plan's idle ones */
  gboolean bound;
  gboolean has_run; /* to the end, since it was bound */
  gboolean is_recorded;
  gint64 *dim_values;
  ClikaCall *calls;   /* for each step */
  ClikaRunFunc *runs; /* for each step; NULL where every output is empty */
  gsize scratch_size;
  gsize chain_scratch_size; /* for each member of a team */
  ClikaView *views;
  ClikaRelocation *relocations;
  guint n_relocations;
  ClikaExtent *extents;
  char *arenas[CLIKA_N_SIDES];
  gsize arena_sizes[CLIKA_N_SIDES];

  /* With pictures on the host. */
  ClikaRowMarks *marks; /* for each level */
  ClikaBorders *borders;

  /* With an accelerator. */
  gpointer queue;
  ClikaStretch *stretches; /* for each step, the one that starts there */
  ClikaSieves *sieves;     /* if the plan has one */
};

static inline const ClikaFrameSampling *
clika_run_get_samplings (const ClikaPlan *plan, const ClikaRun *run)
{
  return clika_tensor_get_data (run->inputs[plan->picture_slot]);
}

gboolean clika_execution_run (ClikaExecution *execution, ClikaRun *run, GError **error);

/* Whether the step runs on the accelerator and touches no system memory, or has nothing to do after
 * the first run. */
gboolean clika_execution_can_record (const ClikaExecution *execution, guint step);

/* Fills in the stretches. */
gboolean clika_execution_record (ClikaExecution *execution, GError **error);
void clika_execution_drop_recordings (ClikaExecution *execution);
