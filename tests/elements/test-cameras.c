/* Cameras that are absent, stall, die and send damaged data. Each is a process on the loopback
 * interface, and no fault of one may end the pipeline or hold up another. */
#include "support.h"

#include <gio/gio.h>
#include <signal.h>

#define CAMERA "clikadecode uri=rtspt://127.0.0.1:%d/camera "
#define INFER "! clikainfer model=detector.onnx "
#define SINK "! appsink drop=true max-buffers=1 name="

typedef struct {
  GSubprocess *process;
  int port;
} Camera;

static void
start_camera (Camera *camera)
{
  g_autofree char *port = g_strdup_printf ("%d", camera->port);

  camera->process =
      g_subprocess_new (G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE, NULL,
                        RTSP_CAMERA, port, NULL);
  fail_unless (camera->process);
  g_autoptr (GDataInputStream) output =
      g_data_input_stream_new (g_subprocess_get_stdout_pipe (camera->process));
  g_autofree char *line = g_data_input_stream_read_line (output, NULL, NULL, NULL);
  fail_unless (line, "the camera does not start");
  camera->port = (int) g_ascii_strtoll (line, NULL, 10);
}

static void
kill_camera (Camera *camera)
{
  if (!camera->process)
    return;
  g_subprocess_force_exit (camera->process);
  g_subprocess_wait (camera->process, NULL, NULL);
  g_clear_object (&camera->process);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Camera, kill_camera)

/* Frames come, and bear the pipeline's time however often their camera has started anew. */
static void
assert_frames_arrive (Pipeline *pipeline, const char *sink, GstClockTime since)
{
  for (int n_fresh = 0; n_fresh < 5;) {
    g_autoptr (GstSample) sample = pipeline_pull (pipeline, sink);
    g_autoptr (ClikaResults) results = get_sample_results (sample);
    GstClockTime time =
        gst_segment_to_running_time (gst_sample_get_segment (sample), GST_FORMAT_TIME,
                                     GST_BUFFER_PTS (gst_sample_get_buffer (sample)));

    if (!(clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED))
      assert_cat (results, 0, get_sample_info (sample).width, get_sample_info (sample).height);
    n_fresh += GST_CLOCK_TIME_IS_VALID (time) && time >= since;
    fail_if (GST_CLOCK_TIME_IS_VALID (time) &&
             time > gst_element_get_current_running_time (pipeline) + 10 * GST_SECOND);
  }
}

static void
assert_plays_on (Pipeline *pipeline, const char *sink)
{
  assert_frames_arrive (pipeline, sink, gst_element_get_current_running_time (pipeline));
}

static void
assert_warned_of (Pipeline *pipeline, const Camera *camera, const char *cause)
{
  g_autofree char *name = g_strdup_printf ("rtspt://127.0.0.1:%d/camera: ", camera->port);
  g_autofree char *warning = pipeline_wait_for_warning (pipeline, cause);

  assert_contains (warning, name);
}

GST_START_TEST (one_camera_fails_in_every_way_and_the_other_plays_on)
{
  g_auto (Camera) good = {0}, bad = {0};

  start_camera (&good);
  start_camera (&bad);
  kill_camera (&bad);
  g_autoptr (Pipeline) pipeline =
      pipeline_new (CAMERA "timeout=60 " INFER SINK "good " CAMERA "timeout=1 " INFER SINK "bad",
                    good.port, bad.port);

  /* Absent: not even its sink, which waits for a first frame, holds up the pipeline. */
  pipeline_play (pipeline);
  assert_warned_of (pipeline, &bad, "Reconnecting");
  fail_unless_equals_int (gst_element_get_state (pipeline, NULL, NULL, PATIENCE),
                          GST_STATE_CHANGE_SUCCESS);
  assert_plays_on (pipeline, "good");
  start_camera (&bad);
  assert_plays_on (pipeline, "bad");

  g_subprocess_send_signal (bad.process, SIGSTOP);
  assert_warned_of (pipeline, &bad, "stalled");
  assert_plays_on (pipeline, "good");
  g_subprocess_send_signal (bad.process, SIGCONT);
  assert_plays_on (pipeline, "bad");

  kill_camera (&bad);
  assert_warned_of (pipeline, &bad, "Reconnecting");
  assert_plays_on (pipeline, "good");
  start_camera (&bad);
  assert_plays_on (pipeline, "bad");

  g_subprocess_send_signal (bad.process, SIGUSR1);
  for (int i = 0; i < 4; i++)
    assert_plays_on (pipeline, "good");
  g_subprocess_send_signal (bad.process, SIGUSR1);
  assert_plays_on (pipeline, "bad");
}
GST_END_TEST

GST_START_TEST (the_application_can_pause_end_and_stop_whatever_the_camera_does)
{
  static const int signals[] = {SIGCONT, SIGSTOP, SIGKILL};
  g_auto (Camera) camera = {0};

  /* GStreamer 1.22's rtspsrc says this of a packet that comes while it stops. */
  gst_check_add_log_filter ("GStreamer", G_LOG_LEVEL_CRITICAL,
                            g_regex_new ("gst_event_set_seqnum", 0, 0, NULL), NULL, NULL, NULL);
  start_camera (&camera);
  g_autoptr (Pipeline) pipeline =
      pipeline_new (CAMERA INFER SINK "sink wait-on-eos=false", camera.port);
  pipeline_play (pipeline);
  assert_frames_arrive (pipeline, "sink", 0);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  pipeline_play (pipeline);
  assert_plays_on (pipeline, "sink");

  g_subprocess_send_signal (camera.process, signals[__i__]);
  gst_element_send_event (pipeline, gst_event_new_eos ());
  pipeline_run (pipeline);
  for (int i = 0; i < 10; i++) {
    gst_element_set_state (pipeline, GST_STATE_NULL);
    pipeline_play (pipeline);
    g_usleep ((gulong) i * 5000);
  }
}
GST_END_TEST

GST_START_TEST (a_pipeline_that_cannot_take_its_frames_is_an_error)
{
  g_auto (Camera) camera = {0};

  start_camera (&camera);
  g_autoptr (Pipeline) pipeline =
      pipeline_new (CAMERA "! video/x-raw,width=99 ! fakesink", camera.port);
  g_free (pipeline_run_to_error (pipeline));
}
GST_END_TEST

/* Gives each client a few frames of Motion JPEG, and hangs up. */
static gboolean
serve_jpegs (GThreadedSocketService *service G_GNUC_UNUSED, GSocketConnection *connection,
             GObject *listener G_GNUC_UNUSED, GBytes *jpeg)
{
  GOutputStream *output = g_io_stream_get_output_stream (G_IO_STREAM (connection));
  char request[4096];
  gsize size;
  gconstpointer data = g_bytes_get_data (jpeg, &size);

  g_input_stream_read (g_io_stream_get_input_stream (G_IO_STREAM (connection)), request,
                       sizeof request, NULL, NULL);
  g_output_stream_printf (
      output, NULL, NULL, NULL,
      "HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=next\r\n\r\n");
  for (int i = 0; i < 10; i++) {
    g_output_stream_printf (output, NULL, NULL, NULL,
                            "--next\r\nContent-Type: image/jpeg\r\nContent-Length: %zu\r\n\r\n",
                            size);
    g_output_stream_write_all (output, data, size, NULL, NULL, NULL);
    g_output_stream_printf (output, NULL, NULL, NULL, "\r\n");
    g_usleep (FRAME_DURATION / GST_USECOND);
  }
  return TRUE;
}

static gpointer
serve (gpointer unused G_GNUC_UNUSED)
{
  for (;;)
    g_main_context_iteration (NULL, TRUE);
  return NULL;
}

/* souphttpsrc leaks the read that it is stopped in. */
static gboolean uses_http;

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer looks this name up
int __lsan_is_turned_off (void);

int
__lsan_is_turned_off (void)
{
  return uses_http;
}
// NOLINTEND(bugprone-reserved-identifier)

GST_START_TEST (a_camera_on_http_comes_back_in_the_time_of_the_pipeline)
{
  uses_http = TRUE;

  g_autoptr (Pipeline) encode = pipeline_new ("videotestsrc ! jpegenc ! appsink name=sink");
  pipeline_play (encode);
  g_autoptr (GstSample) sample = pipeline_pull (encode, "sink");
  gst_element_set_state (encode, GST_STATE_NULL);
  gpointer data;
  gsize size;
  gst_buffer_extract_dup (gst_sample_get_buffer (sample), 0, G_MAXINT, &data, &size);

  /* It serves until the test's process ends. */
  GSocketService *service = g_threaded_socket_service_new (2);
  g_autoptr (GSocketAddress) any_port = g_inet_socket_address_new_from_string ("127.0.0.1", 0);
  g_autoptr (GSocketAddress) address = NULL;
  g_signal_connect (service, "run", G_CALLBACK (serve_jpegs), g_bytes_new_take (data, size));
  fail_unless (g_socket_listener_add_address (G_SOCKET_LISTENER (service), any_port,
                                              G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, NULL,
                                              &address, NULL));
  g_thread_unref (g_thread_new ("server", serve, NULL));

  g_unsetenv ("http_proxy");
  g_setenv ("GIO_USE_PROXY_RESOLVER", "dummy", TRUE);
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "clikadecode reconnect=always uri=http://127.0.0.1:%d/video?user=me&pwd=swordfish " INFER SINK
      "sink",
      g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (address)));
  pipeline_play (pipeline);
  g_autofree char *warning = pipeline_wait_for_warning (pipeline, "Reconnecting");
  assert_contains (warning, "/video?user=me&pwd=***: ");
  assert_plays_on (pipeline, "sink");
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, one_camera_fails_in_every_way_and_the_other_plays_on);
  tcase_add_loop_test (tests, the_application_can_pause_end_and_stop_whatever_the_camera_does, 0,
                       3);
  tcase_add_test (tests, a_pipeline_that_cannot_take_its_frames_is_an_error);
  tcase_add_test (tests, a_camera_on_http_comes_back_in_the_time_of_the_pipeline);
}
