/* Region-of-interest metas, to and from other people's elements. */
#include "support.h"

#include <math.h>

static GstVideoRegionOfInterestMeta *
get_region (GstBuffer *buffer, guint index)
{
  gpointer state = NULL;
  GstMeta *meta;

  do
    meta = gst_buffer_iterate_meta_filtered (buffer, &state,
                                             GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
  while (meta && index-- > 0);
  return (GstVideoRegionOfInterestMeta *) meta;
}

static double
get_detection_field (GstVideoRegionOfInterestMeta *region, const char *name)
{
  double value;

  fail_unless (gst_structure_get_double (
      gst_video_region_of_interest_meta_get_param (region, "detection"), name, &value));
  return value;
}

static int
get_track (GstVideoRegionOfInterestMeta *region)
{
  int id;

  fail_unless (gst_structure_get_int (
      gst_video_region_of_interest_meta_get_param (region, "object_id"), "id", &id));
  return id;
}

GST_START_TEST (each_object_gets_one_region)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse (
      "clikainfer model=detector.onnx ! clikatrack ! clikainfer model=detector.onnx");
  const GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_RGB, 320, 240);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (harness, new_flat_frame (&info, 0, 0));

  for (guint i = 0; i < 2; i++) {
    GstVideoRegionOfInterestMeta *region = get_region (frame, i);

    fail_unless_equals_string (g_quark_to_string (region->roi_type), "cat");
    fail_unless (region->x == 80 && region->y == 60 && region->w == 160 && region->h == 60);
    fail_unless_equals_int (region->parent_id, -1);
    fail_unless (fabs (get_detection_field (region, "confidence") - 0.9) < 1e-3);
    fail_unless (fabs (get_detection_field (region, "x_max") - 0.75) < 1e-3);
  }
  fail_unless_equals_int (get_track (get_region (frame, 0)), 1);
  fail_if (get_region (frame, 0)->id == get_region (frame, 1)->id);
  fail_if (get_region (frame, 2));
}
GST_END_TEST

GST_START_TEST (regions_are_tracked_and_get_a_second_stage)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse (
      "clikatrack ! clikainfer model=detector.onnx regions=box ! clikatrack classes=none");
  const GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_RGB, 320, 240);
  GstBuffer *given = new_flat_frame (&info, 0, 0);

  gst_buffer_add_video_region_of_interest_meta (given, "box", 10, 10, 0, 0);
  gst_buffer_add_video_region_of_interest_meta (given, "box", 400, 10, 50, 50);
  gst_buffer_add_video_region_of_interest_meta (given, "box", 240, 40, 200, 80);
  gst_buffer_add_video_region_of_interest_meta (given, "other", 0, 0, 100, 100);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (harness, given);
  g_autoptr (ClikaResults) results = clika_buffer_get_results (frame, &info);

  fail_unless_equals_int (clika_results_get_n_objects (results), 3);
  assert_box (results, 0, (ClikaBox){240, 40, 80, 80});
  assert_box (results, 2, (ClikaBox){260, 60, 40, 20});
  fail_unless_equals_int (clika_results_get_object (results, 1)->parent, 0);
  fail_unless_equals_int (clika_results_get_object (results, 2)->parent,
                          clika_results_get_object (results, 0)->id);
  fail_unless_equals_int (get_track (get_region (frame, 3)), 2);
  fail_unless_equals_int (get_region (frame, 4)->parent_id, get_region (frame, 2)->id);
  fail_if (get_region (frame, 5));
}
GST_END_TEST

static guint64
count_copied_bytes (gboolean shared)
{
  g_autoptr (GstHarness) harness = gst_harness_new ("clikaoverlay");
  const GstVideoInfo info = set_frame_caps (harness, GST_VIDEO_FORMAT_GRAY8, 64, 64);
  GstBuffer *given = new_flat_frame (&info, 0, 0);

  gst_buffer_add_video_region_of_interest_meta (given, "box", 10, 30, 20, 20);
  g_autoptr (GstBuffer) kept = shared ? gst_buffer_ref (given) : NULL;
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (harness, given);
  fail_if (gst_buffer_memcmp (frame, 40 * 64 + 10, "", 1) == 0);
  fail_if (kept && gst_buffer_memcmp (kept, 40 * 64 + 10, "", 1) != 0);
  return get_stat (harness->element, "bytes-copied");
}

GST_START_TEST (regions_are_drawn_in_place_or_on_one_counted_copy)
{
  fail_unless_equals_int (count_copied_bytes (FALSE), 0);
  fail_unless_equals_int (count_copied_bytes (TRUE), 4096);
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, each_object_gets_one_region);
  tcase_add_test (tests, regions_are_tracked_and_get_a_second_stage);
  tcase_add_test (tests, regions_are_drawn_in_place_or_on_one_counted_copy);
}
