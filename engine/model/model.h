/* What requests need of their model. */
#pragma once

#include "engine/core/pool.h"
#include "engine/plan/plan.h"

/* A reference to a plan that serves @feeds, compiled now unless one is cached. @dim_values is as
 * for clika_plan_serves(). */
ClikaPlan *clika_model_get_plan (ClikaModel *model, const ClikaFeed *feeds, GArray *dim_values,
                                 GError **error);

/* Compiles all later plans in @replacement, which it takes, unless the model has left @failed
 * already. Returns FALSE when @replacement is NULL. */
gboolean clika_model_switch_context (ClikaModel *model, const ClikaContext *failed,
                                     ClikaContext *replacement);

/* The cores that the model's requests share. */
ClikaQuota *clika_model_get_quota (ClikaModel *model);

/* The operator that computes an output's numbers, before any that only reshape or convert them;
 * "" if there is none. */
const char *clika_model_get_last_operator (const ClikaModel *model, guint slot);
