/* What jobs do with their stream's history. They take turns: all but the first two functions are
 * for the job whose turn it is. */
#pragma once

#include "engine/analyze/job.h"
#include "engine/describe/state.h"

/* Returns whether it is the job's turn at once. */
gboolean clika_history_queue (ClikaHistory *history, ClikaJob *job);
/* Ends a turn, and returns the job that has the next, if any. */
ClikaJob *clika_history_pass_on (ClikaHistory *history);

/* Moves on to the job's frame, and forgets what no longer holds there. */
void clika_history_advance (ClikaHistory *history, const ClikaJob *job);

/* NULL for a model without state, or no @history. */
ClikaState *clika_history_get_state (const ClikaHistory *history);

/* As clika_clip_add(). */
gboolean clika_history_add_to_clip (ClikaHistory *history, const ClikaJob *job,
                                    const ClikaPiece *piece, gboolean *due, GError **error);
ClikaTensor *clika_history_get_clip (const ClikaHistory *history);

/* What was found for a tracked object, if that is recent enough and the object has not grown much
 * since; or NULL. It belongs to the history. */
ClikaResults *clika_history_recall (ClikaHistory *history, const ClikaObject *object);
void clika_history_remember (ClikaHistory *history, const ClikaObject *object,
                             ClikaResults *findings);
