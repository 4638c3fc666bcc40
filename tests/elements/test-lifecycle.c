/* Ending, seeking, stopping and starting again, with frames in flight. */
#include "support.h"

#define FRAMES "video/x-raw,format=I420,width=64,height=48,framerate=25/1"

/* Pulls up to the end of the stream, which must be frames @from to @to. */
static void
assert_frames (Pipeline *pipeline, const char *sink, guint from, guint to)
{
  for (guint n = from; n <= to; n++) {
    g_autoptr (GstSample) sample = pipeline_pull (pipeline, sink);
    g_autoptr (ClikaResults) results = get_sample_results (sample);
    GstVideoInfo info = get_sample_info (sample);

    fail_unless_equals_uint64 (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), n * FRAME_DURATION);
    assert_cat (results, 0, info.width, info.height);
  }
  fail_unless (pipeline_pull (pipeline, sink) == NULL);
}

static void
write_video (const char *path, int width, int height)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=40 ! video/x-raw,format=I420,width=%d,height=%d,framerate=25/1 "
      "! x264enc key-int-max=10 bframes=0 ! h264parse ! matroskamux offset-to-zero=true "
      "! filesink location=%s",
      width, height, path);

  pipeline_run (pipeline);
}

GST_START_TEST (every_frame_leaves_before_the_end_of_its_stream)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=5 ! " FRAMES " ! clikainfer model=slow.onnx "
                    "! appsink name=short sync=false "
                    "videotestsrc num-buffers=23 ! " FRAMES " ! clikainfer model=slow.onnx "
                    "! appsink name=long sync=false");

  pipeline_play (pipeline);
  assert_frames (pipeline, "short", 0, 4);
  assert_frames (pipeline, "long", 0, 22);
}
GST_END_TEST

GST_START_TEST (nothing_earlier_follows_a_seek)
{
  write_video ("seek.mkv", 64, 48);
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("clikadecode uri=seek.mkv ! clikainfer model=slow.onnx "
                    "! appsink name=sink sync=false max-buffers=1");

  pipeline_play (pipeline);
  gst_sample_unref (pipeline_pull (pipeline, "sink"));
  /* The first seek finds frames queued, and the others the end of the stream. */
  for (guint target = 35; target > 20; target -= 7) {
    fail_unless (gst_element_seek_simple (pipeline, GST_FORMAT_TIME,
                                          GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
                                          (gint64) target * FRAME_DURATION));
    assert_frames (pipeline, "sink", target, 39);
  }
}
GST_END_TEST

GST_START_TEST (an_event_that_meets_a_stop_is_no_error)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse ("clikainfer model=detector.onnx");
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_I420, 64, 48);

  /* A stop begins at the source pad. */
  gst_pad_set_active (infer->srcpads->data, FALSE);
  gst_harness_push_event (harness, gst_event_new_tag (gst_tag_list_new (GST_TAG_TITLE, "a", NULL)));
  fail_unless_equals_int (gst_harness_push (harness, new_flat_frame (&info, 0, 0)),
                          GST_FLOW_FLUSHING);
}
GST_END_TEST

GST_START_TEST (caps_that_were_queued_outlast_a_flush)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse ("clikainfer model=slow.onnx");
  GstSegment segment;

  gst_harness_set_live (harness, FALSE);
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_I420, 64, 48);
  gst_harness_push (harness, new_flat_frame (&info, 0, 0));
  info = set_frame_caps (harness, GST_VIDEO_FORMAT_I420, 128, 96);
  gst_harness_push_event (harness, gst_event_new_flush_start ());
  gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
  for (GstBuffer *early; (early = gst_harness_try_pull (harness));)
    gst_buffer_unref (early);

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (harness, gst_event_new_segment (&segment));
  g_autoptr (GstBuffer) buffer = gst_harness_push_and_pull (harness, new_flat_frame (&info, 0, 9));
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->sinkpad);
  fail_unless (gst_video_info_from_caps (&info, caps));
  fail_unless_equals_int (info.width, 128);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (buffer), 9 * FRAME_DURATION);
}
GST_END_TEST

GST_START_TEST (it_stops_at_any_moment)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (2);
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc ! " FRAMES " ! clikadecode ! clikainfer model=slow.onnx "
                    "! clikaoverlay ! clikasink location=/dev/null");

  for (int i = 0; i < 200; i++) {
    GstState state = i % 3 ? GST_STATE_PLAYING : GST_STATE_PAUSED;

    fail_if (gst_element_set_state (pipeline, state) == GST_STATE_CHANGE_FAILURE);
    g_usleep (g_rand_int_range (random, 0, 15000));
    if (i % 5 == 0)
      gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0);
    fail_if (gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR));
    fail_unless_equals_int (gst_element_set_state (pipeline, GST_STATE_NULL),
                            GST_STATE_CHANGE_SUCCESS);
  }
}
GST_END_TEST

static GstPadProbeReturn
fail_on_query (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info G_GNUC_UNUSED,
               gpointer data G_GNUC_UNUSED)
{
  fail ("a query reached the chains while they were being freed");
  return GST_PAD_PROBE_DROP;
}

static void
ask_for_allocation (GstElement *decodebin, GstPad *removed, GstElement *decode)
{
  if (GST_PAD_IS_SINK (removed))
    return;

  g_autoptr (GstCaps) caps = gst_caps_from_string (FRAMES);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstElement *typefind = pipeline_get (decodebin, "typefind");

  gst_pad_add_probe (typefind->sinkpads->data, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, fail_on_query,
                     NULL, NULL);
  fail_if (gst_pad_query (decode->sinkpads->data, query));
  g_object_set_data (G_OBJECT (decode), "asked", decode);
}

/* The source stops last, so it may still be negotiating while decodebin frees its chains. */
GST_START_TEST (it_stops_while_the_source_negotiates)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=1 ! " FRAMES " ! clikadecode name=decode ! fakesink");
  gpointer decode = pipeline_get (pipeline, "decode");

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_element_get_state (pipeline, NULL, NULL, PATIENCE);
  g_signal_connect (GST_OBJECT_PARENT (pipeline_get (pipeline, "typefind")), "pad-removed",
                    G_CALLBACK (ask_for_allocation), decode);
  gst_element_set_state (pipeline, GST_STATE_READY);
  fail_unless (g_object_get_data (decode, "asked"));
}
GST_END_TEST

GST_START_TEST (it_starts_again_on_another_file_and_after_a_failure)
{
  static const char *files[][2] = {{"small.mkv", "\"frame\":39,\"width\":64,"},
                                   {"missing.mkv", NULL},
                                   {"large.mkv", "\"frame\":39,\"width\":160,"},
                                   {"small.mkv", "\"frame\":39,\"width\":64,"}};
  write_video ("small.mkv", 64, 48);
  write_video ("large.mkv", 160, 120);
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("clikadecode name=decode ! clikainfer model=detector.onnx "
                    "! clikasink location=restart.json if-exists=replace");

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autofree char *text = NULL;

    g_object_set (pipeline_get (pipeline, "decode"), "uri", files[i][0], NULL);
    if (files[i][1]) {
      pipeline_run (pipeline);
      fail_unless (g_file_get_contents ("restart.json", &text, NULL, NULL));
      assert_contains (text, files[i][1]);
    } else {
      text = pipeline_run_to_error (pipeline);
      assert_contains (text, files[i][0]);
    }
    gst_element_set_state (pipeline, i % 2 ? GST_STATE_NULL : GST_STATE_READY);
    gst_bus_set_flushing (GST_ELEMENT_BUS (pipeline), TRUE);
    gst_bus_set_flushing (GST_ELEMENT_BUS (pipeline), FALSE);
  }
}
GST_END_TEST

GST_START_TEST (a_failed_push_of_the_last_frame_is_an_error)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=1 ! clikainfer model=slow.onnx");

  g_free (pipeline_run_to_error (pipeline));
}
GST_END_TEST

/* Goes on to PLAYING, as an application would, before the call that announces PAUSED returns. */
static GstBusSyncReply
overtake_announcement (GstBus *bus G_GNUC_UNUSED, GstMessage *message, gpointer pipeline)
{
  GstState state = GST_STATE_VOID_PENDING;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_STATE_CHANGED && message->src == pipeline)
    gst_message_parse_state_changed (message, NULL, &state, NULL);
  if (state == GST_STATE_PAUSED && GST_STATE_TARGET (pipeline) == GST_STATE_PAUSED)
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
  return GST_BUS_PASS;
}

GST_START_TEST (the_stream_ends_when_playing_overtakes_pausing)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("appsrc name=source format=time caps=" FRAMES " ! clikadecode "
                    "! clikainfer model=detector.onnx ! clikasink location=/dev/null");
  GstBus *bus = GST_ELEMENT_BUS (pipeline);
  GstVideoInfo info;

  gst_bus_set_sync_handler (bus, overtake_announcement, pipeline, NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_I420, 64, 48);
  gst_app_src_push_buffer (pipeline_get (pipeline, "source"), new_flat_frame (&info, 0, 0));
  gst_app_src_end_of_stream (pipeline_get (pipeline, "source"));
  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (bus, PATIENCE, GST_MESSAGE_EOS);
  fail_unless (end, "the pipeline hangs");
}
GST_END_TEST

static guint
count_entries (const char *path)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);
  guint count = 0;

  while (g_dir_read_name (folder))
    count++;
  return count;
}

/* Leaked memory shows in a build with AddressSanitizer. */
GST_START_TEST (threads_and_files_level_off_over_many_pipelines)
{
  /* GLib keeps some idle threads for the next pipeline, and others take a moment to end. */
  enum {
    WARM_UP = 20,
    SPARE_THREADS = 20
  };
  guint threads = 0, files = 0;

  for (int i = 0; i < 200; i++) {
    if (i == WARM_UP) {
      threads = count_entries ("/proc/self/task");
      files = count_entries ("/proc/self/fd");
    }
    g_autoptr (Pipeline) pipeline =
        pipeline_new ("videotestsrc num-buffers=3 ! " FRAMES " ! clikadecode "
                      "! clikainfer model=detector.onnx ! clikaoverlay "
                      "! clikasink location=lines.json if-exists=replace");
    pipeline_run (pipeline);
  }
  fail_unless (count_entries ("/proc/self/task") <= threads + SPARE_THREADS);
  fail_unless (count_entries ("/proc/self/fd") <= files);
}
GST_END_TEST

GST_START_TEST (making_the_elements_starts_no_thread)
{
  guint threads = count_entries ("/proc/self/task");
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("clikadecode ! clikainfer ! clikaoverlay ! clikasink");

  fail_unless_equals_int (count_entries ("/proc/self/task"), threads);
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, making_the_elements_starts_no_thread);
  tcase_add_test (tests, every_frame_leaves_before_the_end_of_its_stream);
  tcase_add_test (tests, nothing_earlier_follows_a_seek);
  tcase_add_test (tests, caps_that_were_queued_outlast_a_flush);
  tcase_add_test (tests, an_event_that_meets_a_stop_is_no_error);
  tcase_add_test (tests, it_stops_at_any_moment);
  tcase_add_test (tests, it_stops_while_the_source_negotiates);
  tcase_add_test (tests, it_starts_again_on_another_file_and_after_a_failure);
  tcase_add_test (tests, a_failed_push_of_the_last_frame_is_an_error);
  tcase_add_test (tests, the_stream_ends_when_playing_overtakes_pausing);
  tcase_add_test (tests, threads_and_files_level_off_over_many_pipelines);
}
