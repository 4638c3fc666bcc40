/* clikasink's exact text, and where it goes. test_sink.py parses it. */
#include "support.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLACK \
  "videotestsrc pattern=black num-buffers=%d ! video/x-raw,width=90,height=40,framerate=25/1"
#define CAT \
  "\"objects\":[{\"label\":\"cat\",\"class\":0,\"score\":0.9,\"box\":[22.5,10.0,45.0,10.0]}]"
#define FIRST_LINE "{\"pts\":0.0,\"frame\":0,\"width\":90,\"height\":40," CAT "}\n"

static Pipeline *
new_detection (int n_frames, const char *infer, const char *sink)
{
  return pipeline_new (BLACK " ! clikainfer model=detector.onnx %s ! clikasink %s", n_frames, infer,
                       sink);
}

/* Returns the number of warnings. */
static int
detect (int n_frames, const char *infer, const char *sink)
{
  g_autoptr (Pipeline) pipeline = new_detection (n_frames, infer, sink);
  int n_warnings = 0;

  pipeline_play (pipeline);
  for (;; n_warnings++) {
    g_autoptr (GstMessage) message =
        gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), PATIENCE,
                                    GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);

    fail_unless (message && GST_MESSAGE_TYPE (message) != GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS)
      return n_warnings;
  }
}

static void
assert_file (const char *path, const char *expected)
{
  g_autofree char *text = NULL;

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  fail_unless_equals_string (text, expected);
}

GST_START_TEST (lines_have_the_documented_form)
{
  detect (2, "interval=2", "location=form.json stream=door");
  assert_file ("form.json",
               "{\"stream\":\"door\",\"pts\":0.0,\"frame\":0,\"width\":90,\"height\":40," CAT "}\n"
               "{\"stream\":\"door\",\"pts\":0.04,\"frame\":1,\"width\":90,\"height\":40,"
               "\"skipped\":true}\n");
}
GST_END_TEST

GST_START_TEST (emit_chooses_the_lines)
{
  detect (1, "classes=dog", "location=all.json");
  assert_file ("all.json", "{\"pts\":0.0,\"frame\":0,\"width\":90,\"height\":40,\"objects\":[]}\n");
  detect (1, "classes=dog", "location=nothing.json emit=results");
  assert_file ("nothing.json", "");
  detect (2, "interval=2", "location=results.json emit=results");
  assert_file ("results.json", FIRST_LINE);
  detect (1, "", "location=events.json emit=events");
  assert_file ("events.json", "");
}
GST_END_TEST

GST_START_TEST (dropped_results_are_one_warning)
{
  fail_unless_equals_int (
      detect (3, "! capssetter caps=video/x-raw,width=88", "location=/dev/null"), 1);
}
GST_END_TEST

GST_START_TEST (an_existing_file_is_kept_unless_told_otherwise)
{
  fail_unless (g_file_set_contents ("old.json", "old\n", -1, NULL));
  fail_unless (g_file_set_contents ("old.json.1", "older\n", -1, NULL));
  fail_unless_equals_int (detect (1, "", "location=old.json"), 1);
  assert_file ("old.json", FIRST_LINE);
  assert_file ("old.json.1", "older\n");
  assert_file ("old.json.2", "old\n");

  fail_unless_equals_int (detect (1, "", "location=old.json if-exists=append"), 0);
  assert_file ("old.json", FIRST_LINE FIRST_LINE);
  fail_unless_equals_int (detect (1, "", "location=old.json if-exists=replace"), 0);
  assert_file ("old.json", FIRST_LINE);

  fail_unless (g_file_set_contents ("old.json", "{\"pt", -1, NULL));
  fail_unless_equals_int (detect (1, "", "location=old.json if-exists=append"), 0);
  assert_file ("old.json", "{\"pt\n" FIRST_LINE);
  fail_unless (g_file_set_contents ("old.json", "{\"pt", -1, NULL));
  fail_unless_equals_int (detect (1, "", "location=old.json if-exists=replace"), 0);
  assert_file ("old.json", FIRST_LINE);
}
GST_END_TEST

static void
assert_location_fails (const char *location, const char *message)
{
  g_autofree char *property = g_strconcat ("location=", location, NULL);
  g_autoptr (Pipeline) pipeline = new_detection (1, "", property);
  g_autofree char *error = pipeline_run_to_error (pipeline);

  assert_contains (error, message);
  fail_if (strstr (error, "swordfish"));
}

GST_START_TEST (a_location_that_cannot_be_written_is_an_error)
{
  int other_writer = g_open ("taken.json", O_WRONLY | O_CREAT, 0600);

  fail_unless (flock (other_writer, LOCK_EX) == 0);
  assert_location_fails ("taken.json", "Another process is writing to taken.json");
  close (other_writer);
  assert_location_fails ("no/folder.json", "Cannot write to no/folder.json");
  assert_location_fails ("/dev/full", "Cannot write to /dev/full");
  assert_location_fails ("amqp://admin:swordfish@127.0.0.1/topic", "does not support amqp://");
}
GST_END_TEST

/* Plays an endless stream into a pipe until that is full, and returns its end for reading. */
static int
fill_pipe (Pipeline **pipeline)
{
  g_remove ("pipe");
  fail_unless (mkfifo ("pipe", 0600) == 0);
  int reader = g_open ("pipe", O_RDONLY | O_NONBLOCK, 0);
  GPollFD writer = {.fd = g_open ("pipe", O_WRONLY | O_NONBLOCK, 0), .events = G_IO_OUT};

  *pipeline = new_detection (-1, "", "location=pipe");
  pipeline_play (*pipeline);
  while (g_poll (&writer, 1, 0) > 0)
    g_usleep (1000);
  close (writer.fd);
  return reader;
}

GST_START_TEST (a_reader_that_lags_holds_up_no_state_change_and_loses_no_line)
{
  g_autoptr (Pipeline) pipeline = NULL;
  int reader = fill_pipe (&pipeline);
  char line[256];

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  pipeline_play (pipeline);
  fail_unless (g_unix_set_fd_nonblocking (reader, FALSE, NULL));
  FILE *lines = fdopen (reader, "r");
  for (int n = 0; n < 1500; n++) {
    g_autofree char *ending =
        g_strdup_printf ("\"frame\":%d,\"width\":90,\"height\":40," CAT "}\n", n);

    fail_unless (fgets (line, sizeof line, lines));
    assert_contains (line, ending);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  fclose (lines);
}
GST_END_TEST

GST_START_TEST (a_reader_that_leaves_is_an_error_and_no_signal)
{
  g_autoptr (Pipeline) pipeline = NULL;

  signal (SIGPIPE, SIG_DFL);
  close (fill_pipe (&pipeline));
  g_autofree char *error = pipeline_run_to_error (pipeline);
  assert_contains (error, "Cannot write to pipe");
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, lines_have_the_documented_form);
  tcase_add_test (tests, emit_chooses_the_lines);
  tcase_add_test (tests, dropped_results_are_one_warning);
  tcase_add_test (tests, an_existing_file_is_kept_unless_told_otherwise);
  tcase_add_test (tests, a_location_that_cannot_be_written_is_an_error);
  tcase_add_test (tests, a_reader_that_lags_holds_up_no_state_change_and_loses_no_line);
  tcase_add_test (tests, a_reader_that_leaves_is_an_error_and_no_signal);
}
