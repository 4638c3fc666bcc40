/* Results follow the picture through other people's elements, or are dropped. */
#include "support.h"

#define DETECT                                                                               \
  "videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=I420,width=640,height=480 " \
  "! clikainfer model=detector.onnx"

static GstPadProbeReturn
offer_crop_meta (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer unused G_GNUC_UNUSED)
{
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_query_add_allocation_meta (info->data, GST_VIDEO_META_API_TYPE, NULL);
  gst_query_add_allocation_meta (info->data, GST_VIDEO_CROP_META_API_TYPE, NULL);
  return GST_PAD_PROBE_HANDLED;
}

/* The cat starts out as 320x120 at 160,120. */
static ClikaResults *
get_results_after (const char *elements, gboolean sink_takes_crop_meta)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (DETECT " ! %s ! appsink name=sink", elements);

  if (sink_takes_crop_meta)
    gst_pad_add_probe (GST_BASE_SINK_PAD (pipeline_get (pipeline, "sink")),
                       GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, offer_crop_meta, NULL, NULL);
  pipeline_play (pipeline);
  g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
  return get_sample_results (sample);
}

GST_START_TEST (results_survive_conversion_and_scaling)
{
  g_autoptr (ClikaResults) halved = get_results_after (
      "videoconvert ! video/x-raw,format=BGRx ! videoscale ! video/x-raw,width=320,height=240",
      FALSE);
  g_autoptr (ClikaResults) squeezed =
      get_results_after ("videoscale ! video/x-raw,width=200,height=400", FALSE);

  assert_cat (halved, 0, 320, 240);
  assert_cat (squeezed, 0, 200, 400);
}
GST_END_TEST

GST_START_TEST (results_follow_a_crop_in_place)
{
  g_autoptr (ClikaResults) results = get_results_after ("videocrop left=200 top=20", TRUE);

  assert_box (results, 0, (ClikaBox){0, 100, 280, 120});
}
GST_END_TEST

GST_START_TEST (results_are_right_or_gone_after_other_geometry)
{
  static const struct {
    const char *elements;
    ClikaBox cat;
  } cases[] = {
      {"videocrop left=100", {60, 120, 320, 120}},
      {"videoflip video-direction=180", {160, 240, 320, 120}},
      {"videoflip video-direction=90r", {240, 160, 120, 320}},
      {"videocrop left=100 ! videoflip video-direction=horiz", {160, 120, 320, 120}},
      {"videoscale ! video/x-raw,width=320,height=320,pixel-aspect-ratio=1/1", {80, 100, 160, 60}},
      {"videobox left=50 right=-50", {110, 120, 320, 120}},
  };
  guint major, minor, micro, nano;

  gst_version (&major, &minor, &micro, &nano);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (ClikaResults) results = get_results_after (cases[i].elements, FALSE);

    if (results || minor >= 28)
      assert_box (results, 0, cases[i].cat);
  }
}
GST_END_TEST

GST_START_TEST (results_copied_to_a_frame_of_another_size_are_not_believed)
{
  g_autoptr (ClikaResults) results = clika_results_new_skipped (64, 48);
  g_autoptr (GstBuffer) original = gst_buffer_new ();
  GstVideoInfo info;

  clika_buffer_add_results (original, results);
  g_autoptr (GstBuffer) copy = gst_buffer_copy (original);
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_I420, 64, 48);
  g_autoptr (ClikaResults) copied = clika_buffer_get_results (copy, &info);
  fail_unless (copied == results);
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_I420, 32, 48);
  fail_unless (clika_buffer_get_results (copy, &info) == NULL);
}
GST_END_TEST

static gboolean
is_flat (GstSample *sample, guint8 value)
{
  GstVideoInfo info = get_sample_info (sample);
  g_autofree guint8 *flat = memset (g_malloc (info.size), value, info.size);

  return gst_buffer_memcmp (gst_sample_get_buffer (sample), 0, flat, info.size) == 0;
}

GST_START_TEST (each_branch_of_a_tee_has_its_own_results_and_pixels)
{
  enum {
    N_FRAMES = 10
  };
  static const char *labels[] = {"cat", "dog"};
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=%d pattern=white ! video/x-raw,format=RGB,width=160,height=120 "
      "! tee name=t t. ! queue ! appsink name=plain sync=false "
      "t. ! queue ! clikainfer model=detector.onnx classes=cat ! clikaoverlay "
      "! appsink name=cat sync=false "
      "t. ! queue ! clikainfer model=detector.onnx classes=dog ! clikaoverlay "
      "! appsink name=dog sync=false",
      N_FRAMES);

  pipeline_play (pipeline);
  for (int n = 0; n < N_FRAMES; n++) {
    for (gsize i = 0; i < G_N_ELEMENTS (labels); i++) {
      g_autoptr (GstSample) sample = pipeline_pull (pipeline, labels[i]);
      g_autoptr (ClikaResults) results = get_sample_results (sample);

      fail_unless_equals_int (clika_results_get_n_objects (results), 1);
      fail_unless_equals_string (clika_results_get_object (results, 0)->category.label, labels[i]);
      fail_if (is_flat (sample, 255));
    }
    g_autoptr (GstSample) plain = pipeline_pull (pipeline, "plain");
    fail_unless (get_sample_results (plain) == NULL);
    fail_unless (is_flat (plain, 255));
  }
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, results_survive_conversion_and_scaling);
  tcase_add_test (tests, results_follow_a_crop_in_place);
  tcase_add_test (tests, results_are_right_or_gone_after_other_geometry);
  tcase_add_test (tests, results_copied_to_a_frame_of_another_size_are_not_believed);
  tcase_add_test (tests, each_branch_of_a_tee_has_its_own_results_and_pixels);
}
