/* Several streams on one model, live streams that outrun theirs, and changing it while playing.
 * A lone frame that waits for its batch stands in for a slow model, on a machine of any speed. */
#include "support.h"

#include <math.h>

#define FRAMES "video/x-raw,format=RGB,width=64,height=48,framerate=25/1"
#define APPSRC "appsrc format=time max-bytes=0 caps=" FRAMES " name="
#define APPSINK "appsink sync=false async=false name="

static void
push_frames (Pipeline *pipeline, const char *source, guint from, guint to)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGB, 64, 48);
  for (guint n = from; n <= to; n++)
    gst_app_src_push_buffer (pipeline_get (pipeline, source),
                             new_flat_frame (&info, 255 - n % 100, n));
}

/* The results of the next frame, which must be that one. */
static ClikaResults *
pull_frame (Pipeline *pipeline, const char *sink, guint number)
{
  g_autoptr (GstSample) sample = pipeline_pull (pipeline, sink);

  fail_unless (sample);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (gst_sample_get_buffer (sample)),
                             number * FRAME_DURATION);
  return get_sample_results (sample);
}

/* The score of the dog is the frame's own brightness, so none has another's results. */
static void
assert_frames (Pipeline *pipeline, const char *sink, guint from, guint to)
{
  for (guint n = from; n <= to; n++) {
    g_autoptr (ClikaResults) results = pull_frame (pipeline, sink, n);
    const ClikaObject *first = clika_results_get_object (results, 0);
    const ClikaObject *dog = first->category.index ? first : clika_results_get_object (results, 1);

    fail_unless (dog && fabsf (dog->category.score * 255 - (float) (255 - n % 100)) < 0.4f);
  }
}

static gboolean
is_skipped (const ClikaResults *results)
{
  return (clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED) != 0;
}

/* A file that has only just been written is not shared. */
static void
let_models_settle (void)
{
  g_usleep (50 * G_TIME_SPAN_MILLISECOND);
}

GST_START_TEST (frames_of_two_pipelines_run_as_one_batch)
{
  let_models_settle ();
  const char *description = APPSRC
      "in ! clikainfer name=infer model=detector.onnx batch=4 batch-wait=10000 ! " APPSINK "out";
  g_autoptr (Pipeline) one = pipeline_new ("%s", description);
  g_autoptr (Pipeline) other = pipeline_new ("%s", description);

  pipeline_play (one);
  pipeline_play (other);
  push_frames (one, "in", 0, 2);
  push_frames (other, "in", 50, 50);
  assert_frames (one, "out", 0, 2);
  assert_frames (other, "out", 50, 50);
  fail_unless_equals_uint64 (get_stat (pipeline_get (other, "infer"), "last-batch"), 4);
}
GST_END_TEST

GST_START_TEST (streams_of_any_length_end_whole_in_spite_of_batches)
{
  let_models_settle ();
  g_autoptr (Pipeline) pipeline = pipeline_new (
      APPSRC "a ! clikainfer model=detector.onnx batch=4 batch-wait=20 ! " APPSINK "short " APPSRC
             "b ! clikainfer model=detector.onnx batch=4 batch-wait=20 ! " APPSINK "long");

  pipeline_play (pipeline);
  push_frames (pipeline, "a", 0, 4);
  push_frames (pipeline, "b", 30, 52);
  gst_app_src_end_of_stream (pipeline_get (pipeline, "a"));
  gst_app_src_end_of_stream (pipeline_get (pipeline, "b"));
  assert_frames (pipeline, "short", 0, 4);
  assert_frames (pipeline, "long", 30, 52);
  fail_if (pipeline_pull (pipeline, "short") || pipeline_pull (pipeline, "long"));
}
GST_END_TEST

GST_START_TEST (a_stream_that_is_silent_broken_or_blocked_holds_up_no_other)
{
  const char *description = APPSRC "in ! clikainfer name=%s model=detector.onnx batch=4 "
                                   "batch-wait=5 ! " APPSINK "out max-buffers=1";
  let_models_settle ();
  g_autoptr (Pipeline) silent = pipeline_new (description, "silent");
  g_autoptr (Pipeline) broken = pipeline_new (description, "broken");
  g_autoptr (Pipeline) blocked = pipeline_new (description, "blocked");
  g_autoptr (Pipeline) healthy = pipeline_new (description, "healthy");

  /* The first to load the model leaves before it has seen a frame. */
  pipeline_play (silent);
  pipeline_play (blocked);
  pipeline_play (broken);
  g_clear_pointer (&silent, pipeline_free);
  pipeline_play (healthy);
  push_frames (blocked, "in", 0, 200);
  gst_app_src_push_buffer (pipeline_get (broken, "in"), gst_buffer_new_allocate (NULL, 9, NULL));
  g_autoptr (GstMessage) error =
      gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (broken), PATIENCE, GST_MESSAGE_ERROR);
  fail_unless_equals_string (GST_MESSAGE_SRC_NAME (error), "broken");

  push_frames (healthy, "in", 0, 49);
  assert_frames (healthy, "out", 0, 49);
  assert_frames (blocked, "out", 0, 200);
}
GST_END_TEST

GST_START_TEST (a_stream_comes_and_goes_while_others_play)
{
  let_models_settle ();
  g_autoptr (Pipeline) pipeline =
      pipeline_new (APPSRC "a ! clikainfer model=detector.onnx batch=3 ! " APPSINK "one " APPSRC
                           "b ! clikainfer model=detector.onnx batch=3 ! " APPSINK "other");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  pipeline_play (pipeline);
  for (guint round = 0; round < 100; round++) {
    GstElement *third = gst_parse_bin_from_description (
        "videotestsrc ! " FRAMES " ! clikainfer model=detector.onnx batch=3 ! fakesink async=false",
        FALSE, NULL);

    gst_bin_add (GST_BIN (pipeline), third);
    gst_element_sync_state_with_parent (third);
    push_frames (pipeline, "a", 3 * round, 3 * round + 2);
    push_frames (pipeline, "b", 3 * round, 3 * round + 2);
    g_usleep (g_rand_int_range (random, 0, 2000));
    fail_unless_equals_int (gst_element_set_state (third, GST_STATE_NULL),
                            GST_STATE_CHANGE_SUCCESS);
    gst_bin_remove (GST_BIN (pipeline), third);
  }
  assert_frames (pipeline, "one", 0, 299);
  assert_frames (pipeline, "other", 0, 299);
}
GST_END_TEST

static guint
count_workers (void)
{
  g_autoptr (GDir) tasks = g_dir_open ("/proc/self/task", 0, NULL);
  guint count = 0;

  for (const char *task; (task = g_dir_read_name (tasks));) {
    g_autofree char *path = g_build_filename ("/proc/self/task", task, "comm", NULL);
    g_autofree char *name = NULL;

    count +=
        g_file_get_contents (path, &name, NULL, NULL) && g_str_has_prefix (name, "clika-worker");
  }
  return count;
}

GST_START_TEST (workers_do_not_multiply_with_the_elements)
{
  g_autoptr (GString) description = g_string_new (NULL);

  for (int i = 0; i < 8; i++)
    g_string_append_printf (description,
                            "videotestsrc num-buffers=9 ! " FRAMES
                            " ! clikainfer model=%s.onnx ! fakesink ",
                            i % 2 ? "detector" : "identity");
  g_autoptr (Pipeline) pipeline = pipeline_new ("%s", description->str);
  pipeline_run (pipeline);
  fail_unless (count_workers () > 0 && count_workers () <= g_get_num_processors ());
}
GST_END_TEST

GST_START_TEST (time_may_go_backwards_or_be_missing)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new (APPSRC "in ! clikainfer model=detector.onnx ! clikatrack ! " APPSINK "out");
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGB, 64, 48);
  g_object_set (pipeline_get (pipeline, "in"), "is-live", __i__, NULL);
  pipeline_play (pipeline);
  for (guint n = 0; n < 200; n++) {
    GstBuffer *frame = new_flat_frame (&info, 0, n % 50);

    if (n >= 150)
      GST_BUFFER_PTS (frame) = GST_CLOCK_TIME_NONE;
    gst_app_src_push_buffer (pipeline_get (pipeline, "in"), frame);
    g_autoptr (GstSample) sample = pipeline_pull (pipeline, "out");
    g_autoptr (ClikaResults) results = get_sample_results (sample);
    assert_cat (results, 0, 64, 48);
  }
}
GST_END_TEST

GST_START_TEST (a_live_stream_skips_to_its_newest_frame)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new (APPSRC "in is-live=true ! clikainfer name=infer model=detector.onnx batch=2 "
                           "batch-wait=1000 ! " APPSINK "out");
  guint64 n_skipped = 0, processed, dropped;

  pipeline_play (pipeline);
  push_frames (pipeline, "in", 0, 19);
  g_autoptr (GstMessage) qos =
      gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), PATIENCE, GST_MESSAGE_QOS);
  fail_unless (qos);
  gst_message_parse_qos_stats (qos, NULL, &processed, &dropped);
  fail_unless (processed > 0 && dropped > 0);

  for (guint n = 0; n < 20; n++) {
    g_autoptr (ClikaResults) results = pull_frame (pipeline, "out", n);

    n_skipped += is_skipped (results);
    fail_if (is_skipped (results) && (n == 0 || n == 19));
  }
  fail_unless (n_skipped > 0);
  fail_unless_equals_uint64 (get_stat (pipeline_get (pipeline, "infer"), "skips"), n_skipped);

  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime latency;
  fail_unless (gst_element_query (pipeline_get (pipeline, "infer"), query));
  gst_query_parse_latency (query, NULL, &latency, NULL);
  fail_unless (latency >= GST_SECOND);
}
GST_END_TEST

GST_START_TEST (a_live_stream_is_not_held_up_by_a_model_that_hardly_ends)
{
  g_autoptr (GstHarness) harness =
      gst_harness_new_parse ("clikainfer model=detector.onnx batch=2 batch-wait=10000");
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_RGB, 64, 48);

  for (guint n = 0; n < 500; n++)
    fail_unless_equals_int (gst_harness_push (harness, new_flat_frame (&info, 0, n)), GST_FLOW_OK);
  fail_unless (get_stat (infer, "drops") > 0);
}
GST_END_TEST

/* Feeds frames until one's first object has @label. Those before it have @earlier. */
static void
play_until_label (Pipeline *pipeline, guint *n, const char *earlier, const char *label)
{
  for (;; (*n)++) {
    push_frames (pipeline, "in", 100 * *n + 99, 100 * *n + 99);
    g_autoptr (ClikaResults) results = pull_frame (pipeline, "out", 100 * *n + 99);
    const char *found = clika_results_get_object (results, 0)->category.label;

    assert_box (results, 0, (ClikaBox){16, 12, 32, 12});
    if (g_str_equal (found, label))
      return;
    fail_unless_equals_string (found, earlier);
  }
}

static void
assert_text (GstElement *element, const char *property, const char *expected)
{
  g_autofree char *text = NULL;

  g_object_get (element, property, &text, NULL);
  fail_unless_equals_string (text, expected);
}

GST_START_TEST (a_new_model_takes_over_with_its_labels_and_a_bad_one_does_not)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new (APPSRC "in ! clikainfer name=infer model=detector.onnx ! " APPSINK "out");
  GstElement *infer = pipeline_get (pipeline, "infer");
  guint n = 0;

  fail_unless (g_file_set_contents ("wild.txt", "lynx\nwolf\n", -1, NULL));
  pipeline_play (pipeline);
  play_until_label (pipeline, &n, NULL, "cat");
  g_object_set (infer, "labels", "wild.txt", "model", "slow.onnx", NULL);
  play_until_label (pipeline, &n, "cat", "lynx");
  g_autoptr (GstMessage) news =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ELEMENT);
  fail_unless (news && gst_message_has_name (news, "clika-model-changed"));

  g_object_set (infer, "model", "missing.onnx", "labels", "pets.txt", NULL);
  g_free (pipeline_wait_for_warning (pipeline, "missing.onnx"));
  assert_text (infer, "model", "slow.onnx");
  assert_text (infer, "labels", "wild.txt");
  play_until_label (pipeline, &n, NULL, "lynx");

  /* What is set while a model loads goes with it. */
  g_object_set (infer, "model", "detector.onnx", NULL);
  g_object_set (infer, "labels", NULL, NULL);
  play_until_label (pipeline, &n, "lynx", "cat");
}
GST_END_TEST

GST_START_TEST (runs_add_up_over_a_change_of_model)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new (APPSRC "in ! clikainfer name=infer model=detector.onnx batch=64 batch-wait=500 "
                           "! fakesink async=false");
  GstElement *infer = pipeline_get (pipeline, "infer");
  g_autoptr (GstMessage) news = NULL;
  guint n = 0;

  pipeline_play (pipeline);
  push_frames (pipeline, "in", 0, n++);
  while (gst_app_src_get_current_level_bytes (pipeline_get (pipeline, "in")) > 0)
    g_usleep (G_TIME_SPAN_MILLISECOND);
  g_object_set (infer, "model", "detector.onnx", NULL);
  for (; !news; n++) {
    push_frames (pipeline, "in", n, n);
    news = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), 20 * GST_MSECOND,
                                       GST_MESSAGE_ELEMENT);
  }
  gst_app_src_end_of_stream (pipeline_get (pipeline, "in"));
  pipeline_run (pipeline);
  fail_unless_equals_uint64 (get_stat (infer, "runs"), n);
}
GST_END_TEST

GST_START_TEST (it_stops_while_models_change)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (3);

  for (int i = 0; i < 40; i++) {
    g_autoptr (Pipeline) pipeline =
        pipeline_new ("videotestsrc is-live=%d ! " FRAMES " ! clikainfer name=infer "
                      "model=detector.onnx ! fakesink",
                      i % 2);

    pipeline_play (pipeline);
    for (int change = 0; change < 3; change++) {
      g_object_set (pipeline_get (pipeline, "infer"), "model",
                    (i + change) % 2 ? "slow.onnx" : "identity.onnx", NULL);
      g_usleep (g_rand_int_range (random, 0, 4000));
    }
    fail_if (
        gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR | GST_MESSAGE_WARNING));
  }
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, frames_of_two_pipelines_run_as_one_batch);
  tcase_add_test (tests, streams_of_any_length_end_whole_in_spite_of_batches);
  tcase_add_test (tests, a_stream_that_is_silent_broken_or_blocked_holds_up_no_other);
  tcase_add_test (tests, a_stream_comes_and_goes_while_others_play);
  tcase_add_test (tests, workers_do_not_multiply_with_the_elements);
  tcase_add_loop_test (tests, time_may_go_backwards_or_be_missing, 0, 2);
  tcase_add_test (tests, a_live_stream_skips_to_its_newest_frame);
  tcase_add_test (tests, a_live_stream_is_not_held_up_by_a_model_that_hardly_ends);
  tcase_add_test (tests, a_new_model_takes_over_with_its_labels_and_a_bad_one_does_not);
  tcase_add_test (tests, runs_add_up_over_a_change_of_model);
  tcase_add_test (tests, it_stops_while_models_change);
}
