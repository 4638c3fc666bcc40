#include "engine/core/pool.h"

#include <pthread.h>
#include <stdatomic.h>

#include "engine/core/backlog.h"
#include "engine/core/cores.h"
#include "engine/core/crew.h"
#include "engine/core/error.h"

#define NEVER G_MAXINT64

typedef struct {
  ClikaAssignment assignment;
  gboolean leading, sleeping;
  atomic_bool lingers; /* after its assignment; read without the lock */
  gint64 alarm;        /* while it sleeps: the monotonic time at which it wakes by itself */
  GCond wake;
} Worker;

/* The lock guards all of it, the workers' flags, and every change of an assignment. */
static struct {
  GMutex lock;
  Worker *workers;
  guint n_workers;      /* that have been started */
  atomic_bool is_whole; /* all have; read without the lock */
  ClikaBacklog backlog;
  GQueue running;
  GPtrArray *spare_crews;
} pool;

static void
run_alone (G_GNUC_UNUSED ClikaTeam *team, ClikaTask task, const void *args, ptrdiff_t n_tasks)
{
  for (ptrdiff_t i = 0; i < n_tasks; i++)
    task (args, i, 0);
}

ClikaTeam clika_lone_team = {1, run_alone};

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

/* Wakes one worker, which wakes the next if it leaves a job behind. A job that waits for its batch
 * needs one to wake when that wait is over. */
static void
wake_for_backlog (void)
{
  gint64 due = NEVER;
  gboolean is_ready = clika_backlog_peek (&pool.backlog, &due) != NULL;
  Worker *sleeper = NULL;

  if (!is_ready && due == NEVER)
    return;
  for (Worker *worker = pool.workers; worker < pool.workers + pool.n_workers; worker++) {
    if (worker->sleeping && !is_ready && worker->alarm <= due)
      return;
    if (worker->sleeping && !sleeper)
      sleeper = worker;
  }
  if (sleeper)
    wake (sleeper);
}

/* The idle cores are shared evenly with the jobs that wait. */
static guint
count_helpers (const ClikaPoolJob *job)
{
  guint idle = 0;

  for (guint i = 0; i < pool.n_workers; i++)
    idle += is_idle (&pool.workers[i]);

  guint waiting = clika_backlog_count (&pool.backlog, idle);
  guint cores = 1 + MIN (idle, clika_quota_get_room (job->quota));
  return MAX (cores / (1 + waiting), 1) - 1;
}

/* Tells each quota in the batch what one job cost. */
static void
share_cost (const ClikaPoolJob *first, gint64 cost)
{
  gint64 count = 0;

  for (const ClikaPoolJob *job = first; job; job = job->mate)
    count++;
  for (const ClikaPoolJob *job = first; job; job = job->mate)
    job->quota->cost = cost / count;
}

/* Called with the lock held, which it drops while the job runs. A leader that @is_caller often has
 * its next job ready, so its helpers linger. */
static void
lead (ClikaPoolJob *job, gboolean is_caller)
{
  GPtrArray *spare = pool.spare_crews;
  ClikaCrew *crew = spare->len > 0 ? g_ptr_array_steal_index_fast (spare, spare->len - 1)
                                   : clika_crew_new (clika_pool_get_size () + 1);

  clika_quota_use (job->quota, 1);
  guint n_helpers = job->wants_team ? count_helpers (job) : 0;
  clika_quota_use (job->quota, (int) n_helpers);
  job->n_cores = 1 + (int) n_helpers;
  job->link.data = job;
  g_queue_push_tail_link (&pool.running, &job->link);
  for (guint i = 0, missing = n_helpers; missing > 0; i++)
    if (is_idle (&pool.workers[i])) {
      pool.workers[i].lingers = is_caller;
      clika_crew_add (crew, &pool.workers[i].assignment);
      wake (&pool.workers[i]);
      missing--;
    }
  wake_for_backlog ();

  g_mutex_unlock (&pool.lock);
  gint64 start = g_get_monotonic_time ();
  job->run (job, clika_crew_get_team (crew));
  gint64 time = g_get_monotonic_time () - start;
  g_mutex_lock (&pool.lock);

  clika_crew_dismiss (crew);
  g_ptr_array_add (spare, crew);
  g_queue_unlink (&pool.running, &job->link);
  clika_quota_use (job->quota, -job->n_cores);
  share_cost (job, time * job->n_cores);
}

static void
finish_batch (ClikaPoolJob *job)
{
  for (ClikaPoolJob *next; job; job = next) {
    next = g_steal_pointer (&job->mate);
    job->finish (job);
  }
}

static void
sleep_until_alarm (Worker *self)
{
  self->sleeping = TRUE;
  while (self->sleeping)
    if (self->alarm == NEVER)
      g_cond_wait (&self->wake, &pool.lock);
    else if (!g_cond_wait_until (&self->wake, &pool.lock, self->alarm))
      self->sleeping = FALSE;
}

static gpointer
worker_main (gpointer data)
{
  Worker *self = data;
  ClikaPoolJob *job;

  g_mutex_lock (&pool.lock);
  for (;;) {
    self->alarm = NEVER;
    if (self->assignment) {
      g_mutex_unlock (&pool.lock);
      do
        clika_crew_help (&self->assignment);
      while (self->lingers && clika_crew_linger (&self->assignment));
      g_mutex_lock (&pool.lock);
    } else if ((job = clika_backlog_peek (&pool.backlog, &self->alarm))) {
      clika_backlog_take (&pool.backlog, job);
      self->leading = TRUE;
      lead (job, FALSE);
      self->leading = FALSE;
      g_mutex_unlock (&pool.lock);
      finish_batch (job);
      g_mutex_lock (&pool.lock);
    } else {
      sleep_until_alarm (self);
    }
  }
  return NULL;
}

static void
lock_pool (void)
{
  g_mutex_lock (&pool.lock);
}

static void
unlock_pool (void)
{
  g_mutex_unlock (&pool.lock);
}

/* In the child of a fork(). The old workers and crews are left as they are, since their locks may
 * be held by threads that are not there. */
static void
forget_workers (void)
{
  clika_backlog_clear (&pool.backlog);
  while (pool.running.head) {
    const ClikaPoolJob *job = g_queue_pop_head_link (&pool.running)->data;
    clika_quota_use (job->quota, -job->n_cores);
  }
  pool.workers = NULL;
  pool.n_workers = 0;
  pool.is_whole = FALSE;
  unlock_pool ();
}

gboolean
clika_pool_start (GError **error)
{
  if (pool.is_whole)
    return TRUE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&pool.lock);
  guint size = clika_pool_get_size ();

  if (!pool.spare_crews)
    pthread_atfork (lock_pool, unlock_pool, forget_workers);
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
  pool.is_whole = TRUE;
  return TRUE;
}

void
clika_pool_run (ClikaPoolJob *job)
{
  g_mutex_lock (&pool.lock);
  lead (job, TRUE);
  wake_for_backlog ();
  g_mutex_unlock (&pool.lock);
}

void
clika_pool_submit (ClikaPoolJob *job)
{
  g_mutex_lock (&pool.lock);
  clika_backlog_add (&pool.backlog, job);
  wake_for_backlog ();
  g_mutex_unlock (&pool.lock);
}

void
clika_pool_hurry (ClikaPoolJob *job)
{
  g_mutex_lock (&pool.lock);
  clika_backlog_hurry (&pool.backlog, job);
  wake_for_backlog ();
  g_mutex_unlock (&pool.lock);
}
