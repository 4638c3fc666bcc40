/* The thread pool: every task once, no member twice at a time, and quotas that hold. */
#include <stdatomic.h>

#include "engine/core/crew.h"
#include "engine/core/pool.h"

#define MAX_MEMBERS 256
#define N_PHASES 40

typedef struct {
  guint8 *visits;
  atomic_int *members;
  int team_size;
} Phase;

static void
visit (const void *args, ptrdiff_t task, int member)
{
  const Phase *phase = args;

  g_assert_cmpint (member, <, phase->team_size);
  g_assert_cmpint (phase->members[member % MAX_MEMBERS]++, ==, 0);
  phase->visits[task]++;
  phase->members[member % MAX_MEMBERS]--;
}

static void
run_phases (ClikaTeam *team, guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  atomic_int members[MAX_MEMBERS] = {0};

  for (int i = 0; i < N_PHASES; i++) {
    /* Now and then more tasks than a share can count, or a pause that puts helpers to sleep. */
    int n_tasks = g_rand_int_range (random, 0, g_rand_int_range (random, 0, 200) ? 70 : 200000);
    g_autofree guint8 *visits = g_malloc0 (n_tasks);
    if (g_rand_int_range (random, 0, 100) == 0)
      g_usleep (1000);
    team->run (team, visit, &(Phase){visits, members, team->size}, n_tasks);
    for (int task = 0; task < n_tasks; task++)
      g_assert_cmpint (visits[task], ==, 1);
  }
}

typedef struct {
  ClikaPoolJob job;
  guint32 seed;
  atomic_int *cores_in_use;
  GAsyncQueue *finished;
} Job;

static void
run_job (ClikaPoolJob *pool_job, ClikaTeam *team)
{
  Job *job = (Job *) pool_job;

  g_assert_cmpint (atomic_fetch_add (job->cores_in_use, team->size) + team->size, <=,
                   pool_job->quota->limit);
  run_phases (team, job->seed);
  *job->cores_in_use -= team->size;
}

static void
finish_job (ClikaPoolJob *job)
{
  g_autoptr (GAsyncQueue) finished = g_async_queue_ref (((Job *) job)->finished);
  g_async_queue_push (finished, job);
}

static void
test_quotas (void)
{
  g_autoptr (GAsyncQueue) finished = g_async_queue_new ();
  ClikaQuota quotas[] = {{.limit = 1}, {.limit = clika_pool_get_size ()}};
  atomic_int cores_in_use[2] = {0};
  Job jobs[8];

  g_assert_true (clika_pool_start (NULL));
  for (guint32 round = 0; round < 40; round++) {
    guint n_jobs = 1 + round % G_N_ELEMENTS (jobs);
    for (guint i = 0; i < n_jobs; i++) {
      guint group = (i + round / 8) % 2;
      jobs[i] = (Job){{&quotas[group], TRUE, run_job, .finish = finish_job},
                      round * 8 + i,
                      &cores_in_use[group],
                      finished};
      clika_pool_submit (&jobs[i].job);
    }
    for (guint i = 0; i < n_jobs; i++)
      g_async_queue_pop (finished);
    g_assert_cmpuint (quotas[0].used + quotas[1].used, ==, 0);
  }
}

static void
note_team_size (ClikaPoolJob *job, ClikaTeam *team)
{
  ((Job *) job)->seed = team->size;
}

static void
test_lone_job_gets_every_core (void)
{
  ClikaQuota quota = {.limit = clika_pool_get_size ()};
  Job job = {.job = {&quota, TRUE, .run = note_team_size}};

  g_assert_true (clika_pool_start (NULL));
  for (int i = 0; i < 1000; i++) {
    clika_pool_run (&job.job);
    g_assert_cmpuint (job.seed, ==, quota.limit);
  }
}

static atomic_bool stop;

static gpointer
help_until_stopped (gpointer assignment)
{
  while (!stop) {
    clika_crew_help (assignment);
    g_thread_yield ();
  }
  return NULL;
}

/* More helpers than a small machine has cores, so that some are always late, and dismissed before
 * they have noticed. */
static void
test_changing_crews (void)
{
  enum {
    N_HELPERS = 7
  };
  static ClikaCrew *crews[2];
  ClikaAssignment assignments[N_HELPERS] = {NULL};
  GThread *helpers[N_HELPERS];

  for (int i = 0; i < 2; i++)
    crews[i] = clika_crew_new (N_HELPERS + 1);
  for (int i = 0; i < N_HELPERS; i++)
    helpers[i] = g_thread_new ("helper", help_until_stopped, (gpointer) &assignments[i]);
  for (guint32 round = 0; round < 200; round++) {
    ClikaCrew *crew = crews[round % 3 == 0];
    for (guint i = 0; i < round % (N_HELPERS + 1); i++)
      clika_crew_add (crew, &assignments[(i + round / 3) % N_HELPERS]);
    run_phases (clika_crew_get_team (crew), round);
    clika_crew_dismiss (crew);
  }
  stop = TRUE;
  for (int i = 0; i < N_HELPERS; i++)
    g_thread_join (helpers[i]);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/pool/lone-job-gets-every-core", test_lone_job_gets_every_core);
  g_test_add_func ("/pool/quotas", test_quotas);
  g_test_add_func ("/pool/changing-crews", test_changing_crews);
  return g_test_run ();
}
