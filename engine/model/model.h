/* What requests need of their model. */
#pragma once

#include "engine/core/pool.h"
#include "engine/plan/plan.h"

/* The context for a run: the model's own, or that with exact precision if @wants_exact or the
 * model has ever overflowed. */
ClikaContext *clika_model_choose_context (ClikaModel *model, gboolean wants_exact);
void clika_model_note_overflow (ClikaModel *model);

/* A reference to a plan in such a context that serves @feeds, compiled now unless one is cached.
 * @dim_values is as for clika_plan_serves(). */
ClikaPlan *clika_model_get_plan (ClikaModel *model, ClikaContext *context, const ClikaFeed *feeds,
                                 ClikaTensor *const *inputs, GArray *dim_values, GError **error);

/* The cores that the model's requests share. */
ClikaQuota *clika_model_get_quota (ClikaModel *model);

/* The operator that computes an output's numbers, before any that only reshape or convert them;
 * "" if there is none. */
const char *clika_model_get_last_operator (const ClikaModel *model, guint slot);
