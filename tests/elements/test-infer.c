/* What clikainfer gives the model, and what comes out of it in which order. */
#include "support.h"

#include <math.h>

enum {
  PLANE_SIZE = IDENTITY_SIZE * IDENTITY_SIZE
};

/* As from a file, with several frames in flight. */
static GstHarness *
new_harness (const char *description)
{
  GstHarness *harness = gst_harness_new_parse (description);

  gst_harness_set_live (harness, FALSE);
  return harness;
}

static ClikaResults *
pull_results (GstHarness *harness, const GstVideoInfo *info)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (harness);

  fail_unless (buffer);
  return clika_buffer_get_results (buffer, info);
}

static const float *
get_input (const ClikaResults *results)
{
  return clika_tensor_get_data (clika_results_get_tensor (results, 0)->tensor);
}

/* Seeded noise, in rows of @stride bytes after @offset others, all else being junk. */
static GstBuffer *
new_noise (int width, int height, int stride, gsize offset)
{
  gsize size = offset + (gsize) stride * height;
  guint8 *bytes = memset (g_malloc (size), 0xa5, size);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int y = 0; y < height; y++)
    for (int x = 0; x < width * 3; x++)
      bytes[offset + (gsize) y * stride + x] = g_rand_int (random);
  return gst_buffer_new_wrapped (bytes, size);
}

static GstBuffer *
add_layout (GstBuffer *buffer, int width, int height, int stride, gsize offset)
{
  gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_FORMAT_RGB, width, height, 1,
                                  (gsize[GST_VIDEO_MAX_PLANES]){offset},
                                  (int[GST_VIDEO_MAX_PLANES]){stride});
  return buffer;
}

static GstBuffer *
add_crop (GstBuffer *buffer, guint x, guint y, guint width, guint height)
{
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  crop->x = x;
  crop->y = y;
  crop->width = width;
  crop->height = height;
  return buffer;
}

GST_START_TEST (every_layout_of_a_picture_gives_the_same_input)
{
  enum {
    W = 642,
    H = 481,
    TIGHT = W * 3,
    WIDE = TIGHT + 64,
    CROP_OFFSET = 5 * WIDE + 7 * 3
  };
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=identity.onnx");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_RGB, W, H);
  g_autoptr (GstBuffer) whole = new_noise (W, H, info.stride[0], 0);
  GstBuffer *others[] = {
      add_layout (new_noise (W, H, TIGHT, 0), W, H, TIGHT, 0),
      add_layout (new_noise (W, H, WIDE, 13), W, H, WIDE, 13),
      add_crop (add_layout (new_noise (W, H, WIDE, CROP_OFFSET), W + 10, H + 5, WIDE, 0), 7, 5, W,
                H),
      gst_buffer_append (
          gst_buffer_copy_region (whole, GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP, 0, 1000),
          gst_buffer_copy_region (whole, GST_BUFFER_COPY_MEMORY, 1000, -1)),
  };

  gst_harness_push (harness, gst_buffer_ref (whole));
  g_autoptr (ClikaResults) expected = pull_results (harness, &info);
  for (gsize i = 0; i < G_N_ELEMENTS (others); i++) {
    gst_harness_push (harness, others[i]);
    g_autoptr (ClikaResults) results = pull_results (harness, &info);
    for (int j = 0; j < 3 * PLANE_SIZE; j++)
      fail_unless_equals_float (get_input (results)[j], get_input (expected)[j]);
  }

  /* Only the scattered buffer had to be copied. */
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  fail_unless_equals_uint64 (get_stat (infer, "bytes-copied"), info.size);
}
GST_END_TEST

GST_START_TEST (a_frame_that_does_not_fit_its_buffer_is_an_error)
{
  struct {
    GstBuffer *buffer;
    const char *message;
  } cases[] = {
      {new_noise (64, 47, 192, 0), "too short"},
      {add_layout (new_noise (64, 48, 192, 0), 64, 48, 196, 0), "too short"},
      {add_layout (new_noise (64, 48, 192, 0), 64, 48, 192, 1), "too short"},
      {add_layout (new_noise (64, 48, 192, 0), 64, 48, -192, 0), "too short"},
      {add_layout (new_noise (32, 48, 96, 0), 32, 48, 96, 0), "contradicts its caps"},
      {add_crop (new_noise (64, 48, 192, 0), 1, 0, 64, 48), "reaches outside"},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Pipeline) pipeline =
        pipeline_new ("appsrc name=source caps=video/x-raw,format=RGB,width=64,height=48 "
                      "! clikainfer model=identity.onnx ! fakesink");

    pipeline_play (pipeline);
    gst_app_src_push_buffer (pipeline_get (pipeline, "source"), cases[i].buffer);
    g_autofree char *error = pipeline_run_to_error (pipeline);
    assert_contains (error, cases[i].message);
  }
}
GST_END_TEST

static void
assert_colour_arrives (const char *caps)
{
  static const float orange[] = {0xe0, 0x70, 0x20};
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffe07020 "
                    "! video/x-raw,format=RGB,width=66,height=50 ! videoconvert ! video/x-raw,%s "
                    "! clikainfer model=identity.onnx ! appsink name=sink",
                    caps);

  pipeline_play (pipeline);
  g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
  g_autoptr (ClikaResults) results = get_sample_results (sample);
  for (int i = 0; i < 3 * PLANE_SIZE; i++)
    fail_unless (fabsf (get_input (results)[i] - orange[i / PLANE_SIZE]) < 3,
                 "%s: channel %d is %g", caps, i / PLANE_SIZE, get_input (results)[i]);
}

GST_START_TEST (colours_land_in_their_channels_from_every_format)
{
  static const char *formats[] = {"I420",      "NV12",      "NV21",      "YV12",     "Y42B", "Y444",
                                  "YUY2",      "UYVY",      "RGB",       "BGR",      "RGBx", "BGRx",
                                  "xRGB",      "xBGR",      "RGBA",      "BGRA",     "ARGB", "ABGR",
                                  "P010_10LE", "I420_10LE", "I422_10LE", "Y444_10LE"};

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autofree char *caps = g_strconcat ("format=", formats[i], NULL);
    assert_colour_arrives (caps);
  }
  assert_colour_arrives ("format=NV12,colorimetry=bt709");
  assert_colour_arrives ("format=I420,colorimetry=(string)1:4:0:0");
}
GST_END_TEST

GST_START_TEST (each_frame_keeps_its_place_and_its_own_size)
{
  static const int sizes[][2] = {{640, 480}, {1280, 720}, {320, 240}};
  enum {
    FRAMES_EACH = 5
  };
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=slow.onnx");
  GstVideoInfo infos[G_N_ELEMENTS (sizes)];

  for (guint n = 0; n < G_N_ELEMENTS (sizes) * FRAMES_EACH; n++) {
    guint size = n / FRAMES_EACH;

    if (n % FRAMES_EACH == 0)
      infos[size] = set_frame_caps (harness, GST_VIDEO_FORMAT_I420, sizes[size][0], sizes[size][1]);
    fail_unless_equals_int (gst_harness_push (harness, new_flat_frame (&infos[size], 99, n)),
                            GST_FLOW_OK);
  }
  for (guint n = 0; n < G_N_ELEMENTS (sizes) * FRAMES_EACH; n++) {
    const GstVideoInfo *info = &infos[n / FRAMES_EACH];
    g_autoptr (GstBuffer) buffer = gst_harness_pull (harness);
    g_autoptr (ClikaResults) results = clika_buffer_get_results (buffer, info);

    fail_unless_equals_uint64 (GST_BUFFER_PTS (buffer), n * FRAME_DURATION);
    assert_cat (results, 0, info->width, info->height);
  }
}
GST_END_TEST

static GstPadProbeReturn
record_order (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer order)
{
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    g_string_append_c (order, 'b');
  else if (GST_IS_EVENT (info->data) && GST_EVENT_TYPE (info->data) == GST_EVENT_GAP)
    g_string_append_c (order, 'g');
  else if (GST_IS_QUERY (info->data) && GST_QUERY_TYPE (info->data) == GST_QUERY_DRAIN &&
           info->type & GST_PAD_PROBE_TYPE_PUSH)
    g_string_append_c (order, 'd');
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (events_and_queries_keep_their_place_between_frames)
{
  static const char script[] = "bbgbgbbbdbggbd";
  g_autoptr (GString) order = g_string_new (NULL);
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=slow.onnx");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_I420, 64, 48);

  gst_pad_add_probe (harness->sinkpad,
                     GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
                     record_order, order, NULL);
  for (guint n = 0; script[n]; n++) {
    g_autoptr (GstQuery) drain = gst_query_new_drain ();

    if (script[n] == 'b')
      gst_harness_push (harness, new_flat_frame (&info, 0, n));
    else if (script[n] == 'g')
      gst_harness_push_event (harness, gst_event_new_gap (n * FRAME_DURATION, FRAME_DURATION));
    else
      gst_pad_peer_query (harness->srcpad, drain);
  }
  fail_unless_equals_string (order->str, script);
}
GST_END_TEST

/* White frames hold a dog as well as the cat. */
static guint
count_objects (GstHarness *harness, const GstVideoInfo *info)
{
  gst_harness_push (harness, new_flat_frame (info, 255, 0));
  g_autoptr (ClikaResults) results = pull_results (harness, info);
  return clika_results_get_n_objects (results);
}

GST_START_TEST (decoding_settings_change_while_playing)
{
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=detector.onnx");
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_RGB, 64, 48);
  g_autofree char *labels = NULL;

  fail_unless_equals_int (count_objects (harness, &info), 2);
  g_object_set (infer, "threshold", 0.95, NULL);
  fail_unless_equals_int (count_objects (harness, &info), 1);
  g_object_set (infer, "classes", "cat", NULL);
  fail_unless_equals_int (count_objects (harness, &info), 0);
  g_object_set (infer, "threshold", -1.0, NULL);
  fail_unless_equals_int (count_objects (harness, &info), 1);

  g_object_set (infer, "labels", "missing.txt", NULL);
  g_object_get (infer, "labels", &labels, NULL);
  fail_unless (labels == NULL);
  fail_unless_equals_int (count_objects (harness, &info), 1);
}
GST_END_TEST

GST_START_TEST (interval_marks_the_frames_between_as_skipped)
{
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=detector.onnx interval=3");
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_RGB, 64, 48);

  for (guint n = 0; n < 7; n++) {
    gst_harness_push (harness, new_flat_frame (&info, 0, n));
    g_autoptr (ClikaResults) results = pull_results (harness, &info);
    fail_unless_equals_int (clika_results_get_flags (results),
                            n % 3 ? CLIKA_RESULTS_SKIPPED : CLIKA_RESULTS_OBJECTS);
  }
  fail_unless_equals_uint64 (get_stat (infer, "frames"), 7);
  fail_unless_equals_uint64 (get_stat (infer, "skips"), 4);
}
GST_END_TEST

GST_START_TEST (a_second_model_adds_to_the_first)
{
  g_autoptr (GstHarness) harness =
      new_harness ("clikainfer model=detector.onnx ! clikainfer model=identity.onnx");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_RGB, 64, 48);

  gst_harness_push (harness, new_flat_frame (&info, 7, 0));
  g_autoptr (ClikaResults) results = pull_results (harness, &info);
  assert_cat (results, 0, 64, 48);
  fail_unless_equals_float (get_input (results)[0], 7);
}
GST_END_TEST

GST_START_TEST (the_pool_grows_by_the_frames_held)
{
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=detector.onnx threads=1");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_NV12, 64, 48);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  guint least;

  gst_harness_add_propose_allocation_meta (harness, GST_VIDEO_META_API_TYPE, NULL);
  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &least, NULL);
  fail_unless_equals_int (least, 3);
  fail_unless (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL));
  /* Downstream would show the whole of a frame that has a crop. */
  fail_if (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL));
}
GST_END_TEST

GST_START_TEST (a_live_stream_gains_latency)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse ("clikainfer model=slow.onnx");
  GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_NV12, 64, 48);

  gst_harness_set_upstream_latency (harness, GST_SECOND);
  gst_buffer_unref (gst_harness_push_and_pull (harness, new_flat_frame (&info, 0, 0)));
  fail_unless (gst_harness_query_latency (harness) > GST_SECOND);
}
GST_END_TEST

GST_START_TEST (the_automatic_device_is_reported)
{
  g_autoptr (GstHarness) harness = new_harness ("clikainfer model=detector.onnx");
  g_autoptr (GstStructure) stats = NULL;

  gst_harness_get (harness, "clikainfer", "stats", &stats, NULL);
  fail_unless_equals_string (gst_structure_get_string (stats, "device"), "cpu");
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, every_layout_of_a_picture_gives_the_same_input);
  tcase_add_test (tests, a_frame_that_does_not_fit_its_buffer_is_an_error);
  tcase_add_test (tests, colours_land_in_their_channels_from_every_format);
  tcase_add_test (tests, each_frame_keeps_its_place_and_its_own_size);
  tcase_add_test (tests, events_and_queries_keep_their_place_between_frames);
  tcase_add_test (tests, decoding_settings_change_while_playing);
  tcase_add_test (tests, interval_marks_the_frames_between_as_skipped);
  tcase_add_test (tests, a_second_model_adds_to_the_first);
  tcase_add_test (tests, the_pool_grows_by_the_frames_held);
  tcase_add_test (tests, a_live_stream_gains_latency);
  tcase_add_test (tests, the_automatic_device_is_reported);
}
