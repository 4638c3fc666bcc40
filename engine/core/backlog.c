#include "engine/core/backlog.h"

guint
clika_quota_get_room (const ClikaQuota *quota)
{
  guint room = G_MAXUINT;

  for (; quota; quota = quota->outer)
    room = MIN (room, quota->limit > quota->used ? quota->limit - quota->used : 0);
  return room;
}

void
clika_quota_use (ClikaQuota *quota, int cores)
{
  for (; quota; quota = quota->outer)
    quota->used += cores;
}

/* A quota that was idle has saved nothing up. */
static void
line_up (ClikaBacklog *backlog, ClikaQuota *quota)
{
  GList *before = backlog->quotas.tail;

  quota->turn = MAX (quota->turn, backlog->turn);
  while (before && ((ClikaQuota *) before->data)->turn > quota->turn)
    before = before->prev;
  quota->link.data = quota;
  g_queue_insert_after_link (&backlog->quotas, before, &quota->link);
}

void
clika_backlog_add (ClikaBacklog *backlog, ClikaPoolJob *job)
{
  if (job->quota->jobs.length == 0)
    line_up (backlog, job->quota);
  job->link.data = job;
  job->queue = &job->quota->jobs;
  g_queue_push_tail_link (job->queue, &job->link);
  if (job->group)
    job->group->n_waiting++;
}

static void
remove_job (ClikaBacklog *backlog, ClikaPoolJob *job)
{
  ClikaQuota *quota = job->quota;

  g_queue_unlink (job->queue, &job->link);
  if (job->queue == &quota->jobs && quota->jobs.length == 0)
    g_queue_unlink (&backlog->quotas, &quota->link);
  if (job->group)
    job->group->n_waiting--;
  job->queue = NULL;
  job->mate = NULL;
}

void
clika_backlog_hurry (ClikaBacklog *backlog, ClikaPoolJob *job)
{
  if (job->queue != &job->quota->jobs)
    return;
  remove_job (backlog, job);
  job->group = NULL;
  job->queue = &backlog->hurried;
  g_queue_push_tail_link (job->queue, &job->link);
}

static ClikaPoolJob *
get_first_job (const GList *quota_link)
{
  return ((ClikaQuota *) quota_link->data)->jobs.head->data;
}

static gboolean
waits_for_mates (const ClikaPoolJob *job)
{
  return job->group && job->due > 0 && job->group->n_waiting < job->max_batch &&
         g_get_monotonic_time () < job->due;
}

ClikaPoolJob *
clika_backlog_peek (const ClikaBacklog *backlog, gint64 *due)
{
  if (backlog->hurried.head)
    return backlog->hurried.head->data;

  for (const GList *link = backlog->quotas.head; link; link = link->next) {
    ClikaPoolJob *job = get_first_job (link);

    if (clika_quota_get_room (job->quota) == 0)
      continue;
    if (!waits_for_mates (job))
      return job;
    if (due)
      *due = MIN (*due, job->due);
  }
  return NULL;
}

/* The job's quota pays in advance, what its last job cost. */
static void
take_in_turn (ClikaBacklog *backlog, ClikaPoolJob *job)
{
  ClikaQuota *quota = job->quota;

  remove_job (backlog, job);
  quota->turn += MAX (quota->cost, 1);
  if (quota->jobs.length > 0) {
    g_queue_unlink (&backlog->quotas, &quota->link);
    line_up (backlog, quota);
  }
}

static ClikaPoolJob *
find_mate (const ClikaBacklog *backlog, const ClikaPoolGroup *group, guint size)
{
  for (const GList *link = backlog->quotas.head; link; link = link->next)
    if (get_first_job (link)->group == group && get_first_job (link)->max_batch >= size)
      return get_first_job (link);
  return NULL;
}

void
clika_backlog_take (ClikaBacklog *backlog, ClikaPoolJob *job)
{
  if (job->queue == &backlog->hurried) {
    remove_job (backlog, job);
    return;
  }

  ClikaPoolGroup *group = job->group;
  guint size = group ? group->choose_size (job, MIN (group->n_waiting, job->max_batch)) : 1;

  backlog->turn = MAX (backlog->turn, job->quota->turn);
  take_in_turn (backlog, job);
  for (guint i = 1; i < size && (job->mate = find_mate (backlog, group, size)); i++) {
    job = job->mate;
    take_in_turn (backlog, job);
  }
}

void
clika_backlog_clear (ClikaBacklog *backlog)
{
  while (backlog->hurried.head)
    remove_job (backlog, backlog->hurried.head->data);
  while (backlog->quotas.head)
    remove_job (backlog, get_first_job (backlog->quotas.head));
}

guint
clika_backlog_count (const ClikaBacklog *backlog, guint limit)
{
  guint count = 0;

  for (const GList *link = backlog->quotas.head; link && count < limit; link = link->next) {
    const ClikaQuota *quota = link->data;

    if (clika_quota_get_room (quota) > 0 && !waits_for_mates (get_first_job (link)))
      count += quota->jobs.length;
  }
  return MIN (count, limit);
}
