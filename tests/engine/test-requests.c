/* The promises of request.h. */
#include <clika/clika.h>

#include "tests/elements/models.h"

#define N_THREADS 4
#define N_ROUNDS 200
#define SLOW_SIZE 96

static ClikaModel *
load (const char *path, guint threads)
{
  g_autoptr (ClikaContext) context =
      clika_context_new (&(ClikaContextOptions){.device = "cpu", .threads = threads}, NULL);
  ClikaModel *model = clika_model_load (context, path, NULL);

  g_assert_nonnull (model);
  return model;
}

static void
feed (ClikaRequest *request, gint64 size, int value)
{
  g_autoptr (ClikaTensor) tensor =
      clika_tensor_new (CLIKA_TYPE_FLOAT32, 4, (gint64[]){1, 3, size, size}, NULL);
  float *elements = clika_tensor_get_data (tensor);

  for (gint64 i = 0; i < clika_tensor_get_count (tensor); i++)
    elements[i] = (float) value;
  g_assert_true (clika_request_set_input (request, 0, tensor, NULL));
}

static void
assert_filled (const ClikaTensor *tensor, int value)
{
  const float *elements = clika_tensor_get_data (tensor);

  for (gint64 i = 0; i < clika_tensor_get_count (tensor); i++)
    g_assert_cmpfloat (elements[i], ==, value);
}

/* Pushes the error's code plus 2, or 1 for none. */
static void
report (G_GNUC_UNUSED ClikaRequest *request, const GError *error, gpointer data)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_ref (data);
  g_async_queue_push (done, GINT_TO_POINTER (error ? error->code + 2 : 1));
}

#define SUCCEEDED (-1)

static int
await (GAsyncQueue *done)
{
  return GPOINTER_TO_INT (g_async_queue_pop (done)) - 2;
}

static gpointer
run_rounds (gpointer model)
{
  static gint next_value;
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  g_autoptr (ClikaRequest) request = clika_request_new (model);

  for (int round = 0; round < N_ROUNDS; round++) {
    int value = g_atomic_int_add (&next_value, 1);
    feed (request, IDENTITY_SIZE, value);
    if (round % 3 == 1) {
      g_assert_true (clika_request_run (request, NULL));
    } else {
      clika_request_submit (request, report, done);
      g_assert_cmpint (await (done), ==, SUCCEEDED);
    }
    assert_filled (clika_request_get_output (request, 0), value);
  }
  return NULL;
}

static void
test_threads_share_a_model (void)
{
  for (guint limit = 0; limit < 2; limit++) {
    g_autoptr (ClikaModel) model = load ("identity.onnx", limit);
    GThread *threads[N_THREADS];

    for (int i = 0; i < N_THREADS; i++)
      threads[i] = g_thread_new ("caller", run_rounds, model);
    for (int i = 0; i < N_THREADS; i++)
      g_thread_join (threads[i]);
  }
}

static void
free_and_report (ClikaRequest *request, const GError *error, gpointer done)
{
  clika_request_free (request);
  report (NULL, error, done);
}

/* The last callback takes the model with it. */
static void
test_free_in_callback (void)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  ClikaModel *model = load ("identity.onnx", 0);
  ClikaRequest *requests[N_ROUNDS];

  for (int i = 0; i < N_ROUNDS; i++)
    requests[i] = clika_request_new (model);
  clika_model_unref (model);
  for (int i = 0; i < N_ROUNDS; i++) {
    feed (requests[i], IDENTITY_SIZE, i);
    clika_request_submit (requests[i], free_and_report, done);
  }
  for (int i = 0; i < N_ROUNDS; i++)
    g_assert_cmpint (await (done), ==, SUCCEEDED);
}

static void
submit_next_value (ClikaRequest *request, const GError *error, gpointer done)
{
  int value = (int) *(const float *) clika_tensor_get_data (clika_request_get_output (request, 0));

  feed (request, IDENTITY_SIZE, value + 1);
  if (value < N_ROUNDS)
    clika_request_submit (request, submit_next_value, done);
  else
    report (request, error, done);
}

static void
test_submit_in_callback (void)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  g_autoptr (ClikaModel) model = load ("identity.onnx", 0);
  g_autoptr (ClikaRequest) request = clika_request_new (model);

  feed (request, IDENTITY_SIZE, 0);
  clika_request_submit (request, submit_next_value, done);
  g_assert_cmpint (await (done), ==, SUCCEEDED);
  assert_filled (clika_request_get_output (request, 0), N_ROUNDS);
}

/* A run may always finish first, but not every time. */
static void
test_cancel (void)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  g_autoptr (ClikaModel) model = load ("slow.onnx", 0);
  g_autoptr (ClikaRequest) request = clika_request_new (model);
  int outcome = SUCCEEDED;

  feed (request, SLOW_SIZE, 1);
  for (int round = 0; round < N_ROUNDS && outcome == SUCCEEDED; round++) {
    clika_request_submit (request, report, done);
    clika_request_cancel (request);
    outcome = await (done);
  }
  g_assert_cmpint (outcome, ==, CLIKA_STATUS_CANCELLED);

  g_assert_true (clika_request_run (request, NULL));
  clika_request_cancel (request);
  clika_request_submit (request, report, done);
  g_assert_cmpint (await (done), ==, SUCCEEDED);
}

static void
test_held_outputs (void)
{
  enum {
    N_HELD = 300 /* more than a request keeps for reuse */
  };
  ClikaModel *model = load ("identity.onnx", 0);
  ClikaRequest *request = clika_request_new (model);
  ClikaTensor *held[N_HELD];

  for (int i = 0; i < N_HELD; i++) {
    feed (request, IDENTITY_SIZE, -1);
    g_assert_true (clika_request_run (request, NULL));
    feed (request, IDENTITY_SIZE, i);
    g_assert_true (clika_request_run (request, NULL));
    held[i] = clika_tensor_ref (clika_request_get_output (request, 0));
  }
  clika_request_free (request);
  clika_model_unref (model);
  for (int i = 0; i < N_HELD; i++) {
    assert_filled (held[i], i);
    clika_tensor_unref (held[i]);
  }
}

static void
test_output_as_input (void)
{
  g_autoptr (ClikaModel) model = load ("identity.onnx", 0);
  g_autoptr (ClikaRequest) request = clika_request_new (model);

  feed (request, IDENTITY_SIZE, 7);
  g_assert_true (clika_request_run (request, NULL));
  for (int round = 0; round < 4; round++) {
    ClikaTensor *state = clika_request_get_output (request, 0);
    g_assert_true (clika_request_set_input (request, 0, state, NULL));
    g_assert_true (clika_request_run (request, NULL));
    g_assert_true (clika_request_get_output (request, 0) != state);
    assert_filled (clika_request_get_output (request, 0), 7);
  }
}

static void
assert_refused (ClikaRequest *request, int code)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  g_autoptr (GError) error = NULL;

  g_assert_false (clika_request_run (request, &error));
  g_assert_error (error, CLIKA_ERROR, code);
  g_assert_nonnull (strstr (error->message, "input \"input\""));
  clika_request_submit (request, report, done);
  g_assert_cmpint (await (done), ==, code);

  feed (request, IDENTITY_SIZE, code);
  g_assert_true (clika_request_run (request, NULL));
  assert_filled (clika_request_get_output (request, 0), code);
}

static void
test_wrong_inputs (void)
{
  const gint64 shape[] = {1, 3, IDENTITY_SIZE, IDENTITY_SIZE};
  g_autoptr (ClikaModel) model = load ("identity.onnx", 0);
  g_autoptr (ClikaRequest) request = clika_request_new (model);
  g_autoptr (ClikaTensor) bytes = clika_tensor_new (CLIKA_TYPE_UINT8, 4, shape, NULL);
  g_autoptr (ClikaTensor) plane = clika_tensor_new (CLIKA_TYPE_FLOAT32, 3, shape, NULL);

  g_assert_false (clika_request_set_input (request, 1, bytes, NULL));
  g_assert_false (clika_request_set_input (request, 0, NULL, NULL));
  g_assert_null (clika_request_get_output (request, 1));
  assert_refused (request, CLIKA_STATUS_INVALID_ARGUMENT);

  g_assert_true (clika_request_set_input (request, 0, bytes, NULL));
  assert_refused (request, CLIKA_STATUS_TYPE_MISMATCH);
  g_assert_true (clika_request_set_input (request, 0, plane, NULL));
  assert_refused (request, CLIKA_STATUS_SHAPE_MISMATCH);
  feed (request, IDENTITY_SIZE + 1, 0);
  assert_refused (request, CLIKA_STATUS_SHAPE_MISMATCH);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/request/threads-share-a-model", test_threads_share_a_model);
  g_test_add_func ("/request/free-in-callback", test_free_in_callback);
  g_test_add_func ("/request/submit-in-callback", test_submit_in_callback);
  g_test_add_func ("/request/cancel", test_cancel);
  g_test_add_func ("/request/held-outputs", test_held_outputs);
  g_test_add_func ("/request/output-as-input", test_output_as_input);
  g_test_add_func ("/request/wrong-inputs", test_wrong_inputs);
  return run_tests_among_models ();
}
