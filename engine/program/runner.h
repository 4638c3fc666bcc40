/* A runner holds what one thread needs to run a program, and keeps it from run to run: each stage's
 * latest plan, and the tensors that pass between the stages. */
#pragma once

#include "engine/core/recycler.h"
#include "engine/program/program.h"

typedef struct ClikaRunner ClikaRunner;

/* One run of a model, which its bodies share. */
typedef struct {
  ClikaContext *context;
  ClikaTeam *team;
  const gint *cancelled; /* atomic */
  gboolean is_timed;     /* each step's time is added to ClikaStageState.seconds */
  gboolean replay_only;  /* as in ClikaRun */
  gboolean
      overflowed; /* out: as in ClikaRun. The run then stops and returns FALSE, with no error */
  ClikaTraffic traffic; /* out */
  guint n_trips;
} ClikaProgramRun;

typedef struct {
  ClikaStage *stage;
  ClikaTensor **inputs;     /* borrowed from the registers */
  ClikaTensor **outputs;    /* references, until they go to the registers */
  ClikaRecycler *recyclers; /* for each output, and then for each input */

  ClikaPlan *plan;
  gboolean plan_serves; /* the feeds, as they were */
  ClikaFeed *feeds;
  GArray *dim_values;
  double *seconds; /* for each step of the plan, once a run has been timed */

  ClikaRunner **bodies; /* as ClikaStage.bodies, each made when it first runs */
  guint n_passed;
  ClikaTensor **passed; /* room for the arguments of any body, and then for its results */
} ClikaStageState;

struct ClikaRunner {
  const ClikaProgram *program;
  /* The caller puts references to the inputs into the first of them before each run. */
  ClikaTensor **registers;
  const ClikaFeed *feeds; /* a model's, which say where an input stands for pictures; or NULL */
  ClikaStageState *states;
  ClikaTensor **destinations; /* for each register: where a plan is to write it, or NULL */
};

ClikaRunner *clika_runner_new (const ClikaProgram *program);
void clika_runner_free (ClikaRunner *runner);

/* Has output @slot written to @tensor, of which it keeps a reference, whenever a plan computes it
 * with that type and shape. The tensor may overlap an input whose elements it repeats in place. */
void clika_runner_set_destination (ClikaRunner *runner, guint slot, ClikaTensor *tensor);

/* These two empty the registers, and replace @outputs with references. */

/* Finds the first stage's plan. The outputs that it gives get tensors, and the others NULL. */
gboolean clika_runner_prepare (ClikaRunner *runner, ClikaContext *context, ClikaTensor **outputs,
                               GError **error);
gboolean clika_runner_run (ClikaRunner *runner, ClikaProgramRun *run, ClikaTensor **outputs,
                           GError **error);

/* The last plan of a program that is one compiled stage; otherwise NULL. */
const ClikaPlan *clika_runner_get_sole_plan (const ClikaRunner *runner);
/* Whether the last plans leave the CPU enough work to share. */
gboolean clika_runner_wants_team (const ClikaRunner *runner);

/* Appends each ClikaStageState that has a plan or is interpreted, followed by its bodies'. */
void clika_runner_list_states (ClikaRunner *runner, GPtrArray *states);

/* For the runner itself. These take the state's inputs, and fill its outputs. */
gboolean clika_stage_state_prepare_plan (ClikaStageState *state, const ClikaRunner *runner,
                                         ClikaContext *context, GError **error);
gboolean clika_stage_state_run_plan (ClikaStageState *state, ClikaProgramRun *run, GError **error);
void clika_stage_state_drop_plan (ClikaStageState *state);
gboolean clika_stage_state_interpret (ClikaStageState *state, ClikaProgramRun *run, GError **error);

/* Drops @count references, and leaves NULL in their place. */
void clika_tensors_clear (ClikaTensor **tensors, guint count);
