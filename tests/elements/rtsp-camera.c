/* A camera in a process of its own, which tests and benchmarks can stop and kill.
 *
 *   rtsp-camera PORT     serves rtsp://127.0.0.1:PORT/camera over TCP; port 0 is any that is free
 *
 * It prints its port, and serves until its standard input ends. SIGUSR1 turns on, and off again,
 * the damaging of its H.264. */
#include <glib-unix.h>
#include <gst/rtsp-server/rtsp-server.h>

#define PICTURE                                                                \
  "( videotestsrc is-live=true pattern=ball "                                  \
  "! video/x-raw,format=I420,width=160,height=120,framerate=25/1 "             \
  "! x264enc tune=zerolatency speed-preset=ultrafast threads=1 key-int-max=5 " \
  "! rtph264pay name=pay0 config-interval=-1 )"
#define RTP_HEADER_SIZE 12

static gint damaging;

static gboolean
damage_packet (GstBuffer **packet, guint index G_GNUC_UNUSED, gpointer unused G_GNUC_UNUSED)
{
  *packet = gst_buffer_make_writable (*packet);
  for (gsize at = RTP_HEADER_SIZE; at < gst_buffer_get_size (*packet); at++)
    if (g_random_int_range (0, 8) == 0)
      gst_buffer_memset (*packet, at, (guint8) g_random_int (), 1);
  return TRUE;
}

static GstPadProbeReturn
damage (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer unused G_GNUC_UNUSED)
{
  if (!g_atomic_int_get (&damaging))
    return GST_PAD_PROBE_OK;

  info->data = gst_mini_object_make_writable (info->data);
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    damage_packet ((GstBuffer **) &info->data, 0, NULL);
  else
    gst_buffer_list_foreach (info->data, damage_packet, NULL);
  return GST_PAD_PROBE_OK;
}

static void
watch_packets (GstRTSPMediaFactory *factory G_GNUC_UNUSED, GstRTSPMedia *media)
{
  g_autoptr (GstElement) bin = gst_rtsp_media_get_element (media);
  g_autoptr (GstElement) payloader = gst_bin_get_by_name (GST_BIN (bin), "pay0");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (payloader, "src");

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, damage, NULL,
                     NULL);
}

static gboolean
toggle_damage (gpointer unused G_GNUC_UNUSED)
{
  g_atomic_int_xor (&damaging, TRUE);
  return G_SOURCE_CONTINUE;
}

static gboolean
leave (int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer unused G_GNUC_UNUSED)
{
  _exit (0);
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  g_return_val_if_fail (argc == 2, 2);
  g_random_set_seed (1);

  GstRTSPServer *server = gst_rtsp_server_new ();
  GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new ();
  g_object_set (server, "address", "127.0.0.1", "service", argv[1], NULL);
  gst_rtsp_media_factory_set_launch (factory, PICTURE);
  /* Over UDP the server would listen on every interface. */
  gst_rtsp_media_factory_set_protocols (factory, GST_RTSP_LOWER_TRANS_TCP);
  g_signal_connect (factory, "media-configure", G_CALLBACK (watch_packets), NULL);
  gst_rtsp_mount_points_add_factory (gst_rtsp_server_get_mount_points (server), "/camera", factory);
  if (gst_rtsp_server_attach (server, NULL) == 0)
    return 1;

  g_unix_signal_add (SIGUSR1, toggle_damage, NULL);
  g_unix_fd_add (STDIN_FILENO, G_IO_IN | G_IO_HUP, leave, NULL);
  g_print ("%d\n", gst_rtsp_server_get_bound_port (server));
  g_main_loop_run (g_main_loop_new (NULL, FALSE));
  return 0;
}
