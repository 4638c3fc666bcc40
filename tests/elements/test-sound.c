/* Sound through clikaaudio, clikainfer and clikarender: time, state, and what breaks a stream. */
#include "support.h"

#define RATE 16000
#define WINDOW_TIME (SOUND_WINDOW * GST_SECOND / RATE)
#define LEVEL "clikainfer name=infer model=level.onnx"
#define SUM "clikainfer name=infer model=sum.onnx"

static void
set_rate (GstHarness *harness, int rate)
{
  g_autofree char *caps =
      g_strdup_printf ("audio/x-raw,format=F32LE,layout=interleaved,channels=1,rate=%d", rate);

  gst_harness_set_src_caps_str (harness, caps);
}

static GstHarness *
new_harness (const char *elements, gboolean live)
{
  g_autoptr (GstElement) bin =
      gst_object_ref_sink (gst_parse_bin_from_description (elements, TRUE, NULL));
  g_autoptr (GstElement) audio = gst_bin_get_by_name (GST_BIN (bin), "audio");

  /* A harness cannot wait for it to find its input's type, so it starts later. */
  if (audio)
    gst_element_set_locked_state (audio, TRUE);
  GstHarness *harness = gst_harness_new_with_element (bin, "sink", "src");
  if (audio) {
    gst_element_set_state (audio, GST_STATE_PLAYING);
    gst_element_set_locked_state (audio, FALSE);
  }

  gst_harness_set_live (harness, live);
  set_rate (harness, RATE);
  return harness;
}

static GstBuffer *
new_sound (gsize count, float level, GstClockTime time)
{
  float *samples = g_new (float, count);

  for (gsize i = 0; i < count; i++)
    samples[i] = level;
  GstBuffer *buffer = gst_buffer_new_wrapped (samples, count * sizeof *samples);
  GST_BUFFER_PTS (buffer) = time;
  return buffer;
}

static void
push (GstHarness *harness, gsize count, float level, GstClockTime time)
{
  fail_unless_equals_int (gst_harness_push (harness, new_sound (count, level, time)), GST_FLOW_OK);
}

/* Ends the stream, and returns the results of all the buffers that have not been pulled. */
static GPtrArray *
finish (GstHarness *harness)
{
  GPtrArray *all = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
  ClikaResults *results;
  GstBuffer *buffer;

  gst_harness_push_event (harness, gst_event_new_eos ());
  while (gst_harness_pull_until_eos (harness, &buffer) && buffer) {
    for (guint i = 0; (results = clika_buffer_peek_sound_results (buffer, i)); i++)
      g_ptr_array_add (all, clika_results_ref (results));
    gst_buffer_unref (buffer);
  }
  return all;
}

/* Each result of sum.onnx as "milliseconds:sum". */
static void
assert_sums (GstHarness *harness, const char *expected)
{
  g_autoptr (GPtrArray) all = finish (harness);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < all->len; i++) {
    const float *sum = clika_tensor_get_data (clika_results_get_tensor (all->pdata[i], 0)->tensor);

    g_string_append_printf (text, "%s%d:%d", i > 0 ? " " : "",
                            (int) (clika_results_get_span (all->pdata[i])->start / GST_MSECOND),
                            (int) *sum);
  }
  fail_unless_equals_string (text->str, expected);
}

static void
flush (GstHarness *harness)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE)));
  fail_unless (gst_harness_push_event (harness, gst_event_new_segment (&segment)));
}

GST_START_TEST (test_suitable_sound_is_not_copied)
{
  g_autoptr (GstHarness) harness = new_harness ("clikaaudio name=audio ! " LEVEL, FALSE);
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  g_autoptr (GstBuffer) given = new_sound ((gsize) 10 * SOUND_WINDOW, 1, 0);
  g_autoptr (GstBuffer) back = gst_harness_push_and_pull (harness, gst_buffer_ref (given));

  fail_unless (gst_buffer_peek_memory (back, 0) == gst_buffer_peek_memory (given, 0));
  fail_unless (clika_buffer_peek_sound_results (back, 9) &&
               !clika_buffer_peek_sound_results (given, 0));
  fail_unless_equals_int (get_stat (infer, "bytes-copied"), 0);

  /* Only the window that spans two buffers is. */
  for (int i = 0; i < 2; i++)
    gst_buffer_unref (gst_harness_push_and_pull (harness, new_sound (SOUND_WINDOW * 5 / 2, 1, -1)));
  fail_unless_equals_int (get_stat (infer, "bytes-copied"), SOUND_WINDOW * sizeof (float));
}
GST_END_TEST;

GST_START_TEST (test_streams_have_their_own_state)
{
  g_autoptr (GstHarness) loud = new_harness (SUM, FALSE), quiet = new_harness (SUM, FALSE);

  for (guint i = 0; i < 3; i++) {
    push (loud, SOUND_WINDOW, 5, i * WINDOW_TIME);
    push (quiet, SOUND_WINDOW, 1, i * WINDOW_TIME);
  }
  assert_sums (loud, "0:5 10:10 20:15");
  assert_sums (quiet, "0:1 10:2 20:3");
}
GST_END_TEST;

GST_START_TEST (test_flush_forgets_state_and_half_a_window)
{
  g_autoptr (GstHarness) harness = new_harness ("clikaaudio name=audio ! " SUM, FALSE);

  gst_buffer_unref (gst_harness_push_and_pull (harness, new_sound (SOUND_WINDOW * 3 / 2, 7, 0)));
  flush (harness);
  push (harness, (gsize) 2 * SOUND_WINDOW, 1, 15 * GST_MSECOND);
  assert_sums (harness, "15:1 25:2");
}
GST_END_TEST;

GST_START_TEST (test_flush_ends_a_long_run)
{
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=slow-sound.onnx", FALSE);

  /* Hours of work. */
  push (harness, (gsize) 100 * RATE, 1, 0);
  g_usleep (50 * G_TIME_SPAN_MILLISECOND);
  flush (harness);
  push (harness, 1, 1, 0);

  g_autoptr (GPtrArray) all = finish (harness);
  fail_unless_equals_int (all->len, 1);
}
GST_END_TEST;

GST_START_TEST (test_stop_ends_a_long_run)
{
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=slow-sound.onnx", FALSE);

  push (harness, (gsize) 100 * RATE, 1, 0);
  g_usleep (50 * G_TIME_SPAN_MILLISECOND);
  fail_unless_equals_int (gst_element_set_state (harness->element, GST_STATE_NULL),
                          GST_STATE_CHANGE_SUCCESS);
  fail_unless_equals_int (gst_harness_buffers_received (harness), 0);
}
GST_END_TEST;

GST_START_TEST (test_new_stream_ends_the_last)
{
  g_autoptr (GstHarness) harness = new_harness (SUM, FALSE);

  push (harness, SOUND_WINDOW * 3 / 2, 2, 0);
  gst_harness_push_event (harness, gst_event_new_stream_start ("another"));
  push (harness, SOUND_WINDOW, 1, 15 * GST_MSECOND);
  assert_sums (harness, "0:2 10:4 15:1");
}
GST_END_TEST;

GST_START_TEST (test_time_going_backwards)
{
  g_autoptr (GstHarness) harness = new_harness (SUM, FALSE);

  for (int round = 0; round < 2; round++) {
    push (harness, SOUND_WINDOW, 1, 0);
    push (harness, SOUND_WINDOW, 1, 200 * GST_MSECOND);
  }
  push (harness, SOUND_WINDOW, 1, 0);
  push (harness, SOUND_WINDOW, 1, GST_CLOCK_TIME_NONE);
  assert_sums (harness, "0:1 200:2 0:1 200:2 0:1 10:2");
}
GST_END_TEST;

GST_START_TEST (test_jitter_and_gaps)
{
  static const int milliseconds[] = {1000, 1014, 1013, 1070, 1080, 9000, 9010};
  g_autoptr (GstHarness) harness = new_harness (SUM, FALSE);

  for (gsize i = 0; i < G_N_ELEMENTS (milliseconds); i++)
    push (harness, SOUND_WINDOW, 1, milliseconds[i] * GST_MSECOND);
  assert_sums (harness, "1000:1 1010:2 1020:3 1070:4 1080:5 9000:1 9010:2");
}
GST_END_TEST;

GST_START_TEST (test_gap_closes_a_segment_at_once)
{
  g_autoptr (GstHarness) harness = new_harness (LEVEL, TRUE);

  gst_buffer_unref (gst_harness_push_and_pull (harness, new_sound (RATE, 1, 0)));
  gst_harness_push_event (harness, gst_event_new_gap (GST_SECOND, GST_SECOND));

  g_autoptr (GstBuffer) tail = gst_harness_pull (harness);
  const ClikaSegment *segment =
      clika_results_get_segment (clika_buffer_peek_sound_results (tail, 0));
  fail_unless (!segment->open && segment->span.end == GST_SECOND);
}
GST_END_TEST;

GST_START_TEST (test_model_changes_between_buffers)
{
  g_autoptr (GstHarness) harness = new_harness (LEVEL, FALSE);
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  ClikaResultsFlags flags = 0;
  gint64 covered = 0;

  for (guint i = 0; !(flags & CLIKA_RESULTS_TENSORS); i++) {
    g_autoptr (GstBuffer) back =
        gst_harness_push_and_pull (harness, new_sound (SOUND_WINDOW, 0, i * WINDOW_TIME));
    const ClikaResults *results = clika_buffer_peek_sound_results (back, 0);

    fail_unless_equals_int64 (clika_results_get_span (results)->start, covered);
    covered = clika_results_get_span (results)->end;
    flags = clika_results_get_flags (results);
    if (i == 0)
      g_object_set (infer, "model", "sum.onnx", NULL);
  }
}
GST_END_TEST;

GST_START_TEST (test_more_samples_than_32_bits_count)
{
  enum {
    HOP = 16000000,
    PIECE = HOP / 4,
    N_WINDOWS = 270
  };
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=sparse.onnx", FALSE);
  g_autoptr (GstBuffer) piece = new_sound (PIECE, 0, GST_CLOCK_TIME_NONE);

  G_STATIC_ASSERT ((N_WINDOWS - 1) * (guint64) HOP > G_MAXUINT32);
  for (int i = 0; i < N_WINDOWS * 4; i++)
    fail_unless_equals_int (gst_harness_push (harness, gst_buffer_ref (piece)), GST_FLOW_OK);

  g_autoptr (GPtrArray) all = finish (harness);
  fail_unless_equals_int (all->len, N_WINDOWS);
  for (guint i = 0; i < all->len; i++)
    fail_unless_equals_int64 (clika_results_get_span (all->pdata[i])->start,
                              i * (1000 * GST_SECOND));
}
GST_END_TEST;

GST_START_TEST (test_rate_changes_in_mid_stream)
{
  static const int rates[] = {8000, 44100, 16000, 48000};
  g_autoptr (GstHarness) harness = new_harness ("clikaaudio name=audio ! " LEVEL, FALSE);
  guint n_segments = 0;

  for (guint i = 0; i < G_N_ELEMENTS (rates); i++) {
    set_rate (harness, rates[i]);
    for (guint quarter = 0; quarter < 4; quarter++)
      push (harness, rates[i] / 4, quarter == 1, i * GST_SECOND + quarter * GST_SECOND / 4);
  }

  g_autoptr (GPtrArray) all = finish (harness);
  for (guint i = 0; i < all->len; i++) {
    const ClikaSegment *segment = clika_results_get_segment (all->pdata[i]);

    if (segment && !segment->open) {
      const GstClockTime start = n_segments++ * GST_SECOND + GST_SECOND / 4;

      fail_unless (ABS (GST_CLOCK_DIFF (start, segment->span.start)) <= (gint64) WINDOW_TIME);
      fail_unless (ABS (GST_CLOCK_DIFF (start + GST_SECOND / 4, segment->span.end)) <=
                   (gint64) WINDOW_TIME);
    }
  }
  fail_unless_equals_int (n_segments, G_N_ELEMENTS (rates));
}
GST_END_TEST;

GST_START_TEST (test_threshold_changes_while_playing)
{
  g_autoptr (GstHarness) harness = new_harness (LEVEL, FALSE);
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");

  for (int i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) back =
        gst_harness_push_and_pull (harness, new_sound (SOUND_WINDOW, 0.3f, -1));

    fail_unless_equals_int (
        clika_results_found_something (clika_buffer_peek_sound_results (back, 0)), i);
    g_object_set (infer, "threshold", 0.2, NULL);
  }
}
GST_END_TEST;

GST_START_TEST (test_seek_in_a_stream)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "audiotestsrc samplesperbuffer=1000 ! audio/x-raw,rate=44100 ! clikaaudio ! " LEVEL
      " ! appsink name=sink sync=false max-buffers=1");

  pipeline_play (pipeline);
  gst_sample_unref (pipeline_pull (pipeline, "sink"));
  fail_unless (
      gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 60 * GST_SECOND));

  g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
  const ClikaResults *results = clika_buffer_peek_sound_results (gst_sample_get_buffer (sample), 0);
  fail_unless_equals_int64 (clika_results_get_span (results)->start, 60 * GST_SECOND);
}
GST_END_TEST;

GST_START_TEST (test_position_follows_the_results)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("audiotestsrc samplesperbuffer=16000 num-buffers=600 ! audio/x-raw,rate=16000 "
                    "! clikaaudio ! " LEVEL " ! clikasink emit=events location=lines.json");
  gint64 position;

  pipeline_run (pipeline);
  fail_unless (gst_element_query_position (pipeline, GST_FORMAT_TIME, &position));
  fail_unless (position >= (gint64) (599 * GST_SECOND));
}
GST_END_TEST;

GST_START_TEST (test_enhanced_sound_keeps_its_time)
{
  g_autoptr (GstHarness) harness =
      new_harness (LEVEL " ! clikainfer model=echo.onnx ! clikarender", TRUE);
  GstClockTime time = 5 * GST_SECOND;
  guint n_results = 0;
  GstBuffer *buffer;

  push (harness, 1000, 0.25f, time);
  fail_unless (gst_harness_query_latency (harness) >= WINDOW_TIME);
  gst_harness_push_event (harness, gst_event_new_eos ());
  while (gst_harness_pull_until_eos (harness, &buffer) && buffer) {
    if (gst_buffer_get_size (buffer) > 0) {
      fail_unless_equals_uint64 (GST_BUFFER_PTS (buffer), time);
      time += gst_buffer_get_size (buffer) / sizeof (float) * GST_SECOND / RATE;
    }
    for (guint i = 0; clika_buffer_peek_sound_results (buffer, i); i++)
      n_results++;
    gst_buffer_unref (buffer);
  }
  fail_unless_equals_uint64 (time, 5 * GST_SECOND + 1000 * GST_SECOND / RATE);
  fail_unless_equals_int (n_results, 7);
}
GST_END_TEST;

GST_START_TEST (test_slow_model_on_live_sound_is_reported)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "audiotestsrc is-live=true samplesperbuffer=16 ! audio/x-raw,rate=16000 ! clikaaudio "
      "! clikainfer name=infer model=slow-sound.onnx ! fakesink async=false");

  pipeline_play (pipeline);
  g_autofree char *warning = pipeline_wait_for_warning (pipeline, "cannot keep up");
  assert_contains (warning, "slow-sound.onnx");
  fail_unless_equals_int (get_stat (pipeline_get (pipeline, "infer"), "skips"), 0);
}
GST_END_TEST;

GST_START_TEST (test_wrong_input_is_explained)
{
  static const struct {
    const char *source, *part;
  } cases[] = {
      {"videotestsrc", "needs sound"},
      {"videotestsrc ! jpegenc ! avimux ! clikaaudio", "no sound"},
      {"audiotestsrc ! wavenc ! wavparse", "clikaaudio"},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Pipeline) pipeline = pipeline_new ("%s ! " LEVEL " ! clikasink", cases[i].source);
    g_autofree char *message = pipeline_run_to_error (pipeline);

    assert_contains (message, cases[i].part);
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, test_suitable_sound_is_not_copied);
  tcase_add_test (tests, test_streams_have_their_own_state);
  tcase_add_test (tests, test_flush_forgets_state_and_half_a_window);
  tcase_add_test (tests, test_flush_ends_a_long_run);
  tcase_add_test (tests, test_stop_ends_a_long_run);
  tcase_add_test (tests, test_new_stream_ends_the_last);
  tcase_add_test (tests, test_time_going_backwards);
  tcase_add_test (tests, test_jitter_and_gaps);
  tcase_add_test (tests, test_gap_closes_a_segment_at_once);
  tcase_add_test (tests, test_model_changes_between_buffers);
  tcase_add_test (tests, test_more_samples_than_32_bits_count);
  tcase_add_test (tests, test_rate_changes_in_mid_stream);
  tcase_add_test (tests, test_threshold_changes_while_playing);
  tcase_add_test (tests, test_seek_in_a_stream);
  tcase_add_test (tests, test_position_follows_the_results);
  tcase_add_test (tests, test_enhanced_sound_keeps_its_time);
  tcase_add_test (tests, test_slow_model_on_live_sound_is_reported);
  tcase_add_test (tests, test_wrong_input_is_explained);
}
