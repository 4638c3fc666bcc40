#include "support.h"

#include <glib/gstdio.h>
#include <math.h>

Pipeline *
pipeline_new (const char *format, ...)
{
  g_autoptr (GError) error = NULL;
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *description = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  Pipeline *pipeline = gst_parse_launch (description, &error);
  fail_if (error, "%s: %s", description, error ? error->message : "");
  return gst_object_ref_sink (pipeline);
}

void
pipeline_free (Pipeline *pipeline)
{
  fail_unless_equals_int (gst_element_set_state (pipeline, GST_STATE_NULL),
                          GST_STATE_CHANGE_SUCCESS);
  gst_object_unref (pipeline);
}

gpointer
pipeline_get (Pipeline *pipeline, const char *name)
{
  GstElement *element = gst_bin_get_by_name (GST_BIN (pipeline), name);

  fail_unless (element, "no element is called %s", name);
  gst_object_unref (element);
  return element;
}

/* The main message of the first error, or NULL if the stream ends first or @timeout passes. */
static char *
wait_for_error (Pipeline *pipeline, GstClockTime timeout)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), timeout,
                                                               GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;

  fail_unless (message || timeout == 0, "the pipeline hangs");
  if (!message || GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS)
    return NULL;
  gst_message_parse_error (message, &error, NULL);
  return g_strdup (error->message);
}

static void
assert_no_error (Pipeline *pipeline, GstClockTime timeout)
{
  g_autofree char *error = wait_for_error (pipeline, timeout);

  fail_if (error, "%s", error);
}

void
pipeline_play (Pipeline *pipeline)
{
  if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    assert_no_error (pipeline, PATIENCE);
}

void
pipeline_run (Pipeline *pipeline)
{
  pipeline_play (pipeline);
  assert_no_error (pipeline, PATIENCE);
}

char *
pipeline_run_to_error (Pipeline *pipeline)
{
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  char *error = wait_for_error (pipeline, PATIENCE);
  fail_unless (error, "the stream ended without an error");
  return error;
}

char *
pipeline_wait_for_warning (Pipeline *pipeline, const char *part)
{
  for (;;) {
    g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
        GST_ELEMENT_BUS (pipeline), PATIENCE, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
    g_autoptr (GError) error = NULL;

    fail_unless (message, "no warning says \"%s\"", part);
    gboolean is_error = GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR;
    (is_error ? gst_message_parse_error : gst_message_parse_warning) (message, &error, NULL);
    fail_if (is_error, "%s", error->message);
    if (strstr (error->message, part))
      return g_strdup (error->message);
  }
}

GstSample *
pipeline_pull (Pipeline *pipeline, const char *name)
{
  GstAppSink *sink = pipeline_get (pipeline, name);

  for (GstClockTime waited = 0; waited < PATIENCE; waited += GST_SECOND) {
    GstSample *sample = gst_app_sink_try_pull_sample (sink, GST_SECOND);

    if (sample)
      return sample;
    assert_no_error (pipeline, 0);
    if (gst_app_sink_is_eos (sink))
      return NULL;
  }
  fail ("no frame reaches %s", name);
  return NULL;
}

guint64
get_stat (GstElement *infer, const char *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value = 0;

  g_object_get (infer, "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, name, &value));
  return value;
}

GstVideoInfo
get_sample_info (GstSample *sample)
{
  GstVideoInfo info;

  fail_unless (sample && gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
  return info;
}

ClikaResults *
get_sample_results (GstSample *sample)
{
  GstVideoInfo info = get_sample_info (sample);

  return clika_buffer_get_results (gst_sample_get_buffer (sample), &info);
}

GstVideoInfo
set_frame_caps (GstHarness *harness, GstVideoFormat format, int width, int height)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, format, width, height);
  gst_harness_set_src_caps (harness, gst_video_info_to_caps (&info));
  return info;
}

GstBuffer *
new_flat_frame (const GstVideoInfo *info, guint8 value, guint number)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info->size, NULL);

  gst_buffer_memset (buffer, 0, value, info->size);
  GST_BUFFER_PTS (buffer) = number * FRAME_DURATION;
  GST_BUFFER_DURATION (buffer) = FRAME_DURATION;
  return buffer;
}

void
assert_box (const ClikaResults *results, guint index, ClikaBox expected)
{
  fail_unless (results, "the frame has no results");
  const ClikaObject *object = clika_results_get_object (results, index);
  fail_unless (object, "there is no object %u", index);

  const ClikaBox *box = &object->box;
  fail_unless (fabsf (box->x - expected.x) + fabsf (box->y - expected.y) +
                       fabsf (box->width - expected.width) + fabsf (box->height - expected.height) <
                   0.01f,
               "the box is %gx%g at %g,%g, not %gx%g at %g,%g", box->width, box->height, box->x,
               box->y, expected.width, expected.height, expected.x, expected.y);
}

void
assert_cat (const ClikaResults *results, guint index, int width, int height)
{
  float w = (float) width, h = (float) height;

  assert_box (results, index, (ClikaBox){w / 4, h / 4, w / 2, h / 4});
  fail_unless_equals_string (clika_results_get_object (results, index)->category.label, "cat");
}

void
assert_contains (const char *text, const char *part)
{
  fail_unless (strstr (text, part), "\"%s\" is not in: %.500s", part, text);
}

static void
remove_folder (const char *path)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);

  for (const char *name; (name = g_dir_read_name (folder));) {
    g_autofree char *file = g_build_filename (path, name, NULL);
    g_remove (file);
  }
  g_rmdir (path);
}

int
main (int argc, char **argv)
{
  g_autofree char *folder = g_dir_make_tmp ("clika-XXXXXX", NULL);
  g_autofree char *name = g_path_get_basename (argv[0]);

  gst_check_init (&argc, &argv);
  if (g_getenv ("CLIKA_TEST_PLUGIN"))
    gst_object_unref (gst_plugin_load_file (g_getenv ("CLIKA_TEST_PLUGIN"), NULL));
  g_assert_true (folder && g_chdir (folder) == 0);
  write_models ();

  Suite *suite = suite_create (name);
  TCase *tests = tcase_create ("tests");
  suite_add_tcase (suite, tests);
  add_tests (tests);
  int failures = gst_check_run_suite (suite, name, name);
  remove_folder (folder);
  return failures;
}
