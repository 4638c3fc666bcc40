#include "engine/core/pool.h"

#include <stdatomic.h>

#include "engine/core/cores.h"
#include "engine/core/crew.h"
#include "engine/core/error.h"

typedef struct {
  ClikaAssignment assignment;
  gboolean leading, sleeping;
  GCond wake;
} Worker;

/* The lock guards all of it, the workers' flags, and every change of an assignment. */
static struct {
  GMutex lock;
  Worker *workers;
  guint n_workers; /* that have been started */
  GQueue jobs;
  GPtrArray *spare_crews;
} pool;

guint
clika_pool_get_size (void)
{
  static gsize size;
  if (g_once_init_enter (&size))
    g_once_init_leave (&size, clika_count_allowed_cores ());
  return size;
}

static void
wake (Worker *worker)
{
  if (worker->sleeping)
    g_cond_signal (&worker->wake);
  worker->sleeping = FALSE;
}

static gboolean
is_idle (const Worker *worker)
{
  return !worker->leading && !worker->assignment;
}

static guint
room_in (const ClikaQuota *quota)
{
  return quota->limit > quota->used ? quota->limit - quota->used : 0;
}

static ClikaPoolJob *
find_runnable_job (void)
{
  for (GList *link = pool.jobs.head; link; link = link->next) {
    ClikaPoolJob *job = link->data;
    if (room_in (job->quota) > 0)
      return job;
  }
  return NULL;
}

/* Wakes one worker, which wakes the next if it leaves a job behind. */
static void
wake_for_backlog (void)
{
  if (!find_runnable_job ())
    return;
  for (Worker *worker = pool.workers; worker < pool.workers + pool.n_workers; worker++)
    if (worker->sleeping) {
      wake (worker);
      return;
    }
}

/* The idle cores are shared evenly with the jobs that wait. */
static guint
count_helpers (const ClikaPoolJob *job)
{
  guint idle = 0, waiting = 0;

  for (guint i = 0; i < pool.n_workers; i++)
    idle += is_idle (&pool.workers[i]);
  for (GList *link = pool.jobs.head; link && waiting < idle; link = link->next)
    waiting += room_in (((ClikaPoolJob *) link->data)->quota) > 0;

  guint cores = 1 + MIN (idle, room_in (job->quota));
  return MAX (cores / (1 + waiting), 1) - 1;
}

/* Called with the lock held, which it drops while the job runs. */
static void
lead (ClikaPoolJob *job)
{
  GPtrArray *spare = pool.spare_crews;
  ClikaCrew *crew = spare->len > 0 ? g_ptr_array_steal_index_fast (spare, spare->len - 1)
                                   : clika_crew_new (clika_pool_get_size () + 1);

  job->quota->used++;
  guint n_helpers = job->wants_team ? count_helpers (job) : 0;
  job->quota->used += n_helpers;
  for (guint i = 0, missing = n_helpers; missing > 0; i++)
    if (is_idle (&pool.workers[i])) {
      clika_crew_add (crew, &pool.workers[i].assignment);
      wake (&pool.workers[i]);
      missing--;
    }
  wake_for_backlog ();

  g_mutex_unlock (&pool.lock);
  job->run (job, clika_crew_get_team (crew));
  g_mutex_lock (&pool.lock);

  clika_crew_dismiss (crew);
  g_ptr_array_add (spare, crew);
  job->quota->used -= 1 + n_helpers;
}

static gpointer
worker_main (gpointer data)
{
  Worker *self = data;
  ClikaPoolJob *job;

  g_mutex_lock (&pool.lock);
  for (;;) {
    if (self->assignment) {
      g_mutex_unlock (&pool.lock);
      clika_crew_help (&self->assignment);
      g_mutex_lock (&pool.lock);
    } else if ((job = find_runnable_job ())) {
      g_queue_unlink (&pool.jobs, &job->link);
      self->leading = TRUE;
      lead (job);
      self->leading = FALSE;
      g_mutex_unlock (&pool.lock);
      job->finish (job);
      g_mutex_lock (&pool.lock);
    } else {
      self->sleeping = TRUE;
      while (self->sleeping)
        g_cond_wait (&self->wake, &pool.lock);
    }
  }
  return NULL;
}

gboolean
clika_pool_start (GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&pool.lock);
  guint size = clika_pool_get_size ();

  if (!pool.workers) {
    pool.workers = g_new0 (Worker, size);
    pool.spare_crews = g_ptr_array_new ();
    for (guint i = 0; i <= size; i++)
      g_ptr_array_add (pool.spare_crews, clika_crew_new (size + 1));
  }
  for (; pool.n_workers < size; pool.n_workers++) {
    g_autoptr (GError) cause = NULL;
    GThread *thread =
        g_thread_try_new ("clika-worker", worker_main, &pool.workers[pool.n_workers], &cause);
    if (!thread)
      return CLIKA_FAIL (error, OUT_OF_MEMORY, "cannot start a worker: %s", cause->message);
    g_thread_unref (thread);
  }
  return TRUE;
}

void
clika_pool_run (ClikaPoolJob *job)
{
  g_mutex_lock (&pool.lock);
  lead (job);
  wake_for_backlog ();
  g_mutex_unlock (&pool.lock);
}

void
clika_pool_submit (ClikaPoolJob *job)
{
  job->link.data = job;
  g_mutex_lock (&pool.lock);
  g_queue_push_tail_link (&pool.jobs, &job->link);
  wake_for_backlog ();
  g_mutex_unlock (&pool.lock);
}
