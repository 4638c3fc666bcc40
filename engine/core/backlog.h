/* The jobs that wait for the pool's workers, and the order in which they get them. The pool's lock
 * guards all of it.
 *
 * Jobs of one quota start in order. Quotas take turns so that each gets the same time on the cores,
 * however many jobs it has queued and however long those are. */
#pragma once

#include "engine/core/pool.h"

/* It starts zeroed. */
typedef struct {
  GQueue quotas; /* those with jobs, the next to have its turn first */
  GQueue hurried;
  gint64 turn; /* of the last job that was taken */
} ClikaBacklog;

void clika_backlog_add (ClikaBacklog *backlog, ClikaPoolJob *job);
/* Puts a job that waits ahead of all others, whatever its quota. */
void clika_backlog_hurry (ClikaBacklog *backlog, ClikaPoolJob *job);

/* The next job that may start, or NULL. Then *@due, which may be NULL, is lowered to the monotonic
 * time at which a job stops waiting for its batch, if one does. */
ClikaPoolJob *clika_backlog_peek (const ClikaBacklog *backlog, gint64 *due);
/* Takes that job out, and chains those that join its batch to it. */
void clika_backlog_take (ClikaBacklog *backlog, ClikaPoolJob *job);
/* Forgets every job. */
void clika_backlog_clear (ClikaBacklog *backlog);

/* How many jobs could start now, up to @limit. */
guint clika_backlog_count (const ClikaBacklog *backlog, guint limit);

/* The cores that are free in a quota, and a change in those that are used. */
guint clika_quota_get_room (const ClikaQuota *quota);
void clika_quota_use (ClikaQuota *quota, int cores);
