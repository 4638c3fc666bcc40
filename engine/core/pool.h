/* The process's one pool of workers, started on first use. A job that is alone gets the idle
 * workers as its team; a backlog runs side by side. Workers sleep between jobs. */
#pragma once

#include <glib.h>

#include "kernels/common/team.h"

/* Bounds the cores that a group of jobs uses at once. */
typedef struct {
  guint limit;
  guint used; /* guarded by the pool's lock */
} ClikaQuota;

typedef struct ClikaPoolJob ClikaPoolJob;

struct ClikaPoolJob {
  ClikaQuota *quota;
  gboolean wants_team;
  void (*run) (ClikaPoolJob *job, ClikaTeam *team);
  /* For a submitted job: called after @run, once the pool is done with the job and its quota. */
  void (*finish) (ClikaPoolJob *job);
  GList link;
};

/* The number of workers. Asking starts none. */
guint clika_pool_get_size (void);

/* Must have succeeded before a job is run or submitted. */
gboolean clika_pool_start (GError **error);

/* Runs @job with the calling thread as its team's leader. */
void clika_pool_run (ClikaPoolJob *job);

void clika_pool_submit (ClikaPoolJob *job);
