/* Jobs, and settings that change under them. */
#include <clika/clika.h>
#include <glib/gstdio.h>

#include "tests/elements/models.h"

#define N_JOBS 4
#define N_FRAMES 2000

static const guint8 red[] = {255, 0, 0, 255, 0, 0};
static const ClikaFrame frame = {
    .format = CLIKA_PIXEL_RGB, .width = 2, .height = 1, .planes = {red}, .strides = {sizeof red}};

static ClikaAnalyzer *
open_analyzer (const char *path)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (ClikaContext) context = clika_context_new (NULL, NULL);
  g_autoptr (ClikaModel) model = clika_model_load (context, path, NULL);
  ClikaAnalyzer *analyzer = clika_analyzer_new (model, NULL, &error);

  g_assert_no_error (error);
  return analyzer;
}

static void
on_done (ClikaJob *job, gpointer done)
{
  g_async_queue_push (done, job);
}

static ClikaResults *
run (ClikaJob *job, const ClikaFrame *given, gboolean cancel, GError **error)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();

  clika_job_submit (job, given, on_done, done);
  if (cancel)
    clika_job_cancel (job);
  return clika_job_finish (g_async_queue_pop (done), NULL, error);
}

static void
assert_labels (ClikaJob *job, const char *expected)
{
  g_autoptr (ClikaResults) results = run (job, &frame, FALSE, NULL);
  g_autoptr (GString) labels = g_string_new (NULL);

  for (guint i = 0; i < clika_results_get_n_objects (results); i++)
    g_string_append_printf (labels, "%s;", clika_results_get_object (results, i)->category.label);
  g_assert_cmpstr (labels->str, ==, expected);
}

static void
test_changes (void)
{
  g_autoptr (ClikaAnalyzer) analyzer = open_analyzer ("detector.onnx");
  g_autoptr (ClikaJob) job = clika_job_new (analyzer, NULL);

  assert_labels (job, "dog;cat;");
  g_assert_true (clika_analyzer_set (analyzer, "threshold", "0.95", NULL));
  g_assert_false (clika_analyzer_set (analyzer, "threshold", "high", NULL));
  assert_labels (job, "dog;");
  g_assert_true (clika_analyzer_set (analyzer, "threshold", NULL, NULL));
  g_assert_true (clika_analyzer_set (analyzer, "classes", "cat", NULL));
  g_assert_false (clika_analyzer_set (analyzer, "classes", "cow", NULL));
  g_assert_false (clika_analyzer_set (analyzer, "labels", "missing.txt", NULL));
  g_assert_false (clika_analyzer_set (analyzer, "resize", "crop", NULL));
  assert_labels (job, "cat;");

  /* The file is read once, not again with each later change. */
  g_file_set_contents ("french.txt", "chat\nchien\n", -1, NULL);
  g_assert_true (clika_analyzer_set (analyzer, "classes", "", NULL));
  g_assert_true (clika_analyzer_set (analyzer, "labels", "french.txt", NULL));
  g_remove ("french.txt");
  g_assert_true (clika_analyzer_set (analyzer, "top", "1", NULL));
  assert_labels (job, "chien;");
}

static gpointer
keep_changing (gpointer analyzer)
{
  for (int i = 0; i < N_FRAMES; i++) {
    g_assert_true (clika_analyzer_set (analyzer, "labels", i % 2 ? "coco" : NULL, NULL));
    g_assert_true (clika_analyzer_set (analyzer, "classes", i % 3 ? "0" : NULL, NULL));
  }
  return NULL;
}

static void
test_changes_under_jobs (void)
{
  g_autoptr (ClikaAnalyzer) analyzer = open_analyzer ("detector.onnx");
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  GThread *changer = g_thread_new (NULL, keep_changing, analyzer);

  for (int i = 0; i < N_JOBS; i++)
    clika_job_submit (clika_job_new (analyzer, NULL), &frame, on_done, done);
  for (int left = N_FRAMES; left > 0; left--) {
    ClikaJob *job = g_async_queue_pop (done);
    g_autoptr (ClikaResults) results = clika_job_finish (job, NULL, NULL);
    const guint last = clika_results_get_n_objects (results) - 1;
    const char *label = clika_results_get_object (results, last)->category.label;

    g_assert_true (g_str_equal (label, "cat") || g_str_equal (label, "person"));
    if (left > N_JOBS)
      clika_job_submit (job, &frame, on_done, done);
    else
      clika_job_free (job);
  }
  g_thread_join (changer);
}

static void
test_job_survives_failures (void)
{
  g_autoptr (ClikaAnalyzer) analyzer = open_analyzer ("slow.onnx");
  g_autoptr (ClikaJob) job = clika_job_new (analyzer, NULL);
  g_autoptr (GError) unsubmitted = NULL, refused = NULL, cancelled = NULL;

  g_assert_null (clika_job_finish (job, NULL, &unsubmitted));
  g_assert_error (unsubmitted, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT);
  g_assert_null (run (job, &(ClikaFrame){0}, FALSE, &refused));
  g_assert_nonnull (refused);

  /* The run may be done before it is cancelled. */
  g_autoptr (ClikaResults) early = run (job, &frame, TRUE, &cancelled);
  if (!early)
    g_assert_error (cancelled, CLIKA_ERROR, CLIKA_STATUS_CANCELLED);
  g_autoptr (ClikaResults) results = run (job, &frame, FALSE, NULL);
  g_assert_cmpuint (clika_results_get_n_objects (results), >, 0);
}

static void
test_results_outlive_the_model (void)
{
  static const guint8 black[sizeof red];
  ClikaAnalyzer *analyzer = open_analyzer ("identity.onnx");
  ClikaJob *job = clika_job_new (analyzer, NULL);
  g_autofree char *name =
      g_strdup (clika_model_get_output (clika_analyzer_get_model (analyzer), 0)->name);
  g_autoptr (ClikaResults) results = run (job, &frame, FALSE, NULL);
  ClikaFrame next = frame;

  next.planes[0] = black;
  clika_results_unref (run (job, &next, FALSE, NULL));
  clika_job_free (job);
  clika_analyzer_unref (analyzer);

  const ClikaNamedTensor *output = clika_results_get_tensor (results, 0);
  g_assert_cmpstr (output->name, ==, name);
  g_assert_cmpfloat_with_epsilon (*(float *) clika_tensor_get_data (output->tensor), 255, 1e-3);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/analyzer/changes", test_changes);
  g_test_add_func ("/analyzer/changes-under-jobs", test_changes_under_jobs);
  g_test_add_func ("/analyzer/job-survives-failures", test_job_survives_failures);
  g_test_add_func ("/analyzer/results-outlive-the-model", test_results_outlive_the_model);
  return run_tests_among_models ();
}
