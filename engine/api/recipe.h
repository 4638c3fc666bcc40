/* A recipe is what the shape rule and a kernel make of a call's types, shapes and attributes. Each
 * thread keeps its latest, so that the next such call only computes. */
#pragma once

#include "engine/api/dispatch.h"
#include "engine/plan/plan.h"

#define CLIKA_RECIPE_MAX_OPERANDS 6
/* The kernels that need no more than this never call an operator, so one block serves them all. */
#define CLIKA_SMALL_SCRATCH_BYTES (256 << 10)

/* It holds no context and no counted memory, so it keeps nothing of the application's alive. */
typedef struct {
  ClikaStep step;
  ClikaView views[CLIKA_RECIPE_MAX_OPERANDS];
  ClikaCall call;
  guint needs_dense; /* a bit for each input */
  gboolean wants_team, is_in_use;
  gint64 scratch_size;    /* with dense inputs */
  gpointer small_scratch; /* its thread's */
} ClikaRecipe;

/* It belongs to the thread. NULL with no error for an operation that needs a plan. */
ClikaRecipe *clika_recipe_find (ClikaContext *context, const ClikaOperation *operation,
                                GError **error);

/* For the strides that its views have now. */
gint64 clika_recipe_measure_scratch (const ClikaRecipe *recipe, const ClikaContext *context);
