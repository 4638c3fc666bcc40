/* What requests need of their model. */
#pragma once

#include <clika/request.h>

#include "engine/core/pool.h"
#include "engine/program/program.h"

/* The context for a run: the model's own, or that with exact precision if @wants_exact or the
 * model has ever overflowed. */
ClikaContext *clika_model_choose_context (ClikaModel *model, gboolean wants_exact);
void clika_model_note_overflow (ClikaModel *model);

/* NULL if the model has anything that is unsupported. */
const ClikaProgram *clika_model_get_program (const ClikaModel *model);

/* Puts the model's path in front of @error. Returns FALSE. */
gboolean clika_model_blame (const ClikaModel *model, GError **error);

/* Fails for a frame in the memory of another device than the model's. */
gboolean clika_model_check_frame (const ClikaModel *model, const ClikaFrame *frame, GError **error);

/* Whether it came from clika_model_load_part(). */
gboolean clika_model_is_part (const ClikaModel *model);

/* Whether its requests are to run on the thread that submits them. */
gboolean clika_model_runs_directly (const ClikaModel *model);
/* Sets up the job of @request, which is about to be submitted, for batching or not. */
void clika_model_enrol (ClikaModel *model, ClikaRequest *request);
/* Counts a request, which has run in a batch of that size, and its share of the time. */
void clika_model_count_run (ClikaModel *model, guint batch_size, GTimeSpan time);
void clika_model_count_traffic (ClikaModel *model, ClikaTraffic traffic);

/* The cores that the model's requests share. */
ClikaQuota *clika_model_get_quota (ClikaModel *model);

/* The operator that computes an output's numbers, before any that only reshape or convert them;
 * "" if there is none. */
const char *clika_model_get_last_operator (const ClikaModel *model, guint slot);
