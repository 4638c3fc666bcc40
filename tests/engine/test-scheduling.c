/* How requests of several models take turns, join, leave and outlast a fork. */
#include <clika/clika.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/core/backlog.h"
#include "engine/model/model.h"
#include "tests/elements/models.h"

static ClikaModel *
load (const char *path, ClikaPrecision precision, ClikaBatching batching)
{
  g_autoptr (ClikaContext) context =
      clika_context_new (&(ClikaContextOptions){.device = "cpu", .precision = precision}, NULL);
  ClikaModel *model = clika_model_load (context, path, NULL);

  g_assert_true (model && clika_model_set_batching (model, &batching, NULL));
  return model;
}

static ClikaRequest *
new_request (ClikaModel *model, const guint8 *gray)
{
  const ClikaFrame frame = {CLIKA_PIXEL_GRAY8, 1, 1, {1}, {gray}, .full_range = TRUE};
  const ClikaFrameInput input = {IDENTITY_SIZE, IDENTITY_SIZE, .std = {1, 1, 1}};
  ClikaRequest *request = clika_request_new (model);

  g_assert_true (clika_request_set_frames (request, 0, &input, &frame, 1, NULL));
  g_assert_true (clika_request_prepare (request, NULL));
  return request;
}

/* Pushes the error's code, plus one. */
static void
report (G_GNUC_UNUSED ClikaRequest *request, const GError *error, gpointer data)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_ref (data);

  g_async_queue_push (done, GINT_TO_POINTER ((error ? error->code : CLIKA_STATUS_OK) + 1));
}

static void
assert_ends (GAsyncQueue *done, ClikaStatus status)
{
  g_assert_cmpint (GPOINTER_TO_INT (g_async_queue_pop (done)) - 1, ==, status);
}

static void
assert_gave (const ClikaRequest *request, float gray)
{
  g_assert_cmpfloat (*(float *) clika_tensor_get_data (clika_request_get_output (request, 0)), ==,
                     gray);
}

/* A file that has only just been written is not shared. */
static void
let_files_settle (void)
{
  g_usleep (50 * G_TIME_SPAN_MILLISECOND);
}

static void
test_models_share_a_file_until_it_changes (void)
{
  g_autofree char *bytes = NULL;
  gsize size;

  g_assert_true (g_file_get_contents ("identity.onnx", &bytes, &size, NULL));
  g_assert_true (g_file_set_contents ("copy.onnx", bytes, (gssize) size, NULL));
  let_files_settle ();
  g_autoptr (ClikaModel) first = load ("copy.onnx", CLIKA_PRECISION_AUTO, (ClikaBatching){0});
  g_autoptr (ClikaModel) second = load ("./copy.onnx", CLIKA_PRECISION_AUTO, (ClikaBatching){0});
  g_autoptr (ClikaModel) exact = load ("copy.onnx", CLIKA_PRECISION_EXACT, (ClikaBatching){0});
  g_assert_true (clika_model_get_program (first) == clika_model_get_program (second));
  g_assert_true (clika_model_get_program (first) != clika_model_get_program (exact));
  g_clear_pointer (&first, clika_model_unref);

  g_assert_true (g_file_set_contents_full ("copy.onnx", bytes, (gssize) size,
                                           G_FILE_SET_CONTENTS_NONE, 0666, NULL));
  let_files_settle ();
  first = load ("copy.onnx", CLIKA_PRECISION_AUTO, (ClikaBatching){0});
  g_assert_true (clika_model_get_program (first) != clika_model_get_program (second));
}

static void
test_models_join_in_a_batch_and_leave_it (void)
{
  static const guint8 grays[] = {10, 20, 30};
  const ClikaBatching batching = {G_N_ELEMENTS (grays), CLIKA_MAX_BATCH_WAIT};
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  ClikaModel *models[G_N_ELEMENTS (grays)];
  ClikaRequest *requests[G_N_ELEMENTS (grays)];

  let_files_settle ();
  for (guint i = 0; i < batching.size; i++) {
    models[i] = load ("identity.onnx", CLIKA_PRECISION_AUTO, batching);
    requests[i] = new_request (models[i], &grays[i]);
  }

  /* One that is cancelled waits no longer, and takes no other with it. */
  clika_request_submit (requests[0], report, done);
  clika_request_submit (requests[1], report, done);
  clika_request_cancel (requests[1]);
  assert_ends (done, CLIKA_STATUS_CANCELLED);
  g_assert_cmpuint (clika_model_get_counts (models[0]).requests, ==, 0);

  clika_request_submit (requests[1], report, done);
  clika_request_submit (requests[2], report, done);
  for (guint i = 0; i < batching.size; i++)
    assert_ends (done, CLIKA_STATUS_OK);
  for (guint i = 0; i < batching.size; i++) {
    assert_gave (requests[i], grays[i]);
    g_assert_cmpuint (clika_model_get_counts (models[i]).last_batch, ==, batching.size);
    clika_request_free (requests[i]);
    clika_model_unref (models[i]);
  }
}

/* A user with many long jobs, one with many short ones, and one that has a single job at a time. */
static void
test_users_get_equal_time (void)
{
  enum {
    N_USERS = 3,
    N_TURNS = 3000
  };
  static const guint n_jobs[N_USERS] = {50, 20, 1};
  ClikaQuota users[N_USERS] = {{1, .cost = 100}, {1, .cost = 10}, {1, .cost = 30}};
  ClikaPoolJob jobs[N_USERS][50];
  ClikaBacklog backlog = {0};
  gint64 time[N_USERS] = {0};

  for (guint user = 0; user < N_USERS; user++)
    for (guint i = 0; i < n_jobs[user]; i++) {
      jobs[user][i] = (ClikaPoolJob){.quota = &users[user]};
      clika_backlog_add (&backlog, &jobs[user][i]);
    }
  for (int turn = 0; turn < N_TURNS; turn++) {
    ClikaPoolJob *job = clika_backlog_peek (&backlog, NULL);

    clika_backlog_take (&backlog, job);
    time[job->quota - users] += job->quota->cost;
    clika_backlog_add (&backlog, job);
  }
  for (guint user = 1; user < N_USERS; user++)
    g_assert_cmpint (ABS (time[user] - time[0]), <=, users[0].cost);
}

static void
submit_and_check (ClikaRequest *request, float gray)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();

  clika_request_submit (request, report, done);
  assert_ends (done, CLIKA_STATUS_OK);
  assert_gave (request, gray);
}

static void
test_a_child_process_has_workers (void)
{
  static const guint8 gray = 7;
  g_autoptr (ClikaModel) model = load ("identity.onnx", CLIKA_PRECISION_AUTO, (ClikaBatching){0});
  g_autoptr (ClikaRequest) request = new_request (model, &gray);
  int status;

#ifdef __SANITIZE_THREAD__
  g_test_skip ("ThreadSanitizer allows no thread after a fork");
  return;
#endif
  submit_and_check (request, gray);
  pid_t child = fork ();
  submit_and_check (request, gray);
  g_assert_true (clika_request_run (request, NULL));
  if (child == 0)
    _exit (0);
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_cmpint (status, ==, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scheduling/sharing", test_models_share_a_file_until_it_changes);
  g_test_add_func ("/scheduling/batch", test_models_join_in_a_batch_and_leave_it);
  g_test_add_func ("/scheduling/equal-time", test_users_get_equal_time);
  g_test_add_func ("/scheduling/fork", test_a_child_process_has_workers);
  return run_tests_among_models ();
}
