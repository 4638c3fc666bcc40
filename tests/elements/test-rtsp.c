/* Cameras, played by a server on the loopback interface. */
#include "support.h"

#include <gst/rtsp-server/rtsp-server.h>

#define SOUND "audiotestsrc is-live=true ! alawenc ! rtppcmapay name=pay0"
#define PICTURE                                                                              \
  "videotestsrc is-live=true ! video/x-raw,format=I420,width=160,height=120,framerate=25/1 " \
  "! x264enc tune=zerolatency key-int-max=5 ! rtph264pay name=pay1 config-interval=-1"
#define PASSWORD "hunter@2#"

static int port;
static gint password_was_logged;

static void
mount (GstRTSPServer *server, const char *path, const char *description)
{
  g_autoptr (GstRTSPMountPoints) mounts = gst_rtsp_server_get_mount_points (server);
  GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new ();

  gst_rtsp_media_factory_set_launch (factory, description);
  /* Over UDP the server would listen on every interface. */
  gst_rtsp_media_factory_set_protocols (factory, GST_RTSP_LOWER_TRANS_TCP);
  gst_rtsp_media_factory_add_role (factory, "viewer", GST_RTSP_PERM_MEDIA_FACTORY_ACCESS,
                                   G_TYPE_BOOLEAN, TRUE, GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT,
                                   G_TYPE_BOOLEAN, TRUE, NULL);
  gst_rtsp_mount_points_add_factory (mounts, path, factory);
}

static gpointer
serve (gpointer loop)
{
  g_main_loop_run (loop);
  return NULL;
}

/* It serves until the test's process ends. */
static void
start_server (void)
{
  GstRTSPServer *server = gst_rtsp_server_new ();
  g_autoptr (GstRTSPAuth) auth = gst_rtsp_auth_new ();
  g_autoptr (GstRTSPToken) token =
      gst_rtsp_token_new (GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, "viewer", NULL);
  g_autofree char *credentials = gst_rtsp_auth_make_basic ("admin", PASSWORD);

  gst_rtsp_auth_add_basic (auth, credentials, token);
  g_object_set (server, "address", "127.0.0.1", "service", "0", NULL);
  gst_rtsp_server_set_auth (server, auth);
  mount (server, "/camera", "( " SOUND " " PICTURE " )");
  mount (server, "/microphone", "( " SOUND " )");
  fail_unless (gst_rtsp_server_attach (server, NULL) > 0);
  port = gst_rtsp_server_get_bound_port (server);
  g_object_unref (server);
  g_thread_unref (g_thread_new ("server", serve, g_main_loop_new (NULL, FALSE)));
}

static void
assert_cats_arrive (Pipeline *pipeline)
{
  pipeline_play (pipeline);
  for (int i = 0; i < 5; i++) {
    g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
    g_autoptr (ClikaResults) results = get_sample_results (sample);

    assert_cat (results, 0, 160, 120);
  }
}

GST_START_TEST (a_camera_with_sound_plays_twice_from_its_uri)
{
  start_server ();
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "clikadecode name=decode ! clikainfer model=detector.onnx ! appsink name=sink sync=false");
  g_autofree char *uri = g_strdup_printf ("rtsp://admin:hunter%%402%%23@127.0.0.1:%d/camera", port);

  g_object_set (pipeline_get (pipeline, "decode"), "uri", uri, NULL);
  for (int i = 0; i < 2; i++) {
    assert_cats_arrive (pipeline);
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
}
GST_END_TEST

/* gst_parse_launch() would try every pad from each pad's thread, and may link one twice. */
static void
offer_pad (GstElement *source, GstPad *pad, GstElement *decode)
{
  gst_element_link_pads (source, GST_PAD_NAME (pad), decode, NULL);
}

GST_START_TEST (the_picture_of_rtspsrc_links_although_its_sound_comes_first)
{
  start_server ();
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "rtspsrc location=rtsp://127.0.0.1:%d/camera user-id=admin user-pw=" PASSWORD " latency=100 "
      "name=source clikadecode name=decode ! clikainfer model=detector.onnx "
      "! appsink name=sink sync=false",
      port);

  g_signal_connect (pipeline_get (pipeline, "source"), "pad-added", G_CALLBACK (offer_pad),
                    pipeline_get (pipeline, "decode"));
  assert_cats_arrive (pipeline);
}
GST_END_TEST

GST_START_TEST (a_stream_of_sound_alone_is_an_error_that_says_so)
{
  start_server ();
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("clikadecode reconnect=never "
                    "uri=rtsp://admin:hunter%%402%%23@127.0.0.1:%d/microphone ! fakesink",
                    port);
  g_autofree char *error = pipeline_run_to_error (pipeline);

  assert_contains (error, "no picture");
}
GST_END_TEST

static void
look_for_password (GstDebugCategory *category G_GNUC_UNUSED, GstDebugLevel level G_GNUC_UNUSED,
                   const char *file G_GNUC_UNUSED, const char *function G_GNUC_UNUSED,
                   int line G_GNUC_UNUSED, GObject *object G_GNUC_UNUSED, GstDebugMessage *message,
                   gpointer unused G_GNUC_UNUSED)
{
  if (strstr (gst_debug_message_get (message), "swordfish"))
    g_atomic_int_set (&password_was_logged, TRUE);
}

GST_START_TEST (a_wrong_password_reaches_no_message_and_no_log)
{
  start_server ();
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("clikadecode uri=rtsp://admin:swordfish@127.0.0.1:%d/camera ! fakesink", port);
  g_autofree char *camera = g_strdup_printf ("rtsp://127.0.0.1:%d/camera", port);

  gst_debug_remove_log_function (gst_debug_log_default);
  gst_debug_add_log_function (look_for_password, NULL, NULL);
  gst_debug_set_default_threshold (GST_LEVEL_DEBUG);
  pipeline_play (pipeline);
  g_autofree char *warning = pipeline_wait_for_warning (pipeline, "Unauthorized");
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_debug_set_default_threshold (GST_LEVEL_NONE);

  assert_contains (warning, camera);
  fail_if (strstr (warning, "swordfish"));
  fail_if (password_was_logged);
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_camera_with_sound_plays_twice_from_its_uri);
  tcase_add_test (tests, the_picture_of_rtspsrc_links_although_its_sound_comes_first);
  tcase_add_test (tests, a_stream_of_sound_alone_is_an_error_that_says_so);
  tcase_add_test (tests, a_wrong_password_reaches_no_message_and_no_log);
}
