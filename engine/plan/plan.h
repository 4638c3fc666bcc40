/* A plan is a model compiled for one kind of inputs: a flat array of steps over storages. It is
 * immutable and reference-counted, and serves all inputs for which its guards hold. */
#pragma once

#include "engine/devices/context.h"
#include "engine/plan/storage.h"
#include "kernels/common/frame-sampling.h"

/* What a request gives for one input, without the data. Feeds are compared as bytes. */
typedef struct {
  ClikaType type;
  guint rank;
  gint64 shape[CLIKA_MAX_RANK];
  /* For pictures, the tensor holds a ClikaFrameSampling for each, and this is what they become.
   * Otherwise it is all zero. */
  struct {
    int width, height, channels;
    guint16 channels_last; /* these two are flags, and leave no padding */
    guint16 are_stacked;   /* each gets a run of the model to itself: see clika_pass_stack() */
  } picture;
} ClikaFeed;

typedef struct {
  const ClikaNode *node;
  ClikaRunFunc run;
  gpointer prepared;
  const char *label;
  guint row_granule;   /* see ClikaKernelSetup; 0 keeps it out of chains */
  gboolean takes_rows; /* it may be left to compute only some */
  ClikaScreenRole screen;
  guint chain_length;   /* the steps that run as one from here: 0 for those that are not first */
  gboolean is_settled;  /* it gives the same for all inputs of one size, and runs once for them */
  gboolean is_deferred; /* a download that is left to clika_sieves_deliver() */
} ClikaStep;

/* What a symbol stands for: the size of an input's axis, or one of its elements. */
typedef struct {
  guint slot;
  gboolean is_element;
  guint position;
  guint index; /* among the values of the dimensions */
} ClikaUnknown;

/* An output whose size along @axis depends on data. The run gives it in another output. */
typedef struct {
  guint slot, axis, size_slot;
} ClikaBoundedOutput;

struct ClikaPlan {
  ClikaContext *context;
  const ClikaDevice *devices[CLIKA_N_SIDES];
  const ClikaAccelerator *accelerator; /* or NULL */
  /* The host's arithmetic is taken to grow with its heaviest step's output, of @bulk elements. */
  ClikaDim bulk;
  double work_per_element;
  gboolean magnifies_errors; /* see ClikaKernelSetup */
  gboolean optimised;        /* FALSE on a device that has only the reference kernels */
  ClikaGraph *graph;         /* without the elements of its constants */
  ClikaSymbols *symbols;
  ClikaFeed *feeds;               /* those that it was compiled for, with -1 for open axes */
  GArray *unknowns;               /* of ClikaUnknown */
  GArray *bounded_outputs;        /* of ClikaBoundedOutput */
  GPtrArray *storages;            /* of ClikaStorage */
  GPtrArray *by_birth, *by_death; /* those of them that are in an arena */
  GArray *steps;                  /* of ClikaStep */
  GPtrArray *weights;             /* of ClikaWeights, one reference each */

  /* Of an optimised plan with one input of pictures; otherwise the slot is -1. */
  int picture_slot;
  GStrv output_names;
  ClikaScoreRange scores; /* on the host: in the first output */
  guint n_levels;         /* that are screened */
  const ClikaStep *sieve; /* on an accelerator: the download of what may be a detector's table */

  GMutex lock; /* guards the rest */
  GQueue idle_executions;
  guint n_executions, n_requests;
};

static inline ClikaStep *
clika_plan_get_step (const ClikaPlan *plan, guint index)
{
  return &g_array_index (plan->steps, ClikaStep, index);
}

/* Whether steps may leave out rows of their maps: see borders.h and screen.h. */
static inline gboolean
clika_plan_skips_rows (const ClikaPlan *plan)
{
  return plan->picture_slot >= 0 && !plan->accelerator;
}

/* Takes @graph, a copy of a stage's. @ports, @feeds and @inputs have an entry for each of its
 * inputs. */
ClikaPlan *clika_plan_compile (ClikaContext *context, ClikaGraph *graph, const ClikaPort *ports,
                               const ClikaFeed *feeds, ClikaTensor *const *inputs, GError **error);

/* Whether a run with these dimensions is long enough to repay waking other cores. */
gboolean clika_plan_wants_team (const ClikaPlan *plan, const gint64 *dim_values);

/* The same for one call of @op. */
gboolean clika_call_wants_team (const ClikaOperator *op, const ClikaCall *call);

/* For clika_plan_compile(): sums up what the steps do. */
void clika_plan_survey (ClikaPlan *plan);

/* An empty plan, for clika_plan_compile() to fill. */
ClikaPlan *clika_plan_new (ClikaContext *context, ClikaGraph *graph);
ClikaPlan *clika_plan_ref (ClikaPlan *plan);
void clika_plan_unref (ClikaPlan *plan);

/* Whether the plan serves @feeds. If so, @dim_values, of gint64, holds all its dimensions. */
gboolean clika_plan_serves (const ClikaPlan *plan, const ClikaFeed *feeds,
                            ClikaTensor *const *inputs, GArray *dim_values);

/* Whether the elements that the plan depends on are those that @dim_values was filled for. */
gboolean clika_plan_sees_same_elements (const ClikaPlan *plan, ClikaTensor *const *inputs,
                                        const GArray *dim_values);

/* Sets the type and shape. */
void clika_feed_describe (ClikaFeed *feed, const ClikaTensor *tensor);

/* For clika_plan_compile(): gives the graph's inputs their shapes, with symbols for open axes. */
gboolean clika_plan_connect_feeds (ClikaPlan *plan, const ClikaPort *ports, const ClikaFeed *feeds,
                                   ClikaTensor *const *inputs, GError **error);

/* An element as the value of a symbol: an integer itself, or a float's bits. */
gint64 clika_feed_read_element (const ClikaTensor *input, guint position);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaPlan, clika_plan_unref)
