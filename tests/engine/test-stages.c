/* Registered decoders, second stages on other people's regions, and jobs that share a history. */
#include <clika/clika.h>
#include <math.h>

#include "tests/elements/models.h"

#define SIDE 32
#define N_JOBS 8

static guint8 pixels[SIDE][SIDE];
static const ClikaFrame frame = {CLIKA_PIXEL_GRAY8, SIDE, SIDE, {SIDE}, {pixels[0]},
                                 .full_range = TRUE};

/* Takes names and values, up to NULL. */
static ClikaAnalyzer *
open_identity (GError **error, ...)
{
  g_autoptr (ClikaContext) context = clika_context_new (NULL, NULL);
  g_autoptr (ClikaModel) model = clika_model_load (context, "identity.onnx", NULL);
  g_autoptr (GHashTable) settings = g_hash_table_new (g_str_hash, g_str_equal);
  va_list arguments;

  va_start (arguments, error);
  for (char *name; (name = va_arg (arguments, char *));)
    g_hash_table_insert (settings, name, va_arg (arguments, char *));
  va_end (arguments);
  return clika_analyzer_new (model, settings, error);
}

static void
on_done (ClikaJob *job, gpointer done)
{
  g_async_queue_push (done, job);
}

static ClikaResults *
run (ClikaAnalyzer *analyzer, ClikaResults *earlier, GError **error)
{
  g_autoptr (ClikaJob) job = clika_job_new (analyzer, NULL);
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();

  clika_job_submit_input (job, &(ClikaJobInput){&frame, earlier, NULL, -1}, on_done, done);
  return clika_job_finish (g_async_queue_pop (done), NULL, error);
}

static float
get_first_value (const ClikaResults *findings)
{
  return *(float *) clika_tensor_get_data (clika_results_get_tensor (findings, 0)->tensor);
}

/* Reports one box three times: as class *@category, again with a lower score, and below the
 * threshold. Its keypoint's score is the first value of the output. */
static gboolean
decode_boxes (ClikaDecoding *decoding, gpointer category, GError **error)
{
  const float *values = clika_tensor_get_data (clika_decoding_get_output (decoding, 0));
  const float side = (float) clika_decoding_get_input (decoding)->width;
  const float scores[] = {0.5f, 0.9f, clika_decoding_get_threshold (decoding) / 2};

  g_assert_null (clika_decoding_get_output (decoding, 1));
  if (*(int *) category < 0) {
    g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "no luck");
    return FALSE;
  }
  for (int i = 0; i < 3; i++)
    clika_decoding_add_object (
        decoding, &(ClikaObject){.category = {NULL, *(int *) category, scores[i]},
                                 .box = {side / 4, 0, side / 2, side / 2},
                                 .keypoints = &(ClikaKeypoint){(float) i, side, values[0]},
                                 .n_keypoints = 1});
  return TRUE;
}

static void
test_registered_decoder (void)
{
  static int category = 2;
  g_autoptr (GError) unknown = NULL, failed = NULL, unlabelled = NULL;

  memset (pixels, 100, sizeof pixels);
  g_assert_null (open_identity (&unknown, "layout", "mine", NULL));
  g_assert_true (clika_register_decoder ("mine", CLIKA_TASK_DETECT, decode_boxes, &category, NULL));
  g_assert_false (clika_register_decoder ("mine", CLIKA_TASK_DETECT, decode_boxes, NULL, NULL));
  g_assert_false (clika_register_decoder ("yolov8", CLIKA_TASK_DETECT, decode_boxes, NULL, NULL));
  g_assert_false (clika_register_decoder ("Mine", CLIKA_TASK_DETECT, decode_boxes, NULL, NULL));
  g_assert_false (clika_register_decoder ("other", CLIKA_TASK_VAD, decode_boxes, NULL, NULL));

  g_autoptr (ClikaAnalyzer) analyzer =
      open_identity (NULL, "layout", "mine", "task", "detect", "labels", "coco", NULL);
  g_autoptr (ClikaResults) results = run (analyzer, NULL, NULL);
  const ClikaObject *object = clika_results_get_object (results, 0);
  g_assert_cmpuint (clika_results_get_n_objects (results), ==, 1);
  g_assert_cmpstr (object->category.label, ==, "car");
  g_assert_cmpfloat (object->box.x, ==, SIDE / 4.0f);
  g_assert_cmpfloat (object->keypoints[0].x, ==, (float) SIDE / IDENTITY_SIZE);
  g_assert_cmpfloat_with_epsilon (object->keypoints[0].score, 100, 1e-3);

  category = 80;
  g_assert_null (run (analyzer, NULL, &unlabelled));
  g_assert_nonnull (strstr (unlabelled->message, "class 80"));
  category = -1;
  g_assert_null (run (analyzer, NULL, &failed));
  g_assert_nonnull (strstr (failed->message, "no luck"));
}

static void
test_odd_regions (void)
{
  static const ClikaBox boxes[] = {{4, 4, 0, 0},         {5, 7, 1, 1},   {3, 1, 9, 9},
                                   {-6, 28, 9, 9},       {40, 40, 9, 9}, {NAN, 0, 4, 4},
                                   {31.9f, 31.9f, 5, 5}, {8, 2, 16, 16}};
  static const int corners[][2] = {{5, 7}, {3, 1}, {0, 28}, {31, 31}, {8, 2}};
  ClikaObject objects[G_N_ELEMENTS (boxes)] = {0};

  for (int i = 0; i < SIDE * SIDE; i++)
    pixels[i / SIDE][i % SIDE] = i * 7 % 251;
  for (gsize i = 0; i < G_N_ELEMENTS (boxes); i++)
    objects[i] = (ClikaObject){.category = {"thing", 0, 1}, .box = boxes[i]};

  g_autoptr (ClikaAnalyzer) analyzer = open_identity (NULL, "regions", "thing", NULL);
  g_autoptr (ClikaResults) earlier =
      clika_results_new_imported (SIDE, SIDE, objects, G_N_ELEMENTS (boxes));
  g_autoptr (ClikaResults) results = run (analyzer, earlier, NULL);
  g_assert_cmpuint (clika_results_get_n_objects (results), ==, G_N_ELEMENTS (corners));
  for (guint i = 0; i < G_N_ELEMENTS (corners); i++)
    g_assert_cmpfloat_with_epsilon (
        get_first_value (clika_results_get_object (results, i)->findings),
        pixels[corners[i][1]][corners[i][0]], 1e-2);
}

/* All are submitted before the first has ended. */
static void
test_history (void)
{
  static const struct {
    int milliseconds, size;
    guint64 track;
    gboolean reset;
    int seen_in;
  } steps[N_JOBS] = {{0, 8, 7, FALSE, 0},     {100, 9, 7, FALSE, 0}, {200, 8, 3, FALSE, 2},
                     {300, 12, 7, FALSE, 3},  {400, 12, 7, TRUE, 4}, {1399, 12, 7, FALSE, 4},
                     {1400, 12, 7, FALSE, 6}, {0, 12, 7, FALSE, 7}};
  static guint8 video[N_JOBS][SIDE * SIDE];
  g_autoptr (ClikaAnalyzer) analyzer = open_identity (NULL, "regions", "thing", NULL);
  g_autoptr (ClikaHistory) history = clika_history_new ();
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();

  for (int i = 0; i < N_JOBS; i++) {
    const float size = (float) steps[i].size;
    const ClikaObject object = {
        .category = {"thing", 0, 1}, .box = {0, 0, size, size}, .track = steps[i].track};
    g_autoptr (ClikaResults) earlier = clika_results_new_imported (SIDE, SIDE, &object, 1);
    ClikaFrame numbered = frame;

    numbered.planes[0] = memset (video[i], i, sizeof video[i]);
    if (steps[i].reset)
      clika_history_reset (history);
    clika_job_submit_input (
        clika_job_new (analyzer, NULL),
        &(ClikaJobInput){&numbered, earlier, history, (gint64) steps[i].milliseconds * 1000000},
        on_done, done);
  }
  for (int i = 0; i < N_JOBS; i++) {
    g_autoptr (ClikaJob) job = g_async_queue_pop (done);
    g_autoptr (ClikaResults) results = clika_job_finish (job, NULL, NULL);

    g_assert_cmpfloat_with_epsilon (
        get_first_value (clika_results_get_object (results, 0)->findings), steps[i].seen_in, 1e-2);
  }
}

static void
test_cancelled_tiles (void)
{
  g_autoptr (ClikaAnalyzer) analyzer = open_identity (NULL, "task", "image", "tiles", "8x8", NULL);
  g_autoptr (ClikaJob) job = clika_job_new (analyzer, NULL);
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();

  for (int i = 0; i < 200; i++) {
    g_autoptr (GError) error = NULL;

    clika_job_submit (job, &frame, on_done, done);
    if (i % 2 == 0)
      clika_job_cancel (job);

    g_autoptr (ClikaResults) results = clika_job_finish (g_async_queue_pop (done), NULL, &error);
    if (results || i % 2)
      g_assert_cmpuint (clika_results_get_n_maps (results), ==, 1);
    else
      g_assert_error (error, CLIKA_ERROR, CLIKA_STATUS_CANCELLED);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/stages/registered-decoder", test_registered_decoder);
  g_test_add_func ("/stages/odd-regions", test_odd_regions);
  g_test_add_func ("/stages/history", test_history);
  g_test_add_func ("/stages/cancelled-tiles", test_cancelled_tiles);
  return run_tests_among_models ();
}
