/* The process's one pool of workers, started on first use. A job that is alone gets the idle
 * workers as its team; a backlog runs side by side. Workers sleep between jobs.
 *
 * The child of a fork() starts workers of its own. Jobs that were in flight never end there. */
#pragma once

#include <glib.h>

#include "kernels/common/team.h"

typedef struct ClikaPoolJob ClikaPoolJob;
typedef struct ClikaQuota ClikaQuota;

/* One user of the pool, and a bound on the cores that its jobs use at once. */
struct ClikaQuota {
  guint limit;
  ClikaQuota *outer; /* optional: a bound that it shares with others */

  /* The pool's. */
  guint used;
  GQueue jobs;
  gint64 turn, cost; /* in microseconds of one core */
  GList link;
};

/* Jobs that can run as one. */
typedef struct {
  /* How many are to run with @first, itself included, of the @n_available that could. It is called
   * with the pool's lock held. */
  guint (*choose_size) (ClikaPoolJob *first, guint n_available);
  guint n_waiting; /* the pool's */
} ClikaPoolGroup;

struct ClikaPoolJob {
  ClikaQuota *quota;
  gboolean wants_team;
  /* It does the job's mates too. */
  void (*run) (ClikaPoolJob *job, ClikaTeam *team);
  /* For a submitted job: called after @run, once the pool is done with the job and its quota. */
  void (*finish) (ClikaPoolJob *job);

  /* Optional, and set for each submission. Until the monotonic time @due, unless that is 0, the job
   * waits for @max_batch of its group to be there. */
  ClikaPoolGroup *group;
  guint max_batch;
  gint64 due;

  /* The pool's. */
  ClikaPoolJob *mate; /* the next in its batch */
  GQueue *queue;      /* that it waits in */
  GList link;
  int n_cores; /* while it runs */
};

/* The number of workers. Asking starts none. */
guint clika_pool_get_size (void);

/* Must have succeeded, in this process, before a job is run or submitted. Then it is cheap. */
gboolean clika_pool_start (GError **error);

/* Runs @job with the calling thread as its team's leader. */
void clika_pool_run (ClikaPoolJob *job);

void clika_pool_submit (ClikaPoolJob *job);
/* Lets @job go first and alone, if it waits: for one that will have nothing to do. */
void clika_pool_hurry (ClikaPoolJob *job);

/* The team of a thread that works alone. */
extern ClikaTeam clika_lone_team;
